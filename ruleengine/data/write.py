"""Writes a table in any format. It may come in chunks, which all have the same columns."""

from __future__ import annotations

import gzip
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import IO, NamedTuple, cast

import polars as pl

from ruleengine.atomic import replacing
from ruleengine.data.names import free_name
from ruleengine.data.options import Dialect, extension
from ruleengine.data.originals import exact_json, exact_texts, python_cells
from ruleengine.data.records import table_text
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

ROWS_ALIGNED_TOGETHER = 10_000
# The types whose cells Python would show as something else.
_SPELLED_FIRST = (pl.Object, pl.Float32, pl.Binary, pl.Duration)


def write_file(
    chunks: Iterable[pl.DataFrame],
    path: str | os.PathLike[str],
    format: str,
    dialect: Dialect | None = None,
    verbatim: Collection[str] = (),
) -> None:
    """Writes the whole file or none of it."""
    with whole_file(path) as file:
        write_stream(chunks, file, format, dialect, verbatim)


class Output(NamedTuple):
    chunks: Iterable[pl.DataFrame]
    dialect: Dialect | None
    verbatim: Collection[str]


def path_beside(path: str | os.PathLike[str], name: str) -> str:
    """`result.lines.csv` for `result.csv`."""
    whole, ending = os.fspath(path), extension(path)
    at = whole.lower().rindex(ending) if ending else len(whole)
    return whole[:at] + "." + re.sub(r"[^\w -]", "_", name) + whole[at:]


def write_tables(
    file: IO[bytes], path: str, format: str, main: Output, others: Mapping[str, Output], files: ExitStack
) -> None:
    """`file` is open for `path`. The `others` are sheets of a workbook, or files beside it that `files` puts in place."""
    if format == "xlsx" and others:
        from ruleengine.data.workbook import write_workbook

        title = free_name((main.dialect and main.dialect.sheet) or "data", others)
        write_workbook(
            file, {name: rows_with_header(each.chunks) for name, each in {title: main, **others}.items()}
        )
    else:
        write_stream(main.chunks, file, format, main.dialect, main.verbatim)
        for name, table in others.items():
            beside = path_beside(path, name)
            write_tables(files.enter_context(whole_file(beside)), beside, format, table, {}, files)
    file.flush()


@contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that appears at `path` only if the block ends well, packed if its name ends in `.gz`."""
    with replacing(path) as scratch, open(scratch, "wb") as file:
        if os.fspath(path).lower().endswith(".gz"):
            with gzip.GzipFile("", "wb", compresslevel=4, fileobj=file, mtime=0) as packed:
                yield cast(IO[bytes], packed)
        else:
            yield file


def write_stream(
    chunks: Iterable[pl.DataFrame],
    file: IO[bytes],
    format: str,
    dialect: Dialect | None = None,
    verbatim: Collection[str] = (),
) -> None:
    """Outside the `verbatim` columns, CSV escapes text that a spreadsheet would run, JSON and YAML write 2.0
    as 2, and ARFF lists the values of text.
    """
    match format:
        case "csv" | "tsv":
            from ruleengine.data.formats.delimited_writer import write_delimited, written_dialect

            write_delimited(chunks, file, written_dialect(format, dialect), set(verbatim))
        case "json" | "jsonl":
            from ruleengine.data.formats.json_writer import write_json

            write_json(chunks, file, set(verbatim), lines=format == "jsonl")
        case "yaml":
            from ruleengine.data.formats.yaml import write_yaml

            write_yaml(chunks, file, set(verbatim))
        case "arff":
            from ruleengine.data.formats.arff import write_arff

            write_arff(chunks, file, set(verbatim))
        case "parquet":
            from ruleengine.data.formats.parquet import write_parquet

            write_parquet(chunks, file)
        case "xlsx":
            from ruleengine.data.workbook import write_workbook

            write_workbook(file, {(dialect and dialect.sheet) or "data": rows_with_header(chunks)})
        case "table":
            for chunk in chunks:
                chunk = chunk.with_columns(
                    exact_texts(each) for each in chunk if each.dtype in _SPELLED_FIRST
                )
                for start in range(0, max(chunk.height, 1), ROWS_ALIGNED_TOGETHER):
                    file.write(
                        table_text(chunk.columns, chunk.slice(start, ROWS_ALIGNED_TOGETHER).rows()).encode()
                    )
        case _:
            raise RuleError(msg("there is no format {format}", format=format))


def rows_with_header(chunks: Iterable[pl.DataFrame]) -> Iterator[Sequence[object]]:
    for number, chunk in enumerate(chunks):
        if number == 0:
            yield chunk.columns
        yield from zip(*map(_sheet_cells, chunk), strict=True)


def _sheet_cells(series: pl.Series) -> list[object]:
    """A list of conclusions is written as `a; b`, and one that a file gave as JSON."""
    cells = python_cells(series)
    if series.dtype != pl.Object:
        return cells
    return [exact_json(cell) if type(cell) is list else cell for cell in cells]
