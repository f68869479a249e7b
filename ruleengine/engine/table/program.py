"""A plan compiled for tables."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ruleengine.engine.faults import contradiction
from ruleengine.engine.table.bits import Array
from ruleengine.engine.table.chunk import Cells, Chunk, Codebook, present
from ruleengine.engine.table.cycles import Loop
from ruleengine.engine.table.old import agree
from ruleengine.engine.table.stages import Choose, Update
from ruleengine.engine.table.wiring import Wiring
from ruleengine.language.ast import Strategy
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.parser import collector_paused
from ruleengine.language.values import Kind, shown
from ruleengine.plan.model import Cycle, Given, Known, Member, Plan, slots_in, tests_in

MOST_ROWS_AT_ONCE = 1 << 18
WORKING_BITS = 1 << 30
# Rows times branches. Through smaller stages, as in a long chain, threads mostly wait for the interpreter.
STAGE_WORTH_THREADS = 1 << 18


def _only_matched(plan: Plan) -> set[int]:
    """The text inputs whose value matters only if it is one that the rules name."""
    slots = {a.slot for a in plan.attributes if a.kind is Kind.TEXT and a.given is Given.INPUT}
    slots -= {a.slot for a in plan.attributes if a.closed or a.yes_no or a.is_list}
    for step in plan.steps:
        for branch in step.branches:
            tests = tests_in(branch.condition)
            spelled = (
                t for t in tests if step.strategy is Strategy.NEAREST or not isinstance(t, Member | Known)
            )
            slots.difference_update(slots_in(branch.value), *map(slots_in, spelled))
    return slots


class TableProgram:
    @collector_paused()
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        wiring = Wiring(plan)
        self._shared = wiring.shared
        self._stages: list[Choose | Update | Loop] = []
        for step in plan.steps:
            if isinstance(step, Cycle):
                self._stages.append(Loop(step, wiring))
            else:
                self._stages.append(Choose(step, wiring))
                self._stages += [Update(update, wiring) for update in step.updates]
        # The labels that every book of a slot starts with, now that the stages have named theirs.
        self.labels = {slot: book.labels for slot, book in wiring.books.items()}
        self.only_matched = _only_matched(plan)
        self._lines = max((stage.lines for stage in self._stages), default=0)
        bits_per_row = max((stage.bits_per_row for stage in self._stages), default=1) + 8 * len(plan.slots)
        self.rows_at_once = min(
            MOST_ROWS_AT_ONCE, 1 << max(10, (WORKING_BITS // bits_per_row).bit_length() - 1)
        )
        branches_to_a_stage = sum(len(step.branches) for step in plan.steps) / max(1, len(self._stages))
        self.gains_from_threads = self.rows_at_once * branches_to_a_stage >= STAGE_WORTH_THREADS

    def run(self, given: dict[int, Cells], rows: range, keeps: set[str]) -> Chunk:
        chunk = Chunk(self.plan, len(rows), self._lines, keeps)
        nothing = np.full(len(rows), np.nan)
        nothing.flags.writeable = False
        for attribute in self.plan.attributes:
            slot, is_input = attribute.slot, attribute.given is Given.INPUT
            if slot in given:
                column = given[slot]
                # Threads share an input's book, so only a copy may grow.
                book = Codebook(column.book.labels) if column.book and not is_input else column.book
                cells = Cells(
                    column.values[rows.start : rows.stop], book, complete=column.complete and is_input
                )
            elif slot in self.labels:
                book = Codebook(self.labels[slot])
                cells = Cells(np.zeros(len(rows), np.min_scalar_type(len(book.labels))), book)
            else:
                cells = Cells(nothing, None)
            chunk.cells[slot] = cells
            if is_input and not cells.complete:
                cells.fill_empty(attribute)
        if not rows:
            chunk.reported = dict.fromkeys(chunk.cells, np.zeros(0, bool))
            return chunk
        with np.errstate(all="ignore"):
            self._shared.fill(chunk, chunk.board[0])
            for stage in self._stages:
                stage.settle(chunk)
        for slot, expected in chunk.expected.items():
            chunk.faults.append(self._contradictions(slot, expected, chunk.cells[slot]))
        return chunk

    def _contradictions(
        self, slot: int, given: Array, final: Cells
    ) -> tuple[Array, Callable[[int], RuleError]]:
        attribute, book, values = self.plan.slots[slot], final.book, final.values

        def both(row: int) -> list[Any]:
            return [book.labels[side[row]] if book else float(side[row]) for side in (given, values)]

        rows = np.flatnonzero(present(given) & final.present & (given != values))
        if attribute.is_list:
            rows = rows[[not agree(*both(row)) for row in rows.tolist()]]
        return rows, lambda row: contradiction(
            self.plan, attribute, *(shown(attribute.kind, side) for side in both(row))
        )
