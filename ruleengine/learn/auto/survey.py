"""The inner loop of the search: the best test of each column, on the rows that a rule holds for.

A row's residual is positive if the model underrates it, and negative if it overrates it.
Side 0 seeks rows of the first sort, and side 1 of the second.
"""

from __future__ import annotations

from math import lgamma, log

import numpy as np
from numpy.typing import NDArray

from ruleengine.jit import inlined_kernel, kernel
from ruleengine.learn.sorting import stable_order

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
# Where each column's bins start; whether it is nominal; whether it is optional; its monotone direction.
Layout = tuple[NDArray[np.intp], Mask, Mask, NDArray[np.intp]]
# The curvature that a test's own is measured against, the ridge, and the price of a nat of choice.
Terms = tuple[float, float, float]

# A set of many values can fit noise outright, so past a few nats each costs at least this much.
# In a column of many values, such as ticket numbers, the first nats cost that much too.
FEW_NATS, FEW_VALUES, PRICE_OF_MANY_NATS = 8.0, 30, 0.8


@kernel
def nats_of_values(values: int, chosen: int) -> float:
    return lgamma(values + 1) - lgamma(chosen + 1) - lgamma(max(values - chosen, 0) + 1)


@kernel
def price_of_many_values(values: int, nats: float, price_of_nat: float) -> float:
    return max(0.0, PRICE_OF_MANY_NATS - price_of_nat) * max(0.0, nats - FEW_NATS * (values <= FEW_VALUES))


@kernel
def gain(slope: float, size: float, terms: Terms) -> float:
    """Newton's estimate of a vote's gain. Half the size of its residuals stands in for its curvature."""
    curvature = size / 2
    return slope * abs(slope) / (2 * (curvature * max(1 - curvature / terms[0], 0.02) + terms[1]))


class Survey:
    """Finds each column's best test for each side. `effort` is about how many inner steps the whole job takes.

    After a call, `profits` has each test's gain less its price, and `chosen` marks its bins.
    """

    def __init__(self, bins: NDArray[np.uint32], layout: Layout, sides: int, effort: float) -> None:
        starts, nominal = layout[:2]
        self._bins, self._layout, self._sums = bins, layout, np.empty((3, starts[-1]))
        self.profits, self.chosen = np.empty((sides, len(nominal))), np.empty((sides, starts[-1]), bool)
        self._sum_by_bin = _sum_by_bin.sized(effort)
        # A kernel is compiled only if the table has columns of its kind.
        kinds = ((_survey_numbers, ~nominal), (_survey_values, nominal))
        self._searches = [search.sized(effort) for search, columns in kinds if columns.any()]

    def __call__(self, rows: NDArray[np.intp], held: Mask, residuals: Floats, terms: Terms) -> None:
        self._sum_by_bin(self._bins, rows, held, residuals, self._sums)
        for search in self._searches:
            search(self._sums, self._layout, terms, self.profits, self.chosen)


@kernel
def _sum_by_bin(
    bins: NDArray[np.uint32], rows: NDArray[np.intp], held: Mask, residuals: Floats, sums: Floats
) -> None:
    """Fills a line with each bin's slope for side 0, one for side 1, and one with the size of its residuals."""
    for place in range(sums.shape[1]):
        sums[0, place] = sums[1, place] = 0.0
    for row in rows:
        if held[row]:
            amount, sign = abs(residuals[row]), np.uint32(residuals[row] < 0)
            for column in range(bins.shape[1]):
                sums[sign, bins[np.uint32(row), np.uint32(column)]] += amount
    for place in range(sums.shape[1]):
        over, under = sums[0, place], sums[1, place]
        sums[0, place], sums[1, place], sums[2, place] = over - under, under - over, over + under


@kernel
def _survey_numbers(sums: Floats, layout: Layout, terms: Terms, profits: Floats, chosen: Mask) -> None:
    starts, nominal, optional, directions = layout
    for side in range(len(profits)):
        for column in range(len(nominal)):
            if not nominal[column]:
                own, direction = (
                    slice(starts[column], starts[column + 1]),
                    directions[column] * (1 - 2 * side),
                )
                profits[side, column] = best_cut(
                    sums[side, own], sums[2, own], optional[column], direction, terms, chosen[side, own]
                )


@kernel
def _survey_values(sums: Floats, layout: Layout, terms: Terms, profits: Floats, chosen: Mask) -> None:
    starts, nominal, optional, _ = layout
    for side in range(len(profits)):
        for column in range(len(nominal)):
            if nominal[column]:
                own = slice(starts[column], starts[column + 1])
                profits[side, column] = best_values(
                    sums[side, own], sums[2, own], optional[column], terms, chosen[side, own]
                )


@inlined_kernel
def best_cut(
    slopes: Floats, sizes: Floats, optional: bool, direction: int, terms: Terms, chosen: Mask
) -> float:
    """With direction 1 the test may only hold above its cut, and with -1 only below."""
    count, has_gaps = len(slopes), optional and sizes[0] > 0
    all_slope = all_size = 0.0
    for place in range(1, count):
        all_slope, all_size = all_slope + slopes[place], all_size + sizes[place]
    price = terms[2] * log(max(count - 2, 1))
    best, low, high, with_gaps = -np.inf, 1, 1, False
    if has_gaps and all_size > 0:
        best, with_gaps = gain(slopes[0], sizes[0], terms), True
        if gain(all_slope, all_size, terms) > best:
            best, high, with_gaps = gain(all_slope, all_size, terms), count, False
    below_slope = below_size = 0.0
    previous = 0
    for place in range(1, count):
        if sizes[place] == 0:
            continue
        for above in range(2 if previous else 0):
            slope = all_slope - below_slope if above else below_slope
            size = all_size - below_size if above else below_size
            for gaps in range((1 + has_gaps) * (direction != 1 - 2 * above)):
                if slope + gaps * slopes[0] > 0:
                    gained = gain(slope + gaps * slopes[0], size + gaps * sizes[0], terms)
                    profit = gained - price - gaps * terms[2]
                    if profit > best:
                        cut = (previous + place + 1) // 2
                        best, with_gaps = profit, gaps > 0
                        low, high = cut if above else 1, count if above else cut
        below_slope, below_size, previous = below_slope + slopes[place], below_size + sizes[place], place
    for place in range(1, count):
        chosen[place] = low <= place < high
    chosen[0] = with_gaps
    return best


@inlined_kernel
def best_values(slopes: Floats, sizes: Floats, optional: bool, terms: Terms, chosen: Mask) -> float:
    """The best set is sought among the values of highest mean residual."""
    rare = len(slopes) - 1
    places, means = np.empty(rare, np.intp), np.empty(rare)
    count = 0
    for place in range(0 if optional else 1, rare):
        if sizes[place] > 0:
            places[count], means[count] = place, -slopes[place] / (sizes[place] + 2 * terms[1])
            count += 1
    order = stable_order(means[:count])
    best, taken, slope, size = -np.inf, 0, 0.0, 0.0
    for rank in range(count - 1):
        slope, size = slope + slopes[places[order[rank]]], size + sizes[places[order[rank]]]
        if gain(slope, size, terms) > best:
            nats = nats_of_values(count, rank + 1)
            profit = (
                gain(slope, size, terms) - terms[2] * nats - price_of_many_values(rare - 1, nats, terms[2])
            )
            if profit > best:
                best, taken = profit, rank + 1
    # The shorter list is written, so values that these rows lack go with the longer.
    for place in range(rare + 1):
        chosen[place] = place > 0 and 2 * taken > count
    for rank in range(count):
        chosen[places[order[rank]]] = rank < taken
    return best
