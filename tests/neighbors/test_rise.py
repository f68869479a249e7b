from collections import Counter
from functools import cache

import numpy as np
import polars as pl
import pytest

import ruleengine
from ruleengine.learn import Rise
from tests.distance.tables import mixed, shares


def slow_rise(X, y, strict):
    """Each pass's leave-one-out accuracy and the rules left, with every winner found afresh."""
    rows, columns, commonness = X.rows(), X.get_columns(), Counter(y)
    spans = [None if c.dtype == pl.String else c.max() - c.min() for c in columns]
    delta = cache(lambda at, a, b: sum(abs(shares(columns[at], y, a) - shares(columns[at], y, b))))

    @cache
    def measured(tests, label):
        distances, covered = np.zeros(len(rows)), np.ones(len(rows), bool)
        for (at, test), (number, row) in ((t, r) for t in tests for r in enumerate(rows)):
            if spans[at] is None:
                apart, met = delta(at, test, row[at]), test == row[at]
            else:
                apart = 0 if row[at] is None else max(test[0] - row[at], row[at] - test[1], 0) / spans[at]
                met = not apart
            distances[number] += apart * apart
            covered[number] &= met
        return distances, covered, ((y[covered] == label).sum() + 1) / (covered.sum() + len(commonness))

    def standing(rules):
        """Whether each row is right, and its distance to its winner."""
        order = sorted(rules, key=lambda r: (-measured(*rules[r])[2], -commonness[y[r]], ranks[r]))
        table = np.array([measured(*rules[r])[0] for r in order])
        for place, r in enumerate(order):
            usable = r in merged if strict else measured(*rules[r])[1].sum() > 1
            table[place, r] += 0 if usable else np.inf
        return y[order][table.argmin(axis=0)] == y, table.min(axis=0)

    def right(rules):
        return standing(rules)[0].sum()

    def survives_ties(r, rule):
        correct, least = standing(rules)
        reached = (measured(*rule)[0] <= least) & ((np.arange(len(y)) != r) | (r in merged))
        return (y[reached] == y[r]).sum() >= correct[reached].sum()

    def enter(r, rule):
        twin = next((other for other in rules if other != r and rules[other] == rule), None)
        rules[r] = rule
        if twin is not None:
            ranks[twin] = min(ranks[twin], ranks[r])
            merged.add(twin)
            del rules[r]

    rules, ranks, merged, refused = {}, list(range(len(rows))), set(), set()
    for r, row in enumerate(rows):
        tests = (
            (at, (v, v) if spans[at] else v) for at, v in enumerate(row) if v is not None or not spans[at]
        )
        enter(r, (tuple(tests), y[r]))
    history = [right(rules)]
    while len(history) < 2 or history[-1] > history[-2]:
        for r in list(rules):
            distances, covered, _ = measured(*rules[r])
            if r in refused or not len(open_rows := np.flatnonzero(~covered & (y == y[r]))):
                continue
            row = rows[open_rows[distances[open_rows].argmin()]]
            wider = tuple(
                (
                    at,
                    (min(test[0], row[at]), max(test[1], row[at]))
                    if spans[at] and row[at] is not None
                    else test,
                )
                for at, test in rules[r][0]
                if spans[at] or test == row[at]
            )
            passes = not strict or survives_ties(r, (wider, y[r]))
            if passes and right({**rules, r: (wider, y[r])}) >= right(rules):
                enter(r, (wider, y[r]))
            elif strict:
                refused.add(r)
        history.append(right(rules))
    return [count / len(rows) for count in history], len(rules)


@pytest.mark.parametrize(
    "shape",
    [
        {},
        {"grid": True, "missing": 0.25},
        {"numbers": 0, "texts": 5},
        {"classes": 2, "texts": 0, "grid": True},
    ],
    ids=str,
)
@pytest.mark.parametrize("strict", [True, False])
def test_rise_equals_the_plain_algorithm_and_never_loses_accuracy(shape, strict):
    X, y = mixed(140 if shape.get("classes") else 70, **shape)
    model = Rise(strict=strict).fit(X, y)
    history, rules = slow_rise(X, y, strict)
    assert model.accuracies_ == pytest.approx(history) and model.accuracies_ == sorted(model.accuracies_)
    assert len(model.rules_) == rules


@pytest.mark.parametrize("language", ["es", "en"])
def test_saved_text_gives_the_predictions_on_both_paths(language):
    X, y = mixed(200, missing=0.2)
    new, _ = mixed(80, seed=1, missing=0.2)
    model = Rise(language=language).fit(X, y)
    engine, expected = ruleengine.Engine(ruleengine.parse(str(model.rules_))), model.predict(new).tolist()
    assert engine.run_table(new)["clase"].to_list() == expected
    assert [engine.run(row).conclusions["clase"] for row in new.to_dicts()] == expected


def test_the_default_resists_label_noise():
    random = np.random.default_rng(0)
    X = pl.DataFrame({f"t{n}": random.choice(["u", "v"], 700) for n in range(10)})
    truth = X["t0"].to_numpy()
    y = np.where(random.random(700) < 0.15, np.where(truth == "u", "v", "u"), truth)
    default, published = (model.fit(X[:300], y[:300]) for model in (Rise(), Rise(strict=False)))
    assert default.score(X[300:], truth[300:]) > max(0.85, published.score(X[300:], truth[300:]))


def test_a_row_that_no_rule_covers_goes_to_the_nearest():
    rules = ruleengine.parse(str(Rise().fit({"x": [0, 1, 9, 10]}, list("aabb")).rules_))
    result = ruleengine.Engine(rules).run({"x": 7})
    assert result.conclusions == {"clase": "b"}
    assert "0,04" in str(result.why("clase"))


@pytest.mark.parametrize("seed", range(4))
def test_a_weight_counts_as_copies_of_its_row(seed):
    X, y = mixed(60, seed=seed)
    weights = np.random.default_rng(seed).integers(1, 4, len(y))
    copies = np.arange(len(y)).repeat(weights)
    assert str(Rise().fit(X, y, sample_weight=weights).rules_) == str(Rise().fit(X[copies], y[copies]).rules_)
