"""The formulas that describe the parts of a run: a slot, a branch, a contest between branches and a step."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from ruleengine.check.symbolic.items import Row
from ruleengine.check.symbolic.logic import FALSE, TRUE, Node
from ruleengine.check.symbolic.mapping import Mapper
from ruleengine.check.symbolic.terms import Items, Term
from ruleengine.core import conditions as core
from ruleengine.core import make, nodes
from ruleengine.core.cycles import SettledCycle
from ruleengine.core.reader import Contender, Reader
from ruleengine.core.settled import Settled
from ruleengine.plan import model, walks
from ruleengine.plan.model import Branch

# A cycle is spelled out only if its rounds times its branches come to no more than this.
MOST_TURNS = 4000


@dataclass(frozen=True, slots=True)
class Cell:
    """A slot as formulas. Wherever it is `undecided`, it is `pending` too."""

    known: Node
    value: Node
    pending: Node = FALSE
    undecided: Node = FALSE
    concluded: Node = FALSE
    items: Items = ()
    # The items where the list is concluded. Their formulas are simpler, as they need not cover other cases.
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

    def leads(self, symbolic: SymbolicBranch) -> Node:
        return (
            self.mapper.formula(make.same(self.merit(symbolic), self.best))
            if self.merit and self.best
            else TRUE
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

    def symbolic(self, contender: Contender, rank: object = None) -> SymbolicBranch:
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
