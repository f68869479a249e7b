"""The OpenAPI schema of the service, made from the ruleset's attributes."""

from __future__ import annotations

from itertools import accumulate
from typing import Any

from ruleengine.language.values import Kind
from ruleengine.plan.description import attribute_description
from ruleengine.plan.model import ItemList, Plan
from ruleengine.serve.description import concluded_constants
from ruleengine.serve.live import Served

Schema = dict[str, Any]
_TYPES: dict[Kind, Schema] = {
    Kind.NUMBER: {"type": "number"},
    Kind.INTEGER: {"type": "integer"},
    Kind.TEXT: {"type": "string"},
    Kind.BOOLEAN: {"type": "boolean"},
    Kind.DATE: {"type": "string", "format": "date"},
    # The formats date-time and time would demand an offset.
    Kind.DATETIME: {"type": "string", "examples": ["2024-01-31T18:00"]},
    Kind.TIME: {"type": "string", "examples": ["22:30"]},
}
_TEXT: Schema = {"type": "string"}


def _array(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties}


def _named(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _value(attribute: dict[str, Any]) -> Schema:
    schema = dict(_TYPES.get(attribute["kind"], {}))
    if attribute["values"]:
        schema["enum" if attribute["closed"] else "examples"] = attribute["values"]
    if attribute["bounds"] and attribute["kind"] in (Kind.NUMBER, Kind.INTEGER):
        schema["minimum"], schema["maximum"] = attribute["bounds"]
    return _array(schema) if attribute["list"] else schema


def _facts(plan: Plan, owner: ItemList | None) -> Schema:
    """The schema of a case's facts, or of an item's. `a.b` is shown as nested objects, though a flat key works too."""
    schema: Schema = _object() | {"required": []}
    for attribute in (each for each in plan.inputs if each.owner is owner):
        value = (
            _array(_facts(plan, attribute.items))
            if attribute.items
            else _value(attribute_description(attribute))
        )
        value = value if attribute.required else {"anyOf": [value, {"type": "null"}]}
        if owner and not attribute.key:
            return value
        holder, (*outer, key) = schema, attribute.own_name.split(".")
        prefixes = accumulate(outer, lambda path, part: f"{path}.{part}")
        if any(plan.find(f"{owner.names[0].name}.{each}" if owner else each) for each in prefixes):
            outer, key = [], attribute.own_name
        for part in outer:
            holder = holder["properties"].setdefault(part, {"type": ["object", "null"], "properties": {}})
        holder["properties"][key] = value
        if attribute.required and not outer:
            schema["required"].append(key)
    return schema if schema["properties"] or not owner else {}


def _conclusions(plan: Plan, owner: ItemList | None) -> Schema:
    constants = concluded_constants(plan)
    concluded, found = set(plan.concluded), {}
    for attribute in (each for each in plan.attributes if each.owner is owner):
        if attribute.items:
            if (item := _conclusions(plan, attribute.items))["properties"]:
                plain = attribute.items.is_plain and next(iter(item["properties"].values()))
                found[attribute.own_name] = _array(plain or item)
        elif attribute in concluded or (owner and owner.made):
            about = attribute_description(attribute)
            # A declared integer or range limits only given values, so arithmetic may conclude any number.
            kind = Kind.NUMBER if about["kind"] is Kind.INTEGER else about["kind"]
            values = list(constants[attribute.slot])
            found[attribute.own_name] = _value(
                about | {"bounds": None, "kind": kind, "values": values, "closed": False}
            )
    return {"type": "object", "properties": found}


def _operation(summary: str, answer: Schema, body: Schema | None = None, **parameters: Schema) -> Schema:
    def content(schema: Schema) -> Schema:
        return {"content": {"application/json": {"schema": schema}}}

    operation: Schema = {
        "summary": summary,
        "responses": {"200": {"description": "The answer", **content(answer)}},
    }
    if body is None:
        return {"get": operation}
    for status, cause in (
        ("413", "The body is too large"),
        ("422", "Bad facts"),
        ("504", "Past the time limit"),
    ):
        operation["responses"][status] = {"description": cause, **content(_named("Refusal"))}
    queries = [{"name": name, "in": "query", "schema": schema} for name, schema in parameters.items()]
    return {"post": operation | {"parameters": queries, "requestBody": {"required": True, **content(body)}}}


def openapi(served: Served, title: str, needs_token: bool) -> Schema:
    plan = served.engine.plan
    language = {"enum": ["es", "en"]}
    explanation = _object(
        explanation=_object(text=_TEXT, lines=_array(_object(depth={"type": "integer"}, text=_TEXT)))
    )
    decision = _object(
        conclusions=_conclusions(plan, None),
        fired=_array(_TEXT),
        undecided={"type": "object", "additionalProperties": _array(_TEXT)},
        ruleset=_TEXT,
    )
    optional_text = {"type": ["string", "null"]}
    faults = _array(_object(attribute=optional_text, code=optional_text, message=_TEXT, hint=optional_text))
    schema: Schema = {
        "openapi": "3.1.0",
        "info": {"title": title, "version": served.hash},
        "paths": {
            "/run": _operation(
                "Decide one record, or a list of them",
                {"oneOf": [_named("Decision"), _array(_named("Decision"))]},
                {"oneOf": [_named("Facts"), _array(_named("Facts"))]},
            ),
            "/explain": _operation(
                "Decide one record, and say why or why not",
                {"allOf": [_named("Decision"), explanation]},
                _named("Facts"),
                why=_TEXT,
                why_not=_TEXT | {"description": "NAME=VALUE"},
                lang=language,
            ),
            "/how-to": _operation(
                "Find the fewest changes that reach a goal",
                {"allOf": [_object(changes={"type": ["object", "null"]}), explanation]},
                _object(facts=_named("Facts"), goal={"type": "object"}, fixed=_array(_TEXT), lang=language),
            ),
            "/ask": _operation(
                "Give the next question of an interview, or its decision; a null fact is one that is not known",
                _object(
                    goal=_array(_TEXT),
                    query=_object(name=_TEXT, text=_TEXT) | {"type": ["object", "null"]},
                ),
                _object(facts=_named("Facts"), goal=_array(_TEXT), lang=language),
            ),
            "/rules": _operation(
                "The rules and their attributes", _object(ruleset=_TEXT, text=_TEXT, rules=_array(_TEXT))
            ),
            "/health": _operation(
                "Whether the last edit is in service, and why not",
                _object(status=_TEXT, ruleset=_TEXT, error=optional_text, objections=faults),
            ),
        },
        "components": {
            "schemas": {
                "Facts": _facts(plan, None),
                "Decision": decision | {"required": list(decision["properties"])},
                "Refusal": _object(detail=faults),
            }
        },
    }
    if needs_token:
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]
    return schema
