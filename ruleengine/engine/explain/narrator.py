"""Tells the events of a trace as a tree of sentences."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ruleengine.engine.explain.events import Event, Failed, Fired, InDoubt, Lost, Settled, Weighed
from ruleengine.engine.explain.wording import Wording

MOST_RULES_TOLD = 5


@dataclass(frozen=True)
class Sentence:
    depth: int
    text: str
    event: Event | None = None


@dataclass(frozen=True)
class Aside:
    """An attribute to explain at this point, unless that has been done."""

    depth: int
    attribute: str


Story = Iterator[Sentence | Aside]


class Narrator:
    def __init__(
        self, weighed: Mapping[str, list[Weighed]], settled: Mapping[str, Settled], words: Wording
    ) -> None:
        self._weighed, self._settled, self._words = weighed, settled, words
        self._say = words.say
        self._told: set[str] = set()

    def tell(self, story: Story) -> list[Sentence]:
        """Follows asides with a stack of its own, since chains can be long."""
        sentences, stories = [], [story]
        while stories:
            item = next(stories[-1], None)
            if item is None:
                stories.pop()
            elif isinstance(item, Sentence):
                sentences.append(item)
            elif item.attribute in self._settled and item.attribute not in self._told:
                self._told.add(item.attribute)
                stories.append(self._why(item.attribute, item.depth))
        return sentences

    def _why(self, name: str, depth: int) -> Story:
        settled, weighed = self._settled[name], self._weighed.get(name, [])
        fired = [event for event in weighed if isinstance(event, Fired)]
        if len(fired) != 1 or fired[0].role == "update" or settled.strategy == "sum":
            if settled.outcome == "given" and depth:
                return
            yield Sentence(depth, self._outcome(settled), settled)
            depth += 1
        for event in fired:
            yield from self._fired(event, settled, depth, updated=fired[-1].role == "update")
        depth += len(fired) == 1 and fired[0].role != "update" and settled.strategy != "sum"
        if settled.outcome == "undecided":
            yield from self._some(
                [e for e in weighed if isinstance(e, InDoubt) and e.blocks], depth, asides=True
            )
            return
        lost = [event for event in weighed if isinstance(event, Lost) and event.role == "rule"]
        if settled.strategy == "nearest":
            rivals = [event for event in lost if event.value != settled.value and event.distance is not None]
            lost = sorted(rivals, key=lambda event: event.distance or 0)[:1]
        yield from self._some(
            sorted(lost, key=lambda event: event.value == settled.value), depth, asides=False
        )
        if settled.outcome != "given" and not any(event.role == "rule" for event in fired):
            failed = [event for event in weighed if isinstance(event, Failed) and event.role == "rule"]
            yield from self._some(failed, depth, asides=True)

    def why_not(self, name: str, value: Any) -> Story:
        settled, words = self._settled[name], self._words
        listed = settled.strategy == "all"
        claim = words.fact(name, [value] if listed else value)
        if settled.outcome in ("concluded", "given") and _has(settled.value, value):
            yield Sentence(0, self._say("in fact", claim), settled)
            yield Aside(1, name)
            return
        self._told.add(name)
        if settled.outcome in ("concluded", "given") and not listed and not isinstance(value, bool):
            denial = self._say("is not", name, words.value(value))
            yield Sentence(0, self._say("instead", denial, words.fact(name, settled.value)), settled)
        else:
            yield Sentence(0, self._outcome(settled), settled)
        weighed = self._weighed.get(name, [])
        able = [
            event
            for event in weighed
            if _has(event.value, value) or event.formula or settled.strategy == "sum"
        ]
        if not able:
            yield Sentence(1, self._say("no such rule", claim))
        # A rule that gave the value was overtaken by the updates after it.
        overtaken = any(isinstance(event, Fired) for event in able)
        kept = {id(event) for event in able}
        for event in weighed:
            if isinstance(event, Fired) and overtaken:
                yield from self._fired(event, settled, 1, updated=False)
            elif id(event) in kept:
                yield from self._rule(event, 1, asides=True, agreeing=False)
        victors = {event.winner for event in able if isinstance(event, Lost)}
        for event in weighed:
            if isinstance(event, Fired) and event.rule in victors and not overtaken:
                yield from self._fired(event, settled, 1, updated=False)

    def _outcome(self, settled: Settled) -> str:
        name, words = settled.attribute, self._words
        if settled.outcome == "undecided":
            causes = [self._say("needs", words.join(settled.waits_for))] if settled.waits_for else []
            causes += [self._say("bad arithmetic", words.rule(rule)) for rule in settled.undefined_in]
            return self._say("not decided", name, "; ".join(causes))
        if settled.outcome == "none":
            return self._say("unraised" if settled.value is False else "none", name)
        return self._say("given" if settled.outcome == "given" else "result", words.fact(name, settled.value))

    def _fired(self, event: Fired, settled: Settled, depth: int, updated: bool) -> Story:
        words, name = self._words, event.attribute
        if event.role == "update" and event.before is not None:
            claim = self._say("goes", name, words.value(event.before), words.value(event.value))
        elif settled.strategy == "sum":
            claim = self._say("adds", name, words.value(event.value))
        elif updated and event.role != "update" and not isinstance(event.value, (str, bool)):
            claim = self._say("starts at", name, words.value(event.value))
        else:
            claim = words.fact(name, [event.value] if settled.strategy == "all" else event.value)
        if event.distance is not None:
            yield Sentence(
                depth,
                self._say("by nearest", words.rule(event.rule), words.score(event.distance), claim),
                event,
            )
            for phrase, met in (("met", True), ("unmet", False)):
                if tests := [test for test in event.tests if (test.state == "holds") == met]:
                    yield Sentence(depth + 1, self._say(phrase, words.tests(tests)))
        else:
            alone = not any(other.role == "rule" for other in self._weighed[name])
            text = self._say(
                "by default" if event.role == "default" and not alone else "by rule",
                words.rule(event.rule),
                claim,
            )
            yield Sentence(
                depth, self._say("because", text, words.tests(event.tests)) if event.tests else text, event
            )
        if event.because:
            yield Sentence(depth + 1, self._say("reason", event.because))
        if event.confidence is not None:
            share = self._say("percent", words.value(round(100.0 * event.confidence, 1)))
            yield Sentence(depth + 1, self._say("confidence", share))
        if event.formula:
            seen = {other: value for other, value in event.seen.items() if other != name}
            formula = self._say("where", event.formula, words.facts(seen)) if seen else event.formula
            yield Sentence(depth + 1, self._say("calculation", formula))
        yield from self._behind(event, depth + 1, asides=True)

    def _behind(self, event: Weighed, depth: int, asides: bool) -> Story:
        """The values that a rule's sentence does not show, and where those that were concluded came from."""
        named = {text for test in event.tests for text in (test.subject, test.against)}
        seen = {name: value for test in event.tests for name, value in test.seen.items()}
        if hidden := {name: value for name, value in seen.items() if name not in named and value is not None}:
            yield Sentence(depth, self._say("data", self._words.facts(hidden)))
        for name in (*seen, *(event.seen if isinstance(event, (Fired, InDoubt)) else ())) if asides else ():
            yield Aside(depth, name)

    def _some(self, events: Sequence[Weighed], depth: int, asides: bool) -> Story:
        count = MOST_RULES_TOLD if len(events) > MOST_RULES_TOLD + 1 else len(events)
        for event in events[:count]:
            agreeing = _has(self._settled[event.attribute].value, event.value)
            yield from self._rule(event, depth, asides, agreeing)
        if len(events) > count:
            yield Sentence(depth, self._say("more rules", len(events) - count))

    def _rule(self, event: Weighed, depth: int, asides: bool, agreeing: bool) -> Story:
        words = self._words
        if not isinstance(event, Lost):
            phrase = "failed" if isinstance(event, Failed) else "in doubt"
            yield Sentence(depth, self._say(phrase, words.rule(event.rule), words.tests(event.tests)), event)
            yield from self._behind(event, depth + 1, asides)
        elif agreeing:
            text = self._say("agrees", words.rule(event.rule))
            yield Sentence(
                depth, self._say("because", text, words.tests(event.tests)) if event.tests else text, event
            )
        else:
            reason = self._say(
                f"lost {event.reason}", words.rule(event.winner or ""), *map(words.score, event.scores or ())
            )
            yield Sentence(
                depth, self._say("lost", words.rule(event.rule), words.value(event.value), reason), event
            )


def _has(held: Any, value: Any) -> bool:
    if isinstance(held, list):
        return value in held
    return bool(held == value) and isinstance(held, bool) == isinstance(value, bool)
