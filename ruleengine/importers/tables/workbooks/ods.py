"""The sheets of an .ods file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from ruleengine.importers.tables.workbooks.grid import Grid, Look, Run, Tab
from ruleengine.importers.xml import parse_without_doctype

_MOST_COLUMNS = 16_384
# A look that is repeated this often fills the rest of the sheet, and is no part of a table.
_MOST_BLANKS_IN_A_RUN = 100
_DURATION = re.compile(r"PT([0-9]+)H([0-9]+)M([0-9.]+)S")
# A style's properties, under their names without a namespace.
Styles = dict[str, dict[str, str]]


def ods_tabs(archive: ZipFile) -> Iterator[Tab]:
    document = parse_without_doctype(archive.read("content.xml"))
    for element in document.iter():
        element.tag = element.tag.rpartition("}")[2]
        # LibreOffice marks an error in a second `value-type`, of its own namespace.
        error = any(key.endswith("}value-type") and value == "error" for key, value in element.items())
        element.attrib = {key.rpartition("}")[2]: value for key, value in element.items()}
        if error:
            element.set("value-type", "error")
    styles = {
        style.get("name", ""): {key: value for part in style for key, value in part.items()}
        for style in document.iter("style")
    }
    for table in document.iterfind("body/spreadsheet/table"):
        visible = styles.get(table.get("style-name", ""), {}).get("display") != "false"
        yield Tab(table.get("name", ""), visible, partial(_fill, table, styles))


def _fill(table: Element, styles: Styles, grid: Grid) -> None:
    column_styles: list[str] = []
    for column in table.iter("table-column"):
        repeats = min(_number(column, "columns-repeated"), _MOST_COLUMNS - len(column_styles))
        if column.get("visibility", "visible") != "visible":
            grid.hidden_columns.update(range(len(column_styles), len(column_styles) + repeats))
        column_styles += [column.get("default-cell-style-name", "")] * repeats
    number = 1
    for row in table.iter("table-row"):
        repeats = _number(row, "rows-repeated")
        if repeats <= _MOST_BLANKS_IN_A_RUN or any(map(_has_content, row)):
            grid.count(repeats * max(1, sum(map(_copies, row))))
            for each in range(number, number + repeats):
                _fill_row(row, each, styles, column_styles, grid)
        number += repeats


def _fill_row(row: Element, number: int, styles: Styles, column_styles: list[str], grid: Grid) -> None:
    if row.get("visibility", "visible") != "visible":
        grid.hidden_rows.add(number)
    start = 0
    for cell in row:
        value = _value(cell)
        has_spans = value is not None and any(part.tag == "span" for paragraph in cell for part in paragraph)
        for position in range(start, min(start + _copies(cell), _MOST_COLUMNS)):
            inherited = column_styles[position] if position < len(column_styles) else ""
            style = styles.get(cell.get("style-name", inherited), {})
            grid.put((number, position), value, _look(style))
            if has_spans:
                grid.runs[number, position] = list(_runs(cell, styles, style))
            if cell.get("value-type") == "error" or ("formula" in cell.attrib and not _has_content(cell)):
                grid.faulty.append((number, position))
            down, across = _number(cell, "rows-spanned"), _number(cell, "columns-spanned")
            if down * across > 1:
                grid.merged.append(((number, position), (number + down - 1, position + across - 1)))
        start += _number(cell, "columns-repeated")


def _number(element: Element, name: str) -> int:
    return max(1, int(element.get(f"number-{name}", 1)))


def _has_content(cell: Element) -> bool:
    return "value-type" in cell.attrib or cell.find("p") is not None


def _copies(cell: Element) -> int:
    repeats = _number(cell, "columns-repeated")
    return (
        repeats if repeats <= _MOST_BLANKS_IN_A_RUN or _has_content(cell) or "formula" in cell.attrib else 0
    )


def _look(style: dict[str, str]) -> Look:
    doubles = ["double" in style.get(f"border-{side}", style.get("border", "")) for side in Look._fields[:4]]
    marks = [style.get(f"text-{line}-style", "none") != "none" for line in ("line-through", "underline")]
    return Look._make([*doubles, *marks])


def _runs(cell: Element, styles: Styles, own: dict[str, str]) -> Iterator[Run]:
    """A span's style changes only what it names of the cell's `own`."""
    for paragraph in cell.iterfind("p"):
        yield from [(paragraph.text, None)] if paragraph.text else ()
        for part in paragraph:
            yield "".join(part.itertext()), _look(own | styles.get(part.get("style-name", ""), {}))
            yield from [(part.tail, None)] if part.tail else ()


def _value(cell: Element) -> object:
    if cell.tag != "table-cell":
        return None
    shown = "\n".join(map(_text, cell.iterfind("p")))
    match cell.get("value-type"):
        case "float" | "percentage" | "currency" if not re.fullmatch("0[0-9]+", shown):
            return float(cell.attrib["value"])
        case "date":
            return datetime.fromisoformat(cell.attrib["date-value"])
        case "boolean":
            return cell.get("boolean-value") == "true"
        case "time" if parts := _DURATION.fullmatch(cell.get("time-value", "")):
            return timedelta(hours=int(parts[1]), minutes=int(parts[2]), seconds=float(parts[3]))
    return cell.get("string-value") or shown


def _text(paragraph: Element) -> str:
    for part in paragraph.iter():
        if part.tag in ("s", "tab", "line-break"):
            part.text = "\n" if part.tag == "line-break" else " "
    return "".join(paragraph.itertext())
