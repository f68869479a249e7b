"""The rules of a file of decision tables, whatever its layout."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from ruleengine.data.options import ReadOptions
from ruleengine.data.read import iter_rows
from ruleengine.data.source import Source
from ruleengine.importers.assembly import assemble
from ruleengine.importers.tables.header import mark_of
from ruleengine.importers.tables.layouts.camunda import camunda
from ruleengine.importers.tables.layouts.columns import as_rows
from ruleengine.importers.tables.layouts.crosstab import crosstab
from ruleengine.importers.tables.layouts.drools import drools
from ruleengine.importers.tables.layouts.openrules import TITLE, openrules
from ruleengine.importers.tables.layouts.rows import table_of_rows
from ruleengine.importers.tables.model import Decision, Purpose, Table, policy_named, unread_layout
from ruleengine.importers.tables.policies import apply_policy
from ruleengine.importers.tables.row_rules import read_rows
from ruleengine.importers.tables.sheet import Line, Sheet, filled, sheet_of
from ruleengine.importers.tables.workbooks.opening import XLS_START, ZIP_START, workbook_sheet
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import Language, fold

MOST_TABLES = 1_000
_UNREAD = {
    r"(?:(?:Simple|Smart)?(?:Rules|Lookup)|Spreadsheet) [\w\[\]]+ \w+ ?\(.*\)": msg(
        "OpenL Tablets, or a template of OpenRules"
    ),
    r"Glossary(?: \w+)?": msg("a glossary in place of rules, or among them"),
}


def read_tables(
    source: Source, targets: Sequence[str], options: ReadOptions, on_note: Callable[[str], object]
) -> ast.RuleSet:
    sheet = _sheet(source, options)
    language: Language = "en"
    if decision := drools(sheet):
        decisions = [decision]
    else:
        _refuse_unread(sheet)
        tables = [_table(part, targets) for part in _parts(sheet)]
        attributes = {column.attribute for table in tables for column in table.columns if column.attribute}
        if attributes and not all(table.rows for table in tables):
            raise RuleError(
                msg("the table has no rules"),
                place=sheet.name,
                hint=msg("give each rule a row under the header"),
            )
        decisions = [read_rows(table, attributes, options) for table in tables]
        language = tables[0].language
    _refuse_rival_tables(decisions)
    has_rows = any(decision.row_rules for decision in decisions)
    decisions = [apply_policy(decision, alone=len(decisions) == 1) for decision in decisions]
    if has_rows and not any(decision.row_rules for decision in decisions):
        raise RuleError(msg("no row of the table concludes a value"), place=sheet.name)
    rules = _ruleset(sheet, decisions, language)
    for note in (*sheet.notes, *(note for decision in decisions for note in decision.notes)):
        on_note(note)
    return rules


def _sheet(source: Source, options: ReadOptions) -> Sheet:
    if source.start(4) in (ZIP_START, XLS_START):
        return workbook_sheet(source, options.sheet)
    lines = iter_rows(source, options)
    if lines is None:
        hint = msg(
            "give a decision table as a workbook or CSV, PMML, or Weka's text; rules in JSON or YAML "
            "load as they are"
        )
        raise RuleError(msg("this is not a kind of file that can be imported"), place=source.name, hint=hint)
    return sheet_of(source.name, lines, "line")


def _refuse_unread(sheet: Sheet) -> None:
    for number, cells in sheet.rows:
        positions = filled(cells)
        for pattern, layout in _UNREAD.items() if len(positions) == 1 else ():
            if re.fullmatch(pattern, cells[positions[0]]):
                raise unread_layout(layout, sheet.place(number))


def _table(sheet: Sheet, targets: Sequence[str]) -> Table:
    if turned := as_rows(sheet):
        return table_of_rows(turned, targets)
    return openrules(sheet) or camunda(sheet) or crosstab(sheet, targets) or table_of_rows(sheet, targets)


def _parts(sheet: Sheet) -> list[Sheet]:
    """A sheet for each table. Empty rows or columns separate two tables only if each side looks like a table."""
    used = {at for _, cells in sheet.rows for at in filled(cells)}
    runs = [list(run) for filled_in, run in groupby(range(sheet.width), used.__contains__) if filled_in]
    sides = [
        sheet.part((number, [""] * run[0] + cells[run[0] : run[-1] + 1]) for number, cells in sheet.rows)
        for run in (runs if 1 < len(runs) <= 50 else ())
    ]
    apart = sides and all(any(_is_a_table(side.part(block)) for block in _blocks(side)) for side in sides)
    parts = [part for side in (sides if apart else [sheet]) for part in _stacked(side)]
    if len(parts) > MOST_TABLES:
        raise RuleError(
            msg("the sheet has more than the limit of {most_tables:,} tables", most_tables=MOST_TABLES),
            place=sheet.name,
        )
    return parts


def _blocks(sheet: Sheet) -> Iterator[list[Line]]:
    """Runs of rows with no empty row among them, and no header but at the start."""
    block: list[Line] = []
    for number, cells in sheet.rows:
        marks = {mark_of(cell) for cell in cells if cell.startswith(("SI ", "IF ", "ENTONCES ", "THEN "))}
        if block and (number > block[-1][0] + 1 or (len(marks) == 2 and _heading(block))):
            yield block
            block = []
        block.append((number, cells))
    yield block


def _heading(lines: list[Line]) -> list[str] | None:
    return next((cells for _, cells in lines if len(filled(cells)) > 1), None)


def _stacked(sheet: Sheet) -> list[Sheet]:
    parts: list[list[Line]] = [[]]
    # The header of the table so far. A long table may repeat it on each page.
    heading = None
    for block in _blocks(sheet):
        if heading and _is_a_table(sheet.part(block)) and (_heading(block) != heading or _has_a_title(block)):
            parts.append([])
            heading = None
        parts[-1] += block
        if heading is None and sum(len(filled(cells)) > 1 for _, cells in block) > 1:
            heading = _heading(parts[-1])
    return list(map(sheet.part, parts))


def _has_a_title(block: list[Line]) -> bool:
    return any(TITLE.fullmatch(cell) for cell in block[0][1])


def _is_a_table(sheet: Sheet) -> bool:
    lines = [cells for _, cells in sheet.rows if len(filled(cells)) > 1]
    if len(lines) < 2:
        return False
    corner = filled(lines[0])[0]
    numbered = policy_named(lines[0][corner]) and any(
        re.fullmatch(r"\D*1", cells[corner]) for cells in lines[1:4]
    )
    marked = Purpose.CONCLUSION in map(mark_of, lines[0]) and Purpose.TEST in map(mark_of, lines[0])
    return bool(
        numbered or marked or _has_a_title(sheet.rows) or as_rows(sheet) or crosstab(sheet, ["result"])
    )


def _refuse_rival_tables(decisions: list[Decision]) -> None:
    tables: dict[str, int] = {}
    for index, decision in enumerate(decisions):
        for row_rule in decision.row_rules:
            for each in row_rule.rule.conclusions:
                if tables.setdefault(fold(each.attribute.name), index) != index:
                    message = msg(
                        "two tables conclude {attribute}, and nothing says which wins",
                        attribute=each.attribute.name,
                    )
                    raise RuleError(
                        message, place=row_rule.place, hint=msg("join them, or import each by itself")
                    )


def _ruleset(sheet: Sheet, decisions: list[Decision], language: Language) -> ast.RuleSet:
    row_rules = [row_rule for decision in decisions for row_rule in decision.row_rules]
    # Tables number their rows alike, and a rule's name must be its own.
    names = Counter(fold(row_rule.rule.name) for row_rule in row_rules if row_rule.rule.name)
    unnamed = len(decisions) > 1 and any(count > 1 for count in names.values())
    rules = [
        (row_rule.number, replace(row_rule.rule, name=None) if unnamed else row_rule.rule)
        for row_rule in row_rules
    ]
    declarations = [each for decision in decisions for each in decision.declarations]
    if len(decisions) > 1:
        declarations = [
            (number, each) for each, number in {each: number for number, each in declarations}.items()
        ]
    statements: list[tuple[int, ast.Rule | ast.Declaration]] = [*declarations, *rules]
    if all(first[0] < second[0] for first, second in pairwise(rules)):
        return assemble(sorted(statements, key=lambda each: each[0]), sheet.name, language)
    return assemble(
        enumerate((each for _, each in statements), 1), msg("rules from {sheet}", sheet=sheet.name), language
    )
