"""Decides a file of any length in two passes.

The first decides every chunk and keeps only the conclusions. So all faults are known, and so are the
result's columns, before the second pass reads the file again and writes anything.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import zip_longest
from typing import IO

import polars as pl

from ruleengine import progress
from ruleengine.batch.columns import ERROR, MISSING, ROW, result_columns
from ruleengine.batch.rejects import rejected_rows
from ruleengine.batch.standing import with_standing_values
from ruleengine.data.document import Chunk
from ruleengine.data.formats.delimited_writer import cell_texts
from ruleengine.data.frames import as_text, cast_to, common_type
from ruleengine.data.names import free_name
from ruleengine.data.options import Dialect, ReadOptions
from ruleengine.data.passthrough import Passthrough
from ruleengine.data.read import FAULTS_SHOWN, open_reader, refuse_faults
from ruleengine.data.reader import Reader, faults_in
from ruleengine.data.records import TEXT_FORMATS
from ruleengine.data.source import Origin
from ruleengine.data.spool import Spool
from ruleengine.data.survey import present
from ruleengine.data.write import write_stream
from ruleengine.engine.engine import Engine
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.values import Kind
from ruleengine.plan.model import Plan, tests_in

_COLUMNS_OF_DETAILS = 3
_BITMAPS_PER_COLUMN = 150
# What most rows hold in these columns, which are not kept for a chunk that has nothing else.
_BLANKS = {MISSING: pl.Series([[]], dtype=pl.List(pl.String)), ERROR: pl.Series([None], dtype=pl.String)}
GO_ON = "to set such rows aside and decide the rest, add --rejects FILE"
_GO_ON_WITH_BASKETS = f"these rules take a table with a column for each item, not lists of items; {GO_ON}"


@dataclass(frozen=True)
class RunOptions:
    details: bool = False
    allow_missing: bool = False
    # Rows with a fault are set aside instead of stopping the run.
    set_aside: bool = False
    probabilities: bool = False


@contextmanager
def decide_file(
    engine: Engine, origin: Origin, reading: ReadOptions, options: RunOptions
) -> Iterator[DecidedFile]:
    reader = open_reader(origin, reading, engine.column_kinds)
    with closing(Spool()) as spool:
        yield DecidedFile(engine, reader, options, spool)


def columns_of_work(plan: Plan) -> int:
    """What deciding adds to a row, in columns: a few short ones may give a hundred, or meet thousands of tests."""
    branches = [branch for step in plan.steps for branch in step.branches]
    bitmaps = len(branches) + sum(1 for branch in branches for _ in tests_in(branch.condition))
    return len(plan.concluded) + _COLUMNS_OF_DETAILS + bitmaps // _BITMAPS_PER_COLUMN


def _is_blank(cells: pl.Series) -> bool:
    if cells.dtype != pl.String:
        return not cells.count()
    # The first cells mostly tell.
    return not any(present(part).count() for part in (cells.head(100), cells))


class DecidedFile:
    def __init__(self, engine: Engine, reader: Reader, options: RunOptions, spool: Spool) -> None:
        self.reader = reader
        self.rows = self.undecided = self.rejected = 0
        self._engine, self._options, self._spool = engine, options, spool
        self._types: dict[str, pl.DataType] = {}
        self._passthrough = cache(partial(Passthrough, reader))
        self._blank = list(reader.kinds)
        self._number = free_name(ROW, [each.name for each in engine.plan.concluded])
        self._width = len(reader.document.schema) + columns_of_work(engine.plan)
        with progress.task("Deciding") as advance:
            for chunk in self._chunks():
                self._decide(chunk)
                advance(chunk.cells.height)
        added = [name for name in self._types if name not in (ERROR, MISSING)]
        if options.details or self.undecided:
            added.append(MISSING)
        has_units = reader.document.first_number == 0
        if self.rejected > has_units:
            # A row's place in the result no longer tells its number.
            added.append(self._number)
        self._columns = result_columns(engine.plan, reader.document.schema.names(), added)

    @property
    def given(self) -> list[str]:
        """The result's names for the input's columns."""
        return list(self._columns.given.values())

    def verbatim(self, format: str) -> list[str]:
        """The result's columns that are ready to write as they are."""
        own = self._passthrough(format).verbatim
        observed = () if format in TEXT_FORMATS else self._columns.observed
        return [self._columns.given[name] for name in own if name not in observed]

    def write_rejects(self, file: IO[bytes], format: str) -> None:
        passthrough = Passthrough(self.reader, format, typing=False)
        write_stream(self._rejects(passthrough), file, format, self.reader.dialect, passthrough.verbatim)

    @property
    def notes(self) -> list[str]:
        plan = self._engine.plan
        inputs = {attribute.name for attribute in plan.inputs} - {each.name for each in plan.concluded}
        blank = [name for name in self._blank if (found := plan.find(name)) and found.name in inputs]
        # A basket lacks most items.
        said = blank if self.rows > self.rejected and not plan.basket else []
        return [
            *self.reader.notes,
            *(f"column {name}: rules read it, and it is blank in every row" for name in said),
        ]

    @property
    def summary(self) -> str:
        parts = [f"{self.rows - self.undecided - self.rejected:,} decided"]
        if self.undecided:
            parts.append(f"{self.undecided:,} undecided ({MISSING} says what each needs)")
        if self.rejected:
            parts.append(f"{self.rejected:,} set aside")
        return f"{self.rows:,} row{'' if self.rows == 1 else 's'}: {', '.join(parts)}"

    def results(self, format: str, dialect: Dialect | None = None) -> Iterator[pl.DataFrame]:
        """The input's sound rows with their conclusions, in chunks that suit this format."""
        columns = self._columns
        with progress.task("Writing", self.rows) as advance:
            for chunk, decisions in self._again():
                cells = self._passthrough(format).cells(chunk)
                observed = [
                    self._observed(chunk, name, decisions[attribute], format, dialect).alias(name)
                    for name, attribute in columns.observed.items()
                ]
                rows = cells.with_columns(observed).rename(columns.given)
                rows = rows.hstack([decisions[name] for name in columns.added])
                yield rows.filter(decisions[ERROR].is_null()) if self.rejected else rows
                advance(chunk.cells.height)

    def _rejects(self, passthrough: Passthrough) -> Iterator[pl.DataFrame]:
        """The rows that were set aside, as written, with their places and reasons."""
        document = self.reader.document
        for chunk, decisions in self._again():
            yield rejected_rows(document, passthrough, chunk, decisions[ERROR], decisions[self._number])
            if not self.rejected:
                return

    def _chunks(self) -> Iterator[Chunk]:
        return (part for chunk in self.reader.document.chunks() for part in chunk.parts(self._width))

    def _decide(self, chunk: Chunk) -> None:
        document, options = self.reader.document, self._options
        values = self.reader.convert(chunk, trim=False)
        given = chunk.cells.with_columns(values.cells.get_columns())
        self._blank = [name for name in self._blank if _is_blank(given[name])]
        with faults_in(document.name):
            decisions = self._engine.run_table(
                given,
                True if options.details else "missing",
                allow_missing=options.allow_missing,
                on_error="mark",
                probabilities=options.probabilities,
            )
        errors = decisions[ERROR].cast(pl.String)
        if values.faults:
            rows = sorted(values.faults)
            errors = errors.scatter(rows, [values.faults[row] for row in rows])
        if errors.count() and not options.set_aside:
            shown = errors.is_not_null().arg_true().head(FAULTS_SHOWN + 1)
            hint = _GO_ON_WITH_BASKETS if self._engine.plan.basket else GO_ON
            refuse_faults(document, replace(chunk, faults={row: errors[row] for row in shown}), hint)
        first = document.first_number + self.rows
        self.rows += chunk.cells.height
        self.rejected += errors.count()
        undecided = int(((decisions[MISSING].list.len() > 0) & errors.is_null()).sum())
        self.undecided += undecided
        decisions = with_standing_values(self._engine, given, decisions.with_columns(errors))
        for name, dtype in decisions.schema.items():
            self._types[name] = common_type(self._types.get(name, dtype), dtype)
        blank = [name for name, count in ((MISSING, undecided), (ERROR, errors.count())) if not count]
        self._spool.add(Chunk(decisions.drop(blank), range(first, first + decisions.height)))

    def _again(self) -> Iterator[tuple[Chunk, pl.DataFrame]]:
        document = self.reader.document
        for chunk, decided in zip_longest(self._chunks(), self._spool):
            if chunk is None or decided is None or len(chunk.positions) != len(decided.positions):
                raise RuleError("the file changed while it was being read", place=document.name)
            rows = decided.positions
            cells = {name: blank.new_from_index(0, len(rows)) for name, blank in _BLANKS.items()}
            cells |= decided.cells.to_dict()
            columns = {name: cast_to(cells[name], dtype) for name, dtype in self._types.items()}
            yield chunk, pl.DataFrame(columns | {self._number: pl.Series(rows, dtype=pl.Int64)})

    def _observed(
        self, chunk: Chunk, name: str, concluded: pl.Series, format: str, dialect: Dialect | None
    ) -> pl.Series:
        """An observed attribute's column: what was given where that stands, and else the conclusion."""
        if format not in TEXT_FORMATS:
            return concluded
        # The writer leaves a text file's own columns alone, so what joins them is made ready here.
        verbatim = format != "table" and self.reader.document.format in TEXT_FORMATS
        texts = cell_texts(concluded, dialect or Dialect()) if verbatim else as_text(concluded)
        if concluded.name in self._columns.updated:
            return texts
        written = as_text(chunk.cells[name])
        given = present(written, among_figures=self.reader.kinds.get(name) is not Kind.TEXT).is_not_null()
        return written.zip_with(given | texts.is_null(), texts)
