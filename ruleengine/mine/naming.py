"""Finds the items that a user names."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import join_messages, msg
from ruleengine.language.values import fold
from ruleengine.mine.arrays import Longs
from ruleengine.mine.baskets import Baskets, Item
from ruleengine.mine.table_items import TableItems

# One name, or several.
Names = Item | Iterable[Item]


def listed(names: Names) -> list[Item]:
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str | bytes) else [names]


class ItemFinder:
    """A name matches as given, or as names in rules do. In a table, a column stands for all its items."""

    def __init__(self, baskets: Baskets) -> None:
        self._items = baskets.items
        self.notes: list[str] = []

    def codes(self, name: Item) -> Longs:
        if isinstance(self._items, TableItems):
            return self._items.codes_named(str(name))
        alike = self._by_folded_name.get(fold(str(name)), [])
        same = [code for code in alike if str(self._items[code]) == str(name)]
        return np.array(same or alike, np.int64)

    def required(self, names: Names) -> list[Longs]:
        groups = [self.codes(name) for name in listed(names)]
        for name, codes in zip(listed(names), groups, strict=True):
            if not len(codes):
                raise RuleError(msg("there is no item {name}", name=name), hint=self._hint(name))
        return groups

    def unwanted(self, names: Names) -> list[Longs]:
        groups = [self.codes(name) for name in listed(names)]
        for name, codes in zip(listed(names), groups, strict=True):
            if not len(codes):
                self.notes.append(
                    join_messages(
                        "; ", filter(None, [msg("there is no item {name}", name=name), self._hint(name)])
                    )
                )
        return groups

    @cached_property
    def _by_folded_name(self) -> dict[str, list[int]]:
        codes = defaultdict(list)
        for code, item in enumerate(self._items):
            codes[fold(str(item))].append(code)
        return codes

    def _hint(self, name: Item) -> str | None:
        if isinstance(self._items, TableItems):
            return did_you_mean(str(name), self._items.names) or msg(
                "name a column, or a cell as column=value"
            )
        return did_you_mean(str(name), map(str, self._items))
