"""What a test case expects of the items of a list."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ruleengine.check.expectations import as_typed
from ruleengine.check.reports import spoken
from ruleengine.data.options import ReadOptions
from ruleengine.engine.conversion import convert
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import msg
from ruleengine.language.values import fold, shown
from ruleengine.plan.model import Attribute, Empty, Given, ItemList, Plan


def item_faults(
    plan: Plan, items: ItemList, expected: Any, got: Any, path: str, options: ReadOptions
) -> Iterator[str]:
    """`expected` has a mapping for each item, in order, with the conclusions that the case cares about."""
    expected, got = [] if expected is None else expected, got or []
    if items.is_plain and isinstance(expected, list):
        expected, got = ([{"": value} for value in values] for values in (expected, got))
    if not (isinstance(expected, list) and all(isinstance(each, dict) for each in expected)):
        raise RuleError(
            msg("{path} is a list of items, so it expects a list with a mapping for each", path=path)
        )
    if len(expected) != len(got):
        yield msg(
            "{path}: the number of items is {count:,}, and {expected:,} were expected",
            path=path,
            count=len(got),
            expected=len(expected),
        )
        return
    own = (each for each in plan.attributes if each.owner is items)
    fields = {
        fold(each.key): each for each in own if items.made or each.items or each.given is not Given.INPUT
    }
    for place, (wanted, item) in enumerate(zip(expected, got, strict=True), 1):
        for key, value in wanted.items():
            field = fields.get(fold(key))
            if field is None:
                hint = did_you_mean(key, (each.key for each in fields.values()))
                raise RuleError(
                    msg("no rule concludes {key} for the items of {path}", key=key, path=path), hint=hint
                )
            name, held = f"{path}[{place}].{field.key}".removesuffix("."), item.get(field.key)
            if field.items:
                yield from item_faults(plan, field.items, value, held, name, options)
            elif _compared(field, as_typed(plan, field.name, value, options)) != _compared(field, held):
                yield msg(
                    "{name}: expected {expected}, got {got}",
                    name=name,
                    expected=spoken(value),
                    got=spoken(held),
                )


def _compared(field: Attribute, value: Any) -> list[str]:
    """As for the attributes of a case: any spelling, a list in any order, and false for a flag that is not raised."""
    lenient = replace(field, roles=frozenset(), bounds=None, whole=False)
    read = shown(field.kind, convert(lenient, value)) if field.kind else value
    values = read if isinstance(read, list) else [read]
    unraised = field.empty is Empty.FALSE
    return sorted(
        fold(spoken(each)) for each in values if each is not None and not (unraised and each is False)
    )
