"""One attribute's rules as a PMML RuleSet."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache

from ruleengine.core import make, nodes
from ruleengine.core.steps import SettledStep
from ruleengine.export.formulas.translation import Translation
from ruleengine.export.markup import Lines, element, escaped
from ruleengine.export.pmml.expressions import OPERATORS, spelled
from ruleengine.language.values import Kind
from ruleengine.plan.model import Branch


def fits_a_rule_set(settled: SettledStep) -> bool:
    """Whether one of its rules wins, with a constant."""
    constants = all(isinstance(each.value, nodes.Constant) for each in settled.contenders)
    kind = settled.step.attribute.kind
    return constants and not settled.updates and settled.choice.winner is not None and kind is not Kind.DATE


def rule_set(rules: Sequence[str], default: str | None, confidence: float = 1.0) -> Lines:
    otherwise = "" if default is None else f' defaultScore="{default}" defaultConfidence="{confidence!r}"'
    return element(f"RuleSet{otherwise}", ['<RuleSelectionMethod criterion="firstHit"/>', *rules])


def _confidence(branch: Branch) -> float:
    confidence = float(branch.figure("confidence", 1.0))
    return confidence if 0 <= confidence <= 1 else 1.0


class Predicates:
    """A test on a missing value is unknown to PMML, and no rule fires through one, as in the engine."""

    def __init__(self, formulas: Translation) -> None:
        self._formulas, self.of = formulas, cache(self._predicate)

    def rule_set(self, settled: SettledStep, otherwise: str | None) -> Lines:
        rules: list[str] = []
        choice = settled.choice
        for each in settled.contenders:
            assert isinstance(each.value, nodes.Constant)
            branch, score = each.branch, spelled(each.value.value, each.value.kind)
            if branch.source.default:
                return rule_set(rules, score, _confidence(branch))
            # PMML's own ways to combine rules round sums and break ties otherwise.
            chosen = (
                nodes.TRUE
                if choice.winner is settled.contest.first_holding
                else make.same(choice.offered, each.value)
            )
            figures = f' confidence="{_confidence(branch)!r}"' * bool(branch.source.figures)
            figures += f' weight="{branch.weight!r}"' * (branch.weight != _confidence(branch))
            predicate = self.of(make.all_of(chosen, each.holds))
            rules.append(
                f'<SimpleRule id="{escaped(branch.name)}" score="{score}"{figures}>{predicate}</SimpleRule>'
            )
        return rule_set(rules, otherwise)

    def of_formula(self, formula: str, kind: Kind | None, test: str) -> str:
        return f"<SimplePredicate {self._field(formula, kind)} {test}/>"

    def _field(self, formula: str, kind: Kind | None) -> str:
        syntax = self._formulas.syntax
        return syntax.define("test", formula, kind or Kind.TEXT).removeprefix("<FieldRef ").removesuffix("/>")

    def _predicate(self, node: nodes.Condition) -> str:
        value = self._formulas.value
        match node:
            case nodes.Truth():
                return f"<{node.value}/>"
            case nodes.All() | nodes.AnyOf():
                word = "and" if isinstance(node, nodes.All) else "or"
                return f'<CompoundPredicate booleanOperator="{word}">{"".join(map(self.of, node.parts))}</CompoundPredicate>'
            case nodes.Compare(subject, relation, nodes.Constant(bound)):
                return self.of_formula(
                    value(subject),
                    subject.kind,
                    f'operator="{OPERATORS[relation]}" value="{spelled(bound, subject.kind)}"',
                )
            case nodes.Among(subject, values, negated):
                if values[1:] and all(
                    isinstance(each, str) and re.fullmatch(r"[\w .-]+", each) for each in values
                ):
                    array = " ".join(f'"{each}"' for each in values)
                    opening = (
                        f'{self._field(value(subject), Kind.TEXT)} booleanOperator="is{"Not" * negated}In"'
                    )
                    return f'<SimpleSetPredicate {opening}><Array type="string">{array}</Array></SimpleSetPredicate>'
                tests = (
                    nodes.Compare(subject, "!=" if negated else "=", make.constant(each, subject.kind))
                    for each in values
                )
                return self.of((make.all_of if negated else make.any_of)(*tests))
            case nodes.Missing(subject) | nodes.Not(nodes.Missing(subject)):
                return self.of_formula(
                    value(subject),
                    Kind.TEXT if subject.is_list else subject.kind,
                    f'operator="is{"Not" * isinstance(node, nodes.Not)}Missing"',
                )
        return self.of_formula(self._formulas.condition(node), Kind.BOOLEAN, 'operator="equal" value="true"')
