"""Parses FEEL by the grammar in `feel.lark`."""

from __future__ import annotations

from functools import cache
from typing import Literal

from lark import Lark, Token, Tree, UnexpectedInput

from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

MOST_DEPTH = 64
Node = Tree[Token]


@cache
def _parser() -> Lark:
    return Lark.open("feel.lark", rel_to=__file__, parser="lalr", start=["tests", "expression"])


def parse_feel(text: str, start: Literal["tests", "expression"]) -> Node:
    try:
        tree = _parser().parse(text, start=start)
    except UnexpectedInput:
        raise RuleError(msg("{text:.200} cannot be read", text=text)) from None
    level = [tree]
    for _ in range(MOST_DEPTH):
        level = [child for node in level for child in node.children if isinstance(child, Tree)]
    if level:
        raise RuleError(msg("it is nested more than the limit of {most_depth} deep", most_depth=MOST_DEPTH))
    return tree
