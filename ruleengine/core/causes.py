"""What an undecided attribute waits for, as conditions that any back end can work out."""

from __future__ import annotations

from collections import defaultdict
from typing import Literal, NamedTuple

from ruleengine.core import make
from ruleengine.core.make import all_of, any_of, unless
from ruleengine.core.nodes import FALSE, Condition, Frame
from ruleengine.core.reader import Cell, Contender, Reader
from ruleengine.plan import model


class Cause(NamedTuple):
    """An `input` that lacks a value, another `undecided` attribute, or a rule whose `arithmetic` is undefined."""

    kind: Literal["input", "undecided", "arithmetic"]
    name: str
    # Its condition is for each row of `over`, inside the undecided attribute's own frames.
    over: tuple[Frame, ...] = ()
    # For an attribute of items, the frame that is on the item.
    at: Frame | None = None


class Blame:
    """Gathers the causes of one attribute."""

    def __init__(self) -> None:
        self._slots: dict[tuple[str, Cell], list[Condition]] = defaultdict(list)
        self._rules: dict[str, list[Condition]] = defaultdict(list)

    def slot(self, reader: Reader, slot: int, when: Condition) -> None:
        """The slot is to blame if it lacks a value and `when` is true."""
        cell = reader.cells[slot]
        if when is not FALSE and cell.value.nullable:
            self._slots[reader.plan.slots[slot].name, cell].append(when)

    def rule(self, contender: Contender, when: Condition) -> None:
        self._rules[contender.branch.name].append(when)

    def contender(self, contender: Contender, blocks: Condition) -> None:
        """What keeps a rule in doubt, or keeps its value from being worked out, where it blocks a decision."""
        if blocks is not FALSE:
            self._condition(contender, contender.branch.condition, blocks)
            self._operands(contender, contender.branch.value, blocks, contender.unworkable)

    def _condition(self, contender: Contender, condition: model.Condition, matters: Condition) -> None:
        """A test matters where it is in doubt, and so is every AND and OR above it."""
        doubt = contender.reader.verdict(condition).in_doubt
        if doubt is FALSE:
            return
        if isinstance(condition, (model.All, model.AnyOf)):
            matters = all_of(matters, doubt)
            for part in condition.parts:
                self._condition(contender, part, matters)
        elif self._doubted_only_if_pending(contender.reader, condition):
            self.slot(contender.reader, model.slots_in(condition)[0], matters)
        else:
            self._operands(contender, condition, all_of(matters, doubt), doubt)

    @staticmethod
    def _doubted_only_if_pending(reader: Reader, test: model.Test) -> bool:
        if not (isinstance(test, model.Member) or model.threshold(test)):
            return False
        cell = reader.cells[model.slots_in(test)[0]]
        return cell.absent is FALSE and not cell.value.is_list

    def _operands(
        self,
        contender: Contender,
        node: model.Test | model.Expression,
        matters: Condition,
        undefined: Condition,
    ) -> None:
        reader, slots = contender.reader, model.slots_in(node)
        for slot in slots:
            self.slot(reader, slot, matters)
        lacking = any_of(*(make.missing(reader.cells[slot].value) for slot in slots))
        self.rule(contender, unless(all_of(matters, undefined), lacking))

    def causes(self) -> dict[Cause, Condition]:
        found: dict[Cause, list[Condition]] = defaultdict(list)
        for (name, cell), whens in self._slots.items():
            matters = any_of(*whens)
            found[Cause("input", name)].append(
                all_of(unless(make.missing(cell.value), cell.undecided), matters)
            )
            found[Cause("undecided", name)].append(all_of(cell.undecided, matters))
        for name, whens in self._rules.items():
            found[Cause("arithmetic", name)] = whens
        return {cause: when for cause, whens in found.items() if (when := any_of(*whens)) is not FALSE}
