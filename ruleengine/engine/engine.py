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
from ruleengine.language.messages import msg
from ruleengine.plan.build import plan_of
from ruleengine.plan.classes import with_classes
from ruleengine.plan.model import Plan

if TYPE_CHECKING:
    from ruleengine.engine.table.cases import Key
    from ruleengine.engine.table.inspection import Inspection
    from ruleengine.engine.table.runner import TableRunner

Frame = TypeVar("Frame")


class Engine:
    """Runs a ruleset. It is immutable, picklable and safe to share between threads.

    Args:
        rules: A ruleset from `load`, `parse` or a learner's `rules_`.

    Example:
        >>> from ruleengine import Engine, parse
        >>> engine = Engine(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low"))
        >>> engine.run({"age": 22}).conclusions
        {'risk': 'high'}
    """

    def __init__(self, rules: RuleSet) -> None:
        if not isinstance(rules, RuleSet):
            hint = msg("get one from ruleengine.load(path), ruleengine.parse(text) or a learner's rules_")
            raise RuleError(
                msg("an engine needs a RuleSet, not {name}", name=type(rules).__name__), hint=hint
            )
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
        """Decides one case.

        Args:
            facts: A mapping, a dataclass, a named tuple or a pydantic model. Under `CESTA`, also a list of items.

        Example:
            >>> from ruleengine import Engine, parse
            >>> engine = Engine(parse("EACH line IN lines ALWAYS total = sum(line.price)"))
            >>> engine.run({"lines": [{"price": 5}, {"price": 7}]})
            Result({'total': 12})
        """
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
        """Decides every row of a table, and gives a table of the same kind with a column per concluded attribute.

        Args:
            frame: A pandas, Polars or Arrow table.
            details: True adds the columns `_fired` and `_missing`; "missing" adds only the second.
            allow_missing: Whether an input may go without a column, and so be missing in every row.
            on_error: "raise" stops at a bad row. "mark" gives it no conclusions, and its reason in an `_error` column.
            probabilities: True adds a column such as `P(risk=high)` for each class. Names limit it to those attributes.
            reasons: Whether to add `_reasons`: for each rule that fired, its `BECAUSE` or else its condition.
            lists: Lists of items as tables of their own, by the list's name.
            key: The column or columns that tie the rows of `lists` to those of `frame`, or a dictionary of them by
                list.

        Example:
            >>> import polars as pl
            >>> from ruleengine import Engine, parse
            >>> engine = Engine(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low"))
            >>> engine.run_table(pl.DataFrame({"age": [22, 40, None]}))["risk"].to_list()
            ['high', 'low', None]
        """
        if on_error not in ("raise", "mark"):
            raise RuleError(
                msg('on_error must be "raise" or "mark", not {on_error}', on_error=repr(on_error))
            )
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
        """Decides a table, and tells in which rows each rule held and fired.

        Args:
            frame: A pandas, Polars or Arrow table.
            allow_missing: Whether an input may go without a column, and so be missing in every row.
            held: Whether to keep where each rule held, which takes a bit per rule and row.
            probabilities: Whether to work out class probabilities, or for which attributes.
            lists: As for `run_table`.
            key: As for `run_table`.

        Example:
            >>> import polars as pl
            >>> from ruleengine import Engine, parse
            >>> engine = Engine(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low"))
            >>> engine.inspect_table(pl.DataFrame({"age": [22, 40]})).fired(0).tolist()
            [True, False]
        """
        cases = self._tables.cases(frame, lists, key, allow_missing)
        return self._tables.inspect(cases, with_classes(self._plan, probabilities), held)

    def column_kinds(self, names: Iterable[str]) -> RuleKinds:
        """The kind of each of these columns that the rules use; None where each row's values decide.

        Args:
            names: The names of a table's columns.

        Example:
            >>> from ruleengine import Engine, parse
            >>> engine = Engine(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low"))
            >>> {name: kind.value for name, kind in engine.column_kinds(["id", "Age"]).items()}
            {'Age': 'number'}
        """
        return column_kinds(self._plan, list(names))

    def __reduce__(self) -> tuple[Any, ...]:
        return Engine, (self.rules,)

    def __repr__(self) -> str:
        return f"Engine({len(self.rules)} rules)"
