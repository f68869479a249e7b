"""Rulesets as JSON and YAML."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from ruleengine.language import ast, schema
from ruleengine.language.diagnostics import Diagnostic, RuleError, Source
from ruleengine.language.documents import read_json, read_yaml, write_yaml
from ruleengine.language.parser import MAX_FAULTS, collector_paused, parse_ruleset
from ruleengine.language.values import plain_number


def to_json(rules: ast.RuleSet) -> str:
    """JSON with a line for each declaration and rule."""

    def written(value: Any) -> str:
        if isinstance(value, list) and value:
            return "[\n" + ",\n".join(f"    {written(each)}" for each in value) + "\n  ]"
        return json.dumps(value, ensure_ascii=False, allow_nan=False)

    fields = ",\n".join(f'  "{key}": {written(value)}' for key, value in _document(rules).items())
    return f"{{\n{fields}\n}}\n"


def to_yaml(rules: ast.RuleSet) -> str:
    return write_yaml(_document(rules))


def from_json(text: str, name: str = "<json>") -> ast.RuleSet:
    return _read(read_json, Source(name, text))


def from_yaml(text: str, name: str = "<yaml>") -> ast.RuleSet:
    return _read(read_yaml, Source(name, text))


def json_schema() -> dict[str, Any]:
    """The JSON Schema of both forms."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema.RuleSet.model_json_schema()}


def _read(reader: Callable[[Source], Any], source: Source) -> ast.RuleSet:
    with collector_paused():
        rules = _validate(reader(source), source.name)
        try:
            text = str(rules)
        except RuleError as error:
            fault = error.diagnostics[0]
            raise RuleError(fault.message, place=source.name, hint=fault.hint) from None
        # By way of their text, the rules meet the same limits, and later messages have lines to show.
        parsed = parse_ruleset(text, f"{source.name} (as rules)")
    return ast.RuleSet(parsed.rules, parsed.declarations, rules.language)


def _validate(document: Any, name: str) -> ast.RuleSet:
    if not isinstance(document, dict) or "version" not in document:
        raise RuleError(
            "this is not a stored ruleset", place=name, hint="a ruleset has the keys version and rules"
        )
    if type(document["version"]) is int and document["version"] > schema.VERSION:
        raise RuleError(
            f"this ruleset is of version {document['version']}, and the newest known is {schema.VERSION}",
            place=name,
            hint="upgrade ruleengine",
        )
    try:
        return schema.RuleSet.model_validate(document).node()
    except ValidationError as error:
        raise RuleError(*(_diagnostic(fault, name) for fault in error.errors()[:MAX_FAULTS])) from None


def _diagnostic(fault: Any, name: str) -> Diagnostic:
    steps = [step for step in fault["loc"] if not str(step).startswith("<")]
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")
    message = {
        "missing": "this key is missing",
        "extra_forbidden": "there is no such key",
        "model_type": "this should be a mapping of keys to values",
    }.get(fault["type"], fault["msg"].removeprefix("Value error, "))
    hint = "put it in quotes" if fault["type"] == "string_type" else None
    return Diagnostic(message[0].lower() + message[1:], f"{name}, {path}", hint)


def _document(rules: ast.RuleSet) -> dict[str, Any]:
    return {
        "version": schema.VERSION,
        "language": rules.language,
        "declarations": _plain(rules.declarations),
        "rules": _plain(rules.rules),
    }


def _given(**fields: Any) -> dict[str, Any]:
    """Those of these optional fields that are set."""
    return {key: _plain(value) for key, value in fields.items() if value or value == ""}


def _plain(node: Any) -> Any:
    match node:
        case ast.Attribute(name):
            return {"attribute": name}
        case ast.Number(number):
            return plain_number(float(number))
        case ast.Text(text, quoted):
            return {"text": text} if quoted and ast.is_bare_value(text) else text
        case ast.Compare(left, operator, right):
            return {"left": _plain(left), "operator": operator, "right": _plain(right)}
        case tuple():
            return [_plain(each) for each in node]
        case ast.Boolean(truth):
            return bool(truth)
        case ast.Date(day):
            return {"date": day.isoformat()}
        case ast.Negate(operand):
            return {"negate": _plain(operand)}
        case ast.Arithmetic(operands, operators):
            return {"operands": _plain(operands), "operators": list(operators)}
        case ast.Call(function, arguments):
            return {"function": str(function), "arguments": _plain(arguments)}
        case ast.Between(subject, low, high):
            return {"subject": _plain(subject), "between": _plain((low, high))}
        case ast.OneOf(subject, values, negated):
            return {"subject": _plain(subject), "one_of": _plain(values), **_given(negated=negated)}
        case ast.Unknown(subject, negated):
            return {"unknown": subject.name, **_given(negated=negated)}
        case ast.Contains(subject, text):
            return {"attribute": subject.name, "contains": text}
        case ast.Not(operand):
            return {"not": _plain(operand)}
        case ast.And(operands):
            return {"all": _plain(operands)}
        case ast.Or(operands):
            return {"any": _plain(operands)}
        case ast.Conclusion(attribute, value, operator):
            return {"attribute": attribute.name, "operator": operator, "value": _plain(value)}
        case ast.Rule(condition, conclusions, name, priority, default, figures, because):
            numbers = {
                key: schema.INFINITIES.get(value) or plain_number(float(value)) for key, value in figures
            }
            head = _given(name=name, priority=int(priority), default=default, **{"if": condition})
            return head | _given(then=conclusions, figures=numbers, because=because)
        case ast.Node():
            return _plain_declaration(node)
        case str():
            return str(node)
    return node


def _plain_declaration(node: ast.Node) -> dict[str, Any]:
    match node:
        case ast.StrategyDeclaration(strategy, attributes):
            return _given(strategy=strategy, attributes=tuple(each.name for each in attributes))
        case ast.AttributeDeclaration(attribute, kind, bounds, values, is_open, roles):
            return _given(
                attribute=attribute.name, kind=kind, between=bounds, values=values, open=is_open, roles=roles
            )
        case ast.RoleDeclaration(role, attributes):
            return _given(role=role, attributes=tuple(each.name for each in attributes))
        case ast.TermDeclaration(name, condition):
            return {"term": name, "if": _plain(condition)}
        case ast.HierarchyDeclaration(parent, children):
            return _given(hierarchy=parent, children=children)
        case ast.RangeDistance(attribute, low, high):
            return _given(distance=attribute.name, range=(low, high))
        case ast.TableDistance(attribute, rows):
            table = [
                {"value": _plain(value), "counts": [plain_number(float(count)) for count in counts]}
                for value, counts in rows
            ]
            return _given(distance=attribute.name, rows=table)
    return {"basket": True}
