"""The fields of a model: what a row and its items give, the lists that go through them, and the results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache, cached_property

from ruleengine.core import nodes
from ruleengine.core.lowering import Core
from ruleengine.core.nodes import Value
from ruleengine.data.numbers import MISSING_WORDS
from ruleengine.engine.conversion import padded_codes
from ruleengine.export.faults import Inexpressible
from ruleengine.export.folding import words_in
from ruleengine.export.formulas.arithmetic import Arithmetic, Term
from ruleengine.export.formulas.syntax import Syntax
from ruleengine.export.translator import Translator
from ruleengine.language.messages import msg
from ruleengine.language.values import BOOLEAN_SPELLINGS, Kind, fold
from ruleengine.plan.model import Attribute
from ruleengine.plan.vocabulary import Vocabulary

_NO_DATA = list(dict.fromkeys(form for word in MISSING_WORDS for form in (word, word.upper(), word.title())))
_CLOCKS = (Kind.TIME, Kind.DATETIME)


class Fields(Translator):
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

    def define(self, about: str, formula: str, kind: Kind, is_list: bool = False) -> str:
        return self.hoist(
            formula, lambda whole: self.syntax.define(about, whole, kind, is_list or bool(self.home))
        )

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
            raise Inexpressible(msg("uses a list that may be given"), attribute, msg("sql or python"))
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
        spelled = self._spelled(text, attribute.vocabulary, truths)
        return self.define(f"{attribute.name} spelled", spelled, Kind.TEXT)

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
