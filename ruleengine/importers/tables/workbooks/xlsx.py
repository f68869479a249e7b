"""The sheets of an .xlsx file."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

import openpyxl
from openpyxl.utils import coordinate_to_tuple, range_boundaries

from ruleengine.data.formats.excel_parts import sheet_parts
from ruleengine.importers.tables.sheet import Spot, too_many_cells
from ruleengine.importers.tables.workbooks.grid import Grid, Look, Run, Tab
from ruleengine.importers.xml import refuse_doctype

_MOST_ROWS, _MOST_COLUMNS = 1_048_576, 16_384
_TRUE, _OFF = ("1", "true"), ("0", "false", "none")


def xlsx_tabs(content: bytes, archive: ZipFile) -> Iterator[Tab]:
    with warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
    # A program that cannot calculate stores 0 for each formula, and asks for all to be worked out on opening.
    uncalculated = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
    parts, shared = sheet_parts(archive), _shared_runs(archive)

    def fill(sheet: Any, grid: Grid) -> None:
        formulas = _read_layout(_elements(archive, parts[sheet.title]), grid, uncalculated, shared)
        with warnings.catch_warnings(action="ignore"):
            _read_cells(sheet, grid, formulas)

    for sheet in book.worksheets:
        yield Tab(sheet.title, sheet.sheet_state == "visible", partial(fill, sheet))


def _elements(archive: ZipFile, part: str) -> Iterator[tuple[str, Element]]:
    """Each element with its tag, after those inside it."""
    with archive.open(part) as markup:
        refuse_doctype(markup)
        markup.seek(0)
        for _, element in iterparse(markup):
            yield element.tag.rpartition("}")[2], element


def _shared_runs(archive: ZipFile) -> dict[str, list[Run]]:
    """Of the workbook's shared texts that change font, by their numbers."""
    found = {}
    for part in (name for name in archive.namelist() if name.lower().endswith("/sharedstrings.xml")):
        for number, text in enumerate(element for tag, element in _elements(archive, part) if tag == "si"):
            if runs := _runs(text):
                found[str(number)] = runs
            text.clear()
    return found


def _runs(text: Element) -> list[Run]:
    def look(font: Element) -> Look:
        lines = (font.find(tag) for tag in ("{*}strike", "{*}u"))
        struck, underlined = (each is not None and each.get("val") not in _OFF for each in lines)
        return Look(struck=struck, underlined=underlined)

    return [
        (run.findtext("{*}t", ""), None if (font := run.find("{*}rPr")) is None else look(font))
        for run in text
        if run.tag.endswith("}r")
    ]


def _read_layout(
    elements: Iterator[tuple[str, Element]], grid: Grid, uncalculated: bool, shared: dict[str, list[Run]]
) -> set[Spot]:
    """What openpyxl does not tell when it streams a sheet. Gives the cells that hold formulas."""
    formulas = set()
    for tag, element in elements:
        match tag:
            case "c" if len(element) and element[0].tag.endswith("}f"):
                formulas.add(_spot(element))
                stored = element.findtext("{*}v") or ""
                if (not stored and element.get("t") != "str") or (uncalculated and stored in ("0", "")):
                    grid.faulty.append(_spot(element))
            case "c" if len(element):
                runs = shared.get(element[0].text or "") if element.get("t") == "s" else _runs(element[0])
                if runs:
                    grid.runs[_spot(element)] = runs
            case "row":
                if (number := int(element.get("r", 0))) > _MOST_ROWS:
                    raise too_many_cells(grid.name)
                if element.get("hidden") in _TRUE:
                    grid.hidden_rows.add(number)
                element.clear()
            case "col" if element.get("hidden") in _TRUE:
                columns = range(
                    max(0, int(element.attrib["min"]) - 1), min(int(element.attrib["max"]), _MOST_COLUMNS)
                )
                grid.count(len(columns))
                grid.hidden_columns.update(columns)
            case "mergeCell":
                left, top, right, bottom = range_boundaries(element.attrib["ref"])
                grid.merged.append(((int(top), left - 1), (int(bottom), right - 1)))
    return formulas


def _spot(cell: Element) -> Spot:
    row, column = coordinate_to_tuple(cell.get("r", "A1"))
    return row, column - 1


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
                styles[style] = (
                    Look._make([*doubles, bool(cell.font.strike), bool(cell.font.underline)]),
                    cell.number_format,
                )
            if cell.data_type == "e":
                grid.faulty.append(spot)
            elif isinstance(value, float) and spot in formulas:
                # The sheet shows 15 digits. The rest are the noise of its arithmetic.
                value = float(f"{value:.15g}")
            elif isinstance(value, str):
                value = value.replace("_x000D_", "")
            grid.put(spot, value, *styles[style])
