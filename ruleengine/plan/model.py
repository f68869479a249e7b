"""What a plan is made of.

A run fills one *slot* per attribute, and one per value that a rule sees before an update. A slot holds a
float (numbers, and dates as days), a bool, text in its vocabulary's spelling, or a tuple of those.
"""

from __future__ import annotations

from dataclasses import field
from enum import StrEnum
from functools import cached_property
from typing import Literal

from ruleengine.language import ast
from ruleengine.language.diagnostics import Place
from ruleengine.language.functions import Function
from ruleengine.language.values import Kind, Language
from ruleengine.plan.vocabulary import Vocabulary
from ruleengine.structs import dataclass

Scalar = float | str | bool
# An infinite weight counts as this, so that no tally overflows.
HEAVIEST_VOTE = 1e300


@dataclass(frozen=True, slots=True)
class Constant:
    value: Scalar
    # A float alone does not tell a number from a date.
    kind: Kind | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Read:
    slot: int


@dataclass(frozen=True, slots=True)
class Sum:
    """Terms, each added or subtracted. The total is rounded as `arithmetic.add` says, less so unless `finished`."""

    terms: tuple[Expression, ...]
    subtracted: tuple[bool, ...]
    finished: bool


@dataclass(frozen=True, slots=True)
class Product:
    """Factors, each multiplied or divided by, from left to right. The first is never a divisor."""

    factors: tuple[Expression, ...]
    divided: tuple[bool, ...]


@dataclass(frozen=True, slots=True)
class Apply:
    function: Function
    arguments: tuple[Expression, ...]

    @property
    def operation(self) -> str:
        return self.function.name.removeprefix("as_")


@dataclass(frozen=True, slots=True)
class IfMissing:
    slot: int
    fallback: Expression


@dataclass(frozen=True, slots=True)
class Written:
    """Built text: its parts, and the fixed decimals of each, if any."""

    parts: tuple[Expression, ...]
    decimals: tuple[int | None, ...]


@dataclass(frozen=True, slots=True)
class NewItem:
    """The values of a new item's slots. As a value it is 1, so that a list's rules add up its length."""

    slots: tuple[int, ...]
    parts: tuple[Expression, ...]


Compound = Sum | Product | Apply | IfMissing | Written | NewItem
Expression = Constant | Read | Compound
Relation = Literal["<", "<=", ">", ">=", "=", "!="]


