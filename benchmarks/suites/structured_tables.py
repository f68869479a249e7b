"""`run_table` on cases with lists, beside DuckDB and OpenFisca.

OpenFisca runs in the interpreter that `OPENFISCA_PYTHON` names, which needs only `openfisca-core`.
"""

from __future__ import annotations

import os
import random
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import polars as pl

import ruleengine
from benchmarks.harness import ROOT, Figures, duration, race, times
from benchmarks.workloads import WORDS

BRACKETS = [(0, 0.19), (12_450, 0.24), (20_200, 0.30), (35_200, 0.37), (60_000, 0.45)]


def with_table(rules: str, table: pl.DataFrame) -> ruleengine.Engine:
    with tempfile.TemporaryDirectory() as folder:
        table.write_csv(Path(folder, "table.csv"))
        Path(folder, "main.rules").write_text(rules, encoding="utf-8")
        return ruleengine.Engine(ruleengine.load(Path(folder, "main.rules")))


def both_forms(
    engine: ruleengine.Engine, items: pl.DataFrame, name: str, key: str
) -> list[Callable[[], pl.DataFrame]]:
    """Calls that decide the cases from a nested column, and from two flat tables."""
    nested = items.group_by(key, maintain_order=True).agg(pl.struct(pl.exclude(key)).alias(name)).rechunk()
    return [
        partial(engine.run_table, nested),
        partial(engine.run_table, nested.select(key), lists={name: items}, key=key),
    ]


def orders(count: int = 100_000) -> tuple[list[Callable[[], pl.DataFrame]], Callable[[], object]]:
    chance, draw = random.Random(0), np.random.default_rng(0)
    products = pl.DataFrame(
        {"code": [f"p{n}" for n in range(500)], "vat": draw.choice([0.04, 0.1, 0.21], 500)}
    )
    lines = pl.DataFrame(
        {
            "id": np.arange(count).repeat(10),
            "code": products["code"].gather(draw.integers(500, size=10 * count)),
            "family": pl.Series(WORDS).gather(draw.integers(len(WORDS), size=10 * count)),
            "units": draw.integers(1, 50, 10 * count),
            "price": draw.uniform(1, 200, 10 * count).round(2),
        }
    )
    discounts = [
        (
            chance.choice(WORDS),
            chance.randrange(5, 50),
            chance.randrange(10, 200),
            chance.randrange(1, 30) / 100,
        )
        for _ in range(40)
    ]
    tests = "\n".join(
        f"IF line.family IS {family} AND line.units >= {units} AND line.price > {price} THEN line.discount = {off}"
        for family, units, price, off in discounts
    )
    engine = with_table(
        f"""EACH line IN lines
        TABLE product FROM "table.csv"
        {tests}
        DEFAULT line.discount = 0
        IF line.code = product.code THEN line.vat = product.vat
        ALWAYS line.amount = line.units * line.price * (1 - line.discount) * (1 + line.vat)
        ALWAYS total = sum(line.amount)
        ALWAYS discounted = count(line.discount > 0)""",
        products,
    )
    database = duckdb.connect()
    database.from_arrow(lines.to_arrow()).create("lines")
    database.from_arrow(products.to_arrow()).create("products")
    cases = " ".join(
        f"WHEN family = '{f}' AND units >= {u} AND price > {p} THEN {off}::DOUBLE"
        for f, u, p, off in discounts
    )
    query = f"""SELECT id, sum(units * price * (1 - discount) * (1 + vat)) AS total, count_if(discount > 0) AS discounted
        FROM (SELECT *, CASE {cases} ELSE 0 END AS discount FROM lines) JOIN products USING (code) GROUP BY id"""
    return both_forms(engine, lines, "lines", "id"), lambda: database.sql(query).to_arrow_table()


def households(count: int = 1_000_000) -> tuple[list[Callable[[], pl.DataFrame]], pl.DataFrame]:
    draw = np.random.default_rng(0)
    household = np.arange(count).repeat(draw.integers(1, 5, count))
    age = draw.integers(0, 90, len(household))
    income = draw.lognormal(9.8, 0.8, len(age)).round(2) * (age >= 18)
    members = pl.DataFrame({"household": household, "age": age, "income": income})
    scale = pl.DataFrame(BRACKETS, ["low", "rate"], orient="row").with_columns(high=pl.col("low").shift(-1))
    engine = with_table(
        """EACH member IN members
        TABLE bracket FROM "table.csv"
        STRATEGY sum FOR member.due
        IF member.income > bracket.low
        THEN member.due = bracket.rate * (min(member.income, if_missing(bracket.high, member.income)) - bracket.low)
        ALWAYS earned = sum(member.income) AND tax = round(sum(member.due), 2)
        IF earned < 40000 THEN benefit = 1200 * count(member.age < 18)
        DEFAULT benefit = 0
        ALWAYS net = earned - tax + benefit""",
        scale,
    )
    return both_forms(engine, members, "members", "household"), members


