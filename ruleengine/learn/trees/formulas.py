"""The short linear formula, or the plain number, that a regression tree gives a set of rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleengine.language import ast
from ruleengine.learn.conditions import shortest_between
from ruleengine.learn.trees.split_kernels import Floats

# Rounding may move a prediction by this share of the formula's own error.
_ROUNDING = 0.005
# Errors below this share of the target's size are noise of the arithmetic.
_EXACT = 1e-11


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

    def predict(self, inputs: Floats) -> Floats:
        values = self.intercept + dot(inputs[list(self.terms)].T, np.array(self.slopes))
        return np.where(np.isnan(values), self.otherwise, values)

    def expression(self, names: Sequence[str]) -> ast.Expression:
        operands: list[ast.Expression] = (
            [ast.Number(self.intercept)] if self.intercept or not self.terms else []
        )
        operators = []
        for term, slope in zip(self.terms, self.slopes, strict=True):
            if operands:
                operators.append("-" if slope < 0 else "+")
                slope = abs(slope)
            # The factor stays even if it is 1, since a lone name would read as a value.
            operands.append(ast.Arithmetic((ast.Number(slope), ast.Attribute(names[term])), ("*",)))
        return ast.Arithmetic(tuple(operands), tuple(operators)) if operators else operands[0]


def penalised(loss: float, sample: Sample, parameters: float) -> float:
    """M5's allowance for the error on new rows, made stricter where there was much to choose from."""
    total = float(sample.weights.sum())
    if total <= parameters:
        return math.inf
    strictness = max(2.0, math.log(total * max(1, len(sample.inputs))) / 2 - 1)
    return loss * ((total + strictness * parameters) / (total - parameters)) ** 2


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
    """The formula with no more digits than its error justifies, and its terms in the table's order."""
    losses = (sample.loss(formula.predict(sample.inputs)), sample.loss(formula.otherwise))
    room, wider = (
        math.sqrt(max(_ROUNDING**2 * loss, sample.least_loss()) / sample.weights.sum()) for loss in losses
    )

    def shortest(number: float, play: float) -> float:
        return shortest_between(number - play, number + play) if number - play < number + play else number

    slopes, intercept = {}, formula.intercept
    for term, slope in sorted(zip(formula.terms, formula.slopes, strict=True)):
        known = ~np.isnan(sample.inputs[term])
        cells, weights = sample.inputs[term, known], sample.weights[known]
        centre = float(np.average(cells, weights=weights))
        slopes[term] = shortest(slope, room / math.sqrt(np.average((cells - centre) ** 2, weights=weights)))
        intercept += (slope - slopes[term]) * centre
    slopes = {term: slope for term, slope in slopes.items() if slope}
    return Formula(
        tuple(slopes), tuple(slopes.values()), shortest(intercept, room), shortest(formula.otherwise, wider)
    )
