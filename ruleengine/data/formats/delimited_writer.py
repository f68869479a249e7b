"""Writes CSV and TSV."""

from __future__ import annotations

import io
from collections.abc import Collection, Iterable
from functools import partial
from itertools import chain
from typing import IO

import polars as pl

from ruleengine.data.cells import FORMULA_START, SIGNED_NUMBER
from ruleengine.data.options import Dialect
from ruleengine.data.originals import exact_texts
from ruleengine.data.records import escape_formula
from ruleengine.threads import map_ahead


def write_delimited(
    chunks: Iterable[pl.DataFrame], file: IO[bytes], dialect: Dialect, verbatim: Collection[str]
) -> None:
    chunks = iter(chunks)
    if (first := next(chunks, None)) is None:
        return
    names = [[name if name in verbatim else escape_formula(name)] for name in first.columns]
    title = pl.DataFrame(names, orient="col").write_csv(include_header=False, separator=dialect.separator)
    file.write(title.encode("utf-8-sig" if dialect.byte_order_mark else "utf-8"))
    # Python writes the bytes, as Polars would hide a full disk or a closed pipe in an error of its own.
    file.writelines(map_ahead(partial(_lines, dialect, verbatim), chain([first], chunks)))


def _lines(dialect: Dialect, verbatim: Collection[str], chunk: pl.DataFrame) -> bytes:
    columns = [
        cell_texts(series, dialect, series.name in verbatim).alias(str(position))
        for position, series in enumerate(chunk.get_columns())
    ]
    buffer = io.BytesIO()
    pl.DataFrame(columns).write_csv(buffer, include_header=False, separator=dialect.separator)
    return buffer.getvalue()


def cell_texts(series: pl.Series, dialect: Dialect, verbatim: bool = False) -> pl.Series:
    """Unless it is `verbatim`, text that a spreadsheet would run gets an apostrophe before it."""
    texts = exact_texts(series)
    if series.dtype.is_numeric():
        return texts if dialect.decimal == "." else texts.str.replace(".", dialect.decimal, literal=True)
    if verbatim or not (suspect := texts.str.contains(FORMULA_START)).any():
        return texts
    return ("'" + texts).zip_with(suspect & ~texts.str.contains(SIGNED_NUMBER), texts)
