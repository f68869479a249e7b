"""The lists and tables that a ruleset declares, and the names of their items."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, fold, held_as_number, plain_number, trim
from ruleengine.plan.model import Attribute, Given, ItemList, ItemName, Scalar

MOST_NESTED_LISTS = 8


class Lists:
    """Resolves each item's name on first use. `attribute` finds or makes the attribute that a node names."""

    def __init__(
        self, declarations: Sequence[ast.Declaration], attribute: Callable[[ast.Attribute], Attribute]
    ) -> None:
        self._attribute = attribute
        self._waiting: dict[str, ast.EachDeclaration | ast.TableDeclaration] = {}
        self._names: dict[str, ItemName] = {}
        self._open: list[str] = []
        self.tables: dict[ItemList, dict[str, ast.Column]] = {}
        for each in declarations:
            if isinstance(each, (ast.EachDeclaration, ast.TableDeclaration)):
                name = each.item if isinstance(each, ast.EachDeclaration) else each.name
                if "." in name:
                    raise RuleError(
                        msg("{name} cannot name an item, as it is a path", name=name),
                        place=each.place,
                        hint=msg("use one word"),
                    )
                if self._waiting.setdefault(fold(name), each) != each:
                    raise RuleError(
                        msg("{name} is declared twice", name=name),
                        place=each.place,
                        hint=msg("give each item a name of its own"),
                    )

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def declare_all(self) -> None:
        for key in self._waiting:
            self._item(key)

    def split(self, name: str) -> tuple[ItemName | None, str]:
        """The item that a path starts with, if any, and the rest of the path."""
        if not self._waiting:
            return None, name
        first, _, rest = name.partition(".")
        key = fold(first)
        # While a table is declared, its name is the list's.
        if key not in self._waiting or (not rest and self._open[-1:] == [key] and key not in self._names):
            return None, name
        return self._item(key), rest

    def _item(self, key: str) -> ItemName:
        if key not in self._names:
            declaration = self._waiting[key]
            if key in self._open or len(self._open) > MOST_NESTED_LISTS:
                raise _too_deep(declaration)
            self._open.append(key)
            item = (
                self._each(declaration)
                if isinstance(declaration, ast.EachDeclaration)
                else self._table(declaration)
            )
            self._open.pop()
            if len(item.chain) > MOST_NESTED_LISTS:
                raise _too_deep(declaration)
            item.items.names.append(item)
            self._names[key] = item
        return self._names[key]

    def _each(self, declaration: ast.EachDeclaration) -> ItemName:
        container, rest = self.split(declaration.source.name)
        if container and not rest and container.items in self.tables:
            return ItemName(declaration.item, container.items)
        if fold(declaration.item) == fold(declaration.source.name) or (
            container and (not rest or container.items in self.tables)
        ):
            hint = msg("name the list that holds the items, as in {item}s", item=declaration.item)
            raise RuleError(
                msg("{source} names an item, not a list", source=declaration.source.name),
                place=declaration.place,
                hint=hint,
            )
        return ItemName(declaration.item, _list_in(self._attribute(declaration.source)), container)

    def _table(self, declaration: ast.TableDeclaration) -> ItemName:
        attribute = self._attribute(ast.Attribute(declaration.name, place=declaration.place))
        attribute.given = Given.IGNORED
        items = _list_in(attribute)
        items.columns, self.tables[items] = {}, {fold(column.name): column for column in declaration.columns}
        items.rows = len(declaration.columns[0].cells) if declaration.columns else 0
        return ItemName(declaration.name, items)

    def column(self, attribute: Attribute) -> ast.Column:
        assert attribute.owner
        columns = self.tables[attribute.owner]
        if fold(attribute.key) not in columns:
            names = [column.name for column in columns.values()]
            hint = did_you_mean(attribute.key, names) or msg(
                "its columns are {names}", names=", ".join(names[:12])
            )
            table = attribute.owner.attribute.name
            raise RuleError(
                msg("the table {table} has no column {key}", table=table, key=attribute.key),
                place=attribute.place,
                hint=hint,
            )
        return columns[fold(attribute.key)]


def _list_in(attribute: Attribute) -> ItemList:
    attribute.kind, attribute.items = Kind.NUMBER, attribute.items or ItemList(attribute)
    return attribute.items


def _too_deep(declaration: ast.Declaration) -> RuleError:
    message = msg(
        "this list is inside itself, or inside more than the limit of {most_nested_lists} lists",
        most_nested_lists=MOST_NESTED_LISTS,
    )
    return RuleError(message, place=declaration.place)


def held_cells(column: ast.Column, attribute: Attribute) -> tuple[Scalar | None, ...]:
    """A column's cells as a run holds them. A declaration may make text of cells that have only one spelling."""
    convert: Callable[[Any], Scalar] = bool
    if attribute.kind is Kind.TEXT and column.kind is Kind.TEXT:
        convert = trim
    elif attribute.kind is Kind.TEXT and all(map(_has_one_spelling, column.cells)):
        convert = lambda cell: str(plain_number(cell) if type(cell) is float else cell)  # noqa: E731
    elif column.kind not in (None, attribute.kind):
        message = msg(
            "{attribute} is declared as {declared}, but its cells are of the kind {found}",
            attribute=attribute.name,
            declared=attribute.kind,
            found=column.kind,
        )
        hint = msg("put it in quotes") if attribute.kind is Kind.TEXT else None
        raise RuleError(message, place=attribute.place, hint=hint)
    elif attribute.numeric:
        convert = held_as_number
    return tuple([None if cell is None else convert(cell) for cell in column.cells])


def _has_one_spelling(cell: ast.Cell) -> bool:
    return cell is None or type(cell) is date or (type(cell) is float and cell % 1 == 0)


def code_width(cells: Sequence[Scalar | None]) -> int:
    """The length of a column's codes, if they are all digits of one length and some start with a zero."""
    codes = [cell for cell in cells if isinstance(cell, str)]
    if (
        any(code.startswith("0") for code in codes)
        and all(map(str.isdecimal, codes))
        and len(set(map(len, codes))) == 1
    ):
        return len(codes[0])
    return 0
