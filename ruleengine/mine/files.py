"""Baskets from a file: a basket to a line, or else a table in one of its layouts."""

from __future__ import annotations

import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import polars as pl

from ruleengine.data.document import RawRow
from ruleengine.data.formats.delimited import ragged_cells
from ruleengine.data.header import ROWS_SAMPLED, find_header
from ruleengine.data.options import ReadOptions
from ruleengine.data.read import format_of, iter_rows, read_frame
from ruleengine.data.source import Origin, Source, Upload
from ruleengine.forks import fork_safe
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import fold
from ruleengine.mine.arrays import offsets_of
from ruleengine.mine.baskets import Baskets, from_lists, without_blanks
from ruleengine.mine.layouts import (
    frame_baskets,
    long_baskets,
    merge_spellings,
    names_items,
    packed_baskets,
    text_codes,
    two_layouts,
)
from ruleengine.mine.orders import LayoutOptions

_LINES_SAMPLED = 500
_MOST_TITLE_LINES = 5
_COMMENT = re.compile("[#%] ")


@fork_safe
def file_baskets(origin: Origin, given: LayoutOptions, options: ReadOptions) -> Baskets:
    if origin == "-":
        origin = Upload("standard input", sys.stdin.buffer.read())
    if given.layout in ("auto", "baskets"):
        source = Source(origin, options.encoding)
        rows = iter_rows(source, options)
        sample = list(islice(rows or (), _LINES_SAMPLED))
        if rows is not None and (given.layout == "baskets" or _holds_baskets(sample)):
            if sample and format_of(source) != "xlsx":
                return _line_baskets(_text_rows(source, options.separator), sample, options)
            return _line_baskets(from_lists(cells for _, cells in chain(sample, rows)), sample, options)
    # A long table's other columns do not matter, and its item codes stay as written.
    loaded = read_frame(
        origin, options, lambda names: {} if given.long_columns(names) else dict.fromkeys(names)
    )
    baskets = long_baskets(loaded.written, given)
    if baskets is None:
        loaded = read_frame(origin, options) if given.long_columns(loaded.frame.columns) else loaded
        baskets = frame_baskets(loaded.frame, given)
    return replace(baskets, notes=(*loaded.notes, *baskets.notes))


def file_rows(origin: Origin) -> Iterator[Sequence[object]]:
    """The rows of any data file. In formats that do not mark a header, such as CSV, it comes as the first row."""
    rows = iter_rows(Source(origin), ReadOptions())
    return read_frame(origin).written.iter_rows() if rows is None else (cells for _, cells in rows)


def _holds_baskets(sample: list[RawRow]) -> bool:
    """Whether the lines are baskets: a table has a header, whose names are not among its cells."""
    if sample and LayoutOptions().long_columns(sample[0][1]):
        return False
    filled = [[fold(cell) for cell in cells if cell.strip()] for _, cells in sample]
    if len(sample) < 2 or max(map(len, filled)) == 1:
        return True
    try:
        header = find_header(sample[:ROWS_SAMPLED], "", "line")
    except RuleError:
        header = None
    start = max(0, sum(line <= header.position for line, _ in sample) - 1) if header else 0
    names, body = filled[start], filled[start + 1 :]
    below = set(chain.from_iterable(body))
    recurring = sum(name in below for name in names)
    widths = Counter(len(cells) for _, cells in sample[start:])
    usual = max(widths.values())
    ragged = widths.total() - usual
    if ragged and (recurring or (ragged > 1 and 5 * ragged > widths.total())):
        return True
    if not body or (2 * recurring < len(names) and not all(map(str.isdigit, names))):
        return len(names) * 2 <= max(map(len, body), default=2 * len(names))
    if 2 * sum(len(set(cells)) < len(cells) for cells in body) <= len(body):
        return True
    if header and below <= {"0", "1", *names} and len(set(names)) == len(names):
        return False
    raise two_layouts(
        "baskets", "table", msg("the first line is like the others, but lines repeat their cells")
    )


def _text_rows(source: Source, separator: str | None) -> Baskets:
    sizes = []

    def blocks() -> Iterator[pl.Series]:
        for cells, counts in ragged_cells(source, separator):
            sizes.append(counts.to_numpy())
            yield cells

    return without_blanks(Baskets(*text_codes(blocks()), offsets_of(np.concatenate(sizes))))


def _line_baskets(rows: Baskets, sample: list[RawRow], options: ReadOptions) -> Baskets:
    skipped = _lines_above(sample)
    notes = [
        msg("line {line}: left out, as it is a title or a header", line=line) for line, _ in sample[:skipped]
    ]
    baskets = replace(rows.from_row(skipped), form=msg("baskets (one to a line)"))
    if len(baskets.codes) == len(baskets) > 0:
        lines = pl.Series(baskets.items, dtype=pl.String).gather(baskets.codes)
        baskets = packed_baskets(lines, spaces=options.separator is None)
    else:
        baskets = merge_spellings(baskets)
    return replace(baskets, notes=(*notes, *baskets.notes))


def _lines_above(sample: list[RawRow]) -> int:
    """How many of the first rows are a title, comments or a header. If one holds a basket's item, none is skipped."""
    skipped = 0
    gaps = [row for row in range(1, len(sample)) if sample[row][0] > sample[row - 1][0] + 1]
    if len(gaps) == 1 and gaps[0] <= min(_MOST_TITLE_LINES, len(sample) // 2):
        skipped = gaps[0]
    while skipped + 1 < len(sample) and _COMMENT.match(" ".join(sample[skipped][1])):
        skipped += 1
    if skipped + 1 < len(sample) and names_items(sample[skipped][1]):
        skipped += 1

    def items(rows: list[RawRow]) -> set[str]:
        return {fold(item) for _, cells in rows for cell in cells for item in cell.split(",")} - {""}

    return 0 if items(sample[:skipped]) & items(sample[skipped:]) else skipped
