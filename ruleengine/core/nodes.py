"""The nodes of the core. Nothing is left in them of strategies, roles, defaults, updates or doubt.

A *value* may be null. A *condition* is always true or false. Nodes are shared, and equal only to themselves.
Deep graphs are cut into named `Definition`s, so a back end may recurse freely within one.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import field
from typing import Any, Literal, NamedTuple

from ruleengine.language import arithmetic
from ruleengine.language.arithmetic import Numbers
from ruleengine.language.functions import Function
from ruleengine.language.values import Kind, Language, Tagged
from ruleengine.plan.model import Attribute, Branch, Relation, Scalar
from ruleengine.plan.nearness import Nearness
from ruleengine.plan.vocabulary import Vocabulary
from ruleengine.structs import dataclass


@dataclass(slots=True, eq=False, repr=False, kw_only=True)
class Typed:
    """What is known of a value before any run. Its kind is None if kinds are mixed."""

    kind: Kind | None
    is_list: bool = False
    nullable: bool = True
    # No number that it gives is larger than this, whatever its sign.
    size: float = math.inf

    @property
    def numeric(self) -> bool:
        """Whether it is held as a float."""
        return not self.is_list and self.kind not in (None, Kind.TEXT, Kind.BOOLEAN)


@dataclass(slots=True, eq=False, repr=False)
class Definition:
    """A node that is worked out once for the case or, with a `frame`, once for each item."""

    name: str
    body: Node
    frame: Frame | None = None
    # It reads this loop's variables, and so is worked out again in each round.
    loop: Loop | None = None


# Values


@dataclass(slots=True, eq=False, repr=False)
class Constant(Typed):
    value: Scalar | Tagged | tuple[()] | None


@dataclass(slots=True, eq=False, repr=False)
class Input(Typed):
    """What the case, or an item, came with for the attribute. It stands only as the body of a definition."""

    attribute: Attribute


@dataclass(slots=True, eq=False, repr=False)
class Read(Typed):
    """A definition's value; for a definition about items, that of the item which `at` is on."""

    definition: Definition
    at: Frame | None = None


@dataclass(slots=True, eq=False, repr=False)
class Formula(Typed):
    """Null if an operand is null, or if the result is undefined."""

    operands: tuple[Value, ...]

    def work_out(self, numbers: Numbers, operands: list[Any]) -> Any:
        raise NotImplementedError


@dataclass(slots=True, eq=False, repr=False)
class Sum(Formula):
    subtracted: tuple[bool, ...]
    finished: bool

    def work_out(self, numbers: Numbers, operands: list[Any]) -> Any:
        return arithmetic.add(numbers, operands, self.subtracted, self.finished)


@dataclass(slots=True, eq=False, repr=False)
class Product(Formula):
    """It may overflow to infinity. It is always an operand of another formula, which is then undefined."""

    divided: tuple[bool, ...]

    def work_out(self, numbers: Numbers, operands: list[Any]) -> Any:
        return arithmetic.multiply(numbers, operands, self.divided)


@dataclass(slots=True, eq=False, repr=False)
class Apply(Formula):
    function: Function

    def work_out(self, numbers: Numbers, operands: list[Any]) -> Any:
        return self.function.apply(numbers, *operands)


@dataclass(slots=True, eq=False, repr=False)
class Spelled(Typed):
    """Text in the spelling that a vocabulary has for it."""

    text: Value
    vocabulary: Vocabulary


@dataclass(slots=True, eq=False, repr=False)
class Folded(Typed):
    """Text without case or accents, unless one of the vocabularies tells it apart from a twin."""

    text: Value
    vocabularies: tuple[Vocabulary, ...]


@dataclass(slots=True, eq=False, repr=False)
class Mixed(Typed):
    """A value of one kind, as one among mixed kinds."""

    value: Value


@dataclass(slots=True, eq=False, repr=False)
class Written(Typed):
    """Values spelled in a language and joined as text, each with its fixed decimals, if any. Null if one is null."""

    parts: tuple[tuple[Value, int | None], ...]
    language: Language


@dataclass(slots=True, eq=False, repr=False)
class Choose(Typed):
    condition: Condition
    chosen: Value
    otherwise: Value


@dataclass(slots=True, eq=False, repr=False)
class First(Typed):
    """The place, from 0, of the first condition that is true; null if none is. `branches` are for labels only."""

    conditions: tuple[Condition, ...]
    branches: tuple[Branch, ...] = ()


@dataclass(slots=True, eq=False, repr=False)
class Pick(Typed):
    """The value at a place, from 0; null if the place is null. Of a `First`, it is one SQL `CASE`."""

    place: Value
    values: tuple[Value, ...]


class Arm(NamedTuple):
    """A value that counts if its condition is true: once, or once for each row of the nested frames `over`."""

    condition: Condition
    value: Value
    over: tuple[Frame, ...] = ()
    # For labels only.
    branch: Branch | None = None


Pooling = Literal["total", "least", "greatest", "first", "distinct"]


@dataclass(slots=True, eq=False, repr=False)
class Pool(Typed):
    """Joins the values that count, in order. It is `empty` if there are none, and null if one of them is null.

    `total` adds them as a finished `Sum` does or, `over_items`, as `arithmetic.add_items` does. `first` reads no
    further than the first, and `distinct` lists them.
    """

    pooling: Pooling
    arms: tuple[Arm, ...]
    empty: Constant

    @property
    def over_items(self) -> bool:
        return any(arm.over for arm in self.arms)


