"""Lists of items in SQL: each is gathered from its table into arrays, which the steps then go through."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from ruleengine.core import nodes
from ruleengine.core.lowering import Core
from ruleengine.core.nodes import Frame
from ruleengine.export.faults import Inexpressible
from ruleengine.export.sql.query import Query
from ruleengine.export.sql.text import Texts
from ruleengine.export.sql.values import literal, typed
from ruleengine.export.translator import Translator
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, fold

# Every look-up reads all of a table's rows.
MOST_TABLE_ROWS = 20_000


class ItemTranslator(Translator):
    def __init__(self, core: Core, query: Query, texts: Texts) -> None:
        super().__init__(core)
        self._query, self._dialect, self._texts = query, query.dialect, texts
        self._table, self._table_keys = cache(self._rows), dict[str, str]()
        query.hoist = self.hoist

    def unless(self, condition: str, value: str) -> str:
        return f"CASE WHEN ({condition}) IS NOT TRUE THEN {value} END"

    def index(self, values: str, variable: str) -> str:
        return self._dialect("index", values, variable)

    def position(self, frame: Frame) -> str:
        variable = self.variable(frame)
        return typed(
            self._dialect,
            f"{variable}.n" if isinstance(frame.items, nodes.TableRows) else variable,
            Kind.NUMBER,
        )

    def cell(self, frame: Frame, table: nodes.TableRows, column: nodes.Input) -> str:
        row, slot = self.variable(frame), column.attribute.slot
        self._table_keys[f"{row}.c{slot}"] = f"{row}.k{slot}"
        return f"{row}.c{slot}"

    def key(self, text: str) -> str:
        """The fold of a text. That of a stored text is stored too, so that no pass over a list repeats it."""
        if text in self._table_keys:
            return self._table_keys[text]
        values, frame = self.indexed.get(text, (text, None))
        if not self._query.has(values):
            return (
                self._texts.folded(text) if self.inline else self._texts.key_of(self._query.add("text", text))
            )
        with self.scope(frame and frame.items.frame):
            keys = self.whole(self._texts.key_of(self.item(values, self.home)))
        return self.item(keys, frame)

    def _rows(self, table: nodes.TableRows) -> str:
        if table.count > MOST_TABLE_ROWS:
            raise Inexpressible(
                msg("reads a table of over {most_table_rows:,} rows", most_table_rows=MOST_TABLE_ROWS),
                table.attribute,
            )
        dialect, columns = self._dialect, {"n": [str(place + 1) for place in range(table.count)]}
        for slot, cells in table.columns.items():
            kind = self.core.plan.slots[slot].kind
            columns[f"c{slot}"] = [literal(dialect, each, kind) for each in cells]
            if kind is Kind.TEXT:
                columns[f"k{slot}"] = [literal(dialect, each and fold(str(each)), kind) for each in cells]
            elif cells:
                columns[f"c{slot}"][0] = typed(dialect, columns[f"c{slot}"][0], kind)
        return self._query.table(table.attribute.name, dialect.rows(columns))

    def gathered(self, over: Sequence[Frame], condition: str | None, value: str) -> str:
        sources = []
        for frame in over:
            if isinstance(frame.items, nodes.TableRows):
                sources.append((self.variable(frame), self._table(frame.items), True))
            else:
                sources.append(
                    (self.variable(frame), self.item(self.spans[frame.items], frame.holder), False)
                )
        return self._dialect.gathered(sources, condition, value)

    def joined(self, lists: Sequence[str]) -> str:
        def named(text: str) -> str:
            return (
                f"({text})"
                if self.home and not self._dialect.nests_lists
                else self._query.add(f"{self.about} values", text)
            )

        return named(self._dialect.concatenated([*map(named, lists)]) if lists[1:] else lists[0])
