"""What every rule learner promises."""

import os
import pickle
import subprocess
import sys
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import is_classifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import check_estimator

import ruleengine
from ruleengine import RuleError, learn
from ruleengine.learn import registry

ESTIMATORS = [getattr(learn, name) for name in learn.__all__ if name[0].isupper() and "Warning" not in name]
# A scorecard takes only two classes, and has tests of its own.
CLASSIFIERS = [each for each in ESTIMATORS if is_classifier(each()) and each is not learn.Scorecard]
REGRESSORS = [estimator for estimator in ESTIMATORS if not is_classifier(estimator())]
# ZeroR reads no input.
READERS = [estimator for estimator in CLASSIFIERS if estimator is not learn.ZeroR]

WEIGHT_IS_REPETITION = "check_sample_weight_equivalence_on_dense_data"
AT_RANDOM = "rows are held out at random, and a repeated row can fall on both sides"
EXEMPT = {
    "AutoRules": {
        WEIGHT_IS_REPETITION: "weights are relative, so that their unit cannot change a rule's price"
    },
    "Scorecard": {WEIGHT_IS_REPETITION: "weights are relative, as for AutoRules"},
    "ZeroR": {
        "check_classifiers_train": "among even classes, a rounded confidence makes its own the least likely"
    },
    "OneRRegressor": {WEIGHT_IS_REPETITION: "intervals hold equal numbers of rows, whatever they weigh"},
    "Prism": {"check_class_weight_classifiers": "it grows pure rules, and no weight changes what is pure"},
    "Rise": {
        "check_class_weight_classifiers": "every row keeps a rule nearby, however little it weighs",
        WEIGHT_IS_REPETITION: "the check also shuffles the rows, and rules are stretched in their order",
    },
    "Irep": {WEIGHT_IS_REPETITION: AT_RANDOM},
    "Ripper": {WEIGHT_IS_REPETITION: AT_RANDOM},
}


def each(estimators):
    return pytest.mark.parametrize("estimator", estimators, ids=lambda estimator: estimator.__name__)


def messy(rows=90):
    """Every kind of column, with gaps, awkward names, and a target that three of them tell."""
    random = np.random.default_rng(0)
    size = random.normal(170, 10, rows).round(1)
    colour = random.choice(["rojo", "azul", "desconocido", 'di "sí"'], rows)
    member = random.random(rows) < 0.5
    label = np.where(colour == "rojo", "sí", np.where((size > 168) & member, "no", "tal vez"))
    X = pd.DataFrame(
        {
            "talla (cm)": np.where(random.random(rows) < 0.2, np.nan, size),
            "talla-cm": pd.Series(colour, dtype=object).mask(random.random(rows) < 0.2),
            "SI": member,
            "alta": [date(2024, 1, 1) + timedelta(int(day)) for day in size],
        }
    )
    return X, pd.Series(label, name="¿apto?")


@each(ESTIMATORS)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_passes_the_checks_of_scikit_learn(estimator):
    outcomes = check_estimator(
        estimator(), expected_failed_checks=EXEMPT.get(estimator.__name__), on_fail=None
    )
    assert {one["check_name"]: str(one["exception"]) for one in outcomes if one["status"] == "failed"} == {}


def test_every_algorithm_has_an_estimator():
    for algorithm in registry.ALGORITHMS:
        assert any(issubclass(estimator, registry.learner_class(algorithm)) for estimator in ESTIMATORS)


@each(ESTIMATORS)
def test_works_in_a_pipeline_and_a_search(estimator):
    X = np.column_stack([np.tile([1.0, 2, 8, 9], 12), np.tile([np.nan, 1, 2], 16)])
    y = (X[:, 0] > 5).astype(int)
    pipeline = Pipeline([("fill", SimpleImputer()), ("rules", estimator())])
    search = GridSearchCV(pipeline, {"rules__language": ["en", "es"]}, cv=2, error_score="raise").fit(X, y)
    assert search.best_estimator_["rules"].rules_.language == "en"
    assert search.best_score_ > 0.9 or estimator.__name__.startswith("ZeroR")


@each(CLASSIFIERS)
def test_saved_text_predicts_the_same_and_its_figures_equal_a_recount(estimator, tmp_path):
    X, y = messy()
    model = estimator().fit(X[:70], y[:70])
    model.rules_.save(tmp_path / "learned.rules")
    rules = ruleengine.load(tmp_path / "learned.rules")
    engine = ruleengine.Engine(rules)
    predicted = model.predict(X)
    assert rules == model.rules_
    assert engine.run_table(X)[y.name].tolist() == predicted.tolist()
    assert [engine.run(row).conclusions[y.name] for row in X.to_dict("records")] == predicted.tolist()
    assert (model.classes_[model.predict_proba(X).argmax(axis=1)] == predicted).all()
    assert (pickle.loads(pickle.dumps(model)).predict(X) == predicted).all()

    inspection = engine.inspect_table(X[:70])
    winners = inspection.winner(y.name)
    for position, rule in enumerate(rules.rules):
        matched = winners == position if rule.default else inspection.held(position)
        right = matched & (y[:70] == rule.conclusions[0].value.value)
        figures = dict(rule.figures)
        assert figures.get("coverage", 0) == right.sum()
        if matched.any():
            assert figures["confidence"] == pytest.approx(right.sum() / matched.sum(), abs=1e-4)
            assert figures["support"] == pytest.approx(right.sum() / 70, abs=1e-4)
        if "decididos" in figures:
            decided = winners == position
            assert (figures["decididos"], figures["acertados"]) == (decided.sum(), (decided & right).sum())


