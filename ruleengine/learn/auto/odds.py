"""Each class's odds on each training row: the exponential of the weight of its votes."""

from __future__ import annotations

import math

import numpy as np

from ruleengine.learn.auto.grid import Floats
from ruleengine.learn.auto.prices import price_scale
from ruleengine.learn.problem import Problem

# The penalty on squared weights grows with the share of the target that the votes leave unexplained.
RIDGE, RIDGE_PER_NOISE = 0.3, 8.0
# Once the rules are chosen, their weights get a smaller penalty.
FINAL_RIDGE_SHARE = 0.7
# While rules are chosen among many classes, this further penalty favours those that hold for many rows.
# The final weights keep a share of it that grows with the noise.
CROWDED_RIDGE, LEAST_CROWDED_SHARE = 1.5, 0.05
# Crowding starts, and is complete, at these numbers of equally common classes and of rows for each class.
CROWDED_CLASSES, CROWDED_ROWS = (5, 9), (20, 60)
# Among many classes offsets are rounded to this, so that rows which are alike in all else count as one in a fit.
OFFSET_STEP = 0.25


class Odds:
    """With the other classes' odds held still, one class's votes are a plain logistic regression.

    `first_loss` is the log loss with no rule. `crowding` goes from 0, for a few classes, to 1 for many.
    """

    def __init__(self, problem: Problem) -> None:
        self._y = problem.y
        self.weights = problem.weights / problem.weights.mean()
        self.shares = problem.class_weights() / problem.weights.sum()
        self.first_loss = -len(self._y) * float(self.shares @ np.log(np.maximum(self.shares, 1e-300)))
        even_classes = math.exp(self.first_loss / len(self._y))
        rows_per_class = len(self._y) / np.count_nonzero(self.shares)
        self.crowding = float(
            np.interp(even_classes, CROWDED_CLASSES, (0, 1)) * np.interp(rows_per_class, CROWDED_ROWS, (0, 1))
        )
        self.of_class = np.ones((len(self.shares), len(self._y)))
        self._totals = self.of_class.sum(axis=0)

    def offsets(self, label: int) -> Floats:
        """The log-odds that a class would have on each row with no votes of its own."""
        if len(self.shares) == 2:
            return np.asarray(-np.log(self.of_class[1 - label]))
        others = self._totals - self.of_class[label]
        # Where the class has nearly all the odds, subtracting loses the digits of the rest.
        if len(lost := np.flatnonzero(others < 1e-6 * self._totals)):
            others[lost] = np.delete(self.of_class[:, lost], label, axis=0).sum(axis=0)
            self._totals = others + self.of_class[label]
        offsets: Floats = -np.log(others)
        return (offsets / OFFSET_STEP).round() * OFFSET_STEP if self.crowding else offsets

    def count(self, label: int, scores: Floats | float) -> None:
        odds = np.exp(np.clip(scores, -300, 300))
        self._totals = np.maximum(self._totals - self.of_class[label], 0) + odds
        self.of_class[label] = odds

    def noise(self, optimism: float) -> float:
        """The log loss to expect on new rows, as a share of what it is with no rule.

        `optimism` is how much the votes are thought to have gained by fitting chance.
        """
        self._totals = self.of_class.sum(axis=0)
        own = self.of_class[self._y, np.arange(len(self._y))]
        return min(
            1.0, (float(self.weights @ np.log(self._totals / own)) + optimism) / max(self.first_loss, 1e-9)
        )

    def search_ridge(self, noise: float) -> float:
        """The penalty on squared weights while rules are chosen."""
        return self._ridge(noise) + self.crowding * price_scale(len(self._y)) * CROWDED_RIDGE

    def final_ridge(self, noise: float) -> float:
        usual = self._ridge(noise)
        return FINAL_RIDGE_SHARE * usual + min(1.0, LEAST_CROWDED_SHARE + noise) * (
            self.search_ridge(noise) - usual
        )

    def _ridge(self, noise: float) -> float:
        """It is smaller with many classes, where a vote must be heavy to count."""
        size = RIDGE + RIDGE_PER_NOISE * noise
        return price_scale(len(self._y)) * size / math.log2(max(2, len(self.shares))) ** 2
