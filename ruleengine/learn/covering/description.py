"""RIPPER's description length: the bits that it takes to send a class's rules and their mistakes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import log2

from ruleengine.learn.covering.space import Tally


@dataclass(frozen=True)
class Description:
    """`share` is the class's part of the rows, and so the part of the errors expected to be false alarms."""

    possible_tests: int
    share: float
    positive: float
    negative: float

    def rule_bits(self, tests: int) -> float:
        if not tests:
            return 0.0
        length = log2(tests) + (2 * log2(log2(tests)) if tests > 1 else 0)
        return 0.5 * (length + _subset_bits(self.possible_tests, tests, tests / self.possible_tests))

    def data_bits(self, right: float, wrong: float) -> float:
        """For rules that match `right` of the positive weight and `wrong` of the negative."""
        matched, missed = right + wrong, max(0.0, self.positive - right)
        unmatched = max(0.0, self.positive + self.negative - matched)
        errors = wrong + missed
        if matched > unmatched:
            among_matched = _subset_bits(matched, wrong, self.share * errors / matched)
            among_others = _subset_bits(unmatched, missed, missed / unmatched) if unmatched else 0.0
        else:
            among_matched = _subset_bits(matched, wrong, wrong / matched) if matched else 0.0
            among_others = _subset_bits(unmatched, missed, (1 - self.share) * errors / unmatched)
        return log2(matched + unmatched + 1) + among_matched + among_others

    def thinned(
        self, lengths: Sequence[int], tallies: Sequence[Tally], order: Sequence[int]
    ) -> tuple[list[int], float]:
        """The rules, tried in `order`, that do not pay for themselves; and the bits that the others take."""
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


def _subset_bits(size: float, chosen: float, chance: float) -> float:
    bits = -chosen * log2(chance) if chance > 0 else 0.0
    return bits - (size - chosen) * log2(1 - chance) if chance < 1 else bits
