"""PMML's predicates. Each is true, false or unknown, so it becomes three conditions."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from ruleengine.importers.conditions import Test, both, either
from ruleengine.importers.pmml.elements import required
from ruleengine.importers.pmml.fields import Field, Fields
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.plan.model import Relation
from ruleengine.plan.operators import OPPOSITE, RELATIONS

MOST_TESTS = 100_000
MOST_LEVELS = 20
_PREDICATES = ("SimplePredicate", "SimpleSetPredicate", "CompoundPredicate", "True", "False")
_RELATIONS: dict[str, Relation] = {
    "equal": "=",
    "notEqual": "!=",
    "lessThan": "<",
    "lessOrEqual": "<=",
    "greaterThan": ">",
    "greaterOrEqual": ">=",
}
_ARRAY_ITEM = re.compile(r'"((?:\\"|[^"])*+)"|(\S+)')


class Truth(NamedTuple):
    """When a predicate is true, false and unknown."""

    true: Test
    false: Test
    unknown: Test
    # At most how many tests each of the three holds.
    size: int = 1

    @property
    def untrue(self) -> Test:
        return either(self.false, self.unknown)


def predicate_of(parent: Element, fields: Fields) -> Truth:
    found = next((child for child in parent if child.tag in _PREDICATES), None)
    if found is None:
        raise RuleError(msg("a {tag} has no predicate", tag=parent.tag))
    return _truth(found, fields, 0)


def _truth(element: Element, fields: Fields, depth: int) -> Truth:
    if element.tag in ("True", "False"):
        return Truth(element.tag == "True", element.tag == "False", False)
    if element.tag != "CompoundPredicate":
        return _simple(element, fields.find(required(element, "field")))
    if depth == MOST_LEVELS:
        raise RuleError(
            msg("a predicate is nested more than the limit of {most_levels} deep", most_levels=MOST_LEVELS)
        )
    parts = [_truth(child, fields, depth + 1) for child in element if child.tag in _PREDICATES]
    word = required(element, "booleanOperator")
    if not parts or word not in ("and", "or", "xor", "surrogate"):
        raise RuleError(msg("a CompoundPredicate has no parts, or the unknown operator {word}", word=word))
    if word in ("xor", "surrogate"):
        return reduce(_exclusive if word == "xor" else _surrogate, parts)
    trues, falses, unknowns, sizes = zip(*parts, strict=True)
    unknown = both(either(*unknowns), *map(either, trues if word == "and" else falses, unknowns))
    if word == "and":
        return _sized(both(*trues), either(*falses), unknown, 3 * sum(sizes))
    return _sized(either(*trues), both(*falses), unknown, 3 * sum(sizes))


def _simple(element: Element, field: Field) -> Truth:
    word = required(element, "operator" if element.tag == "SimplePredicate" else "booleanOperator")
    known = ast.Unknown(field.subject, True)
    if word in ("isMissing", "isNotMissing"):
        there = _treated(field, known, False, lambda value: True)
        true, false = (there.unknown, there.true) if word == "isMissing" else (there.true, there.unknown)
        return Truth(true, false, False, there.size)
    if word in ("isIn", "isNotIn"):
        items = _ARRAY_ITEM.findall(element.findtext("Array", ""))
        values = [field.value(bare or quoted.replace('\\"', '"')) for quoted, bare in items]
        inside, outside = field.among(values) if values else (False, known)
        truth = _treated(field, inside, outside, [each.value for each in values].__contains__)
        return truth if word == "isIn" else truth._replace(true=truth.false, false=truth.true)
    if word not in _RELATIONS:
        raise RuleError(msg("there is no operator {word}", word=word))
    relation, value = _RELATIONS[word], field.value(required(element, "value"))
    test = field.compare(relation, value)
    bound = test.right.value if isinstance(test.right, ast.Number) else value.value
    opposite = field.compare(OPPOSITE[relation], value)
    return _treated(field, test, opposite, lambda stand_in: RELATIONS[relation](stand_in, bound))


def _treated(field: Field, true: Test, false: Test, passes: Callable[[Any], bool]) -> Truth:
    """A test of a given value, completed with the cases in which the model tests another, or none."""
    cases: dict[bool | None, list[Test]] = {True: [], False: [], None: []}
    for case, stand_in in field.stand_ins:
        cases[None if stand_in is None else bool(passes(stand_in.value))].append(case)
    if field.codes is not None:
        true, false = (
            field.among(value for value, code in field.codes.items() if passes(code.value) == verdict)[0]
            for verdict in (True, False)
        )
    return Truth(
        either(both(true, field.as_given), *cases[True]),
        either(both(false, field.as_given), *cases[False]),
        either(*cases[None]),
        1 + len(cases[True]) + len(cases[False]),
    )


def _sized(true: Test, false: Test, unknown: Test, size: int) -> Truth:
    if size > MOST_TESTS:
        raise RuleError(
            msg(
                "a predicate spells out to more than the limit of {most_tests:,} tests", most_tests=MOST_TESTS
            )
        )
    return Truth(true, false, unknown, size)


def _exclusive(first: Truth, second: Truth) -> Truth:
    true = either(both(first.true, second.false), both(first.false, second.true))
    false = either(both(first.true, second.true), both(first.false, second.false))
    return _sized(true, false, either(first.unknown, second.unknown), 2 * (first.size + second.size))


def _surrogate(first: Truth, second: Truth) -> Truth:
    true, false = (
        either(own, both(first.unknown, other)) for own, other in zip(first[:2], second[:2], strict=True)
    )
    return _sized(true, false, both(first.unknown, second.unknown), 2 * first.size + second.size)
