"""Puts the statement together: a step that reads the table, the steps that decide, and the result."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable
from typing import Any

from ruleengine.core import make, nodes
from ruleengine.core.lowering import Core
from ruleengine.export.faults import Inexpressible, lowered
from ruleengine.export.shapes import probabilities_in
from ruleengine.export.sql.databases import dialect_named
from ruleengine.export.sql.dialects import Dialect
from ruleengine.export.sql.inputs import Inputs
from ruleengine.export.sql.query import Query, case, comment
from ruleengine.export.sql.source import Source, describe_source
from ruleengine.export.sql.table import Table
from ruleengine.export.sql.translation import Translation
from ruleengine.export.sql.values import outward
from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import RuleError

_MANY_ATTRIBUTES = 20
_FAULTS_IN_A_COLUMN = 100


def to_sql(
    rules: RuleSet,
    *,
    dialect: str = "duckdb",
    table: str = "data",
    columns: Any = None,
    probabilities: bool = False,
) -> str:
    """One `SELECT` of the table's columns, the conclusions and, if asked, the probability of each class.

    `columns` tells the table's columns: their names, a mapping from names to kinds, or a frame like it.
    """
    database = dialect_named(dialect)
    if not isinstance(table, str) or not table.strip() or "\0" in table:
        raise RuleError("the table needs a name", hint="give one such as orders or sales.orders")
    source = describe_source(rules, columns)
    plan = source.plan
    absent = {each.slot for each in plan.attributes} - source.column_of.keys()
    query = Query(database, sparing=len(plan.steps) > _MANY_ATTRIBUTES or database.arithmetic_in_columns)
    with lowered(plan, database.title, absent) as core:
        outputs = {each.name: core.conclusions[each.slot] for each in plan.concluded}
        if probabilities:
            outputs |= probabilities_in(core)
        for names in (outputs, () if source.columns else source.column_of.values()):
            _refuse_twins(names, database)
        reading = Table(source, query, database.table(table))
        results = _results(core, source, query, reading.cells, outputs)
        return _heading(source, database) + _select(reading, query, results)


def _refuse_twins(names: Iterable[str], dialect: Dialect) -> None:
    first_named: dict[object, str] = {}
    for name in names:
        if (other := first_named.setdefault(dialect.name_key(name), name)) != name:
            raise Inexpressible(f"tells {name} from {other}", name)


def _results(
    core: Core, source: Source, query: Query, cells: dict[int, str], outputs: dict[str, nodes.Value]
) -> dict[str, str]:
    dialect, plan, inputs = query.dialect, core.plan, Inputs(query, source, cells)
    given = {slot: inputs.read(plan.slots[slot]) for slot in cells if not make.is_null(core.given[slot])}
    clashes = [fault.condition for fault in core.faults]
    sql = Translation(query, inputs, [*outputs.values(), *clashes])
    faults = inputs.faults + [query.add("clash", sql.condition(each)) for each in clashes]
    while len(faults) > 1 or (faults and faults[0] in inputs.faults):
        groups = (
            faults[start : start + _FAULTS_IN_A_COLUMN]
            for start in range(0, len(faults), _FAULTS_IN_A_COLUMN)
        )
        faults = [
            query.add("invalid", case(f"WHEN {fault} THEN TRUE" for fault in group)) for group in groups
        ]
    results = {}
    for name, node in outputs.items():
        value, attribute = query.add(name, sql.typed(node)), plan.by_name.get(name)
        if node.is_list:
            value = f"CASE WHEN {dialect('count', value)} > 0 THEN {value} END"
        elif attribute and (
            origins := [slot for slot in source.copied.get(attribute.slot, ()) if slot in given]
        ):
            # A copy of unknown kind is the cell itself. In PostgreSQL an absent column is text, which does not mix.
            if dialect.joins_absent_columns or source.optional.isdisjoint(origins):
                value = f"CASE {value} {' '.join(f'WHEN {given[slot]} THEN {cells[slot]}' for slot in origins)} END"
        else:
            value = outward(dialect, value, node.kind)
        results[name] = f"CASE WHEN {faults[0]} IS NOT TRUE THEN {value} END" if faults else value
    return results


def _select(table: Table, query: Query, results: dict[str, str]) -> str:
    dialect = query.dialect
    listed = [f"{value} AS {dialect.identifier(name)}" for name, value in results.items()]
    first, *later = query.steps(" ".join([*table.carried.values(), *listed]))
    bodies = [table.first_step(_lines(first, 4))]
    bodies += (f"SELECT\n{_lines(columns, 4)}\n  FROM _step_{n}" for n, columns in enumerate(later))
    own, last = table.own_columns(f"_step_{len(later)}", results)
    select = f"SELECT\n{_lines([*own, *listed])}\nFROM {last}"
    if not table.is_known and dialect.first_name_wins:
        # A label must not pass for the conclusion of its name.
        select = f"SELECT\n{_lines([*listed, *own])}\nFROM {last}"
        # An outer query renames that label, but would also rename a conclusion called true or false.
        if {"true", "false"}.isdisjoint(map(str.lower, results)):
            select = f"SELECT * FROM ({select})"
    return f"{dialect.chain({f'_step_{n}': body for n, body in enumerate(bodies)})}\n{select}\n"


def _heading(source: Source, dialect: Dialect) -> str:
    count = len(source.plan.rules)
    remarks = [
        f"{count:,} rule{'s' * (count != 1)} for {dialect.title}, exported by ruleengine."
        " A conclusion is null where no rule gives it, where it is undecided, and in an invalid row."
    ]
    if source.columns is None and not dialect.renames_if_present:
        remarks.append(
            "If the table has a column with the name of a conclusion, export with --data: it then becomes NAME_given."
        )
    if source.assumed:
        remarks.append(f"Taken for numbers, since nothing declares their kind: {', '.join(source.assumed)}.")
    return "".join(f"{comment(line)}\n" for remark in remarks for line in textwrap.wrap(remark, 100))


def _lines(columns: Iterable[str], indent: int = 2) -> str:
    return ",\n".join(" " * indent + column for column in columns)
