"""One sheet of a workbook as it is read, whatever the format."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta
from typing import Literal, NamedTuple

from ruleengine.importers.tables.sheet import (
    MAX_CELLS,
    Sheet,
    Spot,
    StoredNumber,
    column_letters,
    sheet_of,
    too_many_cells,
)
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

_MOST_LISTED = 10


class Look(NamedTuple):
    """Which sides of a cell have a double line, and whether its text is struck out or underlined."""

    left: bool = False
    right: bool = False
    top: bool = False
    bottom: bool = False
    struck: bool = False
    underlined: bool = False


# A stretch of a cell's text, with its own look or else that of the cell.
Run = tuple[str, Look | None]


@dataclass
class Grid:
    """Rows count from 1, and positions in a row from 0."""

    name: str
    cells: dict[int, dict[int, str]] = field(default_factory=dict)
    looks: dict[Spot, Look] = field(default_factory=dict)
    # For the cells whose text is not all in one font.
    runs: dict[Spot, list[Run]] = field(default_factory=dict)
    # The first and the last cell of each range.
    merged: list[tuple[Spot, Spot]] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    # Errors, and formulas that were never worked out.
    faulty: list[Spot] = field(default_factory=list)
    visited: int = 0

    def count(self, cells: int) -> None:
        self.visited += cells
        if self.visited > MAX_CELLS:
            raise too_many_cells(self.name)

    def put(self, spot: Spot, value: object, look: Look, number_format: str = "") -> None:
        if text := _text(value, number_format):
            self.cells.setdefault(spot[0], {})[spot[1]] = text
        if any(look):
            self.looks[spot] = look

    def sheet(self) -> Sheet:
        self._refuse_unclear_cells()
        self._fill_merged()
        lines = (
            (number, [cells.get(position, "") for position in range(max(cells) + 1)])
            for number, cells in sorted(self.cells.items())
        )
        looks = self.looks.items()
        return replace(
            sheet_of(self.name, lines, "row"),
            double_left={(row, at + shift) for (row, at), look in looks for shift in (0, 1) if look[shift]},
            double_above={
                (row + shift, at) for (row, at), look in looks for shift in (0, 1) if look[2 + shift]
            },
            underlined=self._marked("underlined"),
            notes=self._hidden(),
        )

    def _marked(self, mark: Literal["struck", "underlined"]) -> dict[Spot, str]:
        """The text that has this mark in each cell. A semicolon stands for whatever lies between its parts."""
        found = {}
        for spot in sorted({*self.runs, *(spot for spot, look in self.looks.items() if getattr(look, mark))}):
            own = self.looks.get(spot, Look())
            runs = self.runs.get(spot) or [(self.cells.get(spot[0], {}).get(spot[1], ""), None)]
            marked = "".join(text if getattr(look or own, mark) else "; " for text, look in runs)
            if text := marked.strip(" \n,;"):
                found[spot] = text
        return found

    def _refuse_unclear_cells(self) -> None:
        def fault(spot: Spot, words: str, hint: str) -> RuleError:
            message = msg(
                "cell {column}{row} {fault}", column=column_letters(spot[1] + 1), row=spot[0], fault=words
            )
            return RuleError(message, place=msg("{name}, row {row}", name=self.name, row=spot[0]), hint=hint)

        if self.faulty:
            hint = msg(
                "correct it, or open the workbook and save it; to write a rule's formula, put an "
                "apostrophe before the ="
            )
            raise fault(min(self.faulty), msg("holds a formula that has no value"), hint)
        if struck := self._marked("struck"):
            raise fault(
                min(struck), msg("is struck out, so it may not be meant"), msg("delete it, or clear the line")
            )

    def _fill_merged(self) -> None:
        """Copies a cell down its range, and across it where its row holds more than a title."""
        titles = {number for number, cells in self.cells.items() if len(cells) == 1}
        width = max(map(max, self.cells.values()), default=0) + 1
        self.visited = 0
        for (top, left), (bottom, right) in self.merged:
            if text := self.cells.get(top, {}).get(left):
                across = range(left, left + 1 if top in titles and top == bottom else min(right + 1, width))
                self.count((bottom + 1 - top) * max(1, len(across)))
                for number in range(top, bottom + 1):
                    if number in self.cells:
                        self.cells[number].update(dict.fromkeys(across, text))
            # A merged cell's look is that of its first cell, whose far sides lie at the end of the range.
            if look := self.looks.get((top, left)):
                self.looks[top, left] = look._replace(right=False, bottom=False)
                for spot, side in (((top, right), "right"), ((bottom, left), "bottom")):
                    if getattr(look, side):
                        self.looks[spot] = self.looks.get(spot, Look())._replace(**{side: True})

    def _hidden(self) -> list[str]:
        used = {position for cells in self.cells.values() for position in cells}
        rows = [msg("row {number}", number=number) for number in sorted(self.hidden_rows & self.cells.keys())]
        parts = [
            *rows,
            *(
                msg("column {column}", column=column_letters(at + 1))
                for at in sorted(self.hidden_columns & used)
            ),
        ]
        listed = ", ".join(parts[:_MOST_LISTED]) + ", …" * (len(parts) > _MOST_LISTED)
        return (
            [msg("{name}: hidden, but imported like the rest: {listed}", name=self.name, listed=listed)]
            if parts
            else []
        )


def _text(value: object, number_format: str) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case int() | float() if math.isfinite(value):
            if value % 1 or abs(value) >= 1e16:
                return StoredNumber(repr(value))
            padded = f"{value:0{len(number_format)}.0f}" if re.fullmatch("00+", number_format) else ""
            return padded if padded.startswith("0") else StoredNumber(f"{value:.0f}")
        case datetime():
            return value.isoformat(" ").removesuffix(" 00:00:00")
        case date():
            return value.isoformat()
        case time():
            return _text(timedelta(hours=value.hour, minutes=value.minute, seconds=value.second), "")
        case timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            return f"{minutes // 60:02}:{minutes % 60:02}" + (f":{seconds:02}" if seconds else "")
    return str(value) if str(value).strip() else ""


class Tab(NamedTuple):
    """A sheet that is not read until `fill` is called."""

    name: str
    visible: bool
    fill: Callable[[Grid], None]
