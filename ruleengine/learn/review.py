"""What a user should know about a table before trusting its rules."""

from __future__ import annotations

from collections.abc import Container, Iterator
from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from ruleengine.data.identifiers import FEWEST_COUNTED_ROWS, FEWEST_IDENTIFIED_ROWS, is_identifier
from ruleengine.data.table import Column
from ruleengine.language.messages import by_door, msg
from ruleengine.learn.problem import Problem, without_serial_numbers

# More rows would hardly change what a column tells.
_SCREENED_ROWS = 10_000
_GLANCED_ROWS = 256
_MOST_BINS = 64
# A column nearly gives the target away at this mean recall over the classes, or this share of a number's variance.
_TELLING_RECALL, _TELLING_R2 = 0.95, 0.93


class LeakageWarning(UserWarning):
    """`fit` gives it for an input that alone tells the target, or nearly does, as one recorded afterwards would.

    Example:
        >>> import warnings
        >>> from ruleengine.learn import LeakageWarning, OneR
        >>> inputs = {"age": [30, 40, 50] * 10, "letter": ["sent", "none"] * 15}
        >>> with warnings.catch_warnings(record=True, action="always", category=LeakageWarning) as caught:
        ...     model = OneR().fit(inputs, ["late", "fine"] * 15)
        >>> str(caught[0].message).partition(";")[0]
        'letter alone gives clase away'
    """


def column_notes(problem: Problem) -> Iterator[str]:
    """A note for each column that names the rows, or that alone tells the target, or nearly does."""
    used = without_serial_numbers(problem).table.names
    ignored = [
        column.name for column in problem.table.columns if column.name not in used or is_identifier(column)
    ]
    for name in ignored:
        yield msg("{column} looks like an identifier, so no rule tests it", column=name)
    yield from leak_notes(problem, set(problem.table.names).difference(ignored))


def leak_notes(problem: Problem, names: Container[str]) -> Iterator[str]:
    """A note for each of the named columns that alone tells the target, or nearly does."""
    suspects = _suspects(problem, [column for column in problem.table.columns if column.name in names])
    if not suspects:
        return
    screen = problem = replace(problem, table=replace(problem.table, columns=suspects))
    if problem.table.rows > _SCREENED_ROWS:
        screen = problem.take(
            np.random.default_rng(0).choice(problem.table.rows, _SCREENED_ROWS, replace=False)
        )
    advice = by_door(
        python=msg("if it is not known when the decision is made, drop that column"),
        command=msg("if it is not known when the decision is made, leave it out with --ignore"),
        page=msg("if it is not known when the decision is made, drop that column"),
    )
    for column, sample in zip(problem.table.columns, screen.table.columns, strict=True):
        if _tells(sample, screen, fewest_repeats=1) and _tells(column, problem, fewest_repeats=3):
            yield msg(
                "{column} alone gives {target} away; {advice}",
                column=column.name,
                target=problem.target,
                advice=advice,
            )
        elif measure := _nearly_tells(sample, screen):
            yield msg(
                "{column} alone nearly gives {target} away ({measure}); {advice}",
                column=column.name,
                target=problem.target,
                measure=measure,
                advice=advice,
            )


def _suspects(problem: Problem, columns: list[Column]) -> tuple[Column, ...]:
    """A quick first look at all columns at once: those in whose order the target changes far less than by chance."""
    y, random = problem.y, np.random.default_rng(0)
    if len(y) < FEWEST_IDENTIFIED_ROWS or not columns:
        return ()
    # Rare classes get their share of the rows, which come in no order.
    draws = random.random(len(y)) * (1 if problem.numeric else np.bincount(y)[y])
    rows = random.permutation(np.argpartition(draws, min(_GLANCED_ROWS, len(y) - 1))[:_GLANCED_ROWS])
    cells = np.nan_to_num(np.array([column.values[rows] for column in columns], float), nan=np.inf)
    order = cells.argsort(axis=1, kind="stable")
    cells, y = np.take_along_axis(cells, order, axis=1), y[rows]
    # Two values of text are not neighbours, however they sort.
    paired = (cells[:, 1:] == cells[:, :-1]) | np.array([[not column.nominal] for column in columns])
    steps = np.diff(y[order], axis=1)
    if problem.numeric:
        changes, by_chance, unavoidable = steps**2, 2 * y.var(), 0
    else:
        shares = np.bincount(y) / len(y)
        changes, by_chance, unavoidable = steps != 0, 1 - shares @ shares, int(np.count_nonzero(shares))
    pairs = paired.sum(axis=1)
    is_suspect = (pairs < 10) | ((changes * paired).sum(axis=1) - unavoidable <= 0.6 * by_chance * pairs)
    return tuple(compress(columns, is_suspect))


