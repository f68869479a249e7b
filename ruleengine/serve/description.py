"""A ruleset's attributes and text, as the page and the OpenAPI schema need them."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from functools import lru_cache
from typing import Any

from pygments import token

from ruleengine.language.highlight import RulesLexer
from ruleengine.language.parser import parse_ruleset
from ruleengine.language.values import shown
from ruleengine.plan.description import attribute_description
from ruleengine.plan.model import Constant, Plan
from ruleengine.plan.outcomes import outcomes
from ruleengine.serve.form import fields
from ruleengine.serve.live import Served

_STYLES = {
    token.Keyword: "keyword",
    token.Comment: "comment",
    token.String: "string",
    token.Literal: "number",
}


@lru_cache(maxsize=1)
def describe(served: Served) -> dict[str, Any]:
    plan = served.engine.plan
    return {
        "ruleset": served.hash,
        "language": plan.rules.language,
        "inputs": [attribute_description(attribute) for attribute in plan.inputs],
        "conclusions": conclusion_descriptions(plan),
        "rules": plan.rules.names,
        "text": served.text,
        "pieces": _pieces(served.text),
        "name": served.name,
        "form": fields(plan),
        "outcomes": [each.name for each in outcomes(plan)],
    }


def as_decision_table(served: Served) -> dict[str, Any]:
    """The first column names each rule, as explanations do."""
    from ruleengine.export.table import decision_table

    rules = served.engine.rules
    table = decision_table(rules)
    rows = [[name, *row[1:]] for name, row in zip(rules.names, table.rows, strict=True)]
    return {"header": table.header, "rows": rows, "declarations": table.declarations}


def conclusion_descriptions(plan: Plan) -> list[dict[str, Any]]:
    constants = concluded_constants(plan)
    return [
        attribute_description(attribute) | {"values": list(constants[attribute.slot]), "closed": False}
        for attribute in plan.concluded
    ]


def concluded_constants(plan: Plan) -> dict[int, dict[Any, None]]:
    """For each slot, the constant values that rules conclude for it, in their order."""
    constants: dict[int, dict[Any, None]] = defaultdict(dict)
    for branch in (branch for step in plan.steps for branch in step.branches):
        if isinstance(branch.value, Constant):
            constants[branch.slot][shown(branch.kind, branch.value.value)] = None
    return constants


def _pieces(text: str) -> list[tuple[str | None, list[list[str]]]]:
    """The text cut into rules and what lies between them. Each piece has its rule's name and [style, text] pairs."""
    rules = parse_ruleset(text)
    edges = [edge for rule in rules.rules if rule.place for edge in (rule.place.start, rule.place.end)]
    names = rules.names
    pieces: list[tuple[str | None, list[list[str]]]] = [
        (names[at // 2] if at % 2 else None, []) for at in range(len(edges) + 1)
    ]
    for offset, kind, words in RulesLexer().get_tokens_unprocessed(text):
        style = next((style for family, style in _STYLES.items() if kind in family), "")
        runs = pieces[bisect_right(edges, offset)][1]
        if runs and runs[-1][0] == style:
            runs[-1][1] += words
        else:
            runs.append([style, words])
    return pieces
