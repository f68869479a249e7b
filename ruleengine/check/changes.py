"""The ways in which a conclusion can differ between two rulesets, as formulas."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

from ruleengine.check.run_formulas import Cell
from ruleengine.check.symbolic.logic import FALSE, Node
from ruleengine.check.symbolic.terms import Items
from ruleengine.check.symbolic.values import COMPUTED, Values


def value_changes(values: Values, old: Cell, new: Cell) -> Iterator[Node]:
    """Formulas that together say that the conclusion differs, the cheapest first."""
    yield values.differ(old.concluded, new.concluded)
    both = values.all(old.concluded, new.concluded)
    if not old.reported and not new.reported:
        computed = (old.value.shape | new.value.shape) & COMPUTED
        alike = values.same_leaf(old.value, new.value) if computed else FALSE
        yield values.unless(both, values.any(alike, values.same(old.value, new.value)))
    elif not old.reported or not new.reported:
        yield both
    elif old.reported != new.reported:
        for change in _list_changes(values, old.reported, new.reported):
            yield values.all(both, change)


def _list_changes(values: Values, old: Items, new: Items) -> Iterator[Node]:
    candidates = list(dict.fromkeys(value for _, value in (*old, *new)))
    first, second = (_occurrences(values, items, candidates) for items in (old, new))
    moved = [value for value in candidates if first[value] != second[value]]
    yield values.any(
        *(values.differ(values.any(*first[v].values()), values.any(*second[v].values())) for v in moved)
    )
    swaps = []
    changed = set(moved)
    pairs = (
        *combinations(moved, 2),
        *((one, other) for one in moved for other in candidates if other not in changed),
    )
    for one, other in pairs:
        values.clock.tick()
        orders = {_fixed_order(places[one], places[other]) for places in (first, second)}
        if None in orders or orders == {1, -1}:
            leads = (_leads(values, places[one], places[other]) for places in (first, second))
            swaps.append(values.differ(*leads))
    yield values.any(*swaps)


def _occurrences(values: Values, items: Items, candidates: list[Node]) -> dict[Node, dict[int, Node]]:
    """For each value: when it stands at each place of the list."""
    places: dict[Node, dict[int, Node]] = {value: {} for value in candidates}
    varying = [value for value in candidates if value.operation != "constant"]
    for place, (held, value) in enumerate(items):
        for candidate in (value, *varying) if value.operation == "constant" else candidates:
            if (there := values.all(held, values.same(value, candidate))) is not FALSE:
                places[candidate][place] = there
    return places


def _fixed_order(one: dict[int, Node], other: dict[int, Node]) -> int | None:
    """1 if the one always comes first, -1 if the other does, and 0 if they never meet."""
    if not one or not other:
        return 0
    return 1 if max(one) < min(other) else -1 if max(other) < min(one) else None


def _leads(values: Values, one: dict[int, Node], other: dict[int, Node]) -> Node:
    """Both are in the list, and the one comes first."""
    leads, other_seen = [], FALSE
    for place in sorted({*one, *other}):
        other_seen = values.any(other_seen, other.get(place, FALSE))
        leads.append(values.unless(one.get(place, FALSE), other_seen))
    return values.all(other_seen, values.any(*leads))
