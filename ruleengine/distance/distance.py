"""A distance as users hold it: chosen by name, fitted to a table, and shown."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from ruleengine.data.column_types import as_text
from ruleengine.data.encode import build_table, encode_column, encode_like
from ruleengine.data.frames import to_polars, to_series
from ruleengine.data.names import find_column
from ruleengine.data.table import Column, Table
from ruleengine.distance import statistics
from ruleengine.distance.grid import Grid
from ruleengine.distance.metrics import RECIPES, Recipe, Space, fit_space
from ruleengine.distance.terms import OVERLAP, SHARES_ABSOLUTE, Floats, Integers, pair_totals
from ruleengine.forks import fork_safe
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import msg
from ruleengine.language.values import fold, plain_number

Weights = Mapping[str, float] | Sequence[float]

# 4 GB of float64.
_MOST_PAIRS = 500_000_000


@dataclass(eq=False)
class Distance:
    """A distance between rows of numbers, dates, text and missing values.

    An estimator that is given a fitted `Distance` measures with it as it is.

    Args:
        metric: "hvdm", "heom", "euclidean", "manhattan", "chebyshev", "overlap", "vdm" or "svdm".
        weights: Factors for the attributes' terms: a number for each column, or numbers by name with 1 for the rest.
        scale: Whether "euclidean", "manhattan" and "chebyshev" divide numbers by their range.
        q: The exponent of "vdm", 1 or 2.
        missing: "typical" puts a missing value at a typical distance from any other; "far" is the textbooks' choice.

    Example:
        >>> import numpy as np
        >>> from ruleengine.distance import Distance
        >>> rows = [[0, 0], [3, 4]]
        >>> np.asarray(Distance("manhattan").fit(rows).pairwise(rows)).tolist()
        [[0.0, 7.0], [7.0, 0.0]]
    """

    metric: str = "hvdm"
    weights: Weights | None = field(default=None, kw_only=True)
    scale: bool = field(default=False, kw_only=True)
    q: int = field(default=2, kw_only=True)
    missing: str = field(default="typical", kw_only=True)
    _space: Space | None = field(default=None, repr=False, kw_only=True)
    _classes: tuple[object, ...] = field(default=(), repr=False, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.metric, str) or fold(self.metric) not in RECIPES:
            hint = did_you_mean(str(self.metric), RECIPES) or msg(
                "choose among {recipes}", recipes=", ".join(RECIPES)
            )
            raise RuleError(msg("there is no metric {metric}", metric=self.metric), hint=hint)
        self.metric = fold(self.metric)
        if self.q != 2 and (self.q, self.metric) != (1, "vdm"):
            raise RuleError(
                msg("q cannot be {q} for {metric}", q=repr(self.q), metric=self.metric),
                hint=msg("only vdm takes q, as 1 or 2"),
            )
        if self.missing not in ("typical", "far"):
            raise RuleError(msg("missing must be typical or far, not {missing}", missing=repr(self.missing)))

    def __repr__(self) -> str:
        defaults = {"weights": None, "scale": False, "q": 2, "missing": "typical"}
        given = [
            f"{name}={vars(self)[name]!r}"
            for name in defaults
            if repr(vars(self)[name]) != repr(defaults[name])
        ]
        return f"Distance({', '.join([repr(self.metric), *given])})"

    @property
    def recipe(self) -> Recipe:
        recipe = RECIPES[self.metric]._replace(far_gaps=self.missing == "far")
        if self.q == 1:
            return recipe._replace(power=1, nominal=SHARES_ABSOLUTE)
        return recipe._replace(numbers="range") if self.scale and recipe.numbers == "plain" else recipe

    @property
    def is_fitted(self) -> bool:
        return self._space is not None

    @property
    def space(self) -> Space:
        if self._space is None:
            raise RuleError(msg("this distance is not fitted"), hint=msg("call fit(X, y) first"))
        return self._space

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learns ranges, deviations and class shares from the rows.

        Args:
            X: A table of training rows.
            y: Their classes. Only "hvdm", "vdm" and "svdm" need them.

        Example:
            >>> from ruleengine.distance import Distance
            >>> Distance("heom").fit([[0], [10]]).is_fitted
            True
        """
        self._space, self._classes = replace(self, _space=None)._learn(X, y)
        return self

    @fork_safe
    def _learn(self, X: Any, y: Any) -> tuple[Space, tuple[object, ...]]:
        table, classes = build_table(X), None
        names: tuple[object, ...] = ()
        if y is not None:
            target, _ = encode_column(to_series(y, "y"))
            if len(target.values) != table.rows:
                raise RuleError(
                    msg(
                        "there are {rows} rows, but {count} values of y",
                        rows=table.rows,
                        count=len(target.values),
                    )
                )
            table = table.take(~target.missing)
            classes, names = _classes_of(target) if table.rows else (None, ())
        return self.space_for(table, classes), names

    def space_for(self, table: Table, classes: Integers | None) -> Space:
        """The fitted space. If this distance is not fitted, it fits one on these rows without keeping it.

        :meta private:
        """
        if self._space is not None:
            return self._space
        if not table.rows or not table.columns:
            raise RuleError(msg("a distance needs at least one row and one column to be fitted on"))
        space = fit_space(self.recipe, table, classes)
        return space if self.weights is None else space.weighted(weights_by_column(self.weights, table.names))

    def with_space(self, space: Space, classes: Sequence[object]) -> Distance:
        """A copy that is fitted with this space.

        :meta private:
        """
        return replace(self, _space=space, _classes=self._classes or tuple(classes))

    def conform(self, table: Table) -> Table:
        """Training rows in the columns and categories of a fitted distance.

        :meta private:
        """
        return table if self._space is None else encode_like(self._space.schema, table)

    @fork_safe
    def pairwise(self, X: Any, Y: Any = None) -> Grid:
        """The distance from each row of one table to each row of another.

        Args:
            X: The first table.
            Y: The second; by default, `X`.

        Example:
            >>> from ruleengine.distance import Distance
            >>> float(Distance("heom").fit([[0], [10]]).pairwise([[2]], [[7]])[0, 0])
            0.5
        """
        space = self.space
        schema = _with_new_values(space, X)
        left = space.points(encode_like(schema, X))
        right = left if Y is None else space.points(encode_like(schema, Y))
        _refuse_too_many(len(left), len(right))
        return Grid(
            space.distances(pair_totals(space.terms, left, right)), range(len(left)), range(len(right))
        )

    def vdm_table(self, attribute: str) -> Grid:
        """The term between each two values of an attribute, before any weight or root.

        Args:
            attribute: A column's name.

        Example:
            >>> from ruleengine.distance import Distance
            >>> distance = Distance("vdm").fit({"sky": ["sun", "sun", "rain"]}, ["yes", "no", "no"])
            >>> float(distance.vdm_table("sky")["sun", "rain"])
            0.5
        """
        position, seen, names = self._values_of(attribute)
        _refuse_too_many(len(seen), len(seen))
        return Grid(self.space.value_terms(position), names, names, self.space.schema.names[position])

    def class_counts(self, attribute: str) -> Grid:
        """The training rows of each value and class, from which the VDM table follows.

        Args:
            attribute: A column's name.

        Example:
            >>> from ruleengine.distance import Distance
            >>> distance = Distance("vdm").fit({"sky": ["sun", "sun", "rain"]}, ["yes", "no", "no"])
            >>> int(distance.class_counts("sky")["rain", "no"])
            1
        """
        position, seen, names = self._values_of(attribute)
        counts = self.space.measures[position].counts
        assert counts is not None
        classes = [str(label) for label in self._classes[: counts.shape[1]]]
        return Grid(counts[seen], names, classes, self.space.schema.names[position])

    def _values_of(self, attribute: str) -> tuple[int, Integers, list[object]]:
        """An attribute's position, and the codes and names of its training values."""
        schema = self.space.schema
        position = schema.names.index(find_column(schema.names, attribute))
        measure = self.space.measures[position]
        if measure.counts is None:
            raise RuleError(
                msg(
                    "{metric} does not measure {attribute} by the classes of its values",
                    metric=self.metric,
                    attribute=attribute,
                ),
                hint=msg("hvdm does so for text whose values recur, and vdm for numbers too"),
            )
        names: list[object] = list(schema.columns[position].categories)
        if measure.cuts is not None:
            ends = [-np.inf, *map(plain_number, measure.cuts.tolist()), np.inf]
            names = [f"[{low}, {high})" for low, high in pairwise(ends)]
        seen = np.flatnonzero(measure.counts.any(axis=1))
        seen[seen == len(names)] = -1
        return position, seen, [names[code] if code >= 0 else "?" for code in seen]


