"""Writes JSON and JSON Lines."""

from __future__ import annotations

import io
import json
from collections.abc import Collection, Iterable
from itertools import groupby
from typing import IO, Any

import polars as pl

from ruleengine.data.column_types import as_text
from ruleengine.data.frames import to_series
from ruleengine.data.originals import ABSENT, Absent, exact_json, exact_texts, python_cells

_SCALARS = {str, int, float, bool, type(None), Absent}


def write_json(
    chunks: Iterable[pl.DataFrame], file: IO[bytes], verbatim: Collection[str], *, lines: bool
) -> None:
    """A whole float is written as 2, or as 2.0 in the `verbatim` columns."""
    blocks = (_json_lines(chunk, verbatim) for chunk in chunks if chunk.height)
    if lines:
        file.writelines(blocks)
        return
    file.write(b"[")
    for number, block in enumerate(blocks):
        file.writelines([b",\n" if number else b"", block[:-1].replace(b"\n", b",\n")])
    file.write(b"]\n")


def _json_lines(chunk: pl.DataFrame, verbatim: Collection[str]) -> bytes:
    """Polars writes each run of columns that it spells as we would, and the pieces are joined."""
    columns, buffer = [_prepared(series, series.name in verbatim) for series in chunk], io.BytesIO()
    if not any(is_json for _, is_json in columns):
        pl.DataFrame([series for series, _ in columns]).write_ndjson(buffer)
        return buffer.getvalue()
    pieces = []
    for is_json, run in groupby(columns, lambda column: column[1]):
        if is_json:
            pieces += [f"{exact_json(series.name)}:" + series for series, _ in run]
        else:
            records = pl.DataFrame([series for series, _ in run]).to_struct().struct.json_encode()
            pieces.append(records.str.strip_prefix("{").str.strip_suffix("}"))
    frame = pl.DataFrame({str(number): piece for number, piece in enumerate(pieces)})
    records_of = "{" + pl.concat_str(pl.all(), separator=",", ignore_nulls=True) + "}"
    frame.select(records_of).write_csv(buffer, include_header=False, quote_style="never")
    return buffer.getvalue()


def _prepared(series: pl.Series, verbatim: bool) -> tuple[pl.Series, bool]:
    """The column, and whether it now holds each cell's JSON, with null for a key to leave out.

    Polars would quote a decimal, write null for infinity, fail on bytes, and spell times its own way.
    """
    dtype = series.dtype
    is_odd = dtype.is_nested() and any(
        name in str(dtype) for name in ("Binary", "Decimal", "Time", "Duration", "time_zone='")
    )
    if dtype == pl.Object or is_odd or (dtype.is_float() and series.is_infinite().any()):
        cells = python_cells(series)
        if dtype.is_float() and not verbatim:
            cells = [int(cell) if cell is not None and cell.is_integer() else cell for cell in cells]
        return _encoded(cells).alias(series.name), True
    if dtype.is_decimal() or (dtype.is_float() and not verbatim and (series % 1 == 0).any()):
        return as_text(to_series(series, series.name)).fill_null("null"), True
    if isinstance(dtype, pl.List) and dtype.inner.is_float() and not verbatim:
        items = series.list.eval(pl.element().cast(pl.String).str.strip_suffix(".0").fill_null("null"))
        return ("[" + items.list.join(",") + "]").fill_null("null").alias(series.name), True
    is_native = dtype.is_numeric() or dtype == pl.Boolean or dtype.is_nested()
    return series if is_native else exact_texts(series), False


def _encoded(cells: list[Any]) -> pl.Series:
    if set(map(type, cells)) <= _SCALARS:
        # One call for the whole column is several times as fast. No scalar is spelled `[]`.
        text = json.dumps(cells, ensure_ascii=False, separators=("\n", ":"), default=lambda _: [])
        texts = pl.Series([text[1:-1]]).str.split("\n").explode()
        return texts.replace({"[]": None, "NaN": "null", "Infinity": '"inf"', "-Infinity": '"-inf"'})
    return pl.Series([None if cell is ABSENT else exact_json(cell) for cell in cells], dtype=pl.String)
