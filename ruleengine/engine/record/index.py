"""Finds the rules that may hold with one lookup per attribute, whatever the number of rules.

A rule's condition is spelled out as alternatives, each a bit. Each interval or value of an attribute has
a mask of the bits that it lets through. Masks are cut into blocks, so memory is linear in the rules.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from operator import xor
from typing import Any

from ruleengine.engine.record.conditions import HOLDS, IN_DOUBT, verdict
from ruleengine.engine.record.lack import NULL, PENDING, UNDECIDED, Lack
from ruleengine.engine.record.option import Option
from ruleengine.plan import model
from ruleengine.plan.model import Attribute, Condition

BLOCK_BITS = 1024
MOST_CROSSED_ALTERNATIVES = 16
_UNMENTIONED = object()

# Conditions on one slot each, by slot. The key None marks that some test fits no index.
Alternative = dict[int | None, tuple[Condition, ...]]
# Masks by each state of Lack: what may pass, and what is then in doubt.
Lacking = list[tuple[int, int]]
NumberLookup = tuple[int, list[float], list[int], Lacking]
ValueLookup = tuple[int, dict[Any, int], int, Lacking]
Candidates = Iterator[tuple[Option, int]]


@dataclass(eq=False)
class Block:
    """Per bit: its option, all that option's bits, and whether the masks alone tell that it holds."""

    options: list[Option] = field(default_factory=list)
    siblings: list[int] = field(default_factory=list)
    exact: list[bool] = field(default_factory=list)
    tests: dict[int, dict[tuple[Condition, ...], int]] = field(default_factory=dict)


@dataclass(eq=False)
class Piece:
    """Some of one stage's bits in one block, with the lookups that no earlier piece of the block made."""

    block: Block
    opens_block: bool
    mask: int = 0
    new_slots: list[int] = field(default_factory=list)
    numbers: list[NumberLookup] = field(default_factory=list)
    others: list[ValueLookup] = field(default_factory=list)

    def sift(self, values: list[Any], alive: int = -1, unsure: int = 0) -> tuple[int, int]:
        """The bits that may hold, and those that are in doubt."""
        for slot, cuts, masks, lacking in self.numbers:
            value = values[slot]
            if type(value) is float:
                alive &= masks[bisect_right(cuts, value)]
            else:
                passing, doubtful = lacking[value.state]
                alive &= passing
                unsure |= doubtful
        for slot, by_value, otherwise, lacking in self.others:
            value = values[slot]
            if type(value) is not Lack:
                alive &= by_value.get(value, otherwise)
            else:
                passing, doubtful = lacking[value.state]
                alive &= passing
                unsure |= doubtful
        return alive, unsure

    def candidates(self, values: list[Any], alive: int, unsure: int) -> Candidates:
        """The options that hold or are in doubt, in rank order."""
        block, alive = self.block, alive & self.mask
        while alive:
            bit = (alive & -alive).bit_length() - 1
            option, own = block.options[bit], alive & block.siblings[bit]
            alive ^= own
            if block.exact[bit]:
                yield option, IN_DOUBT if own & unsure == own else HOLDS
            elif state := option.verdict(values):
                yield option, state


