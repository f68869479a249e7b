"""The relations that tests use."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from ruleengine.language.ast import Comparator
from ruleengine.plan.model import Relation

RELATIONS: dict[Relation, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}
RELATION_OF: dict[Comparator, Relation] = {"is": "=", "is not": "!=", **{same: same for same in RELATIONS}}
OPPOSITE: dict[Relation, Relation] = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!=", "!=": "="}
MIRRORED: dict[Relation, Relation] = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}
