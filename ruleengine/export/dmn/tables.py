"""One stage of settling an attribute as a decision table."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from ruleengine.export.dmn.dialects import Dialect
from ruleengine.export.formulas.conditions import Conditions
from ruleengine.export.formulas.steps import Option, Outcome, constant_of
from ruleengine.language.ast import Strategy
from ruleengine.language.values import Kind
from ruleengine.plan import model
from ruleengine.plan.model import Branch, Empty, Step
from ruleengine.plan.strategies import STRATEGIES

_AGGREGATIONS = {Strategy.SUM: "SUM", Strategy.MAXIMUM: "MAX", Strategy.MINIMUM: "MIN"}


@dataclass(frozen=True, eq=False)
class Column:
    label: str
    formula: str
    kind: Kind


@dataclass
class Row:
    cells: dict[Column, str]
    value: str
    branch: Branch | None = None


@dataclass
class Table:
    rows: list[Row] = field(default_factory=list)
    policy: str = "FIRST"
    aggregation: str | None = None


def formula_table(formula: str) -> Table:
    return Table([Row({}, formula)], "UNIQUE")


def _conjuncts(condition: model.Condition) -> Iterator[model.Condition]:
    if isinstance(condition, model.All):
        for part in condition.parts:
            yield from _conjuncts(part)
    else:
        yield condition


class Tables:
    """`unanswered` is the formula for when a table must give null."""

    def __init__(self, conditions: Conditions, dialect: Dialect, unanswered: str) -> None:
        self._conditions, self._dialect, self._unanswered = conditions, dialect, unanswered
        self._guard = Column("undecided", unanswered, Kind.BOOLEAN)
        self._others: dict[str, Column] = {}
        self._columns: dict[int, Column] = {}
        self._cells: dict[model.Condition, tuple[Column, str, str | None] | None] = {}

    def choice(self, step: Step, outcome: Outcome, given: str | None) -> Table:
        dialect, attribute = self._dialect, step.attribute
        if given is None and (collected := self._collected(step, outcome)):
            return collected
        if attribute.is_list or step.strategy is Strategy.SUM:
            return formula_table(dialect.choose(self._unanswered, None, outcome.slot.value))
        rows = [self._row(option) for option in outcome.options]
        kind = attribute.kind or Kind.TEXT
        if STRATEGIES[step.strategy].pools:
            chosen = Column("chosen value", outcome.slot.value, kind)
            for row in rows[: len(step.ordinary)]:
                if row.branch and constant_of(row.branch) is None:
                    same = dialect.infix(chosen.formula, "=", row.value)
                    row.cells[self._other(same, row.branch)] = dialect.true
                else:
                    row.cells[chosen] = row.value
        total = bool(step.defaults) or attribute.empty is Empty.FALSE
        constants = all(constant_of(branch) is not None for branch in step.ordinary)
        if (
            step.strategy is Strategy.UNIQUE
            and constants
            and dialect.standard
            and not (total or given)
            and _one_priority(step)
        ):
            return Table(self._guarded(rows), "ANY")
        if given is not None:
            rows.insert(
                0, Row({Column(f"given {attribute.name}", given, kind): dialect.known_cell(False)}, given)
            )
        if not step.defaults and (total or not dialect.standard):
            rows.append(Row({}, dialect.false if total else dialect.null))
        return self._first(rows)

    def update(self, option: Option, before: str) -> Table:
        return self._first([self._row(option), Row({}, before)])

    def _first(self, rows: list[Row]) -> Table:
        dialect = self._dialect
        refusal = [Row({self._guard: dialect.true}, dialect.null)] * (self._unanswered != dialect.false)
        return Table([*refusal, *rows])

    def _guarded(self, rows: list[Row]) -> list[Row]:
        if self._unanswered != self._dialect.false:
            for row in rows:
                row.cells = {self._guard: self._dialect.false, **row.cells}
        return rows

    def _collected(self, step: Step, outcome: Outcome) -> Table | None:
        """A COLLECT table, where that means just what the strategy does."""
        dialect, values = self._dialect, [constant_of(branch) for branch in step.ordinary]
        if step.strategy is Strategy.SUM:
            # Longer numbers would need the engine's rounding.
            fits = dialect.standard and all(
                isinstance(each, float) and abs(each) < 1e9 and each == round(each, 6) for each in values
            )
        elif step.attribute.is_list:
            fits = (
                not step.defaults
                and len(set(values)) == len(values)
                and (dialect.standard or not step.attribute.read)
            )
        else:
            fits = (
                step.strategy in _AGGREGATIONS
                and dialect.standard
                and not step.defaults
                and _one_priority(step)
            )
            fits = fits and step.attribute.kind is Kind.NUMBER
        if not fits:
            return None
        rows = [self._row(option) for option in outcome.options[: len(values)]]
        if step.strategy is Strategy.SUM:
            rows.append(Row({}, "0"))
        return Table(self._guarded(rows), "COLLECT", _AGGREGATIONS.get(step.strategy))

    def _row(self, option: Option) -> Row:
        dialect, branch = self._dialect, option.branch
        cells: dict[Column, str] = {}
        bounds: dict[Column, list[tuple[str, str]]] = {}
        others = []
        for test in _conjuncts(branch.condition):
            found = self._cells.get(test, ())
            if found == ():
                found = self._cells[test] = self._cell(test)
            if found:
                column, cell, relation = found
                earlier = bounds.get(column, ())
                if relation and (
                    column not in cells or (len(earlier) == 1 and earlier[0][0][0] != relation[0])
                ):
                    bounds[column] = sorted([*earlier, (relation, cell)], reverse=True)
                    cells[column] = dialect.bounds_cell(bounds[column])
                    continue
                if not relation and column not in cells:
                    cells[column] = cell
                    continue
            others.append(self._conditions.verdict(test, branch).holds)
        if others:
            cells[self._other(dialect.all(*others), branch)] = dialect.true
        return Row(cells, option.value, branch)

    def _other(self, formula: str, branch: Branch) -> Column:
        return self._others.setdefault(formula, Column(f"tests of {branch.name}", formula, Kind.BOOLEAN))

    def _cell(self, test: model.Condition) -> tuple[Column, str, str | None] | None:
        """The column and its cell; or for a bound the column, the constant and the relation."""
        dialect = self._dialect
        if isinstance(test, model.Compare) and test.relation[0] in "<>" and (found := model.threshold(test)):
            return self._column(found[0]), dialect.constant(found[1], test.kind), test.relation
        if not isinstance(test, model.Member | model.Known) or self._conditions.plan.slots[test.slot].is_list:
            return None
        column = self._column(test.slot)
        if isinstance(test, model.Member):
            constants = [dialect.constant(value, column.kind) for value in test.values]
            return column, dialect.values_cell(constants, test.negated), None
        if self._conditions.slots[test.slot].undecided == dialect.false:
            return column, dialect.known_cell(test.negated), None
        return None

    def _column(self, slot: int) -> Column:
        if slot not in self._columns:
            attribute = self._conditions.plan.slots[slot]
            self._columns[slot] = Column(
                attribute.name, self._conditions.slots[slot].value, attribute.kind or Kind.TEXT
            )
        return self._columns[slot]


def _one_priority(step: Step) -> bool:
    return len({branch.priority for branch in step.ordinary}) == 1
