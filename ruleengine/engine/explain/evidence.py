"""The tests that decided a condition, with the values that they saw."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ruleengine.engine.explain.events import Absence, State, Test
from ruleengine.engine.record.conditions import FAILS, HOLDS, IN_DOUBT, formula, verdict
from ruleengine.engine.record.lack import Lack
from ruleengine.language import ast
from ruleengine.language.printer import print_expression
from ruleengine.language.values import Kind, shown
from ruleengine.plan import model
from ruleengine.plan.model import Plan, slots_in

_STATES: dict[int, State] = {FAILS: "fails", IN_DOUBT: "in doubt", HOLDS: "holds"}
_ABSENCES: tuple[Absence, ...] = ("absent", "missing", "undecided")


class Evidence:
    """Reads `values` as they stand when it is asked."""

    def __init__(self, plan: Plan, values: list[Any]) -> None:
        self.plan, self.values = plan, values

    def value(self, slot: int) -> Any:
        held = self.values[slot]
        return None if isinstance(held, Lack) else shown(self.plan.slots[slot].kind, held)

    def seen(self, node: model.Condition | model.Expression) -> dict[str, Any]:
        return {self.plan.slots[slot].name: self.value(slot) for slot in slots_in(node)}

    def weigh(self, condition: model.Condition) -> tuple[int, list[Test]]:
        """The condition's state, and the tests that put it there."""
        state, tests = self._weigh(condition)
        return state, [
            replace(self.test(test, state), term=term, alternative=alternative)
            if term or alternative
            else self.test(test, state)
            for test, term, alternative in tests
        ]

    def _weigh(self, condition: model.Condition) -> tuple[int, list[tuple[model.Test, str | None, bool]]]:
        if not isinstance(condition, (model.All, model.AnyOf)):
            return verdict(condition, self.plan.slots)(self.values), [(condition, None, False)]
        parts = [self._weigh(part) for part in condition.parts]
        states = [state for state, _ in parts]
        if isinstance(condition, model.AnyOf) and HOLDS in states:
            return parts[states.index(HOLDS)]
        term = condition.term if isinstance(condition, model.All) else None
        state = min(states, default=HOLDS) if isinstance(condition, model.All) else max(states)
        telling: list[tuple[model.Test, str | None, bool]] = []
        for tests in (tests for own, tests in parts if own == state):
            after_or = bool(telling) and isinstance(condition, model.AnyOf)
            telling += (
                (test, term or inner, alternative if place else after_or)
                for place, (test, inner, alternative) in enumerate(tests)
            )
        return state, telling

    def test(self, test: model.Test, state: int) -> Test:
        if isinstance(test, model.Compare):
            left, right = (self._worked_out(side, test.kind) for side in (test.left, test.right))
            subject = self.written(test.left, test.written[0])
            against = (
                None if isinstance(test.right, model.Constant) else self.written(test.right, test.written[1])
            )
            absence = self._absence(test) if left is None or right is None else None
            return Test(
                subject, left, test.relation, right, _STATES[state], self.seen(test), against, absence
            )
        attribute, value = self.plan.slots[test.slot], self.value(test.slot)
        wanted: Any = None
        if isinstance(test, model.Known):
            relation = "unknown" if test.negated else "known"
        elif isinstance(test, model.Contains):
            relation, wanted = "not contains" if test.negated else "contains", test.written
        else:
            relation, wanted = "not in" if test.negated else "in", shown(attribute.kind, test.written)
        absence = self._absence(test) if value is None else None
        return Test(
            attribute.name, value, relation, wanted, _STATES[state], {attribute.name: value}, None, absence
        )

    def unworkable(self, branch: model.Branch) -> Test:
        subject = self.written(branch.value, branch.conclusion.value)
        return Test(
            subject,
            None,
            "value",
            None,
            "in doubt",
            self.seen(branch.value),
            None,
            self._absence(branch.value),
        )

    def written(self, expression: model.Expression, node: ast.Expression) -> str:
        if isinstance(expression, model.Read):
            return self.plan.slots[expression.slot].name
        return print_expression(node, self.plan.rules.language)

    def _worked_out(self, expression: model.Expression, kind: Kind) -> Any:
        return shown(kind, formula(expression)(self.values))

    def _absence(self, node: model.Condition | model.Expression) -> Absence:
        states = [self.values[slot].state for slot in slots_in(node) if isinstance(self.values[slot], Lack)]
        return _ABSENCES[min(states)] if states else "undefined"
