"""What a value of the core becomes: formulas that say when it is not null, and what it is then."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property

from ruleengine.check.symbolic.logic import FALSE, TRUE, Node
from ruleengine.check.symbolic.values import Values

# A list: each value that it may hold, in order, with when it does. A value may come more than once.
Items = tuple[tuple[Node, Node], ...]


class Term:
    """`value` and `items` mean nothing where it is not `known`."""

    __slots__ = ("_value", "items", "known", "ladder", "rivals")

    def __init__(self, known: Node, value: Node | Callable[[], Node], items: Items = ()) -> None:
        self.known, self._value, self.items = known, value, items
        self.ladder: Ladder | None = None
        # For the greatest of some tallies: each, with when it counts.
        self.rivals: Items = ()

    @property
    def value(self) -> Node:
        if not isinstance(self._value, Node):
            self._value = self._value()
        return self._value


def identity(term: Term) -> Hashable:
    return term.known, term.value, term.items


class Ladder:
    """A number given by rungs, each a level and a formula: the level of the first whose formula holds.

    `some` is when any holds, and `otherwise` is the number where none does. Levels never go down, so the place of
    a winning rule can be compared in this form with no arithmetic.
    """

    def __init__(
        self,
        values: Values,
        rungs: Sequence[tuple[float, Node]],
        some: Node | None = None,
        otherwise: float | None = None,
    ) -> None:
        self._values, self.otherwise = values, otherwise
        self.rungs = [rung for rung in rungs if rung[1] is not FALSE]
        self.levels = [level for level, _ in self.rungs]
        self.some = some or values.some([formula for _, formula in self.rungs])

    def term(self) -> Term:
        values = self._values
        term = Term(
            self.some if self.otherwise is None else TRUE, lambda: self.pick(values.number, values.choose)
        )
        term.ladder = self
        return term

    def pick(
        self, at_level: Callable[[float], Node | None], choose: Callable[[Node, Node, Node], Node]
    ) -> Node:
        """A value or a formula for each level, or None where any will do."""
        options = [(formula, one) for level, formula in self.rungs if (one := at_level(level))]
        spare = None if self.otherwise is None else at_level(self.otherwise)
        if not options:
            return spare or self._values.number(0.0)
        first = self._values.first_of(options, choose)
        return choose(self.some, first, spare) if spare else first

    @cached_property
    def _none_before(self) -> list[Node]:
        chain = [TRUE]
        for _, formula in self.rungs:
            chain.append(self._values.unless(chain[-1], formula))
        return chain

    def below(self, level: float, inclusive: bool) -> Node:
        if self.otherwise is not None and (self.otherwise < level or (inclusive and self.otherwise == level)):
            return TRUE
        end = (bisect_right if inclusive else bisect_left)(self.levels, level)
        return self.some if end == len(self.rungs) else self._values.no(self._none_before[end])

    def at(self, level: float) -> Node:
        values, start = self._values, bisect_left(self.levels, level)
        own = values.any(*(formula for _, formula in self.rungs[start : bisect_right(self.levels, level)]))
        reached = values.all(own, self._none_before[start])
        return values.any(reached, values.no(self.some)) if level == self.otherwise else reached

    def every_rung(self) -> list[tuple[float, Node]]:
        spare = [] if self.otherwise is None else [(self.otherwise, self._values.no(self.some))]
        return self.rungs + spare

    def is_lower(self, other: Ladder) -> Node:
        """When this ladder's level is below the other's: going up, one of its rungs is the first to hold."""
        values = self._values
        theirs = [(level, 0, formula) for level, formula in other.every_rung()]
        turns = sorted(
            [*theirs, *((level, 1, f) for level, f in self.every_rung())], key=lambda turn: turn[:2]
        )
        options = [(formula, TRUE if own else FALSE) for _, own, formula in turns]
        return values.first_of([*options, (TRUE, FALSE)], values.either)


def has_member(values: Values, items: Items, value: Node) -> Node:
    return values.any(*(values.all(held, values.same(one, value)) for held, one in items))


def same_members(values: Values, first: Items, second: Items) -> Node:
    candidates = dict.fromkeys(value for _, value in (*first, *second))
    pairs = ((has_member(values, first, value), has_member(values, second, value)) for value in candidates)
    return values.no(values.any(*(values.differ(*pair) for pair in pairs)))


def additions(values: Values, items: Items) -> list[Node]:
    """When each item is the first of its value in a list."""
    added: list[Node] = []
    constants: dict[Node, Node] = {}
    others: dict[Node, Node] = {}
    for held, value in items:
        own = constants if value.operation == "constant" else others
        rivals = others if own is constants else constants | others
        repeats = (values.all(earlier, values.same(value, rival)) for rival, earlier in rivals.items())
        added.append(values.unless(held, values.any(own.get(value, FALSE), *repeats)))
        own[value] = values.any(own.get(value, FALSE), held)
    return added
