"""The sheets of an .xls file."""

from __future__ import annotations

import io
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import xlrd

from ruleengine.importers.tables.workbooks.grid import Grid, Look, Run, Tab

_DOUBLE_LINE = 6


def xls_tabs(content: bytes) -> Iterator[Tab]:
    book = xlrd.open_workbook(
        file_contents=content, formatting_info=True, on_demand=True, ragged_rows=True, logfile=io.StringIO()
    )
    for index, name in enumerate(book.sheet_names()):
        yield Tab(name, not book.sheet_by_index(index).visibility, partial(_fill, book, index))
        book.unload_sheet(index)


def _fill(book: Any, index: int, grid: Grid) -> None:
    sheet = book.sheet_by_index(index)
    for row in range(sheet.nrows):
        grid.count(sheet.row_len(row))
        for position, cell in enumerate(sheet.row(row)):
            style = book.xf_list[cell.xf_index]
            doubles = [
                getattr(style.border, f"{side}_line_style") == _DOUBLE_LINE for side in Look._fields[:4]
            ]
            look = Look._make([*doubles, *_marks(book, style.font_index)])
            if changes := sheet.rich_text_runlist_map.get((row, position)):
                grid.runs[row + 1, position] = _runs(book, cell.value, [(0, style.font_index), *changes])
            if cell.ctype == xlrd.XL_CELL_ERROR:
                grid.faulty.append((row + 1, position))
            number_format = book.format_map[style.format_key].format_str or ""
            grid.put((row + 1, position), _value(cell, book.datemode), look, number_format)
    grid.merged += [((top + 1, left), (stop, end - 1)) for top, stop, left, end in sheet.merged_cells]
    grid.hidden_rows.update(row + 1 for row, info in sheet.rowinfo_map.items() if info.hidden)
    grid.hidden_columns.update(column for column, info in sheet.colinfo_map.items() if info.hidden)


def _marks(book: Any, font: int) -> tuple[bool, bool]:
    return bool(book.font_list[font].struck_out), bool(book.font_list[font].underline_type)


def _runs(book: Any, text: str, changes: list[tuple[int, int]]) -> list[Run]:
    """Each change is a place in the text, and the font from there on."""
    return [
        (text[start:end], Look(False, False, False, False, *_marks(book, font)))
        for (start, font), (end, _) in pairwise([*changes, (len(text), 0)])
        if start < end
    ]


def _value(cell: Any, datemode: int) -> object:
    if cell.ctype == xlrd.XL_CELL_DATE:
        moment = xlrd.xldate_as_datetime(cell.value, datemode)
        return moment.time() if cell.value < 1 else moment
    if cell.ctype == xlrd.XL_CELL_NUMBER:
        # The sheet shows 15 digits. The rest are the noise of its arithmetic.
        return float(f"{cell.value:.15g}")
    return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value