class Index:
    """Takes each stage's options in turn. Small stages share a block, and so share its lookups."""

    def __init__(self, slots: Sequence[Attribute]) -> None:
        self._slots = slots
        self._pieces: list[Piece] = []
        self._shared: Block | None = None
        self._profiles: dict[tuple[Condition, ...], tuple[list[Any], list[bool], list[int]]] = {}

    def add(self, options: Sequence[Option], changing: int | None = None, alone: bool = False) -> list[Piece]:
        """`changing` is a slot whose value moves during the stage. Every piece but the first opens a block."""
        spelled = [self._alternatives(option.branch.condition, changing) for option in options]
        block = self._shared
        if alone or block is None or len(block.options) + sum(map(len, spelled)) > BLOCK_BITS:
            block = Block()
        pieces = [Piece(block, opens_block=block is not self._shared)]
        for option, alternatives in zip(options, spelled, strict=True):
            if len(pieces[-1].block.options) >= BLOCK_BITS:
                pieces.append(Piece(Block(), opens_block=True))
            self._place(pieces[-1], option, alternatives)
        self._shared = None if alone or len(pieces) > 1 else block
        self._pieces += pieces
        return pieces

    def finish(self) -> None:
        for piece in self._pieces:
            for slot in piece.new_slots:
                self._add_lookup(piece, slot, piece.block.tests.pop(slot))

    def _place(self, piece: Piece, option: Option, alternatives: list[Alternative]) -> None:
        block, count = piece.block, len(alternatives)
        own = ((1 << count) - 1) << len(block.options)
        for bit, alternative in enumerate(alternatives, len(block.options)):
            for slot, tests in alternative.items():
                if slot is None:
                    continue
                if slot not in block.tests:
                    piece.new_slots.append(slot)
                bits = block.tests.setdefault(slot, {})
                bits[tests] = bits.get(tests, 0) | 1 << bit
        piece.mask |= own
        block.options += [option] * count
        block.siblings += [own] * count
        block.exact += [all(None not in alternative for alternative in alternatives)] * count

    def _alternatives(self, condition: Condition, changing: int | None) -> list[Alternative]:
        if isinstance(condition, model.AnyOf):
            found = [each for part in condition.parts for each in self._alternatives(part, changing)]
            slots = {slot for alternative in found for slot in alternative}
            if len(found) > BLOCK_BITS:
                return [{None: ()}]
            return [{slots.pop(): (condition,)}] if len(slots) == 1 else found
        if isinstance(condition, model.All):
            crossed: list[Alternative] = [{}]
            for part in condition.parts:
                choices = self._alternatives(part, changing)
                if len(choices) > 1:
                    if len(crossed) * len(choices) > MOST_CROSSED_ALTERNATIVES:
                        choices = [{None: ()}]
                    crossed = [dict(alternative) for _ in choices for alternative in crossed]
                for position, alternative in enumerate(crossed):
                    for slot, tests in choices[position * len(choices) // len(crossed)].items():
                        alternative[slot] = alternative.get(slot, ()) + tests
            return crossed
        if isinstance(condition, (model.Member, model.Known)):
            slot = condition.slot
        else:
            slot = bound[0] if (bound := model.threshold(condition)) else None
        if slot is None or slot == changing or self._slots[slot].is_list:
            return [{None: ()}]
        return [{slot: (condition,)}]

    def _add_lookup(self, piece: Piece, slot: int, bits_by_tests: dict[tuple[Condition, ...], int]) -> None:
        numeric = self._slots[slot].numeric
        everything = (1 << len(piece.block.options)) - 1
        base, passing, doubtful = everything, [everything] * 3, [0] * 3
        flips: dict[Any, int] = defaultdict(int)
        for tests, bits in bits_by_tests.items():
            points, holds, states = self._profile(slot, tests)
            if not holds[0]:
                base ^= bits
            for position, point in enumerate(points):
                # An interval differs from the one before it; a value differs from the unmentioned ones.
                if holds[position + 1] != holds[position if numeric else 0]:
                    flips[point] ^= bits
            for lack, state in enumerate(states):
                if state == IN_DOUBT:
                    doubtful[lack] |= bits
                elif state != HOLDS:
                    passing[lack] ^= bits
        lacking = list(zip(passing, doubtful, strict=True))
        if numeric:
            cuts = sorted(flips)
            piece.numbers.append(
                (slot, cuts, list(accumulate(map(flips.get, cuts), xor, initial=base)), lacking)
            )
        else:
            piece.others.append((slot, {value: base ^ bits for value, bits in flips.items()}, base, lacking))

    def _profile(self, slot: int, tests: tuple[Condition, ...]) -> tuple[list[Any], list[bool], list[int]]:
        """The points where tests on one slot may change, whether they hold before and at each, and on a Lack."""
        profile = self._profiles.get(tests)
        if profile is None:
            condition = tests[0] if len(tests) == 1 else model.All(tests)
            points: list[Any] = []
            for test in model.tests_in(condition):
                points += test.values if isinstance(test, model.Member) else (model.threshold(test) or ())[1:]
            before: Any = _UNMENTIONED
            if self._slots[slot].numeric:
                before, points = (
                    -math.inf,
                    sorted({*points, *(math.nextafter(point, math.inf) for point in points)}),
                )
            else:
                points = list(dict.fromkeys(points))
            judge = verdict(condition, self._slots)
            holds = [judge({slot: value}) == HOLDS for value in (before, *points)]
            profile = self._profiles[tests] = (
                points,
                holds,
                [judge({slot: lack}) for lack in (NULL, PENDING, UNDECIDED)],
            )
        return profile
