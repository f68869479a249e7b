"""A plan's core as formulas over a space of inputs: what each slot holds, and when each rule holds and fires."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from ruleengine.check.proof_core import ProofCore, ProofReader
from ruleengine.check.run_formulas import Cell, Contest, Result, SymbolicBranch, View, cell_of, result_of
from ruleengine.check.space import Space
from ruleengine.check.symbolic.items import Item, Row, rows
from ruleengine.check.symbolic.logic import FALSE, TRUE, Node
from ruleengine.check.symbolic.mapping import Mapper
from ruleengine.check.symbolic.terms import Term, has_member
from ruleengine.core import conditions as core
from ruleengine.core import make, nodes
from ruleengine.core.cycles import SettledCycle
from ruleengine.core.matches import contenders_for
from ruleengine.core.reader import Contender
from ruleengine.core.settled import Refusal, Settled
from ruleengine.core.steps import SettledStep
from ruleengine.core.strategies import depth_read
from ruleengine.language.ast import Strategy
from ruleengine.plan.model import Attribute, Branch, Cycle, Plan, Step
from ruleengine.plan.strategies import STRATEGIES


def _as_one(contenders: Sequence[Contender]) -> Contender:
    """Joins the contenders of a rule whose matches each count by themselves into one for the whole rule."""
    first = contenders[0]
    if first.way is None:
        return first
    holds = make.any_of(*(each.anywhere for each in contenders))
    may_hold = make.any_of(*(make.exists(each.over, each.may_hold) for each in contenders))
    value = make.pool("first", [nodes.Arm(first.holds, first.value, first.over)], make.null(first.value))
    return replace(first, holds=holds, may_hold=may_hold, value=value, over=())


class Runs:
    """Every run of a plan at once. Later steps read an `assumed` cell, of another plan, in place of the settled one.

    What it tells of an attribute of items is about one item: in each list, that at the place `focus`.
    """

    def __init__(
        self, space: Space, plan: Plan, assumed: Mapping[int, core.Cell] | None = None, focus: int = 0
    ) -> None:
        self.space, self._focus = space, focus
        values, mapper = self.values, self.mapper = space.values, space.mapper
        self.plan, self.core = plan, ProofCore(space, plan, assumed or {})
        self.view = View(self.core.reader, mapper)
        self.counts_depth = any(cell.depth for cell in self.core.cells.values())
        self.lowered = {settled.step: settled for settled in self.core.steps}
        self.settled: dict[Step | Cycle, Result] = {}
        self.cells: dict[int, Cell] = {}
        self.step_of: dict[Branch, Step | Cycle] = {}
        self.symbolic: dict[Branch, SymbolicBranch] = {}
        self.fired: dict[Branch, Node] = {}
        self._unopposed: dict[Branch, Node] = {}
        self.branches_of: dict[int, list[Branch]] = defaultdict(list)
        for step, settled in self.lowered.items():
            self.settled[step] = result_of(self._about(step.attributes[0]), settled)
            self.cells |= self.settled[step].cells
            self.step_of |= dict.fromkeys(step.branches, step)
            self._add_branches(settled)
        for slot, cell in self.core.cells.items():
            owner = plan.slots[slot].owner
            if slot not in self.cells and not (owner and owner.columns is not None):
                self.cells[slot] = cell_of(self._about(plan.slots[slot]), cell)
        for branch in sorted(self.step_of, key=lambda branch: branch.position):
            self.branches_of[branch.rule].append(branch)
        mixed_offsets = (
            mapper.formula(each.condition) for each in self.core.faults if isinstance(each, Refusal)
        )
        self.refused = values.any(*map(space.refusals, plan.attributes), *mixed_offsets)
        self.fails = values.any(self.refused, *(result.fails for result in self.settled.values()))

    def _about(self, attribute: Attribute) -> Row:
        row = Row(TRUE, self.mapper)
        for frame in self.core.chain_of(attribute):
            if found := rows(row.mapper, (frame,)):
                inner = found[min(self._focus, len(found) - 1)]
            else:
                nothing = Item(
                    frame.items,
                    (*row.mapper.item.path, 0),
                    lambda one: self.mapper.constant(one.kind, None),
                    partial(self.values.number, 0),
                )
                inner = Row(FALSE, row.mapper.inside(nothing))
            row = Row(self.values.all(row.exists, inner.exists), inner.mapper)
        return row

    def _add_branches(self, settled: Settled) -> None:
        values, step = self.values, settled.step
        exists, mapper, _ = self._about(step.attributes[0])
        updates = [update for update, *_ in settled.updates] if isinstance(settled, SettledStep) else []
        lowered: dict[Branch, list[Contender]] = defaultdict(list)
        for contender in (*settled.contenders, *updates):
            lowered[contender.branch].append(contender)
        moments = self._moments(settled)
        for branch in step.branches:
            contender = _as_one(lowered.get(branch) or contenders_for(self.core.reader, branch, False))
            rank = branch.source.default, branch.priority, STRATEGIES[step.strategy].merit(branch)
            *earlier, last = every = [
                View(contender.reader, each, exists).symbolic(contender, rank) for each in moments
            ]
            if earlier:
                ever = {
                    name: values.any(*(getattr(e, name) for e in every))
                    for name in ("holds", "may_hold", "broken")
                }
                last = replace(last, **ever)  # type: ignore[arg-type]
            self.symbolic[branch], self.fired[branch] = last, FALSE
        if isinstance(settled, SettledCycle) and self.is_approximate(step.branches[0]):
            for branch in step.branches:
                self.symbolic[branch].holds = self.symbolic[branch].may_hold = self.fired[branch] = (
                    values.hidden(branch)
                )
            return
        for branches, place, counts, _ in settled.firings():
            turn = mapper.term(place)
            for at, branch in enumerate(branches):
                number = values.number(at)
                listed = has_member(values, turn.items, number) if place.is_list else None
                acts = listed or mapper.choices.compare(turn, "=", Term(TRUE, number))
                acts = values.all(exists, mapper.formula(counts[branch.slot]), acts)
                self.fired[branch] = values.any(self.fired[branch], acts)
        if self.plan.lists:
            self._find_broken(settled, View(self.core.reader, mapper, exists))

    def _find_broken(self, settled: Settled, view: View) -> None:
        """Arithmetic may also fail inside a match or an aggregate, which the causes of doubt tell."""
        for attribute in settled.step.attributes:
            for cause, when in settled.causes(attribute).items():
                own = (b for b in settled.step.branches if b.name == cause.name and b.slot == attribute.slot)
                for symbolic in map(self.symbolic.__getitem__, own if cause.kind == "arithmetic" else ()):
                    symbolic.broken = self.values.any(
                        symbolic.broken, view.formula(make.exists(cause.over, when))
                    )

    def _moments(self, settled: Settled) -> list[Mapper]:
        if not isinstance(settled, SettledCycle):
            return [self._about(settled.step.attributes[0]).mapper]
        return self.mapper.rounds(settled.loop)

    def contests(self, step: Step | Cycle) -> Iterator[Contest]:
        """Each turn that only one rule can take."""
        settled = self.lowered[step]

        if not step.branches or self.is_approximate(step.branches[0]):
            return
        if (
            isinstance(settled, SettledStep)
            and settled.choice.winner
            and not any(c.way for c in settled.contenders)
        ):
            contenders, merit = (
                [self.symbolic[each.branch] for each in settled.contenders],
                settled.choice.merit,
            )
            places = {symbolic: place for place, symbolic in enumerate(contenders)}
            figure = (lambda symbolic: merit[1](places[symbolic])) if merit else None
            totals = [nodes.Arm(make.present(total), total) for total in settled.choice.totals.values()]
            best = make.pool("greatest", totals, make.null(totals[0].value)) if totals else None
            yield Contest(
                contenders,
                [self.fired[e.branch] for e in contenders],
                figure,
                self._moments(settled)[0],
                best,
            )
        elif isinstance(settled, SettledCycle) and step.strategy is not Strategy.ALL:
            depth = (
                (lambda symbolic: depth_read(symbolic.contender))
                if step.strategy is Strategy.RECENCY
                else None
            )
            for moment in self._moments(settled)[:-1]:
                turns: dict[int, tuple[list[SymbolicBranch], list[Node]]] = defaultdict(lambda: ([], []))
                for place, each in enumerate(settled.contenders):
                    contenders, wins = turns[each.branch.slot]
                    contenders.append(
                        View(each.reader, moment).symbolic(each, self.symbolic[each.branch].rank)
                    )
                    acts = make.all_of(make.same(settled.turn, make.number(place)), settled.fires)
                    wins.append(moment.formula(acts))
                yield from (Contest(*turn, depth, moment) for turn in turns.values())

    @property
    def aims(self) -> dict[Node, Node]:
        """When each branch fires, with when it holds."""
        return {self.fired[branch]: symbolic.holds for branch, symbolic in self.symbolic.items()}

    def rule_fired(self, rule: int) -> Node:
        return self.values.any(*(self.fired[branch] for branch in self.branches_of[rule]))

    def is_unopposed(self, branch: Branch) -> Node:
        """When no other rule that holds would keep this branch from firing."""
        if branch not in self._unopposed:
            step, clear = self.step_of[branch], TRUE
            self._unopposed |= dict.fromkeys(step.branches, TRUE)
            if isinstance(step, Step):
                in_turn = not STRATEGIES[step.strategy].pools and step.strategy is not Strategy.RECENCY
                for each in step.ordinary + step.defaults:
                    if in_turn or each.source.default:
                        self._unopposed[each] = clear
                    clear = self.values.unless(clear, self.symbolic[each].holds)
        return self._unopposed[branch]

    def views(self, branch: Branch) -> list[View]:
        """A view of the slots for each moment at which the branch's condition is tested."""
        reader = self.symbolic[branch].contender.reader
        exists = self.cells[branch.slot].exists
        return [View(reader, moment, exists) for moment in self._moments(self.lowered[self.step_of[branch]])]

    def is_approximate(self, branch: Branch) -> bool:
        """Whether the formulas only approximate its step, as for a nearest rule or a large cycle."""
        settled = self.lowered[step := self.step_of[branch]]
        if isinstance(settled, SettledCycle):
            return settled.loop in self.mapper.too_large
        return isinstance(step, Step) and step.strategy is Strategy.NEAREST and bool(step.ordinary)

    def settled_again(self, step: Step | Cycle, ready: Mapping[Branch, Contender]) -> Result:
        """What an edited step would leave, after the steps before it as they are."""
        reader = ProofReader(self.plan, self.core.cells, self.core.shared)
        reader.ready, given = ready, self.core.given
        if isinstance(step, Cycle):
            return result_of(Row(TRUE, self.mapper.scope()), SettledCycle(reader, step, given))
        return result_of(
            Row(TRUE, self.mapper.scope()), SettledStep(reader, step, given[step.attribute.slot])
        )
