"""The core's nodes as formulas. A condition is never null, and a date is the target's own."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import assert_never

from ruleengine.core import make, nodes
from ruleengine.core.graph import schedule
from ruleengine.core.lowering import Core
from ruleengine.core.nodes import FALSE, TRUE, Condition, Definition, Node, Value
from ruleengine.export.faults import Inexpressible
from ruleengine.export.formulas.arithmetic import LARGEST, Arithmetic, Term
from ruleengine.export.formulas.syntax import Syntax
from ruleengine.export.letters import words_in
from ruleengine.export.shapes import as_written, failure
from ruleengine.language.arithmetic import MissingPrimitiveError
from ruleengine.language.values import BOOLEAN_SPELLINGS, Kind, fold
from ruleengine.plan.model import Attribute
from ruleengine.plan.vocabulary import Vocabulary

MOST_FACTORS = 50


class Translation:
    """`fields` has the field of each attribute that a row may give."""

    def __init__(self, core: Core, syntax: Syntax, fields: Mapping[Attribute, str]) -> None:
        self.syntax, self.arithmetic, self._core = syntax, Arithmetic(syntax), core
        self.written: dict[Node | Definition, str] = {}
        self._about, self._in_list = "", False
        self._given = {attribute: self._read(attribute, field) for attribute, field in fields.items()}

    def translate(self, outputs: Sequence[Node]) -> str:
        """Defines all that the outputs need, and gives the formula for an invalid row, or false."""
        syntax, clashes = self.syntax, [fault.condition for fault in self._core.faults]
        for definition in schedule([*outputs, *clashes]):
            assert isinstance(definition, Definition)
            self._about = definition.name
            self.written[definition] = self.defined(definition.name, definition.body)
        faults = [fault for each in self._given.items() for fault in self._faults(*each)]
        return syntax.define(
            "invalid row", syntax.join("or", [*faults, *map(self.condition, clashes)]), Kind.BOOLEAN
        )

    def defined(self, name: str, body: Node) -> str:
        if isinstance(body, Condition):
            return self.syntax.define(name, self.condition(body), Kind.BOOLEAN)
        return self.syntax.define(name, self.value(body), body.kind or Kind.TEXT, body.is_list)

    def _read(self, attribute: Attribute, field: str) -> str:
        if attribute.is_list:
            raise Inexpressible("uses a list that may be given", attribute, "sql or python")
        if attribute.kind in (Kind.TIME, Kind.DATETIME):
            raise Inexpressible("reads a time of day", attribute)
        if attribute.kind is not Kind.TEXT:
            return field
        syntax, words, arithmetic = self.syntax, attribute.vocabulary, self.arithmetic

        def trimmed(text: Term) -> Term:
            inner = syntax("trim", text.text)
            return Term(
                arithmetic,
                syntax("if", syntax("=", inner, syntax.text("")), syntax.null, inner),
                True,
                Kind.TEXT,
            )

        self._about, text = (
            attribute.name,
            arithmetic.call("trim", trimmed, Term(arithmetic, field, True, Kind.TEXT)).text,
        )
        truths = (
            {key: attribute.yes_no[truth] for key, truth in BOOLEAN_SPELLINGS.items()}
            if attribute.yes_no
            else None
        )
        return self.respelled(attribute, self._spelled(text, words, truths))

    def respelled(self, attribute: Attribute, formula: str) -> str:
        return self.syntax.define(f"{attribute.name} spelled", formula, Kind.TEXT)

    def _faults(self, attribute: Attribute, field: str) -> list[str]:
        """The ways in which a given value can break its declaration."""
        syntax, kind, tests = self.syntax, attribute.kind, []
        for relation, bound in zip("<>", attribute.bounds or (), strict=False):
            tests.append(syntax(relation, field, syntax.constant(bound, kind)))
        if attribute.whole:
            tests.append(syntax("!=", syntax("rint", field), field))
        if allowed := attribute.listed if attribute.closed else attribute.yes_no:
            tests.append(syntax("not among", field, *(syntax.constant(each, kind) for each in allowed)))
        return [syntax("guarded", field, test) for test in tests] + [
            syntax("missing", field)
        ] * attribute.required

    def condition(self, node: Condition) -> str:
        if self._in_list or node not in self.written:
            self.written[node] = self._condition(node)
        return self.written[node]

    def value(self, node: Value) -> str:
        if self._in_list or node not in self.written:
            self.written[node] = self._value(node)
        return self.written[node]

    def _short(self, node: Value) -> str:
        """For a value that stands in several places."""
        if not (self._in_list or isinstance(node, nodes.Read | nodes.Constant)):
            name = " ".join(re.findall(r"\w+", as_written(node)))[:60] or f"{self._about} part"
            self.written[node] = self.defined(name, node)
        return self.value(node)

    def _guarded(self, subjects: Sequence[Value], test: Callable[..., str]) -> str:
        texts = [self._short(each) if each.nullable else self.value(each) for each in subjects]
        formula = test(*texts)
        for subject, text in zip(subjects, texts, strict=True):
            formula = self.syntax("guarded", text, formula) if subject.nullable else formula
        return formula

    def _condition(self, node: Condition) -> str:
        syntax = self.syntax
        match node:
            case nodes.All() | nodes.AnyOf():
                return syntax(
                    "and" if isinstance(node, nodes.All) else "or", *map(self.condition, node.parts)
                )
            case nodes.Compare():
                return self._guarded((node.left, node.right), lambda *sides: syntax(node.relation, *sides))
            case nodes.Among():
                values = [syntax.constant(each, node.subject.kind) for each in node.values]
                operation = (
                    ("not among" if node.negated else "among")
                    if values[1:]
                    else "!="
                    if node.negated
                    else "="
                )
                if syntax.null_equals_nothing and not node.negated:
                    return syntax(operation, self.value(node.subject), *values)
                return self._guarded([node.subject], lambda subject: syntax(operation, subject, *values))
            case nodes.Missing():
                return syntax("missing", self._short(node.value))
            case nodes.Not():
                return syntax("not", self.condition(node.condition))
            case nodes.Holds():
                return self.written[node.definition]
            case nodes.Truth():
                return syntax.true if node.value else syntax.false
            case nodes.Has():
                return self.has(node, node.items)
            case nodes.Exists():
                raise Inexpressible("reads a list of items", node)
            case _:
                assert_never(node)

    def has(self, node: nodes.Has, items: Value) -> str:
        test = self.test_of(node, self.syntax.field("_item"))
        return self.syntax(
            "if",
            self.condition(make.missing(items)),
            self.syntax.false,
            self.syntax("some", self.value(items), test),
        )

    def test_of(self, node: nodes.Has, element: str) -> str:
        self.written[node.element], self._in_list = element, True
        test, self._in_list = self.condition(node.test), False
        return test

    def _value(self, node: Value) -> str:
        syntax = self.syntax
        if node.kind is None or isinstance(node, nodes.Mixed):
            raise Inexpressible(
                "gives an attribute that has values of mixed kinds",
                next(iter(getattr(node, "values", [node]))),
                "sql or python",
            )
        match node:
            case nodes.Constant():
                return (
                    syntax.null
                    if node.value is None
                    else syntax.collected([])
                    if node.is_list
                    else syntax.constant(node.value, node.kind)
                )
            case nodes.Read():
                return self.written[node.definition]
            case nodes.Input():
                # A row without a required value is invalid, but its formulas are still worked out.
                field, filler = (
                    self._given[node.attribute],
                    {Kind.TEXT: "?", Kind.BOOLEAN: False}.get(node.kind, 0.0),
                )
                return (
                    field
                    if node.nullable
                    else syntax("if", syntax("missing", field), syntax.constant(filler, node.kind), field)
                )
            case nodes.Sum() | nodes.Product() | nodes.Apply():
                term = self.term(node)
                return (self.arithmetic.to_date(term) if node.kind is Kind.DATE else term).text
            case nodes.Choose():
                return syntax(
                    "if", self.condition(node.condition), self.value(node.chosen), self.value(node.otherwise)
                )
            case nodes.First():
                return self._first(node.conditions)
            case nodes.Pick():
                return self._pick(
                    self._short(node.place), [*map(self.value, node.values)], node.place.nullable
                )
            case nodes.Pool():
                return self._pool(node)
            case nodes.Spelled():
                return self._spelled(self.value(node.text), node.vocabulary)
            case nodes.Folded():
                text = self.value(node.text)
                apart = [
                    syntax.text(fold(word))
                    for each in node.vocabularies
                    for word in each
                    if each.tells_apart(word)
                ]
                key = self._folded(text)
                return (
                    syntax("if", syntax("guarded", text, syntax("among", key, *apart)), text, key)
                    if apart
                    else key
                )
            case nodes.Length() if "count" in syntax.templates:
                items = self._short(node.items)
                return syntax("if", syntax("missing", items), syntax.null, syntax("count", items))
            case nodes.Element():
                return self.written[node]
            case nodes.Nearest():
                raise Inexpressible("is chosen by nearness", node.nearness.branches[0])
            case nodes.Written() | nodes.Length():
                raise Inexpressible(
                    "writes values into a text" if node.kind is Kind.TEXT else "counts a list", node
                )
            case nodes.Variable() | nodes.Final() | nodes.Appended() | nodes.Position():
                raise Inexpressible("is part of a cycle, or reads a list of items", node)
            case _:
                assert_never(node)

    def term(self, node: Value) -> Term:
        """The value, with a date as its days."""
        arithmetic, kind = self.arithmetic, Kind.NUMBER if node.numeric else node.kind or Kind.TEXT
        if isinstance(node, nodes.Sum | nodes.Product | nodes.Apply):
            if isinstance(node, nodes.Product) and len(node.operands) > MOST_FACTORS:
                raise Inexpressible(f"multiplies more than {MOST_FACTORS} factors", node, "sql or python")
            try:
                return Term(
                    arithmetic,
                    arithmetic.work_out(node, [*map(self.term, node.operands)]).text,
                    node.nullable,
                    kind,
                )
            except MissingPrimitiveError:
                raise Inexpressible(f"uses {as_written(node)}", node) from None
        if isinstance(node, nodes.Constant) and node.value is not None:
            return Term(arithmetic, self.syntax.constant(node.value, kind), False, kind)
        term = Term(arithmetic, self.value(node), node.nullable, node.kind or kind)
        return arithmetic.primitive("days", term) if node.kind is Kind.DATE else term

    @cached_property
    def _words(self) -> tuple[str, bool]:
        words, any_word = words_in(self._core.plan)
        return f"{words} sí", any_word

    def _folded(self, text: str) -> str:
        def folded(each: Term) -> Term:
            return Term(self.arithmetic, self.syntax.folded(each.text, *self._words), False, Kind.TEXT)

        return self.arithmetic.call("fold", folded, Term(self.arithmetic, text, True, Kind.TEXT)).text

    def _spelled(self, text: str, vocabulary: Vocabulary, words: Mapping[str, str] | None = None) -> str:
        words = words or {fold(word): word for word in vocabulary if not vocabulary.tells_apart(word)}
        return self.syntax.looked_up(self._folded(text), words, text) if words else text

    def _first(self, conditions: Sequence[Condition]) -> str:
        """The least of the places whose conditions hold, since targets cannot nest thousands of choices."""
        syntax, none = self.syntax, self.syntax.number(len(conditions))
        places = [
            syntax.number(at) if each is TRUE else syntax("if", self.condition(each), syntax.number(at), none)
            for at, each in enumerate(conditions)
            if each is not FALSE
        ]
        if TRUE in conditions:
            return syntax.join("min", places)
        least = syntax.define(f"{self._about} place", syntax.join("min", places), Kind.NUMBER)
        return syntax("if", syntax("<", least, none), least, syntax.null)

    def _pick(self, place: str, values: Sequence[str], nullable: bool = False, start: int = 0) -> str:
        syntax, half = self.syntax, len(values) // 2
        if nullable:
            return syntax("if", syntax("missing", place), syntax.null, self._pick(place, values))
        if len(set(values)) == 1:
            return values[0]
        low, high = (
            self._pick(place, values[:half], False, start),
            self._pick(place, values[half:], False, start + half),
        )
        return syntax("if", syntax("<", place, syntax.number(start + half)), low, high)

    def _pool(self, node: nodes.Pool) -> str:
        syntax, arms = self.syntax, node.arms
        if node.pooling == "first":
            place = make.first([*(arm.condition for arm in arms), TRUE])
            return self.value(make.pick(place, [*(arm.value for arm in arms), node.empty]))
        for arm in arms:
            self._short(arm.value)
        counts = [make.all_of(arm.condition, make.present(arm.value)) for arm in arms]
        if node.pooling == "distinct":
            pooled = self.listed([(count, arm.value) for count, arm in zip(counts, arms, strict=True)])
        else:
            neutral = syntax.number({"total": 0, "least": LARGEST, "greatest": -LARGEST}[node.pooling])
            terms = [
                syntax("if", self.condition(count), self.term(arm.value).text, neutral)
                for count, arm in zip(counts, arms, strict=True)
            ]
            if node.pooling == "total":
                term = self.arithmetic.total([Term(self.arithmetic, each) for each in terms])
            else:
                term = Term(self.arithmetic, syntax.join("min" if node.pooling == "least" else "max", terms))
            pooled = (self.arithmetic.to_date(term) if node.kind is Kind.DATE else term).text
        some = (
            TRUE
            if node.pooling == "total" and node.empty.value == 0
            else make.any_of(*(arm.condition for arm in arms))
        )
        pooled = (
            pooled if some is TRUE else syntax("if", self.condition(some), pooled, self.value(node.empty))
        )
        fails = failure(node)
        return pooled if fails is FALSE else syntax("if", self.condition(fails), syntax.null, pooled)

    def listed(self, items: Sequence[tuple[Condition, Value]]) -> str:
        return self.syntax.collected([(self.condition(counts), self.value(value)) for counts, value in items])
