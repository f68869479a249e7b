"""The rows of a file, a frame or the service's log, a chunk at a time, for one ruleset or two."""

from __future__ import annotations

import json
import os
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import IO, Any

import polars as pl

from ruleengine import progress
from ruleengine.atomic import keep_scratch, remove_scratch
from ruleengine.batch.columns import ERROR, ROW
from ruleengine.batch.decision_log import entry_in, is_decision_log, opened_log
from ruleengine.batch.file import GO_ON, columns_of_work, parts_of
from ruleengine.batch.gathering import Batch, Gathering
from ruleengine.batch.layout import PLAIN, Layout, answers_among, kinds_for, open_tables
from ruleengine.batch.rejects import rejected_rows
from ruleengine.data.document import Chunk, of_one_chunk
from ruleengine.data.frames import column_names, own_columns, to_polars, to_series
from ruleengine.data.nested import holds_items
from ruleengine.data.options import ReadOptions, RuleKinds
from ruleengine.data.originals import objects
from ruleengine.data.passthrough import Passthrough
from ruleengine.data.read import FAULTS_SHOWN, open_reader, refuse_faults
from ruleengine.data.reader import Reader, faults_in
from ruleengine.data.source import Upload
from ruleengine.data.spool import Spool
from ruleengine.data.write import write_stream
from ruleengine.engine.engine import Engine
from ruleengine.engine.faults import RowError
from ruleengine.engine.table.inspection import Inspection
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg, translated
from ruleengine.language.values import fold
from ruleengine.plan.model import Attribute, ItemList, Plan


@dataclass(frozen=True)
class Part:
    """A chunk with the columns that rules read as values, the number of each row, and why any is unreadable."""

    chunk: Chunk
    given: pl.DataFrame
    numbers: pl.Series
    faults: pl.Series
    # Where the cases were gathered from the rows of flat tables.
    batch: Batch | None = None


