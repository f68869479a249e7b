"""Dates as people write them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone
from functools import cache

from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import join_messages, msg, setting
from ruleengine.language.values import fold

DAY_FIRST, MONTH_FIRST, YEAR_FIRST = ORDERS = "dd/mm/yyyy", "mm/dd/yyyy", "yy-mm-dd"
TIME_OF_DAY = (
    r"(?i)(?:,? +|T)[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)? ?(?:[ap]\.? ?m\.?)?"
    r" ?(?:Z|UTC|[+-][0-9]{2}(?::?[0-9]{2})?)?$"
)
# A date in figures, as the first group, and a time of day.
TIMED_DATE = r"^([0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4})" + TIME_OF_DAY
# The start of what is a date of some order even where no rule says so. 1.2.10 may be a version.
DATE_IN_FIGURES = r"^\s*[0-9]{1,2}(?:/[0-9]{1,2}/[0-9]{2}|[-.][0-9]{1,2}[-.][0-9]{4})"

_MONTH_NAMES = (
    "enero january, febrero february, marzo march, abril april, mayo may, junio june, julio july, "
    "agosto august, septiembre setiembre september, octubre october, noviembre november, diciembre december"
)
_MONTHS = {
    name[:length]: str(number)
    for number, names in enumerate(_MONTH_NAMES.split(","), 1)
    for name in names.split()
    for length in (3, 4, None)
}
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ].*)?", re.ASCII)
_CLOCK = re.compile(
    r"(?:^|[ T])(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2})(?:[.,](?P<fraction>[0-9]+))?)?"
    r" ?(?:(?P<half>[ap])\.? ?m\.?|h)? ?(?P<zone>Z|UTC|(?P<sign>[+-])(?P<hours>[0-9]{2}):?(?P<minutes>[0-9]{2})?)?$",
    re.IGNORECASE,
)
_NUMERIC = re.compile(r"([0-9]{1,4})([/.-])([0-9]{1,2})\2([0-9]{1,4})")
_DAY_THEN_NAME = re.compile(r"([0-9]{1,2})(?: de |[ /.-]+)([a-z]+)(?: del? |[ ,/.-]+)([0-9]{4}|[0-9]{2})")
_NAME_THEN_DAY = re.compile(r"([a-z]+)\.? ([0-9]{1,2})(?:st|nd|rd|th)?,? ([0-9]{4})")
_FIELDS = re.compile(r"yyyy|aaaa|yy|aa|mmmm|mmm|mm?|dd?|[ya]", re.IGNORECASE)
_DIRECTIVES = {
    "yy": "%y",
    "aa": "%y",
    "mmmm": "%B",
    "mmm": "%b",
    "mm": "%m",
    "m": "%m",
    "dd": "%d",
    "d": "%d",
}


# The date that a text is under each order of fields in which it is one.
Readings = dict[str, date]


def dates_by_order(text: str, date_format: str | None = None) -> Readings:
    """Where order is no question, as in 2024-01-31, every order gives the same date."""
    if date_format:
        return _in_any_order(_formatted_date(text, strptime_pattern(date_format)))
    if _ISO.fullmatch(text):
        with suppress(ValueError):
            return _in_any_order(datetime.fromisoformat(text).date())
    text = fold(re.sub(TIME_OF_DAY, "", text))
    if numeric := _NUMERIC.fullmatch(text):
        first, mark, second, third = numeric.groups()
        if len(first) > 2:
            return _in_any_order(_date(first, second, third))
        readings = {DAY_FIRST: _date(third, second, first), MONTH_FIRST: _date(third, first, second)}
        # 31/01/24 is how spreadsheets write the year last. With dashes, or a year of 1930, it is not so plain.
        if len(third) == 2 and (mark == "-" or third in ("30", "31")):
            readings[YEAR_FIRST] = _date(first, second, third)
        return {order: day for order, day in readings.items() if day}
    if named := _DAY_THEN_NAME.fullmatch(text):
        return _in_any_order(_date(named[3], _MONTHS.get(named[2], "0"), named[1]))
    if named := _NAME_THEN_DAY.fullmatch(text):
        return _in_any_order(_date(named[3], _MONTHS.get(named[1], "0"), named[2]))
    return {}


def possible_dates(readings: Readings, orders: Iterable[str] = ORDERS) -> list[date]:
    """The distinct dates under these orders, or under any if none of them gives one."""
    among = [day for order, day in readings.items() if order in orders]
    return list(dict.fromkeys(among or readings.values()))


def orders_allowed(text: str, readings: Readings) -> set[str]:
    """The orders that a date does not rule out. 24/02/15 is read year last, but is no evidence for that."""
    numeric = _NUMERIC.fullmatch(text)
    return (
        {*readings, YEAR_FIRST}
        if numeric and len(numeric[4]) == 2 and _date(*numeric.group(1, 3, 4))
        else {*readings}
    )


def time_in(text: str) -> time | None:
    """The time of day that a text is, or that it ends with after a date; with its offset, if it has one."""
    clock = _CLOCK.search(text)
    if not clock:
        return None
    hour, fraction = int(clock["hour"]), (clock["fraction"] or "").ljust(6, "0")[:6]
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"].lower() == "p") if 1 <= hour <= 12 else 24
    try:
        offset = timedelta(hours=int(clock["hours"] or 0), minutes=int(clock["minutes"] or 0))
        zone = timezone(-offset if clock["sign"] == "-" else offset) if clock["zone"] else None
        return time(hour, int(clock["minute"]), int(clock["second"] or 0), int(fraction), zone)
    except ValueError:
        return None


def is_time_alone(text: str) -> bool:
    return bool(_CLOCK.fullmatch(text))


def date_readings(text: str, date_format: str | None = None) -> tuple[date | None, date | None]:
    """The date if the day comes before the month, and if the month comes first."""
    readings = dates_by_order(text, date_format)
    return readings.get(DAY_FIRST), readings.get(MONTH_FIRST) or readings.get(YEAR_FIRST)


def order_hint(readings: Readings) -> str:
    return msg(
        "say which comes first: {readings}",
        readings=join_messages(msg(" or "), [setting(f"--date-format {order}") for order in readings]),
    )


def _in_any_order(day: date | None) -> Readings:
    return dict.fromkeys(ORDERS, day) if day else {}


def _formatted_date(text: str, pattern: str) -> date | None:
    """By the pattern, or else by its order of fields."""
    for candidate in (text, re.sub(TIME_OF_DAY, "", text)):
        with suppress(ValueError):
            day = datetime.strptime(candidate, pattern).date()
            return _date(f"{day:%y}", str(day.month), str(day.day)) if "%y" in pattern else day
    if pattern.startswith("%y") and (numeric := _NUMERIC.fullmatch(re.sub(TIME_OF_DAY, "", text))):
        return _date(*numeric.group(1, 3, 4))
    month_first = pattern.find("%m") in range(pattern.find("%d"))
    return dates_by_order(text).get(MONTH_FIRST if month_first else DAY_FIRST)


@cache
def strptime_pattern(date_format: str) -> str:
    """`dd/mm/yyyy` and its kin as `strptime` spells them. A pattern with `%` is already so."""
    pattern = date_format
    if "%" not in pattern:
        pattern = _FIELDS.sub(lambda field: _DIRECTIVES.get(field[0].lower(), "%Y"), pattern)
    sample = datetime(2024, 3, 14)
    try:
        whole = datetime.strptime(sample.strftime(pattern), pattern) == sample
    except (ValueError, re.error):
        whole = False
    if not whole:
        raise RuleError(
            msg("{date_format} is not a date format", date_format=date_format),
            hint=msg(
                "give one such as {day_first}, {month_first} or %Y%m%d",
                day_first=DAY_FIRST,
                month_first=MONTH_FIRST,
            ),
        )
    return pattern


def day_number_fault(text: str) -> str | None:
    """What to say of a cell such as 45322 among dates. Workbooks count days from 1900 or from 1904."""
    if re.fullmatch(r"[1-9][0-9]{4}(?:[.,][0-9]+)?", text):
        return msg("looks like the day number of a spreadsheet; format it as a date")
    return None


def _date(year: str, month: str, day: str) -> date | None:
    if len(year) not in (2, 4):
        return None
    # Two digits are read as spreadsheets read them.
    century = 0 if len(year) == 4 else 2000 if int(year) < 30 else 1900
    try:
        return date(century + int(year), int(month), int(day))
    except ValueError:
        return None
