"""Narrows a long list of conditions with one look-up for each value that they test.

Each condition is a bit, the first the highest. Each interval or constant of a value has a mask of the bits that
it lets through. Only look-ups that save more than they cost are made; the few survivors are then checked.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from operator import xor
from typing import Any

from ruleengine.core import make, nodes
from ruleengine.core.graph import walk
from ruleengine.core.nodes import Condition, Value
from ruleengine.plan.operators import RELATIONS

# Masks are cut into blocks of this many bits, so that memory is linear in the conditions.
BLOCK_BITS = 1024
FEWEST_WORTH_MASKS = 24
# Rough costs in nanoseconds: trying a condition in line, checking a survivor, and a look-up of each sort.
_TRY, _CHECK, _BY_VALUE, _BY_INTERVAL = 30, 150, 70, 170
_PROBABILITY_OF_THE_REST = 0.2
_UNMENTIONED = object()


@dataclass
class Lookup:
    """With `cuts`, the mask is `masks[bisect_right(cuts, value)]`; without, `masks.get(value, otherwise)`."""

    subject: Value
    cuts: list[float] | None
    masks: Any
    otherwise: int
    if_null: int


@dataclass
class Block:
    """The conditions from `start` on. One survives if some look-up of each group lets it through.

    `rest` has what that leaves unchecked of each condition.
    """

    start: int
    lookups: list[list[Lookup]]
    rest: list[Condition]


def _subject(condition: Condition) -> Value | None:
    """The one value that the condition tests against constants, if that is all it does."""
    match condition:
        case (
            nodes.Among(subject=value)
            | nodes.Missing(value=value)
            | nodes.Compare(left=value, right=nodes.Constant())
        ):
            return value if isinstance(value, (nodes.Read, nodes.Variable)) and not value.is_list else None
        case nodes.Not():
            return _subject(condition.condition)
        case nodes.All() | nodes.AnyOf():
            subjects = set(map(_subject, condition.parts))
            return subjects.pop() if len(subjects) == 1 else None
    return None


def _passes(condition: Condition, value: Any) -> bool:
    match condition:
        case nodes.Among():
            return value is not None and (value in condition.members) != condition.negated
        case nodes.Compare(right=nodes.Constant(value=bound)):
            return value is not None and RELATIONS[condition.relation](value, bound)
        case nodes.Not():
            return not _passes(condition.condition, value)
        case nodes.All() | nodes.AnyOf():
            return (all if isinstance(condition, nodes.All) else any)(
                _passes(part, value) for part in condition.parts
            )
    return value is None


def _constants(condition: Condition) -> list[Any]:
    found: list[Any] = []
    for node in walk(condition):
        found += (
            node.values
            if isinstance(node, nodes.Among)
            else (node.value,)
            if isinstance(node, nodes.Constant)
            else ()
        )
    return found


class _Tests:
    """The tests of one subject in one block."""

    def __init__(self, subject: Value, tests: dict[int, list[Condition]], count: int) -> None:
        self.subject, self._count = subject, count
        bits: dict[tuple[Condition, ...], list[int]] = defaultdict(list)
        for place, own in tests.items():
            bits[tuple(own)].append(place)
        self._tests = [(make.all_of(*own), places) for own, places in bits.items()]
        self._ordered = subject.numeric and any(
            isinstance(node, nodes.Compare) for node in walk(*(test for test, _ in self._tests))
        )
        self.cost = _BY_INTERVAL if self._ordered else _BY_VALUE
        self._profiles = [self._profile(test) for test, _ in self._tests]

    def _profile(self, test: Condition) -> tuple[bool, list[Any]]:
        """Whether it passes below all its constants, or for any other value; and the points at which that flips."""
        points = dict.fromkeys(_constants(test))
        if not self._ordered:
            base = _passes(test, _UNMENTIONED)
            return base, [point for point in points if _passes(test, point) != base]
        base = state = _passes(test, -math.inf)
        flips = []
        for point in sorted({*points, *(math.nextafter(point, math.inf) for point in points)}):
            if _passes(test, point) != state:
                flips.append(point)
                state = not state
        return base, flips

    def probabilities(self) -> dict[int, float]:
        """A guess at how often each condition passes, if values fall where the conditions say that they do."""
        mentions = Counter(
            point
            for (_, flips), (_, places) in zip(self._profiles, self._tests, strict=True)
            for point in flips * len(places)
        )
        total, ranks = (
            mentions.total() + 1,
            {point: rank for rank, point in enumerate(sorted(mentions) if self._ordered else (), 1)},
        )
        found: dict[int, float] = {}
        for (base, flips), (_, places) in zip(self._profiles, self._tests, strict=True):
            if self._ordered:
                edges = [ranks[point] for point in flips] + [len(ranks) + 1] * (len(flips) % 2)
                flipped = (sum(edges[1::2]) - sum(edges[::2])) / (len(ranks) + 1)
            else:
                flipped = sum(mentions[point] / total + 1 / (len(mentions) + 1) for point in flips) / 2
            found |= dict.fromkeys(places, 1 - flipped if base else flipped)
        return found

    def lookup(self) -> Lookup:
        otherwise = if_null = (1 << self._count) - 1
        changes: dict[Any, int] = defaultdict(int)
        for (base, flips), (test, places) in zip(self._profiles, self._tests, strict=True):
            bits = sum(1 << (self._count - 1 - place) for place in places)
            otherwise ^= 0 if base else bits
            if_null ^= 0 if _passes(test, None) else bits
            for point in flips:
                changes[point] ^= bits
        if self._ordered:
            cuts = sorted(changes)
            masks = list(accumulate(map(changes.__getitem__, cuts), xor, initial=otherwise))
            return Lookup(self.subject, cuts, masks, otherwise, if_null)
        by_value = {value: otherwise ^ bits for value, bits in changes.items()}
        return Lookup(self.subject, None, by_value | {None: if_null}, otherwise, if_null)


def blocks_for(conditions: Sequence[Condition], first_only: bool) -> list[Block] | None:
    """None if trying the conditions one by one is as quick."""
    if len(conditions) < FEWEST_WORTH_MASKS:
        return None
    starts = range(0, len(conditions), BLOCK_BITS)
    blocks, savings = zip(
        *(_block(conditions[at : at + BLOCK_BITS], at, first_only) for at in starts), strict=True
    )
    return list(blocks) if sum(savings) > 0 else None


def _by_subject(part: Condition) -> dict[Value, list[Condition]]:
    """The part as alternatives that each test one value; none if it is not so."""
    if subject := _subject(part):
        return {subject: [part]}
    found: dict[Value, list[Condition]] = {}
    for alternative in part.parts if isinstance(part, nodes.AnyOf) else ():
        if not (subject := _subject(alternative)):
            return {}
        found.setdefault(subject, []).append(alternative)
    return found


class _Group:
    """The parts of a block's conditions that test one set of values."""

    def __init__(self) -> None:
        self.parts: set[tuple[int, Condition]] = set()
        self._tests: dict[Value, dict[int, list[Condition]]] = {}

    def add(self, place: int, part: Condition, alternatives: dict[Value, list[Condition]]) -> None:
        # The masks of several values are joined by OR, which has room for only one part of a condition.
        if len(alternatives) == 1 or place not in self._tests.get(next(iter(alternatives)), ()):
            self.parts.add((place, part))
            for subject, own in alternatives.items():
                self._tests.setdefault(subject, {}).setdefault(place, []).append(make.any_of(*own))

    def weigh(self, count: int) -> None:
        self.tests = [_Tests(subject, own, count) for subject, own in self._tests.items()]
        self.cost = sum(each.cost for each in self.tests)
        self.probabilities: dict[int, float] = {}
        for each in self.tests:
            self.probabilities |= {
                at: min(1.0, self.probabilities.get(at, 0.0) + own)
                for at, own in each.probabilities().items()
            }


