"""What a run on one record gives."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ruleengine.engine.conversion import as_mapping, native
from ruleengine.engine.reason import Reason, reasons_from
from ruleengine.engine.record.fields import Facts, Fields
from ruleengine.engine.record.run import Run
from ruleengine.language.values import Language, shown

if TYPE_CHECKING:
    from ruleengine.core.evaluation import Given
    from ruleengine.engine.explain.explanation import Explanation
    from ruleengine.engine.explain.templates import Templates
    from ruleengine.engine.explain.trace import Trace
    from ruleengine.plan.model import Branch, Plan


class Result:
    """What `Engine.run` gives for one case. All but the conclusions is worked out when it is asked for.

    Attributes:
        conclusions: The value of each attribute that the rules concluded.

    Example:
        >>> from ruleengine import Engine, parse
        >>> result = Engine(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low")).run({"age": 22})
        >>> result.conclusions, result.fired, result.undecided
        ({'risk': 'high'}, ['R1'], {})
    """

    __slots__ = ("_kept", "_resumed", "conclusions")

    conclusions: dict[str, Any]
    # The program's `Details`; the facts, or just their keys; their raw values; and what generated code worked out.
    _kept: tuple[Any, ...]
    _resumed: Run

    @classmethod
    def of(cls, run: Run, kept: tuple[Any, ...]) -> Result:
        """The result of a run that was evaluated from the core.

        :meta private:
        """
        result = cls()
        result.conclusions, result._kept, result._resumed = run.conclusions(), kept, run
        return result

    @property
    def run(self) -> Run:
        """The core's own run, for those who read it node by node.

        :meta private:
        """
        if not hasattr(self, "_resumed"):
            self._resumed = self._kept[0].resume(self._kept[2], self._kept[3:])
        return self._resumed

    @property
    def plan(self) -> Plan:
        """The plan that decided the case.

        :meta private:
        """
        plan: Plan = self._kept[0].tier.plan
        return plan

    def templates(self) -> tuple[Templates | None, tuple[Any, ...]]:
        """The templates of explanations, once enough have been asked for; and what they read of this result.

        :meta private:
        """
        return self._kept[0].templates(), self._kept

    @property
    def _given(self) -> Facts:
        facts, raw = self._kept[1:3]
        return facts if isinstance(facts, dict) else dict(zip(facts, raw, strict=False))

    @property
    def facts(self) -> dict[str, Any]:
        """What was given, as the rules read it, and what was concluded."""
        return self._as_read(self._kept[0].tier.fields, self._given, self.run.given, self.conclusions)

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

    @property
    def fired_branches(self) -> list[Branch]:
        """Each conclusion that fired, as the plan has it.

        :meta private:
        """
        fired: list[Branch] | None = self._kept[0].fired(*self._kept)
        return self.run.fired if fired is None else fired

    @property
    def fired(self) -> list[str]:
        """The names of the rules that fired, in firing order."""
        return [*{branch.name: None for branch in self.fired_branches}]

    @property
    def undecided(self) -> dict[str, Reason]:
        """Each undecided attribute, with the inputs that it waits for and any undefined arithmetic."""
        details, core = self._kept[0], self._kept[0].tier.core
        if not core.undecided or details.undecided(*self._kept) is False:
            return {}
        causes = None if core.lists else details.causes(*self._kept)
        return dict(self.run.undecided) if causes is None else reasons_from(causes)

    def probabilities(self, attribute: str) -> Any:
        """The probability of each class, as a dictionary. It is empty with no value, or if missing data leaves it open.

        Args:
            attribute: A concluded attribute. One of items gives a list, with a dictionary for each item.

        Example:
            >>> from ruleengine import Engine, parse
            >>> rules = parse("IF age < 25 THEN risk IS high WITH confidence = 0.8 DEFAULT risk IS low")
            >>> Engine(rules).run({"age": 22}).probabilities("risk")["high"]
            0.8
        """
        return self.run.probabilities(attribute)

    @property
    def trace(self) -> Trace:
        """Everything that the run weighed, as typed events in order."""
        from ruleengine.engine.explain.trace import Trace

        return Trace(self)

    def why(self, attribute: str | None = None, lang: Language | None = None) -> Explanation:
        """Explains how a conclusion came about, down to the given facts.

        Args:
            attribute: The conclusion to explain; by default, the whole decision.
            lang: "es" or "en"; by default, the language of the rules' keywords.

        Example:
            >>> from ruleengine import Engine, parse
            >>> result = Engine(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low")).run({"age": 22})
            >>> print(result.why("risk"))
            By rule R1, risk is high because age is 22 (less than 25).
        """
        return self.trace.why(attribute, lang)

    def why_not(self, attribute: str, value: Any = True, lang: Language | None = None) -> Explanation:
        """Lists each rule that could have concluded a value, and what stopped it.

        Args:
            attribute: A concluded attribute.
            value: The value that it did not get.
            lang: "es" or "en"; by default, the language of the rules' keywords.

        Example:
            >>> from ruleengine import Engine, parse
            >>> result = Engine(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low")).run({"age": 40})
            >>> print(result.why_not("risk", "high"))
            Result: risk is not high; risk is low.
              Rule R1 does not apply: age is 40 (the rule asks for less than 25).
        """
        return self.trace.why_not(attribute, value, lang)

    def __repr__(self) -> str:
        undecided = self.undecided
        return f"Result({self.conclusions!r}{f', undecided={undecided!r}' if undecided else ''})"

    def _repr_html_(self) -> str:
        return self.why()._repr_html_()

    def __reduce__(self) -> tuple[Any, ...]:
        from ruleengine.engine.engine import Engine

        return Engine.run, (Engine(self.plan.rules), self._given)
