"""Adds rules while they save more error than their tests cost, and relearns each given the others."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ruleengine import progress
from ruleengine.language.messages import msg
from ruleengine.learn.formulas import dot
from ruleengine.learn.regression.fit import Fit
from ruleengine.learn.regression.kernels import LEADS, SUMS, Rows, best_test, sum_by_bin
from ruleengine.learn.regression.space import Body, Space, Test

# A test is chosen on about this many rows; its rule is fitted on all.
_SEARCHED_ROWS = 6000
# However many rows there are, a test that explains less of the variance is not worth reading.
_LEAST_SHARE = 1e-4
# What a slope costs beside a test.
_SLOPE_COST = 0.35
# The search ends after this many rules in a row save less than their price.
_PATIENCE = 5
# Rules are learned again until this many searches have been made in all.
_SEARCHES = 26
_FEWEST_ROWS = 5.0
# A rule that leaves less than this share of the error is worth more care.
_LARGE_STEP = 0.6


class _Found(NamedTuple):
    gain: float
    body: Body


class Search:
    def __init__(self, space: Space, most_tests: int, most_terms: int, seed: int) -> None:
        self._space, self._most_tests = space, most_tests
        self._random = np.random.default_rng(seed)
        self._sums = np.empty((space.starts[-1], SUMS), np.float32)
        self._steps = 200 * space.bins.size
        self._least = min(_FEWEST_ROWS, max(2.0, space.total / 6))
        self._log_choices = math.log(space.total * len(space.columns) + 1)
        self.fit = Fit(space, most_terms)
        self.fit.add_rule((), space.everything, self._slope_price)
        self.fit.settle(0.0)
        self._widen_base()
        self._choose_leads(most_terms)

    @property
    def _test_price(self) -> float:
        """The squared error that a test must save: more than the best of so many would by chance."""
        return max(self._log_choices * self.fit.noise, _LEAST_SHARE * self._space.total)

    @property
    def _slope_price(self) -> float:
        return self._test_price * _SLOPE_COST

    def _cost(self, fit: Fit, price: float) -> float:
        tests = sum(len(rule.body) for rule in fit.rules.values())
        return fit.loss + price * (tests + _SLOPE_COST * len(fit.terms))

    def _widen_base(self) -> None:
        if self.fit.add_terms(0, self._slope_price):
            self.fit.settle(self._slope_price)

    def _choose_leads(self, most_terms: int) -> None:
        """The few inputs whose slopes the search for tests allows for."""
        space = self._space
        used = [term.input for term in self.fit.terms]
        related = np.argsort(-np.abs(dot(space.inputs.T, space.targets * space.weights)), kind="stable")
        self._lead_inputs = [n for n in dict.fromkeys(used + related.tolist()) if n][
            : LEADS * bool(most_terms)
        ]
        self._leads = np.zeros((len(space.targets), LEADS), np.float32)
        self._leads[:, : len(self._lead_inputs)] = space.inputs[:, self._lead_inputs]
        self._lead_of = np.full(len(space.columns), -1, np.int64)
        self._lead_of[[space.column_of[n] for n in self._lead_inputs]] = range(len(self._lead_inputs))

    def run(self, most_rules: int) -> Fit:
        """A fit with at most so many rules that have tests."""
        searches = failures = 0
        with progress.task(msg("Learning rules")) as advance:
            while len(self.fit.rules) <= most_rules and failures < _PATIENCE and searches < 3 * most_rules:
                failures = 0 if self._add(self._starts(fresh=not failures)) else failures + 1
                searches += 1
                advance(1)
            # With few rules there is time to revise each one.
            improved = True
            while improved and searches < _SEARCHES:
                improved = False
                for key in list(self.fit.rules)[1 : 1 + _SEARCHES - searches]:
                    improved |= key in self.fit.rules and self._revise(key)
                    searches += 1
                self._widen_base()
        self._prune()
        return self.fit

    def _starts(self, fresh: bool) -> list[Body]:
        """The rules to grow from: the empty one, and part of another, since a test may help only beside others."""
        bodies = [rule.body for rule in self.fit.rules.values() if rule.body]
        starts: list[Body] = [()] if fresh else []
        if bodies:
            body = bodies[self._random.integers(len(bodies))]
            kept = self._random.permutation(len(body))[: self._random.integers(1, 3)]
            starts.append(tuple(body[n] for n in kept[: self._most_tests - 1]))
        return starts

    def _add(self, starts: list[Body]) -> bool:
        if not starts:
            return False
        body = self._polished(max(map(self._grown, starts)).body)
        if not body:
            return False
        loss = self.fit.loss
        if not self._take(body):
            return False
        key = max(self.fit.rules)
        if self.fit.loss < _LARGE_STEP * loss and self.fit.rules[key].body == body:
            self._sharpen(key)
        return True

    def _sharpen(self, key: int) -> None:
        """Tries a rule with exact limits, and without each test. Each row that it gets wrong would need another rule."""
        price, body, options = self._test_price, self._placed(key), [self.fit]
        without = self.fit.copy()
        without.remove_rule(key)
        without.settle(0.0)
        shorter = (body[:place] + body[place + 1 :] for place in range(len(body)))
        for variant in filter(None, (body, *shorter)):
            if variant != options[0].rules[key].body:
                self.fit = without.copy()
                if self._take(variant):
                    options.append(self.fit)
        self.fit = min(options, key=lambda fit: self._cost(fit, price))

    def _take(self, body: Body) -> bool:
        rows, price = self._space.meeting(body), self._test_price * (len(body) + 0.5)
        taken = len(rows) > 0 and self.fit.add_rule(body, rows, self._slope_price, price)
        if taken:
            self.fit.settle(self._slope_price / 2)
        return taken

    def _revise(self, key: int) -> bool:
        before, price = self.fit, self._test_price
        self.fit = before.copy()
        self.fit.remove_rule(key)
        self.fit.settle(0.0)
        self._add([before.rules[key].body, *self._starts(fresh=True)])
        if self._cost(self.fit, price) < self._cost(before, price) - 0.01 * price:
            return True
        self.fit = before
        return False

    def _prune(self) -> None:
        fit = self.fit
        for key in list(fit.rules)[:0:-1]:
            if fit.rule_gain(key) < self._test_price * len(fit.rules[key].body) / 2:
                fit.remove_rule(key)
        fit.settle(self._slope_price)
        loss = math.inf
        while fit.loss < loss / 2:
            loss = fit.loss
            fit.renew_ridge()
            fit.settle(self._slope_price)

    def _grown(self, body: Body) -> _Found:
        rows = self._space.meeting(body)
        while True:
            gain, better, test = self._best_test(body, rows)
            if test is None or len(body) >= self._most_tests or (body and better - gain < self._test_price):
                return _Found(gain - len(body) * self._test_price, body)
            body, rows = _joined(body, test), self._space.meeting((test,), rows)
            if len(body) == self._most_tests:
                return _Found(better - len(body) * self._test_price, body)

    def _polished(self, body: Body) -> Body:
        """Each test but the last was chosen before the others were known, so it is chosen again."""
        for old in body[:-1] if len(body) > 1 else body:
            if old not in body:
                continue
            rest = tuple(test for test in body if test != old)
            gain, better, test = self._best_test(rest, self._space.meeting(rest))
            body = (
                rest if test is None or (rest and better - gain < self._test_price) else _joined(rest, test)
            )
        return body

    def _best_test(self, body: Body, rows: Rows) -> tuple[float, float, Test | None]:
        """What a rule gains as it is, and with the best further test."""
        space = self._space
        stride = 1 + len(rows) // _SEARCHED_ROWS
        if stride > 1:
            # One row from each stretch, as every nth could fall in step with the table's order.
            count = len(rows) // stride
            rows = rows.take(np.arange(count) * stride + self._random.integers(stride, size=count))
        sum_by_bin.sized(self._steps)(
            space.bins, self._leads, space.weights, self.fit.residuals, rows, self._sums
        )
        usable, allowed = np.zeros(LEADS, np.float32), space.usable_inputs(body)
        usable[: len(self._lead_inputs)] = [n in allowed for n in self._lead_inputs]
        gain, better, column, bins = best_test.sized(self._steps)(
            self._sums,
            space.starts,
            space.nominal,
            space.optional,
            space.signs,
            self._lead_of,
            usable,
            space.direction(body),
            space.total / stride,
            self._least - 1e-3,
            max(self._slope_price / stride, 3 * self.fit.noise),
            self.fit.noise,
        )
        return (
            gain * stride * bool(body),
            better * stride,
            None if column < 0 else space.test_of(column, bins),
        )

    def _placed(self, key: int) -> Body:
        """A rule's tests, with each limit moved from the edge of a bin to where its formula does best."""
        space, fit = self._space, self.fit
        body = list(fit.rules[key].body)
        for position, test in enumerate(body):
            if not test.side:
                continue
            edges = np.concatenate([[-np.inf], space.edges[test.column], [np.inf]])
            edge = edges.searchsorted(test.low if test.side > 0 else test.high)
            near = (Test(test.column, low=edges[edge - 1]), Test(test.column, high=edges[edge + 1]))
            rows = space.meeting(
                [*(end for end in near if end.side), *body[:position], *body[position + 1 :]]
            )
            cells = space.columns[test.column].values[rows]
            rows, cells = rows[cells.argsort()], np.sort(cells)
            value = fit.value(key, rows)
            without = fit.residuals[rows] + value * fit.rules[key].members[rows]
            saved = np.cumsum(space.weights[rows] * value * (2 * without - value)) * -test.side
            cuts = np.flatnonzero(cells[:-1] < cells[1:])
            if len(cuts):
                cut = float(cells[cuts[saved[cuts].argmax()]])
                body[position] = Test(test.column, low=cut) if test.side > 0 else Test(test.column, high=cut)
        return tuple(body)


def _joined(body: Body, test: Test) -> Body:
    """A new test was chosen among the rows of the others, so it replaces any that it narrows."""
    return (
        *(old for old in body if old.column != test.column or old.side * test.side < 0),
        test,
    )