def _block(conditions: Sequence[Condition], start: int, first_only: bool) -> tuple[Block, float]:
    parts = [each.parts if isinstance(each, nodes.All) else (each,) for each in conditions]
    groups: dict[frozenset[Value], _Group] = defaultdict(_Group)
    holds = [1.0] * len(parts)
    for place, own in enumerate(parts):
        for part in own:
            if alternatives := _by_subject(part):
                groups[frozenset(alternatives)].add(place, part, alternatives)
            else:
                holds[place] *= _PROBABILITY_OF_THE_REST
    for group in groups.values():
        group.weigh(len(parts))
        for place, probability in group.probabilities.items():
            holds[place] *= probability
    # A search for the first stops early, though guesses this rough must not count on it much.
    tried = 1 / min(3.0, 1 + sum(holds[:-1])) if first_only else 1.0
    survives = [float(each is not nodes.FALSE) for each in conditions]
    chosen: list[_Group] = []
    for group in sorted(
        groups.values(),
        key=lambda each: (sum(each.probabilities.values()) - len(each.probabilities)) / each.cost,
    ):
        if (
            tried
            * _CHECK
            * sum(survives[at] * (1 - probability) for at, probability in group.probabilities.items())
            > group.cost
        ):
            chosen.append(group)
            for place, probability in group.probabilities.items():
                survives[place] *= probability
    looked_up = set().union(*(group.parts for group in chosen))
    rest = [
        make.all_of(*(part for part in own if (at, part) not in looked_up)) for at, own in enumerate(parts)
    ]
    saving = tried * (_TRY * len(parts) - _CHECK * sum(survives)) - sum(group.cost for group in chosen)
    return Block(start, [[each.lookup() for each in group.tests] for group in chosen], rest), saving
