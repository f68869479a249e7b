"""Works out the kind, the decimal mark and the order of dates of a whole column of text."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import field

import polars as pl

from ruleengine.data import numbers
from ruleengine.data.dates import (
    DATE_IN_FIGURES,
    ORDERS,
    TIME_OF_DAY,
    Readings,
    dates_by_order,
    orders_allowed,
)
from ruleengine.data.number_columns import bare_numbers, read_numbers
from ruleengine.language.values import TRUTH_WORDS, Kind
from ruleengine.structs import dataclass

# A cell's position in the file, and its text.
Example = tuple[int, str]

_LABEL = r"^\s*(?:[1-9][0-9]?(?:\.[0-9][0-9]?){0,2}|[^0-9]*)\s*$"


@dataclass()
class Survey:
    """Takes a column chunk by chunk. The result does not depend on where the chunks are cut."""

    # The kind that rules give the column, if any.
    wanted: Kind | None = None
    date_format: str | None = None
    # Each row settles its own kind, so any of its cells may be a date.
    is_open: bool = False
    possible: set[Kind] = field(default_factory=lambda: {Kind.NUMBER, Kind.BOOLEAN, Kind.DATE})
    numbers: int = 0
    words: int = 0
    missing_words: int = 0
    first_word: Example | None = None
    # Every cell is a number as a program writes it.
    plain: bool = True
    whole: bool = True
    # No rule says what the column is, and each cell could be a section or a version, as 2.1 and 1.13.20 could.
    may_be_labels: bool = True
    # The decimal marks that some cell proves, and the first cell that could have either.
    marks: set[str] = field(default_factory=set)
    two_ways: Example | None = None
    # The orders of day, month and year under which every date is one.
    orders: set[str] = field(default_factory=lambda: set(ORDERS))

    @property
    def kind(self) -> Kind | None:
        """None if the column is empty."""
        if self.wanted is not None:
            return self.wanted
        if not self.numbers and not self.words:
            return Kind.TEXT if self.missing_words else None
        order = (Kind.DATE, Kind.NUMBER, Kind.BOOLEAN)
        return next((kind for kind in order if kind in self.possible), Kind.TEXT)

    def add(self, cells: pl.Series, positions: Sequence[int]) -> None:
        if cells.null_count() == len(cells):
            return
        values = cells.cast(pl.Float64, strict=False)
        if values.null_count() == cells.null_count() and values.is_finite().all():
            self.numbers += values.count()
            self.possible.discard(Kind.BOOLEAN)
            self._add_numbers(cells, values, positions)
        else:
            self.plain = False
            cells = self._add_mixed(cells, positions)
        if self.wanted is Kind.DATE or self.is_open or (self.wanted is None and Kind.DATE in self.possible):
            self._add_dates(cells)
        if self.wanted or self.is_open:
            self.may_be_labels = False
        elif self.may_be_labels and self.possible:
            self.may_be_labels = cells.str.contains(_LABEL).all()

    def _add_mixed(self, cells: pl.Series, positions: Sequence[int]) -> pl.Series:
        texts = present(cells)
        cells = present(texts, among_figures=True)
        self.missing_words += texts.count() - cells.count()
        is_number = cells.str.contains(r"\d")
        if is_number.any():
            values = read_numbers(cells, lambda: ".")
            is_number = values.is_finite().fill_null(False)
        if is_number.any():
            self.numbers += int(is_number.sum())
            self.possible.discard(Kind.BOOLEAN)
            self._add_numbers(bare_numbers(cells.set(~is_number, None))[0], values, positions)
        is_word = cells.is_not_null() & ~is_number
        if is_word.any():
            self.words += int(is_word.sum())
            self.first_word = self.first_word or _first(is_word, cells, positions)
            self.possible.discard(Kind.NUMBER)
            if Kind.BOOLEAN in self.possible and any(
                truths(part.drop_nulls().unique()).has_nulls() for part in (cells.head(100), cells)
            ):
                self.possible.discard(Kind.BOOLEAN)
        return cells

    def _add_numbers(self, cells: pl.Series, values: pl.Series, positions: Sequence[int]) -> None:
        if self.wanted is Kind.DATE:
            return
        cell = pl.first()
        two_ways = cell.str.contains(numbers.TWO_WAYS)
        # The reader ends a real number with e0.
        has_mark = cell.str.contains("[.,]") & ~cell.str.ends_with("e0")
        proofs = {
            mark: cell.str.contains(numbers.number_pattern(mark)) & has_mark & ~two_ways
            for mark in ".,"
            if mark not in self.marks and (mark == "." or not self.plain)
        }
        tests = {**proofs, "code": cell.str.contains(numbers.CODE), "two_ways": two_ways}
        found = (
            cells.to_frame().select(**{name: test.any() for name, test in tests.items()}).row(0, named=True)
        )
        self.marks.update(mark for mark in proofs if found[mark])
        if self.whole:
            self.whole = not found["two_ways"] and ((values % 1 == 0) & (values.abs() <= 2**53)).all()
        if found["code"]:
            self.possible.discard(Kind.NUMBER)
        if found["two_ways"] and self.two_ways is None:
            self.two_ways = _first(cells.str.contains(numbers.TWO_WAYS), cells, positions)

    def _add_dates(self, cells: pl.Series) -> None:
        if not cells.count():
            return
        if self.wanted is None and not dates_by_order(
            cells[cells.is_not_null().arg_max() or 0], self.date_format
        ):
            self.possible.discard(Kind.DATE)
            if not self.is_open:
                return
            cells = cells.filter(cells.str.contains(DATE_IN_FIGURES))
        _, readings = distinct_dates(cells, self.date_format)
        for text, by_order in readings.items():
            if by_order:
                self.orders &= orders_allowed(text, by_order)
            else:
                self.possible.discard(Kind.DATE)


def present(cells: pl.Series, *, among_figures: bool = False) -> pl.Series:
    """Cells without outer spaces, and null for those that stand for a missing value."""
    cell = pl.first().str.strip_chars()
    absent = (cell == "") | (cell == "?")
    if among_figures:
        absent |= cell.str.contains(f"(?i)^(?:{'|'.join(map(re.escape, numbers.MISSING_WORDS))})$")
    return cells.to_frame().select(pl.when(~absent).then(cell)).to_series()


def truths(words: pl.Series) -> pl.Series:
    """Null where a cell is not one of the words that programs write for true and false."""
    return words.str.normalize("NFKC").str.to_lowercase().replace_strict(TRUTH_WORDS, default=None)


def distinct_dates(cells: pl.Series, date_format: str | None) -> tuple[pl.Series, dict[str, Readings]]:
    """The cells without their time of day, and how each distinct one can be read."""
    days = cells.str.replace(TIME_OF_DAY, "") if cells.str.contains(":", literal=True).any() else cells
    distinct = days.drop_nulls().unique(maintain_order=True)
    return days, {text: dates_by_order(text, date_format) for text in distinct.to_list()}


def _first(mask: pl.Series, cells: pl.Series, positions: Sequence[int]) -> Example:
    row = mask.arg_true()[0]
    return positions[row], cells[row]
