"""Runs the engine on each partition of a Spark frame."""

from __future__ import annotations

import pickle
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, types
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from ruleengine.engine.column_kinds import column_kinds
from ruleengine.engine.engine import Engine
from ruleengine.engine.faults import RowError
from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import msg
from ruleengine.language.parser import collector_paused
from ruleengine.language.values import fold
from ruleengine.plan.model import Plan
from ruleengine.plan.walks import slots_in
from ruleengine.spark.tasks import check_frame, collect, map_batches, quoted

# The engine has a fixed cost for each call, so it takes several of Spark's batches at once.
_ROWS_AT_ONCE = 50_000
_OFFSET = re.compile(r"(?:GMT|UTC|UT|Z)?(?:([+-])(\d\d?):?(\d\d)?)?(?<=.)")


def run(
    rules: RuleSet | Engine,
    frame: DataFrame,
    details: bool | Literal["missing"] = False,
    *,
    keep: Sequence[str] | None = None,
    allow_missing: bool = False,
    on_error: Literal["raise", "mark"] = "raise",
    probabilities: bool | Sequence[str] = False,
    reasons: bool = False,
) -> DataFrame:
    """The frame's columns, and then what `Engine.run_table` gives for its rows.

    A column that has a conclusion's name is kept as `NAME_given`.

    Args:
        rules: A ruleset or an engine.
        frame: A Spark data frame.
        details: True adds the columns `_fired` and `_missing`; "missing" adds only the second.
        keep: The columns to keep; by default, all.
        allow_missing: Whether an input may go without a column, and so be missing in every row.
        on_error: "raise" fails the job at a bad row. "mark" gives it no conclusions, and its reason in `_error`.
        probabilities: True adds a column for each class. Names limit it to those attributes.
        reasons: Whether to add `_reasons`: for each rule that fired, its `BECAUSE` or else its condition.

    Example:
        >>> from pyspark.sql import SparkSession
        >>> from ruleengine import parse
        >>> from ruleengine.spark import run
        >>> frame = SparkSession.builder.getOrCreate().sql("SELECT 22 AS age")
        >>> run(parse("IF age < 25 THEN risk IS high"), frame).collect()
        [Row(age=22, risk='high')]
    """
    engine = rules if isinstance(rules, Engine) else Engine(rules)
    check_frame(frame, msg("Engine(rules).run_table(frame) for local data"))
    kept = frame.columns if keep is None else [keep] if isinstance(keep, str) else list(keep)
    for name in kept:
        if frame.columns.count(name) != 1:
            problem = msg("two columns are named") if name in frame.columns else msg("there is no column")
            raise RuleError(
                msg("{problem} {name}", problem=problem, name=name),
                hint=None if name in frame.columns else did_you_mean(name, frame.columns),
            )
    read = list(column_kinds(engine.plan, frame.columns, every_column=not allow_missing))
    shipped = pickle.dumps(engine.rules)
    options: dict[str, Any] = {
        "details": details,
        "allow_missing": allow_missing,
        "on_error": on_error,
        "probabilities": probabilities,
        "reasons": reasons,
    }
    # Spark cannot send rows that have no columns.
    source = frame.select(*map(quoted, dict.fromkeys([*kept, *read] or frame.columns[:1])))
    # Only the types matter here, and Arrow does not know all the zones that Spark does.
    nothing = to_arrow_schema(source.schema, timezone="UTC").empty_table().select(read)
    added_schema = engine.run_table(nothing, **options).schema
    if read and _concludes_open_kinds(engine.plan):
        added_schema = _with_types_found(added_schema, source.select(*map(quoted, read)), shipped)
    added = from_arrow_schema(added_schema)
    names = _free_names(kept, added.names)
    fields = [_renamed(source.schema[old], new) for old, new in zip(kept, names, strict=True)]
    schema = types.StructType([*fields, *added])
    added_types = to_arrow_schema(added)

    def decide(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for table in _gathered(batches):
            try:
                decided = _unpacked(shipped).run_table(_inputs(table, read), **options)
            except RowError as error:
                # A row's number within one batch of one partition would mislead.
                row = _inputs(table, read).select(read).slice(error.row, 1).to_pylist()[0]
                hint = msg('on_error="mark" goes on, and gives each bad row\'s reason in _error')
                raise RuleError(
                    error.reason, place=msg("in the row {row}", row=row), hint=error.hint or hint
                ) from None
            columns = [*table.select(kept).columns, *map(_cast, decided.columns, added_types.types)]
            yield from pa.table(columns, names=[*names, *added_types.names]).to_batches()

    return map_batches(source, decide, schema)


def _renamed(field: types.StructField, name: str) -> types.StructField:
    return types.StructField(name, field.dataType, field.nullable, field.metadata)


def _free_names(kept: Sequence[str], added: Sequence[str]) -> list[str]:
    clashing, taken, names = set(map(fold, added)), set(map(fold, (*kept, *added))), []
    for name in kept:
        if fold(name) in clashing:
            while fold(name) in taken:
                name += "_given"
            taken.add(fold(name))
        names.append(name)
    return names


def _gathered(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    waiting: list[pa.RecordBatch] = []
    for batch in batches:
        waiting.append(batch)
        if sum(map(len, waiting)) >= _ROWS_AT_ONCE:
            yield pa.Table.from_batches(waiting)
            waiting = []
    if waiting:
        yield pa.Table.from_batches(waiting)


def _inputs(table: pa.Table, read: list[str]) -> pa.Table:
    """The columns that rules read, with zones such as Java's `GMT+8` in a form that Arrow knows."""
    table = table.select(read) if read else table
    for position, field in enumerate(table.schema):
        if "tz=" in str(field.type):
            table = table.set_column(position, field.name, _local(table[position].combine_chunks()))
    return table


def _local(cells: pa.Array) -> pa.Array:
    dtype = cells.type
    if pa.types.is_struct(dtype):
        fields = [_local(each) for each in cells.flatten()]
        return pa.StructArray.from_arrays(fields, [field.name for field in dtype], mask=cells.is_null())
    if pa.types.is_list(dtype):
        offsets = pa.array(cells.offsets.to_numpy())
        return pa.ListArray.from_arrays(offsets, _local(cells.values), mask=cells.is_null())
    if pa.types.is_timestamp(dtype) and (offset := _OFFSET.fullmatch(dtype.tz or "")):
        zone = f"{offset[1]}{offset[2]:0>2}:{offset[3] or '00'}" if offset[1] else "UTC"
        return pc.local_timestamp(cells.cast(pa.timestamp(dtype.unit, zone)))
    return cells


def _concludes_open_kinds(plan: Plan) -> bool:
    branches = (branch for step in plan.steps for branch in step.branches)
    return any(
        plan.slots[slot].open_kind for branch in branches for slot in (branch.slot, *slots_in(branch.value))
    )


def _with_types_found(schema: pa.Schema, inputs: DataFrame, shipped: bytes) -> pa.Schema:
    """Spark needs the result's types first, and a conclusion of open kind has the types that the rows give it."""
    found: dict[str, set[pa.DataType]] = {}
    for part in collect(inputs, partial(_types_concluded, shipped)):
        for name, dtype in part:
            found.setdefault(name, set()).add(dtype)
    fields = []
    for field in schema:
        kinds = found.get(field.name) or {field.type}
        fields.append(field.with_type(_common_type(kinds)))
    return pa.schema(fields)


def _common_type(kinds: set[pa.DataType]) -> pa.DataType:
    first = next(iter(kinds))
    if len(kinds) == 1 or not first.num_fields:
        return first if len(kinds) == 1 else pa.string()
    if pa.types.is_struct(first):
        return pa.struct([(own.name, _common_type({each[own.name].type for each in kinds})) for own in first])
    return pa.large_list(_common_type({each.value_type for each in kinds}))


def _types_concluded(shipped: bytes, batches: Iterator[pa.RecordBatch]) -> list[tuple[str, pa.DataType]]:
    found = set()
    for table in _gathered(batches):
        inputs = _inputs(table, table.column_names)
        decided = _unpacked(shipped).run_table(inputs, allow_missing=True, on_error="mark")
        found |= {
            (each.name, each.type) for each in decided.schema if decided[each.name].null_count < len(decided)
        }
    return list(found)


def _cast(column: pa.ChunkedArray, dtype: pa.DataType) -> Any:
    return pa.nulls(len(column), dtype) if column.null_count == len(column) else column.cast(dtype)


@lru_cache(maxsize=4)
def _unpacked(shipped: bytes) -> Engine:
    """Spark reuses its Python workers, so each plans the rules once."""
    with collector_paused():
        return Engine(pickle.loads(shipped))
