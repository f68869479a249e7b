"""Lowers a plan's conditions and expressions to when they hold and when they may, given what each slot holds."""

from __future__ import annotations

from collections.abc import Callable, MutableMapping
from dataclasses import dataclass
from typing import Any, NamedTuple, assert_never

from ruleengine.core import make, nodes
from ruleengine.core.clocks import comparable, compare_as_given
from ruleengine.core.make import all_of, any_of, negation, unless
from ruleengine.core.nodes import FALSE, TRUE, Condition, Definition, Element, Value
from ruleengine.language.arithmetic import FLOATS
from ruleengine.language.functions import FUNCTIONS
from ruleengine.language.instants import moment
from ruleengine.language.values import Kind
from ruleengine.plan import model, walks
from ruleengine.plan.model import Attribute, Plan

# A quotient or a power that stays below this leaves room for the arithmetic around it.
_MODERATE = 1e100


class Verdict(NamedTuple):
    """`may_hold` is `holds` itself where nothing can be in doubt."""

    holds: Condition
    may_hold: Condition

    @property
    def in_doubt(self) -> Condition:
        return unless(self.may_hold, self.holds)


# Given how a list's elements are tested, whether some element of an undecided list passes.
ListTest = Callable[[Callable[[Value], Condition]], Verdict]


@dataclass(slots=True, eq=False)
class Cell:
    """What a slot holds. The value is null wherever it is pending, and it is pending wherever it is undecided."""

    value: Value
    # Two ways to have no value: tests on a pending one are in doubt, and tests on an absent one do not hold.
    pending: Condition = FALSE
    absent: Condition = FALSE
    undecided: Condition = FALSE
    # How deeply derived it is, if some rule is ranked by recency.
    depth: Value | None = None
    # For a list that may be undecided: how to test it then, and the members that it has whatever happens.
    partial: ListTest | None = None
    certain: Value | None = None
    # For a hidden slot: given a `Blame` and a condition, it notes what the slot waits for in that case.
    blame: Callable[[Any, Condition], None] | None = None


