import warnings

import numpy as np
import polars as pl
import pytest
from sklearn.exceptions import DataConversionWarning
from sklearn.metrics import f1_score

from ruleengine.data.encode import build_table
from ruleengine.learn import C45, AutoRulesRegressor, LeakageWarning
from ruleengine.learn.problem import pose_table
from ruleengine.learn.review import column_notes

ROWS = 600
RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(size=ROWS)
# Sorted by class, so a column that follows the rows would tell it.
SORTED = np.where(np.arange(ROWS) < 60, "sí", "no")


def notes(column, cells, y):
    table = build_table({column: cells, "ruido": NOISE, "y": y})
    return list(column_notes(pose_table(table, numeric=None)))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("instant", np.arange(1, ROWS + 1)),
        ("registro", 70_000 + np.sort(RANDOM.choice(5 * ROWS, ROWS, replace=False))),
        ("X", np.arange(ROWS)[::-1]),
        ("cliente_id", np.arange(ROWS) * 2 // 3),
        ("billete", [f"A{n if n % 3 else n // 9}" for n in range(ROWS)]),
    ],
)
def test_counters_and_identifiers_are_left_out_and_named(name, cells):
    assert notes(name, cells, SORTED) == [f"{name} looks like an identifier, so no rule tests it"]
    inputs = pl.DataFrame({name: cells, "ruido": NOISE})
    assert name not in str(C45().fit(inputs, SORTED).rules_)
    assert name not in str(AutoRulesRegressor().fit(inputs, np.arange(ROWS)).rules_)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("saldo", RANDOM.choice(10**6, ROWS, replace=False)),
        ("saldo", np.sort(RANDOM.choice(10**6, ROWS, replace=False))),
        ("paso (días)", np.arange(ROWS)),
        ("tienda_id", RANDOM.integers(20, size=ROWS)),
    ],
)
def test_amounts_and_groups_stay(name, cells):
    assert notes(name, cells, RANDOM.permutation(SORTED)) == []


def test_a_column_that_nearly_gives_a_class_away_is_named():
    slips = RANDOM.random(ROWS) < 0.02
    for cells in (
        np.where((SORTED == "sí") != slips, "precio", None),
        ((SORTED == "sí") != slips) * 9 + NOISE,
    ):
        assert "motivo alone nearly gives y away" in notes("motivo", cells, SORTED)[0]


def test_a_column_that_only_follows_the_common_class_is_not():
    assert notes("zona", np.where(np.arange(ROWS) < 20, "a", "b"), SORTED) == []


def test_a_column_that_nearly_gives_a_number_away_is_named():
    part = RANDOM.uniform(1, 5, ROWS)
    assert "nearly gives y away" in notes("log", part, np.exp(part) + RANDOM.normal(size=ROWS))[0]
    assert notes("parte", part, part + RANDOM.normal(size=ROWS)) == []


def test_labels_can_be_respelled_for_scikit_learns_metrics():
    inputs, labels = [[0]] * 8 + [[1]] * 8, ["Sí"] * 7 + ["SI"] + ["no"] * 8
    with pytest.warns(DataConversionWarning, match="as_classes"):
        model = C45().fit(inputs, labels)
    assert f1_score(model.as_classes(labels), model.predict(inputs), average="macro") == 1


@pytest.mark.parametrize("numeric", [False, True])
def test_fit_warns_of_a_column_that_nearly_gives_the_target_away_and_of_no_other(numeric):
    leak = ((SORTED == "sí") != (np.arange(ROWS) % 70 == 0)) * 9 + NOISE[::-1]
    model, y = (AutoRulesRegressor(), leak + NOISE / 4) if numeric else (C45(), SORTED)
    with pytest.warns(LeakageWarning, match="^motivo alone nearly gives clase away") as caught:
        model.fit({"motivo": leak, "ruido": NOISE}, y)
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings(action="error"):
        model.fit({"motivo": leak + 4 * np.roll(NOISE, 7), "ruido": NOISE}, y)
