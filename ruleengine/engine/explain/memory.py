"""Caches a rule's outcome by the values that it read. Most rules read a few values, which many cases share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from ruleengine.core.evaluation import Evaluation
from ruleengine.core.lowering import Core
from ruleengine.core.nodes import Value
from ruleengine.core.reader import Contender
from ruleengine.plan.model import Branch
from ruleengine.plan.walks import slots_in

MOST_REMEMBERED = 8192
Found = TypeVar("Found")


class Memory:
    def __init__(self) -> None:
        self._reads: dict[Branch, tuple[Value, ...] | None] = {}
        self._found: dict[tuple[Any, ...], Any] = {}

    def recall(
        self, contender: Contender, view: Evaluation, work_out: Callable[[Contender, Evaluation], Found]
    ) -> Found:
        branch = contender.branch
        if branch not in self._reads:
            self._reads[branch] = _reads(contender)
        reads = self._reads[branch]
        key = (branch, *map(view.value, reads or ()))
        # There are several ways to lack a value, and they are told apart.
        if reads is None or None in key:
            return work_out(contender, view)
        found: Found | None = self._found.get(key)
        if found is None:
            if len(self._found) >= MOST_REMEMBERED:
                self._found.clear()
            found = self._found[key] = work_out(contender, view)
        return found


def _reads(contender: Contender) -> tuple[Value, ...] | None:
    """None for a rule about items or aggregates, whose names change from case to case."""
    branch, reader = contender.branch, contender.reader
    parts = (branch.condition, branch.value, branch.because)
    slots = dict.fromkeys(slot for part in parts if part for slot in slots_in(part))
    attributes = (reader.plan.slots[slot] for slot in (*slots, branch.slot))
    if branch.over or any(each.owner or each.items or each.stands_for for each in attributes):
        return None
    return tuple(reader.cells[slot].value for slot in slots)


_MEMORIES: WeakKeyDictionary[Core, Memory] = WeakKeyDictionary()


def memory_of(core: Core) -> Memory:
    return _MEMORIES.get(core) or _MEMORIES.setdefault(core, Memory())
