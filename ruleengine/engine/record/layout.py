"""Fills a run's slots from facts with a given set of keys."""

from __future__ import annotations

import sys
from typing import Any

from ruleengine.engine.conversion import convert
from ruleengine.engine.keys import match_keys
from ruleengine.engine.record.lack import EMPTY_VALUE
from ruleengine.language.values import Kind
from ruleengine.plan.model import Attribute, Given, Plan

MOST_REMEMBERED_TEXTS = 4096
# The keys; how to take those of numbers, and the others; and each key's attribute.
_Layout = tuple[list[Any] | None, list[Any], list[Any], dict[Any, Attribute]]


class Layouts:
    """Keys are matched once for each set of them, and each text is converted once."""

    MOST = 512

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._blank = [EMPTY_VALUE[slot.empty] if slot.given is Given.INPUT else None for slot in plan.slots]
        self._remembered: dict[int, dict[Any, Any]] = {}
        self._layouts: dict[tuple[Any, ...], _Layout] = {}
        self._latest: _Layout = None, [], [], {}

    def matched(self, facts: dict[Any, Any]) -> dict[Any, Attribute]:
        return self._layout(facts)[3]

    def _layout(self, facts: dict[Any, Any]) -> _Layout:
        return self._layouts.get(tuple(facts)) or self._lay_out(tuple(facts))

    def fill(self, facts: dict[Any, Any]) -> list[Any]:
        # Records tend to come with the same keys, and comparing them is quicker than hashing them.
        keys, numbers, others, matched = self._latest
        if keys != [*facts]:
            keys, numbers, others, matched = self._latest = self._layout(facts)
        values = self._blank.copy()
        for key, slot, low, high, fractions in numbers:
            value = facts[key]
            if type(value) is fractions and low <= value <= high:
                values[slot] = value
            elif type(value) is int and low <= value <= high:
                values[slot] = float(value)
            else:
                self._convert(matched[key], value, values)
        for key, slot, remembered in others:
            try:
                values[slot] = remembered[facts[key]]
            except (KeyError, TypeError):
                self._convert(matched[key], facts[key], values)
        return values

    def _convert(self, attribute: Attribute, given: Any, values: list[Any]) -> None:
        value = convert(attribute, given)
        if self._plan.basket and not value:
            return
        if value is not None:
            values[attribute.slot] = value
        remembered = self._remembered[attribute.slot]
        # True equals 1, so only texts are safe keys, except where both mean the same.
        safe = (
            given is None
            or (type(given) is str and len(given) < 200)
            or (type(given) is bool and attribute.kind is Kind.BOOLEAN)
        )
        if safe and len(remembered) < MOST_REMEMBERED_TEXTS:
            remembered[given] = values[attribute.slot]

    def _lay_out(self, keys: tuple[Any, ...]) -> _Layout:
        numbers, others, matched = [], [], match_keys(self._plan, keys)
        for key, attribute in matched.items():
            remembered = self._remembered.setdefault(attribute.slot, {})
            if attribute.kind is Kind.NUMBER and not attribute.is_list and not attribute.closed:
                low, high = attribute.bounds or (-sys.float_info.max, sys.float_info.max)
                # Larger numbers take the careful way, which checks that no digit is lost.
                limits = max(low, -(2.0**53)), min(high, 2.0**53)
                numbers.append((key, attribute.slot, *limits, None if attribute.whole else float))
            else:
                others.append((key, attribute.slot, remembered))
        if len(self._layouts) >= self.MOST:
            self._layouts.clear()
        layout = self._layouts[keys] = list(keys), numbers, others, matched
        return layout
