"""Where each attribute, term and value of a ruleset is declared, concluded and read."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ruleengine.language import ast
from ruleengine.language.diagnostics import Place, Source
from ruleengine.language.lexer import Tokens
from ruleengine.plan.vocabulary import Vocabulary

Use = Literal["declares", "concludes", "reads", "mentions"]


class Symbol(NamedTuple):
    """An attribute, or a word for its value. A word of a hierarchy serves every attribute, and has none."""

    attribute: str | None
    word: str | None = None


class Occurrence(NamedTuple):
    symbol: Symbol
    place: Place
    use: Use
    statement: ast.Rule | ast.Declaration
    # The name of that statement, if it is a rule.
    rule: str | None


class Symbols:
    def __init__(self, rules: ast.RuleSet, files: list[Tokens]) -> None:
        self.names = Vocabulary()
        self._words: defaultdict[str | None, Vocabulary] = defaultdict(Vocabulary)
        self._tokens = {id(tokens.source): tokens for tokens in files}
        for declaration in rules.declarations:
            if isinstance(declaration, ast.AttributeDeclaration):
                words = self._words[self.names.declare(declaration.attribute.name)]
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
        if symbol.attribute is not None:
            attribute = self.names.spell(symbol.attribute)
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
        return list(dict.fromkeys([*self._words[self.names.spell(name)], *self._words[None]]))

    def _attribute(self, node: ast.Attribute) -> Symbol:
        return Symbol(self.names.learn(node.name)[0])

    def _word(self, subject: ast.Node | None, word: str) -> Symbol:
        attribute = self._attribute(subject).attribute if isinstance(subject, ast.Attribute) else None
        return Symbol(attribute, self._words[attribute].learn(word)[0])

    def _token(self, statement: ast.Node, position: int) -> Place:
        assert statement.place is not None
        tokens = self._tokens[id(statement.place.source)]
        return tokens.place(bisect_left(tokens.starts, statement.place.start) + position)

    def _in_statement(self, node: ast.Rule | ast.Declaration) -> Iterator[tuple[Symbol, Place | None, Use]]:
        match node:
            case ast.Rule(condition, conclusions):
                if condition:
                    yield from self._under(condition, "reads")
                for conclusion in conclusions:
                    yield self._attribute(conclusion.attribute), conclusion.attribute.place, "concludes"
                    if isinstance(value := conclusion.value, ast.Text):
                        yield self._word(conclusion.attribute, value.value), value.place, "concludes"
                    else:
                        yield from self._under(value, "reads")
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

    def _under(self, node: ast.Node, use: Use) -> Iterator[tuple[Symbol, Place | None, Use]]:
        if isinstance(node, ast.Attribute):
            yield self._attribute(node), node.place, use
            return
        children = list(ast.children(node))
        for child in children:
            if isinstance(child, ast.Text):
                if isinstance(children[0], ast.Attribute):
                    yield self._word(children[0], child.value), child.place, use
            else:
                yield from self._under(child, use)
