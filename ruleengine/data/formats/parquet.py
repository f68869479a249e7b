"""Parquet, a batch of rows at a time."""

from __future__ import annotations

import base64
import binascii
import io
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import chain
from threading import Lock
from typing import IO, Any, cast

import polars as pl
from polars.io.plugins import register_io_source

from ruleengine.data.document import Chunk, Document, kept_if_small, rows_per_chunk
from ruleengine.data.frames import to_series
from ruleengine.data.names import check_names
from ruleengine.data.shapes import Shape, in_type
from ruleengine.data.source import Source
from ruleengine.data.spool import Spool
from ruleengine.data.zones import OffsetsAllowed, offset_of
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

BYTES_PER_CHUNK = 2**26
# Polars 1 reads 96-bit timestamps only as nanoseconds, which end in 2262.
READS_FAR_DAYS = not pl.__version__.startswith("1.")
_FIRST_ROWS = 1000
# How Arrow's schema stores the name of a zone such as +05:30: its length, and then its text.
_OFFSET = re.compile(rb"[\x05\x06]\0\0\0[+-][0-9]{2}:?[0-9]{2}\0")


def read_parquet(source: Source) -> Document:
    content = source.unpacked()

    def opened() -> IO[bytes] | str:
        # An absolute path is never taken for a web address.
        return io.BytesIO(content) if isinstance(content, bytes) else os.path.abspath(content)

    def scan(schema: pl.Schema | None = None) -> pl.LazyFrame:
        # Without `low_memory`, a slice costs as much memory as its whole row group.
        return pl.scan_parquet(opened(), glob=False, hive_partitioning=False, low_memory=True, schema=schema)

    with _as_rule_error(source):
        arrow_schema = base64.b64decode(pl.read_parquet_metadata(opened()).get("ARROW:schema", ""))
        offsets = OffsetsAllowed() if _OFFSET.search(arrow_schema) else None
        schema = _stored_schema(scan)
        rows = scan().select(pl.len()).collect().item()
        if not (READS_FAR_DAYS or arrow_schema) and _may_have_overflowed(scan()):
            raise RuleError(
                msg("this version of Polars may misread the timestamps of this file"),
                place=source.name,
                hint=msg("upgrade to Polars 2"),
            )
    check_names(schema.names(), source.name)

    def chunks() -> Iterator[Chunk]:
        start, step = 0, min(_FIRST_ROWS, rows_per_chunk(len(schema)))
        while True:
            with _as_rule_error(source):
                cells = scan(schema).slice(start, step).collect()
            positions = range(start + 1, start + 1 + cells.height)
            yield Chunk(_without_offsets(cells), positions, {}, partial(_with_offsets, cells, offsets))
            start += step
            if start >= rows:
                return
            step = _rows_that_fit(cells)

    types = _without_offsets(schema.to_frame()).schema
    return Document(source.name, "row", types, kept_if_small(chunks), typed=True)


def _stored_schema(scan: Callable[[pl.Schema | None], pl.LazyFrame]) -> pl.Schema:
    """Polars takes Spark's 96-bit timestamps for nanoseconds, which end in 2262."""
    schema = scan(None).collect_schema()
    for name, dtype in list(schema.items()):
        if (coarser := _in_microseconds(dtype)) == dtype:
            continue
        wider = pl.Schema({**schema, name: coarser})
        column = pl.nth(schema.names().index(name))
        try:
            # Only such a timestamp can be read in either unit.
            scan(wider).select(column).head(1).collect()
        except pl.exceptions.SchemaError:
            continue
        finer = column.dt.nanosecond() % 1000 != 0
        needs_nanoseconds = (
            dtype == pl.Datetime
            and scan(wider)
            .select(column.dt.year().is_between(1678, 2261).all())
            .collect(engine="streaming")
            .item()
            and scan(schema).select(finer.any()).collect(engine="streaming").item()
        )
        schema = schema if needs_nanoseconds else wider
    return schema


def _may_have_overflowed(table: pl.LazyFrame) -> bool:
    """Spark writes whole microseconds and no Arrow schema, and an overflow leaves finer digits."""
    finer = [
        (moments.dt.nanosecond() % 1000 != 0).any()
        for number, dtype in enumerate(table.collect_schema().dtypes())
        for moments in _nanosecond_timestamps(pl.nth(number), dtype)
    ]
    return any(table.select(each).collect().item() for each in finer)


