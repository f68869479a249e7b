"""Worked cases with objects, lists and tables."""

from pathlib import Path

import polars as pl
import pytest
import yaml

import ruleengine
from ruleengine import Engine
from ruleengine.engine.record import program
from tests.engine.reference import Refused
from tests.engine.structured_reference import decide
from tests.engine.test_cases import assert_refused
from tests.engine.test_structured_tables import without_nulls

CASES = yaml.safe_load(Path(__file__).with_name("structure.yaml").read_text(encoding="utf-8"))
BAD_RULES = [pytest.param(case, id=case["name"]) for case in CASES if "error" in case]
RUNS = [
    pytest.param(case["rules"], run, id=f"{case['name']} {number}")
    for case in CASES
    for number, run in enumerate(case.get("runs", ()), 1)
]


@pytest.mark.parametrize("case", BAD_RULES)
def test_bad_rules_do_not_load(case):
    assert_refused(lambda: ruleengine.parse(case["rules"]), case["error"])


@pytest.mark.parametrize("runs_worth_compiling", [0, 100], ids=["compiled", "evaluated"])
@pytest.mark.parametrize(("text", "run"), RUNS)
def test_record(text, run, runs_worth_compiling, monkeypatch):
    monkeypatch.setattr(program, "RUNS_WORTH_COMPILING", runs_worth_compiling)
    engine = Engine(ruleengine.parse(text))
    if "error" in run:
        return assert_refused(lambda: engine.run(run["given"]), run["error"])
    result = engine.run(run["given"])
    assert result.conclusions == run["expect"]
    assert set(result.undecided) == set(run.get("undecided", ()))
    assert all(result.undecided.values())


@pytest.mark.parametrize(
    "table", [list, lambda rows: pl.DataFrame(rows, strict=False)], ids=["rows", "polars"]
)
@pytest.mark.parametrize(("text", "run"), RUNS)
def test_table(text, run, table):
    engine, frame = Engine(ruleengine.parse(text)), table([{"#": 0, **run["given"]}] * 2)
    if "error" in run:
        return assert_refused(lambda: engine.run_table(frame, allow_missing=True), run["error"])
    row = engine.run_table(frame, "missing", allow_missing=True).row(1, named=True)
    assert bool(row.pop("_missing")) == ("undecided" in run)
    assert without_nulls(row) == run["expect"]


@pytest.mark.parametrize(("text", "run"), [run for run in RUNS if "converts" not in run.values[1]])
def test_the_reference(text, run):
    rules = ruleengine.parse(text)
    if "error" in run:
        with pytest.raises(Refused):
            decide(rules, run["given"])
    else:
        assert decide(rules, run["given"]) == (run["expect"], set(run.get("undecided", ())))


def test_asking_why_first_leaves_the_undecided_as_they_are():
    rules = ruleengine.parse(
        """
        CADA línea EN líneas
        SI línea.cantidad >= 10 Y cliente.tipo es mayorista ENTONCES línea.descuento = 10%
        POR DEFECTO línea.descuento = 0
        SIEMPRE línea.importe = línea.cantidad * línea.precio * (1 - línea.descuento)
        SIEMPRE total = suma(línea.importe)
        """
    )
    order = {"líneas": [{"cantidad": 30}, {"precio": 1}, {"cantidad": 12}]}
    explained = Engine(rules).run(order)
    assert "total" in str(explained.why())
    assert explained.undecided == Engine(rules).run(order).undecided


@pytest.mark.parametrize("strategy", ["", "ESTRATEGIA todas PARA clase\n"])
def test_an_attribute_that_only_a_reason_shows_keeps_the_kind_of_its_conclusions(strategy):
    engine = Engine(
        ruleengine.parse(
            strategy + 'SI c > 0 ENTONCES w PORQUE texto("es {clase}")\nSI c > 0 ENTONCES clase es x'
        )
    )
    for _ in range(3 * program.RUNS_WORTH_COMPILING):
        result = engine.run({"c": 1})
        assert result.conclusions == {"w": True, "clase": ["x"] if strategy else "x"}
        assert "es x" in str(result.why("w"))


def test_a_reason_counts_items():
    rules = ruleengine.parse('CADA i EN l\nSI c > 0 ENTONCES w PORQUE texto("{suma(i.a)} en {cuenta(i)}")')
    assert "7 en 2" in str(Engine(rules).run({"c": 1, "l": [{"a": 3}, {"a": 4}]}).why("w"))


def test_a_reason_cannot_round_a_concluded_word():
    with pytest.raises(ruleengine.RuleError, match="number"):
        Engine(
            ruleengine.parse('SI c > 0 ENTONCES w PORQUE texto("{clase:2}")\nSI c > 0 ENTONCES clase es x')
        )
