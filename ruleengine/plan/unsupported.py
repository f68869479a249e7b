"""Refuses what can be written but not yet decided."""

from __future__ import annotations

from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.functions import Function, function_for
from ruleengine.language.keywords import spell_function
from ruleengine.language.values import Kind

_UNSUPPORTED = {
    ast.EachDeclaration: "a list of items",
    ast.TableDeclaration: "a table",
    ast.FunctionDeclaration: "a function of the ruleset's own",
    ast.Aggregate: "an aggregate",
    ast.Template: "built text",
    ast.NewItem: "a new item",
    ast.Time: "a time of day",
    ast.Instant: "an instant",
}


def _is_plain_contains(test: ast.InfixTest) -> bool:
    return (
        test.function == "contains"
        and isinstance(test.subject, ast.Attribute)
        and isinstance(test.argument, ast.Text)
    )


def _is_arithmetic(function: Function) -> bool:
    return function.define is not None and all(
        kinds[0] in (Kind.NUMBER, Kind.DATE) for kinds in function.takes.values()
    )


def refuse_unsupported(rules: ast.RuleSet) -> None:
    for statement in (*rules.declarations, *rules.rules):
        for node in ast.walk(statement):
            what = _UNSUPPORTED.get(type(node))
            if isinstance(node, ast.AttributeDeclaration) and node.kind in (Kind.TIME, Kind.DATETIME):
                what = f"the kind {node.kind}"
            elif isinstance(node, ast.InfixTest) and not _is_plain_contains(node):
                what = "this test of text"
            elif isinstance(node, ast.Call) and not _is_arithmetic(
                function_for(node.function, len(node.arguments))
            ):
                what = f"the function {spell_function(node.function, rules.language)}"
            if what:
                raise RuleError(f"the engine cannot decide with {what} yet", place=node.place)
