"""Makes rules and declarations as the grammar recognises them. A token arrives as its position."""

from __future__ import annotations

import math
from dataclasses import field
from typing import Any

from ruleengine.language import ast, automaton, literals
from ruleengine.language.condition_builder import ConditionBuilder
from ruleengine.language.diagnostics import Place
from ruleengine.language.keywords import SPANISH, TEMPLATE_NAMES, members, spell
from ruleengine.language.lexer import Tokens
from ruleengine.language.limits import MAX_DEPTH, MAX_PRIORITY, TOO_DEEP
from ruleengine.language.messages import msg
from ruleengine.language.table_builder import TableBuilder
from ruleengine.language.values import Kind, fold
from ruleengine.structs import dataclass

_FIGURES, _KINDS, _ROLES, _STRATEGIES = map(members, ("FIGURE", "KIND", "ROLE", "STRATEGY_NAME"))

_Header = tuple[int, str | None, int]
_Bounds = tuple[ast.Bound, ast.Bound]
_Domain = tuple[tuple[ast.Value, ...], bool]
_Figure = tuple[int, str, float]
_Row = tuple[ast.Value | None, tuple[float, ...]]


@dataclass(frozen=True, slots=True)
class Include(ast.Node):
    """`INCLUIR`, before the statements of that file take its place."""

    path: str


Statement = ast.Rule | ast.Declaration | Include


@dataclass(slots=True)
class _Notes:
    figures: dict[str, float] = field(default_factory=dict)
    because: str | ast.Template | None = None


