"""Refuses what can be written but not yet decided."""

from __future__ import annotations

from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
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
    ast.InfixTest: "this test",
}


def refuse_unsupported(rules: ast.RuleSet) -> None:
    for statement in (*rules.declarations, *rules.rules):
        for node in ast.walk(statement):
            what = _UNSUPPORTED.get(type(node))
            if isinstance(node, ast.AttributeDeclaration) and node.kind in (Kind.TIME, Kind.DATETIME):
                what = f"the kind {node.kind}"
            if what:
                raise RuleError(f"the engine cannot decide with {what} yet", place=node.place)
