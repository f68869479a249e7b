"""Each export of a large ruleset, beside loading it; the exported SQL at work; and how imports and exports grow."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import duckdb

import ruleengine
from benchmarks import exchange_files as files
from benchmarks import growth, workloads
from benchmarks.engine_peers import sql_case
from benchmarks.harness import Figures, duration, race, times
from ruleengine.data.source import Upload
from ruleengine.export import ExportError, export
from ruleengine.export.targets import TARGETS
from ruleengine.importers import import_rules

RULES = 10_000
DIALECTS = ("duckdb", "sqlite", "postgres", "spark")


def formulas(count: int) -> str:
    """A decision list in which every rule has a formula of its own."""
    generator = random.Random(0)
    text = workloads.rule_text(workloads.first_match(count)).splitlines()
    return "".join(
        f"{line.rpartition(' es ')[0]} = {generator.choice(workloads.NUMBERS)} * {generator.uniform(1, 9):.2f}"
        f" + {generator.randrange(100)}\n"
        for line in text
    )


def exporting() -> Figures:
    shapes = {
        "first match": workloads.rule_text(workloads.first_match(RULES)),
        "100 attributes in a chain": workloads.rule_text(workloads.chain(100, RULES // 100)),
        "a formula in each rule": formulas(RULES),
    }
    every_target = [("sql", {"dialect": dialect}) for dialect in DIALECTS]
    every_target += [(target, {}) for target in TARGETS if target not in ("sql", "schema")]
    lines = []
    for shape, text in shapes.items():
        rules = ruleengine.parse(text)
        for target, options in every_target if shape == "first match" else every_target[:5]:
            with suppress(ExportError):
                size = len(export(rules, target, **options))
                loading, writing = race(
                    lambda text=text: ruleengine.parse(text),
                    lambda rules=rules, target=target, options=options: export(rules, target, **options),
                    repeats=2,
                )
                name = " ".join([target, *options.values()])
                figures = duration(writing), duration(2 * loading), times(2 * loading / writing)
                lines.append([shape, name, f"{size / 1e6:.1f} MB", *figures, "1×"])
    method = f"{RULES:,} rules, already loaded, beside parsing and checking their text twice. The best of two runs."
    header = ["Rules", "Export", "Size", "Exporting", "Loading twice", "Ratio", "Target"]
    return Figures("Exporting", method, header, lines)


def running() -> Figures:
    rows, lines = 20_000, []
    table, database = workloads.table(rows), duckdb.connect()
    database.execute("SET enable_progress_bar = false")
    database.from_arrow(table.to_arrow()).create("data")
    for count in (100, 1000):
        listed = workloads.first_match(count)
        rules, plain = ruleengine.parse(workloads.rule_text(listed)), f"SELECT {sql_case(listed)} FROM data"
        engine, query = ruleengine.Engine(rules), f"SELECT out FROM ({export(rules, 'sql')})"
        assert database.sql(query).pl()["out"].equals(engine.run_table(table)["out"])
        ours, in_sql, by_hand = race(
            lambda engine=engine: engine.run_table(table),
            lambda query=query: database.sql(query).pl(),
            lambda plain=plain: database.sql(plain).pl(),
            repeats=2,
        )
        lines.append([f"{count:,}", duration(in_sql), duration(by_hand), duration(ours)])
    method = (
        f"The exported query of a first-match list on {rows:,} rows, beside the engine, with equal answers."
        " The plain `CASE` neither folds text nor minds missing values. Times include planning."
    )
    return Figures("Exported SQL at work", method, ["Rules", "DuckDB", "A plain `CASE`", "run_table"], lines)


def _first_match(count: int) -> ruleengine.RuleSet:
    return ruleengine.parse(workloads.rule_text(workloads.first_match(count)))


def _export_job(target: str) -> growth.Job:
    return growth.Job("rules", SIZES, lambda count: partial(export, _first_match(count), target))


def _import_job(name: str, content: Callable[[int], bytes]) -> growth.Job:
    return growth.Job("rules", SIZES, lambda count: partial(import_rules, Upload(name, content(count))))


SIZES = (10, 1_000, 10_000)
JOBS = {
    **{f"export to {target}": _export_job(target) for target in TARGETS if target != "schema"},
    "import a CSV table": _import_job("t.csv", files.csv_table),
    "import a CSV table that adds up": _import_job("t.csv", partial(files.csv_table, policy="C+")),
    "import a workbook": _import_job("t.xlsx", files.workbook),
    "import a Drools table": _import_job("t.csv", files.drools),
    "import a `UNIQUE` DMN table": _import_job("t.dmn", files.dmn_table),
    "import a chain of DMN decisions": _import_job("t.dmn", files.dmn_chain),
    "import our own DMN": _import_job("t.dmn", lambda count: export(_first_match(count), "dmn").encode()),
    "import a PMML tree": _import_job("t.pmml", files.pmml_tree),
    "import Weka's JRip": _import_job("t.txt", files.jrip),
}


def run() -> Iterator[Figures]:
    yield running()


def sweeps() -> Iterator[Figures]:
    yield exporting()
    yield Figures(
        "How imports and exports grow",
        "Each job in a process of its own. Exports are of a first-match list that is already loaded.",
        ["Job", *growth.HEADER],
        [growth.measure(__name__, name) for name in JOBS],
    )
