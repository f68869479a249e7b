"""The definitions that choose among rules, as decision tables."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ruleengine.core import make, nodes
from ruleengine.core.lowering import Core
from ruleengine.core.nodes import FALSE, TRUE, Arm, Condition, Node
from ruleengine.export.dmn.dialects import Feel
from ruleengine.export.formulas.syntax import Named
from ruleengine.export.formulas.translation import Translation
from ruleengine.export.patterns import as_written, first_match
from ruleengine.language.values import Kind
from ruleengine.plan.model import Attribute, Branch

# With more columns than this for tests that no cell can hold, a formula is the better way to say it.
_MOST_OTHER_TESTS = 100
_AGGREGATIONS = {"total": "SUM", "greatest": "MAX", "least": "MIN", "distinct": None}


@dataclass(frozen=True, eq=False)
class Column:
    label: str
    formula: str
    kind: Kind


class Row(NamedTuple):
    cells: dict[Column, str]
    value: str
    branch: Branch | None = None


@dataclass(frozen=True)
class Table:
    rows: list[Row]
    policy: str = "FIRST"
    aggregation: str | None = None

    @cached_property
    def columns(self) -> list[Column]:
        return list({column: None for row in self.rows for column in row.cells})

    def formulas(self) -> set[str]:
        return {*(row.value for row in self.rows), *(column.formula for column in self.columns)}


class Tables(Translation):
    syntax: Feel

    def __init__(self, core: Core, syntax: Feel, fields: Mapping[Attribute, str]) -> None:
        super().__init__(core, syntax, fields)
        self.tables: dict[str, Table] = {}
        self._columns: dict[str, Column] = {}
        self._cells: dict[Condition, tuple[Column, str, str] | None] = {}

    def defined(self, name: str, body: Node) -> str:
        syntax = self.syntax
        if (
            isinstance(body, Condition)
            or not body.kind
            or self.home
            or self.inline
            or not syntax.standard
            or not (table := self.table(body))
        ):
            return super().defined(name, body)
        name = syntax.fresh(syntax.name_for(name))
        self.tables[name], syntax.named[name] = (
            table,
            Named(" ".join(table.formulas()), body.kind, body.is_list),
        )
        # Engines differ on what collecting nothing gives.
        return syntax("if", syntax("=", name, "[]"), syntax.null, name) if body.is_list else name

    def table(self, node: nodes.Value) -> Table | None:
        """A table that means just what the node does, if there is one."""
        if isinstance(node, nodes.Pick) and (first := first_match(node)) and first.branches:
            arms = zip(first.conditions, node.values, [()] * len(node.values), first.branches, strict=False)
            return self._table(Arm(*each) for each in arms if each[0] is not FALSE)
        if (
            not isinstance(node, nodes.Pool)
            or node.pooling == "first"
            or node.over_items
            or not all(arm.branch for arm in node.arms)
        ):
            return None
        constants = [arm.value.value for arm in node.arms if isinstance(arm.value, nodes.Constant)]
        if node.pooling == "total":
            # Longer numbers would need the engine's rounding.
            fits = sum(
                isinstance(each, float) and abs(each) < 1e9 and each == round(each, 6) for each in constants
            ) == len(node.arms)
        elif node.is_list:
            fits = len(set(constants) - {None}) == len(node.arms) and node.empty.nullable
        else:
            fits = (
                node.kind is Kind.NUMBER
                and node.empty.nullable
                and not any(arm.value.nullable for arm in node.arms)
            )
        table = (
            self._table([*node.arms, *[Arm(TRUE, node.empty)] * (not node.empty.nullable)]) if fits else None
        )
        return table and Table(table.rows, "COLLECT", _AGGREGATIONS[node.pooling])

    def _table(self, arms: Iterable[Arm]) -> Table | None:
        rows, seen, others = [], set(), set()
        for condition, value, _, branch in arms:
            cells, rest = self._row(condition)
            # Apache KIE reports rows as duplicates unless they differ in a cell that does not name null.
            look = frozenset(
                (column, *sorted(cell.split(", "))) for column, cell in cells.items() if "null" not in cell
            )
            if rest is not TRUE or (look in seen and self.syntax.standard):
                label = f"tests of {branch.name}" if branch else "always"
                others.add(column := Column(label, self.condition(rest), Kind.BOOLEAN))
                cells[column] = self.syntax.true
            else:
                seen.add(look)
            others.update(column for column in cells if column.label not in self.core.plan.by_name)
            if len(others) > _MOST_OTHER_TESTS:
                return None
            rows.append(Row(cells, self.value(value), branch))
        return Table(rows)

    def _row(self, condition: Condition) -> tuple[dict[Column, str], Condition]:
        """The cells for a condition, and what is left of it."""
        cells, rest = {}, []
        bounds: dict[Column, tuple[str, str]] = {}
        for test in condition.parts if isinstance(condition, nodes.All) else (condition,):
            if test not in self._cells:
                self._cells[test] = self._cell(test)
            column, relation, text = self._cells[test] or (None, "", "")
            if column and column not in cells:
                cells[column] = self.syntax.bounds_cell([(relation, text)]) if relation else text
                bounds[column] = relation, text
            elif column and {relation[:1], bounds[column][0][:1]} == {"<", ">"}:
                cells[column] = self.syntax.bounds_cell(
                    sorted([bounds[column], (relation, text)], reverse=True)
                )
                bounds[column] = "", ""
            else:
                rest.append(test)
        return cells, make.all_of(*rest)

    def _cell(self, test: Condition) -> tuple[Column, str, str] | None:
        """The column and its cell; or for a bound the column, the relation and the constant."""
        syntax = self.syntax
        match test:
            case nodes.Compare(subject, "<" | "<=" | ">" | ">=" as relation, nodes.Constant(bound)):
                cell: tuple[str, str] = relation, syntax.constant(bound, subject.kind)
            case nodes.Among(subject, values, negated):
                constants = (syntax.constant(each, subject.kind) for each in values)
                cell = "", syntax("cell not among" if negated else "cell among", *constants)
            case nodes.Missing(subject) | nodes.Not(nodes.Missing(subject)) if not subject.is_list:
                cell = "", syntax("cell present" if isinstance(test, nodes.Not) else "cell missing")
            case _:
                return None
        formula = self.value(subject)
        return self._columns.setdefault(
            formula, Column(as_written(subject), formula, subject.kind or Kind.TEXT)
        ), *cell
