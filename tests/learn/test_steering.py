"""Costs, recall, class weights and kept rules, from Python and from the command line."""

import json

import numpy as np
import polars as pl
import pytest

from ruleengine import Engine, RuleError, check, parse
from ruleengine.learn import C45, AutoRules, AutoRulesRegressor, Ripper, Scorecard
from tests.learn.tables import loans
from tests.learn.test_estimators import each

X, Y, _ = loans(3000)
NEW, LABELS, _ = loans(6000, seed=1)
POLICY = """# Policy of the bank
SIEMPRE burden = debt * 100 / income
REGLA owners: SI home es own AND debt < 95 ENTONCES default es no  # they have a guarantee
SI burden > 4 ENTONCES default es yes AND review PORQUE "too much debt"
POR DEFECTO default es no
"""


def saved(model):
    return Engine(parse(str(model.rules_)))


@pytest.fixture
def table(tmp_path):
    X.with_columns(Y).write_csv(tmp_path / "loans.csv")
    return tmp_path / "loans.csv"


@each([AutoRules, Scorecard, Ripper])
@pytest.mark.parametrize(
    "options", [{}, {"class_weight": "balanced"}, {"cost": 9}, {"min_recall": 0.7}], ids=str
)
def test_probabilities_stay_calibrated_and_come_from_the_saved_file(estimator, options):
    model = estimator(**options).fit(X, Y)
    # A list's probabilities are the rates that its rules had in training, which flatter them.
    for inputs, labels in [(X, Y), *[(NEW, LABELS)] * (estimator is not Ripper)]:
        chances, predicted = model.predict_proba(inputs)[:, 1], model.predict(inputs)
        for rows in (predicted == "yes", predicted == "no"):
            if rows.sum() > 300:
                assert chances[rows].mean() == pytest.approx((labels.filter(rows) == "yes").mean(), abs=0.04)
    chances, predicted = model.predict_proba(NEW)[:, 1], model.predict(NEW)
    run = saved(model).run_table(NEW, probabilities=True)
    assert run["default"].to_list() == predicted.tolist()
    assert run["P(default=yes)"].to_numpy() == pytest.approx(chances)
    assert saved(model).run(NEW.row(0, named=True)).probabilities("default")["yes"] == pytest.approx(
        chances[0]
    )


@each([AutoRules, Scorecard, C45])
def test_a_cost_sets_the_cutoff_where_the_two_mistakes_cost_alike(estimator):
    model = estimator(cost=4).fit(X, Y)
    assert ((model.predict(NEW) == "yes") == (model.predict_proba(NEW)[:, 1] >= 0.2)).all()
    assert estimator(cost={"yes": 8, "no": 2}).fit(X, Y).predict(NEW).tolist() == model.predict(NEW).tolist()


def test_the_cutoff_can_be_edited_in_the_file():
    model = AutoRules(cost=4).fit(X, Y)
    assert '"P(default=yes)" >= 0.2\n' in str(model.rules_).replace(" ENTONCES", "\n")
    edited = Engine(parse(str(model.rules_).replace(">= 0.2", ">= 0.05"))).run_table(NEW)
    assert ((edited["default"] == "yes").to_numpy() == (model.predict_proba(NEW)[:, 1] >= 0.05)).all()


@each([AutoRules, Scorecard])
@pytest.mark.parametrize(("asked", "label"), [(0.8, "yes"), ({"no": 0.8}, "no")])
def test_the_recall_that_is_asked_for_holds_on_new_rows(estimator, asked, label):
    predicted = estimator(min_recall=asked).fit(X, Y).predict(NEW)
    assert 0.77 < (predicted[(label == LABELS).to_numpy()] == label).mean() < 0.9


def test_among_three_classes_the_costliest_to_miss_is_concluded():
    grades = Y.clone().scatter(np.flatnonzero((X["noise"] + X["income"] / 9000 > 1.4) & (Y == "no")), "late")
    model = AutoRules(cost={"yes": 6, "late": 2}).fit(X, grades)
    at_stake = model.predict_proba(NEW) * [2, 1, 6]
    assert model.predict(NEW).tolist() == model.classes_[at_stake.argmax(axis=1)].tolist()
    found = AutoRules(min_recall={"yes": 0.6}).fit(X, grades).predict(X)
    assert 0.6 <= (found[(grades == "yes").to_numpy()] == "yes").mean() < 0.8
    assert set(found) == {"yes", "no", "late"}


def test_a_row_with_a_gap_follows_the_cutoff_too():
    model = AutoRules(cost=9).fit(X, Y)
    flagged = [(model.predict(rows) == "yes").mean() for rows in (NEW, NEW.with_columns(home=None))]
    assert flagged[1] == pytest.approx(flagged[0], abs=0.08)


