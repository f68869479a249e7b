"""Takes a cell's text apart, and parses a part of it that is in the rule language."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ruleengine.importers.tables.sheet import QUOTED
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.parser import parse_ruleset
from ruleengine.language.values import Language


def parse_fragment(
    before: str, text: str, after: str, language: Language, declared: Sequence[str] = ()
) -> ast.Rule:
    """Text in the rule language, read as part of one rule, after what is `declared`."""
    opening = f"{'IF x THEN' if language == 'en' else 'SI x ENTONCES'} x\n"
    opening = "".join(f"{each}\n" for each in declared) + opening
    try:
        rules = parse_ruleset(f"{opening}{before} {text}\n{after}")
    except RuleError as error:
        raise RuleError(error.diagnostics[0].message, hint=error.diagnostics[0].hint) from None
    if len(rules) != 2 or len(rules.declarations) != len(declared):
        raise RuleError(msg("this cell holds more than its part of a rule"), hint=msg("give each rule a row"))
    return rules.rules[1]


def split(text: str, joints: str) -> list[str]:
    """The parts between the joints that stand outside quotes, and outside brackets that close."""
    parts, start, depth = [], 0, 0
    bare = without_quoted(text)
    # The brackets of `[1..5)` and `]1..5[` do not pair up.
    brackets = "(" * (bare.count("(") == bare.count(")")) + "[{" * (".." not in bare)
    for found in re.finditer(rf"(?i){QUOTED}|({joints})|([(\[{{])|([)\]}}])", text):
        if found[1] and not depth:
            parts.append(text[start : found.start()].strip())
            start = found.end()
        elif found[2] and found[2] in brackets:
            depth += 1
        elif found[3] and "([{"[")]}".index(found[3])] in brackets:
            depth = max(0, depth - 1)
    return [part for part in (*parts, text[start:].strip()) if part]


def without_quoted(text: str) -> str:
    return re.sub(QUOTED, '""', text)
