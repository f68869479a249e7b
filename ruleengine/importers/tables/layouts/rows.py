"""A rule in each row: the project's own layout, and DMN's."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from ruleengine.importers.tables.fragments import split
from ruleengine.importers.tables.header import Header, find_header, mark_of
from ruleengine.importers.tables.layouts.ambiguities import refuse_misreadings, with_outputs_found
from ruleengine.importers.tables.literals import unquoted
from ruleengine.importers.tables.model import (
    HIT_POLICY,
    KINDS,
    Column,
    Policy,
    Purpose,
    Row,
    Table,
    policy_named,
)
from ruleengine.importers.tables.sheet import Line, Sheet, filled
from ruleengine.language import ast, table_words
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.keywords import SPELLINGS
from ruleengine.language.literals import quote
from ruleengine.language.messages import msg, setting
from ruleengine.language.parser import parse_ruleset
from ruleengine.language.printer import print_declaration
from ruleengine.language.values import fold

_DECLARING = {
    fold(word)
    for keyword in (
        *("STRATEGY", "ATTRIBUTE", "TERM", "HIERARCHY", "BASKET", "DISTANCE", "QUESTION"),
        *("OPTIONAL", "REQUIRED", "OBSERVED", "CALCULATED", "EACH", "TABLE", "FUNCTION"),
    )
    for word in SPELLINGS[keyword]
}
# The line that Markdown draws under a header.
_MARKDOWN_LINE = re.compile(":?-{3,}:?")
_STARTS_A_TEST = re.compile(r"[<>≤≥\[].*[0-9].*|[-0-9., ]+\+?")


def table_of_rows(sheet: Sheet, targets: Sequence[str]) -> Table:
    header = find_header(sheet, targets)
    table = Table(sheet.rows[header.start][0], [], [], header.language, header.policy or Policy.UNSTATED)
    lines = _rule_lines(sheet, header, table)
    kinds = lines.pop(0) if len(lines) > 1 and _names_kinds(header, lines[0][1]) else None
    allowed = lines.pop(0) if len(lines) > 1 and _lists_allowed_values(sheet, header, lines) else None
    if header.guessed:
        header = with_outputs_found(sheet, header, lines)
        concluded = [
            quote(column.title) for column in header.columns.values() if column.purpose is Purpose.CONCLUSION
        ]
        which = (
            msg("conclusion is the last column")
            if len(concluded) == 1
            else msg("conclusions are the last columns")
        )
        table.notes.insert(
            0,
            msg(
                "the {which}, {concluded}; choose others with {target_setting}",
                which=which,
                concluded=", ".join(concluded),
                target_setting=setting("--target"),
            ),
        )
    table.columns = list(header.columns.values())
    table.rows = [_row(sheet, header, line) for line in lines]
    table.allowed_values = allowed and _row(sheet, header, allowed)
    table.defaults = _underlined_outputs(sheet, header, allowed[0]) if allowed else {}
    if kinds:
        table.kinds = {
            column: KINDS[fold(cell)]
            for column, cell in _row(sheet, header, kinds).cells
            if column and column.attribute
        }
    if table.policy is Policy.UNSTATED and _is_exported(table):
        table.policy = Policy.RULES
    else:
        refuse_misreadings(sheet, header, lines)
    return table


def _row(sheet: Sheet, header: Header, line: Line) -> Row:
    number, cells = line
    return Row(number, sheet.place(number), [(header.columns.get(at), cells[at]) for at in filled(cells)])


def _underlined_outputs(sheet: Sheet, header: Header, number: int) -> dict[Column, str]:
    return {
        column: sheet.underlined[number, at]
        for at, column in header.columns.items()
        if column.purpose is Purpose.CONCLUSION and (number, at) in sheet.underlined
    }


def _rule_lines(sheet: Sheet, header: Header, table: Table) -> list[Line]:
    """The rest are declarations, a hit policy or notes, which go to the table."""
    rows, lines = sheet.rows, []
    last = max((index for index, (_, cells) in enumerate(rows) if len(filled(cells)) > 1), default=0)
    for index, (number, cells) in enumerate(rows):
        positions = filled(cells)
        if header.start <= index < header.stop or cells == rows[header.stop - 1][1]:
            continue
        if all(_MARKDOWN_LINE.fullmatch(cells[at]) for at in positions):
            continue
        column, text = header.columns.get(positions[0]), " ".join(cells[at] for at in positions)
        purpose = column.purpose if column and index >= header.stop else None
        lone = len(positions) == 1 and purpose is not Purpose.CONCLUSION
        if lone and _declare(sheet, number, text, table):
            continue
        outside = index < header.start or index > last
        if (index < header.start and policy_named(text)) or (
            HIT_POLICY.fullmatch(text) and len(positions) <= 2
        ):
            _set_policy(sheet, number, text, table)
        elif index < header.start or (
            lone and (purpose is not Purpose.TEST or (outside and not _STARTS_A_TEST.fullmatch(text)))
        ):
            table.notes.append(sheet.left_out(number))
        else:
            lines.append((number, cells))
    return lines


def _set_policy(sheet: Sheet, number: int, text: str, table: Table) -> None:
    policy = policy_named(text)
    if policy is None or table.policy not in (Policy.UNSTATED, policy):
        hint = msg("give one of U, A, F, P, C, R, O, C+, C<, C> and C#")
        raise RuleError(
            msg("{text} is no hit policy, or a second one", text=text), place=sheet.place(number), hint=hint
        )
    table.policy = policy


def _declare(sheet: Sheet, number: int, cell: str, table: Table) -> bool:
    keyword = cell.split()[0]
    if fold(keyword) not in _DECLARING:
        return False
    try:
        rules = parse_ruleset("\n".join([*table.named, cell]))
    except RuleError as error:
        # A title may start with such a word too.
        if keyword.isupper() and not cell.isupper():
            raise RuleError(replace(error.diagnostics[0], place=sheet.place(number), related=())) from None
        return False
    if rules.rules:
        message = msg("this cell holds a rule beside its declaration")
        raise RuleError(message, place=sheet.place(number), hint=msg("give each rule a row"))
    declared = rules.declarations[len(table.named) :]
    table.declarations += [(number, each) for each in declared]
    table.named += [
        print_declaration(each, rules.language)
        for each in declared
        if isinstance(each, ast.FunctionDeclaration | ast.EachDeclaration)
    ]
    return True


def _names_kinds(header: Header, cells: list[str]) -> bool:
    named = [cells[at] for at, column in header.columns.items() if column.attribute]
    return len(named) > 1 and all(fold(cell) in KINDS for cell in named) and not _label(header, cells)


def _label(header: Header, cells: list[str]) -> str:
    names = (
        cells[at]
        for at, column in header.columns.items()
        if column.purpose is Purpose.NAME and cells[at] != column.title
    )
    return next((name for name in names if name not in table_words.DASHES), "")


def _lists_allowed_values(sheet: Sheet, header: Header, lines: list[Line]) -> bool:
    """The row has no number where the rules do, or it lists what they conclude."""
    (number, first), rules = lines[0], [cells for _, cells in lines[1:]]
    if _label(header, first):
        return False
    for at, column in header.columns.items():
        listed = {fold(unquoted(part)) for part in split(first[at], ",")}
        concluded = {fold(unquoted(cells[at])) for cells in rules} - {*table_words.DASHES, table_words.NULL}
        several = len(listed) > 1 and not re.fullmatch("[0-9]+,[0-9]+", first[at])
        if column.purpose is Purpose.CONCLUSION and several and concluded and concluded <= listed:
            return True
    labels = [_label(header, cells) for cells in rules]
    if not header.policy or not any(labels) or labels[0] == "2":
        return False
    if _underlined_outputs(sheet, header, number):
        return True
    if not any(re.search(r"[,;]|\.\.", cell) for cell in first) and all(
        first[at] for at, column in header.columns.items() if column.purpose is Purpose.CONCLUSION
    ):
        hint = msg("number it if it is a rule")
        raise RuleError(
            msg("this row could be a rule or the allowed values"), place=sheet.place(number), hint=hint
        )
    return True


def _is_exported(table: Table) -> bool:
    """`export` writes its keywords in capitals, and no dash for a conclusion that a rule does not have."""
    first, *others = table.columns
    return (
        first.title in ("REGLA", "RULE")
        and all(
            column.title.split(" ")[0].isupper() and (not column.attribute or mark_of(column.title))
            for column in others
        )
        and not any(
            column and column.purpose is Purpose.CONCLUSION and cell in table_words.DASHES
            for row in table.rows
            for column, cell in row.cells
        )
    )
