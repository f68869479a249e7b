"""What opens the explanation of a whole decision: its outcomes, and the few facts that decided the first."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from ruleengine.engine.explain.events import Aggregated, Fired, Settled, Voted, Weighed
from ruleengine.engine.explain.tracer import Account
from ruleengine.engine.explain.wording import Wording
from ruleengine.engine.record.run import Run
from ruleengine.language.values import Kind
from ruleengine.plan.model import Attribute

MOST_OUTCOMES = 4
MOST_REASONS = 4
Accounts = Callable[[str], Account | Aggregated | None]


@dataclass(frozen=True)
class Summary:
    """`outcomes` pairs names with their values in words, the main one first."""

    outcomes: tuple[tuple[str, str], ...]
    reasons: tuple[str, ...]


def by_importance(run: Run) -> tuple[list[Attribute], int]:
    """The case's attributes that have something to tell, and how many of the first are outcomes.

    A verdict is a class that no other class rests on. It leads, and then come the values that nothing rests on.
    """
    core, case = run.core, run.case
    told = [
        each
        for each in core.plan.concluded
        if not each.owner
        if case.value(core.conclusions[each.slot]) is not None or case.holds(core.cells[each.slot].undecided)
    ]

    def read_by(attributes: Sequence[Attribute]) -> set[int]:
        branches = (branch for each in attributes for branch in core.step_of[each.slot].step.branches)
        return {slot for branch in branches for slot in branch.needs if slot != branch.slot}

    classes = [each for each in told if each.kind is Kind.TEXT and not each.is_list and list(each.vocabulary)]
    read, behind_classes = read_by(core.plan.concluded), read_by(classes)
    verdicts = [each for each in classes if each.slot not in behind_classes]
    verdict = max(verdicts[::-1], key=lambda each: each.deepest, default=None)
    ranked = sorted(told, key=lambda each: (each is verdict, each.slot not in read, each.deepest))[::-1]
    return ranked, sum(each is verdict or each.slot not in read for each in told)


def summary(outcomes: Sequence[str], accounts: Accounts, words: Wording) -> Summary | None:
    found = (accounts(name) for name in outcomes[:MOST_OUTCOMES])
    settled = [each.settled for each in found if isinstance(each, Account)]
    if not settled:
        return None
    reasons = islice(_reasons(settled[0], accounts, words), MOST_REASONS)
    return Summary(
        tuple((each.attribute, _outcome(each, words)) for each in settled), tuple(dict.fromkeys(reasons))
    )


def _outcome(settled: Settled, words: Wording) -> str:
    if settled.outcome == "undecided":
        return words.say("awaits")
    if settled.probability is not None:
        return words.say("with probability", words.amount(settled.value), words.percent(settled.probability))
    return words.amount(settled.value)


def _reasons(main: Settled, accounts: Accounts, words: Wording) -> Iterator[str]:
    """Goes down from the outcome through the rules that fired, as far as those that test facts or figures."""
    if main.waits_for:
        yield words.say("needs", words.join(main.waits_for))
    names, passed = [main.attribute], {main.attribute}
    for name in names:
        account = accounts(name)
        assert isinstance(account, Account)
        for event in _deciding(account):
            deeper = [
                test
                for test in event.tests
                if isinstance(test.value, (str, bool, list)) and isinstance(accounts(test.subject), Account)
            ]
            facts = [test for test in event.tests if test not in deeper]
            names += [test.subject for test in deeper if test.subject not in passed]
            passed.update(names)
            if facts or event.because:
                tested = words.tests(facts or event.tests, demanded=False)
                yield ": ".join(filter(None, (event.because and event.because.rstrip("."), tested)))
            elif event.role == "default" and name == main.attribute:
                others = [
                    words.value(each.value)
                    for each in account.weighed
                    if each.value not in (None, main.value)
                ]
                if others:
                    yield words.say("no other", words.some(list(dict.fromkeys(others)), "or"))


def _deciding(account: Account) -> list[Weighed]:
    weighed, settled = account
    if settled.outcome == "undecided":
        # The members of an open list that are certain.
        return [event for event in weighed if settled.strategy == "all" and event.kind == "lost"]
    acted: list[Weighed] = [event for event in weighed if isinstance(event, (Fired, Voted))]
    return sorted(acted, key=lambda event: -(event.weight or 0))
