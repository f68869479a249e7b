"""Tells the events of a trace as a tree of sentences."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, islice
from typing import Any

from ruleengine.engine.explain.events import Aggregated, Failed, Fired, InDoubt, Lost, Settled, Voted, Weighed
from ruleengine.engine.explain.story import Aside, Sentence, Story
from ruleengine.engine.explain.summary import Factor, Ranking, factors_of, outcome_of, ranking
from ruleengine.engine.explain.totals import tell_aggregate, tell_vote
from ruleengine.engine.explain.tracer import Account, Tracer
from ruleengine.engine.explain.wording import Wording

MOST_RULES_TOLD = 5
MOST_MATCHES_TOLD = 3


class Narrator:
    """It explains each attribute only once. `tracer` is called when an account is first needed."""

    def __init__(self, tracer: Callable[[], Tracer], words: Wording) -> None:
        self._tracer, self._words = tracer, words
        self._say = words.say
        self._told: set[str] = set()

    def tell(self, story: Story) -> list[Sentence]:
        """Explains the asides with an explicit stack, since chains can be too long for recursion."""
        sentences, stories = [], [story]
        while stories:
            for item in stories[-1]:
                if isinstance(item, Sentence):
                    sentences.append(item)
                elif item.attribute not in self._told:
                    stories.append(self.story(item.attribute, item.depth))
                    break
            else:
                stories.pop()
        return sentences

    def story(self, name: str, depth: int) -> Story:
        """Nothing for an input, or for another name of something that is told already."""
        account = self._tracer().account(name)
        own = account and (account if isinstance(account, Aggregated) else account.settled).attribute
        is_new = own not in self._told
        self._told |= {name, own or name}
        if account is None or not is_new:
            return iter(())
        if isinstance(account, Aggregated):
            return tell_aggregate(account, depth, self._words)
        return self._why(account, depth)

    def ranking(self) -> Ranking:
        return ranking(self._tracer().run)

    def outcome(self, name: str) -> str:
        return outcome_of(self._of(name).settled, self._words)

    def factors(self, name: str) -> Iterator[Factor]:
        return factors_of(self._of(name), self._tracer().is_concluded, self._words)

    def _of(self, name: str) -> Account:
        account = self._tracer().account(name)
        assert isinstance(account, Account)
        return account

    def _why(self, account: Account, depth: int) -> Story:
        weighed, settled = account
        fired = [event for event in weighed if isinstance(event, Fired)]
        if settled.votes:
            yield from tell_vote(settled, weighed, depth, self._words)
            for event in fired[1:]:
                yield from self._fired(event, settled, depth + 1, updated=True)
            yield from self._some(
                [e for e in weighed if isinstance(e, Lost) and e.reason == "priority"], depth + 1, False
            )
            return
        is_open_list, is_aside = settled.outcome == "undecided" and settled.strategy == "all", depth > 0
        # These members are certain, whatever else the list comes to hold.
        certain = [
            event for event in weighed if is_open_list and isinstance(event, Lost) and event.role == "rule"
        ]
        yield from self._acts(certain, settled, depth)
        alone = len(fired) == 1 and fired[0].role != "update" and settled.strategy not in ("sum", "new")
        if not alone:
            if settled.outcome == "given" and depth:
                return
            yield Sentence(depth, self._outcome(settled), settled)
            depth += 1
        yield from self._acts(fired, settled, depth)
        depth += alone
        if settled.outcome == "undecided":
            yield from self._some(
                [e for e in weighed if isinstance(e, InDoubt) and e.blocks],
                depth,
                asides=not (is_aside and certain),
            )
            return
        lost = [event for event in weighed if isinstance(event, Lost) and event.role == "rule"]
        if settled.strategy == "nearest":
            rivals = [event for event in lost if event.value != settled.value and event.distance is not None]
            lost = sorted(rivals, key=lambda event: event.distance or 0)[:1]
        # A rule's other matches would only repeat it.
        told = {event.rule for event in fired if event.items or event.rows}
        lost = list({event.rule: event for event in reversed(lost) if event.rule not in told}.values())[::-1]
        yield from self._some(
            sorted(lost, key=lambda event: event.value == settled.value), depth, asides=False
        )
        if settled.outcome != "given" and not any(event.role == "rule" for event in fired):
            failed = [event for event in weighed if isinstance(event, Failed) and event.role == "rule"]
            yield from self._some(failed, depth, asides=True, demanded=False)

    def _acts(self, fired: Sequence[Weighed], settled: Settled, depth: int) -> Story:
        """Of a rule with many matches, it tells the largest and counts the rest."""
        ranked = sorted(fired, key=lambda event: -abs(event.value)) if settled.strategy == "sum" else fired
        turns: Counter[str] = Counter()
        untold = set()
        for event in ranked:
            turns[event.rule] += 1
            if turns[event.rule] > MOST_MATCHES_TOLD:
                untold.add(id(event))
        for event in fired:
            if id(event) not in untold:
                yield from self._fired(event, settled, depth, updated=fired[-1].role == "update")
        for rule, count in turns.items():
            if count > MOST_MATCHES_TOLD:
                yield Sentence(
                    depth, self._say("more matches", self._words.rule(rule), count - MOST_MATCHES_TOLD)
                )

    def why_not(self, name: str, value: Any) -> Story:
        (weighed, settled), words = self._of(name), self._words
        if settled.strategy == "new":
            yield Sentence(0, self._outcome(settled), settled)
            yield from self._some([e for e in weighed if isinstance(e, (Failed, InDoubt))], 1, asides=True)
            return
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
        able = [
            event
            for event in weighed
            if _has(event.value, value) or event.formula or event.value is None or settled.strategy == "sum"
        ]
        if not able:
            yield Sentence(1, self._say("no such rule", claim))
        if settled.votes:
            yield from tell_vote(settled, weighed, 1, words)
            yield from self._some([e for e in able if isinstance(e, (Failed, InDoubt))], 1, asides=True)
            return
        weighed = [
            event
            for _, own in groupby(weighed, lambda each: each.rule)
            for event in islice(own, MOST_MATCHES_TOLD)
        ]
        # The updates after it changed the value that this rule gave.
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
        if settled.strategy == "new":
            return self._say("result", self._say("made", name, settled.value))
        if settled.outcome == "none":
            return self._say("unraised" if settled.value is False else "none", name)
        return self._say("given" if settled.outcome == "given" else "result", words.fact(name, settled.value))

    def _fired(self, event: Weighed, settled: Settled, depth: int, updated: bool) -> Story:
        words, name = self._words, event.attribute
        if isinstance(event, Fired) and event.before is not None:
            claim = self._say("goes", name, words.value(event.before), words.value(event.value))
        elif settled.strategy == "new":
            claim = self._say("new item", name, words.value(event.value))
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
            alone = not any(other.role == "rule" for other in self._of(name).weighed)
            text = self._say(
                "by default" if event.role == "default" and not alone else "by rule",
                words.rule_in(event),
                claim,
            )
            yield Sentence(
                depth,
                self._say("because", text, words.tests(event.tests, False)) if event.tests else text,
                event,
            )
        if event.because:
            yield Sentence(depth + 1, self._say("reason", event.because))
        if event.confidence is not None:
            share = words.percent(event.confidence)
            yield Sentence(depth + 1, self._say("confidence", share))
        is_copy = len(event.seen) == 1 and (event.formula or "") in next(iter(event.seen))
        if event.formula and not (
            is_copy and (event.rows or isinstance(self._tracer().account(next(iter(event.seen))), Aggregated))
        ):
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

    def _some(self, events: Sequence[Weighed], depth: int, asides: bool, demanded: bool = True) -> Story:
        count = MOST_RULES_TOLD if len(events) > MOST_RULES_TOLD + 1 else len(events)
        for event in events[:count]:
            agreeing = _has(self._of(event.attribute).settled.value, event.value)
            yield from self._rule(event, depth, asides, agreeing, demanded)
        if len(events) > count:
            yield Sentence(depth, self._say("more rules", len(events) - count))

    def _rule(self, event: Weighed, depth: int, asides: bool, agreeing: bool, demanded: bool = True) -> Story:
        words = self._words
        if isinstance(event, Failed) and event.unmatched:
            lists, condition = event.unmatched
            text = self._say("unmatched" if condition else "no items", words.join(lists), condition)
            yield Sentence(
                depth,
                self._say(
                    "failed",
                    words.rule(event.rule),
                    self._say("where", text, words.facts(event.seen)) if event.seen else text,
                ),
                event,
            )
        elif not isinstance(event, (Lost, Voted)):
            phrase = "failed" if isinstance(event, Failed) else "in doubt"
            yield Sentence(
                depth, self._say(phrase, words.rule_in(event), words.tests(event.tests, demanded)), event
            )
            yield from self._behind(event, depth + 1, asides)
        elif agreeing or isinstance(event, Voted):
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
