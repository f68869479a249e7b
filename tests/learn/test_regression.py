import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor

import ruleengine
from ruleengine.language import ast
from ruleengine.language.printer import print_conclusion
from ruleengine.learn import M5, AutoRulesRegressor, refit
from tests.trees.tables import random_table, strange_rows


def conclusions(model):
    return [print_conclusion(rule.conclusions[0], "es") for rule in model.rules_.rules]


def houses(rows=600, seed=0, gaps=0.0):
    random = np.random.default_rng(seed)
    size, age = random.uniform(30, 200, rows).round(), random.uniform(0, 80, rows).round()
    zone = random.choice(["centro", "playa", "campo"], rows)
    price = (
        50 + 2 * size - age + (zone == "centro") * (size + 40) + 60 * (age < 10) + random.normal(0, 8, rows)
    )
    age[random.random(rows) < gaps] = np.nan
    return pl.DataFrame({"metros": size, "años": age, "zona": zone}), pl.Series("precio", price.round())


def saved(model, rows):
    return ruleengine.Engine(ruleengine.parse(str(model.rules_))).run_table(rows)[model.target_].to_numpy()


def test_an_exact_line_is_one_rule_held_in_range():
    size = np.arange(30.0, 201)
    model = AutoRulesRegressor().fit(pl.DataFrame({"metros": size}), pl.Series("precio", 12.5 + 0.75 * size))
    assert conclusions(model) == ["precio = min(max(12.5 + 0.75 * metros, 35), 162.5)"]


def test_an_input_far_from_zero_is_counted_from_a_round_number():
    year = np.arange(2011.0, 2031)
    model = AutoRulesRegressor().fit(pl.DataFrame({"año": year}), pl.Series("y", 3 * (year - 2020) + 7))
    assert "7 + 3 * (año - 2020)" in conclusions(model)[0]


