"""Finds the header of a table with a rule in each row, and what each column is for."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ruleengine.data.names import find_column
from ruleengine.importers.tables.literals import unquoted
from ruleengine.importers.tables.model import (
    HIT_POLICY,
    KINDS,
    Column,
    Policy,
    Purpose,
    policy_named,
)
from ruleengine.importers.tables.sheet import Sheet, filled
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg, setting
from ruleengine.language.table_words import DASHES
from ruleengine.language.values import Language, fold

_MARKED = re.compile(r"(?is)(si|if|entonces|then)(?:[ :] ?(.*))?")
# A column that goes on with the tests or the conclusions before it.
_JOINTS = ("and", "y")
_JOINED = re.compile(r"(?s)(AND|And|Y) (.+)")
_GROUPS = {
    **dict.fromkeys(
        ["si", "if", "when", "cuando", "condicion", "condiciones", "condition", "conditions"], Purpose.TEST
    ),
    **dict.fromkeys(["entrada", "entradas", "input", "inputs"], Purpose.TEST),
    **dict.fromkeys(
        ["entonces", "then", "accion", "acciones", "action", "actions", "salida", "salidas"],
        Purpose.CONCLUSION,
    ),
    **dict.fromkeys(
        ["output", "outputs", "resultado", "resultados", "result", "results"], Purpose.CONCLUSION
    ),
    **dict.fromkeys(["conclusion", "conclusiones", "conclusions"], Purpose.CONCLUSION),
}
NAMES = {"regla", "rule", "#", "id", "n°", "no", "no.", "n.o", "num", "nombre de regla", "rule name"}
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
    *["annotation", "annotations", "remarks"],
}
_NO_NAME = re.compile(r"[<>≤≥].*|[-0-9 .,]+|[\[(\]]?[-0-9.]+\.\..*")
_LABEL = re.compile(r"[^\W_][\w #.-]*")
CROSSTAB_HINT = msg(
    "for a crosstab, name both axes in its corner, as in size \\ zone, and the result with {target_setting}",
    target_setting=setting("--target"),
)


@dataclass(frozen=True)
class Header:
    # Its first row, and the one after its last, among the sheet's rows.
    start: int
    stop: int
    columns: dict[int, Column]
    language: Language
    policy: Policy | None
    # Nothing said which columns are conclusions.
    guessed: bool


def find_header(sheet: Sheet, targets: Sequence[str]) -> Header:
    rows = [cells for _, cells in sheet.rows]
    start, grouped = _header_row(rows, sheet.name)
    stop = start + 1 + grouped
    groups = rows[start] if grouped else [""] * sheet.width
    titles = {
        position: " ".join((title or group).split("\n"))
        for position, (title, group) in enumerate(zip(rows[stop - 1], groups, strict=True))
        if title or (group and fold(group) not in (*_GROUPS, *_JOINTS))
    }
    place = sheet.place(sheet.rows[stop - 1][0])
    _check_titles(titles, place)
    first = min(titles)
    policy = _corner_policy(titles, [cells for cells in rows[stop:] if len(filled(cells)) > 1], place)
    purposes = _marks(titles, groups)
    marked = bool(purposes)
    if policy and stop < len(rows) and (parts := _output_names(rows[stop - 1], rows[stop], first)):
        titles, purposes, stop = (
            dict(sorted((titles | parts).items())),
            purposes or {min(parts): Purpose.CONCLUSION},
            stop + 1,
        )
    labelled = policy is not None or fold(titles[first]) in NAMES
    if not marked:
        lines = _double_lines(sheet, start, stop, list(titles)[labelled:])
        # Where the header has said where the outputs start, a line after that is the second.
        purposes |= {at: Purpose.REASON for at in lines if at > min(purposes)} if purposes else lines
    chosen = {find_column(list(titles.values()), target) for target in targets}
    columns = _columns(titles, purposes, chosen, labelled, marked=marked, grouped=grouped)
    if first and is_numbering([cells[first - 1] for cells in rows[stop:] if len(filled(cells)) > 1]):
        columns = {first - 1: Column("#", Purpose.NAME), **columns}
    guessed = not purposes and not targets
    tested = [position for position, column in columns.items() if column.purpose is Purpose.TEST]
    if guessed and len(tested) > 1:
        columns[tested[-1]] = replace(columns[tested[-1]], purpose=Purpose.CONCLUSION)
    if not any(column.purpose is Purpose.CONCLUSION for column in columns.values()):
        hint = msg(
            "start its name with ENTONCES or THEN, or give {target_setting}",
            target_setting=setting("--target"),
        )
        raise RuleError(msg("no column holds a conclusion"), place=place, hint=hint)
    english = any(
        re.match(r"(?i)(?:then|outputs?|actions?)\b", title) for title in (*titles.values(), *groups)
    )
    return Header(start, stop, columns, "en" if english else "es", policy, guessed)


def _check_titles(titles: dict[int, str], place: str) -> None:
    for title in titles.values():
        if _NO_NAME.fullmatch(title) or title in DASHES:
            hint = msg(
                "start the table with a row of attribute names, and give each rule a row; {crosstab_hint}",
                crosstab_hint=CROSSTAB_HINT,
            )
            raise RuleError(msg("{title} is not the name of a column", title=title), place=place, hint=hint)


def _columns(
    titles: dict[int, str],
    purposes: dict[int, Purpose],
    chosen: set[str],
    labelled: bool,
    *,
    marked: bool,
    grouped: bool,
) -> dict[int, Column]:
    columns: dict[int, Column] = {}
    purpose, first = Purpose.TEST, min(titles)
    # Before the last attribute, a column called `notas` is an attribute too.
    last_named = max(
        (position for position, title in titles.items() if fold(title) not in _REASONS), default=0
    )
    for position, title in titles.items():
        purpose = purposes.get(position, purpose)
        mark = (_MARKED.fullmatch(title) or _JOINED.fullmatch(title)) if marked else None
        apart = marked and not (grouped and position >= min(purposes))
        if title in chosen:
            columns[position] = Column(title, Purpose.CONCLUSION, unquoted((mark and mark[2]) or title))
        elif mark:
            columns[position] = Column(title, purpose, unquoted(mark[2]) if mark[2] else None)
        elif position == first and labelled:
            columns[position] = Column(title, Purpose.NAME)
        elif purpose is Purpose.REASON or (fold(title) in _REASONS and (position > last_named or apart)):
            columns[position] = Column(title, Purpose.REASON)
        elif title in ("CON", "WITH"):
            columns[position] = Column(title, Purpose.FIGURES)
        elif fold(title) in ("prioridad", "priority") and apart:
            columns[position] = Column(title, Purpose.PRIORITY)
        else:
            columns[position] = Column(title, purpose, unquoted(title))
    return columns


def is_numbering(labels: Sequence[str]) -> bool:
    """Whether these are 1, 2, 3, or `R1`, `R2`, `R3`."""
    prefix = labels[0].removesuffix("1") if labels else ""
    return (
        bool(labels)
        and not re.search(r"[0-9<>=]", prefix)
        and all(label == f"{prefix}{number}" for number, label in enumerate(labels, 1))
    )


def _corner_policy(titles: dict[int, str], body: list[list[str]], place: str) -> Policy | None:
    """The first heading, if it is a hit policy over the rules' names, and no attribute called `A` or `F`."""
    (first, corner), *others = titles.items()
    lower_case = (
        len(corner) == 1
        and len(others) > 1
        and len(others[0][1]) > 1
        and is_numbering([cells[first] for cells in body])
    )
    policy = policy_named(corner.upper() if lower_case else corner)
    if policy is None or len(others) < 2:
        return None
    if fold(corner) == "priority" and any(mark_of(title) for _, title in others):
        return None
    labels = [cells[first] for cells in body if cells[first] not in ("", corner)]
    if not corner.isalpha() or corner in ("UNIQUE", "COLLECT") or not any(cells[first] for cells in body):
        return policy
    labels = [label for place, label in enumerate(labels) if place or label not in DASHES]
    if not all(_LABEL.fullmatch(label) and ".." not in label for label in labels):
        return None
    repeated = len(set(labels)) < len(labels)
    among_letters = len(corner) == 1 and re.fullmatch("[A-Z]", others[0][1])
    numbers = [float(label) for label in labels if re.fullmatch(r"[0-9]{1,9}(?:\.0?)?", label)]
    counts = len(numbers) == len(labels) and min(numbers, default=1) == 1
    names = not numbers and not any(re.fullmatch("[-0-9.,]+", label) for label in labels)
    # A copied row may have kept its number, so labels that repeat still pass for rule numbers if they start at 1.
    if (among_letters and not is_numbering(labels)) or (repeated and not counts):
        return None
    if (counts or names) and not among_letters and not repeated:
        return policy
    raise RuleError(
        msg("{corner} could be a hit policy or an attribute", corner=corner),
        place=place,
        hint=msg(
            "write Hit policy {corner} for the one, or put {corner} in quotes for the other", corner=corner
        ),
    )


