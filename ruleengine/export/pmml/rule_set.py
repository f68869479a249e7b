"""One attribute's rules as a PMML RuleSet."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from ruleengine.export.formulas.conditions import Conditions
from ruleengine.export.formulas.steps import Outcome, constant_of
from ruleengine.export.markup import element, escaped
from ruleengine.export.pmml.expressions import OPERATORS, TYPES, spelled
from ruleengine.language.ast import Strategy
from ruleengine.language.values import Kind
from ruleengine.plan import model
from ruleengine.plan.model import Branch, Empty, Given, Step
from ruleengine.plan.strategies import STRATEGIES

TRUE = "<True/>"
_FIELD = re.compile(r'<FieldRef (field="[^"]*")/>')


def fits_a_rule_set(step: Step) -> bool:
    attribute = step.attribute
    return (
        not (step.updates or attribute.is_list or attribute.given is Given.STANDS)
        and attribute.kind is not Kind.DATE
        and step.strategy is not Strategy.SUM
        and all(constant_of(branch) is not None for branch in step.branches)
    )


def rule_set(rules: Sequence[str], default: str | None, confidence: float = 1.0) -> list[str]:
    """`default` is escaped."""
    otherwise = "" if default is None else f' defaultScore="{default}" defaultConfidence="{confidence!r}"'
    return element(f"RuleSet{otherwise}", ['<RuleSelectionMethod criterion="firstHit"/>', *rules])


def _confidence(branch: Branch) -> float:
    confidence = float(branch.figure("confidence", 1.0))
    return confidence if 0 <= confidence <= 1 else 1.0


def _compound(word: str, parts: Sequence[str]) -> str:
    if len(parts) < 2:
        return parts[0] if parts else TRUE
    return f'<CompoundPredicate booleanOperator="{word}">{"".join(parts)}</CompoundPredicate>'


class Predicates:
    """A test on a missing value is unknown to PMML, and no rule fires through one, as in the engine."""

    def __init__(self, conditions: Conditions) -> None:
        self._conditions, self._syntax = conditions, conditions.syntax
        self._tests: dict[model.Test, str] = {}
        self._fields: dict[str, str] = {}

    def rule_set(self, step: Step, outcome: Outcome) -> list[str]:
        kind, rules = step.attribute.kind or Kind.TEXT, []
        for branch in step.ordinary:
            score = self._score(branch)
            predicate = self._predicate(branch.condition, branch)
            if STRATEGIES[step.strategy].pools:
                # PMML's own ways to combine rules round sums and break ties otherwise.
                predicate = _compound("and", [self._simple(outcome.slot.value, kind, "=", score), predicate])
            figures = ""
            if branch.source.figures:
                weight = f' weight="{branch.weight!r}"' * (
                    math.isfinite(branch.weight) and branch.weight != _confidence(branch)
                )
                figures = f' confidence="{_confidence(branch)!r}"{weight}'
            rules.append(
                f'<SimpleRule id="{escaped(branch.name)}" score="{score}"{figures}>{predicate}</SimpleRule>'
            )
        if step.defaults:
            return rule_set(rules, self._score(step.defaults[0]), _confidence(step.defaults[0]))
        return rule_set(rules, "false" if step.attribute.empty is Empty.FALSE else None)

    def answers(self, step: Step, outcome: Outcome, valid: str) -> str:
        """When the attribute is not null."""
        syntax = self._syntax
        decided = syntax.all(valid, syntax.negation(outcome.slot.undecided))
        if outcome.total:
            return self.of_formula(decided)
        if decided == syntax.true:
            return _compound("or", [self._predicate(branch.condition, branch) for branch in step.ordinary])
        return self.of_formula(syntax.all(valid, syntax.negation(syntax.missing(outcome.slot.value))))

    def of_formula(self, formula: str) -> str:
        return TRUE if formula == self._syntax.true else self._simple(formula, Kind.BOOLEAN, "=", "true")

    def _score(self, branch: Branch) -> str:
        assert isinstance(branch.value, model.Constant)
        return escaped(spelled(branch.value.value, branch.kind))

    def _field(self, formula: str, kind: Kind) -> str:
        if formula not in self._fields:
            found = _FIELD.fullmatch(formula)
            if found is None:
                name = self._syntax.fresh("_test")
                self._syntax.definitions[name] = formula, kind
            self._fields[formula] = found[1] if found else f'field="{name}"'
        return self._fields[formula]

    def _simple(self, formula: str, kind: Kind, relation: str, value: str) -> str:
        return f'<SimplePredicate {self._field(formula, kind)} operator="{OPERATORS[relation]}" value="{value}"/>'

    def _predicate(self, condition: model.Condition, branch: Branch) -> str:
        if isinstance(condition, model.All | model.AnyOf):
            word = "and" if isinstance(condition, model.All) else "or"
            return _compound(word, [self._predicate(part, branch) for part in condition.parts])
        found = self._tests.get(condition)
        if found is None:
            found = self._short(condition) or self.of_formula(
                self._conditions.verdict(condition, branch).holds
            )
            self._tests[condition] = found
        return found

    def _short(self, test: model.Test) -> str | None:
        slots = self._conditions.slots
        if isinstance(test, model.Compare):
            found = model.threshold(test)
            return found and self._simple(
                slots[found[0]].value, test.kind, test.relation, spelled(found[1], test.kind)
            )
        slot, kind = slots[test.slot], self._conditions.plan.slots[test.slot].kind or Kind.TEXT
        if isinstance(test, model.Contains) or slot.members is not None:
            return None
        if isinstance(test, model.Known):
            word = "isMissing" if test.negated else "isNotMissing"
            return (
                f'<SimplePredicate {self._field(slot.value, kind)} operator="{word}"/>'
                if slot.undecided == self._syntax.false
                else None
            )
        values = [spelled(value, kind) for value in test.values]
        if (
            len(values) > 1
            and kind is Kind.TEXT
            and all(re.fullmatch(r"[\w .-]+", value) for value in values)
        ):
            array = " ".join(f'"{value}"' for value in values)
            opening = (
                f'{self._field(slot.value, kind)} booleanOperator="{"isNotIn" if test.negated else "isIn"}"'
            )
            return f'<SimpleSetPredicate {opening}><Array type="{TYPES[kind]}">{array}</Array></SimpleSetPredicate>'
        tests = [
            self._simple(slot.value, kind, "!=" if test.negated else "=", escaped(value)) for value in values
        ]
        return _compound("and" if test.negated else "or", tests)
