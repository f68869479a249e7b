"""Deciding and mining on a local Spark, beside Spark SQL and MLlib."""

from __future__ import annotations

import gzip
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa

import ruleengine
from benchmarks import workloads
from benchmarks.engine_peers import sql_case
from benchmarks.harness import PUBLIC_DATA, Figures, duration, race, times
from benchmarks.local_spark import builder
from ruleengine import spark as on_spark
from ruleengine.threads import thread_count

ROWS = 100_000
# A data set, how many times it is repeated, and the minimum support.
BASKETS = [("retail", 1, 0.002), ("chess", 1, 0.6), ("mushroom", 25, 0.1)]


def session() -> Any:
    return builder(f"local[{thread_count()}]").config("spark.driver.memory", "4g").getOrCreate()


def cached(spark: Any, table: pa.Table) -> Any:
    frame = spark.createDataFrame(table).repartition(thread_count()).localCheckpoint().cache()
    frame.count()
    return frame


def deciding(spark: Any, rows: int = ROWS) -> Figures:
    frame = cached(spark, workloads.table(rows).to_arrow())

    def seconds(result: Callable[[], Any], repeats: int) -> float:
        return race(lambda: result().write.format("noop").mode("overwrite").save(), repeats=repeats)[0]

    lines = []
    for count, target in ((100, "none"), (1000, "2×")):
        listed = workloads.first_match(count)
        ours = partial(on_spark.run, ruleengine.parse(workloads.rule_text(listed)), frame)
        theirs = partial(frame.selectExpr, "*", f"{sql_case(listed)} AS out")
        assert ours().toArrow()["out"].equals(theirs().toArrow()["out"])
        our_time, their_time = seconds(ours, 3), seconds(theirs, 3 if count < 1000 else 1)
        lines.append(
            [f"{count:,}", duration(our_time), duration(their_time), times(their_time / our_time), target]
        )
    frame.unpersist()
    method = (
        f"A first-match list on {rows:,} cached rows of ten numeric and ten text columns, all kept, on a local Spark"
        f" with {thread_count()} cores. The peer is one plain `CASE` in Spark SQL. Times include planning, and are the"
        " best of three (one for the peer's 1,000 rules) after a run that compares the answers."
    )
    return Figures(
        "Deciding on Spark", method, ["Rules", "ruleengine", "Spark SQL", "Speed-up", "Target"], lines
    )


def mining(spark: Any, data_sets: list[tuple[str, int, float]] = BASKETS) -> Figures:
    from pyspark.ml.fpm import FPGrowth

    lines = []
    for name, copies, support in data_sets:
        with gzip.open(PUBLIC_DATA / "baskets" / f"{name}.dat.gz", "rt") as file:
            baskets = [sorted(set(line.split())) for line in file] * copies
        frame = cached(spark, pa.table({"items": baskets}))

        def theirs(frame: Any = frame, support: float = support) -> Any:
            return FPGrowth(minSupport=support).fit(frame).freqItemsets

        ours = [partial(on_spark.frequent_itemsets, frame, support, parts=parts) for parts in (None, 2)]
        table = theirs().toArrow()
        found = dict(zip(map(frozenset, table["items"].to_pylist()), table["freq"].to_pylist(), strict=True))
        assert all(dict(call()) == found for call in ours)
        *our_times, their_time = race(*ours, lambda theirs=theirs: theirs().count(), repeats=1)
        label = name if copies == 1 else f"{name} × {copies}"
        figures = [figure for time in our_times for figure in (duration(time), times(their_time / time))]
        lines.append(
            [
                label,
                f"{len(baskets):,}",
                f"{support:g}",
                f"{len(found):,}",
                duration(their_time),
                *figures,
                "2×",
            ]
        )
        frame.unpersist()
    method = (
        "All frequent itemsets of cached baskets of text items, with equal counts. Each time is of one run, after"
        " the run that compares them. Ours ends with the itemsets on the driver; MLlib's FPGrowth only counts its own."
        " By default all of these are mined on the driver; `parts=2` has the executors do it, as for larger frames."
    )
    header = [
        "Data",
        "Baskets",
        "Support",
        "Itemsets",
        "MLlib",
        "On the driver",
        "Speed-up",
        "In parts",
        "Speed-up",
        "Target",
    ]
    return Figures("Mining on Spark", method, header, lines)


def run() -> Iterator[Figures]:
    with session() as spark:
        yield deciding(spark)


def sweeps() -> Iterator[Figures]:
    if (PUBLIC_DATA / "baskets").is_dir():
        with session() as spark:
            yield mining(spark)
