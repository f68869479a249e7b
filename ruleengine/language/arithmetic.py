"""Rounding and the calendar, written once over a few primitives that every back end supplies."""

from __future__ import annotations

import math
import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

# A number below DECADES[i], and not below the one before, has its 15th digit at 1 / UNITS[i].
# The units stop at 1e22, the last power of ten that a float holds exactly.
DECADES = [float(f"1e{power}") for power in range(-7, 15)]
UNITS = [float(f"1e{power}") for power in range(22, -1, -1)]
# `tidy` rounds away the noise of binary fractions. It may move a value by this share of its scale: half the
# 15th digit for a finished expression, and only the last bits for a sum that is still to be multiplied.
FINISHED_TOLERANCE = 6e-15
INNER_TOLERANCE = 4.5e-16
FIRST_DAY, LAST_DAY = -719_162.0, 2_932_896.0
SECONDS_IN_A_DAY = 86_400.0
# A plain number with a point or a comma, but not `1,250`, which could be two things.
NUMBER_IN_TEXT = r"[+-]?(?![1-9][0-9]{0,2},[0-9]{3}$)[0-9]+([.,][0-9]+)?"


class MissingPrimitiveError(Exception):
    """A function needs a primitive that this back end does not have."""


def _missing(*operands: Any) -> NoReturn:
    raise MissingPrimitiveError


@dataclass(frozen=True)
class Numbers:
    """The primitives, beside `+ - * /`, `abs`, `< <= >=` and `&`. An undefined result raises, or is NaN or null."""

    floor: Callable[[Any], Any]
    nearest_whole: Callable[[Any], Any]
    sqrt: Callable[[Any], Any]
    power: Callable[[Any, Any], Any]
    smaller: Callable[[Any, Any], Any]
    larger: Callable[[Any, Any], Any]
    choose: Callable[[Any, Any, Any], Any]
    # The entry of UNITS for a scale.
    unit: Callable[[Any], Any]
    # The value, unless it is infinite.
    finite: Callable[[Any], Any]
    exp: Callable[[Any], Any] = _missing
    ln: Callable[[Any], Any] = _missing
    # A quotient that is undefined if the divisor is zero, for back ends whose `/` would stop the whole run.
    divide: Callable[[Any, Any], Any] = lambda dividend, divisor: dividend / divisor
    # The year, month and day of a day number, for back ends with a quicker way than `calendar`'s.
    civil: Callable[[Any], tuple[Any, Any, Any]] | None = None
    length: Callable[[Any], Any] = _missing
    # At most `count` characters after the first `skipped`. Both are whole, and not negative.
    substring: Callable[[Any, Any, Any], Any] = _missing
    contains: Callable[[Any, Any], Any] = _missing
    same_text: Callable[[Any, Any], Any] = _missing
    # The number in a text that matches NUMBER_IN_TEXT, once outer spaces are gone.
    number_in: Callable[[Any], Any] = _missing


def finite(value: float) -> float:
    if not math.isfinite(value):
        raise OverflowError
    return value


def number_in(text: str) -> float:
    if not re.fullmatch(NUMBER_IN_TEXT, text.strip()):
        raise ValueError(text)
    return finite(float(text.replace(",", "."))) + 0.0


FLOATS = Numbers(
    floor=lambda value: float(math.floor(value)),
    nearest_whole=round,
    sqrt=math.sqrt,
    power=math.pow,
    smaller=min,
    larger=max,
    choose=lambda condition, chosen, otherwise: chosen if condition else otherwise,
    unit=lambda scale: UNITS[bisect_right(DECADES, scale)],
    finite=finite,
    exp=math.exp,
    ln=math.log,
    length=lambda text: float(len(text)),
    substring=lambda text, skipped, count: text[int(skipped) : int(skipped + count)],
    contains=lambda text, part: part in text,
    same_text=lambda first, second: first == second,
    number_in=number_in,
)


