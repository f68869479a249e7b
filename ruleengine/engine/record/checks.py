"""Input checks. The usual sorts of value are let through in line; the rest go to the one definition of conversion."""

from __future__ import annotations

from collections.abc import Callable
from math import nan
from typing import Any

from ruleengine.core import nodes
from ruleengine.core.lowering import LARGEST_PLAIN_NUMBER
from ruleengine.engine.conversion import apparent_kind, convert
from ruleengine.engine.record.runtime import UnusualError, remembering
from ruleengine.engine.record.writer import Writer
from ruleengine.language.values import Kind


def _converter(value: nodes.Input, checks_kind: bool) -> Callable[[Any], Any]:
    attribute, null = value.attribute, nan if value.numeric else None

    def converted(given: Any) -> Any:
        apparent = apparent_kind(given) if checks_kind else attribute.kind
        if apparent not in (attribute.kind, None):
            raise UnusualError
        held = convert(attribute, given)
        # A mark such as NA suggests no kind, so whether it is text depends on the record's other values.
        if checks_kind and apparent is None and held is not None:
            raise UnusualError
        if (held is None and not value.nullable) or (type(held) is float and abs(held) > value.size):
            raise UnusualError
        return null if held is None else held

    return converted


def write_check(code: Writer, name: str, given: str, value: nodes.Input, trusting: bool) -> None:
    """`name` holds the value, and `given` gives it again. With `trusting`, an open kind is known to be the core's."""
    lines, ref, attribute = code.lines, code.module.ref, value.attribute
    converter = _converter(value, attribute.open_kind and not trusting)
    if attribute.is_list:
        lines.add(f"{name} = {ref(converter)}({name})")
    elif attribute.kind is Kind.BOOLEAN and not attribute.closed:
        with lines.block(f"if {name} is not False and {name} is not True"):
            lines.add(f"{name} = {ref(converter)}({name})")
    elif attribute.kind is Kind.NUMBER and not attribute.closed:
        low, high = attribute.bounds or (-LARGEST_PLAIN_NUMBER, LARGEST_PLAIN_NUMBER)
        low, high = max(low, 1 - LARGEST_PLAIN_NUMBER), min(high, LARGEST_PLAIN_NUMBER - 1)
        other = f"{ref(converter)}({name})"
        if value.nullable:
            other = f"nan if {name} is None else {other}"
        if attribute.whole:
            lines.add(f"{name} = {name} + 0.0 if type({name}) is int else {other}")
        else:
            with lines.block(f"if type({name}) is not float"):
                lines.add(f"{name} = {name} + 0.0 if type({name}) is int else {other}")
        outside = f"not ({name} >= {ref(low)} and {name} <= {ref(high)})"
        with lines.block(
            f"if {name} < {ref(low)} or {name} > {ref(high)}" if value.nullable else f"if {outside}"
        ):
            lines.add(f"{name} = {ref(converter)}({given})")
    else:
        known: dict[Any, Any] = {}
        with lines.block("try"):
            lines.add(f"{name} = {ref(known)}[{name}]")
        with lines.block("except KeyError"):
            lines.add(f"{name} = {ref(remembering(converter, known))}({name})")