class Rows:
    """With `set_aside`, bad rows are kept for `write_rejects`. Otherwise they are an error."""

    def __init__(
        self,
        engines: Sequence[Engine],
        data: Any,
        reading: ReadOptions,
        allow_missing: bool,
        set_aside: bool,
        layout: Layout = PLAIN,
    ) -> None:
        self._engines, self._allow_missing, self._set_aside = engines, allow_missing, set_aside
        self.count = self.rejected = 0
        self._errors = Spool()
        self._gathering: Gathering | None = None
        self.reader = self._open(data, reading, layout)
        self.names = self.reader.document.schema.names()
        # Each result is held as values and again as what is compared.
        self._width = len(self.names) + 2 * sum(columns_of_work(engine.plan) for engine in engines)

    def _open(self, data: Any, reading: ReadOptions, layout: Layout) -> Reader:
        plans = [engine.plan for engine in self._engines]
        kinds = partial(kinds_for, plans)
        is_file = isinstance(data, str | os.PathLike | Upload)
        if is_file and (isinstance(data, Upload) or not is_decision_log(data)):
            tables = open_tables(plans, data, reading, layout, self._allow_missing, withhold_answers=True)
            if len(tables) > 1:
                # Only the main table's bad rows are written, so no other row may be left without a case.
                is_long = all(table.is_long for table in tables[1:])
                hint = (
                    (None if self._set_aside else GO_ON)
                    if is_long
                    else msg("correct its key, or drop the row")
                )
                self._gathering = Gathering(tables, {}, 2 * sum(map(columns_of_work, plans)), hint)
                self.count = self.rejected = self._gathering.orphans
            return tables[0].reader
        if layout.lists:
            raise RuleError(msg("lists in files of their own go with a data file, not with a log or a frame"))
        if not is_file:
            frame = _frame_of(data, kinds)
            chunk = Chunk(frame, range(1, frame.height + 1))
            return Reader(of_one_chunk(msg("the table"), "row", chunk, typed=True), reading, kinds)
        descriptor, path = tempfile.mkstemp(".jsonl", "ruleengine-")
        keep_scratch(path)
        weakref.finalize(self, remove_scratch, path)
        with open(descriptor, "w", encoding="ascii") as file:
            file.writelines(_logged_facts(data, self._engines))
        try:
            reader = open_reader(path, reading, kinds)
        except RuleError as error:
            raise RuleError(*(replace(each, place=os.fspath(data)) for each in error.diagnostics)) from None
        reader.document.name = os.fspath(data)
        return reader

    @property
    def notes(self) -> list[str]:
        left_out = {name: None for engine in self._engines for name in answers_among(engine.plan, self.names)}
        said = (
            msg("column {name} is not given to the rules, since they work it out", name=name)
            for name in left_out
        )
        return [*self.reader.notes, *said]

    def _chunks(self) -> Iterator[Chunk]:
        return parts_of(self.reader, self._width)

    def parts(self) -> Iterator[Part]:
        """Each must go to `reject` before the next is taken."""
        with progress.task(msg("Deciding")) as advance:
            for part in self._gathered(self._gathering) if self._gathering else self._plain():
                self.count += len(part.numbers)
                yield part
                advance(len(part.numbers))

    def _plain(self) -> Iterator[Part]:
        for chunk in self._chunks():
            values, first = (
                self.reader.convert(chunk, trim=False),
                self.reader.document.first_number + self.count,
            )
            numbers = pl.int_range(first, first + chunk.cells.height, eager=True).alias(ROW)
            yield Part(chunk, chunk.cells.with_columns(values.cells.get_columns()), numbers, _reasons(values))

    def _gathered(self, gathering: Gathering) -> Iterator[Part]:
        for batch in gathering.batches():
            numbers = (batch.numbers + self.reader.document.first_number).alias(ROW)
            yield Part(batch.chunk, batch.given, numbers, _reasons(batch.chunk), batch)

    def inspect(self, engine: Engine, part: Part, held: bool) -> tuple[Inspection, pl.Series]:
        """The run of the rows that these rules take, and for each row of the part why they do not."""
        given, errors = without_answers(engine, part.given), part.faults

        def run() -> Inspection:
            sound = given.filter(errors.is_null()) if errors.count() else given
            return engine.inspect_table(
                sound, allow_missing=self._allow_missing, held=held, probabilities=False
            )

        with faults_in(self.reader.document.name):
            try:
                return run(), errors
            except RowError:
                marked = engine.run_table(given, allow_missing=self._allow_missing, on_error="mark")
                errors = errors.fill_null(marked[ERROR].cast(pl.String))
                return run(), errors

    def decide(self, engine: Engine, given: pl.DataFrame) -> pl.DataFrame:
        """For rows that these rules take."""
        return engine.run_table(without_answers(engine, given), allow_missing=self._allow_missing)

    def reject(self, part: Part, errors: pl.Series, excused: pl.Series | None = None) -> None:
        """`excused` rows are left out even if bad rows are not to be set aside."""
        fatal = errors.is_not_null() if excused is None else errors.is_not_null() & ~excused
        if self._gathering and part.batch:
            if self._set_aside:
                self._gathering.spread(part.batch, errors.to_frame(ERROR))
            else:
                self._gathering.refuse(part.batch, errors.set(~fatal, None), GO_ON)
        elif fatal.any() and not self._set_aside:
            shown = {row: errors[row] for row in fatal.arg_true().head(FAULTS_SHOWN + 1)}
            refuse_faults(self.reader.document, replace(part.chunk, faults=shown), GO_ON)
        self.rejected += errors.count()
        if self._set_aside:
            self._errors.add(Chunk(errors.to_frame(ERROR), range(len(errors))))

    def write_rejects(self, file: IO[bytes], format: str) -> None:
        passthrough = Passthrough(self.reader, format, typing=False)
        write_stream(self._rejects(passthrough), file, format, self.reader.dialect, passthrough.verbatim)

    def _rejects(self, passthrough: Passthrough) -> Iterator[pl.DataFrame]:
        document, gathering = self.reader.document, self._gathering
        first, chunks, errors = document.first_number, self._chunks(), (kept.cells for kept in self._errors)
        pairs = zip(chunks, errors, strict=False)
        if gathering:
            table = gathering.long or gathering.tables[0]
            pairs = zip(gathering.chunks(table), gathering.decided(table), strict=True)
        for chunk, kept in pairs:
            numbers = pl.int_range(first, first + chunk.cells.height, eager=True).alias(ROW)
            yield rejected_rows(document, passthrough, chunk, kept[ERROR], numbers)
            first += chunk.cells.height
            if not self.rejected:
                return


