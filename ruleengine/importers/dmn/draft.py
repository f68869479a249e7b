"""The ruleset while it is being written: its names, items, declarations and rules."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ruleengine.importers.conditions import Test, failing
from ruleengine.importers.dmn.values import refusal
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, fold

MOST_STEPS = 2_000_000


class TooLarge(RuleError):
    """Stops the whole import. Any other fault stops only its own decision."""


@dataclass
class Item:
    source: str
    # The first name of the same list's items.
    first: str
    # The item that holds the list, if one does.
    parent: str | None = None


class Draft:
    def __init__(self) -> None:
        self.rules: list[ast.Rule] = []
        self.inputs: dict[str, ast.AttributeDeclaration] = {}
        self.strategies: dict[str, ast.Strategy] = {}
        self.tables: dict[str, ast.TableDeclaration] = {}
        self.items: dict[str, Item] = {}
        # The constants that a concluded attribute takes, where it takes nothing else.
        self.constants: dict[str, tuple[ast.Value, ...]] = {}
        self.optional: dict[str, None] = {}
        # The decision that is being written. Helper attributes are named after it.
        self.decision = ""
        self.writes_numbers_in_text = False
        self._taken: dict[str, int] = {}
        self._owned: set[str] = set()
        self._steps = 0

    def spend(self, steps: int = 1) -> None:
        self._steps += steps
        if self._steps > MOST_STEPS:
            raise TooLarge(
                msg("spelling it out takes more than the limit of {most:,} steps", most=MOST_STEPS)
            )

    def reserve(self, name: str) -> None:
        self._taken.setdefault(fold(name.partition(".")[0]), 1)

    def claim(self, name: str) -> None:
        """Refuses a name that differs from another only in case or accents: FEEL tells them apart, and rules do not."""
        if fold(name) in self._owned or not fold(name):
            raise refusal(msg("a second name that reads as {name}", name=name))
        self._owned.add(fold(name))
        self.reserve(name)

    def fresh(self, wanted: str) -> str:
        name = wanted = wanted.replace(".", "_")
        while fold(name) in self._taken:
            self._taken[fold(wanted)] += 1
            name = f"{wanted}_{self._taken[fold(wanted)]}"
        self.reserve(name)
        return name

    def helper(self, about: str) -> str:
        return self.fresh(f"{self.decision} ({about})")

    def item_of(self, source: str) -> str:
        word = re.sub(r"\W+", "_", source.rpartition(".")[2]).strip("_")
        name = self.fresh(f"{word}_item")
        holder = source.partition(".")[0]
        self.items[name] = Item(source, name, holder if holder in self.items else None)
        return name

    def add_table(self, table: ast.TableDeclaration) -> None:
        self.tables[table.name], self.items[table.name] = table, Item(table.name, table.name)

    def other_name(self, item: str, in_use: set[str]) -> str:
        first = self.items[item].first
        free = (name for name, each in self.items.items() if each.first == first and name not in in_use)
        name = next(free, None) or self.fresh(f"other_{first}")
        self.items[name] = replace(self.items[item])
        return name

    def own_name(self, name: str) -> str:
        """An item's attribute, under the first name of its items."""
        head, point, rest = name.partition(".")
        return self.items[head].first + point + rest if head in self.items else name

    def fails(self, test: Test) -> Test:
        return failing(test, lambda attribute: self.own_name(attribute.name) in self.optional)

    def known_values(self, formula: ast.Expression) -> tuple[ast.Value, ...] | None:
        """All the values that it can have, if they are known."""
        name = self.own_name(formula.name) if isinstance(formula, ast.Attribute) else ""
        return self.inputs[name].values or None if name in self.inputs else self.constants.get(name)

    def settle_kind(self, attribute: ast.Attribute, kind: Kind) -> None:
        """An input of no stated type takes that of its first use, so that a value of another is an error."""
        name = self.own_name(attribute.name)
        if (declared := self.inputs.get(name)) and not declared.values:
            if declared.kind not in (None, kind):
                raise refusal(msg("{name} with two types", name=name))
            self.inputs[name] = replace(declared, kind=kind)

    def items_in(self, node: ast.Node | bool) -> list[str]:
        """The items that it reads outside their aggregates, each after the one that holds it."""
        return list(dict.fromkeys(self._items_in(node))) if self.items else []

    def _items_in(self, node: ast.Node | bool) -> Iterator[str]:
        if isinstance(node, ast.Attribute):
            yield from self.lineage(node.name.partition(".")[0])
        elif isinstance(node, ast.Aggregate):
            own = self.items_in(node.argument)[-1]
            yield from (each for part in ast.children(node) for each in self._items_in(part) if each != own)
        elif not isinstance(node, bool):
            for child in ast.children(node):
                yield from self._items_in(child)

    def items_bound_by(self, node: ast.Node | bool) -> Iterator[str]:
        """The items that a rule with this node goes through. An aggregate makes it go through none."""
        if isinstance(node, ast.Attribute):
            yield from self.lineage(node.name.partition(".")[0])
        elif not isinstance(node, bool | ast.Aggregate):
            for child in ast.children(node):
                yield from self.items_bound_by(child)

    def lineage(self, item: str | None) -> list[str]:
        return [*self.lineage(self.items[item].parent), item] if item in self.items else []
