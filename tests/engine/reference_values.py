"""The reference's arithmetic and functions, written from the manual with `decimal` and `datetime`."""

import calendar
import math
import unicodedata
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

WIDE = Context(prec=800)


class Unspecified(Exception):
    """The manual allows more than one result, as for a float that lies half-way between two roundings."""


def to_15_digits(value, largest=0.0):
    """Digits are counted from the largest term, and the distance to a half is in its last bits."""
    largest = max(abs(value), largest)
    if not math.isfinite(largest):
        raise OverflowError
    if largest and not 1e-8 < largest < 1e15:
        raise Unspecified
    unit = Decimal(10) ** (Decimal(repr(largest)).adjusted() - 14)
    nearest = Decimal(value).quantize(unit.normalize(), context=WIDE)
    return float(nearest), float(unit / 2 - abs(nearest - Decimal(value))) / math.ulp(largest)


def finished(value, largest=0.0):
    if not isinstance(value, float):
        return value
    nearest, from_a_half = to_15_digits(value, largest)
    if from_a_half < 1:
        raise Unspecified
    return nearest + 0.0


def without_noise(value, largest):
    """A sum that is still to be multiplied."""
    nearest, _ = to_15_digits(value, largest)
    bits = abs(nearest - value) / math.ulp(max(abs(value), largest))
    if 1 < bits < 5:
        raise Unspecified
    return nearest if bits <= 1 else value


def total(terms):
    return finished(float(sum(terms)), max(map(abs, terms), default=0.0))


def total_of_items(terms):
    return finished(float(sum(map(Fraction, terms))), sum(map(abs, terms), 0.0))


def folded(text):
    return "".join(c for c in unicodedata.normalize("NFD", text.lower()) if not unicodedata.combining(c))


def rounded(value, digits=0):
    return float(Decimal(repr(value)).quantize(Decimal(1).scaleb(-int(digits)), ROUND_HALF_UP, WIDE))


def clamped(year, month, day):
    if any(part != int(part) for part in (year, month, day)) or not 1 <= day <= 31:
        raise ValueError
    return date(int(year), int(month), min(int(day), calendar.monthrange(int(year), int(month))[1]))


def add_months(start, count):
    year, month = divmod(start.year * 12 + start.month - 1 + int(count), 12)
    return clamped(year, month + 1, start.day)


def months(start, end):
    if end < start:
        return -months(end, start)
    begun = 12 * (end.year - start.year) + end.month - start.month
    return begun - (add_months(start, begun) > end)


def years(start, end):
    if end < start:
        return -years(end, start)
    return end.year - start.year - ((end.month, end.day) < (start.month, start.day))


def seconds(start, end):
    if isinstance(start, time):
        start, end = datetime.combine(date.min, start), datetime.combine(date.min, end)
    return (end - start).total_seconds()


def extract(text, start, count):
    if start < 1 or count < 0:
        raise ValueError
    return text[int(start) - 1 :][: int(count)]


def number(text):
    if text.startswith(".") or text.endswith("."):
        raise Unspecified
    return float(text)


def remainder(value, divisor):
    return total([value, -divisor * math.floor(finished(value / divisor))])


def shifted(day, days):
    """A fraction of a day is dropped."""
    return day + timedelta(math.floor(days))


def spelled(value, decimals):
    """As built text has it in Spanish rules."""
    if isinstance(value, date):
        return f"{value:%d/%m/%Y}"
    if isinstance(value, str):
        return value
    if value and not 1e-4 < abs(value) < 999:
        raise Unspecified
    digits = (
        repr(value).removesuffix(".0")
        if decimals is None
        else f"{rounded(value, decimals) + 0.0:.{decimals}f}"
    )
    return digits.replace(".", ",")


FUNCTIONS = {
    # What a ruleset's own function takes and gives is finished too.
    "itself": lambda value: value,
    "min": min,
    "max": max,
    "abs": abs,
    "round": rounded,
    "floor": math.floor,
    "ceil": math.ceil,
    "truncate": math.trunc,
    "remainder": remainder,
    "sqrt": math.sqrt,
    "exp": math.exp,
    "ln": math.log,
    "year": lambda day: day.year,
    "month": lambda day: day.month,
    "day": lambda day: day.day,
    "weekday": lambda day: day.isoweekday(),
    "days": lambda start, end: (end - start).days,
    "months": months,
    "years": years,
    "add_months": add_months,
    "date": lambda *parts: clamped(*parts) if len(parts) == 3 else parts[0].date(),
    "time": lambda instant: instant.time(),
    "hours": lambda start, end: seconds(start, end) / 3600,
    "minutes": lambda start, end: seconds(start, end) / 60,
    "length": len,
    "extract": extract,
    "number": number,
    "contains": lambda text, part: folded(part) in folded(text),
    "starts_with": lambda text, part: folded(text).startswith(folded(part)),
    "ends_with": lambda text, part: folded(text).endswith(folded(part)),
}


def as_they_read(left, right):
    """Two texts whose kind is open: numbers if both read as one, and otherwise text."""
    if all(text.replace(".", "").isdigit() and not text.startswith("0") for text in (left, right)):
        return float(left), float(right)
    return left, right
