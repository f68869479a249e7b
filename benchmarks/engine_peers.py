"""The shared workloads as ZEN, CLIPS and DuckDB run them."""

from __future__ import annotations

import json
from collections.abc import Callable
from itertools import groupby
from typing import Any

from benchmarks.workloads import NUMBERS, TEXTS, Rule

Decide = Callable[[dict[str, Any]], dict[str, Any]]


def by_attribute(rules: list[Rule]) -> dict[str, list[Rule]]:
    return {name: list(own) for name, own in groupby(rules, lambda rule: rule.attribute)}


def zen_block(kind: str, name: str, content: dict[str, Any]) -> dict[str, Any]:
    return {"id": name, "type": kind, "props": {"data": content}}


def zen_model(name: str | None, kinds: dict[str, str]) -> dict[str, Any]:
    """That of the case, or of an item. A kind that is the name of another model makes a list of those."""
    properties = [
        {"id": f"{name}-{field}", "name": field, "type": kind}
        | (
            {}
            if kind in ("number", "string", "boolean")
            else {"type": "relationship", "target": kind, "array": True}
        )
        for field, kind in kinds.items()
    ]
    scope = {"name": name} if name else {"name": "inputs", "scope": "global"}
    return zen_block("dataModel", f"model-{name}", scope | {"properties": properties})


def zen_table(fields: list[str], rows: list[list[str]]) -> dict[str, Any]:
    """The first row that matches gives the last field."""
    *inputs, output = ({"id": field, "name": field, "field": field} for field in fields)
    rules = [dict(zip(fields, row, strict=True), _id=f"{fields[-1]}-{at}") for at, row in enumerate(rows)]
    table = {"hitPolicy": "first", "inputs": inputs, "outputs": [output], "rules": rules}
    return zen_block("decisionTable", f"table-{fields[-1]}", table)


def zen_decider(blocks: list[dict[str, Any]]) -> Decide:
    """A policy given to a static loader, which ZEN compiles once."""
    import zen

    engine = zen.ZenEngine({"loader": {"type": "static", "content": {"policy": {"blocks": blocks}}}})
    return lambda record: engine.evaluate("policy", record)["result"]


def zen_policy(rules: list[Rule]) -> Decide:
    blocks = [zen_model(None, dict.fromkeys(NUMBERS, "number") | dict.fromkeys(TEXTS, "string"))]
    for attribute, own in by_attribute(rules).items():
        read = list(dict.fromkeys(name for rule in own for name, _, _ in rule.tests))
        rows = []
        for rule in own:
            cells = {
                name: f"{sign.lstrip('=')} {json.dumps(value)}".strip() for name, sign, value in rule.tests
            }
            rows.append([*(cells.get(name, "") for name in read), json.dumps(rule.value)])
        blocks.append(zen_table([*read, attribute], rows))
    return zen_decider(blocks)


def clips_rules(rules: list[Rule]) -> Decide:
    """One fact holds the record, and salience gives the order. A list stops at its first firing."""
    import clips

    def constraint(name: str, relation: str, value: float | str) -> str:
        if isinstance(value, str):
            return f'({name} {"~" if relation == "!=" else ""}"{value}")'
        return f"({name} ?{name}&:({relation} ?{name} {value}))"

    environment, conclusions = clips.Environment(), {}
    environment.define_function(conclusions.__setitem__, "conclude")
    environment.build(f"(deftemplate record {' '.join(f'(slot {name})' for name in NUMBERS + TEXTS)})")
    attributes = by_attribute(rules)
    chained = len(attributes) > 1
    for name in attributes:
        environment.build(f"(deftemplate {name} (slot {name}))")
    for position, rule in enumerate(rules):
        patterns = [f"({test[0]} {constraint(*test)})" for test in rule.tests if test[0] in attributes]
        patterns.append(
            f"(record {' '.join(constraint(*test) for test in rule.tests if test[0] not in attributes)})"
        )
        action = f'(conclude "{rule.attribute}" "{rule.value}")'
        if chained:
            patterns.append(f"(not ({rule.attribute}))")
            action += f' (assert ({rule.attribute} ({rule.attribute} "{rule.value}")))'
        environment.build(
            f"(defrule r{position} (declare (salience {-position})) {' '.join(patterns)} => {action})"
        )
    template = environment.find_template("record")

    def decide(record: dict[str, Any]) -> dict[str, Any]:
        fact = template.assert_fact(**record)
        environment.run(len(attributes))
        environment.reset() if chained else fact.retract()
        return conclusions.copy()

    return decide


def sql_case(rules: list[Rule]) -> str:
    """The `CASE` that a person would write for one attribute: it neither folds text nor minds missing values."""
    *ordinary, default = rules
    conditions = (
        " AND ".join(f"{name} {relation} {value!r}" for name, relation, value in r.tests) for r in ordinary
    )
    arms = (
        f"WHEN {condition} THEN '{rule.value}'" for condition, rule in zip(conditions, ordinary, strict=True)
    )
    return f"CASE {' '.join(arms)} ELSE '{default.value}' END"


def sql_query(rules: list[Rule], table: str) -> str:
    query, attributes = table, by_attribute(rules)
    for attribute, own in attributes.items():
        query = f"(SELECT *, {sql_case(own)} AS {attribute} FROM {query})"
    return f"SELECT {', '.join(attributes)} FROM {query}"
