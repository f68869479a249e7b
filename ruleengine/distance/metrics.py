"""The metrics by name. Fitting one to a table gives its terms, and turns its rows into points."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleengine.data.discretize import entropy_cuts, interval_codes
from ruleengine.data.table import Column, Table
from ruleengine.distance import statistics
from ruleengine.distance.terms import (
    GAP,
    LARGEST,
    OVERLAP,
    SHARES_ABSOLUTE,
    SHARES_SQUARED,
    Floats,
    Integers,
    Terms,
    pair_totals,
)
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

# Beyond this, sums of squares could overflow.
_WIDEST_UNSCALED = 1e140


class Recipe(NamedTuple):
    power: int
    numbers: Literal["plain", "range", "deviation", "overlap", "intervals"]
    nominal: int
    rooted: bool = False
    # Whether a missing nominal counts as one more value, and a missing number as near to everything.
    lenient: bool = False
    # Whether a missing value is as far from any other as two values can be.
    far_gaps: bool = False

    @property
    def needs_classes(self) -> bool:
        return self.nominal != OVERLAP


RECIPES = {
    "hvdm": Recipe(2, "deviation", SHARES_SQUARED, rooted=True),
    "heom": Recipe(2, "range", OVERLAP, rooted=True),
    "euclidean": Recipe(2, "plain", OVERLAP, rooted=True),
    "manhattan": Recipe(1, "plain", OVERLAP),
    "chebyshev": Recipe(LARGEST, "plain", OVERLAP),
    "overlap": Recipe(1, "overlap", OVERLAP),
    "vdm": Recipe(2, "intervals", SHARES_SQUARED, lenient=True),
    "svdm": Recipe(2, "range", SHARES_ABSOLUTE, lenient=True),
}


@dataclass(frozen=True)
class Measure:
    """How one attribute is measured. `missing` is its term for a missing value, before any weight."""

    kind: int
    scale: float = 1.0
    missing: float = 1.0
    ignored: bool = False
    cuts: Floats | None = None
    # Rows by value and class, the missing value last.
    counts: Floats | None = None


@dataclass(frozen=True)
class Space:
    """A metric fitted to a table. `schema` is that table without its rows."""

    recipe: Recipe
    schema: Table
    measures: tuple[Measure, ...]
    terms: Terms
    # By attribute: for each code, then an unseen value, then a missing one, its entry in a point.
    entries: tuple[Floats | None, ...]

    def points(self, table: Table) -> Floats:
        """Rows that are encoded as the schema is."""
        by_column = np.empty((len(table.columns), table.rows))
        for cells, column, measure, entries in zip(
            by_column, table.columns, self.measures, self.entries, strict=True
        ):
            if measure.ignored:
                # Rows that differ in nothing else are then equal, and are searched for once.
                cells[:] = 0.0
            elif entries is not None:
                cells[:] = entries[_codes(column, measure)]
            else:
                cells[:] = (
                    np.where(column.missing, np.nan, column.values) if column.nominal else column.values
                )
        return np.ascontiguousarray(by_column.T)

    def distances(self, totals: Floats) -> Floats:
        return np.sqrt(totals) if self.recipe.rooted else totals

    def value_terms(self, attribute: int) -> Floats:
        """The unweighted term between each two training values of an attribute that has class counts."""
        entries, counts = self.entries[attribute], self.measures[attribute].counts
        assert entries is not None and counts is not None
        points = np.delete(entries, -2)[counts.any(axis=1), None]
        one = np.ones(1)
        alone = Terms(self.terms.kinds[[attribute]], one, one, one, self.terms.shares, self.terms.power)
        return pair_totals(alone, points, points)

    def weighted(self, weights: Floats) -> Space:
        """The space with each attribute's terms multiplied by its weight."""
        terms = self.terms
        return replace(
            self, terms=terms._replace(weights=terms.weights * weights, missing=terms.missing * weights)
        )


