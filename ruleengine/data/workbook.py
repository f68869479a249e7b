"""Writes workbooks in which text is always text, never a formula, a link or a number.

XlsxWriter makes the workbook, with its sheets and styles. The rows are written here, as it takes six times as long
over them, and rounds a number to 16 digits.
"""

from __future__ import annotations

import io
import math
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from html import escape
from typing import IO, Any

import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from ruleengine.data.cells import cell_text
from ruleengine.data.originals import ABSENT, Formatted, SheetError, exact_text
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

MAX_ROWS, MAX_COLUMNS, MAX_CELL_CHARACTERS = 1_048_576, 16_384, 32_767
# Past this, a part of the archive needs an extension that not every spreadsheet reads.
_MAX_SHEET_BYTES = 2_000_000_000
_BYTES_IN_MEMORY = 32 * 2**20
_EXACT_BELOW = 10**15
_ERRORS = ("#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!")
_DAY, _DAY_ZERO = timedelta(days=1), datetime(1899, 12, 30)
_FORMATS = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}
# XML cannot hold these characters, so ECMA-376 spells them `_x001B_`, and escapes text that looks like that.
_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
# Style 0 is the plain one, and the number formats follow this.
_BOLD = 1


class _TooLong(Exception):
    pass


def write_workbook(file: IO[bytes], sheets: Mapping[str, Iterable[Sequence[object]]]) -> None:
    """Each sheet's first row is its header."""
    styles: dict[str | int, int] = {}
    # A stream, such as a gzip file, may not let the archive go back to note each part's size.
    packed = io.BytesIO()
    with ExitStack() as stack:
        written = {}
        for name, rows in sheets.items():
            markup = stack.enter_context(
                tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY, prefix="ruleengine-")
            )
            written[name] = _Sheet(markup, rows, styles)
        parts = {f"xl/worksheets/sheet{number}.xml": each for number, each in enumerate(written.values(), 1)}
        empty = stack.enter_context(_without_rows(written, styles))
        archive = stack.enter_context(zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=4))
        for name in empty.namelist():
            with archive.open(name, "w") as part:
                if name in parts:
                    parts[name].write(part, empty.read(name))
                else:
                    part.write(empty.read(name))
    file.write(packed.getbuffer())


def _without_rows(sheets: Mapping[str, _Sheet], number_formats: Iterable[str | int]) -> zipfile.ZipFile:
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as workbook:
        styles = [{"bold": True}, *({"num_format": each} for each in number_formats)]
        formats = list(map(workbook.add_format, styles))
        for name, own in sheets.items():
            # Other programs allow names that Excel does not.
            sheet = workbook.add_worksheet(re.sub(r"[\[\]:*?/\\]|^'|'$", "_", name[:31]))
            sheet.freeze_panes(1, 0)
            for column, width in enumerate(own.widths):
                sheet.set_column(column, column, width)
            # Styles are numbered in the order in which cells first use them.
            for row, format in enumerate(formats):
                sheet.write_blank(row, 0, None, format)
    return zipfile.ZipFile(file)


