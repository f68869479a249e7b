"""The rules of one step as they stand between edits, indexed to find those that an edit can meet."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from ruleengine.check.overlaps import Overlaps
from ruleengine.check.run_formulas import SymbolicBranch
from ruleengine.check.symbolic.logic import FALSE, TRUE, Node, box, is_box
from ruleengine.check.symbolic.values import Values
from ruleengine.check.symbolic.variables import Variable
from ruleengine.core import make
from ruleengine.plan.model import Branch


class StepRules:
    """A step's ordinary rules and defaults, after the edits accepted so far."""

    def __init__(self, contenders: Sequence[SymbolicBranch]) -> None:
        self.contenders = list(map(self.seen, contenders))
        self.position = {symbolic.branch: at for at, symbolic in enumerate(contenders)}
        self.overlaps = Overlaps(symbolic.may_hold for symbolic in self.contenders)

    def seen(self, symbolic: SymbolicBranch) -> SymbolicBranch:
        return symbolic

    def scope(self, changed: Iterable[SymbolicBranch]) -> Node:
        """The records for which this view of the contenders, and of the changed ones, is exact."""
        return TRUE

    def symbolic(self, branch: Branch) -> SymbolicBranch:
        return self.contenders[self.position[branch]]

    def put(self, symbolic: SymbolicBranch) -> None:
        symbolic = self.contenders[self.position[symbolic.branch]] = self.seen(symbolic)
        self.overlaps.put(self.position[symbolic.branch], symbolic.may_hold)


class SureStepRules(StepRules):
    """The same, on the records that leave no rule in doubt."""

    def __init__(self, contenders: Sequence[SymbolicBranch], values: Values, pending: Node) -> None:
        super().__init__(contenders)
        self._values, self._sure = values, values.no(pending)
        self._sure = self.scope(contenders)

    def seen(self, symbolic: SymbolicBranch) -> SymbolicBranch:
        return replace(
            symbolic,
            may_hold=symbolic.holds,
            contender=replace(symbolic.contender, may_hold=symbolic.contender.holds),
        )

    def scope(self, changed: Iterable[SymbolicBranch]) -> Node:
        return self._values.unless(self._sure, self._values.any(*(symbolic.broken for symbolic in changed)))

    def put(self, symbolic: SymbolicBranch) -> None:
        super().put(symbolic)
        self._sure = self.scope([symbolic])


def on_a_sample(symbolic: SymbolicBranch, met: Callable[[Iterable[Node]], list[int]]) -> SymbolicBranch:
    """The symbolic with its verdict on one sample as a constant, which simplifies most of the step away."""
    found = met((symbolic.holds, symbolic.may_hold))
    holds, may_hold = 0 in found, 1 in found
    contender = replace(symbolic.contender, holds=make.truth(holds), may_hold=make.truth(may_hold))
    return replace(
        symbolic, holds=TRUE if holds else FALSE, may_hold=TRUE if may_hold else FALSE, contender=contender
    )


def edited_region(before: Sequence[SymbolicBranch], after: Sequence[SymbolicBranch]) -> dict[Variable, int]:
    """Intervals outside which the edit changes no verdict."""
    may_hold = [symbolic.may_hold for symbolic in (*before, *after) if symbolic.may_hold is not FALSE]
    boxes = [box(formula) for formula in may_hold] or [{}]
    hull = {variable: 0 for variable in boxes[0] if all(variable in other for other in boxes)}
    for one in boxes:
        for variable in hull:
            hull[variable] |= one[variable]
    sure = all(
        symbolic.may_hold is symbolic.holds and is_box(symbolic.may_hold) for symbolic in (*before, *after)
    )
    if sure and len(before) == 1:
        old, new = boxes
        moved = [variable for variable in {**old, **new} if old.get(variable) != new.get(variable)]
        for variable in moved if len(moved) == 1 else ():
            hull[variable] = old.get(variable, variable.domain) ^ new.get(variable, variable.domain)
    return hull
