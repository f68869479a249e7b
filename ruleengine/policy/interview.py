"""Asks for one input at a time, and only for those that can still change the goal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

from ruleengine.engine.conversion import native
from ruleengine.engine.engine import Engine
from ruleengine.engine.result import Result
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import msg
from ruleengine.plan.description import attribute_description
from ruleengine.plan.model import Attribute, Empty, Known, Plan
from ruleengine.plan.outcomes import outcomes, outermost
from ruleengine.plan.walks import tests_in
from ruleengine.policy.dependencies import attributes_in
from ruleengine.policy.probes import probes

SOLVER_SECONDS = 3.0
Facts = dict[str, Any]


@dataclass(frozen=True)
class Question:
    """`about` has the input's `kind`, `values` and `bounds`, and whether it is `required`. Items have `fields`."""

    name: str
    text: str
    about: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        return self.about | {"text": self.text}


@dataclass(frozen=True)
class Turn:
    """With no `question`, the interview is over. `result` is None only while a required input is missing."""

    goal: tuple[str, ...]
    question: Question | None
    result: Result | None


class _State(NamedTuple):
    """For each goal, its value, or else that it is undecided; and the inputs that those wait for."""

    values: tuple[Any, ...]
    waiting: frozenset[str]


_UNDECIDED = object()


def ask(
    rules: ast.RuleSet | Engine, answers: Mapping[str, Any] | None = None, goal: str | Iterable[str] = ()
) -> Turn:
    """The next question of an interview, or its result once no answer can change the goal.

    Args:
        rules: A ruleset or an engine.
        answers: The answers so far. None is "I don't know", and is not asked again.
        goal: One or more conclusions; by default, those that no other rule reads.

    Example:
        >>> from ruleengine import parse
        >>> from ruleengine.policy import ask
        >>> ask(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low")).question.name
        'age'
    """
    engine = rules if isinstance(rules, Engine) else Engine(rules)
    plan, facts = engine.plan, dict(answers or {})
    goals = _goals(plan, [goal] if isinstance(goal, str) else list(goal))
    names = tuple(each.name for each in goals)
    asked = {attribute: value for key, value in _paths(facts) if (attribute := plan.find(key))}
    unasked = [each for each in plan.inputs if each not in asked and each.owner is None]
    if required := next((each for each in unasked if each.required), None):
        return Turn(names, _question(plan, required), None)
    result = engine.run(facts)
    best = _Search(engine, facts, asked, goals, result).most_decisive(unasked)
    return Turn(names, _question(plan, best) if best else None, result)


