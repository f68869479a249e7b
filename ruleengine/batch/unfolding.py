"""Nested cases for a reader at a terminal: each list of items becomes a table under that of its cases."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from ruleengine.data.originals import ABSENT, exact_text
from ruleengine.data.records import printable, table_text
from ruleengine.data.write import ROWS_ALIGNED_TOGETHER


def unfolded_text(chunk: pl.DataFrame, first: int) -> Iterator[str]:
    """A list's cell shows its length. Items name their case by its place, counted from `first`."""
    for start in range(0, chunk.height or 1, ROWS_ALIGNED_TOGETHER):
        records = chunk.slice(start, ROWS_ALIGNED_TOGETHER).to_dicts()
        labels = [str(first + start + at) for at in range(len(records))]
        yield from _tables("", chunk.columns, labels, records)


def _tables(
    title: str, names: Sequence[str], labels: list[str], records: list[dict[str, Any]]
) -> Iterator[str]:
    lists = [name for name in names if any(_are_items(record.get(name)) for record in records)]
    rows = (
        [label, *(_shown(each.get(name)) for name in names)]
        for label, each in zip(labels, records, strict=True)
    )
    yield (f"\n{printable(title)}\n" if title else "") + table_text(["#", *names], rows)
    for name in lists:
        own = (
            (label, each[name])
            for label, each in zip(labels, records, strict=True)
            if _are_items(each.get(name))
        )
        items = {f"{label}[{place}]": item for label, cell in own for place, item in enumerate(cell, 1)}
        keys = list({key: None for item in items.values() for key in item})
        yield from _tables(f"{title}.{name}" if title else name, keys, list(items), list(items.values()))


def _are_items(cell: Any) -> bool:
    return isinstance(cell, list) and bool(cell) and all(isinstance(item, dict) for item in cell)


def _shown(cell: Any) -> object:
    if _are_items(cell):
        return len(cell)
    return None if cell is ABSENT else exact_text(cell) if isinstance(cell, dict) else cell
