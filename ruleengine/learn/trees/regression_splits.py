"""Where a regression tree might split: at a step in the target, or at a bend in what a formula leaves."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleengine.data.table import Column
from ruleengine.learn.formulas import dot
from ruleengine.learn.trees.paths import Choice, Span, Test
from ruleengine.learn.trees.split_kernels import Floats, Integers

_CELLS_AT_ONCE = 250_000
_TIE = 1 - 1e-9


class Division(NamedTuple):
    """Two complementary tests, the rows that pass the first, and the parameters that choosing them spent."""

    attribute: int
    tests: tuple[Test, Test]
    first: NDArray[np.bool_]
    parameters: float


def divisions(
    columns: Sequence[Column],
    rows: Integers,
    weights: Floats,
    targets: Floats,
    residuals: Floats | None,
    least: float,
) -> list[Division]:
    """The best division for two means of the targets and, if given, for two lines through the residuals."""
    targets = targets - np.average(targets, weights=weights)
    goals = [targets] if residuals is None else [targets, residuals]
    gains, cuts = np.zeros((2, len(goals), len(columns)))
    numeric = [index for index, column in enumerate(columns) if not column.nominal]
    step = max(1, _CELLS_AT_ONCE // len(rows))
    for start in range(0, len(numeric), step):
        chunk = numeric[start : start + step]
        cells = np.array([columns[index].values[rows] for index in chunk])
        gains[:, chunk], cuts[:, chunk] = _best_cuts(cells, weights, goals, least)
    found = []
    for kind, goal in enumerate(goals):
        groupings = {}
        for index, column in enumerate(columns):
            if column.nominal:
                gains[kind, index], groupings[index] = _best_grouping(
                    column.values[rows], weights, goal, least
                )
        if gains[kind].max() > 0:
            attribute = int(np.argmax(gains[kind] >= gains[kind].max() * _TIE))
            where = groupings.get(attribute, float(cuts[kind, attribute]))
            found.append(_division(attribute, columns[attribute].values[rows], where, weights, targets))
    return found


def _best_cuts(cells: Floats, weights: Floats, goals: list[Floats], least: float) -> tuple[Floats, Floats]:
    """For each goal and each line of cells, the squared error that the best cut saves, and the cut."""
    order = np.argsort(cells, axis=1)
    cells = np.take_along_axis(cells, order, axis=1)
    mass = np.where(np.isnan(cells), 0.0, weights[order])

    def sides(values: Floats) -> Floats:
        sums = np.empty((2, *values.shape))
        np.cumsum(values, axis=1, out=sums[0])
        np.subtract(sums[0, :, -1:], sums[0], out=sums[1])
        return sums

    sizes = sides(mass)
    allowed = (sizes.min(axis=0) >= least - 1e-9)[:, :-1] & (cells[:, :-1] < cells[:, 1:])
    sizes = sizes.clip(1e-9)
    gains, cuts = np.empty((2, len(goals), len(cells)))
    for kind, goal in enumerate(goals):
        weighed = mass * goal[order]
        sums = sides(weighed)
        explained = sums**2 / sizes
        if kind:
            inputs = np.nan_to_num(cells)
            inputs -= np.einsum("ij,ij->i", inputs, mass)[:, None] / sizes[0, :, -1:]
            input_sums, squares = sides(mass * inputs), sides(mass * inputs**2)
            centres = input_sums / sizes
            spreads = squares - input_sums * centres
            spreads[spreads <= squares[0, :, -1:] * 1e-10] = np.inf
            explained += (sides(weighed * inputs) - sums * centres) ** 2 / spreads
        saved = np.where(allowed, explained.sum(axis=0)[:, :-1] - explained[0, :, -1:], 0.0)
        gains[kind] = saved.max(axis=1)
        cuts[kind] = cells[np.arange(len(cells)), np.argmax(saved >= gains[kind, :, None] * _TIE, axis=1)]
    return gains, cuts


def _best_grouping(
    codes: Integers, weights: Floats, goal: Floats, least: float
) -> tuple[float, list[Integers]]:
    """The two groups of categories that save the most squared error, less what chance alone would save."""
    sizes, sums = np.bincount(codes + 1, weights)[1:], np.bincount(codes + 1, weights * goal)[1:]
    present = np.flatnonzero(sizes)
    if len(present) < 2:
        return 0.0, []
    order = present[np.argsort(sums[present] / sizes[present], kind="stable")]
    left, left_sum = np.cumsum(sizes[order])[:-1], np.cumsum(sums[order])[:-1]
    right, right_sum = (sizes.sum() - left).clip(1e-9), sums.sum() - left_sum
    saved = left_sum**2 / left + right_sum**2 / right - sums.sum() ** 2 / sizes.sum()
    saved[np.minimum(left, right) < least - 1e-9] = 0.0
    cut = int(np.argmax(saved >= saved.max() * _TIE)) + 1
    # Rows count here, since a heavy row tells no more of its category than a light one.
    by_chance = (len(present) - 2) * float(dot(goal**2, weights)) / len(codes)
    return float(saved[cut - 1]) - by_chance, [order[:cut], order[cut:]]


def _division(
    attribute: int, cells: Floats, where: float | list[Integers], weights: Floats, targets: Floats
) -> Division:
    if isinstance(where, float):
        unknown, first = np.isnan(cells), cells <= where
    else:
        unknown, first = cells < 0, np.isin(cells, where[0])
    second = ~(first | unknown)
    first_is_heavier = bool(dot(first, weights) >= dot(second, weights))
    unknown_first = first_is_heavier
    if unknown.any():
        lacking, one, other = (
            np.average(targets[part], weights=weights[part]) for part in (unknown, first, second)
        )
        unknown_first = bool(abs(lacking - one) <= abs(lacking - other))
    first |= unknown & unknown_first
    if isinstance(where, float):
        # Halfway to the next value here, which may lie well above the next in the whole table.
        above = float(cells[second].min())
        cut = middle if (middle := where / 2 + above / 2) < above else where
        return Division(
            attribute,
            (Span(high=cut, unknown=unknown_first), Span(low=cut, unknown=not unknown_first)),
            first,
            2,
        )
    # Values that are not here go with the heavier group.
    named = frozenset(where[first_is_heavier].tolist())
    tests = (
        Choice(named, first_is_heavier, unknown_first),
        Choice(named, not first_is_heavier, not unknown_first),
    )
    return Division(attribute, tests, first, 2 + (len(where[0]) + len(where[1]) - 2) / 4)
