"""Every condition of a plan as gates over tests, with the tests of inputs shared by all its stages."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ruleengine.engine.table.chunk import Codebook
from ruleengine.engine.table.leaves import Leaf, Leaves, slot_of
from ruleengine.plan import model
from ruleengine.plan.model import Condition, Given, Plan, Relation

MOST_VALUES_COMPARED = 8


@dataclass(eq=False)
class Gate:
    """An AND or an OR; or, with `computed`, a test that fits no index."""

    leaves: list[Leaf] = field(default_factory=list)
    gates: list[Gate] = field(default_factory=list)
    every: bool = True
    computed: model.Compare | None = None
    height: int = 0

    def below(self) -> Iterator[Gate]:
        """The gates under this one, and then itself."""
        for gate in self.gates:
            yield from gate.below()
        yield self


class Wiring:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        books = {a.slot: Codebook([False] if plan.basket else ()) for a in plan.attributes if not a.numeric}
        self.books = books | {a.slot: books[a.snapshot_of] for a in plan.slots if a.snapshot_of in books}
        branches = [branch for step in plan.steps for branch in step.branches]
        self.gates = {branch: list(self._gate([branch.condition], every=True).below()) for branch in branches}
        leaves = (leaf for gates in self.gates.values() for gate in gates for leaf in gate.leaves)
        self.shared = Leaves((leaf for leaf in leaves if plan.slots[slot_of(leaf)].given is Given.INPUT), 0)

    def _gate(self, conditions: Sequence[Condition], every: bool) -> Gate:
        gate = Gate(every=every)
        for part in map(self._part, conditions):
            if not isinstance(part, Gate):
                gate.leaves.append(part)
            elif not part.computed and (part.every == every or len(part.leaves) + len(part.gates) == 1):
                gate.leaves += part.leaves
                gate.gates += part.gates
            else:
                gate.gates.append(part)
        gate.height = 1 + max((part.height for part in gate.gates), default=0)
        return gate

    def _part(self, condition: Condition) -> Leaf | Gate:
        if isinstance(condition, model.Compare):
            bound = model.threshold(condition)
            return (bound[0], condition.relation, bound[1]) if bound else Gate(computed=condition)
        if isinstance(condition, (model.All, model.AnyOf)):
            return self._gate(condition.parts, every=isinstance(condition, model.All))
        if not isinstance(condition, model.Member):
            return condition
        slot, book = condition.slot, self.books.get(condition.slot)
        if self.plan.slots[slot].is_list or len(condition.values) > MOST_VALUES_COMPARED:
            return condition
        relation: Relation = "!=" if condition.negated else "="
        leaves: list[Leaf] = [
            (slot, relation, book.code(value) if book else value) for value in condition.values
        ]
        return leaves[0] if len(leaves) == 1 else Gate(leaves, every=condition.negated, height=1)
