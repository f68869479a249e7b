"""`run_table` on flat tables, beside DuckDB."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import duckdb
import polars as pl

from benchmarks import engine_peers, workloads
from benchmarks.harness import Figures, duration, race, times
from benchmarks.suites.engine import WORKLOADS, engine_for


def run() -> Iterator[Figures]:
    yield beside_duckdb(100_000, 1_000_000)


def sweeps() -> Iterator[Figures]:
    yield beside_duckdb(250_000)


def beside_duckdb(*counts: int) -> Figures:
    rows, results = [], {}
    for count in counts:
        frame, database = workloads.table(count), duckdb.connect()
        forms = [frame, frame.to_arrow(), frame.to_pandas()]
        database.execute("SET enable_progress_bar = false")
        database.from_arrow(forms[1]).create("inputs")
        for (name, rules), target in zip(WORKLOADS.items(), ("2×", "10×", "2×"), strict=True):
            engine, query = engine_for(rules), engine_peers.sql_query(rules, "inputs")

            def in_duckdb(query: str = query, database: duckdb.DuckDBPyConnection = database) -> object:
                return database.sql(query).to_arrow_table()

            assert engine.run_table(frame).equals(pl.DataFrame(in_duckdb())), name
            *ours, theirs = race(*(partial(engine.run_table, form) for form in forms), in_duckdb)
            gains = (f"{duration(each)} ({times(theirs / each)})" for each in ours)
            rows.append([f"{count:,}", name, *gains, duration(theirs), target])
            results[name] = (
                f"{duration(ours[0])} from Polars, {times(theirs / ours[0])} as fast as the same `CASE` in DuckDB"
            )
    return Figures(
        "Flat tables",
        "`run_table` on ten numeric and ten plain text columns, best of 5, with the gain in brackets. DuckDB runs the "
        "same `CASE` on a table that it has already loaded, and gives Arrow. Both may use every core; answers are compared.",
        ["Rows", "Rules", "From Polars", "From Arrow", "From pandas", "DuckDB", "Target"],
        rows,
        headline=(f"Decide {counts[-1]:,} rows with 1,000 rules", results["list of 1,000 rules"]),
    )
