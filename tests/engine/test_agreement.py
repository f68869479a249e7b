"""Random rulesets mean the same to the record path, the table path, the trace and a plain interpreter."""

import random
from itertools import chain, product

import polars as pl
import pytest
from hypothesis import given, settings

from ruleengine import Engine, RuleError, parse
from ruleengine.engine.explain import events
from ruleengine.engine.record import masks
from ruleengine.engine.record import program as record_program
from ruleengine.engine.table import comparisons, pools, runner
from ruleengine.language.functions import FUNCTIONS
from tests.engine.phrases import Scope, calls, calls_giving
from tests.engine.reference import Reference, Refused
from tests.engine.reference_values import Unspecified
from tests.engine.strategies import (
    ALL,
    DOMAINS,
    FURTHER_INPUTS,
    KINDS,
    VALUES,
    examples,
    names_in,
    random_records,
    rulesets,
    seeds,
    values_of,
)


def attempt(engine, record):
    try:
        return engine.run(record)
    except RuleError:
        return None


def assert_as_the_reference(rules, record, result):
    try:
        expected = Reference(rules, record)
    except Unspecified:
        return
    except Refused:
        assert result is None, record
        return
    assert result is not None, record
    assert (result.conclusions, set(result.undecided)) == (expected.conclusions, expected.undecided), record
    assert set(result.fired) == {part.name for part in expected.fired}, record


def as_in_a_table(conclusions):
    """A conclusion of several kinds is a column of text."""
    return {
        name: str(value).lower().removesuffix(".0") if name[0] == "m" else value
        for name, value in conclusions.items()
    }


def assert_as_the_table(engine, records, results):
    frame = pl.DataFrame(records, infer_schema_length=None, strict=False)
    rows = engine.run_table(frame, details=True, on_error="mark").iter_rows(named=True)
    for record, result, row in zip(records, results, rows, strict=True):
        error, fired, missing = row.pop("_error"), row.pop("_fired"), row.pop("_missing")
        assert (error is None) == (result is not None), record
        if result is not None:
            cells = {name: value for name, value in row.items() if value is not None}
            assert as_in_a_table(cells) == as_in_a_table(result.conclusions), record
            assert fired == result.fired, record
            assert set(missing) == {cause for causes in result.undecided.values() for cause in causes}, record


@settings(max_examples=170)
@given(rulesets(), seeds)
def test_both_paths_agree_with_the_reference(rules, seed):
    engine, records = Engine(rules), random_records(rules, seed, 12)
    results = [attempt(engine, record) for record in records]
    for record, result in zip(records, results, strict=True):
        assert_as_the_reference(rules, record, result)
    assert_as_the_table(engine, records, results)


@settings(max_examples=25)
@given(rulesets(), seeds)
def test_blocks_and_chunks_change_nothing(rules, seed):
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
        patch.setattr(runner, "MOST_ROWS_AT_ONCE", 64)
        patch.setattr(comparisons, "WORTH_DIGITS", 2)
        patch.setattr(pools, "MOST_ARMS_ONE_BY_ONE", 1)
        patch.setattr(pools, "MOST_TURNS", 1 + seed % 3)
        engine = Engine(rules)
        results = [attempt(engine, record) for record in records]
        assert_as_the_table(engine, records, results)
    for record, result in zip(records[:10], results, strict=False):
        assert_as_the_reference(rules, record, result)


@pytest.mark.parametrize("name", [name for name, row in FUNCTIONS.items() if row.define and not row.infix])
def test_each_function_agrees_with_the_reference(name):
    scope = Scope(ALL, (*DOMAINS, *chain(*FURTHER_INPUTS.values())))
    rows = (FUNCTIONS[name], FUNCTIONS[name].overload)
    for kind in "ntdih":
        own = tuple(each for each in calls_giving(scope, kind) if each[0] in rows)
        for call in examples(calls(scope, own, depth=2), 4) if own else ():
            text = f"SIEMPRE {kind}_0 = {call}"
            rules = parse("\n".join([*(f"ATRIBUTO {n}: {KINDS[n[0]]}" for n in names_in(text)), text]))
            engine, records = Engine(rules), random_records(rules, 0, 20, given_conclusions=False)
            results = [engine.run(record) for record in records]
            for record, result in zip(records, results, strict=True):
                assert_as_the_reference(rules, record, result)
            assert_as_the_table(engine, records, results)


def ways_to_fill(record, names):
    """Every way to give some or all of these inputs."""
    for values in product(*([None, *values_of(name)] for name in names)):
        yield record | dict(zip(names, values, strict=True))


# Rules that ask whether a value is there are meant to change their minds when it comes.
@settings(max_examples=80)
@given(rulesets(ALL - {"roles", "unknown", "baskets"}), seeds)
def test_no_way_to_fill_the_gaps_changes_a_decided_result(rules, seed):
    engine, chance = Engine(rules), random.Random(seed)
    inputs = [attribute.name for attribute in engine.plan.inputs if not attribute.name[-1].isdigit()]
    for record in random_records(rules, seed, 4, given_conclusions=False):
        gaps = chance.sample(inputs, min(len(inputs), chance.choice([1, 2, 2, 3])))
        before = attempt(engine, record | dict.fromkeys(gaps))
        decided = before and {attribute.name for attribute in engine.plan.concluded} - set(before.undecided)
        for filled in ways_to_fill(record, gaps) if decided else ():
            # Only `unica` refuses a record here, and it does so once it sees the clash.
            if after := attempt(engine, filled):
                assert not decided & set(after.undecided), (filled, gaps)
                kept = {name: value for name, value in after.conclusions.items() if name in decided}
                assert kept == before.conclusions, (filled, gaps)


# The nearest rule fires though its tests fail, and a conclusion of mixed kinds has no one value to ask for.
@settings(max_examples=70)
@given(rulesets(ALL - {"cercania", "mixed"}), seeds)
def test_the_trace_tells_what_the_run_did(rules, seed):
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
            value = "rojo" if name[0] == "l" else VALUES[name[0]][0]
            for told in (trace.why(name), trace.why_not(name, value, "en")):
                assert name in told.lines[0][1]
                assert "None" not in str(told), told