@each([AutoRules, Scorecard])
def test_monotone_rules_with_a_cutoff_are_proven_so(estimator):
    rules = estimator(monotone={"debt": 1}, cost=9).fit(X, Y).rules_
    assert not check.monotone(rules, {"debt": 1}, {"default": "yes"})
    assert check.monotone(rules, {"debt": -1}, {"default": "yes"})


@each([AutoRules, Scorecard, Ripper, C45])
@pytest.mark.parametrize("options", [{}, {"min_recall": 0.6}], ids=str)
def test_kept_rules_decide_as_they_did_and_the_rest_is_learned(estimator, options):
    model = estimator(keep=parse(POLICY), **options).fit(X, Y)
    own = Engine(parse(POLICY.replace("POR DEFECTO default es no", ""))).run_table(NEW)
    both = saved(model).run_table(NEW)
    decided = own["default"].is_not_null()
    assert both["default"].filter(decided).equals(own["default"].filter(decided))
    assert both["review"].equals(own["review"])
    assert both["default"].to_list() == model.predict(NEW).tolist()
    if options:
        assert (model.predict(X)[(Y == "yes").to_numpy()] == "yes").mean() >= 0.6


def test_a_gap_never_slips_past_a_kept_rule():
    gappy = X.with_columns(X["debt"].clone().scatter(np.arange(0, 3000, 3), None))
    model = AutoRules(keep=parse("SI debt > 90 AND home es rent ENTONCES default es yes")).fit(gappy, Y)
    assert "default" in saved(model).run({"home": "rent", "income": 8000, "noise": 0.5}).undecided


def test_kept_rules_win_over_an_estimate():
    price = (X["income"] / 10 + X["debt"]).rename("price")
    model = AutoRulesRegressor(keep=parse("SI home es own ENTONCES price = 1")).fit(X, price)
    expected = np.where(X["home"] == "own", 1, price)
    assert model.predict(X) == pytest.approx(expected, abs=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cost": 2, "min_recall": 0.5}, "one of the two"),
        ({"min_recall": 80}, "up to 1"),
        ({"min_recall": {"yess": 0.5}}, "did you mean yes"),
        ({"cost": -1}, "0 or more"),
        ({"cost": "high"}, "takes a number"),
        ({"positive": "maybe"}, "no class maybe"),
        ({"keep": parse("SI debt > 1 ENTONCES risk es high")}, "no rule to keep concludes default"),
        ({"keep": parse("SI debt > 90 ENTONCES default es yess")}, "did you mean yes"),
        ({"keep": parse("SI debt >= 0 ENTONCES default es yes")}, "no row to learn from"),
        ({"keep": parse("ESTRATEGIA voto SI debt > 90 ENTONCES default es yes")}, "first that holds"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(RuleError, match=message):
        AutoRules(**options).fit(X[:200], Y[:200])


def test_the_command_steers_as_python_does_and_keeps_comments(cli, table, tmp_path):
    (tmp_path / "mine.rules").write_text(POLICY)
    words = ["--keep", tmp_path / "mine.rules", "--monotone", "debt=+1,income=-1", "--cost", "yes=5"]
    status, out, _ = cli("learn", table, *words)
    model = AutoRules(keep=tmp_path / "mine.rules", monotone={"debt": 1, "income": -1}, cost=5).fit(X, Y)
    assert (status, parse(out)) == (0, model.rules_)
    assert "# Policy of the bank" in out and "# they have a guarantee" in out
    assert cli("learn", table, *words, "-o", tmp_path / "mine.rules")[0] == 2


def test_evaluate_takes_the_same_options(cli, table):
    def recall(*words):
        return json.loads(cli("evaluate", table, "--folds", 2, "--format", "json", *words)[1])[0]["recall"]

    assert recall("--algorithm", "auto") < 0.55 < 0.65 < recall("--min-recall", 0.7)
    assert (
        "ripper has no option monotone"
        in cli("evaluate", table, "--algorithm", "ripper", "--monotone", "debt=1")[2]
    )


@each([AutoRules, Scorecard, C45])
def test_importances_follow_what_moves_the_answer(estimator):
    inputs, labels, _ = loans(2000, odds=0)
    shares = estimator().fit(inputs.with_columns(unused=pl.lit(1)), labels).feature_importances_
    assert shares.sum() == pytest.approx(1)
    assert (shares.argmax(), shares[-1]) == (0, 0)
    assert shares[3] < min(shares[1:3])


def test_a_notebook_shows_the_rules_of_a_fitted_estimator():
    model = C45(class_weight={"<b>": 1, "x": 1})
    assert "ENTONCES" not in model._repr_mimebundle_()["text/html"]
    shown = model.fit([["a"], ["b"]] * 9, ["<b>", "x"] * 9)._repr_mimebundle_()["text/html"]
    assert "ENTONCES" in shown and "<b>" not in shown
    assert shown == model._repr_html_()
