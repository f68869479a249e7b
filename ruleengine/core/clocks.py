"""Comparing instants: by their moment, and never one that has an offset with one that has none."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ruleengine.core import make
from ruleengine.core.nodes import FALSE, Condition, Frame, Value
from ruleengine.language.functions import FUNCTIONS, MOMENT, OFFSET_MARK, function_for
from ruleengine.language.values import Kind
from ruleengine.plan.model import Relation


def comparable(value: Value) -> Value:
    return make.apply(MOMENT, value) if value.kind is Kind.DATETIME and not value.is_list else value


def compare_as_given(left: Value, relation: Relation, right: Value) -> Condition:
    """For values of open kind. One at midnight may be a plain date, so then their days are compared."""
    sides = left, right
    midnight = (
        make.compare(make.apply(FUNCTIONS["time"], side), "=", make.constant(0.0, Kind.TIME))
        for side in sides
    )
    by_day = make.any_of(*midnight)
    first, second = (make.apply(function_for("date", 1), side) for side in sides)
    return make.any_of(
        make.all_of(by_day, make.compare(first, relation, second)),
        make.unless(make.compare(comparable(left), relation, comparable(right)), by_day),
    )


def mixes_offsets(instants: Mapping[Value, tuple[Frame, ...]], plain_midnight: bool) -> Condition:
    """Some of these have an offset and some have none. With `plain_midnight`, a value at midnight may be a date."""

    if len(instants) < 2 and not any(instants.values()):
        return FALSE

    def some(relation: Relation) -> Iterator[Condition]:
        for value, over in instants.items():
            test = make.compare(make.apply(OFFSET_MARK, value), relation, make.number(1))
            if plain_midnight:
                clock = make.apply(FUNCTIONS["time"], value)
                test = make.all_of(test, make.compare(clock, ">", make.constant(0.0, Kind.TIME)))
            yield make.exists(over, test)

    return make.all_of(make.any_of(*some(">=")), make.any_of(*some("<")))
