"""A plan made ready for records: interpreted at first, and compiled once it has run often enough."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import count
from typing import TYPE_CHECKING, Any

from ruleengine.core.evaluation import Evaluation, Given
from ruleengine.core.graph import Scheduled, schedule
from ruleengine.core.joins import TooManyMatchesError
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
from ruleengine.plan.model import Plan

if TYPE_CHECKING:
    from ruleengine.engine.explain.templates import Templates

MOST_VARIANTS = 64
# Generating code costs about as much as evaluating this many records, each item of a list counting as one.
RUNS_WORTH_COMPILING = 12
# What generated code raises for a record that it cannot take. The evaluation then says what is wrong, if anything.
UNUSUAL = (UnusualError, KeyError, TypeError, ValueError, OverflowError, RecursionError)
# How Python refuses code that is nested too deeply.
_TOO_DEEP = (SyntaxError, RecursionError, MemoryError)

Decide = Callable[[Any, Raw], Result]


class Tier:
    """The plan lowered for the usual records, which give every input that they are expected to; or for any."""

    def __init__(self, plan: Plan, fields: Fields, usual: bool) -> None:
        self.plan, self.fields, self._usual = plan, fields, usual
        self._evaluated = Details(self)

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
    def schedule(self) -> list[Scheduled]:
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
        case.run(self.schedule)
        run = Run(self.core, given, case)
        run.raise_faults()
        return Result.of(run, (self._evaluated, facts, raw))

    @cached_property
    def decide(self) -> Decide:
        from ruleengine.engine.record.compiling import compile_decide

        details = Details(self)
        with collector_paused(), suppress(*_TOO_DEEP):
            decide, details.kept = compile_decide(self.core, details, trusting=not self._usual)
            return decide
        return _unready


class Details:
    """Answers questions about the results of a tier, through generated code once each is asked often enough.

    `fired`, `undecided` and `causes` take what a result keeps, and give None until then.
    """

    def __init__(self, tier: Tier) -> None:
        self.tier = tier
        # The definitions whose values generated code leaves in a result; None for evaluated results.
        self.kept: list[Definition] | None = None
        self.fired, self.undecided, self.causes = map(self._deferred, ("fired", "undecided", "causes"))
        self._explained = count()
        self._templates: Templates | None = None

    def _deferred(self, question: str) -> Callable[..., Any]:
        times = count()

        def not_yet(*kept: Any) -> None:
            if self.kept is not None and next(times) == RUNS_WORTH_COMPILING:
                from ruleengine.engine.record.compiling import ANSWERS

                with collector_paused(), suppress(*_TOO_DEEP):
                    setattr(self, question, ANSWERS[question](self.tier.core, self.kept))

        return not_yet

    def templates(self) -> Templates | None:
        """The wording of explanations, once they are asked for often enough. Rules about items get none."""
        if (
            self.kept is not None
            and next(self._explained) == RUNS_WORTH_COMPILING
            and not self.tier.plan.lists
        ):
            from ruleengine.engine.explain.templates import Templates

            with collector_paused(), suppress(*_TOO_DEEP):
                self._templates = Templates(self.tier.core, self.kept)
        return self._templates

    def resume(self, raw: Raw, values: tuple[Any, ...]) -> Run:
        """The run of generated code, from the values that it ended with."""
        tier, pairs = self.tier, zip(self.kept or (), values, strict=True)
        given = tier.fields.converted(raw)
        case = Evaluation(given, {each: value if value == value else None for each, value in pairs})
        if tier.plan.lists:
            case.run(tier.schedule)
        return Run(tier.core, given, case)


def _unready(facts: Facts, raw: Raw) -> Result:
    raise UnusualError


class Program:
    def __init__(self, plan: Plan) -> None:
        self.plan, self._fields = plan, Fields(plan)
        self._usual, self._general = Tier(plan, self._fields, True), Tier(plan, self._fields, False)
        self._runs = 0
        self._variant = lru_cache(MOST_VARIANTS)(self._with_kinds)
        # For records like the latest: their `Layout`'s size, fetch and keys, and how to decide them.
        self.shortcut: tuple[int, Callable[[Facts], Raw], tuple[Any, ...], Decide] = (
            -1,
            self._fields.take,
            (),
            _unready,
        )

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
            # If an input is clearly missing, skip compiling and trying the tier for usual records.
            gaps = any(
                value is None and each.slot in usual.complete
                for each, value in zip(fields.attributes, raw, strict=False)
            )
            for tier in (self._general,) if gaps else (usual, self._general):
                decide = tier.decide
                try:
                    result = decide(facts, raw)
                except TooManyMatchesError:
                    raise
                except UNUSUAL:
                    continue
                if tier is usual:
                    size, fetch, _, keys = fields.shortcut(facts)
                    self.shortcut = size, fetch, keys, decide
                return result
        given = fields.converted(raw)
        return (usual if usual.fits(given) else self._general).evaluate(facts, raw, given)
