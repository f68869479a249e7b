"""A cell of DMN's row of allowed values as a declaration."""

from __future__ import annotations

import math
import sys
from datetime import date

from ruleengine.importers.conditions import listed_values
from ruleengine.importers.overlap import span_of
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, from_days, to_days


def allowed_values(subject: ast.Attribute, tests: list[ast.Condition]) -> ast.AttributeDeclaration:
    whole = ast.all_of(*tests)
    parts = [
        part
        for part in (whole.operands if isinstance(whole, ast.Or) else [whole])
        if not isinstance(part, ast.Unknown)
    ]
    if parts and all(map(listed_values, parts)):
        values = tuple(dict.fromkeys(value for part in parts for value in listed_values(part)))
        if all(isinstance(value, ast.Boolean) for value in values):
            return ast.AttributeDeclaration(subject, Kind.BOOLEAN)
        return ast.AttributeDeclaration(subject, values=values)
    spans = sorted(filter(None, map(span_of, parts)))
    unreadable = RuleError(
        msg("the allowed values are neither a list nor one range"), hint=msg("empty the cell, or simplify it")
    )
    if not spans or len(spans) < len(parts):
        raise unreadable
    low, high = spans[0]
    for start, end in spans[1:]:
        # Bands of whole numbers, such as 0..17 and 18..64, leave no value out.
        if start > high + 1:
            raise unreadable
        high = max(high, end)
    dated = any(isinstance(node, ast.Date) for node in ast.walk(whole))
    if (low, high) == (-math.inf, math.inf):
        return ast.AttributeDeclaration(subject, Kind.DATE if dated else Kind.NUMBER)
    if dated:
        first, last = math.ceil(max(low, to_days(date.min))), math.floor(min(high, to_days(date.max)))
        if first > last:
            raise unreadable
        return ast.AttributeDeclaration(
            subject, Kind.DATE, (ast.Date(from_days(first)), ast.Date(from_days(last)))
        )
    largest = 10.0**sys.float_info.max_10_exp
    return ast.AttributeDeclaration(
        subject, Kind.NUMBER, (ast.Number(max(low, -largest)), ast.Number(min(high, largest)))
    )
