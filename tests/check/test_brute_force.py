"""`check`, `diff`, `how_to` and `simplify` against trying every input on the engine."""

import random

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

import ruleengine
from ruleengine.check import check, diff, how_to, simplify
from ruleengine.language.ast import Strategy, StrategyDeclaration
from ruleengine.plan.model import Step
from ruleengine.plan.strategies import STRATEGIES
from tests.check import brute
from tests.engine.strategies import seeds

few = settings(max_examples=30)


def faulty(findings, kind):
    return {
        finding.rules[0] for finding in findings if finding.kind == kind and "the test" not in finding.message
    }


def uses(rules, *strategies):
    return any(step.strategy in strategies for step in ruleengine.Engine(rules).plan.steps)


def holding(rules, every_record):
    """For each rule's name, whether it holds on each record."""
    columns = {name: [record[name] for record in every_record] for name in brute.DOMAINS}
    inspection = ruleengine.Engine(rules).inspect_table(pl.DataFrame(columns))
    return {name: inspection.held(position) for position, name in enumerate(rules.names)}


@few
@given(seeds)
def test_dead_and_redundant_rules_are_those_that_brute_force_finds(seed):
    rules = brute.small_ruleset(seed)
    findings, engine, every = check(rules), ruleengine.Engine(rules), brute.records(rules)
    assert not faulty(findings, "undecided")
    if uses(rules, Strategy.UNIQUE):
        return
    held = {name for name, rows in holding(rules, every).items() if rows.any()}
    fired = {name for facts in every for name in engine.run(facts).fired}
    assert faulty(findings, "impossible") == set(rules.names) - held
    if not uses(rules, Strategy.VOTE):
        assert faulty(findings, "shadowed") == held - fired
    before = brute.results(rules, every)
    for name in fired:
        if shorter := brute.without(rules, name):
            assert (name in faulty(findings, "redundant")) == (brute.results(shorter, every) == before), name


@few
@given(seeds)
def test_gaps_and_undefined_arithmetic_are_those_that_brute_force_finds(seed):
    rules = brute.small_ruleset(seed)
    findings, engine = check(rules), ruleengine.Engine(rules)
    every = [result for facts in brute.records(rules) if (result := brute.run(engine, facts))]
    broken = {name for result in every for reason in result.undecided.values() for name in reason.rules}
    assert broken <= faulty(findings, "undefined")
    for finding in (finding for finding in findings if finding.kind == "undefined"):
        assert finding.attribute in engine.run(finding.example).undecided
    complete = [
        result for facts in brute.records(rules, complete=True) if (result := brute.run(engine, facts))
    ]
    for step in engine.plan.steps:
        name = step.attribute.name
        reported = [finding for finding in findings if finding.kind == "gap" and finding.attribute == name]
        if name[0] in "fl" or step.strategy is Strategy.SUM:
            assert not reported
        elif reported:
            assert name not in engine.run(reported[0].example).conclusions
        else:
            broken = (any(reason.rules for reason in result.undecided.values()) for result in complete)
            assert all(excused or name in r.conclusions for r, excused in zip(complete, broken, strict=True))


@few
@given(seeds)
def test_conflicts_are_the_pairs_that_only_order_decides(seed):
    rules = brute.small_ruleset(seed)
    if uses(rules, Strategy.UNIQUE):
        return
    findings, engine, every = check(rules), ruleengine.Engine(rules), brute.records(rules)
    held, fired = holding(rules, every), [engine.run(facts) for facts in every]
    declared = {
        a.name for d in rules.declarations if isinstance(d, StrategyDeclaration) for a in d.attributes
    }
    reported = {finding.rules for finding in findings if finding.kind == "conflict"}
    for step in engine.plan.steps:
        traits, name = STRATEGIES[step.strategy], step.attribute.name
        plain = all(len(b.source.conclusions) == 1 and hasattr(b.value, "value") for b in step.branches)
        if not (isinstance(step, Step) and traits.first_wins and plain):
            continue
        meant = step.strategy is Strategy.ORDER and name in declared
        expected = {
            (loser.name, winner.name)
            for winner in step.ordinary
            for loser in step.ordinary
            if not meant and winner.value != loser.value and loser.name not in faulty(findings, "shadowed")
            if (winner.priority, traits.merit(winner)) == (loser.priority, traits.merit(loser))
            if any(
                holds and winner.name in run.fired for holds, run in zip(held[loser.name], fired, strict=True)
            )
        }
        assert {pair for pair in reported if pair[0] in {b.name for b in step.branches}} == expected


