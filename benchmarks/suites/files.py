"""`ruleengine run` on files: against pandas merely reading and writing, and at 20 million rows."""

from __future__ import annotations

import json
import random
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import ruleengine
from benchmarks import workloads
from benchmarks.harness import ROOT, Figures, duration, measure_process, times

RULES = 1_000
PART_ROWS = 250_000
LARGE_ROWS = 20_000_000
ORDERS = (50_000, 250_000, 1_000_000)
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
    with tempfile.TemporaryDirectory() as folder:
        yield _orders(Path(folder))
    with tempfile.TemporaryDirectory() as folder:
        yield _other_files(Path(folder))


def _decide(rules: Path, data: Path, result: Path, *options: str) -> tuple[float, float]:
    return measure_process(sys.executable, "-m", "ruleengine", "run", rules, data, "-o", result, *options)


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


def _orders(folder: Path, sizes: tuple[int, ...] = ORDERS) -> Figures:
    rules, lines = ROOT / "rulesets" / "pedido.rules", []
    codes = pl.read_csv(ROOT / "rulesets" / "productos.csv")["código"]
    for count in sizes:
        generator = np.random.default_rng(count)
        heads = pl.DataFrame(
            {
                "pedido": np.arange(count),
                "tipo": pl.Series(["particular", "mayorista"]).gather(generator.integers(2, size=count)),
                "cp": pl.Series(generator.integers(1000, 52_000, count)).cast(pl.String).str.zfill(5),
            }
        )
        items = pl.DataFrame(
            {
                "pedido": np.repeat(np.arange(count), 10),
                "código": codes.gather(generator.integers(len(codes), size=10 * count)),
                "cantidad": generator.integers(1, 16, 10 * count),
            }
        )
        nested = items.group_by("pedido", maintain_order=True).agg(líneas=pl.struct("código", "cantidad"))
        nested.with_columns(heads.select(cliente=pl.struct("tipo", "cp"))).write_ndjson(folder / "in.jsonl")
        heads.rename({"tipo": "cliente.tipo", "cp": "cliente.cp"}).write_csv(folder / "in.csv")
        items.write_csv(folder / "items.csv")
        totals = []
        for name, extension, scan, options in (
            ("Nested JSON Lines", "jsonl", partial(pl.scan_ndjson, schema={"total": pl.Float64}), ()),
            (
                "Two CSV files",
                "csv",
                pl.scan_csv,
                ("--list", f"líneas={folder / 'items.csv'}", "--key", "pedido"),
            ),
        ):
            result = folder / f"out.{extension}"
            seconds, memory = _decide(rules, folder / f"in.{extension}", result, *options)
            totals.append(scan(result).select("total").collect())
            lines.append(
                (name, f"{count:,}", duration(seconds), duration(seconds / count), f"{memory:.0f} MB")
            )
        assert totals[0].equals(totals[1])
    return Figures(
        "Files of orders",
        "`ruleengine run pedido.rules` on orders of ten lines. One run each; the layouts' totals are compared.",
        ("Layout", "Orders", "Time", "For each", "Peak memory"),
        lines,
    )


def _other_files(folder: Path) -> Figures:
    rules = folder / "three.rules"
    rules.write_text(NARROW_RULES.format(word=workloads.WORDS[0]), encoding="utf-8")
    table, generator = workloads.table(100_000), random.Random(0)
    sparse = (
        {key: cell for key, cell in row.items() if generator.random() < 0.7} for row in table.to_dicts()
    )
    (folder / "sparse.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in sparse))
    table.write_excel(folder / "in.xlsx")
    table.write_csv(folder / "in.csv")
    lines = []
    for name, file, options in (
        ("JSON Lines that lack three keys in ten", "sparse.jsonl", ()),
        ("Excel", "in.xlsx", ()),
        ("CSV, with `--reasons` and `--details`", "in.csv", ("--reasons", "--details")),
    ):
        seconds, memory = _decide(rules, folder / file, folder / f"out.{file}", *options)
        lines.append((name, duration(seconds), f"{memory:.0f} MB"))
    return Figures(
        "Other files of 100,000 rows",
        "`ruleengine run` with three rules on 20 columns, writing the format that it reads. One run each.",
        ("File", "Time", "Peak memory"),
        lines,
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
