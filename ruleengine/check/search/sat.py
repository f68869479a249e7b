"""Formulas as pure logic, with each arithmetic comparison as a free boolean.

The solver keeps its clauses, and what it has learned, from one question to the next, which makes each one cheap.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import count, pairwise, product, zip_longest
from time import monotonic
from typing import Any

from pycryptosat import Solver

from ruleengine.check.limits import TOO_HARD, Clock, Undecided
from ruleengine.check.symbolic.logic import FALSE, TRUE, Node, bottom_up
from ruleengine.check.symbolic.values import are_short
from ruleengine.check.symbolic.variables import MISSING, Variable, decimals, runs_in

_FEW_TERMS, _MOST_CLUTTER = 1500, 4
_CONFLICTS_BETWEEN_TICKS = 2000
_YES, _NO = 1, -1


def _truths_under(node: Node) -> tuple[Node, ...]:
    if node.operation == "outvoted" and all(are_short(tally.data) for tally in node.parts):
        return tuple(holds for tally in node.parts for holds in tally.parts)
    return node.parts if node.operation in ("and", "not") else ()


class Sat:
    """A literal is a number, and its negative is its negation."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._solver = clock, Solver()
        self._solver.add_clause([_YES])
        # The truth of each literal in the latest answer.
        self._model: Sequence[bool | None] = ()
        self._fresh = count(_YES + 1).__next__
        self._literals = {TRUE: _YES, FALSE: _NO}
        self._largest = 0
        # For each variable: a literal for "it is missing", then one for "it is in cell k or later" from k = 2.
        self._ladders: dict[Variable, list[int]] = {}
        self._totals: dict[tuple[Node, int, int], list[int]] = {}

    @property
    def is_large(self) -> bool:
        return self._largest > _FEW_TERMS

    @property
    def is_cluttered(self) -> bool:
        """Whether the solver holds far more clauses than any one question needed, which slows every answer."""
        return len(self._literals) > _MOST_CLUTTER * max(self._largest, _FEW_TERMS)

    def can_hold(self, formula: Node) -> bool:
        before = len(self._literals)
        literal = self._literal(formula)
        self._largest = max(self._largest, len(self._literals) - before)
        # The solver takes no assumption about a literal that is in no clause.
        self._solver.add_clause([literal, -literal])
        end = monotonic() + self._clock.patience
        while monotonic() < end:
            self._clock.tick()
            answer, self._model = self._solver.solve([literal], confl_limit=_CONFLICTS_BETWEEN_TICKS)
            if answer is not None:
                return bool(answer)
        raise Undecided(TOO_HARD)

    def solve(self, formula: Node) -> dict[Variable, Any] | None:
        """Values that meet the formula, but for its arithmetic."""
        if not self.can_hold(formula):
            return None
        model = self._model

        def is_false(literal: int) -> bool:
            return literal >= len(model) or not model[literal]

        cells = {
            variable: bisect_left(ladder, True, lo=1, key=is_false) if is_false(ladder[0]) else 0
            for variable, ladder in self._ladders.items()
        }
        return {variable: variable.usual(cell) for variable, cell in cells.items()}

    def _literal(self, root: Node) -> int:
        literals = self._literals
        for node in bottom_up(root, literals, _truths_under):
            if node.operation == "not":
                literals[node] = -literals[node.parts[0]]
            elif node.operation == "and":
                literals[node] = self._all([literals[part] for part in node.parts])
            elif node.operation == "in":
                literals[node] = self._within(*node.data)
            else:
                literals[node] = self._outvoted(*node.parts) if _truths_under(node) else self._fresh()
        return literals[root]

    def _all(self, parts: Sequence[int]) -> int:
        if len(parts) == 1:
            return parts[0]
        whole, add = self._fresh(), self._solver.add_clause
        for part in parts:
            add((-whole, part))
        add([whole, *[-part for part in parts]])
        return whole

    def _within(self, variable: Variable, cells: int) -> int:
        if variable not in self._ladders:
            ladder = self._ladders[variable] = [self._fresh() for _ in variable.choices]
            self._solver.add_clauses([[lower, -higher] for lower, higher in pairwise(ladder[1:])])
            self._solver.add_clause([self._within(variable, variable.domain)])
        missing, *steps = self._ladders[variable]
        reaches = [_YES, *steps, _NO]
        outside = self._all(
            [-self._all([reaches[start - 1], -reaches[stop - 1]]) for start, stop in runs_in(cells)]
        )
        return -self._all([-missing, outside]) if cells & MISSING else self._all([-missing, -outside])

    def _outvoted(self, own: Node, other: Node) -> int:
        scale = 10 ** max(map(decimals, own.data + other.data))
        # A negative weight becomes a positive one for the rule not holding, plus a constant for the other side.
        starts = (sum(round(-w * scale) for w in tally.data if w < 0) for tally in (other, own))
        totals = (self._total(tally, scale, start) for tally, start in zip((own, other), starts, strict=True))
        less = _NO
        for mine, theirs in zip_longest(*totals, fillvalue=_NO):
            less = self._most(-mine, theirs, less)
        return less

    def _total(self, tally: Node, scale: int, start: int) -> list[int]:
        """The binary digits of a tally, from the lowest."""
        if (tally, scale, start) not in self._totals:
            columns: dict[int, deque[int]] = defaultdict(deque)
            votes = zip(map(self._literals.__getitem__, tally.parts), tally.data, strict=True)
            for literal, weight in (*((holds, round(w * scale)) for holds, w in votes), (_YES, start)):
                for place in range(weight.bit_length()):
                    if abs(weight) >> place & 1:
                        columns[place].append(literal if weight > 0 else -literal)
            digits = self._totals[tally, scale, start] = []
            while columns:
                column = columns.pop(len(digits), deque([_NO]))
                while len(column) > 1:
                    three = [column.popleft() if column else _NO for _ in range(3)]
                    column.append(self._odd(*three))
                    columns[len(digits) + 1].append(self._most(*three))
                digits.append(column[0])
        return self._totals[tally, scale, start]

    def _most(self, *three: int) -> int:
        most, add = self._fresh(), self._solver.add_clause
        for one, other in pairwise((*three, three[0])):
            add((-one, -other, most))
            add((one, other, -most))
        return most

    def _odd(self, first: int, second: int, third: int) -> int:
        odd = self._fresh()
        for a, b, c in product((1, -1), repeat=3):
            self._solver.add_clause((-a * first, -b * second, -c * third, a * b * c * odd))
        return odd
