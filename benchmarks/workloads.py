"""Seeded rulesets and tables that the suites share."""

from __future__ import annotations

import random
from dataclasses import dataclass

import numpy as np
import polars as pl

NUMBERS = [f"n{position}" for position in range(10)]
TEXTS = [f"t{position}" for position in range(10)]
WORDS = ["norte", "sur", "este", "oeste", "centro", "costa", "sierra", "isla", "valle", "llanura"]


@dataclass(frozen=True)
class Rule:
    """A rule in a form that each peer's language can be written from."""

    tests: list[tuple[str, str, float | str]]
    attribute: str
    value: str


def _tests(generator: random.Random, share: float) -> list[tuple[str, str, float | str]]:
    """Three or four tests, on both numbers and text, that about this share of the rows passes."""
    texts = generator.sample(TEXTS, 1 if share > 0.005 else 2)
    each = (share * len(WORDS) ** len(texts)) ** 0.5
    tests: list[tuple[str, str, float | str]] = [(name, "=", generator.choice(WORDS)) for name in texts]
    for name in generator.sample(NUMBERS, 2):
        width = min(99.0, 100 * each * generator.uniform(0.5, 1.5))
        tests.append(
            (name, "<", round(width, 1)) if generator.random() < 0.5 else (name, ">=", round(100 - width, 1))
        )
    generator.shuffle(tests)
    return tests


def first_match(count: int, seed: int = 0) -> list[Rule]:
    """A decision list whose hits are spread over its whole length, ending in a default."""
    generator = random.Random(seed)
    rules = [Rule(_tests(generator, 2 / count), "out", f"v{position}") for position in range(count - 1)]
    return [*rules, Rule([], "out", "none")]


def chain(depth: int = 10, width: int = 20, seed: int = 0) -> list[Rule]:
    """Attributes of `width` rules each, which read the attribute before and two inputs."""
    generator = random.Random(seed)
    rules = []
    for level in range(depth):
        for _ in range(width - 1):
            before = (
                (f"c{level - 1}", f"v{generator.randrange(3)}") if level else ("t0", generator.choice(WORDS))
            )
            tests = [
                (before[0], "=", before[1]),
                (
                    generator.choice(NUMBERS),
                    generator.choice(["<", ">="]),
                    round(generator.uniform(20, 80), 1),
                ),
                (generator.choice(TEXTS[1:]), generator.choice(["=", "!="]), generator.choice(WORDS)),
            ]
            rules.append(Rule(tests, f"c{level}", f"v{generator.randrange(3)}"))
        rules.append(Rule([], f"c{level}", "v0"))
    return rules


def rule_text(rules: list[Rule]) -> str:
    lines = []
    for rule in rules:
        condition = " AND ".join(f"{name} {relation} {value}" for name, relation, value in rule.tests)
        lines.append(
            f"{f'SI {condition} ENTONCES' if rule.tests else 'POR DEFECTO'} {rule.attribute} es {rule.value}"
        )
    return "\n".join(lines) + "\n"


def table(rows: int, seed: int = 1) -> pl.DataFrame:
    """Ten numeric and ten text columns."""
    generator = np.random.default_rng(seed)
    words = pl.Series(WORDS)
    return pl.DataFrame(
        {name: generator.uniform(0, 100, rows).round(2) for name in NUMBERS}
        | {name: words.gather(generator.integers(len(WORDS), size=rows)) for name in TEXTS}
    )
