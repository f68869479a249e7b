"""A few answers for each input, which together cover the cases that its tests tell apart."""

from __future__ import annotations

import math
from collections import defaultdict
from itertools import pairwise
from typing import Any

from ruleengine.language.values import Kind, shown
from ruleengine.plan.model import Attribute, Contains, Member, Plan
from ruleengine.plan.walks import tests_in, threshold

MOST_PROBES = 12
# For a number that rules only calculate with, and for a date, in days.
_ANY_NUMBERS, _ANY_DAYS = (1.0, 100.0, 10_000.0), (5_000.0, 20_000.0)
_OTHER_TEXT = "(other)"


def probes(plan: Plan) -> dict[Attribute, list[Any]]:
    named: dict[int, list[Any]] = defaultdict(list)
    for branch in (branch for step in plan.steps for branch in step.branches):
        for test in tests_in(branch.condition):
            if isinstance(test, Member):
                named[test.slot] += test.values
            elif isinstance(test, Contains):
                named[test.slot].append(test.written)
            elif bound := threshold(test):
                named[bound[0]].append(bound[1])
    found: dict[Attribute, list[Any]] = {}
    for attribute in plan.inputs:
        if attribute.items:
            found[attribute] = [[]]
            continue
        values = _values(attribute, list(dict.fromkeys(named[attribute.slot])))
        found[attribute] = [shown(attribute.kind, each) for each in values[:: len(values) // MOST_PROBES + 1]]
    return found


def _values(attribute: Attribute, named: list[Any]) -> list[Any]:
    if attribute.kind is Kind.BOOLEAN:
        return [True, False]
    if attribute.closed or attribute.yes_no:
        return list(attribute.listed if attribute.closed else attribute.yes_no or ())
    if not attribute.numeric:
        return [*named, _OTHER_TEXT]
    if not (named or attribute.bounds):
        return list(_ANY_NUMBERS if attribute.kind is Kind.NUMBER else _ANY_DAYS)
    low, high = attribute.bounds or (min(named) - 1, max(named) + 1)
    edges = sorted({low, high, *(each for each in named if low <= each <= high)})
    values = [*edges, *((one + other) / 2 for one, other in pairwise(edges))]
    is_whole = attribute.whole or attribute.kind is not Kind.NUMBER
    return sorted({float(math.floor(each)) if is_whole else each for each in values})
