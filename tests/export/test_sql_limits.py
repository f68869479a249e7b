"""Rulesets that would pass a database's limits of depth or width if they were written out plainly."""

from functools import reduce

import polars as pl
import pytest

import ruleengine
from benchmarks import workloads
from ruleengine.export import ExportError, export
from tests.export.samples import numbered
from tests.export.sql_checks import assert_agrees

FRAME = numbered(workloads.table(10)).with_columns(n0=pl.when(pl.col("#") > 1).then("n0"))


def pool(strategy, count, value):
    rules = (f"SI n{at % 9} < {at % 100} ENTONCES out = {value.format(at % 7)}\n" for at in range(count))
    return f"ESTRATEGIA {strategy}\n{''.join(rules)}"


def nested(depth):
    return reduce(
        lambda inner, at: f"(n{at % 9} > {at} {('OR', 'AND')[at % 2]} {inner})", range(depth), "n1 > 1"
    )


SHAPES = {
    "a chain": workloads.rule_text(workloads.chain(30, 3)),
    "updates": "POR DEFECTO s = 0\n" + "".join(f"SI n1 < {at} ENTONCES s = s + 0.1\n" for at in range(100)),
    "a sum of many rules": pool("suma", 1100, "0.{}"),
    "a vote of many rules": pool("voto", 300, "{}"),
    "the largest of many": pool("maximo", 150, "[n{}]"),
    "a list of many": pool("todas", 600, "{}"),
    "a deep condition": f"SI {nested(55)} ENTONCES x",
    "a long condition": f"SI {' OR '.join(f'n{at % 9} < {at // 50}' for at in range(1100))} ENTONCES x",
    "a deep formula": "SIEMPRE x = "
    + reduce(lambda inner, _: f"redondear({inner} * 1.1 + n1, 2)", range(8), "n0"),
    "a long formula": "SIEMPRE x = " + " + ".join(f"n{at % 9} * {at}.5" for at in range(1100)),
    "many attributes": "".join(f"SI n0 < {at % 100} ENTONCES f{at}\n" for at in range(850)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_large_shapes(quick_database, shape):
    assert any(assert_agrees(quick_database, SHAPES[shape], FRAME))


def test_a_long_list_of_rules(database):
    count = {"postgres": 10_000, "spark": 300}.get(database.dialect, 1000)
    assert any(assert_agrees(database, workloads.rule_text(workloads.first_match(count)), FRAME))


@pytest.mark.parametrize("strategy", ["orden", "unica", "voto", "suma", "maximo", "todas"])
def test_text_grows_in_line_with_the_rules(strategy):
    small, large = (
        len(export(ruleengine.parse(pool(strategy, count, "{}")), "sql")) for count in (300, 1200)
    )
    assert large < 4.2 * small


def test_a_chain_past_the_limit_is_refused():
    rules = ruleengine.parse(workloads.rule_text(workloads.chain(70, 2)))
    with pytest.raises(ExportError, match=r"(?s)Spark SQL takes 120.*ruleengine\.spark\.run"):
        export(rules, "sql", dialect="spark")
