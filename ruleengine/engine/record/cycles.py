"""Settles, for one record, attributes that depend on each other."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from ruleengine.engine.record.conditions import HOLDS
from ruleengine.engine.record.index import Candidates, Index
from ruleengine.engine.record.lack import EMPTY_VALUE, NULL, UNDECIDED, Culprit, Lack
from ruleengine.engine.record.option import Option, Run
from ruleengine.engine.record.resolve import recency, refuse_ties
from ruleengine.engine.record.stages import Stage
from ruleengine.language.ast import Strategy
from ruleengine.plan.model import Cycle, Plan


class Loop(Stage):
    """Each round, the best-ranked rule that can still act does so."""

    def __init__(self, plan: Plan, cycle: Cycle, index: Index) -> None:
        self._plan, self._cycle = plan, cycle
        self.pieces = index.add([])
        self._own = index.add([Option(branch, plan.slots) for branch in cycle.branches], alone=True)
        self._bits_of_slot: dict[int, dict[int, int]] = defaultdict(lambda: defaultdict(int))
        for position, piece in enumerate(self._own):
            for option, bits in zip(piece.block.options, piece.block.siblings, strict=True):
                self._bits_of_slot[option.slot][position] |= bits
        self._blank = () if cycle.strategy is Strategy.ALL else False if plan.basket else NULL

    def settle(self, run: Run, alive: int, unsure: int) -> None:
        values, lists = run.values, self._cycle.strategy is Strategy.ALL
        open_bits = [piece.mask for piece in self._own]
        pending: list[Culprit] = [
            (slot, values[slot])
            for slot in self._cycle.outside
            if isinstance(values[slot], Lack) and values[slot].state
        ]
        blank = Lack(UNDECIDED.state, (), pending.copy) if pending else self._blank
        for attribute in self._cycle.attributes:
            given = values[attribute.slot] is not None
            if not given:
                values[attribute.slot] = blank
            if (given and not lists) or (pending and not given):
                self._close(open_bits, attribute.slot)
        spent: set[Option] = set()
        while self._act(run, open_bits, spent):
            pass
        for attribute in self._cycle.attributes:
            if values[attribute.slot] is NULL:
                values[attribute.slot] = EMPTY_VALUE[attribute.empty]

    def _close(self, open_bits: list[int], slot: int) -> None:
        for position, bits in self._bits_of_slot[slot].items():
            open_bits[position] &= ~bits

    def _able(self, values: list[Any], open_bits: list[int], spent: set[Option]) -> Candidates:
        lists = self._cycle.strategy is Strategy.ALL
        for piece, bits in zip(self._own, open_bits, strict=True):
            for option, state in piece.candidates(values, *piece.sift(values, bits)) if bits else ():
                held = values[option.slot]
                if not lists or not (
                    option in spent or (option.default and held) or option.value(values) in held
                ):
                    yield option, state

    def _act(self, run: Run, open_bits: list[int], spent: set[Option]) -> bool:
        values, strategy = run.values, self._cycle.strategy
        able = self._able(values, open_bits, spent)
        if strategy is Strategy.RECENCY:
            best = max(able, key=lambda candidate: recency(candidate[0], run), default=None)
        else:
            best = next(able, None)
        if best is None:
            return False
        option, state = best
        attribute = self._plan.slots[option.slot]
        value = option.value(values) if state == HOLDS else None
        if value is None:
            run.leave_undecided(attribute, Lack(UNDECIDED.state, [option.branch], option.blame(values).copy))
        else:
            if strategy is Strategy.UNIQUE:
                refuse_ties(self._plan, option, value, able, run)
            run.conclude(attribute, (*values[option.slot], value) if attribute.is_list else value)
            run.fired.append(option)
        spent.add(option)
        if value is None or not attribute.is_list:
            self._close(open_bits, option.slot)
        return True