class Builder(ConditionBuilder, TableBuilder):
    def __init__(self, tokens: Tokens) -> None:
        super().__init__(tokens)
        self.statements: list[Statement] = []
        self._opening_words: set[str] = set()

    @property
    def is_english(self) -> bool:
        """Whether there are statements, and none of them starts with a Spanish keyword."""
        return bool(self._opening_words) and SPANISH.isdisjoint(map(fold, self._opening_words))

    def add(self, _: None, statement: Statement) -> None:
        # One level of nesting holds at most a sum, a product, a test, AND, OR and a negated test.
        if (self.nesting + 2) * 7 > MAX_DEPTH and _too_deep(statement):
            self.fault(TOO_DEEP[0], statement.place, TOO_DEEP[1])
        else:
            self.statements.append(statement)
        self._opening_words.add(self.texts[self.opening])
        self.opening, self.nesting = self.ahead, 0

    def stopped(self, statement: Statement, stop: int) -> Statement:
        if self.texts[stop + 1] and not self.tokens.space_before(stop + 1):
            self.fault(
                msg("a full stop ends a rule only before a space"),
                self.tokens.place(stop),
                msg("add one after it"),
            )
        return statement

    def parse_braces(self, tokens: Tokens) -> Builder:
        builder = Builder(tokens)
        try:
            automaton.run(tokens, 0, builder)
        except automaton.TooDeep as stop:
            builder.fault(TOO_DEEP[0], tokens.place(stop.position), TOO_DEEP[1])
        except automaton.Stuck as stop:
            hint = msg(
                "braces hold a name or an expression, and a name of several words takes brackets: "
                "{{[unit price]}}"
            )
            builder.fault(msg("this cannot stand here"), tokens.place(stop.position), hint)
        return builder

    # Rules

    def conditional_rule(
        self, header: _Header | None, word: int, condition: Any, _: int, *rest: Any
    ) -> ast.Rule:
        return self._rule(header, word, self.condition(condition), False, *rest)

    def always_rule(self, header: _Header | None, word: int, *rest: Any) -> ast.Rule:
        return self._rule(header, word, None, False, *rest)

    def default_rule(self, header: _Header | None, word: int, *rest: Any) -> ast.Rule:
        return self._rule(header, word, None, True, *rest)

    def _rule(
        self,
        header: _Header | None,
        word: int,
        condition: ast.Condition | None,
        default: bool,
        conclusions: list[ast.Conclusion],
        notes: _Notes | None,
    ) -> ast.Rule:
        first, name, priority = header or (word, None, 0)
        self._opening_words.add(self.texts[word])
        figures, because = (tuple(notes.figures.items()), notes.because) if notes else ((), None)
        return ast.Rule(
            condition, tuple(conclusions), name, priority, default, figures, because, place=self.since(first)
        )

    def short_header(self, label: int, _: int) -> _Header:
        return label, self.name(label), 0

    def header(self, word: int, label: int | None, priority: int | None, _: int) -> _Header:
        return word, None if label is None else self.name(label), priority or 0

    def priority(self, _: int, number: ast.Number) -> int:
        if number.value % 1 or abs(number.value) > MAX_PRIORITY:
            self.fault(
                msg(
                    "a priority is a whole number from -{max_priority} to {max_priority}",
                    max_priority=MAX_PRIORITY,
                ),
                number.place,
            )
        return int(number.value)

    def conclude_is(self, attribute: ast.Attribute, _: int, value: Any) -> ast.Conclusion:
        return ast.Conclusion(attribute, self._whole(self.after_is(value)), place=self.since_node(attribute))

    def conclude_equal(self, attribute: ast.Attribute, _: int, value: Any) -> ast.Conclusion:
        value = self._whole(self.value_or_expression(value))
        return ast.Conclusion(attribute, value, "=", place=self.since_node(attribute))

    def plain_conclusion(self, name: int) -> ast.Conclusion:
        """What `conclude_is` or `conclude_equal` make of a word, a sign, and a number or another word."""
        last = name + 2
        value = self._whole(self.number(last)) if self.kinds[last] == "NUMBER" else self.plain_text(last)
        place = Place(self.source, self.starts[name], self.ends[last])
        return ast.Conclusion(
            self.attribute(name), value, "=" if self.texts[name + 1][0] == "=" else "is", place=place
        )

    def _whole(self, value: ast.Expression) -> ast.Expression:
        """Leading zeros may be those of a code, which a concluded number would lose."""
        if isinstance(value, ast.Number) and value.place:
            digits = self.source.text[value.place.start : value.place.end]
            if len(digits) > 1 and digits[0] == "0" and digits.isdecimal():
                hint = msg(
                    'write "{digits}" for a code, which keeps its zeros, or {value:.0f} for a number',
                    digits=digits,
                    value=value.value,
                )
                self.fault(msg("{digits} could be a code or a number", digits=digits), value.place, hint)
        return value

    def conclude_true(self, attribute: ast.Attribute) -> ast.Conclusion:
        place = attribute.place
        return ast.Conclusion(attribute, ast.Boolean(True, place=place), "bare", place=place)

    def conclude_false(self, no: int, attribute: ast.Attribute) -> ast.Conclusion:
        place = self.since(no)
        return ast.Conclusion(attribute, ast.Boolean(False, place=place), "bare", place=place)

    def conclude_new(
        self, word: int, name: int, _open: int, fields: list[ast.Field], _close: int
    ) -> ast.Conclusion:
        self.refuse_repeated([(each.name, each.place) for each in fields], msg("the field"))
        place = self.since(word)
        conclusion = ast.Conclusion(
            self.attribute(name), ast.NewItem(tuple(fields), place=place), "new", place=place
        )
        self.references.append(conclusion)
        return conclusion

    def conclude_new_value(
        self, word: int, name: int, opening: int, value: Any, closing: int
    ) -> ast.Conclusion:
        field = ast.Field("", self._whole(self.after_is(value)), place=self.since(name))
        return self.conclude_new(word, name, opening, [field], closing)

    def field(self, name: int, _: int, value: Any) -> ast.Field:
        return ast.Field(self.name(name), self._whole(self.after_is(value)), place=self.since(name))

    def figure(self, token: int, _: int, number: ast.Number) -> _Figure:
        name = self.name(token)
        return token, _FIGURES.get(fold(name), name), number.value

    def infinite_figure(self, token: int, equals: int, *words: int) -> _Figure:
        return self.figure(token, equals, ast.Number(math.inf if len(words) == 1 else -math.inf))

    def share(self, *tokens: int) -> float:
        """The textbook's `3/4=0.75`, or either half of it."""
        numbers = [self.read(literals.read_number, token) or 0.0 for token in tokens[::2]]
        if len(numbers) != 2:
            return numbers[-1]
        if not numbers[1]:
            self.fault(msg("a confidence cannot be out of 0"), self.since(tokens[0]))
        return numbers[0] / (numbers[1] or 1)

    def with_figures(self, notes: _Notes | None, _: int, figures: list[_Figure]) -> _Notes:
        notes = notes or _Notes()
        for token, name, value in figures:
            if name in notes.figures:
                self.fault(
                    msg("this rule already has its {name}", name=name),
                    self.tokens.place(token),
                    msg("keep one of them"),
                )
            notes.figures[name] = value
        return notes

    def with_confidence(
        self, notes: _Notes | None, opening: int, p: int, _equals: int, share: float, _close: int
    ) -> _Notes:
        return self.with_figures(notes, opening, [(p, "confidence", share)])

    def with_built_reason(
        self, notes: _Notes | None, word: int, name: int, _open: int, text: int, _close: int
    ) -> _Notes:
        if fold(self.texts[name]) not in TEMPLATE_NAMES:
            built = spell("TEXT_KIND", "es" if fold(self.texts[word]) in SPANISH else "en")
            self.fault(
                msg("a reason is text in quotes, or built text"),
                self.tokens.place(name),
                msg("write {built}", built=built),
            )
        notes = self.with_reason(notes, word, text)
        notes.because = self.template(self.name(text), self.tokens.place(text), self.since(name))
        return notes

    def with_reason(self, notes: _Notes | None, word: int, text: int) -> _Notes:
        notes = notes or _Notes()
        if notes.because is not None:
            self.fault(msg("this rule already has its reason"), self.since(word), msg("join the two texts"))
        notes.because = self.name(text)
        return notes

    # Declarations

    def include(self, word: int, path: int) -> Include:
        return Include(self.name(path), place=self.since(word))

    def strategy(self, word: int, name: int, _: int = 0, attributes: Any = ()) -> ast.StrategyDeclaration:
        strategy = ast.Strategy(_STRATEGIES[fold(self.texts[name])])
        return ast.StrategyDeclaration(strategy, tuple(attributes), place=self.since(word))

    def plain_attribute(
        self, word: int, attribute: ast.Attribute, roles: list[ast.Role] | None
    ) -> ast.AttributeDeclaration:
        return ast.AttributeDeclaration(attribute, roles=tuple(roles or ()), place=self.since(word))

    def typed_attribute(
        self,
        word: int,
        attribute: ast.Attribute,
        _: int,
        kind_word: int | None,
        bounds: _Bounds | None,
        domain: _Domain | None,
        roles: list[ast.Role] | None,
    ) -> ast.AttributeDeclaration:
        kind = None if kind_word is None else Kind(_KINDS[fold(self.texts[kind_word])])
        values, is_open = domain or ((), False)
        return ast.AttributeDeclaration(
            attribute, kind, bounds, values, is_open, tuple(roles or ()), place=self.since(word)
        )

    def bounds(self, _between: int, low: Any, _and: int, high: Any) -> _Bounds:
        return low, high

    def closed_list(self, _open: int, values: list[ast.Value], _close: int) -> _Domain:
        return tuple(values), False

    def open_list(self, _open: int, values: list[ast.Value], *_: int) -> _Domain:
        return tuple(values), True

    def any_value(self, *_: int) -> _Domain:
        return (), True

    def _role(self, word: int) -> ast.Role:
        return ast.Role(_ROLES[fold(self.texts[word])])

    def trailing_role(self, roles: list[ast.Role] | None, word: int) -> list[ast.Role]:
        return self.more(roles or [], word, self._role(word))

    def role(self, word: int, attributes: list[ast.Attribute]) -> ast.RoleDeclaration:
        return ast.RoleDeclaration(self._role(word), tuple(attributes), place=self.since(word))

    def role_of_all(self, word: int, _: int) -> ast.RoleDeclaration:
        return self.role(word, [])

    def term(self, word: int, name: int, _: int, condition: Any) -> ast.TermDeclaration:
        return ast.TermDeclaration(self.name(name), self.condition(condition), place=self.since(word))

    def hierarchy(
        self, word: int, parent: int, _colon: int, _open: int, children: list[int], _close: int
    ) -> ast.HierarchyDeclaration:
        names = tuple(map(self.name, children))
        return ast.HierarchyDeclaration(self.name(parent), names, place=self.since(word))

    def question(self, word: int, attribute: ast.Attribute, _: int, text: int) -> ast.QuestionDeclaration:
        return ast.QuestionDeclaration(attribute, self.name(text), place=self.since(word))

    def basket(self, word: int) -> ast.BasketDeclaration:
        return ast.BasketDeclaration(place=self.since(word))

    def range_distance(self, word: int, attribute: ast.Attribute, _: int, bounds: Any) -> ast.RangeDistance:
        if not all(isinstance(bound, ast.Number | ast.Date) for bound in bounds):
            self.fault(msg("a distance is between numbers or dates"), self.since(word))
        return ast.RangeDistance(attribute, *bounds, place=self.since(word))

    def table_distance(
        self, word: int, attribute: ast.Attribute, _colon: int, _open: int, rows: list[_Row], _close: int
    ) -> ast.TableDistance:
        return ast.TableDistance(attribute, tuple(rows), place=self.since(word))

    def row(
        self, value: ast.Value | None, _colon: int, _open: int, counts: list[ast.Number], _close: int
    ) -> _Row:
        return value, tuple(count.value for count in counts)

    def unknown_row(self, _: int, *rest: Any) -> _Row:
        return self.row(None, *rest)

    def each(self, word: int, item: int, _: int, source: ast.Attribute) -> ast.EachDeclaration:
        return ast.EachDeclaration(self.name(item), source, place=self.since(word))

    def function(
        self, word: int, name: int, _open: int, parameters: list[int], *rest: Any
    ) -> ast.FunctionDeclaration:
        names = [(self.name(each), self.tokens.place(each)) for each in parameters]
        self.refuse_repeated(names, msg("the parameter"))
        return ast.FunctionDeclaration(
            self.name(name),
            tuple(each for each, _ in names),
            self.expression(rest[-1]),
            place=self.since(word),
        )


def _too_deep(statement: Statement) -> bool:
    level: list[ast.Node] = [statement]
    for _ in range(MAX_DEPTH + 1):
        level = [child for node in level for child in ast.children(node)]
    return bool(level)
