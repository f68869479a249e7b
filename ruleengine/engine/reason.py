"""Why an attribute is undecided."""

from __future__ import annotations

from collections.abc import Iterable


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
        waits = [f"waits for {', '.join(self.inputs)}"] if self.inputs else []
        return "; ".join([*waits, *self[len(self.inputs) :]])
