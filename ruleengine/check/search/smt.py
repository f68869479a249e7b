"""Formulas in z3's terms. Only questions that intervals and samples leave open come here."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

import z3

from ruleengine.check.limits import Clock, Undecided
from ruleengine.check.symbolic.conditions import whole_exponent
from ruleengine.check.symbolic.logic import FALSE, ROUGH, TRUE, Node, bottom_up
from ruleengine.check.symbolic.variables import MISSING, Quantity, Variable, cells_in
from ruleengine.plan.operators import OPERATIONS, Numbers

TOO_HARD = "the solver could not settle its arithmetic"
# One hard question must leave time for the others.
_SHARE_OF_THE_LIMIT, _LEAST_SECONDS = 0.25, 1.0
_ROUNDING = "1/100000000000000"


class Smt:
    """It has a context of its own, so each call can run in any thread."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._context = context = z3.Context()
        self._solver = self._new_solver()
        self._timeout = math.inf
        # Each node's term, and the bitmask of the side conditions that it needs.
        self._terms: dict[Node, Any] = {TRUE: z3.BoolVal(True, context), FALSE: z3.BoolVal(False, context)}
        self._needs = {TRUE: 0, FALSE: 0}
        self._sides: list[Any] = []
        self._fresh_needs = 0
        self._variables: dict[Variable, tuple[Any, Any, int]] = {}
        self._bounds: dict[tuple[Variable, int], Any] = {}
        self._numbers = Numbers(
            floor=lambda value: z3.ToReal(z3.ToInt(value)),
            smaller=lambda first, second: z3.If(first <= second, first, second),
            larger=lambda first, second: z3.If(first >= second, first, second),
            choose=z3.If,
            **dict.fromkeys(("nearest_whole", "sqrt", "power", "unit", "finite"), NotImplemented),
        )

    def _new_solver(self) -> Any:
        solver = z3.SimpleSolver(ctx=self._context)
        # Signals are for Python to handle, and only its main thread may set them.
        solver.set("ctrl_c", False)
        return solver

    def solve(self, formula: Node, places: int | None = None) -> dict[Variable, Any] | None:
        """Values for the formula's variables that meet it. `places` bounds the decimals of numbers."""
        term, needs = self._term(formula), self._needs[formula]
        variables = {variable: own for variable, own in self._variables.items() if needs & own[2]}
        demands = [term, *(self._sides[side] for side in cells_in(needs))]
        if places is not None:
            loose = (own[0] for v, own in variables.items() if isinstance(v, Quantity) and not v.whole)
            demands += [z3.IsInt(number * 10**places) for number in loose]
        self._clock.tick()
        seconds = min(self._clock.left, max(self._clock.limit * _SHARE_OF_THE_LIMIT, _LEAST_SECONDS))
        solver = self._solver
        if seconds < self._timeout:
            self._timeout = seconds
            solver.set("timeout", int(min(seconds * 1000 + 1, 2**31)))
        solver.push()
        try:
            z3.Z3_solver_assert(self._context.ref(), solver.solver, self._all(demands).as_ast())
            answer = solver.check()
            if answer == z3.unknown:
                self._clock.tick()
                raise Undecided(TOO_HARD)
            if answer == z3.unsat:
                return None
            model = solver.model()
            return {variable: self._read(model, variable, *own[:2]) for variable, own in variables.items()}
        finally:
            solver.pop()

    def _read(self, model: Any, variable: Variable, term: Any, missing: Any) -> Any:
        found = model.eval(term, model_completion=True)
        exact = (found.approx(30) if z3.is_algebraic_value(found) else found).as_fraction()
        if not isinstance(variable, Quantity):
            return variable.usual(math.floor(exact))
        if z3.is_true(model.eval(missing, model_completion=True)):
            return None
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

    def _all(self, terms: Sequence[Any]) -> Any:
        """As `z3.And`, without its checks, which cost more than solving."""
        parts = (z3.Ast * len(terms))(*[term.ast for term in terms])
        return z3.BoolRef(z3.Z3_mk_and(self._context.ref(), len(terms), parts), self._context)

    def _no(self, term: Any) -> Any:
        return z3.BoolRef(z3.Z3_mk_not(self._context.ref(), term.ast), self._context)

    def _translate(self, node: Node, parts: list[Any]) -> Any:
        match node.operation:
            case "and":
                return self._all(parts)
            case "not":
                return self._no(parts[0])
            case "in":
                self._variable(node.data[0])
                return self._within(*node.data)
            case "<":
                return parts[0] < parts[1]
            case "=":
                return parts[0] == parts[1]
            case "if":
                return z3.If(*parts)
            case "constant":
                return self._real(node.data[1])
            case "input":
                return self._variable(node.data)
        return self._applied(node, parts)

    def _real(self, number: float) -> Any:
        """The decimal that the number is written as."""
        return z3.RealVal(str(Fraction(repr(number))), self._context)

    def _require(self, side: Any) -> int:
        self._sides.append(side)
        self._fresh_needs |= 1 << len(self._sides) - 1
        return 1 << len(self._sides) - 1

    def _variable(self, variable: Variable) -> Any:
        """A quantity is its number. Any other variable is a number whose whole part is its cell."""
        if variable not in self._variables:
            whole = isinstance(variable, Quantity) and variable.whole
            term = z3.ToReal(z3.FreshInt(ctx=self._context)) if whole else z3.FreshReal(ctx=self._context)
            missing = z3.FreshBool(ctx=self._context)
            self._variables[variable] = term, missing, 0
            self._variables[variable] = term, missing, self._require(self._within(variable, variable.domain))
        term, _, domain = self._variables[variable]
        self._fresh_needs |= domain
        return term

    def _from_cell(self, variable: Variable, cell: int) -> Any:
        if (variable, cell) not in self._bounds:
            number, above = variable.edges[cell - 2] if isinstance(variable, Quantity) else (cell, False)
            term, edge = self._variables[variable][0], self._real(number)
            self._bounds[variable, cell] = term > edge if above else term >= edge
        return self._bounds[variable, cell]

    def _within(self, variable: Variable, cells: int) -> Any:
        numeric = isinstance(variable, Quantity)
        given = cells & ~MISSING if numeric else cells
        runs = []
        for start, stop in zip(cells_in(given & ~(given << 1)), cells_in(~given & given << 1), strict=True):
            low = [] if numeric and start == 1 else [self._from_cell(variable, start)]
            high = (
                []
                if numeric and stop > len(variable.choices)
                else [self._no(self._from_cell(variable, stop))]
            )
            runs.append(self._no(self._all([*low, *high])))
        outside = self._all(runs)
        if not numeric:
            return self._no(outside)
        present = self._no(self._variables[variable][1])
        if cells & MISSING:
            return self._no(self._all([present, outside]))
        return self._all([present, self._no(outside)])

    def _applied(self, node: Node, parts: list[Any]) -> Any:
        operation, first = node.data, parts[0]
        if isinstance(operation, tuple):
            for part, inverse in zip(parts[1:], operation[1][1:], strict=True):
                if operation[0] == "sum":
                    first = first - part if inverse else first + part
                else:
                    first = first / part if inverse else first * part
            return first
        if operation == "finish":
            return first
        if operation == "date":
            return self._numbers.floor(first)
        if operation == "round" and (len(parts) == 1 or node.parts[1].operation == "constant"):
            digits = max(-308, min(308, math.floor(node.parts[1].data[1]))) if parts[1:] else 0
            unit = z3.RealVal(str(Fraction(10) ** digits), self._context)
            size = self._numbers.floor(abs(first) * unit + self._real(0.5)) / unit
            return z3.If(first < 0, -size, size)
        if operation == "power" and (times := whole_exponent(node.parts[1])) is not None:
            raised = reduce(lambda total, _: total * first, range(abs(times)), self._real(1))
            return 1 / raised if times < 0 else raised
        if operation in ("held", "sqrt", "power", "round"):
            return self._bounded(node, first)
        return OPERATIONS[operation.split()[0]].apply(self._numbers, *parts)

    def _bounded(self, node: Node, argument: Any) -> Any:
        """A new unknown, with what is known of it."""
        result = z3.FreshReal(ctx=self._context)
        if node.data == "held":
            self._require(
                abs(result - argument) <= (abs(argument) + 1) * z3.RealVal(_ROUNDING, self._context)
            )
        elif node.data == "sqrt":
            self._require(z3.Implies(argument >= 0, z3.And(result >= 0, result * result == argument)))
        elif node.data == "power" and node.traits & ROUGH:
            exponent = self._terms[node.parts[1]]
            grows = z3.And((result > 1) == ((argument > 1) == (exponent > 0)), result != 1)
            even = z3.Or(argument == 1, exponent == 0)
            self._require(z3.Implies(argument > 0, z3.And(result > 0, z3.If(even, result == 1, grows))))
        return result
