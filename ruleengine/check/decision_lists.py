"""Questions about a step whose first rule that holds gives a constant, answered by boxes instead of a solver.

Such a step gives the value of its first rule that holds, unless an earlier rule for another value may hold: then it
is undecided. A last rule that always holds, and has a value of its own, stands for giving nothing.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from ruleengine.check.overlaps import Box, NeedsSolverError, Overlaps, difference, intersection
from ruleengine.check.run_formulas import SymbolicBranch
from ruleengine.check.runs import Runs
from ruleengine.check.symbolic.logic import FALSE, HIDDEN, TRUE, Node, box, is_box
from ruleengine.check.symbolic.variables import bits_in
from ruleengine.plan.model import Branch, Cycle, Step
from ruleengine.plan.strategies import STRATEGIES


def decision_list(runs: Runs, step: Step | Cycle) -> DecisionList | None:
    """None if the step is of another sort."""
    if not isinstance(step, Step) or not STRATEGIES[step.strategy].first_wins or step.updates:
        return None
    offer = runs.space.offer(step.attribute)
    if runs.plan.lists or step.attribute.is_list or (offer and offer.present is TRUE):
        return None
    if runs.space.valid is FALSE or not _is_exact(runs.space.valid):
        return None
    rules = [runs.symbolic[branch] for branch in step.ordinary + step.defaults]
    constant = all(rule.value.operation == "constant" and rule.workable is TRUE for rule in rules)
    return DecisionList(rules, box(runs.space.valid)) if constant else None


def _is_exact(formula: Node) -> bool:
    return formula is FALSE or (is_box(formula) and not formula.traits & HIDDEN)


class DecisionList:
    """A method raises `NeedsSolverError` if its answer rests on a condition that is not a box.

    In a bitmask, bit `2k` is the box where the rule at place `k` holds, and bit `2k + 1` that where it may hold.
    """

    def __init__(self, rules: Sequence[SymbolicBranch], valid: Box) -> None:
        self._valid = valid
        self._boxes: dict[Node, Box] = {}
        self._branches = [rule.branch for rule in rules]
        self._places = {branch: place for place, branch in enumerate(self._branches)}
        self._formulas = [*(each for rule in rules for each in (rule.holds, rule.may_hold)), TRUE, TRUE]
        self._inexact = sum(1 << at for at, each in enumerate(self._formulas) if not _is_exact(each))
        self._holding = int("01" * (len(rules) + 1), 2)
        values = self._values = [*(rule.value for rule in rules), None]
        by_value: dict[Node | None, int] = defaultdict(int)
        for place, value in enumerate(values):
            by_value[value] |= 0b11 << 2 * place
        # For each place, the rules that give the same value.
        self._agreeing = [by_value[value] for value in values]

    @cached_property
    def _index(self) -> Overlaps:
        return Overlaps(self._formulas)

    def put(self, rule: SymbolicBranch) -> None:
        for at, formula in enumerate((rule.holds, rule.may_hold), 2 * self._places[rule.branch]):
            self._formulas[at] = formula
            self._index.put(at, formula)
            self._inexact = self._inexact & ~(1 << at) | (not _is_exact(formula)) << at

    def _stoppers(self, place: int) -> int:
        """The boxes in which the rule cannot fire: an earlier one holds, or may hold and gives another value."""
        agreeing = self._agreeing[place]
        return _before(place) & (self._holding & agreeing | ~self._holding & ~agreeing)

    def _find(self, region: Box, inside: int, outside: int) -> Box | None:
        """A part of the region that is in the box at bit `inside`, and in none of the boxes `outside`."""
        start = None if self._formulas[inside] is FALSE else intersection(region, self._index.boxes[inside])
        found = None if start is None else self._index.uncovered(start, outside & ~self._inexact)
        if found is not None and self._inexact & (1 << inside | outside & self._index.meeting(found)):
            raise NeedsSolverError
        return found

    def _region(self, *conditions: Node) -> Box | None:
        region: Box | None = self._valid
        for condition in conditions:
            if condition not in self._boxes:
                if not _is_exact(condition):
                    raise NeedsSolverError
                self._boxes[condition] = box(condition)
            if condition is FALSE or region is None:
                return None
            region = intersection(region, self._boxes[condition])
        return region

    def where_fires(self, branch: Branch, *conditions: Node) -> Box | None:
        """Some inputs that meet the conditions and fire the branch, if there are any."""
        place, region = self._places[branch], self._region(*conditions)
        if self._inexact >> 2 * place & 1:
            raise NeedsSolverError
        return None if region is None else self._find(region, 2 * place, self._stoppers(place))

    def winners(self, loser: Branch) -> Iterator[Branch]:
        """The earlier branches that can fire where this one holds."""
        place = self._places[loser]
        if (region := self._region(self._formulas[2 * place])) is not None:
            for at in bits_in(self._index.meeting(region) & self._holding & _before(place)):
                if self._find(region, at, self._stoppers(at // 2)) is not None:
                    yield self._branches[at // 2]

    def where_changes(self, edited: SymbolicBranch) -> Box | None:
        """Some inputs for which the step's result changes with the edit, if there are any."""
        place = self._places[edited.branch]
        agreeing, holding, others = self._agreeing[place], self._holding, ~(0b11 << 2 * place)
        later, stoppers = ~_before(place) & ~agreeing, self._stoppers(place)
        # Holding counts where the rule fires, and a later one for another value may hold before one that agrees holds.
        for part in self._differences(self._formulas[2 * place], edited.holds, stoppers):
            for at in bits_in(self._index.meeting(part) & later & ~holding):
                outside = stoppers | _before(at // 2) & holding & agreeing & others
                if (found := self._find(part, at, outside)) is not None:
                    return found
        # Being in doubt counts where a later rule would fire with another value.
        earlier = _before(place) & holding
        for part in self._differences(self._formulas[2 * place + 1], edited.may_hold, earlier):
            for at in bits_in(self._index.meeting(part) & later & holding):
                if (found := self._find(part, at, earlier | self._stoppers(at // 2) & others)) is not None:
                    return found
        return None

    def changes_on(self, edited: SymbolicBranch, samples: int, where: Callable[[Node], int]) -> bool:
        """Whether the edit changes the result of one of these samples by where the rule holds.

        `where` gives the samples that meet a formula. They are bitmasks, so all are tried at once.
        """
        place, formulas = self._places[edited.branch], self._formulas
        samples &= where(formulas[2 * place]) ^ where(edited.holds)
        for other, value in enumerate(self._values):
            if not samples:
                break
            if value is edited.value:
                samples &= ~where(formulas[2 * other]) if other != place else samples
            elif other < place:
                samples &= ~where(formulas[2 * other + 1])
            elif samples & where(formulas[2 * other + 1]):
                return True
        return False

    def _differences(self, old: Node, new: Node, ignored: int) -> Iterator[Box]:
        """The boxes where just one of two formulas holds, but for those that `ignored` boxes cover."""
        if old is not new and not (_is_exact(old) and _is_exact(new)):
            raise NeedsSolverError
        for one, other in ((old, new), (new, old)) if old is not new else ():
            if (whole := self._region(one)) is not None:
                for part in [whole] if other is FALSE else difference(whole, box(other)):
                    if self._index.uncovered(part, ignored & ~self._inexact) is not None:
                        yield part


def _before(place: int) -> int:
    return (1 << 2 * place) - 1
