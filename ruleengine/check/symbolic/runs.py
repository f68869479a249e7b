"""A whole plan run on a space of inputs, and the ways in which two outcomes can differ."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import combinations

from ruleengine.check.symbolic.conditions import Cell, Entry, Reader
from ruleengine.check.symbolic.cycles import Loop
from ruleengine.check.symbolic.logic import FALSE, TRUE, Node
from ruleengine.check.symbolic.space import Items, Space
from ruleengine.check.symbolic.steps import Settled, Settler, given_cell
from ruleengine.check.symbolic.strategies import Chooser
from ruleengine.check.symbolic.values import COMPUTED, Values
from ruleengine.language.ast import Strategy
from ruleengine.plan.model import Branch, Cycle, Given, Plan, Step
from ruleengine.plan.strategies import STRATEGIES


class Runs:
    """Every run of a plan at once. Later steps read an `assumed` cell in place of the settled one."""

    def __init__(
        self, space: Space, plan: Plan, chooser: Chooser, assumed: Mapping[int, Cell] | None = None
    ) -> None:
        values = self.values = space.values
        self.plan, self.settler = plan, Settler(space, plan, chooser)
        inputs = (attribute for attribute in plan.attributes if attribute.given is Given.INPUT)
        self.cells = {each.slot: given_cell(values, each, space.offer(each)) for each in inputs}
        self.reader = Reader(values, plan.slots, self.cells)
        self.settled: dict[Step | Cycle, Settled] = {}
        self.step_of: dict[Branch, Step | Cycle] = {}
        self.entries: dict[Branch, Entry] = {}
        self.fired: dict[Branch, Node] = {}
        self._floors: dict[Branch, Node] = {}
        self.branches_of: dict[int, list[Branch]] = defaultdict(list)
        for step in plan.steps:
            if isinstance(step, Cycle):
                settled = Loop(self.settler, self.reader, step, {}).settle()
            else:
                settled = self.settler.settle(self.reader, step)
            self.settled[step] = settled
            self.cells |= {slot: (assumed or {}).get(slot, cell) for slot, cell in settled.cells.items()}
            self.entries |= settled.entries
            self.fired |= settled.fired
            self.step_of |= dict.fromkeys(step.branches, step)
        for branch in sorted(self.step_of, key=lambda branch: branch.position):
            self.branches_of[branch.rule].append(branch)
        self.refused = values.any(*(offer.refused for offer in map(space.offer, plan.attributes) if offer))
        self.fails = values.any(self.refused, *(settled.fails for settled in self.settled.values()))

    @property
    def aims(self) -> dict[Node, Node]:
        """When each branch fires, with when it holds."""
        return {self.fired[branch]: entry.holds for branch, entry in self.entries.items()}

    def rule_fired(self, rule: int) -> Node:
        return self.values.any(*(self.fired[branch] for branch in self.branches_of[rule]))

    def has_the_floor(self, branch: Branch) -> Node:
        """No rule that holds would keep this one from being heard."""
        if branch not in self._floors:
            step, clear = self.step_of[branch], TRUE
            self._floors |= dict.fromkeys(step.branches, TRUE)
            if isinstance(step, Step):
                in_turn = not STRATEGIES[step.strategy].pools and step.strategy is not Strategy.RECENCY
                for each in step.ordinary + step.defaults:
                    if in_turn or each.source.default:
                        self._floors[each] = clear
                    clear = self.values.unless(clear, self.entries[each].holds)
        return self._floors[branch]

    def readers(self, branch: Branch) -> list[Reader]:
        """One for each moment at which the branch is weighed."""
        step = self.step_of[branch]
        moments = self.settled[step].moments
        if isinstance(step, Step):
            if branch not in step.updates:
                return [self.reader]
            moments = [moments[step.updates.index(branch)]]
        return [Reader(self.values, self.plan.slots, self.cells | moment) for moment in moments]

    def rough(self, branch: Branch) -> str | None:
        return self.settled[self.step_of[branch]].rough


def value_changes(values: Values, old: Cell, new: Cell) -> Iterator[Node]:
    """Formulas that together say that the conclusion differs, the cheapest first."""
    yield values.differ(old.concluded, new.concluded)
    both = values.all(old.concluded, new.concluded)
    if not old.items and not new.items:
        computed = (old.value.shape | new.value.shape) & COMPUTED
        alike = values.same_leaf(old.value, new.value) if computed else FALSE
        yield values.unless(both, values.any(alike, values.same(old.value, new.value)))
    elif not old.items or not new.items:
        yield both
    elif old.items != new.items:
        for change in _list_changes(values, old.items, new.items):
            yield values.all(both, change)


def _list_changes(values: Values, old: Items, new: Items) -> Iterator[Node]:
    candidates = list(dict.fromkeys(value for _, value in (*old, *new)))
    first, second = (_occurrences(values, items, candidates) for items in (old, new))
    moved = [value for value in candidates if first[value] != second[value]]
    yield values.any(
        *(values.differ(values.any(*first[v].values()), values.any(*second[v].values())) for v in moved)
    )
    swaps = []
    changed = set(moved)
    pairs = (
        *combinations(moved, 2),
        *((one, other) for one in moved for other in candidates if other not in changed),
    )
    for one, other in pairs:
        values.clock.tick()
        orders = {_fixed_order(places[one], places[other]) for places in (first, second)}
        if None in orders or orders == {1, -1}:
            leads = (_leads(values, places[one], places[other]) for places in (first, second))
            swaps.append(values.differ(*leads))
    yield values.any(*swaps)


def _occurrences(values: Values, items: Items, candidates: list[Node]) -> dict[Node, dict[int, Node]]:
    """For each value: when it stands at each place of the list."""
    places: dict[Node, dict[int, Node]] = {value: {} for value in candidates}
    varying = [value for value in candidates if value.operation != "constant"]
    for place, (held, value) in enumerate(items):
        for candidate in (value, *varying) if value.operation == "constant" else candidates:
            if (there := values.all(held, values.same(value, candidate))) is not FALSE:
                places[candidate][place] = there
    return places


def _fixed_order(one: dict[int, Node], other: dict[int, Node]) -> int | None:
    """1 if the one always comes first, -1 if the other does, and 0 if they never meet."""
    if not one or not other:
        return 0
    return 1 if max(one) < min(other) else -1 if max(other) < min(one) else None


def _leads(values: Values, one: dict[int, Node], other: dict[int, Node]) -> Node:
    """Both are in the list, and the one comes first."""
    leads, other_seen = [], FALSE
    for place in sorted({*one, *other}):
        other_seen = values.any(other_seen, other.get(place, FALSE))
        leads.append(values.unless(one.get(place, FALSE), other_seen))
    return values.all(other_seen, values.any(*leads))
