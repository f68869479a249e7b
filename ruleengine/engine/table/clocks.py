"""Columns of instants and times, to and from the floats that a run holds."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from ruleengine.data.dates import dates_by_order, possible_dates
from ruleengine.engine.conversion import apparent_kind
from ruleengine.engine.table.arrays import ARRAYS
from ruleengine.engine.table.bits import Array
from ruleengine.engine.table.codebooks import Codebook
from ruleengine.engine.table.distinct import numbered
from ruleengine.language import instants
from ruleengine.language.values import Kind, to_days

_PLAIN_INSTANT = (
    r"^[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}"
    r"(?:[T ](?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:\.[0-9]+)?)?(?:Z|[+-][01][0-9]:[0-5][0-9])?)?$"
)
# The milliseconds in a day, and the ticks of each unit in a millisecond.
_DAY, _TICKS = 86_400_000, {"ms": 1, "us": 1000, "ns": 1_000_000}


def held_instants(series: pl.Series) -> Array:
    """Each cell as `held_instant` gives it; NaN for those that need a closer look."""
    if series.dtype == pl.String:
        return _held(*_from_texts(series))
    if series.dtype not in (pl.Date, pl.Datetime):
        return np.full(len(series), np.nan)
    series = series.cast(pl.Datetime("ms")) if series.dtype == pl.Date else series
    own_clock = _milliseconds(series.dt.replace_time_zone(None))
    return _held(
        own_clock, own_clock - _milliseconds(series) if getattr(series.dtype, "time_zone", None) else None
    )


def are_timed(stamps: pl.Series) -> pl.Series:
    """Whether each timestamp has a time other than midnight."""
    ticks = _TICKS[getattr(stamps.dtype, "time_unit", "")]
    return stamps.dt.replace_time_zone(None).to_physical() % (_DAY * ticks) >= ticks


def held_times(series: pl.Series) -> Array:
    milliseconds: Array = (series.to_physical() // 1_000_000).cast(pl.Float64).to_numpy()
    return milliseconds / 1000


def _milliseconds(series: pl.Series) -> Array:
    ticks = _TICKS[getattr(series.dtype, "time_unit", "")]
    return (series.to_physical() // ticks).cast(pl.Float64).to_numpy()


def _held(own_clock: Array, offsets: Array | None) -> Array:
    """Both are in milliseconds, and an offset is NaN where there is none."""
    seconds: Array = own_clock / 1000
    if offsets is not None:
        marks = offsets / 1000 / instants.QUARTER + instants.MARK_OF_UTC
        is_usual = (marks % 1 == 0) & (marks >= 1) & (marks <= instants.MOST_MARK)
        marked = (own_clock - offsets) / 1000 + marks / instants.MARKS_IN_A_MILLISECOND / 1000
        seconds = np.where(np.isnan(offsets), seconds, np.where(is_usual, marked, np.nan))
    return np.where(np.abs(seconds) < instants.ROOMY, seconds, np.nan)


def _from_texts(texts: pl.Series) -> tuple[Array, Array | None]:
    """Days are few, so each is read as a single value is. Clocks are read by their digits."""
    texts = texts.set(~texts.str.contains(_PLAIN_INSTANT).fill_null(False), None)
    day, clock = texts.str.replace("T", " ", literal=True).str.split_exact(" ", 1).struct.unnest()
    book = Codebook()
    codes = numbered(day, lambda text: book.code(_day_in(text)))

    def digits(start: int, count: int = 2) -> Any:
        return clock.str.slice(start, count).cast(pl.Int32, strict=False).cast(pl.Float64).to_numpy()

    has_seconds = (clock.str.slice(5, 1) == ":").fill_null(False).to_numpy()
    seconds = np.nan_to_num(digits(0) * 3600 + digits(3) * 60) + np.where(has_seconds, digits(6), 0)
    own_clock = np.array(book.labels, float).take(codes) * _DAY + seconds * 1000
    if not (clock.str.len_bytes() > len("00:00:00")).any() and not clock.str.ends_with("Z").any():
        return own_clock, None
    if clock.str.contains(".", literal=True).any():
        own_clock += (
            clock.str.extract(r"\.([0-9]{1,3})").str.pad_end(3, "0").cast(pl.Int32).fill_null(0).to_numpy()
        )
    signs = clock.str.slice(-6, 1).replace_strict({"+": 1.0, "-": -1.0}, default=None).to_numpy()
    offsets = signs * (digits(-5) * 60 + digits(-2)) * 60_000
    return own_clock, np.where(clock.str.ends_with("Z").fill_null(False).to_numpy(), 0.0, offsets)


def _day_in(text: str | None) -> float | None:
    days = possible_dates(dates_by_order(text)) if text and apparent_kind(text) is Kind.DATE else []
    return to_days(days[0]) if len(days) == 1 else None


def clock_series(kind: Kind, held: Array) -> pl.Series:
    """If any instant has an offset, the column is in UTC."""
    milliseconds = pl.Series(instants.milliseconds(ARRAYS, held), nan_to_null=True).cast(pl.Int64)
    if kind is Kind.TIME:
        return (milliseconds * 1_000_000).cast(pl.Time)
    zone = "UTC" if (instants.offset_mark(ARRAYS, held) >= 1).any() else None
    return (milliseconds * 1000).cast(pl.Datetime("us", zone))
