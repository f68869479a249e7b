import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from sklearn import ensemble
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)

import ruleengine
from ruleengine.learn import from_tree
from tests.trees.tables import held, seeds


def decide(tree, rows):
    rules = ruleengine.parse(str(from_tree(tree)))
    return ruleengine.Engine(rules).run_table(np.array(rows, float))["clase"].to_list()


def fitted(inputs, labels):
    return DecisionTreeClassifier().fit(np.array(inputs, float)[:, None], labels)


def around(thresholds):
    """Each threshold's neighbours in float32, the midpoints where rounding turns, and their neighbours."""
    near = thresholds[np.isfinite(thresholds)].astype(np.float32)
    singles = np.array(
        [np.nextafter(near, np.float32(-np.inf)), near, np.nextafter(near, np.float32(np.inf))], float
    )
    points = np.concatenate([singles.ravel(), ((singles[1:] + singles[:-1]) / 2).ravel(), [np.nan, 0.0]])
    return np.concatenate([points, np.nextafter(points, np.inf), np.nextafter(points, -np.inf)])


@pytest.mark.parametrize(
    "kind", [DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor]
)
@settings(max_examples=12)
@given(seed=seeds)
def test_rules_equal_the_tree_at_every_edge(kind, seed):
    random = np.random.default_rng(seed)
    inputs = random.normal(size=(40, 2)) * 10.0 ** random.integers(-4, 9, 2)
    inputs[random.random(inputs.shape) < random.choice([0, 0.3])] = np.nan
    targets = random.integers(3, size=40) if "Classifier" in kind.__name__ else random.normal(size=40)
    tree = kind(random_state=0).fit(inputs, targets)
    rows = np.stack(
        [random.choice(around(tree.tree_.threshold[tree.tree_.feature == n]), 1500) for n in (0, 1)], axis=1
    )
    rows[random.random(rows.shape) < 0.1] = np.nan
    assert decide(tree, rows) == tree.predict(rows).tolist()
    assert (held(from_tree(tree), rows).sum(axis=0) == 1).all()


def sample(classes, gaps, dtype=np.float64, rows=200):
    """Few distinct values, so that rows fall on thresholds."""
    random = np.random.default_rng(classes)
    inputs = (random.integers(1, 12, (rows, 3)) / 10).astype(dtype)
    score = inputs[:, 0] + inputs[:, 1] * inputs[:, 2] + random.normal(0, 0.2, rows)
    inputs[random.random(inputs.shape) < gaps] = np.nan
    targets = np.array(["c", "a", "b"])[(score * 2).astype(int) % classes] if classes else score + 1
    return inputs, targets


ENSEMBLES = [
    *(
        (model, classes, gaps)
        for classes in (2, 3)
        for model, gaps in [
            (RandomForestClassifier(6), 0.1),
            (ensemble.ExtraTreesClassifier(5, max_depth=3), 0.1),
            (ensemble.GradientBoostingClassifier(n_estimators=6), 0),
            (ensemble.HistGradientBoostingClassifier(max_iter=6), 0.1),
            (ensemble.AdaBoostClassifier(n_estimators=6), 0),
        ]
    ),
    (ensemble.GradientBoostingClassifier(n_estimators=6, loss="exponential"), 2, 0),
    (ensemble.RandomForestRegressor(5, max_depth=4), 0, 0.1),
    (ensemble.GradientBoostingRegressor(n_estimators=6, loss="huber"), 0, 0),
    (ensemble.HistGradientBoostingRegressor(max_iter=6, max_bins=5), 0, 0.1),
    (ensemble.HistGradientBoostingRegressor(max_iter=6, loss="poisson"), 0, 0),
    (ensemble.HistGradientBoostingRegressor(max_iter=6, categorical_features=[2]), 0, 0.1),
]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("model", "classes", "gaps"), ENSEMBLES)
def test_saved_rules_equal_an_ensemble(model, classes, gaps, dtype):
    inputs, targets = sample(classes, gaps, dtype, 400)
    if getattr(model, "categorical_features", None) == [2]:
        inputs[:, 2] = (inputs[:, 2] * 10).round()
        inputs[300:310, 2] = 77
    model.set_params(random_state=0).fit(inputs[:200], targets[:200])
    engine = ruleengine.Engine(ruleengine.parse(str(from_tree(model))))
    if classes:
        # A lead of one last bit is the noise of scikit-learn's sums.
        lead = np.diff(np.sort(model.predict_proba(inputs)))[:, -1]
        inputs = inputs[(lead == 0) | (lead > 1e-15)]
    answers = engine.run_table(inputs)["clase"].to_list()
    expected = model.predict(inputs).tolist()
    assert answers == (expected if classes else pytest.approx(expected, rel=1e-12))
    for row in inputs[: 10 * bool(classes)]:
        chances = engine.run({f"x{n}": cell for n, cell in enumerate(row)}).probabilities("clase")
        assert [chances[label] for label in model.classes_] == pytest.approx(model.predict_proba([row])[0])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_one_tree_of_a_forest_has_the_forests_labels_and_names(dtype):
    inputs, labels = sample(3, 0, dtype)
    frame = pd.DataFrame(inputs, columns=["alto", "ancho", "fondo"])
    forest = RandomForestClassifier(3, random_state=0).fit(
        frame, np.unique(labels, return_inverse=True)[1] + 1
    )
    answers = ruleengine.Engine(from_tree(forest, member=2)).run_table(frame)["clase"]
    assert answers.tolist() == (forest[2].predict(inputs) + 1).tolist()


