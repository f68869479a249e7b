"""Parquet, a batch of rows at a time."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, cast

import polars as pl

from ruleengine.data.document import Chunk, Document, kept_if_small
from ruleengine.data.names import check_names
from ruleengine.data.source import Source
from ruleengine.language.diagnostics import RuleError

CELLS_PER_CHUNK = 5_000_000


def read_parquet(source: Source) -> Document:
    content = source.unpacked()

    def scan() -> pl.LazyFrame:
        # An absolute path is never taken for a web address.
        opened = io.BytesIO(content) if isinstance(content, bytes) else os.path.abspath(content)
        return pl.scan_parquet(opened, glob=False, hive_partitioning=False)

    with _as_rule_error(source):
        schema = scan().collect_schema()
        rows = scan().select(pl.len()).collect().item()
    check_names(schema.names(), source.name)
    step = max(1, CELLS_PER_CHUNK // max(1, len(schema)))

    def chunks() -> Iterator[Chunk]:
        for start in range(0, max(rows, 1), step):
            with _as_rule_error(source):
                cells = scan().slice(start, step).collect()
            yield Chunk(cells, range(start + 1, start + 1 + cells.height))

    return Document(source.name, "row", schema, kept_if_small(chunks), typed=True)


def write_parquet(chunks: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    """Polars cannot append to a file, so each chunk waits in one of its own until they are joined."""
    with TemporaryDirectory(prefix="ruleengine-") as folder:
        parts = []
        for number, chunk in enumerate(chunks):
            buffer = io.BytesIO()
            chunk.write_parquet(buffer, compression="lz4")
            parts.append(Path(folder, f"{number}.parquet"))
            parts[-1].write_bytes(buffer.getbuffer())
        sink = _Sink(file)
        try:
            pl.scan_parquet(parts, glob=False).sink_parquet(cast(IO[bytes], sink))
        except (pl.exceptions.PolarsError, OSError) as error:
            raise sink.failure or error from None


class _Sink(io.RawIOBase):
    """Keeps the system's own error, such as a full disk, which Polars would replace."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.failure: OSError | None = None

    def write(self, data: Any) -> int:
        try:
            return self._file.write(data)
        except OSError as error:
            self.failure = error
            raise


@contextmanager
def _as_rule_error(source: Source) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise RuleError(f"this is not a sound Parquet file ({reason})", place=source.name) from None
