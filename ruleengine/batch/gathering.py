"""Gathers the rows of flat tables into whole cases, and spreads what is decided back over those rows.

Rows may come in any order. They wait on disk, so memory holds one batch of cases and a key for each case.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from ruleengine.batch.columns import ERROR
from ruleengine.batch.layout import Table, key_setting
from ruleengine.data.column_types import as_text
from ruleengine.data.document import Chunk, rows_per_chunk
from ruleengine.data.frames import without_columns
from ruleengine.data.nested import Numbers, holds_items, in_lists, items_beside
from ruleengine.data.originals import objects
from ruleengine.data.read import FAULTS_SHOWN, refuse_faults, refuse_placed
from ruleengine.data.spool import Partitions, Spool
from ruleengine.language.diagnostics import numbered
from ruleengine.language.messages import join_messages, msg, translated
from ruleengine.structs import dataclass

# The columns added to each row: its number in its table from 0, the numbers of the row that holds it and of its
# case, its position in the file, and why it cannot be used.
_ROW, _HOLDER, _CASE, _POSITION, _FAULT = _NOTES = ("\0row", "\0holder", "\0case", "\0position", "\0fault")
_KEY = "\0key"


@dataclass(frozen=True)
class _Rows:
    """A table's rows in one batch, in their cases' order. `holders` and `cases` count within the batch."""

    frame: pl.DataFrame
    holders: Numbers
    cases: Numbers
    lengths: Numbers


@dataclass(frozen=True)
class Batch:
    """Whole cases. `chunk` has their own cells and faults, and `given` what the engine takes."""

    chunk: Chunk
    given: pl.DataFrame
    # Of each case's row, or first row, from 0.
    numbers: pl.Series
    rows: Mapping[Table, _Rows]
    # Where the user finds each of the chunk's faults.
    places: Mapping[int, str]


class Gathering:
    """`width` is the number of columns that deciding adds to a row.

    A row that belongs to no case is an error with this `hint` or, if there is none, is set aside.
    """

    def __init__(
        self, tables: Sequence[Table], facts: Mapping[str, object], width: int, hint: str | None
    ) -> None:
        self.tables, self._facts, self._width, self._hint = tables, facts, width, hint
        self.long = next((table for table in tables if table.is_long), None)
        # The tables that get a result. A long table has the cases in its own rows, so they get none apart.
        self.written = [table for table in tables if table.items or not self.long]
        self.orphans = 0
        self._ends: dict[Table, list[int]] = {table: [] for table in tables}
        self._decided = {table: Partitions() for table in tables}
        self._orphans = {table: Partitions() for table in tables}
        self._holders: dict[Table, pl.DataFrame] = {}
        self._sizes = np.zeros(0, np.int64)
        if self.long:
            self._holders[self.long] = self._cases_in(self.long)
        spools = {table: self._read(table) for table in self.written}
        self._holders = {}
        widest = max(len(table.reader.document.schema) for table in tables) + len(_NOTES) + width
        before = np.cumsum(self._sizes) - self._sizes
        self._batch_of = np.unique(before // rows_per_chunk(widest), return_inverse=True)[1]
        self._waiting = {table: Partitions() for table in spools}
        for table, spool in spools.items():
            for chunk in spool:
                self._waiting[table].add(chunk.cells, self._batch_of[chunk.cells[_CASE].to_numpy()])
            spool.close()

    @property
    def count(self) -> int:
        return len(self._sizes)

    def case_in(self, batch: Batch, row: int) -> int | None:
        """The case of the main table's row with this number from 0, if the batch has it."""
        rows = batch.rows[self.long or self.tables[0]]
        found = (rows.frame[_ROW] == row).arg_true()
        return int(rows.cases[found[0]]) if len(found) else None

    def chunks(self, table: Table) -> Iterator[Chunk]:
        document = table.reader.document
        width = len(document.schema) + self._width
        return (part for chunk in document.chunks() for part in chunk.parts(width))

    def _cases_in(self, table: Table) -> pl.DataFrame:
        """The cases of a long table are numbered as their keys first come."""
        keys = pl.concat(_keys(chunk, table.key).unique(maintain_order=True) for chunk in self.chunks(table))
        cases = keys.drop_nulls().unique(maintain_order=True).to_frame(_KEY)
        self._sizes = np.zeros(cases.height, np.int64)
        number = pl.int_range(pl.len())
        return cases.with_columns(number.alias(_ROW), number.alias(_CASE)).sort(_KEY)

    def _read(self, table: Table) -> Spool:
        spool, count = Spool(), 0
        held = [each for each in self.tables if each.holder is table]
        keys: dict[Table, list[pl.DataFrame]] = {each: [] for each in held}
        for number, chunk in enumerate(self.chunks(table)):
            values = table.reader.convert(chunk, trim=False)
            rows = pl.int_range(count, count + chunk.cells.height, eager=True)
            count += len(rows)
            self._ends[table].append(count)
            faults = dict(values.faults)
            for each in held:
                for row in _keys(chunk, each.holder_key).is_null().arg_true():
                    faults.setdefault(row, _no_key(each.holder_key))
            holders, cases = self._tied(table, chunk, faults) if table.holder else (rows, rows)
            reasons = pl.repeat(None, len(rows), dtype=pl.String, eager=True)
            notes = (rows, holders, cases, pl.Series(chunk.positions, dtype=pl.Int64))
            notes += (reasons.scatter(sorted(faults), [translated(faults[row]) for row in sorted(faults)]),)  # type: ignore[assignment]
            cells = values.cells if table.holder and not table.is_long else chunk.cells
            frame = cells.with_columns(*values.cells, *map(pl.Series.alias, notes, _NOTES))
            for each in held:
                keys[each].append(frame.select(_keys(chunk, each.holder_key).alias(_KEY), _ROW, _CASE))
            if cases.has_nulls():
                lost = frame.filter(cases.is_null()).select(_ROW, pl.col(_FAULT).alias(ERROR))
                self._orphans[table].add(lost, np.full(lost.height, number))
                self.orphans += lost.height
                frame = frame.filter(cases.is_not_null())
            if table.holder:
                np.add.at(self._sizes, frame[_CASE].to_numpy(), 1)
            spool.add(Chunk(frame, ()))
        if not table.holder:
            self._sizes = np.ones(count, np.int64)
        for each in held:
            self._holders[each] = pl.concat(keys[each]).drop_nulls(_KEY).sort(_KEY, maintain_order=True)
        return self._with_repeats_refused(table, held, spool)

    def _with_repeats_refused(self, table: Table, held: Sequence[Table], spool: Spool) -> Spool:
        """Items cannot be tied to one of two rows that have the same key."""
        for each in held:
            index = self._holders[each]
            repeats = index.filter(pl.col(_KEY).is_duplicated())
            if not repeats.height:
                continue
            if not each.key:
                shared = [
                    name for name in each.reader.document.schema if name in table.reader.document.schema
                ]
                message = msg(
                    "nothing says which row of {document} each of its rows belongs to",
                    document=table.reader.document.name,
                )
                hint = msg(
                    "name the column that both have: {key}",
                    key=key_setting(shared[0] if shared else "COLUMN"),
                )
                refuse_placed([(message, each.reader.document.name)], hint)
            # The message is translated once, and each row's key goes in the place of the mark.
            told = msg(
                "{columns} {key} is in more than one row, so {list_name} cannot be tied to one",
                columns=", ".join(each.holder_key),
                key=_KEY,
                list_name=each.name,
            )
            before, _, after = translated(told).partition(_KEY)
            reasons = repeats.select(
                pl.lit(before) + pl.col(_KEY).str.replace_all("\0", ", ") + pl.lit(after)
            )
            marked = Spool()
            for chunk in spool:
                own = chunk.cells[_ROW].replace_strict(repeats[_ROW], reasons.to_series(), default=None)
                marked.add(Chunk(chunk.cells.with_columns(chunk.cells[_FAULT].fill_null(own)), ()))
            spool = marked
        return spool

    def _tied(self, table: Table, chunk: Chunk, faults: dict[int, str]) -> tuple[pl.Series, pl.Series]:
        """The holder and the case of each row, which are null, with a fault, for one that has none."""
        assert table.holder
        index, keys = self._holders[table], _keys(chunk, table.key)
        places = index[_KEY].search_sorted(keys.fill_null(""), "left")
        found = index.select(pl.all().gather(places.set(places >= index.height, None)))
        tied = found.select(pl.when(pl.col(_KEY) == keys).then(pl.col(_ROW, _CASE)))
        lost = tied[_CASE].is_null().arg_true()
        for row, key in zip(lost, keys.gather(lost), strict=True):
            shown = f"{', '.join(table.key)} {key}".replace("\0", ", ")
            orphan = msg(
                "no row of {document} has {shown}", document=table.holder.reader.document.name, shown=shown
            )
            faults[row] = chunk.faults.get(row) or (_no_key(table.key) if key is None else orphan)
        if self._hint and len(lost):
            first = {row: faults[row] for row in lost.head(FAULTS_SHOWN + 1)}
            refuse_faults(table.reader.document, replace(chunk, faults=first), self._hint)
        return tied[_ROW], tied[_CASE]

    def batches(self) -> Iterator[Batch]:
        """The cases in batches. There is always at least one batch, perhaps empty."""
        ends = np.cumsum(np.bincount(self._batch_of, minlength=1)).tolist()
        for number, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
            yield self._batch(number, start, end - start)

    def _batch(self, number: int, start: int, count: int) -> Batch:
        top, own = self.tables[0], np.arange(count)
        rows: dict[Table, _Rows] = {}
        for table in self.written:
            frame = self._waiting[table].take(number)
            holders = frame[_HOLDER].to_numpy() - start
            if table.holder and table.holder is not top:
                numbers = rows[table.holder].frame[_ROW].to_numpy()
                by_number = np.argsort(numbers)
                holders = by_number[np.searchsorted(numbers, holders + start, sorter=by_number)]
            if (np.diff(holders) < 0).any():
                order = np.argsort(holders, kind="stable")
                frame, holders = frame[order], holders[order]
            held_by = rows[table.holder].frame.height if table.holder in rows else count
            cases = frame[_CASE].to_numpy() - start
            rows[table] = _Rows(frame, holders, cases, np.bincount(holders, minlength=held_by))
        faults: dict[int, tuple[str, str]] = {}
        for table in self.written:
            reasons = rows[table].frame[_FAULT]
            for row in reasons.is_not_null().arg_true():
                fault = _with_path(reasons[row], table, rows, row), _place(table, rows, row)
                faults.setdefault(int(rows[table].cases[row]), fault)
        if self.long:
            rows[top] = _Rows(_own_cells(self.long, rows, faults), own, own, np.ones(count, np.intp))
        frame = rows[top].frame
        cells = frame.drop(_NOTES)
        given = cells.select(list(top.columns)) if self.long else cells
        facts = (objects(name, [value] * count) for name, value in self._facts.items())
        given = pl.DataFrame([*given, *facts, *self._lists_in(top, rows)])
        chunk = Chunk(cells, frame[_POSITION].to_list(), {case: fault[0] for case, fault in faults.items()})
        return Batch(chunk, given, frame[_ROW], rows, {case: fault[1] for case, fault in faults.items()})

    def _lists_in(self, holder: Table, rows: Mapping[Table, _Rows]) -> Iterator[pl.Series]:
        for table in (each for each in self.tables if each.holder is holder):
            frame = rows[table].frame
            fields = [frame[column].alias(key) for column, key in table.columns.items()]
            fields += self._lists_in(table, rows)
            is_plain = "" in table.columns.values()
            items = fields[0] if is_plain else pl.DataFrame(fields or [frame[_ROW].alias("#")])
            yield in_lists(items, rows[table].lengths).alias(table.name)

    def refuse(self, batch: Batch, errors: pl.Series, hint: str) -> None:
        """Each reason is placed at the row that it is about."""
        cases = errors.is_not_null().arg_true().head(FAULTS_SHOWN + 1)
        refuse_placed([(errors[case], self._place_of(batch, case, errors[case])) for case in cases], hint)

    def _place_of(self, batch: Batch, case: int, reason: str) -> str:
        if case in batch.places:
            return batch.places[case]
        table, row = self.tables[0], case
        for each in self.tables:
            if each.holder is table and (found := re.search(rf"{re.escape(each.name)}\[(\d+)\]", reason)):
                lengths = batch.rows[each].lengths
                if int(found[1]) <= lengths[row]:
                    table, row = each, int(lengths[:row].sum()) + int(found[1]) - 1
        return _place(table, batch.rows, row)

    def spread(self, batch: Batch, decisions: pl.DataFrame, keep_lists: bool = False) -> None:
        """Sets each row's conclusions aside for `decided`. With `keep_lists`, a holder's have those of its items too."""
        top = self.tables[0]
        found = {top: decisions}
        for table in self.tables[1:]:
            assert table.holder
            assert table.items
            outer, rows = found[table.holder], batch.rows[table]
            name = table.items.attribute.name
            own = without_columns(rows.frame.height)
            if name in outer and holds_items(outer[name].dtype):
                own = items_beside(outer[name], rows.lengths)
                own.columns = [f"{table.items.names[0].name}.{key}" for key in own.columns]
                if table.is_long or not keep_lists:
                    found[table.holder] = outer.drop(name)
            found[table] = own
        for table in self.written:
            rows, own = batch.rows[table], found[table]
            of_case = found[top] if table.is_long else decisions.select([ERROR] if table.items else [])
            columns = (own.to_dict() | {each.name: each.gather(rows.cases) for each in of_case}).values()
            numbers = rows.frame[_ROW]
            chunks = np.searchsorted(self._ends[table], numbers.to_numpy(), "right")
            self._decided[table].add(pl.DataFrame([*columns, numbers]), chunks)

    def decided(self, table: Table) -> Iterator[pl.DataFrame]:
        """The conclusions that `spread` stored, for each of the table's `chunks`."""
        for number in range(len(self._ends[table])):
            frame = self._decided[table].take(number)
            if self._orphans[table]:
                frame = pl.concat([frame, self._orphans[table].take(number)], how="diagonal")
            yield frame.sort(_ROW).drop(_ROW)


