"""Thresholds as exact fractions, and the limit on the size of a result."""

from __future__ import annotations

import math
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Rational, Real

import numpy as np

from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import msg

LIMIT = 10_000_000
_ITEMSETS = msg("itemsets")


class TooMany(RuleError):
    """A search passed its limit."""

    def __init__(self, reached: int, what: str, limit: int, remedy: str) -> None:
        super().__init__(
            msg(
                "stopped at {reached:,} {what}: the limit is {limit:,}",
                reached=reached,
                what=what,
                limit=limit,
            ),
            hint=msg("{remedy}; or raise the limit, if there is memory for it", remedy=remedy),
        )

    def __reduce__(self) -> tuple[object, ...]:
        return RuleError, self.diagnostics


def too_many_itemsets(reached: int, limit: int, what: str = _ITEMSETS) -> TooMany:
    return TooMany(
        reached, what, limit, msg("raise the minimum support, set a maximum length or ask for the top few")
    )


def exact(name: str, number: object, low: float = 0, high: float = math.inf) -> Fraction:
    """What a threshold stands for: 0.07 is 7/100 and 5 / 6 is 5/6, though neither float is."""
    if isinstance(number, np.floating):
        number = float(str(number))
    if isinstance(number, bool) or not isinstance(number, Real | Decimal) or not math.isfinite(number):
        raise RuleError(msg("the {name} must be a number, not {number}", name=name, number=repr(number)))
    if not low <= float(number) <= high:
        raise RuleError(
            msg(
                "the {name} must be {value}, not {number:g}",
                name=name,
                value=msg("at least {low}", low=low)
                if high == math.inf
                else msg("from {low} to {high}", low=low, high=high),
                number=float(number),
            ),
            hint=msg("it is a share, so 5% is 0.05") if high == 1 else None,
        )
    if isinstance(number, Integral):
        return Fraction(int(number))
    if isinstance(number, Rational | Decimal):
        return Fraction(number)
    ratio = Fraction(float(number))
    simple = (ratio.limit_denominator(10**digits) for digits in range(13))
    return next((fraction for fraction in simple if float(fraction) == number), ratio)


def whole(name: str, number: object, low: int = 1) -> int:
    fraction = exact(name, number, low)
    if fraction.denominator != 1:
        raise RuleError(msg("the {name} must be a whole number, not {number}", name=name, number=number))
    return int(fraction)


def one_of(name: str, word: object, choices: tuple[str, ...]) -> str:
    if word not in choices:
        hint = did_you_mean(str(word), choices) or msg("choose from {choices}", choices=", ".join(choices))
        raise RuleError(msg("there is no {name} {word}", name=name, word=word), hint=hint)
    return str(word)


def least_count(baskets: int, min_support: float | None, min_count: int | None) -> int | None:
    """The count from which an itemset is frequent; None if neither threshold is given."""
    if min_support is not None and min_count is not None:
        raise RuleError(msg("both a minimum support and a minimum count are given"), hint=msg("keep one"))
    if min_support is not None:
        return max(1, math.ceil(exact(msg("minimum support"), min_support, 0, 1) * baskets))
    return None if min_count is None else whole(msg("minimum count"), min_count)