@each(REGRESSORS)
def test_saved_text_estimates_the_same(estimator):
    X, _ = messy()
    y = pd.Series(X["talla (cm)"].fillna(160) * 2 + X["SI"] * 30, name="precio")
    model = estimator(language="en").fit(X, y)
    concluded = ruleengine.Engine(ruleengine.parse(str(model.rules_))).run_table(X)["precio"]
    assert concluded.notna().all()
    assert concluded.tolist() == model.predict(X).tolist()


@each(READERS)
def test_new_rows_are_read_by_name_and_by_value(estimator):
    X = pd.DataFrame({"color": pd.Categorical(["rojo", "azul"] * 15), "n": [1, 1, 2] * 10})
    y = np.array(["r", "a"] * 15)
    model = estimator().fit(X, y)
    assert (model.predict(X[["n", "color"]]) == y).all()
    assert (model.predict(pl.from_dict(X.to_dict("list"))) == y).all()
    assert model.predict(pd.DataFrame({"color": pd.Categorical(["azul"]), "n": [1]})).tolist() == ["a"]
    assert set(model.predict(pd.DataFrame({"color": ["lila", None], "n": [1, None]}))) <= {"r", "a"}
    with pytest.raises(RuleError, match="color"):
        model.predict(X[["n"]])


@each(READERS)
@pytest.mark.parametrize(
    "labels",
    [
        [10, 2, 1],
        [True, False],
        ["AA", "Aa", "aa"],
        ["10", "010"],
        [date(2024, 1, 1), date(2023, 5, 2)],
        [1, "b"],
    ],
    ids=str,
)
def test_labels_come_back_as_they_went_in(estimator, labels):
    X = pd.DataFrame({"tipo": ["uno", "dos", "tres"][: len(labels)] * 12})
    X.index = np.resize([7, 3, 3], len(X))
    predicted = estimator().fit(X, labels * 12).predict(X).tolist()
    assert [(label, type(label)) for label in predicted] == [(label, type(label)) for label in labels * 12]


@each(CLASSIFIERS)
def test_one_label_is_always_concluded(estimator):
    model = estimator().fit([["a", 1], ["b", 2], ["c", 3]], ["sí"] * 3)
    assert model.predict([["z", 9], ["a", 1]]).tolist() == ["sí", "sí"]
    assert model.predict_proba([["z", 9]]).tolist() == [[1.0]]


@each(ESTIMATORS)
@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (pd.DataFrame({"a": []}), [], "no rows"),
        (pd.DataFrame({"a": [None, None]}), [1, 2], "no attribute"),
        (pd.DataFrame({"a": [1, 2]}), [None, None], "no row has a value"),
        (pd.DataFrame({"a": [1, 2]}), [1], "2 rows, but 1"),
        (pd.DataFrame({"Año": [1, 2]}), pd.Series([1, 2], name="año"), "named like the input column Año"),
    ],
    ids=["no rows", "no attribute", "no target", "too few labels", "target among inputs"],
)
def test_a_table_that_teaches_nothing_is_refused(estimator, X, y, message):
    with pytest.raises(RuleError, match=message):
        estimator().fit(X, y)


def test_rule_text_does_not_depend_on_hash_seed_or_threads():
    program = """
from ruleengine.data.encode import build_table
from ruleengine.learn import registry
from ruleengine.learn.problem import pose_table
values = ["p", "q", "r", "q"] * 6
table = build_table({"b": values, "a": values, "c": ["u", "v", "w"] * 8, "y": [1, 2, 1, 2] * 6})
for algorithm in registry.ALGORITHMS:
    learner = registry.make_learner(algorithm)
    print(learner.learn(pose_table(table, numeric=not learner.classifies)))
"""
    texts = [
        subprocess.check_output(
            [sys.executable, "-c", program],
            env=os.environ | {"PYTHONHASHSEED": seed, "RULEENGINE_THREADS": seed},
        )
        for seed in "12"
    ]
    assert texts[0] == texts[1]
    assert texts[0].count(b"ATRIBUTO y") >= len(registry.ALGORITHMS) - 1


@each(READERS)
@pytest.mark.parametrize("column", [list, pd.Series, pl.Series])
def test_labels_typed_in_several_ways_teach_what_clean_ones_do(estimator, column):
    X = pd.DataFrame({"tipo": ["uno", "dos"] * 20})
    typed = ["sí ", "NO", "Sí", "No", "Sí", "No", "SI", "no"] * 5
    model = estimator().fit(X, column(typed))
    assert model.classes_.tolist() == ["No", "Sí"]
    assert model.rules_ == estimator().fit(X, column(["Sí", "No"] * 20)).rules_


@pytest.mark.parametrize(
    "labels", [pd.Categorical(["Alto", "alto"]), pl.Series(["Alto", "alto"], dtype=pl.Enum(["Alto", "alto"]))]
)
def test_declared_labels_stay_apart(labels):
    assert CLASSIFIERS[0]().fit([["a"], ["b"]], labels).classes_.tolist() == ["Alto", "alto"]
