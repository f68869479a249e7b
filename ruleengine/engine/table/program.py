"""What to work out for a table, in what order, and what to keep of it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np

from ruleengine.core import make, nodes
from ruleengine.core.cycles import SettledCycle
from ruleengine.core.graph import Need, Rounds, Scheduled, needs, schedule_of
from ruleengine.core.joins import too_many_matches
from ruleengine.core.lowering import Core, Reported
from ruleengine.core.nodes import TRUE, Frame, Node
from ruleengine.core.reader import Contender
from ruleengine.core.settled import Settled
from ruleengine.core.steps import SettledStep
from ruleengine.engine.table import findings
from ruleengine.engine.table.bits import Array
from ruleengine.engine.table.chunk import Chunk, ProgramCache
from ruleengine.engine.table.circuit import Circuit, share_tests
from ruleengine.engine.table.codebooks import Books
from ruleengine.engine.table.items import Starts
from ruleengine.engine.table.output import Column, Decided
from ruleengine.engine.table.rows import Rows
from ruleengine.language.parser import collector_paused
from ruleengine.language.values import Kind
from ruleengine.plan.classes import probability_name
from ruleengine.plan.model import Attribute

Keep = Callable[[Rows, Decided], None]


@dataclass
class _Stage:
    """Something to define, what can then be kept, and what is then needed no more."""

    step: Scheduled | None
    keeps: list[tuple[Frame | None, Keep]] = field(default_factory=list)
    done: list[Need] = field(default_factory=list)


class TableProgram:
    """`details` may ask for what `fired`, what is `missing`, where rules `held` and what is `undecided`."""

    @collector_paused()
    def __init__(
        self,
        core: Core,
        books: Books,
        cells: Mapping[int, Array],
        details: frozenset[str],
        classes: Sequence[str],
    ) -> None:
        self._core = core
        self._cache = ProgramCache(cache(partial(Circuit, books=books)), cells)
        self._wanted: list[tuple[Sequence[Node], Frame | None, Keep]] = []
        self._held_in: dict[nodes.Loop, list[Contender]] = {}
        self._report = self._with_probabilities(core.report, None, [*map(core.concluded, classes)])
        for place, settled in enumerate(core.steps):
            self._want_step(place, settled, details)
        self._want_columns(self._report, None)
        for place, fault in enumerate(core.faults):
            self._want(fault.over, findings.read_for(fault), partial(findings.keep_fault, place, fault))
        for attribute, undecided in core.undecided.items():
            over = core.chain_of(attribute)
            if "undecided" in details:
                anywhere = make.exists(over, undecided)
                self._want((), [anywhere], partial(findings.keep_undecided, attribute.name, anywhere))
            if "missing" in details:
                causes = findings.direct_causes(core.causes(attribute))
                read = [undecided, *(make.exists(cause.over, when) for cause, when in causes.items())]
                self._want(over, read, partial(findings.keep_causes, undecided, causes))
        self._stages = self._staged()
        defined = (stage.step.body for stage in self._stages if isinstance(stage.step, nodes.Definition))
        share_tests(
            self._cache.circuit(body.conditions)
            for body in defined
            if isinstance(body, nodes.First) and len(body.conditions) > 2
        )

    def _want(self, over: tuple[Frame, ...], read: Sequence[Node], keep: Keep) -> None:
        self._wanted.append(([*read, nodes.Exists(over, TRUE)], over[-1] if over else None, keep))

    def _with_probabilities(
        self, report: Sequence[Reported], frame: Frame | None, asked: list[Attribute]
    ) -> list[Reported]:
        core = self._core
        probabilities = [
            Reported(Attribute(probability_name(attribute, each), -1, kind=Kind.NUMBER), value)
            for attribute in asked
            if core.frame_of(attribute) is frame
            for each, value in core.probabilities(attribute).items()
        ]
        inner = [
            e._replace(fields=self._with_probabilities(e.fields, e.frame, asked)) if e.frame else e
            for e in report
        ]
        return [*inner, *probabilities]

    def _want_columns(self, report: Sequence[Reported], frame: Frame | None) -> None:
        for attribute, value, inner, fields in report:
            if value:
                self._want(
                    frame.chain if frame else (), [value], partial(findings.keep_column, attribute, value)
                )
            else:
                self._want_columns(fields, inner)

    def _want_step(self, place: int, settled: Settled, details: frozenset[str]) -> None:
        over = settled.over if isinstance(settled, SettledStep) else ()
        # In the order of the steps, each definition is needed for the shortest time.
        self._want(over, list(settled.conclusions.values()), lambda rows, kept: None)
        if details & {"fired", "reasons"} and (firings := settled.firings()):
            read: Sequence[Node] = [node for each in firings for node in (each.place, *each.counts.values())]
            self._want(over, read, partial(findings.keep_firings, place, firings))
        if "held" in details and isinstance(settled, SettledCycle):
            self._held_in[settled.loop] = settled.contenders
            self._want((), [each.holds for each in settled.contenders], lambda rows, kept: None)
        elif "held" in details and isinstance(settled, SettledStep):
            contenders = [*settled.contenders, *(each for each, *_ in settled.updates)]
            holds = tuple(make.exists(over, each.anywhere) for each in contenders)
            self._want((), holds, partial(findings.keep_held, contenders, holds))

    def _staged(self) -> list[_Stage]:
        wanted = [(needs(*read), frame, keep) for read, frame, keep in self._wanted]
        steps = schedule_of([need for names, *_ in wanted for need in names])
        stages = [_Stage(None), *map(_Stage, steps)]
        made: dict[Need, int] = {}
        last: dict[Need, int] = {}
        for at, (step, reads) in enumerate(steps.items(), 1):
            own: Sequence[Need] = [*step.variables, *step.definitions] if isinstance(step, Rounds) else [step]
            made.update(dict.fromkeys(own, at))
            last.update(dict.fromkeys(reads, at))
        for names, frame, keep in wanted:
            at = max(map(made.__getitem__, names), default=0)
            stages[at].keeps.append((frame, keep))
            last.update({name: max(at, last.get(name, 0)) for name in names})
        for name, at in last.items():
            stages[at].done.append(name)
        return stages

    def run(self, books: Books, inputs: Mapping[int, Array], starts: Starts, count: int) -> Decided:
        kept, chunk = Decided(self._core.plan, count), Chunk(self._cache, books, inputs, starts, count)
        with np.errstate(all="ignore"):
            for stage in self._stages:
                if isinstance(step := stage.step, Rounds):
                    contenders = self._held_in.get(step.loop)
                    chunk.case.repeat(
                        step, partial(findings.keep_held_in_round, contenders, kept) if contenders else None
                    )
                elif step:
                    chunk.define(step)
                for frame, keep in stage.keeps:
                    keep(chunk.home(frame), kept)
                chunk.forget(stage.done)
        if chunk.over_the_limit.any():
            kept.faults[-1] = (np.flatnonzero(chunk.over_the_limit), lambda row: too_many_matches())
        kept.columns = _nested(self._report, kept.columns, chunk)
        chunk.close()
        return kept


def _nested(report: Sequence[Reported], flat: Mapping[str, Column], chunk: Chunk) -> dict[str, Column]:
    return {
        each.own_name: Column.of_items(each, chunk.starts[each.items], _nested(fields, flat, chunk))
        if each.items
        else flat[each.name]
        for each, _, _, fields in report
    }
