"""The rows of a file, a frame or the service's log, a chunk at a time, for one ruleset or two."""

from __future__ import annotations

import json
import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import IO, Any

import polars as pl

from ruleengine import progress
from ruleengine.atomic import keep_scratch, remove_scratch
from ruleengine.batch.columns import ERROR, ROW
from ruleengine.batch.decision_log import entry_in, is_decision_log, opened_log
from ruleengine.batch.file import GO_ON, columns_of_work
from ruleengine.batch.rejects import rejected_rows
from ruleengine.data.document import Chunk, of_one_chunk
from ruleengine.data.frames import to_polars
from ruleengine.data.options import ReadOptions, RuleKinds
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
from ruleengine.language.values import Kind, fold
from ruleengine.plan.model import Given


@dataclass(frozen=True)
class Part:
    """A chunk with the columns that rules read as values, the number of each row, and why any is unreadable."""

    chunk: Chunk
    given: pl.DataFrame
    numbers: pl.Series
    faults: pl.Series


class Rows:
    """With `set_aside`, bad rows are kept for `write_rejects`. Otherwise they are an error."""

    def __init__(
        self, engines: Sequence[Engine], data: Any, reading: ReadOptions, allow_missing: bool, set_aside: bool
    ) -> None:
        self._engines, self._allow_missing, self._set_aside = engines, allow_missing, set_aside
        self.count = self.rejected = 0
        self._errors = Spool()
        self.reader = self._open(data, reading)
        self.names = self.reader.document.schema.names()
        # Each result is held as values and again as what is compared.
        self._width = len(self.names) + 2 * sum(columns_of_work(engine.plan) for engine in engines)

    def _open(self, data: Any, reading: ReadOptions) -> Reader:
        kinds = partial(_kinds, self._engines)
        if not isinstance(data, str | os.PathLike | Upload):
            frame = to_polars(data)
            chunk = Chunk(frame, range(1, frame.height + 1))
            return Reader(of_one_chunk("the table", "row", chunk, typed=True), reading, kinds)
        if isinstance(data, Upload) or not is_decision_log(data):
            return open_reader(data, reading, kinds)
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
        left_out = {name: None for engine in self._engines for name in _answers(engine, self.names)}
        said = (f"column {name} is not given to the rules, since they work it out" for name in left_out)
        return [*self.reader.notes, *said]

    def _chunks(self) -> Iterator[Chunk]:
        return (part for chunk in self.reader.document.chunks() for part in chunk.parts(self._width))

    def parts(self) -> Iterator[Part]:
        """Each must go to `reject` before the next is taken."""
        with progress.task("Deciding") as advance:
            for chunk in self._chunks():
                values, height = self.reader.convert(chunk, trim=False), chunk.cells.height
                faults = pl.repeat(None, height, dtype=pl.String, eager=True)
                if values.faults:
                    faults = faults.scatter(
                        sorted(values.faults), [values.faults[r] for r in sorted(values.faults)]
                    )
                first = self.reader.document.first_number + self.count
                self.count += height
                numbers = pl.int_range(first, first + height, eager=True).alias(ROW)
                yield Part(chunk, chunk.cells.with_columns(values.cells.get_columns()), numbers, faults)
                advance(height)

    def inspect(self, engine: Engine, part: Part, held: bool) -> tuple[Inspection, pl.Series]:
        """The run of the rows that these rules take, and for each row of the part why they do not."""
        given, errors = _without_answers(engine, part.given), part.faults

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
        return engine.run_table(_without_answers(engine, given), allow_missing=self._allow_missing)

    def reject(self, part: Part, errors: pl.Series, excused: pl.Series | None = None) -> None:
        """`excused` rows are left out even if bad rows are not to be set aside."""
        fatal = errors.is_not_null() if excused is None else errors.is_not_null() & ~excused
        if fatal.any() and not self._set_aside:
            shown = {row: errors[row] for row in fatal.arg_true().head(FAULTS_SHOWN + 1)}
            refuse_faults(self.reader.document, replace(part.chunk, faults=shown), GO_ON)
        self.rejected += errors.count()
        if self._set_aside:
            self._errors.add(Chunk(errors.to_frame(ERROR), range(len(errors))))

    def write_rejects(self, file: IO[bytes], format: str) -> None:
        passthrough = Passthrough(self.reader, format, typing=False)
        write_stream(self._rejects(passthrough), file, format, self.reader.dialect, passthrough.verbatim)

    def _rejects(self, passthrough: Passthrough) -> Iterator[pl.DataFrame]:
        document = self.reader.document
        first = document.first_number
        for chunk, kept in zip(self._chunks(), self._errors, strict=False):
            numbers = pl.int_range(first, first + chunk.cells.height, eager=True).alias(ROW)
            yield rejected_rows(document, passthrough, chunk, kept.cells[ERROR], numbers)
            first += chunk.cells.height
            if not self.rejected:
                return


def _answers(engine: Engine, names: Iterable[str]) -> list[str]:
    """A file may hold labels, or last time's decisions. Rules that came to others would refuse those rows."""
    return [name for name in names if (found := engine.plan.find(name)) and found.given is Given.CHECKED]


def _without_answers(engine: Engine, given: pl.DataFrame) -> pl.DataFrame:
    return given.with_columns(pl.lit(None).alias(name) for name in _answers(engine, given.columns))


def _kinds(engines: Sequence[Engine], names: list[str]) -> RuleKinds:
    """A column on whose kind two rulesets disagree stays text, which each then converts."""
    kinds = RuleKinds({}, {})
    for engine in engines:
        answers = _answers(engine, names)
        own = engine.column_kinds([name for name in names if name not in answers])
        for name, kind in own.items():
            if kinds.get(name) is None:
                kinds[name], kinds.readers[name] = kind, own.readers[name]
            elif kind not in (None, kinds[name]):
                kinds[name], kinds.readers[name] = Kind.TEXT, str
    return kinds


def _logged_facts(path: str | os.PathLike[str], engines: Sequence[Engine]) -> Iterator[str]:
    """A line for each of the log's, with its facts. Callers may spell one name in several ways."""
    spellings: dict[str, str] = {}

    @cache
    def column(key: str) -> str:
        found = (attribute.name for engine in engines if (attribute := engine.plan.find(key)))
        return next(found, None) or spellings.setdefault(fold(key), key)

    # The log has all that the first rules read, so what it never names was never given.
    blanks = {each.name: None for each in engines[0].plan.inputs if "." not in each.name and not each.owner}
    with opened_log(path) as file:
        for entry in map(entry_in, file):
            if entry is not None:
                facts = blanks | {column(key): value for key, value in entry["facts"].items()}
                yield json.dumps(facts | {f"_{key}": entry.get(key) for key in ("time", "ruleset", "via")})
            yield "\n"
