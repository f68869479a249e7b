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


def zen_policy(rules: list[Rule]) -> Decide:
    """A policy given to a static loader, which ZEN compiles once."""
    import zen

    def block(kind: str, name: str, content: dict[str, Any]) -> dict[str, Any]:
        return {"id": name, "type": kind, "props": {"data": content}}

    properties = [
        {"id": n, "name": n, "type": "number" if n in NUMBERS else "string"} for n in NUMBERS + TEXTS
    ]
    blocks = [block("dataModel", "model", {"name": "inputs", "scope": "global", "properties": properties})]
    for attribute, own in by_attribute(rules).items():
        read = list(dict.fromkeys(name for rule in own for name, _, _ in rule.tests))
        rows = [
            dict.fromkeys(read, "")
            | {
                name: f"{relation.lstrip('=')} {json.dumps(value)}".strip()
                for name, relation, value in rule.tests
            }
            | {"_id": f"{attribute}-{position}", attribute: json.dumps(rule.value)}
            for position, rule in enumerate(own)
        ]
        inputs, outputs = ([{"id": n, "name": n, "field": n} for n in names] for names in (read, [attribute]))
        table = {"hitPolicy": "first", "inputs": inputs, "outputs": outputs, "rules": rows}
        blocks.append(block("decisionTable", f"table-{attribute}", table))
    engine = zen.ZenEngine({"loader": {"type": "static", "content": {"policy": {"blocks": blocks}}}})
    return lambda record: engine.evaluate("policy", record)["result"]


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
