"""A scorecard: whole points for the bands of single attributes, which add up to the odds of being safe."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from ruleengine.data.names import free_name
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.learn.auto.grid import Grid, Test
from ruleengine.learn.auto.model import Model
from ruleengine.learn.cutoff import Cutoff, always, cutoff_rule, probability_of
from ruleengine.learn.figures import recounted
from ruleengine.learn.learner import MonotoneLearner, option, with_options
from ruleengine.learn.problem import Figures, Problem
from ruleengine.measures import rounded

# A band is quicker to read than a rule, so it costs this share of a rule's price.
PRICE_SHARE = 0.6
POINTS = {"es": "puntos", "en": "points"}
REASONS = {"es": "motivos", "en": "reasons"}
RATE = {"es": "tasa", "en": "rate"}


@with_options
class ScorecardLearner(MonotoneLearner):
    calibrated = True

    base_points: float = option(600, "the points at which the odds of being safe are base_odds to one")
    base_odds: float = option(50, "the odds of being safe at base_points", low=1e-6, high=1e6)
    points_to_double: float = option(20, "the points that double the odds of being safe", low=1, high=1e6)

    def _induce(self, problem: Problem) -> list[ast.Rule] | ast.RuleSet:
        if len(problem.classes) > 2:
            raise RuleError(
                msg(
                    "Only binary classification is supported: a scorecard tells two classes, and "
                    "{target} has {count}",
                    target=problem.target,
                    count=len(problem.classes),
                ),
                hint=msg("choose auto"),
            )
        monotone = self._directions(problem)
        if np.count_nonzero(problem.class_weights()) < 2:
            return [problem.rule((), int(problem.class_weights().argmax()))]
        model = Model(problem, 1, monotone, self._seed(), PRICE_SHARE)
        scale, base = self.points_to_double / math.log(2), self._points_at(0.5)
        by_column: dict[int, NDArray[np.float64]] = {}
        for body, _, weight in model.learn(math.inf):
            base -= 0 if body else scale * weight
            for column, bins in body:
                by_column[column] = by_column.get(column, 0.0) - scale * weight * np.frombuffer(bins, bool)
        points, reasons = self._names(problem)
        rules = []
        for column in sorted(
            by_column, key=lambda column: (-by_column[column][model.grid.codes[column]].std(), column)
        ):
            bands = list(_bands(model.grid, column, by_column[column].round()))
            least, most = (pick(worth for _, worth in bands) for pick in (min, max))
            base += least
            for test, worth in bands if least < most else ():
                reason = ast.Conclusion(reasons, ast.Text(problem.table.names[column], quoted=True))
                gives = (ast.Conclusion(points, ast.Number(worth - least), "="), *[reason] * (worth < most))
                figures = band_figures(model.grid.passing(test), model.problem, problem.risk(), self.language)
                rules.append(
                    ast.Rule(
                        model.grid.condition(test, as_band=True),
                        gives,
                        priority=int(most - worth),
                        figures=figures,
                    )
                )
        probability = probability_of(problem, problem.risk())
        declarations = [ast.StrategyDeclaration(ast.Strategy.SUM, (points,))]
        declarations += [ast.StrategyDeclaration(ast.Strategy.ALL, (reasons,))] * bool(rules)
        return ast.RuleSet(
            (
                always(points, ast.Number(float(round(base)))),
                *rules,
                always(probability, self._probability(points)),
                *self._deciding(problem, problem.risk(), 0.5),
            ),
            (
                *declarations,
                ast.RoleDeclaration(ast.Role.CALCULATED, (points, probability, *[reasons] * bool(rules))),
            ),
        )

    def _learn_with(self, cutoff: Cutoff, problem: Problem) -> ast.RuleSet:
        """The cut-off is written in points."""
        learn = partial(self._learn, factors=cutoff.costs)
        card = learn(problem)
        if len(card) == 1:
            return card
        deciding = self._deciding(problem, cutoff.label, cutoff.threshold(card, problem, learn))
        return recounted(replace(card, rules=(*card.rules[: -len(deciding)], *deciding)), problem)

    def _deciding(self, problem: Problem, label: int, least_probability: float) -> tuple[ast.Rule, ...]:
        """The rules that conclude `label` where it is at least so likely."""
        points, least_probability = self._names(problem)[0], min(max(least_probability, 1e-12), 1 - 1e-12)
        if label == problem.risk():
            test = ast.Compare(
                points, "<=", ast.Number(float(math.floor(self._points_at(least_probability) + 1e-9)))
            )
        else:
            test = ast.Compare(
                points, ">=", ast.Number(float(math.ceil(self._points_at(1 - least_probability) - 1e-9)))
            )
        return cutoff_rule(test, problem, label, self.language), problem.rule((), 1 - label)

    def _names(self, problem: Problem) -> tuple[ast.Attribute, ast.Attribute]:
        taken = (*problem.table.names, problem.target)
        points, reasons = (free_name(words[self.language], taken) for words in (POINTS, REASONS))
        return ast.Attribute(points), ast.Attribute(reasons)

    def _points_at(self, risk: float) -> float:
        return self.base_points + self.points_to_double * math.log2((1 - risk) / risk / self.base_odds)

    def _probability(self, points: ast.Attribute) -> ast.Expression:
        """`1 / (1 + base_odds * 2 ^ ((points - base_points) / points_to_double))`."""

        def join(
            left: ast.Expression | float, operator: str, right: ast.Expression | float
        ) -> ast.Arithmetic:
            sides = (
                side if isinstance(side, ast.Node) else ast.Number(float(side)) for side in (left, right)
            )
            return ast.Arithmetic(tuple(sides), (operator,))

        doublings = join(join(points, "-", self.base_points), "/", self.points_to_double)
        return join(1, "/", join(1, "+", join(self.base_odds, "*", join(2, "^", doublings))))


def band_figures(rows: NDArray[np.bool_], problem: Problem, risk: int, language: str) -> Figures:
    """The band's share of the rows, and the share of its own rows that have the risk."""
    weights = problem.weights[rows]
    support = ("support", rounded(float(weights.sum() / problem.weights.sum())))
    if not len(weights):
        return (support,)
    return support, (RATE[language], rounded(float(np.average(problem.y[rows] == risk, weights=weights))))


def _bands(grid: Grid, column: int, points: NDArray[np.float64]) -> Iterator[tuple[Test, float]]:
    """Tests of which exactly one holds on any value, with their points. Numbers ascend, and a gap comes last."""
    places, counts = list(range(1, len(points))), np.bincount(grid.codes[column], minlength=len(points))
    if grid.nominal[column]:
        if not counts[-1]:  # Values that training never saw go with the commonest.
            points[-1] = points[1 + counts[1:].argmax()]
        places.sort(key=lambda place: -points[place])
    runs = [list(run) for _, run in groupby(places, points.item)]
    for run in [*runs, *[[0]] * bool(grid.optional[column])]:
        bins = np.zeros(len(points), bool)
        bins[run] = True
        yield Test(column, bins.tobytes()), points.item(run[0])
