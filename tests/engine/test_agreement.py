"""Random rulesets mean the same to the record path, the table path, the trace and a plain interpreter."""

import polars as pl
import pytest
from hypothesis import given, note, settings

from ruleengine import Engine, RuleError
from ruleengine.engine.explain import events
from ruleengine.engine.record import masks
from ruleengine.engine.record import program as record_program
from ruleengine.engine.table import comparisons, program
from tests.engine.reference import Reference, Refused
from tests.engine.strategies import DOMAINS, random_records, rulesets, seeds


def attempt(engine, record):
    try:
        return engine.run(record)
    except RuleError:
        return None


def assert_as_the_reference(rules, record, result):
    try:
        expected = Reference(rules, record)
    except Refused:
        assert result is None, record
        return
    assert result is not None, record
    assert (result.conclusions, set(result.undecided)) == (expected.conclusions, expected.undecided), record
    assert set(result.fired) == {part.name for part in expected.fired}, record


def assert_as_the_table(engine, records, results):
    frame = pl.DataFrame(records, infer_schema_length=None, strict=False)
    rows = engine.run_table(frame, details=True, on_error="mark").iter_rows(named=True)
    for record, result, row in zip(records, results, rows, strict=True):
        error, fired, missing = row.pop("_error"), row.pop("_fired"), row.pop("_missing")
        assert (error is None) == (result is not None), record
        if result is not None:
            assert {name: value for name, value in row.items() if value is not None} == result.conclusions, (
                record
            )
            assert fired == result.fired, record
            assert set(missing) == {cause for causes in result.undecided.values() for cause in causes}, record


@settings(max_examples=300)
@given(rulesets(), seeds)
def test_both_paths_agree_with_the_reference(rules, seed):
    note(str(rules))
    engine, records = Engine(rules), random_records(rules, seed, 12)
    results = [attempt(engine, record) for record in records]
    for record, result in zip(records, results, strict=True):
        assert_as_the_reference(rules, record, result)
    assert_as_the_table(engine, records, results)


@settings(max_examples=40)
@given(rulesets(), seeds)
def test_blocks_and_chunks_change_nothing(rules, seed):
    note(str(rules))
    records = random_records(rules, seed, 150)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(record_program, "RUNS_WORTH_COMPILING", 0)
        for name, value in {
            "BLOCK_BITS": 3,
            "FEWEST_WORTH_MASKS": 1,
            "_TRY": 1e9,
            "_BY_VALUE": 1,
            "_BY_INTERVAL": 1,
        }.items():
            patch.setattr(masks, name, value)
        patch.setattr(program, "MOST_ROWS_AT_ONCE", 64)
        patch.setattr(comparisons, "WORTH_DIGITS", 2)
        engine = Engine(rules)
        results = [attempt(engine, record) for record in records]
        assert_as_the_table(engine, records, results)
    for record, result in zip(records[:10], results, strict=False):
        assert_as_the_reference(rules, record, result)


@settings(max_examples=200)
@given(rulesets(plain=True), seeds)
def test_filling_in_an_input_never_changes_a_decided_result(rules, seed):
    note(str(rules))
    engine = Engine(rules)
    for record in random_records(rules, seed, 12, given_conclusions=False):
        before = attempt(engine, record)
        for name in (name for name in DOMAINS if before and record[name] is None):
            for after in filter(None, (attempt(engine, record | {name: value}) for value in DOMAINS[name])):
                decided = {a.name for a in engine.plan.concluded} - set(before.undecided)
                assert not decided & set(after.undecided), (record, name)
                assert {
                    n: after.conclusions[n] for n in decided & set(after.conclusions)
                } == before.conclusions


@settings(max_examples=100)
@given(rulesets(), seeds)
def test_the_trace_tells_what_the_run_did(rules, seed):
    note(str(rules))
    engine = Engine(rules)
    for result in filter(None, (attempt(engine, record) for record in random_records(rules, seed, 6))):
        trace = result.trace
        fired = [event for event in trace if isinstance(event, events.Fired)]
        assert list(dict.fromkeys(event.rule for event in fired)) == result.fired
        assert all(test.state == "holds" for event in fired for test in event.tests)
        ends = {event.attribute: event for event in trace if isinstance(event, events.Settled)}
        assert {
            name: end.value for name, end in ends.items() if end.outcome == "concluded"
        } == result.conclusions
        for name, end in ends.items():
            assert (end.outcome == "undecided") == bool(result.undecided.get(name))
            value = {"n": 1, "b": True}.get(name[0], "rojo")
            for told in (trace.why(name), trace.why_not(name, value, "en")):
                assert name in told.lines[0][1]
                assert "None" not in str(told), told
