"""The formulas of a plan give what the engine gives, on the engine's own random rulesets."""

import random
from dataclasses import replace

import pytest
from hypothesis import given, settings

import ruleengine
from ruleengine.check import check, diff, simplify
from ruleengine.check.editor import plan_if_valid
from ruleengine.check.limits import Clock
from ruleengine.check.search.samples import samples_at, samples_near
from ruleengine.check.search.smt import Smt
from ruleengine.check.study import Study, plan_for
from ruleengine.check.symbolic.logic import HIDDEN
from ruleengine.language.values import Tagged
from tests.check import brute
from tests.engine.strategies import BASIC, random_records, rulesets, seeds

SAMPLES = 48


def claims(study, outcome):
    """Each formula, with whether it should hold on the run that has this outcome."""
    values, runs = study.values, study.runs
    yield "fails", runs.fails, bool(outcome.error)
    for attribute in () if outcome.error else study.plan.concluded:
        cell, held = runs.cells[attribute.slot], outcome.value(attribute.slot)
        yield f"{attribute.name} concluded", cell.concluded, attribute.name in outcome.conclusions
        yield f"{attribute.name} undecided", cell.undecided, outcome.is_undecided(attribute)
        yield f"{attribute.name} known", cell.known, outcome.has_value(attribute.slot)
        named = not isinstance(held, (tuple, Tagged)) and not str(held).lower().startswith(("otro", "x"))
        if outcome.has_value(attribute.slot) and named:
            yield (
                f"{attribute.name} = {held}",
                values.equals(cell.value, values.constant(attribute.kind, held)),
                True,
            )
    for branch, fired in () if outcome.error else runs.fired.items():
        yield f"{branch.name} fired", fired, branch in outcome.fired


@settings(max_examples=80)
@given(rulesets(BASIC))
def test_formulas_agree_with_the_engine(rules):
    study = Study(plan_for(rules), Clock(None))
    samples = samples_near([entry.holds for entry in study.runs.entries.values()], SAMPLES, study.values)
    for sample in range(SAMPLES):
        facts = study.space.facts(samples.point(sample))
        for claim, formula, truth in claims(study, study.run(facts)):
            assert formula.traits & HIDDEN or bool(samples.where(formula) >> sample & 1) == truth, (
                claim,
                facts,
            )


@settings(max_examples=15)
@given(rulesets(BASIC - {"cycles"}))
def test_the_solver_finds_an_input_wherever_a_sample_does(rules):
    study = Study(plan_for(rules), Clock(None))
    solver = Smt(study.clock)
    for fired in study.runs.fired.values():
        if study.finder.sampled(fired):
            found = solver.solve(fired)
            assert found is not None
            assert fired.traits or samples_at([found.get], study.clock).where(fired)


@pytest.mark.filterwarnings("ignore:the time limit")
@settings(max_examples=8)
@given(rulesets(BASIC), seeds)
def test_no_record_contradicts_a_proof(rules, seed):
    plan, chance = plan_for(rules), random.Random(seed)
    inputs = {attribute.name for attribute in plan.inputs}
    records = [{k: v for k, v in each.items() if k in inputs} for each in random_records(rules, seed, 150)]
    before = brute.results(rules, records)
    assert brute.results(simplify(rules, time_limit=0.5), records) == before

    findings, engine = check(rules, time_limit=0.5), ruleengine.Engine(rules)
    fired = {name for facts in records if (result := brute.run(engine, facts)) for name in result.fired}
    assert not fired & {
        finding.rules[0] for finding in findings if finding.kind in ("impossible", "shadowed")
    }

    shuffled = replace(rules, rules=tuple(chance.sample(rules.rules, len(rules))))
    if plan_if_valid(shuffled) and brute.results(shuffled, records) != before:
        assert diff(rules, shuffled, time_limit=0.5)
