"""What an undecided attribute waits for, as conditions that any back end can work out."""

from __future__ import annotations

from collections import defaultdict
from copy import copy
from typing import Literal, NamedTuple

from ruleengine.core import make
from ruleengine.core.conditions import Cell, Verdict
from ruleengine.core.make import all_of, any_of, unless
from ruleengine.core.nodes import FALSE, Condition, Frame
from ruleengine.core.reader import Contender, Reader, Way
from ruleengine.plan import model, walks

_MOST_REPEATS = 8


class Cause(NamedTuple):
    """An `input` that lacks a value, another `undecided` attribute, or a rule whose `arithmetic` is undefined."""

    kind: Literal["input", "undecided", "arithmetic"]
    name: str
    # Its condition is for each row of `over`, inside the undecided attribute's own frames.
    over: tuple[Frame, ...] = ()
    # For an attribute of items, the frame that is on the item.
    at: Frame | None = None


def _lacks_input(cell: Cell) -> Condition:
    """When a slot lacks an input. The maximum of no items lacks none: it counts as undefined arithmetic."""
    return unless(make.missing(cell.value), cell.absent if cell.blame else FALSE)


class Blame:
    """Gathers the causes of one attribute."""

    def __init__(self) -> None:
        self._slots: dict[tuple[Cause, Cell], list[Condition]] = defaultdict(list)
        self._rules: dict[Cause, list[Condition]] = defaultdict(list)
        self._over: tuple[Frame, ...] = ()

    def inside(self, over: tuple[Frame, ...]) -> Blame:
        """The same, for conditions about each row of these frames."""
        inner = copy(self)
        inner._over = (*self._over, *over)
        return inner

    def slot(self, reader: Reader, slot: int, when: Condition) -> None:
        """Notes the slot as a cause, where it lacks a value and `when` is true."""
        cell = reader.cells[slot]
        if when is FALSE or not cell.value.nullable:
            return
        if cell.blame:
            cell.blame(self, when)
        else:
            real, at = reader.source(slot)
            self._slots[Cause("input", reader.plan.slots[real].name, self._over, at), cell].append(when)

    def rule(self, name: str, when: Condition) -> None:
        self._rules[Cause("arithmetic", name, self._over)].append(when)

    def pending_lists(self, way: Way, when: Condition) -> None:
        for reader, slot in way.pending:
            self.slot(reader, slot, all_of(when, way.applies))

    def contender(self, contender: Contender, blocks: Condition) -> None:
        """What keeps a rule in doubt, or keeps its value from being worked out, where it blocks a decision."""
        for part in contender.parts:
            self.contender(part, blocks)
        if blocks is FALSE or contender.parts:
            return
        branch, reader, inner = contender.branch, contender.reader, self
        if branch.over and contender.way:
            inner, blocks = (
                self.inside(contender.over),
                all_of(blocks, any_of(contender.in_doubt, contender.unworkable)),
            )
            inner.pending_lists(contender.way, blocks)
        verdict = None if contender.way else Verdict(contender.holds, contender.may_hold)
        inner.condition(reader, branch.name, branch.condition, blocks, verdict)
        if not isinstance(branch.value, model.Constant):
            inner.operands(reader, branch.name, branch.value, blocks, contender.unworkable)

    def condition(
        self,
        reader: Reader,
        rule: str,
        condition: model.Condition,
        matters: Condition,
        verdict: Verdict | None = None,
    ) -> None:
        """A test matters where it is in doubt, and so is every AND and OR above it."""
        verdict = verdict or reader.verdict(condition)
        if verdict.holds is verdict.may_hold:
            return
        if isinstance(condition, (model.All, model.AnyOf)):
            matters = all_of(matters, verdict.in_doubt)
            if len(condition.parts) > _MOST_REPEATS:
                matters = reader.flag(f"{rule} in doubt", matters)
            for part in condition.parts:
                self.condition(reader, rule, part, matters)
        elif self._doubted_only_if_pending(reader, condition):
            self.slot(reader, walks.slots_in(condition)[0], matters)
        else:
            doubt = verdict.in_doubt
            self.operands(reader, rule, condition, all_of(matters, doubt), doubt)

    @staticmethod
    def _doubted_only_if_pending(reader: Reader, test: model.Test) -> bool:
        if not (isinstance(test, model.Member) or walks.threshold(test)):
            return False
        cell = reader.cells[walks.slots_in(test)[0]]
        return cell.absent is FALSE and not cell.value.is_list

    def operands(
        self,
        reader: Reader,
        rule: str,
        node: model.Test | model.Expression,
        matters: Condition,
        undefined: Condition,
    ) -> None:
        needed = reader.needed(node)
        for slot, when in needed:
            self.slot(reader, slot, all_of(matters, when))
        lacking = any_of(*(all_of(when, _lacks_input(reader.cells[slot])) for slot, when in needed))
        self.rule(rule, unless(all_of(matters, undefined), lacking))

    def causes(self) -> dict[Cause, Condition]:
        found: dict[Cause, list[Condition]] = defaultdict(list)
        for (cause, cell), whens in self._slots.items():
            matters = any_of(*whens)
            found[cause].append(all_of(unless(make.missing(cell.value), cell.undecided), matters))
            found[cause._replace(kind="undecided")].append(all_of(cell.undecided, matters))
        found.update(self._rules)
        return {cause: when for cause, whens in found.items() if (when := any_of(*whens)) is not FALSE}
