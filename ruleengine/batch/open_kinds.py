"""Kinds that the rules leave open, settled once for a whole file."""

from __future__ import annotations

from dataclasses import replace

import polars as pl

from ruleengine.data.reader import Reader
from ruleengine.engine.engine import Engine
from ruleengine.language.ast import Attribute, AttributeDeclaration, RuleSet
from ruleengine.language.values import Kind


def with_open_kinds_settled(engine: Engine, reader: Reader) -> Engine:
    """The engine would choose an open kind anew for each chunk of text, so the whole file chooses here."""
    plan = engine.plan
    settled = {}
    for group in plan.open_groups:
        names = [name for name in reader.kinds if (found := plan.find(name)) and found.slot in group.slots]
        texts = [name for name in names if reader.document.schema[name] == pl.String]
        surveys = [reader.surveys[name] for name in texts]
        if not any(survey.kind is Kind.TEXT for survey in surveys):
            continue
        if any(survey.kind is Kind.BOOLEAN for survey in surveys) and Kind.BOOLEAN in group.kinds:
            kind = Kind.BOOLEAN
        elif Kind.TEXT in group.kinds:
            kind = Kind.TEXT
        else:
            # The cells that are not of the commoner kind are then named as faults.
            more_numbers = sum(survey.numbers - survey.words for survey in surveys) >= 0
            kind = Kind.NUMBER if more_numbers or Kind.DATE not in group.kinds else Kind.DATE
        settled[plan.slots[group.slots[0]].name] = kind
    if not settled:
        return engine
    engine = Engine(declaring(plan.rules, settled))
    reader.set_kinds(engine.column_kinds)
    return engine


def declaring(rules: RuleSet, kinds: dict[str, Kind]) -> RuleSet:
    declarations = [
        replace(declaration, kind=kinds.pop(declaration.attribute.name))
        if isinstance(declaration, AttributeDeclaration) and declaration.attribute.name in kinds
        else declaration
        for declaration in rules.declarations
    ]
    declarations += [AttributeDeclaration(Attribute(name), kind) for name, kind in kinds.items()]
    return RuleSet(rules.rules, tuple(declarations), rules.language)
