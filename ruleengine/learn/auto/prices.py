"""The log-likelihood that a rule must gain to be kept.

A rule's length is the logarithm of the number of rules like it that the search could have picked, in nats.
The longer it is, the more it can find in noise.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from ruleengine.learn.auto.grid import Body, Grid, Test
from ruleengine.learn.auto.survey import nats_of_values, price_of_many_values

# These were chosen by cross-validation on public tables, one setting for all.
RULE = 0.2
# Where little is left to explain, or among many classes, light votes add rules and hardly any accuracy.
RULE_PER_SIGNAL = 0.9
RULE_OF_MANY_CLASSES, RULE_SHARE_OF_MANY_CLASSES = 1.2, 0.008
# The price of a nat of complexity. The first nats are cheap, as light votes on single tests do little harm.
NAT = 0.06
CHEAP_NATS = 7.0
LATER_NAT = 0.27
# Among more classes than this a rule gains more by naming one stray row, so its later nats cost more.
FEW_CLASSES = 16
# Between two classes, single tests mostly do better on noisy rows. One class among many needs several.
JUNCTION_PER_NOISE = 4.5
# Among many columns some help by chance, so a column's first test is charged for each nat past a few.
NEW_COLUMN, FEW_COLUMNS = 2.4, 20
# On a large table nearly any test is significant, so it must also explain this share of the loss.
SHARE_OF_LOSS = 0.001
# Where many classes share the rows, each is a small region, and only a long rule can enclose it. Tests then cost
# less as the noise falls below a half, and a rule must also explain a share of the loss that there is with no rule.
NOISE_AT_FULL_PRICE, CROWDED_SHARE_OF_LOSS = 0.5, 5e-5
# On fewer rows than this, all prices shrink in proportion, or a textbook table would get no rule.
ROWS_AT_FULL_PRICE = 100


def price_scale(rows: int) -> float:
    return min(1.0, rows / ROWS_AT_FULL_PRICE)


class Prices:
    """Each rule's price. `price_share` scales the fixed price of a rule.

    `crowding` and `first_loss` are those of `Odds`.
    """

    def __init__(
        self, grid: Grid, classes: int, crowding: float, first_loss: float, price_share: float
    ) -> None:
        self._crowding, self._least_rule = crowding, crowding * CROWDED_SHARE_OF_LOSS * first_loss
        self._grid, self._classes, self._thrift = grid, classes, price_share
        self._scale = price_scale(grid.rows)
        self._usual_later_nat = LATER_NAT * max(1.0, math.log(classes, FEW_CLASSES))
        self._column_nats = math.log(len(grid.sizes))
        # Each test's nats, and its extra price for picking among many values.
        self._lengths: dict[Test, tuple[float, float]] = {}
        self.adjust(0.0, 1.0, ())

    def adjust(self, loss: float, noise: float, in_use: Sequence[Body]) -> None:
        """`noise` is the share of the target that the votes leave unexplained, and `loss` one class's log loss."""
        self._tested = {test.column for body in in_use for test in body}
        rule, junction = RULE + RULE_PER_SIGNAL * (1 - noise) ** 4, JUNCTION_PER_NOISE * noise
        if self._classes > 2:
            rule, junction = rule + RULE_OF_MANY_CLASSES + RULE_SHARE_OF_MANY_CLASSES * loss, 0.0
        self._rule = self._thrift * self._scale * rule + self._least_rule
        self._junction = self._scale * junction
        self._later_nat = self._usual_later_nat * (
            1 - self._crowding * (1 - min(1.0, noise / NOISE_AT_FULL_PRICE) ** 2)
        )
        further_nats = max(0.0, self._column_nats - math.log(FEW_COLUMNS))
        self._new_column = self._scale * NEW_COLUMN * math.sqrt(noise) * further_nats
        self._test = self._thrift * SHARE_OF_LOSS * loss
        self._known: dict[Body, float] = {}

    def of(self, body: Body) -> float:
        if body not in self._known:
            nats = self.length(body)
            for_length = self._scale * (NAT * nats + self._later_nat * max(0, nats - CHEAP_NATS))
            for_tests = sum(self._test + self._lengths[test][1] for test in body)
            for_tests += self._new_column * sum(test.column not in self._tested for test in body)
            self._known[body] = self._rule + for_length + for_tests + self._junction * max(0, len(body) - 1)
        return self._known[body]

    def of_next_nat(self, body: Body) -> float:
        return self._scale * (NAT + self._later_nat * bool(body))

    def of_one_more(self, body: Body) -> float:
        """About what the rule costs with another test, before that test's choice of a cut or of values."""
        return (
            self.of(body)
            + self._test
            + self._junction * bool(body)
            + self.of_next_nat(body) * self._column_nats
        )

    def length(self, body: Body) -> float:
        for test in body:
            if test not in self._lengths:
                self._lengths[test] = self._length_of(test)
        return sum(self._lengths[test][0] for test in body)

    def _length_of(self, test: Test) -> tuple[float, float]:
        size = len(test.bins) - 2
        if self._grid.nominal[test.column]:
            nats = nats_of_values(size + bool(self._grid.optional[test.column]), test.bins.count(1, 0, -1))
            return self._column_nats + nats, price_of_many_values(size, nats, NAT + self._usual_later_nat)
        cuts = len(list(self._grid.cuts_of(test)))
        return self._column_nats + cuts * (math.log(max(size, 1)) + test.bins[0]), 0.0
