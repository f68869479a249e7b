"""The rows of a table under the hit policies that add up, `C+` and `C#`."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace

from ruleengine.importers.conditions import conclusion
from ruleengine.importers.tables.model import RowRule
from ruleengine.language import ast
from ruleengine.language.values import fold


def counting(row_rule: RowRule) -> RowRule:
    ones = tuple(conclusion(each.attribute, ast.Number(1)) for each in row_rule.rule.conclusions)
    return replace(row_rule, rule=replace(row_rule.rule, conclusions=ones))


def may_start_from_zero(row_rules: list[RowRule], outputs: Collection[str]) -> bool:
    """Where no row matches, the strategy `suma` gives 0, and DMN's sum its default or else no value."""
    settled = {
        fold(each.attribute.name)
        for row_rule in row_rules
        for each in row_rule.rule.conclusions
        if (each.value == ast.Number(0) if row_rule.rule.default else row_rule.rule.condition is None)
        or isinstance(each.value, ast.Boolean)
    }
    return settled.issuperset(outputs)


def adding(row_rule: RowRule) -> RowRule:
    """The row as an update, which adds its values to those of the rows before it."""
    if row_rule.rule.default:
        return row_rule
    updated, conclusions = row_rule.updated, []
    for each in row_rule.rule.conclusions:
        if not isinstance(each.value, ast.Boolean) and fold(each.attribute.name) not in updated:
            so_far = ast.Call("if_missing", (each.attribute, ast.Number(0)))
            each = conclusion(each.attribute, ast.Arithmetic((so_far, each.value), ("+",)))
        conclusions.append(each)
    return replace(row_rule, rule=replace(row_rule.rule, conclusions=tuple(conclusions), priority=0))


def defaults_as_updates(
    row_rules: list[RowRule], no_match: Callable[[ast.Attribute], ast.Condition]
) -> list[RowRule]:
    """A total has no default rule, so its default is a last update, for when no row has matched."""
    updates = [
        replace(row_rule, rule=ast.Rule(no_match(each.attribute), (each,), because=row_rule.rule.because))
        for row_rule in row_rules
        if row_rule.rule.default
        for each in row_rule.rule.conclusions
    ]
    return [*(row_rule for row_rule in row_rules if not row_rule.rule.default), *updates]
