"""Values that depend on the inputs: trees of choices whose leaves are constants or arithmetic."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache, partial
from typing import Any

from ruleengine.check.limits import Clock
from ruleengine.check.symbolic.instants import WITH_OFFSET, mark_of, without_offset
from ruleengine.check.symbolic.logic import ARITHMETIC, FALSE, HIDDEN, TRUE, Logic, Node, bottom_up
from ruleengine.check.symbolic.variables import MISSING, Quantity, Variable, cells_in, decimals
from ruleengine.language.values import Kind
from ruleengine.plan.model import Relation
from ruleengine.plan.operators import MIRRORED, RELATIONS

# The bits of a value's shape. It is computed if it may be something other than a constant.
COMPUTED = 1
# Its decimals may never end, so that the engine rounds it.
RECURRING = 2
# It may be a constant that the engine has rounded.
ROUNDED = 4
KIND_BITS = {kind: 16 << place for place, kind in enumerate(Kind)}
# It rests on a sum of recurring decimals, which keeps only the digits of its largest term.
SUMMED = 8
_ANY_KIND = sum(KIND_BITS.values())

Arm = tuple[Node, Node]
Choose = Callable[[Node, Node, Node], Node]

MOST_CASES = 128
_MOST_COMPARED_ONE_BY_ONE = 12


class Values(Logic):
    def __init__(self, clock: Clock) -> None:
        super().__init__(clock)
        self._constants: list[Node] = []
        # The sizes of the constants that arithmetic is compared with.
        self.scales: set[float] = set()
        # For each date that is worked out, the formula that it falls within the years 1 to 9999.
        self.dates_in_calendar: dict[Node, None] = {}
        self.computes = False
        self._leaves: dict[Node, int] = {}
        self._answers: dict[Hashable, dict[Node, Node]] = defaultdict(dict)
        self._same: dict[tuple[Node, Node], Node] = {}
        self._unknown: dict[Hashable, Node] = {}
        self._joins = cache(lambda choose: partial(self._earlier_first, choose))
        self._outvoted = cache(self._is_outvoted)

    def constant(self, kind: Kind, value: Any) -> Node:
        node = self.node("constant", (), (kind, value))
        if not node.constants:
            node.constants, node.shape = 1 << len(self._constants), KIND_BITS[kind]
            if (
                kind is Kind.NUMBER
                and value % 1
                and len(repr(value).strip("-0.")) >= 15 <= decimals(value) + 8
            ):
                node.shape |= ROUNDED
            self._constants.append(node)
        return node

    def number(self, value: float) -> Node:
        return self.constant(Kind.NUMBER, value + 0.0)

    def blank(self, kind: Kind | None) -> Node:
        """A placeholder for places where the value does not matter."""
        return self.constant(
            kind or Kind.TEXT, "" if kind in (None, Kind.TEXT) else False if kind is Kind.BOOLEAN else 0.0
        )

    def unknown(self, kind: Kind, key: Hashable) -> Node:
        """A value that is not worked out, but is the same wherever its key is."""
        if kind is Kind.BOOLEAN:
            return self.choose(
                self.hidden((key, kind)), self.constant(kind, True), self.constant(kind, False)
            )
        if kind is Kind.TEXT:
            node = self.node("unknown", (), key, HIDDEN)
            node.shape = COMPUTED | KIND_BITS[kind]
            return node
        if key not in self._unknown:
            variable = Quantity(kind, 0 if kind is Kind.DATE else None, (), (), optional=False)
            variable.hidden = True
            self._unknown[key] = self.input(variable)
        return self._unknown[key]

    def is_zero(self, value: Node) -> Node:
        return self.equals(value, self.number(0.0))

    def input(self, variable: Quantity) -> Node:
        node = self.node("input", (), variable, ARITHMETIC | HIDDEN * variable.hidden)
        node.shape = COMPUTED | KIND_BITS[variable.kind]
        return node

    def apply(
        self,
        operation: Hashable,
        parts: Sequence[Node],
        kind: Kind = Kind.NUMBER,
        shape: int = 0,
    ) -> Node:
        node = self.node("apply", tuple(parts), operation, ARITHMETIC)
        self.computes = True
        node.shape = COMPUTED | KIND_BITS[kind] | shape
        return node

    def rebuilt(self, node: Node, parts: tuple[Node, ...]) -> Node:
        """The node's operation on other parts of the same shapes."""
        if node.operation in ("and", "not"):
            return self.all(*parts) if node.operation == "and" else self.no(*parts)
        if node.operation == "if":
            return self.choose(*parts)
        twin = self.node(node.operation, parts, node.data, node.traits)
        twin.shape = node.shape
        return twin

    def tally(self, votes: Iterable[tuple[Node, float]]) -> Node:
        """The sum of the weights whose formulas hold. With short weights it takes no arithmetic to compare."""
        cast = sorted((vote for vote in votes if vote[0] is not FALSE), key=lambda vote: vote[0].serial)
        cast = cast or [(TRUE, 0.0)]
        weights = tuple(weight for _, weight in cast)
        traits = 0 if are_short(weights) else ARITHMETIC
        node = self.node("tally", tuple(holds for holds, _ in cast), weights, traits)
        node.shape = COMPUTED | KIND_BITS[Kind.NUMBER]
        return node

    def _is_outvoted(self, own: Node, other: Node) -> Node:
        """Of two tallies or constants. Votes that both have are left out, as after an edit most are."""
        first, second = (
            Counter(zip(one.parts, one.data, strict=True) if one.parts else [(TRUE, one.data[1])])
            for one in (own, other)
        )
        if first.keys() & second.keys() and are_short([weight for _, weight in (*first, *second)]):
            first, second = first - second, second - first
        elif own.parts and other.parts:
            return self.node("outvoted", (own, other))
        if not first and not second:
            return FALSE
        return self.node("outvoted", (self.tally(first.elements()), self.tally(second.elements())))

    def as_held(self, value: Node) -> Node:
        """The value as the engine holds it: where it has been rounded, the solver allows for that."""
        return self.apply("held", (value,)) if value.shape & RECURRING else value

    def choose(self, condition: Node, then: Node, otherwise: Node) -> Node:
        if condition is TRUE or then is otherwise:
            return then
        if condition is FALSE:
            return otherwise
        node = self.node("if", (condition, then, otherwise))
        if not node.shape:
            node.constants, node.shape = then.constants | otherwise.constants, then.shape | otherwise.shape
        return node

    def first_of(self, options: Sequence[Arm], choose: Choose | None = None) -> Node:
        """The value, or formula, of the first option whose condition holds; any of them if none does."""
        return self.merged(self._joins(choose or self.choose), tuple(options))[1]

    def _earlier_first(self, choose: Choose, early: Arm, late: Arm) -> Arm:
        return self.any(early[0], late[0]), early[1] if late[0] is FALSE else choose(
            early[0], early[1], late[1]
        )

    def by_cell(self, variable: Variable, values: dict[int, Node]) -> Node:
        return self.first_of([(self.within(variable, 1 << cell), value) for cell, value in values.items()])

    def constants_of(self, value: Node) -> list[Node]:
        if value.operation == "constant":
            return [value]
        return [self._constants[code] for code in cells_in(value.constants)]

    def test(self, value: Node, key: Hashable, of_leaf: Callable[[Node], Node]) -> Node:
        """A formula about a value, from one about each of its leaves. `key` names the test."""
        return self._through(value, key, of_leaf, self.either)

    def map(self, value: Node, key: Hashable, of_leaf: Callable[[Node], Node]) -> Node:
        return self._through(value, key, of_leaf, self.choose)

    def _through(
        self,
        value: Node,
        key: Hashable,
        of_leaf: Callable[[Node], Node],
        join: Callable[[Node, Node, Node], Node],
        matters: Callable[[Node], object] = bool,
    ) -> Node:
        answers = self._answers[key]
        if value in answers:
            return answers[value]

        def below(node: Node) -> tuple[Node, ...]:
            return node.parts[1:] if node.operation == "if" and matters(node) else ()

        for node in bottom_up(value, answers, below):
            if not matters(node):
                answers[node] = FALSE
            elif node.operation == "if":
                answers[node] = join(node.parts[0], answers[node.parts[1]], answers[node.parts[2]])
            else:
                answers[node] = of_leaf(node)
        return answers[value]

    def equals(self, value: Node, constant: Node) -> Node:
        def of_leaf(leaf: Node) -> Node:
            return TRUE if leaf is constant else self._against(leaf, "=", constant)

        def may_equal(node: Node) -> int:
            return node.constants & constant.constants or (
                node.shape & COMPUTED and node.shape & constant.shape & _ANY_KIND
            )

        return self._through(value, constant, of_leaf, self.either, may_equal)

    def among(self, value: Node, kind: Kind, wanted: tuple[Any, ...]) -> Node:
        """It makes no constant for each wanted value, as their masks take memory by the square of their number."""
        if len(wanted) == 1:
            return self.equals(value, self.constant(kind, wanted[0]))
        members = frozenset(wanted)

        def of_leaf(leaf: Node) -> Node:
            if leaf.operation == "constant":
                return TRUE if leaf.data[1] in members else FALSE
            if leaf.operation == "input" and all(map(leaf.data.sets_apart, wanted)):
                return self.within(leaf.data, cells_at(leaf.data, wanted))
            return self.any(*(self.equals(leaf, self.constant(kind, one)) for one in wanted))

        return self.test(value, ("among", kind, members), of_leaf)

    def same(self, first: Node, second: Node) -> Node:
        if first is second:
            return TRUE
        if first.operation == "constant" or second.operation == "constant":
            return self.equals(second, first) if first.operation == "constant" else self.equals(first, second)
        pair = (first, second) if first.serial < second.serial else (second, first)
        if pair not in self._same:
            computed = (first.shape | second.shape) & COMPUTED
            self._same[pair] = self._same_computed(*pair) if computed else self._same_constant(*pair)
        return self._same[pair]

    def _same_constant(self, first: Node, second: Node) -> Node:
        shared = first.constants & second.constants
        if shared.bit_count() <= _MOST_COMPARED_ONE_BY_ONE:
            each = (self._constants[code] for code in cells_in(shared))
            return self.any(*(self.all(self.equals(first, one), self.equals(second, one)) for one in each))
        return self.same_leaf(first, second)

    def same_leaf(self, first: Node, second: Node) -> Node:
        """Both come to the very same constant or arithmetic, which takes no arithmetic to tell."""
        for value in (first, second):
            self.test(value, "numbered", self._number_leaf)
        bits = range(len(self._leaves).bit_length())
        return self.no(
            self.any(*(self.differ(self._bit(first, bit), self._bit(second, bit)) for bit in bits))
        )

    def _number_leaf(self, leaf: Node) -> Node:
        self._leaves[leaf] = len(self._leaves)
        return TRUE

    def _bit(self, value: Node, bit: int) -> Node:
        return self.test(value, ("bit", bit), lambda leaf: TRUE if self._leaves[leaf] >> bit & 1 else FALSE)

    def _same_computed(self, first: Node, second: Node) -> Node:
        if (first.shape | second.shape) & _ANY_KIND == KIND_BITS[Kind.TEXT]:
            whole, rest = (first, second) if first.operation == "if" else (second, first)
            if whole.operation == "if":
                return self.test(whole, ("same", rest), partial(self.same, rest))
            return self.hidden((first, second))
        if ((first.shape | second.shape) & _ANY_KIND).bit_count() == 1:
            return self._arithmetic(first, "=", second)
        kinds = [kind for kind, bit in KIND_BITS.items() if first.shape & second.shape & bit]
        pairs = [(self._narrowed(first, kind), self._narrowed(second, kind)) for kind in kinds]
        return self.any(*(self.all(one[0], other[0], self.same(one[1], other[1])) for one, other in pairs))

    def _narrowed(self, value: Node, kind: Kind) -> tuple[Node, Node]:
        """When a value of mixed kinds has this kind, and what it is then."""
        bit, filler = KIND_BITS[kind], self.blank(kind)
        return (
            self.test(value, ("is", kind), lambda leaf: TRUE if leaf.shape & bit else FALSE),
            self.map(value, ("as", kind), lambda leaf: leaf if leaf.shape & bit else filler),
        )

    def compare(self, left: Node, relation: Relation, right: Node) -> Node:
        if relation in ("=", "!="):
            return self.same(left, right) if relation == "=" else self.no(self.same(left, right))
        if right.operation == "constant":
            return self.test(left, (relation, right), lambda leaf: self._against(leaf, relation, right))
        if left.operation == "constant":
            return self.compare(right, MIRRORED[relation], left)
        if left.shape & KIND_BITS[Kind.TEXT] and right.operation == "unknown":
            return self._unknown_order(left, relation, right)
        if self.are_few(left, right) or left.shape & KIND_BITS[Kind.TEXT]:
            return self.test(right, (left, relation), lambda leaf: self.compare(left, relation, leaf))
        return self._arithmetic(left, relation, right)

    def are_few(self, *values: Node) -> bool:
        """Whether the values are constants, in few enough combinations to try them all."""
        cases = 1
        for value in values:
            cases *= value.constants.bit_count()
            if value.shape & COMPUTED or cases > MOST_CASES:
                return False
        return True

    def _against(self, leaf: Node, relation: Relation, constant: Node) -> Node:
        number = constant.data[1]
        if (
            relation != "="
            and constant.data[0] is Kind.TEXT
            and not (_is_named(leaf) and _is_named(constant))
        ):
            return self._unknown_order(leaf, relation, constant)
        if leaf.operation == "constant":
            return TRUE if RELATIONS[relation](leaf.data[1], number) else FALSE
        if leaf.operation == "input" and (cells := cells_where(leaf.data, relation, number)) is not None:
            return self.within(leaf.data, cells)
        if leaf.operation == "unknown":
            return self.hidden((leaf, constant))
        if leaf.data is WITH_OFFSET and relation == "=":
            seconds = self.constant(Kind.DATETIME, without_offset(Kind.DATETIME, number))
            return self.all(*map(self.equals, leaf.parts, (seconds, self.number(mark_of(number)))))
        self.scales.add(abs(number))
        if leaf.data == "held":
            # Rounding to 15 digits takes no value across a shorter constant.
            leaf = leaf.parts[0]
        return self._arithmetic(leaf, relation, constant)

    def _unknown_order(self, left: Node, relation: Relation, right: Node) -> Node:
        less = self.hidden(("<", left, right) if relation in ("<", ">=") else ("<", right, left))
        return less if relation in ("<", ">") else self.no(less)

    def _arithmetic(self, left: Node, relation: Relation, right: Node) -> Node:
        if {left.operation, right.operation} <= {"tally", "constant"}:
            pairs = [(left, right)] * (relation in ("<", ">=", "=")) + [(right, left)] * (
                relation in (">", "<=", "=")
            )
            apart = self.any(*(self._outvoted(*pair) for pair in pairs))
            return apart if relation in ("<", ">") else self.no(apart)
        if (left.shape | right.shape) & ROUNDED:
            left, right = self.as_held(left), self.as_held(right)
        if relation == "=":
            return self.node("=", (left, right), None, ARITHMETIC)
        less = self.node("<", (left, right) if relation in ("<", ">=") else (right, left), None, ARITHMETIC)
        return less if relation in ("<", ">") else self.no(less)


def _is_named(text: Node) -> bool:
    return text.operation == "constant" and isinstance(text.data[1], str)


def are_short(weights: Sequence[float]) -> bool:
    """Whether their sums need so few digits that the engine's are exact."""
    return all(abs(weight) < 1e6 and round(weight, 6) == weight for weight in weights)


def cells_at(variable: Quantity, numbers: Iterable[float]) -> int:
    """The cells of numbers that each have a cell to themselves."""
    digits = bytearray(b"0" * (len(variable.cuts) + 2))
    for number in numbers:
        if not (variable.whole and number % 1):
            digits[variable.cell_of(number)] = ord("1")
    return int(digits[::-1], 2)


def cells_where(variable: Quantity, relation: Relation, number: float) -> int | None:
    """The cells whose values stand in this relation to the number, if no cell is cut in two."""
    at_least, above = variable.beyond((number, False)), variable.beyond((number, True))
    if relation == "=":
        return None if at_least is None or above is None else at_least & ~above
    cells = at_least if relation in ("<", ">=") else above
    return None if cells is None else cells if relation[0] == ">" else ~cells & ~MISSING
