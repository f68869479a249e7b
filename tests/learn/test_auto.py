"""AutoRules, and the parts of its search beside brute force and scikit-learn."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

from ruleengine import Engine, RuleError, RuleSet, check, parse
from ruleengine.data.encode import build_table
from ruleengine.learn import C45, AutoRules
from ruleengine.learn.auto import grid, survey
from ruleengine.learn.auto.logistic import Fitter, Outcomes
from ruleengine.learn.problem import pose_table
from tests.learn.tables import conditions_of, loans


@pytest.mark.parametrize("seed", range(3))
def test_the_weights_are_those_of_scikit_learns_logistic_regression(seed):
    random = np.random.default_rng(seed)
    inputs, weights = random.random((6, 300)) < 0.4, random.uniform(0.5, 2, 300)
    positive = random.random(300) < 1 / (1 + np.exp(-random.normal(size=6) @ inputs))
    outcomes = Outcomes(positive, weights, np.zeros(300))
    _, fit = Fitter(0)(inputs, outcomes, np.full(6, 2.0), np.zeros(6), [0] * 6)
    peer = LogisticRegression(C=0.5, fit_intercept=False, tol=1e-8).fit(inputs.T, positive, weights)
    assert fit.weights == pytest.approx(peer.coef_[0], abs=0.03)
    kept, signed = Fitter(0)(inputs, outcomes, np.full(6, 2.0), np.zeros(6), [1, -1] * 3)
    assert (signed.weights * np.array([1, -1] * 3)[kept] >= 0).all()


@pytest.mark.parametrize("seed", range(20))
def test_thebest_cut_is_the_best_by_brute_force(seed):
    random = np.random.default_rng(seed)
    slopes, direction, terms = random.normal(0.5, size=7), seed % 3 - 1, (40.0, 1.0, 0.0)
    sizes = abs(slopes) + random.random(7)
    known = [range(1, cut) for cut in range(2, 7) if direction < 1]
    known += [range(cut, 7) for cut in range(2, 7) if direction > -1]
    tests = [[0], [*range(1, 7)], *([*gaps, *bins] for bins in known for gaps in ([], [0]))]
    best = max(survey.gain(slopes[bins].sum(), sizes[bins].sum(), terms) for bins in tests)
    chosen = np.zeros(7, bool)
    found = survey.best_cut(slopes, sizes, True, direction, terms, chosen)
    assert max(found, 0) == pytest.approx(max(best, 0))
    assert np.flatnonzero(chosen).tolist() in tests
    assert survey.gain(slopes[chosen].sum(), sizes[chosen].sum(), terms) == pytest.approx(found)


@pytest.mark.parametrize("rare", [[], ["once"]], ids=["closed", "open"])
def test_every_test_is_written_as_it_was_counted(rare):
    texts, numbers = [*["a", "b", "c", None] * 9, *rare], [*[1.5, 2, 2.25, 7, None, 9] * 6, *[3] * len(rare)]
    frame = pl.DataFrame({"t": texts, "n": numbers, "y": np.arange(len(texts)) % 2}, strict=False)
    problem = pose_table(build_table(frame))
    binned = grid.Grid(problem, problem)
    values, bins = range(binned.sizes[0]), range(1, binned.sizes[1] + 1)
    chosen = [(0, own) for size in (1, 2, 3) for own in combinations(values, size) if own[-1] != values[-1]]
    chosen += [(1, [*gap, *range(low, high)]) for low, high in combinations(bins, 2) for gap in ([], [0])]
    tests = [grid.Test(at, bytes(n in own for n in range(binned.sizes[at]))) for at, own in chosen]
    tests += filter(None, map(binned.opposite, tests[:]))
    tests = [test for test in tests if binned.passing(test).any()]
    rules = tuple(problem.rule([binned.condition(test)], 0) for test in tests)
    written = parse("OPCIONAL t, n\n" + str(RuleSet(rules)))
    run = Engine(written).inspect_table(frame.drop("y"))
    for at, test in enumerate(tests):
        assert run.held(at).tolist() == binned.passing(test).tolist()


def test_a_rare_class_is_ranked_and_its_probability_is_calibrated():
    (X, y, _), (new, labels, truth) = loans(4000), loans(8000, seed=1)
    model = AutoRules().fit(X, y)
    chances, defaulted = model.predict_proba(new)[:, 1], (labels == "yes").to_numpy()
    assert defaulted.mean() < 0.1
    assert roc_auc_score(defaulted, chances) > roc_auc_score(defaulted, truth) - 0.025
    assert log_loss(defaulted, chances) < log_loss(defaulted, truth) + 0.01
    assert sum(len(conditions_of(rule)) for rule in model.rules_.rules) <= 30


def test_no_rule_votes_against_its_own_evidence():
    X, y, _ = loans(4000)
    X = X.with_columns(echo=pl.col("debt") + pl.col("income") / 100)
    for rule in AutoRules().fit(X, y).rules_.rules[:-1]:
        assert dict(rule.figures)["confidence"] > (y == rule.conclusions[0].value.value).mean()


def test_no_rule_stands_beside_its_opposite():
    random = np.random.default_rng(0)
    X = pl.DataFrame({"home": random.choice(["own", "rent"], 1000)})
    assert (
        len(AutoRules().fit(X, random.random(1000) < 0.1 + 0.4 * (X["home"] == "rent").to_numpy()).rules_)
        == 2
    )


def test_a_few_rows_fewer_change_few_decisions():
    X, y, _ = loans(3000, odds=0)
    decided = AutoRules().fit(X, y).predict(X)
    assert (AutoRules().fit(X[150:], y[150:]).predict(X) != decided).mean() < 0.05


@pytest.mark.parametrize("as_text", [True, False])
def test_many_classes_do_not_collapse(as_text):
    labels = np.arange(1500) % 150
    X = pl.DataFrame({"key": [f"k{n}" for n in labels] if as_text else labels + np.arange(1500) / 3000})
    assert AutoRules().fit(X, labels).score(X, labels) > 0.98


def test_a_column_of_many_values_is_used_if_it_tells_and_never_memorised():
    random = np.random.default_rng(0)
    codes = random.integers(2000, size=12_000)
    X, labels = pl.DataFrame({"code": [f"c{n}" for n in codes]}), random.integers(2, size=2000)[codes]
    assert AutoRules().fit(X, labels).score(X, labels) > 0.99
    assert len(AutoRules().fit(X, random.permutation(labels)).rules_) == 1


@pytest.mark.parametrize("most", [1, 2, 3, 6])
def test_the_most_rules_holds_among_many_classes(most):
    X = np.random.default_rng(0).random((400, 2))
    assert most - 1 <= len(AutoRules(max_rules=most).fit(X, (X.sum(axis=1) * 3).astype(int)).rules_) <= most


def test_monotone_rules_are_proven_so():
    X, y, _ = loans(3000, odds=-1)
    bumped = y.clone().scatter(np.flatnonzero(X["debt"].is_between(60, 70)), "no")
    assert check.monotone(AutoRules().fit(X, bumped).rules_, {"debt": 1}, {"default": "yes"})
    wanted = {"debt": 1, "income": -1}
    rules = AutoRules(monotone=wanted).fit(X, bumped).rules_
    assert "debt >" in str(rules) or "debt <=" in str(rules)
    assert not check.monotone(rules, wanted, {"default": "yes"})


@pytest.mark.parametrize(
    ("monotone", "message"),
    [({"debd": 1}, "did you mean debt"), ({"home": 1}, "not a number"), ({"debt": 2}, "1 or -1")],
)
def test_a_wrong_monotone_is_refused(monotone, message):
    with pytest.raises(RuleError, match=message):
        AutoRules(monotone=monotone).fit(*loans(100)[:2])


def test_many_classes_are_told_apart_better_than_by_a_tree_and_with_fewer_rules():
    X, y = load_digits(return_X_y=True)
    held_out = np.arange(len(y)) % 3 == 0
    model, tree = (learner().fit(X[~held_out], y[~held_out]) for learner in (AutoRules, C45))
    assert model.score(X[held_out], y[held_out]) > 0.05 + tree.score(X[held_out], y[held_out])
    assert log_loss(y[held_out], model.predict_proba(X[held_out])) < 0.35
    assert len(model.rules_) < len(tree.rules_)
