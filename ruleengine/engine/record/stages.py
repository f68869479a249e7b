"""The stages that settle one attribute of a record: choosing its value, then updating it."""

from __future__ import annotations

from itertools import chain
from typing import Any

from ruleengine.engine.record.conditions import HOLDS
from ruleengine.engine.record.index import Candidates, Index, Piece
from ruleengine.engine.record.lack import EMPTY_VALUE, UNDECIDED, Culprit, Lack, is_undecided
from ruleengine.engine.record.option import Option, Run, blocked_by
from ruleengine.engine.record.resolve import resolver
from ruleengine.language.ast import Strategy
from ruleengine.plan.model import Given, Plan, Step
from ruleengine.plan.strategies import STRATEGIES


class Stage:
    """The program sifts the first piece, since it may share lookups with earlier stages."""

    pieces: list[Piece]
    # Whether the best-ranked option settles the attribute by itself if it surely holds.
    first_wins = False

    def settle(self, run: Run, alive: int, unsure: int) -> None:
        raise NotImplementedError

    def _candidates(self, values: list[Any], alive: int, unsure: int) -> Candidates:
        first = self.pieces[0].candidates(values, alive, unsure)
        if len(self.pieces) == 1:
            return first
        later = (piece.candidates(values, *piece.sift(values)) for piece in self.pieces[1:])
        return chain(first, chain.from_iterable(later))


class Choose(Stage):
    def __init__(self, plan: Plan, step: Step, index: Index) -> None:
        self._attribute = step.attribute
        options = [Option(branch, plan.slots) for branch in step.ordinary + step.defaults[:1]]
        measured = step.strategy is Strategy.NEAREST and bool(step.ordinary)
        self.pieces = index.add([] if measured else options)
        self.first_wins = STRATEGIES[step.strategy].first_wins and step.attribute.kind is not None
        self._resolve = resolver(plan, step, options)
        self._empty = EMPTY_VALUE[step.attribute.empty]

    def settle(self, run: Run, alive: int, unsure: int) -> None:
        attribute, values = self._attribute, run.values
        given = values[attribute.slot]
        if given is not None and attribute.given is Given.STANDS:
            return
        value, options = self._resolve(self._candidates(values, alive, unsure), run)
        if value is not None:
            run.conclude(attribute, value)
            run.fired += options
            if given is not None:
                run.expected = run.expected or {}
                run.expected[attribute.slot] = given
        elif given is None:
            values[attribute.slot] = blocked_by(options, values) if options else self._empty


class Update(Stage):
    def __init__(self, plan: Plan, step: Step, index: Index) -> None:
        self._attribute = step.attribute
        self.pieces = index.add([Option(branch, plan.slots) for branch in step.updates], step.attribute.slot)
        self._snapshots = [
            (update.position, update.snapshot) for update in step.updates if update.snapshot is not None
        ]

    def settle(self, run: Run, alive: int, unsure: int) -> None:
        attribute, values = self._attribute, run.values
        slot, start = attribute.slot, values[attribute.slot]
        for _, snapshot in self._snapshots:
            values[snapshot] = start
        blockers: list[Any] = []
        culprits: list[Culprit] = []
        for option, state in self._candidates(values, alive, unsure):
            value = option.value(values) if state == HOLDS and not is_undecided(values[slot]) else None
            if value is not None:
                run.conclude(attribute, value)
                run.fired.append(option)
            else:
                culprits += option.blame(values)
                if not blockers:
                    if is_undecided(start):
                        blockers += start.blockers
                        culprits.insert(0, (slot, start))
                    run.leave_undecided(attribute, Lack(UNDECIDED.state, blockers, culprits.copy))
                blockers.append(option.branch)
            for position, snapshot in self._snapshots:
                if position > option.branch.position:
                    values[snapshot] = values[slot]
