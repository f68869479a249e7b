"""Reads a sheet of a workbook: xlsx, and the other kinds that fastexcel opens."""

from __future__ import annotations

import zipfile
import zlib
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import fastexcel
import polars as pl
from defusedxml.ElementTree import ParseError

from ruleengine.data.column_types import as_text
from ruleengine.data.document import Chunk, Document, RawRow, of_one_chunk
from ruleengine.data.formats.excel_cells import SheetCells
from ruleengine.data.formats.excel_parts import archive_of
from ruleengine.data.formats.excel_size import check_size
from ruleengine.data.header import ROWS_SAMPLED, find_header, with_body_only
from ruleengine.data.numbers import TWO_WAYS
from ruleengine.data.options import Dialect
from ruleengine.data.source import Source
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg, setting
from ruleengine.language.values import fold

# A plain "row" is a row of data, counted from under the header.
_UNIT = "sheet row"
# How fastexcel spells a number, which it rounds to nine decimals, and a date.
_NUMBER = r"^-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]{0,8}[1-9])?$"
_MOMENT = "%Y-%m-%d %H:%M:%S%.f"


@dataclass(frozen=True)
class _Sheet:
    name: str
    # Its name in messages.
    place: str
    # The rows that are not blank, as text, and their numbers.
    cells: pl.DataFrame
    positions: list[int]
    doubtful: set[int]
    # Given a column's number, the rows' slice, the column as it was read, and whether to keep formats.
    originals: Callable[[int, slice, pl.Series, bool], list[Any] | None]


def table_sheets(source: Source) -> list[str]:
    """The names of the visible sheets that are not empty."""
    content = source.unpacked()
    with _as_rule_error(source), archive_of(content) as archive:
        check_size(archive, source)
        return list(_shown_sheets(fastexcel.read_excel(content), ()))


def read_excel(source: Source, wanted: str | None, passed_over: Collection[str] = ()) -> Document:
    sheet = _load(source, wanted, passed_over)
    name, cells, positions, doubtful = sheet.place, sheet.cells, sheet.positions, sheet.doubtful
    numbers: dict[str, int] = {}
    header = find_header(_raw_rows(cells.head(ROWS_SAMPLED), positions), name, _UNIT)
    first = bisect_right(positions, header.position)

    def typed_rows(count: int | None) -> pl.DataFrame:
        columns = []
        for number, series in enumerate(cells.get_columns()):
            if series.slice(max(0, first - 1)).count():
                title = header.names[number] if number < len(header.names) else f"x{number}"
                numbers[title], texts = number, series.slice(first, count)
                columns.append((texts if number in doubtful else _typed(texts)).alias(title))
        return pl.DataFrame(columns)

    document = of_one_chunk(name, _UNIT, Chunk(typed_rows(None), positions[first:]))
    document.point_expected = not doubtful
    (body,) = with_body_only(document, header)()
    if first + len(body.positions) < len(positions):
        # The word `Total` caused its column to be read as text.
        body = replace(body, cells=typed_rows(len(body.positions)))

    @cache
    def originals(formats: bool) -> dict[str, list[Any]]:
        rows = slice(first, first + len(body.positions))
        found = {each.name: sheet.originals(numbers[each.name], rows, each, formats) for each in body.cells}
        return {title: column for title, column in found.items() if column is not None}

    body = replace(body, originals=lambda format: originals(format == "xlsx"))
    document.schema, document.chunks = body.cells.schema, lambda: iter([body])
    document.dialect = Dialect(sheet=sheet.name)
    return document


def sheet_rows(source: Source, wanted: str | None) -> list[RawRow]:
    sheet = _load(source, wanted)
    return _raw_rows(sheet.cells, sheet.positions)


def _raw_rows(cells: pl.DataFrame, positions: list[int]) -> list[RawRow]:
    rows = ([(cell or "").removesuffix(" 00:00:00") for cell in row] for row in cells.iter_rows())
    return list(zip(positions, rows, strict=False))


def _load(source: Source, wanted: str | None, passed_over: Collection[str] = ()) -> _Sheet:
    content = source.unpacked()
    with _as_rule_error(source), archive_of(content) as archive:
        check_size(archive, source)
        workbook = fastexcel.read_excel(content)
        name, sheet = _choose(workbook, wanted, source, passed_over)
        texts, indexes = sheet.to_polars(), [column.absolute_index for column in sheet.selected_columns]
        del sheet  # It holds a full rectangle of cells, and so will the next.
        numbers = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
        markup = SheetCells(archive, name) if "xl/workbook.xml" in archive.namelist() else None
    place = (
        source.name
        if len(workbook.sheet_names) == 1
        else msg("{source}, sheet {name}", source=source.name, name=name)
    )
    if markup:
        markup.refuse_uncalculated(place)
    if not texts.width:
        return _Sheet(name, place, texts, [], set(), lambda *_: None)
    columns = {
        index: _with_all_digits(text, exact)
        for index, text, exact in zip(indexes, texts, numbers, strict=True)
    }
    for index, (rows, shown) in (markup.shown() if markup else {}).items():
        columns[index] = columns[index].scatter(rows, shown)
    cells = pl.DataFrame(list(columns.values()))
    filled = cells.select(pl.any_horizontal(pl.all().str.contains(r"\S")).fill_null(False)).to_series()
    sources = _source_rows(markup.merges() if markup else [], indexes, filled)

    def originals(number: int, rows: slice, read: pl.Series, formats: bool) -> list[Any] | None:
        own = sources[number][rows]
        if markup is None:
            return None
        return markup.originals(indexes[number], own, texts.to_series(number).gather(own), read, formats)

    table = pl.DataFrame(series.gather(rows) for series, rows in zip(cells, sources, strict=True))
    return _Sheet(
        name, place, table, (filled.arg_true() + 1).to_list(), _doubtful(cells, workbook, name), originals
    )


