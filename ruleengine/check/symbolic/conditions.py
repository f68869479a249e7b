"""Conditions and expressions as formulas, as `engine.record.conditions` reads them for one record."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from operator import attrgetter
from typing import NamedTuple

from ruleengine.check.symbolic.logic import FALSE, ROUGH, TRUE, Node
from ruleengine.check.symbolic.space import Items
from ruleengine.check.symbolic.values import KIND_BITS, RECURRING, SUMMED, Values
from ruleengine.check.symbolic.variables import Flag
from ruleengine.check.texts import Word
from ruleengine.engine.record.conditions import formula, text_key
from ruleengine.language.values import Kind, fold
from ruleengine.plan import model
from ruleengine.plan.model import Attribute, Branch, Condition, Expression, slots_in
from ruleengine.plan.operators import OPERATIONS

MOST_MULTIPLIED_OUT = 8
# These pass on what rounding did to their arguments. The others give short decimals.
_CONTINUOUS = ("finish", "negate", "abs", "min", "max", "power", "sqrt")


@dataclass(frozen=True, slots=True)
class Cell:
    """A slot. `pending` covers `undecided`; a list is its `items`, each a condition and a value."""

    known: Node
    value: Node
    pending: Node = FALSE
    undecided: Node = FALSE
    concluded: Node = FALSE
    items: Items = ()
    # How deeply derived it is, if some strategy asks.
    depth: Node | None = None


class Verdict(NamedTuple):
    """`live` is "holds or is in doubt"; `broken` is "in doubt through its own arithmetic"."""

    holds: Node
    live: Node
    broken: Node = FALSE


@dataclass(slots=True, eq=False)
class Entry:
    """A branch, weighed. It is `workable` when its value can be worked out."""

    branch: Branch
    holds: Node
    live: Node
    broken: Node
    value: Node
    workable: Node
    # Entries of equal rank are told apart by file order alone.
    rank: object = None


class Reader:
    """Reads `cells`, which whoever settles the attributes keeps up to date."""

    def __init__(self, values: Values, slots: Sequence[Attribute], cells: dict[int, Cell]) -> None:
        self.values, self.slots, self.cells = values, slots, cells
        # By identity, which is quicker than by value; the test is kept so that its identity stays its own.
        self._verdicts: dict[int, tuple[model.Test, int, Cell, Verdict]] = {}

    def weigh(self, branch: Branch, rank: object = None) -> Entry:
        values = self.values
        holds, live, broken = self.verdict(branch.condition)
        if isinstance(branch.value, model.Constant):
            return Entry(
                branch, holds, live, broken, values.constant(branch.kind, branch.value.value), TRUE, rank
            )
        value, defined = self._result(branch.value, branch.kind)
        known = values.all(*(self.cells[slot].known for slot in slots_in(branch.value)))
        if branch.kind is Kind.TEXT:
            spell = self.slots[branch.slot].vocabulary.spell
            value = values.map(value, spell, lambda leaf: self._retexted(leaf, spell))
        broken = values.any(broken, values.all(holds, known, values.no(defined)))
        return Entry(branch, holds, live, broken, value, values.all(known, defined), rank)

    def _retexted(self, leaf: Node, change: Callable[[str], str], folded: bool = False) -> Node:
        text = leaf.data[1]
        if isinstance(text, Word):
            return self.values.constant(Kind.TEXT, text.folded if folded else text)
        return self.values.constant(Kind.TEXT, change(text)) if isinstance(text, str) else leaf

    def verdict(self, condition: Condition) -> Verdict:
        values = self.values
        if isinstance(condition, (model.All, model.AnyOf)):
            if not condition.parts:
                return Verdict(TRUE, TRUE) if isinstance(condition, model.All) else Verdict(FALSE, FALSE)
            join = values.all if isinstance(condition, model.All) else values.any
            each_holds, each_live, each_broken = zip(*map(self.verdict, condition.parts), strict=True)
            holds = join(*each_holds)
            live = holds if each_live == each_holds else join(*each_live)
            broken = values.any(*each_broken)
            return Verdict(
                holds, live, broken if broken is FALSE else values.all(broken, live, values.no(holds))
            )
        if (known := self._verdicts.get(id(condition))) and self.cells[known[1]] is known[2]:
            return known[3]
        if isinstance(condition, model.Compare) and not model.threshold(condition):
            return self._compared(condition)
        slot = slots_in(condition)[0]
        verdict = self._tested(condition, slot)
        self._verdicts[id(condition)] = condition, slot, self.cells[slot], verdict
        return verdict

    def _tested(self, condition: model.Test, slot: int) -> Verdict:
        values, cell = self.values, self.cells[slot]
        if isinstance(condition, model.Known):
            filled = values.any(*(held for held, _ in cell.items)) if self.slots[slot].is_list else TRUE
            known = values.all(cell.known, filled)
            holds = values.unless(values.no(known), cell.undecided) if condition.negated else known
            return Verdict(holds, values.any(holds, cell.undecided))
        holds = values.all(cell.known, self._passes(condition, cell, self.slots[slot]))
        return Verdict(holds, values.any(holds, cell.pending))

    def _passes(
        self, test: model.Member | model.Contains | model.Compare, cell: Cell, attribute: Attribute
    ) -> Node:
        values, kind = self.values, attribute.kind or Kind.TEXT
        if isinstance(test, model.Compare):
            return values.compare(cell.value, test.relation, self.expression(test.right, kind)[0])

        def matches(value: Node) -> Node:
            if isinstance(test, model.Member):
                return values.among(value, kind, test.values)
            return values.test(
                value, ("contains", test.text), lambda leaf: self._contains(leaf.data[1], test.text)
            )

        if attribute.is_list:
            found = values.any(*(values.all(held, matches(value)) for held, value in cell.items))
        else:
            found = matches(cell.value)
        return values.no(found) if test.negated else found

    def _contains(self, text: str | Word, sought: str) -> Node:
        if isinstance(text, str) or not sought:
            return TRUE if not sought or sought in fold(str(text)) else FALSE
        flags = (flag for fragment, flag in text.flags.items() if sought in fragment)
        return self.values.any(*(self.values.within(flag, Flag.YES) for flag in flags))

    def _compared(self, test: model.Compare) -> Verdict:
        values, cells = self.values, [self.cells[slot] for slot in slots_in(test)]
        left, left_defined = self._result(test.left, test.kind)
        right, right_defined = self._result(test.right, test.kind)
        if test.kind is Kind.TEXT:
            key = text_key(test, self.slots)
            left, right = (
                values.map(side, key, lambda leaf: self._retexted(leaf, key, folded=True))
                for side in (left, right)
            )
        known, defined = values.all(*(cell.known for cell in cells)), values.all(left_defined, right_defined)
        holds = values.all(known, defined, values.compare(left, test.relation, right))
        present = values.all(*(values.any(cell.known, cell.pending) for cell in cells))
        in_doubt = values.unless(present, values.all(known, defined))
        return Verdict(holds, values.any(holds, in_doubt), values.unless(known, defined))

    def _result(self, expression: Expression, kind: Kind) -> tuple[Node, Node]:
        """Two sums of quotients that are equal on paper may end in different digits."""
        value, defined = self.expression(expression, kind)
        return self.values.as_held(value) if value.shape & SUMMED else value, defined

    def expression(self, expression: Expression, kind: Kind, finished: bool = True) -> tuple[Node, Node]:
        """The value, and when its arithmetic is defined, given that all that it reads is known."""
        values = self.values
        if isinstance(expression, model.Read):
            return self.cells[expression.slot].value, TRUE
        if isinstance(expression, model.Constant):
            return values.constant(kind, expression.value), TRUE
        slots = slots_in(expression)
        if finished and values.are_few(*(self.cells[slot].value for slot in slots)):
            return self._case_by_case(expression, kind, slots)
        parts, defined = zip(
            *(self._operand(expression, one) for one in model.operands(expression)), strict=True
        )
        value, works = self._applied(expression, parts, kind)
        return value, values.all(works, *defined)

    def _operand(self, whole: Expression, operand: Expression) -> tuple[Node, Node]:
        unfinished = _is_unfinished(operand)
        value, defined = self.expression(operand, self._kind(operand), not unfinished)
        amplified = not isinstance(whole, model.Apply) or whole.operation == "power"
        # Where terms cancel, the noise in their last bits is no longer in the last bits of their sum.
        noisy = not unfinished or (isinstance(operand, model.Sum) and not _only_scales(whole))
        return self.values.as_held(value) if amplified and noisy else value, defined

    def _kind(self, expression: Expression) -> Kind:
        if isinstance(expression, model.Read):
            return self.slots[expression.slot].kind or Kind.NUMBER
        if isinstance(expression, model.Apply):
            kinds = map(self._kind, expression.arguments)
            return OPERATIONS[expression.operation].gives or (
                Kind.DATE if Kind.DATE in kinds else Kind.NUMBER
            )
        return Kind.NUMBER

    def _case_by_case(self, expression: Expression, kind: Kind, slots: Sequence[int]) -> tuple[Node, Node]:
        """With few cases the engine's own arithmetic works out each, so nothing is approximated."""
        values, work_out = self.values, formula(expression)
        read = [self.cells[slot].value for slot in slots]
        cases: dict[float | None, list[Node]] = {}
        for case in product(*map(values.constants_of, read)):
            if (applies := values.all(*map(values.equals, read, case))) is not FALSE:
                result = work_out({slot: one.data[1] for slot, one in zip(slots, case, strict=True)})
                cases.setdefault(result, []).append(applies)
        defined = values.no(values.any(*cases.pop(None, ())))
        options = [(values.any(*some), values.constant(kind, result)) for result, some in cases.items()]
        return values.first_of(options or [(TRUE, values.constant(kind, 0.0))]), defined

    def _applied(self, expression: Expression, parts: Sequence[Node], kind: Kind) -> tuple[Node, Node]:
        values, zero = self.values, self.values.number(0.0)
        shape = sum(bit for bit in (RECURRING, SUMMED) if any(part.shape & bit for part in parts))
        if isinstance(expression, model.Sum):
            terms, shape = _commuted(parts, expression.subtracted), shape and RECURRING | SUMMED
            return values.apply(("sum", expression.subtracted, expression.finished), terms, shape=shape), TRUE
        if isinstance(expression, model.Product):
            divisors = [part for part, divides in zip(parts, expression.divided, strict=True) if divides]
            shape |= RECURRING * (
                not all(d.operation == "constant" and _divides_evenly(d.data[1]) for d in divisors)
            )
            defined = values.no(values.any(*(self._is_zero(divisor) for divisor in divisors)))
            factors = _commuted(parts, expression.divided)
            return values.apply(("product", expression.divided), factors, shape=shape), defined
        assert isinstance(expression, model.Apply)
        operation, defined, traits = expression.operation, TRUE, 0
        if operation == "sqrt":
            defined, shape = values.compare(parts[0], ">=", zero), shape | RECURRING
        elif operation == "power":
            defined, times = self._power_is_defined(*parts), whole_exponent(parts[1])
            shape, traits = (
                (shape, 0)
                if times is not None and times >= 0
                else (shape | RECURRING, ROUGH * (times is None))
            )
        elif operation == "round" and parts[1:] and parts[1].operation != "constant":
            traits = ROUGH
        if operation in ("min", "max") and kind is Kind.DATE:
            operation += " date"
        return values.apply(operation, parts, kind, shape * (operation in _CONTINUOUS), traits), defined

    def _is_zero(self, value: Node) -> Node:
        kind = Kind.DATE if value.shape & KIND_BITS[Kind.DATE] else Kind.NUMBER
        return self.values.equals(value, self.values.constant(kind, 0.0))

    def _power_is_defined(self, base: Node, exponent: Node) -> Node:
        values, zero = self.values, self.values.number(0.0)
        if exponent.operation == "constant":
            whole = FALSE if exponent.data[1] % 1 else TRUE
        else:
            whole = values.same(exponent, values.apply("floor", (exponent,)))
        divides_by_zero = values.all(self._is_zero(base), values.compare(exponent, "<", zero))
        return values.unless(values.any(whole, values.compare(base, ">=", zero)), divides_by_zero)


