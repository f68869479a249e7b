"""The tests that decided a condition, with the values that they saw."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

from ruleengine.core.evaluation import Evaluation
from ruleengine.core.nodes import Frame, TableRows
from ruleengine.core.reader import Reader
from ruleengine.engine.explain.events import Absence, State, Test
from ruleengine.engine.record.run import item_path
from ruleengine.language import ast
from ruleengine.language.functions import FUNCTIONS
from ruleengine.language.printer import print_condition, print_expression
from ruleengine.language.values import shown
from ruleengine.plan import model
from ruleengine.plan.walks import slots_in

# Ordered so that AND is the least of its parts and OR the greatest.
_STATES: tuple[State, ...] = ("fails", "in doubt", "holds")


class Names(Protocol):
    def of(self, reader: Reader, view: Evaluation, slot: int) -> str:
        """What an explanation calls a slot; for an item's attribute, its path."""


def match_of(view: Evaluation, over: Sequence[Frame]) -> tuple[tuple[str, ...], tuple[tuple[str, int], ...]]:
    """The paths of the items that these frames are on, and the rows of tables."""
    holders = {frame.holder for frame in over}
    tables = [frame for frame in over if isinstance(frame.items, TableRows)]
    items = (item_path(view, frame) for frame in over if frame not in tables and frame not in holders)
    return tuple(items), tuple((frame.items.attribute.name, view.items[frame].position) for frame in tables)


class Evidence:
    """Conditions as a reader lowers them, with the values of one view of the run."""

    def __init__(self, reader: Reader, view: Evaluation, names: Names) -> None:
        self.plan, self._reader, self._view, self._names = reader.plan, reader, view, names

    def name(self, slot: int) -> str:
        return self._names.of(self._reader, self._view, slot)

    def value(self, slot: int) -> Any:
        return self._view.seen(self._reader.cells[slot].value)

    def state(self, condition: model.Condition) -> State:
        holds, may_hold = self._reader.verdict(condition)
        if self._view.holds(holds):
            return "holds"
        return "in doubt" if may_hold is not holds and self._view.holds(may_hold) else "fails"

    def seen(self, node: model.Condition | model.Expression) -> dict[str, Any]:
        return {self.name(slot): self.value(slot) for slot in slots_in(node)}

    def weigh(self, condition: model.Condition) -> tuple[State, list[Test]]:
        """The condition's state, and the tests that put it there."""
        state, tests = self._weigh(condition)
        return state, [self.test(test, state, term, alternative) for test, term, alternative in tests]

    def _weigh(self, condition: model.Condition) -> tuple[State, list[tuple[model.Test, str | None, bool]]]:
        if not isinstance(condition, (model.All, model.AnyOf)):
            return self.state(condition), [(condition, None, False)]
        parts = [self._weigh(part) for part in condition.parts]
        states = [state for state, _ in parts]
        if isinstance(condition, model.AnyOf) and "holds" in states:
            return parts[states.index("holds")]
        term = condition.term if isinstance(condition, model.All) else None
        state = (min if isinstance(condition, model.All) else max)(states or _STATES[-1:], key=_STATES.index)
        telling: list[tuple[model.Test, str | None, bool]] = []
        for tests in (tests for own, tests in parts if own == state):
            after_or = bool(telling) and isinstance(condition, model.AnyOf)
            telling += (
                (test, term or inner, alternative if place else after_or)
                for place, (test, inner, alternative) in enumerate(tests)
            )
        return state, telling

    def test(
        self, test: model.Test, state: State, term: str | None = None, alternative: bool = False
    ) -> Test:
        if isinstance(test, model.Compare):
            left, right = (self._view.seen(side) for side in self._reader.sides(test))
            subject = self.written(test.left, test.written[0])
            against = (
                None if isinstance(test.right, model.Constant) else self.written(test.right, test.written[1])
            )
            absence = self._absence(test) if left is None or right is None else None
            return Test(
                subject,
                left,
                test.relation,
                right,
                state,
                self.seen(test),
                against,
                absence,
                term,
                None,
                alternative,
            )
        attribute, value = self.plan.slots[test.slot], self.value(test.slot)
        name, wanted = self.name(test.slot), None
        if isinstance(test, model.Known):
            relation = "unknown" if test.negated else "known"
        elif isinstance(test, model.Contains):
            relation, wanted = "not " * test.negated + test.function.name, test.written
        else:
            relation, wanted = "not in" if test.negated else "in", shown(attribute.kind, test.written)
        if attribute.items and not value:
            value = []
        if value is None and state != "in doubt" and attribute.is_list:
            value = self._certain_members(test.slot)
        absence = self._absence(test) if value is None else None
        return Test(
            name, value, relation, wanted, state, {name: value}, None, absence, term, None, alternative
        )

    def _certain_members(self, slot: int) -> Any:
        certain = self._reader.cells[slot].certain
        return self._view.seen(certain) if certain else None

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
            return self.name(expression.slot)
        if isinstance(node, ast.NewItem):
            return ", ".join(
                (each.name and f"{each.name} = ") + print_expression(each.value, self.plan.rules.language)
                for each in node.fields
            )
        if isinstance(node, ast.Call) and FUNCTIONS[node.function].infix:
            subject, argument = (each for each in node.arguments if isinstance(each, ast.Expression))
            return print_condition(ast.InfixTest(node.function, subject, argument), self.plan.rules.language)
        return print_expression(node, self.plan.rules.language)

    def _absence(self, node: model.Test | model.Expression) -> Absence:
        needed = (slot for slot, when in self._reader.needed(node) if self._view.holds(when))
        cells = [self._reader.cells[slot] for slot in needed if self.value(slot) is None]
        if any(self._view.holds(cell.absent) for cell in cells):
            return "absent"
        if all(self._view.holds(cell.undecided) for cell in cells):
            return "undecided" if cells else "undefined"
        return "missing"