def _nearly_tells(column: Column, problem: Problem) -> str | None:
    """How well the target is predicted from other rows with the same or a close value, if suspiciously well."""
    y = problem.y
    if len(y) < FEWEST_COUNTED_ROWS or y.min() == y.max():
        return None
    if problem.numeric:
        bins = _bins(column, np.ones(len(y)))
        centred = (y - y.mean()) / np.ptp(y)
        others = (np.bincount(bins, centred)[bins] - centred) / np.maximum(np.bincount(bins)[bins] - 1, 1)
        r2 = max(1 - float(np.mean((centred - others) ** 2) / centred.var()), _correlation(column, y) ** 2)
        return f"R² {min(r2, 0.99):.2f}" if r2 >= _TELLING_R2 else None
    # Classes count alike. Otherwise any column would seem to predict the absence of a rare one.
    sizes = np.maximum(np.bincount(y), 1)
    counts = (_MOST_BINS,) if column.nominal else (_MOST_BINS, _MOST_BINS // 3, _MOST_BINS // 8)
    recall = max(_mean_recall(_bins(column, 1 / sizes[y], count), y, sizes) for count in counts)
    return msg("mean recall {recall:.0%}", recall=min(recall, 0.99)) if recall >= _TELLING_RECALL else None


def _mean_recall(bins: NDArray[np.int64], y: NDArray[np.int32], sizes: NDArray[np.int64]) -> float:
    """Each row is given the class of which the rest of its bin holds the largest share."""
    cells, rows = np.unique(bins * len(sizes) + y, return_counts=True)
    own_bin, own_class = np.divmod(cells, len(sizes))
    shares, best = rows / sizes[own_class], np.zeros((2, bins.max() + 1))
    np.maximum.at(best[0], own_bin, shares)
    leads = shares == best[0, own_bin]
    np.maximum.at(best[1], own_bin[~leads], shares[~leads])
    alone = leads & (np.bincount(own_bin, leads)[own_bin] == 1)
    right = np.bincount(own_class, rows * (alone & ((rows - 1) / sizes[own_class] > best[1, own_bin])))
    # A class of a few rows says little either way.
    recalls = (right / sizes)[sizes >= 5]
    return float(recalls.mean()) if len(recalls) > 1 else 0.0


def _bins(column: Column, weights: NDArray[np.float64], most: int = _MOST_BINS) -> NDArray[np.int64]:
    """Each row's value, or its place among stretches of numbers of equal weight; 0 for a gap."""
    if column.nominal:
        return column.values.astype(np.int64) + 1
    ranks = column.ranked[1] + 1
    mass = np.bincount(ranks, weights)
    count = min(most, len(ranks) // 5)
    places = 1 + ((mass.cumsum() - mass / 2) / mass.sum() * count).astype(np.int64)
    places[0] = 0
    return np.asarray(places[ranks])


def _correlation(column: Column, y: NDArray[np.float64]) -> float:
    known = ~column.missing
    if column.nominal or known.mean() < 0.9 or not np.ptp(column.values[known]) or not np.ptp(y[known]):
        return 0.0
    return float(np.corrcoef(column.values[known], y[known])[0, 1])


def _tells(column: Column, problem: Problem, fewest_repeats: int) -> bool:
    """Whether each value of text, or each of a few runs of numbers, holds one value of the target."""
    y = problem.y
    if len(y) < FEWEST_IDENTIFIED_ROWS or y.min() == y.max():
        return False
    if problem.numeric and not column.nominal:
        return abs(_correlation(column, y)) > 0.9999
    values = np.nan_to_num(column.values, nan=np.inf)
    order = np.argsort(values, kind="stable")
    next_value, next_target = values[order][1:] != values[order][:-1], np.diff(y[order]) != 0
    if (next_target & ~next_value).any():
        return False
    runs = 1 + int(np.count_nonzero(next_value if column.nominal else next_target))
    return runs * fewest_repeats <= len(y) and (column.nominal or runs <= len(problem.classes) + 1)
