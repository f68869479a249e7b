"""OpenRules' tables: a title, each column's type, the variables' names, and cells in pairs of operator and value."""

from __future__ import annotations

import re

from ruleengine.importers.tables.literals import unquoted
from ruleengine.importers.tables.model import Column, Policy, Purpose, Row, Table, unread_layout
from ruleengine.importers.tables.sheet import Line, Sheet, filled
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.literals import quote
from ruleengine.language.messages import msg
from ruleengine.language.table_words import BOOLEANS, DASHES
from ruleengine.language.values import fold

_POLICIES = {
    **dict.fromkeys(("DecisionTable", "DecisionTableSingleHit", "DT", "RuleFamily"), Policy.FIRST),
    **dict.fromkeys(("DecisionTableMultiHit", "DecisionTableSequence", "Decision"), Policy.LAST),
    **dict.fromkeys(("DecisionTable1", "DecisionTable2"), Policy.LAST),
}
TITLE = re.compile(r"(Decision[A-Za-z0-9]*|DT|RuleFamily) \w+(?: ?\[.*\])?")
_PURPOSES = {
    **dict.fromkeys(("condition", "if"), Purpose.TEST),
    **dict.fromkeys(("conclusion", "action", "then"), Purpose.CONCLUSION),
    **dict.fromkeys(("message", "actionprint", "comment", "description"), Purpose.REASON),
    "#": Purpose.NAME,
}


def _spelled(forms: dict[str, str]) -> dict[str, str]:
    return {word.replace(" ", ""): form for form, words in forms.items() for word in words.split(", ")}


# Each operator as a cell of the project's own tables. `{one}` is the value as a single one, and `{many}` as written.
_TESTS = _spelled(
    {
        "{one}": "is, =, ==, equal, equals, is equal to",
        "!= {one}": "is not, !=, <>, not, not equal, not equal to, is not equal, is not equal to",
        "> {many}": ">, is more, more, is more than, is greater, greater, is greater than",
        ">= {many}": ">=, is more or equal, is more or equal to, is more than or equal to, is greater or equal to",
        "< {many}": "<, is less, less, is less than, is smaller, is smaller than",
        "<= {many}": "<=, is less or equal, is less or equal to, is less than or equal to, is smaller or equal to",
        "{many}": "within, inside, inside interval, interval, is one of, is one, one of, is among, among",
        "not({many})": "outside, outside interval, is not one of, not one of, is not among, not among",
        "contains {text}": "contains, contain",
        "does not contain {text}": "does not contain",
    }
)
_CONCLUSIONS = _spelled(
    {
        "{many}": "is, =, ==, assign",
        "= [{name}] + {amount}": "+=, assign plus",
        "= [{name}] - {amount}": "-=, assign minus",
        "= [{name}] * {amount}": "*=, assign multiply",
        "= [{name}] / {amount}": "/=, assign divide",
    }
)


def openrules(sheet: Sheet) -> Table | None:
    start = next(
        (index for index, (_, cells) in enumerate(sheet.rows) if len(filled(cells)) > 1), len(sheet.rows)
    )
    title = next(
        filter(None, (TITLE.fullmatch(cells[filled(cells)[0]]) for _, cells in sheet.rows[:start])), None
    )
    if len(sheet.rows) < start + 3:
        return None
    (number, types), (_, names), *body = sheet.rows[start:]
    known = [_PURPOSES.get(fold(cell)) for cell in types if cell]
    if not (title and (any(known) or re.match("Condition|Action", types[filled(types)[0]]))):
        if not all(known) or not any(_is_pair(types, names, at, body) for at in filled(types)):
            return None
        title = None
    place = sheet.place(number)
    if title and title[1] not in _POLICIES:
        raise unread_layout(msg("OpenRules' {title}", title=title[1]), place)
    table = Table(number, [], [], "en", _POLICIES[title[1]] if title else Policy.FIRST, decimal=".")
    table.notes = [
        sheet.left_out(above) for above, cells in sheet.rows[:start] if not (title and title[0] in cells)
    ]
    columns = _columns(types, names, body, place)
    table.columns = [column for column, _ in columns.values()]
    for line in body:
        if len(filled(line[1])) == 1 and filled(line[1])[0] not in columns:
            table.notes.append(sheet.left_out(line[0]))
        else:
            table.rows.append(_row(sheet.place(line[0]), line, columns, table.policy))
    tested, concluded = (
        {fold(c.attribute or "") for c in table.columns if c.purpose is purpose}
        for purpose in (Purpose.TEST, Purpose.CONCLUSION)
    )
    if both := tested & concluded:
        raise unread_layout(
            msg("an OpenRules table that tests {variable} and changes it", variable=min(both)),
            place,
            msg("conclude a new variable"),
        )
    return table


