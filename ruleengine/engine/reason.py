"""Why an attribute is undecided."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Generic, TypeVar

from ruleengine.core.causes import Cause
from ruleengine.language.messages import join_messages, msg
from ruleengine.plan.model import Attribute

Key = TypeVar("Key", bound=Hashable)


class Reason(tuple[str, ...]):
    """The inputs that an attribute waits for, then any undefined arithmetic."""

    inputs: tuple[str, ...]
    rules: tuple[str, ...]

    @classmethod
    def of(cls, inputs: Iterable[str], rules: Iterable[str]) -> Reason:
        inputs, rules = tuple(inputs), tuple(rules)
        reason = cls((*inputs, *(f"undefined arithmetic in rule {rule}" for rule in rules)))
        reason.inputs, reason.rules = inputs, rules
        return reason

    def __str__(self) -> str:
        waits = [msg("waits for {inputs}", inputs=", ".join(self.inputs))] if self.inputs else []
        undefined = [msg("undefined arithmetic in rule {rule}", rule=rule) for rule in self.rules]
        return join_messages("; ", [*waits, *undefined])


class Reasons(Generic[Key]):
    """`direct` gives the inputs, the rules and the other undecided attributes that one itself waits for."""

    def __init__(self, direct: Callable[[Key], tuple[Sequence[str], Sequence[str], Sequence[Key]]]) -> None:
        self._direct = direct
        self._found: dict[Key, Reason] = {}

    def of(self, start: Key) -> Reason:
        """Follows the causes through other undecided attributes, down to inputs and arithmetic."""
        if start not in self._found:
            inputs: dict[str, None] = {}
            rules: dict[str, None] = {}
            reached, waiting = {start}, [start]
            for each in waiting:
                known = self._found.get(each)
                own_inputs, own_rules, others = (
                    (known.inputs, known.rules, ()) if known else self._direct(each)
                )
                inputs.update(dict.fromkeys(own_inputs))
                rules.update(dict.fromkeys(own_rules))
                waiting += [other for other in dict.fromkeys(others) if other not in reached]
                reached.update(others)
            self._found[start] = Reason.of(inputs, rules)
        return self._found[start]


def reasons_from(causes: Mapping[Attribute, Sequence[Cause]]) -> dict[str, Reason]:
    """For rules without lists, given the causes of each undecided attribute."""
    direct: dict[str, tuple[list[str], list[str], list[str]]] = {}
    for attribute, own in causes.items():
        inputs, rules, others = direct[attribute.name] = [], [], []
        for cause in own:
            (inputs if cause.kind == "input" else rules if cause.kind == "arithmetic" else others).append(
                cause.name
            )
    reasons: Reasons[str] = Reasons(lambda name: direct.get(name, ((), (), ())))
    return {name: reasons.of(name) for name in direct}
