"""Writes rulesets as JSON and YAML."""

from __future__ import annotations

import json
import math
from typing import Any

from ruleengine.language import nodes
from ruleengine.language.documents import write_yaml
from ruleengine.language.values import plain_number

VERSION = 1
_INFINITIES = {math.inf: "Infinity", -math.inf: "-Infinity"}


def to_json(rules: nodes.Statements) -> str:
    """JSON with a line for each declaration and rule."""

    def written(value: Any) -> str:
        if isinstance(value, list) and value:
            return "[\n" + ",\n".join(f"    {written(each)}" for each in value) + "\n  ]"
        return json.dumps(value, ensure_ascii=False, allow_nan=False)

    fields = ",\n".join(f'  "{key}": {written(value)}' for key, value in _document(rules).items())
    return f"{{\n{fields}\n}}\n"


def to_yaml(rules: nodes.Statements) -> str:
    return write_yaml(_document(rules))


def _document(rules: nodes.Statements) -> dict[str, Any]:
    return {
        "version": VERSION,
        "language": rules.language,
        "declarations": _plain(rules.declarations),
        "rules": _plain(rules.rules),
    }


def _given(**fields: Any) -> dict[str, Any]:
    """Those of these optional fields that are set."""
    return {key: _plain(value) for key, value in fields.items() if value or value == ""}


def _plain(node: Any) -> Any:
    match node:
        case nodes.Attribute(name):
            return {"attribute": name}
        case nodes.Number(number):
            return plain_number(float(number))
        case nodes.Text(text, quoted):
            return {"text": text} if quoted and nodes.is_bare_value(text) else text
        case nodes.Compare(left, operator, right):
            return {"left": _plain(left), "operator": operator, "right": _plain(right)}
        case tuple():
            return [_plain(each) for each in node]
        case nodes.Boolean(truth):
            return bool(truth)
        case nodes.Date(day):
            return {"date": day.isoformat()}
        case nodes.Negate(operand):
            return {"negate": _plain(operand)}
        case nodes.Arithmetic(operands, operators):
            return {"operands": _plain(operands), "operators": list(operators)}
        case nodes.Call(function, arguments):
            return {"function": str(function), "arguments": _plain(arguments)}
        case nodes.Between(subject, low, high):
            return {"subject": _plain(subject), "between": _plain((low, high))}
        case nodes.OneOf(subject, values, negated):
            return {"subject": _plain(subject), "one_of": _plain(values), **_given(negated=negated)}
        case nodes.Unknown(nodes.Attribute() as subject, negated):
            return {"unknown": subject.name, **_given(negated=negated)}
        case nodes.Contains(subject, text):
            return {"attribute": subject.name, "contains": text}
        case nodes.Not(operand):
            return {"not": _plain(operand)}
        case nodes.And(operands):
            return {"all": _plain(operands)}
        case nodes.Or(operands):
            return {"any": _plain(operands)}
        case nodes.Conclusion(attribute, value, operator):
            return {"attribute": attribute.name, "operator": operator, "value": _plain(value)}
        case nodes.Rule(condition, conclusions, name, priority, default, figures, because):
            numbers = {key: _INFINITIES.get(value) or plain_number(float(value)) for key, value in figures}
            head = _given(name=name, priority=int(priority), default=default, **{"if": condition})
            return head | _given(then=conclusions, figures=numbers, because=because)
        case nodes.Node():
            return _plain_declaration(node)
        case str():
            return str(node)
    return node


def _plain_declaration(node: nodes.Node) -> dict[str, Any]:
    match node:
        case nodes.StrategyDeclaration(strategy, attributes):
            return _given(strategy=strategy, attributes=tuple(each.name for each in attributes))
        case nodes.AttributeDeclaration(attribute, kind, bounds, values, is_open, roles):
            return _given(
                attribute=attribute.name, kind=kind, between=bounds, values=values, open=is_open, roles=roles
            )
        case nodes.RoleDeclaration(role, attributes):
            return _given(role=role, attributes=tuple(each.name for each in attributes))
        case nodes.TermDeclaration(name, condition):
            return {"term": name, "if": _plain(condition)}
        case nodes.HierarchyDeclaration(parent, children):
            return _given(hierarchy=parent, children=children)
        case nodes.RangeDistance(attribute, low, high):
            return _given(distance=attribute.name, range=(low, high))
        case nodes.TableDistance(attribute, rows):
            table = [
                {"value": _plain(value), "counts": [plain_number(float(count)) for count in counts]}
                for value, counts in rows
            ]
            return _given(distance=attribute.name, rows=table)
    return {"basket": True}
