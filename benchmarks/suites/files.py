"""`ruleengine run` on files: against pandas merely reading and writing, and at 20 million rows."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl

import ruleengine
from benchmarks import workloads
from benchmarks.harness import Figures, duration, measure_process, times

RULES = 1_000
PART_ROWS = 250_000
LARGE_ROWS = 20_000_000
WIDE_ROWS, WIDE_COLUMNS = 30_000, 500
# Fewer columns keep the large files within a few gigabytes of disk.
NARROW_RULES = (
    "SI n0 < 30 AND t0 es {word} ENTONCES out es a\nSI n1 >= 50 ENTONCES out es b\nPOR DEFECTO out es c\n"
)
STREAMED = ("Format", "Input", "Time", "Peak memory", "Target")
COPY_WITH_PANDAS = """
import sys, pandas
options = {"sep": sys.argv[3], "decimal": sys.argv[4]}
pandas.read_csv(sys.argv[1], **options).to_csv(sys.argv[2], index=False, **options)
"""


def run() -> Iterator[Figures]:
    with tempfile.TemporaryDirectory() as folder:
        yield _against_pandas(Path(folder))


def sweeps() -> Iterator[Figures]:
    with tempfile.TemporaryDirectory() as folder:
        yield _large(Path(folder))
    with tempfile.TemporaryDirectory() as folder:
        yield _wide(Path(folder))


def _decide(rules: Path, data: Path, result: Path) -> tuple[float, float]:
    return measure_process(sys.executable, "-m", "ruleengine", "run", rules, data, "-o", result)


def _against_pandas(folder: Path) -> Figures:
    rules, data, result = folder / "list.rules", folder / "in.csv", folder / "out.csv"
    rules.write_text(workloads.rule_text(workloads.first_match(RULES)), encoding="utf-8")
    engine = ruleengine.Engine(ruleengine.load(rules))
    lines = []
    for rows, runs, separator, decimal in (
        (100_000, 5, ",", "."),
        (10**6, 2, ",", "."),
        (10**6, 2, ";", ","),
    ):
        table = workloads.table(rows)
        table.write_csv(data, separator=separator, decimal_comma=decimal == ",")
        copy = (sys.executable, "-c", COPY_WITH_PANDAS, data, result, separator, decimal)
        turns = [(measure_process(*copy), _decide(rules, data, result)) for _ in range(runs)]
        (theirs, their_memory), (ours, our_memory) = map(min, zip(*turns, strict=True))
        decided = pl.read_csv(result, separator=separator, decimal_comma=decimal == ",")
        assert decided.equals(table.hstack(engine.run_table(table)))
        lines.append(
            (
                f"{rows:,} rows" + (", `;` and decimal commas" if decimal == "," else ""),
                f"{duration(ours)}, {our_memory:.0f} MB",
                f"{duration(theirs)}, {their_memory:.0f} MB",
                times(theirs / ours),
                "2×",
            )
        )
    return Figures(
        "Deciding a CSV file",
        f"`ruleengine run` with a list of {RULES:,} rules on 20 columns, against pandas only reading "
        "the file and writing it back, as whole processes. They take turns: best of five runs at "
        "100,000 rows, and of two at a million. The result is compared with the input and with `run_table`.",
        ("File", "ruleengine", "pandas", "Speed", "Target"),
        lines,
        headline=(
            "Decide a CSV file of a million rows",
            f"{lines[1][3]} as fast as pandas only reading and writing it",
        ),
    )


def _large(folder: Path) -> Figures:
    rules = NARROW_RULES.format(word=workloads.WORDS[0])
    part = workloads.table(PART_ROWS).select("n0", "n1", "t0", "t1")
    return Figures(
        f"Streaming {LARGE_ROWS:,} rows",
        "`ruleengine run` with three rules on four columns, writing the format that it reads. One run each.",
        STREAMED,
        list(_streamed(folder, rules, part, LARGE_ROWS // PART_ROWS)),
    )


def _wide(folder: Path) -> Figures:
    rules = workloads.rule_text(workloads.first_match(RULES))
    part = workloads.table(WIDE_ROWS)
    part = part.with_columns(
        pl.nth(number % part.width).shuffle(number).alias(f"c{number}")
        for number in range(part.width, WIDE_COLUMNS)
    )
    return Figures(
        f"Streaming {WIDE_COLUMNS} columns",
        f"The same with {RULES:,} rules and {WIDE_ROWS:,} rows, which fill several chunks. One run each.",
        STREAMED,
        list(_streamed(folder, rules, part, 1)),
    )


def _streamed(folder: Path, text: str, part: pl.DataFrame, copies: int) -> Iterator[tuple[str, ...]]:
    rules = folder / "streamed.rules"
    rules.write_text(text, encoding="utf-8")
    expected = ruleengine.Engine(ruleengine.load(rules)).run_table(part)["out"].value_counts()
    whole = pl.concat([part.lazy()] * copies)
    for name, extension, sink, scan in (
        ("CSV", "csv", whole.sink_csv, pl.scan_csv),
        ("Parquet", "parquet", whole.sink_parquet, pl.scan_parquet),
        ("JSON Lines", "jsonl", whole.sink_ndjson, pl.scan_ndjson),
    ):
        data, result = folder / f"in.{extension}", folder / f"out.{extension}"
        sink(data)
        seconds, memory = _decide(rules, data, result)
        counted = scan(result).group_by("out").len().collect(engine="streaming")
        assert dict(counted.rows()) == {value: count * copies for value, count in expected.rows()}
        yield (
            name,
            f"{data.stat().st_size / 2**20:,.0f} MB",
            duration(seconds),
            f"{memory:.0f} MB",
            "under 1 GB",
        )
        data.unlink()
        result.unlink()
