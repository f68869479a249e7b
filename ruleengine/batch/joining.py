"""Sets the conclusions about each item of a nested record inside that item."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import polars as pl

from ruleengine.batch.columns import ResultColumns, result_columns
from ruleengine.data.cells import from_json_text
from ruleengine.data.formats.json_writer import encoded, json_texts
from ruleengine.data.nested import holds_items, items_beside, items_of, lengths_of, with_items
from ruleengine.language.values import fold
from ruleengine.plan.model import ItemList, Plan


class Joiner:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._columns = lru_cache(512)(lambda items, keys, added: result_columns(plan, keys, added, items))

    def _list(self, name: str, owner: ItemList | None) -> ItemList:
        found = self._plan.find(f"{owner.names[0].name}.{name}" if owner else name)
        assert found
        assert found.items
        return found.items

    def cell(self, key: str, given: Any, name: str, concluded: Any, owner: ItemList | None = None) -> Any:
        """What is `given` under `key` is the list `name`, or an object that holds it."""
        given = from_json_text(given)
        if not concluded:
            return given
        if isinstance(given, dict):
            paths = {inner: f"{key}.{inner}" for inner in given}
            return given | {
                inner: self.cell(path, given[inner], name, concluded, owner)
                for inner, path in paths.items()
                if f"{fold(name)}.".startswith(f"{fold(path)}.")
            }
        items = self._list(name, owner)
        return [self._item(items, *pair) for pair in zip(given, concluded, strict=True)]

    def _item(self, items: ItemList, given: Any, concluded: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(given, dict):
            given = {} if given is None else {items.names[0].name: given}
        columns: ResultColumns = self._columns(items, tuple(given), tuple(concluded))
        if (
            len(columns.added) == len(concluded)
            and given.keys().isdisjoint(concluded)
            and not columns.renames
        ):
            return {**given, **concluded}
        item = {columns.given[key]: value for key, value in given.items()}
        for key, name in columns.observed.items():
            if name in columns.updated or given[key] is None:
                item[key] = concluded[name]
        for key, name in columns.holding:
            item[key] = self.cell(key, item[key], name, concluded[name], items)
        return item | {name: concluded[name] for name in columns.added}

    def typed(
        self, given: pl.Series, concluded: pl.Series, as_json: bool, owner: ItemList | None = None
    ) -> pl.Series | None:
        """As `cell` for a whole column of lists of structs, whose fields keep their types. None for any other.

        `as_json` spells the conclusions for the JSON writer.
        """
        if not holds_items(given.dtype):
            return None
        items, lengths = self._list(concluded.name, owner), lengths_of(given)
        own, added = items_of(given).struct.unnest(), items_beside(concluded, lengths)
        columns = self._columns(items, tuple(own.columns), tuple(added.columns))
        if as_json and columns.observed:
            return None  # JSON keeps each given value as it was written.
        fields = own.to_dict() | {key: added[name] for key, name in columns.observed.items()}
        for key, name in columns.holding:
            if (inner := self.typed(own[key], added[name], as_json, items)) is None:
                return None
            fields[key] = inner
        fields = {columns.given[key]: field for key, field in fields.items()}
        for name in columns.added:
            fields[name] = encoded(json_texts(added[name], verbatim=False)) if as_json else added[name]
        return with_items(given, pl.DataFrame(fields).to_struct())
