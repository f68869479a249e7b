"""A plan compiled for records."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ruleengine.engine.conversion import apparent_kind, kind_for
from ruleengine.engine.faults import contradiction
from ruleengine.engine.record.cycles import Loop
from ruleengine.engine.record.index import Block, Index, Piece
from ruleengine.engine.record.lack import Lack
from ruleengine.engine.record.layout import Layouts
from ruleengine.engine.record.option import Option, Run
from ruleengine.engine.record.stages import Choose, Stage, Update
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.parser import collector_paused
from ruleengine.language.values import Kind, shown
from ruleengine.plan.build import plan_of
from ruleengine.plan.model import Attribute, Cycle, Plan

MOST_VARIANTS = 64


class Program:
    @collector_paused()
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._variants: dict[tuple[Kind, ...], Program] = {}
        self._default_kinds = tuple(plan.slots[group.slots[0]].kind for group in plan.open_groups)
        index = Index(plan.slots)
        stages: list[tuple[Stage, Attribute]] = []
        for step in plan.steps:
            if isinstance(step, Cycle):
                stages.append((Loop(plan, step, index), step.attributes[0]))
                continue
            stages.append((Choose(plan, step, index), step.attribute))
            if step.updates:
                stages.append((Update(plan, step, index), step.attribute))
        index.finish()
        self._first = stages[0][0].pieces[0] if stages else Piece(Block(), opens_block=True)
        self.layouts = Layouts(plan, self._first)
        self._stages = [stage for stage, _ in stages]
        self._unpacked_stages = [self._unpacked(stage, attribute) for stage, attribute in stages]

    def _unpacked(self, stage: Stage, attribute: Attribute) -> tuple[Any, ...]:
        """All that the loop in `run` needs of a stage, so that it looks up no attribute."""
        piece = stage.pieces[0]
        block = piece.block
        outright: dict[int, Option] = {}
        for bit in range(piece.mask.bit_length() - piece.mask.bit_count(), piece.mask.bit_length()):
            if stage.first_wins and block.exact[bit]:
                outright[bit + 1] = block.options[bit]
        # The first piece is sifted as the slots are filled.
        later = piece is not self._first
        opens_block, sift = later and piece.opens_block, piece.sift if later and piece.new_slots else None
        return opens_block, sift, piece.mask, outright.get, attribute.slot, attribute.name, stage.settle

    def for_facts(self, facts: dict[Any, Any]) -> Program:
        """The program for the kinds that these facts give to attributes whose use leaves them open."""
        apparent = {
            attribute.slot: Kind.NUMBER
            if type(facts[key]) is float and facts[key] == facts[key]
            else apparent_kind(facts[key])
            for key, attribute in self.layouts.matched(facts).items()
            if attribute.open_kind
        }
        kinds = tuple(
            [kind_for(group, set(map(apparent.get, group.slots))) for group in self.plan.open_groups]
        )
        if kinds == self._default_kinds:
            return self
        variant = self._variants.get(kinds)
        if variant is None:
            if len(self._variants) >= MOST_VARIANTS:
                self._variants.clear()
            variant = self._variants[kinds] = Program(plan_with_kinds(self.plan, kinds, set(apparent)))
        return variant

    def run(self, facts: dict[Any, Any]) -> Run:
        run = Run()
        run.facts = facts
        values, alive = self.layouts.fill_and_sift(facts)
        run.values = values
        run.fired = fired = []
        run.conclusions = conclusions = {}
        unsure = 0
        if not alive:
            alive, unsure = self._first.sift(values)
        for opens_block, sift, mask, outright, slot, name, settle in self._unpacked_stages:
            if opens_block:
                alive, unsure = -1, 0
            if sift:
                alive, unsure = sift(values, alive, unsure)
            hits = alive & mask
            best = hits & -hits
            winner = outright(best.bit_length())
            if not winner or best & unsure or values[slot] is not None:
                settle(run, hits, unsure)
            elif winner.constant is not None:
                values[slot] = winner.constant
                conclusions[name] = winner.shown
                fired.append(winner)
            elif (value := winner.value(values)) is not None:
                values[slot] = value
                conclusions[name] = shown(winner.branch.kind, value)
                fired.append(winner)
            else:
                settle(run, hits, unsure)
        if run.expected:
            self._check_given(run.expected, values)
        return run

    def replay(self, run: Run) -> Iterator[Stage]:
        """Takes a run through the stages one by one, and gives each when it has acted."""
        run.values, run.fired, run.conclusions = self.layouts.fill(run.facts), [], {}
        alive = unsure = 0
        for stage in self._stages:
            piece = stage.pieces[0]
            alive, unsure = piece.sift(run.values, *(() if piece.opens_block else (alive, unsure)))
            stage.settle(run, alive, unsure)
            yield stage

    def _check_given(self, expected: dict[int, Any], values: list[Any]) -> None:
        for slot, given in expected.items():
            attribute, final = self.plan.slots[slot], values[slot]
            if not isinstance(final, Lack) and not agree(given, final):
                raise contradiction(
                    self.plan, attribute, shown(attribute.kind, given), shown(attribute.kind, final)
                )


def agree(given: Any, concluded: Any) -> bool:
    return set(given) == set(concluded) if isinstance(given, tuple) else bool(given == concluded)


def plan_with_kinds(plan: Plan, kinds: Iterable[Kind], given_slots: set[int]) -> Plan:
    """The plan again, with these kinds for those of its open groups that have a given attribute."""
    named = {
        plan.slots[group.slots[0]].name: kind
        for group, kind in zip(plan.open_groups, kinds, strict=True)
        if given_slots.intersection(group.slots)
    }
    return plan_of(plan.rules, named)


def as_facts(given: Any, basket: bool) -> dict[Any, Any]:
    """A dictionary of its own for a mapping, a dataclass, a pydantic model or, for baskets, a list of items."""
    if isinstance(given, Mapping) or hasattr(given, "keys"):
        return dict(given)
    if dataclasses.is_dataclass(given) and not isinstance(given, type):
        return {field.name: getattr(given, field.name) for field in dataclasses.fields(given)}
    if hasattr(given, "model_dump"):
        return dict(given.model_dump())
    if hasattr(given, "_asdict"):
        return dict(given._asdict())
    if basket and isinstance(given, Iterable) and not isinstance(given, (str, bytes)):
        return dict.fromkeys(map(str, given), True)
    forms = "a list of items, or a mapping" if basket else "a mapping, a dataclass or a pydantic model"
    raise RuleError(f"facts must be {forms}, not {type(given).__name__}", hint="a table goes to run_table")
