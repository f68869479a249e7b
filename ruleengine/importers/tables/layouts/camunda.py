"""The long header of Camunda's converters: Input or Output, a label, a language, an expression, and a type."""

from __future__ import annotations

import re

from ruleengine.importers.tables.model import (
    KINDS,
    Column,
    Policy,
    Purpose,
    Row,
    Table,
    policy_named,
    unread_layout,
)
from ruleengine.importers.tables.sheet import Sheet, filled
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import fold

_PURPOSES = {"input": Purpose.TEST, "output": Purpose.CONCLUSION}
_TYPES = {*KINDS, "any", "time", "datetime", "date and time", "daytimeduration", "yearmonthduration"}
_LANGUAGES = {"", "expression", "feel", "juel", "javascript", "groovy", "python", "jruby", "script"}
_VARIABLE = re.compile(r"[^\W\d][\w. ]*")
_MOST_HEADER_ROWS = 5


def camunda(sheet: Sheet) -> Table | None:
    rows = [cells for _, cells in sheet.rows]
    start = next(
        (index for index, cells in enumerate(rows) if set(map(fold, cells)) >= _PURPOSES.keys()), None
    )
    if start is None:
        return None
    purposes = {at: _PURPOSES[fold(cell)] for at, cell in enumerate(rows[start]) if fold(cell) in _PURPOSES}
    first, last = min(purposes), max(purposes)
    for typed in range(start + 2, min(start + _MOST_HEADER_ROWS, len(rows))):
        types = {fold(rows[typed][at]) for at in purposes}
        has_policy = first and policy_named(rows[typed][first - 1]) and typed > start + 2
        if (types <= {*_TYPES, ""} and types & _TYPES) or has_policy:
            break
    else:
        return None
    place = sheet.place(sheet.rows[start][0])
    columns = {
        at: _column([cells[at] for cells in rows[start + 1 : typed]], purpose, place)
        for at, purpose in purposes.items()
    }
    columns |= {at: Column("annotation", Purpose.REASON) for at in range(last + 1, sheet.width)}
    if first:
        columns[first - 1] = Column("#", Purpose.NAME)
    table = Table(
        sheet.rows[start][0],
        list(columns.values()),
        [],
        "en",
        _policy(sheet, start, typed, first),
        decimal=".",
    )
    table.kinds = {columns[at]: KINDS[name] for at in purposes if (name := fold(rows[typed][at])) in KINDS}
    table.notes = [
        sheet.left_out(number) for number, cells in sheet.rows[:start] if not any(map(policy_named, cells))
    ]
    for number, cells in sheet.rows[typed + 1 :]:
        if any(cells[at] for at in purposes):
            listed = [
                (columns.get(at), _spaced(cells[at]) if purposes.get(at) is Purpose.TEST else cells[at])
                for at in filled(cells)
            ]
            # An empty output is null.
            blanks = [
                (columns[at], "-")
                for at, purpose in purposes.items()
                if purpose is Purpose.CONCLUSION and not cells[at]
            ]
            table.rows.append(Row(number, sheet.place(number), [*listed, *blanks]))
        else:
            table.notes.append(sheet.left_out(number))
    return table


def _column(cells: list[str], purpose: Purpose, place: str) -> Column:
    label, *rest = cells
    name = rest[-1] if rest and fold(rest[-1]) not in _LANGUAGES else label
    variable = re.sub(r"^[$#]\{(.*)\}$", r"\1", name)
    if not _VARIABLE.fullmatch(variable):
        hint = msg("make it the name of one variable")
        raise unread_layout(
            msg("Camunda's header with the expression {name}", name=name or msg("left empty")), place, hint
        )
    return Column(label or name, purpose, variable)


def _policy(sheet: Sheet, start: int, typed: int, first: int) -> Policy:
    """It is beside the types, or in a line above the header. Camunda's default is UNIQUE."""
    number, cells = sheet.rows[typed]
    if first and (corner := cells[first - 1]):
        if policy := policy_named(corner):
            return policy
        raise RuleError(
            msg("{corner} is no hit policy", corner=corner),
            place=sheet.place(number),
            hint=msg("give one such as FIRST or UNIQUE"),
        )
    lines = [sheet.rows[typed], *sheet.rows[:start]]
    above = (
        policy_named(cell)
        for _, cells in lines
        for cell in cells
        if (len(cell) > 1 and fold(cell) not in _TYPES) or cell == "ANY"
    )
    return next(filter(None, above), Policy.UNIQUE)


def _spaced(cell: str) -> str:
    """FEEL has no thousands marks, so `100,200` is two numbers."""
    return cell.replace(",", ", ") if re.fullmatch("[0-9.]+(?:,[0-9.]+)+", cell) else cell
