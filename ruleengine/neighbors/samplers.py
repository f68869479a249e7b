"""The reductions as samplers, in imbalanced-learn's convention."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from ruleengine.data.names import find_column
from ruleengine.distance.distance import Distance, as_distance
from ruleengine.distance.terms import Integers
from ruleengine.forks import fork_safe
from ruleengine.language import ast
from ruleengine.language.values import Language
from ruleengine.learn.docstrings import documenting_options
from ruleengine.learn.learner import option, with_options
from ruleengine.learn.targets import encode_labels
from ruleengine.neighbors.base import ExampleEstimator, leading
from ruleengine.neighbors.condensing import ib2
from ruleengine.neighbors.examples import Examples
from ruleengine.neighbors.reduction import Reducer, Reduction


@with_options
class _Sampler(OneToOneFeatureMixin, ExampleEstimator):  # type: ignore[misc]
    _algorithm: ClassVar[str]

    metric: str | Distance = option("hvdm", "a metric's name, or a Distance")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.target_tags.required = "sampler", True
        return tags

    def _reducer(self) -> Reducer:
        count, restore = getattr(self, "n_neighbors", 1), getattr(self, "restore", False)
        return Reducer(self._algorithm, as_distance(self.metric), count, restore)

    @fork_safe
    def fit(self, X: Any, y: Any) -> Self:
        """Chooses the rows to keep. Sets `sample_indices_`, their positions, and `distance_`, which chose them.

        Args:
            X: A table of training rows.
            y: The class of each row.

        Example:
            >>> from ruleengine.neighbors import IB2
            >>> X, y = [[1], [2], [8], [9]], ["a", "a", "b", "b"]
            >>> IB2().fit(X, y).sample_indices_.tolist()
            [0, 2]
        """
        examples, self._labels = self._read_classes(X, y)
        self._keep(self._reducer().reduce(examples))
        self._rows_seen = len(np.asarray(y))
        return self

    def _keep(self, reduction: Reduction) -> None:
        self._reduction, self.distance_ = reduction, reduction.distance
        self.sample_indices_ = reduction.examples.rows[reduction.kept]

    @fork_safe
    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """The kept rows and their labels, unchanged and in order. A row with no label is never kept.

        Args:
            X: A table of training rows.
            y: The class of each row.

        Example:
            >>> from ruleengine.neighbors import IB2
            >>> X, y = [[1], [2], [8], [9]], ["a", "a", "b", "b"]
            >>> IB2().fit_resample(X, y)
            ([[1], [8]], ['a', 'b'])
        """
        kept = self.fit(X, y).sample_indices_
        return _rows_at(X, kept), _rows_at(y, kept)

    def to_ruleset(self, language: Language = "es") -> ast.RuleSet:
        """The kept rows as rules, of which the nearest decides.

        Args:
            language: The language of the keywords, "es" or "en".

        Example:
            >>> from ruleengine.neighbors import IB2
            >>> X, y = [[1], [2], [8], [9]], ["a", "a", "b", "b"]
            >>> from ruleengine import Engine
            >>> rules = IB2().fit({"size": [1, 2, 8, 9]}, y).to_ruleset()
            >>> list(Engine(rules).run({"size": 7}).conclusions.values())
            ['b']
        """
        from ruleengine.neighbors.as_rules import kept_as_rules

        check_is_fitted(self, "sample_indices_")
        return kept_as_rules(self._reduction, language)


def _rows_at(data: Any, rows: Integers) -> Any:
    if isinstance(data, Mapping):
        return {name: _rows_at(column, rows) for name, column in data.items()}
    if isinstance(data, list | tuple | range):
        return [data[row] for row in rows.tolist()]
    if isinstance(data, pl.LazyFrame | pl.DataFrame | pl.Series):
        return (data.collect() if isinstance(data, pl.LazyFrame) else data)[rows]
    return _safe_indexing(data if hasattr(data, "__getitem__") else np.asarray(data), rows)


@with_options
class _VotingSampler(_Sampler):
    n_neighbors: int = leading(option(3, "how many neighbours vote", low=1, high=1000))


@with_options
class _ThinningSampler(_Sampler):
    restore: bool = option(True, "whether to put rows back until k-NN does well on the kept rows alone")


@documenting_options
class CNN(_ThinningSampler):
    """Hart's condensing: adds misclassified rows until 1-NN on the kept rows gets every row right.

    Example:
        >>> from ruleengine.neighbors import CNN
        >>> X, y = [[1], [2], [4], [5], [3], [20], [21], [23], [24]], list("aaaabbbbb")
        >>> CNN().fit(X, y).sample_indices_.tolist()
        [0, 1, 2, 4, 5]
    """

    _algorithm = "cnn"


@documenting_options
class RNN(_ThinningSampler):
    """CNN, less each row without which nothing more is misclassified.

    Example:
        >>> from ruleengine.neighbors import RNN
        >>> X, y = [[1], [2], [4], [5], [3], [20], [21], [23], [24]], list("aaaabbbbb")
        >>> RNN().fit(X, y).sample_indices_.tolist()
        [1, 2, 4, 5]
    """

    _algorithm = "rnn"


@documenting_options
class SNN(_ThinningSampler):
    """Few rows, such that every row has a kept classmate nearer than its nearest row of another class.

    Example:
        >>> from ruleengine.neighbors import SNN
        >>> X, y = [[1], [2], [4], [5], [3], [20], [21], [23], [24]], list("aaaabbbbb")
        >>> SNN().fit(X, y).sample_indices_.tolist()
        [1, 2, 4, 5]
    """

    _algorithm = "snn"


@documenting_options
class IB2(_ThinningSampler):
    """One pass, which keeps each row that those kept before it misclassify.

    Example:
        >>> from ruleengine.neighbors import IB2
        >>> X, y = [[1], [2], [4], [5], [3], [20], [21], [23], [24]], list("aaaabbbbb")
        >>> IB2().fit(X, y).sample_indices_.tolist()
        [0, 4]
    """

    _algorithm = "ib2"

    @fork_safe
    def partial_fit(self, X: Any, y: Any) -> Self:
        """Goes on with more rows. `sample_indices_` counts through all the rows given so far.

        Args:
            X: More training rows.
            y: The class of each.

        Example:
            >>> from ruleengine.neighbors import IB2
            >>> X, y = [[1], [2], [8], [9]], ["a", "a", "b", "b"]
            >>> IB2().fit(X, y).partial_fit([[20]], ["c"]).sample_indices_.tolist()
            [0, 2, 4]
        """
        if not hasattr(self, "sample_indices_"):
            return self.fit(X, y)
        earlier = self._reduction.examples.take(self._reduction.kept)
        new = self._read_new(X)
        labels, _, codes = encode_labels(y)
        targets = [*self._labels[earlier.labels].tolist(), *np.array([*labels.tolist(), None], object)[codes]]
        stacked = [
            earlier.table.to_polars(),
            new.select(find_column(new.columns, name) for name in self._inputs),
        ]
        stacked[1].columns = stacked[0].columns
        named = hasattr(self, "feature_names_in_")
        examples, self._labels = self._read_classes(pl.concat(stacked, how="vertical_relaxed"), targets)
        if not named:
            del self.feature_names_in_
        positions = np.concatenate([earlier.rows, self._rows_seen + np.arange(new.height)])
        distance = as_distance(self.metric)
        problem = replace(
            examples.problem, table=distance.conform(examples.table), target=earlier.problem.target
        )
        examples = Examples(problem, positions[examples.rows])
        space = distance.space_for(examples.table, examples.labels)
        kept = ib2(space.terms, space.points(examples.table), examples.labels, len(earlier.rows))
        reduction = Reduction(examples, kept, distance.with_space(space, examples.class_names))
        self._keep(self._reducer().restored(reduction))
        self._rows_seen += new.height
        return self


@documenting_options
class ENN(_VotingSampler):
    """Wilson's editing: removes, all at once, the rows that their neighbours misclassify.

    Example:
        >>> from ruleengine.neighbors import ENN
        >>> X, y = [[1], [2], [4], [5], [3], [20], [21], [23], [24]], list("aaaabbbbb")
        >>> ENN().fit(X, y).sample_indices_.tolist()
        [0, 1, 2, 3, 5, 6, 7, 8]
    """

    _algorithm = "enn"


@documenting_options
class RENN(_VotingSampler):
    """ENN again and again, until it removes nothing.

    Example:
        >>> from ruleengine.neighbors import RENN
        >>> X, y = [[1], [2], [4], [5], [3], [20], [21], [23], [24]], list("aaaabbbbb")
        >>> RENN().fit(X, y).sample_indices_.tolist()
        [0, 1, 2, 3, 5, 6, 7, 8]
    """

    _algorithm = "renn"


@documenting_options
class AllKNN(_VotingSampler):
    """Removes the rows that are misclassified with any number of neighbours up to `n_neighbors`.

    Example:
        >>> from ruleengine.neighbors import AllKNN
        >>> X, y = [[1], [2], [4], [5], [3], [20], [21], [23], [24]], list("aaaabbbbb")
        >>> AllKNN().fit(X, y).sample_indices_.tolist()
        [0, 1, 2, 3, 5, 6, 7, 8]
    """

    _algorithm = "allknn"


@documenting_options
@with_options
class Drop(_ThinningSampler):
    """Wilson and Martinez's DROP1 to DROP5: removes a row if those that it is near do as well without it.

    Example:
        >>> from ruleengine.neighbors import Drop
        >>> X, y = [[1], [2], [4], [5], [3], [20], [21], [23], [24]], list("aaaabbbbb")
        >>> Drop().fit(X, y).sample_indices_.tolist()
        [1, 2, 3, 5, 6, 7]
    """

    variant: int = leading(option(3, "which DROP", low=1, high=5))
    n_neighbors: int = option(3, "how many neighbours vote", low=1, high=1000)

    def _reducer(self) -> Reducer:
        return Reducer(f"drop{self.variant}", as_distance(self.metric), self.n_neighbors, self.restore)
