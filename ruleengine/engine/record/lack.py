"""What a slot holds when it has no value, and what an undecided attribute waits for."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ruleengine.plan.model import Attribute, Branch, Empty


class Lack:
    """`state` is 0 for a value that is simply absent, 1 for a pending one and 2 for an undecided one."""

    __slots__ = ("blame", "blockers", "reason", "state")

    def __init__(
        self, state: int, blockers: Sequence[Branch] = (), blame: Callable[[], list[Culprit]] = list
    ) -> None:
        self.state = state
        self.blockers = blockers
        self.blame = blame
        self.reason: Reason | None = None


# A slot that lacks a value, or a branch whose arithmetic is undefined.
Culprit = tuple[int, Lack] | Branch
NULL, PENDING, UNDECIDED = Lack(0), Lack(1), Lack(2)
EMPTY_VALUE: dict[Empty, Any] = {Empty.NULL: NULL, Empty.PENDING: PENDING, Empty.FALSE: False, Empty.LIST: ()}


def is_undecided(value: object) -> bool:
    return isinstance(value, Lack) and value.state == UNDECIDED.state


class Reason(tuple[str, ...]):
    """Why an attribute is undecided: the inputs that it waits for, then any undefined arithmetic."""

    inputs: tuple[str, ...]
    rules: tuple[str, ...]

    @classmethod
    def of(cls, inputs: Iterable[str], rules: Iterable[str]) -> Reason:
        inputs, rules = tuple(inputs), tuple(rules)
        reason = cls((*inputs, *(f"undefined arithmetic in rule {rule}" for rule in rules)))
        reason.inputs, reason.rules = inputs, rules
        return reason

    def __str__(self) -> str:
        waits = [f"waits for {', '.join(self.inputs)}"] if self.inputs else []
        return "; ".join([*waits, *self[len(self.inputs) :]])


def reason_for(undecided: Lack, slots: Sequence[Attribute]) -> Reason:
    """Follows the blame through other undecided attributes, down to inputs and arithmetic."""
    if undecided.reason is None:
        inputs: dict[str, None] = {}
        rules: dict[str, None] = {}
        lacks, seen = [undecided], {undecided}
        for lack in lacks:
            if lack.reason is not None:
                inputs.update(dict.fromkeys(lack.reason.inputs))
                rules.update(dict.fromkeys(lack.reason.rules))
                continue
            for culprit in lack.blame():
                if isinstance(culprit, Branch):
                    rules[culprit.name] = None
                elif not is_undecided(culprit[1]):
                    inputs[slots[culprit[0]].name] = None
                elif culprit[1] not in seen:
                    seen.add(culprit[1])
                    lacks.append(culprit[1])
        undecided.reason = Reason.of(inputs, rules)
    return undecided.reason
