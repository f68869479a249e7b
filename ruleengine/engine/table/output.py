"""The conclusions for a table, as the kind of table that the caller gave."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from ruleengine.data.cells import cell_text
from ruleengine.engine.reason import Reason
from ruleengine.engine.table.bits import Array, unpack
from ruleengine.engine.table.chunk import Chunk, no_value
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.parser import collector_paused
from ruleengine.language.values import Kind, shown
from ruleengine.plan.model import Attribute
from ruleengine.threads import map_threads

_DTYPES: dict[Kind | None, Any] = {
    Kind.NUMBER: pl.Float64,
    Kind.DATE: pl.Date,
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

    def series(self) -> pl.Series:
        attribute, dtype = self.attribute, _DTYPES[self.attribute.kind]
        if attribute.numeric:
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

    def for_pandas(self) -> Any:
        attribute, pandas = self.attribute, sys.modules["pandas"]
        if attribute.numeric:
            return self.series().to_numpy(writable=True) if attribute.kind is Kind.DATE else self.values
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
    """What the output keeps of one chunk."""

    def __init__(self, chunk: Chunk) -> None:
        plan, self.rows = chunk.plan, chunk.rows
        self.columns = {attribute.name: take_column(attribute, chunk) for attribute in plan.concluded}
        self.details: dict[str, pl.Series] = {}
        if "fired" in chunk.keeps:
            fired = [(rows, rules) for _, rows, rules in chunk.lasting_firings()]
            self.details["fired"] = _lists(fired, plan.rules.names, chunk.rows)
        if "missing" in chunk.keeps:
            slots = sorted(cause for cause in chunk.missing if isinstance(cause, int))
            rules = sorted(cause for cause in chunk.missing if isinstance(cause, str))
            ordered: list[int | str] = [*slots, *rules]
            waiting = (np.flatnonzero(unpack(chunk.missing[cause], chunk.rows)) for cause in ordered)
            causes = Reason.of((plan.slots[slot].name for slot in slots), rules)
            self.details["missing"] = _lists(
                [(rows, np.full(len(rows), at)) for at, rows in enumerate(waiting)], causes, chunk.rows
            )

    def table(self, library: str, details: set[str], errors: dict[int, str] | None) -> Any:
        """`errors` has the reason for each bad row, if they are to be marked."""
        extras = {f"_{name}": self.details[name] for name in sorted(details)}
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


def take_column(attribute: Attribute, chunk: Chunk) -> Column:
    """It takes the attribute's cells out of the chunk, so that a long chain is never in memory twice."""
    cells, reported = chunk.cells.pop(attribute.slot), chunk.reported[attribute.slot]
    values = cells.values.copy() if reported.all() else np.where(reported, cells.values, no_value(cells.book))
    if cells.book:
        return Column(attribute, values, [shown(attribute.kind, label) for label in cells.book.labels])
    values += 0.0  # No negative zero.
    return Column(attribute, values, [])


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


def assemble(like: Any, parts: list[Decided], details: set[str], errors: dict[int, str] | None) -> Any:
    """The parts, which are as long as the first but for the last, as one table of the kind of `like`."""
    pandas, arrow = sys.modules.get("pandas"), sys.modules.get("pyarrow")
    library = (
        "pandas" if pandas and isinstance(like, pandas.DataFrame) else type(like).__module__.partition(".")[0]
    )
    own_errors: list[dict[int, str]] = [{} for _ in parts]
    for row, reason in (errors or {}).items():
        own_errors[row // parts[0].rows][row % parts[0].rows] = reason
    tables = map_threads(
        lambda at: parts[at].table(library, details, None if errors is None else own_errors[at]),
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
