"""The nodes of the syntax tree: rules as they were written. Places stay out of equality."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import field
from datetime import date, datetime, time
from enum import StrEnum
from functools import lru_cache
from typing import Literal, Protocol

from ruleengine.language.diagnostics import Place
from ruleengine.language.values import Kind, Language, fold
from ruleengine.structs import dataclass

_WORD = re.compile(r"[^\W\d]\w*")
_RESERVED_VALUES = {"desconocido", "unknown", "verdadero", "true", "falso", "false", "not"}


@lru_cache(maxsize=4096)
def is_bare_value(text: str) -> bool:
    """Whether text can stand as a value without quotes."""
    if text.isascii():
        return text.isidentifier() and text.lower() not in _RESERVED_VALUES
    return (
        bool(_WORD.fullmatch(text))
        and fold(text) not in _RESERVED_VALUES
        and unicodedata.is_normalized("NFC", text)
    )


@dataclass(frozen=True, slots=True)
class Node:
    place: Place | None = field(default=None, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True, slots=True)
class Number(Node):
    value: float


@dataclass(frozen=True, slots=True)
class Text(Node):
    """A text value. `quoted` is set by itself for text that cannot be written bare."""

    value: str
    quoted: bool = False

    def __post_init__(self) -> None:
        if not self.quoted and not is_bare_value(self.value):
            object.__setattr__(self, "quoted", True)


@dataclass(frozen=True, slots=True)
class Boolean(Node):
    value: bool


@dataclass(frozen=True, slots=True)
class Date(Node):
    value: date


@dataclass(frozen=True, slots=True)
class Time(Node):
    """A time of day."""

    value: time


@dataclass(frozen=True, slots=True)
class Instant(Node):
    """A date with its time, and with an offset from UTC only if one was written."""

    value: datetime


@dataclass(frozen=True, slots=True)
class Attribute(Node):
    """Also an item, a table's column or a function's parameter. A path is its parts joined by points."""

    name: str


@dataclass(frozen=True, slots=True)
class Negate(Node):
    """Unary minus. A negative literal is a `Number`."""

    operand: Expression


@dataclass(frozen=True, slots=True)
class Arithmetic(Node):
    """Operands joined left to right by operators of one level: `+ -`, or `* /`, or a single `^`."""

    operands: tuple[Expression, ...]
    operators: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Call(Node):
    """A call of a row of `functions.FUNCTIONS`. Only a row that `takes_test` gets a condition."""

    function: str
    arguments: tuple[Expression | Condition, ...]


@dataclass(frozen=True, slots=True)
class FunctionCall(Node):
    """A call of a function that the ruleset defines."""

    name: str
    arguments: tuple[Expression, ...]


class Reduction(StrEnum):
    SUM = "sum"
    COUNT = "count"
    MIN = "min"
    MAX = "max"
    MEAN = "mean"
    ANY = "any"
    NONE = "none"
    ALL = "all"


# These give true or false.
QUANTIFIERS = (Reduction.ANY, Reduction.NONE, Reduction.ALL)


@dataclass(frozen=True, slots=True)
class Aggregate(Node):
    """`suma(e DONDE c)` and its kin. `cuenta`, `alguno`, `ninguno` and `todos` take a condition."""

    reduction: Reduction
    argument: Expression | Condition
    where: Condition | None = None


@dataclass(frozen=True, slots=True)
class Placeholder(Node):
    """`{cuota:2}` in a template."""

    value: Expression
    decimals: int | None = None


@dataclass(frozen=True, slots=True)
class Template(Node):
    """`texto("Cuota: {cuota:2} €")`."""

    parts: tuple[str | Placeholder, ...]


@dataclass(frozen=True, slots=True)
class Field(Node):
    """With an empty name, it is the new item itself, in a list of plain values."""

    name: str
    value: Expression


@dataclass(frozen=True, slots=True)
class NewItem(Node):
    """The fields of `NUEVO aviso(…)`. It is the value of a conclusion whose attribute is the item's name."""

    fields: tuple[Field, ...]


Value = Number | Text | Boolean | Date | Time | Instant
Bound = Number | Date | Time | Instant
Expression = Value | Attribute | Negate | Arithmetic | Call | FunctionCall | Aggregate | Template | NewItem
Comparator = Literal["<", "<=", ">", ">=", "=", "!=", "is", "is not"]


@dataclass(frozen=True, slots=True)
class Compare(Node):
    """`is` and `is not` mean `=` and `!=`; after them, quoted text is surely a value."""

    left: Expression
    operator: Comparator
    right: Expression


@dataclass(frozen=True, slots=True)
class Between(Node):
    subject: Expression
    low: Expression
    high: Expression


@dataclass(frozen=True, slots=True)
class OneOf(Node):
    subject: Expression
    values: tuple[Value, ...]
    negated: bool = False


@dataclass(frozen=True, slots=True)
class Unknown(Node):
    subject: Attribute | Aggregate
    negated: bool = False


@dataclass(frozen=True, slots=True)
class InfixTest(Node):
    """A row of `functions.FUNCTIONS` that stands between its operands, such as `a EMPIEZA POR t`."""

    function: str
    subject: Expression
    argument: Expression


@dataclass(frozen=True, slots=True)
class Not(Node):
    operand: Condition


@dataclass(frozen=True, slots=True)
class And(Node):
    """Two or more conditions; `all_of` takes any number."""

    operands: tuple[Condition, ...]


@dataclass(frozen=True, slots=True)
class Or(Node):
    operands: tuple[Condition, ...]


# A lone attribute is the test that it is true.
Condition = Attribute | Compare | Between | OneOf | Unknown | InfixTest | Aggregate | Not | And | Or


