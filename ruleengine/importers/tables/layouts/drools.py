"""Drools' spreadsheets. Under `RuleTable` come four rows: each column's kind, its pattern, its snippet and a label."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, replace

from ruleengine.importers.tables.layouts.snippets import Snippets
from ruleengine.importers.tables.model import Decision, Policy, RowRule, unread_layout
from ruleengine.importers.tables.sheet import Sheet, filled
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import fold

_KINDS = {
    **{
        "c": "condition",
        "a": "action",
        "n": "name",
        "i": "description",
        "p": "priority",
        "salience": "priority",
    },
    **{"x": "activation-group", "xor-group": "activation-group", "g": "agenda-group", "r": "ruleflow-group"},
    **{"u": "no-loop", "l": "lock-on-active", "f": "auto-focus", "@": "metadata"},
}
_GROUPS = ("activation-group", "agenda-group", "ruleflow-group")
# These change nothing where each rule fires once.
_HARMLESS = ("name", "description", "priority", "no-loop", "lock-on-active", "auto-focus", "metadata")
_TIMED = ("date-effective", "date-expires", "timer", "duration", "calendars", "enabled")
_HEADER_ROWS = 5


@dataclass(frozen=True)
class _Row:
    number: int
    # The number of the row that starts its table.
    table: int
    # Each cell that is not empty, after its column's kind, pattern and snippet.
    cells: list[tuple[str, str, str, str]]

    def setting(self, kind: str) -> str:
        return next((cell for own, _, _, cell in self.cells if own == kind), "")


def drools(sheet: Sheet) -> Decision | None:
    if not any(
        fold(cell).startswith("ruletable") for _, cells in sheet.rows for cell in cells if cell[:1] in "rR"
    ):
        return None
    rows, settings, notes, patterns = _rows(sheet)
    if not rows:
        raise RuleError(
            msg("the table has no rules"),
            place=sheet.name,
            hint=msg("they start in the fifth row under RuleTable"),
        )
    for kind in _GROUPS:
        if len({row.setting(kind) or settings.get(kind, "") for row in rows}) > 1:
            raise unread_layout(
                msg("Drools' rules in more than one {kind}", kind=kind.upper()),
                sheet.name,
                msg("import each group apart"),
            )
    snippets = Snippets(patterns)
    row_rules = [_row_rule(sheet, row, snippets) for row in rows]
    if snippets.tell_fields_apart():
        row_rules = [_row_rule(sheet, row, snippets) for row in rows]
    _refuse_unseen_changes(rows, row_rules)
    order = sorted(range(len(rows)), key=lambda index: -_salience(sheet, rows[index]))
    exclusive = rows[0].setting("activation-group") or settings.get("activation-group")
    notes += [msg("{sheet}: actions that only print are left out", sheet=sheet.name)] * snippets.printed
    row_rules = [row_rules[index] for index in order]
    return Decision(rows[0].table, row_rules, Policy.FIRST if exclusive else Policy.LAST, notes=notes)


def _rows(sheet: Sheet) -> tuple[list[_Row], dict[str, str], list[str], set[str]]:
    """The rules, the settings of the rule set, notes, and every pattern. A table ends at an empty row."""
    rows, settings, notes, patterns = [], {}, [], set[str]()
    blank = [""] * sheet.width
    header: dict[int, list[str]] = defaultdict(lambda: blank)
    start, left, offset, following = 0, 0, 0, 0
    for number, cells in sheet.rows:
        offset += number - following + 1
        skipped = number > following and offset > _HEADER_ROWS
        # In a text file, a cell with line breaks takes several lines.
        following = number + 1 + (sum(cell.count("\n") for cell in cells) if sheet.unit == "line" else 0)
        opening = next((at for at, cell in enumerate(cells) if fold(cell).startswith("ruletable")), None)
        if opening is not None:
            start, left, offset = number, opening, 0
            header.clear()
        elif start and offset < _HEADER_ROWS:
            if offset == 1 and {"condition", "action"} & set(map(fold, cells[:left])):
                raise RuleError(
                    msg("Drools reads no column to the left of RuleTable"),
                    place=sheet.place(number),
                    hint=msg("move RuleTable over the first"),
                )
            header[offset] = cells
            patterns.update(cells[left:] if offset == 2 else ())
        elif start and not skipped and any(cells[left:]):
            rows.append(_Row(number, start, _cells(sheet.place(number), header, cells, left)))
        else:
            start, (key, *value) = 0, [cells[at] for at in filled(cells)]
            if fold(key) in _TIMED and value:
                raise unread_layout(msg("Drools' {key}", key=key), sheet.place(number), msg("remove it"))
            settings[_KINDS.get(fold(key), fold(key))] = "".join(value[:1])
            if rows:
                notes.append(
                    msg(
                        "{place} comes after the empty row that ends a table, and is left out",
                        place=sheet.place(number),
                    )
                )
    return rows, settings, notes, patterns


def _cells(
    place: str, header: dict[int, list[str]], cells: list[str], left: int
) -> list[tuple[str, str, str, str]]:
    found = []
    for at in filled(cells):
        if at >= left and (title := header[1][at]):
            kind = _KINDS.get(fold(title), fold(title))
            if kind not in ("condition", "action", *_GROUPS, *_HARMLESS):
                raise unread_layout(
                    msg("Drools' column {title}", title=title), place, msg("remove the column")
                )
            # In a CSV file, dots stand for the rest of a merged cell.
            pattern = next((cell for cell in header[2][at::-1] if cell != "..."), "").removesuffix("...")
            found.append((kind, pattern, header[3][at], str(cells[at])))
        elif at >= left:
            raise RuleError(
                msg("{cell} is in a column that has no kind", cell=cells[at]),
                place=place,
                hint=msg("write CONDITION or ACTION"),
            )
    return found


def _row_rule(sheet: Sheet, row: _Row, snippets: Snippets) -> RowRule:
    tests: list[ast.Condition] = []
    results: dict[str, ast.Conclusion | None] = {}
    place = sheet.place(row.number)
    for kind, pattern, snippet, cell in row.cells:
        try:
            if kind == "condition":
                tests += snippets.tests(pattern, snippet, cell)
            elif kind == "action":
                results |= snippets.settings(pattern, snippet, cell)
        except RuleError as error:
            shown = " ".join(snippet.split()) or msg("that is empty")
            hint = msg(
                "only comparisons, such as total > $param, and setters, such as order.setFee($param), "
                "are read"
            )
            raise unread_layout(
                msg(
                    "Drools' snippet {shown:.200} ({message})",
                    shown=shown,
                    message=error.diagnostics[0].message,
                ),
                place,
                hint,
            ) from None
    rule = ast.Rule(ast.all_of(*tests) if tests else None, tuple(filter(None, results.values())))
    rule = replace(rule, name=row.setting("name") or None, because=row.setting("description") or None)
    return RowRule(
        row.number, place, rule, frozenset(name for name, result in results.items() if not result), not tests
    )


def _salience(sheet: Sheet, row: _Row) -> int:
    cell = row.setting("priority") or "0"
    if not re.fullmatch("-?[0-9]{1,10}", cell):
        raise unread_layout(
            msg("Drools' salience {cell:.80}", cell=cell), sheet.place(row.number), msg("give a whole number")
        )
    return int(cell)


def _refuse_unseen_changes(rows: list[_Row], row_rules: list[RowRule]) -> None:
    """Rules see each attribute's final value. In Drools a test sees it only after `modify`, and a formula at its turn."""
    setters: dict[str, dict[tuple[int, bool], None]] = defaultdict(dict)
    for row, row_rule in zip(rows, row_rules, strict=True):
        told = any(re.search(r"\b(?:modify|update) ?\(", snippet) for _, _, snippet, _ in row.cells)
        for name in row_rule.concluded | row_rule.nulls:
            setters[name][row.table, told] = None
    for row, row_rule in zip(rows, row_rules, strict=True):
        formulas = [each.value for each in row_rule.rule.conclusions]
        for part in filter(None, [row_rule.rule.condition, *formulas]):
            for node in ast.walk(part):
                if isinstance(node, ast.Attribute) and not all(
                    table < row.table and told for table, told in setters.get(fold(node.name), ())
                ):
                    hint = msg("set it in an earlier table, with modify, or set another field")
                    raise unread_layout(
                        msg(
                            "a Drools rule that reads {attribute} while rules change it", attribute=node.name
                        ),
                        row_rule.place,
                        hint,
                    )
