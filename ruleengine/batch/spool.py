"""Frames put aside in order, on disk once they are many."""

from __future__ import annotations

import io
import tempfile
from collections.abc import Iterator

import polars as pl

_BYTES_IN_MEMORY = 32 * 2**20


class Spool:
    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY, prefix="ruleengine-")  # noqa: SIM115
        self._sizes: list[int] = []

    def add(self, frame: pl.DataFrame) -> None:
        buffer = io.BytesIO()
        frame.write_ipc(buffer, compression="lz4")
        try:
            self._sizes.append(self._file.write(buffer.getbuffer()))
        except OSError as error:
            error.filename = tempfile.gettempdir()
            raise

    def __iter__(self) -> Iterator[pl.DataFrame]:
        start = 0
        for size in self._sizes:
            self._file.seek(start)
            yield pl.read_ipc(self._file.read(size))
            start += size

    def close(self) -> None:
        self._file.close()
