"""The search for advice: the fewest inputs to change, then the smallest change, in round numbers."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import combinations, islice
from typing import Any

from ruleengine.check.expectations import Expectation
from ruleengine.check.limits import Undecided
from ruleengine.check.outcome import Outcome
from ruleengine.check.plausible import may_be_negative, plainer_texts
from ruleengine.check.prover import Prover
from ruleengine.check.reports import listed
from ruleengine.check.search.finder import Finder
from ruleengine.check.space import Facts, Point
from ruleengine.check.survey import Input
from ruleengine.check.symbolic.instants import mark_of, with_offset, without_offset
from ruleengine.check.symbolic.logic import TRUE, Node
from ruleengine.check.symbolic.terms import same_members
from ruleengine.check.symbolic.variables import PLACES, SPANS, Quantity, decimals
from ruleengine.check.texts import Word
from ruleengine.engine.conversion import convert
from ruleengine.engine.record.program import Program
from ruleengine.language.functions import FUNCTIONS
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, shown
from ruleengine.plan.model import Attribute

# A change counts as smaller only if it saves this share.
_SAVING = 1e-5
_MOST_IMPROVEMENTS = 60
_MOST_PAIRS_SAMPLED = 100
# A boundary is sought to this many more decimals than the rules use. If it needs over half of them, it is rounded.
_FINER = 8
# A change is measured against a year or, for a time, a day.
_USUAL_SPANS = {Kind.DATE: 365.0, Kind.DATETIME: 365 * 86_400.0, Kind.TIME: 86_400.0}


class Advice(dict[str, Any]):
    """The dictionary that `how_to` gives: the inputs to change, with their new values.

    Attributes:
        proven: Whether it is proven that no smaller change reaches the goal.

    Example:
        >>> from ruleengine import parse
        >>> from ruleengine.check import how_to
        >>> advice = how_to(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low"), {"age": 22}, {"risk": "low"})
        >>> advice.proven
        True
    """

    proven = True


@dataclass(frozen=True)
class _Changeable:
    """An input that may change. A number's change is measured against `scale`; any other counts as 1."""

    attribute: Attribute
    given: Input
    start: Any
    stays: Node
    scale: float | None

    def cost(self, value: Any) -> float:
        return abs(value - self.start) / self.scale if self.scale else 1.0


class Search:
    def __init__(
        self,
        prover: Prover,
        program: Program,
        held: dict[Attribute, Any],
        frozen: set[Attribute],
        unfit: set[Attribute],
        wanted: list[Expectation],
    ) -> None:
        self._prover, self._program, self._held, self._wanted = prover, program, held, wanted
        self._values = values = prover.values
        space = prover.space
        self._changeable = {
            one: self._as_changeable(one)
            for one in space.at_each_path(prover.plan.inputs)
            if one not in frozen
        }
        kept = (
            space.present(changeable.given)
            for one, changeable in self._changeable.items()
            if one in held or one in unfit
        )
        allowed = (
            TRUE if prover.plan.basket else values.all(*kept, *map(self._listed, self._changeable.values()))
        )
        allowed = values.all(allowed, *map(self._keeps_offset, self._changeable.values()))
        self._signed = {*space.at_each_path(may_be_negative(prover.plan))} | {
            one for one, v in held.items() if one.numeric and v < 0
        }
        self._plausible = values.all(*map(self._not_negative, self._changeable.values()))
        reached = (each.formula(prover.runs) for each in wanted)
        self._goal = values.all(allowed, values.no(prover.runs.fails), *reached)
        stays = [changeable.stays for changeable in self._changeable.values()]
        moves = [
            *islice(combinations(stays, 1), 500),
            *islice(combinations(stays, 2), _MOST_PAIRS_SAMPLED),
            stays,
        ]
        near = [
            values.all(allowed, self._plausible, *(one for one in stays if one not in moved))
            for moved in moves
        ]
        self._finder = Finder(space, {}, near)
        self._finder.facts = space.by_path
        self._proven = True

    def _as_changeable(self, attribute: Attribute) -> _Changeable:
        values, space, start = self._values, self._prover.space, self._held.get(attribute)
        offer, kind = space.offer(attribute), attribute.kind or Kind.TEXT
        assert offer
        if start is None:
            stays = values.no(offer.present)
        elif attribute.is_list:
            items = tuple((TRUE, values.constant(kind, member)) for member in start)
            stays = values.all(offer.present, same_members(values, offer.items, items))
        else:
            stays = values.all(offer.present, values.equals(offer.value, values.constant(kind, start)))
        scale = None
        if attribute.numeric and start is not None:
            low, high = attribute.bounds or (0.0, _USUAL_SPANS.get(kind) or max(abs(start), 1.0))
            scale = high - low or 1.0
        return _Changeable(attribute, space.input_of(attribute), start, stays, scale)

    def _listed(self, changeable: _Changeable) -> Node:
        """Where an attribute lists its values, even with `...`, it changes only to those."""
        values, one = self._values, changeable.attribute
        offer = self._prover.space.offer(one)
        if not (offer and one.listed and one.kind):
            return TRUE
        if not one.is_list:
            return values.any(changeable.stays, values.among(offer.value, one.kind, one.listed))
        known = (*one.listed, *(changeable.start or ()))
        return values.no(values.any(*(held for held, value in offer.items if value.data[1] not in known)))

    def _keeps_offset(self, changeable: _Changeable) -> Node:
        values, offset = self._values, changeable.given.offset
        if offset is None or changeable.start is None:
            return TRUE
        return values.equals(values.input(offset), values.number(mark_of(changeable.start)))

    def _not_negative(self, changeable: _Changeable) -> Node:
        values, one = self._values, changeable.attribute
        offer = self._prover.space.offer(one)
        if not offer or not one.numeric or one.kind is not Kind.NUMBER or one in self._signed:
            return TRUE
        return values.no(values.all(offer.present, values.compare(offer.value, "<", values.number(0.0))))

    def _works(self, changes: Mapping[Attribute, Any]) -> bool:
        self._prover.clock.tick()
        facts = {one.name: shown(one.kind, value) for one, value in {**self._held, **changes}.items()}
        outcome = Outcome(self._program, self._prover.space.nested(facts))
        return not outcome.error and all(each.is_reached(outcome) for each in self._wanted)

    def _changes(self, facts: Facts) -> dict[Attribute, Any]:
        changes = {}
        for one, changeable in self._changeable.items():
            value = convert(one, facts[one.name]) if one.name in facts else None
            same = (
                set(value) == set(changeable.start)
                if isinstance(value, tuple) and changeable.start is not None
                else value == changeable.start
            )
            if not same:
                changes[one] = False if value is None else value
        return changes

    def _find(self, *demands: Node) -> dict[Attribute, Any] | None:
        point = self._finder.point(
            self._values.all(self._goal, self._plausible, *demands),
            lambda facts: self._works(self._changes(facts)),
        )
        return point and self._with_plain_texts(self._changes(self._prover.space.by_path(point)), point)

    def _with_plain_texts(self, changes: dict[Attribute, Any], point: Point) -> dict[Attribute, Any]:
        """Replaces a text that the search made up with one that the rules name, or with a description."""
        for one in changes:
            given, listing = self._changeable[one].given, one.is_list
            chosen = [m for m, flag in given.members.items() if point(flag)] or [point(given.variable)]
            for word in (word for word in chosen if isinstance(word, Word)):
                made_up, before = word.text(point), changes[one]
                for text in plainer_texts(self._prover.plan, one, given.texts, made_up):
                    plain = tuple(text if each == made_up else each for each in before) if listing else text
                    if self._works({**changes, one: plain}):
                        changes[one] = plain
                        break
        return changes

    def _at_most(self, count: int) -> Node:
        return self._values.at_most(
            count, (self._values.no(changeable.stays) for changeable in self._changeable.values())
        )

    def advice(self) -> Advice | None:
        best = self._fewest()
        if best is None:
            self._raise_if_negatives_help()
            return None
        try:
            for smaller in self._ever_smaller(dict(best)):
                best = self._rounded(smaller)
            best = self._at_thresholds(best)
        except Undecided:
            self._proven = False
        advice = Advice({one.name: shown(one.kind, value) for one, value in best.items()})
        advice.proven = self._proven
        return advice

    def _raise_if_negatives_help(self) -> None:
        """Nothing says whether such a number can be negative, so this is neither advice nor a proof."""
        doubtful, self._plausible = self._plausible is not TRUE, TRUE
        if doubtful and (changes := self._find()):
            names = (
                one.name for one, v in changes.items() if one.numeric and v < 0 and one not in self._signed
            )
            raise Undecided(
                msg("it would take a negative {names}", names=listed(names)),
                msg("declare its range with ATRIBUTO"),
            )

    def _at_thresholds(self, changes: dict[Attribute, Any]) -> dict[Attribute, Any]:
        """A number that fills a gap is the least that works or, if there is no least, the greatest."""
        for one in [one for one in changes if one.numeric and not one.listed and one not in self._held]:
            value, changeable = changes[one], self._changeable[one]
            far = 1e6 * max(abs(value), 1.0)
            ends = (
                one.bounds
                or SPANS.get(one.kind or Kind.NUMBER)
                or (value - far if one in self._signed else 0.0, value + far)
            )
            failing = next((end for end in ends if not self._works({**changes, one: end})), None)
            if failing is not None:
                self._changeable[one] = replace(changeable, start=failing, scale=1.0)
                changes[one] = self._boundary(changes, one, self._finest(one, value))
                changes[one] = self._rounded(changes)[one]
        return changes

    def _fewest(self) -> dict[Attribute, Any] | None:
        best, doubt = None, None
        try:
            if (best := self._find()) is None:
                return None
        except Undecided as error:
            doubt = error
        for count in range(1, len(best) if best else len(self._changeable)):
            try:
                if found := self._find(self._at_most(count)):
                    return found
            except Undecided:
                self._proven = False
                if self._prover.clock.left <= 0:
                    break
        if doubt:
            raise doubt
        return best

    def _cost(self, changes: Mapping[Attribute, Any]) -> float:
        return sum(self._changeable[one].cost(value) for one, value in changes.items())

    def _cost_term(self) -> Node:
        values, terms = self._values, []
        for changeable in self._changeable.values():
            size = values.number(1.0)
            if changeable.scale and isinstance(variable := changeable.given.variable, Quantity):
                step = values.apply(
                    ("sum", (False, True), False),
                    (values.input(variable), values.number(without_offset(variable.kind, changeable.start))),
                )
                size = values.apply(
                    ("product", (False, True)),
                    (values.apply(FUNCTIONS["abs"], [step]), values.number(changeable.scale)),
                )
            terms.append(values.choose(changeable.stays, values.number(0.0), size))
        return values.apply(("sum", (False,) * len(terms), False), terms)

    def _ever_smaller(self, best: dict[Attribute, Any]) -> Iterable[dict[Attribute, Any]]:
        """Ever cheaper changes. It alternates between asking for any saving and for half of what may be left."""
        values, few = self._values, self._at_most(len(best))
        yield (best := self._nearest(best))
        if not any(changeable.scale for changeable in self._changeable.values()):
            return
        cost, least = self._cost_term(), 0.0
        for attempt in range(_MOST_IMPROVEMENTS):
            most = self._cost(best) * (1 - _SAVING)
            bound = float(f"{(least + most) / 2 if attempt % 2 else most:.9g}")
            if least >= most:
                return
            if found := self._find(few, values.compare(cost, "<", values.number(bound))):
                yield (best := self._nearest(found))
            elif attempt % 2:
                least = bound
            else:
                return
        self._proven = False

    def _nearest(self, changes: dict[Attribute, Any]) -> dict[Attribute, Any]:
        """The changes, each number moved back as far as the goal allows."""
        for one in [one for one in changes if self._changeable[one].scale]:
            changes[one] = self._boundary(changes, one, self._finest(one, changes[one]))
        return changes

    def _finest(self, one: Attribute, value: float) -> int:
        if one.whole or one.kind in PLACES:
            return PLACES.get(one.kind or Kind.NUMBER, 0)
        size = max(abs(value), abs(self._changeable[one].start), 1e-290)
        return min(self._places(one) + _FINER, 13 - math.floor(math.log10(size)))

    def _places(self, one: Attribute) -> int:
        """The number of decimals that the rules and the caller use for this number."""
        changeable = self._changeable[one]
        named = [*(number for number, _ in changeable.given.edges), *(one.bounds or ())]
        return max([min(decimals(changeable.start or 0.0), 2), *map(decimals, named)])

    def _boundary(self, changes: Mapping[Attribute, Any], one: Attribute, places: int) -> float:
        """The last value with these decimals that works, going back to the start; else the present one."""
        value, start = changes[one], self._changeable[one].start
        away = 1 if value > start else -1

        def number(steps: int) -> float:
            plain = float(f"{steps * away}e{-places}") + 0.0
            return with_offset(plain, mark_of(value)) if one.kind is Kind.DATETIME else plain

        def works(steps: int) -> bool:
            return self._works({**changes, one: number(steps)})

        near, at = (
            Decimal(repr(without_offset(one.kind, each) * away)).scaleb(places) for each in (start, value)
        )
        first = math.floor(near)
        last = next(
            (steps for steps in (math.ceil(at), math.floor(at)) if steps > first and works(steps)), None
        )
        return float(value) if last is None else number(_bisect(first, last, works))

    def _rounded(self, changes: Mapping[Attribute, Any]) -> dict[Attribute, Any]:
        """Rounds the changes to numbers that a person would use: 25 or 26, and never 25.000000001."""
        rounded = dict(changes)
        for one in [
            one for one in changes if self._changeable[one].scale and one.kind and PLACES.get(one.kind)
        ]:
            # Whole seconds, if any work.
            rounded[one] = self._boundary(rounded, one, 0)
        for one in [
            one
            for one in changes
            if self._changeable[one].scale and not one.whole and one.kind is Kind.NUMBER
        ]:
            finest, base = self._finest(one, rounded[one]), self._places(one)
            edge = rounded[one] = self._boundary(rounded, one, finest)
            needed = decimals(round(edge, finest - 1))
            if needed > base + _FINER // 2 or needed >= finest - 1:
                needed = 2 - math.floor(math.log10(abs(edge))) if edge else 0
            for places in range(max(base, needed), finest):
                if decimals(value := self._boundary(rounded, one, places)) <= places:
                    rounded[one] = value
                    break
        return rounded


def _bisect(failing: int, working: int, works: Callable[[int], bool]) -> int:
    while working - failing > 1:
        middle = (failing + working) // 2
        failing, working = (failing, middle) if works(middle) else (middle, working)
    return working
