"""Where each attribute, term and value of a ruleset is declared, concluded and read."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Literal, NamedTuple

from ruleengine.language import ast
from ruleengine.language.diagnostics import Place, Source
from ruleengine.language.lexer import NAME, Tokens
from ruleengine.language.table_cells import split_row
from ruleengine.language.values import fold
from ruleengine.plan.vocabulary import Vocabulary

Use = Literal["declares", "concludes", "reads", "mentions"]


class Symbol(NamedTuple):
    """An attribute, or a word for its value. A word of a hierarchy serves every attribute, and has none.

    With a folded `function`, it is that function of the ruleset's own, and `attribute` is a parameter of it.
    """

    attribute: str | None
    word: str | None = None
    function: str | None = None


class Occurrence(NamedTuple):
    symbol: Symbol
    place: Place
    use: Use
    statement: ast.Rule | ast.Declaration
    # The name of that statement, if it is a rule.
    rule: str | None


_Found = Iterator[tuple[Symbol, Place | None, Use]]
_PATH = re.compile(rf"({NAME})\.(.+)")


class Symbols:
    """In `línea.precio`, the first part is the item, and the rest is the attribute."""

    def __init__(self, rules: ast.RuleSet, files: list[Tokens]) -> None:
        self.names = Vocabulary()
        self._words: defaultdict[str | None, Vocabulary] = defaultdict(Vocabulary)
        self._tokens = {id(tokens.source): tokens for tokens in files}
        self.functions = {
            fold(each.name): each for each in rules.declarations if isinstance(each, ast.FunctionDeclaration)
        }
        self.items = [each.item for each in rules.declarations if isinstance(each, ast.EachDeclaration)]
        self._items = _first_names(rules.declarations)
        # The function whose body is being read.
        self._function: str | None = None
        for declaration in rules.declarations:
            if isinstance(declaration, ast.AttributeDeclaration):
                words = self._words[self.names.declare(self._canonical(declaration.attribute.name))]
                for value in declaration.values:
                    if isinstance(value, ast.Text):
                        words.declare(value.value)
        named = [(None, each) for each in rules.declarations] + list(
            zip(rules.names, rules.rules, strict=True)
        )
        self.occurrences = [
            Occurrence(symbol, place, use, statement, name)
            for name, statement in named
            for symbol, place, use in self._in_statement(statement)
            if place
        ]

    def at(self, source: Source, offset: int) -> Occurrence | None:
        for each in self.occurrences:
            if each.place.start <= offset <= each.place.end and each.place.source is source:
                return each
        return None

    def of(self, symbol: Symbol, *uses: Use) -> list[Occurrence]:
        """Its occurrences in these uses, or in any."""
        if symbol.attribute is not None and symbol.function is None:
            attribute = self.names.spell(self._canonical(symbol.attribute))
            symbol = Symbol(attribute, symbol.word and self._words[attribute].spell(symbol.word))
        return [
            each
            for each in self.occurrences
            if (not uses or each.use in uses) and self._same(symbol, each.symbol)
        ]

    def _same(self, one: Symbol, other: Symbol) -> bool:
        if one.word is None or other.word is None or None not in (one.attribute, other.attribute):
            return one == other
        return self._words[None].spell(one.word) == self._words[None].spell(other.word)

    def words_for(self, name: str) -> list[str]:
        return list(
            dict.fromkeys([*self._words[self.names.spell(self._canonical(name))], *self._words[None]])
        )

    def split(self, name: str) -> tuple[str | None, str]:
        """The item or table that a path starts with, if any, and the rest."""
        head, point, rest = name.partition(".")
        return (head, rest) if point and fold(head) in self._items else (None, name)

    def spellings(self, name: str) -> list[str]:
        """An attribute of an item, under each name of that item."""
        head, rest = self.split(name)
        items = [
            item for item in self.names if head and self._items.get(fold(item)) == self._items[fold(head)]
        ]
        return [f"{item}.{rest}" for item in items] or [name]

    def _canonical(self, name: str) -> str:
        head, rest = self.split(name) if self._items else (None, name)
        return name if head is None else f"{self._items[fold(head)]}.{rest}"

    def _named(self, name: str) -> Symbol:
        if self._function:
            return Symbol(fold(name), function=self._function)
        return Symbol(self.names.learn(self._canonical(name))[0])

    def _attribute(self, node: ast.Attribute) -> Symbol:
        return self._named(node.name)

    def _parts(self, node: ast.Attribute, use: Use) -> _Found:
        head, place = self.split(node.name)[0] if self._items else None, node.place
        if head is not None and place:
            path = _PATH.fullmatch(place.source.text, place.start, place.end)
            if path:
                yield self._named(head), Place(place.source, *path.span(1)), "mentions"
                yield self._attribute(node), Place(place.source, *path.span(2)), use
            else:
                yield self._attribute(node), place, use
                yield self._named(head), place, "mentions"
        else:
            yield self._attribute(node), place, use

    def _first_name(self, node: ast.Node) -> Place | None:
        """Of a call or a field."""
        place = node.place
        name = place and re.compile(NAME).search(place.source.text, place.start, place.end)
        return Place(place.source, *name.span()) if place and name else place

    def _word(self, subject: ast.Node | None, word: str) -> Symbol:
        attribute = self._attribute(subject).attribute if isinstance(subject, ast.Attribute) else None
        return Symbol(attribute, self._words[attribute].learn(word)[0])

    def _token(self, statement: ast.Node, position: int) -> Place:
        assert statement.place is not None
        tokens = self._tokens[id(statement.place.source)]
        return tokens.place(bisect_left(tokens.starts, statement.place.start) + position)

    def _in_statement(self, node: ast.Rule | ast.Declaration) -> _Found:
        match node:
            case ast.Rule(condition, conclusions):
                if condition:
                    yield from self._under(condition, "reads")
                for conclusion in conclusions:
                    yield from self._parts(conclusion.attribute, "concludes")
                    yield from self._concluded(conclusion.attribute, conclusion.value)
                if isinstance(node.because, ast.Template):
                    yield from self._under(node.because, "reads")
            case ast.EachDeclaration(item, source):
                yield self._named(item), self._token(node, 1), "declares"
                yield from self._parts(source, "mentions")
            case ast.TableDeclaration():
                yield from self._in_table(node)
            case ast.FunctionDeclaration(name, parameters, body):
                yield Symbol(None, function=fold(name)), self._token(node, 1), "declares"
                self._function = fold(name)
                for position, parameter in enumerate(parameters):
                    yield self._named(parameter), self._token(node, 3 + 2 * position), "declares"
                yield from self._under(body, "mentions")
                self._function = None
            case ast.TermDeclaration(name, condition):
                subject = next(
                    (each for each in ast.walk(condition) if isinstance(each, ast.Attribute)), None
                )
                yield self._word(subject, name), self._token(node, 1), "declares"
                yield from self._under(condition, "mentions")
            case ast.HierarchyDeclaration(parent, children):
                yield self._word(None, parent), self._token(node, 1), "declares"
                for position, child in enumerate(children):
                    yield self._word(None, child), self._token(node, 4 + 2 * position), "mentions"
            case ast.AttributeDeclaration():
                yield from self._under(node, "declares")
            case _:
                yield from self._under(node, "mentions")

    def _concluded(self, attribute: ast.Attribute, value: ast.Expression) -> _Found:
        if isinstance(value, ast.Text):
            yield self._word(attribute, value.value), value.place, "concludes"
        elif isinstance(value, ast.NewItem):
            for each in value.fields:
                field = ast.Attribute(f"{attribute.name}.{each.name}") if each.name else attribute
                if each.name:
                    yield self._attribute(field), self._first_name(each), "concludes"
                yield from self._concluded(field, each.value)
        else:
            yield from self._under(value, "reads")

    def _in_table(self, table: ast.TableDeclaration) -> _Found:
        """The columns of a table in a file are declared at that file's name."""
        yield self._named(table.name), self._token(table, 1), "declares"
        header = self._token(table, 3)
        text, end = header.source.text, header.start
        cells = split_row(text[header.start : header.end]) if table.file is None else []
        for column, cell in zip_longest(table.columns, cells):
            place = header
            if cell:
                start = text.index(cell, end)
                place, end = Place(header.source, start, start + len(cell)), start + len(cell)
            if column:
                yield self._named(f"{table.name}.{column.name}"), place, "declares"

    def _under(self, node: ast.Node, use: Use) -> _Found:
        if isinstance(node, ast.Attribute):
            yield from self._parts(node, use)
            return
        if isinstance(node, ast.FunctionCall):
            yield Symbol(None, function=fold(node.name)), self._first_name(node), use
        children = list(ast.children(node))
        for child in children:
            if isinstance(child, ast.Text):
                if isinstance(children[0], ast.Attribute) and not (
                    isinstance(node, ast.InfixTest) or self._function
                ):
                    yield self._word(children[0], child.value), child.place, use
            else:
                yield from self._under(child, use)


def _first_names(declarations: Sequence[ast.Declaration]) -> dict[str, str]:
    """By the folded name of each item and table, the first name that is given to the items of its list."""
    by_list = {fold(each.name): each.name for each in declarations if isinstance(each, ast.TableDeclaration)}
    first = dict(by_list)
    for each in declarations:
        if isinstance(each, ast.EachDeclaration):
            head, point, rest = each.source.name.partition(".")
            source = fold(first.get(fold(head), head) + point + rest)
            first[fold(each.item)] = by_list.setdefault(source, each.item)
    return first
