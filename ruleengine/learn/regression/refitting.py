"""New coefficients for rules that conclude a number, whose conditions and terms stay as they are."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ruleengine.engine.engine import Engine
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import fold
from ruleengine.learn.figures import conclusion_of, recounted, strategy_of
from ruleengine.learn.formulas import clamped, linear, rounding_tolerance, shortest_near
from ruleengine.learn.problem import Problem
from ruleengine.learn.regression.fit import ridge_rows
from ruleengine.learn.regression.kernels import Floats
from ruleengine.plan.scope import attributes_in

_ROWS_AT_ONCE = 5000


class _Column(NamedTuple):
    """A factor less its mean, or the constant 1, on the rows of one rule.

    `sign` is the one that its coefficient must have: 0 if either will do, None if neither will.
    """

    rule: int
    factor: ast.Expression | None
    centre: float
    deviation: float
    sign: int | None


def refit_numbers(rules: ast.RuleSet, problem: Problem) -> ast.RuleSet:
    """Rules that add up are fitted together, and others each on the rows that it decides.

    Rules that meet no row keep their numbers, and so do the author's own in front of learned ones.
    """
    fixed = _kept(rules, problem.target)
    fitted = _fitted_attribute(rules, problem.target)
    adds = strategy_of(rules, fitted) is ast.Strategy.SUM
    own = {at: rule for at, rule in enumerate(rules.rules) if _value_for(rule, fitted) and at not in fixed}
    updates = {at for at, rule in own.items() if _reads(rule, fitted)}
    if any(not _is_range(own[at], fitted) for at in updates):
        raise RuleError(
            msg(
                "some rule changes {fitted} after the others, so their numbers cannot be fitted",
                fitted=fitted,
            ),
            hint=msg("conclude the adjusted figure under another name"),
        )
    factors = {
        at: list(dict.fromkeys(factor for _, factor in _terms(_value_for(rule, fitted))))
        for at, rule in own.items()
        if at not in updates
    }
    monotone = _monotone_in([own[at] for at in factors], fitted) if adds or len(own) == 1 else {}
    values, rows = _run(rules, problem, fitted, factors, adds)
    fit = _Refit(problem, values, rows)
    renewed: dict[int, ast.Expression] = {}
    reached = [at for at in factors if rows[at].any()]
    for group in [reached] if adds else [[at] for at in reached]:
        renewed |= fit.formulas(
            [column for at in group for column in fit.columns(at, own[at], factors[at], monotone)]
        )
    changed = []
    for at, rule in enumerate(rules.rules):
        if at in renewed:
            was_held = _unclamped(_value_for(rule, fitted)) is not None
            rule = _concluding(rule, fitted, clamped(renewed[at], problem.y) if was_held else renewed[at])
        elif at not in fixed and _is_range(rule, fitted):
            rule = _concluding(rule, problem.target, clamped(ast.Attribute(fitted), problem.y))
        changed.append(rule)
    rules = replace(rules, rules=tuple(changed))
    if fitted != problem.target and reached:
        rest = problem.take(np.any([rows[at] for at in reached], axis=0))
        rules = recounted(rules, replace(rest, target=fitted))
    return recounted(rules, problem, left_alone=fixed)


def _kept(rules: ast.RuleSet, target: str) -> set[int]:
    """The author's rules, which have no figures, in a list that also has learned ones."""
    own = {at for at, rule in enumerate(rules.rules) if _value_for(rule, target)}
    written = {at for at in own if "coverage" not in dict(rules.rules[at].figures)}
    return set() if written == own or strategy_of(rules, target) is ast.Strategy.SUM else written