@few
@given(seeds)
def test_diff_is_empty_just_when_brute_force_finds_no_change(seed):
    old = brute.small_ruleset(seed)
    new, every = brute.mutated(old, seed), brute.records(old)
    changes = diff(old, new)
    if brute.results(old, every) == brute.results(new, every):
        assert bool(changes) != brute.same_probabilities(old, new, every)
        assert not any(brute.same_probabilities(old, new, [change.example]) for change in changes)
        return
    assert changes
    for change in changes:
        before, after = (brute.results(rules, [change.example])[0] for rules in (old, new))
        assert before != after
        assert (change.old, change.new) == tuple(result[0] if result else {} for result in (before, after))


@few
@given(seeds)
def test_simplify_keeps_every_result_and_leaves_no_rule_to_drop(seed):
    rules = brute.small_ruleset(seed)
    shorter, every = simplify(rules, probabilities=False), brute.records(rules)
    before, careful = brute.results(rules, every), simplify(rules)
    assert brute.results(careful, every) == before
    assert brute.same_probabilities(careful, rules, every)
    assert brute.results(ruleengine.parse(str(shorter)), every) == before
    # A rule stays if all that it changes is hidden by a later error.
    for name in shorter.names if None not in before else ():
        if shortest := brute.without(shorter, name):
            assert brute.results(shortest, every) != before, name


@settings(max_examples=20)
@given(seeds, st.booleans())
def test_no_typed_value_or_given_conclusion_contradicts_a_proof(seed, loose):
    rules = brute.loose_ruleset(seed) if loose else brute.small_ruleset(seed, calculated=False)
    every = brute.typed_records() if loose else brute.overriding_records(rules, seed)
    assert not brute.disagree(rules, simplify(rules), every)

    edited = brute.mutated(rules, seed)
    changes = diff(rules, edited, probabilities=False)
    assert "undecided" not in {change.kind for change in changes}
    assert changes or not brute.disagree(rules, edited, every)
    for change in changes:
        assert repr(brute.results(rules, [change.example])) != repr(brute.results(edited, [change.example]))

    findings, engine = (
        [each for each in check(rules) if "unless" not in each.message],
        ruleengine.Engine(rules),
    )
    assert not faulty(findings, "undecided")
    fired = {name for facts in every if (result := brute.run(engine, facts)) for name in result.fired}
    assert not fired & (faulty(findings, "impossible") | faulty(findings, "shadowed"))
    for name in faulty(findings, "redundant"):
        assert not brute.disagree(rules, brute.without(rules, name) or rules, every)


@few
@given(seeds)
def test_how_to_reaches_whatever_text_some_record_reaches(seed):
    rules, chance = brute.loose_ruleset(seed), random.Random(seed)
    engine, complete = ruleengine.Engine(rules), [r for r in brute.typed_records() if None not in r.values()]
    outcomes = [(facts, result.conclusions) for facts in complete if (result := brute.run(engine, facts))]
    goals = [(facts, got["z"]) for facts, got in outcomes if "z" in got]
    if goals and not engine.plan.find("p" if engine.plan.find("p") else "z").listed:
        start, (way, goal) = chance.choice(outcomes)[0], chance.choice(goals)
        advice = how_to(rules, start, {"z": goal})
        assert advice is not None
        assert len(advice) <= sum(repr(start[name]) != repr(way[name]) for name in start)
        assert how_to(rules, start | advice, {"z": goal}) == {}


@few
@given(seeds)
def test_how_to_finds_the_fewest_and_smallest_changes(seed):
    rules, chance = brute.small_ruleset(seed), random.Random(seed)
    engine, every = ruleengine.Engine(rules), brute.records(rules, complete=True)
    outcomes = [(facts, result.conclusions) for facts in every if (result := brute.run(engine, facts))]
    if not outcomes:
        return
    start, fixed = chance.choice(outcomes)[0], chance.sample(list(brute.DOMAINS), chance.randint(0, 2))
    name = chance.choice(engine.plan.concluded).name
    value = {"n": chance.randint(1, 3), "f": True}.get(name[0], chance.choice(brute.WORDS))

    def size(facts):
        moved = [key for key in facts if facts[key] != start[key]]
        spans = {"x": 3, "y": 2}
        return len(moved), round(
            sum(abs(facts[k] - start[k]) / spans[k] if k in spans else 1 for k in moved), 9
        )

    def reaches(conclusions):
        return value in conclusions.get(name, ()) if name[0] == "l" else conclusions.get(name) == value

    ways = [
        facts for facts, got in outcomes if reaches(got) and all(facts[key] == start[key] for key in fixed)
    ]
    advice = how_to(rules, start, {name: value}, fixed)
    if not ways:
        assert advice is None
    else:
        assert start | advice in ways
        assert size(start | advice) == min(map(size, ways))
        assert advice.proven
