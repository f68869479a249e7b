"""From a problem to a fit, and from the fit to a ruleset."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

from ruleengine.data.names import free_name
from ruleengine.language import ast
from ruleengine.learn.figures import number_figures, strategy_of
from ruleengine.learn.formulas import Formula, clamped, rounding_tolerance, with_few_digits
from ruleengine.learn.problem import Problem
from ruleengine.learn.regression.fit import Fit
from ruleengine.learn.regression.search import Search
from ruleengine.learn.regression.space import Body, Space, Test

USUAL_MOST_RULES = 60
USUAL_MOST_TESTS = 4
USUAL_MOST_TERMS = 6


def regression_rules(
    problem: Problem, most_rules: int | None, most_tests: int | None, monotone: Mapping[str, int], seed: int
) -> ast.RuleSet:
    """A formula that always counts, rules that add to it, and a last rule that holds the sum in range."""
    space = Space(problem, monotone)
    # Rules that are limited in number may be a little longer.
    search = Search(
        space,
        most_tests or USUAL_MOST_TESTS + bool(most_rules),
        USUAL_MOST_TERMS + 2 * bool(most_rules),
        seed,
    )
    fit = search.run(max(0, (most_rules or USUAL_MOST_RULES) - 2))
    formulas = _formulas(fit)
    names = [column.name for column in space.columns]
    total = float(problem.weights.sum())

    def rule(key: int, value: ast.Expression) -> ast.Rule:
        body, rows, _ = fit.rules[key]
        figures = number_figures(float(problem.weights.take(rows).sum()), total)
        return problem.rule(_conditions(body, problem), value, figures)

    if len(formulas) == 1:
        return ast.RuleSet((rule(0, formulas[0].within(names, problem.y)),))
    rules = [rule(key, formula.expression(names)) for key, formula in formulas.items()]
    rules.append(
        problem.rule((), clamped(ast.Attribute(problem.target), problem.y), number_figures(total, total))
    )
    return ast.RuleSet(
        tuple(replace(rule, default=False) for rule in rules),
        (ast.StrategyDeclaration(ast.Strategy.SUM), _calculated(problem.target)),
    )


def _formulas(fit: Fit) -> dict[int, Formula]:
    """Each rule's formula in the table's own units, the rules that explain most first."""
    space, places = fit.space, fit.places()
    error = math.sqrt(fit.noise) * space.target_scale
    tolerance = rounding_tolerance(error, math.hypot(space.target_mean, space.target_scale))
    formulas = {}
    for key in sorted(places, key=lambda key: -fit.rule_gain(key) if key else -math.inf):
        constant, *others = places[key]
        intercept = fit.coefficients.item(constant) * space.target_scale + space.target_mean * (not key)
        columns, slopes, spreads = [], [], []
        for place in others:
            term = fit.terms[place]
            scale = space.scales[term.input]
            columns.append(space.column_of[term.input])
            slopes.append(fit.coefficients.item(place) * space.target_scale / scale)
            spreads.append((space.means[term.input] + term.centre * scale, math.sqrt(term.variance) * scale))
            intercept -= slopes[-1] * spreads[-1][0]
        formula = with_few_digits(Formula(tuple(columns), tuple(slopes), intercept, 0.0), spreads, tolerance)
        if formula.terms or formula.intercept or not key:
            formulas[key] = formula
    return formulas


def _conditions(body: Body, problem: Problem) -> list[ast.Condition]:
    return [_condition(test, problem) for test in sorted(body, key=lambda test: (test.column, -test.side))]


def _condition(test: Test, problem: Problem) -> ast.Condition:
    write = problem.conditions
    if test.gap:
        return write.missing(test.column)
    if not test.codes:
        return write.interval(test.column, test.low, test.high)
    others = sorted(set(range(len(problem.table.columns[test.column].categories))).difference(test.codes))
    if not others:
        return write.missing(test.column, negated=True)
    is_shorter = len(others) < len(test.codes)
    return write.one_of(test.column, others if is_shorter else test.codes, negated=is_shorter)


def as_default(learned: ast.RuleSet, problem: Problem) -> ast.RuleSet:
    """Rules that add up, moved to an attribute of their own, so that other rules for the target can win."""
    if strategy_of(learned, problem.target) is not ast.Strategy.SUM:
        return learned
    suffix = "estimado" if learned.language == "es" else "estimate"
    total = ast.Attribute(free_name(f"{problem.target}_{suffix}", problem.table.names))
    *adding, last = learned.rules
    rules = [replace(rule, conclusions=(replace(rule.conclusions[0], attribute=total),)) for rule in adding]
    rules.append(problem.rule((), clamped(total, problem.y), last.figures))
    of_the_sum = (ast.StrategyDeclaration(ast.Strategy.SUM), _calculated(problem.target))
    declarations = (
        ast.StrategyDeclaration(ast.Strategy.SUM, (total,)),
        *(entry for entry in learned.declarations if entry not in of_the_sum),
    )
    return replace(learned, rules=tuple(rules), declarations=declarations)


def _calculated(target: str) -> ast.RoleDeclaration:
    """The last rule reads the target, so a column of labels would otherwise be checked against it."""
    return ast.RoleDeclaration(ast.Role.CALCULATED, (ast.Attribute(target),))
