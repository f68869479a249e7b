"""Where the items of a list stand: those of all its holders lie end to end, in flat arrays."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ruleengine.engine.table.bits import Array
from ruleengine.plan.model import Attribute, ItemList

# For each list, where the items of each holder start, and then their total.
Starts = Mapping[ItemList, Array]


def starts_of(lengths: Array) -> Array:
    starts = np.zeros(len(lengths) + 1, np.intp)
    np.cumsum(lengths, out=starts[1:])
    return starts


def spans(firsts: Array, lengths: Array) -> tuple[Array, Array]:
    """For every number in these spans, which span it is in; and the numbers."""
    which = np.repeat(np.arange(len(lengths)), lengths)
    return which, (firsts - starts_of(lengths)[:-1]).take(which) + np.arange(len(which))


def located(starts: Starts, items: ItemList | None, numbers: Array) -> tuple[Array, list[Array]]:
    """The case of each of these items, and its place from 1 in each list on the way, outermost first."""
    places: list[Array] = []
    while items:
        holders = np.searchsorted(starts[items], numbers, "right") - 1
        places.insert(0, numbers - starts[items][holders] + 1)
        items, numbers = items.attribute.owner, holders
    return numbers, places


def item_path(items: ItemList, places: list[int]) -> str:
    """As `pólizas[1].partes[2]`."""
    outer = f"{item_path(owner, places[:-1])}." if (owner := items.attribute.owner) else ""
    return f"{outer}{items.attribute.own_name}[{places[-1]}]"


def path_of(attribute: Attribute, places: list[int]) -> str:
    if not attribute.owner:
        return attribute.name
    return item_path(attribute.owner, places) + (f".{attribute.key}" if attribute.key else "")