def _output_names(titles: list[str], under: list[str], corner: int) -> dict[int, str]:
    """DMN names several outputs in a second row, under one heading for them all."""
    parts = {position: under[position] for position in filled(under) if under[position] != titles[position]}
    if (
        len(parts) < 2
        or under[corner] not in ("", titles[corner])
        or all(fold(name) in KINDS for name in parts.values())
    ):
        return {}
    heading, *rest = (titles[position] for position in parts)
    spans = heading and all(title in ("", heading) for title in rest)
    return parts if spans and all(_LABEL.fullmatch(name) for name in parts.values()) else {}


def _double_lines(sheet: Sheet, start: int, stop: int, positions: list[int]) -> dict[int, Purpose]:
    """In DMN one double line stands before the outputs, and another before the annotations."""
    numbers = [number for number, _ in sheet.rows[start : stop + 1]]
    lines = [at for at in positions[1:] if any((number, at) in sheet.double_left for number in numbers)]
    # A line between every two columns is only a style.
    if len(lines) > 2 or (len(lines) == 2 and len(positions) == 3 and _all_boxed(sheet)):
        return {}
    return dict(zip(lines, (Purpose.CONCLUSION, Purpose.REASON), strict=False))


def _all_boxed(sheet: Sheet) -> bool:
    """Whether the first cell of the last row has a double line to its left, as no table of DMN has."""
    number, cells = sheet.rows[-1]
    return (number, filled(cells)[0]) in sheet.double_left


