"""Temporary storage for chunks: in memory at first, and on disk once they are many."""

from __future__ import annotations

import io
import pickle
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from threading import Lock
from typing import IO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ruleengine.data.column_types import cast_to, common_type
from ruleengine.data.document import Chunk, Originals
from ruleengine.data.originals import objects

_BYTES_IN_MEMORY = 32 * 2**20
# Parquet is the quicker for many rows, but only Arrow keeps every type as it is.
_ROWS_WORTH_PARQUET = 30_000
_PLAIN_TYPES = (pl.String, pl.Int64, pl.Float64, pl.Boolean)


class Spool:
    """Threads may add to it and read it at once. Its file has no name, and goes when it does."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY, prefix="ruleengine-")  # noqa: SIM115
        self.close = weakref.finalize(self, _discard, self._file)
        self._starts: list[int] = []
        self._lock = Lock()

    def add(self, chunk: Chunk) -> int:
        """Stores a chunk, whose originals must be the same for every format, and gives its number."""
        cells = io.BytesIO()
        held = {series.name: series.to_list() for series in chunk.cells if series.dtype == pl.Object}
        blanks = [pl.repeat(None, chunk.cells.height, eager=True).alias(name) for name in held]
        frame = chunk.cells.with_columns(blanks) if held else chunk.cells
        if frame.height >= _ROWS_WORTH_PARQUET and all(dtype in _PLAIN_TYPES for dtype in frame.dtypes):
            frame.write_parquet(cells, compression="lz4", statistics=False)
        else:
            frame.rechunk().write_ipc(cells, compression="lz4")
        stored = (cells.getvalue(), held, chunk.positions, chunk.faults, pickle.dumps(chunk.originals("")))
        with self._lock:
            try:
                self._starts.append(self._file.seek(0, io.SEEK_END))
                pickle.dump(stored, self._file)
                self._file.flush()
            except OSError as error:
                error.filename = tempfile.gettempdir()
                raise
            return len(self._starts) - 1

    @property
    def count(self) -> int:
        return len(self._starts)

    def __iter__(self) -> Iterator[Chunk]:
        return map(self.chunk, range(self.count))

    def chunk(self, number: int) -> Chunk:
        with self._lock:
            self._file.seek(self._starts[number])
            cells, held, positions, faults, originals = pickle.load(self._file)
        frame = pl.read_parquet(cells) if cells.startswith(b"PAR1") else pl.read_ipc(cells)
        if held:
            frame = frame.with_columns(objects(*column) for column in held.items())
        return Chunk(frame, positions, faults, _unpickling(originals))


class Partitions:
    """Rows that come in any order, spooled by the number of their partition and read a partition at a time."""

    def __init__(self) -> None:
        self._spool = Spool()
        self._chunks: dict[int, list[int]] = defaultdict(list)
        self._no_rows: pl.DataFrame | None = None

    def __bool__(self) -> bool:
        return self._no_rows is not None

    def add(self, rows: pl.DataFrame, partitions: NDArray[np.intp]) -> None:
        self._no_rows = pl.DataFrame(pl.Series(each.name, dtype=each.dtype) for each in rows)
        order = np.argsort(partitions, kind="stable")
        for own in np.split(order, np.flatnonzero(np.diff(partitions[order])) + 1) if len(order) else ():
            number = self._spool.add(Chunk(rows if len(own) == len(order) else rows[own], ()))
            self._chunks[int(partitions[own[0]])].append(number)

    def take(self, partition: int) -> pl.DataFrame:
        """Its rows in the order in which they came."""
        assert self._no_rows is not None
        parts = [self._spool.chunk(number).cells for number in self._chunks[partition]] or [self._no_rows]
        return pl.DataFrame(_end_to_end([part[name] for part in parts]) for name in parts[0].columns)


def _end_to_end(parts: list[pl.Series]) -> pl.Series:
    types = [part.dtype for part in parts]
    if pl.Object in types:
        return objects(parts[0].name, [cell for part in parts for cell in part.to_list()])
    dtype = reduce(common_type, types)
    return pl.concat([cast_to(part, dtype) for part in parts], rechunk=True)


def _unpickling(originals: bytes) -> Originals:
    return lambda _: pickle.loads(originals)


def _discard(file: IO[bytes]) -> None:
    # On a full disk, closing tries the failed write again.
    with suppress(OSError):
        file.close()
