"""Writes workbooks in which text is always text, never a formula, a link or a number."""

from __future__ import annotations

import io
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from typing import IO, Any

import xlsxwriter

from ruleengine.data.cells import cell_text
from ruleengine.data.originals import ABSENT, Formatted, SheetError, exact_text
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.parser import collector_paused

MAX_ROWS, MAX_COLUMNS, MAX_CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_FIRST_YEAR = 1900
_EXACT_BELOW = 10**15
_ERRORS = ("#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!")
_DAY = timedelta(days=1)
_FORMATS = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}


class _AllDigits(float):
    """XlsxWriter formats a number with 16 digits, and a float may need 17."""

    def __format__(self, spec: str) -> str:
        return repr(self).upper().removesuffix(".0")


def write_workbook(file: IO[bytes], sheets: Mapping[str, Iterable[Sequence[object]]]) -> None:
    """Each sheet's first row is its header."""
    # Made in memory, as XlsxWriter reports a full disk twice, and without the file's name.
    packed = io.BytesIO()
    workbook = xlsxwriter.Workbook(packed, {"in_memory": True})
    bold = workbook.add_format({"bold": True})
    style_of = cache(lambda number_format: workbook.add_format({"num_format": number_format}))
    with collector_paused():
        for name, rows in sheets.items():
            _write_sheet(workbook.add_worksheet(_sheet_name(name)), rows, bold, style_of)
        try:
            workbook.close()
        except xlsxwriter.exceptions.FileSizeError:
            raise _too_large(msg("a sheet holds at most 2 GB before it is packed")) from None
    file.write(packed.getbuffer())


def _sheet_name(name: str) -> str:
    """Other programs allow names that Excel does not."""
    return re.sub(r"[\[\]:*?/\\]|^'|'$", "_", name[:31])


def _write_sheet(
    sheet: Any, rows: Iterable[Sequence[object]], bold: Any, style_of: Callable[[str | int], Any]
) -> None:
    sheet.freeze_panes(1, 0)
    for row, cells in enumerate(rows):
        if row == MAX_ROWS or len(cells) > MAX_COLUMNS:
            raise _too_large(
                msg(
                    "a sheet holds at most {max_rows:,} rows and {max_columns:,} columns",
                    max_rows=MAX_ROWS,
                    max_columns=MAX_COLUMNS,
                )
            )
        for column, cell in enumerate(cells):
            if row == 0:
                sheet.set_column(column, column, min(max(len(cell_text(cell)) + 2, 12), 40))
                _write_text(sheet, row, column, cell_text(cell), bold)
            elif type(cell) is str:
                _write_text(sheet, row, column, cell, None)
            elif type(cell) is float and _is_short(cell):
                sheet.write_number(row, column, cell)
            elif isinstance(cell, Formatted):
                _write_cell(sheet, row, column, cell.value, style_of(cell.number_format))
            elif cell is not None and cell is not ABSENT:
                number_format = _FORMATS.get(type(cell))
                _write_cell(sheet, row, column, cell, number_format and style_of(number_format))


def _write_cell(sheet: Any, row: int, column: int, cell: Any, style: Any) -> None:
    """What a workbook would round or shift is written as text."""
    if isinstance(cell, float) and math.isfinite(cell):
        sheet.write_number(row, column, cell if _is_short(cell) else _AllDigits(cell), style)
    elif isinstance(cell, bool):
        sheet.write_boolean(row, column, cell, style)
    elif isinstance(cell, int) and abs(cell) < _EXACT_BELOW:
        sheet.write_number(row, column, cell, style)
    elif isinstance(cell, Decimal) and abs(cell) < _EXACT_BELOW and Decimal(repr(float(cell))) == cell:
        sheet.write_number(row, column, _AllDigits(cell), style)
    elif isinstance(cell, timedelta) and cell.days >= 0 and not cell.microseconds % 1000:
        sheet.write_number(row, column, cell / _DAY, style)
    elif isinstance(cell, date | time) and _fits(cell):
        sheet.write_datetime(row, column, cell, style)
    elif isinstance(cell, SheetError) and cell in _ERRORS:
        # XlsxWriter has no other way to write an error value.
        sheet.write_formula(row, column, f"={cell}", style, cell)
    elif (text := cell_text(cell) if isinstance(cell, list) else exact_text(cell)) is not None:
        _write_text(sheet, row, column, text, style)


def _is_short(number: float) -> bool:
    return -1e9 < number < 1e9 and round(number * 1e6) / 1e6 == number


def _fits(moment: date | time) -> bool:
    """A workbook has no zones, nothing under a millisecond, and no days before 1900."""
    if isinstance(moment, datetime | time) and (moment.tzinfo or moment.microsecond % 1000):
        return False
    return isinstance(moment, time) or (moment.year, moment.month, moment.day) > (_FIRST_YEAR, 1, 1)


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    if len(text) > MAX_CELL_CHARACTERS:
        raise _too_large(
            msg(
                "a cell holds at most {max_cell_characters:,} characters, and one in row {row} has more",
                max_cell_characters=MAX_CELL_CHARACTERS,
                row=row + 1,
            )
        )
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own markup and write it unescaped.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text, style)


def _too_large(message: str) -> RuleError:
    return RuleError(message, hint=msg("write a .csv or .parquet file instead"))
