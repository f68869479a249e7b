import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

import ruleengine
from ruleengine.language import ast
from ruleengine.language.printer import print_expression
from ruleengine.learn import M5
from tests.trees.tables import random_table, seeds, strange_rows


def formulas(model):
    values = (rule.conclusions[0].value for rule in model.rules_.rules)
    held_in_range = [value.arguments[0].arguments[0] for value in values if not isinstance(value, ast.Number)]
    return [print_expression(value, "es") for value in held_in_range]


def numeric_table(seed, rows=120):
    inputs, labels = random_table(seed, rows)
    return inputs, labels.rank("dense").to_numpy() * 10 + inputs["x"].fill_null(0).to_numpy() * 7


def test_finds_a_line_and_leaves_out_what_does_not_matter():
    random = np.random.default_rng(0)
    inputs = pl.DataFrame({"ruido": random.normal(size=50), "metros": random.uniform(30, 200, 50)})
    model = M5().fit(inputs, (12.5 + 0.8 * inputs["metros"]).alias("precio"))
    assert formulas(model) == ["12.5 + 0.8 * metros"]
    mean = 12.5 + 0.8 * inputs["metros"].mean()
    assert model.predict(pl.DataFrame({"ruido": [None, 1.0], "metros": [100, None]})).tolist() == [
        92.5,
        pytest.approx(mean, abs=0.2),
    ]


def test_finds_a_bend_and_a_slope_for_each_group():
    x = np.arange(-40, 40) + 0.5
    assert formulas(M5().fit(pl.DataFrame({"x": x}), np.abs(x))) == ["-1 * x", "1 * x"]
    zone = np.array(["centro", "playa", "campo", "monte"] * 20)
    price = np.where(np.isin(zone, ["centro", "playa"]), 300 + 2 * x, 100 - 0.5 * x)
    assert formulas(M5().fit(pl.DataFrame({"x": x, "zona": zone}), price)) == ["100 - 0.5 * x", "300 + 2 * x"]


def test_noise_an_identifier_and_a_constant_give_one_number():
    random = np.random.default_rng(0)
    inputs = pl.DataFrame(random.normal(size=(300, 30))).with_columns(id=pl.format("c{}", pl.row_index()))
    assert len(M5().fit(inputs, random.normal(size=300)).rules_) == 1
    assert M5().fit(inputs, np.full(300, 0.1)).predict(inputs[:1]).tolist() == [0.1]


def test_beats_a_line_and_a_tree_of_numbers_on_new_rows():
    training, new = (
        make_friedman1(1000, noise=1, random_state=0),
        make_friedman1(1000, noise=1, random_state=1),
    )
    peers = (LinearRegression(), DecisionTreeRegressor(min_samples_leaf=5, random_state=0))
    assert M5().fit(*training).score(*new) > 0.05 + max(peer.fit(*training).score(*new) for peer in peers)


@settings(max_examples=12)
@given(seeds)
def test_the_saved_text_predicts_every_row_as_the_model_does(seed):
    model, rows = M5().fit(*numeric_table(seed)), strange_rows(seed + 1)
    predicted = model.predict(rows)
    assert np.isfinite(predicted).all()
    assert (
        ruleengine.Engine(ruleengine.parse(str(model.rules_))).run_table(rows)["clase"].to_list()
        == predicted.tolist()
    )


@pytest.mark.parametrize("most", [1, 2, 3, 5])
def test_limits_hold(most):
    table = numeric_table(0, 400)
    assert len(M5(max_rules=most).fit(*table).rules_) <= most
    assert all(formula.count("*") < most for formula in formulas(M5(max_terms=most - 1).fit(*table)))
    for rule in M5(max_conditions=most).fit(*table).rules_.rules:
        assert len(rule.condition.operands if isinstance(rule.condition, ast.And) else ()) <= most


@pytest.mark.parametrize("scale", [1e-9, 1e12])
def test_the_scale_of_the_numbers_does_not_matter(scale):
    inputs, targets = make_friedman1(200, 5, noise=1, random_state=0)
    plain, scaled = M5().fit(inputs, targets), M5().fit(inputs / scale, targets * scale)
    assert scaled.predict(inputs / scale) / scale == pytest.approx(plain.predict(inputs), abs=0.1)


def test_numbers_too_large_to_square_are_refused():
    with pytest.raises(ruleengine.RuleError, match="x holds a number beyond"):
        M5().fit(pl.DataFrame({"x": [1, 1e200]}, strict=False), [1, 2])


@pytest.mark.parametrize("seed", range(8))
def test_every_rule_covers_a_row_though_rows_with_stray_gaps_are_undecided(seed):
    random = np.random.default_rng(seed)
    cells, stray = random.normal(size=(3, 100)), random.random((3, 100)) < 0.05
    targets = 5 * np.sign(cells).sum(axis=0) + 30 * stray.any(axis=0)
    model = M5().fit(np.where(stray, np.nan, cells).T, targets, random.choice([1, 9], 100))
    assert all(dict(rule.figures)["coverage"] for rule in model.rules_.rules)