def in_openfisca(python: str, members: pl.DataFrame) -> dict[str, np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        given, result = Path(folder, "given.npz"), Path(folder, "result.npz")
        columns = {column.name: column.to_numpy() for column in members}
        np.savez(given, **columns, households=np.unique(columns["household"]), brackets=BRACKETS)
        subprocess.run([python, "-I", ROOT / "benchmarks" / "openfisca_peer.py", given, result], check=True)
        return dict(np.load(result))


def beside_peers() -> Figures:
    def row(work: str, ours: list[float], peer: str, theirs: float) -> list[str]:
        return [
            work,
            *(f"{duration(each)} ({times(theirs / each)})" for each in ours),
            peer,
            duration(theirs),
            "2×",
        ]

    calls, in_duckdb = orders()
    expected = pl.DataFrame(in_duckdb()).sort("id").cast(pl.Float64)
    for call in calls:
        np.testing.assert_allclose(call().select("total", "discounted"), expected.drop("id"), rtol=1e-12)
    *ours, theirs = race(*calls, in_duckdb)
    rows = [row("100,000 orders of ten lines", ours, "DuckDB", theirs)]
    result = f"{duration(ours[0])} from a nested column, {times(theirs / ours[0])} the speed of DuckDB"
    if python := os.environ.get("OPENFISCA_PYTHON"):
        calls, members = households()
        peer = in_openfisca(python, members)
        for call in calls:
            np.testing.assert_allclose(call()["net"], peer["net"], rtol=1e-5, atol=0.02)
        ours = race(*calls, repeats=3)
        for what, theirs in zip(("OpenFisca", "OpenFisca, once joined"), peer["spent"], strict=True):
            rows.append(row("a million households", ours, what, theirs))
    return Figures(
        "Tables of cases with lists",
        "A line has 40 discount rules and a look-up in 500 rows, and an order a total and a count. DuckDB joins and groups "
        "tables that it has already loaded, and gives only those two; ruleengine also gives each line's conclusions. A "
        "household has one to four members, each taxed on five brackets, and a benefit. OpenFisca works in 32-bit floats "
        "on one core, and is timed with and without tying members to households. Answers are compared.",
        ["Work", "From a nested column", "From two flat tables", "Peer", "Its time", "Target"],
        rows,
        headline=("Decide 100,000 orders of ten lines", result),
    )


def look_up(
    size: int, spell: Callable[[pl.Series], pl.Series], ranged: bool, keys_used: int
) -> Callable[[], object]:
    draw = np.random.default_rng(0)
    keys = pl.Series(10 * np.arange(size))
    table = pl.DataFrame({"low": spell(keys), "high": spell(keys + 9), "zone": draw.integers(9, size=size)})
    test = "code >= area.low AND code <= area.high" if ranged else "code = area.low"
    engine = with_table(f'TABLE area FROM "table.csv"\nIF {test} THEN zone = area.zone', table)
    used = draw.permutation(size)[:keys_used]
    chosen = used[draw.integers(len(used), size=250_000)]
    call = partial(engine.run_table, pl.DataFrame({"code": table["low"].gather(chosen)}))
    np.testing.assert_array_equal(call()["zone"], table["zone"].gather(chosen))
    return call


def self_join(count: int) -> Callable[[], object]:
    rules = "EACH a IN items EACH b IN items ALWAYS a.peers = sum(b.amount WHERE b.group = a.group)"
    items = pl.DataFrame({"group": np.random.default_rng(0).integers(count // 5, size=count), "amount": 1.5})
    return partial(
        ruleengine.Engine(ruleengine.parse(rules)).run_table, pl.DataFrame(height=1), lists={"items": items}
    )


def as_text(keys: pl.Series) -> pl.Series:
    return "k" + keys.cast(pl.String).str.zfill(7)


def growth() -> Figures:
    shapes = {
        "a number, by equality": (pl.Series.clone, False, 500_000),
        "a number, by range": (pl.Series.clone, True, 500_000),
        "a text, 500 distinct": (as_text, False, 500),
        "a text, any of the table's": (as_text, False, 500_000),
    }
    jobs = {
        f"250,000 look-ups of {name}: in 500 rows, and in 500,000": (
            [look_up(size, *shape) for size in (500, 500_000)],
            "2×",
        )
        for name, shape in shapes.items()
    }
    jobs["One case joined with itself on a key: 50,000 items, and 500,000"] = (
        [self_join(50_000), self_join(500_000)],
        "linear",
    )
    rows = []
    for name, (calls, target) in jobs.items():
        small, large = race(*calls, repeats=3)
        rows.append([name, duration(small), duration(large), f"{large / small:.1f}×", target])
    return Figures(
        "Look-ups and joins in tables",
        "After loading and a first run.",
        ["Work", "Small", "Large", "Growth", "Target"],
        rows,
    )


def run() -> Iterator[Figures]:
    yield beside_peers()


def sweeps() -> Iterator[Figures]:
    yield growth()
