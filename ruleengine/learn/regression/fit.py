"""Least squares over all rules at once, kept up to date as terms come and go."""

from __future__ import annotations

import copy
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleengine.learn.formulas import dot
from ruleengine.learn.regression.kernels import (
    Floats,
    Rows,
    add_outer,
    cross_products,
    input_moments,
    subtract_rule,
)
from ruleengine.learn.regression.space import Body, Space

# The ridge: each coefficient is pulled toward 0 with the weight of up to this many rows, less as the fit improves.
_RIDGE = 25.0
# A rule chooses among this many terms at a time.
_OFFERED = 12


def ridge_rows(total: float) -> float:
    return min(_RIDGE, total / 12)


class Rule(NamedTuple):
    body: Body
    rows: Rows
    members: NDArray[np.bool_]


class Term(NamedTuple):
    """An input less its centre, on the rows of a rule. `sign` is what its coefficient must have, or 0."""

    rule: int
    input: int
    centre: float
    variance: float
    sign: int


class Fit:
    """Rule 0 has no tests. Each rule has a constant term, and perhaps slopes."""

    def __init__(self, space: Space, most_terms: int) -> None:
        self.space, self._most_terms = space, most_terms
        self.rules: dict[int, Rule] = {}
        self.terms: list[Term] = []
        self.coefficients = np.empty(0)
        self.residuals = space.targets
        self.loss = float(dot(space.targets**2, space.weights))
        self._gram: Floats = np.empty((0, 0))
        self._inverse: Floats = np.empty((0, 0))
        self._moments = np.empty(0)
        self._steps = 200 * len(space.targets)

    def copy(self) -> Fit:
        twin = copy.copy(self)
        twin.rules, twin.terms, twin._inverse = dict(self.rules), list(self.terms), self._inverse.copy()
        return twin

    @property
    def noise(self) -> float:
        """The mean squared error."""
        return max(self.loss / self.space.total, 1e-12)

    def add_rule(self, body: Body, rows: Rows, price: float, least_gain: float = -math.inf) -> bool:
        """Adds a rule with the slopes that are worth `price`, if it then gains enough."""
        members = np.zeros(len(self.residuals), bool)
        members[rows] = True
        key = max(self.rules, default=-1) + 1
        self.rules[key] = Rule(body, rows, members)
        if not (added := self.add_terms(key, price, least_gain)):
            del self.rules[key]
        return added

    def add_terms(self, key: int, price: float, least_gain: float = 0.0) -> bool:
        """Forward selection among a rule's terms, each by what it saves once all others have been refitted."""
        offered, local_noise = self._offered(key)
        if not offered:
            return False
        # Where errors are large, a term can also save more by chance.
        harder = math.sqrt(max(1.0, local_noise / self.noise))
        known = len(self.terms)
        products = self._products(self.rules[key].rows, offered)
        cross, own, moments = products[:known], products[known:-1], products[-1]
        through = np.einsum("ij,kj->ki", self._inverse, np.ascontiguousarray(cross.T))
        ridges = [self._ridge(term) + 1e-9 * own[n, n] for n, term in enumerate(offered)]
        left = own + np.diag(ridges) - np.einsum("ki,ij->kj", through, cross)
        pulls = moments - dot(cross.T, self.coefficients)
        room = (
            (self._most_terms if key else 2 * self._most_terms) + 1 - sum(t.rule == key for t in self.terms)
        )
        chosen, gain = _selected(left, pulls, offered, price * harder, room)
        if not chosen or gain <= least_gain * harder:
            return False
        size = known + len(chosen)
        gram, inverse = np.empty((size, size)), np.zeros((size, size))
        gram[:known, :known], inverse[:known, :known] = self._gram, self._inverse
        gram[known:] = np.concatenate([cross[:, chosen], own[np.ix_(chosen, chosen)]]).T
        gram[:, known:] = gram[known:].T
        directions = np.concatenate([-through[chosen], np.eye(len(chosen))], axis=1)
        factor = np.linalg.inv(np.linalg.cholesky(left[np.ix_(chosen, chosen)]))
        for direction in np.einsum("ij,jk->ik", factor, directions):
            add_outer.sized(self._steps)(inverse, direction, 1.0)
        self._gram, self._inverse = gram, inverse
        self._moments = np.concatenate([self._moments, moments[chosen]])
        self.terms += [offered[place] for place in chosen]
        self.coefficients = dot(inverse, self._moments)
        return True

    def _offered(self, key: int) -> tuple[list[Term], float]:
        """The terms that a rule lacks and that best follow its errors; and its mean squared error."""
        space, (body, rows, _) = self.space, self.rules[key]
        sums = input_moments.sized(self._steps)(space.inputs, space.weights, self.residuals, rows)
        means, squares, moments, errors = sums / sums[0, 0]
        variances = squares - means**2
        promise = ((moments - means * moments[0]) ** 2 / np.maximum(variances, 1e-12)).tolist()
        taken = {term.input for term in self.terms if term.rule == key}
        tested = {test.column for test in body}
        inputs = [n for n in space.usable_inputs(body) if n not in taken and variances[n] > 1e-9 * squares[n]]
        inputs.sort(key=lambda n: (space.column_of[n] not in tested, -promise[n]))
        offered = [] if 0 in taken else [Term(key, 0, 0.0, 1.0, space.direction(body))]
        offered += [
            Term(key, n, means.item(n), variances.item(n), space.signs.item(space.column_of[n]))
            for n in inputs[: _OFFERED - len(offered)]
        ]
        return offered, float(errors[0])

    def _products(self, rows: Rows, offered: list[Term]) -> Floats:
        space, terms = self.space, self.terms + offered
        position = {key: place for place, key in enumerate(self.rules)}
        inputs = np.array([term.input for term in terms], np.int64)
        centres = np.array([term.centre for term in terms])
        return cross_products.sized(self._steps)(
            space.inputs,
            space.weights,
            space.targets,
            rows,
            inputs[len(self.terms) :],
            centres[len(self.terms) :],
            np.array([rule.members for rule in self.rules.values()]),
            np.array([position[term.rule] for term in terms], np.int64),
            inputs,
            centres,
        )[:, : len(offered)]

    def _ridge(self, term: Term) -> float:
        return ridge_rows(self.space.total) * self.noise * term.variance if term.rule else 0.0

    def remove_rule(self, key: int) -> None:
        self._remove([place for place, term in enumerate(self.terms) if term.rule == key])
        del self.rules[key]

    def _remove(self, places: list[int]) -> None:
        for place in places:
            line = self._inverse[place].copy()
            add_outer.sized(self._steps)(self._inverse, line, -1.0 / line[place])
        kept = np.delete(np.arange(len(self.terms)), places)
        self._gram, self._inverse = (
            square.take(kept, 0).take(kept, 1) for square in (self._gram, self._inverse)
        )
        self._moments, self.terms = self._moments[kept], [self.terms[place] for place in kept]
        self.coefficients = dot(self._inverse, self._moments)

    def rule_gain(self, key: int) -> float:
        """The squared error that would be added by doing without a rule."""
        places = [place for place, term in enumerate(self.terms) if term.rule == key]
        own = self.coefficients[places]
        return float(own @ np.linalg.solve(self._inverse[np.ix_(places, places)], own))

    def settle(self, price: float) -> None:
        """Drops the terms of the wrong sign and the slopes that save less than their price, and updates the errors."""
        while True:
            _, inputs, _, _, signs = np.array(self.terms).T
            gains = np.where(inputs > 0, self.coefficients**2 / self._inverse.diagonal(), np.inf)
            gains[signs * self.coefficients < 0] = -1.0
            worst = int(gains.argmin())
            if gains[worst] >= price:
                break
            if inputs[worst]:
                self._remove([worst])
            else:
                self.remove_rule(self.terms[worst].rule)
        self.residuals = self.space.targets.copy()
        _, inputs, centres, _, _ = np.array(self.terms).T
        for key, places in self.places().items():
            subtract_rule.sized(self._steps)(
                self.space.inputs,
                self.rules[key].rows,
                inputs[places].astype(np.int64),
                centres[places],
                self.coefficients[places],
                self.residuals,
            )
        self.loss = float(dot(self.residuals**2, self.space.weights))

    def value(self, key: int, rows: Rows) -> Floats:
        """What a rule's formula gives on some rows, whether or not they meet its tests."""
        own = (
            (term, slope)
            for term, slope in zip(self.terms, self.coefficients, strict=True)
            if term.rule == key
        )
        values: Floats = np.sum(
            [slope * (self.space.inputs[rows, term.input] - term.centre) for term, slope in own], axis=0
        )
        return values

    def places(self) -> dict[int, list[int]]:
        """For each rule, where its terms are."""
        places: dict[int, list[int]] = {key: [] for key in self.rules}
        for place, term in enumerate(self.terms):
            places[term.rule].append(place)
        return places

    def renew_ridge(self) -> None:
        """Lowers the ridge to suit the present errors. Early terms had a larger one, which would blur an exact law."""
        ridges = [self._ridge(term) for term in self.terms] + 1e-12 * self._gram.diagonal()
        self._inverse = np.linalg.inv(self._gram + np.diag(ridges)).astype(float)
        self.coefficients = dot(self._inverse, self._moments)


def _selected(
    products: Floats, pulls: Floats, offered: list[Term], price: float, most: int
) -> tuple[list[int], float]:
    """The places of the terms to take, a constant first, and what they save beyond the price of the slopes."""
    products, pulls = products.copy(), pulls.copy()
    signs = np.array([term.sign for term in offered])
    negligible = products.diagonal() * 1e-7
    chosen: list[int] = []
    total = 0.0
    while len(chosen) < most:
        spreads = products.diagonal()
        usable = (spreads > np.abs(negligible)) & (signs * pulls >= 0)
        gains = np.where(usable, pulls**2 / np.maximum(spreads, 1e-300), -np.inf)
        is_constant = not chosen and not offered[0].input
        place = 0 if is_constant else int(gains.argmax())
        gain = gains.item(place) - (0.0 if is_constant else price)
        if gain < 0:
            break
        chosen.append(place)
        total += gain
        share = products[place] / products[place, place]
        pulls -= share * pulls[place]
        products -= np.outer(share, products[place])
    return chosen, total
