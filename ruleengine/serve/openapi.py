"""The OpenAPI schema of the service, made from the ruleset's attributes."""

from __future__ import annotations

from typing import Any

from ruleengine.language.values import Kind
from ruleengine.plan.description import attribute_description
from ruleengine.serve.description import conclusion_descriptions
from ruleengine.serve.live import Served

Schema = dict[str, Any]
_TYPES: dict[Kind, Schema] = {
    Kind.NUMBER: {"type": "number"},
    Kind.INTEGER: {"type": "integer"},
    Kind.TEXT: {"type": "string"},
    Kind.BOOLEAN: {"type": "boolean"},
    Kind.DATE: {"type": "string", "format": "date"},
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
    if attribute["bounds"] and attribute["kind"] is not Kind.DATE:
        schema["minimum"], schema["maximum"] = attribute["bounds"]
    return _array(schema) if attribute["list"] else schema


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
    inputs = [attribute_description(attribute) for attribute in plan.inputs]
    facts = {
        i["name"]: _value(i) if i["required"] else {"anyOf": [_value(i), {"type": "null"}]} for i in inputs
    }
    # Declarations bind what is given, not what arithmetic concludes.
    conclusions = {
        c["name"]: _value(
            c | {"bounds": None, "kind": Kind.NUMBER if c["kind"] is Kind.INTEGER else c["kind"]}
        )
        for c in conclusion_descriptions(plan)
    }
    language = {"enum": ["es", "en"]}
    explanation = _object(
        explanation=_object(text=_TEXT, lines=_array(_object(depth={"type": "integer"}, text=_TEXT)))
    )
    decision = _object(
        conclusions={"type": "object", "properties": conclusions},
        fired=_array(_TEXT),
        undecided={"type": "object", "additionalProperties": _array(_TEXT)},
        ruleset=_TEXT,
    )
    optional_text = {"type": ["string", "null"]}
    faults = _array(_object(attribute=optional_text, message=_TEXT, hint=optional_text))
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
                    question=_object(name=_TEXT, text=_TEXT) | {"type": ["object", "null"]},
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
                "Facts": {
                    "type": "object",
                    "properties": facts,
                    "required": [i["name"] for i in inputs if i["required"]],
                },
                "Decision": decision | {"required": list(decision["properties"])},
                "Refusal": _object(detail=faults),
            }
        },
    }
    if needs_token:
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]
    return schema
