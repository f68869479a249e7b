"""How a run holds instants and times of day as floats.

A time is seconds since midnight, and an instant seconds since 1970, both to the millisecond. An instant with an
offset is held by UTC, and keeps its offset in the digits below the millisecond. So it is copied and ordered as one
number, and `hora` still gives the time on its own clock.
"""

from __future__ import annotations

import math
from datetime import datetime, time, timedelta, timezone
from typing import Any

from ruleengine.language.arithmetic import FIRST_DAY, FLOATS, LAST_DAY, SECONDS_IN_A_DAY, Numbers

EPOCH = datetime(1970, 1, 1)
# Offsets are whole quarters of an hour, from -12:00 (mark 1) to +14:00. A plain instant has mark 0.
QUARTER, MARK_OF_UTC, MOST_MARK = 900.0, 49.0, 105.0
MARKS_IN_A_MILLISECOND = 200.0
# Beyond this many seconds (the years 1425 to 2514) a float has no room below the second, nor for the offset.
ROOMY = 2.0**34


def milliseconds(numbers: Numbers, held: Any) -> Any:
    return numbers.floor(held * 1000 + 0.25)


def moment(numbers: Numbers, held: Any) -> Any:
    """The instant in seconds, without the mark of its offset, so that two can be compared."""
    return milliseconds(numbers, held) / 1000


def offset_mark(numbers: Numbers, held: Any) -> Any:
    return numbers.floor((held * 1000 - milliseconds(numbers, held)) * MARKS_IN_A_MILLISECOND + 0.5)


def on_own_clock(numbers: Numbers, held: Any) -> Any:
    mark = offset_mark(numbers, held)
    return moment(numbers, held) + numbers.choose(mark < 1, 0.0, (mark - MARK_OF_UTC) * QUARTER)


def held_instant(instant: datetime) -> float:
    offset = instant.utcoffset()
    since = instant.replace(tzinfo=None) - EPOCH - (offset or timedelta())
    seconds = since // timedelta(milliseconds=1) / 1000
    if abs(seconds) >= ROOMY:
        # An offset must not carry it past either end of the calendar.
        return min(
            max(float(math.floor(seconds)), FIRST_DAY * SECONDS_IN_A_DAY),
            (LAST_DAY + 1) * SECONDS_IN_A_DAY - 1,
        )
    if offset is None:
        return seconds
    mark = offset.total_seconds() / QUARTER + MARK_OF_UTC
    return (
        seconds
        + (mark if mark % 1 == 0 and 1 <= mark <= MOST_MARK else MARK_OF_UTC) / MARKS_IN_A_MILLISECOND / 1000
    )


def held_time(clock: time) -> float:
    return (
        clock.hour * 3_600_000 + clock.minute * 60_000 + clock.second * 1000 + clock.microsecond // 1000
    ) / 1000


def instant_of(held: float) -> datetime:
    mark = offset_mark(FLOATS, held)
    own = EPOCH + timedelta(milliseconds=round(on_own_clock(FLOATS, held) * 1000))
    return (
        own.replace(tzinfo=timezone(timedelta(seconds=(mark - MARK_OF_UTC) * QUARTER))) if mark >= 1 else own
    )
