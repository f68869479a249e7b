"""The scikit-learn face of a learner: `fit` gives `rules_`, and `predict` runs them through the engine."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_array, check_is_fitted

from ruleengine.data.encode import build_table
from ruleengine.data.frames import column_names, to_polars
from ruleengine.data.table import Table
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.learn.learner import Learner, strategy_of
from ruleengine.learn.probabilities import class_probabilities
from ruleengine.learn.problem import pose
from ruleengine.learn.targets import encode_labels, encode_numbers, encode_weights, target_name

if TYPE_CHECKING:
    from ruleengine.engine import Engine


class RuleEstimator(BaseEstimator, Learner):  # type: ignore[misc]
    rules_: ast.RuleSet
    target_: str

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "rules_")

    def _read_training(self, X: Any, y: Any) -> Table:
        """The inputs as a table; notes their names and the target's."""
        self.check_options()
        vars(self).pop("rules_", None)
        vars(self).pop("feature_names_in_", None)
        named = _has_names(X)
        table = build_table(X if named else _checked(X))
        self._inputs = list(table.names)
        self.n_features_in_ = len(self._inputs)
        if named:
            self.feature_names_in_ = np.array(self._inputs, object)
        self.target_ = target_name(y, self._inputs)
        return table

    def _engine(self) -> Engine:
        from ruleengine.engine import Engine

        check_is_fitted(self)
        return Engine(self.rules_)

    def _read_new(self, X: Any) -> Any:
        """A frame for the engine. Columns go by name if both tables have names, else by position."""
        if isinstance(X, Table):
            X = X.to_polars()
        if _has_names(X) and hasattr(self, "feature_names_in_"):
            return to_polars(X)
        frame = to_polars(X if _has_names(X) else _checked(X, fewest_rows=0))
        if frame.width != self.n_features_in_:
            raise RuleError(
                f"X has {frame.width} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return frame.rename(dict(zip(frame.columns, self._inputs, strict=True)))


class RuleClassifier(ClassifierMixin, RuleEstimator):  # type: ignore[misc]
    classes_: NDArray[Any]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn `rules_` from a data frame, array or list of rows. Rows pair with labels by position."""
        table = self._read_training(X, y)
        labels, values, codes = encode_labels(y)
        problem = pose(table, self.target_, codes, values, encode_weights(sample_weight, table.rows))
        try:
            order = np.argsort(labels)
        except TypeError:
            order = np.argsort(labels.astype(str))
        self.classes_ = labels[order]
        self._class_of = {values[code]: position for position, code in enumerate(order)}
        self.rules_ = self.learn(problem)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The class that `rules_` concludes for each row."""
        winners = self._engine().inspect_table(self._read_new(X)).winner(self.target_)
        if (winners < 0).any():
            raise RuleError(f"no rule concludes {self.target_} for row {np.argmin(winners) + 1}")
        return self.classes_[np.array(self._rule_classes())[winners]]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The chance of each of `classes_`, from the figures on the rules that decide the row."""
        inspection = self._engine().inspect_table(self._read_new(X))
        held = inspection.held if strategy_of(self.rules_) is ast.Strategy.VOTE else None
        winners = inspection.winner(self.target_)
        return class_probabilities(self.rules_.rules, self._rule_classes(), len(self.classes_), winners, held)

    def _rule_classes(self) -> list[int]:
        return [self._class_of[rule.conclusions[0].value] for rule in self.rules_.rules]  # type: ignore[index]


class RuleRegressor(RegressorMixin, RuleEstimator):  # type: ignore[misc]
    classifies = False
    regresses = True

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn `rules_` from a data frame, array or list of rows. Rows pair with targets by position."""
        table = self._read_training(X, y)
        weights = encode_weights(sample_weight, table.rows)
        self.rules_ = self.learn(pose(table, self.target_, encode_numbers(y), None, weights))
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The number that `rules_` concludes for each row."""
        concluded = self._engine().run_table(self._read_new(X))
        return np.array(concluded[self.target_].to_numpy(), np.float64)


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
