"""Imputation as a scikit-learn transformer."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ruleengine.data.encode import encode_like
from ruleengine.data.names import find_column
from ruleengine.data.table import Column
from ruleengine.distance.distance import Distance, as_distance
from ruleengine.forks import fork_safe
from ruleengine.learn.docstrings import documenting_options
from ruleengine.learn.inputs import TableEstimator
from ruleengine.learn.learner import check_options, option, with_options
from ruleengine.neighbors.filling import with_cells
from ruleengine.neighbors.imputation import impute


@documenting_options
@with_options
class KNNImputer(OneToOneFeatureMixin, TransformerMixin, TableEstimator):  # type: ignore[misc]
    """Fills each missing cell with the mean or mode of the nearest training rows that have it.

    Example:
        >>> from ruleengine.neighbors import KNNImputer
        >>> KNNImputer(n_neighbors=1).fit([[1, 10], [9, 90]]).transform([[2, None]]).tolist()
        [[2.0, 10.0]]
    """

    n_neighbors: int = option(5, "how many rows give a cell its value", low=1, high=1000)
    metric: str | Distance = option("heom", "the name of a metric that needs no classes, or a Distance")

    @fork_safe
    def fit(self, X: Any, y: Any = None) -> Self:
        """Stores the rows that will give their values.

        Args:
            X: A table of training rows, which may have gaps of its own.
            y: Ignored.

        Example:
            >>> from ruleengine.neighbors import KNNImputer
            >>> imputer = KNNImputer(n_neighbors=1).fit([[1, 10], [9, 90]])
            >>> imputer.distance_.metric
            'heom'
        """
        check_options(self)
        distance = as_distance(self.metric)
        self._donors = distance.conform(self._read_training(X))
        self.distance_ = distance.with_space(distance.space_for(self._donors, None), ())
        return self

    def transform(self, X: Any) -> Any:
        """Fills the gaps. A pandas or Polars frame comes back as one, and an array or a list of rows as an array.

        Args:
            X: Rows with the columns of the training table.

        Example:
            >>> from ruleengine.neighbors import KNNImputer
            >>> imputer = KNNImputer(n_neighbors=1).fit([[1, 10], [9, 90]])
            >>> imputer.transform([[8, None]]).tolist()
            [[8.0, 90.0]]
        """
        return self._fill(X)

    @fork_safe
    def _fill(self, X: Any) -> Any:
        check_is_fitted(self, "distance_")
        space, frame = self.distance_.space, self._read_new(X)
        table = encode_like(space.schema, frame)
        whole = impute(space, self._donors, table, self.n_neighbors)
        changes = {}
        for before, after in zip(table.columns, whole.columns, strict=True):
            if len(rows := np.flatnonzero(before.missing & ~after.missing)):
                changes[frame.columns.index(find_column(frame.columns, after.name))] = rows, after
        if hasattr(X, "iloc"):
            return _filled_pandas(X, changes)
        for place, (rows, column) in changes.items():
            frame = frame.with_columns(
                with_cells(frame.to_series(place), rows, column.to_polars().gather(rows))
            )
        if hasattr(X, "columns"):
            return (
                frame.rename(dict(zip(frame.columns, X.columns, strict=True)))
                if isinstance(X, pl.DataFrame)
                else frame
            )
        if all(dtype.is_numeric() for dtype in frame.dtypes):
            return frame.to_numpy(writable=True).astype(np.float64, copy=False)
        return np.array(frame.rows(), object).reshape(frame.shape)


def _filled_pandas(frame: Any, changes: dict[int, tuple[NDArray[Any], Column]]) -> Any:
    filled = frame.copy()
    for place, (rows, column) in changes.items():
        cells, values = frame.iloc[:, place].copy(), column.to_polars().gather(rows).to_list()
        if cells.dtype.name == "category":
            known = {str(category): category for category in cells.cat.categories}
            values = [known.get(str(value), value) for value in values]
            cells = cells.cat.add_categories([v for v in dict.fromkeys(values) if str(v) not in known])
        elif cells.dtype.kind in "iu":
            values = [round(value) for value in values]
        elif cells.dtype.kind == "f":
            cells = cells.astype(object) if column.nominal else cells
            values = values if column.nominal else cells.dtype.type(values)
        elif cells.dtype.kind == "M":
            values = type(cells)(values, dtype="datetime64[s]").dt.tz_localize(cells.dt.tz).array
        cells.iloc[rows] = values
        filled.isetitem(place, cells)
    return filled
