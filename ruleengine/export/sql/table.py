"""Finds the tables' columns in the first step, and hands those of the cases back in the result."""

from __future__ import annotations

from collections.abc import Collection

from ruleengine.export.sql.query import Query
from ruleengine.export.sql.source import Source
from ruleengine.export.sql.text import Texts
from ruleengine.language.values import fold
from ruleengine.plan.model import ItemList


class _Reading:
    """The cells of one table, of which the optional ones may be absent."""

    def __init__(self, source: Source, query: Query, name: list[str], owner: ItemList | None) -> None:
        self._source, self._query, self._dialect, self._name = source, query, query.dialect, name
        self._table = ".".join(map(query.dialect.identifier, name))
        self._own = {
            slot: name for slot, name in source.column_of.items() if source.plan.slots[slot].owner is owner
        }
        self._joins = not source.optional.isdisjoint(self._own) and query.dialect.joins_absent_columns
        self._optional: list[str] = []
        # Beside a column of its name, a lone word could be that column or a value.
        self._words = (
            [] if owner or source.columns else [each.value for each in source.plan.lone_words.values()]
        )

    def _cell(self, name: str, optional: bool = False) -> str:
        # SQLite takes an unqualified name that is not there for text.
        qualified = ("_table." if self._joins else "_table_row.") + self._dialect.identifier(name)
        return self._sought(name) if optional else qualified

    def _select(self, columns: str, table: str, row: str) -> str:
        query = f"SELECT\n{columns}\n  FROM {table} AS _table_row"
        if self._optional:
            query = self._dialect.with_absent(
                table, columns, list(map(self._dialect.identifier, self._optional)), row
            )
        return f"{query}\n  WHERE {self._none_passed_over()}" if self._optional or self._words else query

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

    def _none_passed_over(self) -> str:
        """A test that stops the query if the table has a column which the engine would read and the query would not."""
        dialect, plan, names = self._dialect, self._source.plan, self._optional + self._words
        key = Texts(self._query, " ".join(names), any_word=False, in_columns=False).folded("TRIM(name)")
        case = "{0}" if dialect.name_key("A") != dialect.name_key("a") else dialect.template("lower")
        twins = [each.name for each in plan.attributes if plan.names.tells_apart(each.name)]
        spellings = ", ".join(case.format(dialect.text(name)) for name in ["", *self._optional, *twins])
        keys = ", ".join(dict.fromkeys(dialect.text(fold(name)) for name in names))
        stop = dialect("stop", "'export with --data, since the rules may mean this column: ' || name")
        return (
            f"(SELECT COUNT({stop})\n    FROM ({dialect.column_names(self._name)}) AS _names"
            f"\n    WHERE {key} IN ({keys}) AND {case.format('name')} NOT IN ({spellings})) = 0"
        )


class ItemTable(_Reading):
    """A table with a row for each item. `cells` are arrays, in the order of its rows."""

    def __init__(self, source: Source, query: Query, name: list[str], items: ItemList, key: str) -> None:
        super().__init__(source, query, name, items)
        self.items, self._key, self.span = items, key, query.source(f"{items.attribute.name} rows", "")
        self.cells = {slot: query.source(f"{source.plan.slots[slot].name} cells", "") for slot in self._own}

    def gathered(self) -> str:
        dialect, optional = self._dialect, self._source.optional
        cells = {"_key": self._cell(self._key), "_n": self._cell("_n")}
        cells |= {self.cells[slot]: self._cell(name, slot in optional) for slot, name in self._own.items()}
        numbered = f"(SELECT *, {dialect('row_number')} AS _n FROM {self._table})"
        rows = self._select(
            ",\n".join(f"    {text} AS {name}" for name, text in cells.items()), numbered, "1"
        )
        arrays = {self.span: "_n"} | {name: name for name in self.cells.values()}
        listed = "".join(f",\n    {dialect('collect', cell)} AS {name}" for name, cell in arrays.items())
        return f"SELECT _key{listed}\n  FROM ({rows}) AS _items GROUP BY _key"


class Table(_Reading):
    def __init__(
        self, source: Source, query: Query, name: list[str], lists: list[ItemTable], key: str | None
    ) -> None:
        super().__init__(source, query, name, None)
        self.is_known, self.lists = source.columns is not None, lists
        # The columns that take the table's own through the steps: one for each, or one for the whole row.
        self.carried = {name: query.source(f"{name} cell", self._cell(name)) for name in source.columns or ()}
        self.cells = {
            slot: self.carried.get(name)
            or query.source(f"{name} cell", self._cell(name, slot in source.optional))
            for slot, name in self._own.items()
        }
        if not self.is_known:
            self.carried[""] = query.source(
                "", "_table_row" if self._joins else query.dialect("row"), "_table_row"
            )
        self._key = self._cell(key) if lists and key else None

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
        query = self._select(
            f"{columns},\n    {self._key} AS _key" if self._key else columns, table, dialect("row")
        )
        if not self.lists:
            return query
        arrays = ", ".join(name for each in self.lists for name in (each.span, *each.cells.values()))
        joins = (
            f"\n  LEFT JOIN ({each.gathered()}) AS _items_{n} ON _items_{n}._key = _case._key"
            for n, each in enumerate(self.lists)
        )
        return f"SELECT _case.*, {arrays}\n  FROM ({query}) AS _case{''.join(joins)}"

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
