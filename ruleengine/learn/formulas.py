"""The short linear formula, or the plain number, that a rule concludes for a set of rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.learn.conditions import shortest_between
from ruleengine.learn.problem import Problem

Floats = NDArray[np.float64]

# Rounding may move a prediction by this share of the formula's own error.
_ROUNDING = 0.005
# Errors below this share of the target's size are noise of the arithmetic.
_EXACT = 1e-11
# Squares of larger numbers, summed over many rows, overflow.
_LARGEST = 1e70


def check_magnitude(name: str, cells: Floats) -> None:
    if (np.abs(cells) > _LARGEST).any():
        raise RuleError(
            msg("{name} holds a number beyond {largest:g}", name=name, largest=_LARGEST),
            hint=msg("rescale the column"),
        )


def check_magnitudes(problem: Problem) -> None:
    """Refuses an input that is too large for a formula."""
    for column in problem.table.columns:
        if not column.nominal:
            check_magnitude(column.name, column.values)


def dot(lines: NDArray[Any], vector: Floats) -> Any:
    """`lines @ vector` without BLAS, whose threads slow thin products down and change their last bits."""
    return np.einsum("...i,i->...", lines, vector)


class Sample(NamedTuple):
    """Some rows: a line of `inputs` for each attribute, NaN where it is missing."""

    inputs: Floats
    targets: Floats
    weights: Floats

    def mean(self, values: Floats) -> float:
        return float(dot(values, self.weights) / self.weights.sum())

    def loss(self, predictions: Floats | float) -> float:
        """The weighted squared error, which is never less than that of the arithmetic."""
        return max(float(dot((self.targets - predictions) ** 2, self.weights)), self.least_loss())

    def least_loss(self) -> float:
        return float(dot(self.targets**2, self.weights)) * _EXACT**2


class Formula(NamedTuple):
    """`otherwise` is for rows that lack one of the `terms`, which are lines of a sample's inputs."""

    terms: tuple[int, ...]
    slopes: tuple[float, ...]
    intercept: float
    otherwise: float
    # What is written as taken from each term first, such as 2020 from a year; `intercept` allows for it.
    origins: tuple[float, ...] = ()

    def predict(self, inputs: Floats) -> Floats:
        values = self.intercept + dot(inputs[list(self.terms)].T - (self.origins or 0), np.array(self.slopes))
        return np.where(np.isnan(values), self.otherwise, values)

    def within(self, names: Sequence[str], targets: Floats) -> ast.Expression:
        """The expression, held to the range of the targets."""
        if not self.terms:
            return ast.Number(float(np.clip(self.intercept, *_limits(targets))))
        return clamped(self.expression(names), targets)

    def expression(self, names: Sequence[str]) -> ast.Expression:
        factors: list[ast.Expression] = [ast.Attribute(names[term]) for term in self.terms]
        for place, origin in enumerate(self.origins):
            if origin:
                operands = (factors[place], ast.Number(abs(origin)))
                factors[place] = ast.Arithmetic(operands, ("-" if origin > 0 else "+",))
        return linear(self.intercept, list(zip(self.slopes, factors, strict=True)))


def linear(intercept: float, terms: Sequence[tuple[float, ast.Expression]]) -> ast.Expression:
    operands: list[ast.Expression] = [ast.Number(intercept)] if intercept or not terms else []
    operators = []
    for slope, factor in terms:
        if operands:
            operators.append("-" if slope < 0 else "+")
            slope = abs(slope)
        # The slope stays even if it is 1, since a lone name would read as a value.
        operands.append(ast.Arithmetic((ast.Number(slope), factor), ("*",)))
    return ast.Arithmetic(tuple(operands), tuple(operators)) if operators else operands[0]


def clamped(value: ast.Expression, targets: Floats) -> ast.Call:
    low, high = map(ast.Number, _limits(targets))
    return ast.Call("min", (ast.Call("max", (value, low)), high))


def _limits(targets: Floats) -> tuple[float, float]:
    """The range of the targets. An end with many digits is rounded inward."""
    low, high = float(targets.min()), float(targets.max())
    tolerance = (high - low) * 1e-6
    return (
        low if float(f"{low:.8g}") == low else shortest_near(low + 2 * tolerance, tolerance),
        high if float(f"{high:.8g}") == high else shortest_near(high - 2 * tolerance, tolerance),
    )


def penalised(loss: float, sample: Sample, parameters: float) -> float:
    """M5's allowance for the error on new rows, made stricter where there was much to choose from."""
    total = float(sample.weights.sum())
    if total <= parameters:
        return math.inf
    charge = max(2.0, math.log(total * max(1, len(sample.inputs))) / 2 - 1)
    return loss * ((total + charge * parameters) / (total - parameters)) ** 2


def fit_formula(sample: Sample, most_terms: int) -> tuple[Formula, float]:
    """The formula with the best penalised error, and its loss."""
    mean = sample.mean(sample.targets)
    best, least = Formula((), (), mean, mean), sample.loss(mean)
    terms = _promising_terms(sample, most_terms)
    for count in range(1, len(terms) + 1):
        formula = least_squares(sample, terms[:count])
        loss = sample.loss(formula.predict(sample.inputs))
        if formula.terms and penalised(loss, sample, count + 1) < penalised(
            least, sample, len(best.terms) + 1
        ):
            best, least = formula, loss
    return best, least


