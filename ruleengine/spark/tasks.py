"""What deciding and mining share: the caller's frame, and work on each of its partitions."""

from __future__ import annotations

import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame, types

from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

Outcome = TypeVar("Outcome")
Batches = Iterator[pa.RecordBatch]


def check_frame(frame: object, instead: str) -> None:
    if not isinstance(frame, DataFrame):
        raise RuleError(
            msg("this needs a Spark data frame, not {name}", name=type(frame).__name__),
            hint=msg("use {instead}", instead=instead),
        )


def quoted(name: str) -> str:
    """Selects the column of just this name, though it has dots or backticks."""
    return "`" + name.replace("`", "``") + "`"


def _keep_to_own_cores() -> None:
    """Tasks run side by side, so each takes only the cores that Spark counts for it. Polars reads this on import."""
    cores = os.environ.get("OMP_NUM_THREADS", "1")
    for name in ("RULEENGINE_THREADS", "POLARS_MAX_THREADS"):
        os.environ.setdefault(name, cores)


def map_batches(
    frame: DataFrame, work: Callable[[Batches], Batches], schema: types.StructType | str
) -> DataFrame:
    """`mapInArrow`, which by itself cannot take a column with a dot in its name."""
    names = frame.columns

    def task(batches: Iterable[pa.RecordBatch]) -> Batches:
        _keep_to_own_cores()
        return work(batch.rename_columns(names) for batch in batches)

    return frame.toDF(*map(str, range(len(names)))).mapInArrow(task, schema)


def collect(frame: DataFrame, work: Callable[[Batches], Outcome]) -> list[Outcome]:
    """What `work` makes of each partition that has rows. A `RuleError` there is raised here."""

    def task(batches: Batches) -> Batches:
        outcome: Any
        try:
            outcome = work(batches)
        except RuleError as error:
            outcome = error
        yield pa.record_batch({"outcome": [pickle.dumps(outcome)]})

    outcomes = list(map(pickle.loads, map_batches(frame, task, "outcome binary").toArrow()[0].to_pylist()))
    for outcome in outcomes:
        if isinstance(outcome, RuleError):
            raise outcome
    return outcomes
