"""The conclusions for a table, as the kind of table that the caller gave."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from ruleengine.core.causes import Cause
from ruleengine.data.cells import cell_text
from ruleengine.data.frames import without_columns
from ruleengine.engine.explain.grounds import grounds
from ruleengine.engine.reason import Reason
from ruleengine.engine.table.bits import Array, Bits, rows_in
from ruleengine.engine.table.clocks import clock_series
from ruleengine.engine.table.codebooks import Books, distinct
from ruleengine.engine.table.columns import Faults
from ruleengine.engine.table.items import path_of
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg, translated
from ruleengine.language.parser import collector_paused
from ruleengine.language.values import Kind, shown
from ruleengine.plan.model import Attribute, Plan
from ruleengine.threads import map_threads

# With more codes than this, a column keeps only the labels that it uses.
MOST_LABELS_COPIED = 2048
_DTYPES: dict[Kind | None, Any] = {
    Kind.NUMBER: pl.Float64,
    Kind.DATE: pl.Date,
    Kind.DATETIME: pl.Datetime("us"),
    Kind.TIME: pl.Time,
    Kind.TEXT: pl.String,
    Kind.BOOLEAN: pl.Boolean,
    None: pl.String,
}


@dataclass(frozen=True)
class Column:
    """The values of one attribute in one chunk. Unless they are numeric, they are places among `labels`."""

    attribute: Attribute
    values: Array
    labels: list[Any]
    # For a list of items, whose `values` say whether a row has any: where each row's start, and their columns.
    starts: Array | None = None
    fields: Mapping[str, Column] = field(default_factory=dict)

    @property
    def blank(self) -> float:
        return np.nan if self.values.dtype.kind == "f" else 0

    @property
    def has_instants(self) -> bool:
        return self.attribute.kind is Kind.DATETIME or any(each.has_instants for each in self.fields.values())

    @property
    def _has_plain_items(self) -> bool:
        return bool(self.attribute.items and self.attribute.items.is_plain)

    @classmethod
    def of_items(cls, attribute: Attribute, starts: Array, fields: Mapping[str, Column]) -> Column:
        return cls(attribute, starts[1:] > starts[:-1], [], starts, fields)

    @classmethod
    def of(cls, attribute: Attribute, values: Array, books: Books) -> Column:
        if attribute.numeric:
            return cls(attribute, values + 0.0, [])  # A copy, with no negative zero.
        highest = int(values.max(initial=0))
        if highest < MOST_LABELS_COPIED:
            labels, values = books.of(attribute).labels_of(range(highest + 1)), values.copy()
        else:
            codes, values = distinct(values)
            labels, values = [None, *books.values(attribute, codes)], values + 1
        is_as_shown = attribute.kind is Kind.TEXT and not attribute.is_list
        return cls(
            attribute, values, labels if is_as_shown else [shown(attribute.kind, each) for each in labels]
        )

    def series(self) -> pl.Series:
        if self.starts is not None:
            fields = pl.DataFrame({name: column.series() for name, column in self.fields.items()})
            items = fields.to_series() if self._has_plain_items else fields.to_struct()
            return _in_lists(items, self.starts, self.values)
        attribute, dtype = self.attribute, _DTYPES[self.attribute.kind]
        if attribute.numeric:
            if attribute.kind in (Kind.DATETIME, Kind.TIME):
                return clock_series(attribute.kind, self.values)
            numbers = pl.Series(self.values, nan_to_null=True)
            return numbers.cast(pl.Int32).cast(pl.Date) if attribute.kind is Kind.DATE else numbers
        labels = self.labels
        if attribute.kind is None:
            labels = [
                [*map(cell_text, v)] if isinstance(v, list) else None if v is None else cell_text(v)
                for v in labels
            ]
        return pl.Series(labels, dtype=pl.List(dtype) if attribute.is_list else dtype, strict=False).gather(
            pl.Series(self.values)
        )

    @collector_paused()
    def _items(self) -> list[Any]:
        """Each row's value as a Python object."""
        if self.starts is None:
            return self.series().to_list()
        plain = self._has_plain_items
        columns = zip(*(column._items() for column in self.fields.values()), strict=True)
        items = [row[0] if plain else dict(zip(self.fields, row, strict=True)) for row in columns]
        spans = zip(pairwise(self.starts.tolist()), self.values.tolist(), strict=True)
        return [items[start:end] if is_shown else None for (start, end), is_shown in spans]

    def for_pandas(self) -> Any:
        attribute, pandas = self.attribute, sys.modules["pandas"]
        if self.starts is not None:
            return pandas.Series(np.fromiter(self._items(), object, len(self.values)), dtype=object)
        if attribute.numeric and attribute.kind is not Kind.NUMBER:
            series = self.series()
            cells = pandas.Series(series.to_numpy(writable=True))
            return cells.dt.tz_localize("UTC") if getattr(series.dtype, "time_zone", None) else cells
        if attribute.numeric:
            return self.values
        if attribute.is_list or attribute.kind is None:
            objects = np.fromiter(self.labels, object, len(self.labels)).take(self.values)
            if attribute.is_list:  # Rows must not share one list.
                objects = np.fromiter((v and v.copy() for v in objects), object)
            return pandas.Series(objects, dtype=object)
        # The empty text lets pandas choose its type for text, even if no row has any.
        labels = (
            pandas.array(self.labels, "boolean")
            if attribute.kind is Kind.BOOLEAN
            else pandas.Series([*self.labels, ""]).array
        )
        return labels.take(self.values.astype(np.intp))


