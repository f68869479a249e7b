"""Finds the items that can meet a condition without trying them all: by equal keys, and by ranges."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Generic, NamedTuple, TypeVar

from ruleengine.core import make, nodes
from ruleengine.core.graph import walk
from ruleengine.core.nodes import FALSE, Condition, Frame, Node, Value
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.plan.operators import MIRRORED

MOST_MATCHES = 10_000_000

Row = TypeVar("Row")
# All that an index needs of a search: its number of keys, whether it has each bound, and whether those are numbers.
Shape = tuple[int, bool, bool, bool]


class TooManyMatchesError(RuleError):
    pass


def too_many_matches() -> RuleError:
    hint = msg("link the items by an equality or a range, so that not every pair has to be tried")
    return TooManyMatchesError(
        msg("this case has more than the limit of {most_matches:,} matches", most_matches=MOST_MATCHES),
        hint=hint,
    )


class Link(NamedTuple):
    """A value of the item alone, and one that is known before the item is chosen."""

    own: Value
    probe: Value


@dataclass(frozen=True, eq=False)
class Search:
    """Only items with equal `keys`, with `low` at most its probe and with `high` at least its probe, need a try.

    An item whose bound is null has no bound. Where `waived` is true, every item needs a try.
    """

    keys: tuple[Link, ...]
    low: Link | None
    high: Link | None
    waived: Condition
    # What is still to be checked of the items that are found.
    rest: Condition

    @property
    def links(self) -> list[Link]:
        return [*self.keys, *filter(None, (self.low, self.high))]

    @property
    def shape(self) -> Shape:
        return len(self.keys), bool(self.low), bool(self.high), self.links[-1].own.numeric


def frames_read(node: Node) -> set[Frame | None]:
    """None stands for the case, or for anything else that is not one item's own."""
    found: set[Frame | None] = set()
    for each in walk(node):
        if isinstance(each, (nodes.Read, nodes.Holds, nodes.Position)):
            found.add(each.at)
        elif isinstance(each, (nodes.Pool, nodes.Exists, nodes.Variable, nodes.Final)):
            found.add(None)
    return found


def _bound_in(value: Value) -> Value:
    """The column behind a bound such as `si_falta(hasta, …)`. Searching by it alone can only find more rows."""
    if isinstance(value, nodes.Choose) and isinstance(value.condition, nodes.Missing):
        return value.otherwise if _same_read(value.condition.value, value.otherwise) else value
    return value


def _same_read(first: Value, second: Value) -> bool:
    both = isinstance(first, nodes.Read) and isinstance(second, nodes.Read)
    return both and (first.definition, first.at) == (second.definition, second.at)  # type: ignore[union-attr]


def _without(frames: set[Frame], condition: Condition) -> Condition:
    """A condition that does not read these frames, and is true wherever this one is."""
    if isinstance(condition, (nodes.All, nodes.AnyOf)):
        join = make.all_of if isinstance(condition, nodes.All) else make.any_of
        return join(*(_without(frames, part) for part in condition.parts))
    return nodes.TRUE if frames_read(condition) & frames else condition


def search_for(frame: Frame, later: Collection[Frame], condition: Condition) -> Search | None:
    """`later` are the frames inside this one. None if the condition gives nothing to search by."""
    unbound = {frame, *later}
    keys: list[Link] = []
    bounds: dict[str, Link] = {}
    waivers: list[Condition] = []
    rest: list[Condition] = []
    exact: list[Condition] = []
    for part in condition.parts if isinstance(condition, nodes.All) else (condition,):
        test, *others = part.parts if isinstance(part, nodes.AnyOf) else (part,)
        if isinstance(test, nodes.Missing) and len(others) == 1:
            test, others = others[0], [test]
        link, relation = None, "!="
        if isinstance(test, nodes.Compare) and not test.left.is_list:
            for own, relation, probe in (
                (test.left, test.relation, test.right),
                (test.right, MIRRORED[test.relation], test.left),
            ):
                own = own if relation == "=" else _bound_in(own)
                if frames_read(own) == {frame} and not frames_read(probe) & unbound:
                    link = Link(own, probe)
                    break
        if link and relation != "=":
            others = [
                o for o in others if not (isinstance(o, nodes.Missing) and _same_read(o.value, link.own))
            ]
        others = [_without(unbound, other) for other in others]
        if link is None or relation == "!=" or nodes.TRUE in others:
            rest.append(part)
            continue
        waivers += others
        (exact if relation == "=" else rest).append(part)
        if relation == "=":
            keys.append(link)
        else:
            if all(other.own.numeric == link.own.numeric for other in bounds.values()):
                bounds.setdefault(relation[0], link)
    if not keys and not bounds:
        return None
    waived = make.any_of(*waivers)
    unchecked = make.all_of(*rest) if waived is FALSE else condition
    return Search(tuple(keys), bounds.get("<"), bounds.get(">"), waived, unchecked)


