"""The cells of a file, with what a decision table says by their borders and underlining."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Literal

from ruleengine.language.diagnostics import RuleError, place_in
from ruleengine.language.messages import msg
from ruleengine.language.values import refuse_piled_accents

MAX_CELLS = 20_000_000
MAX_CELL_CHARACTERS = 32_767
QUOTED = r""""(?:[^"\\]|\\.)*+"|“[^”]*+”|«[^»]*+»"""
_SPACES = re.compile(rf"{QUOTED}|(\s+)")
_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\u200e\u200f\u2060\ufeff"))

# A row's number as the user sees it, and its cells.
Line = tuple[int, list[str]]
# A row's number, and a position in that row.
Spot = tuple[int, int]


class StoredNumber(str):
    """A workbook's numeric cell, as Python spells it."""


@dataclass(frozen=True)
class Sheet:
    """Its rows are equally long, and none is blank."""

    name: str
    rows: list[Line]
    unit: Literal["line", "row", "column"] = "line"
    # The cells with a double line on their left, and those with one above.
    double_left: set[Spot] = field(default_factory=set)
    double_above: set[Spot] = field(default_factory=set)
    # The part of a cell's text that is underlined.
    underlined: dict[Spot, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def width(self) -> int:
        return len(self.rows[0][1]) if self.rows else 0

    def place(self, number: int) -> str:
        return place_in(self.name, self.unit, column_letters(number) if self.unit == "column" else number)

    def part(self, rows: Iterable[Line]) -> Sheet:
        return replace(self, rows=[row for row in rows if any(row[1])])

    def left_out(self, number: int) -> str:
        return msg("{place} is not a rule, and is left out", place=self.place(number))


def column_letters(number: int) -> str:
    """1 is A."""
    return column_letters((number - 1) // 26) + chr(ord("A") + (number - 1) % 26) if number else ""


def filled(cells: list[str]) -> list[int]:
    return list(compress(range(len(cells)), cells))


def too_many_cells(name: str) -> RuleError:
    hint = msg("delete any stray cell far from the table")
    return RuleError(
        msg("the table has more than the limit of {max_cells:,} cells", max_cells=MAX_CELLS),
        place=name,
        hint=hint,
    )


def sheet_of(name: str, lines: Iterable[Line], unit: Literal["line", "row"]) -> Sheet:
    """Each cell has single spaces, and nothing that cannot be seen."""
    rows, width, tidy = [], 0, {"": ""}
    for number, cells in lines:
        for cell in cells:
            if cell not in tidy:
                tidy[cell] = _tidied(cell, place_in(name, unit, number))
        cells = [cell if isinstance(cell, StoredNumber) else tidy[cell] for cell in cells]
        if any(cells):
            rows.append((number, cells))
            width = max(width, len(cells))
            if width * len(rows) > MAX_CELLS:
                raise too_many_cells(name)
    return Sheet(name, [(number, cells + [""] * (width - len(cells))) for number, cells in rows], unit)


def _tidied(cell: str, place: str) -> str:
    if len(cell) > MAX_CELL_CHARACTERS:
        raise RuleError(
            msg(
                "a cell has more than the limit of {max_cell_characters:,} characters",
                max_cell_characters=MAX_CELL_CHARACTERS,
            ),
            place=place,
        )
    refuse_piled_accents(cell, place)
    text = unicodedata.normalize("NFC", str(cell)).translate(_INVISIBLE).strip()
    if re.search("[０-９]", text) and not any(map(str.isalpha, text)) and text[0] != '"':
        text = unicodedata.normalize("NFKC", text)
    return _SPACES.sub(lambda found: ("\n" if "\n" in found[1] else " ") if found[1] else found[0], text)
