"""One table of a file with what was decided for its rows, which waits in a spool until all of it is known."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, partial
from itertools import zip_longest

import polars as pl

from ruleengine import progress
from ruleengine.batch.columns import ERROR, MISSING, ROW, ResultColumns, result_columns
from ruleengine.batch.joining import Joiner
from ruleengine.batch.rejects import rejected_rows
from ruleengine.data.column_types import as_text, cast_to, common_type
from ruleengine.data.document import Chunk
from ruleengine.data.formats.delimited_writer import JoinedRows, cell_texts, written_dialect
from ruleengine.data.formats.json_writer import holds_encoded, json_texts, json_values
from ruleengine.data.names import free_name
from ruleengine.data.nested import holds_items, python_values
from ruleengine.data.options import Dialect
from ruleengine.data.originals import objects, python_cells
from ruleengine.data.passthrough import Passthrough
from ruleengine.data.reader import Reader
from ruleengine.data.records import TEXT_FORMATS
from ruleengine.data.spool import Spool
from ruleengine.data.survey import present
from ruleengine.data.write import Output
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.parser import collector_paused
from ruleengine.language.values import Kind
from ruleengine.plan.model import Plan
from ruleengine.threads import one_ahead

# The formats whose writers take Polars' own lists of structs.
_NESTED_FORMATS = ("parquet", "json", "jsonl")
# What most rows hold in these columns, which are not kept for a chunk that has nothing else.
_BLANKS = {MISSING: pl.Series([[]], dtype=pl.List(pl.String)), ERROR: pl.Series([None], dtype=pl.String)}


def count_undecided(decisions: pl.DataFrame) -> int:
    if MISSING not in decisions:
        return 0
    return int(((decisions[MISSING].list.len() > 0) & decisions[ERROR].is_null()).sum())


class DecidedTable:
    """`add` takes the decisions for each of the `chunks` in turn. With `details`, the result always says what is missing."""

    def __init__(
        self, plan: Plan, reader: Reader, chunks: Callable[[], Iterator[Chunk]], details: bool
    ) -> None:
        self.reader = reader
        self.rows = self.undecided = self.rejected = 0
        self._plan, self._chunks, self._details, self._spool = plan, chunks, details, Spool()
        self._types: dict[str, pl.DataType] = {}
        self._passthrough = cache(partial(Passthrough, reader))
        self.number = free_name(ROW, [each.name for each in plan.concluded])

    def add(self, decisions: pl.DataFrame) -> None:
        first = self.reader.document.first_number + self.rows
        undecided, rejected = count_undecided(decisions), decisions[ERROR].count()
        self.rows += decisions.height
        self.rejected += rejected
        self.undecided += undecided
        for name, dtype in decisions.schema.items():
            self._types[name] = common_type(self._types.get(name, dtype), dtype)
        blank = [name for name, count in ((MISSING, undecided), (ERROR, rejected)) if not count]
        self._spool.add(Chunk(decisions.drop(blank, strict=False), range(first, first + decisions.height)))

    def close(self) -> None:
        self._spool.close()

    @cached_property
    def columns(self) -> ResultColumns:
        added = [name for name in self._types if name not in (ERROR, MISSING)]
        if MISSING in self._types and (self._details or self.undecided):
            added.append(MISSING)
        has_units = self.reader.document.first_number == 0
        if self.rejected > has_units:
            # A row's place in the result no longer tells its number.
            added.append(self.number)
        return result_columns(self._plan, self.reader.document.schema.names(), added)

    @property
    def given(self) -> list[str]:
        """The result's names for the input's columns."""
        return list(self.columns.given.values())

    def verbatim(self, format: str) -> list[str]:
        """The result's columns that are ready to write as they are."""
        own = self._passthrough(format).verbatim
        observed = () if format in TEXT_FORMATS else self.columns.observed
        return [self.columns.given[name] for name in own if name not in observed]

    def output(self, format: str, dialect: Dialect | None) -> Output:
        """The result, for the writer of this format alone."""
        document, columns = self.reader.document, self.columns
        chunks: Iterable[pl.DataFrame]
        if (
            format in ("csv", "tsv")
            and document.plain_lines
            and document.dialect
            and document.dialect.separator == written_dialect(format, dialect).separator
            and not (columns.observed or columns.holding)
        ):
            chunks = JoinedRows(
                self._beside_lines(one_ahead(document.plain_lines()), format), [*self.given, *columns.added]
            )
        else:
            chunks = self.results(format, dialect)
        return Output(chunks, dialect, self.verbatim(format))

    def _beside_lines(self, pieces: Iterator[pl.Series], format: str) -> Iterator[pl.DataFrame]:
        """As `results` with each row's own line in place of its cells, which saves parsing and joining them."""
        lines = pl.Series(dtype=pl.String)
        with progress.task("Writing", self.rows) as advance:
            for decisions in map(self._decisions, self._spool):
                while len(lines) < decisions.height:
                    if (piece := next(pieces, None)) is None:
                        raise self._changed()
                    lines = pl.concat([lines, piece]) if len(lines) else piece
                own, lines = lines.head(decisions.height), lines.slice(decisions.height)
                added = (_for_format(decisions[name], format) for name in self.columns.added)
                rows = pl.DataFrame([own.alias("\0line"), *added])
                yield rows.filter(decisions[ERROR].is_null()) if self.rejected else rows
                advance(decisions.height)
        if len(lines) + sum(map(len, pieces)) != self.reader.document.has_totals:
            raise self._changed()

    def results(self, format: str, dialect: Dialect | None = None) -> Iterator[pl.DataFrame]:
        """The input's sound rows with their conclusions, in chunks that suit this format."""
        columns = self.columns
        with progress.task(msg("Writing"), self.rows) as advance:
            for chunk, decisions in self.with_decisions():
                cells = self._passthrough(format).cells(chunk, for_writer=True)
                observed = [
                    self._observed(chunk, name, decisions[attribute], format, dialect).alias(name)
                    for name, attribute in columns.observed.items()
                ]
                for key, name in columns.holding:
                    cells = cells.with_columns(self._joined(cells[key], decisions[name], format).alias(key))
                rows = cells.with_columns(observed).rename(columns.given)
                rows = rows.hstack([_for_format(decisions[name], format) for name in columns.added])
                yield rows.filter(decisions[ERROR].is_null()) if self.rejected else rows
                advance(chunk.cells.height)

    @collector_paused()
    def _joined(self, given: pl.Series, concluded: pl.Series, format: str) -> pl.Series:
        joiner = Joiner(self._plan)
        if format in _NESTED_FORMATS:
            typed = joiner.typed(given, concluded, as_json=format != "parquet")
            if typed is not None:
                return typed
        cells = json_values(json_texts(given, True)) if holds_encoded(given.dtype) else python_cells(given)
        pairs = zip(cells, python_values(concluded, format != "parquet"), strict=True)
        key, name = given.name, concluded.name
        return objects(key, [joiner.cell(key, cell, name, own) for cell, own in pairs])

    def rejects(self, format: str) -> Output:
        """The rows that were set aside, as written, with their places and reasons."""
        document, passthrough = self.reader.document, Passthrough(self.reader, format, typing=False)

        def chunks() -> Iterator[pl.DataFrame]:
            for chunk, decisions in self.with_decisions():
                yield rejected_rows(document, passthrough, chunk, decisions[ERROR], decisions[self.number])
                if not self.rejected:
                    return

        return Output(chunks(), self.reader.dialect, passthrough.verbatim)

    def with_decisions(self) -> Iterator[tuple[Chunk, pl.DataFrame]]:
        for chunk, decided in zip_longest(self._chunks(), self._spool):
            if chunk is None or decided is None or len(chunk.positions) != len(decided.positions):
                raise self._changed()
            yield chunk, self._decisions(decided)

    def _changed(self) -> RuleError:
        return RuleError(msg("the file changed while it was being read"), place=self.reader.document.name)

    def _decisions(self, stored: Chunk) -> pl.DataFrame:
        rows, cells = stored.positions, stored.cells.to_dict()
        cells |= {
            name: blank.new_from_index(0, len(rows)) for name, blank in _BLANKS.items() if name not in cells
        }
        columns = {name: cast_to(cells[name], dtype) for name, dtype in self._types.items()}
        return pl.DataFrame(columns | {self.number: pl.Series(rows, dtype=pl.Int64)})

    def _observed(
        self, chunk: Chunk, name: str, concluded: pl.Series, format: str, dialect: Dialect | None
    ) -> pl.Series:
        """An observed attribute's column: the given value where the rules keep it, and else the conclusion."""
        if format not in TEXT_FORMATS:
            return concluded
        # The writer leaves a text file's own columns alone, so what joins them is made ready here.
        verbatim = format != "table" and self.reader.document.format in TEXT_FORMATS
        texts = cell_texts(concluded, dialect or Dialect()) if verbatim else as_text(concluded)
        if concluded.name in self.columns.updated:
            return texts
        written = as_text(chunk.cells[name])
        given = present(written, among_figures=self.reader.kinds.get(name) is not Kind.TEXT).is_not_null()
        return written.zip_with(given | texts.is_null(), texts)


def _for_format(concluded: pl.Series, format: str) -> pl.Series:
    if format in _NESTED_FORMATS or not holds_items(concluded.dtype):
        return concluded
    return objects(concluded.name, python_values(concluded, plain=True))
