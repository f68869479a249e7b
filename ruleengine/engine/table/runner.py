"""Takes a caller's table through a plan, a chunk of rows to a thread."""

from __future__ import annotations

import math
from collections.abc import Callable
from copy import copy
from functools import lru_cache, partial
from typing import Any, TypeVar

import numpy as np
import polars as pl

from ruleengine.data.frames import column_names, own_columns, to_polars, to_series
from ruleengine.engine.faults import RowError
from ruleengine.engine.keys import match_keys
from ruleengine.engine.table.bits import Array
from ruleengine.engine.table.chunk import Cells, Chunk
from ruleengine.engine.table.columns import Faults, read_column, strangers_merged
from ruleengine.engine.table.comparisons import STRETCH_ROWS
from ruleengine.engine.table.inspection import Inspection, Matches
from ruleengine.engine.table.open_kinds import joined, variants
from ruleengine.engine.table.output import Decided, assemble
from ruleengine.engine.table.program import TableProgram
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.values import Kind
from ruleengine.plan.build import plan_with_kinds
from ruleengine.plan.model import Plan
from ruleengine.threads import ROWS_WORTH_THREADS, map_threads, thread_count

Kept = TypeVar("Kept")
# The numbers in the whole table of some of its rows, and faults among those rows.
_Faults = tuple[range | Array, Faults]


class TableRunner:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._program = lru_cache(maxsize=64)(self._compile)

    def _compile(self, kinds: tuple[Kind, ...], given_slots: frozenset[int]) -> TableProgram:
        return TableProgram(plan_with_kinds(self._plan, kinds, set(given_slots)))

    def run(self, frame: Any, details: set[str], allow_missing: bool, marks_errors: bool) -> Any:
        parts, order, errors = self._decide(frame, allow_missing, Decided, details, marks_errors)
        if order is not None:
            parts = [_in_order(parts, order)]
        return assemble(frame, parts, details, errors if marks_errors else None)

    def inspect(self, frame: Any, allow_missing: bool, held: bool) -> Inspection:
        parts, order, _ = self._decide(
            frame, allow_missing, Matches, {"held", "fired"} if held else {"fired"}, False
        )
        return Inspection(self._plan, parts, order)

    def _decide(
        self,
        frame: Any,
        allow_missing: bool,
        keep: Callable[[Chunk], Kept],
        keeps: set[str],
        marks_errors: bool,
    ) -> tuple[list[Kept], Array | None, dict[int, str]]:
        """What is kept of each chunk; each row's place among the chunks, if it moved; and the rows' errors."""
        names = column_names(frame)
        if names is None:
            frame = to_polars(frame)
            names = frame.columns
        slot_of = {name: a.slot for name, a in match_keys(self._plan, names, not allow_missing).items()}
        columns, count = own_columns(frame, only=slot_of)
        open_columns = {}
        for name, slot in slot_of.items():
            if self._plan.slots[slot].open_kind:
                open_columns[slot] = columns[name] = to_series(columns[name], name, keep_mixed=True)
        found = variants(self._plan.open_groups, open_columns)
        if len(found) > 1:
            columns = {name: to_series(column, name, keep_mixed=True) for name, column in columns.items()}
        kept: list[Kept] = []
        faults: list[_Faults] = []
        for kinds, rows in found:
            numbers = range(count) if rows is None else rows
            own = columns if rows is None else {name: column.gather(rows) for name, column in columns.items()}
            try:
                program = self._program(kinds, frozenset(open_columns))
            except RuleError as error:
                if not count:
                    raise
                # The rules make no sense with these kinds, as when two dates are added.
                faults.append((numbers, (np.arange(len(numbers)), partial(_same_fault, error))))
                program = self._program(
                    tuple(group.kinds[0] for group in self._plan.open_groups), frozenset()
                )
            given, unread = _read(program, own, slot_of, len(numbers))
            faults += [(numbers, fault) for fault in unread]
            if not marks_errors and unread and rows is None:
                _raise_first(faults)
            for part, more in _run_chunks(program, given, numbers, keep, keeps):
                kept.append(part)
                faults += more
        if not marks_errors:
            _raise_first(faults)
        errors: dict[int, str] = {}
        for numbers, (bad_rows, fault) in reversed(faults):
            errors.update({int(numbers[row]): _in_one_line(fault(row)) for row in bad_rows.tolist()})
        moved = [rows for _, rows in found if rows is not None]
        return kept, np.concatenate(moved).argsort(kind="stable") if moved else None, errors


def _read(
    program: TableProgram, columns: dict[str, Any], slot_of: dict[str, int], rows: int
) -> tuple[dict[int, Cells], list[Faults]]:
    plan = program.plan

    def read(name: str) -> tuple[Cells, Faults | None]:
        attribute = plan.slots[slot_of[name]]
        is_number = attribute.numeric and attribute.kind is Kind.NUMBER
        series = to_series(columns[name], name, keep_nan=is_number, keep_mixed=True)
        if attribute.slot in program.only_matched:
            series = strangers_merged(series, attribute)
        return read_column(series, attribute, program.labels.get(attribute.slot, []), plan.basket)

    taken = map_threads(read, slot_of, rows > ROWS_WORTH_THREADS)
    given: dict[int, Cells] = {}
    for slot, (cells, _) in zip(slot_of.values(), taken, strict=True):
        if slot in given:  # Two spellings of one basket item.
            cells.values = np.maximum(cells.values, given[slot].values)
        given[slot] = cells
    return given, [faults for _, faults in taken if faults and len(faults[0])]


def _run_chunks(
    program: TableProgram,
    given: dict[int, Cells],
    numbers: range | Array,
    keep: Callable[[Chunk], Kept],
    keeps: set[str],
) -> list[tuple[Kept, list[_Faults]]]:
    rows = len(numbers)
    size = _even_share(rows, program.rows_at_once)

    def decide(start: int) -> tuple[Kept, list[_Faults]]:
        chunk = program.run(given, range(start, min(rows, start + size)), keeps)
        return keep(chunk), [(numbers[start:], fault) for fault in chunk.faults if len(fault[0])]

    return map_threads(decide, range(0, max(rows, 1), size), program.gains_from_threads)


def _in_order(parts: list[Decided], order: Array) -> Decided:
    whole = copy(parts[0])
    whole.rows = len(order)
    whole.columns = {name: joined([part.columns[name] for part in parts], order) for name in whole.columns}
    whole.details = {
        name: pl.concat([part.details[name] for part in parts]).gather(order) for name in whole.details
    }
    return whole


def _same_fault(error: RuleError, row: int) -> RuleError:
    return error


def _even_share(rows: int, most: int) -> int:
    """A size of chunk that gives every thread as many rows, if there are enough to share."""
    threads = thread_count() if rows > ROWS_WORTH_THREADS else 1
    chunks = threads * math.ceil(max(rows, 1) / (most * threads))
    return min(most, STRETCH_ROWS * math.ceil(max(rows, 1) / (chunks * STRETCH_ROWS)))


def _in_one_line(error: RuleError) -> str:
    fault = error.diagnostics[0]
    return f"{fault.message} ({fault.hint})" if fault.hint else fault.message


def _raise_first(faults: list[_Faults]) -> None:
    if faults:
        numbers, (rows, fault) = min(faults, key=lambda entry: int(entry[0][entry[1][0][0]]))
        error: RuleError = fault(int(rows[0]))
        raise RowError(int(numbers[rows[0]]), error.diagnostics[0].message, error.diagnostics[0].hint)
