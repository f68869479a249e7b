"""Which gaps a learned ruleset may decide on: only those that training had enough of."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from ruleengine.data.table import Column
from ruleengine.language import ast

# An input is optional if its missing cells reach one of these pairs: a number of rows, and a share of all rows.
ENOUGH_GAPS = ((30, 0.01), (3, 0.1))


def is_optional(column: Column) -> bool:
    gaps = np.count_nonzero(column.missing)
    return any(gaps >= max(rows, share * len(column.values)) for rows, share in ENOUGH_GAPS)


def assuming_known(rules: Iterable[ast.Rule], names: Collection[str], first_match: bool) -> list[ast.Rule]:
    """The rules without their tests for gaps in these attributes, so that such a gap leaves a row undecided."""
    # Rules share their tests, which are quicker to tell apart by identity than by value.
    done: dict[int, tuple[ast.Condition, ast.Condition | bool]] = {}

    def known(condition: ast.Condition) -> ast.Condition | bool:
        if isinstance(condition, ast.Unknown):
            is_needed = isinstance(condition.subject, ast.Attribute) and condition.subject.name in names
            return condition.negated if is_needed else condition
        if not isinstance(condition, ast.And | ast.Or):
            return condition
        if id(condition) not in done:
            done[id(condition)] = condition, _joined(condition, list(map(known, condition.operands)))
        return done[id(condition)][1]

    kept = []
    for rule in rules:
        condition = rule.condition and known(rule.condition)
        if condition is True:
            kept.append(replace(rule, condition=None, default=first_match))
            if first_match:
                break
        elif condition is not False:
            kept.append(rule if condition is rule.condition else replace(rule, condition=condition))
    return kept


def _joined(junction: ast.And | ast.Or, parts: list[ast.Condition | bool]) -> ast.Condition | bool:
    if all(part is operand for part, operand in zip(parts, junction.operands, strict=True)):
        return junction
    settling = isinstance(junction, ast.Or)
    if any(part is settling for part in parts):
        return settling
    tests = [
        test
        for part in parts
        if not isinstance(part, bool)
        for test in (part.operands if isinstance(part, type(junction)) else (part,))
    ]
    return (ast.any_of if settling else ast.all_of)(*tests) if tests else not settling
