"""A plan's core as formulas over a space of inputs: what each slot holds, and when each rule holds and fires."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

from ruleengine.check.space import Space
from ruleengine.check.symbolic.items import Item, Row, rows
from ruleengine.check.symbolic.logic import FALSE, TRUE, Node
from ruleengine.check.symbolic.mapping import Mapper
from ruleengine.check.symbolic.terms import Items, Term, has_member
from ruleengine.core import conditions as core
from ruleengine.core import make, nodes
from ruleengine.core.cycles import SettledCycle
from ruleengine.core.lowering import Core
from ruleengine.core.matches import contenders_for
from ruleengine.core.reader import Contender, Reader
from ruleengine.core.settled import Settled
from ruleengine.core.steps import SettledStep
from ruleengine.core.strategies import depth_read
from ruleengine.language.ast import Strategy
from ruleengine.plan import model, walks
from ruleengine.plan.model import Attribute, Branch, Cycle, Plan, Step
from ruleengine.plan.strategies import STRATEGIES

# Rounds times branches.
MOST_TURNS = 4000


@dataclass(frozen=True, slots=True)
class Cell:
    """A slot. `pending` covers `undecided`."""

    known: Node
    value: Node
    pending: Node = FALSE
    undecided: Node = FALSE
    concluded: Node = FALSE
    items: Items = ()
    # The same for where it is concluded, which takes plainer formulas.
    reported: Items = ()
    # For an attribute of items: there is such an item.
    exists: Node = TRUE


class Verdict(NamedTuple):
    """When a condition holds, and when it holds or is in doubt."""

    holds: Node
    may_hold: Node


@dataclass(slots=True, eq=False)
class SymbolicBranch:
    """A branch as formulas. It is `broken` where its arithmetic fails, and `workable` where its value does not."""

    branch: Branch
    holds: Node
    may_hold: Node
    broken: Node
    value: Node
    workable: Node
    contender: Contender
    # Entries of equal rank and merit are told apart by file order alone.
    rank: object = None


class Contest(NamedTuple):
    """The contenders for a turn, when each takes it, and what ranks them where only a run can tell."""

    contenders: Sequence[SymbolicBranch]
    wins: Sequence[Node]
    merit: Callable[[SymbolicBranch], nodes.Value] | None
    mapper: Mapper
    # Under a vote, the greatest merit.
    best: nodes.Value | None = None

    def level(self, one: SymbolicBranch, other: SymbolicBranch) -> Node:
        """For a winner and another that holds."""
        return self.mapper.formula(make.same(self.merit(one), self.merit(other))) if self.merit else TRUE

    def leads(self, entry: SymbolicBranch) -> Node:
        return (
            self.mapper.formula(make.same(self.merit(entry), self.best)) if self.merit and self.best else TRUE
        )


@dataclass
class Result:
    """What a step or a cycle leaves, and when it stops the run with an error."""

    cells: dict[int, Cell] = field(default_factory=dict)
    fails: Node = FALSE


class View(NamedTuple):
    """The slots as some rule sees them."""

    reader: Reader
    mapper: Mapper
    # When the item that the rule is about exists.
    exists: Node = TRUE

    def verdict(self, condition: model.Condition) -> Verdict:
        return Verdict(*map(self.formula, self.reader.verdict(condition)))

    def formula(self, condition: nodes.Condition) -> Node:
        return self.mapper.values.all(self.exists, self.mapper.formula(condition))

    def weigh(self, contender: Contender, rank: object = None) -> SymbolicBranch:
        mapper, branch = self.mapper, contender.branch
        holds, may_hold, term = (
            self.formula(contender.holds),
            self.formula(contender.may_hold),
            mapper.term(contender.value),
        )
        flat = not self.reader.plan.lists
        broken = self._broken(branch.condition) if flat and may_hold is not holds else FALSE
        if flat and term.known is not TRUE:
            broken = mapper.values.any(
                broken, mapper.values.all(holds, self._fails(branch.value, term.known))
            )
        return SymbolicBranch(branch, holds, may_hold, broken, term.value, term.known, contender, rank)

    def _fails(self, node: model.Compare | model.Expression, result: Node) -> Node:
        values, cells = self.mapper.values, self.reader.cells
        return values.unless(
            values.all(*(self.mapper.term(cells[s].value).known for s in walks.slots_in(node))), result
        )

    def _broken(self, condition: model.Condition) -> Node:
        """When the condition is in doubt because its own arithmetic is undefined."""
        values = self.mapper.values
        if isinstance(condition, model.Compare) and not walks.threshold(condition):
            sides = self.reader.sides(condition)
            return self._fails(condition, values.all(*(self.mapper.term(side).known for side in sides)))
        parts = condition.parts if isinstance(condition, (model.All, model.AnyOf)) else ()
        if (broken := values.any(*map(self._broken, parts))) is FALSE:
            return FALSE
        holds, may_hold = self.verdict(condition)
        return values.all(broken, may_hold, values.no(holds))


class ProofReader(Reader):
    """The contenders that are `ready` are not lowered again."""

    ready: Mapping[Branch, Contender] = {}
    # Those formulas do not mention the winner's value, so an edit to one rule leaves most of them as they are.
    most_values_apart = 6

    def risks(self, condition: model.Condition) -> list[nodes.Condition]:
        """Without the engine's bounds on arithmetic, which would only slow the solver."""
        if id(condition) not in self._risks_of:
            self._risks_of[id(condition)] = condition, self._find_risks(list(walks.tests_in(condition)))
        return self._risks_of[id(condition)][1]

    @cached_property
    def _risks_of(self) -> dict[int, tuple[model.Condition, list[nodes.Condition]]]:
        """By identity, which is quicker than by value; the condition is kept so that its identity stays its own."""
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


