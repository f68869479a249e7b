"""What the XML of a sheet says of its cells and fastexcel does not: types, formats, formulas and merges."""

from __future__ import annotations

import re
import zipfile
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import Any

import polars as pl

from ruleengine.data.formats.excel_parts import column_number, sheet_parts
from ruleengine.data.formats.excel_styles import Shows, Style, styles_of
from ruleengine.data.originals import Formatted, SheetError, exact_text
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

_PREFIX = r"(?:[A-Za-z0-9]+:)?"
_FORMULA = rf"<{_PREFIX}f(?:\s[^<>]*)?(?:/>|>[^<]*</{_PREFIX}f>)"
_CELL = rf"<{_PREFIX}c(?:\s[^<>]*)?>(?:\s*{_FORMULA})?(?:\s*<{_PREFIX}v(?:\s[^<>]*)?>[^<]*)?"
_ROW = rf"<{_PREFIX}row(?:\s[^<>]*)?>"
_PLACE = r"""\sr=["'][A-Z]{1,3}[0-9]{1,7}["']"""
_MERGE = rf"""<{_PREFIX}mergeCell\s+ref=["']([A-Z]{{1,3}})([0-9]{{1,7}}):[A-Z]{{1,3}}([0-9]{{1,7}})"""
_TEXT_TYPES = ("s", "str", "inlineStr")
_DAY_ZERO = datetime(1899, 12, 30)
_DAYS_FROM_1900_TO_1904 = 1462
_MILLISECONDS_A_DAY = 86_400_000
_EXACT_BELOW = 10**15
_CELLS_SCANNED_AT_ONCE = 200_000


