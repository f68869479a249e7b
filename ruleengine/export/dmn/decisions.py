"""A plan as decisions, each after those that it reads."""

from __future__ import annotations

from dataclasses import dataclass

from ruleengine.export.dmn.dialects import Dialect, identifier
from ruleengine.export.dmn.tables import Table, Tables, formula_table
from ruleengine.export.formulas.conditions import Conditions, Slot
from ruleengine.export.formulas.steps import Outcome, Steps, expressible_steps, given_attributes
from ruleengine.language.ast import Strategy
from ruleengine.language.values import Kind
from ruleengine.plan.model import Attribute, Plan, Step


@dataclass(frozen=True)
class Decision:
    name: str
    table: Table
    kind: Kind
    # The attribute whose final value it is, if any.
    attribute: Attribute | None = None
    is_list: bool = False


class Decisions:
    def __init__(self, plan: Plan, dialect: Dialect) -> None:
        self._dialect, self._conditions = dialect, Conditions(plan, dialect)
        steps = list(expressible_steps(plan, "DMN"))
        given = given_attributes(plan)
        self.inputs = {attribute: dialect.fresh(identifier(attribute.name)) for attribute in given}
        names = {
            attribute: dialect.fresh(identifier(attribute.name + "_result" * (attribute in self.inputs)))
            for attribute in plan.concluded
        }
        self.decisions: list[Decision] = []
        alone = sum(1 + len(step.updates) for step in steps) == 1
        # SpiffWorkflow takes one decision in a file, so there a lone table carries all that it needs.
        self._inline = alone and not dialect.standard
        self._fields = {attribute: self._spelled(attribute, name) for attribute, name in self.inputs.items()}
        for attribute, name in self._fields.items():
            self._conditions.bind(attribute, self._conditions.given(attribute, name))
        faults = dialect.any(*(self._conditions.faults(*each) for each in self._fields.items()))
        self._invalid = self._flag("invalid_input", faults)
        self._clashes: list[str] = []
        # A disagreement voids the whole row, so no value is final until every rule has been heard.
        held_back = not alone and any(
            step.strategy is Strategy.UNIQUE and len(step.ordinary) > 1 for step in steps
        )
        for step in steps:
            self._settle(step, names[step.attribute], final=not held_back)
        for attribute in names if held_back else ():
            value = dialect.choose(
                dialect.any(*self._clashes), None, self._conditions.slots[attribute.slot].value
            )
            self._add(names[attribute], formula_table(value), attribute, final=True)

    def _spelled(self, attribute: Attribute, name: str) -> str:
        if attribute.kind is not Kind.TEXT:
            return name
        spelled = self._dialect.define("spelled", self._conditions.spelled(attribute, name), Kind.TEXT)
        return self._flag(f"{name}_spelled", spelled, Kind.TEXT)

    def _flag(self, name: str, formula: str, kind: Kind = Kind.BOOLEAN) -> str:
        if self._inline or formula == self._dialect.false:
            return formula
        name = self._dialect.fresh(name)
        self.decisions.append(Decision(name, formula_table(formula), kind))
        return name

    def _add(self, name: str, table: Table, attribute: Attribute, final: bool) -> None:
        kind = attribute.kind or Kind.TEXT
        self.decisions.append(Decision(name, table, kind, attribute if final else None, attribute.is_list))

    def _settle(self, step: Step, name: str, final: bool) -> None:
        steps, attribute, dialect = Steps(self._conditions), step.attribute, self._dialect
        given = self._fields.get(attribute)
        for turn, branch in enumerate([None, *step.updates]):
            last = final and turn == len(step.updates)
            stage = name if last else dialect.fresh(f"{name}_{turn}")
            outcome = steps.choose(step, given) if branch is None else steps.update(attribute, branch)
            self._clashes.append(self._flag(f"{stage}_conflict", outcome.clash))
            undecided = dialect.any(self._invalid, self._clashes[-1], outcome.slot.undecided)
            undecided = self._flag(f"{stage}_undecided", undecided)
            tables = Tables(self._conditions, dialect, undecided)
            if branch is None:
                table = tables.choice(step, outcome, given)
            else:
                table = tables.update(outcome.options[0], self._conditions.slots[attribute.slot].value)
            if not final and table.policy == "COLLECT" and not dialect.standard:
                table = formula_table(dialect.choose(undecided, None, outcome.slot.value))
            self._add(stage, table, attribute, last)
            self._conditions.bind(attribute, self._slot(attribute, stage, undecided, outcome))

    def _slot(self, attribute: Attribute, name: str, undecided: str, outcome: Outcome) -> Slot:
        dialect, kind, members = self._dialect, attribute.kind or Kind.TEXT, outcome.slot.members
        if members is not None:
            members = {value: dialect.listed(name, dialect.constant(value, kind)) for value in members}
        return Slot(name, undecided, outcome.slot.nullable or undecided != dialect.false, members)
