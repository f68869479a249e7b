"""A table typed and encoded for learning."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from ruleengine.language.values import Kind


@dataclass(frozen=True)
class Column:
    """Numbers and dates (as days) are float64, NaN if missing. Text and booleans are int32 codes into
    `categories`, -1 if missing; categories are in declared order, else in order of first appearance."""

    name: str
    kind: Kind
    values: NDArray[Any]
    categories: tuple[str | bool, ...] = ()

    @property
    def nominal(self) -> bool:
        return self.kind in (Kind.TEXT, Kind.BOOLEAN)


@dataclass(frozen=True)
class Table:
    columns: tuple[Column, ...]
    rows: int
    notes: tuple[str, ...] = ()
