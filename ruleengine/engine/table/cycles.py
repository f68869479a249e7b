"""Settles, over arrays of rows, attributes that depend on each other."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from ruleengine.engine.table import resolve
from ruleengine.engine.table.bits import Array, Bits, first_line, groups, pack, pack_rows, unpack
from ruleengine.engine.table.chunk import Chunk, Codebook, Firing, present
from ruleengine.engine.table.circuit import Circuit, Verdicts
from ruleengine.engine.table.formulas import Conclusions
from ruleengine.engine.table.wiring import Wiring
from ruleengine.language.ast import Strategy
from ruleengine.plan.model import Attribute, Cycle


class Loop:
    """Each round, in every row at once, the best-ranked rule that can still act does so."""

    def __init__(self, cycle: Cycle, wiring: Wiring) -> None:
        self._cycle = cycle
        self._circuit = Circuit(cycle.branches, wiring)
        self.lines = self._circuit.end
        self.bits_per_row = self.lines + len(cycle.branches)
        places: dict[int, list[int]] = defaultdict(list)
        self._place_among_own = np.empty(len(cycle.branches), np.intp)
        for place, branch in enumerate(cycle.branches):
            self._place_among_own[place] = len(places[branch.slot])
            places[branch.slot].append(place)
        self._places = {slot: np.array(own) for slot, own in places.items()}
        self._slot_of_place = np.array([branch.slot for branch in cycle.branches])
        self._conclusions = {
            slot: Conclusions(
                [cycle.branches[place] for place in own], wiring.plan.slots[slot], wiring.books.get(slot)
            )
            for slot, own in places.items()
        }

    def settle(self, chunk: Chunk) -> None:
        branches = self._cycle.branches
        able = self._start(chunk)
        while True:
            verdicts = self._circuit.evaluate(chunk)
            candidates = verdicts.possible & able
            if self._cycle.strategy is Strategy.RECENCY:
                winners = resolve.most_recent_line(candidates, branches, chunk)[0]
            else:
                winners = first_line(candidates, chunk.rows)
            rows = np.flatnonzero(winners < len(branches))
            if not len(rows):
                break
            self._round(chunk, verdicts, able, rows, winners[rows])
        for attribute in self._cycle.attributes:
            cells = chunk.cells[attribute.slot]
            cells.fill_empty(attribute, cells.undecided)

    def _start(self, chunk: Chunk) -> Bits:
        """Leaves members undecided where an outside value is pending, and gives the rows where each branch may act."""
        able = np.empty((len(self._cycle.branches), len(chunk.everything)), np.uint64)
        outside = {
            slot: rows for slot in self._cycle.outside if (rows := chunk.cells[slot].pending) is not None
        }
        waiting = np.logical_or.reduce([np.zeros(chunk.rows, bool), *outside.values()])
        stopped = np.zeros(chunk.rows, bool)
        for attribute in self._cycle.attributes:
            cells = chunk.cells[attribute.slot]
            given = cells.present
            undecided = waiting & ~given
            stopped |= undecided
            cells.values = cells.values.astype(np.int32 if cells.book else float)
            if attribute.is_list or chunk.plan.basket:
                cells.fill_empty(attribute, undecided)
            elif undecided.any():
                cells.pending = cells.undecided = undecided
            chunk.reported[attribute.slot] = np.zeros(chunk.rows, bool)
            able[self._places[attribute.slot]] = pack(
                ~undecided if attribute.is_list else ~(undecided | given)
            )
        for slot, pending in outside.items():
            chunk.blame_slot(slot, pack(stopped & pending))
        return able

    def _round(self, chunk: Chunk, verdicts: Verdicts, able: Bits, rows: Array, winners: Array) -> None:
        holds = (verdicts.holds[winners, rows >> 6] >> (rows & 63).astype(np.uint64) & np.uint64(1)).astype(
            bool
        )
        for slot, among in groups(self._slot_of_place[winners]):
            attribute, own_rows, own_winners = chunk.plan.slots[slot], rows[among], winners[among]
            chosen = self._place_among_own[own_winners]
            values, acts = self._new_values(attribute, chunk, own_rows, chosen)
            fires = acts & holds[among] & present(values)
            if self._cycle.strategy is Strategy.UNIQUE:
                self._refuse_ties(slot, chunk, verdicts, own_rows[fires], chosen[fires], values[fires])
            if attribute.is_list:
                for place, where in groups(own_winners):
                    able[place] &= ~pack_rows(own_rows[where], chunk.rows)
            blocked = acts & ~fires
            able[self._places[slot]] &= ~pack_rows(
                own_rows[blocked] if attribute.is_list else own_rows, chunk.rows
            )
            if blocked.any():
                self._block(slot, chunk, verdicts, own_rows[blocked], own_winners[blocked])
            chunk.cells[slot].values[own_rows[fires]] = values[fires]
            chunk.reported[slot][own_rows[fires]] = True
            if "fired" in chunk.keeps:
                chunk.firings.append(
                    Firing(slot, self._conclusions[slot].branches, own_rows[fires], chosen[fires])
                )

    def _new_values(
        self, attribute: Attribute, chunk: Chunk, rows: Array, chosen: Array
    ) -> tuple[Array, Array]:
        """What the attribute would become, and whether the chosen branch has anything to add."""
        cells, conclusions = chunk.cells[attribute.slot], self._conclusions[attribute.slot]
        if not attribute.is_list:
            return conclusions.of(chosen, rows, chunk, cells.book), np.ones(len(rows), bool)
        assert cells.book
        elements = Codebook(conclusions.labels)
        added, held = conclusions.of(chosen, rows, chunk, elements), cells.values[rows]
        values = np.zeros_like(held)
        values[added != 0] = cells.book.appended(held[added != 0], added[added != 0], elements)
        defaults = np.array([branch.source.default for branch in conclusions.branches])[chosen]
        return values, (values != held) & ~(defaults & (held != cells.book.code(())))

    def _refuse_ties(
        self, slot: int, chunk: Chunk, verdicts: Verdicts, rows: Array, chosen: Array, values: Array
    ) -> None:
        choice = resolve.Choice(np.zeros(chunk.rows, values.dtype), np.zeros(chunk.rows, np.intp))
        choice.values[rows], choice.chosen[rows] = values, chosen
        decided = unpack(pack_rows(rows, chunk.rows), chunk.rows)
        holds = verdicts.holds[self._places[slot]]
        resolve.refuse_ties(holds, choice, decided, self._conclusions[slot], chunk, chunk.cells[slot].book)

    def _block(self, slot: int, chunk: Chunk, verdicts: Verdicts, rows: Array, winners: Array) -> None:
        if "missing" in chunk.keeps:
            blockers = np.zeros_like(verdicts.holds)
            for place, where in groups(winners):
                blockers[place] = pack_rows(rows[where], chunk.rows)
            own = self._places[slot]
            self._circuit.blame(chunk, verdicts, blockers)
            self._conclusions[slot].blame(chunk, blockers[own], verdicts.holds[own])
        chunk.leave_undecided(slot, chunk.cells[slot], unpack(pack_rows(rows, chunk.rows), chunk.rows))
