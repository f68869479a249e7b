"""A branch made ready to run, and the state of one run."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from ruleengine.engine.formulas import Formula
from ruleengine.engine.record.conditions import Verdict, blame, formula, verdict
from ruleengine.engine.record.lack import UNDECIDED, Culprit, Lack, is_undecided
from ruleengine.language.values import Kind, Tagged, shown
from ruleengine.plan.model import Attribute, Branch, Constant


class Option:
    """Its functions are made on first use, since the index settles most branches without them."""

    def __init__(self, branch: Branch, slots: Sequence[Attribute]) -> None:
        self.branch = branch
        self.slot = branch.slot
        self.default = branch.source.default
        self.priority = branch.priority
        self.constant = branch.value.value if isinstance(branch.value, Constant) else None
        self.shown = shown(branch.kind, self.constant)
        self._slots = slots

    @cached_property
    def verdict(self) -> Verdict:
        return verdict(self.branch.condition, self._slots)

    @cached_property
    def value(self) -> Formula:
        """Gives the value in its slot's spelling, or None if it cannot be worked out."""
        value, attribute = formula(self.branch.value), self._slots[self.slot]
        if self.constant is None and self.branch.kind is Kind.TEXT:
            return _then(value, attribute.vocabulary.spell)
        if attribute.kind is None and self.branch.kind in (Kind.DATE, Kind.BOOLEAN):
            # Among mixed kinds a date must not pass for a number, nor true for 1.
            return _then(value, lambda held: Tagged(self.branch.kind, held))
        return value

    def blame(self, values: list[Any]) -> list[Culprit]:
        return blame(self.branch, values, self._slots)


def _then(first: Formula, second: Formula) -> Formula:
    return lambda values: None if (value := first(values)) is None else second(value)


class Run:
    """Slots hold values or a `Lack`; that of a concluded attribute holds None until it is given or settled."""

    values: list[Any]
    fired: list[Option]
    conclusions: dict[str, Any]
    facts: dict[Any, Any]
    # Given values that what the rules conclude must equal.
    expected: dict[int, Any] | None = None
    _depths: dict[int, int] | None = None
    _depths_counted = 0

    def conclude(self, attribute: Attribute, value: Any) -> None:
        self.values[attribute.slot] = value
        self.conclusions[attribute.name] = shown(attribute.kind, value)

    def leave_undecided(self, attribute: Attribute, lack: Lack) -> None:
        self.values[attribute.slot] = lack
        if self.conclusions.pop(attribute.name, None) is not None:
            self.fired[:] = [option for option in self.fired if option.slot != attribute.slot]
            self._depths = None

    def depth(self, branch: Branch, slots: Sequence[Attribute] | None = None) -> int:
        """How deeply derived the deepest fact that a branch reads is; with `slots`, how deep it may yet be."""
        if self._depths is None:
            self._depths, self._depths_counted = {}, 0
        depths = self._depths
        for option in self.fired[self._depths_counted :]:
            own = depths.get(option.slot, 0)
            depths[option.slot] = max(
                own, 1 + max((depths.get(s, 0) for s in option.branch.reads if s != option.slot), default=0)
            )
        self._depths_counted = len(self.fired)
        return max(
            (
                slots[s].deepest if slots and is_undecided(self.values[s]) else depths.get(s, 0)
                for s in branch.reads
            ),
            default=0,
        )


def blocked_by(options: Sequence[Option], values: list[Any]) -> Lack:
    """An undecided value. The blame is worked out only if asked for, so `values` must not change."""
    return Lack(
        UNDECIDED.state,
        [option.branch for option in options],
        lambda: [culprit for option in options for culprit in option.blame(values)],
    )
