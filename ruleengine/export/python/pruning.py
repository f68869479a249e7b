"""Takes out of copied code its annotations, and the branches that one ruleset can never reach."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from typing import Any

from ruleengine.language.values import Kind

# By module: for a test's source, its outcome; and for a variable, every object that it can be there.
Assumptions = Mapping[str, Mapping[str, Any]]


class Pruner(ast.NodeTransformer):
    """With only numbers among the attributes, `if attribute.kind is Kind.DATE: …` is dropped."""

    def __init__(self, module: str, assumptions: Assumptions) -> None:
        self._assumed = assumptions.get(module, {})

    def _outcome(self, test: ast.expr) -> bool | None:
        source = ast.unparse(test)
        if isinstance(stated := self._assumed.get(source), bool):
            return stated
        names = [each for each in ast.walk(test) if isinstance(each, ast.Name)]
        owners = [each.value for each in ast.walk(test) if isinstance(each, ast.Attribute)]
        variables = {each.id for each in names} - {"Kind"}
        if len(variables) != 1 or any(each not in owners for each in names):
            return None
        variable = variables.pop()
        objects = self._assumed.get(variable, ())
        outcomes = {
            bool(eval(source, {"Kind": Kind, variable: each}))
            for each in (() if isinstance(objects, bool) else objects)
        }
        return outcomes.pop() if len(outcomes) == 1 else None

    def _simplified(self, test: ast.expr) -> ast.expr | bool:
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            operand = self._simplified(test.operand)
            return not operand if isinstance(operand, bool) else ast.UnaryOp(test.op, operand)
        if not isinstance(test, ast.BoolOp):
            return test if (outcome := self._outcome(test)) is None else outcome
        deciding, left = isinstance(test.op, ast.Or), []
        for part in map(self._simplified, test.values):
            if part is deciding:
                return deciding
            if not isinstance(part, bool):
                left.append(part)
        return ast.BoolOp(test.op, left) if len(left) > 1 else left[0] if left else not deciding

    def visit_If(self, node: ast.If | ast.IfExp) -> Any:
        test = self._simplified(node.test)
        if isinstance(test, bool):
            taken = node.body if test else node.orelse
            return self._block(taken) if isinstance(taken, list) else self.visit(taken)
        node.test = test
        return self.generic_visit(node)

    visit_IfExp = visit_If

    def _block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        kept: list[ast.stmt] = []
        for statement in statements:
            if not kept or not isinstance(kept[-1], ast.Return | ast.Raise | ast.Continue):
                pruned = self.visit(statement)
                kept += pruned if isinstance(pruned, list) else [pruned]
        return kept

    def generic_visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.annotation = None
        if not isinstance(node, ast.FunctionDef | ast.If | ast.For | ast.With):
            return super().generic_visit(node)
        body, node.body = node.body, []
        super().generic_visit(node)
        node.body = self._block(body) or [ast.Pass()]
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        """The fields of a dataclass need some annotation."""
        for each in node.body:
            if isinstance(each, ast.AnnAssign):
                each.annotation = ast.Name("object", ast.Load())
        node.bases = [base for base in node.bases if not isinstance(base, ast.Subscript)]
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        return ast.Assign([node.target], self.visit(node.value), lineno=0) if node.value else []

    def visit_Assert(self, node: ast.Assert) -> Any:
        return []
