"""What opens the explanation of a whole decision: its outcomes, and the few facts that decided the first."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from ruleengine.core.lowering import Core
from ruleengine.core.make import any_of, present
from ruleengine.core.nodes import Condition
from ruleengine.engine.explain.events import Fired, Settled, Voted, Weighed
from ruleengine.engine.explain.tracer import Account
from ruleengine.engine.explain.wording import Wording
from ruleengine.engine.record.run import Run
from ruleengine.language.values import Kind
from ruleengine.plan.model import Attribute

MOST_OUTCOMES = 4
MOST_REASONS = 4


@dataclass(frozen=True)
class Summary:
    """`outcomes` pairs names with their values in words, the main one first."""

    outcomes: tuple[tuple[str, str], ...]
    reasons: tuple[str, ...]


class Ranking(NamedTuple):
    """The names of the case's attributes that have something to tell, and how many of the first are outcomes."""

    names: list[str]
    outcomes: int


class Factor(NamedTuple):
    """What one rule that fired adds to a summary. `deeper` are the conclusions that it tests."""

    text: str = ""
    deeper: Sequence[str] = ()
    # For a default that gives no reason: the values that other rules offer.
    rivals: Sequence[str] = ()
    # The rule's name, if it is an update.
    update: str | None = None
    # In place of a rule: the inputs that an undecided attribute waits for.
    needs: Sequence[str] = ()


def has_outcome(core: Core, attribute: Attribute) -> Condition:
    """When an attribute is concluded or undecided."""
    return any_of(present(core.conclusions[attribute.slot]), core.cells[attribute.slot].undecided)


def ranking(run: Run) -> Ranking:
    """The main outcome is a class that no other class rests on. After it come the values that nothing rests on."""
    core = run.core
    told = [
        each for each in core.plan.concluded if not each.owner and run.case.holds(has_outcome(core, each))
    ]

    def read_by(attributes: Sequence[Attribute]) -> set[int]:
        branches = (branch for each in attributes for branch in core.step_of[each.slot].step.branches)
        return {slot for branch in branches for slot in branch.needs if slot != branch.slot}

    classes = [each for each in told if each.kind is Kind.TEXT and not each.is_list and list(each.vocabulary)]
    read, behind_classes = read_by(core.plan.concluded), read_by(classes)
    verdicts = [each for each in classes if each.slot not in behind_classes]
    verdict = max(verdicts[::-1], key=lambda each: each.deepest, default=None)
    ranked = sorted(told, key=lambda each: (each is verdict, each.slot not in read, each.deepest))[::-1]
    outcomes = sum(each is verdict or each.slot not in read for each in told)
    return Ranking([each.name for each in ranked], outcomes)


def summary(
    names: Sequence[str],
    outcome: Callable[[str], str],
    factors: Callable[[str], Iterator[Factor]],
    words: Wording,
) -> Summary | None:
    if not names:
        return None
    reasons = dict.fromkeys(islice(_reasons(names[0], factors, words), MOST_REASONS))
    return Summary(tuple([(name, outcome(name)) for name in names[:MOST_OUTCOMES]]), tuple(reasons))


def outcome_of(settled: Settled, words: Wording) -> str:
    if settled.outcome == "undecided":
        return words.say("awaits")
    if settled.probability is not None:
        return words.say("with probability", words.amount(settled.value), words.percent(settled.probability))
    return words.amount(settled.value)


def _reasons(main: str, factors: Callable[[str], Iterator[Factor]], words: Wording) -> Iterator[str]:
    """Goes down from the outcome through the rules that fired, as far as those that test facts or figures."""
    names, passed = [main], {main}
    for name in names:
        for factor in factors(name):
            names += [each for each in factor.deeper if each not in passed]
            passed.update(factor.deeper)
            if factor.text:
                yield factor.text
            elif factor.needs and name == main:
                yield words.say("needs", words.join(factor.needs))
            elif factor.rivals and name == main:
                yield words.say("no other", words.some(list(dict.fromkeys(factor.rivals)), "or"))


def factors_of(account: Account, is_concluded: Callable[[str], bool], words: Wording) -> Iterator[Factor]:
    if account.settled.waits_for:
        yield Factor(needs=account.settled.waits_for)
    for event in _deciding(account):
        deeper = [
            test
            for test in event.tests
            if isinstance(test.value, (str, bool, list)) and is_concluded(test.subject)
        ]
        facts = [test for test in event.tests if test not in deeper]
        text, rivals = "", []
        if facts or event.because:
            tested = words.tests(facts or event.tests, demanded=False)
            text = ": ".join(filter(None, (event.because and event.because.rstrip("."), tested)))
        elif event.role == "default" and isinstance(event, Fired):
            offers = (each.value for each in account.weighed if each.role != "update")
            rivals = [words.value(each) for each in offers if each not in (None, event.value)]
        yield Factor(
            text, [test.subject for test in deeper], rivals, event.rule if event.role == "update" else None
        )


def _deciding(account: Account) -> list[Weighed]:
    weighed, settled = account
    if settled.outcome == "undecided":
        # The members of an open list that are certain.
        return [event for event in weighed if settled.strategy == "all" and event.kind == "lost"]
    acted: list[Weighed] = [event for event in weighed if isinstance(event, (Fired, Voted))]
    return sorted(acted, key=lambda event: -(event.weight or 0))
