"""A run of the real engine, which confirms each example that a proof finds."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from ruleengine.check.space import Facts
from ruleengine.core import nodes
from ruleengine.core.causes import Blame, Cause
from ruleengine.core.lowering import Core
from ruleengine.core.matches import contenders_for
from ruleengine.core.reader import Contender
from ruleengine.engine.record.program import Program
from ruleengine.engine.result import Result
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.values import shown
from ruleengine.plan.model import Attribute, Branch, Scalar

# Rules that are lowered already, which the outcomes of one program can share.
Lowered = dict[tuple[Core, Branch], Contender]


def _probability(attribute: Attribute, value: Scalar, core: Core) -> nodes.Value:
    return core.probabilities(attribute)[value]


class Outcome:
    """What the engine makes of some facts. If it refuses them, `error` says why and nothing is concluded."""

    def __init__(self, program: Program, facts: Facts, lowered: Lowered | None = None) -> None:
        self._plan, self._lowered = program.plan, {} if lowered is None else lowered
        self.error: str | None = None
        self._result: Result | None = None
        try:
            self._result = program.run(facts)
        except RuleError as error:
            self.error = error.diagnostics[0].message
        self.conclusions: dict[str, Any] = self._result.conclusions if self._result else {}

    @property
    def fired(self) -> list[Branch]:
        return self._result.fired_branches if self._result else []

    def has_fired(self, branch: Branch) -> bool:
        return branch in self.fired

    def _in_items(self, slot: int, node_of: Callable[[Core], nodes.Node]) -> Iterator[Any]:
        """A node's value for the case, or for each item that has the slot."""
        if self._result:
            core, case = self._result.run.core, self._result.run.case
            node = node_of(core)
            yield from (view.of(node) for view in case.rows(core.chain_of(core.plan.slots[slot])))

    def _read(self, node_of: Callable[[Core], nodes.Node]) -> Any:
        return self._result.run.case.of(node_of(self._result.run.core)) if self._result else None

    def lacks(self, attribute: Attribute) -> bool:
        """It is not concluded for the case, or for some item."""
        return None in self._in_items(attribute.slot, lambda core: core.conclusions[attribute.slot])

    def by_path(self) -> dict[str, Any]:
        """Each conclusion and each item, under names such as `líneas[2].importe`."""
        found: dict[str, Any] = {}

        def note(prefix: str, concluded: dict[str, Any]) -> None:
            for name, value in concluded.items():
                if not (isinstance(value, list) and value and isinstance(value[0], dict)):
                    found[prefix + name] = value
                    continue
                for place, item in enumerate(value, 1):
                    found[f"{prefix}{name}[{place}]"] = "an item"
                    note(f"{prefix}{name}[{place}].", item)

        note("", self.conclusions)
        return found | dict.fromkeys(self.undecided, "undecided")

    @property
    def undecided(self) -> list[str]:
        return list(self._result.undecided) if self._result else []

    def value(self, slot: int) -> Any:
        return self._read(lambda core: core.cells[slot].value)

    def probability(self, attribute: Attribute, value: Scalar) -> Any:
        return self._read(partial(_probability, attribute, value))

    def probabilities(self, attribute: Attribute, classes: Iterable[Scalar]) -> dict[tuple[Scalar, int], Any]:
        """By class and by the place of the item. The case counts as one item."""
        found: dict[tuple[Scalar, int], Any] = {}
        for each in classes:
            own = self._in_items(attribute.slot, partial(_probability, attribute, each))
            found |= {(each, place): probability for place, probability in enumerate(own)}
        return found

    def has_value(self, slot: int) -> bool:
        return self.value(slot) is not None

    def is_undecided(self, attribute: Attribute) -> bool:
        return any(self._in_items(attribute.slot, lambda core: core.cells[attribute.slot].undecided))

    @property
    def result(self) -> tuple[Any, ...]:
        undecided = {attribute.name for attribute in self._plan.concluded if self.is_undecided(attribute)}
        return bool(self.error), {name: repr(value) for name, value in self.conclusions.items()}, undecided

    def _lower(self, core: Core, branch: Branch) -> Contender:
        if (core, branch) not in self._lowered:
            self._lowered[core, branch] = contenders_for(core.reader, branch, False)[0]
        return self._lowered[core, branch]

    def holds(self, branch: Branch) -> bool:
        """By the values that the run ends with."""
        return any(self._in_items(branch.slot, lambda core: self._lower(core, branch).holds))

    def value_of(self, branch: Branch) -> Any:
        """For the case, or for the first item."""
        found = self._in_items(branch.slot, lambda core: self._lower(core, branch).value)
        return shown(branch.kind, next(found, None))

    def cannot_work_out(self, branch: Branch) -> bool:
        def arithmetic_fails(core: Core) -> nodes.Condition:
            blame = Blame()
            blame.contender(core.reader.contender(branch), nodes.TRUE)
            return blame.causes().get(Cause("arithmetic", branch.name), nodes.FALSE)

        attribute = self._plan.slots[branch.slot]
        if not (self._result and self.is_undecided(attribute)):
            return False
        if self._plan.lists:
            return any(branch.name in reason.rules for reason in self._result.undecided.values())
        return branch.name in self._result.undecided[attribute.name].rules or self._read(arithmetic_fails)
