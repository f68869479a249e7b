"""The roles and cells of attributes that belong to a list or a table, and the ways of naming them that are refused."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ruleengine.language import ast
from ruleengine.language.diagnostics import did_you_mean
from ruleengine.language.messages import msg
from ruleengine.language.printer import print_attribute
from ruleengine.language.values import Kind, fold, shown
from ruleengine.plan.lists import held_cells
from ruleengine.plan.model import Attribute
from ruleengine.plan.scope import Scope


def describe_in_list(scope: Scope, attribute: Attribute) -> None:
    owner, concluded = attribute.owner, scope.conclusions.get(attribute.slot)
    if attribute.items and (
        declared := scope.declared.get(attribute.slot) or scope.strategies.get(attribute.slot)
    ):
        hint = msg("declare the attributes of its items instead; rules add items with NUEVO (NEW)")
        scope.fault(
            msg("{attribute} is a list of items, so it has no kind or strategy", attribute=attribute.name),
            declared.place,
            hint,
        )
    table = owner if owner and owner.columns is not None else attribute.items
    if table and table.columns is not None:
        attribute.roles = frozenset()
        if concluded:
            hint = msg("conclude an attribute of the case, from the row's columns")
            scope.fault(
                msg("rules cannot change the table {attribute}", attribute=table.attribute.name),
                concluded[0].place,
                hint,
            )
        if owner:
            column = scope.lists.column(attribute)
            attribute.kind = attribute.kind or column.kind or Kind.TEXT
            table.columns[attribute.slot] = cells = held_cells(column, attribute)
            attribute.roles = frozenset([ast.Role.OPTIONAL] * (None in cells))
            if attribute.slot in scope.declared:
                _check_cells(scope, attribute, cells)
    elif attribute.items and attribute.items.made:
        attribute.roles = frozenset([ast.Role.CALCULATED])
    elif owner and owner.made and attribute.slot in scope.fields:
        attribute.roles = frozenset([ast.Role.OPTIONAL, ast.Role.OBSERVED])
    elif owner and owner.made:
        attribute.roles = attribute.roles - {ast.Role.OBSERVED, ast.Role.REQUIRED} | {ast.Role.CALCULATED}
        if not concluded:
            given = (
                each.key
                for each in scope.attributes.values()
                if each.slot in scope.fields and each.owner is owner
            )
            message = msg(
                "no rule gives a new {item} its {key}",
                item=owner.names[0].name,
                key=attribute.key or msg("value"),
            )
            scope.fault(message, attribute.place, did_you_mean(attribute.key, given))


def _check_cells(scope: Scope, attribute: Attribute, cells: Iterable[Any]) -> None:
    listed = set(attribute.listed)
    for cell in dict.fromkeys(each for each in cells if each is not None):
        spelled = attribute.vocabulary.spell(cell) if isinstance(cell, str) else cell
        low, high = attribute.bounds if attribute.bounds and attribute.numeric else (cell, cell)
        if (
            (attribute.closed and spelled not in listed)
            or not low <= cell <= high
            or (attribute.whole and cell % 1)
        ):
            message = msg(
                "{value} breaks the declaration of {attribute}",
                value=shown(attribute.kind, cell),
                attribute=attribute.name,
            )
            scope.fault(message, scope.declared[attribute.slot].place)
            return


def refuse_misnamed_items(scope: Scope) -> None:
    """A list's name before a point would be an input of its own, and an item's name is no attribute of the case."""
    lists = {fold(each.name): each.items for each in scope.attributes.values() if each.items}
    with_attributes = {each.owner for each in scope.attributes.values() if each.key}
    faults = len(scope.faults)
    for attribute in scope.attributes.values():
        holder, _, key = attribute.name.rpartition(".")
        items = lists.get(fold(holder))
        if items and items is not attribute.owner:
            form = print_attribute(f"{items.names[0].name}.{key}")
            message = msg("{name} is a list, and {key} belongs to each of its items", name=holder, key=key)
            scope.fault(message, attribute.place, msg("write {form}", form=form))
    for conclusion in (each for rule in scope.rules.rules for each in rule.conclusions):
        name = conclusion.attribute.name
        item, key = scope.lists.split(name)
        if not item or key or isinstance(conclusion.value, ast.NewItem):
            continue
        is_table = item.items.columns is not None
        if is_table or item.items in with_attributes:
            scope.faults = [each for each in scope.faults if each.place != conclusion.place]
            message = (
                msg("{name} names a row of a table, so it cannot be concluded too", name=name)
                if is_table
                else msg("{name} names an item of a list, so it cannot be concluded too", name=name)
            )
            other = print_attribute(f"{name}_final" if scope.rules.language == "es" else f"chosen_{name}")
            scope.fault(
                message,
                conclusion.place,
                msg("give the conclusion another name, such as {name}", name=other),
            )
            faults = -1
    if len(scope.faults) > faults:
        scope.raise_faults()


def find_plain_lists(scope: Scope) -> None:
    """Marks the lists to which rules add plain values. Such an item has nowhere to hold an attribute."""
    for attribute in scope.attributes.values():
        if attribute.owner and not attribute.key and attribute.slot in scope.fields:
            attribute.owner.is_plain = True
    for attribute in scope.attributes.values():
        if attribute.owner and attribute.owner.is_plain and attribute.key:
            item = attribute.owner.names[0].name
            scope.fault(
                msg("a new {item} is a plain value, so it has no {key}", item=item, key=attribute.key),
                attribute.place,
                msg("give the value a name too, as in {form}", form=f"{item}(x = 5)"),
            )
