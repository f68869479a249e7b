"""Reads from the core's run what became of every rule, for each attribute when it is asked about."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

from ruleengine.core import make
from ruleengine.core.cycles import SettledCycle
from ruleengine.core.evaluation import Evaluation
from ruleengine.core.nodes import Condition, TableRows, Truth, Value
from ruleengine.core.reader import Reader
from ruleengine.core.steps import SettledStep
from ruleengine.engine.explain import events
from ruleengine.engine.explain.aggregates import aggregated
from ruleengine.engine.explain.events import Aggregated, Event, Weighed
from ruleengine.engine.explain.weighing import Weigher
from ruleengine.engine.record.run import Run, item_path, path_of
from ruleengine.language.values import shown
from ruleengine.plan import model
from ruleengine.plan.binding import items_read
from ruleengine.plan.classes import classes_of
from ruleengine.plan.model import Attribute


class Account(NamedTuple):
    """All that a run did for one attribute of the case, or of one item."""

    weighed: list[Weighed]
    settled: events.Settled


class Tracer:
    """Names attributes, and gives an account of what the run did for any that it has named."""

    def __init__(self, run: Run, brief: bool = False) -> None:
        self.run, self._core, self._case, self._brief = run, run.core, run.case, brief
        self._named: dict[str, Callable[[], Account | Aggregated | None]] = {
            each.name: partial(self._account, each, run.case)
            for each in run.core.plan.concluded
            if not each.owner
        }
        self._own = set(self._named)
        self._accounts: dict[str, Account | Aggregated | None] = {}
        self._cycles: dict[SettledCycle, list[Weighed]] = {}

    def account(self, name: str) -> Account | Aggregated | None:
        """None for an input."""
        if name not in self._accounts:
            self._accounts[name] = self._named[name]() if name in self._named else None
        return self._accounts[name]

    def is_concluded(self, name: str) -> bool:
        """Whether the name has an account of rules. For the case's own attributes, that is not worked out."""
        return name in self._own or isinstance(self.account(name), Account)

    def name_of(self, attribute: Attribute, view: Evaluation) -> str:
        return self.of(self._core.reader.about(attribute.item), view, attribute.slot)

    def of(self, reader: Reader, view: Evaluation, slot: int) -> str:
        slots = self._core.plan.slots
        attribute, hidden = slots[slot], slots[slot].stands_for
        if not attribute.owner and not hidden:
            return attribute.name
        frames = [reader.bound[item] for item in items_read(slots, slot)]
        if None in frames:
            return attribute.name
        if hidden is None or isinstance(hidden, model.Alias):
            real, at = reader.source(slot)
            assert at
            if isinstance(at.items, TableRows):
                return attribute.name
            attribute = slots[real if (updated := slots[real].snapshot_of) is None else updated]
            name = path_of(attribute, view, at)
            if attribute.slot in self._core.step_of:
                self._named.setdefault(name, partial(self._account, attribute, view.items[at]))
            return name
        holders = {frame.holder for frame in frames if frame}
        paths = [item_path(view, frame) for frame in frames if frame and frame not in holders]
        name = f"{attribute.name} [{', '.join(paths)}]" if paths else attribute.name
        if isinstance(hidden, model.Aggregate):
            self._named.setdefault(name, partial(aggregated, name, slot, reader, view, self))
        elif not isinstance(hidden, model.Position):
            self._named.setdefault(name, partial(self.account, self.of(reader, view, hidden.slot)))
        return name

    def replay(self) -> Iterator[Event]:
        core = self._core
        for attribute in core.plan.attributes:
            if (
                attribute.is_givable
                and not attribute.items
                and (not attribute.owner or attribute.owner.is_given)
            ):
                for view in self._case.rows(core.chain_of(attribute)):
                    if (value := view.seen(core.given[attribute.slot])) is not None:
                        yield events.Given(self.name_of(attribute, view), value)
        told: set[str] = set()
        for settled in core.steps:
            attributes = settled.step.attributes
            for view in self._case.rows(core.chain_of(attributes[0])):
                found = (self.account(self.name_of(each, view)) for each in attributes)
                accounts = [each for each in found if isinstance(each, Account)]
                weighed = self._cycles[settled] if isinstance(settled, SettledCycle) else accounts[0].weighed
                yield from self._aggregates_in(weighed, told) if core.plan.lists else ()
                yield from weighed
                yield from (each.settled for each in accounts)

    def weighings(self) -> Iterator[Weighed]:
        """As `replay`, but only for rules, and only for one of the items for which a step's rules went alike."""
        for settled in self._core.steps:
            views = list(self._case.rows(self._core.chain_of(settled.step.attributes[0])))
            if isinstance(settled, SettledStep) and len(views) > 1:
                conditions = _telling_apart(settled)
                views = list({tuple(map(view.holds, conditions)): view for view in views}.values())
            for view, attribute in product(views, settled.step.attributes):
                if isinstance(account := self.account(self.name_of(attribute, view)), Account):
                    yield from account.weighed

    def _aggregates_in(self, weighed: list[Weighed], told: set[str]) -> Iterator[Aggregated]:
        for event in weighed:
            for name in (*event.seen, *(name for test in event.tests for name in test.seen)):
                if name not in told and isinstance(found := self.account(name), Aggregated):
                    told.add(name)
                    yield found

    def _account(self, attribute: Attribute, view: Evaluation) -> Account:
        core, weigher = self._core, Weigher(self._core, view, self, self._brief)
        settled, name = core.step_of[attribute.slot], self.name_of(attribute, view)
        if isinstance(settled, SettledCycle):
            if settled not in self._cycles:
                self._cycles[settled] = weigher.cycle(settled)
            weighed = [event for event in self._cycles[settled] if event.attribute == name]
        else:
            assert isinstance(settled, SettledStep)
            weighed = weigher.step(settled)
        cell = core.cells[attribute.slot]
        strategy = "new" if attribute.items else settled.step.strategy.value
        if view.holds(cell.undecided):
            reason = self.run.reason(attribute, view)
            return Account(
                weighed, events.Settled(name, None, "undecided", strategy, reason.inputs, reason.rules)
            )
        value = view.seen(cell.value)
        if view.value(core.conclusions[attribute.slot]) is None:
            is_given = view.value(core.given[attribute.slot]) is not None
            return Account(weighed, events.Settled(name, value, "given" if is_given else "none", strategy))
        votes, probability = self._votes(settled, view) if isinstance(settled, SettledStep) else ((), None)
        return Account(
            weighed, events.Settled(name, value, "concluded", strategy, (), (), votes, probability)
        )

    def _votes(
        self, settled: SettledStep, view: Evaluation
    ) -> tuple[tuple[tuple[object, float], ...], float | None]:
        winner, attribute = view.value(settled.resolved), settled.step.attribute
        # The key of a computed candidate is its node, whose value may equal that of another candidate.
        totals = {
            view.value(key) if isinstance(key, Value) else key: total
            for key, node in settled.choice.totals.items()
            if winner is not None and (total := view.value(node)) is not None
        }
        ranked = sorted(totals, key=lambda value: (value != winner, -totals[value]))
        is_weighted = any("weight" in dict(branch.source.figures) for branch in settled.step.ordinary)
        by_class = (
            self._core.probabilities(attribute) if ranked and is_weighted and classes_of(settled.step) else {}
        )
        probability = view.value(by_class[winner]) if by_class and not view.holds(settled.updated) else None
        return tuple((shown(attribute.kind, value), totals[value]) for value in ranked), probability


def _telling_apart(settled: SettledStep) -> list[Condition]:
    """Conditions that decide whether each of the step's rules fired, voted, lost, was in doubt or failed."""
    reader, slot = settled.contest.reader, settled.step.attribute.slot
    found = [settled.cells[slot].undecided, *map(settled.fires, range(len(settled.contenders)))]
    others = [*map(reader.contender, settled.step.defaults[1:]), *(each for each, *_ in settled.updates)]
    for each in (*settled.contenders, *others):
        found += [make.same(each.value, settled.resolved)] if settled.choice.totals else []
        for part in each.parts or [each]:
            workable = make.all_of(part.holds, make.present(part.value))
            found += (make.exists(part.over, test) for test in (workable, part.unworkable, part.in_doubt))
    return [condition for condition in found if not isinstance(condition, Truth)]
