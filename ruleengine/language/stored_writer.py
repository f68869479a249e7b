"""Writes rulesets as JSON and YAML."""

from __future__ import annotations

import json
import math
from datetime import date, time
from typing import Any

from ruleengine.language import nodes
from ruleengine.language.documents import write_yaml
from ruleengine.language.literals import spell_moment
from ruleengine.language.values import Kind, plain_number

# The newest. Rules that use nothing new are saved as version 1, which older programs can open.
VERSION = 2
_FIRST_FUNCTIONS = {
    "min",
    "max",
    "abs",
    "round",
    "floor",
    "ceil",
    "sqrt",
    "year",
    "month",
    "day",
    "days",
    "years",
}
_NEW_KEYS = {
    "question",
    "time",
    "instant",
    "call",
    "aggregate",
    "template",
    "fields",
    "test",
    "each",
    "table",
    "parameters",
}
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
    statements = {"declarations": _plain(rules.declarations), "rules": _plain(rules.rules)}
    return {
        "version": VERSION if _uses_version_2(statements) else 1,
        "language": rules.language,
        **statements,
    }


def _uses_version_2(document: dict[str, Any]) -> bool:
    mappings = [document]
    for mapping in mappings:
        if not _NEW_KEYS.isdisjoint(mapping) or mapping.get("kind") in (Kind.TIME, Kind.DATETIME):
            return True
        if mapping.get("function", "abs") not in _FIRST_FUNCTIONS:
            return True
        for key, value in mapping.items():
            if type(value) is list:
                mappings += [each for each in value if type(each) is dict]
            elif type(value) is dict and key != "figures":
                mappings.append(value)
    return False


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
        case nodes.InfixTest("contains", nodes.Attribute(name), nodes.Text(text)):
            return {"attribute": name, "contains": text}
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
        case nodes.Node() if isinstance(node, nodes.Declaration):
            return _plain_declaration(node)
        case nodes.Node():
            return _plain_new(node)
        case str():
            return str(node)
    return node


def _plain_new(node: nodes.Node) -> dict[str, Any]:
    """The nodes that came with version 2."""
    match node:
        case nodes.Time(moment):
            return {"time": spell_moment(moment)}
        case nodes.Instant(instant):
            return {"instant": spell_moment(instant)}
        case nodes.FunctionCall(name, arguments):
            return {"call": name, "arguments": _plain(arguments)}
        case nodes.Aggregate(reduction, argument, where):
            return _given(aggregate=reduction, of=argument, where=where)
        case nodes.Unknown(subject, negated):
            return {"unknown": _plain(subject), **_given(negated=negated)}
        case nodes.InfixTest(function, subject, argument):
            text = argument.value if isinstance(argument, nodes.Text) else _plain(argument)
            return {"subject": _plain(subject), "test": function, "argument": text}
        case nodes.Template(parts):
            return {"template": _plain(parts)}
        case nodes.Placeholder(value, decimals):
            return {"value": _plain(value)} | ({} if decimals is None else {"decimals": decimals})
        case nodes.NewItem(fields):
            return {"fields": [{"name": each.name, "value": _plain(each.value)} for each in fields]}
    raise TypeError(f"{type(node).__name__} has no stored form")


def _plain_cell(cell: nodes.Cell) -> Any:
    if isinstance(cell, date | time):
        return spell_moment(cell)
    return plain_number(cell) if isinstance(cell, float) else cell


def _plain_declaration(node: nodes.Declaration) -> dict[str, Any]:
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
        case nodes.EachDeclaration(item, source):
            return {"each": item, "in": source.name}
        case nodes.FunctionDeclaration(name, parameters, body):
            return {"function": name, "parameters": list(parameters), "body": _plain(body)}
        case nodes.TableDeclaration(name, columns):
            return {
                "table": name,
                "columns": [_given(name=each.name, kind=each.kind) for each in columns],
                "rows": list(
                    map(list, zip(*(map(_plain_cell, each.cells) for each in columns), strict=True))
                ),
            }
        case nodes.QuestionDeclaration(attribute, wording):
            return {"question": attribute.name, "wording": wording}
        case nodes.BasketDeclaration():
            return {"basket": True}
