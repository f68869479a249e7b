import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from ruleengine import Engine, RuleError, check, parse
from ruleengine.learn import Scorecard
from ruleengine.plan.scope import attributes_in
from tests.learn.tables import loans

X, Y, _ = loans(4000, odds=-2)
X = X.with_columns(X["income"].clone().scatter(np.flatnonzero(Y == "yes")[::5], None))


def bands_of(rules):
    """For each attribute, the place and the points of each of its bands."""
    bands = {}
    for at, rule in enumerate(rules.rules):
        if rule.condition and rule.conclusions[0].attribute.name == "puntos":
            (name,) = {each.name for each in attributes_in(rule.condition)}
            bands.setdefault(name, []).append((at, rule.conclusions[0].value.value))
    return bands


def test_points_reasons_and_probabilities_follow_from_the_printed_bands():
    model = Scorecard().fit(X, Y)
    rules = parse(str(model.rules_))
    run, bands = Engine(rules).inspect_table(X), bands_of(rules)
    assert all(worth == int(worth) for own in bands.values() for _, worth in own)
    assert all((sum(run.held(at) for at, _ in own) == 1).all() for own in bands.values())
    earned = {name: sum(worth * run.held(at) for at, worth in own) for name, own in bands.items()}
    points = rules.rules[0].conclusions[0].value.value + sum(earned.values())
    assert model.points(X).tolist() == points.tolist()
    chances = model.predict_proba(X)
    assert chances[:, 0] / chances[:, 1] == pytest.approx(50 * 2 ** ((points - 600) / 20))
    for row, reasons in enumerate(model.reasons(X[:300])):
        lost = {name: max(worth for _, worth in own) - earned[name][row] for name, own in bands.items()}
        assert [lost[name] for name in reasons] == sorted(filter(None, lost.values()), reverse=True)
    assert "income es desconocido" in str(rules)
    assert not check.check(rules)


def test_it_ranks_nearly_as_well_as_the_truth():
    new, labels, truth = loans(6000, seed=1, odds=-2)
    chances = Scorecard().fit(*loans(4000, odds=-2)[:2]).predict_proba(new)[:, 1]
    assert roc_auc_score(labels == "yes", chances) > roc_auc_score(labels == "yes", truth) - 0.015


def test_the_scale_changes_the_points_and_hardly_the_probabilities():
    usual, other = (
        Scorecard().fit(X, Y),
        Scorecard(base_points=0, base_odds=1, points_to_double=100).fit(X, Y),
    )
    assert other.predict_proba(X) == pytest.approx(usual.predict_proba(X), abs=0.02)
    assert (other.points(X) <= 0).tolist() == (other.predict(X) == "yes").tolist()


def test_a_gap_that_training_lacked_gets_no_reasons():
    model = Scorecard().fit(X, Y)
    assert model.reasons(X[:2].with_columns(debt=None)) == [None, None]


def test_a_table_that_tells_nothing_gives_base_points_alone():
    model = Scorecard().fit([["a"]] * 200, [0, 0, 0, 1] * 50)
    assert model.predict_proba([["a"]])[0] == pytest.approx([0.75, 0.25], abs=0.01)
    assert model.reasons([["a"]]) == [[]]


def test_three_classes_are_refused():
    with pytest.raises(RuleError, match="two classes"):
        Scorecard().fit(X.drop("home"), X["home"])