class ConditionReader:
    """A slot's cell never changes under a reader. Its definitions are for each row of `frame`, or round of `loop`."""

    def __init__(self, plan: Plan, cells: MutableMapping[int, Cell]) -> None:
        self.plan, self.cells = plan, cells
        self.frame: nodes.Frame | None = None
        self.loop: nodes.Loop | None = None
        self._verdicts: dict[tuple[Any, ...], Verdict] = {}
        self._values: dict[model.Expression, Value] = {}
        self._risks: dict[Value, Condition] = {}

    def named(self, name: str, value: Value) -> Value:
        """The value as a definition, unless it is as simple as one."""
        if isinstance(value, (nodes.Constant, nodes.Read, nodes.Variable)):
            return value
        return nodes.Read(Definition(name, value, self.frame, self.loop), self.frame, **make.type_of(value))

    def flag(self, name: str, condition: Condition) -> Condition:
        """As `named`, for a condition."""
        if isinstance(condition, (nodes.Truth, nodes.Holds)):
            return condition
        return nodes.Holds(Definition(name, condition, self.frame, self.loop), self.frame)

    def concluded(self, slot: int, expression: model.Expression, kind: Kind | None) -> Value:
        """The expression's value, as the slot is to hold it."""
        attribute, value = self.plan.slots[slot], self.value(expression)
        if kind is Kind.TEXT and not isinstance(expression, model.Constant):
            value = make.spelled(value, attribute.vocabulary)
        return value if attribute.kind else make.mixed(value)

    def value(self, expression: model.Expression) -> Value:
        if isinstance(expression, model.Constant):
            return make.constant(expression.value, expression.kind or Kind.NUMBER)
        if isinstance(expression, model.Read):
            return self.cells[expression.slot].value
        if expression not in self._values:
            self._values[expression] = self._formula(
                expression, [*map(self.value, walks.operands(expression))]
            )
        return self._values[expression]

    def _formula(self, expression: model.Compound, operands: list[Value]) -> Value:
        match expression:
            case model.Sum():
                return make.add(operands, expression.subtracted, expression.finished)
            case model.Product():
                return make.multiply(operands, expression.divided)
            case model.Apply():
                if expression.function.infix:
                    operands = [
                        each if isinstance(each, nodes.Constant) else make.folded(each) for each in operands
                    ]
                return make.apply(expression.function, *operands)
            case model.IfMissing():
                cell = self.cells[expression.slot]
                if cell.undecided is FALSE:
                    return make.or_else(cell.value, operands[1])
                return make.choose(self._unknown(cell), operands[1], cell.value)
            case model.Written():
                return make.written(
                    list(zip(operands, expression.decimals, strict=True)), self.plan.rules.language
                )
            case model.NewItem():
                return make.only_if(all_of(*map(make.present, operands)), make.number(1))
            case _:
                assert_never(expression)

    @staticmethod
    def _unknown(cell: Cell) -> Condition:
        return unless(make.missing(cell.value), cell.undecided)

    def needed(
        self, node: model.Test | model.Expression, when: Condition = TRUE
    ) -> list[tuple[int, Condition]]:
        """Each slot that a node reads, with when it needs that slot's value: not where a fallback stands in."""
        if isinstance(node, model.IfMissing):
            cell = self.cells[node.slot]
            return [
                (node.slot, all_of(when, cell.undecided)),
                *self.needed(node.fallback, all_of(when, self._unknown(cell))),
            ]
        if isinstance(node, (model.Read, model.Member, model.Known, model.Contains)):
            return [(node.slot, when)]
        parts = (node.left, node.right) if isinstance(node, model.Compare) else walks.operands(node)
        return list(dict.fromkeys(pair for part in parts for pair in self.needed(part, when)))

    def doubt_in_link(self, slot: int) -> Condition:
        return self.cells[slot].pending

    def verdict(self, condition: model.Condition) -> Verdict:
        if isinstance(condition, (model.All, model.AnyOf)):
            if not condition.parts:
                always = make.truth(isinstance(condition, model.All))
                return Verdict(always, always)
            join = all_of if isinstance(condition, model.All) else any_of
            sure, unsure = zip(*map(self.verdict, condition.parts), strict=True)
            holds = join(*sure)
            return Verdict(holds, holds if sure == unsure else join(*unsure))
        # The two commonest tests get keys that are quick to hash.
        key: tuple[Any, ...]
        if type(condition) is model.Member:
            key = self.cells[condition.slot], condition.values, condition.negated
        elif (
            type(condition) is model.Compare
            and type(condition.left) is model.Read
            and type(condition.right) is model.Constant
            and condition.kind is Kind.NUMBER
        ):
            key = self.cells[condition.left.slot], condition.relation, condition.right.value
        else:
            key = (condition, *map(self.cells.__getitem__, walks.slots_in(condition)))
        verdict = self._verdicts.get(key)
        if verdict is None:
            verdict = self._verdicts[key] = self._test(condition)
        return verdict

    def _test(self, test: model.Test) -> Verdict:
        match test:
            case model.Compare():
                return self._compared(test)
            case model.Known():
                return self._known(test)
            case model.Member():
                return self._passes(test, lambda value, negated: _among(value, test.values, negated))
            case model.Contains():
                part, function = make.constant(test.text, Kind.TEXT), test.function
                return self._passes(
                    test,
                    lambda text, negated: make.among(
                        make.apply(function, make.folded(text), part), (not negated,)
                    ),
                )
            case _:
                assert_never(test)

    def _passes(
        self, test: model.Member | model.Contains, passes: Callable[[Value, bool], Condition]
    ) -> Verdict:
        cell = self.cells[test.slot]
        if not cell.value.is_list:
            holds = passes(cell.value, test.negated)
            return Verdict(holds, any_of(holds, cell.pending) if cell.pending is not FALSE else holds)
        some = self._some(cell, lambda element: passes(element, False), cell.pending)
        if not test.negated:
            return some
        none = unless(negation(some.may_hold), cell.absent)
        return Verdict(
            none, none if some.holds is some.may_hold else unless(negation(some.holds), cell.absent)
        )

    def _some(self, cell: Cell, passes: Callable[[Value], Condition], doubt: Condition) -> Verdict:
        """Whether some value of a list passes. Of an undecided list, the rules may already tell."""
        element: Element = make.element_of(cell.value)
        holds = make.has(cell.value, element, passes(element))
        if cell.partial is None or cell.undecided is FALSE:
            return Verdict(holds, any_of(holds, doubt) if doubt is not FALSE else holds)
        partial = cell.partial(passes)
        return Verdict(
            any_of(holds, all_of(cell.undecided, partial.holds)),
            any_of(holds, unless(doubt, cell.undecided), all_of(cell.undecided, partial.may_hold)),
        )

    def _known(self, test: model.Known) -> Verdict:
        cell = self.cells[test.slot]
        if cell.value.is_list:
            known = self._some(cell, lambda element: TRUE, cell.undecided)
        else:
            has_items = self.plan.slots[test.slot].items
            holds = make.compare(cell.value, ">", make.number(0)) if has_items else make.present(cell.value)
            known = Verdict(holds, any_of(holds, cell.undecided) if cell.undecided is not FALSE else holds)
        if not test.negated:
            return known
        unknown = negation(known.may_hold)
        return Verdict(unknown, unknown if known.holds is known.may_hold else negation(known.holds))

    def sides(self, test: model.Compare) -> tuple[Value, Value]:
        return self.value(test.left), self.value(test.right)

    def _compared(self, test: model.Compare) -> Verdict:
        left, right = self.sides(test)
        if isinstance(test.left, model.Read) and isinstance(test.right, model.Constant):
            doubt = self.cells[test.left.slot].pending
        else:
            absent = any_of(*(all_of(when, self.cells[slot].absent) for slot, when in self.needed(test)))
            lacks = (
                self.doubt_in_link(side.slot) if isinstance(side, model.Read) else make.missing(value)
                for side, value in ((test.left, left), (test.right, right))
            )
            doubt = unless(any_of(*lacks), absent)
        if test.kind is Kind.TEXT:
            vocabularies = tuple(self.plan.slots[slot].vocabulary for slot in walks.slots_in(test))
            left, right = make.folded(left, vocabularies), make.folded(right, vocabularies)
        if test.kind is Kind.DATETIME and all(
            self.plan.slots[slot].open_kind for slot in walks.slots_in(test)
        ):
            holds = compare_as_given(left, test.relation, right)
        else:
            holds = make.compare(comparable(left), test.relation, comparable(right))
        return Verdict(holds, holds if doubt is FALSE else any_of(holds, doubt))

    def risks(self, condition: model.Condition) -> list[Condition]:
        """Cheap conditions of which one is true wherever this one is in doubt."""
        found: list[Condition] = []
        for test in walks.tests_in(condition):
            if not isinstance(test, model.Compare):
                found.append(self.cells[test.slot].pending)
            elif isinstance(test.left, model.Read) and isinstance(test.right, model.Constant):
                found.append(self.cells[test.left.slot].pending)
            else:
                found += (self.cells[slot].pending for slot in walks.slots_in(test))
                for side in self.sides(test):
                    self._size_if_no_risk(side, found)
        return found

    def _size_if_no_risk(self, value: Value, risks: list[Condition]) -> float:
        """Notes the innermost formulas that may be undefined, and gives the value's size when none of those is."""
        if not value.nullable or isinstance(value, (nodes.Read, nodes.Variable)):
            return value.size
        if not isinstance(value, nodes.Formula):
            risks.append(make.missing(value))
            return value.size
        size = make.size_of(value, [self._size_if_no_risk(operand, risks) for operand in value.operands])
        if size < float("inf"):
            return size
        if value not in self._risks:
            moderate = (
                make.compare(make.apply(FUNCTIONS["abs"], value), "<", make.number(_MODERATE))
                if value.numeric
                else make.present(value)
            )
            self._risks[value] = negation(moderate)
        risks.append(self._risks[value])
        return _MODERATE


def _among(value: Value, constants: tuple[Any, ...], negated: bool) -> Condition:
    if value.kind is Kind.DATETIME:
        constants = tuple(moment(FLOATS, each) for each in constants)
    return make.among(comparable(value), constants, negated)


def null_of(attribute: Attribute) -> nodes.Constant:
    return make.constant(None, attribute.kind, attribute.is_list)
