"""Answers by boxes against trying every record on the engine."""

import itertools
import random
from dataclasses import replace

import pytest

import ruleengine
from ruleengine.check.limits import Clock
from ruleengine.check.overlaps import NeedsSolverError, Overlaps
from ruleengine.check.prover import Prover, plan_for
from ruleengine.check.symbolic.values import Values
from ruleengine.check.symbolic.variables import Variable
from tests.check import brute


@pytest.mark.parametrize("seed", range(40))
def test_boxes_cover_a_region_just_when_they_cover_each_point(seed):
    chance, values = random.Random(seed), Values(Clock(None))
    variables = [Variable(range(size)) for size in (1, 3, 8, 16)]

    def drawn():
        chosen = chance.sample(variables, chance.randint(1, 3))
        return {each: chance.randrange(1, each.domain) for each in chosen}

    def points(box):
        own = ([c for c in range(17) if box.get(each, each.domain) >> c & 1] for each in variables)
        return set(itertools.product(*own))

    boxes = [drawn() for _ in range(10)]
    index = Overlaps(map(values.within_box, boxes))
    for _ in range(8):
        boxes[at := chance.randrange(10)] = drawn()
        index.put(at, values.within_box(boxes[at]))
        region, among = drawn(), chance.getrandbits(10) | chance.getrandbits(10)
        inside, each = points(region), list(map(points, boxes))
        assert index.meeting(region) == sum(bool(own & inside) << at for at, own in enumerate(each))
        rest = inside.difference(*(own for at, own in enumerate(each) if among >> at & 1))
        found = index.uncovered(region, among)
        assert not rest if found is None else points(found) <= rest


def condition(chance):
    tests = [brute.random_test(chance, list(brute.DOMAINS)) for _ in range(chance.randint(1, 3))]
    return chance.choice([" AND "] * 9 + [" OR "]).join(tests)


@pytest.mark.parametrize("seed", range(40))
def test_a_decision_list_knows_which_rules_fire_and_which_edits_matter(seed):
    chance = random.Random(seed)
    lines = [f"SI {condition(chance)} ENTONCES t es {chance.choice(brute.WORDS[:2])}" for _ in range(7)]
    lines += ["POR DEFECTO t es rojo"] * (seed % 2) + [chance.choice(["", "", "OPCIONAL x, color"])]
    rules = ruleengine.parse("\n".join([brute.DECLARATIONS, *lines]))
    prover, engine, every = (
        Prover(plan_for(rules), Clock(None)),
        ruleengine.Engine(rules),
        brute.records(rules),
    )
    (step,), symbolic = prover.plan.steps, prover.runs.symbolic
    fired, before = {name for facts in every for name in engine.run(facts).fired}, brute.results(rules, every)
    boxes, answered = prover.decision_list(step), 0
    for branch in step.ordinary:
        # The rule takes the condition of another, which stays in the rules.
        other, edited = chance.choice(step.ordinary), list(rules.rules)
        edited[branch.rule] = replace(branch.source, condition=other.source.condition)
        edit = replace(symbolic[branch], holds=symbolic[other].holds, may_hold=symbolic[other].may_hold)
        try:
            assert (boxes.where_fires(branch) is not None) == (branch.name in fired)
            changes = boxes.where_changes(edit) is not None
        except NeedsSolverError:
            continue
        answered += 1
        assert changes == (brute.results(replace(rules, rules=tuple(edited)), every) != before)
    assert answered or any(word in "".join(lines) for word in (" OR ", "+", "*", "/"))