def all_of(*conditions: Condition) -> Condition:
    return conditions[0] if len(conditions) == 1 else And(conditions)


def contains(subject: Expression, text: str) -> InfixTest:
    return InfixTest("contains", subject, Text(text, quoted=True))


def any_of(*conditions: Condition) -> Condition:
    return conditions[0] if len(conditions) == 1 else Or(conditions)


@dataclass(frozen=True, slots=True)
class Conclusion(Node):
    """`a es v`, `a = e`, the bare `a` and `NO a`, whose value is a `Boolean`, or `NUEVO a(…)`."""

    attribute: Attribute
    value: Expression
    operator: Literal["is", "=", "bare", "new"] = "is"


@dataclass(frozen=True, slots=True)
class Rule(Node):
    """Without a condition it is `SIEMPRE`, or `POR DEFECTO` if `default` is set.

    Figures that the language knows go by their English names here (`confidence`, `support`, `lift`,
    `coverage`, `weight`, `leverage`, `conviction`), whichever way the file spells them.
    """

    condition: Condition | None
    conclusions: tuple[Conclusion, ...]
    name: str | None = None
    priority: int = 0
    default: bool = False
    figures: tuple[tuple[str, float], ...] = ()
    because: str | Template | None = None


class Strategy(StrEnum):
    ORDER = "order"
    SPECIFICITY = "specificity"
    RECENCY = "recency"
    CONFIDENCE = "confidence"
    UNIQUE = "unique"
    NEAREST = "nearest"
    VOTE = "vote"
    MAXIMUM = "maximum"
    MINIMUM = "minimum"
    SUM = "sum"
    ALL = "all"


class Role(StrEnum):
    OPTIONAL = "optional"
    REQUIRED = "required"
    OBSERVED = "observed"
    CALCULATED = "calculated"


@dataclass(frozen=True, slots=True)
class StrategyDeclaration(Node):
    """`ESTRATEGIA`; with no attributes it is for the whole ruleset."""

    strategy: Strategy
    attributes: tuple[Attribute, ...] = ()


@dataclass(frozen=True, slots=True)
class AttributeDeclaration(Node):
    """`ATRIBUTO`: a kind, perhaps with bounds, or a list of values, perhaps open (`...`)."""

    attribute: Attribute
    kind: Kind | None = None
    bounds: tuple[Bound, Bound] | None = None
    values: tuple[Value, ...] = ()
    open: bool = False
    roles: tuple[Role, ...] = ()


@dataclass(frozen=True, slots=True)
class RoleDeclaration(Node):
    """`OPCIONAL a, b` and its kin; no attributes means `*`."""

    role: Role
    attributes: tuple[Attribute, ...] = ()


@dataclass(frozen=True, slots=True)
class TermDeclaration(Node):
    name: str
    condition: Condition


@dataclass(frozen=True, slots=True)
class HierarchyDeclaration(Node):
    parent: str
    children: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class QuestionDeclaration(Node):
    """`PREGUNTA edad: "¿Qué edad tiene?"`: how an interview asks for an input."""

    attribute: Attribute
    text: str


@dataclass(frozen=True, slots=True)
class BasketDeclaration(Node):
    """`CESTA`."""


@dataclass(frozen=True, slots=True)
class RangeDistance(Node):
    """`DISTANCIA peso: ENTRE 10 Y 155`: the range that scales a gap under `cercania`."""

    attribute: Attribute
    low: Number | Date
    high: Number | Date


@dataclass(frozen=True, slots=True)
class TableDistance(Node):
    """`DISTANCIA color: (rojo: (1, 2), desconocido: (0, 3))`: each value's rows per class.

    A row of figures counts as shares of its sum. `None` stands for `desconocido`.
    """

    attribute: Attribute
    rows: tuple[tuple[Value | None, tuple[float, ...]], ...]


@dataclass(frozen=True, slots=True)
class EachDeclaration(Node):
    """`CADA línea EN líneas`."""

    item: str
    source: Attribute


Cell = float | str | bool | date | time | datetime | None


@dataclass(frozen=True, slots=True)
class Column:
    """It is no node, so that a walk of the tree skips its cells. With only empty cells it has no kind."""

    name: str
    kind: Kind | None
    cells: tuple[Cell, ...] = field(repr=False)


@dataclass(frozen=True, slots=True)
class TableDeclaration(Node):
    """`TABLA`. Loading fills in the columns of one that is read from a `file`."""

    name: str
    columns: tuple[Column, ...]
    file: str | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class FunctionDeclaration(Node):
    """`FUNCION cuota(capital, meses) = …`."""

    name: str
    parameters: tuple[str, ...]
    body: Expression


Declaration = (
    StrategyDeclaration
    | AttributeDeclaration
    | RoleDeclaration
    | TermDeclaration
    | HierarchyDeclaration
    | QuestionDeclaration
    | BasketDeclaration
    | RangeDistance
    | TableDistance
    | EachDeclaration
    | TableDeclaration
    | FunctionDeclaration
)


def children(node: Node) -> Iterator[Node]:
    """The nodes right under this one, in the order of its fields."""
    names: tuple[str, ...] = node.__match_args__
    pending = [getattr(node, name) for name in reversed(names)]
    while pending:
        item = pending.pop()
        if isinstance(item, Node):
            yield item
        elif isinstance(item, tuple):
            pending += reversed(item)


def walk(node: Node) -> Iterator[Node]:
    """This node and all under it, each before its children."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(list(children(node)))


class Statements(Protocol):
    """What writers need of a `RuleSet`, which itself needs the writers."""

    @property
    def rules(self) -> tuple[Rule, ...]: ...
    @property
    def declarations(self) -> tuple[Declaration, ...]: ...
    @property
    def language(self) -> Language: ...
