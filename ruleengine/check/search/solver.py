"""What both uses of z3 share: a context of its own, so that a call can run in any thread, and the clock."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import z3

from ruleengine.check.limits import Clock, Undecided
from ruleengine.check.symbolic.logic import FALSE, TRUE, Node
from ruleengine.check.symbolic.variables import MISSING, Variable, cells_in

TOO_HARD = "the solver could not settle it in its share of the time"


class Solver:
    def __init__(self, clock: Clock, logic: str | None) -> None:
        self._clock = clock
        self._context = context = z3.Context()
        self._solver = z3.SolverFor(logic, ctx=context) if logic else z3.SimpleSolver(ctx=context)
        # Signals are for Python to handle, and only its main thread may set them.
        self._solver.set("ctrl_c", False)
        self._timeout = math.inf
        self._terms: dict[Node, Any] = {TRUE: z3.BoolVal(True, context), FALSE: z3.BoolVal(False, context)}

    def _is_satisfiable(self, *assumptions: Any, patience: float = math.inf) -> bool:
        self._clock.tick()
        seconds = max(0.0, min(self._clock.left, self._clock.patience, patience))
        if not math.isclose(seconds, self._timeout, abs_tol=0.02):
            self._timeout = seconds
            self._solver.set("timeout", int(min(seconds * 1000 + 1, 2**31)))
        answer = self._solver.check(*assumptions)
        if answer == z3.unknown:
            self._clock.tick()
            raise Undecided(TOO_HARD)
        return bool(answer == z3.sat)

    # These three skip the checks of z3's own wrappers, which cost more than solving does.

    def _all(self, terms: Sequence[Any]) -> Any:
        parts = (z3.Ast * len(terms))(*[term.ast for term in terms])
        return z3.BoolRef(z3.Z3_mk_and(self._context.ref(), len(terms), parts), self._context)

    def _no(self, term: Any) -> Any:
        return z3.BoolRef(z3.Z3_mk_not(self._context.ref(), term.ast), self._context)

    def _assert(self, term: Any) -> None:
        z3.Z3_solver_assert(self._context.ref(), self._solver.solver, term.ast)

    def _is_missing(self, variable: Variable) -> Any:
        raise NotImplementedError

    def _from_cell(self, variable: Variable, cell: int) -> Any:
        """A given value lies in this cell or a later one. The cell is neither the first nor past the last."""
        raise NotImplementedError

    def _within(self, variable: Variable, cells: int) -> Any:
        given, runs = cells & ~MISSING, []
        for start, stop in zip(cells_in(given & ~(given << 1)), cells_in(~given & given << 1), strict=True):
            ends = [self._from_cell(variable, start)] if start > 1 else []
            ends += [self._no(self._from_cell(variable, stop))] if stop <= len(variable.choices) else []
            runs.append(ends[0] if len(ends) == 1 else self._all(ends))
        inside = runs[0] if len(runs) == 1 else self._no(self._all([self._no(run) for run in runs]))
        present = self._no(self._is_missing(variable))
        if cells & MISSING:
            return self._no(self._all([present, self._no(inside)]))
        return self._all([present, inside])