class _Refit:
    def __init__(
        self, problem: Problem, values: Mapping[ast.Expression, Floats], rows: Mapping[int, NDArray[np.bool_]]
    ) -> None:
        self._values, self._rows, self._weights = values, rows, problem.weights_as_rows()
        self._y = problem.y

    def columns(
        self, at: int, rule: ast.Rule, factors: Sequence[ast.Expression], monotone: Mapping[str, int | None]
    ) -> Iterator[_Column]:
        yield _Column(at, None, 0.0, 1.0, _direction(rule.condition, monotone))
        weights = self._weights[self._rows[at]]
        for factor in factors:
            cells = self._values[factor][self._rows[at]]
            if np.ptp(cells):
                centre = float(np.average(cells, weights=weights))
                deviation = math.sqrt(np.average((cells - centre) ** 2, weights=weights))
                yield _Column(at, factor, centre, deviation, _sign_of(factor, monotone))

    def formulas(self, columns: list[_Column]) -> dict[int, ast.Expression]:
        """Least squares under the ridge that learning uses, without any term that takes the wrong sign."""
        rows = np.flatnonzero(np.any([self._rows[column.rule] for column in columns], axis=0))
        products = sum(
            self._products(columns, part) for part in np.array_split(rows, 1 + len(rows) // _ROWS_AT_ONCE)
        )
        assert isinstance(products, np.ndarray)
        gram, moments, total = products[:-1, :-1], products[:-1, -1], float(self._weights[rows].sum())
        y, weights = self._y[rows], self._weights[rows]
        variance = float(np.average((y - np.average(y, weights=weights)) ** 2, weights=weights))
        held_back = np.array([not self._rows[column.rule][rows].all() for column in columns])
        signs = np.array([column.sign or 0 for column in columns])
        kept = np.array([column.sign is not None for column in columns])
        unexplained, slopes = 0.0, np.zeros(len(columns))
        for _ in range(2):
            ridged = gram + np.diag(ridge_rows(total) * unexplained * held_back)
            while True:
                slopes[:] = 0.0
                slopes[kept] = np.linalg.lstsq(ridged[np.ix_(kept, kept)], moments[kept], rcond=1e-12)[0]
                if (signs * slopes).min() >= 0:
                    break
                kept[(signs * slopes).argmin()] = False
            noise = max(0.0, float(products[-1, -1] - 2 * slopes @ moments + slopes @ gram @ slopes) / total)
            unexplained = min(1.0, noise / variance) if variance else 0.0
        tolerance = rounding_tolerance(math.sqrt(max(noise, 1e-12 * variance)), float(np.abs(y).max()))
        intercepts: dict[int, float] = {}
        terms: dict[int, list[tuple[float, ast.Expression]]] = {}
        for column, scaled in zip(columns, slopes.tolist(), strict=True):
            if column.factor is None:
                intercepts[column.rule], terms[column.rule] = scaled, []
            elif slope := shortest_near(scaled / column.deviation, tolerance / column.deviation):
                intercepts[column.rule] -= slope * column.centre
                terms[column.rule].append((slope, column.factor))
        return {at: linear(shortest_near(intercepts[at], tolerance), terms[at]) for at in terms}

    def _products(self, columns: list[_Column], rows: NDArray[np.intp]) -> Floats:
        """The weighted products of the columns and the target, each with each."""
        lines = np.empty((len(columns) + 1, len(rows)))
        for line, (rule, factor, centre, deviation, _) in zip(lines, columns, strict=False):
            cells = 1.0 if factor is None else (self._values[factor][rows] - centre) / deviation
            line[:] = np.where(self._rows[rule][rows], cells, 0.0)
        lines[-1] = self._y[rows]
        return np.asarray(lines * self._weights[rows] @ lines.T)


def _run(
    rules: ast.RuleSet,
    problem: Problem,
    fitted: str,
    factors: Mapping[int, Sequence[ast.Expression]],
    adds: bool,
) -> tuple[dict[ast.Expression, Floats], dict[int, NDArray[np.bool_]]]:
    """What the engine makes of each factor, and the rows on which each rule counts toward the target."""
    distinct = dict.fromkeys(factor for own in factors.values() for factor in own)
    names = {factor: f"{fitted} (factor {place})" for place, factor in enumerate(distinct)}
    probes = (
        ast.Rule(None, (ast.Conclusion(ast.Attribute(name), linear(0.0, [(1.0, factor)]), "="),))
        for factor, name in names.items()
    )
    engine = Engine(replace(rules, rules=(*rules.rules, *probes)))
    read = engine.column_kinds(problem.table.names)
    columns = [column for column in problem.table.columns if column.name in read] or problem.table.columns[:1]
    run = engine.inspect_table(pl.DataFrame([column.to_polars() for column in columns]))
    counted = run.values(problem.target).is_not_null().to_numpy()
    if fitted != problem.target:
        passes_on = [at for at, rule in enumerate(rules.rules) if _is_range(rule, fitted)]
        counted = counted & np.isin(run.winner(problem.target), passes_on)
    winners = run.winner(fitted)
    rows = {at: counted & (run.held(at) if adds else winners == at) for at in factors}
    return {factor: run.values(name).cast(pl.Float64).to_numpy() for factor, name in names.items()}, rows


def _fitted_attribute(rules: ast.RuleSet, target: str) -> str:
    """The target; or the sum that it is taken from, where the author's own rules do not decide."""
    for rule in rules.rules:
        inner = _unclamped(_value_for(rule, target))
        if isinstance(inner, ast.Attribute) and strategy_of(rules, inner.name) is ast.Strategy.SUM:
            return inner.name
    return target


def _value_for(rule: ast.Rule, name: str) -> ast.Expression | None:
    found = conclusion_of(rule, name)
    return found.value if found and isinstance(found.value, ast.Expression) else None


def _concluding(rule: ast.Rule, name: str, value: ast.Expression) -> ast.Rule:
    conclusions = (
        replace(each, value=value, operator="=") if fold(each.attribute.name) == fold(name) else each
        for each in rule.conclusions
    )
    return replace(rule, conclusions=tuple(conclusions))


def _reads(rule: ast.Rule, name: str) -> bool:
    parts = (rule.condition, _value_for(rule, name))
    return any(fold(each.name) == fold(name) for part in parts for each in attributes_in(part))


def _is_range(rule: ast.Rule, name: str) -> bool:
    """Whether a rule only holds an attribute within a range."""
    inner = _unclamped(rule.conclusions[0].value)
    return rule.condition is None and isinstance(inner, ast.Attribute) and fold(inner.name) == fold(name)


def _unclamped(value: ast.Expression | None) -> ast.Expression | None:
    match value:
        case ast.Call("min", (ast.Call("max", (inner, ast.Number())), ast.Number())):
            return inner if isinstance(inner, ast.Expression) else None
    return None


def _terms(value: ast.Expression | None) -> list[tuple[float, ast.Expression]]:
    """The slope and the factor of each term of a sum, but for its plain numbers."""
    match _unclamped(value) or value:
        case None | ast.Number():
            return []
        case ast.Negate(inner):
            return [(-1.0, inner)]
        case ast.Arithmetic((ast.Number(slope), inner) | (inner, ast.Number(slope)), ("*",)):
            return [(slope, inner)]
        case ast.Arithmetic(operands, operators) if operators[0] in "+-":
            signed = zip(("+", *operators), map(_terms, operands), strict=True)
            return [
                (-slope if sign == "-" else slope, factor)
                for sign, terms in signed
                for slope, factor in terms
            ]
        case other:
            return [(1.0, other)]


def _monotone_in(rules: Sequence[ast.Rule], fitted: str) -> dict[str, int | None]:
    """The inputs in which a learned sum only rises (1), only falls (-1) or stays level (None).

    An earlier refit may have levelled one, and its direction is then lost. A written sum may hold mere placeholders.
    """
    if not any("coverage" in dict(rule.figures) for rule in rules):
        return {}
    parts = [part for rule in rules for part in (rule.condition, _value_for(rule, fitted))]
    names = {fold(each.name) for part in parts for each in attributes_in(part)}
    agreeing = {
        name: [sign for sign in (1, -1) if all(_agrees(rule, fitted, {name: sign}) for rule in rules)]
        for name in names
    }
    return {name: signs[0] if len(signs) == 1 else None for name, signs in agreeing.items() if signs}


def _agrees(rule: ast.Rule, fitted: str, signs: Mapping[str, int | None]) -> bool:
    value, direction = _value_for(rule, fitted), _direction(rule.condition, signs)
    if direction != 0:
        return direction is not None and isinstance(value, ast.Number) and value.value * direction >= 0
    return all(
        (sign := _sign_of(factor, signs)) is not None and sign * slope >= 0 for slope, factor in _terms(value)
    )


def _sign_of(factor: ast.Expression, signs: Mapping[str, int | None]) -> int | None:
    """As `_direction`, for the slope of a factor."""
    match factor:
        case ast.Attribute(name) | ast.Arithmetic((ast.Attribute(name), ast.Number()), ("+" | "-",)):
            return signs.get(fold(name), 0)
    return None if any(signs.get(fold(each.name), 0) != 0 for each in attributes_in(factor)) else 0


def _direction(condition: ast.Condition | None, signs: Mapping[str, int | None]) -> int | None:
    """The sign that a rule's number needs for the sum to be monotone: 0 if any will do, None if none."""
    match condition:
        case ast.Unknown():
            return 0
        case ast.Compare(ast.Attribute(name), "<" | "<=" | ">" | ">=" as relation, ast.Number() | ast.Date()):
            sign = signs.get(fold(name), 0)
            return sign and sign * (1 if relation[0] == ">" else -1)
        case ast.And(operands) | ast.Or(operands):
            needed = {_direction(operand, signs) for operand in operands} - {0}
            return None if len(needed) > 1 else next(iter(needed), 0)
    return None if any(signs.get(fold(each.name), 0) != 0 for each in attributes_in(condition)) else 0
