"""The syntax tree: a ruleset as it was written. Places stay out of equality."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum
from functools import lru_cache
from os import PathLike
from typing import Any, Literal

from ruleengine.language.diagnostics import Place
from ruleengine.language.values import Kind, Language, fold

_WORD = re.compile(r"[^\W\d]\w*")
_RESERVED_VALUES = {"desconocido", "unknown", "verdadero", "true", "falso", "false", "not"}


@lru_cache(maxsize=4096)
def is_bare_value(text: str) -> bool:
    """Whether text can stand as a value without quotes."""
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
class Attribute(Node):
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


class Function(StrEnum):
    MIN = "min"
    MAX = "max"
    ABS = "abs"
    ROUND = "round"
    FLOOR = "floor"
    CEIL = "ceil"
    SQRT = "sqrt"
    YEAR = "year"
    MONTH = "month"
    DAY = "day"
    DAYS = "days"
    YEARS = "years"


@dataclass(frozen=True, slots=True)
class Call(Node):
    function: Function
    arguments: tuple[Expression, ...]


Value = Number | Text | Boolean | Date
Expression = Value | Attribute | Negate | Arithmetic | Call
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
    subject: Attribute
    negated: bool = False


@dataclass(frozen=True, slots=True)
class Contains(Node):
    subject: Attribute
    text: str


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
Condition = Attribute | Compare | Between | OneOf | Unknown | Contains | Not | And | Or


def all_of(*conditions: Condition) -> Condition:
    return conditions[0] if len(conditions) == 1 else And(conditions)


def any_of(*conditions: Condition) -> Condition:
    return conditions[0] if len(conditions) == 1 else Or(conditions)


@dataclass(frozen=True, slots=True)
class Conclusion(Node):
    """`a es v`, `a = e`, or the bare `a` and `NO a`, whose value is a `Boolean`."""

    attribute: Attribute
    value: Expression
    operator: Literal["is", "=", "bare"] = "is"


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
    because: str | None = None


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
    bounds: tuple[Number | Date, Number | Date] | None = None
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


Declaration = (
    StrategyDeclaration
    | AttributeDeclaration
    | RoleDeclaration
    | TermDeclaration
    | HierarchyDeclaration
    | BasketDeclaration
    | RangeDistance
    | TableDistance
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


@dataclass(frozen=True, repr=False)
class RuleSet:
    """Declarations and rules in file order, with those of included files in their place."""

    rules: tuple[Rule, ...] = ()
    declarations: tuple[Declaration, ...] = ()
    language: Language = field(default="es", compare=False)
    # Work derived from this ruleset, such as its plan, so that it is done once.
    derived: dict[str, Any] = field(default_factory=dict, init=False, compare=False, repr=False)

    def __len__(self) -> int:
        return len(self.rules)

    def __reduce__(self) -> tuple[Any, ...]:
        return RuleSet, (self.rules, self.declarations, self.language)

    @property
    def names(self) -> tuple[str, ...]:
        """Each rule's name; an unnamed one is `R1`, `R2`, … by its place."""
        return tuple(f"R{n}" if rule.name is None else rule.name for n, rule in enumerate(self.rules, 1))

    def __str__(self) -> str:
        from ruleengine.language.printer import print_ruleset

        return print_ruleset(self)

    def __repr__(self) -> str:
        counts = (len(self.rules), "rule"), (len(self.declarations), "declaration")
        return f"<RuleSet: {', '.join(f'{count} {noun}' + 's' * (count != 1) for count, noun in counts)}>"

    def _repr_html_(self) -> str:
        from ruleengine.language.highlight import ruleset_html

        return ruleset_html(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the ruleset as `.rules`, `.json` or `.yaml`, by the extension."""
        from ruleengine.language.files import save_ruleset

        save_ruleset(self, path)
