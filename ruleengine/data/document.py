"""What every format's reader gives: named columns of cells as written, a chunk at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import field
from typing import Any

import polars as pl

from ruleengine.data.options import Dialect
from ruleengine.language.diagnostics import place_in
from ruleengine.structs import dataclass
from ruleengine.threads import one_ahead

_CHUNKS_KEPT = 8
CELLS_PER_CHUNK = 5_000_000
MAX_COLUMNS = 100_000
# Rows times columns, in formats where a small file can stand for a large table.
MAX_CELLS = 200_000_000

# A row's position, as the user sees it, and its cells.
RawRow = tuple[int, list[str]]
# Given a result's format, the columns that `cells` do not hold exactly, as the file has them (see `originals`).
Originals = Callable[[str], Mapping[str, list[Any] | pl.Series]]
# Two more uses of originals, besides the formats: the values that rules read, and columns that only the JSON
# writer will see, which may hold their own JSON.
FOR_RULES, FOR_JSON_WRITER = "rules", "json writer"


@dataclass(frozen=True)
class Chunk:
    """Rows, the position of each in the file, and why any of them cannot be used."""

    cells: pl.DataFrame
    positions: Sequence[int]
    faults: dict[int, str] = field(default_factory=dict)
    originals: Originals = lambda _: {}

    def slice(self, start: int, stop: int) -> Chunk:
        faults = {row - start: reason for row, reason in self.faults.items() if start <= row < stop}
        return Chunk(
            self.cells.slice(start, stop - start),
            self.positions[start:stop],
            faults,
            lambda format: {name: cells[start:stop] for name, cells in self.originals(format).items()},
        )

    def parts(self, width: int) -> Iterator[Chunk]:
        """Splits the chunk into one or more parts that each fit in memory once they have this many columns."""
        step = rows_per_chunk(width)
        return (self.slice(start, start + step) for start in range(0, len(self.positions) or 1, step))


@dataclass()
class Document:
    name: str
    unit: str
    schema: pl.Schema
    # Gives at least one chunk, each time that it is called.
    chunks: Callable[[], Iterator[Chunk]]
    dialect: Dialect | None = None
    notes: list[str] = field(default_factory=list)
    format: str = "csv"
    # The number of the first row. A row of units is no row of data, so it is 0.
    first_number: int = 1
    # The format says which columns are text, and has its own mark for a missing cell.
    typed: bool = False
    # The format has no numbers of its own.
    only_text: bool = False
    # A decimal point is usual in this format.
    point_expected: bool = True
    # Which of `,?%` a cell may hold. One search of a file's bytes can spare many of its columns.
    signs: Callable[[], str] = lambda: ",?%"
    # Each row's own line, in pieces, once a whole reading has shown that the lines are just cells and separators.
    plain_lines: Callable[[], Iterator[pl.Series]] | None = None
    # Its last row is one of totals, which the chunks leave out.
    has_totals: bool = False
    # The column to predict and those not to learn from, where the file says.
    target: str | None = None
    ignored: tuple[str, ...] = ()

    def place(self, position: int) -> str:
        return place_in(self.name, self.unit, position)


def rows_per_chunk(width: int) -> int:
    return max(1, CELLS_PER_CHUNK // max(1, width))


def of_one_chunk(name: str, unit: str, chunk: Chunk, *, typed: bool = False) -> Document:
    return Document(name, unit, chunk.cells.schema, lambda: iter([chunk]), typed=typed)


def first_rows(document: Document, count: int) -> Iterator[Chunk]:
    for chunk in document.chunks():
        yield chunk.slice(0, count)
        count -= chunk.cells.height
        if count <= 0:
            return


def searchable(block: bytes) -> pl.Series:
    """A block of UTF-8 as one cell, which Polars scans many times faster than `re` would."""
    return pl.Series([block]).cast(pl.String)


def matches(text: pl.Series, pattern: str) -> bool:
    return bool(text.str.contains(pattern).item())


def kept_if_small(chunks: Callable[[], Iterator[Chunk]]) -> Callable[[], Iterator[Chunk]]:
    """A file of a few chunks is parsed once, however often it is read. A longer one is parsed a chunk ahead."""
    kept: list[Chunk] = []

    def read() -> Iterator[Chunk]:
        if kept:
            yield from kept
            return
        seen: list[Chunk] = []
        cells = 0
        for count, chunk in enumerate(one_ahead(chunks()), 1):
            cells += chunk.cells.height * chunk.cells.width
            seen = [*seen, chunk] if count <= _CHUNKS_KEPT and cells <= CELLS_PER_CHUNK else []
            yield chunk
        kept[:] = seen

    return read
