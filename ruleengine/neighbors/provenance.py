"""Remembers the distance that chose a sampler's rows, for as long as the very table that it returned lives.

Kept rows lie on the borders between classes, so class shares counted on them alone mislead. A pipeline passes
nothing but the rows from one step to the next, which leaves their identity as the only link.
"""

from __future__ import annotations

import weakref
from typing import Any

from ruleengine.data.frames import to_polars
from ruleengine.distance.distance import Distance

_origins: dict[int, tuple[bytes, Distance]] = {}


class KeptList(list[Any]):
    """A plain list or dictionary takes no weak reference."""


class KeptColumns(dict[Any, Any]):
    pass


def _contents(table: Any) -> bytes:
    return to_polars(table).hash_rows().to_numpy().tobytes()


def remember(kept: Any, distance: Distance) -> None:
    _origins[id(kept)] = _contents(kept), distance
    weakref.finalize(kept, _origins.pop, id(kept), None)


def metric_for(table: Any, metric: str | Distance) -> str | Distance:
    """The sampler's fitted distance, if `metric` names it and the table is as the sampler returned it."""
    contents, distance = _origins.get(id(table), (b"", None))
    return (
        distance
        if distance is not None and metric == distance.metric and contents == _contents(table)
        else metric
    )
