"""What deciding and mining share: the caller's frame, and work on each of its partitions."""

from __future__ import annotations

import os
import pickle
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import pyarrow as pa
from pyspark.sql import Column, DataFrame, functions

from ruleengine.language.diagnostics import RuleError

Outcome = TypeVar("Outcome")


def check_frame(frame: object, instead: str) -> None:
    if not isinstance(frame, DataFrame):
        raise RuleError(f"this needs a Spark data frame, not {type(frame).__name__}", hint=f"use {instead}")


def column(name: str) -> Column:
    """The column of just this name, though it has dots or backticks."""
    return functions.col("`" + name.replace("`", "``") + "`")


def keep_to_own_cores() -> None:
    """Tasks run side by side, so each takes only the cores that Spark counts for it. Polars reads this on import."""
    cores = os.environ.get("OMP_NUM_THREADS", "1")
    for name in ("RULEENGINE_THREADS", "POLARS_MAX_THREADS"):
        os.environ.setdefault(name, cores)


def collect(frame: DataFrame, work: Callable[[Iterator[pa.RecordBatch]], Outcome]) -> list[Outcome]:
    """What `work` makes of each partition that has rows. A `RuleError` there is raised here."""

    def task(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        keep_to_own_cores()
        outcome: Any
        try:
            outcome = work(batches)
        except RuleError as error:
            outcome = error
        yield pa.record_batch({"outcome": [pickle.dumps(outcome)]})

    outcomes = list(map(pickle.loads, frame.mapInArrow(task, "outcome binary").toArrow()[0].to_pylist()))
    for outcome in outcomes:
        if isinstance(outcome, RuleError):
            raise outcome
    return outcomes
