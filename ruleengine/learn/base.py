"""The scikit-learn interface of a learner: `fit` gives `rules_`, and `predict` runs them through the engine."""

from __future__ import annotations

import warnings
from dataclasses import replace
from html import escape
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from ruleengine.data.table import Table
from ruleengine.forks import fork_safe
from ruleengine.language import ast
from ruleengine.language.messages import translated
from ruleengine.learn.inputs import TableEstimator
from ruleengine.learn.learner import Learner, check_options
from ruleengine.learn.prediction import Predictor
from ruleengine.learn.problem import Problem, pose
from ruleengine.learn.review import LeakageWarning, leak_notes
from ruleengine.learn.targets import (
    Classifier,
    encode_labels,
    encode_numbers,
    encode_weights,
    sorted_labels,
    target_name,
)


class RuleEstimator(TableEstimator, Learner):
    rules_: ast.RuleSet
    target_: str

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "rules_")

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each input's share in how far the answers on training rows move when its values are shuffled."""
        moves = self._predictor().sensitivities()
        shares = np.array([moves.get(name, 0.0) for name in self._inputs])
        return np.asarray(shares / (shares.sum() or 1.0))

    @property
    def _repr_html_(self) -> Any:
        """A notebook shows a fitted estimator's rules."""
        if not self.__sklearn_is_fitted__():
            return super()._repr_html_
        return lambda: f"<p><code>{escape(repr(self))}</code></p>{self.rules_._repr_html_()}"

    def _repr_mimebundle_(self, **options: Any) -> Any:
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**options)
        return {"text/plain": f"{self!r}\n\n{self.rules_}", "text/html": self._repr_html_()}

    def _begin_fit(self, X: Any, y: Any) -> Table:
        check_options(self)
        self.__dict__.pop("rules_", None)
        table = self._read_training(X)
        self.target_ = target_name(y, table.names)
        return table

    def _end_fit(self, problem: Problem) -> None:
        rules = self.learn(problem)
        self._fitted = Predictor.of(rules, problem)
        self.rules_ = rules
        # With a single input there is nothing else to learn from.
        for note in leak_notes(problem, self._fitted.sample.names) if self.n_features_in_ > 1 else ():
            warnings.warn(translated(note), LeakageWarning, stacklevel=4)

    def _predictor(self) -> Predictor:
        """It runs `rules_`, even if the caller has put others there."""
        check_is_fitted(self)
        return replace(self._fitted, rules=self.rules_)


class RuleClassifier(Classifier, RuleEstimator):
    @fork_safe
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learns `rules_`.

        Args:
            X: A data frame, an array or a list of rows.
            y: The labels, which pair with the rows by position. The rules conclude its name, if it has one.
            sample_weight: A weight for each row.

        Example:
            >>> from ruleengine.learn import Ripper
            >>> model = Ripper().fit({"home": ["own", "own", "rent"] * 6}, ["fine", "fine", "late"] * 6)
            >>> len(model.rules_)
            2
        """
        table = self._begin_fit(X, y)
        labels, values, codes = encode_labels(y)
        problem = pose(table, self.target_, codes, values, encode_weights(sample_weight, table.rows))
        order = sorted_labels(labels)
        self.classes_ = labels[order]
        self._end_fit(problem)
        self._fitted = replace(self._fitted, classes=tuple(values[code] for code in order))
        return self

    @fork_safe
    def predict(self, X: Any) -> NDArray[Any]:
        """The class that `rules_` concludes for each row; for a row with gaps, its likeliest.

        Args:
            X: The rows, in any form that `fit` takes.

        Example:
            >>> from ruleengine.learn import Ripper
            >>> model = Ripper().fit({"home": ["own", "own", "rent"] * 6}, ["fine", "fine", "late"] * 6)
            >>> model.predict({"home": ["rent", "own"]}).tolist()
            ['late', 'fine']
        """
        positions = self._predictor().positions(self._read_new(X))
        return self.classes_.take(positions)

    @fork_safe
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The probability of each of `classes_` under `rules_`. Missing cells are filled from similar training rows.

        Args:
            X: The rows, in any form that `fit` takes.

        Example:
            >>> from ruleengine.learn import Ripper
            >>> model = Ripper().fit({"home": ["own", "own", "rent"] * 6}, ["fine", "fine", "late"] * 6)
            >>> model.predict_proba({"home": ["rent"]}).round(3).tolist()
            [[0.125, 0.875]]
        """
        return self._predictor().probabilities(self._read_new(X))


class RuleRegressor(RegressorMixin, RuleEstimator):  # type: ignore[misc]
    classifies = False
    regresses = True

    @fork_safe
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learns `rules_`.

        Args:
            X: A data frame, an array or a list of rows.
            y: The targets, which pair with the rows by position. The rules conclude its name, if it has one.
            sample_weight: A weight for each row.

        Example:
            >>> from ruleengine.learn import M5
            >>> model = M5().fit({"size": range(20)}, [5 + 2 * size for size in range(20)])
            >>> len(model.rules_)
            1
        """
        table = self._begin_fit(X, y)
        weights = encode_weights(sample_weight, table.rows)
        self._end_fit(pose(table, self.target_, encode_numbers(y), None, weights))
        return self

    @fork_safe
    def predict(self, X: Any) -> NDArray[np.float64]:
        """The number that `rules_` concludes for each row. Missing cells are filled from similar training rows.

        Args:
            X: The rows, in any form that `fit` takes.

        Example:
            >>> from ruleengine.learn import M5
            >>> model = M5().fit({"size": range(20)}, [5 + 2 * size for size in range(20)])
            >>> model.predict({"size": [10]}).tolist()
            [25.0]
        """
        return self._predictor().numbers(self._read_new(X))