def mark_of(title: str) -> Purpose | None:
    mark = _MARKED.fullmatch(title)
    return _GROUPS.get(fold(mark[1])) if mark else None


def group_of(title: str) -> Purpose | None:
    return _GROUPS.get(fold(title))


def _marks(titles: dict[int, str], groups: list[str]) -> dict[int, Purpose]:
    """Where tests and conclusions start, if the header says."""
    purposes = {position: purpose for position, group in enumerate(groups) if (purpose := group_of(group))}
    purposes |= {position: purpose for position, title in titles.items() if (purpose := mark_of(title))}
    annotations = {
        position: Purpose.REASON for position, group in enumerate(groups) if fold(group) in _REASONS
    }
    return purposes | annotations if Purpose.CONCLUSION in purposes.values() else {}


def _header_row(rows: list[list[str]], name: str) -> tuple[int, bool]:
    """The header's first row, and whether that only groups the names under it."""
    counts = [sum(map(bool, cells)) for cells in rows]
    widest = max(counts, default=0)
    for index, cells in enumerate(rows):
        if counts[index] < 2 or (counts[index] == 2 and any(map(HIT_POLICY.fullmatch, cells))):
            continue
        groups = [_GROUPS.get(fold(cell)) for cell in cells if cell and fold(cell) not in _JOINTS]
        unbroken = Purpose.TEST in groups and Purpose.CONCLUSION in groups[groups.index(Purpose.TEST) :]
        unbroken = unbroken and all(groups[groups.index(Purpose.TEST) : groups.index(Purpose.CONCLUSION)])
        if unbroken and _names_follow(rows[index : index + 3]):
            return index, True
        is_label = any(cell.endswith(":") for cell in cells) and counts[index] < widest
        if Purpose.CONCLUSION in map(mark_of, cells) or (2 * counts[index] > widest and not is_label):
            return index, False
    hint = msg("it needs a row of attribute names, then a row for each rule")
    raise RuleError(msg("there is no decision table in it"), place=name, hint=hint)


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
        (group and mark_of(group) and not _GROUPS.get(fold(group)))
        or re.search(r"[<>=]|^[-0-9]| (?:es|is) ", name)
        for group, name in zip(rows[0], rows[1], strict=True)
    )
