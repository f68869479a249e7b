"""Answers questions about one plan: formulas and solvers find an input, and the engine confirms it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from functools import cache, cached_property, partial
from typing import Any

from ruleengine.check.decision_lists import decision_list
from ruleengine.check.limits import Clock
from ruleengine.check.lists import MOST_ITEMS
from ruleengine.check.outcome import Lowered, Outcome
from ruleengine.check.overlaps import NeedsSolverError
from ruleengine.check.runs import Runs
from ruleengine.check.search.finder import Finder
from ruleengine.check.space import Facts, Space
from ruleengine.check.symbolic.logic import Node
from ruleengine.check.symbolic.values import Values
from ruleengine.engine.engine import Engine
from ruleengine.engine.record.program import Program
from ruleengine.language import ast
from ruleengine.plan.model import Branch, Condition, Empty, Given, Plan, Step


def plan_for(rules: ast.RuleSet) -> Plan:
    return Engine(rules).plan


def overridable(plan: Plan) -> list[str]:
    """The concluded attributes whose given value is used where the rules give them none."""
    return [attribute.name for attribute in plan.concluded if attribute.given is Given.CHECKED]


def needing_conclusions(plan: Plan) -> list[Step]:
    """The steps that can have a gap: not flags, sums, lists, observed attributes or those named as optional."""
    excused = set()
    for each in plan.rules.declarations:
        if isinstance(each, ast.RoleDeclaration) and each.role is ast.Role.OPTIONAL:
            excused |= {plan.find(node.name) for node in each.attributes}
        elif isinstance(each, ast.AttributeDeclaration) and ast.Role.OPTIONAL in each.roles:
            excused.add(plan.find(each.attribute.name))
    return [
        step
        for step in plan.steps
        if isinstance(step, Step) and step.strategy not in (ast.Strategy.SUM, ast.Strategy.ALL)
        if step.attribute.empty is not Empty.FALSE and step.attribute.given is not Given.STANDS
        if step.attribute not in excused
    ]


class Prover:
    def __init__(
        self,
        plan: Plan,
        clock: Clock,
        marks: Mapping[str, Iterable[Any]] | None = None,
        pinned: Mapping[str, Any] | None = None,
        *,
        overrides: bool = False,
        present: Collection[str] = (),
        items: int | None = MOST_ITEMS,
        focus: int = 0,
    ) -> None:
        self.plan, self.clock, self.values = plan, clock, Values(clock)
        self.space = Space(
            self.values, [plan], marks, pinned, overrides=overrides, present=present, items=items
        )
        self.overrides = overrides
        self._lowered: Lowered = {}
        self.runs = Runs(self.space, plan, focus=focus)
        self.finder = Finder(self.space, self.runs.aims)
        self.decision_list = cache(partial(decision_list, self.runs))
        self._latest: tuple[Facts, Outcome] | None = None

    @cached_property
    def _program(self) -> Program:
        return Program(self.plan)

    @cached_property
    def all_known(self) -> Node:
        """Each input is given or, if it is observed, concluded."""
        known = (self.runs.cells[attribute.slot].known for attribute in self.plan.inputs)
        return self.values.all(self.space.complete, *known)

    @cached_property
    def any_broken(self) -> Node:
        """Some attribute is undecided through a rule's arithmetic."""
        values, cells = self.values, self.runs.cells
        return values.any(
            *(values.all(e.broken, cells[b.slot].undecided) for b, e in self.runs.symbolic.items())
        )

    def holds(self, condition: Condition) -> Node:
        return self.runs.view.verdict(condition).holds

    def run(self, facts: Facts) -> Outcome:
        # An example is run to confirm it, and asked about again to describe it.
        if not self._latest or self._latest[0] is not facts:
            self._latest = facts, Outcome(self._program, facts, self._lowered)
        return self._latest[1]

    def _confirms(self, shows: Callable[[Outcome], object], facts: Facts) -> bool:
        outcome = self.run(facts)
        return not outcome.error and bool(shows(outcome))

    def firing_example(
        self, branch: Branch, condition: Node, shows: Callable[[Outcome], object]
    ) -> Facts | None:
        """As `example`, for facts that meet the condition and fire the branch."""
        with suppress(NeedsSolverError):
            if rules := self.decision_list(self.runs.step_of[branch]):
                found = rules.where_fires(branch, condition, self.space.ordinary)
                if found is not None:
                    facts = self.finder.example_in(found, partial(self._confirms, shows))
                    if facts is not None:
                        return facts
                elif rules.where_fires(branch, condition) is None:
                    return None
        return self.example(self.values.all(self.runs.fired[branch], condition), shows)

    def possible(self, formula: Node, shows: Callable[[Outcome], object]) -> bool:
        """With generic items nothing can be confirmed, so whatever is not ruled out counts."""
        if self.space.generic:
            return self.finder.sampled(formula) or not self.finder.is_impossible(formula)
        return self.finder.possible(formula, lambda facts: bool(shows(self.run(facts))))

    def example(
        self, formula: Node, shows: Callable[[Outcome], object], *, last_bit: bool = False
    ) -> Facts | None:
        """Facts that meet the formula, that the engine accepts, and whose outcome shows what is sought.

        With `last_bit`, it also looks for facts that do so only by the last bit of a number.
        """
        confirm = partial(self._confirms, shows)
        formula = self.values.unless(formula, self.runs.fails)
        facts = self.finder.example(formula, confirm)
        return self.finder.last_bit_example(formula, confirm) if facts is None and last_bit else facts
