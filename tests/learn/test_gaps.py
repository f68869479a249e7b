"""Learned rules never decide on gaps or values that training did not show them."""

import numpy as np
import polars as pl
import pytest

from ruleengine import Engine, RuleError, learn, parse
from ruleengine.data.read import read_frame
from tests.learn.tables import public
from tests.learn.test_estimators import READERS, REGRESSORS, each


def calls(rows=600):
    """Long calls sell, and more so by mobile, which is mostly used in June."""
    random = np.random.default_rng(0)
    june = random.random(rows) < 0.4
    mobile = random.random(rows) < np.where(june, 0.9, 0.15)
    duration = random.integers(10, 1000, rows)
    X = pl.DataFrame(
        {
            "duration": duration,
            "contact": np.where(mobile, "mobile", "landline"),
            "month": np.where(june, "june", "may"),
        }
    )
    return X, pl.Series("sold", np.where(duration > np.where(mobile & june, 400, 900), "yes", "no"))


def blank(X, name):
    return X.with_columns(pl.lit(None).alias(name))


@each(READERS)
@pytest.mark.parametrize("gaps", [0, 4])
def test_a_gap_that_training_hardly_had_leaves_the_row_undecided(estimator, gaps):
    X, y = calls()
    sold = np.flatnonzero(y == "yes")[:gaps]
    rules = estimator().fit(X.with_columns(X["duration"].clone().scatter(sold, None)), y).rules_
    assert "desconocido" not in str(rules).split("DISTANCIA")[0]
    engine = Engine(parse(str(rules)))
    assert "sold" in engine.run({}).undecided
    decided = engine.run_table(blank(X, "duration").filter(contact="mobile", month="june"))
    assert decided["sold"].is_null().all()


@each(READERS)
def test_gaps_that_training_had_often_are_learned(estimator):
    X, y = calls()
    lacking = np.arange(len(y)) % 3 == 0
    X = X.with_columns(X["duration"].clone().scatter(np.flatnonzero(lacking), None))
    rules = estimator().fit(X, y.scatter(np.flatnonzero(lacking), "yes")).rules_
    assert "OPCIONAL duration\n" in str(rules)
    assert Engine(rules).run_table(X)["sold"].is_not_null().all()


@each(READERS)
def test_blanking_a_column_keeps_the_mean_probability(estimator):
    X, y = calls()
    model = estimator().fit(X, y)
    mean = model.predict_proba(X).mean(axis=0)
    for name in X.columns:
        chances = model.predict_proba(blank(X, name))
        assert chances.mean(axis=0) == pytest.approx(mean, abs=0.02)
        assert (model.predict(blank(X, name)) == model.classes_[chances.argmax(axis=1)]).all()


@each(REGRESSORS)
def test_blanking_a_column_keeps_the_mean_estimate(estimator):
    X, _ = calls()
    y = X["duration"] * (1 + (X["contact"] == "mobile").cast(int))
    model = estimator().fit(X, y.rename("cost"))
    for name in X.columns:
        assert model.predict(blank(X, name)).mean() == pytest.approx(model.predict(X).mean(), rel=0.03)


def test_a_row_gets_the_same_answer_in_any_company_and_any_spelling():
    X, y = calls()
    model = learn.C45().fit(X, y)
    rows = pl.DataFrame(
        {
            "duration": [500, None, 500, 950],
            "contact": [None, "mobile", "fax", "mobile"],
            "month": ["june"] * 4,
        }
    )
    together = model.predict_proba(rows)
    assert np.vstack([model.predict_proba(rows[n : n + 1]) for n in range(4)]) == pytest.approx(together)
    assert together[0] == pytest.approx(together[2])
    typed = rows.with_columns(pl.all().cast(pl.String).str.to_uppercase().fill_null(" "))
    assert model.predict_proba(typed) == pytest.approx(together)
    with pytest.raises(RuleError, match=r"row 4.*not a number"):
        model.predict(typed.with_columns(pl.col("duration").replace("950", "long")))


def test_a_list_is_closed_only_if_training_shows_it_complete():
    X, y = calls()
    with pytest.raises(RuleError, match="did you mean mobile"):
        Engine(learn.C45().fit(X, y).rules_).run({"duration": 500, "contact": "mobil", "month": "june"})
    X[0, "contact"] = "fax"
    run = Engine(learn.C45().fit(X, y).rules_).run({"duration": 990, "contact": "pigeon", "month": "june"})
    assert run.conclusions == {"sold": "yes"}


def test_an_empty_form_or_a_slip_approves_no_credit(public_data):
    X, y = public(public_data, "credit-a")
    engine = Engine(learn.AutoRules().fit(X, y).rules_)
    assert engine.run({}).conclusions == {}
    with pytest.raises(RuleError, match="A9"):
        engine.run(X.row(0, named=True) | {"A9": "false"})


def test_no_blank_column_of_the_bank_moves_the_mean_probability(public_data):
    frame = read_frame(public_data / "risk" / "bank.csv.gz").frame
    X, y = frame.drop("deposit"), frame["deposit"]
    model, X = learn.AutoRules().fit(X, y), X[::10]
    mean = model.predict_proba(X).mean(axis=0)
    for name in ("duration", "contact", "month"):
        assert model.predict_proba(blank(X, name)).mean(axis=0) == pytest.approx(mean, abs=0.02)
