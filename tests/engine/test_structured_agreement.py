"""Random rulesets about lists and tables mean the same to every path as when the case is spelled out."""

import pytest
from hypothesis import given, settings

from ruleengine import Engine
from ruleengine.engine.record import program
from tests.engine.reference import Refused
from tests.engine.reference_values import Unspecified
from tests.engine.strategies import seeds
from tests.engine.structured_reference import decide
from tests.engine.structured_strategies import STRUCTURED, random_cases, structured_rulesets
from tests.engine.test_agreement import attempt


def outcome(result):
    return result and (result.conclusions, set(result.undecided))


def run_all(rules, cases, compiled):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(program, "RUNS_WORTH_COMPILING", 0 if compiled else 10**9)
        engine = Engine(rules)
        return [attempt(engine, case) for case in cases]


def assert_as_spelled_out(rules, case, result):
    try:
        expected = decide(rules, case)
    except Unspecified:
        return
    except Refused:
        expected = None
    assert outcome(result) == expected, case


@settings(max_examples=100)
@given(structured_rulesets(), seeds)
def test_every_path_agrees_with_the_case_spelled_out(rules, seed):
    cases = random_cases(rules, seed, 8)
    evaluated, compiled = run_all(rules, cases, compiled=False), run_all(rules, cases, compiled=True)
    for case, result, twin in zip(cases, evaluated, compiled, strict=True):
        assert_as_spelled_out(rules, case, result)
        assert outcome(twin) == outcome(result), case
        assert not result or (twin.undecided, twin.fired) == (result.undecided, result.fired), case


def by_path(conclusions, prefix=""):
    found = {}
    for key, value in conclusions.items():
        if isinstance(value, list) and isinstance(value[0], dict):
            for place, item in enumerate(value, 1):
                found |= by_path(item, f"{prefix}{key}[{place}].")
        else:
            found[prefix + key] = value
    return found


@settings(max_examples=40)
@given(structured_rulesets(STRUCTURED - {"roles", "unknown"}), seeds)
def test_filling_the_gaps_changes_nothing_that_was_decided(rules, seed):
    engine = Engine(rules)
    with_gaps, filled = (random_cases(rules, seed, 6, gaps=[share]) for share in (0.2, 0))
    for case, whole in zip(with_gaps, filled, strict=True):
        before, after = attempt(engine, case), attempt(engine, whole)
        if before and after:
            waiting = tuple(before.undecided)
            decided = {
                path: value
                for path, value in by_path(after.conclusions).items()
                if not path.startswith(waiting)
            }
            assert decided == by_path(before.conclusions), (case, whole)
            assert all(path.startswith(waiting) for path in after.undecided), (case, whole)
