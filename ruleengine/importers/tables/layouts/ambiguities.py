"""Tables that could be read as a rule in each row, but may well say something else. Each is refused by name."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import pairwise

from ruleengine.importers.tables.header import CROSSTAB_HINT, Header, is_numbering
from ruleengine.importers.tables.model import Purpose, policy_named, unread_layout
from ruleengine.importers.tables.sheet import Line, Sheet, filled
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg, setting
from ruleengine.language.table_words import ANYTHING
from ruleengine.language.values import fold

_NUMBER = re.compile(r"[-€$£]? ?[0-9][0-9.,]* ?[%€$£]?")
_FRACTION = re.compile(r"-?0[.,][0-9]+|.*[0-9][.,][0-9]{1,2}(?![0-9]).*|.*%")
_PLAIN = re.compile(r'[^\W\d][\w ]*|"[^"]*"')
_BAND = re.compile(r"[<>≤≥].*|.*[0-9] ?(?:\.\.|[-–]| a | to ) ?[0-9].*")
_ENDS = (
    ("min", "max"),
    ("minimo", "maximo"),
    ("minima", "maxima"),
    ("minimum", "maximum"),
    ("desde", "hasta"),
    ("from", "to"),
)
_MOST_ROWS_COMPARED = 500


def with_outputs_found(sheet: Sheet, header: Header, lines: list[Line]) -> Header:
    """Where nothing marks the conclusions, the columns before the last must be needed as tests."""
    columns = dict(header.columns)
    tests = [at for at, column in columns.items() if column.purpose is Purpose.TEST]
    last = next(at for at, column in columns.items() if column.purpose is Purpose.CONCLUSION)
    while len(tests) > 1 and len(lines) > 1:
        *before, suspect = tests
        cells, results = ([row[at] for _, row in lines] for at in (suspect, last))
        keys = {tuple(row[at] for at in before) for _, row in lines}
        numbers = all(map(_NUMBER.fullmatch, cells))
        if len(keys) < len(lines) or not (
            numbers or all(_PLAIN.fullmatch(cell) and fold(cell) not in ANYTHING for cell in cells)
        ):
            break
        fractions = numbers and any(map(_FRACTION.fullmatch, cells))
        if header.policy and fractions:
            # No rule would test for exactly 0.15.
            columns[tests.pop()] = replace(columns[suspect], purpose=Purpose.CONCLUSION)
            continue
        banded = any(_BAND.fullmatch(cell) for key in keys for cell in key)
        alike = all(map(_NUMBER.fullmatch, results)) if numbers else bool(set(cells) & set(results))
        worded = not all(_NUMBER.fullmatch(cell) for key in keys for cell in key)
        if fractions or (alike and worded) or (banded and (numbers or len(lines) > 2)):
            crosstab = alike and not header.policy
            raise RuleError(
                msg("{title} could hold tests or conclusions", title=columns[suspect].title)
                + msg(", or be a column of a crosstab") * crosstab,
                place=sheet.place(sheet.rows[header.stop - 1][0]),
                hint=msg(
                    "name each column of conclusions with {target_setting}, or start the first one's "
                    "name with ENTONCES or THEN",
                    target_setting=setting("--target"),
                )
                + msg("; {crosstab_hint}", crosstab_hint=CROSSTAB_HINT) * crosstab,
            )
        break
    return replace(header, columns=columns)


def refuse_misreadings(sheet: Sheet, header: Header, lines: list[Line]) -> None:
    place = sheet.place(sheet.rows[header.stop - 1][0])
    tests = {
        at: column
        for at, column in header.columns.items()
        if column.purpose is Purpose.TEST and column.attribute
    }
    for column in header.columns.values():
        name = column.attribute or ""
        if column.title.endswith(name) and re.search(r"[<>=≤≥]|\w [*+] \w", name):
            hint = msg(
                "name the attribute alone, and put the test in each cell; put a name with such signs "
                "in quotes"
            )
            raise unread_layout(
                msg("a heading that is a test or a formula, {title}", title=column.title), place, hint
            )
        if name == "Execute" and column.purpose is Purpose.CONCLUSION:
            raise unread_layout(msg("pyDMNrules' Execute, which runs another table"), place)
    for at, column in tests.items():
        named = (
            column.title not in ("A", "C", "F", "O", "P", "R")
            and column.title.isupper()
            and policy_named(column.title)
        )
        if named and len(lines) > 1 and is_numbering([cells[at] for _, cells in lines]):
            raise unread_layout(
                msg("the hit policy {title} among the tests", title=column.title),
                place,
                msg("make it the first column"),
            )
    for (left, first), (right, second) in pairwise(tests.items()):
        pairs = [(cells[left], cells[right]) for _, cells in lines if cells[left] and cells[right]]
        numbers = any(
            _NUMBER.fullmatch(low) and _NUMBER.fullmatch(high) and low != high for low, high in pairs
        )
        if numbers and _name_two_ends(first.attribute or "", second.attribute or ""):
            hint = msg(
                "write the range in one column, as [18..25) or [18..25], to say which ends belong to it"
            )
            raise unread_layout(
                msg(
                    "the ends of a range in two columns, {low} and {high}",
                    low=first.title,
                    high=second.title,
                ),
                place,
                hint,
            )
        if fold(second.attribute or "") in ("operator", "operador") and any(
            sign[0] in "<>=" for _, sign in pairs
        ):
            raise unread_layout(msg("a test in each row, as attribute, operator and value"), place)
    _refuse_second_header(sheet, header, lines)
    _refuse_lost_merges(sheet, list(tests), lines)


def _name_two_ends(first: str, second: str) -> bool:
    these, those = (
        re.findall("[a-zñ0-9]+", fold(re.sub("(?<=[a-z])(?=[A-Z])", " ", name))) for name in (first, second)
    )
    differing = [pair for pair in zip(these, those, strict=False) if pair[0] != pair[1]]
    return len(these) == len(those) and (not differing or (len(differing) == 1 and differing[0] in _ENDS))


def _refuse_second_header(sheet: Sheet, header: Header, lines: list[Line]) -> None:
    titles = {fold(column.title) for column in header.columns.values() if len(column.title) > 1}
    for (before, _), (number, cells) in pairwise(lines):
        words = [cells[at] for at in filled(cells)]
        if (
            number > before + 1
            and len(words) > 1
            and fold(words[0]) in titles
            and all(map(_PLAIN.fullmatch, words))
        ):
            hint = msg("mark each table's conclusions with ENTONCES or THEN, or give each table a sheet")
            raise unread_layout(msg("a second table that nothing marks"), sheet.place(number), hint)


def _refuse_lost_merges(sheet: Sheet, tests: list[int], lines: list[Line]) -> None:
    """A merged cell that is saved as CSV leaves empty cells under its value, and these would match anything."""
    rows = [[cells[at] for at in tests] for _, cells in lines]
    dashes = any(cell and fold(cell) in ANYTHING for row in rows for cell in row)
    suspects = [
        index
        for index, (above, row) in enumerate(pairwise(rows), 1)
        if (first := next((at for at, cell in enumerate(row) if cell), 0))
        and fold(above[first - 1]) not in ANYTHING
        and fold(row[first]) not in ANYTHING
        and above[first] not in ("", row[first])
    ]
    for index in suspects[:_MOST_ROWS_COMPARED]:
        row, later = rows[index], rows[index + 1 : index + _MOST_ROWS_COMPARED]
        hides = any(
            all(cell in ("", theirs) for cell, theirs in zip(row, other, strict=True)) for other in later
        )
        if hides or (dashes and any(fold(other[0]) not in ANYTHING for other in later)):
            raise RuleError(
                msg("the empty cell that starts this row could mean any value, or the same as above"),
                place=sheet.place(lines[index][0]),
                hint=msg(
                    "write - for any value, or repeat the value; if the cells were merged, import the "
                    "workbook"
                ),
            )
