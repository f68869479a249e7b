"""Runs facts through the record path and the table path, and insists that they agree."""

import polars as pl
import pytest

import ruleengine
from ruleengine import Engine, RuleError


def one_row(facts):
    return {"#": [0]} | {name: [value] for name, value in facts.items()}


def decide(text, facts):
    engine = Engine(ruleengine.parse(text))
    conclusions = engine.run(facts).conclusions
    row = engine.run_table(one_row(facts), allow_missing=True).row(0, named=True)
    assert {name: value for name, value in row.items() if value is not None} == conclusions
    return conclusions


def decide_all(text, columns):
    engine, frame = Engine(ruleengine.parse(text)), pl.DataFrame(columns)
    decided = [engine.run(row).conclusions for row in frame.iter_rows(named=True)]
    rows = engine.run_table(frame).iter_rows(named=True)
    assert [{name: value for name, value in row.items() if value is not None} for row in rows] == decided
    return decided


def refusal(text, facts):
    engine = Engine(ruleengine.parse(text))
    with pytest.raises(RuleError) as for_record:
        engine.run(facts)
    with pytest.raises(RuleError) as for_table:
        engine.run_table(one_row(facts), allow_missing=True)
    assert for_table.value.diagnostics[0].message == for_record.value.diagnostics[0].message
    return str(for_record.value)
