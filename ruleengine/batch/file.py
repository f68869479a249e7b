"""Decides a file of any length in two passes.

The first decides every chunk and keeps only the conclusions. So all faults are known, and so are the
result's columns, before the second pass reads the file again and writes anything.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import polars as pl

from ruleengine import progress
from ruleengine.batch.columns import ERROR, MISSING
from ruleengine.batch.decided_table import DecidedTable, count_undecided
from ruleengine.batch.gathering import Gathering
from ruleengine.batch.given_values import with_standing_values
from ruleengine.batch.layout import PLAIN, Layout, Table, open_tables
from ruleengine.data.document import Chunk
from ruleengine.data.options import Dialect, ReadOptions
from ruleengine.data.read import FAULTS_SHOWN, refuse_faults
from ruleengine.data.reader import Reader, faults_in
from ruleengine.data.source import Origin, Source
from ruleengine.data.survey import present
from ruleengine.engine.engine import Engine
from ruleengine.language.messages import counted, join_messages, msg, setting, translated
from ruleengine.plan.model import Plan
from ruleengine.plan.walks import tests_in
from ruleengine.structs import dataclass
from ruleengine.threads import one_ahead

_COLUMNS_OF_DETAILS = 3
_BITMAPS_PER_COLUMN = 150
GO_ON = msg(
    "to set such rows aside and decide the rest, add {rejects_setting}",
    rejects_setting=setting("--rejects FILE", "set_aside=True"),
)
_GO_ON_WITH_BASKETS = msg(
    "these rules take a table with a column for each item, not lists of items; {go_on}", go_on=GO_ON
)


@dataclass(frozen=True)
class RunOptions:
    details: bool = False
    allow_missing: bool = False
    # Rows with a fault are set aside instead of stopping the run.
    set_aside: bool = False
    probabilities: bool = False
    # Only the main table will be written, so it keeps the conclusions about items that other tables hold.
    one_table: bool = True
    reasons: bool = False


@contextmanager
def decide_file(
    engine: Engine,
    origin: Origin | Source | None,
    reading: ReadOptions,
    options: RunOptions,
    layout: Layout = PLAIN,
) -> Iterator[DecidedFile]:
    tables = open_tables([engine.plan], origin, reading, layout, options.allow_missing)
    decided = DecidedFile(engine, tables, layout, options)
    try:
        yield decided
    finally:
        for table in (decided.main, *decided.lists.values()):
            table.close()


def columns_of_work(plan: Plan) -> int:
    """The memory that deciding a row takes, counted in columns: its conclusions, and a bit for each test."""
    branches = [branch for step in plan.steps for branch in step.branches]
    bitmaps = len(branches) + sum(1 for branch in branches for _ in tests_in(branch.condition))
    return len(plan.concluded) + _COLUMNS_OF_DETAILS + bitmaps // _BITMAPS_PER_COLUMN


def parts_of(reader: Reader, width: int) -> Iterator[Chunk]:
    """Splits a chunk so that each part fits in memory once its cases and items have this many columns."""
    for chunk in reader.document.chunks():
        lists = (chunk.cells[name] for name in reader.nested if chunk.cells[name].dtype == pl.List)
        items = sum(int(cells.list.len().sum()) for cells in lists)
        yield from chunk.parts(width * (1 + items // max(1, chunk.cells.height)))


def _is_blank(cells: pl.Series) -> bool:
    if cells.dtype != pl.String:
        return not cells.count()
    # Checking the first cells first usually avoids reading the whole column.
    return not any(present(part).count() for part in (cells.head(100), cells))


class DecidedFile:
    """`main` is the table that has the cases' conclusions, and `lists` are the tables of their items."""

    def __init__(self, engine: Engine, tables: Sequence[Table], layout: Layout, options: RunOptions) -> None:
        self.reader = tables[0].reader
        self.cases = self.undecided = self.rejected = self.orphans = 0
        self.lists: dict[str, DecidedTable] = {}
        self._engine, self._options, self._tables = engine, options, tables
        self._blank = list(tables[0].columns)
        with progress.task(msg("Deciding")) as advance:
            self.main = self._rows(advance) if len(tables) == 1 else self._gathered(layout, advance)

    def _rows(self, advance: Callable[[int], None]) -> DecidedTable:
        document, plan = self.reader.document, self._engine.plan
        width = len(document.schema) + columns_of_work(plan)

        def chunks() -> Iterator[Chunk]:
            return parts_of(self.reader, width)

        table = DecidedTable(plan, self.reader, chunks, self._options.details)
        converted = ((chunk, self.reader.convert(chunk, trim=False)) for chunk in chunks())
        for chunk, values in one_ahead(converted):
            decisions = self._decide(chunk.cells.with_columns(values.cells.get_columns()), values.faults)
            errors = decisions[ERROR]
            if errors.count() and not self._options.set_aside:
                shown = {row: errors[row] for row in errors.is_not_null().arg_true().head(FAULTS_SHOWN + 1)}
                hint = _GO_ON_WITH_BASKETS if plan.basket else GO_ON
                refuse_faults(document, replace(chunk, faults=shown), hint)
            table.add(decisions)
            advance(chunk.cells.height)
        return table

    def _gathered(self, layout: Layout, advance: Callable[[int], None]) -> DecidedTable:
        plan, options = self._engine.plan, self._options
        hint = None if options.set_aside else GO_ON
        gathering = Gathering(self._tables, layout.facts, columns_of_work(plan), hint)
        self.orphans = gathering.orphans
        for batch in gathering.batches():
            decisions = self._decide(batch.given, batch.chunk.faults)
            if hint:
                gathering.refuse(batch, decisions[ERROR], hint)
            gathering.spread(batch, decisions, options.one_table)
            advance(decisions.height)
        decided = {}
        for table in gathering.written:
            own = DecidedTable(plan, table.reader, partial(gathering.chunks, table), options.details)
            for decisions in gathering.decided(table):
                own.add(decisions)
            decided[table] = own
        main = decided.pop(gathering.long or self._tables[0])
        self.lists = {table.name: own for table, own in decided.items()}
        return main

    def _decide(self, given: pl.DataFrame, faults: dict[int, str]) -> pl.DataFrame:
        options = self._options
        self._blank = [name for name in self._blank if _is_blank(given[name])]
        with faults_in(self.reader.document.name):
            decisions = self._engine.run_table(
                given,
                True if options.details else "missing",
                allow_missing=options.allow_missing,
                on_error="mark",
                probabilities=options.probabilities,
                reasons=options.reasons,
            )
        errors = decisions[ERROR].cast(pl.String)
        if faults:
            errors = errors.scatter(sorted(faults), [translated(faults[row]) for row in sorted(faults)])
        decisions = decisions.with_columns(errors)
        self.cases += decisions.height
        self.rejected += errors.count()
        self.undecided += count_undecided(decisions)
        return with_standing_values(self._engine, given, decisions)

    @property
    def rows(self) -> int:
        return self.main.rows

    @property
    def given(self) -> list[str]:
        return self.main.given

    def verbatim(self, format: str) -> list[str]:
        return self.main.verbatim(format)

    def results(self, format: str, dialect: Dialect | None = None) -> Iterator[pl.DataFrame]:
        return self.main.results(format, dialect)

    @property
    def notes(self) -> list[str]:
        plan = self._engine.plan
        inputs = {attribute.name for attribute in plan.inputs} - {each.name for each in plan.concluded}
        blank = [name for name in self._blank if (found := plan.find(name)) and found.name in inputs]
        # A basket lacks most items.
        said = blank if self.cases > self.rejected and not plan.basket else []
        return [
            *(note for table in (self.main, *self.lists.values()) for note in table.reader.notes),
            *(msg("column {name}: rules read it, and it is blank in every row", name=name) for name in said),
        ]

    @property
    def summary(self) -> str:
        parts = [msg("{cases:,} decided", cases=self.cases - self.undecided - self.rejected)]
        if self.undecided:
            parts.append(
                msg(
                    "{undecided:,} undecided ({missing} says what each needs)",
                    undecided=self.undecided,
                    missing=MISSING,
                )
            )
        if self.rejected:
            parts.append(msg("{rejected:,} set aside", rejected=self.rejected))
        if self.orphans:
            parts.append(
                msg("and {orphans:,} rows of no case set aside", orphans=self.orphans)
                if self.orphans != 1
                else msg("and {orphans:,} row of no case set aside", orphans=self.orphans)
            )
        nouns = (msg("row"), msg("rows")) if len(self._tables) == 1 else (msg("case"), msg("cases"))
        return counted(self.cases, *nouns) + ": " + join_messages(", ", parts)
