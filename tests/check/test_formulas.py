"""The formulas of a plan give what the engine gives, on the engine's own random rulesets."""

from hypothesis import given, settings

from ruleengine.check.limits import Clock
from ruleengine.check.search.samples import samples_at, samples_near
from ruleengine.check.search.smt import Smt
from ruleengine.check.study import Study, plan_for
from ruleengine.check.symbolic.logic import HIDDEN
from ruleengine.engine.conversion import Tagged
from tests.engine.strategies import random_ruleset, seeds

SAMPLES = 48


def claims(study, outcome):
    """Each formula, with whether it should hold on the run that has this outcome."""
    values, runs = study.values, study.runs
    yield "fails", runs.fails, bool(outcome.error)
    for attribute in () if outcome.error else study.plan.concluded:
        cell, held = runs.cells[attribute.slot], outcome.values[attribute.slot]
        yield f"{attribute.name} concluded", cell.concluded, attribute.name in outcome.conclusions
        yield f"{attribute.name} undecided", cell.undecided, outcome.is_undecided(attribute)
        yield f"{attribute.name} known", cell.known, outcome.has_value(attribute.slot)
        named = not isinstance(held, (tuple, Tagged)) and not str(held).startswith(("otro", "x"))
        if outcome.has_value(attribute.slot) and named:
            yield (
                f"{attribute.name} = {held}",
                values.equals(cell.value, values.constant(attribute.kind, held)),
                True,
            )
    for branch, fired in () if outcome.error else runs.fired.items():
        yield f"{branch.name} fired", fired, branch in outcome.fired


@settings(max_examples=120)
@given(seeds)
def test_formulas_agree_with_the_engine(seed):
    study = Study(plan_for(random_ruleset(seed)), Clock(None))
    samples = samples_near([entry.holds for entry in study.runs.entries.values()], SAMPLES, study.values)
    for sample in range(SAMPLES):
        facts = study.space.facts(samples.point(sample))
        for claim, formula, truth in claims(study, study.run(facts)):
            assert formula.traits & HIDDEN or bool(samples.where(formula) >> sample & 1) == truth, (
                claim,
                facts,
            )


@settings(max_examples=25)
@given(seeds)
def test_the_solver_finds_an_input_wherever_a_sample_does(seed):
    study = Study(plan_for(random_ruleset(seed, cycles=False)), Clock(None))
    solver = Smt(study.clock)
    for fired in study.runs.fired.values():
        if study.finder.sampled(fired):
            found = solver.solve(fired)
            assert found is not None
            assert fired.traits or samples_at([found.get], study.clock).where(fired)