@dataclass(frozen=True, slots=True)
class Compare:
    """Two expressions of one kind. A constant is on the right; `=` with a constant is a `Member`."""

    left: Expression
    relation: Relation
    right: Expression
    kind: Kind
    written: tuple[ast.Expression, ast.Expression] = field(compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Member:
    """The value, or for a list any of its values, is among these. Hierarchies are spelled out."""

    slot: int
    values: tuple[Scalar, ...]
    negated: bool
    written: tuple[Scalar, ...] = field(compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Contains:
    """An infix test of text. `text` is folded, and is sought in the folded value, or in any value of a list."""

    slot: int
    text: str
    negated: bool
    written: str = field(compare=False, repr=False)
    function: Function


@dataclass(frozen=True, slots=True)
class Known:
    slot: int
    negated: bool


@dataclass(frozen=True, slots=True)
class All:
    """AND. With no parts it always holds. If it is the condition of a `TERMINO`, `term` is that name."""

    parts: tuple[Condition, ...]
    term: str | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class AnyOf:
    parts: tuple[Condition, ...]


# Negation is pushed into the tests, and a negated test on a missing value does not hold either.
Test = Compare | Member | Contains | Known
Condition = Test | All | AnyOf
ALWAYS = All(())


class Given(StrEnum):
    """What a run does with a given value."""

    # No rule concludes the attribute.
    INPUT = "input"
    # It is kept in place of what ordinary rules would conclude.
    STANDS = "stands"
    IGNORED = "ignored"
    # It must agree with what the rules conclude.
    CHECKED = "checked"


class Empty(StrEnum):
    """How an attribute reads when it is neither given nor concluded, nor undecided."""

    PENDING = "pending"
    NULL = "null"
    FALSE = "false"
    LIST = "list"


@dataclass(slots=True, eq=False)
class Attribute:
    """One slot. `kind` is never `INTEGER` (see `whole`), and is `None` for mixed conclusions."""

    name: str
    slot: int
    place: Place | None = None
    kind: Kind | None = None
    # The rules allow several kinds, so `kind` is a default or comes from the given values.
    open_kind: bool = False
    whole: bool = False
    bounds: tuple[float, float] | None = None
    listed: tuple[Scalar, ...] = ()
    closed: bool = False
    vocabulary: Vocabulary = field(default_factory=Vocabulary, repr=False)
    # Text that takes every boolean spelling: the words for false and for true.
    yes_no: tuple[str, str] | None = None
    # A number that is only compared with constants from 0 to 1, and so takes booleans too.
    indicator: bool = False
    # The language of the rules, which says whether the text `1.250` is ambiguous.
    language: Language = "en"
    roles: frozenset[ast.Role] = frozenset()
    read: bool = False
    is_list: bool = False
    given: Given = Given.INPUT
    empty: Empty = Empty.PENDING
    # Rules read it and none but updates conclude it, so a table must have its column.
    needs_column: bool = False
    # The longest chain of rules that can lead to its value. `recencia` ranks by the length of such chains.
    deepest: int = 0
    # For the value before an update: the slot of the attribute itself.
    snapshot_of: int | None = None
    # For an attribute of items: their list, and its name within an item, which is empty for a plain value.
    owner: ItemList | None = field(default=None, repr=False)
    key: str = ""
    # For a list of items or a table. Its slot holds the number of items.
    items: ItemList | None = field(default=None, repr=False)
    # For a slot that no rule names as an attribute: what it stands for.
    stands_for: Hidden | None = field(default=None, repr=False)
    # It is compared with codes of this many digits, so a shorter value has lost a leading zero.
    code_width: int = 0

    @property
    def required(self) -> bool:
        return ast.Role.REQUIRED in self.roles

    @property
    def is_checked(self) -> bool:
        """Whether a given value must agree with what the rules conclude."""
        return self.given is Given.CHECKED

    @property
    def numeric(self) -> bool:
        """Whether it is held as one float: a number, a date, a time or an instant."""
        return self.kind not in (None, Kind.TEXT, Kind.BOOLEAN) and not self.is_list

    @property
    def is_givable(self) -> bool:
        return self.given is not Given.IGNORED and bool(self.read or self.kind or self.required)

    @property
    def item(self) -> ItemName | None:
        """For an attribute of items, the name that it goes by."""
        return self.owner.names[0] if self.owner else None

    @property
    def own_name(self) -> str:
        """Its name within the case, or within an item."""
        return self.key or self.name


@dataclass(slots=True, eq=False)
class ItemList:
    """A list that is given, one that rules make, or a table, which has `columns` of cells by slot."""

    attribute: Attribute
    # The names that `CADA` gives its items. Attributes are named after the first.
    names: list[ItemName] = field(default_factory=list)
    made: bool = False
    # Rules make it of plain values, and it is reported as a list of those.
    is_plain: bool = False
    rows: int = 0
    columns: dict[int, tuple[Scalar | None, ...]] | None = field(default=None, repr=False)

    @property
    def is_given(self) -> bool:
        return not self.made and self.columns is None


@dataclass(frozen=True, slots=True, eq=False)
class ItemName:
    """A name for one item of a list. If that list is inside an item, `container` names that."""

    name: str
    items: ItemList = field(repr=False)
    container: ItemName | None = None

    @property
    def chain(self) -> tuple[ItemName, ...]:
        """Its containers, outermost first, and then itself."""
        return (*self.container.chain, self) if self.container else (self,)


@dataclass(frozen=True, slots=True, eq=False)
class Alias:
    """An attribute of items, read through a second name for them, such as `otra.precio`."""

    slot: int
    item: ItemName


@dataclass(frozen=True, slots=True, eq=False)
class Position:
    item: ItemName


@dataclass(frozen=True, slots=True, eq=False)
class Aggregate:
    """It goes through the items `over`, outermost first. `bound` are the items of the rule around it that it reads."""

    reduction: ast.Reduction
    over: tuple[ItemName, ...]
    bound: tuple[ItemName, ...]
    where: Condition
    # `suma`, `min`, `max` and `media` have a `value`; `alguno`, `ninguno`, `todos` and `cuenta` have a `test`.
    value: Expression | None
    test: Condition | None
    # If its argument is just an attribute, that slot. Items that lack it are left out.
    lone: int | None
    # The rule that it stands in.
    rule: str


@dataclass(frozen=True, slots=True, eq=False)
class Probability:
    """That the attribute in `slot` takes one of these values. `stated` are the slots in which rules conclude it."""

    slot: int
    values: tuple[Scalar, ...]
    negated: bool
    stated: tuple[int, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Size:
    """The number of values in a `todas` list."""

    slot: int


Hidden = Alias | Position | Aggregate | Probability | Size


@dataclass(slots=True, eq=False)
class Branch:
    """One conclusion of one rule, which is `rule` in the ruleset, counted from 0."""

    rule: int
    name: str
    source: ast.Rule = field(repr=False)
    conclusion: ast.Conclusion = field(repr=False)
    slot: int
    condition: Condition
    value: Expression
    kind: Kind
    reads: tuple[int, ...]
    specificity: int
    # Its place among all branches in file order.
    position: int
    # For an update: the slot that keeps the value from just before its turn, if other conclusions need it.
    snapshot: int | None = None
    # The item that it concludes about, and the other items that it names. It is tried for each match of those.
    item: ItemName | None = None
    over: tuple[ItemName, ...] = ()
    # The attributes that it depends on: `reads`, with each hidden slot replaced by the attributes behind it.
    needs: tuple[int, ...] = ()
    # Built text after `PORQUE`.
    because: Expression | None = None

    @property
    def priority(self) -> int:
        return self.source.priority

    def figure(self, name: str, otherwise: float) -> float:
        return dict(self.source.figures).get(name, otherwise)

    @property
    def weight(self) -> float:
        weight = self.figure("weight", self.figure("confidence", 1.0))
        return max(-HEAVIEST_VOTE, min(weight, HEAVIEST_VOTE))


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """Settles one attribute. `ordinary` and `defaults` are ranked; only the first default can fire."""

    attribute: Attribute
    strategy: ast.Strategy
    ordinary: tuple[Branch, ...]
    defaults: tuple[Branch, ...]
    updates: tuple[Branch, ...]

    @property
    def attributes(self) -> tuple[Attribute, ...]:
        return (self.attribute,)

    @property
    def branches(self) -> tuple[Branch, ...]:
        return self.ordinary + self.defaults + self.updates


@dataclass(frozen=True, slots=True, eq=False)
class Cycle:
    """Settles attributes that depend on each other. `branches` are ranked, defaults last.

    `outside` are the other slots whose values they need. A branch's condition also asks that the
    members in its value are known.
    """

    attributes: tuple[Attribute, ...]
    strategy: ast.Strategy
    branches: tuple[Branch, ...]
    outside: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class OpenGroup:
    """Attributes that share a kind which their given values decide, among `kinds`; the first is the default."""

    slots: tuple[int, ...]
    kinds: tuple[Kind, ...]
    # Just two given values are compared, so if one is a plain date, an instant in the other counts as a date.
    is_pair: bool = False


@dataclass(frozen=True, slots=True)
class Instants:
    """Attributes and constants that rules compare with each other as instants."""

    slots: tuple[int, ...]
    constants: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Plan:
    rules: ast.RuleSet = field(repr=False)
    # By slot: the attributes, then hidden slots and snapshots.
    slots: tuple[Attribute, ...]
    steps: tuple[Step | Cycle, ...]
    basket: bool
    names: Vocabulary = field(repr=False)
    by_name: dict[str, Attribute] = field(repr=False)
    open_groups: tuple[OpenGroup, ...]
    # Words that are read as values, by folded spelling. They would be ambiguous if the data had such a column.
    lone_words: dict[str, ast.Text] = field(repr=False)
    instants: tuple[Instants, ...] = ()

    @cached_property
    def attributes(self) -> tuple[Attribute, ...]:
        return tuple(self.by_name.values())

    @cached_property
    def concluded(self) -> tuple[Attribute, ...]:
        """In the order in which they are settled."""
        return tuple(attribute for step in self.steps for attribute in step.attributes)

    @cached_property
    def inputs(self) -> tuple[Attribute, ...]:
        """What a caller is expected to give: plain inputs and observed attributes."""
        return tuple(
            attribute
            for attribute in self.attributes
            if attribute.given in (Given.INPUT, Given.STANDS) and (attribute.read or attribute.required)
            if not attribute.owner or attribute.owner.is_given
        )

    @cached_property
    def accepted(self) -> tuple[Attribute, ...]:
        """Every attribute whose given value a run reads."""
        return tuple(
            each
            for each in self.attributes
            if each.given is not Given.IGNORED
            and (each.given is not Given.INPUT or each.read or each.required)
        )

    @cached_property
    def lists(self) -> tuple[ItemList, ...]:
        """Each after the one that contains it."""
        return tuple(attribute.items for attribute in self.attributes if attribute.items)

    def givable(self, owner: ItemList | None = None) -> list[Attribute]:
        """What the case, or an item of a list, can come with. Those that are only checked against a conclusion are last."""
        found = (a for a in self.attributes if a.owner is owner and a.is_givable)
        return sorted(found, key=lambda attribute: attribute.is_checked)

    def find(self, name: str) -> Attribute | None:
        return self.by_name.get(self.names.spell(name))
