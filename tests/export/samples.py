"""Rulesets and records for the tests of SQL and Python."""

import math
import os
from datetime import date
from functools import cache
from pathlib import Path

import polars as pl
import pytest
import yaml
from hypothesis import strategies as st

from ruleengine import Engine
from ruleengine.data.encode import build_table
from ruleengine.language import ast
from ruleengine.language.values import fold
from ruleengine.learn.problem import pose_table
from ruleengine.learn.registry import ALGORITHMS, make_learner
from ruleengine.plan.model import Cycle

TESTS = Path(__file__).parents[1]
RULESETS = TESTS.parent / "rulesets"
CASES = [
    case
    for case in yaml.safe_load((TESTS / "engine" / "cases.yaml").read_text(encoding="utf-8"))
    if "runs" in case
]
CLASSIFIERS = [name for name in ALGORITHMS if name not in ("m5", "scorecard")]
# How many times the usual number of random rulesets to try.
EFFORT = int(os.environ.get("EXPORT_EFFORT", "1"))
FUNCTIONS = """
    ATRIBUTO d: fecha
    SIEMPRE entero = truncar(x) AND sobra = resto(9, x) AND log = ln(x) AND semana = dia_semana(d)
    SIEMPRE luego = sumar_meses(d, x) AND plazo = meses(d, 2025-02-28) AND hecha = fecha(2023, x + 4, 31)
    SIEMPRE largo = longitud(t) AND parte = extraer(t, x - 5, 3)
    SIEMPRE cola = extraer(t, 6, 4) AND crece = exp(x)
    SI t TERMINA EN "SUR" ENTONCES sur
    SI t EMPIEZA POR "zo" OR t EMPIEZA POR "1" ENTONCES principio
"""
AWKWARD = [
    *(
        "order",
        "select",
        "class",
        "true",
        "null",
        "_row",
        "_valid",
        "item",
        "s.x1",
        "a.b",
        "L'Alcora",
        'a"b',
        "a`b",
    ),
    *(
        "a\\",
        "\\'",
        "'''",
        '"""',
        "--",
        "/*",
        "*/",
        "; DROP TABLE t",
        "%s",
        "{0}",
        "?",
        ":a",
        "$1",
        "$$",
        "a\nb",
    ),
    *(
        "a\rb",
        "a\tb",
        "Ávila",
        "año",
        "ano",
        "Straße",
        "İz",
        "ΟΔΟΣ",
        "Москва",
        "東京",
        "😀",
        "ﬁn",
        "½",
        "08001",
    ),
]
LETTERS = "aAnNñÑéÉßøŁ' \"\\%_$-*/;`\n"
awkward_texts = (st.sampled_from(AWKWARD) | st.text(LETTERS, min_size=1, max_size=6)).filter(fold)
thresholds = st.floats(-1e300, 1e300).filter(lambda x: not 0 < abs(x) < 1e-300) | st.integers(
    -(10**9), 10**9
).map(lambda whole: whole / 10**6)


@st.composite
def awkward_rulesets(draw):
    """A ruleset with awkward names, words and thresholds; and a frame with values on and beside each."""
    number, text, target = map(
        ast.Attribute, draw(st.lists(awkward_texts, min_size=3, max_size=3, unique_by=fold))
    )
    words = draw(st.lists(awkward_texts, min_size=2, max_size=5, unique_by=fold))
    cuts = draw(st.lists(thresholds, min_size=1, max_size=4))
    tests = [
        ast.Compare(number, draw(st.sampled_from(["<", "<=", ">", ">=", "="])), ast.Number(cut))
        for cut in cuts
    ]
    tests += [ast.Compare(text, "is", ast.Text(word, quoted=True)) for word in words[1:]]
    tests.append(ast.contains(text, words[0]))
    rules = tuple(
        ast.Rule(
            test,
            (ast.Conclusion(target, ast.Text(f"{position}{draw(awkward_texts)}")),),
            f"{position}{draw(awkward_texts)}",
        )
        for position, test in enumerate(tests)
    )
    numbers = [
        near for cut in cuts for near in (math.nextafter(cut, -math.inf), cut, math.nextafter(cut, math.inf))
    ]
    texts = [form for word in words for form in (word, f" {word.upper()}\t", fold(word), f"x{word}")]
    rows = [
        (numbers[at % len(numbers)], texts[at % len(texts)]) for at in range(max(len(numbers), len(texts)))
    ]
    frame = pl.DataFrame(rows, [number.name.strip(), text.name.strip()], orient="row")
    return ast.RuleSet(rules, (ast.StrategyDeclaration(ast.Strategy.ALL),)), numbered(frame)


def chances(rules, record):
    """The engine's probability of each class, by the name of its column. A target's `exp` may differ in the last bit."""
    found = Engine(rules).run(record).probabilities("class")
    return pytest.approx({f"P(class={each})": chance for each, chance in found.items()}, rel=1e-13)


def is_expressible(plan):
    """Neither SQL, PMML nor DMN has loops or distances."""
    return not any(
        isinstance(step, Cycle) or (step.strategy == "nearest" and step.ordinary) for step in plan.steps
    )


def numbered(frame):
    return frame.with_row_index("#").cast({"#": pl.Int64})


@cache
def training_table():
    """Numbers, text, booleans and dates, each with gaps."""
    rows = range(120)
    return pl.DataFrame(
        {
            "talla (cm)": [None if row % 9 == 1 else 150 + row * 37 % 50 / 3 for row in rows],
            "order": [None if row % 7 == 0 else ["Ávila", "L'Alcora", "Cádiz"][row % 3] for row in rows],
            "socio": [None if row % 8 == 3 else row % 4 == 0 for row in rows],
            "alta": [date(2024, 1 + row % 12, 1 + row % 28) for row in rows],
            "class": [
                ["sí", "no", "quizá"][(row % 3 == 0) + (row * 37 % 50 > 24 or row % 12 > 9)] for row in rows
            ],
        }
    )


@cache
def learned(algorithm):
    table = training_table()
    if algorithm == "scorecard":
        table = table.with_columns(pl.col("class").replace("quizá", "no"))
    return make_learner(algorithm).learn(pose_table(build_table(table)))
