"""The sheets of an .xlsx file."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import IO, Any
from zipfile import ZipFile

import openpyxl
from defusedxml.ElementTree import iterparse
from openpyxl.utils import coordinate_to_tuple, range_boundaries

from ruleengine.data.formats.excel_parts import sheet_parts
from ruleengine.importers.tables.sheet import Spot, too_many_cells
from ruleengine.importers.tables.workbooks.grid import Grid, Look, Tab

_MOST_ROWS, _MOST_COLUMNS = 1_048_576, 16_384
_TRUE = ("1", "true")


def xlsx_tabs(content: bytes, archive: ZipFile) -> Iterator[Tab]:
    with warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
    # A program that cannot calculate stores 0 for each formula, and asks for all to be worked out on opening.
    uncalculated = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
    parts = sheet_parts(archive)

    def fill(sheet: Any, grid: Grid) -> None:
        with closing(archive.open(parts[sheet.title])) as markup:
            formulas = _read_layout(markup, grid, uncalculated)
        with warnings.catch_warnings(action="ignore"):
            _read_cells(sheet, grid, formulas)

    for sheet in book.worksheets:
        yield Tab(sheet.title, sheet.sheet_state == "visible", partial(fill, sheet))


def _read_layout(markup: IO[bytes], grid: Grid, uncalculated: bool) -> set[Spot]:
    """What openpyxl does not tell when it streams a sheet. Gives the cells that hold formulas."""
    formulas = set()
    for _, element in iterparse(markup, forbid_dtd=True):
        match element.tag.rpartition("}")[2]:
            case "c" if element.find("{*}f") is not None:
                row, column = coordinate_to_tuple(element.get("r", "A1"))
                formulas.add((row, column - 1))
                stored = element.findtext("{*}v") or ""
                if (not stored and element.get("t") != "str") or (uncalculated and stored in ("0", "")):
                    grid.faulty.append((row, column - 1))
            case "row":
                if (number := int(element.get("r", 0))) > _MOST_ROWS:
                    raise too_many_cells(grid.name)
                if element.get("hidden") in _TRUE:
                    grid.hidden_rows.add(number)
                element.clear()
            case "col" if element.get("hidden") in _TRUE:
                columns = range(
                    max(0, int(element.get("min")) - 1), min(int(element.get("max")), _MOST_COLUMNS)
                )
                grid.count(len(columns))
                grid.hidden_columns.update(columns)
            case "mergeCell":
                left, top, right, bottom = range_boundaries(element.get("ref"))
                grid.merged.append(((int(top), left - 1), (int(bottom), right - 1)))
    return formulas


def _read_cells(sheet: Any, grid: Grid, formulas: set[Spot]) -> None:
    styles: dict[object, tuple[Look, str]] = {}
    sheet.reset_dimensions()
    for cells in sheet.iter_rows():
        grid.count(len(cells))
        for cell in cells:
            if not hasattr(cell, "row"):
                continue
            spot, value, style = (cell.row, cell.column - 1), cell.value, tuple(cell.style_array)
            if style not in styles:
                sides = (getattr(cell.border, side) for side in Look._fields[:4])
                doubles = [side is not None and side.style == "double" for side in sides]
                styles[style] = Look._make([*doubles, bool(cell.font.strike)]), cell.number_format
            if cell.data_type == "e":
                grid.faulty.append(spot)
            elif isinstance(value, float) and spot in formulas:
                # The sheet shows 15 digits. The rest are the noise of its arithmetic.
                value = float(f"{value:.15g}")
            elif isinstance(value, str):
                value = value.replace("_x000D_", "")
            grid.put(spot, value, *styles[style])