def least_squares(sample: Sample, terms: Sequence[int]) -> Formula:
    """Fits the rows that have every term; gives a plain number if they are too few."""
    mean = sample.mean(sample.targets)
    inputs = sample.inputs[list(terms)]
    complete = ~np.isnan(inputs).any(axis=0)
    known = sample._replace(inputs=inputs)
    if not complete.all():
        known = Sample(*(part.compress(complete, axis=-1) for part in known))
    if not terms or known.weights.sum() < 3 * (len(terms) + 1):
        return Formula((), (), mean, mean)
    centres = dot(known.inputs, known.weights) / known.weights.sum()
    centre = known.mean(known.targets)
    centred = known.inputs - centres[:, None]
    gram = np.einsum("ik,jk->ij", centred * known.weights, centred)
    scales = np.sqrt(gram.diagonal())
    scales[scales == 0] = 1.0
    moments = dot(centred, (known.targets - centre) * known.weights)
    slopes = np.linalg.lstsq(gram / np.outer(scales, scales), moments / scales, rcond=1e-12)[0] / scales
    # The rows that lack a term may be unlike the rest; the whole mean counts as five of them.
    lacking = sample.weights * ~complete
    otherwise = float((dot(sample.targets, lacking) + 5 * mean) / (lacking.sum() + 5))
    return Formula(tuple(terms), tuple(slopes.tolist()), centre - float(slopes @ centres), otherwise)


def _promising_terms(sample: Sample, most: int) -> list[int]:
    """Attributes in the order of forward selection, with a missing cell standing at the mean."""
    if not most:
        return []
    known = ~np.isnan(sample.inputs)
    centred = np.where(known, sample.inputs, 0.0)
    centres = dot(centred, sample.weights) / dot(known, sample.weights).clip(1e-300)
    centred -= centres[:, None]
    centred *= known
    centred *= np.sqrt(sample.weights)
    moments = dot(centred, (sample.targets - sample.mean(sample.targets)) * np.sqrt(sample.weights))
    spreads = np.einsum("ij,ij->i", centred, centred)
    negligible = spreads * 1e-9 + (centres * _EXACT) ** 2 * sample.weights.sum()
    terms: list[int] = []
    directions: list[Floats] = []
    while len(terms) < most and (usable := spreads > negligible).any():
        gains = np.where(usable, moments**2 / np.where(usable, spreads, 1.0), -1.0)
        term = int(np.argmax(gains >= gains.max() * (1 - 1e-9)))
        overlap = dot(centred, centred[term]) - sum(direction * direction[term] for direction in directions)
        scale = math.sqrt(spreads[term])
        directions.append(overlap / scale)
        moments = moments - directions[-1] * moments[term] / scale
        spreads = spreads - directions[-1] ** 2
        spreads[term] = 0.0
        terms.append(term)
    return terms


def shortened(formula: Formula, sample: Sample) -> Formula:
    """The formula with no more digits than its error on some rows justifies."""
    error, wider = (
        math.sqrt(sample.loss(predictions) / sample.weights.sum())
        for predictions in (formula.predict(sample.inputs), formula.otherwise)
    )
    spreads = []
    for term in formula.terms:
        known = ~np.isnan(sample.inputs[term])
        cells, weights = sample.inputs[term, known], sample.weights[known]
        centre = float(np.average(cells, weights=weights))
        spreads.append((centre, math.sqrt(np.average((cells - centre) ** 2, weights=weights))))
    size = math.sqrt(sample.mean(sample.targets**2))
    short = with_few_digits(formula, spreads, rounding_tolerance(error, size))
    return short._replace(otherwise=shortest_near(formula.otherwise, rounding_tolerance(wider, size)))


def rounding_tolerance(error: float, size: float) -> float:
    """How far rounding may move a prediction, given the typical error and size of the target."""
    return max(_ROUNDING * error, _EXACT * size)


def with_few_digits(formula: Formula, spreads: Sequence[tuple[float, float]], tolerance: float) -> Formula:
    """The formula rounded, with its terms in the table's order. `spreads` has each one's mean and deviation."""
    slopes, origins, intercept = {}, {}, formula.intercept
    for term, slope, (centre, deviation) in sorted(zip(formula.terms, formula.slopes, spreads, strict=True)):
        slopes[term] = shortest_near(slope, tolerance / deviation)
        # An input far from 0 would need a huge intercept to cancel it.
        origins[term] = shortest_near(centre, deviation) if abs(centre) > 12 * deviation else 0.0
        intercept += (slope - slopes[term]) * centre + slopes[term] * origins[term]
    slopes = {term: slope for term, slope in slopes.items() if slope}
    return Formula(
        tuple(slopes),
        tuple(slopes.values()),
        shortest_near(intercept, tolerance),
        formula.otherwise,
        tuple(map(origins.__getitem__, slopes)),
    )


def shortest_near(number: float, tolerance: float) -> float:
    return (
        shortest_between(number - tolerance, number + tolerance)
        if number - tolerance < number + tolerance
        else number
    )
