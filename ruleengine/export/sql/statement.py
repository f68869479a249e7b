"""Puts the statement together: a step that reads the table, the steps that decide, and the result."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

from ruleengine.core import nodes
from ruleengine.core.lowering import Core
from ruleengine.export.faults import Inexpressible, lowered
from ruleengine.export.patterns import Output, probabilities_in, reported
from ruleengine.export.sql.databases import dialect_named
from ruleengine.export.sql.dialects import Dialect
from ruleengine.export.sql.inputs import Inputs
from ruleengine.export.sql.query import Query, case, comment
from ruleengine.export.sql.source import Source, describe_source
from ruleengine.export.sql.table import ItemTable, Table
from ruleengine.export.sql.translation import Translation
from ruleengine.export.sql.values import outward, typed
from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import msg, setting
from ruleengine.language.values import Kind
from ruleengine.plan.model import Attribute, Step

_MANY_ATTRIBUTES = 20
_FAULTS_IN_A_COLUMN = 100


def to_sql(
    rules: RuleSet,
    *,
    dialect: str = "duckdb",
    table: str = "data",
    columns: Any = None,
    probabilities: bool = False,
    lists: Mapping[str, str] | None = None,
    key: str | None = None,
) -> str:
    """One `SELECT` of the table's columns and the conclusions.

    Args:
        rules: The ruleset.
        dialect: "duckdb", "sqlite", "postgres" or "spark".
        table: The name of the table of cases.
        columns: The table's columns: their names, a mapping from names to kinds, or a frame like it.
        probabilities: Whether to add the probability of each class.
        lists: The name of the table of each list of items.
        key: The column that ties the rows of those tables to their case.

    Example:
        >>> from ruleengine import parse
        >>> from ruleengine.export.sql import to_sql
        >>> "clients" in to_sql(parse("IF age < 25 THEN young"), table="clients")
        True
    """
    database = dialect_named(dialect)
    source = describe_source(rules, columns)
    plan = source.plan
    absent = {
        each.slot for each in plan.attributes if not each.items and not each.owner
    } - source.column_of.keys()
    step_count = len(plan.steps) + sum(len(step.updates) for step in plan.steps if isinstance(step, Step))
    query = Query(database, compact=step_count > _MANY_ATTRIBUTES or database.arithmetic_in_columns)
    with lowered(plan, database.title, absent) as core:
        outputs = {each.attribute.name: each for each in reported(core.report) if each.attribute}
        if probabilities:
            outputs |= probabilities_in(core)
        for names in (
            outputs,
            () if source.columns else (plan.slots[slot].name for slot in source.column_of),
        ):
            _refuse_twins(names, database)
        reading = Table(
            source, query, _table_name(table, database), _item_tables(source, query, lists or {}, key), key
        )
        results = _Results(core, source, query, reading).of(outputs)
        return _heading(source, database) + _select(reading, query, results)


def _refuse_twins(names: Iterable[str], dialect: Dialect) -> None:
    first_named: dict[object, str] = {}
    for name in names:
        if (other := first_named.setdefault(dialect.name_key(name), name)) != name:
            raise Inexpressible(msg("tells {name} from {other}", name=name, other=other), name)


def _table_name(name: object, dialect: Dialect) -> list[str]:
    if not isinstance(name, str) or not name.strip() or "\0" in name:
        raise RuleError(msg("the table needs a name"), hint=msg("give one such as orders or sales.orders"))
    return dialect.table(name)


def _item_tables(source: Source, query: Query, named: Mapping[str, str], key: str | None) -> list[ItemTable]:
    given = {each.attribute: each for each in source.plan.lists if each.is_given}
    tables = {}
    for name, table in named.items():
        if (attribute := source.plan.find(name)) not in given:
            raise RuleError(
                msg("the rules have no list {name}", name=name),
                hint=did_you_mean(name, [each.name for each in given]),
            )
        tables[attribute] = _table_name(table, query.dialect)
    for attribute in given:
        if attribute.owner:
            raise Inexpressible(
                msg("reads {attribute}, a list inside an item", attribute=attribute.name),
                attribute,
                msg("dmn or python"),
            )
        if not key:
            hint = msg(
                "add {key}, and {lists} unless its table has that name",
                key=setting("--key COLUMN"),
                lists=setting(f"--list {attribute.name}=TABLE", "lists="),
            )
            raise RuleError(
                msg("no column links the items of {attribute} to their case", attribute=attribute.name),
                hint=hint,
            )
    return [
        ItemTable(source, query, tables.get(each, [each.name]), items, key or "")
        for each, items in given.items()
    ]


class _Results:
    def __init__(self, core: Core, source: Source, query: Query, table: Table) -> None:
        self._core, self._source, self._query, self._cells = core, source, query, table.cells
        dialect, inputs = query.dialect, Inputs(query, source)
        self._sql = sql = Translation(core, query, inputs.texts)
        self._faults: list[str] = []
        for each in table.lists:
            sql.spans[core.lists[each.items]] = each.span
            count = typed(dialect, f"COALESCE({dialect('count', each.span)}, 0)", Kind.NUMBER)
            sql.stored[each.items.attribute.slot] = count
        for cells in (table.cells, *(each.cells for each in table.lists)):
            for slot in cells:
                self._read(inputs, core.plan.slots[slot], cells)

    def _read(self, inputs: Inputs, attribute: Attribute, cells: dict[int, str]) -> None:
        sql, frame = self._sql, self._core.frame_of(attribute)
        with sql.scope(frame):
            row = {slot: sql.item(cell, frame) for slot, cell in cells.items()} if frame else cells
            value, faults = inputs.read(attribute, row[attribute.slot], row)
            sql.stored[attribute.slot] = sql.whole(value)
        if frame:
            faults = [
                f"{self._query.dialect('count', sql.gathered([frame], each, '1'))} > 0" for each in faults
            ]
        self._faults += faults

    def of(self, outputs: dict[str, Output]) -> dict[str, str]:
        sql, query, clashes = self._sql, self._query, [fault.condition for fault in self._core.faults]
        sql.results = {
            each.value.definition.body: "" for each in outputs.values() if isinstance(each.value, nodes.Read)
        }
        sql.define_all([*(node for each in outputs.values() for node in each.needs(self._core)), *clashes])
        faults = self._faults + [query.add("clash", sql.condition(each)) for each in clashes]
        while faults[1:] or (faults and not query.has(faults[0])):
            groups = (
                faults[at : at + _FAULTS_IN_A_COLUMN] for at in range(0, len(faults), _FAULTS_IN_A_COLUMN)
            )
            faults = [
                query.add("invalid", case(f"WHEN {fault} THEN TRUE" for fault in group)) for group in groups
            ]
        results = {name: self._outward(name, each) for name, each in outputs.items()}
        return {name: sql.unless(faults[0], text) if faults else text for name, text in results.items()}

    def _outward(self, name: str, output: Output) -> str:
        sql, dialect, source, (attribute, node, frame) = self._sql, self._query.dialect, self._source, output
        if frame and frame.holder and not dialect.nests_lists:
            raise Inexpressible(msg("makes a list inside an item"), attribute)
        with sql.scope(frame):
            column = isinstance(node, nodes.Read) and not frame and sql.results.get(node.definition.body)
            value = column or self._query.add(name, sql.typed(node))
        origins = (
            [slot for slot in source.copied.get(attribute.slot, ()) if slot in source.column_of]
            if attribute
            else []
        )
        if node.is_list:
            value = f"CASE WHEN {dialect('count', value)} > 0 THEN {value} END"
        # A copy of unknown kind is the cell itself. In PostgreSQL an absent column is text, which does not mix.
        elif (
            origins
            and self._cells.keys() >= set(origins)
            and (dialect.joins_absent_columns or source.optional.isdisjoint(origins))
        ):
            value = f"CASE {value} {' '.join(f'WHEN {sql.stored[slot]} THEN {self._cells[slot]}' for slot in origins)} END"
        else:
            value = outward(dialect, value, node.kind)
        return sql.reported(value, frame)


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
    return (
        f"{dialect.chain(query.tables | {f'_step_{n}': body for n, body in enumerate(bodies)})}\n{select}\n"
    )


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
