"""New weights for votes, and new points for a scorecard's bands, given the rows where each rule holds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import fold
from ruleengine.learn.auto.grid import Floats, Mask
from ruleengine.learn.auto.logistic import INTERCEPT_RIDGE, Fitter, Outcomes
from ruleengine.learn.auto.odds import Odds
from ruleengine.learn.figures import concluded_classes, conclusion_of
from ruleengine.learn.problem import Problem
from ruleengine.learn.scorecard import band_figures
from ruleengine.plan.scope import attributes_in

_SWEEPS = 8
# An input of a scorecard's fit: the rules whose points it adds to, and the sign that its weight may have.
_Step = tuple[list[int], int]


def with_weights(rules: ast.RuleSet, held: Mapping[int, Mask], problem: Problem) -> ast.RuleSet:
    """The votes with refitted weights. One whose weight would change sign gets 0, so monotone votes stay monotone."""
    classes, renewed = concluded_classes(rules, problem), list(rules.rules)
    if stray := [at for at in held if classes[at] < 0]:
        value = getattr(conclusion_of(rules.rules[stray[0]], problem.target), "value", None)
        raise problem.no_such_class(getattr(value, "value", "that is worked out"), msg(" in this table"))
    binary = len(problem.classes) == 2
    # Of two classes, a vote for one is a vote against the other.
    signs = {at: -1 if binary and classes[at] == 0 else 1 for at in held}
    free = [at for at in held if binary and rules.rules[at].condition is None][-1:]
    weights = _fitted(
        problem,
        held,
        {at: 1 if binary else classes[at] for at in held},
        signs | dict.fromkeys(free, 0),
        {at for at in held if rules.rules[at].condition is None},
    )
    for at, weight in weights.items():
        rule = renewed[at]
        if weight * signs[at] < 0:
            rule = _concluding(rule, problem, problem.classes[1 - classes[at]])
        figures = dict(rule.figures)
        figures = {"weight": 0.0, **figures} | {"weight": round(abs(weight), 2)}
        renewed[at] = replace(rule, figures=tuple(figures.items()))
    return replace(rules, rules=tuple(renewed))


def with_points(
    rules: ast.RuleSet,
    held: Mapping[int, Mask],
    problem: Problem,
    risk: int,
    at_zero: float,
    per_point: float,
) -> ast.RuleSet:
    """The log-odds of the class `risk` are `at_zero` with no points, and change by `per_point` with each."""
    points = {at: _points_of(rules.rules[at], problem.target) for at in held}
    groups: dict[frozenset[str], list[int]] = defaultdict(list)
    for at in held:
        groups[frozenset(fold(each.name) for each in attributes_in(rules.rules[at].condition))].append(at)
    if not (bases := groups.pop(frozenset(), [])):
        raise RuleError(
            msg("no rule always gives {target}", target=problem.target),
            hint=msg("add one with SIEMPRE, for the base points"),
        )
    banded = [own for own in groups.values() if (np.sum([held[at] for at in own], axis=0) == 1).all()]
    steps: list[_Step] = [(bases[:1], 0)]
    for own in groups.values():
        risks = {at: points[at] * per_point for at in own}
        steps += _steps(rules, risks, problem) if own in banded else [([at], 0) for at in own]
    inputs = {place: np.any([held[at] for at in own], axis=0) for place, (own, _) in enumerate(steps)}
    signs = {place: sign for place, (_, sign) in enumerate(steps)}
    fitted = dict.fromkeys(held, 0.0)
    for place, weight in _fitted(problem, inputs, dict.fromkeys(inputs, risk), signs, {0}).items():
        for at in steps[place][0]:
            fitted[at] += weight / per_point
    base = fitted[bases[0]] - at_zero / per_point - sum(points[at] for at in bases[1:])
    renewed = list(rules.rules)
    for own in groups.values():
        # An attribute's worst band gets 0 points. Rules that are no bands also give 0 where none holds.
        least = min(round(fitted[at]) for at in own) if own in banded else 0
        base += least
        whole = {at: round(fitted[at]) - least for at in own}
        best = min([0, *whole.values()], key=lambda worth: worth * per_point)
        reasons = next((found for at in own if (found := _others(rules.rules[at], problem.target))), ())
        for at, worth in whole.items():
            rule = _with_reasons(
                _concluding(renewed[at], problem, ast.Number(float(worth))),
                problem,
                reasons,
                abs(best - worth),
            )
            figures = dict(rule.figures) | dict(band_figures(held[at], problem, risk, rules.language))
            renewed[at] = replace(rule, figures=tuple(figures.items()))
    renewed[bases[0]] = _concluding(renewed[bases[0]], problem, ast.Number(float(round(base))))
    return replace(rules, rules=tuple(renewed))


def _points_of(rule: ast.Rule, target: str) -> float:
    value = getattr(conclusion_of(rule, target), "value", None)
    if not isinstance(value, ast.Number):
        raise RuleError(msg("only plain numbers of {target} can be fitted", target=target), place=rule.place)
    return value.value


def _steps(rules: ast.RuleSet, risks: Mapping[int, float], problem: Problem) -> list[_Step]:
    """One attribute's bands as steps from each to the next. On a number whose risk only rose or fell, it goes on so."""
    bands = [at for at in risks if not isinstance(rules.rules[at].condition, ast.Unknown)]
    gaps: list[_Step] = [([at], 0) for at in risks if at not in bands]
    rises = set(np.sign(np.diff([risks[at] for at in bands])).tolist()) - {0}
    sign = int(rises.pop()) if len(rises) == 1 and _is_on_numbers(rules.rules[bands[0]], problem) else 0
    return [(bands[place:], sign) for place in range(1, len(bands))] + gaps


