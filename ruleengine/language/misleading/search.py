"""Runs every search for misleading rules."""

from __future__ import annotations

from dataclasses import replace

from ruleengine.language import nodes
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.limits import MAX_FAULTS
from ruleengine.language.messages import msg
from ruleengine.language.misleading import figures, names, numbers
from ruleengine.language.misleading.context import Context, Misreading


def misreadings(rules: nodes.Statements) -> list[Misreading]:
    """In file order. Rules that were never text, such as a learner's, have none."""
    context = Context(rules)
    found = [*names.find(context), *numbers.find(context), *figures.find(context)]
    return sorted(found, key=lambda each: (each.place.file, each.place.start))


def refuse_misleading(rules: nodes.Statements) -> None:
    if found := misreadings(rules):
        *others, last = (each.diagnostic for each in found[:MAX_FAULTS])
        upgrade = msg("`ruleengine fmt --upgrade` spells out how these rules are read now")
        raise RuleError(*others, replace(last, hint=str(last.hint) + "\n" + upgrade))
