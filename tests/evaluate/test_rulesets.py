import json
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from sklearn import metrics

from ruleengine import RuleError, parse
from ruleengine.evaluate import ClassScores, NumberScores, evaluate
from ruleengine.learn import M5, Part
from tests.trees.tables import random_table, seeds

RISK = parse("""
REGLA joven: SI edad < 25 ENTONCES riesgo es alto
REGLA mayor: SI edad < 30 OR edad > 70 ENTONCES riesgo es medio
POR DEFECTO riesgo es bajo
""")
PEOPLE = {
    "edad": [20, 22, 27, 50, 80, None, 40],
    "riesgo": ["alto", "medio", "medio", "bajo", "bajo", "alto", None],
}


@settings(max_examples=10)
@given(seeds)
def test_scores_of_classes_equal_scikit_learns(seed):
    model, (inputs, labels) = Part().fit(*random_table(seed)), random_table(seed + 1)
    scores, predicted = evaluate(model.rules_, inputs, labels), model.predict(inputs)
    classes = list(scores.classes)
    assert (
        scores.confusion[:, :-1].tolist()
        == metrics.confusion_matrix(labels, predicted, labels=classes).tolist()
    )
    each = metrics.precision_recall_fscore_support(labels, predicted, labels=classes, zero_division=np.nan)
    np.testing.assert_allclose([scores.precision, scores.recall, scores.f1, scores.class_rows], each)
    means = metrics.precision_recall_fscore_support(labels, predicted, average="macro", zero_division=0)[:3]
    area = metrics.roc_auc_score(
        labels, model.predict_proba(inputs).round(12), multi_class="ovr", average="weighted"
    )
    expected = [
        metrics.accuracy_score(labels, predicted),
        metrics.cohen_kappa_score(labels, predicted),
        *means,
        area,
        metrics.average_precision_score(labels, model.predict_proba(inputs).round(12)),
        metrics.log_loss(labels, model.predict_proba(inputs)),
    ]
    assert list(scores.summary().values()) == pytest.approx(expected)
    chances = model.predict_proba(inputs)[:, list(model.classes_).index(classes[0])].round(12)
    np.testing.assert_allclose(
        scores.roc_curve(0), metrics.roc_curve(labels == classes[0], chances, drop_intermediate=False)[:2]
    )


def test_scores_of_numbers_equal_scikit_learns():
    inputs, _ = random_table(0)
    targets = inputs["x"].fill_null(1).to_numpy() ** 2
    model = M5().fit(inputs, targets)
    peers = (metrics.mean_absolute_error, metrics.root_mean_squared_error, metrics.r2_score)
    expected = [peer(targets, model.predict(inputs)) for peer in peers]
    assert list(evaluate(model.rules_, inputs, targets).summary().values()) == pytest.approx(expected)


def test_undecided_rows_count_as_wrong_and_unlabelled_ones_are_counted_apart():
    scores = evaluate(RISK, PEOPLE)
    assert (scores.rows, scores.undecided, scores.unlabelled, scores.accuracy) == (6, 1, 1, 0.5)
    assert scores.confusion.tolist() == [[1, 0, 0, 1], [1, 1, 0, 0], [0, 1, 1, 0]]
    assert scores.kappa == pytest.approx(metrics.cohen_kappa_score(list("ammbba"), list("aambm?")))
    assert "accuracy on the 5 decided is 0.600" in str(scores)
    assert json.loads(json.dumps(scores.to_dict(), allow_nan=False))["undecided"] == 1


def test_each_rule_is_counted_by_what_it_matches_and_what_it_decides():
    assert [tuple(record.values()) for record in evaluate(RISK, PEOPLE).rule_records()] == [
        ("joven", "riesgo es alto", 2, 1, 1 / 6, 0.5, 1.5, 2, 1),
        ("mayor", "riesgo es medio", 4, 2, 2 / 6, 0.5, 1.5, 2, 1),
        ("R3", "riesgo es bajo", 1, 1, 1 / 6, 1.0, 3.0, 1, 1),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "OBSERVADO y SI x > 5 ENTONCES y es a",
        "SI x > 5 ENTONCES y es a SI y es a ENTONCES z",
        "SI x > 5 OR w ENTONCES y es a SI y es a ENTONCES w",
        "SI x > 5 ENTONCES w es si SI w es si ENTONCES y es a",
    ],
)
def test_no_answer_in_the_table_reaches_the_rules(text):
    frame = pl.DataFrame({"x": [1, 9], "Y": ["a", "a"]} | ({"w": ["si", "si"]} if "w es si" in text else {}))
    for target in ("y", frame["Y"]):
        scores = evaluate(parse(text), frame, target)
        assert (scores.correct, scores.undecided) == (1, 1)


def test_an_input_cannot_be_the_label():
    with pytest.raises(RuleError, match="the rules read edad"):
        evaluate(RISK, PEOPLE, "edad")