class SheetCells:
    """Rows and columns count from 0. Nothing is scanned until it is needed."""

    def __init__(self, archive: zipfile.ZipFile, sheet: str) -> None:
        self._markup = pl.Series([archive.read(sheet_parts(archive)[sheet]).decode(errors="ignore")])
        self._styles = dict(enumerate(styles_of(archive)))
        settings = archive.read("xl/workbook.xml")
        self._shift = _DAYS_FROM_1900_TO_1904 if re.search(rb"""date1904=["'][1t]""", settings) else 0
        self._awaits_calculation = bool(re.search(rb"""fullCalcOnLoad=["'][1t]""", settings))

    def refuse_uncalculated(self, place: str) -> None:
        if not self._markup.str.contains(_FORMULA).item():
            return
        formulas = _with_values(self._cells.filter(pl.col("inner").str.contains(_FORMULA)))
        # Text may be empty. XlsxWriter stores 0 for every formula, and asks for them all to be calculated.
        lacking = formulas.filter(
            pl.col("value").is_null() | (pl.col("value") == "") & (pl.col("type") != "str")
        )
        if self._awaits_calculation and (formulas["value"] == "0").all() and not lacking.height:
            lacking = formulas
        for row, column in lacking.select("row", "column").head(1).rows():
            raise RuleError(
                msg(
                    "the formula in cell {column}{row} has no stored value",
                    column=_letters(column),
                    row=row + 1,
                ),
                place=place,
                hint=msg("open the workbook in a spreadsheet and save it, which stores the values"),
            )

    def merges(self) -> list[tuple[int, int, int]]:
        """The first column, first row and last row of each merged range."""
        ranges = self._markup.str.extract_all(_MERGE)[0].str.extract_groups(_MERGE).struct.unnest().rows()
        return [(column_number(left.encode()) - 1, int(top) - 1, int(end) - 1) for left, top, end in ranges]

    def shown(self) -> dict[int, tuple[list[int], list[str | None]]]:
        """By column, the rows and text of padded numbers, times and durations, which fastexcel spells wrongly."""
        special = [
            n
            for n, style in self._styles.items()
            if style.mask or style.shows in (Shows.TIME, Shows.DURATION)
        ]
        if not special:
            return {}
        cells = _with_values(self._cells.filter(pl.col("style").is_in(special), pl.col("type") == "n"))
        cells = cells.filter(pl.col("number").is_finite())
        return {
            column: (
                part["row"].to_list(),
                [exact_text(self._number(*each)) for each in part["number", "style"].rows()],
            )
            for (column,), part in cells.group_by("column")
        }

    def originals(
        self, column: int, rows: pl.Series, texts: pl.Series, read: pl.Series, formats: bool
    ) -> list[Any] | None:
        """The cells in these rows, unless the column as it was `read` holds them. `texts` are fastexcel's."""
        own = self._by_column.get((column,), self._cells.clear())
        start = own["row"].search_sorted(rows[0]) if len(rows) else 0
        cells = own.slice(start, len(rows))
        if not cells["row"].equals(rows):
            cells = rows.to_frame("row").join(
                own.unique("row", keep="last"), "row", "left", maintain_order="left"
            )
        cells = cells.with_columns(text=texts)
        filled = cells.filter((pl.col("inner") != "") | pl.col("text").is_not_null())
        types = set(filled["type"].unique())
        styles = [self._style(number) for number in filled["style"].unique()]
        if not (formats and any(style.number_format for style in styles)):
            plain = Shows.NUMBER if read.dtype.is_numeric() else Shows.DATE if read.dtype == pl.Date else None
            if types == {"n"} and all(style.shows is plain and not style.mask for style in styles):
                return None
            if types <= set(_TEXT_TYPES) and read.dtype == pl.String and read.equals(texts):
                return None
        cells = _with_values(cells)
        if formats and types == {"n"} and len(styles) == 1 and styles[0].shows is Shows.NUMBER:
            number_format = styles[0].number_format
            return [
                None if each is None else Formatted(each, number_format) for each in cells["number"].to_list()
            ]
        found = cells.select("type", "style", "value", "number", "text").iter_rows()
        return [
            self._original(type, style, value, number, text, formats)
            for type, style, value, number, text in found
        ]

    def _original(
        self, type: str, style: int, value: str | None, number: float | None, text: str | None, formats: bool
    ) -> Any:
        cell: Any = text
        if type == "n" and number is not None:
            if formats:
                cell = number + (self._shift if self._style(style).shows is Shows.DATE and number >= 1 else 0)
            else:
                cell = self._number(number, style)
        elif type == "b" and value:
            cell = value in ("1", "true")
        elif type == "e" and value:
            cell = SheetError(value)
        elif type == "d" and value:
            with suppress(ValueError):
                cell = (datetime if "T" in value[1:] else time if ":" in value else date).fromisoformat(value)
        number_format = formats and cell is not None and self._style(style).number_format
        return Formatted(cell, number_format) if number_format else cell

    def _style(self, number: int) -> Style:
        return self._styles.get(number) or Style()

    def _number(self, number: float, style_number: int) -> Any:
        style = self._style(style_number)
        if style.shows is not Shows.NUMBER:
            with suppress(OverflowError, ValueError):
                return self._moment(timedelta(milliseconds=round(number * _MILLISECONDS_A_DAY)), style.shows)
        if not number.is_integer() or abs(number) >= _EXACT_BELOW:
            return number
        return style.padded(int(number)) if style.mask and number >= 0 else int(number)

    def _moment(self, span: timedelta, shows: Shows) -> date | time | timedelta:
        # Hours past a day stay hours, unless they are a date of which only the time is shown.
        if shows is Shows.DURATION or (shows is Shows.TIME and span.days and span.days < 366):
            return span
        if not span.days:
            return (_DAY_ZERO + span).time()
        # Workbooks count a 29 February 1900.
        moment = _DAY_ZERO + span + timedelta(self._shift or int(0 < span.days < 60))
        return moment if moment.time() != time.min else moment.date()

    @cached_property
    def _by_column(self) -> dict[tuple[Any, ...], pl.DataFrame]:
        return self._cells.partition_by("column", as_dict=True)

    @cached_property
    def _cells(self) -> pl.DataFrame:
        marks = self._markup.str.extract_all(_CELL)[0]
        starts = range(0, len(marks) or 1, _CELLS_SCANNED_AT_ONCE)
        cells = pl.concat(_cells_in(marks.slice(start, _CELLS_SCANNED_AT_ONCE)) for start in starts)
        if cells["row"].has_nulls():
            rows, columns = self._counted_places()
            return cells.with_columns(row=rows, column=columns)
        return cells

    def _counted_places(self) -> tuple[pl.Series, pl.Series]:
        """References are optional. Without them, rows and cells follow each other."""
        row = column = 0
        rows, columns = [], []
        for mark in self._markup.str.extract_all(f"{_ROW}|{_CELL}")[0]:
            stated = re.match(r"""<[^>]*\sr=["']([A-Z]{0,3})([0-9]{1,7})""", mark)
            row = int(stated[2]) if stated else row
            if re.match(_ROW, mark):
                row, column = row + (not stated), 0
            else:
                column = column_number(stated[1].encode()) if stated else column + 1
                rows.append(row - 1)
                columns.append(column - 1)
        return pl.Series(rows, dtype=pl.Int64), pl.Series(columns, dtype=pl.Int64)


def _cells_in(marks: pl.Series) -> pl.DataFrame:
    """`inner` is a cell's formula and value, as markup. Its row and column are null if it does not state them."""
    places = marks.str.extract(_PLACE, 0).str.slice(4).str.head(-1)
    letters = places.str.strip_chars_end("0123456789")
    numbers = {each: column_number(each.encode()) - 1 for each in letters.unique().drop_nulls()}
    # Without their places, the tags are few.
    parts = marks.str.splitn(">", 2).struct.unnest()
    tags = parts.to_series(0).str.replace(_PLACE, "")
    distinct = tags.unique()
    styles = distinct.str.extract(r"""\ss=["']([0-9]{1,9})""").cast(pl.Int64).fill_null(0)
    types = distinct.str.extract(r"""\st=["']([A-Za-z]+)""").fill_null("n")
    codes = tags.cast(pl.Enum(distinct)).to_physical()
    return pl.DataFrame(
        {
            "row": places.str.slice(letters.str.len_bytes()).cast(pl.Int64) - 1,
            "column": letters.replace_strict(numbers, default=None, return_dtype=pl.Int64).cast(pl.Int64),
            "style": styles.gather(codes),
            "type": types.gather(codes),
            "inner": parts.to_series(1),
        }
    )


def _with_values(cells: pl.DataFrame) -> pl.DataFrame:
    value = cells["inner"].str.extract(rf"<{_PREFIX}v(?:\s[^<>]*)?>[^<]*$", 0).str.splitn(">", 2).struct[1]
    return cells.with_columns(value=value, number=value.cast(pl.Float64, strict=False))


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)