def _keys(chunk: Chunk, columns: Sequence[str]) -> pl.Series:
    """One text for each row, or null if a part of its key is blank."""
    if not columns:
        return pl.repeat("", chunk.cells.height, eager=True)
    texts = (as_text(chunk.cells[name]).str.strip_chars().replace("", None) for name in columns)
    # Programs write a column of whole numbers with a point once it has a gap.
    parts = pl.DataFrame(each.str.replace(r"^([0-9]+)\.0$", "${1}") for each in texts)
    return parts.select(pl.concat_str(pl.all(), separator="\0")).to_series()


def _no_key(columns: Sequence[str]) -> str:
    return msg("its key, {columns}, is blank", columns=join_messages(msg(" and "), columns))


def _place(table: Table, rows: Mapping[Table, _Rows], row: int) -> str:
    return table.reader.document.place(rows[table].frame[_POSITION][row])


def _path(table: Table, rows: Mapping[Table, _Rows], row: int) -> str:
    """As `líneas[3].`, or nothing for a case."""
    if not table.holder:
        return ""
    holders = rows[table].holders
    place = row - np.searchsorted(holders, holders[row]) + 1
    return f"{_path(table.holder, rows, int(holders[row]))}{table.name}[{place}]."


def _with_path(reason: str, table: Table, rows: Mapping[Table, _Rows], row: int) -> str:
    path = _path(table, rows, row)
    for column, key in table.columns.items() if path else ():
        if (words := f'" in column {column} ') in reason:
            return reason.replace(words, f'" in {(path + key).removesuffix(".")} ')
    return msg("{path}: {reason}", path=path[:-1], reason=reason) if path else reason


def _own_cells(table: Table, rows: Mapping[Table, _Rows], faults: dict[int, tuple[str, str]]) -> pl.DataFrame:
    """A row for each case of a long table. What rules read of a case may be blank in some rows, but must not differ."""
    assert table.holder
    frame, cases, lengths = rows[table].frame, rows[table].cases, rows[table].lengths
    starts = np.cumsum(lengths) - lengths
    columns = []
    for name in table.holder.columns:
        texts = as_text(frame[name]).str.strip_chars().replace("", None)
        filled, firsts = texts.is_not_null().arg_true().to_numpy()[::-1], starts.copy()
        firsts[cases[filled]] = filled
        words = texts.str.to_lowercase()
        for row in (words != words.gather(firsts[cases])).arg_true():
            first = int(firsts[cases[row]])
            where = numbered(table.reader.document.unit, frame[_POSITION][first])
            reason = msg(
                '{name} is "{first}" in {where} and "{other}" in another row of the same case',
                name=name,
                first=texts[first],
                where=where,
                other=texts[row],
            )
            faults.setdefault(int(cases[row]), (reason, _place(table, rows, row)))
        columns.append(frame[name].gather(firsts))
    return frame[starts].with_columns(columns)
