import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from ruleengine import RuleError
from ruleengine.data.folds import stratified_folds
from ruleengine.evaluate import compare, cross_validate
from ruleengine.learn import Part
from tests.trees.tables import random_table

INPUTS, LABELS = random_table(0, rows=90, gaps=0)
NUMBERS = INPUTS.select("n", "x")


@pytest.mark.parametrize(
    "model", [Part(), DecisionTreeClassifier(random_state=0, min_samples_leaf=3), LinearSVC()]
)
def test_equals_scikit_learns_cross_validation_on_the_same_folds(model):
    folds = stratified_folds(LABELS, 3, seed=4)
    found = cross_validate(model, NUMBERS, LABELS, folds=3, seed=4)
    predicted = cross_val_predict(model, NUMBERS, LABELS.to_numpy(), cv=PredefinedSplit(folds))
    expected = metrics.confusion_matrix(LABELS, predicted, labels=list(found.scores.classes))
    assert found.scores.confusion[:, :-1].tolist() == expected.tolist()
    assert found.folds == pytest.approx(
        [(predicted == LABELS.to_numpy())[folds == fold].mean() for fold in range(3)]
    )
    if hasattr(model, "predict_proba"):
        chances = cross_val_predict(
            model, NUMBERS, LABELS.to_numpy(), cv=PredefinedSplit(folds), method="predict_proba"
        )
        assert found.scores.log_loss == pytest.approx(metrics.log_loss(LABELS, chances))
        for label, own in zip(sorted(set(LABELS)), chances.round(12).T, strict=True):
            position, members = found.scores.classes.index(label), LABELS.to_numpy() == label
            parts = [(members[folds == fold], own[folds == fold]) for fold in range(3)]
            pairs = [part.sum() * (~part).sum() for part, _ in parts]
            within_folds = np.average([metrics.roc_auc_score(*part) for part in parts], weights=pairs)
            assert found.scores.roc_areas[position] == pytest.approx(within_folds)
            assert found.scores.pr_areas[position] == pytest.approx(
                metrics.average_precision_score(members, own)
            )


def test_a_learner_that_reads_nothing_has_the_roc_area_of_chance():
    assert (
        cross_validate("zeror", {"x": range(14), "y": list("aaaaabbbbbbbbb")}, folds=7).scores.roc_area == 0.5
    )


def test_no_learner_sees_the_rows_that_it_is_scored_on():
    random = np.random.default_rng(0)
    comparison = compare(
        ["id3", "knn"], {"x": random.normal(size=200), "y": random.random(200) < 0.5}, folds=4
    )
    assert all(0.35 < validation.scores.accuracy < 0.65 for validation in comparison)


def test_the_table_has_size_and_time():
    table = {"x": range(40), "y": [1] * 10 + [2] * 10 + [10] * 19 + [None]}
    comparison = compare("zeror, c45,KNN", table, folds=3)
    assert [(row["learner"], row["rules"], row["conditions"]) for row in comparison.to_dicts()] == [
        ("zeror", 1, 0),
        ("c45", 3, 4),
        ("KNN", None, None),
    ]
    assert comparison["c45"].scores.classes == (1, 2, 10)
    assert comparison["c45"].seconds > 0
    assert str(comparison).startswith("y: 39 rows, 3-fold cross-validation; 1 more with no label")


def test_a_quantity_is_scored_by_its_errors():
    table = NUMBERS.with_columns(price=3 * pl.col("x") + 0.5)
    comparison = compare(
        {"mean": "zeror", "m5": "m5", "knn": "knn", "line": LinearRegression()}, table, folds=3
    )
    mean, m5, knn, line = (validation.scores.mae for validation in comparison)
    # M5 stays within the range that each fold saw.
    assert line < 1e-9 < m5 < knn < mean


def test_a_class_with_one_row_is_never_right():
    scores = cross_validate("c45", {"x": range(9), "y": list("aaaabbbbc")}, folds=3).scores
    assert scores.recall[scores.classes.index("c")] == 0


@pytest.mark.parametrize(
    ("learners", "options", "message"),
    [
        ("riper", {}, "did you mean ripper"),
        ("m5", {}, "not a number"),
        ("c45", {"target": "x"}, "c45 tells classes"),
        ("c45", {"folds": 91}, "cannot fill"),
        ("c45", {"folds": 1}, "at least 2 folds"),
        ([Part], {}, "not a learner"),
        ("", {}, "no learner"),
    ],
)
def test_mistakes_are_named(learners, options, message):
    with pytest.raises(RuleError, match=message):
        compare(learners, INPUTS.with_columns(LABELS), **options)
