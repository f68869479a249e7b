"""Answers questions about a space: by intervals if they suffice, then from samples, then by the solver."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

from ruleengine.check.limits import Undecided
from ruleengine.check.search.samples import Samples, samples_at, samples_near
from ruleengine.check.symbolic.logic import ARITHMETIC, FALSE, HIDDEN, ROUGH, Node, is_box
from ruleengine.check.symbolic.space import Facts, Point, Space
from ruleengine.check.symbolic.variables import MISSING, Quantity, Variable, cells_in

if TYPE_CHECKING:
    from ruleengine.check.search.smt import Smt

# Runs the engine, and tells whether the facts show what is sought.
Confirm = Callable[[Facts], bool]

NO_EXAMPLE = "its arithmetic has no proof, and no example was found"
NOT_WORKED_OUT = "it depends on a nearest rule or on a large cycle"
_LEAST_SAMPLES, _MOST_SAMPLES, _SAMPLES_PER_TARGET = 1024, 8192, 8
_MOST_TRIES, _MOST_GUESSES = 4, 200


class Finder:
    """Samples gather around the `targets`, half of them around the `favoured`. What cannot be settled raises `Undecided`."""

    def __init__(self, space: Space, targets: Sequence[Node], favoured: Sequence[Node] = ()) -> None:
        self.space, self._values, self._clock = space, space.values, space.values.clock
        self._targets = list(dict.fromkeys(target for target in targets if target is not FALSE))
        if favoured := [target for target in favoured if target is not FALSE]:
            self._targets = [*favoured * max(1, len(self._targets) // len(favoured)), *self._targets]

    @cached_property
    def _samples(self) -> Samples:
        most = _MOST_SAMPLES // (2 if any(target.traits & ARITHMETIC for target in self._targets) else 1)
        count = min(most, max(_LEAST_SAMPLES, _SAMPLES_PER_TARGET * len(self._targets)))
        return samples_near(self._targets, count, self._clock)

    @cached_property
    def _smt(self) -> Smt:
        from ruleengine.check.search.smt import Smt

        return Smt(self._clock)

    def sampled(self, formula: Node) -> int:
        """The valid samples that meet the formula, as bits."""
        self._clock.tick()
        return int(self._samples.where(formula) & self._samples.where(self.space.valid))

    def possible(self, formula: Node, confirm: Confirm | None = None) -> bool:
        """`confirm` is only called where the formula leaves part of the run unspelled."""
        if confirm and formula.traits & HIDDEN:
            return self.point(formula, confirm) is not None
        formula = self._values.all(formula, self.space.valid)
        if formula is FALSE:
            return False
        if not formula.traits & HIDDEN and (is_box(formula) or self.sampled(formula)):
            return True
        found = self._smt.solve(formula)
        if found is None:
            return False
        if formula.traits & HIDDEN:
            raise Undecided(NOT_WORKED_OUT)
        if formula.traits & ARITHMETIC and next(self._realised(formula, found), None) is None:
            raise Undecided(NO_EXAMPLE)
        return True

    def is_impossible(self, formula: Node) -> bool:
        """Whether that can be proven."""
        try:
            return not self.possible(formula)
        except Undecided:
            self._clock.tick()
            return False

    def example(self, formula: Node, confirm: Confirm) -> Facts | None:
        """Facts that meet the formula and that the engine confirms: a complete record, if there is one."""
        values, space = self._values, self.space
        formula = values.all(formula, space.valid)
        if formula is FALSE:
            return None
        demands = list(dict.fromkeys((space.ordinary, space.complete, space.valid)))
        tried = self._from_samples(values.all(formula, demands[0]))
        if (facts := self._first_confirmed(tried, confirm)) is not None:
            return facts
        if not self.sampled(formula) and self._smt.solve(formula) is None:
            return None
        for demand in demands:
            try:
                facts = self._first_confirmed(self._points(values.all(formula, demand)), confirm)
            except Undecided:
                if demand is space.valid:
                    raise
            if facts is not None:
                return facts
        raise Undecided(NOT_WORKED_OUT if formula.traits & HIDDEN else NO_EXAMPLE)

    def point(self, formula: Node, confirm: Confirm) -> Point | None:
        """As `example`, for callers that go on from the values. It prefers no kind of record."""
        formula = self._values.all(formula, self.space.valid)
        if formula is FALSE:
            return None
        for point in self._from_samples(formula):
            if confirm(self.space.facts(point)):
                return point
        if (found := self._smt.solve(formula)) is None:
            return None
        for point in self._realised(formula, found):
            if confirm(self.space.facts(point)):
                return point
        raise Undecided(NOT_WORKED_OUT if formula.traits & HIDDEN else NO_EXAMPLE)

    def _first_confirmed(self, points: Iterator[Point], confirm: Confirm) -> Facts | None:
        return next(filter(confirm, map(self.space.facts, points)), None)

    def _points(self, formula: Node) -> Iterator[Point]:
        if formula is not FALSE:
            yield from self._from_samples(formula)
            if (found := self._smt.solve(formula)) is not None:
                yield from self._realised(formula, found)

    def _from_samples(self, formula: Node) -> Iterator[Point]:
        bits = self.sampled(formula)
        for _ in range(_MOST_GUESSES if formula.traits & HIDDEN else _MOST_TRIES):
            if not bits:
                return
            self._clock.tick()
            sample = (bits & -bits).bit_length() - 1
            bits &= bits - 1
            if not formula.traits & ARITHMETIC:
                yield self._samples.point(sample, plain=lambda variable: True)
            yield self._samples.point(sample)

    def _realised(self, formula: Node, found: dict[Variable, Any]) -> Iterator[Point]:
        """Points near the solver's answer that meet the formula in the engine's arithmetic too."""
        if not formula.traits & ARITHMETIC:
            yield _point({variable: next(_plainer(variable, value)) for variable, value in found.items()})
            return
        for places in (None, 0, 2) if not formula.traits & ROUGH else (None, 0):
            answer = found if places is None else self._smt.solve(formula, places)
            if answer is not None and (point := self._tidied(formula, answer)):
                yield point

    def _tidied(self, formula: Node, found: dict[Variable, Any]) -> Point | None:
        """The answer with each number as plain as the formula allows, if the formula then holds."""
        options = {variable: list(_plainer(variable, value)) for variable, value in found.items()}
        rounds = range(max(map(len, options.values()), default=1))
        alike = [{variable: own[min(at, len(own) - 1)] for variable, own in options.items()} for at in rounds]
        best = self._first_meeting(formula, alike)
        for variable, own in islice(options.items(), 30):
            if best is None or best[variable] != own[0]:
                best = (
                    self._first_meeting(formula, [{**(best or found), variable: one} for one in own]) or best
                )
        return None if best is None else _point(best)

    def _first_meeting(self, formula: Node, answers: list[dict[Variable, Any]]) -> dict[Variable, Any] | None:
        bits = samples_at([_point(answer) for answer in answers], self._clock).where(formula)
        return answers[(bits & -bits).bit_length() - 1] if bits else None


def _point(found: dict[Variable, Any]) -> Point:
    def value(variable: Variable) -> Any:
        if variable in found:
            return found[variable]
        cells = cells_in(variable.domain & ~MISSING) or [0]
        return variable.usual(cells[len(cells) // 2 if isinstance(variable, Quantity) else 0])

    return value


def _plainer(variable: Variable, value: Any) -> Iterator[Any]:
    """Values of the same cell, from the plainest to the value itself."""
    if value is not None and isinstance(variable, Quantity):
        cell = variable.cell_of(value)
        yield variable.usual(cell)
        size = math.floor(math.log10(abs(value))) if value else 0
        for digits in (1, 2, 3, 4, 5, 6, 8, 15):
            unit = 10.0 ** max(size + 1 - digits, 0 if variable.whole else -300)
            for near in dict.fromkeys(
                (round(value / unit), math.floor(value / unit), math.ceil(value / unit))
            ):
                if variable.cell_of(number := float(f"{near * unit:.15g}")) == cell:
                    yield number
    yield value
