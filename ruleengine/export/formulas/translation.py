"""The core's nodes as formulas. A condition is never null, and a date is the target's own."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from typing import assert_never

from ruleengine.core import make, nodes
from ruleengine.core.lowering import Core
from ruleengine.core.nodes import FALSE, TRUE, Condition, Node, Value
from ruleengine.data.numbers import MISSING_WORDS
from ruleengine.engine.conversion import padded_codes
from ruleengine.export.faults import Inexpressible
from ruleengine.export.formulas.arithmetic import LARGEST, Arithmetic, Term
from ruleengine.export.formulas.syntax import Syntax
from ruleengine.export.letters import words_in
from ruleengine.export.shapes import as_written, failure
from ruleengine.export.spelling import spelled_out
from ruleengine.export.translator import Translator
from ruleengine.language.arithmetic import MissingPrimitiveError
from ruleengine.language.values import BOOLEAN_SPELLINGS, Kind, fold
from ruleengine.plan.model import Attribute
from ruleengine.plan.vocabulary import Vocabulary

MOST_FACTORS = 50
_NO_DATA = list(dict.fromkeys(form for word in MISSING_WORDS for form in (word, word.upper(), word.title())))
_CLOCKS = (Kind.TIME, Kind.DATETIME)


class Translation(Translator):
    """`fields` has the field of each attribute that a row or an item may give. Times and instants are seconds."""

    def __init__(self, core: Core, syntax: Syntax, fields: Mapping[Attribute, str]) -> None:
        super().__init__(core)
        self.syntax, self.arithmetic, self._element = syntax, Arithmetic(syntax), ""
        self._invalid: list[str] = []
        self._column = cache(self._table_column)
        for attribute, field in sorted(
            fields.items(), key=lambda each: (len(core.chain_of(each[0])), not each[0].items)
        ):
            frame, faults = core.frame_of(attribute), []
            with self.scope(frame):
                if frame:
                    item = self.item(self.spans[frame.items], frame)
                    field = syntax("field", item, field) if attribute.key else item
                    if (operation := f"item {attribute.kind}") in syntax.templates and not attribute.items:
                        field = self._converted(operation, field)
                if attribute.kind is Kind.DATETIME and "has offset" in syntax.templates:
                    faults.append(
                        syntax("if", syntax("missing", field), syntax.false, syntax("has offset", field))
                    )
                self.stored[attribute.slot] = self.whole(field := self._read(attribute, field))
            for fault in faults + self._faults(attribute, field):
                self._invalid.append(
                    syntax(">", syntax("count", self.gathered(frame.chain, fault, "1")), "0")
                    if frame
                    else fault
                )

    def translate(self, outputs: Sequence[Node]) -> str:
        """Defines all that the outputs need, and gives the formula for an invalid row, or false."""
        clashes = [fault.condition for fault in self.core.faults]
        self.define_all([*outputs, *clashes])
        return self.define(
            "invalid row",
            self.syntax.join("or", [*self._invalid, *map(self.condition, clashes)]),
            Kind.BOOLEAN,
        )

    def define(self, about: str, formula: str, kind: Kind, is_list: bool = False) -> str:
        return self.hoist(
            formula, lambda whole: self.syntax.define(about, whole, kind, is_list or bool(self.home))
        )

    def defined(self, name: str, body: Node) -> str:
        if isinstance(body, Condition):
            return self.define(name, self.condition(body), Kind.BOOLEAN)
        return self.define(name, self.value(body), body.kind or Kind.TEXT, body.is_list)

    def unless(self, condition: str, value: str) -> str:
        return self.syntax("if", condition, self.syntax.null, value)

    def index(self, values: str, variable: str) -> str:
        return self.syntax("index", values, variable)

    def cell(self, frame: nodes.Frame, table: nodes.TableRows, column: nodes.Input) -> str:
        return self.index(self._column(table, column.attribute), self.variable(frame))

    def _table_column(self, table: nodes.TableRows, column: Attribute) -> str:
        syntax, cells = self.syntax, table.columns[column.slot]
        listed = (syntax.null if each is None else syntax.constant(each, column.kind) for each in cells)
        return syntax.define(column.name, syntax("list", *listed), Kind.TEXT, True)

    def gathered(self, over: Sequence[nodes.Frame], condition: str | None, value: str) -> str:
        syntax = self.syntax
        for depth, frame in enumerate(reversed(over)):
            items = frame.items
            count = (
                str(items.count)
                if isinstance(items, nodes.TableRows)
                else syntax("count", self.item(self.spans[items], frame.holder))
            )
            value = syntax("if", condition, syntax("list", value), "[]") if condition and not depth else value
            value = syntax("each", self.variable(frame), count, value)
            value = syntax("flatten", value) if condition or depth else value
        return value if over else syntax("if", condition or syntax.true, syntax("list", value), "[]")

    def joined(self, lists: Sequence[str]) -> str:
        text = self.syntax("flatten", self.syntax("list", *lists)) if lists[1:] else lists[0]
        return self.define(f"{self.about} values", text, Kind.TEXT, True)

    def outward(self, value: Value, frame: nodes.Frame | None = None) -> str:
        """A conclusion in the target's own type; one about items as a list."""
        with self.scope(frame):
            text = self.value(value)
            if value.kind in _CLOCKS and not value.is_list:
                text = self._converted(f"to {value.kind}", text)
        return self.reported(text, frame)

    def _converted(self, operation: str, text: str) -> str:
        return self.syntax("if", self.syntax("missing", text), self.syntax.null, self.syntax(operation, text))

    def _read(self, attribute: Attribute, field: str) -> str:
        syntax, arithmetic, self.about = self.syntax, self.arithmetic, attribute.name
        if attribute.is_list:
            raise Inexpressible("uses a list that may be given", attribute, "sql or python")
        if attribute.items:
            listed = self.define(
                f"{attribute.name} items",
                syntax("if", syntax("missing", field), "[]", field),
                Kind.TEXT,
                True,
            )
            self.spans[self.core.lists[attribute.items]] = self.whole(listed)
            return self.define(f"{attribute.name} count", self._converted("count", field), Kind.NUMBER)
        if attribute.kind is not Kind.TEXT:
            field = self._converted(f"from {attribute.kind}", field) if attribute.kind in _CLOCKS else field
            return self.define(f"{attribute.name} given", field, attribute.kind or Kind.TEXT)

        # Among words only ? stands for no data, unless the rules name it.
        blanks = ["", *["?"] * (not attribute.vocabulary.matches("?")), *_NO_DATA * bool(attribute.yes_no)]

        def trimmed(text: Term) -> Term:
            inner = syntax("trim", text.text)
            return Term(
                arithmetic,
                syntax("if", syntax("among", inner, *map(syntax.text, blanks)), syntax.null, inner),
                True,
                Kind.TEXT,
            )

        text = arithmetic.call(f"trim{len(blanks)}", trimmed, Term(arithmetic, field, True, Kind.TEXT)).text
        truths = attribute.yes_no and {
            key: attribute.yes_no[truth] for key, truth in BOOLEAN_SPELLINGS.items()
        }
        return self.respelled(attribute, self._spelled(text, attribute.vocabulary, truths))

    def respelled(self, attribute: Attribute, formula: str) -> str:
        return self.define(f"{attribute.name} spelled", formula, Kind.TEXT)

    def _faults(self, attribute: Attribute, field: str) -> list[str]:
        """The ways in which a given value can break its declaration."""
        syntax, kind, tests = self.syntax, attribute.kind, []
        for relation, bound in zip("<>", attribute.bounds or (), strict=False):
            tests.append(syntax(relation, field, syntax.constant(bound, kind)))
        if attribute.whole:
            tests.append(syntax("!=", syntax("rint", field), field))
        if allowed := attribute.listed if attribute.closed else attribute.yes_no:
            tests.append(syntax("not among", field, *(syntax.constant(each, kind) for each in allowed)))
        if lost_zeros := [
            each for each in padded_codes(attribute.vocabulary) if not attribute.vocabulary.matches(each)
        ]:
            tests.append(syntax("among", field, *map(syntax.text, lost_zeros)))
        if attribute.code_width:
            tests.append(
                syntax("matches", field, syntax.text(f"^[0-9]{{1,{attribute.code_width - 1}}}([.]0)?$"))
            )
        return [syntax("if", syntax("missing", field), syntax.false, test) for test in tests] + [
            syntax("missing", field)
        ] * attribute.required

    def _short(self, node: Value) -> str:
        """For a value that stands in several places."""
        if not (self.inline or isinstance(node, nodes.Read | nodes.Constant)):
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
                return self.read(node.definition, node.at)
            case nodes.Input():
                # A row without a required value is invalid, but its formulas are still worked out.
                field, filler = (
                    self.item(self.stored[node.attribute.slot], self.home),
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
                return self._pool_of_matches(node) if any(arm.over for arm in node.arms) else self._pool(node)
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
                raise Inexpressible("is chosen by nearness", node.nearness.branches[0])
            case nodes.Written():
                return self.value(spelled_out(node))
            case nodes.Position():
                return self.variable(node.at)
            case nodes.Length():
                raise Inexpressible("counts a list", node, "dmn, sql or python")
            case nodes.Variable() | nodes.Final() | nodes.Appended():
                raise Inexpressible("is part of a cycle", node)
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

    def _trimmed(self, node: Value) -> str:
        """Only text that is worked out can have outer spaces."""
        if isinstance(node, nodes.Read | nodes.Element):
            return self.value(node)
        return self.arithmetic.primitive("trim", self.term(node), kind=Kind.TEXT).text

    @cached_property
    def _words(self) -> tuple[str, bool]:
        words, any_word = words_in(self.core.plan)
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
        least = self.define(f"{self.about} place", syntax.join("min", places), Kind.NUMBER)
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

    def _pool_of_matches(self, node: nodes.Pool) -> str:
        syntax, values = self.syntax, self.counted(node.arms, self.value)
        if node.pooling == "total":
            ends = (syntax("abs", syntax(end, values)) for end in ("least", "greatest"))
            pooled = self.arithmetic.tidied(syntax("total", values), syntax("max", *ends)).text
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
