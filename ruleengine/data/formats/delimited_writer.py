"""Writes CSV and TSV."""

from __future__ import annotations

import io
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import IO

import polars as pl

from ruleengine.data.cells import FORMULA_START, SIGNED_NUMBER
from ruleengine.data.options import Dialect
from ruleengine.data.originals import exact_texts
from ruleengine.data.records import escape_formula
from ruleengine.structs import dataclass
from ruleengine.threads import map_ahead


@dataclass(frozen=True)
class JoinedRows:
    """Chunks whose first column holds the cells of several, already joined by the separator. They need no quotes."""

    chunks: Iterator[pl.DataFrame]
    # Of all the result's columns.
    names: list[str]

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return self.chunks


def written_dialect(format: str, dialect: Dialect | None) -> Dialect:
    """TSV has tabs, and CSV commas or semicolons."""
    dialect = dialect or Dialect()
    if format == "tsv":
        return replace(dialect, separator="\t")
    if dialect.separator not in ",;":
        return replace(dialect, separator="," if dialect.decimal == "." else ";")
    return dialect


def write_delimited(
    chunks: Iterable[pl.DataFrame], file: IO[bytes], dialect: Dialect, verbatim: Collection[str]
) -> None:
    rest = iter(chunks)
    if (first := next(rest, None)) is None:
        return
    names = chunks.names if isinstance(chunks, JoinedRows) else first.columns
    titles = [[name if name in verbatim else escape_formula(name)] for name in names]
    header = pl.DataFrame(titles, orient="col").write_csv(include_header=False, separator=dialect.separator)
    file.write(header.encode("utf-8-sig" if dialect.byte_order_mark else "utf-8"))
    lines = partial(_lines, dialect, verbatim, isinstance(chunks, JoinedRows))
    # Python writes the bytes, as Polars would hide a full disk or a closed pipe in an error of its own.
    file.writelines(map_ahead(lines, chain([first], rest)))


def _lines(dialect: Dialect, verbatim: Collection[str], is_joined: bool, chunk: pl.DataFrame) -> bytes:
    joined, others = chunk.get_columns()[:is_joined], chunk.get_columns()[is_joined:]
    columns = [cell_texts(series, dialect, series.name in verbatim) for series in others]
    if is_joined:
        columns = joined + [_quoted(texts, dialect.separator) for texts in columns]
    buffer = io.BytesIO()
    pl.DataFrame({str(position): texts for position, texts in enumerate(columns)}).write_csv(
        buffer, include_header=False, separator=dialect.separator, quote_style="never" if is_joined else None
    )
    return buffer.getvalue()


def _quoted(texts: pl.Series, separator: str) -> pl.Series:
    """As Polars would write them."""
    needs_quotes = texts.str.contains(f'^$|["\\r\\n{separator}]')
    if not needs_quotes.any():
        return texts
    return ('"' + texts.str.replace_all('"', '""', literal=True) + '"').zip_with(needs_quotes, texts)


def cell_texts(series: pl.Series, dialect: Dialect, verbatim: bool = False) -> pl.Series:
    """Unless it is `verbatim`, text that a spreadsheet would run gets an apostrophe before it."""
    texts = exact_texts(series)
    if series.dtype.is_numeric():
        return texts if dialect.decimal == "." else texts.str.replace(".", dialect.decimal, literal=True)
    if verbatim or not (suspect := texts.str.contains(FORMULA_START)).any():
        return texts
    return ("'" + texts).zip_with(suspect & ~texts.str.contains(SIGNED_NUMBER), texts)