class Decided:
    """What is kept of one chunk."""

    def __init__(self, plan: Plan, rows: int) -> None:
        self.plan, self.rows = plan, rows
        self.columns: dict[str, Column] = {}
        self.undecided: dict[str, Bits] = {}
        self.missing: dict[Cause, Bits] = {}
        # By the name of an attribute of items: some cases, and the places of the item that lacks it in each.
        self.missing_in_items: dict[str, list[tuple[Array, Array]]] = {}
        self.held: dict[int, Bits] = {}
        # Both by their place in order. A firing is a slot, some rows, and the rule that fired in each.
        self.faults: dict[int, Faults] = {}
        self.firings: dict[int, list[tuple[int, Array, Array]]] = {}
        self.details: dict[str, pl.Series] = {}

    def fired(self) -> list[tuple[int, Array, Array]]:
        return [firing for _, firings in sorted(self.firings.items()) for firing in firings]

    def list_details(self, wanted: Collection[str]) -> None:
        if "fired" in wanted:
            self.details["fired"] = _lists(
                [each[1:] for each in self.fired()], self.plan.rules.names, self.rows
            )
        if "reasons" in wanted:
            self.details["reasons"] = self._reasons()
        if "missing" in wanted:
            self.details["missing"] = self._missing()
        self.firings, self.missing, self.missing_in_items = {}, {}, {}

    def _reasons(self) -> pl.Series:
        texts, codes = np.unique(np.array(["", *grounds(self.plan)], object), return_inverse=True)
        coded = ((rows, codes[1:][rules]) for _, rows, rules in self.fired())
        return _lists([(rows[own > 0], own[own > 0]) for rows, own in coded], texts, self.rows)

    def _missing(self) -> pl.Series:
        """Inputs come in the order of their slots, and then undefined arithmetic."""
        entries = []
        inputs: list[str] = []
        for attribute in self.plan.slots:
            if (bits := self.missing.pop(Cause("input", attribute.name), None)) is not None:
                rows = rows_in(bits, self.rows)
                entries.append((rows, np.full(len(rows), len(inputs))))
                inputs.append(attribute.name)
            if found := self.missing_in_items.pop(attribute.name, None):
                rows, places = (np.concatenate(side) for side in zip(*found, strict=True))
                keys = np.ravel_multi_index(tuple(places.T), tuple(places.max(axis=0) + 1))
                _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
                order = np.argsort(which, kind="stable")
                entries.append((rows[order], which[order] + len(inputs)))
                inputs += (path_of(attribute, each) for each in places[firsts].tolist())
        rules = sorted(self.missing, key=lambda cause: cause.name)
        for at, cause in enumerate(rules, len(inputs)):
            rows = rows_in(self.missing[cause], self.rows)
            entries.append((rows, np.full(len(rows), at)))
        return _lists(entries, Reason.of(inputs, (cause.name for cause in rules)), self.rows)

    def table(self, library: str, errors: dict[int, str] | None) -> Any:
        """`errors` has the reason for each bad row, if they are to be marked."""
        extras = {f"_{name}": lists for name, lists in self.details.items()}
        if errors is not None:
            reasons = pl.repeat(None, self.rows, dtype=pl.String, eager=True)
            if errors:
                bad_rows = np.array(sorted(errors))
                reasons = reasons.scatter(bad_rows, [translated(errors[row]) for row in bad_rows.tolist()])
                for column in self.columns.values():
                    column.values[bad_rows] = column.blank
                extras = {
                    name: pl.select(pl.when(reasons.is_null()).then(lists)).to_series()
                    for name, lists in extras.items()
                }
            extras["_error"] = reasons
        if clashes := sorted(self.columns.keys() & extras.keys()):
            raise RuleError(
                msg("the attribute {name} has the name of a column that the run adds", name=clashes[0]),
                hint=msg("rename it"),
            )
        if library == "pandas":
            pandas = sys.modules["pandas"]
            arrays = {name: column.for_pandas() for name, column in self.columns.items()}
            arrays |= {name: pandas.Series(_objects(extra), dtype=object) for name, extra in extras.items()}
            return pandas.DataFrame(arrays, index=range(self.rows), copy=False)
        series = {name: column.series() for name, column in self.columns.items()} | extras
        table = pl.DataFrame(series) if series else without_columns(self.rows)
        return table.to_arrow() if library == "pyarrow" else table


