"""The form of some JSON values: which kinds of value stand at each place in them, and the order of their keys."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Flag, auto
from graphlib import CycleError, TopologicalSorter
from itertools import chain, pairwise
from typing import Any

import polars as pl

from ruleengine.data.originals import Absent
from ruleengine.language.values import fold

# Objects inside a record that have more keys than this, or lie deeper, stay Python's objects.
_MOST_FIELDS, _MOST_LEVELS = 64, 6


class Value(Flag):
    ABSENT = auto()
    NULL = auto()
    BOOLEAN = auto()
    TEXT = auto()
    # Of up to 15 digits, which a float holds; and of up to 18, which only a 64-bit integer does.
    INTEGER = auto()
    LONG_INTEGER = auto()
    # 2.5, and 2.0.
    FRACTION = auto()
    WHOLE_FLOAT = auto()
    LIST = auto()
    OBJECT = auto()
    # What no Polars type holds exactly.
    OTHER = auto()


_NOTHING = Value(0)
GAPS = Value.ABSENT | Value.NULL
FLOATS = Value.FRACTION | Value.WHOLE_FLOAT
_VALUE_OF_TYPE = {
    Absent: Value.ABSENT,
    type(None): Value.NULL,
    bool: Value.BOOLEAN,
    str: Value.TEXT,
    int: Value.INTEGER,
    float: _NOTHING,
    list: Value.LIST,
    dict: Value.OBJECT,
}
_SCALAR_TYPES = (
    (_NOTHING, pl.Null()),
    (Value.BOOLEAN, pl.Boolean()),
    (Value.TEXT, pl.String()),
    (Value.INTEGER | Value.LONG_INTEGER, pl.Int64()),
    (Value.INTEGER | FLOATS, pl.Float64()),
)


@dataclass
class Form:
    values: Value = _NOTHING
    items: Form | None = None
    # In the order in which the keys first come.
    fields: dict[str, Form] = field(default_factory=dict)
    # Each key with one that comes right after it in some object.
    neighbors: set[tuple[str, str]] = field(default_factory=set)

    def add(self, cells: Sequence[Any], level: int = 0) -> None:
        """Whole records are at level 0."""
        types = set(map(type, cells))
        own = Form()
        for each in types:
            own.values |= _VALUE_OF_TYPE.get(each, Value.OTHER)
        if int in types:
            own.values |= _of_integers(cells if len(types) == 1 else [n for n in cells if type(n) is int])
        if float in types:
            own.values |= _of_floats({n for n in cells if type(n) is float})
        if level > _MOST_LEVELS and types & {list, dict}:
            own.values |= Value.OTHER
        elif list in types:
            own.items = Form()
            own.items.add(list(chain.from_iterable(cell for cell in cells if type(cell) is list)), level + 1)
        elif dict in types:
            own._add_objects([cell for cell in cells if type(cell) is dict], level)
        self.merge(own, level)

    def _add_objects(self, objects: list[dict[str, Any]], level: int) -> None:
        by_key = defaultdict(list)
        for key, inner in chain.from_iterable(map(dict.items, objects)):
            by_key[key].append(inner)
        if level and len(by_key) > _MOST_FIELDS:
            self.values |= Value.OTHER
            return
        for key, inners in by_key.items():
            self.fields[key] = Form(Value.ABSENT if len(inners) < len(objects) else _NOTHING)
            self.fields[key].add(inners, level + 1)
        self.neighbors = set(chain.from_iterable(map(pairwise, set(map(tuple, objects)))))

    def merge(self, other: Form, level: int = 0) -> None:
        if Value.OBJECT in self.values & other.values:
            for key in self.fields.keys() - other.fields.keys():
                self.fields[key].values |= Value.ABSENT
        for key, inner in other.fields.items():
            if key not in self.fields:
                self.fields[key] = Form(Value.ABSENT if Value.OBJECT in self.values else _NOTHING)
            self.fields[key].merge(inner, level + 1)
        if other.items:
            self.items = self.items or Form()
            self.items.merge(other.items, level + 1)
        self.values |= other.values
        self.neighbors |= other.neighbors
        if level and (len(self.fields) > _MOST_FIELDS or Value.OTHER in self.values):
            self.values, self.fields, self.neighbors = self.values | Value.OTHER, {}, set()

    def key_order(self) -> list[str] | None:
        """An order that the keys of every object follow, if there is one."""
        sorter = TopologicalSorter[str](dict.fromkeys(self.fields, ()))
        for before, after in sorted(self.neighbors):
            sorter.add(after, before)
        try:
            return list(sorter.static_order())
        except CycleError:
            return None

    @property
    def is_nested(self) -> bool:
        return bool(self.values & (Value.LIST | Value.OBJECT))

    @property
    def dtype(self) -> pl.DataType | None:
        """The type that holds every value, if one does. It tells neither 2 from 2.0 nor null from an absent key."""
        values = self.values & ~GAPS
        if values == Value.LIST and self.items:
            inner = self.items.dtype
            lacks_item = self.items.is_nested and Value.NULL in self.items.values
            return None if inner is None or lacks_item else pl.List(inner)
        if values == Value.OBJECT:
            types = {key: self.fields[key].dtype for key in self.key_order() or self.fields}
            fields = {key: dtype for key, dtype in types.items() if dtype is not None and is_plain_key(key)}
            # Rules take `Precio` in one item and `precio` in the next for one key.
            return pl.Struct(fields) if types and len(set(map(fold, fields))) == len(types) else None
        return next((dtype for held, dtype in _SCALAR_TYPES if values in held), None)

    @property
    def is_blurred(self) -> bool:
        """Whether its `dtype` hides how some value was written."""
        has_both_numbers = Value.INTEGER in self.values and bool(self.values & FLOATS)
        own = Value.ABSENT in self.values or has_both_numbers or self.key_order() is None
        return own or any(inner.is_blurred for inner in self._inner)

    @property
    def is_regular(self) -> bool:
        """Whether a column of its `dtype` can be written back: each place has one kind of gap and of whole number."""
        return (
            GAPS not in self.values
            and (Value.INTEGER | Value.WHOLE_FLOAT) not in self.values
            and self.key_order() is not None
            and all(inner.is_regular for inner in self._inner)
        )

    @property
    def _inner(self) -> list[Form]:
        return [self.items] if self.items else list(self.fields.values())


def is_plain_key(key: str) -> bool:
    """Polars takes an empty name for no name, and `^…$` for a pattern."""
    return bool(key) and key.isprintable() and not (key.startswith("^") and key.endswith("$"))


def _of_integers(numbers: Sequence[int]) -> Value:
    largest = max(max(numbers), -min(numbers))
    return Value.INTEGER if largest < 10**15 else Value.LONG_INTEGER if largest < 10**18 else Value.OTHER


def _of_floats(numbers: set[float]) -> Value:
    if not all(map(math.isfinite, numbers)):
        return Value.OTHER
    found = _NOTHING
    for is_whole in set(map(float.is_integer, numbers)):
        found |= Value.WHOLE_FLOAT if is_whole else Value.FRACTION
    return found
