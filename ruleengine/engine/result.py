"""What a run on one record gives."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ruleengine.engine.conversion import as_mapping, native
from ruleengine.engine.reason import Reason
from ruleengine.engine.record.fields import Facts, Fields
from ruleengine.engine.record.run import Run
from ruleengine.language.values import Language, shown

if TYPE_CHECKING:
    from ruleengine.core.evaluation import Given
    from ruleengine.engine.explain.explanation import Explanation
    from ruleengine.engine.explain.trace import Trace
    from ruleengine.plan.model import Branch


class Result:
    """The conclusions for one record. Everything else is worked out when it is asked for."""

    __slots__ = ("_found", "_kept", "_resumed", "conclusions")

    def __init__(self, conclusions: dict[str, Any], kept: tuple[Any, ...], run: Run) -> None:
        self.conclusions = conclusions
        # The program's tier, the facts, their raw values, and then the values that generated code ended with.
        self._kept = kept
        self._resumed = run

    @property
    def run(self) -> Run:
        """The core's own run, for those who read it node by node."""
        if not hasattr(self, "_resumed"):
            self._resumed = self._kept[0].resume(self._kept[2], self._kept[3:])
        return self._resumed

    @property
    def facts(self) -> dict[str, Any]:
        """What was given, as the rules read it, and what was concluded."""
        return self._as_read(self._kept[0].fields, self._kept[1], self.run.given, self.conclusions)

    def _as_read(
        self, fields: Fields, facts: Facts, given: Given, concluded: dict[str, Any]
    ) -> dict[str, Any]:
        plan, flat = self.run.core.plan, fields.flattened(facts)
        found: dict[str, Any] = {}
        matched = fields.layout(flat).matched
        for key, value in flat.items():
            attribute = matched.get(key)
            if attribute and attribute.items and given[attribute.slot] is not None:
                inner, name = fields.lists[fields.attributes.index(attribute)], attribute.own_name
                each = zip(
                    value, given[attribute.slot], concluded.get(name) or [{}] * len(value), strict=False
                )
                found[name] = [
                    item if (keyed := as_mapping(item)) is None else self._as_read(inner, keyed, *rest)
                    for item, *rest in each
                ]
            elif attribute:
                held = given.get(attribute.slot)
                if held is not None or (plan.basket and native(value) is not None):
                    found[attribute.own_name] = False if held is None else shown(attribute.kind, held)
            elif native(value) is not None and plan.find(str(key)) is None:
                found[key] = value
        lists = {each.own_name for each in matched.values() if each.items}
        return found | {name: value for name, value in concluded.items() if name not in lists}

    def _details(self) -> tuple[list[Branch], bool] | None:
        if not hasattr(self, "_found"):
            self._found = None if len(self._kept) == 3 else self._kept[0].details(self._kept[2])
        return self._found

    @property
    def fired_branches(self) -> list[Branch]:
        """Each conclusion that fired, as the plan has it."""
        return details[0] if (details := self._details()) else self.run.fired

    @property
    def fired(self) -> list[str]:
        """The names of the rules that fired, in firing order."""
        return list(dict.fromkeys([branch.name for branch in self.fired_branches]))

    @property
    def undecided(self) -> dict[str, Reason]:
        """Each undecided attribute, with the inputs that it waits for and any undefined arithmetic."""
        if not self._kept[0].core.undecided or ((details := self._details()) and not details[1]):
            return {}
        return self.run.undecided()

    def probabilities(self, attribute: str) -> Any:
        """The probability of each class, as a dictionary; empty if the attribute has no value, or doubt leaves them open.

        For an attribute of items, it is a list with one dictionary for each.
        """
        return self.run.probabilities(attribute)

    @property
    def trace(self) -> Trace:
        """Everything that the run weighed, as typed events in order."""
        from ruleengine.engine.explain.trace import Trace

        return Trace(self.run)

    def why(self, attribute: str | None = None, lang: Language | None = None) -> Explanation:
        """How an attribute, or the whole decision, came about, down to the given facts."""
        return self.trace.why(attribute, lang)

    def why_not(self, attribute: str, value: Any = True, lang: Language | None = None) -> Explanation:
        """Each rule that could have concluded this value, and what stopped it."""
        return self.trace.why_not(attribute, value, lang)

    def __repr__(self) -> str:
        undecided = self.undecided
        return f"Result({self.conclusions!r}{f', undecided={undecided!r}' if undecided else ''})"

    def _repr_html_(self) -> str:
        return self.why()._repr_html_()

    def __reduce__(self) -> tuple[Any, ...]:
        from ruleengine.engine.engine import Engine

        return Engine.run, (Engine(self._kept[0].plan.rules), self._kept[1])
