"""The engine and the learners on awkward shapes of rules and data."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl

import ruleengine
from benchmarks import growth, samples
from benchmarks.growth import Job
from benchmarks.harness import Figures
from benchmarks.suites.calls import api

Shape = Callable[[int], tuple[str, Any]]


def wide(rows: int) -> pl.DataFrame:
    noise = np.random.default_rng(0).random((492, rows)).round(2)
    return pl.DataFrame({f"x{n}": column for n, column in enumerate(noise)}).hstack(samples.customers(rows))


def coded(rows: int, values: int | None) -> pl.DataFrame:
    """With no number of values, the code is an identifier."""
    numbers = np.random.default_rng(0).integers(values, size=rows) if values else np.arange(rows)
    return samples.customers(rows).insert_column(0, ("k" + pl.Series(numbers).cast(pl.String)).alias("code"))


def objects(rows: int) -> Any:
    return samples.customers(rows).to_pandas().astype(object)


def wide_rules(rows: int) -> tuple[str, Any]:
    rules = (f"IF x{n % 492} > 0.9 AND x{(7 * n + 1) % 492} < 0.02 THEN flagged = {n}" for n in range(1000))
    return "\n".join(rules), wide(rows)


def coded_rules(values: int | None, rows: int) -> tuple[str, Any]:
    return "\n".join(f"IF code is k{10 * n} AND age > 30 THEN offer = {n}" for n in range(1000)), coded(
        rows, values
    )


def chain(rows: int) -> tuple[str, Any]:
    steps = (f"IF a{n} > 50 THEN a{n + 1} = a{n} - 7 DEFAULT a{n + 1} = a{n} + 3" for n in range(1000))
    return "\n".join(steps), samples.customers(rows).rename({"age": "a0"})


def cycle(rows: int) -> tuple[str, Any]:
    found = api("mine.association_rules")(
        samples.baskets(20_000, 60), min_support=0.001, min_confidence=0.5
    ).head(1000)
    chance = random.Random(0)
    return str(found.to_ruleset()), pl.DataFrame(
        {f"item{n}": np.random.default_rng(chance.getrandbits(32)).random(rows) < 0.05 for n in range(61)}
    )


RULE_SHAPES: dict[str, Shape] = {
    "500 columns": wide_rules,
    "an identifier": partial(coded_rules, None),
    "10,000 distinct values": partial(coded_rules, 10_000),
    "30% missing": lambda rows: (samples.policy(1000), samples.customers(rows, missing=0.3)),
    "heavy with OR": lambda rows: (samples.policy(1000, "or"), samples.customers(rows)),
    "heavy with arithmetic": lambda rows: (samples.policy(1000, "arithmetic"), samples.customers(rows)),
    "a chain 1,000 deep": chain,
    "a cycle of 1,000 mined rules": cycle,
    "pandas objects": lambda rows: (samples.policy(1000), objects(rows)),
}
TABLE_SHAPES: dict[str, Callable[[int], Any]] = {
    "500 columns": wide,
    "an identifier": partial(coded, values=None),
    "10,000 distinct values": partial(coded, values=10_000),
    "100 classes": partial(samples.customers, classes=100),
    "30% missing": partial(samples.customers, missing=0.3),
    "pandas objects": objects,
}


def as_table(shape: Shape, rows: int) -> Callable[[], object]:
    text, table = shape(rows)
    return partial(ruleengine.Engine(ruleengine.parse(text)).run_table, table, "missing")


def as_records(shape: Shape, rows: int) -> Callable[[], object]:
    text, table = shape(rows)
    engine, records = ruleengine.Engine(ruleengine.parse(text)), table.to_dicts()
    return lambda: [len(engine.run(record).conclusions) for record in records]


def learning(learner: str, shape: Callable[[int], Any], rows: int) -> Callable[[], object]:
    table = shape(rows)
    return partial(api(learner)().fit, table[list(table.columns)[:-1]], table["segment"])


JOBS = {
    **{
        f"`run_table`: {name}": Job("rows", (20, 10_000, 100_000), partial(as_table, shape))
        for name, shape in RULE_SHAPES.items()
    },
    **{
        f"`run`: {name}": Job("records", (1, 50, 500), partial(as_records, shape))
        for name, shape in RULE_SHAPES.items()
        if name not in ("pandas objects", "an identifier")
    },
    **{
        f"`{learner.partition('.')[2]}`: {name}": Job(
            "rows", (20, 1000, 10_000), partial(learning, learner, shape)
        )
        for learner in ("learn.AutoRules", "learn.Ripper", "learn.C45", "neighbors.KNN")
        for name, shape in TABLE_SHAPES.items()
    },
}


def sweeps() -> Iterator[Figures]:
    yield Figures(
        "Awkward shapes",
        "Measured as the Python calls are. Each ruleset has 1,000 rules (the chain 2,000), and `run_table` also works "
        "out `_missing`. A learner's time is `fit`.",
        ["Call and shape", *growth.HEADER],
        [growth.measure(__name__, name) for name in JOBS],
    )
