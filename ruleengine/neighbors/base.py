"""What the estimators with a target share."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleengine.learn.inputs import TableEstimator
from ruleengine.learn.learner import check_options
from ruleengine.learn.problem import pose
from ruleengine.learn.targets import encode_labels, encode_numbers, target_name
from ruleengine.neighbors.examples import Examples


def leading(declared: Any) -> Any:
    """An option that may also be given by position, as in `KNN(3)`."""
    declared.kw_only = False
    return declared


class ExampleEstimator(TableEstimator):
    def _read_classes(self, X: Any, y: Any) -> tuple[Examples, NDArray[Any]]:
        """The examples, and the caller's label for each of their classes."""
        check_options(self)
        table = self._read_training(X)
        labels, values, codes = encode_labels(y)
        problem = pose(table, target_name(y, table.names), codes, values)
        return Examples(problem, np.flatnonzero(codes >= 0)), labels

    def _read_numbers(self, X: Any, y: Any) -> Examples:
        check_options(self)
        table, numbers = self._read_training(X), encode_numbers(y)
        return Examples(
            pose(table, target_name(y, table.names), numbers, None), np.flatnonzero(~np.isnan(numbers))
        )
