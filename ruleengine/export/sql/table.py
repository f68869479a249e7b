"""Finds the table's columns in the first step, and hands them back in the result."""

from __future__ import annotations

from collections.abc import Collection

from ruleengine.export.sql.query import Query
from ruleengine.export.sql.source import Source
from ruleengine.export.sql.text import Texts
from ruleengine.language.values import fold


class Table:
    def __init__(self, source: Source, query: Query, name: list[str]) -> None:
        self._source, self._query, self._dialect, self._name = source, query, query.dialect, name
        dialect, self.is_known = query.dialect, source.columns is not None
        self._table = ".".join(map(dialect.identifier, name))
        self._optional: list[str] = []
        joins = bool(source.optional) and dialect.joins_absent_columns

        def cell(name: str, optional: bool = False) -> str:
            # SQLite takes an unqualified name that is not there for text.
            text = ("_table." if joins else "_table_row.") + dialect.identifier(name)
            return query.source(f"{name} cell", self._sought(name) if optional else text)

        # The columns that take the table's own through the steps: one for each, or one for the whole row.
        self.carried = {name: cell(name) for name in source.columns or ()}
        self.cells = {
            slot: self.carried.get(name) or cell(name, slot in source.optional)
            for slot, name in source.column_of.items()
        }
        if not self.is_known:
            self.carried[""] = query.source("", "_table_row" if joins else dialect("row"), "_table_row")

    def _sought(self, name: str) -> str:
        """A column that may be absent, under its usual spellings if the database can seek them all."""
        dialect, forms = self._dialect, [name]
        if dialect.joins_absent_columns and not self._source.plan.names.tells_apart(name):
            forms = [fold(name), name.upper(), name.lower(), name.capitalize(), name.title(), name]
            forms = list({dialect.name_key(form): form for form in forms}.values())
        self._optional += forms
        return (
            f"COALESCE({', '.join(map(dialect.identifier, forms))})"
            if forms[1:]
            else dialect.identifier(name)
        )

    def first_step(self, columns: str) -> str:
        dialect, plan, table = self._dialect, self._source.plan, self._table
        # A table is likely to have a column for what learned rules predict.
        learned = len(plan.concluded) == 1 and any(
            "support" in dict(rule.figures) for rule in plan.rules.rules
        )
        if (
            learned
            and not self.is_known
            and "label_renamed" in dialect.own
            and plan.concluded[0] not in plan.accepted
        ):
            label = plan.concluded[0].name
            table = dialect(
                "label_renamed", table, *map(dialect.identifier, (label, self._renamed([label])[label]))
            )
        if not self._optional:
            return f"SELECT\n{columns}\n  FROM {table} AS _table_row"
        query = dialect.with_absent(table, columns, list(map(dialect.identifier, self._optional)))
        return f"{query}\n  WHERE {self._none_misspelled()}"

    def _none_misspelled(self) -> str:
        """Stops the query at a column that the engine would read, but that the database takes for another."""
        dialect, plan, names = self._dialect, self._source.plan, self._optional
        key = Texts(self._query, " ".join(names), any_word=False, in_columns=False).folded("TRIM(name)")
        case = "{0}" if dialect.name_key("A") != dialect.name_key("a") else dialect.template("lower")
        twins = [each.name for each in plan.attributes if plan.names.tells_apart(each.name)]
        spellings = ", ".join(case.format(dialect.text(name)) for name in names + twins)
        keys = ", ".join(dict.fromkeys(dialect.text(fold(name)) for name in names))
        stop = dialect("stop", "'export with --data, since the rules spell this column otherwise: ' || name")
        return (
            f"(SELECT COUNT({stop})\n    FROM ({dialect.column_names(self._name)}) AS _names"
            f"\n    WHERE {key} IN ({keys}) AND {case.format('name')} NOT IN ({spellings})) = 0"
        )

    def own_columns(self, step: str, results: Collection[str]) -> tuple[list[str], str]:
        """What selects the table's own columns after the last step, and from where."""
        dialect, renamed = self._dialect, self._renamed(results)
        if not self.is_known:
            own, source = dialect.table_columns(self._table, step, renamed)
            return [own], source
        return [
            f"{column} AS {dialect.identifier(renamed.get(name, name))}"
            for name, column in self.carried.items()
        ], step

    def _renamed(self, results: Collection[str]) -> dict[str, str]:
        """A free name for each column that has a result's."""
        key, columns = self._dialect.name_key, self._source.columns
        concluded = set(map(key, results))
        taken, renamed = concluded | set(map(key, columns or ())), {}
        for name in results if columns is None else columns:
            attribute = self._source.plan.find(name)
            if key(name) in concluded or (attribute and key(attribute.name) in concluded):
                free = f"{name}_given"
                while key(free) in taken:
                    free = f"{free}_given" if key(f"{free}_") != key(free) else f"_{free}"
                renamed[name] = free
                taken.add(key(free))
        return renamed
