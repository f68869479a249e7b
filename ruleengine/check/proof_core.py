"""Lowers a plan for proofs, without the shortcuts that only serve the engine."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from ruleengine.check.space import Space
from ruleengine.check.symbolic.logic import TRUE
from ruleengine.core import conditions as core
from ruleengine.core import make, nodes
from ruleengine.core.lowering import Core
from ruleengine.core.reader import Contender, Reader
from ruleengine.plan import model, walks
from ruleengine.plan.model import Branch, Plan


class ProofReader(Reader):
    """The contenders that are `ready` are not lowered again."""

    ready: Mapping[Branch, Contender] = {}
    # Seeking rivals for each value apart gives formulas that an edit to one rule mostly leaves as they are.
    most_values_apart = 6

    def risks(self, condition: model.Condition) -> list[nodes.Condition]:
        """Without the engine's bounds on arithmetic, which would only slow the solver."""
        if id(condition) not in self._risks_of:
            self._risks_of[id(condition)] = condition, self._find_risks(list(walks.tests_in(condition)))
        return self._risks_of[id(condition)][1]

    @cached_property
    def _risks_of(self) -> dict[int, tuple[model.Condition, list[nodes.Condition]]]:
        """By the condition's `id`, which is quicker to hash. The condition is kept so that its `id` is not reused."""
        return {}

    def _find_risks(self, tests: list[model.Test]) -> list[nodes.Condition]:
        computed = (test for test in tests if isinstance(test, model.Compare) and not walks.threshold(test))
        pending = (self.cells[slot].pending for test in tests for slot in walks.slots_in(test))
        return [*pending, *map(self._is_undefined, computed)]

    def _is_undefined(self, test: model.Compare) -> nodes.Condition:
        read = make.all_of(*(make.present(self.cells[slot].value) for slot in walks.slots_in(test)))
        return make.unless(read, make.all_of(*map(make.present, self.sides(test))))

    def contender(self, branch: Branch) -> Contender:
        return self.ready.get(branch) or super().contender(branch)


class ProofCore(Core):
    def __init__(self, space: Space, plan: Plan, assumed: Mapping[int, core.Cell]) -> None:
        self._assumed = assumed
        offers = {each.slot: offer for each in plan.attributes if (offer := space.offer(each))}
        complete = {slot for slot, offer in offers.items() if offer.present is TRUE}
        from_callers = {each.slot for each in plan.attributes if not each.owner or each.owner.is_given}
        super().__init__(plan, complete, never_given=from_callers - offers.keys())

    def new_reader(self) -> Reader:
        return ProofReader(self.plan, self.cells, self.shared)

    def as_read(self, slot: int, cell: core.Cell) -> core.Cell:
        return replace(self._assumed[slot], partial=cell.partial) if slot in self._assumed else cell
