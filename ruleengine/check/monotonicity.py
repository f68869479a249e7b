"""`monotone`: proves that more of an input never moves a conclusion the wrong way, or shows a pair where it does."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

from ruleengine.check.expectations import Expectation, as_typed, concluded_attribute, expectation
from ruleengine.check.limits import Clock, Undecided
from ruleengine.check.lists import MOST_ITEMS, all_expressions, all_tests, crosses_items, real_slot
from ruleengine.check.open_kinds import variants
from ruleengine.check.prover import Prover, plan_for
from ruleengine.check.reports import Finding, spoken
from ruleengine.check.space import Facts
from ruleengine.check.survey import Input
from ruleengine.check.symbolic.logic import Node
from ruleengine.check.symbolic.variables import MISSING, Quantity, cells_in
from ruleengine.check.trends import DOWN, UP, Trends
from ruleengine.data.options import ReadOptions
from ruleengine.engine.conversion import convert
from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import msg, setting
from ruleengine.language.parser import collector_paused
from ruleengine.language.values import Kind, fold, shown
from ruleengine.plan import model
from ruleengine.plan.classes import classes_of, probability_name
from ruleengine.plan.model import Attribute, Empty, Plan, Scalar, Step

# The key under which a pair of records carries the larger value. No attribute's name is blank.
_MORE = ""


@dataclass(frozen=True)
class Target:
    """A number or a date; with a `value`, whether the attribute has it; or the probability of a class."""

    name: str
    value: Any = None
    # For a probability that no rule states: the attribute and the class.
    probability_of: tuple[str, Scalar] | None = None

    def claim(self, attribute: str, way: int) -> str:
        if self.value is None:
            return (
                msg("more {attribute} never lowers {name}", attribute=attribute, name=self.name)
                if way == UP
                else msg("more {attribute} never raises {name}", attribute=attribute, name=self.name)
            )
        parts = {"attribute": attribute, "name": self.name, "value": spoken(self.value)}
        if way == UP:
            return msg("more {attribute} never turns {name} from {value} into anything else", **parts)
        return msg("more {attribute} never turns {name} into {value}", **parts)


@collector_paused()
def monotone(
    rules: RuleSet,
    directions: Mapping[str, int],
    target: str | Mapping[str, Any] | None = None,
    *,
    time_limit: float | None = 60,
) -> list[Finding]:
    """Finds where an input moves the target the wrong way. An empty list is a proof that it never does.

    Args:
        rules: The ruleset.
        directions: For each input, +1 if more of it must never lower the target, or -1 if it must never raise it.
        target: A numeric conclusion, a class such as `{"riesgo": "alto"}`, or a probability such as `"P(riesgo=alto)"`.
        time_limit: The most seconds to spend, or None for no limit.

    Example:
        >>> from ruleengine import parse
        >>> from ruleengine.check import monotone
        >>> monotone(parse("IF age < 25 THEN fee = 9 DEFAULT fee = 5"), {"age": -1}, "fee")
        []
    """
    clock, plan = Clock(time_limit), plan_for(rules)
    findings: list[Finding] = []
    for each in targets(plan, target):
        for attribute, way in ways(plan, directions).items():
            try:
                found = (_reversal(variant, attribute, way, each, clock) for (variant,) in variants(plan))
                findings += filter(None, [next(filter(None, found), None)])
            except Undecided as doubt:
                message = msg(
                    "it could not be settled that {claim}: {reason}",
                    claim=each.claim(attribute, way),
                    reason=doubt.reason,
                )
                findings.append(Finding("undecided", message, attribute=attribute, hint=doubt.hint))
    return findings


def ways(plan: Plan, directions: Mapping[str, int]) -> dict[str, int]:
    """The directions, by the names that the rules use."""
    if not isinstance(directions, Mapping) or not directions:
        raise RuleError(msg("name an input and its direction"), hint=msg('such as {{"deuda": 1}}'))
    found = {}
    for name, way in directions.items():
        attribute = plan.find(str(name))
        if attribute is None or attribute.given not in (model.Given.INPUT, model.Given.STANDS):
            hint = did_you_mean(str(name), (one.name for one in plan.inputs))
            raise RuleError(msg("the rules have no input {name}", name=name), hint=hint)
        if attribute.owner or attribute.items:
            raise RuleError(
                msg("{name} is about items", name=name), hint=msg("name an input of the whole case")
            )
        if way not in (UP, DOWN):
            raise RuleError(msg("the direction of {name} must be +1 or -1, not {way}", name=name, way=way))
        two_valued = not attribute.is_list and (attribute.kind is Kind.BOOLEAN or attribute.yes_no)
        if attribute.read and not (attribute.numeric or two_valued):
            raise RuleError(
                msg("{name} has no order", name=name), hint=msg("name a number, a date, or a yes-or-no input")
            )
        found[attribute.name] = int(way)
    return found


def targets(plan: Plan, target: str | Mapping[str, Any] | None) -> list[Target]:
    """By default, each conclusion that no other is worked out from."""
    if isinstance(target, Mapping) and target:
        return [Target(concluded_attribute(plan, name).name, value) for name, value in target.items()]
    if target:
        return [probability_named(plan, str(target)) or _target(plan, concluded_attribute(plan, str(target)))]
    used = {slot for step in plan.steps for b in step.branches for slot in b.needs if slot != b.slot}
    if not (
        final := [
            attribute
            for attribute in plan.concluded
            if attribute.slot not in used and not (attribute.owner or attribute.items)
        ]
    ):
        raise RuleError(msg("the rules have no final conclusion"), hint=msg("name one as the target"))
    return [_target(plan, attribute) for attribute in final]


def probability_named(plan: Plan, name: str) -> Target | None:
    for step in (step for step in plan.steps if isinstance(step, Step) and not plan.find(name)):
        for each in classes_of(step):
            if fold(label := probability_name(step.attribute, each)) == fold(name):
                return Target(label, probability_of=(step.attribute.name, each))
    return None


def _target(plan: Plan, attribute: Attribute) -> Target:
    """Of two classes, the one that counts is that for which rules have conditions."""
    if attribute.numeric:
        return Target(attribute.name)
    if attribute.kind is Kind.BOOLEAN and not attribute.is_list:
        return Target(attribute.name, True)
    own = [branch for step in plan.steps for branch in step.branches if branch.slot == attribute.slot]
    argued = {branch.value for branch in own if branch.source.condition}
    if (
        len(argued) == 1
        and isinstance(only := argued.pop(), model.Constant)
        and len({b.value for b in own}) < 3
    ):
        return Target(attribute.name, shown(own[0].kind, only.value))
    example = next(
        (shown(b.kind, b.value.value) for b in own if isinstance(b.value, model.Constant)), "VALUE"
    )
    raise RuleError(
        msg("it is not clear which value of {attribute} counts as higher", attribute=attribute.name),
        hint=msg("name it, as in {example}", example=setting(f"--target {attribute.name}={example}")),
    )


def _needed(plan: Plan) -> Iterator[str]:
    """Inputs whose absence only puts rules in doubt. What is decided without one holds for all its values."""
    asked = {real_slot(plan, test.slot) for test in all_tests(plan) if isinstance(test, model.Known)}
    asked |= {
        real_slot(plan, each.slot) for each in all_expressions(plan) if isinstance(each, model.IfMissing)
    }
    for one in plan.inputs:
        if one.given is model.Given.INPUT and one.empty is Empty.PENDING and one.slot not in asked:
            yield one.name


def _reversal(plan: Plan, name: str, way: int, target: Target, clock: Clock) -> Finding | None:
    if plan.by_name[name] not in plan.inputs:
        return None
    crosses = crosses_items(plan)
    prover = Prover(plan, clock, present={name, *_needed(plan)}, items=MOST_ITEMS if crosses else 1)
    if (found := _Pair(prover, plan.by_name[name], target).reversal(way)) is None and crosses:
        raise Undecided(
            msg(
                "it holds for lists of up to {most_items} items, but that is not proven for longer ones",
                most_items=MOST_ITEMS,
            )
        )
    return found


class _Pair:
    """Two records that differ in one input."""

    def __init__(self, prover: Prover, attribute: Attribute, target: Target) -> None:
        self._prover, self._attribute, self._target = prover, attribute, target
        self._concluded = prover.plan.by_name[
            target.probability_of[0] if target.probability_of else target.name
        ]
        if self._concluded.owner or self._concluded.items:
            raise RuleError(
                msg("{target} is about items", target=target.name),
                hint=msg("name a conclusion about the whole case"),
            )
        self._probability = (
            target.probability_of
            and prover.runs.core.probabilities(self._concluded)[target.probability_of[1]]
        )
        self._class: Expectation | None = None
        if target.value is not None:
            typed = as_typed(prover.plan, target.name, target.value, ReadOptions())
            self._class = expectation(prover.plan, target.name, typed)
            self._refuse_unknown_class(self._class)
        variable = prover.space.input_of(attribute).variable
        second = Input(_MORE, offset=prover.space.input_of(attribute).offset)
        second.variable = copy(variable)
        prover.space.inputs.append(second)
        ranked = cells_in(variable.domain & ~MISSING)
        if not isinstance(variable, Quantity):
            ranked.sort(key=lambda cell: self._amount(variable.usual(cell)))
        self._trends = Trends(prover.finder, variable, second.variable, ranked)

    def _refuse_unknown_class(self, wanted: Expectation) -> None:
        """A mistyped class would never be lost or gained, which would pass for a proof."""
        one, branches = wanted.attribute, (b for step in self._prover.plan.steps for b in step.branches)
        constant = all(isinstance(b.value, model.Constant) for b in branches if b.slot == one.slot)
        for text in (readings.get(Kind.TEXT) for readings in wanted.readings if len(readings) == 1):
            if text and constant and not one.vocabulary.matches(text):
                raise RuleError(
                    msg("no rule concludes {text} for {attribute}", text=text, attribute=one.name),
                    hint=did_you_mean(text, one.vocabulary),
                )

    def _amount(self, given: Any) -> Any:
        held, words = convert(self._attribute, given), self._attribute.yes_no
        return held == words[True] if words else held

    def _level(self, facts: Facts) -> Any:
        outcome = self._prover.run(facts)
        if probability_of := self._target.probability_of:
            return outcome.probability(self._concluded, probability_of[1])
        if outcome.error or outcome.is_undecided(self._concluded):
            return None
        if self._class:
            return self._class.is_reached(outcome)
        return outcome.value(self._concluded.slot)

    def _records(self, facts: Facts) -> tuple[Facts, Facts]:
        first = {name: value for name, value in facts.items() if name != _MORE}
        return first, first | {self._attribute.name: facts[_MORE]}

    def _formula(self, way: int) -> Node | None:
        prover, values, later = self._prover, self._prover.values, self._trends.later
        cell = prover.runs.cells[self._concluded.slot]
        if self._probability:
            probability = prover.runs.mapper.term(self._probability)
            cell = replace(cell, known=probability.known, value=probability.value)
        answered = values.all(prover.space.valid, values.no(prover.runs.fails))
        if self._class:
            level = self._class.formula(prover.runs)
            answered = values.unless(answered, cell.undecided)
            against = values.unless(*(level, later(level))[::way])
        elif self._trends.goes(level := cell.value, way):
            return None
        else:
            answered = values.all(answered, cell.known)
            against = values.compare(later(level), "<" if way == UP else ">", level)
        return self._trends.with_more(
            values.all(against, answered, later(answered), self._trends.lemmas(level))
        )

    def reversal(self, way: int) -> Finding | None:
        prover, name, target = self._prover, self._attribute.name, self._target

        def confirm(facts: Facts) -> bool:
            records = self._records(facts)
            low, high = map(self._level, records)
            more = self._amount(records[0][name]) < self._amount(records[1][name])
            return more and None not in (low, high) and (high - low) * way < 0

        formula = self._formula(way)
        if formula is None or (facts := prover.finder.example(formula, confirm)) is None:
            return None
        variable = prover.space.input_of(self._attribute).variable
        if isinstance(variable, Quantity) and not getattr(facts[name], "tzinfo", None):
            for key in (name, _MORE):
                plainest = shown(variable.kind, variable.usual(variable.cell_of(self._amount(facts[key]))))
                facts = plainer if confirm(plainer := facts | {key: plainest}) else facts
        first, second = records = self._records(facts)
        outcomes = [prover.run(record) for record in records]
        levels = (
            map(self._level, records)
            if self._probability
            else (o.conclusions.get(target.name) for o in outcomes)
        )
        before, after = map(spoken, levels)
        message = msg(
            "as {name} goes up from {first} to {second}, ",
            name=name,
            first=spoken(first[name]),
            second=spoken(second[name]),
        )
        message += msg(
            "{target} goes from {before} to {after}", target=target.name, before=before, after=after
        )
        reading = (b for step in prover.plan.steps for b in step.branches if self._attribute.slot in b.needs)
        moved = {
            branch.name: branch.source.place
            for branch in sorted(reading, key=lambda branch: branch.position)
            if len({outcome.holds(branch) and repr(outcome.value_of(branch)) for outcome in outcomes}) > 1
        }
        places = tuple(filter(None, moved.values()))
        return Finding("reversal", message, tuple(moved), places, name, first, counterpart=second)
