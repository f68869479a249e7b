"""The formulas of a plan give what the engine gives, on the engine's own random rulesets."""

import random
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings

import ruleengine
from ruleengine.check import check, diff, simplify
from ruleengine.check.limits import Clock
from ruleengine.check.open_kinds import variants
from ruleengine.check.prover import Prover, plan_for
from ruleengine.check.search.samples import samples_at, samples_near
from ruleengine.check.search.smt import Smt
from ruleengine.check.shape import plan_if_valid
from ruleengine.check.symbolic.logic import HIDDEN
from tests.check import brute
from tests.engine.strategies import ALL, random_records, rulesets, seeds

SAMPLES = 48


def claims(prover, outcome):
    """Each formula, with whether it should hold on the run that has this outcome."""
    values, runs = prover.values, prover.runs
    yield "fails", runs.fails, bool(outcome.error)
    for attribute in () if outcome.error else prover.plan.concluded:
        cell, held = runs.cells[attribute.slot], outcome.value(attribute.slot)
        yield f"{attribute.name} concluded", cell.concluded, attribute.name in outcome.conclusions
        yield f"{attribute.name} undecided", cell.undecided, outcome.is_undecided(attribute)
        yield f"{attribute.name} known", cell.known, outcome.has_value(attribute.slot)
        named = attribute.kind and not attribute.is_list and not re.search("otro|other|xx", str(held), re.I)
        if outcome.has_value(attribute.slot) and named:
            yield (
                f"{attribute.name} = {held}",
                values.equals(cell.value, values.constant(attribute.kind, held)),
                True,
            )
    for branch, fired in () if outcome.error else runs.fired.items():
        yield f"{branch.name} fired", fired, branch in outcome.fired


@settings(max_examples=80)
@given(rulesets(ALL))
def test_formulas_agree_with_the_engine(rules):
    (plan,) = next(variants(plan_for(rules)))
    prover = Prover(plan, Clock(None), overrides=True)
    samples = samples_near(
        [symbolic.holds for symbolic in prover.runs.symbolic.values()], SAMPLES, prover.values
    )
    for sample in range(SAMPLES):
        facts = prover.space.facts(samples.point(sample))
        for claim, formula, truth in claims(prover, prover.run(facts)):
            assert formula.traits & HIDDEN or bool(samples.where(formula) >> sample & 1) == truth, (
                claim,
                facts,
            )


@settings(max_examples=15)
@given(rulesets(ALL - {"cycles", "inexact"}))
def test_the_solver_finds_an_input_wherever_a_sample_does(rules):
    prover = Prover(plan_for(rules), Clock(None))
    solver = Smt(prover.clock)
    for fired in prover.runs.fired.values():
        if prover.finder.sampled(fired):
            found = solver.solve(fired)
            assert found is not None
            assert fired.traits or samples_at([found.get], prover.clock).where(fired)


@pytest.mark.filterwarnings("ignore:the time limit")
@settings(max_examples=8)
@given(rulesets(ALL), seeds)
def test_no_record_contradicts_a_proof(rules, seed):
    chance, records = random.Random(seed), random_records(rules, seed, 150, given_conclusions=False)
    before = brute.results(rules, records)
    after = brute.results(simplify(rules, time_limit=0.5), records)
    assert all(old in (None, new) for old, new in zip(before, after, strict=True))

    findings, engine = check(rules, time_limit=0.5), ruleengine.Engine(rules)
    fired = {name for facts in records if (result := brute.run(engine, facts)) for name in result.fired}
    assert not fired & {
        finding.rules[0] for finding in findings if finding.kind in ("impossible", "shadowed")
    }

    shuffled = replace(rules, rules=tuple(chance.sample(rules.rules, len(rules))))
    if plan_if_valid(shuffled) and brute.results(shuffled, records) != before:
        assert diff(rules, shuffled, time_limit=0.5)
