"""What a run on one record gives."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ruleengine.engine.conversion import native
from ruleengine.engine.record.lack import Reason, is_undecided, reason_for
from ruleengine.engine.record.option import Run
from ruleengine.engine.record.program import Program
from ruleengine.language.values import Language, shown

if TYPE_CHECKING:
    from ruleengine.engine.explain.explanation import Explanation
    from ruleengine.engine.explain.trace import Trace


class Result:
    """The conclusions for one record. Everything else is worked out when it is asked for."""

    __slots__ = ("_program", "_run", "conclusions")

    def __init__(self, program: Program, run: Run) -> None:
        self._program = program
        self._run = run
        self.conclusions: dict[str, Any] = run.conclusions

    @property
    def facts(self) -> dict[str, Any]:
        """What was given, as the rules read it, and what was concluded."""
        given, plan = self._run.facts, self._program.plan
        matched, values = self._program.layouts.matched(given), self._program.layouts.fill(given)
        facts = {}
        for key, value in given.items():
            if native(value) is None:
                continue
            if attribute := matched.get(key):
                held = values[attribute.slot]
                facts[attribute.name] = False if held is None else shown(attribute.kind, held)
            elif plan.find(str(key)) is None:
                facts[key] = value
        return facts | self.conclusions

    @property
    def fired(self) -> list[str]:
        """The names of the rules that fired, in firing order."""
        return list(dict.fromkeys([option.branch.name for option in self._run.fired]))

    @property
    def undecided(self) -> dict[str, Reason]:
        """Each undecided attribute, with the inputs that it waits for and any undefined arithmetic."""
        plan, values = self._program.plan, self._run.values
        return {
            a.name: reason_for(values[a.slot], plan.slots)
            for a in plan.concluded
            if is_undecided(values[a.slot])
        }

    @property
    def trace(self) -> Trace:
        """Everything that the run weighed, as typed events in order."""
        from ruleengine.engine.explain.trace import Trace

        return Trace(self._program, self._run.facts)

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

        return Engine.run, (Engine(self._program.plan.rules), self._run.facts)
