"""k-NN as scikit-learn estimators."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from ruleengine.data.encode import encode_like
from ruleengine.data.table import Table
from ruleengine.distance.distance import Distance, Weights
from ruleengine.distance.terms import Floats, Integers
from ruleengine.forks import fork_safe
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.learn.docstrings import documenting_options
from ruleengine.learn.learner import option, with_options
from ruleengine.learn.targets import Classifier, sorted_labels
from ruleengine.neighbors.base import ExampleEstimator, leading
from ruleengine.neighbors.explanation import Explanation, neighbours_of
from ruleengine.neighbors.model import Choices, Model, choices_for, fit_model
from ruleengine.neighbors.reduction import ALGORITHMS, reduced_model

# The least lead that keeps the winner of a tied vote the likeliest.
_LEAD = 1e-9


@with_options
class _Neighbours(ExampleEstimator):
    n_neighbors: int | str = leading(option("cv", "how many neighbours vote", low=1, choices=("cv",)))
    metric: str | Distance = option("hvdm", "a metric's name, a Distance, or cv")
    weights: str = option("uniform", "the weight of a vote", choices=("uniform", "distance", "cv"))
    attribute_weights: str | Weights | None = option(None, "mutual_information, relieff, cv, or numbers")
    n_attributes: int | None = option(None, "how many of the best attributes to keep", low=1)
    max_neighbors: int = option(25, "the largest number of neighbours that cv tries", low=1, high=1000)

    def _choices(self) -> Choices:
        return choices_for(
            self.n_neighbors,
            self.metric,
            self.weights,
            self.attribute_weights,
            self.n_attributes,
            self.max_neighbors,
        )

    def _store(self, model: Model, targets: NDArray[Any]) -> None:
        self._model, self._targets = model, targets
        self.n_neighbors_, self.weights_, self.distance_ = model.count, model.vote, model.distance
        self.attribute_weights_ = dict(
            zip(model.space.schema.names, model.attribute_weights.tolist(), strict=True)
        )
        self.trials_, self.sample_indices_ = model.trials, model.examples.rows

    def _encoded(self, X: Any) -> Table:
        check_is_fitted(self, "distance_")
        return encode_like(self._model.space.schema, self._read_new(X))

    @fork_safe
    def kneighbors(
        self, X: Any, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[Floats, Integers] | Integers:
        """The distances to each row's nearest training rows, and their positions; earlier rows win ties.

        Args:
            X: Rows with the columns of the training table.
            n_neighbors: How many to find; by default, the model's own number.
            return_distance: With False, only the positions are given.

        Example:
            >>> from ruleengine.neighbors import KNN
            >>> model = KNN(1).fit([[20], [40]], ["high", "low"])
            >>> model.kneighbors([[38]], 2, return_distance=False).tolist()
            [[1, 0]]
        """
        table, model = self._encoded(X), self._model
        count = model.count if n_neighbors is None else n_neighbors
        if not isinstance(count, Integral) or count < 1:
            raise RuleError(
                msg("n_neighbors must be a whole number, 1 or more, not {count}", count=repr(count))
            )
        found = model.index.nearest(model.space.points(table), int(count))
        rows = model.examples.rows[found.rows]
        return (model.space.distances(found.totals), rows) if return_distance else rows

    @fork_safe
    def explain(self, row: Any) -> Explanation:
        """The neighbours that vote on one row, with what each attribute adds to their distance.

        Args:
            row: A mapping, a list of cells, or a table of one row.

        Example:
            >>> from ruleengine.neighbors import KNN
            >>> model = KNN(1).fit([[20], [40]], ["high", "low"])
            >>> [(near.row, near.target) for near in model.explain([22]).neighbours]
            [(0, 'high')]
        """
        if isinstance(row, Mapping) or (hasattr(row, "keys") and np.ndim(row) == 1):
            row = [dict(row)]
        elif not hasattr(row, "columns") and np.ndim(np.array(row, object)) == 1:
            row = [list(row)]
        table, model = self._encoded(row), self._model
        if table.rows != 1:
            raise RuleError(msg("explain takes one row, not {rows}", rows=table.rows))
        neighbours = neighbours_of(model, table, self._targets)
        return Explanation(
            model.examples.problem.target, self.predict(row).tolist()[0], model.distance.metric, neighbours
        )


@documenting_options
@with_options
class KNN(Classifier, _Neighbours):
    """The majority of the nearest rows, for tables of numbers, text and missing values.

    Every row tied with the last neighbour votes too. Leave-one-out validation settles options set to "cv".

    Example:
        >>> from ruleengine.neighbors import KNN
        >>> KNN(1).fit([[20], [40]], ["high", "low"]).predict([[22]]).tolist()
        ['high']
    """

    reduction: str | None = option(None, "the reduction that picks the rows to store", choices=ALGORITHMS)

    @fork_safe
    def fit(self, X: Any, y: Any) -> Self:
        """Stores the rows, and settles the options that are set to "cv".

        Args:
            X: A table of training rows.
            y: The class of each row.

        Example:
            >>> from ruleengine.neighbors import KNN
            >>> model = KNN(1).fit([[20], [40]], ["high", "low"])
            >>> model.classes_.tolist()
            ['high', 'low']
        """
        examples, self._labels = self._read_classes(X, y)
        self._order = sorted_labels(self._labels)
        self.classes_ = self._labels[self._order]
        if self.reduction is None:
            model = fit_model(examples, self._choices())
        else:
            model = reduced_model(examples, self._choices(), self.reduction)
        self._store(model, self._labels[model.examples.labels])
        return self

    @fork_safe
    def predict(self, X: Any) -> NDArray[Any]:
        """The class that wins each row's vote.

        Args:
            X: Rows with the columns of the training table.

        Example:
            >>> from ruleengine.neighbors import KNN
            >>> model = KNN(1).fit([[20], [40]], ["high", "low"])
            >>> model.predict([[22], [35]]).tolist()
            ['high', 'low']
        """
        table = self._encoded(X)
        return self._labels[self._model.winners(table)]

    @fork_safe
    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of each row's vote, in the order of `classes_`.

        Args:
            X: Rows with the columns of the training table.

        Example:
            >>> from ruleengine.neighbors import KNN
            >>> model = KNN(1).fit([[20], [40]], ["high", "low"])
            >>> model.predict_proba([[22]]).tolist()
            [[1.0, 0.0]]
        """
        table, parts = self._encoded(X), []
        for votes, winners, _ in self._model.decide(table):
            tied = np.flatnonzero((votes >= votes.max(axis=1, keepdims=True) * (1 - _LEAD)).sum(axis=1) > 1)
            votes[tied, winners[tied]] *= 1 + _LEAD
            votes = np.pad(votes, ((0, 0), (0, len(self._order) - votes.shape[1])))
            parts.append(votes[:, self._order] / votes.sum(axis=1, keepdims=True))
        return np.concatenate(parts)


