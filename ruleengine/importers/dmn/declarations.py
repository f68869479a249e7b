"""The declarations that the written rules need."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ruleengine.importers.dmn.draft import Draft
from ruleengine.importers.dmn.values import refusal
from ruleengine.language import ast
from ruleengine.language.messages import msg
from ruleengine.language.values import fold


def declarations(draft: Draft) -> list[ast.Declaration]:
    nodes = [node for rule in draft.rules for node in ast.walk(rule)]
    named = {node.name for node in nodes if isinstance(node, ast.Attribute)}
    items = {item for name in named for item in draft.lineage(name.partition(".")[0])}
    items |= {draft.items[item].first for item in items}
    read = set(map(draft.own_name, named))
    attributes = {name: each for name, each in draft.inputs.items() if name in read}
    for name, spellings in _close_spellings(draft, nodes).items():
        declared = attributes.get(name, ast.AttributeDeclaration(ast.Attribute(name)))
        if not declared.values:
            attributes[name] = replace(declared, kind=None, values=spellings, open=True)
        elif not set(spellings) <= set(declared.values):
            raise refusal(msg("values of {name} that differ only in case or accents", name=name))
    found: list[ast.Declaration] = [table for name, table in draft.tables.items() if name in items]
    found += (
        ast.EachDeclaration(name, ast.Attribute(item.source))
        for name, item in draft.items.items()
        if name in items and name not in draft.tables
    )
    found += (each for each in attributes.values() if each.kind or each.values)
    untyped = [
        name for name, each in attributes.items() if name in draft.inputs and not (each.kind or each.values)
    ]
    optional = untyped + [
        name for name in draft.optional if name not in draft.inputs and (name in read or "." not in name)
    ]
    found += (ast.RoleDeclaration(ast.Role.OPTIONAL, (ast.Attribute(name),)) for name in optional)
    found += (
        ast.StrategyDeclaration(each, (ast.Attribute(name),))
        for name, each in draft.strategies.items()
        if name in named
    )
    return found


def _close_spellings(draft: Draft, nodes: list[ast.Node]) -> dict[str, tuple[ast.Value, ...]]:
    """Texts that differ only in case or accents are one value, unless the attribute that meets them lists both."""
    texts: dict[str, set[str]] = defaultdict(set)
    linked: dict[str, set[str]] = defaultdict(set)
    for name, other in _meetings(nodes):
        if isinstance(other, ast.Text):
            texts[draft.own_name(name)].add(other.value)
        elif isinstance(other, ast.Attribute):
            linked[draft.own_name(name)].add(draft.own_name(other.name))
            linked[draft.own_name(other.name)].add(draft.own_name(name))
    for name, declared in draft.inputs.items():
        texts[name] |= {each.value for each in declared.values if isinstance(each, ast.Text)}
    close: dict[str, tuple[ast.Value, ...]] = {}
    seen: set[str] = set()
    for first in list(texts):
        group = [] if first in seen else [first]
        seen.add(first)
        for name in group:
            group += linked[name] - seen
            seen |= linked[name]
        spellings: dict[str, set[str]] = defaultdict(set)
        for word in (word for name in group for word in texts[name]):
            spellings[fold(word)].add(word)
        if words := sorted(word for each in spellings.values() if len(each) > 1 for word in each):
            close |= dict.fromkeys(sorted(group), tuple(ast.Text(word, quoted=True) for word in words))
    return close


def _meetings(nodes: list[ast.Node]) -> Iterator[tuple[str, ast.Node]]:
    """Each attribute with each value that it is given or compared with."""
    for node in nodes:
        match node:
            case ast.Conclusion(ast.Attribute(item), ast.NewItem(fields)):
                yield from ((f"{item}.{each.name}" if each.name else item, each.value) for each in fields)
            case ast.Conclusion(ast.Attribute(name), value) | ast.Compare(ast.Attribute(name), _, value):
                yield name, value
            case ast.OneOf(ast.Attribute(name), values):
                yield from ((name, value) for value in values)
