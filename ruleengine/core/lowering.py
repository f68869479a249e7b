"""Lowers a whole plan to the core."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from ruleengine.core import make, nodes
from ruleengine.core.aggregates import derive
from ruleengine.core.causes import Cause
from ruleengine.core.clocks import mixes_offsets
from ruleengine.core.conditions import Cell, null_of
from ruleengine.core.cycles import SettledCycle
from ruleengine.core.nodes import Condition, Value
from ruleengine.core.probabilities import probabilities
from ruleengine.core.reader import Reader, Shared
from ruleengine.core.settled import Fault, Firing, Refusal, Settled, cell_of
from ruleengine.core.steps import SettledStep
from ruleengine.language.ast import Strategy
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import msg
from ruleengine.language.parser import collector_paused
from ruleengine.language.values import Kind
from ruleengine.plan.classes import classes_of
from ruleengine.plan.model import Attribute, Cycle, Given, Instants, ItemList, NewItem, Plan, Scalar

# A slot counts as `complete` only if its numbers are no larger than this.
LARGEST_PLAIN_NUMBER = 2.0**53


class Reported(NamedTuple):
    """An attribute's value; or a list, with a frame for its items and what is reported of each."""

    attribute: Attribute
    value: Value | None
    frame: nodes.Frame | None = None
    fields: Sequence[Reported] = ()