@documenting_options
class KNNRegressor(RegressorMixin, _Neighbours):  # type: ignore[misc]
    """The mean of the nearest rows.

    Example:
        >>> from ruleengine.neighbors import KNNRegressor
        >>> KNNRegressor(2).fit([[1], [2], [9]], [10, 20, 90]).predict([[1.5]]).tolist()
        [15.0]
    """

    @fork_safe
    def fit(self, X: Any, y: Any) -> Self:
        """Stores the rows, and settles the options that are set to "cv".

        Args:
            X: A table of training rows.
            y: The number to predict for each row.

        Example:
            >>> from ruleengine.neighbors import KNNRegressor
            >>> KNNRegressor().fit([[1], [2], [8], [9]], [10, 11, 80, 81]).n_neighbors_
            1
        """
        examples = self._read_numbers(X, y)
        self._store(fit_model(examples, self._choices()), examples.amounts)
        return self

    @fork_safe
    def predict(self, X: Any) -> Floats:
        """The mean of each row's neighbours.

        Args:
            X: Rows with the columns of the training table.

        Example:
            >>> from ruleengine.neighbors import KNNRegressor
            >>> KNNRegressor(2).fit([[1], [2], [9]], [10, 20, 90]).predict([[8]]).tolist()
            [55.0]
        """
        table = self._encoded(X)
        return np.concatenate([part.means for part in self._model.decide(table)])
