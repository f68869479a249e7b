"""Rules that turn probabilities into a decision, by what mistakes cost or by the recall that is wanted."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleengine.data.discretize import shortest_cut
from ruleengine.data.folds import splits, stratified_folds
from ruleengine.data.names import free_name
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, Language
from ruleengine.learn import steps
from ruleengine.learn.declarations import for_attribute, target_declaration
from ruleengine.learn.figures import recounted
from ruleengine.learn.prediction import Predictor
from ruleengine.learn.problem import Problem, class_factors
from ruleengine.plan.classes import probability_name
from ruleengine.plan.model import Attribute
from ruleengine.plan.scope import literal

Floats = NDArray[np.float64]
ByClass = float | Mapping[Any, float]
Learn = Callable[[Problem], ast.RuleSet]

_FOLDS, _FEWEST_VALIDATED_ROWS = 4, 20
# No further fold is needed once this many rows of the wanted class have been held out.
_ENOUGH_HELD_OUT_ROWS = 5000
_WORDS = {"es": ("corte", "estimado", "mayor_coste"), "en": ("cutoff", "estimate", "greatest_cost")}


@dataclass(frozen=True)
class Cutoff:
    """`costs` says what it costs to miss a row of each class.

    With `wanted`, rows of that weight in the class `label` must be found, whatever it costs.
    """

    label: int
    costs: Floats
    wanted: float | None = None

    def threshold(self, rules: ast.RuleSet, problem: Problem, learn: Learn) -> float:
        """The least probability at which `label` is concluded. `learn` made `rules` from `problem`."""
        if self.wanted is None:
            return float(f"{self.costs[1 - self.label] / self.costs.sum():.4g}")
        probabilities = self._probabilities(rules, problem, problem)
        least = self._least(probabilities, problem, self.wanted)
        # Scores on training rows are optimistic, so the share must also be found among held-out rows.
        if len(probabilities) >= _FEWEST_VALIDATED_ROWS:
            least = min(least, self._least_held_out(problem, learn, self.wanted))
        below, above = probabilities[probabilities < least], probabilities[probabilities >= least]
        return shortest_cut(float(below.max()), float(above.min())) if len(below) else 0.0

    def _least_held_out(self, problem: Problem, learn: Learn, wanted: float) -> float:
        probabilities, is_scored = np.empty(len(problem.y)), np.zeros(len(problem.y), bool)
        with steps.hushed():
            for training, held_out in splits(stratified_folds(problem.y, _FOLDS, 1)):
                seen = problem.take(training)
                probabilities[held_out] = self._probabilities(learn(seen), seen, problem.take(held_out))
                is_scored[held_out] = True
                if np.count_nonzero(problem.y[is_scored] == self.label) >= _ENOUGH_HELD_OUT_ROWS:
                    break
        scored = problem.take(is_scored)
        share = scored.class_weights()[self.label] / (problem.class_weights()[self.label] or 1.0)
        return self._least(probabilities[is_scored], scored, wanted * share)

    def _probabilities(self, rules: ast.RuleSet, seen: Problem, rows: Problem) -> Floats:
        return Predictor.of(rules, seen).probabilities(rows.table.to_polars())[:, self.label]

    def _least(self, probabilities: Floats, problem: Problem, wanted: float) -> float:
        order = np.argsort(-probabilities, kind="stable")
        found = (problem.weights * (problem.y == self.label))[order].cumsum()
        return float(probabilities[order[min(int(found.searchsorted(wanted * (1 - 1e-12))), len(order) - 1)]])


def cutoff_for(
    problem: Problem,
    rest: Problem,
    factors: Floats,
    cost: ByClass | None,
    min_recall: ByClass | None,
    caught: Floats,
) -> Cutoff:
    """Other rules have found `caught` of each class in `problem`, and left the rows of `rest`."""
    if problem.numeric:
        raise RuleError(msg("a cut-off needs classes, and {target} is a number", target=problem.target))
    if cost is not None and min_recall is not None:
        raise RuleError(msg("cost and min_recall both set the cut-off"), hint=msg("give one of the two"))
    if min_recall is None:
        costs = factors * class_factors(problem, None if cost is None else _by_class(cost, "cost", problem))
        if not costs.any():
            raise RuleError(msg("every class's cost is zero"))
        return Cutoff(problem.risk(), costs / costs[costs > 0].min())
    asked = _by_class(min_recall, "min_recall", problem)
    if len(asked) != 1 or not all(isinstance(share, Real) and 0 < share <= 1 for share in asked.values()):
        raise RuleError(
            msg("min_recall takes one share, above 0 and up to 1"), hint=msg("such as 0.8, or fraud=0.8")
        )
    name, recall = next(iter(asked.items()))
    if (label := problem.class_named(name)) is None:
        raise problem.no_such_class(name)
    # New rows will differ by chance, so the cut-off aims one standard error higher.
    aim = min(1.0, recall + math.sqrt(recall * (1 - recall) / max(1, int((rest.y == label).sum()))))
    wanted = aim * problem.class_weights()[label] - caught[label]
    return Cutoff(label, class_factors(problem, "balanced"), wanted)


def _by_class(given: ByClass, option: str, problem: Problem) -> Mapping[Any, float]:
    if isinstance(given, Mapping):
        return given
    if not isinstance(given, Real):
        raise RuleError(
            msg(
                "{option} takes a number, or a number for a class, not {given}",
                option=option,
                given=repr(given),
            )
        )
    return {problem.classes[problem.risk()].value: given}


def _as_estimate(problem: Problem, language: Language) -> Problem:
    """The problem under another name, which leaves the target's own to the rules that decide."""
    return replace(problem, target=free_name(f"{problem.target}_{_WORDS[language][1]}", problem.table.names))