def tidy(numbers: Numbers, value: Any, scale: Any, tolerance: float = FINISHED_TOLERANCE) -> Any:
    """The value to the 15th significant digit of `scale`, as a spreadsheet shows it."""
    unit = numbers.unit(scale)
    rounded = numbers.nearest_whole(value * unit) / unit
    # The last term makes an infinite value undefined, and a negative zero plain.
    return numbers.choose(abs(rounded - value) <= tolerance * scale, rounded, value) + (value - value)


def finish(numbers: Numbers, value: Any) -> Any:
    return tidy(numbers, value, abs(value))


def add(numbers: Numbers, terms: Sequence[Any], subtracted: Sequence[bool], finished: bool = True) -> Any:
    total, largest = 0.0 - terms[0] if subtracted[0] else terms[0], abs(terms[0])
    for term, minus in zip(terms[1:], subtracted[1:], strict=True):
        total = total - term if minus else total + term
        largest = numbers.larger(largest, abs(term))
    return tidy(numbers, total, largest, FINISHED_TOLERANCE if finished else INNER_TOLERANCE)


def add_items(terms: Sequence[float]) -> float:
    """A sum over items, which may be many. It is exact, and then rounded from the sum of its terms' sizes."""
    total: float = tidy(FLOATS, math.fsum(terms), sum(map(abs, terms)))
    return total


def multiply(numbers: Numbers, factors: Sequence[Any], divided: Sequence[bool]) -> Any:
    total = factors[0]
    for factor, divides in zip(factors[1:], divided[1:], strict=True):
        total = numbers.divide(total, numbers.finite(factor)) if divides else total * factor
    return total


def rounded(numbers: Numbers, value: Any, digits: Any = 0.0) -> Any:
    """Halves go away from zero. It is undefined unless the digits are whole."""
    digits = defined_if(numbers, digits <= numbers.floor(digits), digits)
    digits = numbers.smaller(numbers.larger(digits, -308.0), 308.0)
    up = numbers.power(10.0, numbers.larger(digits, 0.0))
    down = numbers.power(10.0, numbers.larger(-digits, 0.0))
    scaled = finish(numbers, abs(value) * up / down)
    size = numbers.choose(scaled >= 1e15, abs(value), numbers.floor(scaled + 0.5) / up * down)
    return numbers.finite(numbers.choose(value < 0, 0.0 - size, size))


def truncated(numbers: Numbers, value: Any) -> Any:
    whole = numbers.floor(abs(value))
    return numbers.choose(value < 0, 0.0 - whole, whole)


def defined_if(numbers: Numbers, condition: Any, value: Any) -> Any:
    return numbers.finite(numbers.choose(condition, value, math.inf))


def as_date(numbers: Numbers, days: Any) -> Any:
    days = numbers.floor(days)
    return defined_if(numbers, (days >= FIRST_DAY) & (days <= LAST_DAY), days)


def calendar(numbers: Numbers, days: Any) -> tuple[Any, Any, Any]:
    """Year, month and day. It counts years from March, so that a leap day comes last."""
    if numbers.civil:
        return numbers.civil(days)
    floor = numbers.floor
    quarters = 4 * (days + 719_468) + 3
    centuries = floor(quarters / 146_097)
    quarters = 4 * floor((quarters - centuries * 146_097) / 4) + 3
    years = floor(quarters / 1461)
    day_of_year = floor((quarters - years * 1461) / 4)
    months = floor((5 * day_of_year + 2) / 153)
    next_year = floor(months / 10)
    day = day_of_year - floor((153 * months + 2) / 5) + 1
    return 100 * centuries + years + next_year, months + 3 - 12 * next_year, day


def first_of_month(numbers: Numbers, year: Any, month: Any) -> Any:
    """The day number of a month's first day. The month may run past either end of the year."""
    floor = numbers.floor
    from_march = 12 * year + month - 3
    years = floor(from_march / 12)
    leap_days = floor(years / 4) - floor(years / 100) + floor(years / 400)
    return 365 * years + leap_days + floor((153 * (from_march - 12 * years) + 2) / 5) - 719_468