@collector_paused()
def _objects(cells: pl.Series) -> Array:
    """Polars' own `to_list` makes a series of each row's list on the way."""
    if cells.dtype != pl.List:
        return np.fromiter(cells.to_list(), object, len(cells))
    ends = [0, *cells.list.len().fill_null(0).cum_sum().to_list()]
    names = cells.explode().drop_nulls().to_list()
    objects = np.fromiter((names[start:end] for start, end in pairwise(ends)), object, len(cells))
    objects[cells.is_null().to_numpy()] = None
    return objects


def _in_lists(cells: pl.Series, starts: Array, is_shown: Array) -> pl.Series:
    """A list of the cells from each start to the next, or null."""
    if arrow := sys.modules.get("pyarrow"):  # It takes the cells as they lie, which Polars has no call for.
        inner = cells.to_arrow(compat_level=pl.CompatLevel.newest())
        return pl.Series(arrow.LargeListArray.from_arrays(starts, inner, mask=arrow.array(~is_shown)))
    lengths = np.diff(starts)
    holders = pl.Series(np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths)).set_sorted()
    lists = (
        pl.DataFrame({"row": holders, "cells": cells})
        .group_by("row", maintain_order=True)
        .agg("cells")["cells"]
    )
    return (
        lists
        if is_shown.all()
        else lists.gather(pl.Series(np.cumsum(lengths > 0) - 1).scatter(np.flatnonzero(~is_shown), None))
    )


def _lists(entries: list[tuple[Array, Array]], names: Iterable[str], count: int) -> pl.Series:
    """For each row, the distinct names that the entries give it, in order."""
    nothing = pl.Series([[]], dtype=pl.List(pl.String))
    if not sum(len(rows) for rows, _ in entries):
        return nothing.new_from_index(0, count)
    pairs = pl.DataFrame(
        {"row": np.concatenate([e[0] for e in entries]), "name": np.concatenate([e[1] for e in entries])}
    )
    pairs = pairs.unique(maintain_order=True)
    named = pairs.with_columns(name=pl.Series(list(names), dtype=pl.String).gather(pairs["name"]))
    grouped = named.group_by("row").agg(pl.col("name"))
    places = np.full(count, grouped.height)
    places[grouped["row"].to_numpy()] = np.arange(grouped.height)
    return pl.concat([grouped["name"], nothing]).gather(places)


def assemble(like: Any, parts: list[Decided], errors: dict[int, str] | None) -> Any:
    """The parts, which are as long as the first but for the last, as one table of the kind of `like`."""
    pandas, arrow = sys.modules.get("pandas"), sys.modules.get("pyarrow")
    library = (
        "pandas" if pandas and isinstance(like, pandas.DataFrame) else type(like).__module__.partition(".")[0]
    )
    own_errors: list[dict[int, str]] = [{} for _ in parts]
    for row, reason in (errors or {}).items():
        own_errors[row // parts[0].rows][row % parts[0].rows] = reason
    tables = map_threads(
        lambda at: parts[at].table(library, None if errors is None else own_errors[at]),
        range(len(parts)),
    )
    if pandas and library == "pandas":
        return (pandas.concat(tables) if len(tables) > 1 else tables[0]).set_axis(like.index)
    if arrow and library == "pyarrow":
        whole = arrow.concat_tables(tables)
        if isinstance(like, arrow.RecordBatch):
            return arrow.RecordBatch.from_arrays(
                [c.combine_chunks() for c in whole.columns], schema=whole.schema
            )
        return whole
    table = pl.concat(tables)
    return table.lazy() if isinstance(like, pl.LazyFrame) else table
