"""Tells which changes to the inputs would give another result."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ruleengine.engine.explain.events import Change
from ruleengine.engine.explain.explanation import Explanation
from ruleengine.engine.explain.story import Sentence
from ruleengine.engine.explain.wording import Wording
from ruleengine.language.values import Language
from ruleengine.plan.model import Plan


def _given(facts: Any, path: str) -> Any:
    """The value at a path such as `líneas[2].cantidad`."""
    if path in facts or not (step := re.fullmatch(r"(.+?)\[(\d+)\]\.?(.*)", path)):
        return facts.get(path)
    item = facts[step[1]][int(step[2]) - 1]
    return _given(item or {}, step[3]) if step[3] else item


def explain_changes(
    plan: Plan,
    facts: Mapping[str, Any],
    goal: Mapping[str, Any],
    changes: Mapping[str, Any] | None,
    lang: Language | None = None,
) -> Explanation:
    """`facts` are a result's, and `changes` what `how_to` found for the goal."""
    words = Wording(lang or plan.rules.language)
    wanted = ", ".join(f"{plan.names.spell(name)} = {words.value(value)}" for name, value in goal.items())
    phrase = "no way" if changes is None else "how to" if changes else "already"
    sentences = [Sentence(0, words.say(phrase, wanted))]
    for name, value in (changes or {}).items():
        before = _given(facts, plan.names.spell(name))
        text = words.say(
            "give" if before is None else "change", name, words.value(value), words.value(before)
        )
        sentences.append(Sentence(1, text, Change(name, value, before)))
    if changes and not getattr(changes, "proven", True):
        sentences.append(Sentence(0, words.say("unproven")))
    return Explanation(sentences, words.language)
