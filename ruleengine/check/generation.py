"""Writes test cases that fire every rule, and that sit on and just beside each threshold."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ruleengine import progress
from ruleengine.check.cases import Case
from ruleengine.check.limits import Clock, Undecided
from ruleengine.check.lists import MOST_ITEMS, crosses_items
from ruleengine.check.open_kinds import variants
from ruleengine.check.outcome import Outcome
from ruleengine.check.prover import Prover, plan_for
from ruleengine.check.run_formulas import View
from ruleengine.check.space import Facts
from ruleengine.check.symbolic.instants import without_offset
from ruleengine.check.symbolic.logic import TRUE, Node
from ruleengine.check.symbolic.variables import decimals, shifted
from ruleengine.engine.conversion import convert
from ruleengine.language.ast import RuleSet
from ruleengine.language.functions import AS_DATE
from ruleengine.language.messages import msg
from ruleengine.language.parser import collector_paused
from ruleengine.language.printer import print_expression
from ruleengine.language.values import Kind, shown
from ruleengine.plan import model, walks
from ruleengine.plan.model import Branch, Compare, Condition, Plan

_SECONDS_PER_CASE = 1.0


@dataclass
class Generated:
    cases: list[Case] = field(default_factory=list)
    # Rules that no input fires, and rules for which the search was left open.
    never: list[str] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)
    out_of_time: bool = False


@collector_paused()
def generate(rules: RuleSet, *, time_limit: float | None = 60) -> Generated:
    """Cases that expect what the rules now conclude."""
    plan = plan_for(rules)
    marks: dict[str, list[float]] = defaultdict(list)
    for branch in (branch for step in plan.steps for branch in step.branches):
        for test in _orderings(branch):
            if bound := walks.threshold(test):
                marks[plan.slots[bound[0]].name] += (bound[1], _across(test, bound[1]))
    clock = Clock(time_limit, _SECONDS_PER_CASE)
    writer = _Writer(
        Prover(next(variants(plan))[0], clock, marks, items=MOST_ITEMS if crosses_items(plan) else 1)
    )
    with progress.task(msg("Writing cases"), len(rules)) as advance:
        for rule, name in enumerate(rules.names):
            try:
                writer.cover(rule)
            except Undecided:
                writer.leave_open(name)
            advance(1)
    return replace(writer.generated, out_of_time=clock.left <= 0)


def _orderings(branch: Branch) -> list[Compare]:
    tests = walks.tests_in(branch.condition)
    return list(dict.fromkeys(t for t in tests if isinstance(t, Compare) and t.relation not in ("=", "!=")))


def _across(test: Compare, bound: float) -> float:
    """The nearest round number on which the test goes the other way than on its threshold."""
    places = decimals(without_offset(test.kind, bound))
    return shifted(bound, -1 if test.relation in ("<", ">=") else 1, places)


def _assuming(condition: Condition, test: Compare, outcome: Condition) -> Condition:
    if isinstance(condition, (model.All, model.AnyOf)):
        return replace(condition, parts=tuple(_assuming(part, test, outcome) for part in condition.parts))
    return outcome if condition == test else condition


class _Writer:
    def __init__(self, prover: Prover) -> None:
        self._prover, self._values, self._runs = prover, prover.values, prover.runs
        self._plan: Plan = prover.plan
        self._written: set[str] = set()
        self.generated = Generated()

    def cover(self, rule: int) -> None:
        branches = self._runs.branches_of[rule]
        name = branches[0].name
        facts = self._prover.example(
            self._runs.rule_fired(rule), lambda outcome: {*branches} & {*outcome.fired}
        )
        if facts is None:
            (self.generated.undecided if crosses_items(self._plan) else self.generated.never).append(name)
            return
        self._write(f"{name} fires", facts, branches)
        for test in () if branches[0].over else _orderings(branches[0]):
            for title, formula in self._edges(test, self._runs.views(branches[0])[0]):
                self._write_edge(
                    f"{name} with {title}", formula, self._situations(branches[0], test, facts), branches
                )

    def _write_edge(self, title: str, edge: Node, situations: Iterator[Node], branches: list[Branch]) -> None:
        settled = True
        for situation in situations:
            try:
                facts = self._prover.example(self._values.all(edge, situation), bool)
            except Undecided:
                settled = False
                continue
            if facts is not None:
                return self._write(title, facts, branches)
        if not settled:
            self.leave_open(branches[0].name)

    def leave_open(self, name: str) -> None:
        if name not in self.generated.undecided[-1:]:
            self.generated.undecided.append(name)

    def _edges(self, test: Compare, reader: View) -> Iterator[tuple[str, Node]]:
        language = self._plan.rules.language
        left, right = (print_expression(side, language) for side in test.written)
        on = reader.verdict(replace(test, relation="=")).holds
        yield f"{left} = {right}", on
        if isinstance(test.right, model.Constant):
            beside = _across(test, float(test.right.value))
            moved = replace(test, relation="=", right=model.Constant(beside))
            yield f"{left} = {shown(test.kind, beside)}", reader.verdict(moved).holds
        else:
            step = model.Sum((test.right, model.Constant(1.0)), (False, test.relation in ("<", ">=")), True)
            near = model.Apply(AS_DATE, (step,)) if test.kind is Kind.DATE else step
            below = test.relation in ("<", ">=")
            between = (
                replace(test, relation="<" if below else ">"),
                replace(test, relation=">=" if below else "<=", right=near),
            )
            yield (
                f"{left} just {'below' if below else 'above'} {right}",
                reader.verdict(model.All(between)).holds,
            )

    def _situations(self, branch: Branch, test: Compare, firing: Facts) -> Iterator[Node]:
        """Formulas for a test case, best first: the test decides if the rule fires; or if it holds; or no demand."""
        values, runs = self._values, self._runs
        reader = runs.views(branch)[0]
        passing, failing = (
            reader.verdict(_assuming(branch.condition, test, outcome)).holds
            for outcome in (model.ALWAYS, model.AnyOf(()))
        )
        decisive = values.unless(passing, failing)
        telling = values.all(decisive, runs.is_unopposed(branch))
        if not walks.threshold(test):
            yield values.all(telling, *self._others_as_in(firing, test))
        yield telling
        yield decisive
        yield TRUE

    def _others_as_in(self, facts: Facts, test: Compare) -> Iterator[Node]:
        """With the numbers that it does not name held still, a test's arithmetic is mostly linear."""
        values, named = self._values, walks.slots_in(test)
        for one in self._plan.inputs:
            if one.numeric and one.kind and one.slot not in named and one.name in facts and not one.items:
                held = values.constant(one.kind, convert(one, facts[one.name]))
                yield values.equals(self._runs.cells[one.slot].value, held)

    def _write(self, title: str, facts: Facts, branches: list[Branch]) -> None:
        if repr(facts) in self._written:
            return
        self._written.add(repr(facts))
        outcome: Outcome = self._prover.run(facts)
        own = [one for branch in branches if not (one := self._plan.slots[branch.slot]).owner]
        undecided = outcome.undecided
        silent = {
            one.name: None for one in own if one.name not in outcome.conclusions and one.name not in undecided
        }
        names = [branches[0].name]
        fired, not_fired = (names, []) if {*branches} & {*outcome.fired} else ([], names)
        self.generated.cases.append(
            Case(title, facts, outcome.conclusions | silent, fired, not_fired, undecided)
        )
