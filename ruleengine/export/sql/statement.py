"""Puts the statement together: a step that reads the table, the steps that decide, and the result."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable
from typing import Any

from ruleengine.export.faults import ExportError, inexpressible
from ruleengine.export.sql.attributes import Attributes, unwritable
from ruleengine.export.sql.databases import dialect_named
from ruleengine.export.sql.dialects import Dialect, Unwritable
from ruleengine.export.sql.query import Query, comment
from ruleengine.export.sql.source import Source, describe_source
from ruleengine.export.sql.text import Texts
from ruleengine.language.ast import RuleSet, Strategy
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.keywords import spell
from ruleengine.language.values import fold
from ruleengine.plan.model import Cycle, Given, Plan

_MANY_ATTRIBUTES = 20


def to_sql(rules: RuleSet, *, dialect: str = "duckdb", table: str = "data", columns: Any = None) -> str:
    """One `SELECT` of the table's columns and the conclusions.

    `columns` tells the table's columns: their names, a mapping from names to kinds, or a frame like it.
    """
    database = dialect_named(dialect)
    if not isinstance(table, str) or not table.strip():
        raise RuleError("the table needs a name", hint="give one such as orders or sales.orders")
    source = describe_source(rules, columns)
    _refuse_inexpressible(source, database)
    try:
        return _Statement(source, database, database.table(table)).text()
    except Unwritable as fault:
        raise ExportError(
            f"the table {fault}, which {database.title} cannot express", hint="rename it"
        ) from None


def _refuse_inexpressible(source: Source, dialect: Dialect) -> None:
    plan = source.plan
    for step in plan.steps:
        if isinstance(step, Cycle):
            names = ", ".join(attribute.name for attribute in step.attributes[:5])
            more = ", …" if len(step.attributes) > 5 else ""
            raise inexpressible("SQL", step.branches[0], f"is part of a cycle ({names}{more})")
        if step.strategy in (Strategy.NEAREST, Strategy.RECENCY) and step.ordinary:
            strategy = spell(step.strategy.name, plan.rules.language)
            raise inexpressible("SQL", step.ordinary[0], f"is chosen by the strategy {strategy}")
    for attributes in (plan.concluded, [plan.slots[slot] for slot in source.column_of if not source.columns]):
        first_named: dict[object, str] = {}
        for attribute in attributes:
            try:
                dialect.identifier(attribute.name)
                other = first_named.setdefault(dialect.name_key(attribute.name), attribute.name)
                if other != attribute.name:
                    raise Unwritable(f"tells {attribute.name} from {other}")
            except Unwritable as fault:
                raise unwritable(plan, attribute, dialect.title, fault) from None


class _Statement:
    def __init__(self, source: Source, dialect: Dialect, table: list[str]) -> None:
        self._source, self._dialect, self._table_name = source, dialect, table
        self._table = ".".join(map(dialect.identifier, table))
        self._plan: Plan = source.plan
        self._spellings = {
            slot: self._spellings_of(source.column_of[slot]) for slot in sorted(source.optional)
        }
        self._joins = bool(source.optional) and dialect.joins_absent_columns
        self._query = Query(dialect, sparing=len(self._plan.steps) > _MANY_ATTRIBUTES)

    def _spellings_of(self, name: str) -> list[str]:
        """The usual ways to spell a column that may be absent, if the database can seek them all."""
        if not self._dialect.joins_absent_columns or self._plan.names.tells_apart(name):
            return [name]
        forms = (fold(name), name.upper(), name.lower(), name.capitalize(), name.title(), name)
        return list({self._dialect.name_key(form): form for form in forms}.values())

    def _optional_cell(self, slot: int) -> str:
        names = list(map(self._dialect.identifier, self._spellings[slot]))
        return f"COALESCE({', '.join(names)})" if len(names) > 1 else names[0]

    def _label(self) -> str | None:
        """What learned rules predict. The table is likely to have a column of that name."""
        learned = any("support" in dict(rule.figures) for rule in self._plan.rules.rules)
        sole = self._plan.concluded[0] if len(self._plan.concluded) == 1 else None
        return sole.name if learned and sole and sole.given is Given.IGNORED else None

    def text(self) -> str:
        source, dialect, query = self._source, self._dialect, self._query
        carried = {name: query.source(f"{name} cell", self._cell(name)) for name in source.columns or ()}
        raw = {
            slot: carried.get(name)
            or query.source(
                f"{name} cell", self._optional_cell(slot) if slot in source.optional else self._cell(name)
            )
            for slot, name in source.column_of.items()
        }
        for attribute in self._plan.attributes:
            if attribute.given is Given.INPUT and attribute.read and attribute.slot not in raw:
                raw[attribute.slot] = query.source(f"{attribute.name} cell", dialect("as_text", "NULL"))
        conclusions = Attributes(self._plan, query, raw, source).conclusions()
        results = [f"{value} AS {dialect.identifier(name)}" for name, value in conclusions.items()]
        renamed = self._renamed(conclusions)
        if source.columns is None:
            row = "_table_row" if self._joins else dialect("row")
            steps = query.steps(" ".join([query.source("", row, "_table_row"), *results]))
            own, last = dialect.table_columns(self._table, f"_step_{len(steps) - 1}", renamed)
        else:
            own = _lines(
                f"{column} AS {dialect.identifier(renamed.get(name, name))}"
                for name, column in carried.items()
            )
            own = own.lstrip()
            steps = query.steps(" ".join([own, *results]))
            last = f"_step_{len(steps) - 1}"
        bodies = [self._first_step(_lines(steps[0], 4))]
        bodies += (f"SELECT\n{_lines(columns, 4)}\n  FROM _step_{n}" for n, columns in enumerate(steps[1:]))
        chain = dialect.chain({f"_step_{n}": body for n, body in enumerate(bodies)})
        result = f"SELECT\n{_lines([own, *results])}\nFROM {last}"
        if source.columns is None and dialect.first_name_wins:
            # A label must not pass for the conclusion of its name.
            result = f"SELECT\n{_lines([*results, own])}\nFROM {last}"
            # An outer query renames that label, but would also rename a conclusion called true or false.
            if {"true", "false"}.isdisjoint(map(str.lower, conclusions)):
                result = f"SELECT * FROM ({result})"
        return f"{self._heading()}{chain}\n{result}\n"

    def _cell(self, name: str) -> str:
        # SQLite takes an unqualified name that is not there for text.
        return ("_table." if self._joins else "_table_row.") + self._dialect.identifier(name)

    def _first_step(self, columns: str) -> str:
        dialect, table = self._dialect, self._table
        if self._source.columns is None and "label_renamed" in dialect.own and (label := self._label()):
            table = dialect(
                "label_renamed", table, *map(dialect.identifier, (label, self._renamed([label])[label]))
            )
        if not self._spellings:
            return f"SELECT\n{columns}\n  FROM {table} AS _table_row"
        names = [name for spellings in self._spellings.values() for name in spellings]
        query = dialect.with_absent(table, columns, list(map(dialect.identifier, names)))
        return f"{query}\n  WHERE {self._none_misspelled(names)}"

    def _none_misspelled(self, names: list[str]) -> str:
        """Stops the query at a column that the engine would read, but that the database takes for another."""
        dialect = self._dialect
        key = Texts(self._query, names, any_word=False, in_columns=False).folded("TRIM(name)")
        read = [
            *names,
            *(
                attribute.name
                for attribute in self._plan.attributes
                if self._plan.names.tells_apart(attribute.name)
            ),
        ]
        spelled = "name"
        if dialect.name_key("A") == dialect.name_key("a"):
            spelled = dialect("lower", "name")
            read = [
                name.lower() if dialect.lowers_all_letters else name.encode().lower().decode()
                for name in read
            ]
        keys, spellings = (
            ", ".join(map(dialect.text, dict.fromkeys(each))) for each in (map(fold, names), read)
        )
        stop = dialect("stop", "'export with --data, since the rules spell this column otherwise: ' || name")
        return (
            f"(SELECT COUNT({stop})\n    FROM ({dialect.column_names(self._table_name)}) AS _names"
            f"\n    WHERE {key} IN ({keys}) AND {spelled} NOT IN ({spellings})) = 0"
        )

    def _renamed(self, conclusions: Iterable[str]) -> dict[str, str]:
        """A free name for each column that has a conclusion's."""
        key, columns = self._dialect.name_key, self._source.columns
        concluded = set(map(key, conclusions))
        taken = concluded | set(map(key, columns or ()))
        renamed = {}
        for name in conclusions if columns is None else columns:
            attribute = self._plan.find(name)
            if key(name) in concluded or (attribute and key(attribute.name) in concluded):
                free = f"{name}_given"
                while key(free) in taken:
                    free = f"{free}_given" if key(f"{free}_") != key(free) else f"_{free}"
                renamed[name] = free
                taken.add(key(free))
        return renamed

    def _heading(self) -> str:
        count = len(self._plan.rules)
        remarks = [
            f"{count:,} rule{'s' * (count != 1)} for {self._dialect.title}, exported by ruleengine."
            " A conclusion is null where no rule gives it, where it is undecided, and in an invalid row."
        ]
        if self._source.columns is None and not self._dialect.renames_if_present:
            remarks.append(
                "If the table has a column with the name of a conclusion, export with --data: it then becomes NAME_given."
            )
        if self._source.assumed:
            remarks.append(
                f"Taken for numbers, since nothing declares their kind: {', '.join(self._source.assumed)}."
            )
        return "".join(f"{comment(line)}\n" for remark in remarks for line in textwrap.wrap(remark, 100))


def _lines(columns: Iterable[str], indent: int = 2) -> str:
    return ",\n".join(" " * indent + column for column in columns)
