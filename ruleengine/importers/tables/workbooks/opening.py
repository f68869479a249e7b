"""Opens a workbook of any kind, and chooses the sheet that holds the rules."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from zipfile import ZipFile

from ruleengine.data.source import Source
from ruleengine.importers.tables.sheet import Sheet
from ruleengine.importers.tables.workbooks.grid import Grid, Tab
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg, setting
from ruleengine.language.values import fold

ZIP_START, XLS_START = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
MAX_BYTES = 128 * 2**20
# The titles of tables that other tools keep beside their rules.
_NO_RULES = re.compile(r"(?i)glossary(?: \w+)?|environment|(?:datatype|decisiontest|decisiontabletest) \w+")


def workbook_sheet(source: Source, wanted: str | None) -> Sheet:
    try:
        grid = _chosen(list(_tabs(source)), wanted, source.name)
    except RuleError:
        raise
    # The libraries tell of a damaged file by whatever error it leads to.
    except Exception as error:
        reason = str(error).partition("\n")[0] or type(error).__name__
        hint = msg("save it again as .xlsx with no password; if it is text, name it .csv")
        raise RuleError(
            msg("this cannot be opened as a workbook ({reason:.200})", reason=reason),
            place=source.name,
            hint=hint,
        ) from None
    return grid.sheet()


def _tabs(source: Source) -> Iterator[Tab]:
    content = source.start(MAX_BYTES + 1)
    _check_size(len(content), source)
    if content.startswith(XLS_START):
        from ruleengine.importers.tables.workbooks.xls import xls_tabs

        return xls_tabs(content)
    archive = ZipFile(io.BytesIO(content))
    _check_size(sum(part.file_size for part in archive.infolist()), source)
    if "content.xml" in archive.namelist():
        from ruleengine.importers.tables.workbooks.ods import ods_tabs

        return ods_tabs(archive)
    from ruleengine.importers.tables.workbooks.xlsx import xlsx_tabs

    return xlsx_tabs(content, archive)


def _check_size(size: int, source: Source) -> None:
    source.check_unpacked(size)
    if size > MAX_BYTES:
        message = msg(
            "the workbook unpacks to more than the limit of {max_bytes} MB", max_bytes=MAX_BYTES >> 20
        )
        raise RuleError(message, place=source.name, hint=msg("save the sheet with the rules alone"))


def _chosen(tabs: list[Tab], wanted: str | None, name: str) -> Grid:
    visited = 0

    def read(tab: Tab) -> Grid:
        nonlocal visited
        grid = Grid(
            name if len(tabs) == 1 else msg("{name}, sheet {tab}", name=name, tab=tab.name), visited=visited
        )
        tab.fill(grid)
        visited = grid.visited
        return grid

    if wanted is not None:
        by_name = {str(number): tab for number, tab in enumerate(tabs, 1)} | {
            fold(tab.name): tab for tab in tabs
        }
        if fold(wanted) not in by_name:
            hint = msg("the sheets are {tabs}", tabs=", ".join(tab.name for tab in tabs))
            raise RuleError(msg("there is no sheet {wanted}", wanted=wanted), place=name, hint=hint)
        return read(by_name[fold(wanted)])
    shown = {tab.name: grid for tab in tabs if tab.visible and (grid := read(tab)).cells}
    tables = {title: grid for title, grid in shown.items() if _may_hold_rules(grid)} or shown
    if not tables:
        raise RuleError(msg("there is no table in it"), place=name)
    if len(tables) > 1:
        raise RuleError(
            msg("several sheets hold a table: {tables}", tables=", ".join(tables)),
            place=name,
            hint=msg("choose one with {sheet_setting}", sheet_setting=setting("--sheet")),
        )
    return tables.popitem()[1]


def _may_hold_rules(grid: Grid) -> bool:
    rows = [list(cells.values()) for _, cells in sorted(grid.cells.items())]
    if len(rows) < 2 or max(map(len, rows)) < 2:
        return False
    # pyDMNrules lists the tables to run on a sheet of its own.
    lists_tables = len(rows[1]) == 2 and fold(rows[1][1]).startswith("execute decision table")
    titles = [cells[0] for cells in rows if len(cells) == 1]
    has_rules = any(title.startswith(("DecisionTable ", "Decision ", "RuleTable")) for title in titles)
    return has_rules or not (lists_tables or (len(rows[0]) == 1 and _NO_RULES.fullmatch(rows[0][0])))
