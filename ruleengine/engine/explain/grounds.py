"""Each rule's reason in a few words, cheap enough to give for every row of a table."""

from __future__ import annotations

from ruleengine.language.printer import print_condition
from ruleengine.plan.model import Plan


def grounds(plan: Plan) -> list[str]:
    """For each rule, its `PORQUE` if that is plain text, or else its condition. Empty if it has neither."""
    language = plan.rules.language
    return [
        rule.because
        if isinstance(rule.because, str)
        else print_condition(rule.condition, language)
        if rule.condition
        else ""
        for rule in plan.rules.rules
    ]