class Core:
    """A plan's meaning. Ask `graph.schedule` what to work out for the nodes that you want.

    It may assume that the slots in `complete` are always given, and that those in `never_given` never are.
    Much of the graph then folds away.
    """

    @collector_paused()
    def __init__(self, plan: Plan, complete: Collection[int] = (), never_given: Collection[int] = ()) -> None:
        self.plan = plan
        # By slot: what later rules read, and what is reported, in the order of settling.
        self.cells: dict[int, Cell] = {}
        self.conclusions: dict[int, Value] = {}
        self.step_of: dict[int, Settled] = {}
        self.shared = Shared(partial(derive, self.step_of))
        self.lists = self.shared.lists
        for items in plan.lists:
            self._add_list(items)
        # The definition of each input.
        self.inputs: list[nodes.Definition] = []
        self.reader = self.new_reader()
        self.given = {
            each.slot: null_of(each) if not each.is_givable or each.slot in never_given
            else self._input(each, each.slot in complete)
            for each in plan.attributes
        }  # fmt: skip
        for attribute in plan.attributes:
            if attribute.given is Given.INPUT:
                reader = self.reader.about(attribute.item)
                self.cells[attribute.slot] = cell_of(reader, attribute, self.given[attribute.slot])
            elif attribute.items and attribute.items.columns is not None:
                self.cells[attribute.slot] = Cell(make.number(attribute.items.rows))
        counts_depth = any(step.strategy is Strategy.RECENCY for step in plan.steps)
        self.steps: list[Settled] = []
        for step in plan.steps:
            settled = (
                SettledCycle(self.reader, step, self.given, counts_depth)
                if isinstance(step, Cycle)
                else SettledStep(self.reader, step, self.given[step.attribute.slot], counts_depth)
            )
            self.steps.append(settled)
            self.cells.update({slot: self.as_read(slot, cell) for slot, cell in settled.cells.items()})
            self.conclusions.update(settled.conclusions)
            self.step_of.update(dict.fromkeys(settled.conclusions, settled))
            if isinstance(settled, SettledStep) and settled.step.attribute.items:
                self._make_items(settled)
        self._causes: dict[int, dict[Cause, Condition]] = {}
        self._probabilities: dict[int, dict[Scalar, Value]] = {}

    def new_reader(self) -> Reader:
        return Reader(self.plan, self.cells, self.shared)

    def as_read(self, slot: int, cell: Cell) -> Cell:
        """What later steps read for a settled slot. Proofs override it, to share a cell between two plans."""
        return cell

    def _add_list(self, items: ItemList) -> None:
        attribute = items.attribute
        source: nodes.Items = nodes.NewItems(attribute) if items.made else nodes.GivenItems(attribute)
        if items.columns is not None:
            numeric = {slot for slot in items.columns if self.plan.slots[slot].numeric}
            source = nodes.TableRows(attribute, items.rows, items.columns, numeric)
        source.frame = nodes.Frame(items.names[0].name, source, self.frame_of(attribute))
        self.lists[items] = source

    def _make_items(self, settled: SettledStep) -> None:
        """The step counts the new items. While that count is undecided, the list is empty."""
        attribute, creations = settled.step.attribute, []
        for each in settled.contenders:
            new, slots = each.branch.value, self.plan.slots
            assert isinstance(new, NewItem)
            values = {
                slot: each.reader.concluded(slot, part, slots[slot].kind)
                for slot, part in zip(new.slots, new.parts, strict=True)
            }
            condition = make.all_of(make.present(settled.resolved), each.holds)
            if condition is not nodes.FALSE:
                creations.append(nodes.Creation(condition, values, each.over, each.branch))
        made = attribute.items and self.lists[attribute.items]
        assert isinstance(made, nodes.NewItems)
        made.creations = tuple(creations)

    def _input(self, attribute: Attribute, complete: bool) -> Value:
        size = LARGEST_PLAIN_NUMBER if complete or attribute.kind is not Kind.NUMBER else float("inf")
        size = min(size, max(map(abs, attribute.bounds))) if attribute.bounds else size
        nullable = not (complete or attribute.required)
        if attribute.owner and attribute.owner.columns is not None:
            cells = attribute.owner.columns[attribute.slot]
            nullable = None in cells
            size = max(map(abs, filter(None, cells)), default=0.0) if attribute.numeric else size  # type: ignore[arg-type]
        elif attribute.owner and attribute.owner.made:
            nullable, size = True, float("inf")
        given = nodes.Input(
            attribute, kind=attribute.kind, is_list=attribute.is_list, nullable=nullable, size=size
        )
        self.inputs.append(nodes.Definition(attribute.name, given, self.frame_of(attribute)))
        read = nodes.Read(self.inputs[-1], self.frame_of(attribute), **make.type_of(given))
        if self.plan.basket and attribute.given is not Given.INPUT:  # Absent and false are the same.
            return self.reader.named(f"{attribute.name} given", make.only_if(make.among(read, (True,)), read))
        return read

    @cached_property
    def report(self) -> list[Reported]:
        """The conclusions as callers get them. A null is left out, and so is a list with no items."""
        fields: dict[ItemList | None, list[Reported]] = {None: []}

        def entries(owner: ItemList | None) -> list[Reported]:
            if owner and owner not in fields:
                given = self.plan.givable(owner) if owner.made else []
                fields[owner] = [Reported(each, self.cells[each.slot].value) for each in given]
                entries(owner.attribute.owner).append(
                    Reported(owner.attribute, None, self.lists[owner].frame, fields[owner])
                )
            return fields[owner]

        for slot, value in self.conclusions.items():
            attribute = self.plan.slots[slot]
            if attribute.items:
                entries(attribute.items)
            elif not (attribute.owner and attribute.owner.made and attribute.is_givable):
                entries(attribute.owner).append(Reported(attribute, value))
        return fields[None]

    @cached_property
    def outputs(self) -> list[nodes.Node]:
        """What every run works out."""

        def reported(entries: Sequence[Reported]) -> Iterator[nodes.Node]:
            for entry in entries:
                yield entry.value or nodes.Exists(entry.frame.chain if entry.frame else (), nodes.TRUE)
                yield from reported(entry.fields)

        return [*reported(self.report), *(fault.condition for fault in self.faults)]

    @cached_property
    def undecided(self) -> dict[Attribute, Condition]:
        """For each attribute that can be undecided, when it is."""
        found: dict[Attribute, Condition] = {}
        for attribute in map(self.plan.slots.__getitem__, self.conclusions):
            # While a list is pending, it stands for whatever is concluded about its items.
            lists = (frame.items.attribute for frame in self.chain_of(attribute))
            found |= {each: self.cells[each.slot].pending for each in lists}
            found[attribute] = self.cells[attribute.slot].undecided
        return {attribute: when for attribute, when in found.items() if when is not nodes.FALSE}

    def chain_of(self, attribute: Attribute) -> tuple[nodes.Frame, ...]:
        """The frames to go through to reach each item that has the attribute."""
        return self.lists[attribute.owner].frame.chain if attribute.owner else ()

    def frame_of(self, attribute: Attribute) -> nodes.Frame | None:
        return self.lists[attribute.owner].frame if attribute.owner else None

    @cached_property
    def faults(self) -> list[Fault]:
        """The first whose condition is true makes the run an error."""
        found = [
            *map(self._mixed_offsets, self.plan.instants),
            *(fault for each in self.steps for fault in each.faults),
        ]
        return [fault for fault in found if fault.condition is not nodes.FALSE]

    def _mixed_offsets(self, group: Instants) -> Refusal:
        members = [self.plan.slots[slot] for slot in group.slots]
        instants = {self.given[each.slot]: self.chain_of(each) for each in members if not each.is_list}
        instants |= {make.constant(each, Kind.DATETIME): () for each in group.constants}
        names = ", ".join(dict.fromkeys(each.name for each in members if each.is_givable))
        hint = msg(
            "give an offset, such as +01:00 or Z, with all of them or with none; that includes those "
            "in the rules"
        )
        mixed = mixes_offsets(instants, plain_midnight=members[0].open_kind)
        return Refusal(
            mixed,
            (),
            msg("instants with and without an offset cannot be compared: {names}", names=names),
            hint,
        )

    @cached_property
    def firings(self) -> list[Firing]:
        return [firing for settled in self.steps for firing in settled.firings()]

    def causes(self, attribute: Attribute) -> dict[Cause, Condition]:
        if attribute.slot not in self.step_of:
            return {
                Cause("input", attribute.name, (), self.frame_of(attribute)): self.cells[
                    attribute.slot
                ].pending
            }
        if attribute.slot not in self._causes:
            with collector_paused():
                self._causes[attribute.slot] = self.step_of[attribute.slot].causes(attribute)
        return self._causes[attribute.slot]

    def concluded(self, name: str) -> Attribute:
        attribute, concluded = self.plan.find(name), self.plan.concluded
        if attribute is None or attribute.slot not in self.step_of:
            raise RuleError(
                msg("no rule concludes {name}", name=name),
                hint=did_you_mean(name, (a.name for a in concluded)),
            )
        return attribute

    def probabilities(self, attribute: Attribute) -> dict[Scalar, Value]:
        """By class."""
        settled = self.step_of[attribute.slot]
        if not isinstance(settled, SettledStep) or not classes_of(settled.step):
            hint = msg("probabilities are for an attribute that takes one of several constant values")
            raise RuleError(msg("{attribute} has no classes", attribute=attribute.name), hint=hint)
        if attribute.slot not in self._probabilities:
            self._probabilities[attribute.slot] = probabilities(settled)
        return self._probabilities[attribute.slot]
