"""A crosstab: tests along the top and down the side, and a conclusion where they meet."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ruleengine.importers.tables.fragments import split
from ruleengine.importers.tables.header import group_of, mark_of
from ruleengine.importers.tables.literals import unquoted
from ruleengine.importers.tables.model import Column, Policy, Purpose, Row, Table, policy_named, unread_layout
from ruleengine.importers.tables.sheet import Line, Sheet, column_letters, filled
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg, setting

_TWO_AXES = re.compile(r"([^\\]+?) ?\\ ?([^\\]+)")
_NAME = re.compile(r"[^\W\d][^<>=]*")


def crosstab(sheet: Sheet, targets: Sequence[str]) -> Table | None:
    lines = [line for line in sheet.rows if len(filled(line[1])) > 1]
    if len(lines) < 2:
        return None
    left = min(filled(cells)[0] for _, cells in lines)
    # With nothing in the corner, the name of the top axis is a lone cell.
    lone = [line for line in sheet.rows if line[0] == lines[0][0] - 1 and filled(line[1])[0] > left + 1]
    lines = [*lone, *lines]
    if axes := _TWO_AXES.fullmatch(lines[0][1][left]):
        return _table(sheet, lines, left + 1, [axes[1]], [axes[2]], _output(sheet, lines, "", targets))
    return _of_dmn(sheet, lines, left, targets)


def _of_dmn(sheet: Sheet, lines: list[Line], left: int, targets: Sequence[str]) -> Table | None:
    """The corner names the output. Each axis has one cell with its inputs' names, then a level of tests for each."""
    top = lines[0][1]
    corner = top[left]
    start = next((at for at in filled(top) if top[at] != corner), 0)
    if start < left + 2 or set(top[start:]) - {"", top[start]} or not _NAME.fullmatch(top[start]):
        return None
    if policy_named(corner) or any(
        mark_of(cell) or group_of(cell) is Purpose.TEST for cell in (corner, top[start])
    ):
        return None
    height = next(
        (index for index, (_, cells) in enumerate(lines) if set(cells[left:start]) - {"", corner}), 0
    )
    side = lines[height][1][left]
    if height < 2 or not _NAME.fullmatch(side) or {cells[left] for _, cells in lines[height:]} - {"", side}:
        return None
    down, across = split(side, ",|\n"), split(top[start], ",|\n")
    if (len(down), len(across)) != (start - left - 1, height - 1):
        hint = msg("name each level of an axis in the axis' first cell, with commas between the names")
        raise unread_layout(
            msg("a crosstab with more or fewer levels than names"), sheet.place(lines[0][0]), hint
        )
    return _table(sheet, lines[1:], start, down, across, _output(sheet, lines, corner, targets), lines[0][0])


def _output(sheet: Sheet, lines: list[Line], corner: str, targets: Sequence[str]) -> str:
    names = list(targets) or [corner] * bool(corner)
    if len(names) != 1:
        hint = msg("name it with {target_setting}", target_setting=setting("--target"))
        raise RuleError(
            msg("the crosstab does not name one result"), place=sheet.place(lines[0][0]), hint=hint
        )
    return names[0]


def _table(
    sheet: Sheet,
    lines: list[Line],
    start: int,
    down: list[str],
    across: list[str],
    output: str,
    top: int | None = None,
) -> Table:
    """`start` is the position of the first column of conclusions."""
    tests = [Column(name, Purpose.TEST, unquoted(name)) for name in (*down, *across)]
    result = Column(output, Purpose.CONCLUSION, unquoted(output))
    heads, body = lines[: len(across)], lines[len(across) :]
    positions = [at for at in range(start, sheet.width) if any(cells[at] for _, cells in lines)]
    above = _carried(sheet, [(heads[-1][0], [cells[at] for _, cells in heads]) for at in positions])
    beside = _carried(sheet, [(number, cells[start - len(down) : start]) for number, cells in body])
    rows = [
        Row(
            number,
            msg(
                "{place}, cell {column}{row}",
                place=sheet.place(number),
                column=column_letters(at + 1),
                row=number,
            ),
            [
                *((column, cell) for column, cell in zip(tests, (*side, *head), strict=True) if cell),
                (result, cells[at] or "-"),
            ],
        )
        for (number, cells), side in zip(body, beside, strict=True)
        for at, head in zip(positions, above, strict=True)
    ]
    used = {top, *(number for number, _ in lines)}
    notes = [sheet.left_out(number) for number, _ in sheet.rows if number not in used]
    # DMN has its crosstabs say that no two cells overlap.
    return Table(lines[0][0], [*tests, result], rows, "es", Policy.UNIQUE, notes=notes)


def _carried(sheet: Sheet, headings: list[Line]) -> list[list[str]]:
    """An outer level's test holds until the next one, as a merged cell that is saved as CSV leaves it."""
    found: list[list[str]] = []
    for number, levels in headings:
        if not levels[-1]:
            message = msg("a row or a column of the crosstab has no test")
            raise RuleError(message, place=sheet.place(number), hint=msg("write - for any value"))
        given = filled(levels)[0]
        found.append([*(found[-1] if found else levels)[:given], *levels[given:]])
    return found