@dataclass(slots=True, eq=False, repr=False)
class Length(Typed):
    items: Value


@dataclass(slots=True, eq=False, repr=False)
class Appended(Typed):
    """A list with one more value at its end. Only loops use it."""

    items: Value
    value: Value


@dataclass(slots=True, eq=False, repr=False)
class Element(Typed):
    """Inside a `Has`, the value of the list that is being tested."""


@dataclass(slots=True, eq=False, repr=False)
class Nearest(Typed):
    """The place of the nearest of some rules, given a value for each of their scales."""

    nearness: Nearness
    values: tuple[Value, ...]


# Loops


@dataclass(slots=True, eq=False, repr=False)
class Loop:
    """While `again` is true, every variable takes its `following` value at once; at most `rounds` times."""

    rounds: int
    again: Condition = field(init=False)


@dataclass(slots=True, eq=False, repr=False)
class Variable(Typed):
    """Its value in the present round. `following` equals it once `again` is false."""

    name: str
    loop: Loop
    start: Value
    following: Value = field(init=False)


@dataclass(slots=True, eq=False, repr=False)
class Final(Typed):
    """A variable's value after its loop."""

    variable: Variable


# Conditions


@dataclass(slots=True, eq=False, repr=False)
class Truth:
    value: bool


@dataclass(slots=True, eq=False, repr=False)
class Holds:
    """As `Read`, for a definition whose body is a condition."""

    definition: Definition
    at: Frame | None = None


@dataclass(slots=True, eq=False, repr=False)
class Compare:
    """False if a side is null. A constant is on the right. Two lists are equal if they have the same members."""

    left: Value
    relation: Relation
    right: Value


@dataclass(slots=True, eq=False, repr=False)
class Among:
    """False if the subject is null, even when negated."""

    subject: Value
    values: tuple[Scalar | Tagged, ...]
    negated: bool = False
    # The values again, in the form that is quickest to search.
    members: Collection[Any] = field(init=False)

    def __post_init__(self) -> None:
        self.members = frozenset(self.values) if len(self.values) > 2 else self.values


@dataclass(slots=True, eq=False, repr=False)
class Has:
    """Some value of the list passes the test, which names it `element`. False if the list is null."""

    items: Value
    element: Element
    test: Condition


@dataclass(slots=True, eq=False, repr=False)
class Missing:
    value: Value


@dataclass(slots=True, eq=False, repr=False)
class Not:
    condition: Condition


@dataclass(slots=True, eq=False, repr=False)
class All:
    parts: tuple[Condition, ...]


@dataclass(slots=True, eq=False, repr=False)
class AnyOf:
    parts: tuple[Condition, ...]


@dataclass(slots=True, eq=False, repr=False)
class Exists:
    """The condition is true for some row of the nested frames."""

    over: tuple[Frame, ...]
    condition: Condition


# Items


@dataclass(slots=True, eq=False, repr=False)
class Frame:
    """Goes through a list's items in order: those in the item that `holder` is on, or else those of the case."""

    name: str
    items: Items
    holder: Frame | None

    @property
    def chain(self) -> tuple[Frame, ...]:
        """Those that hold it, outermost first, and then itself."""
        return (*self.holder.chain, self) if self.holder else (self,)


@dataclass(slots=True, eq=False, repr=False)
class GivenItems:
    """A list that comes with the case; none if it is not given. As an `Input`, its attribute is their number."""

    attribute: Attribute
    # Definitions about its items are in this frame, and inside the frames that hold it.
    frame: Frame = field(init=False)


@dataclass(slots=True, eq=False, repr=False)
class TableRows:
    """A constant list. `columns` has the cells of each of its slots, converted."""

    attribute: Attribute
    count: int
    columns: Mapping[int, Sequence[Scalar | None]]
    # The slots whose cells are floats.
    numeric: Collection[int]
    # Searches of it, made once for all cases.
    indexes: dict[Any, Any] = field(default_factory=dict)
    frame: Frame = field(init=False)


class Creation(NamedTuple):
    """As an `Arm`, but it makes an item with these values, by slot."""

    condition: Condition
    values: Mapping[int, Value]
    over: tuple[Frame, ...]
    branch: Branch


@dataclass(slots=True, eq=False, repr=False)
class NewItems:
    """A list that rules make, for the case or for each item of its frame's holder."""

    attribute: Attribute
    creations: tuple[Creation, ...] = ()
    frame: Frame = field(init=False)


@dataclass(slots=True, eq=False, repr=False)
class Position(Typed):
    """The place, from 1, of the item that a frame is on."""

    at: Frame


Items = GivenItems | TableRows | NewItems
Value = (
    Constant | Input | Read | Sum | Product | Apply | Spelled | Folded | Mixed | Written | Choose | First | Pick
    | Pool | Length | Appended | Element | Nearest | Variable | Final | Position
)  # fmt: skip
Condition = Truth | Holds | Compare | Among | Has | Missing | Not | All | AnyOf | Exists
Node = Value | Condition

TRUE, FALSE = Truth(True), Truth(False)
