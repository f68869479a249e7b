"""Measures a workbook before it is loaded. A sheet becomes a full rectangle, so one stray cell can fill memory."""

from __future__ import annotations

import zipfile

import polars as pl

from ruleengine.data.formats.excel_parts import column_number
from ruleengine.data.source import Source
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

MAX_SHEET_CELLS = 50_000_000

# The start of a cell that has content; one that is only formatted takes no room.
_FILLED = r"<(?:\w+:)?c(?:\s[^<>]*[^<>/])?>"


def check_size(archive: zipfile.ZipFile, source: Source) -> None:
    source.check_unpacked(sum(part.file_size for part in archive.infolist()))
    for part in archive.infolist():
        content = archive.read(part)
        markup = pl.Series([content.decode(errors="ignore") if b"sheetData" in content else ""])
        if not _is_surely_small(markup) and _extent(markup) > MAX_SHEET_CELLS:
            raise RuleError(
                msg(
                    "a sheet spans more than the limit of {max_sheet_cells:,} cells",
                    max_sheet_cells=MAX_SHEET_CELLS,
                ),
                place=source.name,
                hint=msg("delete any stray cell far from the table; Ctrl+End goes to the last"),
            )


def _is_surely_small(markup: pl.Series) -> bool:
    """Whether every cell says that it is in columns A to Z and under row 1,000,000, which is quick to tell."""
    patterns = r"c[\s>/]", r'c r="[A-Z][0-9]{1,6}"'
    cells, near = (markup.str.count_matches(f"[<:]{pattern}").item() for pattern in patterns)
    return bool(cells == near)


def _extent(markup: pl.Series) -> int:
    """By the last cell of each row. Programs that add cells do not all update the extent that a sheet states."""
    rows = markup.str.split("row>").explode()
    rows = rows.filter(rows.str.contains(_FILLED))
    cells = rows.str.extract_all(_FILLED)
    # References are optional. Without them, cells follow each other.
    letters = cells.list.last().str.extract(r"""\sr=["']([A-Z]{1,9})""").drop_nulls().unique()
    width = max([0, *cells.list.len().unique(), *(column_number(each.encode()) for each in letters)])
    numbers = pl.concat([rows, cells.list.last()]).str.extract(r"""\sr=["'][A-Z]*([0-9]{1,18})""")
    return int(width * max([len(rows), *numbers.cast(pl.Int64).drop_nulls().top_k(1)]))
