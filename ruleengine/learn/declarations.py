"""The declarations that make a learned ruleset read new data as the learner read its table."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ruleengine.data.table import Column
from ruleengine.language import ast
from ruleengine.language.values import Kind, fold
from ruleengine.learn.gaps import is_optional
from ruleengine.learn.problem import Problem
from ruleengine.plan.scope import attributes_in

# A longer open list keeps only the values that rules name.
MOST_OPEN_VALUES = 30
MOST_CLOSED_VALUES = 100
FEWEST_ROWS_TO_CLOSE = 10
# The share of rows whose value occurs once estimates the chance that a new row brings a new value.
MOST_CHANCE_OF_NEW_VALUE = 1 / 2000


def declare(
    rules: Sequence[ast.Rule], own: Sequence[ast.Declaration], problem: Problem
) -> list[ast.Declaration]:
    """The optional inputs, the text inputs that rules read and the target, after the learner's own strategy."""
    named = values_named(rules)
    for declaration in own:
        if isinstance(declaration, ast.TableDistance):
            values = (value.value for value, _ in declaration.rows if value is not None)
            named.setdefault(declaration.attribute.name, set()).update(values)
    read = [column for column in problem.table.columns if column.name in named]
    leading = [entry for entry in own if isinstance(entry, ast.StrategyDeclaration | ast.RoleDeclaration)]
    declarations: list[ast.Declaration] = list(leading)
    if optional := tuple(ast.Attribute(column.name) for column in read if is_optional(column)):
        declarations.append(ast.RoleDeclaration(ast.Role.OPTIONAL, optional))
    declarations += [_declaration(column, named[column.name]) for column in read if column.nominal]
    return [*declarations, *target_declaration(problem), *(entry for entry in own if entry not in leading)]


def target_declaration(problem: Problem) -> list[ast.AttributeDeclaration]:
    target = ast.Attribute(problem.target)
    if problem.classes and isinstance(problem.classes[0], ast.Boolean):
        return [ast.AttributeDeclaration(target, Kind.BOOLEAN)]
    return [ast.AttributeDeclaration(target, values=problem.classes, open=True)] if problem.classes else []


def for_attribute(declarations: Iterable[ast.Declaration], name: str) -> list[ast.Declaration]:
    """The declarations, with a strategy that was for the whole ruleset made that attribute's alone."""
    return [
        replace(entry, attributes=(ast.Attribute(name),))
        if isinstance(entry, ast.StrategyDeclaration) and not entry.attributes
        else entry
        for entry in declarations
    ]


def _declaration(column: Column, named: set[object]) -> ast.AttributeDeclaration:
    texts = [str(category) for category in column.categories] if column.kind is Kind.TEXT else []
    is_open = not is_complete(column)
    if is_open and len(texts) > MOST_OPEN_VALUES:
        # A value that differs from a named one only in case must be listed to stay apart from it.
        keys = {fold(str(value)) for value in named}
        texts = [text for text in texts if fold(text) in keys]
    if not texts:
        return ast.AttributeDeclaration(ast.Attribute(column.name), column.kind)
    return ast.AttributeDeclaration(
        ast.Attribute(column.name), values=tuple(map(ast.Text, texts)), open=is_open
    )


def is_complete(column: Column) -> bool:
    """Whether training has most likely seen every value, by Good and Turing's estimate."""
    uses = np.bincount(column.values + 1)[1:]
    return bool(
        len(column.categories) <= MOST_CLOSED_VALUES
        and uses.sum() >= FEWEST_ROWS_TO_CLOSE
        and np.count_nonzero(uses == 1) <= MOST_CHANCE_OF_NEW_VALUE * uses.sum()
    )


def values_named(rules: Sequence[ast.Rule]) -> dict[str, set[object]]:
    """Each attribute that the rules read, with the values that conditions compare it with."""
    named: dict[str, set[object]] = {}
    waiting: list[ast.Condition | ast.Expression | None] = [rule.condition for rule in rules]
    waiting += _formulas(rules)
    # Rules share their tests, which are quicker to tell apart by identity than by value.
    seen = set()
    while waiting:
        node = waiting.pop()
        if id(node) in seen:
            continue
        seen.add(id(node))
        match node:
            case ast.Compare(ast.Attribute(name), _, value) if isinstance(value, ast.Value):
                named.setdefault(name, set()).add(value.value)
            case ast.And(operands) | ast.Or(operands):
                waiting += operands
            case ast.OneOf(ast.Attribute(name), values):
                named.setdefault(name, set()).update(value.value for value in values)
            case _:
                for attribute in attributes_in(node):
                    named.setdefault(attribute.name, set())
    return named


def _formulas(rules: Sequence[ast.Rule]) -> Iterable[ast.Expression]:
    return (conclusion.value for rule in rules for conclusion in rule.conclusions)
