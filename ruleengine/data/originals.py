"""Cells as a file has them, where one column of a frame cannot hold them: mixed, nested or formatted.

They are Python's own values, with lists and dicts nested as in the file, and the few classes here.
Writers get them as columns of type `Object`.
"""

from __future__ import annotations

import base64
import json
import math
from collections.abc import Sequence
from datetime import datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any, NamedTuple

import polars as pl

from ruleengine.data.cells import cell_text
from ruleengine.data.column_types import as_text
from ruleengine.language.messages import msg


class Absent(Enum):
    """A key that a record does not have, which is not the same as a null."""

    ABSENT = "absent"


ABSENT = Absent.ABSENT


class Formatted(NamedTuple):
    """A workbook's cell, with the code of its number format or the number of a built-in one."""

    value: object
    number_format: str | int


class SheetError(str):
    """A workbook's error value, such as `#N/A`."""


class Unquoted(str):
    """A YAML scalar that was typed without quotes."""


def objects(name: str, cells: Sequence[Any]) -> pl.Series:
    # Polars goes by the first cell, and would unpack an enum or a named tuple.
    return pl.Series(name, [object(), *cells], pl.Object).slice(1)


def python_cells(series: pl.Series) -> list[Any]:
    """A 32-bit float becomes the decimal that it stands for, and nanoseconds, which Python lacks, stay as text."""
    dtype = series.dtype
    if dtype == pl.Float32:
        series = series.cast(pl.String).cast(pl.Float64)
    elif (dtype == pl.Time or getattr(dtype, "time_unit", None) == "ns") and (
        series.to_physical() % 1000 != 0
    ).any():
        series = series.dt.to_string("iso")
    return series.to_list()


def exact_number(text: str) -> int | float | Decimal:
    """A `Decimal` only where a float would round it."""
    if text.lstrip("+-").isdecimal():
        return int(text)
    number = float(text)
    if (len(text) < 16 and 1e-300 < abs(number) < 1e300) or repr(number) == text:
        return number
    try:
        return number if Decimal(repr(number)) == Decimal(text) else Decimal(text)
    except ArithmeticError:
        raise ValueError(msg("the number {text} is out of range", text=text[:40])) from None


def exact_text(value: object) -> str | None:
    """For formats that have no such type. Lists and records are written as JSON."""
    if isinstance(value, str):
        return value
    if value is None or value is ABSENT or value != value:
        return None
    if isinstance(value, list | dict):
        return exact_json(value)
    if isinstance(value, float):
        return repr(value)
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, timedelta):
        hours, rest = divmod(abs(value), timedelta(hours=1))
        return f"{'-' * (value.days < 0)}{hours}{str(rest)[1:]}"
    return str(value) if isinstance(value, datetime | time) else cell_text(value)


def exact_texts(series: pl.Series) -> pl.Series:
    """`as_text`, with nothing left out of times, durations, bytes and originals."""
    if series.dtype == pl.Datetime:
        return as_text(series).str.replace(r"\.0+([+-])", "$1")
    if series.dtype not in (pl.Object, pl.Time, pl.Duration, pl.Binary):
        return as_text(series)
    texts = [cell if type(cell) is str else exact_text(cell) for cell in python_cells(series)]
    return pl.Series(series.name, texts, pl.String)


def exact_json(value: object) -> str:
    try:
        return _ENCODE(value)
    except (TypeError, ValueError):
        pass  # It holds something that `json` cannot write.
    if isinstance(value, list):
        return f"[{','.join(map(exact_json, value))}]"
    if isinstance(value, dict):
        return f"{{{','.join(f'{_ENCODE(str(key))}:{exact_json(inner)}' for key, inner in value.items())}}}"
    if isinstance(value, Decimal):
        return str(value)
    return _ENCODE(None if isinstance(value, float) and math.isnan(value) else exact_text(value))


_ENCODE = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode
