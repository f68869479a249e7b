"""Weighted votes, whose tallies the solver adds up in binary, against trying every input."""

import random
from dataclasses import replace

import pytest

import ruleengine
from ruleengine.check import check, diff, simplify
from ruleengine.check.limits import Clock
from ruleengine.check.prover import Prover, plan_for
from ruleengine.check.search.sat import Sat
from tests.check import brute

WEIGHTS = [1, 1, 2, 0.1, 0.2, 0.3, 1.25, 0, -0.5]


def vote(seed):
    chance = random.Random(seed)
    lines = [brute.DECLARATIONS, "ESTRATEGIA voto", chance.choice(["", "OPCIONAL *"])]
    for _ in range(7):
        condition = " AND ".join(
            brute.random_test(chance, ["color", "b"]) for _ in range(chance.randint(1, 2))
        )
        condition = chance.choice([condition, f"x > {chance.randrange(3)}", f"y < {chance.randrange(2)}"])
        lines.append(
            f"SI {condition} ENTONCES t es {chance.choice(brute.WORDS)} CON peso = {chance.choice(WEIGHTS)}"
        )
    return ruleengine.parse("\n".join([*lines, *["POR DEFECTO t es rojo"] * (seed % 2)]))


@pytest.mark.parametrize("seed", range(12))
def test_the_solver_alone_tells_which_rules_can_fire(seed):
    rules = vote(seed)
    engine, prover = ruleengine.Engine(rules), Prover(plan_for(rules), Clock(None))
    fired = {name for facts in brute.records(rules) for name in engine.run(facts).fired}
    solver = Sat(prover.clock)
    assert {b.name for b, formula in prover.runs.fired.items() if solver.can_hold(formula)} == fired


@pytest.mark.parametrize("seed", range(16))
def test_needless_voters_are_those_that_brute_force_finds(seed):
    rules = vote(seed)
    every = brute.records(rules)
    before = brute.results(rules, every)
    findings = (finding for finding in check(rules) if "the test" not in finding.message)
    faults = {f.rules[0]: f.kind for f in findings if f.kind in ("impossible", "shadowed", "redundant")}
    for at, name in enumerate(rules.names):
        shorter = replace(rules, rules=rules.rules[:at] + rules.rules[at + 1 :])
        # A rule that cannot hold may still be in doubt, and so change a result.
        if faults.get(name) != "impossible":
            assert (name in faults) == (brute.results(shorter, every) == before), name
    assert brute.results(simplify(rules), every) == before


@pytest.mark.parametrize("seed", range(40))
def test_diff_of_an_edited_vote(seed):
    old = vote(seed)
    reweighed = replace(old.rules[0], figures=(("weight", random.Random(seed).choice(WEIGHTS) + 0.0),))
    new = brute.mutated(old, seed) if seed % 4 else replace(old, rules=(reweighed, *old.rules[1:]))
    every = brute.records(old)
    changes = diff(old, new, probabilities=False)
    assert changes or bool(diff(old, new)) != brute.same_probabilities(old, new, every)
    assert bool(changes) == (brute.results(old, every) != brute.results(new, every))
    assert all(change.kind == "changed" for change in changes)
