"""Turns imported statements into a ruleset that is known to load."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from ruleengine.language import ast
from ruleengine.language.parser import parse_ruleset
from ruleengine.language.printer import print_declaration, print_rule
from ruleengine.language.values import Language
from ruleengine.plan.build import plan_of


def assemble(
    statements: Iterable[tuple[int, ast.Rule | ast.Declaration]], name: str, language: Language
) -> ast.RuleSet:
    """Prints each statement on the line of its number and loads the text, so that a fault points to its row."""
    lines: list[str] = []
    last = 1
    for number, statement in statements:
        is_rule = isinstance(statement, ast.Rule)
        text = print_rule(statement, language) if is_rule else print_declaration(statement, language)  # type: ignore[arg-type]
        lines.append(("\n" * (number - last) or " " * bool(lines)) + text)
        last = number
    return plan_of(replace(parse_ruleset("".join(lines), name), language=language)).rules
