"""A condition as it is written and as the plan runs it, side by side, so that both can be edited."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ruleengine.language import ast
from ruleengine.plan import model, walks
from ruleengine.plan.model import Branch


@dataclass(frozen=True)
class Clause:
    written: ast.Condition
    planned: model.Condition

    def parts(self) -> list[Clause]:
        """The operands of an `AND` or an `OR`."""
        written, planned = self.written, self.planned
        if not isinstance(written, (ast.And, ast.Or)):
            return []
        assert isinstance(planned, (model.All, model.AnyOf))
        return list(map(Clause, written.operands, planned.parts))

    def conjuncts(self) -> list[Clause]:
        nested = isinstance(self.written, ast.And)
        return [each for part in self.parts() for each in part.conjuncts()] if nested else [self]

    def with_parts(self, parts: list[Clause]) -> Clause:
        if len(parts) == 1:
            return parts[0]
        assert isinstance(self.written, (ast.And, ast.Or))
        assert isinstance(self.planned, (model.All, model.AnyOf))
        return Clause(
            replace(self.written, operands=tuple(part.written for part in parts)),
            replace(self.planned, parts=tuple(part.planned for part in parts)),
        )

    def shortenings(self) -> Iterator[tuple[ast.Condition, Clause]]:
        """Each test or group of tests, with the clause that is left without it."""
        if isinstance(self.written, ast.Not):
            for dropped, rest in Clause(self.written.operand, self.planned).shortenings():
                yield dropped, Clause(replace(self.written, operand=rest.written), rest.planned)
        parts = self.parts()
        for at, part in enumerate(parts):
            yield part.written, self.with_parts([*parts[:at], *parts[at + 1 :]])
        for at, part in enumerate(parts):
            for dropped, rest in part.shortenings():
                yield dropped, self.with_parts([*parts[:at], rest, *parts[at + 1 :]])


def joined(parts: list[Clause]) -> Clause:
    if len(parts) == 1:
        return parts[0]
    return Clause(
        ast.And(tuple(part.written for part in parts)), model.All(tuple(part.planned for part in parts))
    )


def clause_of(branch: Branch, cycle: model.Step | model.Cycle) -> Clause | None:
    written, planned = branch.source.condition, branch.condition
    if written is None:
        return None
    if _waits(branch, cycle):
        assert isinstance(planned, model.All)
        planned = planned.parts[0]
    return Clause(written, planned)


def condition_for(branch: Branch, cycle: model.Step | model.Cycle, clause: Clause) -> model.Condition:
    """The branch's condition, were this its rule's clause."""
    return model.All((clause.planned, *_waits(branch, cycle)))


def _waits(branch: Branch, cycle: model.Step | model.Cycle) -> list[model.Known]:
    if isinstance(cycle, model.Step) or isinstance(branch.value, model.Constant):
        return []
    inside = {attribute.slot for attribute in cycle.attributes}
    return [model.Known(slot, negated=False) for slot in walks.slots_in(branch.value) if slot in inside]
