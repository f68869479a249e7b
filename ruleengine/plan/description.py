"""What a form or a question needs to know about an attribute."""

from __future__ import annotations

from typing import Any

from ruleengine.language.values import Kind, shown
from ruleengine.plan.model import Attribute, Given


def attribute_description(attribute: Attribute) -> dict[str, Any]:
    """`kind` is None where the value decides it. Unless `closed`, `values` are only those that the rules name."""
    kind = Kind.BOOLEAN if attribute.yes_no and attribute.given is Given.INPUT else attribute.kind
    values = (
        attribute.listed
        if attribute.closed
        else tuple(dict.fromkeys((*attribute.listed, *attribute.vocabulary)))
    )
    return {
        "name": attribute.name,
        "kind": None if attribute.open_kind else Kind.INTEGER if attribute.whole else kind,
        "list": attribute.is_list,
        "values": [] if kind is Kind.BOOLEAN else shown(attribute.kind, values),
        "closed": attribute.closed,
        "bounds": shown(attribute.kind, attribute.bounds),
        "required": attribute.required,
    }
