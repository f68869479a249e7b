"""RIPPER's description length: the bits that it takes to send a class's rules and their mistakes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import log2

from ruleengine.learn.bits import exception_bits, subset_bits
from ruleengine.learn.covering.space import Tally


@dataclass(frozen=True)
class Description:
    """`share` is the class's part of the rows, and so the part of the errors expected to be false alarms."""

    possible_tests: int
    share: float
    positive: float
    negative: float
    exception_bits: Callable[[float, float, float, float, float], float] = exception_bits

    def rule_bits(self, tests: int) -> float:
        return _rule_bits(self.possible_tests, tests)

    def data_bits(self, right: float, wrong: float) -> float:
        """For rules that match `right` of the positive weight and `wrong` of the negative."""
        total = self.positive + self.negative
        return log2(total + 1) + self.exception_bits(
            total, self.positive, float(right), float(wrong), self.share
        )

    def thinned(
        self, lengths: Sequence[int], tallies: Sequence[Tally], order: Sequence[int]
    ) -> tuple[list[int], float]:
        """Drops, in `order`, the rules that lengthen the description. Gives those, and the bits that the others take."""
        right, wrong = sum(tally[0] for tally in tallies), sum(tally[1] for tally in tallies)
        bits = self.data_bits(right, wrong)
        rules_bits = sum(map(self.rule_bits, lengths))
        dropped = []
        for position in order:
            positive, negative = tallies[position]
            without = self.data_bits(max(0.0, right - positive), max(0.0, wrong - negative))
            own = self.rule_bits(lengths[position])
            if without <= bits + own or negative >= positive:
                dropped.append(position)
                right, wrong, bits = right - positive, wrong - negative, without
                rules_bits -= own
        return dropped, bits + rules_bits


@lru_cache(maxsize=256)
def _rule_bits(possible_tests: int, tests: int) -> float:
    if not tests:
        return 0.0
    length = log2(tests) + (2 * log2(log2(tests)) if tests > 1 else 0)
    return 0.5 * (length + subset_bits(possible_tests, tests, tests))
