"""The engine: one plan, run on records and on tables."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from ruleengine.data.options import RuleKinds
from ruleengine.engine.column_kinds import column_kinds
from ruleengine.engine.record.program import UNUSUAL, Program
from ruleengine.engine.result import Result
from ruleengine.forks import fork_safe
from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import RuleError
from ruleengine.plan.build import plan_of
from ruleengine.plan.classes import with_classes
from ruleengine.plan.model import Plan

if TYPE_CHECKING:
    from ruleengine.engine.table.cases import Key
    from ruleengine.engine.table.inspection import Inspection
    from ruleengine.engine.table.runner import TableRunner

Frame = TypeVar("Frame")


class Engine:
    """Runs a ruleset. It is immutable, picklable and safe to share between threads."""

    def __init__(self, rules: RuleSet) -> None:
        if not isinstance(rules, RuleSet):
            hint = "get one from ruleengine.load(path), ruleengine.parse(text) or a learner's rules_"
            raise RuleError(f"an engine needs a RuleSet, not {type(rules).__name__}", hint=hint)
        self._plan = plan_of(rules)
        self._program = Program(self._plan)

    @property
    def rules(self) -> RuleSet:
        return self._plan.rules

    @property
    def plan(self) -> Plan:
        return self._plan

    @cached_property
    def _tables(self) -> TableRunner:
        from ruleengine.engine.table.runner import TableRunner

        return TableRunner(self._plan)

    def run(self, facts: Any) -> Result:
        """Decides one record: a mapping, a dataclass, a pydantic model or, under `CESTA`, a list of items."""
        size, fetch, keys, decide = self._program.shortcut
        if type(facts) is dict and len(facts) == size:
            try:
                return decide(keys or facts.copy(), fetch(facts))
            except UNUSUAL:
                pass
        return self._program.decide(facts)

    @fork_safe
    def run_table(
        self,
        frame: Frame,
        details: bool | Literal["missing"] = False,
        *,
        allow_missing: bool = False,
        on_error: Literal["raise", "mark"] = "raise",
        probabilities: bool | Iterable[str] = False,
        reasons: bool = False,
        lists: Mapping[str, Any] | None = None,
        key: Key = None,
    ) -> Frame:
        """Decides every row of a pandas, Polars or Arrow table, and gives one column per concluded attribute.

        `details` adds `_fired` and `_missing`, or only the second if it is "missing".
        `allow_missing` lets inputs go without a column.
        With `on_error="mark"` a bad row gets no conclusions, and its reason in an `_error` column.
        `probabilities` adds a column such as `P(risk=high)` for each class of every attribute, or of those named.
        `reasons` adds `_reasons`: for each rule that fired, its `BECAUSE` or else its condition.
        `lists` gives lists of items as tables of their own, whose rows `key` ties to the frame's.
        """
        if on_error not in ("raise", "mark"):
            raise RuleError(f'on_error must be "raise" or "mark", not {on_error!r}')
        wanted = {"missing"} if details == "missing" else {"fired", "missing"} if details else set()
        wanted |= {"reasons"} if reasons else set()
        classes = with_classes(self._plan, probabilities)
        cases = self._tables.cases(frame, lists, key, allow_missing)
        decided: Frame = self._tables.run(frame, cases, wanted, classes, on_error == "mark")
        return decided

    @fork_safe
    def inspect_table(
        self,
        frame: Any,
        *,
        allow_missing: bool = False,
        held: bool = True,
        probabilities: bool | Iterable[str] = True,
        lists: Mapping[str, Any] | None = None,
        key: Key = None,
    ) -> Inspection:
        """Decides a table, and keeps the rows where each rule fired and, with `held`, where it held."""
        cases = self._tables.cases(frame, lists, key, allow_missing)
        return self._tables.inspect(cases, with_classes(self._plan, probabilities), held)

    def column_kinds(self, names: Iterable[str]) -> RuleKinds:
        """The kind of each of these columns that the rules use; None where each row's values decide."""
        return column_kinds(self._plan, list(names))

    def __reduce__(self) -> tuple[Any, ...]:
        return Engine, (self.rules,)

    def __repr__(self) -> str:
        return f"Engine({len(self.rules)} rules)"
