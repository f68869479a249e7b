"""The trace of one run, and the questions that it answers."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, overload

from ruleengine.engine.conversion import apparent_kind, convert
from ruleengine.engine.explain.events import Event, Given, Settled, Weighed
from ruleengine.engine.explain.explanation import Explanation
from ruleengine.engine.explain.narrator import Aside, Narrator, Sentence
from ruleengine.engine.explain.tracer import Tracer
from ruleengine.engine.explain.wording import Wording
from ruleengine.engine.record.run import Run
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.values import Language, shown
from ruleengine.plan.model import Attribute


class Trace(Sequence[Event]):
    """The given facts; then, attribute by attribute, what became of each rule and how the attribute ended."""

    def __init__(self, run: Run) -> None:
        self._plan = run.core.plan
        self._events = tuple(Tracer(run).replay())
        self._settled = {event.attribute: event for event in self._events if isinstance(event, Settled)}
        self._weighed: dict[str, list[Weighed]] = {}
        for event in self._events:
            if isinstance(event, Weighed):
                self._weighed.setdefault(event.attribute, []).append(event)

    @overload
    def __getitem__(self, position: int) -> Event: ...
    @overload
    def __getitem__(self, position: slice) -> Sequence[Event]: ...
    def __getitem__(self, position: int | slice) -> Event | Sequence[Event]:
        return self._events[position]

    def __len__(self) -> int:
        return len(self._events)

    def __repr__(self) -> str:
        return "\n".join(map(repr, self._events))

    def to_json(self) -> str:
        return json.dumps([event.to_dict() for event in self._events], ensure_ascii=False, indent=2)

    def outcomes(self) -> dict[str, str]:
        """The best that became of each rule: `fired`, `lost`, `in doubt` or `failed`."""
        kinds = ("failed", "in doubt", "lost", "fired")
        weighed = (event for own in self._weighed.values() for event in own)
        return {
            event.rule: event.kind for event in sorted(weighed, key=lambda event: kinds.index(event.kind))
        }

    def why(self, attribute: str | None = None, lang: Language | None = None) -> Explanation:
        words = Wording(lang or self._plan.rules.language)
        if attribute is None:
            # The most deeply derived attributes rest on the others, so their stories tell most of those.
            names = [name for name, end in self._settled.items() if end.outcome in ("concluded", "undecided")]
            names.sort(key=lambda name: self._plan.by_name[name].deepest)
            names.reverse()
        else:
            names = [self._attribute(attribute).name]
        if names and names[0] not in self._settled:
            given = next((e for e in self._events if isinstance(e, Given) and e.attribute == names[0]), None)
            text = words.say("given", words.fact(names[0], given.value if given else None))
            return Explanation([Sentence(0, text, given)], words.language)
        sentences = Narrator(self._weighed, self._settled, words).tell(Aside(0, name) for name in names)
        return Explanation(sentences or [Sentence(0, words.say("nothing"))], words.language)

    def why_not(self, attribute: str, value: Any = True, lang: Language | None = None) -> Explanation:
        words, target = Wording(lang or self._plan.rules.language), self._attribute(attribute)
        if target.name not in self._settled:
            raise RuleError(f"no rule concludes {target.name}", hint="it is an input")
        single = replace(target, is_list=False, bounds=None, kind=target.kind or apparent_kind(value))
        wanted = shown(single.kind, convert(single, value))
        if wanted is None:
            raise RuleError(f"say which value of {target.name} to ask about")
        narrator = Narrator(self._weighed, self._settled, words)
        return Explanation(narrator.tell(narrator.why_not(target.name, wanted)), words.language)

    def _attribute(self, name: str) -> Attribute:
        attribute = self._plan.find(name)
        if attribute is None:
            raise RuleError(
                f"the rules have no attribute {name}", hint=did_you_mean(name, self._plan.by_name)
            )
        return attribute
