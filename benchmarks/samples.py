"""Seeded inputs that no part of the product was tuned to."""

from __future__ import annotations

import random

import numpy as np
import polars as pl

REGIONS = ["Ávila", "Cádiz", "León", "Lugo", "Soria", "Teruel", "Zamora", "Cuenca"]


def customers(rows: int, missing: float = 0.05, classes: int = 3) -> pl.DataFrame:
    """Four numbers, three texts and a class that follows from some of them, with a tenth of it noise."""
    chance = np.random.default_rng(rows)
    age, income = chance.integers(18, 90, rows), chance.lognormal(10, 0.6, rows).round(2)
    region, plan = chance.integers(len(REGIONS), size=rows), chance.integers(3, size=rows)
    cell = (age - 18) * 7 // 72 * 16 + region * 2 + (income > 22_000)
    label = (
        cell % classes
        if classes > 3
        else np.where((age < 30) & (plan == 0), 0, 1 + ((income > 25_000) | (region < 2)))
    )
    label = np.where(chance.random(rows) < 0.1, chance.integers(classes, size=rows), label)
    columns = {
        "age": pl.Series(age),
        "income": pl.Series(income),
        "tenure": pl.Series(chance.exponential(6, rows).round(1)),
        "calls": pl.Series(chance.poisson(2, rows)),
        "region": pl.Series(REGIONS).gather(region),
        "plan": pl.Series(["basic", "plus", "full"]).gather(plan),
        "channel": pl.Series(["web", "shop", "phone"]).gather(chance.integers(3, size=rows)),
    }
    gaps = {
        name: column.scatter(np.flatnonzero(chance.random(rows) < missing), None)
        for name, column in columns.items()
    }
    return pl.DataFrame(gaps | {"segment": "s" + pl.Series(label).cast(pl.String)})


def policy(rules: int, tests: str = "plain") -> str:
    """A first-match list over `customers`, whose tests are `plain`, full of `or`, or `arithmetic`."""
    chance = random.Random(rules)

    def condition() -> str:
        age, income, region = chance.randrange(18, 88), chance.randrange(8, 60) * 1000, chance.choice(REGIONS)
        if tests == "or":
            either = [
                f"(calls = {chance.randrange(6)} OR tenure > {chance.randrange(9, 30)} OR channel is web)"
                for _ in range(3)
            ]
            rare = f"(age = {age} OR income BETWEEN {income} AND {income + 200})"
            return " AND ".join([rare, f"region is {region}", *either])
        if tests == "arithmetic":
            return f"region is {region} AND abs(income / age - {income / age:.1f}) + calls * {chance.randrange(1, 9)} < 9"
        return f"age BETWEEN {age} AND {age + 2} AND region is {region} AND income > {income}"

    lines = [f"IF {condition()} THEN segment is s{chance.randrange(3)}" for _ in range(rules - 1)]
    return "\n".join(["STRATEGY order", *lines, "DEFAULT segment is s1", ""])


def baskets(count: int, items: int = 300) -> list[list[str]]:
    """Popularity follows Zipf's law, and each item often brings the next one with it."""
    chance = random.Random(count)
    weights = np.cumsum(1 / np.arange(1, items + 1)).tolist()
    firsts = (chance.choices(range(items), cum_weights=weights, k=chance.randint(1, 6)) for _ in range(count))
    return [
        [f"item{n}" for n in {*chosen, *(n + 1 for n in chosen if chance.random() < 0.6)}]
        for chosen in firsts
    ]
