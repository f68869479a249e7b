"""Tells what many parts come to together: an aggregate's items, and the sides of a vote."""

from __future__ import annotations

from collections.abc import Sequence

from ruleengine.engine.explain.events import Aggregated, Fired, InDoubt, Lost, Settled, Voted, Weighed
from ruleengine.engine.explain.story import Aside, Sentence, Story
from ruleengine.engine.explain.wording import Wording
from ruleengine.language.arithmetic import FLOATS, add

MOST_PARTS_FOLLOWED = 2
MOST_VOTERS_TOLD = 6
MOST_SIDES_TOLD = 3


def tell_aggregate(event: Aggregated, depth: int, words: Wording) -> Story:
    name, say = event.attribute, words.say
    if event.undecided:
        yield Sentence(depth, say("undecided", name), event)
        yield from (Sentence(depth + 1, say("missing", each)) for each in event.pending_lists)
        yield from (Aside(depth + 1, each) for each in event.pending_lists)
    else:
        counted = (
            "breaking"
            if event.reduction == "all"
            else "meeting"
            if isinstance(event.value, bool)
            else "counted"
        )
        size = "no" if not event.count else "one" if event.count == 1 else "many"
        fact = say("valueless", name) if event.value is None else words.fact(name, event.value)
        yield Sentence(
            depth,
            f"{fact}: {say(f'{size} {counted}', event.over, event.count)}",
            event,
        )
    for place, part in enumerate(event.parts):
        lacking = [say("valueless", each) for each, value in part.seen.items() if value is None]
        details = lacking or ([words.value(part.value)] if part.value is not None else [])
        text = "; ".join([*details, *([words.tests(part.tests)] if part.tests else [])])
        label = words.match(part.items, part.rows)
        yield Sentence(depth + 1, ": ".join(filter(None, (label, text))))
        if place < MOST_PARTS_FOLLOWED:
            yield from (
                Aside(depth + 2, each)
                for each in (*part.seen, *(n for test in part.tests for n in test.seen))
            )
    more = event.count - len(event.parts)
    if more > 0 and not event.undecided and event.reduction not in ("min", "max"):
        text = (
            say("more items", more)
            if event.rest is None
            else say("more parts", more, words.value(event.rest))
        )
        yield Sentence(depth + 1, text)


def tell_vote(settled: Settled, weighed: Sequence[Weighed], depth: int, words: Wording) -> Story:
    """The probability, and then each side's total with its rules, the heaviest first."""
    say, claim = words.say, words.fact(settled.attribute, settled.votes[0][0])
    if settled.probability is not None:
        claim = say("with probability", claim, words.percent(settled.probability))
    yield Sentence(depth, say("by vote", claim), settled)
    voters = [
        event
        for event in weighed
        if event.role == "rule" and event.weight is not None
        if isinstance(event, (Fired, Voted))
        or (isinstance(event, Lost) and event.reason in ("vote", "order"))
    ]
    for value, total in settled.votes[:MOST_SIDES_TOLD]:
        yield Sentence(depth + 1, say("side", words.value(value), words.score(total)))
        own = sorted(
            (event for event in voters if event.value == value), key=lambda event: -abs(event.weight or 0)
        )
        count = MOST_VOTERS_TOLD if len(own) > MOST_VOTERS_TOLD + 1 else len(own)
        for event in own[:count]:
            text = say("weighs", words.rule(event.rule), words.score(event.weight or 0))
            yield Sentence(
                depth + 2,
                say("because", text, words.tests(event.tests)) if event.tests else say("always", text),
                event,
            )
            if event.because:
                yield Sentence(depth + 3, say("reason", event.because))
            yield from (Aside(depth + 3, name) for test in event.tests for name in test.seen)
        if rest := [event.weight or 0 for event in own[count:]]:
            yield Sentence(
                depth + 2, say("more voters", len(rest), words.score(add(FLOATS, rest, [False] * len(rest))))
            )
    if len(settled.votes) > MOST_SIDES_TOLD:
        yield Sentence(depth + 1, say("more sides", len(settled.votes) - MOST_SIDES_TOLD))
    if len(settled.votes) > 1 and settled.votes[0][1] == settled.votes[1][1]:
        first = next(event for event in voters if isinstance(event, Fired))
        yield Sentence(depth + 1, say("tie", words.rule(first.rule)))
    if doubtful := [words.rule(event.rule) for event in weighed if isinstance(event, InDoubt)]:
        yield Sentence(depth + 1, say("cannot tip", words.some(doubtful)))
