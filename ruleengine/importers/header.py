"""Finds a decision table's header, and what each column is for."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from ruleengine.data.names import find_column
from ruleengine.importers.literals import unquoted
from ruleengine.importers.sheets import Sheet
from ruleengine.language.ast import Strategy
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.table_words import DASHES
from ruleengine.language.values import Language, fold


class Use(Enum):
    NAME = auto()
    PRIORITY = auto()
    TEST = auto()
    CONCLUSION = auto()
    FIGURES = auto()
    REASON = auto()


_MARKED = re.compile(r"(?is)(si|if|entonces|then)(?:[ :] ?(.*))?")
_GROUPS = {
    **dict.fromkeys(
        ["si", "if", "when", "cuando", "condicion", "condiciones", "condition", "conditions"], Use.TEST
    ),
    **dict.fromkeys(["entrada", "entradas", "input", "inputs"], Use.TEST),
    **dict.fromkeys(
        ["entonces", "then", "accion", "acciones", "action", "actions", "salida", "salidas"], Use.CONCLUSION
    ),
    **dict.fromkeys(["output", "outputs", "resultado", "resultados", "result", "results"], Use.CONCLUSION),
    **dict.fromkeys(["conclusion", "conclusiones", "conclusions"], Use.CONCLUSION),
}
_NAMES = {"regla", "rule", "#", "id", "n°", "no", "no.", "n.o", "num", "nombre de regla", "rule name"}
_REASONS = {
    *[
        "porque",
        "because",
        "comentario",
        "comentarios",
        "comment",
        "comments",
        "notas",
        "notes",
        "observaciones",
    ],
    *["annotation", "annotations"],
}
_HIT_POLICIES = {
    "F": Strategy.ORDER,
    "U": Strategy.UNIQUE,
    "A": Strategy.UNIQUE,
    "C": Strategy.ALL,
    "R": Strategy.ALL,
    "C+": Strategy.SUM,
    "C<": Strategy.MINIMUM,
    "C>": Strategy.MAXIMUM,
}
_LIKE_A_TEST = re.compile(r"[<>≤≥].*|[-0-9 .,]+")


@dataclass(frozen=True)
class Column:
    """A test or a conclusion with no attribute holds text in the rule language."""

    title: str
    use: Use
    attribute: str | None = None


@dataclass(frozen=True)
class Header:
    # Its first row, and the one after its last, among the sheet's rows.
    start: int
    stop: int
    columns: dict[int, Column]
    language: Language
    strategy: Strategy | None
    # Nothing said which columns are conclusions.
    guessed: bool


def find_header(sheet: Sheet, targets: Sequence[str]) -> Header:
    rows = [cells for _, cells in sheet.rows]
    start, grouped = _header_row(rows, sheet.name)
    stop = start + 1 + grouped
    groups = rows[start] if grouped else [""] * len(rows[start])
    titles = {
        position: " ".join((title or group * (fold(group) not in _GROUPS)).split("\n"))
        for position, (title, group) in enumerate(zip(rows[stop - 1], groups, strict=True))
        if title or (group and fold(group) not in _GROUPS)
    }
    place = sheet.place(sheet.rows[stop - 1][0])
    for title in titles.values():
        if _LIKE_A_TEST.fullmatch(title) or title in DASHES:
            hint = "start the table with a row of attribute names, and give each rule a row"
            raise RuleError(f"{title} is not the name of a column", place=place, hint=hint)
    first = min(titles)
    numbered = all(row[first].isdecimal() for row in rows[stop:] if sum(map(bool, row)) > 1)
    strategy = _HIT_POLICIES.get(titles[first]) if numbered and len(titles) > 2 else None
    uses = _marks(titles, groups)
    marked = bool(uses)
    columns: dict[int, Column] = {}
    use = Use.TEST
    # Among the attributes, `notas` is one more.
    last_named = max(
        (position for position, title in titles.items() if fold(title) not in _REASONS), default=0
    )
    chosen = {find_column(list(titles.values()), target) for target in targets}
    for position, title in titles.items():
        use = uses.get(position, use)
        mark = _MARKED.fullmatch(title) if marked else None
        under_a_group = grouped and marked and position >= min(uses)
        if title in chosen:
            columns[position] = Column(title, Use.CONCLUSION, unquoted((mark and mark[2]) or title))
        elif mark:
            columns[position] = Column(title, use, unquoted(mark[2]) if mark[2] else None)
        elif position == first and (strategy or fold(title) in _NAMES):
            columns[position] = Column(title, Use.NAME)
        elif fold(title) in _REASONS and (position > last_named or (marked and not under_a_group)):
            columns[position] = Column(title, Use.REASON)
        elif title in ("CON", "WITH"):
            columns[position] = Column(title, Use.FIGURES)
        elif fold(title) in ("prioridad", "priority") and marked and not under_a_group:
            columns[position] = Column(title, Use.PRIORITY)
        else:
            columns[position] = Column(title, use, unquoted(title))
    guessed = not marked and not targets
    tested = [position for position, column in columns.items() if column.use is Use.TEST]
    if guessed and len(tested) > 1:
        last = columns[tested[-1]]
        columns[tested[-1]] = Column(last.title, Use.CONCLUSION, last.attribute)
    if not any(column.use is Use.CONCLUSION for column in columns.values()):
        hint = "start its name with ENTONCES or THEN, or give --target"
        raise RuleError("no column holds a conclusion", place=place, hint=hint)
    english = any(
        re.match(r"(?i)(?:then|outputs?|actions?)\b", title) for title in (*titles.values(), *groups)
    )
    return Header(start, stop, columns, "en" if english else "es", strategy, guessed)


def _mark(title: str) -> Use | None:
    mark = _MARKED.fullmatch(title)
    return _GROUPS.get(fold(mark[1])) if mark else None


def _marks(titles: dict[int, str], groups: list[str]) -> dict[int, Use]:
    """Where tests and conclusions start, if the header says."""
    uses = {position: _GROUPS[fold(group)] for position, group in enumerate(groups) if fold(group) in _GROUPS}
    uses |= {position: use for position, title in titles.items() if (use := _mark(title))}
    return uses if Use.CONCLUSION in uses.values() else {}


def _header_row(rows: list[list[str]], name: str) -> tuple[int, bool]:
    """The header's first row, and whether that only groups the names under it."""
    counts = [sum(map(bool, cells)) for cells in rows]
    widest = max(counts, default=0)
    for index, cells in enumerate(rows):
        if counts[index] < 2:
            continue
        groups = [_GROUPS.get(fold(cell)) for cell in cells if cell]
        unbroken = Use.TEST in groups and Use.CONCLUSION in groups[groups.index(Use.TEST) :]
        unbroken = unbroken and all(groups[groups.index(Use.TEST) : groups.index(Use.CONCLUSION)])
        if unbroken and _names_follow(rows[index : index + 3]):
            return index, True
        is_label = any(cell.endswith(":") for cell in cells) and counts[index] < widest
        if Use.CONCLUSION in map(_mark, cells) or (2 * counts[index] > widest and not is_label):
            return index, False
    hint = "it needs a row of attribute names, then a row for each rule"
    raise RuleError("there is no decision table in it", place=name, hint=hint)


def _names_follow(rows: list[list[str]]) -> bool:
    """Whether a row such as `SI | ENTONCES` stands over attribute names, and not over rules."""
    if len(rows) < 3:
        return False
    keywords = [cell for cell in rows[0] if cell]
    if (
        keywords[0] in ("REGLA", "RULE")
        and rows[1][rows[0].index(keywords[0])] != keywords[0]
        and all(rows[0])
    ):
        return False
    return not any(
        (group and _mark(group) and not _GROUPS.get(fold(group)))
        or re.search(r"[<>=]|^[-0-9]| (?:es|is) ", name)
        for group, name in zip(rows[0], rows[1], strict=True)
    )
