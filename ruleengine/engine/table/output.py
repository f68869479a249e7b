"""The conclusions for a table, as the kind of table that the caller gave."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from ruleengine.core.causes import Cause
from ruleengine.data.cells import cell_text
from ruleengine.engine.reason import Reason
from ruleengine.engine.table.bits import Array, Bits, rows_in
from ruleengine.engine.table.books import Books, distinct
from ruleengine.engine.table.columns import Faults
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.parser import collector_paused
from ruleengine.language.values import Kind, shown
from ruleengine.plan.model import Attribute, Plan
from ruleengine.threads import map_threads

# With more codes than this, a column keeps only the labels that it uses.
MOST_LABELS_COPIED = 2048
# The ticks in a millisecond.
_TICKS = {Kind.DATETIME: 1000, Kind.TIME: 1_000_000}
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

    @classmethod
    def of(cls, attribute: Attribute, values: Array, books: Books) -> Column:
        if attribute.numeric:
            return cls(attribute, values + 0.0, [])  # A copy, with no negative zero.
        highest = int(values.max())
        if highest < MOST_LABELS_COPIED:
            labels, values = books.of(attribute).labels[: highest + 1], values.copy()
        else:
            codes, values = distinct(values)
            labels, values = [None, *books.values(attribute, codes)], values + 1
        is_as_shown = attribute.kind is Kind.TEXT and not attribute.is_list
        return cls(
            attribute, values, labels if is_as_shown else [shown(attribute.kind, each) for each in labels]
        )

    def series(self) -> pl.Series:
        attribute, dtype = self.attribute, _DTYPES[self.attribute.kind]
        if attribute.numeric:
            numbers = pl.Series(self.values, nan_to_null=True)
            if attribute.kind in _TICKS:
                numbers = (numbers * 1000).round().cast(pl.Int64) * _TICKS[attribute.kind]
            return (numbers.cast(pl.Int32) if attribute.kind is Kind.DATE else numbers).cast(dtype)
        labels = self.labels
        if attribute.kind is None:
            labels = [
                [*map(cell_text, v)] if isinstance(v, list) else None if v is None else cell_text(v)
                for v in labels
            ]
        return pl.Series(labels, dtype=pl.List(dtype) if attribute.is_list else dtype, strict=False).gather(
            pl.Series(self.values)
        )

    def for_pandas(self) -> Any:
        attribute, pandas = self.attribute, sys.modules["pandas"]
        if attribute.numeric:
            return self.values if attribute.kind is Kind.NUMBER else self.series().to_numpy(writable=True)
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
        self.held: dict[int, Bits] = {}
        # Both by the place of their step. A firing is a slot, some rows, and the rule that fired in each.
        self.faults: dict[tuple[int, int], Faults] = {}
        self.firings: dict[int, list[tuple[int, Array, Array]]] = {}
        self.details: dict[str, pl.Series] = {}

    def fired(self) -> list[tuple[int, Array, Array]]:
        return [firing for _, firings in sorted(self.firings.items()) for firing in firings]

    def list_details(self, wanted: Collection[str]) -> None:
        if "fired" in wanted:
            self.details["fired"] = _lists(
                [each[1:] for each in self.fired()], self.plan.rules.names, self.rows
            )
        if "missing" in wanted:
            inputs = [a.name for a in self.plan.attributes if Cause("input", a.name) in self.missing]
            rules = sorted(cause.name for cause in self.missing if cause.kind == "arithmetic")
            causes = [
                *(Cause("input", name) for name in inputs),
                *(Cause("arithmetic", name) for name in rules),
            ]
            waiting = [rows_in(self.missing[cause], self.rows) for cause in causes]
            entries = [(rows, np.full(len(rows), at)) for at, rows in enumerate(waiting)]
            self.details["missing"] = _lists(entries, Reason.of(inputs, rules), self.rows)
        self.firings, self.missing = {}, {}

    def table(self, library: str, errors: dict[int, str] | None) -> Any:
        """`errors` has the reason for each bad row, if they are to be marked."""
        extras = {f"_{name}": lists for name, lists in self.details.items()}
        if errors is not None:
            reasons = pl.repeat(None, self.rows, dtype=pl.String, eager=True)
            if errors:
                bad_rows = np.array(sorted(errors))
                reasons = reasons.scatter(bad_rows, [errors[row] for row in bad_rows.tolist()])
                for column in self.columns.values():
                    column.values[bad_rows] = np.nan if column.attribute.numeric else 0
                extras = {
                    name: pl.select(pl.when(reasons.is_null()).then(lists)).to_series()
                    for name, lists in extras.items()
                }
            extras["_error"] = reasons
        if clashes := sorted(self.columns.keys() & extras.keys()):
            raise RuleError(
                f"the attribute {clashes[0]} has the name of a column that the run adds", hint="rename it"
            )
        if library == "pandas":
            pandas = sys.modules["pandas"]
            arrays = {name: column.for_pandas() for name, column in self.columns.items()}
            arrays |= {name: pandas.Series(_objects(extra), dtype=object) for name, extra in extras.items()}
            return pandas.DataFrame(arrays, index=range(self.rows), copy=False)
        series = {name: column.series() for name, column in self.columns.items()} | extras
        table = pl.DataFrame(series) if series else pl.DataFrame(height=self.rows)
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
