"""What a FEEL expression comes to, in terms of the rule language. `None` is FEEL's null."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, TypeAlias

from ruleengine.importers.conditions import Test
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind


class Duration(StrEnum):
    """Rules hold these as numbers, so they can be part of a formula, but not an input or a result."""

    DAYS = "days and time duration"
    MONTHS = "years and months duration"


@dataclass(frozen=True, eq=False)
class Formula:
    """A single value. It is null in FEEL where `present` fails. An input with no stated type has no kind."""

    expression: ast.Expression
    kind: Kind | Duration | None
    present: Test = True


@dataclass(frozen=True, eq=False)
class Logic:
    """A boolean, which is null where neither test holds. A `total` one never is."""

    true: Test
    false: Test
    total: bool = False


class Arm(NamedTuple):
    test: Test
    value: Value
    because: str | None = None


@dataclass(frozen=True, eq=False)
class Choice:
    """The single value of the first arm whose test holds, or else null."""

    arms: tuple[Arm, ...]


class Part(NamedTuple):
    """An element of a list, which is there only `where` a test holds. With `items`, one for each combination of them."""

    items: tuple[str, ...]
    where: Test
    value: Value
    because: str | None = None


@dataclass(frozen=True, eq=False)
class Listed:
    """Where `present` fails the list is null, and no part counts."""

    parts: tuple[Part, ...]
    present: Test = True


@dataclass(frozen=True, eq=False)
class Record:
    """A context. Rules see only its fields, so they can tell it from null only if it is `certain` to be there."""

    fields: Mapping[str, Value]
    certain: bool = False


@dataclass(frozen=True, eq=False)
class Range:
    low: Value
    high: Value
    brackets: str


@dataclass(frozen=True, eq=False)
class Function:
    parameters: tuple[str, ...]
    call: Callable[[list[Value]], Value]


@dataclass(frozen=True, eq=False)
class Unsupported:
    """Something that rules cannot express. Only the decisions that read it are refused."""

    construct: str


Value: TypeAlias = Formula | Logic | Choice | Listed | Record | Range | Function | Unsupported | None
TRUE, FALSE = Logic(True, False, True), Logic(False, True, True)


def refusal(construct: str) -> RuleError:
    return RuleError(msg("{construct} cannot be written as rules", construct=construct))


def described(value: Value) -> str:
    match value:
        case Unsupported(construct):
            return construct
        case Formula(kind=Kind.NUMBER):
            return msg("a number")
        case Formula(kind=Kind.TEXT):
            return msg("a text")
        case Formula(kind=Duration()):
            return msg("a duration")
        case Formula(kind=Kind.DATE | Kind.TIME | Kind.DATETIME):
            return msg("a date or time")
        case Logic():
            return msg("a boolean")
        case Listed():
            return msg("a list")
        case Record():
            return msg("a context")
        case Range():
            return msg("a range")
        case Function():
            return msg("a function")
    return msg("a value of no stated type")


def misplaced(value: Value, wanted: str) -> RuleError:
    if isinstance(value, Unsupported):
        return refusal(value.construct)
    return refusal(msg("{value} in place of {wanted}", value=described(value), wanted=wanted))


def number(value: float) -> Formula:
    return Formula(ast.Number(float(value)), Kind.NUMBER)


def text(value: str) -> Formula:
    return Formula(ast.Text(value, quoted=True), Kind.TEXT)


def truth(value: bool) -> Logic:
    return TRUE if value else FALSE


def constant(value: Value) -> object:
    """The plain value, if it is known before any case is."""
    if isinstance(value, Logic) and isinstance(value.true, bool) and value.false is (not value.true):
        return value.true
    if isinstance(value, Formula) and isinstance(value.expression, ast.Value):
        return value.expression.value
    return None


def listed(*values: Value) -> Listed:
    return Listed(tuple(Part((), True, value) for value in values))
