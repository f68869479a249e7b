"""Formulas with their arithmetic, which the solver takes as exact."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

import z3

from ruleengine.check.limits import TOO_HARD, Clock, Undecided
from ruleengine.check.symbolic.formulas import MOST_MULTIPLIED_OUT
from ruleengine.check.symbolic.logic import FALSE, TRUE, Node, bottom_up
from ruleengine.check.symbolic.values import ROUNDED
from ruleengine.check.symbolic.variables import MISSING, Quantity, Variable, cells_in, runs_in
from ruleengine.language.arithmetic import MissingPrimitiveError, Numbers
from ruleengine.language.functions import FINISH

_ROUNDING, _LARGEST_EXPONENT = "1/100000000000000", 308


def _choose(test: Any, chosen: Any, otherwise: Any) -> Any:
    """Proofs cover neither undefined results, which other formulas rule out, nor numbers of over 15 digits."""
    if otherwise is math.inf:
        return chosen
    too_long = z3.is_ge(test) and z3.is_rational_value(test.arg(1)) and test.arg(1).as_fraction() >= 10**15
    return otherwise if too_long else z3.If(test, chosen, otherwise)


class Smt:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        # A context of its own lets a call run in any thread.
        self._context = context = z3.Context()
        self._solver = z3.SimpleSolver(ctx=context)
        # Signals are for Python to handle, and only its main thread may set them.
        self._solver.set("ctrl_c", False)
        self._timeout = math.inf
        self._terms: dict[Node, Any] = {TRUE: z3.BoolVal(True, context), FALSE: z3.BoolVal(False, context)}
        # For each node, the bitmask of the side conditions that its term needs.
        self._needs = {TRUE: 0, FALSE: 0}
        self._sides: list[Any] = []
        self._fresh_needs = 0
        self._variables: dict[Variable, tuple[Any, Any, int]] = {}
        self._bounds: dict[tuple[Variable, int], Any] = {}
        # The solver's arithmetic is exact, so nothing is rounded and nothing overflows.
        self._numbers = Numbers(
            floor=lambda value: z3.ToReal(z3.ToInt(self._real(value))),
            smaller=lambda first, second: z3.If(self._real(first) <= second, first, second),
            larger=lambda first, second: z3.If(self._real(first) >= second, first, second),
            choose=_choose,
            nearest_whole=lambda value: value,
            unit=lambda scale: 1,
            finite=lambda value: value,
            sqrt=self._root,
            power=self._power,
            exp=lambda exponent: self._power(math.e, exponent),
            ln=self._logarithm,
        )

    def solve(
        self, formula: Node, places: int | None = None, patience: float = math.inf
    ) -> dict[Variable, Any] | None:
        """Values for the formula's variables that meet it. `places` bounds the decimals of numbers."""
        term, needs = self._term(formula), self._needs[formula]
        variables = {variable: own for variable, own in self._variables.items() if needs & own[2]}
        demands = [term, *(self._sides[side] for side in cells_in(needs))]
        if places is not None:
            loose = (own[0] for v, own in variables.items() if isinstance(v, Quantity) and not v.whole)
            demands += [z3.IsInt(number * 10**places) for number in loose]
        solver = self._solver
        solver.push()
        try:
            solver.add(self._all(demands))
            if not self._is_satisfiable(patience):
                return None
            model = solver.model()
            return {variable: self._read(model, variable, *own[:2]) for variable, own in variables.items()}
        finally:
            solver.pop()

    def _is_satisfiable(self, patience: float) -> bool:
        self._clock.tick()
        seconds = max(0.0, min(self._clock.left, self._clock.patience, patience))
        if not math.isclose(seconds, self._timeout, abs_tol=0.02):
            self._timeout = seconds
            self._solver.set("timeout", int(min(seconds * 1000 + 1, 2**31)))
        answer = self._solver.check()
        if answer == z3.unknown:
            self._clock.tick()
            raise Undecided(TOO_HARD)
        return bool(answer == z3.sat)

    # These two skip the checks of z3's own wrappers, which cost more than solving does.

    def _all(self, terms: Sequence[Any]) -> Any:
        parts = (z3.Ast * len(terms))(*[term.ast for term in terms])
        return z3.BoolRef(z3.Z3_mk_and(self._context.ref(), len(terms), parts), self._context)

    def _no(self, term: Any) -> Any:
        return z3.BoolRef(z3.Z3_mk_not(self._context.ref(), term.ast), self._context)

    def _read(self, model: Any, variable: Variable, term: Any, missing: Any) -> Any:
        found = model.eval(term, model_completion=True)
        exact = (found.approx(30) if z3.is_algebraic_value(found) else found).as_fraction()
        if z3.is_true(model.eval(missing, model_completion=True)):
            return None
        if not isinstance(variable, Quantity):
            return variable.usual(max(1, min(math.floor(exact), len(variable.choices))))
        number = float(max(min(exact, 10**300), -(10**300)))
        # The nearest float may be an edge that the exact number lies beyond, or short of.
        for side in (-1, 1):
            if (exact - Fraction(repr(number))) * side > 0 and (number, side > 0) in variable.edges:
                return math.nextafter(number, side * math.inf)
        return number

    def _term(self, root: Node) -> Any:
        terms, needs = self._terms, self._needs
        for node in bottom_up(root, terms):
            self._clock.tick()
            self._fresh_needs = 0
            terms[node] = self._translate(node, [terms[part] for part in node.parts])
            needed = self._fresh_needs
            for part in node.parts:
                needed |= needs[part]
            needs[node] = needed
        return terms[root]

    def _translate(self, node: Node, parts: list[Any]) -> Any:
        match node.operation:
            case "and":
                return self._all(parts)
            case "not":
                return self._no(parts[0])
            case "in":
                self._variable(node.data[0])
                return self._within(*node.data)
            case "<" | "outvoted":
                return parts[0] < parts[1]
            case "=":
                return parts[0] == parts[1]
            case "if":
                return z3.If(*parts)
            case "constant":
                return self._real(node.data[1])
            case "tally":
                zero = self._real(0.0)
                votes = zip(parts, map(self._real, node.data), strict=True)
                return z3.Sum(zero, *(z3.If(holds, weight, zero) for holds, weight in votes))
            case "input":
                return self._variable(node.data)
        return self._applied(node, parts)

    def _real(self, number: Any) -> Any:
        """The decimal that a float is written as. A term stays as it is."""
        return number if z3.is_expr(number) else z3.RealVal(str(Fraction(repr(number))), self._context)

    def _require(self, side: Any) -> int:
        self._sides.append(side)
        self._fresh_needs |= 1 << len(self._sides) - 1
        return 1 << len(self._sides) - 1

    def _variable(self, variable: Variable) -> Any:
        """A quantity is its number. Any other variable is a number whose whole part is its cell."""
        if variable not in self._variables:
            term = z3.FreshReal(ctx=self._context)
            if isinstance(variable, Quantity) and variable.places is not None:
                steps = z3.ToReal(z3.FreshInt(ctx=self._context))
                term = steps / 10**variable.places if variable.places else steps
            missing = z3.FreshBool(ctx=self._context)
            self._variables[variable] = term, missing, 0
            self._variables[variable] = term, missing, self._require(self._within(variable, variable.domain))
        term, _, domain = self._variables[variable]
        self._fresh_needs |= domain
        return term

    def _from_cell(self, variable: Variable, cell: int) -> Any:
        """A given value lies in this cell or a later one. The cell is neither the first nor past the last."""
        if (variable, cell) not in self._bounds:
            number, above = variable.edges[cell - 2] if isinstance(variable, Quantity) else (cell, False)
            term, edge = self._variables[variable][0], self._real(number)
            self._bounds[variable, cell] = term > edge if above else term >= edge
        return self._bounds[variable, cell]

    def _within(self, variable: Variable, cells: int) -> Any:
        runs = []
        for start, stop in runs_in(cells):
            ends = [self._from_cell(variable, start)] if start > 1 else []
            ends += [self._no(self._from_cell(variable, stop))] if stop <= len(variable.choices) else []
            runs.append(ends[0] if len(ends) == 1 else self._all(ends))
        inside = runs[0] if len(runs) == 1 else self._no(self._all([self._no(run) for run in runs]))
        present = self._no(self._variables[variable][1])
        if cells & MISSING:
            return self._no(self._all([present, self._no(inside)]))
        return self._all([present, inside])

    def _applied(self, node: Node, parts: list[Any]) -> Any:
        if node.data == "held":
            return self._held(node.parts[0], parts[0])
        if isinstance(node.data, tuple):
            total, *rest = map(self._as_written, node.parts, parts)
            for part, inverse in zip(rest, node.data[1][1:], strict=True):
                if node.data[0] == "sum":
                    total = total - part if inverse else total + part
                else:
                    total = total / part if inverse else total * part
            return total
        try:
            return parts[0] if node.data is FINISH else z3.simplify(node.data.apply(self._numbers, *parts))
        except MissingPrimitiveError:
            return z3.FreshReal(ctx=self._context)

    def _as_written(self, node: Node, term: Any) -> Any:
        """A quotient of constants, such as `1 / 3`, arrives as the nearest float."""
        if node.operation == "constant" and node.shape & ROUNDED:
            quotient = Fraction(node.data[1]).limit_denominator(10**4)
            if float(quotient) == node.data[1]:
                return z3.RealVal(str(quotient), self._context)
        return term

    # Each of these gives a new unknown, with what is known of it.

    def _held(self, held: Node, exact: Any) -> Any:
        result = z3.FreshReal(ctx=self._context)
        terms = held.parts if isinstance(held.data, tuple) and held.data[0] == "sum" else (held,)
        size = sum(abs(self._terms[term]) for term in terms) + 1
        self._require(abs(result - exact) <= size * z3.RealVal(_ROUNDING, self._context))
        return result

    def _root(self, square: Any) -> Any:
        result = z3.FreshReal(ctx=self._context)
        self._require(z3.Implies(square >= 0, z3.And(result >= 0, result * result == square)))
        return result

    def _logarithm(self, value: Any) -> Any:
        result = z3.FreshReal(ctx=self._context)
        self._require(z3.Implies(value > 0, z3.And((result > 0) == (value > 1), (result < 0) == (value < 1))))
        return result

    def _power(self, base: Any, exponent: Any) -> Any:
        base, exponent = self._real(base), z3.simplify(self._real(exponent))
        if z3.is_rational_value(exponent) and exponent.denominator_as_long() == 1:
            times = exponent.numerator_as_long()
            if abs(times) <= (_LARGEST_EXPONENT if z3.is_rational_value(base) else MOST_MULTIPLIED_OUT):
                raised = reduce(lambda total, _: total * base, range(abs(times)), self._real(1))
                return 1 / raised if times < 0 else raised
        result = z3.FreshReal(ctx=self._context)
        grows = z3.And((result > 1) == ((base > 1) == (exponent > 0)), result != 1)
        even = z3.Or(base == 1, exponent == 0)
        self._require(z3.Implies(base > 0, z3.And(result > 0, z3.If(even, result == 1, grows))))
        return result


