"""A given instant as two variables: its moment, to the millisecond, and the mark of its offset.

`language/instants.py` says how a run holds both in one number.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from ruleengine.check.symbolic.variables import MISSING, Quantity
from ruleengine.language.arithmetic import FLOATS
from ruleengine.language.functions import MOMENT, NUMBER
from ruleengine.language.instants import (
    MARK_OF_UTC,
    MARKS_IN_A_MILLISECOND,
    MOST_MARK,
    ROOMY,
    moment,
    offset_mark,
)
from ruleengine.language.values import Kind
from ruleengine.plan.model import Attribute, Plan

# The cell of an offset variable for an instant that has none. The cell before it is below the least mark.
NO_OFFSET = 1 << 2


def _joined(numbers: object, seconds: Any, mark: Any) -> Any:
    return seconds + mark / MARKS_IN_A_MILLISECOND / 1000


WITH_OFFSET = replace(MOMENT, name="with_offset", takes={**MOMENT.takes, "mark": NUMBER}, define=_joined)


def with_offset(seconds: float, mark: float) -> float:
    """The instant as a run holds it."""
    return float(math.floor(seconds) if abs(seconds) >= ROOMY else _joined(FLOATS, seconds, mark))


def without_offset(kind: Kind | None, held: float) -> float:
    """The moment of an instant. A value of another kind stays as it is."""
    return float(moment(FLOATS, held)) if kind is Kind.DATETIME else held


def mark_of(held: float) -> float:
    return float(offset_mark(FLOATS, held))


def offset_variable(users: Collection[tuple[Plan, Attribute]], named: Iterable[float]) -> Quantity | None:
    """None if no offset can be given, as every plan compares the input with a constant that has none."""
    constants = [
        constant
        for plan, user in users
        for constant in next((g.constants for g in plan.instants if user.slot in g.slots), ()) or [None]
    ]
    aware = {None if constant is None else mark_of(constant) > 0 for constant in constants}
    if aware == {False} and not any(user.open_kind for _, user in users):
        return None
    marks = {0.0, MARK_OF_UTC, *map(mark_of, named)}
    edges = [(mark, above) for mark in marks for above in (False, True)]
    variable = Quantity(Kind.NUMBER, 0, edges, [(MOST_MARK, True)], optional=False)
    variable.domain &= ~MISSING & (1 << variable.cell_of(MOST_MARK) + 1) - NO_OFFSET
    return variable