class _ProofCore(Core):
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


def cell_of(row: Row, cell: core.Cell, conclusion: nodes.Value | None = None) -> Cell:
    mapper, there = row.mapper, partial(row.mapper.values.all, row.exists)
    term = mapper.term(cell.value)
    concluded = mapper.term(conclusion) if conclusion else Term(FALSE, term.value)
    pending, undecided = there(mapper.formula(cell.pending)), there(mapper.formula(cell.undecided))
    return Cell(
        term.known,
        term.value,
        pending,
        undecided,
        there(concluded.known),
        term.items,
        concluded.items,
        row.exists,
    )


def result_of(row: Row, settled: Settled) -> Result:
    case = row.mapper.case
    if isinstance(settled, SettledCycle) and settled.loop.rounds * len(settled.step.branches) > MOST_TURNS:
        case.too_large.add(settled.loop)
    cells = {slot: cell_of(row, cell, settled.conclusions.get(slot)) for slot, cell in settled.cells.items()}
    return Result(cells, case.values.any(*(case.formula(fault.condition) for fault in settled.faults)))


def _as_one(contenders: Sequence[Contender]) -> Contender:
    """For a rule whose matches each count by themselves."""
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
        self._focus = focus
        values, mapper = self.values, self.mapper = space.values, space.mapper
        self.plan, self.core = plan, _ProofCore(space, plan, assumed or {})
        self.view = View(self.core.reader, mapper)
        self.counts_depth = any(cell.depth for cell in self.core.cells.values())
        self.lowered = {settled.step: settled for settled in self.core.steps}
        self.settled: dict[Step | Cycle, Result] = {}
        self.cells: dict[int, Cell] = {}
        self.step_of: dict[Branch, Step | Cycle] = {}
        self.entries: dict[Branch, SymbolicBranch] = {}
        self.fired: dict[Branch, Node] = {}
        self._floors: dict[Branch, Node] = {}
        self.branches_of: dict[int, list[Branch]] = defaultdict(list)
        for step, settled in self.lowered.items():
            self.settled[step] = result_of(self._about(step.attributes[0]), settled)
            self.cells |= self.settled[step].cells
            self.step_of |= dict.fromkeys(step.branches, step)
            self._weigh(settled)
        for slot, cell in self.core.cells.items():
            owner = plan.slots[slot].owner
            if slot not in self.cells and not (owner and owner.columns is not None):
                self.cells[slot] = cell_of(self._about(plan.slots[slot]), cell)
        for branch in sorted(self.step_of, key=lambda branch: branch.position):
            self.branches_of[branch.rule].append(branch)
        self.refused = values.any(*map(space.refusals, plan.attributes))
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

    def _weigh(self, settled: Settled) -> None:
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
                View(contender.reader, each, exists).weigh(contender, rank) for each in moments
            ]
            if earlier:
                ever = {
                    name: values.any(*(getattr(e, name) for e in every))
                    for name in ("holds", "may_hold", "broken")
                }
                last = replace(last, **ever)  # type: ignore[arg-type]
            self.entries[branch], self.fired[branch] = last, FALSE
        if isinstance(settled, SettledCycle) and self.rough(step.branches[0]):
            for branch in step.branches:
                self.entries[branch].holds = self.entries[branch].may_hold = self.fired[branch] = (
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
                for entry in map(self.entries.__getitem__, own if cause.kind == "arithmetic" else ()):
                    entry.broken = self.values.any(entry.broken, view.formula(make.exists(cause.over, when)))

    def _moments(self, settled: Settled) -> list[Mapper]:
        if not isinstance(settled, SettledCycle):
            return [self._about(settled.step.attributes[0]).mapper]
        return self.mapper.rounds(settled.loop)

    def contests(self, step: Step | Cycle) -> Iterator[Contest]:
        """Each turn that only one rule can take."""
        settled = self.lowered[step]

        if not step.branches or self.rough(step.branches[0]):
            return
        if (
            isinstance(settled, SettledStep)
            and settled.choice.winner
            and not any(c.way for c in settled.contenders)
        ):
            entries, merit = [self.entries[each.branch] for each in settled.contenders], settled.choice.merit
            places = {entry: place for place, entry in enumerate(entries)}
            figure = (lambda entry: merit[1](places[entry])) if merit else None
            totals = [nodes.Arm(make.present(total), total) for total in settled.choice.totals.values()]
            best = make.pool("greatest", totals, make.null(totals[0].value)) if totals else None
            yield Contest(
                entries, [self.fired[e.branch] for e in entries], figure, self._moments(settled)[0], best
            )
        elif isinstance(settled, SettledCycle) and step.strategy is not Strategy.ALL:
            depth = (lambda entry: depth_read(entry.contender)) if step.strategy is Strategy.RECENCY else None
            for moment in self._moments(settled)[:-1]:
                turns: dict[int, tuple[list[SymbolicBranch], list[Node]]] = defaultdict(lambda: ([], []))
                for place, each in enumerate(settled.contenders):
                    entries, wins = turns[each.branch.slot]
                    entries.append(View(each.reader, moment).weigh(each, self.entries[each.branch].rank))
                    acts = make.all_of(make.same(settled.turn, make.number(place)), settled.fires)
                    wins.append(moment.formula(acts))
                yield from (Contest(*turn, depth, moment) for turn in turns.values())

    @property
    def aims(self) -> dict[Node, Node]:
        """When each branch fires, with when it holds."""
        return {self.fired[branch]: entry.holds for branch, entry in self.entries.items()}

    def rule_fired(self, rule: int) -> Node:
        return self.values.any(*(self.fired[branch] for branch in self.branches_of[rule]))

    def has_the_floor(self, branch: Branch) -> Node:
        """When no other rule that holds would keep this branch from firing."""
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

    def views(self, branch: Branch) -> list[View]:
        """A view of the slots for each moment at which the branch's condition is tested."""
        reader = self.entries[branch].contender.reader
        exists = self.cells[branch.slot].exists
        return [View(reader, moment, exists) for moment in self._moments(self.lowered[self.step_of[branch]])]

    def rough(self, branch: Branch) -> bool:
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
