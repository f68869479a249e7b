"""A rule in each column, which is read by turning the sheet on its side."""

from __future__ import annotations

import re

from ruleengine.importers.tables.header import NAMES, group_of, is_numbering, mark_of
from ruleengine.importers.tables.model import Purpose, policy_named, unread_layout
from ruleengine.importers.tables.sheet import Line, Sheet, filled
from ruleengine.language.messages import msg
from ruleengine.language.values import fold

_ATTRIBUTE = re.compile(r"[^\W\d][^<>=,]+")


def as_rows(sheet: Sheet) -> Sheet | None:
    """The row with the rules' numbers is the last, as in DMN, or the first."""
    lines = [line for line in sheet.rows if len(filled(line[1])) > 1]
    if len(lines) < 3:
        return None
    left = min(filled(cells)[0] for _, cells in lines)
    if _numbers_rules(lines[0][1], left, first=True):
        labels, body = lines[0], lines[1:]
    elif _numbers_rules(lines[-1][1], left, first=False) and _names_attributes(lines[:-1], left):
        labels, body = lines[-1], lines[:-1]
    else:
        return None
    _refuse_ticks(sheet, body, left)
    asides = [line for line in sheet.rows if len(filled(line[1])) == 1]
    ordered = [labels, *_marked(body, asides, left)]
    turned = [(at + 1, [cells[at] for _, cells in ordered]) for at in range(left, sheet.width)]
    turned[0][1][0] = turned[0][1][0] if policy_named(turned[0][1][0]) else "#"
    position = {number: index for index, (number, _) in enumerate(ordered)}
    lines_before = {(at + 1, position[number]) for number, at in sheet.double_above if number in position}
    underlined = {
        (at + 1, position[number]): text
        for (number, at), text in sheet.underlined.items()
        if number in position
    }
    # Titles and declarations stay lone cells above the header.
    above = [
        (left + 1, [cells[filled(cells)[0]], *[""] * len(body)])
        for _, cells in asides
        if not group_of(cells[left])
    ]
    return Sheet(
        sheet.name,
        [*above, *(line for line in turned if any(line[1]))],
        "column",
        lines_before,
        underlined=underlined,
    )


def _numbers_rules(cells: list[str], left: int, first: bool) -> bool:
    corner = cells[left]
    labels = [cell for cell in cells[left + 1 :] if cell and cell != corner]
    if policy_named(corner):
        return is_numbering(labels) or (not first and corner == "U" and len(set(labels)) == len(labels) > 1)
    worded = bool(labels) and re.fullmatch("(?i)(?:r|regla|rule) ?1", labels[0]) is not None
    named = fold(corner) in (*NAMES, "reglas", "rules") or group_of(corner) is Purpose.TEST
    return (
        first
        and len(labels) > 1
        and is_numbering(labels)
        and (named if labels[0] == "1" else worded and (named or not corner))
    )


def _names_attributes(body: list[Line], left: int) -> bool:
    """Whether the first column holds names. If not, a last row such as `F, 1, 2` is just a rule."""
    names = [cells[left] for _, cells in body]
    return all(map(_ATTRIBUTE.fullmatch, names)) and not any(map(mark_of, body[0][1][left + 1 :]))


def _marked(body: list[Line], asides: list[Line], left: int) -> list[Line]:
    """A row that only says `Actions` marks the first name after it."""
    start = next((number for number, cells in asides if group_of(cells[left]) is Purpose.CONCLUSION), None)
    first = next((number for number, _ in body if start is not None and number > start), None)
    word = (
        "THEN"
        if any(fold(cells[left]).startswith(("action", "output", "then")) for _, cells in asides)
        else "ENTONCES"
    )
    return [
        (number, [*cells[:left], f"{word} {cells[left]}", *cells[left + 1 :]] if number == first else cells)
        for number, cells in body
    ]


def _refuse_ticks(sheet: Sheet, body: list[Line], left: int) -> None:
    for number, cells in body:
        marks = {fold(cell) for cell in cells[left + 1 :]} - {"", "-"}
        if marks and marks <= {"x", "✓", "✔"}:
            hint = msg("give each conclusion one row, with its value in each rule's column")
            raise unread_layout(
                msg("a limited-entry table, whose actions are ticked with X"), sheet.place(number), hint
            )
