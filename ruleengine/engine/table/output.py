"""The conclusions for a table, as the kind of table that the caller gave."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ruleengine.data.cells import cell_text
from ruleengine.engine.conversion import shown
from ruleengine.engine.record.lack import Reason
from ruleengine.engine.table.bits import Array, unpack
from ruleengine.engine.table.chunk import Chunk, no_value
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.values import Kind
from ruleengine.plan.model import Attribute, Plan
from ruleengine.threads import ROWS_WORTH_THREADS, map_threads

_DTYPES: dict[Kind | None, Any] = {
    Kind.NUMBER: pl.Float64,
    Kind.DATE: pl.Date,
    Kind.TEXT: pl.String,
    Kind.BOOLEAN: pl.Boolean,
    None: pl.String,
}


class Decided:
    """What the output keeps of one chunk."""

    def __init__(self, chunk: Chunk) -> None:
        plan, self.rows = chunk.plan, chunk.rows
        self.values: dict[int, Array] = {}
        self.labels: dict[int, list[Any]] = {}
        for attribute in plan.concluded:
            cells, reported = chunk.cells[attribute.slot], chunk.reported[attribute.slot]
            values = (
                cells.values if reported.all() else np.where(reported, cells.values, no_value(cells.book))
            )
            self.values[attribute.slot] = (
                values.astype(np.min_scalar_type(len(cells.book.labels))) if cells.book else values
            )
            self.labels[attribute.slot] = cells.book.labels if cells.book else []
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


@dataclass(frozen=True)
class _Column:
    attribute: Attribute
    values: Array
    labels: list[Any]

    def series(self) -> pl.Series:
        attribute, dtype = self.attribute, _DTYPES[self.attribute.kind]
        if attribute.numeric:
            numbers = pl.Series(self.values + 0.0, nan_to_null=True)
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

    def objects(self) -> Array:
        objects = np.fromiter(self.labels, object, len(self.labels)).take(self.values)
        # Rows must not share one list.
        return np.fromiter((v and v.copy() for v in objects), object) if self.attribute.is_list else objects


def _column(attribute: Attribute, parts: list[Decided], errors: Array) -> _Column:
    pieces = [part.values[attribute.slot] for part in parts]
    if attribute.numeric:
        values = np.concatenate([np.empty(0), *pieces])
        values[errors] = np.nan
        return _Column(attribute, values, [])
    labels = list(parts[0].labels[attribute.slot]) if parts else [None]
    first = list(labels)
    for position, part in enumerate(parts):
        if part.labels[attribute.slot] != first:
            pieces[position] = pieces[position] + np.uint32(len(labels))
            labels += part.labels[attribute.slot]
    values = np.concatenate([np.empty(0, np.uint32), *pieces])
    values[errors] = 0
    return _Column(attribute, values, [shown(attribute.kind, label) for label in labels])


def assemble(
    like: Any, plan: Plan, parts: list[Decided], details: set[str], errors: dict[int, str] | None
) -> Any:
    rows = sum(part.rows for part in parts)
    bad_rows = np.array(sorted(errors or ()), np.intp)
    columns = {attribute.name: _column(attribute, parts, bad_rows) for attribute in plan.concluded}
    nothing = pl.Series([], dtype=pl.List(pl.String))
    extras = {
        f"_{name}": pl.concat([nothing, *(part.details[name] for part in parts)]) for name in sorted(details)
    }
    if errors is not None:
        reasons = pl.Series([errors[row] for row in bad_rows.tolist()], dtype=pl.String)
        reasons = pl.repeat(None, rows, dtype=pl.String, eager=True).scatter(bad_rows, reasons)
        if len(bad_rows):
            extras = {
                name: pl.select(pl.when(reasons.is_null()).then(lists)).to_series()
                for name, lists in extras.items()
            }
        extras["_error"] = reasons
    if clashes := sorted(columns.keys() & extras.keys()):
        raise RuleError(
            f"the attribute {clashes[0]} has the name of a column that the run adds", hint="rename it"
        )
    library = type(like).__module__.partition(".")[0]
    if "pandas" in sys.modules and isinstance(like, sys.modules["pandas"].DataFrame):
        return _as_pandas(columns, extras, like.index)
    series = (
        dict(
            zip(
                columns, map_threads(_Column.series, columns.values(), rows > ROWS_WORTH_THREADS), strict=True
            )
        )
        | extras
    )
    table = pl.DataFrame(series) if series else pl.DataFrame(height=rows)
    if library == "pyarrow":
        arrow = table.to_arrow()
        batch = sys.modules["pyarrow"].RecordBatch
        return (
            batch.from_arrays([c.combine_chunks() for c in arrow.columns], schema=arrow.schema)
            if isinstance(like, batch)
            else arrow
        )
    return table.lazy() if isinstance(like, pl.LazyFrame) else table


def _as_pandas(columns: dict[str, _Column], extras: dict[str, pl.Series], index: Any) -> Any:
    pandas = sys.modules["pandas"]
    arrays: dict[str, Any] = {}
    for name, column in columns.items():
        attribute = column.attribute
        if attribute.numeric:
            arrays[name] = column.series().to_numpy(writable=True)
        elif attribute.is_list or attribute.kind is None:
            arrays[name] = pandas.Series(column.objects(), index, dtype=object)
        else:
            labels = pandas.Series(column.labels, dtype="boolean" if attribute.kind is Kind.BOOLEAN else None)
            arrays[name] = labels.array.take(column.values.astype(np.intp))
    for name, series in extras.items():
        arrays[name] = np.fromiter(series.to_list(), object, len(series))
    return pandas.DataFrame(arrays, index=index, copy=False)
