"""Works out FEEL's expressions and unary tests."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import Any, Literal

from ruleengine.importers.dmn.choices import choose
from ruleengine.importers.dmn.library import NAMES_WITH_KEYWORDS, Library
from ruleengine.importers.dmn.lists import Lists
from ruleengine.importers.dmn.operators import Operators, all_true, any_true, exact, minus, negated
from ruleengine.importers.dmn.temporal import temporal
from ruleengine.importers.dmn.values import (
    FALSE,
    TRUE,
    Arm,
    Choice,
    Duration,
    Formula,
    Function,
    Listed,
    Logic,
    Part,
    Range,
    Record,
    Unsupported,
    Value,
    constant,
    listed,
    misplaced,
    number,
    refusal,
    text,
)
from ruleengine.importers.dmn.writer import Writer
from ruleengine.importers.feel.names import Names
from ruleengine.importers.feel.syntax import Node, parse_feel
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind

Scope = ChainMap[str, Value]
MOST_CALLS_DEEP = 16
MOST_CHARACTERS = 250_000
MOST_STEPS_OF_A_RANGE = 1000
_LITERALS: dict[str, Value] = {"true": TRUE, "false": FALSE, "null": None}
_ESCAPE = re.compile(r"""\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{6}|["'\\nrt])""")