def whole_exponent(exponent: Node) -> int | None:
    """The exponent, if the power can be written as a short product."""
    short = exponent.operation == "constant" and abs(exponent.data[1]) <= MOST_MULTIPLIED_OUT
    return int(exponent.data[1]) if short and not exponent.data[1] % 1 else None


def _only_scales(whole: Expression) -> bool:
    """As in `(a / b - 1) * 100`: if the product is a short decimal, so is the sum, which tidying makes exact."""
    if not isinstance(whole, model.Product):
        return False
    rest = [
        divides
        for factor, divides in zip(whole.factors, whole.divided, strict=True)
        if not (isinstance(factor, model.Constant) and (divides or _divides_evenly(factor.value)))
    ]
    return rest == [False]


def _commuted(parts: Sequence[Node], inverted: Sequence[bool]) -> Sequence[Node]:
    """The first two terms or factors in a fixed order, as swapping them changes no bit."""
    return parts if any(inverted[:2]) else [*sorted(parts[:2], key=attrgetter("serial")), *parts[2:]]


def _is_unfinished(expression: Expression) -> bool:
    if isinstance(expression, model.Apply):
        return expression.operation == "power" or (
            expression.operation == "negate" and _is_unfinished(expression.arguments[0])
        )
    return isinstance(expression, model.Product) or (
        isinstance(expression, model.Sum) and not expression.finished
    )


def _divides_evenly(divisor: object) -> bool:
    """Whether it is a number, and a short decimal divided by it is a short decimal."""
    return isinstance(divisor, float) and divisor != 0 and 10**6 % Fraction(repr(divisor)).numerator == 0
