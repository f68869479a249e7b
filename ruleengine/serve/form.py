"""The form of one case: its fields, and the facts that were typed or pasted into it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from ruleengine.data.facts import read_fact
from ruleengine.data.options import ReadOptions
from ruleengine.engine.conversion import apparent_kind, as_read
from ruleengine.engine.engine import Engine
from ruleengine.engine.faults import BadFact
from ruleengine.engine.result import Result
from ruleengine.language import ast
from ruleengine.language.diagnostics import Diagnostic, RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, Language
from ruleengine.plan.description import attribute_description
from ruleengine.plan.model import Attribute, Given, ItemList, Plan
from ruleengine.serve.queries import Query


def fields(plan: Plan, owner: ItemList | None = None) -> list[dict[str, Any]]:
    """The inputs of a case or of an item, the declared ones first. A list of items has `fields` of its own."""
    declared = [
        plan.find(each.attribute.name)
        for each in plan.rules.declarations
        if isinstance(each, ast.AttributeDeclaration)
    ]
    places = {each: at for at, each in enumerate(declared)}
    own = [each for each in plan.inputs if each.owner is owner]
    own.sort(key=lambda each: (bool(each.items), places.get(each, len(places))))
    return [
        attribute_description(each)
        | {"key": _key(each), "fields": fields(plan, each.items) if each.items else None}
        for each in own
    ]


def _key(attribute: Attribute) -> str:
    """Its name in the case or in its item. An item that is a plain value has the empty name."""
    return attribute.key if attribute.owner else attribute.name


def _find(plan: Plan, owner: ItemList | None, key: str) -> Attribute | None:
    found = plan.find(f"{owner.names[0].name}.{key}".removesuffix(".") if owner else key)
    return found if found and found.owner is owner else None


def in_form(
    plan: Plan, facts: Mapping[str, Any], owner: ItemList | None = None, only_inputs: bool = False
) -> dict[str, Any]:
    """Facts under the keys of the form's fields, with nested objects flat. Other entries keep their names."""
    found: dict[str, Any] = {}
    for key, value in _flat(facts):
        attribute = _find(plan, owner, key)
        if only_inputs and not (attribute and attribute.given in (Given.INPUT, Given.STANDS)):
            continue
        if attribute and attribute.items and isinstance(value, list):
            items = (item if isinstance(item, Mapping) else {"": item} for item in value)
            value = [in_form(plan, item, attribute.items, only_inputs) for item in items]
        elif attribute and attribute.open_kind and apparent_kind(value) is attribute.kind is Kind.NUMBER:
            # A file gives such a number as text, which the form would show with the file's decimal mark.
            with suppress(RuleError):
                value = as_read(attribute, value)
        if (name := _key(attribute) if attribute else key) in found:
            raise RuleError(msg("{name} is given twice", name=name))
        found[name] = value
    return found


def _flat(facts: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in facts.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def as_typed(attribute: Attribute | None, text: str, lang: Language | None) -> object:
    """Numbers are read with the decimal mark of the page's language."""
    kind = (
        None if not attribute or attribute.open_kind else Kind.TEXT if attribute.is_list else attribute.kind
    )
    return read_fact(text.strip(), kind, ReadOptions(decimal="," if lang == "es" else "."))


def facts_in(plan: Plan, query: Query) -> dict[str, Any]:
    def overlaid(facts: Any, typed: Any, owner: ItemList | None) -> Any:
        if not typed or not isinstance(typed, dict):
            return facts
        whole = dict(facts) if isinstance(facts, dict) else {}
        for key, entry in typed.items():
            attribute, given = _find(plan, owner, key), whole.get(key)
            if isinstance(entry, str):
                whole[key] = as_typed(attribute, entry, query.lang)
            elif attribute and attribute.items and isinstance(entry, list) and isinstance(given, list):
                padded = [*entry, *[None] * (len(given) - len(entry))]
                whole[key] = [overlaid(*pair, attribute.items) for pair in zip(given, padded, strict=False)]
        return whole[""] if owner and "" in whole else whole

    case: dict[str, Any] = overlaid(query.facts, query.typed, None)
    return case


def run(engine: Engine, facts: Mapping[str, Any]) -> Result:
    """Like `engine.run`, but an error lists every bad fact, since the form shows each beside its field."""
    try:
        return engine.run(facts)
    except RuleError as error:
        named = {getattr(fault, "attribute", None) for fault in error.diagnostics}
        others = [fault for path, fault in _bad_facts(engine.plan, facts, None, "") if path not in named]
        raise RuleError(*error.diagnostics, *others) from None


def _bad_facts(
    plan: Plan, facts: Mapping[str, Any], owner: ItemList | None, prefix: str
) -> Iterator[tuple[str, Diagnostic]]:
    for key, value in facts.items():
        attribute = _find(plan, owner, key)
        if attribute is None or attribute.open_kind or not attribute.is_givable:
            continue
        path = f"{prefix}.{_key(attribute)}".strip(".") if owner else attribute.name
        if attribute.items:
            for number, item in enumerate(value if isinstance(value, list) else (), 1):
                keyed = item if isinstance(item, Mapping) else {"": item}
                yield from _bad_facts(plan, keyed, attribute.items, f"{path}[{number}]")
            continue
        try:
            as_read(attribute, value)
        except RuleError as error:
            fault = error.diagnostics[0]
            yield path, BadFact(fault.message, hint=fault.hint, attribute=path)