class Expressions:
    """`undeclared` gives the value of a name that nothing defines, or of a field of an input with no type."""

    def __init__(
        self, writer: Writer, names: Iterable[str], undeclared: Callable[[str, bool], Value]
    ) -> None:
        self.writer, self.draft, self.operators = writer, writer.draft, Operators(writer)
        self.lists = Lists(self.operators)
        self._library = Library(self.operators, self.lists)
        self._names, self._undeclared = Names([*names, *NAMES_WITH_KEYWORDS]), undeclared
        self._trees: dict[tuple[str, str], Node] = {}
        self._depth = 0

    def parse(self, written: str, start: Literal["tests", "expression"]) -> Node:
        if (written, start) not in self._trees:
            if len(written) > MOST_CHARACTERS:
                raise RuleError(
                    msg("an expression has more than the limit of {most:,} characters", most=MOST_CHARACTERS)
                )
            self.draft.spend(len(written) // 2)
            self._trees[written, start] = parse_feel(self._names.marked(written), start)
        return self._trees[written, start]

    def evaluate(self, written: str, scope: Scope) -> Value:
        return self.value(self.parse(written, "expression"), scope) if written.strip() else None

    def passes(self, subject: Value, written: str, scope: Scope) -> Logic:
        if written.strip() in ("", "-"):
            return TRUE
        return self._test(subject, self.parse(written, "tests"), scope.new_child({"?": subject}))

    def _test(self, subject: Value, node: Node, scope: Scope) -> Logic:
        parts: list[Any] = node.children
        match node.data:
            case "tests":
                return self.operators.one_of([self._test(subject, part, scope) for part in parts])
            case "group":
                return self._test(subject, parts[0], scope)
            case "list" if not isinstance(subject, Listed):
                return self._test(subject, parts[0], scope)
            case "negation" if parts[0].data == "tests":
                return negated(self._test(subject, parts[0], scope))
            case "comparison" if parts[0] is None:
                return self.operators.compare(subject, str(parts[1]), self.value(parts[2], scope))
        value = self.value(node, scope)
        if scope.get("?") is subject and any(node.find_data("input")):
            return self.operators.logic(value)
        return self._meets(subject, value)

    def _meets(self, subject: Value, value: Value) -> Logic:
        if isinstance(value, Range):
            return self.operators.within(subject, value)
        if isinstance(value, Listed):
            return self.lists.some(self.lists.mapped(value, lambda each: self._meets(subject, each)))
        return self.operators.equal(subject, value)

    def value(self, node: Node, scope: Scope) -> Value:
        self.draft.spend()
        return self.writer.short(self._value(node, scope))

    def _value(self, node: Node, scope: Scope) -> Value:
        parts: list[Any] = node.children
        operators = self.operators

        def at(place: int) -> Value:
            return self.value(parts[place], scope)

        match node.data:
            case "expression" | "group" | "tests" if len(parts) == 1:
                return at(0)
            case "number":
                # A number with more digits, or a longer exponent, is not worth converting.
                is_short = len(parts[0]) <= 400 and len(parts[0].lower().partition("e")[2]) < 6
                if is_short and (amount := exact(Decimal(parts[0]))):
                    return amount
                raise refusal(
                    msg("the number {written:.60}, which a 64-bit float cannot hold,", written=str(parts[0]))
                )
            case "string":
                return text(_unquoted(parts[0]))
            case "temporal":
                return temporal(_unquoted(parts[0]))
            case "name":
                return self.look_up(_name(parts[0]), scope)
            case "input" if "?" in scope:
                return scope["?"]
            case "path":
                return self._follow(at(0), _name(parts[1]))
            case "negative":
                operand = self.writer.formula(at(1))
                if operand and not isinstance(operand.kind, Duration):
                    operand = operators.typed(operand, Kind.NUMBER)
                return operand and minus(operand)
            case "sum" | "product":
                result = at(0)
                for place in range(1, len(parts), 2):
                    result = self.writer.short(operators.arithmetic(result, str(parts[place]), at(place + 1)))
                return result
            case "power":
                return operators.arithmetic(at(0), "^", at(1))
            case "comparison" if parts[0]:
                return operators.compare(at(0), str(parts[1]), at(2))
            case "between":
                return operators.within(at(0), Range(at(1), at(2), "[]"))
            case "membership" if parts[0]:
                return self._test(at(0), parts[1], scope)
            case "conjunction" | "disjunction":
                join = all_true if node.data == "conjunction" else any_true
                return join(operators.logic(at(place)) for place in range(len(parts)))
            case "negation":
                return negated(operators.logic(at(0)))
            case "conditional":
                return self.conditional(at(0), lambda: at(1), lambda: at(2))
            case "interval":
                return Range(at(1), at(3), parts[0] + parts[4])
            case "empty":
                return listed()
            case "list":
                return listed(*(self.value(each, scope) for each in _children(parts[0])))
            case "context":
                entries: dict[str, Value] = {}
                for key, each in (entry.children for entry in _children(parts[0])):
                    if _name(key) in entries or not _name(key).strip():
                        raise refusal(msg("a second name that reads as {name}", name=str(key)))
                    entries[_name(key)] = self.value(each, scope.new_child(dict(entries)))
                return Record(entries, certain=True)
            case "filter":
                return self.filtered(at(0), lambda inner: self.value(parts[1], inner), scope)
            case "iteration" | "some" | "every":
                elements = self._looped(parts[0].children, parts[1], scope, node.data == "iteration")
                return self.quantified(node.data, elements)
            case "function":
                typed = [each.children for each in _children(parts[0])]
                if any(kind for _, kind in typed):
                    raise refusal(msg("a function literal with typed parameters"))
                return self.function(
                    [_name(name) for name, _ in typed], lambda inner: self.value(parts[1], inner), scope
                )
            case "call":
                return self._call(_name(parts[0]), parts[1], scope)
        raise refusal("instance of" if node.data == "instance" else msg("a test with no subject"))

    def conditional(
        self, condition: Value, then: Callable[[], Value], otherwise: Callable[[], Value]
    ) -> Value:
        test = self.operators.logic(condition).true
        if isinstance(test, bool):
            return then() if test else otherwise()
        return choose(self.draft, [Arm(test, then()), Arm(True, otherwise())])

    def strict(self, value: Value) -> Logic:
        """For a boxed expression, in which a test that is no boolean is an error. In FEEL text it only fails."""
        if isinstance(value, Formula) and value.kind:
            raise misplaced(value, msg("a boolean"))
        return self.operators.logic(value)

    def quantified(self, kind: str, elements: Listed) -> Value:
        if kind in ("some", "every"):
            return self.lists.some(elements) if kind == "some" else self.lists.every(elements)
        return elements

    def _looped(
        self, loops: Sequence[Any], body: Node, scope: Scope, ordered: bool, nested: bool = False
    ) -> Listed:
        name, first, last = loops[0].children
        domain = self.value(first, scope)
        if last is not None:
            domain = _counted(constant(domain), constant(self.value(last, scope)))

        def step(value: Value) -> Iterable[Part]:
            inner = scope.new_child({_name(name): value})
            if len(loops) == 1:
                return [Part((), True, self.value(body, inner))]
            if (rest := self._looped(loops[1:], body, inner, ordered, True)).present is not True:
                raise refusal(msg("an inner loop over a list that may be null"))
            return rest.parts

        elements = self.lists.of(domain)
        return self.lists.each(
            self.lists.in_one_part(elements) if ordered and nested else elements, step, ordered
        )

    def filtered(self, value: Value, match: Callable[[Scope], Value], scope: Scope) -> Value:
        """A number in the brackets is a place, and a boolean a test of each element."""
        elements, places = self.lists.of(value), list[Formula]()

        def step(element: Value) -> Iterable[Part]:
            fields = element.fields if isinstance(element, Record) else {}
            found = match(scope.new_child({"item": element, **fields}))
            found = self.writer.store(found) if isinstance(found, Choice) else found
            if isinstance(found, Formula) and found.kind is Kind.NUMBER:
                places.append(found)
                return []
            return [Part((), self.operators.logic(found).true, element)]

        kept = self.lists.each(elements, step) if elements.parts else step(None) and elements
        if not places:
            return kept or None
        own = {item for part in elements.parts for item in part.items}
        if len({each.expression for each in places}) > 1 or own & set(self.writer.items_of(places[0])):
            raise refusal(msg("a place that depends on the element"))
        return self.lists.at(elements, places[0])

    def look_up(self, name: str, scope: Scope) -> Value:
        if name in _LITERALS:
            return _LITERALS[name]
        head, rest = _split(name, scope.__contains__)
        value = scope[head] if head else self._undeclared(name, False)
        if isinstance(value, Unsupported):
            raise refusal(value.construct)
        return self._follow(value, rest) if head and rest else value

    def _follow(self, value: Value, path: str) -> Value:
        if isinstance(value, Listed):
            return self.lists.mapped(value, lambda each: self._follow(each, path))
        if isinstance(value, Record):
            head, rest = _split(path, value.fields.__contains__)
            if not head and not value.certain:
                raise refusal(msg("the field {name}, which its type lacks,", name=path))
            found = value.fields.get(head)
        elif formula := self.writer.formula(value):
            if formula.kind is None and isinstance(formula.expression, ast.Attribute):
                return self._undeclared(f"{formula.expression.name}.{path}", True)
            head, _, rest = path.partition(".")
            found = self._library.property(formula, head)
        else:
            return None
        return self._follow(found, rest) if rest else found

    def function(self, parameters: Sequence[str], body: Callable[[Scope], Value], scope: Scope) -> Function:
        def call(arguments: list[Value]) -> Value:
            if self._depth >= MOST_CALLS_DEEP:
                raise refusal(msg("recursion, or calls over {most} deep,", most=MOST_CALLS_DEEP))
            self._depth += 1
            try:
                return body(scope.new_child(dict(zip(parameters, arguments, strict=True))))
            finally:
                self._depth -= 1

        return Function(tuple(parameters), call)

    def _call(self, name: str, given: Any, scope: Scope) -> Value:
        nodes = _children(given)
        if name == "string" and name not in scope and len(nodes) == 1 and nodes[0].data == "call":
            inner, scaled = nodes[0].children[0], _children(nodes[0].children[1])
            if inner == "decimal" and len(scaled) == 2 and scaled[0].data != "entry":
                return self._library.string_of_decimal(*(self.value(each, scope) for each in scaled))
        named = {
            _name(each.children[0]): self.value(each.children[1], scope)
            for each in nodes
            if each.data == "entry"
        }
        arguments = [self.value(each, scope) for each in nodes if each.data != "entry"]
        head, _ = _split(name, scope.__contains__)
        if not head or (head == name and isinstance(scope[name], Formula | Logic | Choice | Listed)):
            return self._library.call(name, arguments, named)
        return self.invoke(name, self.look_up(name, scope), arguments, named)

    def invoke(self, name: str, function: Value, arguments: list[Value], named: dict[str, Value]) -> Value:
        if not isinstance(function, Function):
            raise misplaced(function, msg("a function"))
        if named and named.keys() <= set(function.parameters):
            arguments = [named.get(each) for each in function.parameters]
        if len(arguments) != len(function.parameters) or not named.keys() <= set(function.parameters):
            raise refusal(msg("the function {name} with these arguments", name=name))
        return function.call(arguments)


def _children(node: Node | None) -> list[Any]:
    return [] if node is None else node.children


def _name(token: str) -> str:
    return _unquoted(token) if token[0] == '"' else str(token).strip("`")


def _split(path: str, is_known: Callable[[str], bool]) -> tuple[str, str]:
    """The longest start of a path that is a known name, and the rest. A name may itself hold points."""
    head = path
    while head and not is_known(head):
        head = head.rpartition(".")[0]
    return head, path[len(head) + 1 :] if head else ""


def _unquoted(token: str) -> str:
    def letter(found: re.Match[str]) -> str:
        sign = found[1]
        return chr(int(sign[1:], 16)) if len(sign) > 1 else {"n": "\n", "r": "\r", "t": "\t"}.get(sign, sign)

    try:
        # A character past the first 65,536 may be written as two halves.
        return _ESCAPE.sub(letter, token[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16")
    except ValueError:
        raise RuleError(
            msg("{written:.60} holds an escape that is no character", written=str(token))
        ) from None


def _counted(first: object, last: object) -> Listed:
    if isinstance(first, float) and isinstance(last, float) and first.is_integer() and last.is_integer():
        step = 1 if first <= last else -1
        if abs(last - first) < MOST_STEPS_OF_A_RANGE:
            return listed(*map(number, range(int(first), int(last) + step, step)))
    raise refusal(
        msg("a loop over other than a fixed range of up to {most:,} numbers", most=MOST_STEPS_OF_A_RANGE)
    )