def probability_of(problem: Problem, label: int) -> ast.Attribute:
    """The attribute that states a class's probability."""
    value = problem.classes[label]
    target = Attribute(problem.target, 0, kind=Kind.DATE if isinstance(value, ast.Date) else None)
    return ast.Attribute(probability_name(target, literal(value)))


def cutoff_rule(test: ast.Condition, problem: Problem, label: int, language: Language) -> ast.Rule:
    return replace(problem.rule([test], label), name=_WORDS[language][0])


def with_cutoff(learn: Learn, problem: Problem, cutoff: Cutoff, language: Language) -> ast.RuleSet:
    """Learned rules that conclude an estimate, then its probabilities, and the rules that decide on them."""
    estimate = _as_estimate(problem, language)
    estimating, estimated = learn(estimate), ast.Attribute(estimate.target)
    labels = [cutoff.label] if len(problem.classes) == 2 else range(len(problem.classes))

    def is_estimated(label: int) -> ast.Compare:
        value = problem.classes[label]
        return ast.Compare(estimated, "is" if isinstance(value, ast.Text | ast.Boolean) else "=", value)

    stated = [
        always(probability_of(problem, label), ast.Call("probability", (is_estimated(label),)))
        for label in labels
    ]
    if len(problem.classes) == 2 or cutoff.wanted is not None:
        least = ast.Number(cutoff.threshold(estimating, estimate, learn))
        test = ast.Compare(probability_of(problem, cutoff.label), ">=", least)
        others = [label for label in np.argsort(problem.class_weights()).tolist() if label != cutoff.label]
        deciding = [cutoff_rule(test, problem, cutoff.label, language)]
        deciding += [problem.rule([is_estimated(label)], label) for label in others[:-1]]
        deciding.append(problem.rule((), others[-1]))
    else:
        greatest = ast.Attribute(free_name(_WORDS[language][2], problem.table.names))
        costs = [
            ast.Arithmetic((ast.Number(float(f"{cost:.4g}")), probability_of(problem, label)), ("*",))
            for label, cost in enumerate(cutoff.costs)
        ]
        at_stake = [ast.Attribute(f"{greatest.name}_{label + 1}") for label in labels]
        stated += [*map(always, at_stake, costs), always(greatest, ast.Call("max", tuple(at_stake)))]
        deciding = [
            problem.rule([ast.Compare(at_stake[label], ">=", greatest)], label) for label in labels[:-1]
        ]
        deciding.append(problem.rule((), labels[-1]))
    worked_out = (estimated, *(rule.conclusions[0].attribute for rule in stated))
    declarations = (
        *for_attribute(estimating.declarations, estimate.target),
        *target_declaration(problem),
        ast.RoleDeclaration(ast.Role.CALCULATED, worked_out),
    )
    return recounted(ast.RuleSet((*estimating.rules, *stated, *deciding), declarations, language), problem)


def always(attribute: ast.Attribute, value: ast.Expression) -> ast.Rule:
    return ast.Rule(None, (ast.Conclusion(attribute, value, "="),))
