"""Writes JSON and JSON Lines."""

from __future__ import annotations

import io
import json
from collections.abc import Collection, Iterable
from functools import partial
from itertools import groupby
from typing import IO, Any

import polars as pl

from ruleengine.data.column_types import as_text
from ruleengine.data.frames import to_series
from ruleengine.data.nested import items_of, with_items
from ruleengine.data.originals import ABSENT, Absent, exact_json, exact_texts, python_cells
from ruleengine.threads import map_ahead

_SCALARS = {str, int, float, bool, type(None), Absent}
# A struct with only this field holds a value's JSON, or null for a key to leave out.
_ENCODED = pl.Struct({"\0json": pl.String})


def write_json(
    chunks: Iterable[pl.DataFrame], file: IO[bytes], verbatim: Collection[str], *, lines: bool
) -> None:
    """A whole float is written as 2, or as 2.0 in the `verbatim` columns."""
    blocks = map_ahead(partial(_json_lines, verbatim=verbatim), (chunk for chunk in chunks if chunk.height))
    if lines:
        file.writelines(blocks)
        return
    file.write(b"[")
    for number, block in enumerate(blocks):
        file.writelines([b",\n" if number else b"", block[:-1].replace(b"\n", b",\n")])
    file.write(b"]\n")


def encoded(texts: pl.Series) -> pl.Series:
    """A column, or a field at any depth, that is written as these texts of JSON. Null leaves its key out."""
    return texts.to_frame(_ENCODED.fields[0].name).to_struct(texts.name)


def holds_encoded(dtype: Any) -> bool:
    if isinstance(dtype, pl.Struct):
        return dtype == _ENCODED or any(holds_encoded(field.dtype) for field in dtype.fields)
    return isinstance(dtype, pl.List) and holds_encoded(dtype.inner)


def json_texts(series: pl.Series, verbatim: bool) -> pl.Series:
    """Each cell's JSON, or null for a key to leave out."""
    cells, is_json = _prepared(series, verbatim)
    if is_json:
        return cells
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        return (cells.fill_nan(None) if cells.dtype.is_float() else cells).cast(pl.String).fill_null("null")
    records = cells.to_frame("v").to_struct(series.name).struct.json_encode()
    return records.str.strip_prefix('{"v":').str.strip_suffix("}")


def json_values(texts: pl.Series) -> list[Any]:
    """The values that `json_texts` stand for."""
    values = json.loads(f"[{texts.fill_null('null').str.join(',').item()}]")
    for row in texts.is_null().arg_true().to_list():
        values[row] = ABSENT
    return values  # type: ignore[no-any-return]


def _json_lines(chunk: pl.DataFrame, verbatim: Collection[str]) -> bytes:
    columns, buffer = [_prepared(series, series.name in verbatim) for series in chunk], io.BytesIO()
    if any(is_json for _, is_json in columns):
        _records(columns).to_frame().write_csv(buffer, include_header=False, quote_style="never")
    else:
        pl.DataFrame([series for series, _ in columns]).write_ndjson(buffer)
    return buffer.getvalue()


def _records(columns: list[tuple[pl.Series, bool]]) -> pl.Series:
    """Polars writes each run of columns that it spells as we would, and the pieces are joined."""
    pieces: list[pl.Series] = []
    members = []
    for is_json, run in groupby(columns, lambda column: column[1]):
        own = [series for series, _ in run]
        if not is_json:
            records = pl.DataFrame(own).to_struct().struct.json_encode()
            own = [records.str.strip_prefix("{").str.strip_suffix("}")]
        for series in own:
            piece = pl.col(str(len(pieces)))
            members.append(pl.lit(f"{exact_json(series.name)}:") + piece if is_json else piece)
            pieces.append(series)
    frame = pl.DataFrame({str(number): piece for number, piece in enumerate(pieces)})
    inside = pl.concat_str(members, separator=",", ignore_nulls=True)
    return frame.select(pl.concat_str(pl.lit("{"), inside, pl.lit("}"))).to_series()


def _prepared(series: pl.Series, verbatim: bool) -> tuple[pl.Series, bool]:
    """The column, and whether it now holds each cell's JSON, with null for a key to leave out.

    Polars would quote a decimal, write null for infinity, fail on bytes, and spell times its own way.
    """
    dtype = series.dtype
    if dtype == _ENCODED:
        return series.struct.unnest().to_series().alias(series.name), True
    is_odd = dtype.is_nested() and any(
        name in str(dtype) for name in ("Binary", "Decimal", "Time", "Duration", "time_zone='")
    )
    has_plain_floats = dtype in (pl.List, pl.Struct) and not verbatim and "Float" in str(dtype)
    if holds_encoded(dtype) or (has_plain_floats and not is_odd):
        return _nested_texts(series, verbatim).alias(series.name), True
    if dtype == pl.Object or is_odd or (dtype.is_float() and series.is_infinite().any()):
        cells = python_cells(series)
        if dtype.is_float() and not verbatim:
            cells = [int(cell) if cell is not None and cell.is_integer() else cell for cell in cells]
        return _of_python_cells(cells).alias(series.name), True
    if dtype.is_decimal() or (dtype.is_float() and not verbatim and (series % 1 == 0).any()):
        return as_text(to_series(series, series.name)).fill_null("null"), True
    is_native = dtype.is_numeric() or dtype == pl.Boolean or dtype.is_nested()
    return series if is_native else exact_texts(series), False


def _nested_texts(series: pl.Series, verbatim: bool) -> pl.Series:
    if series.dtype == pl.List:
        texts = with_items(series, json_texts(items_of(series), verbatim))
        return ("[" + texts.list.join(",") + "]").fill_null("null")
    records = _records([_prepared(field, verbatim) for field in series.struct.unnest()])
    return records.set(series.is_null(), "null") if series.has_nulls() else records


def _of_python_cells(cells: list[Any]) -> pl.Series:
    if cells and set(map(type, cells)) <= _SCALARS:
        # One call for the whole column is several times as fast. No scalar is spelled `[]`.
        text = json.dumps(cells, ensure_ascii=False, separators=("\n", ":"), default=lambda _: [])
        texts = pl.Series([text[1:-1]]).str.split("\n").explode()
        return texts.replace({"[]": None, "NaN": "null", "Infinity": '"inf"', "-Infinity": '"-inf"'})
    return pl.Series([None if cell is ABSENT else exact_json(cell) for cell in cells], dtype=pl.String)
