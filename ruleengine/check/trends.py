"""Formulas for a second record that has more of one input, and proofs that a value never falls with it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from copy import copy

from ruleengine.check.search.finder import Finder
from ruleengine.check.symbolic.logic import TRUE, Node, bottom_up, conjuncts, nodes_in
from ruleengine.check.symbolic.variables import Quantity, Variable

# Operations whose result never falls as an argument grows.
_RISING = frozenset(
    {
        "finish",
        "held",
        "floor",
        "ceil",
        "truncate",
        "as_date",
        "with_offset",
        "year",
        "sqrt",
        "ln",
        "exp",
        "min",
        "max",
    }
)
UP, DOWN = 1, -1


class Trends:
    """`twin` is the variable in the second record, where it is `more`. A truth counts as 0 or 1."""

    def __init__(self, finder: Finder, variable: Variable, twin: Variable, ranked: list[int]) -> None:
        """`ranked` are the variable's cells, from the least."""
        self._finder, self._values = finder, finder.space.values
        values = self._values
        self._twins = {variable: twin}
        self._later: dict[Node, Node] = {}
        self._proven: dict[tuple[Node, int], bool] = {}
        steps, upper = [], 0
        for cell in reversed(ranked):
            upper |= 1 << cell
            steps.append(values.any(values.within(variable, ~upper), values.within(twin, upper)))
        self._ordered = values.all(*steps)
        self._numbers = TRUE
        if isinstance(variable, Quantity) and isinstance(twin, Quantity):
            self._input: Node | None = values.input(variable)
            self._numbers = values.compare(self._input, "<", values.input(twin))
        else:
            self._input = None

    def later(self, root: Node) -> Node:
        """The same formula or value, for the second record."""
        later = self._later
        for node in bottom_up(root, later):
            parts = tuple(later[part] for part in node.parts)
            if node.operation == "in":
                variable, cells = node.data
                if variable.hidden:
                    self._twins.setdefault(variable, copy(variable))
                later[node] = self._values.within(self._twins.get(variable, variable), cells)
            elif node is self._input or (node.operation == "input" and node.data.hidden):
                later[node] = self._values.input(self._twins.setdefault(node.data, copy(node.data)))  # type: ignore[arg-type]
            else:
                later[node] = node if parts == node.parts else self._values.rebuilt(node, parts)
        return later[root]

    def with_more(self, formula: Node) -> Node:
        """The formula, for pairs of records of which the second has more."""
        exact = self._input in nodes_in(formula)
        return self._values.all(formula, self._ordered, self._numbers if exact else TRUE)

    def lemmas(self, formula: Node) -> Node:
        """Proven facts about the formula's comparisons, which save the solver from working through each sum."""
        values = self._values
        known: list[Node] = []
        for node in nodes_in(formula):
            if node.operation in ("<", "outvoted") and self.later(node) is not node:
                pair = node, self.later(node)
                known += (
                    values.no(values.unless(*pair[::way])) for way in (UP, DOWN) if self.goes(node, way)
                )
        return values.all(*known)

    def goes(self, node: Node, way: int) -> bool:
        """Whether it is proven never to move in the opposite direction."""
        if (node, way) not in self._proven:
            self._proven[node, way] = False
            # A long chain of updates is left to the solver.
            with suppress(RecursionError):
                self._proven[node, way] = self.later(node) is node or self._goes(node, way)
        return self._proven[node, way]

    def _goes(self, node: Node, way: int) -> bool:
        parts, name = node.parts, _name(node)
        if node.operation == "input":
            return way == UP and node is self._input
        if node.operation == "tally":
            return self._sum_goes([(node, way)])
        if node.operation in ("<", "outvoted"):
            return self._sum_goes([(parts[1], way), (parts[0], -way)])
        if node.operation == "if" and self.later(parts[0]) is parts[0]:
            return self.goes(parts[1], way) and self.goes(parts[2], way)
        if node.operation != "apply":
            return False
        if name == "sum":
            return self._sum_goes([(node, way)])
        if name == "product" and (votes := _votes_behind(node)):
            return all(self._sum_goes([(votes[0], way), (other, -way)]) for other in votes[1:])
        if name == "product":
            varying = [at for at, part in enumerate(parts) if part.operation != "constant"]
            negatives = sum(part.data[1] < 0 for part in parts if part.operation == "constant")
            scaled = len(varying) == 1 and not node.data[1][varying[0]]
            return scaled and self.goes(parts[varying[0]], way * (-1) ** negatives)
        if name == "negate":
            return self.goes(parts[0], -way)
        if name == "round":
            return all(self.later(digits) is digits for digits in parts[1:]) and self.goes(parts[0], way)
        return name in _RISING and all(self.goes(part, way) for part in parts)

    def _sum_goes(self, signed: list[tuple[Node, int]]) -> bool:
        """Whether a sum never falls. Bands rise only together, so the terms that move go to the solver."""
        terms: list[tuple[Node, int]] = []
        votes: list[tuple[Node, float]] = []
        for term, sign in self._moving_terms(signed):
            if term.operation == "tally":
                cast = zip(term.parts, term.data, strict=True)
                votes += ((holds, sign * weight) for holds, weight in cast if self.later(holds) is not holds)
            elif term.operation == "if" and all(part.operation == "constant" for part in term.parts[1:]):
                votes.append((term.parts[0], sign * (term.parts[1].data[1] - term.parts[2].data[1])))
            else:
                terms.append((term, sign))
        if not all(self.goes(term, sign) for term, sign in terms):
            return False
        scales = defaultdict(list)
        for vote in votes:
            scales[frozenset(part for part in conjuncts(vote[0]) if self.later(part) is part)].append(vote)
        return all(map(self._tally_rises, scales.values())) or self._tally_rises(votes)

    def _tally_rises(self, votes: list[tuple[Node, float]]) -> bool:
        values = self._values
        now, then = values.tally(votes), values.tally((self.later(holds), weight) for holds, weight in votes)
        return self._finder.is_impossible(self.with_more(values.node("outvoted", (then, now))))

    def _moving_terms(self, waiting: list[tuple[Node, int]]) -> Iterator[tuple[Node, int]]:
        while waiting:
            node, sign = waiting.pop()
            if self.later(node) is node:
                continue
            if _name(node) == "sum":
                minus = zip(node.parts, node.data[1], strict=True)
                waiting += ((part, -sign if subtracted else sign) for part, subtracted in minus)
            else:
                yield node, sign


def _name(node: Node) -> object:
    if node.operation != "apply":
        return None
    return node.data[0] if isinstance(node.data, tuple) else getattr(node.data, "name", node.data)


def _votes_behind(share: Node) -> list[Node]:
    """If it is exp(a - m) / (exp(a - m) + exp(b - m) + …), as the probability of a vote is: a, b and so on."""

    def bare(node: Node) -> Node:
        return bare(node.parts[0]) if _name(node) in ("held", "finish") else node

    if share.data[1] != (False, True):
        return []
    own, total = map(bare, share.parts)
    odds = [*map(bare, total.parts)] if _name(total) == "sum" and not any(total.data[1]) else []
    if own not in odds or any(_name(each) != "exp" for each in odds):
        return []
    gaps = [bare(each.parts[0]) for each in (own, *(each for each in odds if each is not own))]
    if any(_name(gap) != "sum" or gap.data[1] != (False, True) for gap in gaps):
        return []
    return [gap.parts[0] for gap in gaps] if len({gap.parts[1] for gap in gaps}) == 1 else []
