"""The events of a trace. Values are as callers see them, and None where there is none."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any, Literal

State = Literal["holds", "fails", "in doubt"]
# Why a subject has no value: it may lack one, it is pending, it is undecided, or its arithmetic is undefined.
Absence = Literal["absent", "missing", "undecided", "undefined"]


@dataclass
class Test:
    """One comparison. `subject` and `against` are attributes or expressions as written.

    `relation` is `<`, `<=`, `>`, `>=`, `=`, `!=`, `in`, `not in`, `known`, `unknown`, or a test of
    text such as `contains` or `not contains`; or `value`, for a conclusion that cannot be worked out.
    """

    subject: str
    value: Any
    relation: str
    wanted: Any
    state: State
    seen: dict[str, Any]
    against: str | None = None
    absence: Absence | None = None
    term: str | None = None
    # Under `cercania`: how far the value is from meeting the test, in the attribute's own units.
    gap: float | None = None
    # Whether an `OR`, and not an `AND`, stands between this test and the one listed before it.
    alternative: bool = False


@dataclass(frozen=True)
class Part:
    """One item's share in an aggregate. `rows` are those of tables, each with its table's name and its place."""

    items: tuple[str, ...]
    rows: tuple[tuple[str, int], ...]
    value: Any
    tests: tuple[Test, ...] = field(hash=False)
    seen: dict[str, Any] = field(hash=False)


_ENCODER = json.JSONEncoder(
    ensure_ascii=False, default=lambda part: vars(part) if isinstance(part, (Test, Part)) else str(part)
)


@dataclass
class Event:
    attribute: str
    value: Any

    @property
    def kind(self) -> str:
        return "in doubt" if isinstance(self, InDoubt) else type(self).__name__.lower()

    def to_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = json.loads(self.to_json())
        return plain

    def to_json(self) -> str:
        return _ENCODER.encode({"event": self.kind, **vars(self)})


@dataclass
class Given(Event):
    """A fact that came with the record."""


@dataclass
class Weighed(Event):
    """One conclusion of a rule, with the tests that decided its condition."""

    rule: str
    role: Literal["rule", "default", "update"]
    tests: tuple[Test, ...]
    formula: str | None
    # The values that the formula read.
    seen: dict[str, Any]
    because: str | None
    confidence: float | None
    distance: float | None
    # Under `voto`, its weight.
    weight: float | None
    # For a rule with matches: the items and the tables' rows of this one.
    items: tuple[str, ...]
    rows: tuple[tuple[str, int], ...]


@dataclass
class Fired(Weighed):
    # For an update, the value before it.
    before: Any = None


@dataclass
class Voted(Weighed):
    """The rule voted for the value that won. Only the first of that side counts as fired."""


@dataclass
class Lost(Weighed):
    """The rule held, but did not fire. `scores` are its own and the winner's, where the reason has figures.

    `reason` is `priority`, `specificity`, `recency`, `confidence`, `support`, `order`, `vote`, `maximum`,
    `minimum`, `distance`, `default`, `settled`, `same value`, `given` or `undecided`.
    """

    reason: str
    winner: str | None = None
    scores: tuple[float, float] | None = None


@dataclass
class Failed(Weighed):
    """The rule's condition did not hold. If no item met it, `unmatched` has the lists and the tests on them."""

    unmatched: tuple[tuple[str, ...], str] | None = None


@dataclass
class InDoubt(Weighed):
    """The rule might hold, or its value cannot be worked out. If it `blocks`, the attribute is undecided."""

    blocks: bool


@dataclass
class Settled(Event):
    """How an attribute ended."""

    outcome: Literal["concluded", "given", "none", "undecided"]
    strategy: str
    waits_for: tuple[str, ...] = field(default=())
    undefined_in: tuple[str, ...] = field(default=())
    # After a vote: each value with its total, the winner first, and the winner's probability if rules have weights.
    votes: tuple[tuple[Any, float], ...] = ()
    probability: float | None = None


@dataclass
class Aggregated(Event):
    """An aggregate over a list. Of the `count` items that count, `parts` are the largest, and `rest` adds up the others.

    If it is undecided, its parts are those in doubt.
    """

    reduction: str
    over: str
    count: int
    parts: tuple[Part, ...]
    rest: float | None
    undecided: bool
    pending_lists: tuple[str, ...]


@dataclass
class Change(Event):
    """An input that would have to take another value."""

    before: Any
