import numpy as np
import pandas as pd
import pytest

from ruleengine import RuleError
from ruleengine.learn import OneR, OneRRegressor, ZeroR, ZeroRRegressor
from tests.learn.tables import bare, jugar, public


def test_zeror_on_the_textbook_table():
    X, y = jugar()
    model = ZeroR().fit(X, y)
    assert bare(model) == ["POR DEFECTO jugar es sí"]
    assert model.score(X, y) == pytest.approx(9 / 14)
    assert model.predict_proba(X[:1])[0] == pytest.approx([6 / 16, 10 / 16], abs=1e-4)


def test_oner_on_the_textbook_table():
    X, y = jugar()
    model = OneR().fit(X, y)
    assert bare(model) == [
        "SI ambiente es soleado ENTONCES jugar es no",
        "SI ambiente es nublado ENTONCES jugar es sí",
        "SI ambiente es lluvioso ENTONCES jugar es sí",
        "POR DEFECTO jugar es sí",
    ]
    assert model.score(X, y) == pytest.approx(10 / 14)


@pytest.mark.parametrize(
    ("table", "attribute", "right"),
    [("weather.numeric", "outlook", 10), ("contact-lenses", "tear-prod-rate", 17), ("car", "buying", 1210)],
)
def test_oner_chooses_as_weka_does(public_data, table, attribute, right):
    X, y = public(public_data, table)
    model = OneR().fit(X, y)
    assert model.rules_.rules[0].condition.left.name == attribute
    assert model.score(X, y) == pytest.approx(right / len(y))


def test_oner_cuts_iris_where_weka_does(public_data):
    X, y = public(public_data, "iris")
    width = X["petalwidth"].to_numpy()
    expected = np.select([width < 0.8, width < 1.75], ["Iris-setosa", "Iris-versicolor"], "Iris-virginica")
    assert (OneR().fit(X, y).predict(X) == expected).all()


def test_missing_is_one_more_value_and_an_unseen_one_gets_the_majority():
    X = pd.DataFrame({"a": ["x", "x", "x", "x", None, None, None, "y"]})
    model = OneR().fit(X, list("ppppqqqr"))
    assert model.predict(pd.DataFrame({"a": [None, "y", "z"]})).tolist() == ["q", "r", "p"]


def test_oner_passes_over_an_identifier():
    X, y = jugar()
    X.insert(0, "día", [f"D{n}" for n in range(14)])
    assert OneR().fit(X, y).rules_.rules[0].condition.left.name == "ambiente"


def test_numbers_get_means():
    X = pd.DataFrame({"ruido": ["a", "b"] * 60, "metros": np.arange(120)})
    y = np.arange(120) * 2.0
    assert ZeroRRegressor().fit(X, y, sample_weight=[1] * 60 + [0] * 60).predict(X[:1]).tolist() == [59]
    model = OneRRegressor().fit(X, y)
    assert len(model.rules_) == 11
    assert (model.predict(X) == np.repeat(y.reshape(10, 12).mean(axis=1), 12)).all()


def test_class_weights_steer_the_rule_and_leave_its_figures_true():
    X, y = jugar()
    model = ZeroR(class_weight={"no": 2}).fit(X, y)
    assert bare(model) == ["POR DEFECTO jugar es no"]
    assert dict(model.rules_.rules[0].figures)["coverage"] == 5
    assert model.predict_proba(X[:1])[0] == pytest.approx([6 / 16, 10 / 16], abs=1e-4)
    with pytest.raises(RuleError, match="no class non"):
        ZeroR(class_weight={"non": 2}).fit(X, y)


@pytest.mark.parametrize("seed", range(20))
def test_oner_fills_buckets_as_holte_describes(seed):
    random = np.random.default_rng(seed)
    x, y = random.integers(-1, 25, 70).astype(float), random.integers(3, size=70)
    y[:3] = 0, 1, 2
    x[x < 0] = np.nan

    def tally(rows):
        return np.bincount(y[rows], minlength=3)

    buckets = []
    for value in np.unique(x[~np.isnan(x)]):
        group = x == value
        if buckets and (tally(buckets[-1]).max() < 3 or tally(buckets[-1]).argmax() == tally(group).argmax()):
            buckets[-1] |= group
        else:
            buckets.append(group)
    expected = sum(rows * tally(rows).argmax() for rows in [*buckets, np.isnan(x)])
    predicted = OneR(min_bucket=3).fit(x[:, None], y).predict(x[:, None])
    decided = ~np.isnan(x) | (np.isnan(x).sum() >= 7)
    assert predicted[decided].tolist() == expected[decided].tolist()


def test_a_target_past_its_limits_is_refused():
    labels = np.arange(10_001)
    assert len(ZeroR().fit({"x": labels[1:] % 2}, labels[1:]).rules_) == 1
    with pytest.raises(RuleError, match="10,001 classes, and at most 10,000"):
        ZeroR().fit({"x": labels % 2}, labels)
    with pytest.raises(RuleError, match="clase holds a number beyond"):
        ZeroRRegressor().fit({"x": [1, 2]}, [1e308, 1e308])
