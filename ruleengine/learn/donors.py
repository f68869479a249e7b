"""Fills the missing cells of a row from the most similar training rows."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ruleengine.data.table import Column, Table
from ruleengine.learn.gaps import is_optional
from ruleengine.learn.problem import Problem

Floats = NDArray[np.float64]

MOST_SAMPLED_ROWS = 5000
MOST_DONORS = 1000
COPIES = 32
# A row borrows from this share of the donors, and from at least `FEWEST_NEAREST`.
NEAREST_SHARE, FEWEST_NEAREST = 0.01, 5
MOST_COMPARED_VALUES = 30
LEAST_WEIGHT = 1e-3


def donor_sample(problem: Problem, names: Collection[str]) -> Table:
    """Some rows of the named columns, drawn by weight. Only optional columns keep their gaps."""
    table = replace(problem.table, columns=tuple(c for c in problem.table.columns if c.name in names))
    optional = list(map(is_optional, table.columns))
    random = np.random.default_rng(0)
    if np.ptp(problem.weights):
        table = table.take(
            random.choice(table.rows, MOST_SAMPLED_ROWS, p=problem.weights / problem.weights.sum())
        )
    elif table.rows > MOST_SAMPLED_ROWS:
        table = table.take(random.choice(table.rows, MOST_SAMPLED_ROWS, replace=False))
    columns = (
        column if keeps_gaps else _filled(column, random)
        for column, keeps_gaps in zip(table.columns, optional, strict=True)
    )
    return Table(tuple(columns), table.rows)


def _filled(column: Column, random: np.random.Generator) -> Column:
    values, missing = column.values.copy(), column.missing
    if missing.any() and not missing.all():
        values[missing] = random.choice(values[~missing], missing.sum())
    return replace(column, values=values)


class Donors:
    """Fills cells from similar rows. Values drawn at random would lose the correlations between columns."""

    def __init__(self, sample: Table, answer: Callable[[pl.DataFrame], Floats]) -> None:
        self._answer = answer
        frame = sample.to_polars()
        # In the order of their answers, evenly spaced rows stand well for all.
        answers = answer(frame)
        order = np.lexsort((answers.max(axis=1), answers.argmax(axis=1)))
        self._rows = frame[order[_evenly_spaced(np.array([len(order)]), min(len(order), MOST_DONORS))[0]]]
        self._places = np.nan_to_num(self._placed(self._rows), nan=0.5)
        centred = self._places - self._places.mean(axis=0)
        self._spread = np.maximum(centred.var(axis=0), 1e-4)
        self._relevance = (centred.T @ centred / len(centred)) ** 2 / self._spread

    def mean_answers(self, rows: pl.DataFrame, gaps: pl.DataFrame) -> Floats:
        """The mean answer on copies of each row, whose cells marked in `gaps` come from its nearest donors."""
        donors = self._nearest(rows).ravel()
        own = np.repeat(np.arange(rows.height), COPIES)
        copies = rows[own].with_columns(
            pl.when(gaps[name][own]).then(self._rows[name][donors]).otherwise(name).alias(name)
            for name in gaps.columns
        )
        means: Floats = self._answer(copies).reshape(rows.height, COPIES, -1).mean(axis=1)
        return means

    def _nearest(self, rows: pl.DataFrame) -> NDArray[np.intp]:
        places, theirs = self._placed(rows), self._places
        lacking = np.isnan(places)
        # A known cell counts by how much its column tells of those that the row lacks.
        weights = ~lacking * (lacking @ self._relevance / self._spread + LEAST_WEIGHT)
        # Squared distances, less a term that is the same for every donor.
        distances = weights @ (theirs**2).T - 2 * (weights * np.nan_to_num(places)) @ theirs.T
        count = min(len(theirs), max(FEWEST_NEAREST, round(NEAREST_SHARE * len(theirs))))
        near = distances <= np.partition(distances, count - 1, axis=1)[:, count - 1, None] + 1e-9
        counts = near.sum(axis=1)
        return np.asarray(
            near.nonzero()[1][(counts.cumsum() - counts)[:, None] + _evenly_spaced(counts, COPIES)]
        )

    def _placed(self, rows: pl.DataFrame) -> Floats:
        """Coordinates from 0 to 1: a number's rank among the donors, and a line for each common value of text."""
        lines = []
        for theirs in self._rows:
            cells, known = rows[theirs.name], theirs.drop_nulls()
            if theirs.dtype in (pl.String, pl.Boolean):
                common = sorted(known.value_counts(name="").rows(), key=lambda entry: (-entry[1], entry[0]))
                lines += [(cells == value).cast(pl.Float64) / 2 for value, _ in common[:MOST_COMPARED_VALUES]]
            else:
                numbers, ascending = _floats(cells), np.sort(_floats(known))
                ranks = ascending.searchsorted(numbers, "left") + ascending.searchsorted(numbers, "right")
                lines.append(pl.Series(np.where(np.isnan(numbers), np.nan, ranks / (2 * len(known) + 1))))
        return np.array([line.to_numpy() for line in lines], np.float64).reshape(-1, rows.height).T


def _floats(cells: pl.Series) -> Floats:
    return cells.to_physical().cast(pl.Float64).to_numpy()


def _evenly_spaced(sizes: NDArray[np.intp], count: int) -> NDArray[np.intp]:
    """For each size, `count` positions below it."""
    return (sizes[:, None] * (2 * np.arange(count) + 1)) // (2 * count)