@lru_cache(maxsize=1024)
def steps_of_search(
    over: tuple[Frame, ...], condition: Condition
) -> tuple[Condition, Search | None, Condition]:
    """What can be checked before going through the frames, how to search the first, and what is then left."""
    parts = condition.parts if isinstance(condition, nodes.All) else (condition,)
    inside = [part for part in parts if frames_read(part) & set(over)]
    left = make.all_of(*inside)
    return (
        make.all_of(*(part for part in parts if part not in inside)),
        search_for(over[0], over[1:], left),
        left,
    )


def _is_null(value: Any) -> bool:
    return value is None or value != value


class RowIndex(Generic[Row]):
    """Rows by the values of a search's links, where a null is None or NaN. It finds rows in their own order."""

    def __init__(self, shape: Shape, rows: Sequence[Row], values: Iterable[Sequence[Any]]) -> None:
        self._keys, self._has_low, self._has_high, numeric = shape
        self._rows, ranged = rows, self._has_low or self._has_high
        self._ends: tuple[Any, Any] = (-math.inf, math.inf) if numeric else ("", "\U0010ffff")
        # With one key, that value; else a tuple of them.
        self.by_key: dict[Any, list[Any]] = {}
        for place, own in enumerate(values):
            if not any(map(_is_null, own[: self._keys])):
                entry = (*self._range(own), place) if ranged else rows[place]
                self.by_key.setdefault(self._key(own), []).append(entry)
        self._ranges = {key: _Ranges(entries) for key, entries in self.by_key.items()} if ranged else None

    def _key(self, values: Sequence[Any]) -> Any:
        return values[0] if self._keys == 1 else tuple(values[: self._keys])

    def _range(self, values: Sequence[Any]) -> tuple[Any, Any]:
        low, high = values[self._keys] if self._has_low else None, values[-1] if self._has_high else None
        return self._ends[0] if _is_null(low) else low, self._ends[1] if _is_null(high) else high

    def find(self, *probes: Any) -> Sequence[Row]:
        if self._ranges is None:
            return self.by_key.get(self._key(probes), ())
        ranges = self._ranges.get(self._key(probes))
        if ranges is None or any(map(_is_null, probes)):
            return ()
        at_most, at_least = (
            probes[self._keys] if self._has_low else self._ends[1],
            probes[-1] if self._has_high else self._ends[0],
        )
        return [self._rows[place] for place in ranges.reaching(at_most, at_least)]


class _Ranges:
    """Ranges in layers. Within a layer both ends rise, so those that reach a value stand together."""

    def __init__(self, entries: list[tuple[float, float, int]]) -> None:
        layers: list[list[tuple[float, float, int]]] = []
        for entry in sorted(entries):
            # The layers stay in the order of their last high ends.
            layer = bisect_right(layers, entry[1], key=lambda layer: layer[-1][1])
            if layer:
                layers[layer - 1].append(entry)
            else:
                layers.insert(0, [entry])
        self._layers = [tuple(zip(*layer, strict=True)) for layer in layers]

    def reaching(self, low_at_most: float, high_at_least: float) -> list[int]:
        found: list[int] = []
        for lows, highs, places in self._layers:
            found += places[bisect_left(highs, high_at_least) : bisect_right(lows, low_at_most)]
        found.sort()
        return found
