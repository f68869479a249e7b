"""Timestamps in a zone that has no name, such as +05:30. Polars computes only in named zones."""

from __future__ import annotations

import os
import re
import weakref
from contextlib import suppress
from datetime import timedelta, timezone, tzinfo
from threading import RLock
from typing import Any, cast

import polars as pl

_OFFSET = re.compile(r"([+-])([0-9]{2}):?([0-9]{2})")
_POLARS_SETTING = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"


def offset_of(dtype: Any) -> timezone | None:
    """The zone of a Polars or an Arrow type, if it is an offset."""
    found = _OFFSET.fullmatch(getattr(dtype, "time_zone", None) or getattr(dtype, "tz", None) or "")
    return found and timezone(timedelta(hours=int(found[2]), minutes=int(found[3])) * int(f"{found[1]}1"))


def in_zone(moments: pl.Series, zone: tzinfo) -> pl.Series:
    """Timestamps, which are in UTC if they have no zone, as a column in this one: Python's own if Polars lacks it."""
    utc = _in_utc(moments).dt.replace_time_zone("UTC")
    with suppress(pl.exceptions.ComputeError):
        zoned = utc.dt.convert_time_zone(str(zone))
        zoned.head(1).dt.replace_time_zone(None)  # While offsets are allowed, only computing finds the fault.
        return zoned
    return pl.Series(moments.name, [each and each.astimezone(zone) for each in utc], pl.Object)


def wall_clock(moments: pl.Series, offset: timezone) -> pl.Series:
    """What clocks showed at that offset, with no zone."""
    utc = _in_utc(moments)
    return (utc + offset.utcoffset(None)).cast(utc.dtype)


def _in_utc(moments: pl.Series) -> pl.Series:
    return moments.to_physical().cast(pl.Datetime(cast(pl.Datetime, moments.dtype).time_unit))


class OffsetsAllowed:
    """While one of these lives, Polars reads and writes such zones, where it would panic.

    Its only switch for that is an environment variable, which is put back when the last one goes.
    """

    _lock, _count = RLock(), 0
    _before: str | None = None

    def __init__(self) -> None:
        self._count_one(1)
        weakref.finalize(self, self._count_one, -1)

    @classmethod
    def _count_one(cls, change: int) -> None:
        with cls._lock:
            if not cls._count:
                cls._before = os.environ.get(_POLARS_SETTING)
            cls._count += change
            if (value := "1" if cls._count else cls._before) is None:
                os.environ.pop(_POLARS_SETTING, None)
            else:
                os.environ[_POLARS_SETTING] = value
