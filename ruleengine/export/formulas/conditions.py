"""Conditions and expressions as formulas, with the engine's sense of a missing value."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ruleengine.export.faults import inexpressible
from ruleengine.export.formulas.arithmetic import Arithmetic
from ruleengine.export.formulas.syntax import Syntax
from ruleengine.language.values import BOOLEAN_SPELLINGS, Kind, fold
from ruleengine.plan import model
from ruleengine.plan.model import Attribute, Branch, Empty, Plan, Scalar

MOST_FACTORS = 50


@dataclass(frozen=True)
class Slot:
    """`value` is null if it is undecided. A list has `members`: when it holds each value."""

    value: str
    undecided: str
    nullable: bool = True
    members: Mapping[Scalar, str] | None = None


class Verdict(NamedTuple):
    """Neither formula is ever null."""

    holds: str
    # It holds or is in doubt.
    may_hold: str


class Conditions:
    def __init__(self, plan: Plan, syntax: Syntax) -> None:
        self.plan, self.syntax = plan, syntax
        self.arithmetic = Arithmetic(syntax)
        self.slots: dict[int, Slot] = {}
        self._verdicts: dict[model.Test, Verdict] = {}

    def bind(self, attribute: Attribute, slot: Slot) -> None:
        self.slots[attribute.slot] = slot
        self._verdicts.clear()

    def _folded(self, text: str) -> str:
        syntax = self.syntax
        if "_fold" not in syntax.functions:
            tests = [
                test
                for step in self.plan.steps
                for branch in step.branches
                for test in model.tests_in(branch.condition)
            ]
            words = [word for attribute in self.plan.attributes for word in attribute.vocabulary]
            words += [test.written for test in tests if isinstance(test, model.Contains)]
            any_word = any(isinstance(test, model.Compare) and test.kind is Kind.TEXT for test in tests)
            field = syntax.field("_x1")
            folded = syntax.folded(field, " ".join([*words, "sí"]), any_word)
            syntax.functions["_fold"] = ["_x1"], syntax.choose(syntax.missing(field), None, folded), Kind.TEXT
        return syntax.call("_fold", [text])

    def spelled(self, attribute: Attribute, field: str) -> str:
        """Given text as the rules spell it."""
        vocabulary = attribute.vocabulary
        words = {fold(word): word for word in vocabulary if not vocabulary.tells_apart(word)}
        if attribute.yes_no:
            words = {key: attribute.yes_no[truth] for key, truth in BOOLEAN_SPELLINGS.items()}
        text = self.syntax.define("text", self.syntax.trimmed(field), Kind.TEXT)
        if not words:
            return text
        return self.syntax.looked_up(self.syntax.define("key", self._folded(text), Kind.TEXT), words, text)

    def given(self, attribute: Attribute, field: str) -> Slot:
        syntax = self.syntax
        if attribute.empty is Empty.FALSE:
            return Slot(
                syntax.choose(syntax.missing(field), syntax.false, field), syntax.false, nullable=False
            )
        return Slot(field, syntax.false)

    def faults(self, attribute: Attribute, field: str) -> str:
        """When a given value breaks the attribute's declaration."""
        syntax, kind, faults = self.syntax, attribute.kind or Kind.TEXT, []
        if attribute.bounds:
            low, high = (syntax.constant(bound, kind) for bound in attribute.bounds)
            faults += [syntax.infix(field, "<", low), syntax.infix(field, ">", high)]
        if attribute.whole:
            faults.append(syntax.infix(syntax.builtin("rint", field), "!=", field))
        allowed = attribute.listed if attribute.closed else attribute.yes_no
        if allowed:
            faults.append(
                syntax.negation(syntax.among(field, [syntax.constant(each, kind) for each in allowed]))
            )
        return syntax.choose(
            syntax.missing(field), syntax.true if attribute.required else syntax.false, syntax.any(*faults)
        )

    def lacks(self, slot: int) -> str:
        held = self.slots[slot]
        return self.syntax.missing(held.value) if held.nullable else self.syntax.false

    def _pending(self, slot: int) -> str:
        """Whether the slot's lack, if it has one, leaves tests in doubt."""
        attribute = self.plan.slots[slot]
        owner = attribute if attribute.snapshot_of is None else self.plan.slots[attribute.snapshot_of]
        return self.syntax.true if owner.empty is Empty.PENDING else self.slots[slot].undecided

    def verdict(self, condition: model.Condition, branch: Branch) -> Verdict:
        if isinstance(condition, model.All | model.AnyOf):
            join = self.syntax.all if isinstance(condition, model.All) else self.syntax.any
            parts = [self.verdict(part, branch) for part in condition.parts]
            return Verdict(join(*[part[0] for part in parts]), join(*[part[1] for part in parts]))
        found = self._verdicts.get(condition)
        if found is None:
            found = self._verdicts[condition] = self._test(condition, branch)
        return found

    def _test(self, test: model.Test, branch: Branch) -> Verdict:
        syntax = self.syntax
        if isinstance(test, model.Compare):
            if not model.threshold(test):
                return self._compared(test, branch)
            assert isinstance(test.left, model.Read)
            slot = test.left.slot
            passes = syntax.infix(
                self.slots[slot].value, test.relation, self.value(test.right, test.kind, branch)
            )
            return self._guarded(self.lacks(slot), self._pending(slot), passes)
        held = self.slots[test.slot]
        if isinstance(test, model.Known):
            passes = (
                syntax.negation(self.lacks(test.slot))
                if held.members is None
                else syntax.any(*held.members.values())
            )
        elif held.members is not None:
            passes = syntax.any(
                *(formula for value, formula in held.members.items() if _matches(test, value))
            )
        elif isinstance(test, model.Contains):
            passes = syntax.contains(self._folded(held.value), test.text)
        else:
            kind = self.plan.slots[test.slot].kind or Kind.TEXT
            passes = syntax.among(held.value, [syntax.constant(value, kind) for value in test.values])
        passes = syntax.negation(passes) if test.negated else passes
        if isinstance(test, model.Known) or held.members is not None:
            return self._guarded(held.undecided, syntax.true, passes)
        return self._guarded(self.lacks(test.slot), self._pending(test.slot), passes)

    def _guarded(self, lacking: str, pending: str, passes: str) -> Verdict:
        syntax = self.syntax
        return Verdict(syntax.choose(lacking, syntax.false, passes), syntax.choose(lacking, pending, passes))

    def _compared(self, test: model.Compare, branch: Branch) -> Verdict:
        syntax = self.syntax
        sides = [(each, self.value(each, test.kind, branch)) for each in (test.left, test.right)]
        lacking = syntax.any(*(self.undefined(*side) for side in sides))
        absent = (
            syntax.all(self.lacks(slot), syntax.negation(self._pending(slot)))
            for slot in model.slots_in(test)
        )
        left, right = (value for _, value in sides)
        vocabularies = [self.plan.slots[slot].vocabulary for slot in model.slots_in(test)]
        if test.kind is Kind.TEXT and not any(
            each.tells_apart(word) for each in vocabularies for word in each
        ):
            left, right = self._folded(left), self._folded(right)
        passes = syntax.infix(left, test.relation, right)
        return self._guarded(lacking, syntax.negation(syntax.any(*absent)), passes)

    def undefined(self, expression: model.Expression, formula: str) -> str:
        if isinstance(expression, model.Constant):
            return self.syntax.false
        return (
            self.lacks(expression.slot)
            if isinstance(expression, model.Read)
            else self.syntax.missing(formula)
        )

    def value(self, expression: model.Expression, kind: Kind, branch: Branch) -> str:
        if isinstance(expression, model.Constant):
            return self.syntax.constant(expression.value, kind)
        if isinstance(expression, model.Read):
            if self.plan.slots[expression.slot].is_list:
                raise inexpressible(self.syntax.target, branch, "uses a list as a value", "python")
            return self.slots[expression.slot].value
        number = self.number(expression, branch)
        return self.arithmetic.to_date(number) if kind is Kind.DATE else number

    def number(self, expression: model.Expression, branch: Branch) -> str:
        """The value, with dates as days."""
        if isinstance(expression, model.Constant):
            return self.syntax.number(float(expression.value))
        if isinstance(expression, model.Read):
            value = self.slots[expression.slot].value
            return (
                self.arithmetic.to_days(value)
                if self.plan.slots[expression.slot].kind is Kind.DATE
                else value
            )
        operands = [self.number(each, branch) for each in model.operands(expression)]
        if isinstance(expression, model.Sum):
            return self.arithmetic.add(operands, expression.subtracted, expression.finished)
        if isinstance(expression, model.Apply):
            return self.arithmetic.apply(expression.operation, operands)
        if len(operands) > MOST_FACTORS:
            doing = f"multiplies more than {MOST_FACTORS} factors"
            raise inexpressible(self.syntax.target, branch, doing, "sql or python")
        return self.arithmetic.multiply(operands, expression.divided)


def _matches(test: model.Member | model.Contains, value: Scalar) -> bool:
    return value in test.values if isinstance(test, model.Member) else test.text in fold(str(value))
