"""The engine beside ZEN, CLIPS and DuckDB; loading; and start-up."""

from __future__ import annotations

import compileall
import subprocess
import sys
import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import duckdb
import polars as pl

import ruleengine
from benchmarks import engine_peers, workloads
from benchmarks.harness import ROOT, Figures, duration, race, times

WORKLOADS = {
    "list of 100 rules": workloads.first_match(100),
    "list of 1,000 rules": workloads.first_match(1000),
    "chain of 200 rules": workloads.chain(),
}


def engine_for(rules: list[workloads.Rule]) -> ruleengine.Engine:
    return ruleengine.Engine(ruleengine.parse(workloads.rule_text(rules)))


def records() -> Figures:
    inputs, rows = workloads.table(2000).to_dicts(), []
    for name, rules in WORKLOADS.items():
        run = engine_for(rules).run
        deciders = [
            lambda record, run=run: run(record).conclusions,
            engine_peers.zen_policy(rules),
            engine_peers.clips_rules(rules),
        ]
        for record in inputs:
            ours, *theirs = (decide(record) for decide in deciders)
            assert all(ours.items() <= other.items() for other in theirs), (name, record)
        spent = race(
            *(lambda decide=decide: [decide(record) for record in inputs] for decide in deciders), repeats=7
        )
        rows.append(
            [name, *(duration(each / len(inputs)) for each in spent), times(min(spent[1:]) / spent[0]), "5×"]
        )
    return Figures(
        "One record",
        "From a dictionary of 20 inputs to the conclusions, input checks included: the mean over 2,000 records, "
        "best of 7. ZEN runs a policy from a static loader, and CLIPS one template fact. All answers are compared. "
        "The lists have three or four tests a rule, with hits spread over their length; the chain is 10 attributes deep.",
        ["Rules", "ruleengine", "ZEN", "CLIPS", "Against the faster", "Target"],
        rows,
    )


def tables() -> Figures:
    frame, database, rows = workloads.table(1_000_000), duckdb.connect(), []
    forms = [frame, frame.to_arrow(), frame.to_pandas()]
    database.execute("SET enable_progress_bar = false")
    database.from_arrow(forms[1]).create("inputs")
    for (name, rules), target in zip(WORKLOADS.items(), ("2×", "10×", "2×"), strict=True):
        engine, query = engine_for(rules), engine_peers.sql_query(rules, "inputs")

        def in_duckdb(query: str = query) -> object:
            return database.sql(query).to_arrow_table()

        assert engine.run_table(frame).equals(pl.DataFrame(in_duckdb())), name
        *ours, theirs = race(*(partial(engine.run_table, form) for form in forms), in_duckdb)
        rows.append(
            [name, *(f"{duration(each)} ({times(theirs / each)})" for each in ours), duration(theirs), target]
        )
    return Figures(
        "A table of a million rows",
        "`run_table` on ten numeric and ten plain text columns, best of 5, with the gain in brackets. DuckDB runs the "
        "same `CASE` on a table that it has already loaded, and gives Arrow. Both use every core; answers are compared.",
        ["Rules", "From Polars", "From Arrow", "From pandas", "DuckDB", "Target"],
        rows,
    )


def loading() -> Figures:
    record = workloads.table(1).row(0, named=True)
    texts = [workloads.rule_text(workloads.first_match(count)) for count in (1000, 10_000)]

    def load(text: str) -> ruleengine.Result:
        return ruleengine.Engine(ruleengine.parse(text)).run(record)

    spent, peaks = race(*(partial(load, text) for text in texts)), []
    for text in texts:
        tracemalloc.start()
        load(text)
        peaks.append(tracemalloc.get_traced_memory()[1] / 2**20)
        tracemalloc.stop()
    return Figures(
        "Loading",
        "From text to the first decision: parsing, planning and indexing. Best of 5; memory is the peak that "
        "`tracemalloc` sees.",
        ["", "1,000 rules", "10,000 rules", "Growth", "Target"],
        [
            ["Time", *map(duration, spent), f"{spent[1] / spent[0]:.1f}×", "at most 14×"],
            ["Memory", *(f"{peak:.1f} MB" for peak in peaks), f"{peaks[1] / peaks[0]:.1f}×", "linear"],
        ],
    )


def start_up() -> Figures:
    compileall.compile_dir(Path(ruleengine.__file__).parent, quiet=1)
    program = Path(sys.executable).with_name("ruleengine")
    commands = {
        "ruleengine run rulesets/seguro.rules edad=22": [program, "run", "rulesets/seguro.rules", "edad=22"],
        'python -c "import pandas"': [sys.executable, "-c", "import pandas"],
    }
    spent = race(
        *(
            partial(subprocess.run, words, cwd=ROOT, check=True, capture_output=True)
            for words in commands.values()
        ),
        repeats=10,
    )
    return Figures(
        "Start-up",
        "Whole processes, best of 10. The target is to finish before pandas has loaded.",
        ["Command", "Time"],
        [[f"`{command}`", duration(each)] for command, each in zip(commands, spent, strict=True)],
    )


def run() -> Iterator[Figures]:
    yield records()
    yield tables()
    yield loading()
    yield start_up()