class _Sheet:
    """The markup of a sheet's rows. `styles` gains the number of each new number format."""

    def __init__(
        self, markup: IO[bytes], rows: Iterable[Sequence[object]], styles: dict[str | int, int]
    ) -> None:
        self._markup, self._styles = markup, styles
        self._text = lru_cache(4096)(_text)
        self._letters: list[str] = []
        self._rows = self._size = 0
        self.widths: list[int] = []
        for cells in rows:
            self._add(cells)

    def write(self, part: IO[bytes], empty: bytes) -> None:
        """Puts the rows in the place of those that the `empty` sheet has."""
        last = f"{self._letters[-1]}{self._rows}" if self._letters else "A1"
        start = re.sub(b'(?<=<dimension ref=")[^"]*', f"A1:{last}".encode(), empty)
        part.write(start.partition(b"<sheetData>")[0] + b"<sheetData>")
        self._markup.seek(0)
        shutil.copyfileobj(self._markup, part)
        part.write(b"</sheetData>" + empty.partition(b"</sheetData>")[2])

    def _add(self, cells: Sequence[object]) -> None:
        self._rows += 1
        if self._rows > MAX_ROWS or len(cells) > MAX_COLUMNS:
            raise _too_large(
                msg(
                    "a sheet holds at most {max_rows:,} rows and {max_columns:,} columns",
                    max_rows=MAX_ROWS,
                    max_columns=MAX_COLUMNS,
                )
            )
        self._letters += map(xl_col_to_name, range(len(self._letters), len(cells)))
        try:
            if self._rows == 1:
                self.widths = [min(max(len(cell_text(cell)) + 2, 12), 40) for cell in cells]
                ends = [f' s="{_BOLD}"{_text(cell_text(cell))}' for cell in cells]
            else:
                ends = list(map(self._cell, cells))
        except _TooLong:
            raise _too_large(
                msg(
                    "a cell holds at most {max_cell_characters:,} characters, and one in row {row} has more",
                    max_cell_characters=MAX_CELL_CHARACTERS,
                    row=self._rows,
                )
            ) from None
        row = str(self._rows)
        filled = [
            f'<c r="{column}{row}"{end}' for column, end in zip(self._letters, ends, strict=False) if end
        ]
        try:
            self._size += self._markup.write(f'<row r="{row}">{"".join(filled)}</row>'.encode())
        except OSError as error:
            error.filename = tempfile.gettempdir()
            raise
        if self._size > _MAX_SHEET_BYTES:
            raise _too_large(msg("a sheet holds at most 2 GB before it is packed"))

    def _cell(self, cell: Any) -> str:
        """A cell's markup after its reference, or nothing if it is empty."""
        if type(cell) is str:
            return self._text(cell)
        if type(cell) is float and math.isfinite(cell):
            return _number(cell)
        if cell is None or cell is ABSENT:
            return ""
        value, number_format = cell if isinstance(cell, Formatted) else (cell, _FORMATS.get(type(cell)))
        markup = _value(value)
        if markup and number_format:
            return f' s="{self._styles.setdefault(number_format, _BOLD + 1 + len(self._styles))}"{markup}'
        return markup


def _value(cell: Any) -> str:
    """What a workbook would round or shift is written as text."""
    if isinstance(cell, bool):
        return f' t="b"><v>{cell:d}</v></c>'
    if (number := _as_number(cell)) is not None:
        return _number(number)
    if isinstance(cell, SheetError) and cell in _ERRORS:
        return f' t="e"><v>{cell}</v></c>'
    text = cell_text(cell) if isinstance(cell, list) else exact_text(cell)
    return "" if text is None else _text(text)


def _as_number(cell: Any) -> float | None:
    """A workbook counts time in days. It has no zones, nothing under a millisecond, and no days before 1900."""
    if isinstance(cell, float):
        return float(cell) if math.isfinite(cell) else None
    if isinstance(cell, int | Decimal):
        is_exact = -_EXACT_BELOW < cell < _EXACT_BELOW and (
            isinstance(cell, int) or Decimal(repr(float(cell))) == cell
        )
        return float(cell) if is_exact else None
    if isinstance(cell, timedelta):
        return cell / _DAY if cell.days >= 0 and not cell.microseconds % 1000 else None
    if isinstance(cell, datetime | time) and (cell.tzinfo or cell.microsecond % 1000):
        return None
    if isinstance(cell, time):
        return (datetime.combine(_DAY_ZERO, cell) - _DAY_ZERO) / _DAY
    if not isinstance(cell, date):
        return None
    span = (cell if isinstance(cell, datetime) else datetime.combine(cell, time.min)) - _DAY_ZERO
    # Workbooks count a 29 February 1900, and their day 1 may also stand for a time alone.
    return span / _DAY if span.days > 60 else (span - _DAY) / _DAY if span.days > 2 else None


def _number(number: float) -> str:
    return f"><v>{repr(number).upper().removesuffix('.0')}</v></c>"


def _text(text: str) -> str:
    # A workbook counts an emoji as two characters.
    if len(text.encode("utf-16-le", "replace")) > 2 * MAX_CELL_CHARACTERS:
        raise _TooLong
    safe = escape(_ESCAPED.sub(lambda found: f"_x{ord(found[0]):04X}_", text), quote=False)
    space = ' xml:space="preserve"' if text != text.strip() else ""
    return f' t="inlineStr"><is><t{space}>{safe}</t></is></c>'


def _too_large(message: str) -> RuleError:
    return RuleError(message, hint=msg("write a .csv or .parquet file instead"))
