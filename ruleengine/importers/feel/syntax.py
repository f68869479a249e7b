"""Parses FEEL by the grammar in `feel.lark`."""

from __future__ import annotations

from functools import cache
from typing import Literal

from lark import Lark, Token, Tree, UnexpectedInput

from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

MOST_DEPTH = 64
# These only list the parts of the node above them, and so are no level of their own.
_LISTS = ("tests", "expression", "named", "entry", "loops", "loop")
Node = Tree[Token]


@cache
def _parser() -> Lark:
    return Lark.open("feel.lark", rel_to=__file__, parser="lalr", start=["tests", "expression"])


def parse_feel(text: str, start: Literal["tests", "expression"]) -> Node:
    try:
        tree = _parser().parse(text, start=start)
    except UnexpectedInput:
        raise RuleError(msg("{text:.200} cannot be read", text=text)) from None
    waiting = [(tree, 0)]
    for node, depth in waiting:
        if depth > MOST_DEPTH:
            raise RuleError(msg("it is nested more than the limit of {most} deep", most=MOST_DEPTH))
        below = depth + (node.data not in _LISTS)
        waiting += [(child, below) for child in node.children if isinstance(child, Tree)]
    return tree
