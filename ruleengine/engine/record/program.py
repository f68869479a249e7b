"""A plan made ready for records: evaluated at first, and through generated code once it has proved busy."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

from ruleengine.core.evaluation import Evaluation, Given
from ruleengine.core.graph import Scheduled, schedule
from ruleengine.core.lowering import LARGEST_PLAIN_NUMBER, Core
from ruleengine.core.nodes import Definition
from ruleengine.engine.conversion import apparent_kind, kind_for
from ruleengine.engine.record.fields import Facts, Fields, Raw, as_facts
from ruleengine.engine.record.run import Run
from ruleengine.engine.record.runtime import UnusualError
from ruleengine.engine.result import Result
from ruleengine.language.ast import Role
from ruleengine.language.parser import collector_paused
from ruleengine.language.values import Kind
from ruleengine.plan.build import plan_with_kinds
from ruleengine.plan.model import Branch, Plan

MOST_VARIANTS = 64
# Generating code costs about as much as evaluating this many records, each item of a list counting as one.
RUNS_WORTH_COMPILING = 12
# What generated code raises for a record that it cannot take. The evaluation then says what is wrong, if anything.
UNUSUAL = (UnusualError, KeyError, TypeError, ValueError)

Decide = Callable[[Facts, Raw], Result]


class Tier:
    """The plan lowered for the usual records, which give every input that they are expected to; or for any."""

    def __init__(self, plan: Plan, fields: Fields, usual: bool) -> None:
        self.plan, self.fields, self._usual = plan, fields, usual
        self._kept: list[Definition] = []
        self._details_asked = 0

    @cached_property
    def complete(self) -> set[int]:
        expected = (
            each for each in self.plan.attributes if each.needs_column and Role.OPTIONAL not in each.roles
        )
        return {each.slot for each in expected} if self._usual else set()

    @cached_property
    def never_given(self) -> set[int]:
        return {each.slot for each in self.plan.attributes if self._usual and each.is_checked}

    @cached_property
    def core(self) -> Core:
        return Core(self.plan, self.complete, self.never_given)

    @cached_property
    def _schedule(self) -> list[Scheduled]:
        with collector_paused():
            return schedule(self.core.outputs)

    def fits(self, given: Given) -> bool:
        return all(
            slot not in self.complete
            if value is None
            else all(map(self.fits, value))
            if type(value) is list
            else slot not in self.never_given
            and not (type(value) is float and abs(value) > LARGEST_PLAIN_NUMBER)
            for slot, value in given.items()
        )

    def evaluate(self, facts: Facts, raw: Raw, given: Given) -> Result:
        case = Evaluation(given)
        case.run(self._schedule)
        run = Run(self.core, given, case)
        run.raise_faults()
        return Result(run.conclusions(), (self, facts, raw), run)

    @cached_property
    def decide(self) -> Decide:
        from ruleengine.engine.record.function import DecideFunction
        from ruleengine.engine.record.module import Module

        with collector_paused():
            module = Module()
            function = DecideFunction(self.core, module, trusting=not self._usual)
            self._kept, lines = list(function.kept), function.code.lines
            kept = ", ".join([module.ref(self), "facts", "given", *function.kept.values()])
            lines.add(f"result = {module.ref(object.__new__)}({module.ref(Result)})")
            lines.add("result.conclusions = conclusions", f"result._kept = ({kept})", "return result")
            module.functions.append(lines.function("decide", ["facts", "given"]))
            decide: Decide = module.build("decide")
        return decide

    def details(self, raw: Raw) -> tuple[list[Branch], bool] | None:
        """The branches that fire and whether anything is undecided, once those are asked for often enough."""
        self._details_asked += 1
        return self._fired(raw) if self._details_asked > RUNS_WORTH_COMPILING else None

    @cached_property
    def _fired(self) -> Callable[[Raw], Any]:
        from ruleengine.engine.record.function import FiredFunction
        from ruleengine.engine.record.module import Module

        with collector_paused():
            module = Module()
            module.functions.append(
                FiredFunction(self.core, module).code.lines.function("details", ["given"])
            )
            details: Callable[[Raw], Any] = module.build("details")
        return details

    def resume(self, raw: Raw, values: tuple[Any, ...]) -> Run:
        """The run of generated code, from the values that it ended with."""
        known = {
            each: value if value == value else None for each, value in zip(self._kept, values, strict=True)
        }
        if self.plan.lists:
            given = self.fields.converted(raw)
        else:
            given = {each.body.attribute.slot: known[each] for each in self.core.inputs}  # type: ignore[union-attr]
        case = Evaluation(given, known)
        if self.plan.lists:
            case.run(self._schedule)
        return Run(self.core, given, case)


def _unready(facts: Facts, raw: Raw) -> Result:
    raise UnusualError


class Program:
    def __init__(self, plan: Plan) -> None:
        self.plan, self._fields = plan, Fields(plan)
        self._usual, self._general = Tier(plan, self._fields, True), Tier(plan, self._fields, False)
        self._runs = 0
        self._variant = lru_cache(MOST_VARIANTS)(self._with_kinds)
        # For records like the latest: their number of keys, how to take their values, and how to decide them.
        self.shortcut: tuple[int, Callable[[Facts], Raw], Decide] = -1, self._fields.take, _unready

    def decide(self, given: Any) -> Result:
        facts = given.copy() if type(given) is dict else as_facts(given, self.plan.basket)
        program = self.for_facts(facts) if self.plan.open_groups else self
        result = program.run(facts)
        self.shortcut = program.shortcut
        return result

    def for_facts(self, facts: Facts) -> Program:
        """The program for the kinds that these facts give to attributes whose use leaves them open."""
        apparent: dict[int, set[Kind | None]] = {}
        for attribute, value in self._fields.values([self._fields.take(facts)]):
            if attribute.open_kind and value is not None:
                apparent.setdefault(attribute.slot, set()).add(apparent_kind(value))
        groups = self.plan.open_groups
        kinds = tuple(
            kind_for(each, set().union(*(apparent.get(slot, ()) for slot in each.slots))) for each in groups
        )
        if all(
            self.plan.slots[group.slots[0]].kind is kind for group, kind in zip(groups, kinds, strict=True)
        ):
            return self
        return self._variant(
            kinds, frozenset(g.slots[0] for g in groups if not apparent.keys().isdisjoint(g.slots))
        )

    def _with_kinds(self, kinds: tuple[Kind, ...], given_slots: frozenset[int]) -> Program:
        return Program(plan_with_kinds(self.plan, kinds, given_slots))

    def run(self, facts: Facts) -> Result:
        """With the plan's own kinds."""
        fields, usual = self._fields, self._usual
        raw = fields.take(facts)
        if self._runs < RUNS_WORTH_COMPILING:
            self._runs += (
                1 + sum(1 for _ in fields.values([raw])) // max(1, len(self.plan.attributes))
                if fields.lists
                else 1
            )
        if self._runs >= RUNS_WORTH_COMPILING:
            # An input that is plainly missing spares the usual tier from being compiled, or tried, in vain.
            gaps = any(
                value is None and each.slot in usual.complete
                for each, value in zip(fields.attributes, raw, strict=False)
            )
            for tier in (self._general,) if gaps else (usual, self._general):
                decide = tier.decide
                try:
                    result = decide(facts, raw)
                except UNUSUAL:
                    continue
                if tier is usual:
                    size, fetch, _ = (
                        fields.layout(facts) if fields.is_flat else (len(facts), fields.take, None)
                    )
                    self.shortcut = size, fetch, decide
                return result
        given = fields.converted(raw)
        return (usual if usual.fits(given) else self._general).evaluate(facts, raw, given)
