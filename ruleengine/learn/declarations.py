"""The declarations that make a learned ruleset read new data as the learner read its table."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ruleengine.data.table import Column
from ruleengine.language import ast
from ruleengine.language.values import Kind, fold
from ruleengine.learn.problem import Problem

# A longer list keeps only the values that rules name.
MOST_LISTED_VALUES = 30


def declare(
    rules: Sequence[ast.Rule], own: Sequence[ast.Declaration], problem: Problem
) -> list[ast.Declaration]:
    """`OPCIONAL *`, the inputs that rules read and the target, after the learner's own strategy."""
    named = _values_named(rules)
    for declaration in own:
        if isinstance(declaration, ast.TableDistance):
            values = (value.value for value, _ in declaration.rows if value is not None)
            named.setdefault(declaration.attribute.name, set()).update(values)
    strategies = [declaration for declaration in own if isinstance(declaration, ast.StrategyDeclaration)]
    declarations: list[ast.Declaration] = [*strategies, ast.RoleDeclaration(ast.Role.OPTIONAL)]
    for column in problem.table.columns:
        if column.nominal and column.name in named:
            listed = _listed(column, named[column.name]) if column.kind is Kind.TEXT else ()
            kind = None if listed else column.kind
            declarations.append(
                ast.AttributeDeclaration(ast.Attribute(column.name), kind, None, listed, bool(listed))
            )
    if problem.classes and isinstance(problem.classes[0], ast.Boolean):
        declarations.append(ast.AttributeDeclaration(ast.Attribute(problem.target), Kind.BOOLEAN))
    elif problem.classes:
        declarations.append(
            ast.AttributeDeclaration(ast.Attribute(problem.target), values=problem.classes, open=True)
        )
    return declarations + [declaration for declaration in own if declaration not in strategies]


def _listed(column: Column, named: set[object]) -> tuple[ast.Value, ...]:
    texts = [str(category) for category in column.categories]
    if len(texts) > MOST_LISTED_VALUES:
        # A value that differs from a named one only in case must be listed to stay apart from it.
        keys = {fold(str(value)) for value in named}
        texts = [text for text in texts if fold(text) in keys]
    return tuple(map(ast.Text, texts))


def _values_named(rules: Iterable[ast.Rule]) -> dict[str, set[object]]:
    """Each attribute that conditions test, with the values that they compare it with."""
    named: dict[str, set[object]] = {}
    waiting = [rule.condition for rule in rules]
    # Rules share their tests, which are quicker to tell apart by identity than by value.
    seen = set()
    while waiting:
        condition = waiting.pop()
        if id(condition) in seen:
            continue
        seen.add(id(condition))
        match condition:
            case ast.Compare(ast.Attribute(name), _, value):
                named.setdefault(name, set()).add(getattr(value, "value", None))
            case ast.And(operands) | ast.Or(operands):
                waiting += operands
            case ast.OneOf(ast.Attribute(name), values):
                named.setdefault(name, set()).update(value.value for value in values)
            case ast.Unknown(ast.Attribute(name)) | ast.Between(ast.Attribute(name)):
                named.setdefault(name, set())
    return named
