"""Makes the nodes of all that is written as a call: functions, aggregates and built text."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ruleengine.language import ast, literals
from ruleengine.language.diagnostics import Place, RuleError, Source
from ruleengine.language.expression_builder import ExpressionBuilder
from ruleengine.language.keywords import AGGREGATES, CALLED, SPANISH, TEMPLATE_NAMES
from ruleengine.language.lexer import Tokens
from ruleengine.language.messages import msg
from ruleengine.language.templates import Braced, split_template
from ruleengine.language.values import Language, fold


class CallBuilder(ExpressionBuilder):
    def __init__(self, tokens: Tokens) -> None:
        super().__init__(tokens)
        # Where the statement in hand starts.
        self.opening = 0
        # Calls of the ruleset's own functions, and new items. Their declarations may be in another file.
        self.references: list[ast.FunctionCall | ast.Conclusion] = []
        # For the builder of a template's braces, what they hold.
        self.braced: Any = None
        self._in_braces = tokens.kinds[0] == "BRACE"

    def parse_braces(self, tokens: Tokens) -> CallBuilder:
        """A new builder, that has read these tokens."""
        raise NotImplementedError

    def call(self, name: int, _open: int, arguments: list[Any], _close: int) -> ast.Expression:
        self.nesting += 1
        word, place = fold(self.texts[name]), self.since(name)
        if word in AGGREGATES and (len(arguments) == 1 or word not in CALLED):
            return self._aggregate(name, arguments, None)
        if word in TEMPLATE_NAMES:
            if len(arguments) == 1 and self._is_quoted(arguments[0]):
                return self.template(arguments[0].name, arguments[0].place, place)
            shown = "".join(f"{{{self.written(each)}}}" for each in arguments)
            self.fault(
                msg("{function} takes one text in quotes", function=self.texts[name]),
                place,
                msg(
                    "write {function}({template})", function=self.texts[name], template=literals.quote(shown)
                ),
            )
            return ast.Template((), place=place)
        function = CALLED.get(word)
        if function is None:
            if hint := self._certainty(name, arguments):
                self.fault(
                    msg("there is no function `{name}` that takes a test", name=self.texts[name]),
                    place,
                    hint,
                )
                return ast.Number(0.0, place=place)
            call = ast.FunctionCall(self.name(name), tuple(map(self.expression, arguments)), place=place)
            self.references.append(call)
            return call
        checked = (
            ast.Text(each.name, quoted=True, place=each.place)
            if position in function.text_arguments and self._is_quoted(each)
            else self.condition(each)
            if function.takes_test
            else self.expression(each)
            for position, each in enumerate(arguments)
        )
        return ast.Call(function.name, tuple(checked), place=place)

    def _certainty(self, name: int, arguments: list[Any]) -> str | None:
        """The hint for `alto (FC = 0.8)`."""
        if type(arguments[0]) is not ast.Compare:
            return None
        from ruleengine.language.habits import certainty_hint

        language: Language = "es" if fold(self.texts[self.opening]) in SPANISH else "en"
        return certainty_hint(self.source.text[self.starts[name] : self.ends[self.ahead - 1]], language)

    def _is_quoted(self, node: Any) -> bool:
        return self.is_lone_name(node) and literals.is_quoted(self.written(node))

    def filtered_call(
        self, name: int, _open: int, arguments: list[Any], word: int, where: Any, _close: int
    ) -> ast.Aggregate:
        self.nesting += 1
        if fold(self.texts[name]) in AGGREGATES:
            return self._aggregate(name, arguments, self.condition(where))
        self.fault(
            msg(
                "only an aggregate takes {where}, and {function} is none",
                where=self.texts[word],
                function=self.texts[name],
            ),
            self.tokens.place(word),
            msg("put it inside the aggregate, as in max(item.a {where} item.b > 0)", where=self.texts[word]),
        )
        return ast.Aggregate(ast.Reduction.ANY, where, place=self.since(name))

    def _aggregate(self, name: int, arguments: list[Any], where: ast.Condition | None) -> ast.Aggregate:
        word, place = self.texts[name], self.since(name)
        reduction = ast.Reduction(AGGREGATES[fold(word)])
        tests = reduction in (*ast.QUANTIFIERS, ast.Reduction.COUNT)
        if len(arguments) > 1:
            parts = list(map(self.written, arguments))
            hint = {
                ast.Reduction.SUM: msg("write {parts}", parts=" + ".join(parts)),
                ast.Reduction.MEAN: msg("write {form}", form=f"({' + '.join(parts)}) / {len(parts)}"),
            }.get(reduction, msg("join tests with AND or OR") if tests else msg("give it one of them"))
            self.fault(
                msg("{word} takes one argument, which it works out for each item of a list", word=word),
                place,
                hint,
            )
        argument = self.condition(arguments[0]) if tests else self.expression(arguments[0])
        return ast.Aggregate(reduction, argument, where, place=place)

    def placeholder(self, _start: None, _opening: int, value: Any, _closing: int) -> None:
        self.braced = self.expression(value)

    def template(self, text: str, quoted: Place, place: Place) -> ast.Template:
        parts: list[str | ast.Placeholder] = []
        cursor = quoted.start
        try:
            if self._in_braces:
                raise RuleError(
                    msg("text cannot be built inside built text"), hint=msg("write it out in the outer one")
                )
            for part in split_template(text):
                if isinstance(part, str):
                    parts.append(part)
                    continue
                start = self.source.text.find(part.text, cursor, quoted.end) if cursor >= 0 else -1
                span = quoted if start < 0 else Place(self.source, start, start + len(part.text))
                cursor = -1 if start < 0 else span.end
                parts.append(ast.Placeholder(self._braced(part, span, start >= 0), part.decimals, place=span))
        except RuleError as error:
            self.faults += [replace(fault, place=fault.place or quoted) for fault in error.diagnostics]
        return ast.Template(tuple(parts), place=place)

    def _braced(self, part: Braced, span: Place, in_place: bool) -> Any:
        """The expression in braces. If escapes make it differ from the file's text, all its nodes get the place `span`."""
        text = f"{{{part.expression}}}"
        tokens = Tokens(self.source, text, span.start) if in_place else Tokens(Source(self.source.name, text))
        closing = tokens.texts.index("") - 1
        if tokens.texts[closing] != "}":
            raise RuleError(
                msg("{part} holds no expression", part=part.text),
                hint=msg("write {{{{ and }}}} for the signs"),
            )
        tokens.kinds[0] = tokens.kinds[closing] = "BRACE"
        inner = self.parse_braces(tokens)
        if inner.faults:
            fault = inner.faults[0]
            raise RuleError(fault if in_place else replace(fault, place=span, related=()))
        for node in () if in_place else ast.walk(inner.braced):
            object.__setattr__(node, "place", span)
        self.nesting += inner.nesting + 1
        self.like_thousands += inner.like_thousands
        self.references += inner.references
        return inner.braced
