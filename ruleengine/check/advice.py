"""`how_to`: the fewest inputs to change, and then the smallest change, that reach a result."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ruleengine.check.advice_search import Advice, Search
from ruleengine.check.expectations import Expectation, as_typed, expectation
from ruleengine.check.limits import Clock, Undecided
from ruleengine.check.lists import containers, given_values, name_at
from ruleengine.check.open_kinds import kinds_in
from ruleengine.check.outcome import Outcome
from ruleengine.check.prover import Prover, plan_for
from ruleengine.check.shape import plan_if_valid
from ruleengine.check.space import Facts
from ruleengine.data.options import ReadOptions
from ruleengine.engine.conversion import apparent_kind, convert
from ruleengine.engine.record.fields import Fields, as_facts
from ruleengine.engine.record.program import Program
from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, fold, shown
from ruleengine.plan.model import Attribute, Given, Plan


def how_to(
    rules: RuleSet,
    facts: Any,
    goal: Mapping[str, Any],
    fixed: Iterable[str] = (),
    *,
    time_limit: float | None = 10,
) -> Advice | None:
    """The smallest change of inputs that reaches a goal, or None if none does. Raises `Undecided` if it cannot tell.

    Args:
        rules: The ruleset.
        facts: The case as it is now.
        goal: The value wanted for each of some conclusions.
        fixed: The inputs that may not change.
        time_limit: The most seconds to spend, or None for no limit.

    Example:
        >>> from ruleengine import parse
        >>> from ruleengine.check import how_to
        >>> how_to(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low"), {"age": 22}, {"risk": "low"})
        {'age': 25}
    """
    clock, plan = Clock(time_limit), plan_for(rules)
    if not isinstance(goal, Mapping) or not goal:
        raise RuleError(
            msg("the goal must name an attribute and its value"), hint=msg('such as {{"riesgo": "bajo"}}')
        )
    facts = as_facts(facts, plan.basket)
    program = Program(plan).for_facts(facts) if plan.open_groups else Program(plan)
    program.run(facts)
    facts = Fields(plan).flattened(facts)
    fixed = [fixed] if isinstance(fixed, str) else list(fixed)
    plans = [program.plan, *(() if plan.lists else _for_other_kinds(program.plan, facts, goal))]
    advice: Advice | None = None
    try:
        for each in [each for each in plans if _can_read(each, goal)] or plans[:1]:
            if advice is None or len(advice) > 1:
                rival = _advice(program if each is program.plan else Program(each), facts, goal, fixed, clock)
                advice = rival if advice is None or (rival and len(rival) < len(advice)) else advice
    except Undecided as doubt:
        raise Undecided(
            msg("no way to the goal was found, but there may be one: {reason}", reason=doubt.reason),
            doubt.hint,
        ) from None
    return advice


def _wanted(plan: Plan, goal: Mapping[str, Any]) -> list[Expectation]:
    return [
        expectation(plan, name, as_typed(plan, name, value, ReadOptions())) for name, value in goal.items()
    ]


def _can_read(plan: Plan, goal: Mapping[str, Any]) -> bool:
    try:
        return bool(_wanted(plan, goal))
    except RuleError:
        return False


def _for_other_kinds(plan: Plan, facts: Facts, goal: Mapping[str, Any]) -> Iterator[Plan]:
    """An input of an open kind that is copied, or not yet given, may have to take the kind of the goal."""
    given = {plan.find(str(key)) for key, value in facts.items() if apparent_kind(value)}
    free = [
        g for g in plan.open_groups if Kind.TEXT in g.kinds or not given & {plan.slots[s] for s in g.slots}
    ]
    wanted = (one for value in goal.values() for one in (value if isinstance(value, list) else [value]))
    for kind in dict.fromkeys(map(apparent_kind, wanted)):
        kinds = kinds_in(plan) | {plan.slots[g.slots[0]].name: kind for g in free if kind and kind in g.kinds}
        if kinds != kinds_in(plan) and (other := plan_if_valid(plan.rules, kinds)):
            yield other


def _advice(
    program: Program, facts: Facts, goal: Mapping[str, Any], fixed: list[str], clock: Clock
) -> Advice | None:
    plan, wanted = program.plan, _wanted(program.plan, goal)
    if about_items := [
        each.attribute.name for each in wanted if each.attribute.owner or each.attribute.items
    ]:
        hint = msg("conclude something about the case from it, as with todos(…) or suma(…)")
        raise RuleError(msg("{name} is about items, so it cannot be a goal", name=about_items[0]), hint=hint)
    if plan.lists:
        return _advice_with_items(program, facts, wanted, fixed, clock)
    matched = {key: one for key in facts if (one := plan.find(str(key))) and one.given is not Given.IGNORED}
    held, unfit = {}, set()
    for key, one in matched.items():
        try:
            if (value := convert(one, facts[key])) is not None and (value or not plan.basket):
                held[one] = value
        except RuleError:  # It was given as another kind, so it has to change.
            unfit.add(one)
    frozen = _frozen(plan, fixed, facts) | {one for one in held if one not in plan.inputs}
    frozen |= {each.attribute for each in wanted if not each.attribute.needs_column}
    unfit &= {*plan.inputs}
    given = {one.name: shown(one.kind, value) for one, value in held.items()}
    if unfit & frozen:
        return None
    if not unfit and all(each.is_reached(Outcome(program, given)) for each in wanted):
        return Advice()
    marks = _marks(plan, {one.name: value for one, value in held.items()}, wanted)
    prover = Prover(plan, clock, marks, {one.name: given.get(one.name) for one in frozen})
    advice = Search(prover, program, held, frozen, unfit, wanted).advice()
    if advice:
        # The caller's own keys, so that the changes can be laid over the facts.
        keys = {one.name: key for key, one in matched.items()}
        changes = {keys.get(name, name): advice.pop(name) for name in list(advice)}
        advice.update(changes)
    return advice


def _advice_with_items(
    program: Program, facts: Facts, wanted: list[Expectation], fixed: list[str], clock: Clock
) -> Advice | None:
    """The lists keep their items, whose attributes go by paths such as `líneas[2].cantidad`."""
    plan = program.plan
    if all(each.is_reached(Outcome(program, facts)) for each in wanted):
        return Advice()
    given = {
        name_at(one, path): (one, value)
        for one, path, value in given_values(plan, program.run(facts).run.given)
    }
    whole = _frozen(plan, [name for name in fixed if name not in given], facts)
    whole |= {each.attribute for each in wanted if not each.attribute.needs_column}
    pinned = {
        name: shown(one.kind, value)
        for name, (one, value) in given.items()
        if one.items or one not in plan.inputs or name in fixed or whole & {one, *containers(one)}
    }
    held = {name: value for name, (_, value) in given.items() if value is not None}
    prover = Prover(plan, clock, _marks(plan, held, wanted), pinned, overrides=True)
    by_name = {each.name: each.users[plan] for each in prover.space.inputs}
    frozen = {one for name, one in by_name.items() if name in pinned}
    start = {one: held[name] for name, one in by_name.items() if name in held}
    return Search(prover, program, start, frozen, set(), wanted).advice()


def _marks(plan: Plan, held: Mapping[str, Any], wanted: list[Expectation]) -> dict[str, list[Any]]:
    """The values that the search must distinguish from all others."""
    marks = {name: [*value] if isinstance(value, tuple) else [value] for name, value in held.items()}
    for each in wanted:
        texts = (readings[Kind.TEXT] for readings in each.readings if Kind.TEXT in readings)
        marks.setdefault(each.attribute.name, []).extend(texts)
    for one in plan.inputs:
        if one.kind is Kind.NUMBER and not one.bounds:
            marks.setdefault(one.name, []).append(0.0)
    return marks


def _frozen(plan: Plan, names: Iterable[str], facts: Facts) -> set[Attribute]:
    frozen = set()
    for name in map(str.strip, map(str, names)):
        if attribute := plan.find(name):
            if attribute.given not in (Given.INPUT, Given.STANDS):
                raise RuleError(
                    msg("{attribute} cannot be fixed, as rules conclude it", attribute=attribute.name),
                    hint=msg("put it in the goal"),
                )
            frozen.add(attribute)
        elif not plan.basket and fold(name) not in (fold(str(key)) for key in facts):
            raise RuleError(
                msg("there is no input {name} to fix", name=name),
                hint=did_you_mean(name, (a.name for a in plan.inputs)),
            )
    return frozen
