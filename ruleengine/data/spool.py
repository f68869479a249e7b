"""Chunks put aside in order, on disk once they are many."""

from __future__ import annotations

import io
import pickle
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import suppress
from threading import Lock
from typing import IO

import polars as pl

from ruleengine.data.document import Chunk, Originals
from ruleengine.data.originals import objects

_BYTES_IN_MEMORY = 32 * 2**20


class Spool:
    """It may be read any number of times, also at once. Its file has no name, and goes when it does."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY, prefix="ruleengine-")  # noqa: SIM115
        self.close = weakref.finalize(self, _discard, self._file)
        self._starts: list[int] = []
        self._lock = Lock()

    def add(self, chunk: Chunk) -> None:
        """Its originals must be the same for every format."""
        cells = io.BytesIO()
        held = {series.name: series.to_list() for series in chunk.cells if series.dtype == pl.Object}
        blanks = [pl.repeat(None, chunk.cells.height, eager=True).alias(name) for name in held]
        chunk.cells.with_columns(blanks).rechunk().write_ipc(cells, compression="lz4")
        originals = pickle.dumps(chunk.originals(""))
        self._starts.append(self._file.tell())
        try:
            pickle.dump((cells.getvalue(), held, chunk.positions, chunk.faults, originals), self._file)
            self._file.flush()
        except OSError as error:
            error.filename = tempfile.gettempdir()
            raise

    def __iter__(self) -> Iterator[Chunk]:
        for start in self._starts:
            with self._lock:
                self._file.seek(start)
                cells, held, positions, faults, originals = pickle.load(self._file)
            frame = pl.read_ipc(cells).with_columns(objects(*column) for column in held.items())
            yield Chunk(frame, positions, faults, _unpickling(originals))


def _unpickling(originals: bytes) -> Originals:
    return lambda _: pickle.loads(originals)


def _discard(file: IO[bytes]) -> None:
    # On a full disk, closing tries the failed write again.
    with suppress(OSError):
        file.close()