def _nanosecond_timestamps(cells: pl.Expr, dtype: Any) -> Iterator[pl.Expr]:
    if isinstance(dtype, pl.List):
        yield from _nanosecond_timestamps(cells.explode(), dtype.inner)
    elif isinstance(dtype, pl.Struct):
        for number, field in enumerate(dtype.fields):
            yield from _nanosecond_timestamps(cells.struct[number], field.dtype)
    elif dtype == pl.Datetime("ns"):
        yield cells


def _in_microseconds(dtype: Any) -> Any:
    return _changed_inside(dtype, lambda own: pl.Datetime("us") if own == pl.Datetime("ns") else own)


def _in_utc(dtype: Any) -> Any:
    return _changed_inside(dtype, lambda own: pl.Datetime(own.time_unit, "UTC") if offset_of(own) else own)


def _changed_inside(dtype: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(dtype, pl.List):
        return pl.List(_changed_inside(dtype.inner, change))
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _changed_inside(field.dtype, change) for field in dtype.fields})
    return change(dtype)


def _at_offsets(cells: pl.DataFrame) -> list[pl.Series]:
    return [series for series in cells if _in_utc(series.dtype) != series.dtype]


def _without_offsets(cells: pl.DataFrame) -> pl.DataFrame:
    """A column gets its wall clock, as from any other table. Inside lists and structs, a moment is in UTC."""
    columns = [
        each.cast(_in_utc(each.dtype)) if each.dtype.is_nested() else to_series(each, each.name)
        for each in _at_offsets(cells)
    ]
    return cells.with_columns(columns) if columns else cells


def _with_offsets(
    cells: pl.DataFrame, _: OffsetsAllowed | None, format: str
) -> dict[str, list[Any] | pl.Series]:
    """The second argument keeps offsets allowed for as long as their chunk lives."""
    return {each.name: each if format == "parquet" else each.to_list() for each in _at_offsets(cells)}


def write_parquet(chunks: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    """Polars cannot append to a file, so it draws the chunks itself."""
    chunks = iter(chunks)
    first = next(chunks)
    if pl.Object in first.dtypes:
        with closing(Spool()) as spool:
            write_parquet(_with_types(chain([first], chunks), spool), file)
        return
    relay = _Relay(chain([first], chunks), file)
    # Polars calls this unstable, so pyproject.toml admits only the minor versions that were tested.
    table = register_io_source(lambda *_: relay.chunks(), schema=first.schema)
    try:
        table.sink_parquet(cast(IO[bytes], relay), row_group_size=_rows_that_fit(first))
    finally:
        relay.finish()


def _with_types(chunks: Iterable[pl.DataFrame], spool: Spool) -> Iterator[pl.DataFrame]:
    """Only the whole table tells the type of a column of originals, so its chunks wait in the spool."""
    shapes: dict[str, Shape] = {}
    for chunk in chunks:
        spool.add(Chunk(chunk, range(chunk.height)))
        for series in chunk:
            if series.dtype == pl.Object:
                shapes.setdefault(series.name, Shape()).add(series.to_list())
    for kept in spool:
        yield kept.cells.with_columns(
            in_type(kept.cells[name], shape.dtype) for name, shape in shapes.items()
        )


def _rows_that_fit(sample: pl.DataFrame) -> int:
    by_bytes = int(sample.height * BYTES_PER_CHUNK / (sample.estimated_size() + 1))
    return max(1, min(by_bytes, rows_per_chunk(sample.width)))


class _Relay(io.RawIOBase):
    """Hands chunks to Polars' threads and their bytes to a file. It keeps our errors, which they would replace."""

    def __init__(self, chunks: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
        self._chunks, self._file = chunks, file
        self._failure: BaseException | None = None
        self._drawing = Lock()

    def chunks(self) -> Iterator[pl.DataFrame]:
        try:
            while (chunk := self._next()) is not None:
                yield chunk
        except (Exception, KeyboardInterrupt) as error:
            self._failure = error

    def _next(self) -> pl.DataFrame | None:
        with self._drawing:
            return next(self._chunks, None)

    def write(self, data: Any) -> int:
        try:
            return self._file.write(data)
        except OSError as error:
            self._failure = error
            raise

    def finish(self) -> None:
        """After an interruption, a chunk may still be in the making."""
        with self._drawing:
            self._chunks = iter(())
        if self._failure is not None:
            raise self._failure from None


@contextmanager
def _as_rule_error(source: Source) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, binascii.Error) as error:
        reason = str(error).partition("\n")[0]
        raise RuleError(
            msg("this is not a sound Parquet file ({reason})", reason=reason), place=source.name
        ) from None