def fit_space(
    recipe: Recipe, table: Table, classes: Integers | None, row_weights: Floats | None = None
) -> Space:
    identifiers = statistics.identifiers(table)
    measures = tuple(
        Measure(OVERLAP, ignored=True)
        if column.name in identifiers or column.missing.all()
        else _measure(recipe, column, classes, row_weights)
        for column in table.columns
    )
    if not (recipe.lenient or recipe.far_gaps):
        measures = tuple(
            measure if measure.ignored else replace(measure, missing=_spread(measure, column, recipe.power))
            for measure, column in zip(measures, table.columns, strict=True)
        )
    width = 1 if classes is None else int(classes.max()) + 1
    shares = [np.zeros((0, width))]
    entries: list[Floats | None] = []
    start = 0
    for measure in measures:
        if measure.counts is None:
            entries.append(None)
            continue
        # Each attribute's shares end with a row of zeros, for any value that no training row has.
        seen = measure.counts.any(axis=1)
        unseen = start + int(seen.sum())
        places = np.where(seen, start + np.cumsum(seen) - 1, unseen)
        entries.append(np.array([*places[:-1], unseen, places[-1] if recipe.lenient else np.nan], np.float64))
        shares += [statistics.shares_of(measure.counts[seen]), np.zeros((1, width))]
        start = unseen + 1
    weights = np.array([0.0 if measure.ignored else 1.0 for measure in measures])
    terms = Terms(
        np.array([measure.kind for measure in measures], np.int64),
        np.array([measure.scale for measure in measures], np.float64),
        weights,
        weights * [measure.missing for measure in measures],
        np.concatenate(shares),
        recipe.power,
    )
    return Space(recipe, table.take(np.arange(0)), measures, terms, tuple(entries))


def _spread(measure: Measure, column: Column, power: int) -> float:
    """The term for a missing value: half the mean term between two training values.

    A larger term would make the rows with the fewest gaps the nearest to every other row.
    """
    known = statistics.known_values(column)
    if measure.counts is not None:
        counts = measure.counts[:-1]
        shares, rows = statistics.shares_of(counts), counts.sum(axis=1)
        apart = shares - np.average(shares, axis=0, weights=rows)
        return float(np.average((apart**2).sum(axis=1), weights=rows))
    if measure.kind == OVERLAP:
        rows = np.bincount(known) if column.nominal else np.unique(known, return_counts=True)[1]
        return (1 - float(((rows / len(known)) ** 2).sum())) / 2
    if power == 2:
        return (statistics.deviation(column) * measure.scale) ** 2
    ascending = np.sort(known - known.min()) * measure.scale
    return float((ascending * np.arange(1 - len(known), len(known), 2)).mean()) / len(known)


def _codes(column: Column, measure: Measure) -> NDArray[Any]:
    return column.values if measure.cuts is None else interval_codes(column.values, measure.cuts)


def _measure(recipe: Recipe, column: Column, classes: Integers | None, row_weights: Floats | None) -> Measure:
    if recipe.numbers == "overlap":
        return Measure(OVERLAP)
    if not column.nominal and recipe.numbers != "intervals":
        return _numeric_measure(recipe, column)
    if not recipe.needs_classes:
        constant = statistics.value_count(column) == 1 and not column.missing.any()
        return Measure(OVERLAP, ignored=constant and recipe.numbers != "plain")
    if classes is None:
        raise RuleError(
            msg(
                "this distance measures {column} by the classes of its values, so it needs y",
                column=column.name,
            ),
            hint=msg('give the classes, or use the metric "heom"'),
        )
    if statistics.has_rare_values(column):
        return Measure(OVERLAP, ignored=recipe.lenient)
    measure = Measure(recipe.nominal, cuts=None if column.nominal else entropy_cuts(column.values, classes))
    values = column.unseen if measure.cuts is None else len(measure.cuts) + 1
    counts = statistics.class_counts(_codes(column, measure), values, classes, row_weights)
    return replace(measure, counts=counts, ignored=counts.any(axis=1).sum() == 1)


def _numeric_measure(recipe: Recipe, column: Column) -> Measure:
    low, high = statistics.extent(column)
    span = high - low
    if math.isinf(span) or (recipe.numbers == "plain" and span > _WIDEST_UNSCALED):
        raise RuleError(
            msg("{column} spans too much to be measured", column=column.name), hint=msg("rescale that column")
        )
    if recipe.numbers == "plain":
        return Measure(GAP, missing=span * span if recipe.power == 2 else span)
    spread = span if recipe.numbers == "range" else 4 * statistics.deviation(column)
    if spread < 1e-300:
        return Measure(GAP, scale=0.0, ignored=True)
    return Measure(GAP, scale=1 / spread, missing=0.0 if recipe.lenient else 1.0)
