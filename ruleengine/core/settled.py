"""What lowering a step of the plan leaves for back ends to work out."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from ruleengine.core import make
from ruleengine.core.causes import Cause
from ruleengine.core.conditions import Cell
from ruleengine.core.make import missing, unless
from ruleengine.core.nodes import FALSE, Arm, Condition, Frame, Value
from ruleengine.core.reader import Contender, Reader
from ruleengine.plan.model import Attribute, Branch, Cycle, Empty, Step
from ruleengine.structs import dataclass


class Firing(NamedTuple):
    """The branch at `place` fires, if the condition for its slot is true. A list of places fires in that order."""

    branches: Sequence[Branch]
    place: Value
    counts: Mapping[int, Condition]
    # For an attribute of items, this is so for each row of these frames.
    over: tuple[Frame, ...] = ()


@dataclass(frozen=True, eq=False)
class _Fault:
    """It makes the run an error, if `in_row` is true in some row of the frames `over`. The case has no frames."""

    in_row: Condition
    over: tuple[Frame, ...]

    @cached_property
    def condition(self) -> Condition:
        return make.exists(self.over, self.in_row)


@dataclass(frozen=True, eq=False)
class Disagreement(_Fault):
    """The branches at two places tie, and conclude different values."""

    branches: Sequence[Branch]
    winner: Value
    rival: Value


@dataclass(frozen=True, eq=False)
class Contradiction(_Fault):
    """An attribute is given one value, and the rules conclude another."""

    attribute: Attribute
    given: Value
    concluded: Value


@dataclass(frozen=True, eq=False)
class MatchesDisagree(_Fault):
    """The winning rule's matches give different values."""

    branch: Branch
    matches: Arm


@dataclass(frozen=True, eq=False)
class Refusal(_Fault):
    """Its words are the same for every case."""

    message: str
    hint: str


Fault = Disagreement | Contradiction | MatchesDisagree | Refusal


class Settled(ABC):
    """By slot, `cells` are what later rules read, and `conclusions` what is reported: null if nothing is."""

    def __init__(self, step: Step | Cycle) -> None:
        self.step = step
        self.cells: dict[int, Cell] = {}
        self.conclusions: dict[int, Value] = {}
        self.contenders: list[Contender] = []
        self.faults: list[Fault] = []

    @abstractmethod
    def firings(self) -> list[Firing]:
        """In order."""

    @abstractmethod
    def causes(self, attribute: Attribute) -> dict[Cause, Condition]:
        """Each condition is true only where the attribute is undecided."""


def cell_of(reader: Reader, attribute: Attribute, value: Value, undecided: Condition = FALSE) -> Cell:
    """The cell for a value that is null where nothing gives one, and wherever it is undecided."""
    if attribute.empty in (Empty.FALSE, Empty.LIST):
        blank = make.constant(() if attribute.is_list else False, attribute.kind, attribute.is_list)
        value = reader.named(
            attribute.name, make.or_else(value, make.only_if(make.negation(undecided), blank))
        )
        return Cell(value, undecided, FALSE, undecided)
    if attribute.empty is Empty.PENDING:
        return Cell(value, missing(value), FALSE, undecided)
    return Cell(value, undecided, unless(missing(value), undecided), undecided)
