"""The core's nodes as formulas. A condition is never null, and a date is the target's own."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import assert_never

from ruleengine.core import make, nodes
from ruleengine.core.nodes import FALSE, TRUE, Condition, Node, Value
from ruleengine.export.faults import Inexpressible
from ruleengine.export.formulas.arithmetic import LARGEST, Term
from ruleengine.export.formulas.fields import Fields
from ruleengine.export.patterns import as_written, failure, unless_null
from ruleengine.export.templates import spelled_out
from ruleengine.language.arithmetic import MissingPrimitiveError
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, fold

MOST_FACTORS = 50


class Translation(Fields):
    def translate(self, outputs: Sequence[Node]) -> str:
        """Defines all that the outputs need, and gives the formula for an invalid row, or false."""
        clashes = [fault.condition for fault in self.core.faults]
        self.define_all([*outputs, *clashes])
        if reasons := [*self._invalid, *map(self.condition, clashes)]:
            return self.define("invalid row", self.syntax.join("or", reasons), Kind.BOOLEAN)
        return self.syntax.false

    def defined(self, name: str, body: Node) -> str:
        if isinstance(body, Condition):
            return self.define(name, self.condition(body), Kind.BOOLEAN)
        return self.define(name, self.value(body), body.kind or Kind.TEXT, body.is_list)

    def _short(self, node: Value) -> str:
        """A name for a value that the formula repeats."""
        if not (self.inline or isinstance(node, (nodes.Read, nodes.Constant))):
            name = " ".join(re.findall(r"\w+", as_written(node)))[:60] or f"{self.about} part"
            self._written[node] = self.defined(name, node)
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
            case nodes.AnyOf() if test := unless_null(node):
                subject = self._short(test.left if isinstance(test, nodes.Compare) else test.subject)
                return syntax("unless null", subject, self._test(test, subject))
            case nodes.All() | nodes.AnyOf():
                return syntax(
                    "and" if isinstance(node, nodes.All) else "or", *map(self.condition, node.parts)
                )
            case nodes.Compare():
                return self._guarded((node.left, node.right), lambda *sides: syntax(node.relation, *sides))
            case nodes.Among():
                if syntax.null_equals_nothing and not node.negated:
                    return self._test(node, self.value(node.subject))
                return self._guarded([node.subject], partial(self._test, node))
            case nodes.Missing():
                return syntax("missing", self._short(node.value))
            case nodes.Not():
                return syntax("not", self.condition(node.condition))
            case nodes.Holds():
                return self.read(node.definition, node.at)
            case nodes.Truth():
                return syntax.true if node.value else syntax.false
            case nodes.Has():
                return self.has(node, node.items)
            case nodes.Exists():
                found = self.matches(nodes.Arm(node.condition, make.number(1), node.over), self.value)
                return syntax(">", syntax("count", found), "0")
            case _:
                assert_never(node)

    def _test(self, node: nodes.Compare | nodes.Among, subject: str) -> str:
        """For a subject that is known not to be null."""
        syntax = self.syntax
        if isinstance(node, nodes.Compare):
            return syntax(node.relation, subject, self.value(node.right))
        values = [syntax.constant(each, node.subject.kind) for each in node.values]
        operations = ("among", "not among") if values[1:] else ("=", "!=")
        return syntax(operations[node.negated], subject, *values)

    def has(self, node: nodes.Has, items: Value) -> str:
        test = self.test_of(node, self.syntax.field("_item"))
        return self.syntax(
            "if",
            self.condition(make.missing(items)),
            self.syntax.false,
            self.syntax("some", self.value(items), test),
        )

    def test_of(self, node: nodes.Has, element: str) -> str:
        self._element = element
        with self.scope(self.home, inline=True):
            return self.condition(node.test)

    def _value(self, node: Value) -> str:
        syntax = self.syntax
        if node.kind is None or isinstance(node, nodes.Mixed):
            raise Inexpressible(
                msg("gives an attribute that has values of mixed kinds"),
                next(iter(getattr(node, "values", [node]))),
                msg("sql or python"),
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
                return self.read(node.definition, node.at)
            case nodes.Input():
                # A row without a required value is invalid, but its formulas are still worked out.
                field = self.item(self.stored[node.attribute.slot], self.home)
                filler = {Kind.TEXT: "?", Kind.BOOLEAN: False}.get(node.kind, 0.0)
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
                return self._pool_of_matches(node) if node.over_items else self._pool(node)
            case nodes.Spelled():
                return self._spelled(self._trimmed(node.text), node.vocabulary)
            case nodes.Folded():
                text = self._trimmed(node.text)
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
                return self._element
            case nodes.Nearest():
                raise Inexpressible(msg("is chosen by nearness"), node.nearness.branches[0])
            case nodes.Written():
                return self.value(spelled_out(node))
            case nodes.Position():
                return self.variable(node.at)
            case nodes.Length():
                raise Inexpressible(msg("counts a list"), node, msg("dmn, sql or python"))
            case nodes.Variable() | nodes.Final() | nodes.Appended():
                raise Inexpressible(msg("is part of a cycle"), node)
            case _:
                assert_never(node)

    def term(self, node: Value) -> Term:
        """The value, with a date as its days."""
        arithmetic, kind = self.arithmetic, Kind.NUMBER if node.numeric else node.kind or Kind.TEXT
        if isinstance(node, nodes.Sum | nodes.Product | nodes.Apply):
            if isinstance(node, nodes.Product) and len(node.operands) > MOST_FACTORS:
                raise Inexpressible(
                    msg("multiplies more than {most_factors} factors", most_factors=MOST_FACTORS),
                    node,
                    msg("sql or python"),
                )
            try:
                return Term(
                    arithmetic,
                    arithmetic.work_out(node, [*map(self.term, node.operands)]).text,
                    node.nullable,
                    kind,
                )
            except MissingPrimitiveError:
                raise Inexpressible(msg("uses {function}", function=as_written(node)), node) from None
        if isinstance(node, nodes.Constant) and node.value is not None:
            return Term(arithmetic, self.syntax.constant(node.value, kind), False, kind)
        term = Term(arithmetic, self.value(node), node.nullable, node.kind or kind)
        return arithmetic.primitive("days", term) if node.kind is Kind.DATE else term

    def _trimmed(self, node: Value) -> str:
        """Only text that is worked out can have outer spaces."""
        if isinstance(node, nodes.Read | nodes.Element):
            return self.value(node)
        return self.arithmetic.primitive("trim", self.term(node), kind=Kind.TEXT).text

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
        least = self.define(f"{self.about} place", syntax.join("min", places), Kind.NUMBER)
        return syntax("if", syntax("<", least, none), least, syntax.null)

    def _pick(self, place: str, values: Sequence[str], nullable: bool = False, start: int = 0) -> str:
        syntax, half = self.syntax, len(values) // 2
        if nullable:
            return syntax("if", syntax("missing", place), syntax.null, self._pick(place, values))
        if len(set(values)) == 1:
            return values[0]
        low = self._pick(place, values[:half], False, start)
        high = self._pick(place, values[half:], False, start + half)
        return syntax("if", syntax("<", place, syntax.number(start + half)), low, high)

    def _pool_of_matches(self, node: nodes.Pool) -> str:
        syntax, values = self.syntax, self.counted(node.arms, self.value)
        if node.pooling == "total":
            pooled = self.arithmetic.tidied(syntax("total", values), syntax("total of sizes", values)).text
        else:
            pooled = self.index(values, "1") if node.pooling == "first" else syntax(node.pooling, values)
        if node.pooling != "first" and any(arm.value.nullable for arm in node.arms):
            pooled = syntax("if", syntax("some", values, syntax("missing", "_item")), syntax.null, pooled)
        return syntax("if", syntax("=", syntax("count", values), "0"), self.value(node.empty), pooled)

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