def test_labels_may_have_another_name_and_any_spelling():
    frame = pd.DataFrame(
        {"edad": [20, 50, 50, 50], "real": [" ALTO", "Bajo", "Nulo", "nulo "]}, index=[7, 3, 3, 1]
    )
    scores = evaluate(RISK, frame, "real")
    assert (scores.classes, scores.class_rows.tolist(), scores.correct) == (
        ("alto", "bajo", "Nulo"),
        [1, 1, 2],
        2,
    )
    assert scores.notes == ('labels that the rules never name count as wrong: "Nulo"',)
    assert evaluate(RISK, frame[["edad"]], frame["real"]).correct == 2


@pytest.mark.parametrize("labels", [["S", "N", "n"], [1, 0, 0], [True, False, False], ["Si", "NO", "no"]])
@pytest.mark.parametrize("text", ["SI x > 5 ENTONCES y", "SI x > 5 ENTONCES y es sí POR DEFECTO y es no"])
def test_yes_and_no_match_however_they_are_written(text, labels):
    assert evaluate(parse(text), {"x": [9, 1, 2], "y": labels}).accuracy == 1


def test_a_flag_in_doubt_is_undecided_and_not_false():
    assert evaluate(parse("SI x > 5 ENTONCES y"), {"x": [None, 1], "y": [False, False]}).confusion[
        0
    ].tolist() == [1, 1]


def test_a_label_outside_a_closed_list_is_a_wrong_answer():
    assert evaluate(parse("ATRIBUTO y: (a, b) POR DEFECTO y es a"), {"y": ["a", "c"]}).accuracy == 0.5


def test_numbers_are_classes_or_a_quantity():
    rules, table = parse("SI x > 5 ENTONCES y = 1 POR DEFECTO y = 0"), {"x": [1, 9], "y": [0, 0]}
    assert evaluate(rules, table).classes == (0, 1)
    assert evaluate(rules, table, numeric=True).mae == 0.5
    assert isinstance(evaluate(rules, {"x": [1, 9], "y": [0.5, 0]}), NumberScores)
    assert isinstance(
        evaluate(parse("ATRIBUTO y: (100, 200) POR DEFECTO y = 100"), {"y": [100]}), ClassScores
    )


def test_errors_of_numbers_leave_out_but_count_the_undecided():
    rules = parse("SIEMPRE precio = 2 * metros SI lujo ENTONCES precio = precio + 10")
    scores = evaluate(rules, {"metros": [10, 20, None], "lujo": [False, True, False], "precio": [23, 46, 9]})
    assert (scores.undecided, scores.mae, scores.rmse) == (1, 3.5, math.sqrt(12.5))
    assert [(rule.matched, rule.decided, rule.mae) for rule in scores.rules] == [(3, 2, 3.5), (1, 1, 4.0)]


def test_an_attribute_that_is_only_updated_starts_from_its_column():
    rules = parse("SI precio > 5 ENTONCES precio = precio * 2")
    assert evaluate(rules, {"precio": [1, 10], "real": [1, 21]}, "real").mae == 0.5
    assert evaluate(rules, {"precio": [1, 10]}).undecided == 2


def test_one_class_has_no_kappa_and_no_roc_area():
    scores = evaluate(RISK, {"edad": [20], "riesgo": ["alto"]}).to_dict()
    assert (scores["accuracy"], scores["kappa"], scores["roc_area"]) == (1, None, None)


def test_many_classes_list_the_worst_confusions():
    text = str(evaluate(parse("POR DEFECTO y es c0"), {"y": [f"c{n}" for n in (*range(40), 7)]}))
    assert text.split("most often taken for")[1].splitlines()[2].split() == ["c7", "c0", "2"]


@pytest.mark.parametrize(
    ("rules", "data", "options", "message"),
    [
        (RISK, {"edad": [1]}, {}, "no column riesgo"),
        (RISK, {"edad": [], "riesgo": []}, {}, "no rows"),
        (RISK, {"edad": [1], "riesgo": [None]}, {}, "no row has a value for riesgo"),
        (RISK, {"edad": [1]}, {"target": ["a", "b"]}, "1 rows, but 2 labels"),
        (RISK, {"riesgo": ["alto"]}, {}, "no column for edad"),
        (RISK, PEOPLE, {"numeric": True}, "not a number"),
        (parse("SI x ENTONCES a AND b"), {"x": [1], "c": [1]}, {"target": "c"}, "say which conclusion"),
        (parse("ESTRATEGIA todas SI x ENTONCES l es a"), {"x": [1], "l": ["a"]}, {}, "is a list"),
        (parse("SIEMPRE y = x * 2"), {"x": [1, 2], "y": ["2", "dos"]}, {}, "row 2: the label y is"),
        (parse("POR DEFECTO y es a"), {"y": [f"c{n}" for n in range(2001)]}, {}, "2,001 classes"),
    ],
)
def test_mistakes_are_named(rules, data, options, message):
    with pytest.raises(RuleError, match=message):
        evaluate(rules, data, **options)
