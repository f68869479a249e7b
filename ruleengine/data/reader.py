"""Turns a document's cells into values, in the same way wherever its chunks fall."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from functools import cached_property

import polars as pl

from ruleengine.data import numbers
from ruleengine.data.column_types import as_text
from ruleengine.data.conventions import Conventions, marks_among
from ruleengine.data.dates import DATE_IN_FIGURES, TIME_OF_DAY, day_number_fault, order_hint
from ruleengine.data.document import FOR_RULES, Chunk, Document, first_rows
from ruleengine.data.frames import to_series, without_columns
from ruleengine.data.nested import nested_values
from ruleengine.data.number_columns import numbers_and_two_ways, read_numbers
from ruleengine.data.options import Dialect, ReadOptions, RuleKinds
from ruleengine.data.originals import ABSENT, objects
from ruleengine.data.survey import Survey, distinct_dates, present, truths
from ruleengine.language.diagnostics import RuleError, numbered
from ruleengine.language.messages import join_messages, msg, setting
from ruleengine.language.values import Kind

ColumnKinds = Mapping[str, Kind | None]
Kinds = ColumnKinds | Callable[[list[str]], ColumnKinds]

_NUMERIC = (Kind.NUMBER, Kind.INTEGER)
# A column with this many numbers for each word was probably meant to be numeric.
_NUMBERS_PER_STRAY_WORD = 9
_ROWS_THAT_SET_THE_STYLE = 1000


class Reader:
    """`kinds` names the columns to convert. Where it gives None, the whole column decides.

    `RuleKinds` are for the engine, which reads text and open kinds cell by cell. Then a file's other rows only
    settle its decimal mark and the order of its dates.
    """

    def __init__(self, document: Document, options: ReadOptions, kinds: Kinds | None) -> None:
        self.document, self.options = document, options
        self._notes: dict[str, str] = {}
        # The columns that a few words have made text of.
        self.mostly_numbers: set[str] = set()
        names = self.document.schema.names()
        with faults_in(self.document.name):
            given = dict.fromkeys(names) if kinds is None else kinds(names) if callable(kinds) else kinds
        self.kinds: ColumnKinds = {name: given[name] for name in names if name in given}
        self._engine_reads = given.readers if isinstance(given, RuleKinds) else {}
        self.nested = given.nested if isinstance(given, RuleKinds) else {}
        self._conventions = Conventions(document, lambda: self._survey(document.chunks()))

    @property
    def notes(self) -> tuple[str, ...]:
        return (
            *self.document.notes,
            *(msg("column {name}: {note}", name=name, note=note) for name, note in self._notes.items()),
        )

    @cached_property
    def dialect(self) -> Dialect | None:
        """The style of a CSV file, with the decimal mark that its first rows use."""
        dialect = self.document.dialect
        if dialect is None or dialect.separator == ",":
            return dialect
        surveys = self._survey(first_rows(self.document, _ROWS_THAT_SET_THE_STYLE))
        marks = marks_among(replace(survey, may_be_labels=False) for survey in surveys.values())
        marks = marks or {"," if dialect.separator == ";" else "."}
        return replace(dialect, decimal=self.options.decimal or min(marks))

    def convert(self, chunk: Chunk, *, trim: bool = True) -> Chunk:
        """The columns that `kinds` names, as values. A cell that is not of its kind is a fault of its row.

        Without `trim`, text may keep its outer spaces, which the engine ignores.
        """
        cells = _without_faulty_rows(chunk)
        faults = dict(chunk.faults)
        columns = [self._column(cells[name], kind, faults, trim, chunk) for name, kind in self.kinds.items()]
        values = pl.DataFrame(columns) if columns else without_columns(cells.height)
        return Chunk(values, chunk.positions, faults)

    def _column(
        self,
        cells: pl.Series,
        kind: Kind | None,
        faults: dict[int, str],
        trim: bool,
        chunk: Chunk,
    ) -> pl.Series:
        name, for_engine = cells.name, cells.name in self._engine_reads
        if name in self.nested:
            return nested_values(cells, chunk.originals(FOR_RULES).get(name), self.nested[name], self.options)
        cells = self._without_own_marks(cells)
        if (
            for_engine
            and _may_be_changed(cells)
            and isinstance(exact := chunk.originals(FOR_RULES).get(name), list)
        ):
            return objects(name, [None if cell is ABSENT else cell for cell in exact])
        if cells.dtype in (pl.Enum, pl.Categorical) and kind in (*_NUMERIC, Kind.DATE):
            cells = cells.cast(pl.String)
        elif cells.dtype.is_numeric() and kind is Kind.DATE:
            cells = as_text(to_series(cells, name))
        if cells.dtype != pl.String:
            as_words = kind is Kind.TEXT and (cells.dtype.is_numeric() or cells.dtype.is_temporal())
            return as_text(to_series(cells, name)) if as_words else to_series(cells, name)
        if kind is Kind.TIME:
            return cells
        if kind is Kind.DATETIME or (for_engine and kind is None):
            return self._settled_text(self._with_real_numbers(cells, chunk), chunk.positions)
        if for_engine and kind in (Kind.TEXT, Kind.BOOLEAN) and not trim:
            return cells
        inferred = kind is None
        if kind is None:
            kind = Kind.TEXT if self.document.typed else self._inferred_kind(name)
        if kind is None:
            return cells.clear(len(cells)).cast(pl.Null)
        if kind is Kind.TEXT:
            if self.document.typed:
                return cells
            words = present(cells)
            names_the_mark = for_engine and self._engine_reading(name, "?") == "?"
            return words.set(cells.str.strip_chars().eq_missing("?"), "?") if names_the_mark else words
        if kind is Kind.BOOLEAN:
            words = present(cells, among_figures=True)
            return truths(words) if inferred else words
        if kind is Kind.DATE:
            values = self._dates(cells, chunk.positions)
        else:
            values = self._numbers(self._with_real_numbers(cells, chunk))
        if values.null_count() > cells.null_count():
            unread = (values.is_null() & present(cells, among_figures=True).is_not_null()).arg_true()
            values = self._with_hard_cells(values, cells, unread, kind, faults)
        is_whole = inferred and kind is Kind.NUMBER and self._conventions.surveys[name].whole
        return values.cast(pl.Int64) if is_whole else values

    def _with_real_numbers(self, cells: pl.Series, chunk: Chunk) -> pl.Series:
        """Appends `e0` to the true numbers among the texts of a sheet or of JSON, so that 1.250 is not ambiguous."""
        if self.document.only_text or not len(rows := cells.str.contains(r"^-?[0-9]+\.[0-9]+$").arg_true()):
            return cells
        exact = chunk.originals(FOR_RULES).get(cells.name)
        if exact is None:
            return cells
        real = rows.filter([not isinstance(exact[row], str) for row in rows])
        return cells.clone().scatter(real, cells.gather(real) + "e0")

    def _without_own_marks(self, cells: pl.Series) -> pl.Series:
        """Null where a cell is one of the user's marks for no data. The mark 999 stands for 999.0 too."""
        marks = self.options.missing
        if not marks or cells.dtype.is_nested():
            return cells
        texts = as_text(cells).str.strip_chars()
        marked = texts.is_in(marks) | texts.str.replace(r"^(-?[0-9]+)[.,]00?$", "${1}").is_in(marks)
        return cells.to_frame().select(pl.when(~marked).then(pl.first()).alias(cells.name)).to_series()

    def _with_hard_cells(
        self, values: pl.Series, cells: pl.Series, rows: pl.Series, kind: Kind, faults: dict[int, str]
    ) -> pl.Series:
        """Lets the engine convert the cells in these rows, which the fast path could not read."""
        name, texts = cells.name, cells.gather(rows).to_list()
        readings = {text: self._engine_reading(name, text) for text in set(texts)}
        read = {}
        for row, text in zip(rows, texts, strict=True):
            reading = readings[text]
            if isinstance(reading, int | float | date):
                read[row] = reading if isinstance(reading, date) else float(reading)
            elif isinstance(reading, RuleError) and kind in _NUMERIC and numbers.number_digits(text):
                fault = reading.diagnostics[0]
                faults.setdefault(
                    row,
                    msg("{message} ({hint})", message=fault.message, hint=fault.hint)
                    if fault.hint
                    else fault.message,
                )
            else:
                faults.setdefault(row, _not_of_kind(name, text, kind))
        return values.scatter(list(read), list(read.values())) if read else values

    def _engine_reading(self, name: str, text: str) -> object:
        """The value, or the error, that the text gets as a fact; None if no rule reads the column."""
        try:
            return self._engine_reads[name](text) if name in self._engine_reads else None
        except RuleError as error:
            return error

    def _settled_text(self, cells: pl.Series, positions: Sequence[int]) -> pl.Series:
        """A column of instants or of open kind stays text, respelled where the file's decimal mark or date order matters."""
        cells = cells.clone()
        two_ways = numbers_and_two_ways(cells)[1]
        if len(two_ways) and (decimal := self._decimal(cells.name)):
            texts = as_text(read_numbers(cells.gather(two_ways), lambda: decimal))
            cells.scatter(two_ways, texts.str.replace(r"\.[0-9]{3}$", "${0}0"))
        is_date = cells.is_not_null() if self.options.date_format else cells.str.contains(DATE_IN_FIGURES)
        if is_date.any():
            dates = self._dates(cells.set(~is_date.fill_null(False), None), positions)
            clocks = (
                cells.str.strip_chars().str.extract(TIME_OF_DAY, 0).str.replace(r"^,? +", " ").fill_null("")
            )
            cells = (dates.cast(pl.String) + clocks).fill_null(cells)
        return cells

    def _holds(self, cells: pl.Series, sign: str) -> bool:
        return sign in self.document.signs() and cells.str.contains(sign, literal=True).any()

    def _inferred_kind(self, name: str) -> Kind | None:
        survey = self._conventions.surveys[name]
        few_words = (
            survey.words == 1 < survey.numbers or survey.numbers >= _NUMBERS_PER_STRAY_WORD * survey.words
        )
        if survey.kind is Kind.TEXT and survey.first_word and few_words:
            position, word = survey.first_word
            self.mostly_numbers.add(name)
            self._notes[name] = msg(
                'read as text, as "{word}" in {place} is not a number',
                word=word,
                place=numbered(self.document.unit, position),
            )
        return survey.kind

    def _numbers(self, cells: pl.Series) -> pl.Series:
        decimal = self.options.decimal
        only_points = decimal == "." or (
            decimal is None
            and self.document.only_text
            and self.document.point_expected
            and "," not in self.document.signs()
        )
        unsettled = []

        def mark() -> str:
            found = "." if only_points else self._decimal(cells.name)
            unsettled.append(found is None)
            return found or "."

        values = read_numbers(cells, mark, only_points=only_points)
        if any(unsettled):
            values = values.scatter(numbers_and_two_ways(cells)[1], None)
        if self._holds(cells, "%"):
            self._notes[cells.name] = msg("percentages are read as fractions, so 15% is 0.15")
        # From 2^53 on, a whole number may have lost digits on its way to a float.
        sure = values.abs() < (2**53 if cells.name in self._engine_reads else math.inf)
        return values if sure.all() else values.set(~sure.fill_null(True), None)

    def _dates(self, cells: pl.Series, positions: Sequence[int]) -> pl.Series:
        days, readings = distinct_dates(present(cells), self.options.date_format)
        dates = {}
        for text, by_order in readings.items():
            possible = self._conventions.dates(cells.name, by_order)
            if len(possible) > 1:
                raise RuleError(
                    msg(
                        "{text} in column {name} could be {dates}",
                        text=text,
                        name=cells.name,
                        dates=join_messages(msg(" or "), map(str, possible)),
                    ),
                    place=self.document.place(positions[(days == text).arg_true()[0]]),
                    hint=order_hint(by_order),
                )
            dates[text] = possible[0] if possible else None
        if not dates:
            return days.cast(pl.Date)
        return days.replace_strict(list(dates), pl.Series(list(dates.values()), dtype=pl.Date), default=None)

    def _decimal(self, name: str) -> str | None:
        return self.options.decimal or self._conventions.decimal(name, name in self._engine_reads)

    def _survey(self, chunks: Iterable[Chunk]) -> dict[str, Survey]:
        surveys = {
            name: Survey(
                self.kinds.get(name),
                self.options.date_format,
                is_open=name in self._engine_reads and self.kinds[name] in (None, Kind.DATETIME),
            )
            for name, dtype in self.document.schema.items()
            if dtype in (pl.String, pl.Enum, pl.Categorical)
            and self.kinds.get(name) not in (Kind.TEXT, Kind.BOOLEAN)
            and name not in self.nested
        }
        for chunk in chunks:
            cells = _without_faulty_rows(chunk)
            for name, survey in surveys.items():
                if name in self.kinds or survey.possible:
                    texts = self._with_real_numbers(cells[name].cast(pl.String), chunk)
                    survey.add(self._without_own_marks(texts), chunk.positions)
        return surveys