def _with_reasons(rule: ast.Rule, problem: Problem, usual: tuple[ast.Conclusion, ...], lost: int) -> ast.Rule:
    """A band gives its reason, or its attribute's `usual` one, only if it loses points; those are its priority."""
    if not usual:
        return rule
    reasons = _others(rule, problem.target)
    points = tuple(each for each in rule.conclusions if each not in reasons)
    return replace(rule, conclusions=points + (reasons or usual) * bool(lost), priority=lost)


def _fitted(
    problem: Problem,
    inputs: Mapping[int, Mask],
    labels: Mapping[int, int],
    signs: Mapping[int, int],
    intercepts: set[int],
) -> dict[int, float]:
    """The weight that each input adds to its class's log-odds, under the penalty that AutoRules uses."""
    odds, weights = Odds(problem), dict.fromkeys(inputs, 0.0)
    fit = Fitter(20 * _SWEEPS * len(inputs) * len(problem.y))
    by_class: dict[int, list[int]] = defaultdict(list)
    for key, label in labels.items():
        by_class[label].append(key)
    for _ in range(_SWEEPS):
        ridge = odds.final_ridge(odds.noise(len(inputs)))
        for label, keys in by_class.items():
            outcomes = Outcomes(problem.y == label, odds.weights, odds.offsets(label))
            ridges: Floats = np.array([INTERCEPT_RIDGE if key in intercepts else ridge for key in keys])
            start, own = np.array([weights[key] for key in keys]), np.array([inputs[key] for key in keys])
            kept, found = fit(own, outcomes, ridges, start, [signs[key] for key in keys])
            weights |= dict.fromkeys(keys, 0.0) | dict(
                zip((keys[n] for n in kept), found.weights.tolist(), strict=True)
            )
            odds.count(label, found.scores)
    return weights


def _is_on_numbers(rule: ast.Rule, problem: Problem) -> bool:
    nominal = {fold(column.name) for column in problem.table.columns if column.nominal}
    return not any(fold(each.name) in nominal for each in attributes_in(rule.condition))


def _others(rule: ast.Rule, target: str) -> tuple[ast.Conclusion, ...]:
    own = conclusion_of(rule, target)
    return tuple(each for each in rule.conclusions if each is not own)


def _concluding(rule: ast.Rule, problem: Problem, value: ast.Value) -> ast.Rule:
    own = conclusion_of(rule, problem.target)
    assert own
    changed = replace(own, value=value, operator="=" if isinstance(value, ast.Number | ast.Date) else "is")
    return replace(rule, conclusions=tuple(changed if each is own else each for each in rule.conclusions))