class LastBitSmt(Smt):
    """A number may also be the float next to it, as 0.1 + 0.2 is to 0.3 in a computed column.

    A test of the number itself sees that last bit, while arithmetic tidies it away.
    """

    def __init__(self, clock: Clock) -> None:
        super().__init__(clock)
        self._is_moved: dict[Variable, Any] = defaultdict(lambda: z3.FreshBool(ctx=self._context))
        self._upwards: dict[Variable, Any] = defaultdict(lambda: z3.FreshBool(ctx=self._context))

    def _leans(self, variable: Variable, *, up: bool) -> Any:
        if not isinstance(variable, Quantity) or variable.places is not None:
            return self._terms[FALSE]
        way = self._upwards[variable] if up else self._no(self._upwards[variable])
        return self._all([self._is_moved[variable], way, self._variables[variable][0] != 0])

    def _from_cell(self, variable: Variable, cell: int) -> Any:
        if (variable, cell) not in self._bounds and isinstance(variable, Quantity):
            number, above = variable.edges[cell - 2]
            term, edge = self._variables[variable][0], self._real(number)
            from_edge = self._leans(variable, up=True) if above else self._no(self._leans(variable, up=False))
            self._bounds[variable, cell] = z3.If(from_edge, term >= edge, term > edge)
        return super()._from_cell(variable, cell)

    def _translate(self, node: Node, parts: list[Any]) -> Any:
        exact = super()._translate(node, parts)
        if node.operation not in ("<", "=") or any(part.operation != "input" for part in node.parts):
            return exact
        left, right = (
            z3.If(self._leans(part.data, up=True), 1, z3.If(self._leans(part.data, up=False), -1, 0))
            for part in node.parts
        )
        return z3.If(parts[0] == parts[1], left < right if node.operation == "<" else left == right, exact)

    def _read(self, model: Any, variable: Variable, term: Any, missing: Any) -> Any:
        number = super()._read(model, variable, term, missing)
        for up, towards in ((True, math.inf), (False, -math.inf)) if number else ():
            if z3.is_true(model.eval(self._leans(variable, up=up), model_completion=True)):
                return math.nextafter(number, towards)
        return number
