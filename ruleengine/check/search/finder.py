"""Answers questions about a space: by intervals if they suffice, then from samples, then by the solver."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from ruleengine.check.limits import TOO_HARD, Undecided
from ruleengine.check.search.samples import Samples, point_in, point_near, samples_at, samples_near
from ruleengine.check.space import Facts, Point, Space
from ruleengine.check.symbolic.logic import ARITHMETIC, FALSE, HIDDEN, TRUE, Node, bottom_up, is_box, nodes_in
from ruleengine.check.symbolic.variables import MISSING, Quantity, Variable, bits_in, cells_in
from ruleengine.language.messages import msg

if TYPE_CHECKING:
    from ruleengine.check.search.sat import Sat
    from ruleengine.check.search.smt import LastBitSmt, Smt

# Runs the engine, and tells whether the facts show what is sought.
Confirm = Callable[[Facts], object]

NO_EXAMPLE = msg("its arithmetic has no proof, and no example was found")
NOT_WORKED_OUT = msg("it depends on a nearest rule or on a large cycle")
_LEAST_SAMPLES, _MOST_SAMPLES, _SAMPLES_PER_AIM = 1024, 8192, 8
_MISSES_PER_BATCH, _ARITHMETIC_MISS, _MOST_BATCHES = 30, 15, 6
_FEW_AIMS, _MOST_NODES_HINTED = 10, 200
_MOST_TRIES, _MOST_GUESSES = 4, 200
_SECONDS_FOR_EXTRAS = 1.0


class Finder:
    """A question that it cannot settle raises `Undecided`.

    `aims` maps each formula that some sample should meet to a simpler one by which samples are drawn. When the solver
    often finds what samples missed, another batch is drawn for the aims that are still unmet.
    """

    def __init__(self, space: Space, aims: Mapping[Node, Node], favoured: Collection[Node] = ()) -> None:
        self.space, self._values, self._clock = space, space.values, space.values.clock
        # How a point is shown to `Confirm`, and given back.
        self.facts: Callable[[Point], Facts] = space.facts
        self._aims = {goal: guide for goal, guide in aims.items() if FALSE not in (goal, guide)}
        self._favoured = [guide for guide in favoured if guide is not FALSE]
        self._batches: list[Samples] = []
        self._logic_solver: Sat | None = None
        self._order = lru_cache(maxsize=1)(nodes_in)
        self._misses = 0
        self._draws = random.Random(0)

    def _add_batch(self) -> None:
        if self._batches:
            met = self._batches[-1].where
            self._aims = {goal: guide for goal, guide in self._aims.items() if not met(goal)}
        guides = list(dict.fromkeys(self._aims.values()))
        if self._favoured:
            guides = [*self._favoured * max(1, len(guides) // len(self._favoured)), *guides]
        most = _MOST_SAMPLES // (2 if self._values.computes else 1)
        wanted = _SAMPLES_PER_AIM * len(guides) * 4 ** len(self._batches)
        count = min(most, max(_LEAST_SAMPLES, wanted))
        hard = [guide for guide in guides if guide.traits & ARITHMETIC and self._batches]
        hints = {guide: self._hint(guide) for guide in dict.fromkeys(hard)}
        # A value that is given for a conclusion mostly contradicts the rules, which wastes the sample.
        overrides = {each.variable for each in self.space.inputs if each.is_override}
        self._batches.append(samples_near(guides, count, self._values, len(self._batches), hints, overrides))

    def _hint(self, guide: Node) -> dict[Variable, Any]:
        """Numbers that meet the arithmetic of a small guide formula, which random samples seldom do."""
        seen: set[Node] = set()
        for node in islice(bottom_up(guide, seen), _MOST_NODES_HINTED):
            seen.add(node)
        with suppress(Undecided):
            if guide in seen:
                return self._smt.solve(guide, 2, _SECONDS_FOR_EXTRAS) or {}
        return {}

    def _note_miss(self, weight: int) -> None:
        """Once the solver has found enough that samples missed, more samples are worth their cost."""
        self._misses += weight
        if (
            self._misses >= _MISSES_PER_BATCH
            and len(self._batches) < _MOST_BATCHES
            and len(self._aims) > _FEW_AIMS
        ):
            self._misses = 0
            self._add_batch()

    @property
    def _sat(self) -> Sat:
        from ruleengine.check.search.sat import Sat

        if self._logic_solver is None or self._logic_solver.is_cluttered:
            self._logic_solver = Sat(self._clock)
        return self._logic_solver

    @cached_property
    def _smt(self) -> Smt:
        from ruleengine.check.search.smt import Smt

        return Smt(self._clock)

    @cached_property
    def _last_bit_smt(self) -> LastBitSmt:
        from ruleengine.check.search.smt import LastBitSmt

        return LastBitSmt(self._clock)

    def hits(self, formula: Node) -> Iterator[tuple[Samples, int]]:
        """Each batch that has valid samples which meet the formula, with those samples."""
        self._clock.tick()
        if not self._batches:
            self._add_batch()
        for batch in self._batches:
            if bits := batch.where(formula) & batch.where(self.space.valid):
                yield batch, bits

    def sampled(self, formula: Node) -> bool:
        """Whether some valid sample meets the formula."""
        return formula is not FALSE and any(self.hits(formula))

    def spots(self, formula: Node) -> Iterator[Callable[[Iterable[Node]], list[int]]]:
        """Valid samples that meet the formula, each as a function that tells which other formulas it meets."""
        for batch, bits in self.hits(formula):
            for sample in bits_in(bits):
                yield partial(batch.met_by, sample)

    def _solve(self, formula: Node) -> dict[Variable, Any] | None:
        sat = self._sat
        sketch = sat.solve(formula)
        if sketch is None or not formula.traits & ARITHMETIC:
            self._note_miss(sketch is not None)
            return sketch
        # The usual numbers of its cells often meet the arithmetic too.
        if self._first_meeting(formula, [sketch]) is not None:
            self._note_miss(1)
            return sketch
        found = None
        if sat.is_large:
            # With its words and flags chosen, few rules are left whose arithmetic matters.
            chosen = (v for v, choice in sketch.items() if choice is not None and not isinstance(v, Quantity))
            pins = (self._values.within(v, 2 << v.choices.index(sketch[v])) for v in chosen)
            with suppress(Undecided):
                found = self._smt.solve(self._values.all(formula, *pins))
        if found is None and (found := self._smt.solve(formula)) is None:
            return None
        self._note_miss(_ARITHMETIC_MISS)
        return found

    def possible(self, formula: Node, confirm: Confirm | None = None) -> bool:
        """Whether some input meets the formula. `confirm` is called only where it approximates the run."""
        if confirm and formula.traits & HIDDEN:
            return self.point(formula, confirm) is not None
        formula = self._values.all(formula, self.space.valid)
        if formula is FALSE:
            return False
        if not formula.traits & HIDDEN and (is_box(formula) or self.sampled(formula)):
            return True
        if not formula.traits:
            holds = self._sat.can_hold(formula)
            self._note_miss(holds)
            return holds
        if (found := self._solve(formula)) is None:
            return False
        if formula.traits & HIDDEN or not any(self._realised(formula, found, tidy=False)):
            raise _unsettled(formula)
        return True

    def any_possible(self, formulas: Iterable[Node], confirm: Confirm) -> bool:
        unseen = []
        for formula in formulas:
            if not formula.traits & HIDDEN and self.sampled(formula):
                return True
            unseen.append(formula)
        formula = self._values.any(*unseen)
        return self.possible(formula, confirm) or self.last_bit_example(formula, confirm) is not None

    def is_impossible(self, formula: Node) -> bool:
        """Whether it can be proven that no input meets the formula."""
        try:
            return not self.possible(formula)
        except Undecided:
            self._clock.tick()
            return False

    def guess(self, guide: Node, confirm: Confirm) -> Facts | None:
        """A complete record that the engine confirms, if one of a few drawn near the guide is."""
        guide = self._values.all(guide, self.space.ordinary)
        points = (point_near(guide, self._draws) for _ in range(_MOST_TRIES if guide is not FALSE else 0))
        return self._first_confirmed(points, confirm)

    def example_in(self, box: Mapping[Variable, int], confirm: Confirm) -> Facts | None:
        """Facts drawn from these cells, if the engine confirms them."""
        return self._first_confirmed(iter([point_in(box, self._draws)]), confirm)

    def sampled_example(self, formula: Node, confirm: Confirm) -> Facts | None:
        """As `example`, but it tries only a few samples, so None proves nothing."""
        return self._first_confirmed(self._from_samples(formula), confirm)

    def example(self, formula: Node, confirm: Confirm) -> Facts | None:
        """Facts that meet the formula and that the engine confirms: a complete record, if there is one."""
        values, space = self._values, self.space
        formula = values.all(formula, space.valid)
        if formula is FALSE:
            return None
        if (facts := self.sampled_example(values.all(formula, space.ordinary), confirm)) is not None:
            return facts
        point = doubt = None
        try:
            if (point := self.point(formula, confirm)) is None:
                return None
        except Undecided as open_question:
            if open_question.reason == TOO_HARD:
                raise
            doubt = open_question
        for demand in dict.fromkeys((space.ordinary, space.complete, TRUE)):
            if point and samples_at([point], self._clock).where(demand):
                return self.facts(point)
            with suppress(Undecided):
                if demand is not TRUE and (fuller := self.point(values.all(formula, demand), confirm)):
                    return self.facts(fuller)
        assert doubt
        raise doubt

    def point(self, formula: Node, confirm: Confirm) -> Point | None:
        """As `example`, for callers that go on from the values. It prefers no kind of record."""
        formula = self._values.all(formula, self.space.valid)
        if formula is FALSE:
            return None
        for point in self._from_samples(formula):
            if confirm(self.facts(point)):
                return point
        if (found := self._solve(formula)) is None:
            return None
        for point in self._realised(formula, found, tidy=True):
            if confirm(self.facts(point)):
                return point
        raise _unsettled(formula)

    def last_bit_example(self, formula: Node, confirm: Confirm) -> Facts | None:
        """Facts that meet the formula only through floating-point rounding, where exact arithmetic rules it out."""
        formula = self._values.all(formula, self.space.valid)
        if formula.traits != ARITHMETIC or not _sees_last_bits(formula) or not self._sat.can_hold(formula):
            return None
        with suppress(Undecided):
            found = self._last_bit_smt.solve(formula, patience=_SECONDS_FOR_EXTRAS)
            if found and (point := self._tidied(formula, found, one_by_one=True)):
                return self._first_confirmed(iter([point]), confirm)
        return None

    def _first_confirmed(self, points: Iterator[Point], confirm: Confirm) -> Facts | None:
        return next(filter(confirm, map(self.facts, points)), None)

    def _from_samples(self, formula: Node) -> Iterator[Point]:
        for batch, bits in self.hits(formula):
            for sample in islice(bits_in(bits), _MOST_GUESSES if formula.traits & HIDDEN else _MOST_TRIES):
                self._clock.tick()
                if not formula.traits & ARITHMETIC:
                    yield batch.point(sample, plain=True)
                yield batch.point(sample, plain=False)

    def _realised(self, formula: Node, found: dict[Variable, Any], *, tidy: bool) -> Iterator[Point]:
        """Points near the solver's answer that meet the formula in the engine's arithmetic too."""
        if not formula.traits & ARITHMETIC:
            yield _point(found)
            return
        for places in (None, 0, 2):
            answer = found if places is None else self._smt.solve(formula, places, _SECONDS_FOR_EXTRAS)
            if answer is not None and (point := self._tidied(formula, answer, tidy)):
                yield point

    def _tidied(self, formula: Node, found: dict[Variable, Any], one_by_one: bool) -> Point | None:
        """The answer with its numbers as plain as the formula allows, if the formula then holds."""
        options = {variable: list(_plainer(variable, value)) for variable, value in found.items()}
        rounds = range(max(map(len, options.values()), default=1))
        alike = [{variable: own[min(at, len(own) - 1)] for variable, own in options.items()} for at in rounds]
        best = self._first_meeting(formula, alike)
        for _ in range(_MOST_TRIES if one_by_one or best is None else 0):
            start = best or found
            steps = [
                {**start, variable: own[at]}
                for at in rounds
                for variable, own in options.items()
                if at < (own.index(start[variable]) if best else len(own))
            ]
            if not steps or not (plainer := self._first_meeting(formula, steps)):
                break
            best = plainer
        return None if best is None else _point(best)

    def _first_meeting(self, formula: Node, answers: list[dict[Variable, Any]]) -> dict[Variable, Any] | None:
        bits = samples_at([_point(answer) for answer in answers], self._clock).where(
            formula, self._order(formula)
        )
        return answers[next(bits_in(bits))] if bits else None


def _sees_last_bits(formula: Node) -> bool:
    """Whether a number that arithmetic takes may also be compared as it is."""
    seen: set[Node] = set()
    for node in bottom_up(formula, seen, lambda node: node.parts if node.traits & ARITHMETIC else ()):
        seen.add(node)
        inputs = [part.data for part in node.parts if part.operation == "input" and part.data.places is None]
        if any(any(number for number, _ in each.edges) for each in inputs):
            return True
        if inputs and node.operation in ("<", "=") and all(p.operation == "input" for p in node.parts):
            return True
    return False


def _unsettled(formula: Node) -> Undecided:
    return Undecided(NOT_WORKED_OUT if formula.traits & HIDDEN else NO_EXAMPLE)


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
            unit = 10.0 ** max(size + 1 - digits, -300 if variable.places is None else -variable.places)
            for near in dict.fromkeys(
                (round(value / unit), math.floor(value / unit), math.ceil(value / unit))
            ):
                if variable.cell_of(number := float(f"{near * unit:.15g}")) == cell:
                    yield number
    yield value
