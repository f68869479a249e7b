"""Where rules leave a kind open, each row settles it as one record would, and rows that agree run together."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from ruleengine.data.number_columns import read_numbers
from ruleengine.data.numbers import CODE
from ruleengine.engine.conversion import apparent_kind, kind_for
from ruleengine.engine.table.arrays import ARRAYS
from ruleengine.engine.table.bits import Array
from ruleengine.engine.table.clocks import are_timed, held_instants
from ruleengine.engine.table.columns import apparent_kinds
from ruleengine.engine.table.distinct import numbered
from ruleengine.engine.table.items import spans, starts_of
from ruleengine.engine.table.output import Column
from ruleengine.language.arithmetic import SECONDS_IN_A_DAY
from ruleengine.language.instants import on_own_clock
from ruleengine.language.values import Kind, shown
from ruleengine.plan.model import OpenGroup

_BITS: dict[Kind | None, int] = {
    None: 0, Kind.NUMBER: 1, Kind.DATE: 2, Kind.BOOLEAN: 4, Kind.TEXT: 8, Kind.DATETIME: 16, Kind.TIME: 32,
}  # fmt: skip
_GIVEN = 2 * max(_BITS.values())

# Cells and, if they are those of items, what gives the case of each.
OpenColumn = tuple[pl.Series, Callable[[], Array] | None]
# A kind for each open group, and the rows that have those kinds; None for all of them.
Variant = tuple[tuple[Kind, ...], Array | None]


def variants(groups: Sequence[OpenGroup], columns: Mapping[int, OpenColumn], count: int) -> list[Variant]:
    """`columns` are those of open kind, by slot."""
    found: list[Variant] = [((), None)]
    for group in groups:
        choices = _choices(group, [columns[slot] for slot in group.slots if slot in columns], count)
        if isinstance(choices, Kind):
            found = [((*kinds, choices), rows) for kinds, rows in found]
            continue
        split: list[Variant] = []
        for kinds, rows in found:
            own = choices if rows is None else choices[rows]
            for choice in np.flatnonzero(np.bincount(own)):
                among = np.flatnonzero(own == choice)
                split.append(((*kinds, group.kinds[choice]), among if rows is None else rows[among]))
        found = split
    return found


def _choices(group: OpenGroup, found: list[OpenColumn], count: int) -> Kind | Array:
    """The kind of every row, or each row's as a place among the group's kinds."""
    columns = [column for column, _ in found]
    if (
        all(map(_has_one_type, columns))
        and len(seen := set().union(*map(apparent_kinds, columns)) - {None}) < 2
    ):
        return kind_for(group, seen)
    marks = np.zeros(count, np.uint8)
    for column, cases in found:
        own = _kind_bits(column) | column.is_not_null().to_numpy() * np.uint8(_GIVEN)
        if cases:
            np.bitwise_or.at(marks, cases(), own)
        else:
            marks |= own
    by_bits = [kind_for(group, {kind for kind, bit in _BITS.items() if bit & bits}) for bits in range(_GIVEN)]
    choices: Array = np.array([*map(group.kinds.index, by_bits)], np.uint8).take(marks % _GIVEN)
    # A row that gives nothing is decided alike under any kind, so it does not split the table.
    used = np.flatnonzero(np.bincount(choices[marks >= _GIVEN]))
    return choices if len(used) > 1 else group.kinds[used[0] if len(used) else 0]


def _has_one_type(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype.is_temporal() or column.dtype in (pl.Boolean, pl.Null)


def _kind_bits(column: pl.Series) -> Array:
    """Each cell's `apparent_kind`. Numbers and instants are told all at once, as most of them are distinct."""
    if column.dtype == pl.Datetime:
        timed = are_timed(column).cast(pl.UInt8).fill_null(2).to_numpy()
        return np.array([_BITS[Kind.DATE], _BITS[Kind.DATETIME], 0], np.uint8).take(timed)
    bits = np.full(len(column), _BITS[Kind.NUMBER], np.uint8)
    if column.dtype == pl.String:
        is_number = read_numbers(column, lambda: ".").is_finite() & ~column.str.strip_chars().str.contains(
            CODE
        )
    elif column.dtype.is_numeric():
        is_number = column.cast(pl.Float64).abs() < 2**53
    else:
        is_number = pl.repeat(False, len(column), eager=True)
    others = (~is_number.fill_null(False)).arg_true().to_numpy()
    clocks = on_own_clock(ARRAYS, held_instants(column.gather(others))) % SECONDS_IN_A_DAY
    bits[others] = np.where(clocks > 0, _BITS[Kind.DATETIME], _BITS[Kind.DATE])
    others = others[np.isnan(clocks)]
    bits[others] = numbered(column.gather(others), lambda cell: _BITS[apparent_kind(cell)])
    return bits


def joined(parts: Sequence[Column], order: Array) -> Column:
    """One attribute's column from those of several variants. If their kinds differ, it has mixed kinds."""
    if parts[0].starts is not None:
        lengths = np.concatenate([np.diff(part.starts) for part in parts if part.starts is not None])
        items = spans(starts_of(lengths)[order], lengths[order])[1]
        fields = {name: joined([part.fields[name] for part in parts], items) for name in parts[0].fields}
        return Column.of_items(parts[0].attribute, starts_of(lengths[order]), fields)
    filled = [part for part in parts if _has_values(part)] or parts[:1]
    attribute = filled[0].attribute
    if any(part.attribute.kind is not attribute.kind for part in filled):
        attribute = replace(attribute, kind=None)
    pieces, labels = [], [None]
    for part in parts:
        if not _has_values(part):
            pieces.append(np.full(len(part.values), np.nan if attribute.numeric else 0))
        elif attribute.numeric:
            pieces.append(part.values)
        else:
            own, places = part.labels, part.values.astype(np.intp, copy=False) if part.labels else None
            if places is None:
                distinct, places = np.unique(part.values, return_inverse=True)
                own = [
                    shown(part.attribute.kind, value) if value == value else None
                    for value in distinct.tolist()
                ]
            pieces.append(places + len(labels))
            labels += own
    return Column(attribute, np.concatenate(pieces)[order], [] if attribute.numeric else labels)


def _has_values(column: Column) -> bool:
    return bool(~np.isnan(column.values).all() if column.attribute.numeric else column.values.any())
