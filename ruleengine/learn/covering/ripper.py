"""RIPPER: IREP that stops by description length, and then tries to better each rule."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ruleengine.learn import steps
from ruleengine.learn.bits import exception_bits
from ruleengine.learn.covering.description import Description
from ruleengine.learn.covering.irep import IrepParts
from ruleengine.learn.covering.kernels import Floats, Rows
from ruleengine.learn.covering.loop import cover, grow
from ruleengine.learn.covering.space import Body, Tally
from ruleengine.progress import Advance

# Covering stops once the description is this many bits longer than the shortest so far.
MOST_SURPLUS_BITS = 64


class RipperParts(IrepParts):
    _fewest_bits: float

    def learn(self, rows: Rows, share: float, advance: Advance) -> list[Body]:
        sizes = np.array(self.space.sizes)
        possible_tests = int(np.where(self.space.nominal, sizes, 2 * sizes).sum())
        tally = self.space.tally(rows, self.mass)
        self._description = Description(
            possible_tests, float(share), *tally, exception_bits.sized(self.space.steps)
        )
        self._bodies: list[Body] = []
        self._tallies: list[Tally] = []
        self._cover(rows)
        for round in range(self.settings.optimizations):
            advance(1 / (1 + self.settings.optimizations))
            steps.tell(("",), (f"  Optimising, round {round + 1}",))
            with steps.hushed():
                self._cover(self._optimize(rows))
            lengths = [len(body) for body in self._bodies]
            dropped, _ = self._description.thinned(lengths, self._tallies, range(len(lengths))[::-1])
            self._bodies = [body for position, body in enumerate(self._bodies) if position not in dropped]
            if steps.wanted():
                steps.tell(*(("    ", self.space.rule(body, self.outcome)) for body in self._bodies))
        advance(1 / (1 + self.settings.optimizations))
        return self._bodies

    def best_length(self, tallies: list[Tally]) -> int:
        return max(range(len(tallies)), key=lambda length: _laplace(tallies[length]))

    def pays(self, body: Body, tally: Tally) -> bool:
        bits = self._bits_with(body, tally)
        if tally[0] <= tally[1] or bits > self._fewest_bits + MOST_SURPLUS_BITS:
            return False
        self._fewest_bits = min(self._fewest_bits, bits)
        self._bodies.append(body)
        self._tallies.append(tally)
        return True

    def _bits_with(self, body: Body, tally: Tally) -> float:
        lengths = [*map(len, self._bodies), len(body)]
        return self._description.thinned(lengths, [*self._tallies, tally], ())[1]

    def _cover(self, rows: Rows) -> None:
        """Adds rules for the positives among the rows that the present ones leave."""
        self._fewest_bits = min(self._description.data_bits(0, 0), self._bits_with((), (0, 0)))
        cover(self, rows, self.limits.rules - len(self._bodies))

    def _optimize(self, rows: Rows) -> Rows:
        """Replaces each rule with a revision or a new one if that is better. Gives the rows that are then left."""
        bodies = self._bodies
        self._tallies = []
        # For each row, the first rule that matches it among those not yet visited.
        next_rule = np.empty(len(self.mass), np.intp)
        self._assign(next_rule, rows, 0)
        for position, original in enumerate(bodies):
            own = rows[next_rule[rows] == position]
            self._assign(next_rule, own, position + 1)
            growing, pruning = self.split(rows)
            pruning = pruning[next_rule[pruning] == len(bodies)]
            grown = [grow(self, growing, start)[0] for start in (original, ())] if len(own) else []
            variants = dict.fromkeys(
                [original, *filter(None, (self._pruned(body, pruning) for body in grown))]
            )
            matches = {body: self.space.matching(body, rows) for body in variants}
            if len(matches) > 1:
                later = self._by_rule(next_rule, rows)
                bits = {
                    body: self._bits_at(position, body, matches[body], later, next_rule) for body in matches
                }
                bodies[position] = min(bits, key=bits.__getitem__)
            matched = matches[bodies[position]]
            self._tallies.append(self.space.tally(matched, self.mass))
            next_rule[matched] = -1
            rows = rows[next_rule[rows] >= 0]
        return rows

    def _assign(self, next_rule: NDArray[np.intp], rows: Rows, first: int) -> None:
        next_rule[rows] = len(self._bodies)
        for position in reversed(range(first, len(self._bodies))):
            next_rule[self.space.matching(self._bodies[position], rows)] = position

    def _by_rule(self, next_rule: NDArray[np.intp], rows: Rows) -> Floats:
        """Each rule's tally of the rows."""
        amounts = self.mass[rows]
        cells = np.bincount(2 * next_rule[rows] + (amounts < 0), abs(amounts), 2 * len(self._bodies) + 2)
        return cells.astype(np.float64).reshape(-1, 2)

    def _bits_at(
        self, position: int, body: Body, matched: Rows, later: Floats, next_rule: NDArray[np.intp]
    ) -> float:
        """The description length with a variant in place, after dropping later rules that would lengthen it."""
        following = (later - self._by_rule(next_rule, matched))[position + 1 : -1].clip(0).tolist()
        lengths = [len(body if n == position else other) for n, other in enumerate(self._bodies)]
        tallies = [*self._tallies, self.space.tally(matched, self.mass), *following]
        return self._description.thinned(lengths, tallies, range(position + 1, len(lengths)))[1]

    def _pruned(self, body: Body, rows: Rows) -> Body:
        """The prefix that gets most rows right, matched or not."""
        tallies = self.prefix_tallies(body, rows)
        positive, negative = tallies[0]
        accuracies = [(right + negative - wrong) / (positive + negative or 1) for right, wrong in tallies[1:]]
        scores = [_laplace(tallies[0]), *accuracies]
        return body[: scores.index(max(scores))]


def _laplace(tally: Tally) -> float:
    return (tally[0] + 1) / (tally[0] + tally[1] + 2)
