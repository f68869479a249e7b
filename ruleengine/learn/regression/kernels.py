"""The inner loops of the search for rules and of their joint fit."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ruleengine.jit import inner_kernel, kernel
from ruleengine.learn.sorting import stable_order

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Rows = NDArray[np.uint32]
Singles = NDArray[np.float32]

# The sums of a bin fill whole vector registers. A loop uses those only if its length is not a constant.
LEADS = 10
SUMS = 2 + 3 * LEADS


@kernel
def sum_by_bin(
    bins: Rows, leads: Singles, weights: Floats, residuals: Floats, rows: Rows, sums: Singles
) -> None:
    """For each bin: weight, residual, and each lead input alone, squared and times the residual."""
    sums.fill(0)
    line, width = np.empty(SUMS, np.float32), np.uint64(sums.shape[1])
    for row in rows:
        weight, weighed = np.float32(weights[row]), np.float32(weights[row] * residuals[row])
        line[0], line[1] = weight, weighed
        for lead in range(LEADS):
            value = leads[row, lead]
            line[2 + lead] = weight * value
            line[2 + LEADS + lead] = weight * value * value
            line[2 + 2 * LEADS + lead] = weighed * value
        for column in range(bins.shape[1]):
            place = bins[row, column]
            for part in range(width):
                sums[place, part] += line[part]


@inner_kernel
def gain_of(sums: Singles, usable: Singles, direction: int, total: float, price: float) -> float:
    """Roughly the squared error that a rule on these rows would save, less the price of its slopes."""
    weight = sums[0]
    mean = sums[1] / weight
    # The other rules make way for a rule on most rows, so it gains more than its own rows show.
    scale = 1.0 / max(1.0 - weight / total, 0.05)
    gain = mean * sums[1] * scale
    if direction != 0:
        return float(gain if mean * direction > 0 else 0.0)
    best, added, least = np.float32(0), np.float32(0), np.float32(price / scale)
    for lead in range(LEADS):
        alone = sums[2 + lead]
        spread = abs(sums[2 + LEADS + lead] - alone * alone / weight) + np.float32(2e-3) * weight
        moment = sums[2 + 2 * LEADS + lead] - alone * mean
        saved = max(usable[lead] * moment * moment / spread - least, np.float32(0))
        best, added = max(best, saved), added + saved
    # Inputs overlap, so their gains do not add up in full.
    return float(gain + scale * (0.6 * best + 0.4 * added))


@kernel
def best_test(
    sums: Singles,
    starts: Integers,
    nominal: NDArray[np.bool_],
    optional: NDArray[np.bool_],
    signs: Integers,
    lead_of: Integers,
    usable: Singles,
    direction: int,
    total: float,
    least: float,
    price: float,
    noise: float,
) -> tuple[float, float, int, Integers]:
    """The gain with no further test; and the best test's gain, column and bins. A column's bin 0 is its gaps."""
    whole = np.zeros(SUMS, np.float32)
    for place in range(starts[0], starts[1]):
        for part in range(SUMS):
            whole[part] += sums[place, part]
    as_it_is = gain_of(whole, usable, direction, total, price) if 0 < whole[0] < total * 0.9999 else 0.0
    best, best_column, best_bins, best_count = 0.0, -1, np.empty(len(sums), np.int64), 0
    side, known = np.empty(SUMS, np.float32), np.empty(LEADS, np.float32)
    for column in range(len(nominal)):
        own = sums[starts[column] : starts[column + 1]]
        order = _bins_in_use(own, nominal[column])
        by_chance = noise * max(len(order) - 2, 0) if nominal[column] else 0.0
        if optional[column] and least <= own[0, 0] < whole[0]:
            gain = gain_of(own[0], usable, direction, total, price)
            if gain > best:
                best, best_column, best_bins[0], best_count = gain, column, 0, 1
        for lead in range(LEADS):
            known[lead] = 1 if lead == lead_of[column] else usable[lead]
        for upper in range(2):
            side.fill(0)
            turn = signs[column] * (2 * upper - 1)
            found, count = best, 0
            for taken in range(1, len(order) + int(optional[column] and own[0, 0] > 0)):
                place = order[len(order) - taken if upper else taken - 1]
                for part in range(SUMS):
                    side[part] += own[place, part]
                wanted = direction if turn == 0 or taken == len(order) else turn
                if side[0] >= least and wanted * direction >= 0:
                    gain = gain_of(side, known, wanted, total, price) - by_chance
                    if gain > found:
                        found, count = gain, taken
            if count == 0:
                continue
            best, best_column, first = found, column, len(order) - count if upper else 0
            # Numbers take in the empty bins of their range, and a test for any known value takes in all.
            is_listed = nominal[column] and count < len(order)
            low = order[first] if upper and count < len(order) else 1
            end = order[count - 1] + 1 if not upper and count < len(order) else len(own)
            best_count = count if is_listed else end - low
            for position in range(best_count):
                best_bins[position] = order[first + position] if is_listed else low + position
    return as_it_is, best, best_column, best_bins[:best_count]


@kernel
def _bins_in_use(sums: Singles, by_mean: bool) -> Integers:
    """A column's bins of known values that hold rows: in their own order, or by mean residual."""
    bins, means, count = np.empty(len(sums), np.int64), np.empty(len(sums)), 0
    for place in range(1, len(sums)):
        if sums[place, 0] > 0:
            bins[count], means[count] = place, sums[place, 1] / sums[place, 0]
            count += 1
    if not by_mean:
        return bins[:count]
    order = stable_order(means[:count])
    for rank in range(count):
        order[rank] = bins[order[rank]]
    return order