def test_a_step_is_placed_exactly():
    x = np.arange(1000.0)
    y = np.where(x > 373, 50.0, 10.0)
    model = AutoRulesRegressor().fit(pl.DataFrame({"x": x}), y)
    assert len(model.rules_) == 3
    assert model.predict(pl.DataFrame({"x": x})) == pytest.approx(y, abs=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_noise_gives_one_number(seed):
    random = np.random.default_rng(seed)
    inputs = pl.DataFrame(random.normal(size=(300, 20)))
    assert len(AutoRulesRegressor().fit(inputs, random.normal(size=300)).rules_) == 1
    assert AutoRulesRegressor().fit(inputs, np.full(300, 0.1)).predict(inputs[:1]).tolist() == [0.1]


def test_beats_a_forest_on_new_rows():
    training, new = (make_friedman1(1000, noise=1, random_state=seed) for seed in (0, 1))
    forest = RandomForestRegressor(20, random_state=0).fit(*training)
    assert AutoRulesRegressor().fit(*training).score(*new) > forest.score(*new) + 0.03


@pytest.mark.parametrize("learner", [AutoRulesRegressor, M5])
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_saved_rules_stay_in_the_training_range_and_each_covers_rows(learner, gaps):
    inputs, price = houses(gaps=gaps)
    model = learner().fit(inputs, price)
    assert model.score(*houses(seed=1, gaps=gaps)) > 0.96
    far = pl.DataFrame({"metros": [-1e6, 1e6], "años": [500.0, 0.0], "zona": ["campo", "centro"]})
    assert saved(model, far).tolist() == [price.min(), price.max()]
    assert all(dict(rule.figures)["coverage"] > 0 for rule in model.rules_.rules)


@pytest.mark.parametrize("learner", [AutoRulesRegressor, M5])
@pytest.mark.parametrize("seed", range(6))
def test_every_row_gets_a_number_and_the_saved_rules_agree_where_they_decide(learner, seed):
    inputs, labels = random_table(seed, 120)
    model = learner().fit(
        inputs, labels.rank("dense").to_numpy() * 10 + inputs["x"].fill_null(0).to_numpy() * 7
    )
    assert np.isfinite(model.predict(strange_rows(seed))).all()
    complete = inputs.drop_nulls()
    assert saved(model, complete).tolist() == model.predict(complete).tolist()


def test_a_column_of_labels_beside_the_inputs_changes_nothing():
    inputs, price = houses()
    model = AutoRulesRegressor().fit(inputs, price)
    assert saved(model, inputs.with_columns(price)).tolist() == saved(model, inputs).tolist()


@pytest.mark.parametrize("most", [1, 2, 3, 4])
def test_limits_hold(most):
    assert len(AutoRulesRegressor(max_rules=most).fit(*houses()).rules_) <= most
    for rule in (
        AutoRulesRegressor(max_conditions=most).fit(*make_friedman1(400, random_state=0)).rules_.rules
    ):
        assert len(rule.condition.operands if isinstance(rule.condition, ast.And) else ()) <= most


def test_a_column_of_many_values_that_sets_the_target_is_learned():
    random = np.random.default_rng(0)
    shop = random.integers(500, size=6000)
    inputs, y = pl.DataFrame({"tienda": [f"t{n}" for n in shop]}), random.normal(size=500)[shop]
    assert AutoRulesRegressor().fit(inputs[:5000], y[:5000]).score(inputs[5000:], y[5000:]) > 0.95


def test_heavy_rows_count_for_more():
    inputs = pl.DataFrame({"zona": ["a", "b"] * 100})
    y, weights = np.tile([0.0, 100, 10, 110], 50), np.tile([1, 1, 4, 4], 50)
    model = AutoRulesRegressor().fit(inputs, y, sample_weight=weights)
    assert model.predict(inputs[:2]) == pytest.approx([8, 108], abs=0.2)


def refitted(rules, inputs, target):
    return refit(rules, inputs.with_columns(target))


def prices(rules, inputs):
    return ruleengine.Engine(ruleengine.parse(str(rules))).run_table(inputs)["precio"].to_numpy()


@pytest.mark.parametrize("learner", [AutoRulesRegressor, M5])
def test_refitting_keeps_the_conditions_and_follows_new_prices(learner):
    rules = learner().fit(*houses(gaps=0.1)).rules_
    inputs, price = houses(seed=1, gaps=0.1)
    renewed = refitted(rules, inputs, 2 * price + 500)
    assert [rule.condition for rule in renewed.rules] == [rule.condition for rule in rules.rules]
    assert np.abs(prices(renewed, inputs) - (2 * price.to_numpy() + 500)).mean() < 25


def test_refitting_a_written_formula_is_least_squares():
    inputs, price = houses()
    rules = ruleengine.parse("SIEMPRE precio = 1 + 1 * metros - raiz(años)")
    design = np.column_stack([np.ones(len(price)), inputs["metros"], inputs["años"].sqrt()])
    expected = design @ np.linalg.lstsq(design, price.to_numpy())[0]
    assert prices(refitted(rules, inputs, price), inputs) == pytest.approx(expected, abs=1.5)


@pytest.mark.parametrize("learner", [AutoRulesRegressor, M5])
def test_the_authors_rule_wins_and_keeps_its_number_through_refits(learner):
    inputs, price = houses()
    rules = learner(keep=ruleengine.parse("SI metros > 180 ENTONCES precio = 99")).fit(inputs, price).rules_
    large = inputs["metros"].to_numpy() > 180
    for rise in (0, 100, 200):
        rules = refitted(rules, inputs, price + rise) if rise else rules
        answers = prices(rules, inputs)
        assert (answers[large] == 99).all()
        assert np.abs(answers - price.to_numpy() - rise)[~large].mean() < 8


@pytest.mark.parametrize("seed", range(4))
def test_monotone_holds_after_learning_and_after_refitting(seed):
    random = np.random.default_rng(seed)

    def table():
        a, b, c = random.uniform(0, 10, (3, 500))
        price = (
            a
            + 3 * np.sin(a)
            - 4 * (b > 6)
            + 3 * (b > 8)
            + (c > 5) * (6 - a)
            + (a > 4) * c
            + random.normal(size=500)
        )
        return pl.DataFrame({"a": a, "b": b, "c": c}), pl.Series("precio", price)

    def worst_fall(rules):
        inputs = table()[0]
        moves = (pl.col("a") + random.uniform(0, 2, 500), pl.col("b") - random.uniform(0, 2, 500))
        return max((prices(rules, inputs) - prices(rules, inputs.with_columns(move))).max() for move in moves)

    signs, training = {"a": 1, "b": -1}, table()
    model = AutoRulesRegressor(monotone=signs).fit(*training)
    assert model.score(*table()) > 0.75
    assert worst_fall(AutoRulesRegressor().fit(*training).rules_) > 1
    assert worst_fall(model.rules_) <= 0
    inputs, price = table()
    assert worst_fall(refitted(model.rules_, inputs, price + 2 * inputs["b"])) <= 0
