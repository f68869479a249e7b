"""How every estimator takes `X`: a data frame, an array or a list of rows, text and gaps included."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array

from ruleengine.data.encode import build_table
from ruleengine.data.frames import column_names, to_polars
from ruleengine.data.table import Table
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg


class TableEstimator(BaseEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _read_training(self, X: Any) -> Table:
        """The inputs as a table; notes their names."""
        self.__dict__.pop("feature_names_in_", None)
        named = _has_names(X)
        table = build_table(X if named else _checked(X))
        self._inputs = list(table.names)
        self.n_features_in_ = len(self._inputs)
        if named:
            self.feature_names_in_ = np.array(self._inputs, object)
        return table

    def _read_new(self, X: Any) -> pl.DataFrame:
        """New rows. Columns go by name if both tables have names, else by position."""
        if isinstance(X, Table):
            X = X.to_polars()
        if _has_names(X) and hasattr(self, "feature_names_in_"):
            return to_polars(X)
        frame = to_polars(X if _has_names(X) else _checked(X, fewest_rows=0))
        if frame.width != self.n_features_in_:
            raise RuleError(
                msg(
                    "X has {width} features, but {name} is expecting {n_features_in} features as input",
                    width=frame.width,
                    name=type(self).__name__,
                    n_features_in=self.n_features_in_,
                )
            )
        return frame.rename(dict(zip(frame.columns, self._inputs, strict=True)))


def _has_names(X: Any) -> bool:
    return isinstance(X, Table) or column_names(X) is not None


def _checked(X: Any, fewest_rows: int = 1) -> Any:
    """Unnamed inputs, refused in scikit-learn's words if they are no table."""
    if hasattr(X, "columns"):
        return X
    try:
        cells = np.array(X, object) if isinstance(X, list | tuple) else X
        return check_array(cells, dtype=None, ensure_all_finite=False, ensure_min_samples=fewest_rows)
    except (TypeError, ValueError) as error:
        raise RuleError(str(error)) from None
