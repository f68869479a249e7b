import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

from ruleengine import Engine, RuleError, check, parse
from ruleengine.learn import AutoRules, AutoRulesRegressor, Ripper, Scorecard, refit
from tests.learn.tables import loans

X, Y, _ = loans(3000, odds=-2)
LATER, LABELS, _ = loans(6000, seed=1, odds=1)
BY_HAND = """ESTRATEGIA voto
# What the branch believes
SI debt / income > 0.012 ENTONCES default es yes CON peso = 9  # the ratio
SI home EN (own, family)  # they stay put
ENTONCES default es no
SI income > 8000 ENTONCES default es yes CON peso = 1
SIEMPRE default es no CON peso = 1
"""


def chances(rules, rows):
    return Engine(parse(str(rules))).run_table(rows, probabilities=True)["P(default=yes)"].to_numpy()


def conditions(rules):
    return [rule.condition for rule in rules.rules]


MODELS = pytest.mark.parametrize(
    "model",
    [AutoRules(), AutoRules(cost=4), Scorecard(), Ripper(class_weight="balanced"), Ripper(cost=4)],
    ids=repr,
)


@MODELS
def test_the_same_rows_give_about_the_same_probabilities(model):
    rules = model.fit(X, Y).rules_
    assert abs(chances(refit(rules, X.with_columns(Y)), X) - chances(rules, X)).mean() < 0.01


@MODELS
def test_new_rows_renew_the_probabilities_and_no_condition(model):
    rules = model.fit(X, Y).rules_
    renewed = refit(rules, LATER.with_columns(LABELS.str.to_uppercase()))
    assert conditions(renewed) == conditions(rules)
    assert chances(rules, LATER).mean() < 0.3
    assert chances(renewed, LATER).mean() == pytest.approx((LABELS == "yes").mean(), abs=0.01)


def test_the_command_fits_hand_written_votes_and_keeps_their_comments(cli, tmp_path):
    (tmp_path / "hand.rules").write_text(BY_HAND)
    LATER.with_columns(LABELS).write_csv(tmp_path / "later.csv")
    status, _, err = cli(
        "refit", tmp_path / "hand.rules", tmp_path / "later.csv", "-o", tmp_path / "new.rules"
    )
    text = (tmp_path / "new.rules").read_text()
    assert (status, "4 of 4 rules renewed" in err) == (0, True)
    assert all(comment in text for comment in ("# What the branch", "# the ratio", "# they stay put"))
    held = LATER.select(pl.col("debt") / pl.col("income") > 0.012, pl.col("home") != "rent").to_numpy()
    peer = LogisticRegression(C=0.2).fit(held, LABELS == "yes")
    weights = [dict(rule.figures)["weight"] for rule in parse(text).rules]
    assert weights == pytest.approx([*abs(peer.coef_[0]), 0, peer.intercept_[0]], abs=0.03)
    assert "SIEMPRE default es yes" in text


@pytest.mark.parametrize("estimator", [AutoRules, Scorecard])
def test_monotone_rules_stay_monotone(estimator):
    rules = estimator(monotone={"debt": 1}).fit(X, Y).rules_
    bumped = LABELS.clone().scatter(np.flatnonzero(LATER["debt"].is_between(40, 70)), "no")
    assert not check.monotone(refit(rules, LATER.with_columns(bumped)), {"debt": 1}, {"default": "yes"})


def test_a_scorecards_reasons_follow_its_new_points():
    model = Scorecard().fit(X, Y)
    swapped = LATER.with_columns(pl.col("home").replace({"own": "rent", "rent": "own"}), LABELS)
    model.rules_ = refit(model.rules_, swapped)
    best = {"debt": 0, "income": 8900, "noise": 0.5}
    renting, owning = model.reasons(pl.DataFrame([best | {"home": "rent"}, best | {"home": "own"}]))
    assert (owning[0], renting[:1] == ["home"]) == ("home", False)


@pytest.mark.parametrize("options", [{}, {"cost": 4}], ids=str)
def test_kept_rules_are_left_as_they_are(options):
    rules = AutoRules(keep=parse("SI debt > 80 ENTONCES default es no"), **options).fit(X, Y).rules_
    renewed = refit(rules, LATER.with_columns(LABELS))
    rest = LATER["debt"] <= 80
    assert renewed.rules[0] == rules.rules[0]
    assert chances(renewed, LATER.filter(rest)).mean() == pytest.approx(
        (LABELS.filter(rest) == "yes").mean(), abs=0.01
    )


def test_votes_among_three_classes_are_renewed():
    grades = pl.Series("grade", np.digitize(X["debt"] + 40 * X["noise"], [50, 90]))
    model = AutoRules().fit(X.drop("noise"), grades)
    before = model.predict_proba(X)
    model.rules_ = refit(model.rules_, X.with_columns(grades))
    assert abs(model.predict_proba(X) - before).mean() < 0.02


def test_an_estimate_gets_new_coefficients():
    rules = AutoRulesRegressor().fit(X, (X["debt"] * 2.5).rename("price")).rules_
    renewed = refit(rules, X.with_columns(price=pl.col("debt") * 4.5))
    assert Engine(renewed).run_table(X)["price"].to_numpy() == pytest.approx(X["debt"] * 4.5, abs=0.1)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (X, "no column of labels"),
        (X.with_columns(default=pl.col("home")), "none of the values"),
        (X.with_columns(Y).drop("debt"), "debt"),
        (X.with_columns(default=pl.lit("no")), "no class yes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_table_that_does_not_suit_the_rules_is_refused(data, message):
    with pytest.raises(RuleError, match=message):
        refit(parse(BY_HAND), data)


def prices(seed, sign):
    random = np.random.default_rng(seed)
    a, b, c = random.uniform(0, 10, (3, 400)).round(1)
    y = sign * (a + 8 * (a > 5) * (b < 3) + 5 * (a > 2) * (c > 6)) + b * (c > 5) + random.normal(size=400)
    return pl.DataFrame({"a": a, "b": b, "c": c, "y": y})


@pytest.mark.parametrize("most", [1, None])
@pytest.mark.parametrize("seed", range(5))
def test_a_sum_stays_monotone_and_keeps_its_authors_rule_through_several_refits(seed, most):
    table, own = prices(seed, 1), parse("SI c > 9 ENTONCES y = 3 CON cobertura = 4")
    rules = (
        AutoRulesRegressor(monotone={"a": 1}, keep=own, max_rules=most)
        .fit(table.drop("y"), table["y"])
        .rules_
    )
    for turn, sign in enumerate((-1, -1, 1)):
        rules = refit(rules, prices(10 * seed + turn, sign))
        lower, higher = (
            Engine(rules).run_table(table.select("b", "c", pl.col("a") + more))["y"] for more in (0, 2)
        )
        assert (higher >= lower).all()
        assert rules.rules[0].conclusions == own.rules[0].conclusions