def test_a_float32_beside_a_threshold_goes_as_in_the_tree():
    values = np.random.default_rng(0).normal(size=200).astype(np.float32)
    values = np.concatenate([values, np.nextafter(values, np.float32(9)), values + np.float32(1e-6)])[:, None]
    tree = DecisionTreeClassifier().fit(values, np.repeat([0, 1, 2], 200))
    assert (
        ruleengine.Engine(from_tree(tree)).run_table(values)["clase"].to_list()
        == tree.predict(values).tolist()
    )


def test_an_input_is_rounded_as_the_tree_rounds_it():
    assert decide(fitted([1, 2], ["a", "b"]), [[1.50000001], [1.5000001]]) == ["a", "b"]


def test_a_missing_value_goes_where_the_tree_sends_it():
    assert decide(fitted([1, 2, 8, 9, np.nan], list("aabbb")), [[np.nan]]) == ["b"]


def test_a_split_on_being_missing_prints_no_infinity():
    text = str(from_tree(fitted([1, 2, np.nan, np.nan], list("aabb"))))
    assert "SI x0 es desconocido ENTONCES clase es b" in text
    assert "inf" not in text


def test_each_leaf_keeps_its_class():
    assert decide(fitted([1, 2, 3], ["z", "a", "m"]), [[1], [2], [3]]) == ["z", "a", "m"]
    assert decide(fitted([1, 2], [True, False]), [[1], [2]]) == [True, False]


def test_a_single_leaf_is_a_default():
    assert "POR DEFECTO clase es bajo" in str(from_tree(fitted([1, 2], ["bajo", "bajo"])))


def test_names_come_from_the_frame_and_booleans_run():
    frame = pd.DataFrame({"talla (cm)": [1, 1, 2, 2], "socio": [True, False, True, False]})
    rules = from_tree(DecisionTreeClassifier().fit(frame, list("abcc")), target="grupo", language="en")
    assert str(rules).startswith("OPTIONAL *")
    assert ruleengine.Engine(rules).run_table(frame)["grupo"].tolist() == list("abcc")


def test_a_tree_deeper_than_the_recursion_limit():
    tree = fitted(range(1500), np.arange(1500) % 2)
    assert tree.get_depth() > 1000
    assert decide(tree, np.arange(1500)[:, None]) == (np.arange(1500) % 2).tolist()


@pytest.mark.parametrize(
    ("tree", "options", "message"),
    [
        (DecisionTreeClassifier(), {}, "needs a fitted"),
        (RandomForestClassifier(), {}, "needs a fitted"),
        (ensemble.BaggingClassifier().fit([[1], [2]], [1, 2]), {}, "needs a fitted"),
        (RandomForestClassifier(2, random_state=0).fit([[1], [2]], [1, 2])[0], {}, "come from a forest"),
        (RandomForestClassifier(2).fit([[1], [2]], [1, 2]), {"member": 2}, "no member 2"),
        (DecisionTreeRegressor().fit([[1], [2]], [[1, 2], [3, 4]]), {}, "2 targets"),
        (fitted([1, 2], [1, 2]), {"feature_names": ["a", "b"]}, "1 inputs"),
        (fitted([1, 2], [1, 2]), {"feature_names": ["Clase"]}, "named like an input"),
    ],
)
def test_mistakes_are_named(tree, options, message):
    with pytest.raises(ruleengine.RuleError, match=message):
        from_tree(tree, **options)