@contextmanager
def faults_in(name: str) -> Iterator[None]:
    """Faults that have no place get this file's name."""
    try:
        yield
    except RuleError as error:
        raise RuleError(*(replace(fault, place=fault.place or name) for fault in error.diagnostics)) from None


def _may_be_changed(cells: pl.Series) -> bool:
    """Whether the column's type may have cost a cell something: a list, a timestamp's offset, a long code's digits."""
    dtype = cells.dtype
    return dtype.is_nested() or dtype == pl.Datetime or (dtype == pl.Float64 and (cells.abs() >= 2**53).any())


def _without_faulty_rows(chunk: Chunk) -> pl.DataFrame:
    """The cells of a row that is out of shape may be in the wrong columns, so they are blanked."""
    if not chunk.faults:
        return chunk.cells
    rows = pl.int_range(chunk.cells.height, eager=True).scatter(sorted(chunk.faults), None)
    return chunk.cells.select(pl.all().gather(rows))


def _not_of_kind(name: str, text: str, kind: Kind) -> str:
    shown = text.strip() if len(text) <= 60 else f"{text[:60]}…"
    if kind is Kind.DATE:
        fault = day_number_fault(shown) or msg(
            "is not a date; write it as 2024-01-31, or give {date_format_setting}",
            date_format_setting=setting("--date-format"),
        )
        return msg('"{shown}" in column {name} {fault}', shown=shown, name=name, fault=fault)
    return msg('"{shown}" in column {name} is not a number', shown=shown, name=name)
