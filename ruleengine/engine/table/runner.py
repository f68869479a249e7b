"""Takes a caller's table through a plan, a chunk of rows to a thread."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
import polars as pl

from ruleengine.data.frames import column_names, to_polars
from ruleengine.engine.conversion import kind_for
from ruleengine.engine.faults import RowError
from ruleengine.engine.keys import match_keys
from ruleengine.engine.record.program import plan_with_kinds
from ruleengine.engine.table.chunk import Cells, Chunk
from ruleengine.engine.table.columns import Faults, apparent_kinds, read_column
from ruleengine.engine.table.inspection import Inspection, Matches
from ruleengine.engine.table.output import Decided, assemble
from ruleengine.engine.table.program import TableProgram
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.values import Kind
from ruleengine.plan.model import Plan
from ruleengine.threads import ROWS_WORTH_THREADS, map_threads

Kept = TypeVar("Kept")


class TableRunner:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._program = lru_cache(maxsize=16)(self._compile)

    def _compile(self, kinds: tuple[Kind, ...], given_slots: frozenset[int]) -> TableProgram:
        return TableProgram(plan_with_kinds(self._plan, kinds, set(given_slots)))

    def run(self, frame: Any, details: set[str], allow_missing: bool, marks_errors: bool) -> Any:
        plan, parts, errors = self._decide(frame, allow_missing, Decided, details, marks_errors)
        return assemble(frame, plan, parts, details, errors if marks_errors else None)

    def inspect(self, frame: Any, allow_missing: bool) -> Inspection:
        plan, parts, _ = self._decide(frame, allow_missing, Matches, {"held", "fired"}, False)
        return Inspection(plan, parts)

    def _decide(
        self,
        frame: Any,
        allow_missing: bool,
        keep: Callable[[Chunk], Kept],
        keeps: set[str],
        marks_errors: bool,
    ) -> tuple[Plan, list[Kept], dict[int, str]]:
        program, given, rows, faults = self._read(frame, allow_missing)
        if not marks_errors:
            _raise_first([(0, fault) for fault in faults])

        def decide(start: int) -> tuple[Kept, list[tuple[int, Faults]]]:
            chunk = program.run(given, range(start, min(rows, start + program.rows_at_once)), keeps)
            return keep(chunk), [(start, fault) for fault in chunk.faults if len(fault[0])]

        parts = map_threads(decide, range(0, rows, program.rows_at_once))
        every_fault = [(0, fault) for fault in faults] + [fault for _, own in parts for fault in own]
        if not marks_errors:
            _raise_first(every_fault)
        errors: dict[int, str] = {}
        for start, (bad_rows, fault) in reversed(every_fault):
            errors.update({start + row: _in_one_line(fault(row)) for row in bad_rows.tolist()})
        return program.plan, [kept for kept, _ in parts], errors

    def _read(
        self, frame: Any, allow_missing: bool
    ) -> tuple[TableProgram, dict[int, Cells], int, list[Faults]]:
        names = column_names(frame)
        if names is None:
            frame = to_polars(frame)
            names = frame.columns
        slot_of = {name: a.slot for name, a in match_keys(self._plan, names, not allow_missing).items()}
        table: pl.DataFrame = to_polars(frame, only=slot_of)
        apparent = {
            slot: apparent_kinds(table[name])
            for name, slot in slot_of.items()
            if self._plan.slots[slot].open_kind
        }
        kinds = tuple(
            kind_for(group, set().union(*(apparent.get(slot, ()) for slot in group.slots)))
            for group in self._plan.open_groups
        )
        program = self._program(kinds, frozenset(apparent))
        plan = program.plan

        def read(name: str) -> tuple[Cells, Faults]:
            slot = slot_of[name]
            return read_column(table[name], plan.slots[slot], program.labels.get(slot, []), plan.basket)

        columns = map_threads(read, slot_of, table.height > ROWS_WORTH_THREADS)
        given: dict[int, Cells] = {}
        for slot, (cells, _) in zip(slot_of.values(), columns, strict=True):
            if slot in given:  # Two spellings of one basket item.
                cells.values = np.maximum(cells.values, given[slot].values)
            given[slot] = cells
        return program, given, table.height, [faults for _, faults in columns if len(faults[0])]


def _in_one_line(error: RuleError) -> str:
    fault = error.diagnostics[0]
    return f"{fault.message} ({fault.hint})" if fault.hint else fault.message


def _raise_first(faults: list[tuple[int, Faults]]) -> None:
    if faults:
        start, (rows, fault) = min(faults, key=lambda entry: entry[0] + entry[1][0][0])
        error: RuleError = fault(int(rows[0]))
        raise RowError(start + int(rows[0]), error.diagnostics[0].message, error.diagnostics[0].hint)