def _paths(facts: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in facts.items():
        yield f"{prefix}{key}", value
        if isinstance(value, Mapping):
            yield from _paths(value, f"{prefix}{key}.")


def _goals(plan: Plan, names: list[str]) -> list[Attribute]:
    concluded = outcomes(plan)
    for name in names:
        if plan.find(name) not in concluded:
            raise RuleError(
                msg("no rule concludes {name}", name=name),
                hint=did_you_mean(name, (each.name for each in concluded)),
            )
    if names:
        return [each for each in concluded if each in map(plan.find, names)]
    read = {
        outermost(each)
        for step in plan.steps
        for branch in step.branches
        for each in attributes_in(plan, branch.reads)
        if outermost(each) not in map(outermost, step.attributes)
    }
    return [each for each in concluded if each not in read] or concluded


def _question(plan: Plan, attribute: Attribute) -> Question:
    wordings = [
        each.text
        for each in plan.rules.declarations
        if isinstance(each, ast.QuestionDeclaration) and plan.find(each.attribute.name) is attribute
    ]
    plain = f"¿{attribute.name}?" if plan.rules.language == "es" else f"{attribute.name}?"
    about = attribute_description(attribute)
    if attribute.items:
        fields = [each.key for each in plan.inputs if each.owner is attribute.items and each.key]
        about |= {"kind": None, "list": True, "fields": fields}
    return Question(attribute.name, wordings[-1] if wordings else plain, about)


class _Search:
    def __init__(
        self,
        engine: Engine,
        facts: Facts,
        asked: dict[Attribute, Any],
        goals: list[Attribute],
        result: Result,
    ) -> None:
        self._engine, self._facts, self._asked, self._goals = engine, facts, asked, goals
        self._now = self._state(result)

    def _state(self, result: Result) -> _State:
        undecided, names = result.undecided, [each.name for each in self._goals]
        values = (_UNDECIDED if name in undecided else result.conclusions.get(name) for name in names)
        waiting = (cause for name in names if name in undecided for cause in undecided[name].inputs)
        return _State(tuple(values), frozenset(waiting))

    def _after(self, more: Facts) -> _State | None:
        try:
            return self._state(self._engine.run(self._facts | more))
        except RuleError:
            return None

    def most_decisive(self, unasked: list[Attribute]) -> Attribute | None:
        """The input whose answer leaves, on average, the fewest others to wait for."""
        now, tried = self._now, probes(self._engine.plan)
        # Asking for the goal itself would be pointless, unless the rules only update it.
        unasked = [each for each in unasked if each not in self._goals or each.needs_column or each.items]
        outcomes = {
            each: [state for value in tried[each] if (state := self._after({each.name: value}))]
            for each in unasked
        }
        changing = [each for each in unasked if any(state.values != now.values for state in outcomes[each])]
        awaited = [each for each in unasked if each.name in now.waiting]
        if awaited and len(awaited) == len(now.waiting):
            useful = {*changing, *awaited}
        else:
            # The goal is settled unless something optional is given, or it waits for what nobody knows.
            useful = set(changing or self._changing_together(unasked, awaited))

        def cost(attribute: Attribute) -> tuple[float, float]:
            states = outcomes[attribute] or [now]
            return (
                fmean(len(state.waiting) for state in states),
                fmean(state.values == now.values for state in states),
            )

        return min((each for each in unasked if each in useful), key=cost, default=None)

    def _changing_together(self, unasked: list[Attribute], awaited: list[Attribute]) -> list[Attribute]:
        """Inputs that change the goal only jointly. Where the solver cannot tell, all that may are asked."""
        optional = [
            each for each in unasked if each.name not in self._now.waiting and self._may_be_absent(each)
        ]
        if not (awaited or optional):
            return []
        if self._engine.plan.lists:
            return awaited or optional
        try:
            example = self._example(unasked)
        except RuleError:
            return awaited or optional
        for name in list(example):
            fewer = {other: value for other, value in example.items() if other != name}
            if (state := self._after(fewer)) and state.values != self._now.values:
                example = fewer
        return [each for each in unasked if each.name in example]

    def _may_be_absent(self, attribute: Attribute) -> bool:
        """Whether rules can decide without it. Then no goal waits for it, though its answer may still matter."""
        branches = (branch for step in self._engine.plan.steps for branch in step.branches)
        tests = (test for branch in branches for test in tests_in(branch.condition))
        return (
            attribute.empty is not Empty.PENDING
            or not attribute.needs_column
            or any(isinstance(test, Known) and test.slot == attribute.slot for test in tests)
        )

    def _example(self, unasked: list[Attribute]) -> Facts:
        """Further answers that change some goal, or none if that is proven impossible."""
        from ruleengine.check.expectations import expectation
        from ruleengine.check.limits import Clock
        from ruleengine.check.outcome import Outcome
        from ruleengine.check.prover import Prover

        plan, read = self._engine.plan, self._engine.run(self._facts).facts
        pinned = {
            each.name: None if native(self._asked.get(each)) is None else read.get(each.name)
            for each in plan.inputs
            if each not in unasked
        }
        prover = Prover(plan, Clock(SOLVER_SECONDS), pinned=pinned)
        changes = []
        for goal, value in zip(self._goals, self._now.values, strict=True):
            cell = prover.runs.cells[goal.slot]
            if value is _UNDECIDED:
                changes.append(prover.values.no(cell.undecided))
                continue
            changes.append(prover.values.no(expectation(plan, goal.name, value).formula(prover.runs)))
            if isinstance(value, list):  # It may also grow.
                has = [expectation(plan, goal.name, [one]).readings[0].values() for one in value]
                own = {prover.values.constant(goal.kind, one) for each in has for one in each if goal.kind}
                changes += [held for held, item in cell.items if item not in own]

        def differs(outcome: Outcome) -> bool:
            values = (
                _UNDECIDED if outcome.is_undecided(g) else outcome.conclusions.get(g.name)
                for g in self._goals
            )
            return tuple(values) != self._now.values

        found = prover.example(prover.values.any(*changes), differs) or {}
        return {each.name: found[each.name] for each in unasked if each.name in found}