def _frame_of(data: Any, kinds: Callable[[list[str]], RuleKinds]) -> pl.DataFrame:
    """Python's own lists and objects stay as they are, where a frame would make text of them."""
    nested = kinds(column_names(data) or []).nested
    if not nested:
        return to_polars(data)
    return pl.DataFrame(
        objects(name, list(cells))
        if name in nested and (isinstance(cells, list) or str(getattr(cells, "dtype", "")) == "object")
        else to_series(cells, name)
        for name, cells in own_columns(data)[0].items()
    )


def _reasons(chunk: Chunk) -> pl.Series:
    reasons, rows = pl.repeat(None, chunk.cells.height, dtype=pl.String, eager=True), sorted(chunk.faults)
    return reasons.scatter(rows, [translated(chunk.faults[row]) for row in rows]) if rows else reasons


def without_answers(engine: Engine, given: pl.DataFrame) -> pl.DataFrame:
    plan = engine.plan
    given = given.with_columns(pl.lit(None).alias(name) for name in answers_among(plan, given.columns))
    if not any(each.is_checked for each in plan.concluded if each.owner):
        return given
    lists = ((cells, found.items) for cells in given if (found := plan.find(cells.name)) and found.items)
    return given.with_columns(_items_without_answers(plan, cells, items) for cells, items in lists)


def _items_without_answers(plan: Plan, cells: pl.Series, items: ItemList) -> pl.Series:
    @cache
    def attribute(owner: ItemList, key: str) -> Attribute | None:
        return plan.find(f"{owner.names[0].name}.{key}")

    def without(given: Any, owner: ItemList | None) -> Any:
        if owner and isinstance(given, list):
            return [without(item, owner) for item in given]
        if not (owner and isinstance(given, dict)):
            return given
        found = ((key, value, attribute(owner, key)) for key, value in given.items())
        return {
            key: without(value, own.items if own else None)
            for key, value, own in found
            if not (own and own.is_checked)
        }

    if holds_items(cells.dtype):
        fields = (attribute(items, field.name) for field in cells.dtype.inner.fields)  # type: ignore[attr-defined]
        if not any(each and (each.is_checked or each.items) for each in fields):
            return cells
    return objects(cells.name, [without(cell, items) for cell in cells.to_list()])


def _logged_facts(path: str | os.PathLike[str], engines: Sequence[Engine]) -> Iterator[str]:
    """A line for each of the log's, with its facts. Callers may spell one name in several ways."""
    spellings: dict[str, str] = {}

    @cache
    def column(key: str) -> str:
        found = (attribute.name for engine in engines if (attribute := engine.plan.find(key)))
        return next(found, None) or spellings.setdefault(fold(key), key)

    # The log keeps every input that the first rules read, so one that it does not name was not given.
    blanks = {each.name: None for each in engines[0].plan.inputs if "." not in each.name and not each.owner}
    with opened_log(path) as file:
        for entry in map(entry_in, file):
            if entry is not None:
                facts = blanks | {column(key): value for key, value in entry["facts"].items()}
                yield json.dumps(facts | {f"_{key}": entry.get(key) for key in ("time", "ruleset", "via")})
            yield "\n"
