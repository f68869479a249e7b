"""A value that someone wants or expects of an attribute, read as the attribute's own kind."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from ruleengine.check.outcome import Outcome
from ruleengine.check.runs import Runs
from ruleengine.check.symbolic.logic import Node
from ruleengine.check.symbolic.values import KIND_BITS
from ruleengine.data.facts import read_fact
from ruleengine.data.options import ReadOptions
from ruleengine.engine.conversion import convert, native
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, Tagged, fold
from ruleengine.plan.model import Attribute, Given, Plan

_KINDS = {bool: Kind.BOOLEAN, float: Kind.NUMBER, str: Kind.TEXT}


@dataclass(frozen=True)
class Expectation:
    """For each wanted value, `readings` has what it would be in each kind that the attribute takes."""

    attribute: Attribute
    readings: tuple[Mapping[Kind, Any], ...]

    def _matches(self, held: Any, readings: Mapping[Kind, Any]) -> bool:
        kind, held = (
            (held.kind, held.held)
            if isinstance(held, Tagged)
            else (self.attribute.kind or _KINDS[type(held)], held)
        )
        wanted = readings.get(kind)
        if (
            isinstance(held, str)
            and isinstance(wanted, str)
            and not self.attribute.vocabulary.tells_apart(held)
        ):
            return fold(held) == fold(wanted)
        return bool(held == wanted)

    def _held(self, outcome: Outcome) -> tuple[Any, ...]:
        if not outcome.has_value(self.attribute.slot):
            return ()
        held = outcome.value(self.attribute.slot)
        return held if isinstance(held, tuple) else (held,)

    def is_reached(self, outcome: Outcome) -> bool:
        """A list may hold other values too. Wanting nothing asks that the rules settle on nothing."""
        if not self.readings:
            empty = (
                not self._held(outcome)
                if self.attribute.is_list
                else self.attribute.name not in outcome.conclusions
            )
            return empty and not outcome.is_undecided(self.attribute)
        return all(any(self._matches(held, one) for held in self._held(outcome)) for one in self.readings)

    def formula(self, runs: Runs) -> Node:
        """The formula that holds when the expectation is met."""
        values, cell = runs.values, runs.cells[self.attribute.slot]

        def is_among(value: Node, readings: Mapping[Kind, Any]) -> Node:
            kinds = (kind for kind in readings if value.shape & KIND_BITS[kind])
            return values.any(
                *(values.equals(value, values.constant(kind, readings[kind])) for kind in kinds)
            )

        if self.attribute.is_list:
            filled = values.any(*(held for held, _ in cell.items))
            found = [
                values.any(*(values.all(held, is_among(value, readings)) for held, value in cell.items))
                for readings in self.readings
            ]
            return values.all(cell.known, *found or [values.no(filled)])
        if not self.readings:
            return values.no(values.any(cell.concluded, cell.undecided))
        return values.all(cell.known, is_among(cell.value, self.readings[0]))

    def is_exact(self, outcome: Outcome) -> bool:
        """A list holds just these values, in any order."""
        if not self.readings:
            return self.attribute.name not in outcome.conclusions
        return self.is_reached(outcome) and len(self._held(outcome)) == len(self.readings)


def as_typed(plan: Plan, name: str, value: Any, options: ReadOptions) -> Any:
    """A number or a date that is written as text, read as a cell of a data file is."""
    attribute = plan.find(str(name))
    if isinstance(value, list):
        return [as_typed(plan, name, one, options) for one in value]
    if not (attribute and isinstance(value, str)):
        return value
    kind = None if attribute.open_kind else attribute.kind or Kind.TEXT
    # In any language 1.125 is how YAML writes a number, but nothing writes 20.200 for 20.2.
    language = plan.rules.language if value.endswith("0") else "en"
    return value if kind is Kind.TEXT else read_fact(value.strip(), kind, options, language)


def concluded_attribute(plan: Plan, name: str) -> Attribute:
    attribute = plan.find(str(name))
    if attribute is None or attribute.given is Given.INPUT:
        raise RuleError(
            msg("no rule concludes {name}", name=name),
            hint=did_you_mean(str(name), (one.name for one in plan.concluded)),
        )
    return attribute


def expectation(plan: Plan, name: str, value: Any) -> Expectation:
    attribute = concluded_attribute(plan, name)
    if native(value) is None:
        return Expectation(attribute, ())
    lenient = replace(attribute, roles=frozenset())
    if attribute.kind:
        held = convert(lenient, value)
        return Expectation(
            attribute, tuple({attribute.kind: one} for one in (held if isinstance(held, tuple) else (held,)))
        )
    branches = (branch for step in plan.steps for branch in step.branches if branch.slot == attribute.slot)
    kinds = dict.fromkeys(branch.kind for branch in branches)
    every = []
    for one in value if attribute.is_list and isinstance(value, (list, tuple)) else [value]:
        readings = {}
        for kind in kinds:
            with suppress(RuleError):
                readings[kind] = convert(replace(lenient, kind=kind, is_list=False), one)
        every.append(readings)
    return Expectation(attribute, tuple(every))