def _key(operator: str) -> str:
    return fold(operator).replace(" ", "")


def _is_pair(types: list[str], names: list[str], at: int, body: list[Line]) -> bool:
    """One heading spans both cells, and the first holds operators."""
    spans = at + 1 < len(types) and types[at + 1] in ("", types[at]) and names[at + 1] in ("", names[at])
    operators = (_key(cells[at]) for _, cells in body)
    return spans and any(
        operator in _TESTS or operator in _CONCLUSIONS or operator == "isempty" for operator in operators
    )


def _columns(
    types: list[str], names: list[str], body: list[Line], place: str
) -> dict[int, tuple[Column, bool]]:
    """By position: the column, and whether its value is in the next position."""
    columns: dict[int, tuple[Column, bool]] = {}
    for at in filled(types):
        if at - 1 in columns and columns[at - 1][1]:
            continue
        purpose = _PURPOSES.get(fold(types[at]))
        named = purpose in (Purpose.TEST, Purpose.CONCLUSION)
        if purpose is None or (named and not names[at]):
            raise unread_layout(
                msg("OpenRules' column {title}", title=types[at]) + msg(" with no variable") * named, place
            )
        spans = at + 1 < len(types) and types[at + 1] in ("", types[at]) and names[at + 1] in ("", names[at])
        paired = named and spans and any(cells[at + 1] for _, cells in body)
        name = " ".join(names[at].split())
        columns[at] = Column(name or types[at], purpose, name if named else None), paired
    return columns


def _row(place: str, line: Line, columns: dict[int, tuple[Column, bool]], policy: Policy) -> Row:
    number, cells = line
    read = {*columns, *(at + 1 for at, (_, paired) in columns.items() if paired)}
    found: list[tuple[Column | None, str]] = [(None, cells[at]) for at in filled(cells) if at not in read]
    for at, (column, paired) in columns.items():
        operator, value = (cells[at], cells[at + 1]) if paired else ("", cells[at])
        if not paired and (joined := re.fullmatch(r"([-+*/]=) ?(.+)", value)):
            operator, value = joined[1], joined[2]
        if paired and operator == value:
            operator = ""
        elif not value and _key(operator) not in (*_TESTS, *_CONCLUSIONS):
            operator, value = "", operator
        if column.attribute and re.match(r":+=|\{|\$[A-Za-z{]", value):
            raise unread_layout(
                msg("OpenRules' Java snippet {value:.80}", value=value),
                place,
                msg("write a value or a plain formula"),
            )
        if value not in DASHES:
            found.append((column, _cell(place, column, operator, value, policy) if operator else value))
    return Row(number, place, found)


def _cell(place: str, column: Column, operator: str, value: str, policy: Policy) -> str:
    key = _key(operator)
    if column.purpose is Purpose.TEST and key == "isempty" and fold(value) in BOOLEANS:
        return "null" if BOOLEANS[fold(value)] else "not(null)"
    form = (_TESTS if column.purpose is Purpose.TEST else _CONCLUSIONS).get(key)
    if form is None or ("{amount}" in form and policy is not Policy.LAST):
        hint = msg("use a comparison, Is, Is One Of, Within or Contains; += needs a multi-hit table")
        raise RuleError(
            msg(
                "in column {title}, the operator {operator} is not supported",
                title=column.title,
                operator=operator,
            ),
            place=place,
            hint=hint,
        )
    text = quote(unquoted(value))
    listing = re.search(r"[^\W\d]", value) and re.search(r"[,;|<>=]| (?:o|u|or) |^(?:not|any|all)\b", value)
    amount = (
        value
        if re.fullmatch(r"[0-9.]+", value)
        else f"[{value}]"
        if re.fullmatch(r"[\w ]+", value)
        else f"({value})"
    )
    cell = form.format(
        one=text if listing else value, many=value, text=text, name=column.attribute, amount=amount
    )
    # A workbook's number stays one.
    return value if cell == value else cell
