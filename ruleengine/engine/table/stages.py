"""The stages that settle one attribute of a table: choosing its value, then updating it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ruleengine.engine.table import resolve
from ruleengine.engine.table.bits import Array, pack, pack_rows, union, unpack
from ruleengine.engine.table.chunk import Chunk, Codebook, Firing, no_value, present
from ruleengine.engine.table.circuit import Circuit, Verdicts
from ruleengine.engine.table.formulas import Conclusions
from ruleengine.engine.table.nearest import nearest
from ruleengine.engine.table.wiring import Wiring
from ruleengine.language.ast import Strategy
from ruleengine.plan.model import Branch, Given, Step
from ruleengine.plan.nearness import nearness_of
from ruleengine.plan.strategies import STRATEGIES

# A pair of a branch and a row takes about as much memory as this many bits of a bitmap.
_BITS_PER_PAIR = 32


class Choose:
    def __init__(self, step: Step, wiring: Wiring) -> None:
        self._step = step
        branches = step.ordinary + step.defaults[:1]
        self._circuit = Circuit(branches, wiring)
        self._conclusions = Conclusions(branches, step.attribute, wiring.books.get(step.attribute.slot))
        self._nearness = (
            nearness_of(wiring.plan, step) if step.strategy is Strategy.NEAREST and step.ordinary else None
        )
        weighs_pairs = STRATEGIES[step.strategy].pools or step.strategy is Strategy.UNIQUE
        self.lines = self._circuit.end
        self.bits_per_row = self.lines + weighs_pairs * _BITS_PER_PAIR * len(branches)

    def settle(self, chunk: Chunk) -> None:
        attribute, conclusions = self._step.attribute, self._conclusions
        cells = chunk.cells[attribute.slot]
        given = cells.present
        if not conclusions.branches:
            chunk.reported[attribute.slot] = np.zeros(chunk.rows, bool)
            cells.fill_empty(attribute)
            return
        verdicts = self._circuit.evaluate(chunk, STRATEGIES[self._step.strategy].first_wins)
        choice = self._choose(verdicts, chunk, cells.book)
        concluded, undecided = present(choice.values), None
        if choice.blockers is not None:
            undecided = unpack(union(choice.blockers), chunk.rows)
            concluded &= ~undecided
            undecided &= ~given
            if "missing" in chunk.keeps:
                blockers = choice.blockers & pack(undecided)
                self._blame(chunk, verdicts, blockers)
        if attribute.given is Given.STANDS:
            concluded &= ~given
        elif given.any():
            chunk.expected[attribute.slot] = np.where(concluded, cells.values, no_value(cells.book))
        if self._step.strategy is Strategy.UNIQUE:
            resolve.refuse_ties(verdicts.holds, choice, concluded, conclusions, chunk, cells.book)
        untouched = undecided is None and not given.any()
        cells.values = choice.values if untouched else np.where(concluded, choice.values, cells.values)
        cells.fill_empty(attribute, undecided)
        chunk.reported[attribute.slot] = concluded
        if "fired" in chunk.keeps:
            fires = np.flatnonzero(concluded if choice.rows is None else concluded[choice.rows])
            rows = fires if choice.rows is None else choice.rows[fires]
            chunk.firings.append(Firing(attribute.slot, conclusions.branches, rows, choice.chosen[fires]))

    def _choose(self, verdicts: Verdicts, chunk: Chunk, book: Codebook | None) -> resolve.Choice:
        strategy = self._step.strategy
        if self._nearness:
            return nearest(self._nearness, self._conclusions, chunk, book)
        if STRATEGIES[strategy].pools:
            return resolve.pooled(strategy, verdicts, self._conclusions, chunk, book)
        choose = resolve.most_recent if strategy is Strategy.RECENCY else resolve.first
        return choose(verdicts, self._conclusions, chunk, book)

    def _blame(self, chunk: Chunk, verdicts: Verdicts, blockers: Array) -> None:
        self._circuit.blame(chunk, verdicts, blockers)
        self._conclusions.blame(chunk, blockers, verdicts.holds)
        for scale in self._nearness.scales if self._nearness else ():
            if (pending := chunk.cells[scale.slot].pending) is not None:
                chunk.blame_slot(scale.slot, union(blockers) & pack(pending))


class Update:
    def __init__(self, update: Branch, wiring: Wiring) -> None:
        self._update = update
        self._circuit = Circuit([update], wiring)
        self._conclusions = Conclusions(
            [update], wiring.plan.slots[update.slot], wiring.books.get(update.slot)
        )
        self.lines = self._circuit.end
        self.bits_per_row = self.lines

    def settle(self, chunk: Chunk) -> None:
        slot = self._update.slot
        before = chunk.cells[slot]
        if self._update.snapshot is not None:
            chunk.cells[self._update.snapshot] = before
        verdicts = self._circuit.evaluate(chunk)
        holds = unpack(verdicts.holds[0], chunk.rows)
        rows = np.flatnonzero(holds if before.undecided is None else holds & ~before.undecided)
        chosen = np.zeros(len(rows), np.intp)
        values = self._conclusions.of(chosen, rows, chunk, before.book)
        done = rows[present(values)]
        blockers = verdicts.possible & ~pack_rows(done, chunk.rows)
        after = replace(before, values=before.values.astype(np.int32 if before.book else float))
        after.values[rows] = values
        chunk.reported[slot][done] = True
        if after.pending is not None:
            after.pending = after.pending & ~after.present
        if blockers.any():
            if "missing" in chunk.keeps:
                self._circuit.blame(chunk, verdicts, blockers)
                self._conclusions.blame(chunk, blockers, verdicts.holds)
            chunk.leave_undecided(slot, after, unpack(blockers[0], chunk.rows))
        chunk.cells[slot] = after
        if "fired" in chunk.keeps:
            chunk.firings.append(Firing(slot, [self._update], done, chosen[: len(done)]))
