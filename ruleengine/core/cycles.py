"""Settles attributes that depend on each other: each round, the best-ranked rule that can still act does so."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from ruleengine.core import make, nodes
from ruleengine.core.causes import Blame, Cause
from ruleengine.core.conditions import Cell
from ruleengine.core.contest import NO_NUMBER, Contest
from ruleengine.core.make import all_of, any_of, choose, missing, negation, number, only_if, present, unless
from ruleengine.core.nodes import FALSE, Condition, Value, Variable
from ruleengine.core.reader import Contender, Reader
from ruleengine.core.settled import Disagreement, Firing, Settled, cell_of
from ruleengine.core.steps import one_deeper
from ruleengine.core.strategies import best_by, deepest, depth_read
from ruleengine.language.ast import Strategy
from ruleengine.language.values import Kind
from ruleengine.plan.model import Attribute, Cycle


class SettledCycle(Settled):
    """`contenders` read the loop's variables. In each round `turn` is the place of the one that acts."""

    step: Cycle

    def __init__(
        self, reader: Reader, cycle: Cycle, given: Mapping[int, Value], counts_depth: bool = False
    ) -> None:
        super().__init__(cycle)
        self._outer, self._given = reader, given
        name = cycle.attributes[0].name
        self._waits = reader.flag(
            f"{name} waits", any_of(*(reader.cells[slot].pending for slot in cycle.outside))
        )
        self._start(counts_depth, doubts=self._waits is not FALSE)
        if not self._stoppers and any(c.may_hold is not c.holds or c.value.nullable for c in self.contenders):
            self._start(counts_depth, doubts=True)
        self._take_turns()
        # For each attribute, the place of the rule that left it undecided, if one did.
        self.stopper: dict[int, Value] = {}
        for attribute in cycle.attributes:
            self._finish(attribute)

    def _variable(self, name: str, start: Value, **changes: Any) -> Variable:
        size = float("inf") if start.numeric else 0.0
        return Variable(name, self.loop, start, **make.type_of(start, size=size, **changes))

    def _final(self, variable: Variable) -> Value:
        return self._outer.named(variable.name, nodes.Final(variable, **make.type_of(variable)))

    def _start(self, counts_depth: bool, doubts: bool) -> None:
        """Without `doubts`, it assumes that no attribute can become undecided, which makes a far smaller loop."""
        cycle, outer = self.step, self._outer
        lists = cycle.strategy is Strategy.ALL
        self.loop = nodes.Loop(len(cycle.branches if lists else cycle.attributes))
        self._values: dict[int, Variable] = {}
        self._depths: dict[int, Variable] = {}
        self._stoppers: dict[int, Variable] = {}
        self._stopped_outside: dict[int, Condition] = {}
        cells = {}
        for attribute in cycle.attributes:
            slot, name, start = attribute.slot, attribute.name, self._given[attribute.slot]
            undecided = self._stopped_outside[slot] = all_of(self._waits, missing(start))
            has_blank = lists or outer.plan.basket
            if has_blank:
                blank = make.constant(() if lists else False, attribute.kind, lists)
                start = make.or_else(start, only_if(negation(undecided), blank))
            value = self._values[slot] = self._variable(name, start, nullable=doubts or start.nullable)
            if doubts:
                self._stoppers[slot] = self._variable(f"{name} stopped by", NO_NUMBER)
                undecided = any_of(undecided, present(self._stoppers[slot]))
            if counts_depth:
                self._depths[slot] = self._variable(f"{name} depth", number(0))
            absent = FALSE if has_blank else unless(missing(value), undecided)
            cells[slot] = Cell(value, undecided, absent, undecided, self._depths.get(slot))
        self._reader = outer.seeing(cells, self.loop)
        self.contenders = [self._reader.contender(branch) for branch in cycle.branches]

    def _is_open(self, contender: Contender, opens: dict[tuple[Any, ...], Condition]) -> Condition:
        """Whether the rule's attribute can still take what it concludes."""
        branch, cell = contender.branch, self._reader.cells[contender.branch.slot]
        held = cell.value
        key = (branch.slot, contender.value, branch.source.default) if held.is_list else (branch.slot,)
        if key not in opens:
            if held.is_list:
                element = make.element_of(held)
                full = (
                    make.not_empty(held)
                    if branch.source.default
                    else make.has(held, element, make.same(element, contender.value))
                )
                opens[key] = unless(negation(full), cell.undecided)
            else:
                opens[key] = make.among(held, (False,)) if self._outer.plan.basket else cell.absent
        return opens[key]

    def _take_turns(self) -> None:
        cycle, reader, contenders = self.step, self._reader, self.contenders
        opens: dict[tuple[Any, ...], Condition] = {}
        able = [all_of(self._is_open(each, opens), each.may_hold) for each in contenders]
        contest = Contest(
            reader,
            cycle.attributes[0],
            [replace(c, holds=a, may_hold=a) for c, a in zip(contenders, able, strict=True)],
        )
        if cycle.strategy is Strategy.RECENCY and contest.ordinary:
            self.turn = best_by(contest, "greatest", [depth_read(each) for each in contest.ordinary])[1]
        else:
            self.turn = contest.first_holding
        self.loop.again = present(self.turn)
        target = contest.named(
            "target", make.pick(self.turn, [number(each.branch.slot) for each in contenders])
        )
        self._turns = {slot: make.same(target, number(slot)) for slot in self._values}
        offers = {
            kind: contest.named("offered", self._offer(kind))
            for kind in {c.value.kind: None for c in contenders}
        }
        self.fires = reader.flag("a rule fires", any_of(*map(present, offers.values())))
        depth = (
            contest.named(
                "depth",
                make.pick(self.turn, [one_deeper(depth_read(c, skipped=c.branch.slot)) for c in contenders]),
            )
            if self._depths
            else NO_NUMBER
        )
        for slot, held in self._values.items():
            offered = offers[held.kind]
            if held.is_list:
                offered = only_if(present(offered), nodes.Appended(held, offered, **make.type_of(held)))
            held.following = choose(self._turns[slot], offered, held)
            if stopper := self._stoppers.get(slot):
                stopper.following = choose(unless(self._turns[slot], self.fires), self.turn, stopper)
            if deep := self._depths.get(slot):
                deep.following = choose(all_of(self._turns[slot], self.fires), deepest([deep, depth]), deep)
        if cycle.strategy is Strategy.UNIQUE:
            self._refuse_ties(contest, offers)

    def _offer(self, kind: Kind | None) -> Value:
        """The value of the rule whose turn it is, if that is of this kind; null if the rule is in doubt."""
        values = [
            make.constant(None, kind) if each.value.kind is not kind
            else each.value if each.may_hold is each.holds
            else only_if(each.holds, each.value)
            for each in self.contenders
        ]  # fmt: skip
        return make.pick(self.turn, values)

    def _refuse_ties(self, contest: Contest, offers: dict[Kind | None, Value]) -> None:
        clashes = [
            all_of(
                able.holds,
                each.holds,
                self._turns[each.branch.slot],
                contest.in_top_tier(able),
                make.compare(each.value, "!=", offers[each.value.kind]),
            )
            for able, each in zip(contest.ordinary, self.contenders, strict=False)
        ]
        found = contest.named("rival", contest.first(clashes))
        winner, rival = (
            self._first_of(name, only_if(present(found), place))
            for name, place in (("tied rule", self.turn), ("its rival", found))
        )
        self.faults.append(Disagreement(present(rival), (), self.step.branches, winner, rival))

    def _first_of(self, name: str, number_or_null: Value) -> Value:
        """The number from the first round that has one."""
        if make.is_null(number_or_null):
            return NO_NUMBER
        kept = self._variable(name, NO_NUMBER)
        kept.following = make.or_else(kept, number_or_null)
        return self._final(kept)

    def _finish(self, attribute: Attribute) -> None:
        slot, outer, held = attribute.slot, self._outer, self._values[attribute.slot]
        value, undecided = self._final(held), self._stopped_outside[slot]
        self.stopper[slot] = self._final(self._stoppers[slot]) if self._stoppers else NO_NUMBER
        undecided = outer.flag(f"{attribute.name} undecided", any_of(undecided, present(self.stopper[slot])))
        cell = self.cells[slot] = cell_of(outer, attribute, value, undecided)
        cell.depth = self._final(self._depths[slot]) if self._depths else None
        if attribute.is_list:
            changed = make.compare(make.length(value), ">", make.length(held.start))
        else:
            changed = all_of(
                missing(self._given[slot]),
                make.among(value, (True,)) if outer.plan.basket else present(value),
            )
        self.conclusions[slot] = outer.named(f"{attribute.name} concluded", only_if(changed, value))

    @cached_property
    def _fired(self) -> Value:
        places = self._variable("fired", make.constant((), Kind.NUMBER, True))
        places.following = choose(
            self.fires, nodes.Appended(places, self.turn, **make.type_of(places)), places
        )
        return self._final(places)

    def firings(self) -> list[Firing]:
        counts = {slot: present(value) for slot, value in self.conclusions.items()}
        return [Firing(self.step.branches, self._fired, counts)]

    def causes(self, attribute: Attribute) -> dict[Cause, Condition]:
        if not self._stoppers:
            return {}
        inside, outside = Blame(), Blame()
        for slot in self.step.outside:
            outside.slot(
                self._outer,
                slot,
                all_of(self._stopped_outside[attribute.slot], self._outer.cells[slot].pending),
            )
        for place, contender in enumerate(self.contenders):
            if contender.branch.slot == attribute.slot:
                inside.contender(contender, unless(make.same(self.turn, number(place)), self.fires))
        found = outside.causes()
        for cause, when in inside.causes().items():
            ever = present(self._first_of(f"blames {cause.name}", only_if(when, number(1))))
            found[cause] = any_of(found.get(cause, FALSE), ever)
        return found
