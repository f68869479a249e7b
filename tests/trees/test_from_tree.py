import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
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
        (RandomForestClassifier(2).fit([[1], [2]], [1, 2]), {}, "needs a fitted"),
        (DecisionTreeRegressor().fit([[1], [2]], [[1, 2], [3, 4]]), {}, "2 targets"),
        (fitted([1, 2], [1, 2]), {"feature_names": ["a", "b"]}, "1 inputs"),
        (fitted([1, 2], [1, 2]), {"feature_names": ["Clase"]}, "named like an input"),
    ],
)
def test_mistakes_are_named(tree, options, message):
    with pytest.raises(ruleengine.RuleError, match=message):
        from_tree(tree, **options)