@kernel
def input_moments(inputs: Floats, weights: Floats, residuals: Floats, rows: Rows) -> Floats:
    """Each input's weighted sum on some rows: alone, squared, times the residual, and times its square."""
    sums = np.zeros((4, inputs.shape[1]))
    for row in rows:
        weight, residual = weights[row], residuals[row]
        for term in range(inputs.shape[1]):
            weighed = weight * inputs[row, term]
            sums[0, term] += weighed
            sums[1, term] += weighed * inputs[row, term]
            sums[2, term] += weighed * residual
        sums[3, 0] += weight * residual * residual
    return sums


@kernel
def cross_products(
    inputs: Floats,
    weights: Floats,
    targets: Floats,
    rows: Rows,
    offered: Integers,
    offered_centres: Floats,
    members: NDArray[np.bool_],
    owners: Integers,
    terms: Integers,
    centres: Floats,
) -> Floats:
    """The products of the columns offered on some rows with each column of the fit, and last with the target.

    A column is an input less its centre on the rows of its owner, and 0 elsewhere.
    """
    width = np.uint64((len(offered) + 3) // 4 * 4)
    values = np.zeros((len(rows), np.int64(width)))
    products = np.zeros((len(terms) + 1, np.int64(width)))
    for position, row in enumerate(rows):
        for place in range(len(offered)):
            value = weights[row] * (inputs[row, offered[place]] - offered_centres[place])
            values[position, place] = value
            products[len(terms), place] += value * targets[row]
    shared, count = np.empty(len(rows) + 1, np.uint32), 0
    for column in range(len(terms)):
        if column == 0 or owners[column] != owners[column - 1]:
            count, member = 0, members[owners[column]]
            for position, row in enumerate(rows):
                shared[count] = position
                count += int(member[row])
        line, term, centre = products[column], np.uint32(terms[column]), centres[column]
        for position in shared[:count]:
            value = inputs[rows[position], term] - centre
            for lane in range(width):
                line[lane] += value * values[position, lane]
    return products


@kernel
def subtract_rule(
    inputs: Floats, rows: Rows, terms: Integers, centres: Floats, slopes: Floats, residuals: Floats
) -> None:
    constant = 0.0
    for place in range(len(terms)):
        constant -= centres[place] * slopes[place]
    for row in rows:
        value = constant
        for place in range(len(terms)):
            value += slopes[place] * inputs[row, np.uint32(terms[place])]
        residuals[row] -= value


@kernel
def add_outer(matrix: Floats, vector: Floats, factor: float) -> None:
    for line in range(len(vector)):
        scaled = factor * vector[line]
        for place in range(len(vector)):
            matrix[line, place] += scaled * vector[place]
