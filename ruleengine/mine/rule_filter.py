"""Which rules a user wants, and in what order."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl

from ruleengine import measures
from ruleengine.forks import fork_safe
from ruleengine.language.messages import msg
from ruleengine.mine.arrays import Flags, Ints, Longs
from ruleengine.mine.interest import interesting
from ruleengine.mine.mining import Mined
from ruleengine.mine.rule_search import ANTECEDENT, BOTH, CONCLUDED, CONSEQUENT, RuleSearch
from ruleengine.mine.thresholds import TooMany

_FEWER_RULES = msg("raise the minimum support or confidence, set a maximum length or ask for the top few")
# A rule that is dropped at once costs time but no memory, so this many times the limit may be tried.
_TRIED_PER_KEPT = 50


@dataclass(frozen=True)
class Side:
    """A side of a rule holds an item of each group that it `has`, and none of those that it `lacks`."""

    has: Sequence[Longs] = ()
    lacks: Sequence[Longs] = ()

    def allowed(self, mined: Mined) -> Flags:
        found = mined.holding_each(self.has)
        return found & ~mined.holding(np.concatenate(self.lacks)) if self.lacks else found


@dataclass(frozen=True)
class RuleFilter:
    min_confidence: Fraction
    minima: Mapping[str, Fraction] = field(default_factory=dict)
    antecedent: Side = Side()
    consequent: Side = Side()
    max_consequent: int | None = None
    drop_redundant: bool = False
    drop_unproductive: bool = False
    min_interest: Fraction = Fraction(0)
    by: str = "confidence"
    top: int | None = None

    def rules(self, mined: Mined, sets: Longs, limit: int, most_tried: int | None = None) -> Ints:
        """The wanted rules of some sets, best first, as rows of three set numbers."""
        search = RuleSearch(mined.lattice, self.min_confidence, self.max_consequent)
        passing = _RuleTests(self, mined, search)
        generalises = mined.source.taxonomy is not None and self.min_interest > 0
        most_tried = most_tried or _TRIED_PER_KEPT * limit
        batches, kept, tried = [np.zeros((0, 3), np.int32)], 0, 0
        for found, batch in search.batches(sets, most_tried):
            # Counting is far quicker than judging, so a long search first makes sure that it will end.
            if tried <= most_tried // _TRIED_PER_KEPT < tried + found:
                _refuse_beyond(most_tried, search, sets)
            tried += found
            batches.append(passing(batch)[:, :CONCLUDED].copy())
            kept += len(batches[-1])
            if self.top and not generalises:
                batches = [self._best_first(mined, np.concatenate(batches))]
            elif kept > limit:
                raise TooMany(kept, msg("rules"), limit, _FEWER_RULES)
        rules = np.concatenate(batches)
        if generalises:
            rules = rules[interesting(mined, rules, self.min_interest)]
        return self._best_first(mined, rules)

    @fork_safe
    def _best_first(self, mined: Mined, rules: Ints) -> Ints:
        if self.top and len(rules) > self.top:
            values = np.nan_to_num(rule_measure(self.by, mined, rules), nan=-np.inf)
            rules = rules[values >= np.partition(values, -self.top)[-self.top]]
        counts = rule_counts(mined, rules)
        names = list(dict.fromkeys([self.by, "confidence", "coverage"]))
        keys = pl.DataFrame({name: measures.measure(name, *counts) for name in names}, nan_to_null=True)
        order = keys.select(pl.arg_sort_by(names, descending=True, nulls_last=True, maintain_order=True))
        return rules.take(order.to_series().to_numpy()[: self.top], axis=0)


def _refuse_beyond(most: int, search: RuleSearch, sets: Longs) -> None:
    for tried in accumulate(found for found, _ in search.batches(sets, 0)):
        if tried > most:
            raise TooMany(tried, msg("rules tried"), most, _FEWER_RULES)


def rule_counts(mined: Mined, rules: Ints) -> tuple[Any, Any, Any, int]:
    """The arguments of a measure, for each rule."""
    counts = mined.lattice.counts.astype(np.float64)
    return counts[rules[:, BOTH]], counts[rules[:, ANTECEDENT]], counts[rules[:, CONSEQUENT]], mined.baskets


def rule_measure(name: str, mined: Mined, rules: Ints) -> Any:
    return measures.measure(name, *rule_counts(mined, rules))


class _RuleTests:
    """Applies the tests that each rule passes or fails by itself."""

    def __init__(self, wanted: RuleFilter, mined: Mined, search: RuleSearch) -> None:
        self._wanted, self._mined, self._search = wanted, mined, search
        self._antecedents, self._consequents = (
            wanted.antecedent.allowed(mined),
            wanted.consequent.allowed(mined),
        )
        if wanted.drop_redundant:
            # A rule is redundant if it loses nothing by dropping a condition or by concluding one more item.
            self._antecedents &= ~search.shortenable(self._antecedents)
            self._extendable = search.extendable(
                np.isin(mined.codes, np.concatenate([[], *wanted.consequent.lacks]))
            )

    def __call__(self, rules: Ints) -> Ints:
        wanted = self._wanted
        for allowed, side in ((self._antecedents, ANTECEDENT), (self._consequents, CONSEQUENT)):
            if not allowed[1:].all():
                rules = rules[allowed[rules[:, side]]]
        if wanted.drop_redundant:
            has_room = self._mined.lattice.sizes[rules[:, CONSEQUENT]] < (wanted.max_consequent or np.inf)
            rules = rules[~(self._extendable[rules[:, BOTH]] & has_room)]
        for name, least in wanted.minima.items():
            rules = rules[self._reaches(name, least, rules)]
        return rules[self._search.productive(rules)] if wanted.drop_unproductive else rules

    def _reaches(self, name: str, least: Fraction, rules: Ints) -> Flags:
        """Floats settle all but the rules next to the threshold, which whole numbers settle."""
        values = rule_measure(name, self._mined, rules)
        reached: Flags = values > float(least)
        close = np.flatnonzero(np.isclose(values, float(least), rtol=1e-9, atol=1e-15))
        b, a, c = self._mined.lattice.counts[rules[close, :CONCLUDED].T].astype(object)
        numerator, denominator = measures.RATIOS[name](b, a, c, self._mined.baskets)
        reached[close] = numerator * least.denominator >= denominator * least.numerator
        return reached
