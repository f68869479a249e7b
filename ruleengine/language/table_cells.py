"""The cells of a `TABLA`: reading a column of them as one kind, and spelling each so that it reads back."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from sys import float_info
from typing import Any

from ruleengine.language import literals
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.keywords import spell
from ruleengine.language.lexer import PATTERNS
from ruleengine.language.messages import msg
from ruleengine.language.nodes import Cell, Column
from ruleengine.language.values import TRUTH_WORDS, YES_NO_WORDS, Kind, Language, fold

MINUS_SIGNS = "-‐‑–−"
# Patterns are compiled on first use, since most rulesets have no table.
_CELL = r'\s*+("(?:[^"\\]++|\\.)*+")\s*+\||([^|]*)\|'
_QUOTED = PATTERNS["STRING"]
_DIVIDER = r"(?:\|\s*:?-+:?\s*)+\|"
_TRUTHS = YES_NO_WORDS | TRUTH_WORDS
# Among numbers, dates or truths, these stand for an empty cell.
_GAPS = {"-", "–", "—", "?"}
# Digits with a leading zero, or more of them than a float holds, are a code.
_CODE = "0[0-9].*|-?[0-9]{16,}"
_NUMBER = rf"[{MINUS_SIGNS}]?\.?[0-9][0-9.,]*(?:_[0-9]{{3}})*(?:e[-+][0-9]+)?(?:\s?%)?"
_MOMENTS = "|".join(f"(?P<{name}>{PATTERNS[name]})" for name in ("INSTANT", "TIME", "DATE"))
_KIND_OF_MOMENT = {"INSTANT": Kind.DATETIME, "TIME": Kind.TIME, "DATE": Kind.DATE}


class BadCell(RuleError):
    """A fault of the cells that are written as `text`."""

    def __init__(self, text: str, message: str, hint: str | None) -> None:
        super().__init__(message, hint=hint)
        self.text = text


def split_row(row: str) -> list[str]:
    """The cells between the bars, as they are written."""
    return [quoted or plain.strip() for quoted, plain in re.findall(_CELL, row[1:])]


def is_divider(row: str) -> bool:
    return bool(re.fullmatch(_DIVIDER, row))


def unquoted(cell: str) -> str:
    return literals.read_name(cell) if re.fullmatch(_QUOTED, cell) else cell


def kind_of_cell(cell: str) -> Kind:
    if moment := re.fullmatch(_MOMENTS, cell):
        return _KIND_OF_MOMENT[str(moment.lastgroup)]
    if re.fullmatch(_NUMBER, cell) and not re.fullmatch(_CODE, cell):
        return Kind.NUMBER
    return Kind.BOOLEAN if len(cell) < 10 and fold(cell) in _TRUTHS else Kind.TEXT


def kind_of_column(cells: set[str]) -> Kind | None:
    kinds = set()
    for cell in cells - _GAPS - {""} or cells - {""}:
        kinds.add(kind_of_cell(cell))
        if Kind.TEXT in kinds:
            break
    if kinds == {Kind.DATE, Kind.DATETIME}:
        return Kind.DATETIME
    return Kind.TEXT if len(kinds) > 1 else next(iter(kinds), None)


def read_column(name: str, cells: Sequence[str]) -> Column:
    """The column of these written cells. They are text unless all are of one other kind."""
    distinct = dict.fromkeys(cells)
    refuse_star(distinct)
    kind = kind_of_column(set(distinct))
    values: dict[str, Cell] = {}
    for cell in distinct:
        try:
            empty = not cell or (cell in _GAPS and kind is not Kind.TEXT)
            values[cell] = None if empty or kind is None else _READERS[kind](cell)
        except RuleError as error:
            raise BadCell(cell, error.diagnostics[0].message, error.diagnostics[0].hint) from None
    zoned = {value.tzinfo is not None: cell for cell, value in values.items() if isinstance(value, datetime)}
    if len(zoned) > 1:
        raise BadCell(
            zoned[False], msg("this has no offset from UTC, and others in its column have"), msg("add one")
        )
    filled = any(value is not None for value in values.values())
    return Column(name, kind if filled else None, tuple(map(values.__getitem__, cells)))


def stored_column(name: str, kind: Kind | None, cells: Sequence[object]) -> Column:
    """The column of these JSON values, which must be of its kind."""

    def value(cell: Any) -> Cell:
        if kind is Kind.TEXT and isinstance(cell, str):
            return cell if cell.strip() else None
        if (
            kind is Kind.NUMBER
            and type(cell) in (int, float)
            and abs(cell) <= float_info.max
            and float(cell) == cell
        ):
            return float(cell)
        if cell is None or (kind is Kind.BOOLEAN and isinstance(cell, bool)):
            return cell
        if kind in _KIND_OF_MOMENT.values() and isinstance(cell, str) and kind_of_cell(cell) is kind:
            return _READERS[kind](cell)
        raise RuleError(
            msg(
                "the column {name} is of kind {kind}, and cannot hold {cell:.40}",
                name=name,
                kind=kind,
                cell=repr(cell),
            )
        )

    return Column(name, kind, tuple(map(value, cells)))


def looks_like_thousands(cell: str) -> bool:
    return literals.looks_like_thousands(cell.lstrip(MINUS_SIGNS))


def refuse_star(cells: Collection[str]) -> None:
    if "*" in cells:
        raise BadCell(
            "*",
            msg("a cell with * would match nothing but that sign"),
            msg(
                'leave it empty, and write a second rule for the row that has it empty; or write "*" '
                "for the sign"
            ),
        )


def _number(cell: str) -> float:
    digits = cell.lstrip(MINUS_SIGNS)
    # A cell holds one value, so a comma here separates nothing. Before three digits it may mark thousands.
    if re.fullmatch(r"[0-9]+,[0-9]+\s?%?", digits) and not literals.looks_like_thousands(
        digits.replace(",", ".")
    ):
        digits = digits.replace(",", ".")
    return literals.read_number(digits) * (1 if cell[0] not in MINUS_SIGNS else -1) + 0.0


def _instant(cell: str) -> datetime:
    return literals.read_instant(cell if len(cell) > 10 else f"{literals.read_date(cell)}T00:00")


def _text(cell: str) -> str | None:
    text = unquoted(cell)
    return text if text.strip() else None


_READERS: dict[Kind, Callable[[str], Cell]] = {
    Kind.NUMBER: _number,
    Kind.TEXT: _text,
    Kind.BOOLEAN: lambda cell: _TRUTHS[fold(cell)],
    Kind.DATE: literals.read_date,
    Kind.TIME: literals.read_time,
    Kind.DATETIME: _instant,
}


def spell_cell(cell: Cell, language: Language) -> str:
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return spell("TRUE" if cell else "FALSE", language)
    if isinstance(cell, date | time):
        return literals.spell_moment(cell)
    if not isinstance(cell, str):
        return (
            literals.spell_number(cell, language)
            if abs(cell) < 1e15
            else f"{Decimal(repr(cell)).normalize():e}"
        )
    plain = cell[:1].isalnum() and cell == cell.strip() and cell.isprintable() and "|" not in cell
    return cell if plain and kind_of_cell(cell) is Kind.TEXT else literals.quote(cell)


def aligned(rows: Sequence[Sequence[str] | None]) -> list[str]:
    """The lines of a table. None is a divider."""
    widths = [min(40, max(1, *map(len, cells))) for cells in zip(*(row for row in rows if row), strict=True)]
    return [
        f"| {' | '.join(map(str.ljust, row, widths))} |"
        if row
        else f"|{'|'.join('-' * (each + 2) for each in widths)}|"
        for row in rows
    ]
