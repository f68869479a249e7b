"""FEEL's tests and expressions as those of the rule language. What has no equal there is refused by name."""

from __future__ import annotations

from collections.abc import Callable
from datetime import date
from typing import Any

from ruleengine.importers.conditions import any_value, equality, negation, within
from ruleengine.importers.feel.syntax import Node
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.literals import read_name, read_number
from ruleengine.language.messages import msg

_FUNCTIONS = {"abs": "abs", "floor": "floor", "ceiling": "ceil", "sqrt": "sqrt", "min": "min", "max": "max"}
_BOOLEANS = {"true": True, "false": False}


class Feel:
    """`subject` is what `?` stands for. `name` reads a name, and `lone_name` one that may be a word without quotes."""

    def __init__(
        self,
        subject: ast.Attribute | None = None,
        name: Callable[[str], ast.Expression] = ast.Attribute,
        lone_name: Callable[[str], ast.Expression] | None = None,
    ) -> None:
        self._subject, self._name, self._lone_name = subject, name, lone_name or name

    def test(self, node: Node, subject: ast.Expression | None = None) -> ast.Condition:
        """A value stands for the test that the subject has it. With no subject, a name is a boolean."""
        parts: list[Any] = node.children
        match node.data:
            case "tests" | "disjunction" | "expression":
                return any_value([self.test(part, subject) for part in parts])
            case "conjunction":
                return ast.And(tuple(self.test(part, subject) for part in parts))
            case "group" | "list":
                return self.test(parts[0], subject)
            case "negation":
                return negation(self.test(parts[0], subject))
            case "comparison":
                return self._comparison(self._left(parts[0], subject), str(parts[1]), parts[2])
            case "membership" | "exclusion":
                if parts[1].data == "name":
                    raise _unsupported(msg("the list {name}", name=parts[1].children[0]))
                member = self.test(parts[1], self._left(parts[0], subject))
                return member if node.data == "membership" else negation(member)
            case "between":
                return ast.Between(*map(self.value, parts))
            case "interval":
                ends = self.value(parts[1]), self.value(parts[3])
                return ast.all_of(*within(self._left(None, subject), *ends, parts[0] + parts[4]))
            case "call" if parts[0] in ("contains", "starts with", "ends with"):
                match self._arguments(node):
                    case [ast.Attribute() as text, ast.Text(part)]:
                        return ast.InfixTest(parts[0].replace(" ", "_"), text, ast.Text(part, quoted=True))
                raise _unsupported(msg("{name}, of other than an attribute and a text,", name=str(parts[0])))
        if subject is not None:
            return self._comparison(subject, "=", node)
        if isinstance(flag := self.value(node), ast.Attribute):
            return flag
        raise _unsupported(msg("a value where a test should be"))

    def _left(self, node: Node | None, subject: ast.Expression | None) -> ast.Expression:
        found = (subject or self._subject) if node is None else self.value(node)
        if found is None:
            raise _unsupported(msg("a test with no subject"))
        return found

    def _comparison(self, left: ast.Expression, sign: Any, node: Node) -> ast.Condition:
        if sign[0] in "<>":
            return ast.Compare(left, sign, self.value(node))
        test: ast.Condition
        if is_null(node) and isinstance(left, ast.Attribute):
            test = ast.Unknown(left)
        else:
            right = self.value(node)
            lone = node.data == "name" and isinstance(right, ast.Attribute)
            test = equality(left, self._lone_name(str(node.children[0])) if lone else right)
        return negation(test) if sign == "!=" else test

    def value(self, node: Node) -> ast.Expression:
        parts: list[Any] = node.children
        match node.data:
            case "tests" | "expression" | "group" if len(parts) == 1:
                return self.value(parts[0])
            case "number":
                return ast.Number(read_number(str(parts[0])))
            case "string":
                return ast.Text(read_name(str(parts[0])), quoted=True)
            case "temporal":
                return _date(read_name(str(parts[0])))
            case "name" if not is_null(node):
                name = str(parts[0]).strip("`")
                return ast.Boolean(_BOOLEANS[name]) if name in _BOOLEANS else self._name(name)
            case "input":
                return self._left(None, None)
            case "negative":
                operand = self.value(parts[1])
                return (
                    ast.Number(0.0 - operand.value)
                    if isinstance(operand, ast.Number)
                    else ast.Negate(operand)
                )
            case "sum" | "product":
                return ast.Arithmetic(self._amounts(parts[::2]), tuple(map(str, parts[1::2])))
            case "power":
                return ast.Arithmetic(self._amounts(parts), ("^",))
            case "call":
                return self._call(str(parts[0]), self._arguments(node))
            case "conditional" | "iteration" | "some" | "every" | "function" | "context" | "filter" | "path":
                raise RuleError(msg("FEEL of this kind is read only from a DMN file"))
        raise _unsupported(
            msg("null in a formula") if is_null(node) else msg("a list, a range or a test as a value")
        )

    def _amounts(self, nodes: list[Node]) -> tuple[ast.Expression, ...]:
        values = tuple(map(self.value, nodes))
        if any(isinstance(value, ast.Text) for value in values):
            raise _unsupported(msg("joined text"))
        return values

    def _arguments(self, call: Node) -> list[ast.Expression]:
        listed: Any = call.children[1]
        return [] if listed is None else list(map(self.value, listed.children))

    def _call(self, name: str, arguments: list[ast.Expression]) -> ast.Expression:
        match name, arguments:
            case "date", [ast.Text(text)]:
                return _date(text)
            case "date", [ast.Number(year), ast.Number(month), ast.Number(day)]:
                return _date(f"{year:04g}-{month:02g}-{day:02g}")
            case "date", [ast.Attribute() as day_given]:
                return day_given
        amounts = arguments and not any(isinstance(each, ast.Text) for each in arguments)
        if name not in _FUNCTIONS or not amounts:
            raise _unsupported(msg("the function {name}", name=name))
        return ast.Call(_FUNCTIONS[name], tuple(arguments))


def is_null(node: Node) -> bool:
    return node.data == "name" and node.children[0] == "null"


def _date(text: str) -> ast.Date:
    try:
        return ast.Date(date.fromisoformat(text))
    except ValueError:
        raise RuleError(msg("{text:.80} is not a date such as 2024-01-31", text=text)) from None


def _unsupported(what: str) -> RuleError:
    return RuleError(msg("{what} cannot be written as a rule", what=what))