def as_distance(metric: str | Distance) -> Distance:
    return metric if isinstance(metric, Distance) else Distance(metric)


def weights_by_column(weights: Weights, names: Sequence[str]) -> Floats:
    try:
        if hasattr(weights, "keys"):
            named = {find_column(names, str(name)): weight for name, weight in dict(weights).items()}
            weights = [named.get(name, 1.0) for name in names]
        numbers = np.array(weights, np.float64)
    except RuleError:
        raise
    except (TypeError, ValueError):
        raise RuleError(
            msg("attribute weights must be numbers, not {weights}", weights=repr(weights))
        ) from None
    if numbers.shape != (len(names),):
        raise RuleError(
            msg("there are {count} attributes, but {size} weights", count=len(names), size=numbers.size)
        )
    if not (np.isfinite(numbers) & (numbers >= 0)).all() or not numbers.any():
        raise RuleError(msg("attribute weights must be finite, 0 or more, and not all 0"))
    return numbers


def _classes_of(target: Column) -> tuple[Integers, tuple[object, ...]]:
    known = statistics.known_values(target)
    if target.nominal:
        return known.astype(np.int64), target.categories
    values, codes = np.unique(known, return_inverse=True)
    if (values % 1).any() or len(values) > max(2, len(known) / 2):
        return statistics.bands(known), statistics.BAND_NAMES
    return codes, tuple(map(plain_number, values.tolist()))


def _with_new_values(space: Space, data: Any) -> Table:
    """The schema with this data's own values added, so that overlap tells two unseen values apart."""
    columns = list(space.schema.columns)
    for position, column in enumerate(encode_like(space.schema, data).columns):
        if column.nominal and space.terms.kinds[position] == OVERLAP and column.unseen in column.values:
            frame = to_polars(data, space.schema.names)
            texts = as_text(frame[find_column(frame.columns, column.name)])
            new, _ = encode_column(texts.filter(column.values == column.unseen))
            columns[position] = replace(column, categories=column.categories + new.categories)
    return replace(space.schema, columns=tuple(columns))


def _refuse_too_many(rows: int, columns: int) -> None:
    if rows * columns > _MOST_PAIRS:
        raise RuleError(
            msg(
                "a matrix of {rows:,} by {columns:,} is past the limit of {most_pairs:,} distances",
                rows=rows,
                columns=columns,
                most_pairs=_MOST_PAIRS,
            ),
            hint=msg("ask for fewer rows at a time, or for the nearest ones with KNN.kneighbors"),
        )
