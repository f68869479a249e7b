"""Decides facts typed as `name=value`, without importing a data frame library."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ruleengine.batch.columns import FIRED, MISSING, REASONS, result_columns
from ruleengine.engine.engine import Engine
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, plain_number
from ruleengine.language.values import shown as shown_as
from ruleengine.plan.classes import probability_name, with_classes
from ruleengine.plan.model import Given
from ruleengine.plan.outcomes import outcomes
from ruleengine.structs import dataclass

_PLAIN_NUMBER = r"[+-]?(0|[1-9][0-9]{0,14})(\.[0-9]+)?$"


@dataclass(frozen=True)
class DecidedRecord:
    row: dict[str, object]
    # The columns that hold the user's own text.
    verbatim: list[str]
    notes: list[str]


def decide_record(
    engine: Engine,
    facts: Mapping[str, object],
    written: Mapping[str, str] | None,
    details: bool = False,
    probabilities: bool = False,
    reasons: bool = False,
) -> DecidedRecord:
    """One row as a file would get it. It shows the facts as `written`, or else with numbers as numbers."""
    result = engine.run(facts)
    undecided = result.undecided
    added: dict[str, object] = {}
    final = result.facts
    for attribute in outcomes(engine.plan):
        stands = attribute.given is Given.STANDS and attribute.name not in undecided
        added[attribute.name] = (final if stands else result.conclusions).get(attribute.name)
    for attribute in map(result.run.core.concluded, with_classes(engine.plan, probabilities)):
        for each, probability in (
            result.run.core.probabilities(attribute).items() if not attribute.owner else ()
        ):
            added[probability_name(attribute, each)] = shown_as(
                Kind.NUMBER, result.run.case.value(probability)
            )
    if details:
        added[FIRED] = result.fired
    if reasons:
        from ruleengine.engine.explain.grounds import grounds

        texts = grounds(engine.plan)
        added[REASONS] = list(
            dict.fromkeys(filter(None, (texts[each.rule] for each in result.fired_branches)))
        )
    if details or undecided:
        added[MISSING] = list(dict.fromkeys(need for reason in undecided.values() for need in reason))
    shown = written or _with_numbers(engine, facts)
    columns = result_columns(engine.plan, list(shown), list(added))
    row = {columns.given[name]: value for name, value in shown.items()}
    filled = {
        name: added[attribute]
        for name, attribute in columns.observed.items()
        if facts[name] is None or attribute in columns.updated
    }
    for key, name in columns.holding:
        from ruleengine.batch.joining import Joiner

        filled[key] = Joiner(engine.plan).cell(key, filled.get(key, facts[key]), name, added[name])
    row |= filled | {name: added[name] for name in columns.added}
    notes = [
        msg("{name} is undecided: {reason}", name=name, reason=str(reason))
        for name, reason in undecided.items()
    ]
    return DecidedRecord(row, [name for name in columns.given.values() if name not in filled], notes)


def _with_numbers(engine: Engine, facts: Mapping[str, object]) -> Mapping[str, object]:
    shown = dict(facts)
    for name, kind in engine.column_kinds(facts).items():
        text = facts[name]
        if kind in (Kind.NUMBER, None) and isinstance(text, str) and re.match(_PLAIN_NUMBER, text):
            number = plain_number(float(text))
            # Where no rule says that it is a number, `1.10` may be a code.
            shown[name] = number if kind or str(number) == text else text
    return shown
