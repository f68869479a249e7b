"""What to work out for a table, in what order, and what to keep of it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np

from ruleengine.core import nodes
from ruleengine.core.causes import Cause
from ruleengine.core.cycles import SettledCycle
from ruleengine.core.graph import Rounds, needs, schedule
from ruleengine.core.lowering import Core
from ruleengine.core.nodes import FALSE, Condition, Definition, Node, Value
from ruleengine.core.reader import Contender
from ruleengine.core.settled import Disagreement, Fault, Firing, Settled
from ruleengine.core.steps import SettledStep
from ruleengine.engine.faults import contradiction, disagreement
from ruleengine.engine.table.bits import Array, Bits, groups, pack_rows
from ruleengine.engine.table.books import Books, distinct
from ruleengine.engine.table.circuit import Circuit
from ruleengine.engine.table.output import Column, Decided
from ruleengine.engine.table.rows import Rows, Run
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.parser import collector_paused
from ruleengine.language.values import Kind, shown
from ruleengine.plan.classes import probability_name
from ruleengine.plan.model import Attribute

Keep = Callable[[Rows, Decided], None]


@dataclass
class _Stage:
    """Something to define, what can then be kept, and what is then needed no more."""

    step: Definition | Rounds | None
    keeps: list[Keep] = field(default_factory=list)
    done: list[Definition | nodes.Variable] = field(default_factory=list)


class TableProgram:
    """`details` may ask for what `fired`, what is `missing`, where rules `held` and what is `undecided`."""

    @collector_paused()
    def __init__(self, core: Core, books: Books, details: frozenset[str], classes: Sequence[str]) -> None:
        self._core = core
        self._circuit = cache(partial(Circuit, books=books))
        self._wanted: list[tuple[Sequence[Node], Keep]] = []
        self._held_in: dict[nodes.Loop, list[Contender]] = {}
        self._columns: list[str] = []
        for place, settled in enumerate(core.steps):
            self._want_step(place, settled, details)
        for attribute in map(core.concluded, classes):
            for each, value in core.probabilities(attribute).items():
                self._want_column(Attribute(probability_name(attribute, each), -1, kind=Kind.NUMBER), value)
        self._stages = self._staged()

    def _want_column(self, attribute: Attribute, value: Value) -> None:
        def keep(rows: Rows, kept: Decided) -> None:
            kept.columns[attribute.name] = Column.of(attribute, rows.value(value), rows.run.books)

        self._columns.append(attribute.name)
        self._wanted.append(([value], keep))

    def _want_step(self, place: int, settled: Settled, details: frozenset[str]) -> None:
        core, want = self._core, self._wanted.append
        for attribute in settled.step.attributes:
            self._want_column(attribute, core.conclusions[attribute.slot])
            undecided = core.cells[attribute.slot].undecided
            if "undecided" in details:
                want(([undecided], partial(_keep_undecided, attribute.name, undecided)))
            if "missing" in details and undecided is not FALSE:
                # What another undecided attribute waits for is noted for that one.
                causes = {c: when for c, when in core.causes(attribute).items() if c.kind != "undecided"}
                want(([undecided, *causes.values()], partial(_keep_causes, undecided, causes)))
        for at, fault in enumerate(settled.faults):
            sides = (
                (fault.winner, fault.rival)
                if isinstance(fault, Disagreement)
                else (fault.given, fault.concluded)
            )
            want(([fault.condition, *sides], partial(self._keep_fault, (place, at), fault, sides)))
        if "fired" in details and (firings := settled.firings()):
            read = [node for each in firings for node in (each.place, *each.counts.values())]
            want((read, partial(_keep_firings, place, firings)))
        if "held" in details and isinstance(settled, SettledCycle):
            self._held_in[settled.loop] = settled.contenders
            want(([each.holds for each in settled.contenders], lambda rows, kept: None))
        elif "held" in details and isinstance(settled, SettledStep):
            contenders = [*settled.contenders, *(each for each, *_ in settled.updates)]
            want(([each.holds for each in contenders], partial(_keep_held, contenders)))

    def _staged(self) -> list[_Stage]:
        stages = [_Stage(None), *map(_Stage, schedule(node for read, _ in self._wanted for node in read))]
        made: dict[Definition | nodes.Variable, int] = {}
        last: dict[Definition | nodes.Variable, int] = {}
        for at, stage in enumerate(stages):
            if isinstance(step := stage.step, Definition):
                made[step] = at
                last.update(dict.fromkeys(needs(step.body), at))
            elif step:
                made.update(dict.fromkeys([*step.variables, *step.definitions], at))
                read = [step.loop.again, *(each.body for each in step.definitions)]
                read += (node for each in step.variables for node in (each.start, each.following))
                last.update(dict.fromkeys(needs(*read), at))
        for nodes_read, keep in self._wanted:
            names = needs(*nodes_read)
            at = max(map(made.__getitem__, names), default=0)
            stages[at].keeps.append(keep)
            last.update({name: max(at, last.get(name, 0)) for name in names})
        for name, at in last.items():
            stages[at].done.append(name)
        return stages

    def run(self, books: Books, inputs: Mapping[int, Array], count: int) -> Decided:
        kept = Decided(self._core.plan, count)
        if not count:  # One row of nulls gives the columns their types.
            nulls = {slot: np.array([np.nan if a.dtype.kind == "f" else 0]) for slot, a in inputs.items()}
            columns = self.run(books, nulls, 1).columns
            kept.columns = {name: Column(c.attribute, c.values[:0], c.labels) for name, c in columns.items()}
            return kept
        rows = Rows(Run(books, inputs, self._circuit), count)
        with np.errstate(all="ignore"):
            for stage in self._stages:
                if isinstance(stage.step, Rounds) and stage.step.loop in self._held_in:
                    rows.repeat(
                        stage.step, partial(_keep_held_in_round, self._held_in[stage.step.loop], kept)
                    )
                elif stage.step:
                    rows.define(stage.step)
                for keep in stage.keeps:
                    keep(rows, kept)
                for name in stage.done:
                    rows.defined.pop(name, None)
        kept.columns = {name: kept.columns[name] for name in self._columns}
        return kept

    def _keep_fault(
        self, place: tuple[int, int], fault: Fault, sides: Sequence[Value], rows: Rows, kept: Decided
    ) -> None:
        index, plan = rows.where(rows.holds(fault.condition)), self._core.plan
        if not len(index):
            return
        values = [rows.run.books.values(side, rows.subset(index).value(side)) for side in sides]

        def error(row: int) -> RuleError:
            first, second = (side[int(np.searchsorted(index, row))] for side in values)
            if isinstance(fault, Disagreement):
                winner, rival = fault.branches[int(first)], fault.branches[int(second)]
                return disagreement(plan.slots[winner.slot], winner, rival)
            kind = fault.attribute.kind
            return contradiction(plan, fault.attribute, shown(kind, first), shown(kind, second))

        kept.faults[place] = (index, error)


def _keep_undecided(name: str, undecided: Condition, rows: Rows, kept: Decided) -> None:
    kept.undecided[name] = rows.holds(undecided)


def _keep_causes(undecided: Condition, causes: Mapping[Cause, Condition], rows: Rows, kept: Decided) -> None:
    if causes and len(index := rows.where(rows.holds(undecided))):
        some = rows.subset(index)
        for cause, line in zip(causes, some.lines(tuple(causes.values())), strict=True):
            if line.any():
                _add(kept.missing, cause, pack_rows(index[some.where(line)], rows.count))


def _keep_firings(step: int, firings: Sequence[Firing], rows: Rows, kept: Decided) -> None:
    lines = iter(rows.lines(tuple(when for firing in firings for when in firing.counts.values())))
    found = kept.firings[step] = []
    for firing in firings:
        rules = np.array([branch.rule for branch in firing.branches], np.int32)
        slots = np.array([branch.slot for branch in firing.branches])
        counts = {slot: next(lines) for slot in firing.counts}
        if not firing.place.is_list:
            ((slot, line),) = counts.items()
            if len(index := rows.where(line)):
                found.append(
                    (slot, index, rules.take(rows.subset(index).value(firing.place).astype(np.intp)))
                )
            continue
        codes, which = distinct(rows.value(firing.place))
        lists = rows.run.books.values(firing.place, codes)
        for turn in range(max(map(len, lists))):
            places = np.array([own[turn] if turn < len(own) else -1 for own in lists], np.intp).take(which)
            acting = np.flatnonzero(places >= 0)
            for slot, among in groups(slots[places[acting]]):
                index = acting[among]
                index = index[counts[slot][index >> 6] >> (index & 63).astype(np.uint64) & np.uint64(1) != 0]
                found.append((slot, index, rules.take(places[index])))


def _keep_held(contenders: Sequence[Contender], rows: Rows, kept: Decided) -> None:
    for each, line in zip(contenders, rows.lines(tuple(each.holds for each in contenders)), strict=True):
        _add(kept.held, each.branch.rule, line)


def _keep_held_in_round(contenders: Sequence[Contender], kept: Decided, rows: Rows, index: Array) -> None:
    for each, line in zip(contenders, rows.lines(tuple(each.holds for each in contenders)), strict=True):
        _add(kept.held, each.branch.rule, pack_rows(index[rows.where(line)], kept.rows))


def _add(sets: dict[Any, Bits], key: Any, rows: Bits) -> None:
    sets[key] = sets[key] | rows if key in sets else rows