def _with_all_digits(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    if not numbers.count():
        return texts.clone()
    return as_text(numbers).zip_with(texts.str.contains(_NUMBER) & numbers.is_not_null(), texts)


def _source_rows(
    merges: list[tuple[int, int, int]], indexes: list[int], filled: pl.Series
) -> list[pl.Series]:
    """For each column, where each row that is not blank has its value: a merged cell has it at the top."""
    tops: dict[int, list[tuple[int, int]]] = {}
    for index, top, end in merges:
        tops.setdefault(index, []).append((top, end))
    rows = filled.arg_true().cast(pl.Int64).alias("row")
    sources = dict.fromkeys(indexes, rows)
    for index in tops.keys() & sources.keys():
        ranges = pl.DataFrame(sorted(tops[index]), schema=["top", "end"], orient="row")
        within = rows.to_frame().join_asof(ranges, left_on="row", right_on="top")
        sources[index] = within.select(
            pl.when(pl.col("row") <= pl.col("end")).then("top").otherwise("row")
        ).to_series()
    return list(sources.values())


def _doubtful(cells: pl.DataFrame, workbook: fastexcel.ExcelReader, name: str) -> set[int]:
    """The columns with a text such as `1.250`, which unlike a real number may stand for thousands."""
    two_ways = {}
    for number, series in enumerate(cells.get_columns()):
        pointed = series.str.contains(r"^\s*[+-]?[0-9]+\.[0-9]+\s*$")
        if pointed.any() and series.filter(pointed).str.strip_chars().str.contains(TWO_WAYS).all():
            two_ways[number] = pointed
    if not two_ways:
        return set()
    # Asked for booleans, fastexcel converts numbers and leaves text null.
    truths = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="boolean").to_polars()
    return {number for number, rows in two_ways.items() if truths.to_series(number).filter(rows).has_nulls()}


def _as_texts(workbook: fastexcel.ExcelReader, name: str) -> fastexcel.ExcelSheet:
    return workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")


def _shown_sheets(
    workbook: fastexcel.ExcelReader, passed_over: Collection[str]
) -> dict[str, fastexcel.ExcelSheet]:
    names, sheets = workbook.sheet_names, {}
    for name in (each for each in names if each not in passed_over):
        # A sheet that is a chart cannot be loaded, and an empty one has no first row to start from.
        with suppress(
            fastexcel.InvalidParametersError, *([fastexcel.CalamineError] if len(names) > 1 else [])
        ):
            sheets[name] = _as_texts(workbook, name)
    return {name: sheet for name, sheet in sheets.items() if sheet.visible == "visible" and sheet.width}


def _choose(
    workbook: fastexcel.ExcelReader, wanted: str | None, source: Source, passed_over: Collection[str]
) -> tuple[str, fastexcel.ExcelSheet]:
    names = workbook.sheet_names
    if wanted is not None:
        by_name = {str(number): name for number, name in enumerate(names, 1)} | {
            fold(name): name for name in names
        }
        name = wanted if wanted in names else by_name.get(fold(wanted))
        if name is None:
            raise RuleError(
                msg("there is no sheet {wanted}", wanted=wanted),
                place=source.name,
                hint=msg("the sheets are {names}", names=", ".join(names)),
            )
        return name, _as_texts(workbook, name)
    shown = _shown_sheets(workbook, passed_over)
    tables = {name: sheet for name, sheet in shown.items() if sheet.width > 1 and sheet.height > 1} or shown
    if not tables:
        raise RuleError(msg("there is no table in it"), place=source.name)
    if len(tables) > 1:
        raise RuleError(
            msg("several sheets hold a table: {tables}", tables=", ".join(tables)),
            place=source.name,
            hint=msg("choose one with {sheet_setting}", sheet_setting=setting("--sheet")),
        )
    return tables.popitem()


def _typed(texts: pl.Series) -> pl.Series:
    """A column whose cells are all numbers, all dates or all booleans gets that type."""
    if not texts.count():
        return texts
    numbers = texts.cast(pl.Float64, strict=False)
    is_number = (as_text(numbers) == texts) & numbers.is_finite() & (numbers.abs() < 1e15)
    if is_number.sum() == texts.count():
        return numbers.cast(pl.Int64) if (numbers % 1 == 0).all() else numbers
    if texts.is_in(["true", "false"]).all():
        return texts == "true"
    moments = texts.str.to_datetime(_MOMENT, strict=False)
    if moments.count() == texts.count():
        return moments.dt.date() if (moments == moments.dt.truncate("1d")).all() else moments
    return texts.str.strip_suffix(" 00:00:00")


@contextmanager
def _as_rule_error(source: Source) -> Iterator[None]:
    try:
        yield
    except RuleError:
        raise
    except (
        fastexcel.FastExcelError,
        zipfile.BadZipFile,
        zlib.error,
        NotImplementedError,
        ParseError,
        KeyError,
        ValueError,
    ) as error:
        reason = str(error).partition("\n")[0]
        raise RuleError(
            msg("this cannot be opened as a workbook ({reason})", reason=reason),
            place=source.name,
            hint=msg("save it again as .xlsx with no password; if it is text, name it .csv"),
        ) from None
