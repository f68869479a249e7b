"""A caller's `y` and `sample_weight`, checked and encoded."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable
from datetime import date, datetime, time
from itertools import count
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import DataConversionWarning

from ruleengine.data.encode import factorize, unify_spellings
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import join_messages, msg, translated
from ruleengine.language.values import fold, trim
from ruleengine.plan.vocabulary import Vocabulary


class Classifier(ClassifierMixin):  # type: ignore[misc]
    classes_: NDArray[Any]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that are predicted rightly. As in `fit`, spellings of one word are one label.

        Args:
            X: The rows, in any form that `fit` takes.
            y: Their labels.
            sample_weight: A weight for each row.

        Example:
            >>> from ruleengine.learn import Ripper
            >>> model = Ripper().fit({"home": ["own", "own", "rent"] * 6}, ["fine", "fine", "late"] * 6)
            >>> model.score({"home": ["rent", "own"]}, ["Late", "late"])
            0.5
        """
        return float(super().score(X, self.as_classes(y), sample_weight))

    def as_classes(self, y: Any) -> Any:
        """The labels spelled as in `classes_`, for tools that compare them letter by letter.

        Args:
            y: Labels.

        Example:
            >>> from ruleengine.learn import Ripper
            >>> model = Ripper().fit({"home": ["own", "own", "rent"] * 6}, ["fine", "fine", "late"] * 6)
            >>> model.as_classes(["LATE", "fine"]).tolist()
            ['late', 'fine']
        """
        if self.classes_.dtype.kind not in "OU":
            return y
        known = Vocabulary()
        classes = {known.declare(label): label for label in self.classes_ if isinstance(label, str)}
        labels, places, _ = _distinct_labels(y)
        usual = [
            classes.get(known.spell(label), label)
            if isinstance(label, str) and label not in self.classes_
            else label
            for label in labels
        ]
        return np.fromiter(usual, object)[places] if usual != labels else y


def target_name(y: Any, features: Iterable[str]) -> str:
    """The name that `y` carries, else `clase` or the first free name like it."""
    columns = list(getattr(y, "columns", ()))
    name = columns[0] if len(columns) == 1 else getattr(y, "name", None)
    if isinstance(name, str) and name.strip():
        return trim(name)
    taken = {fold(feature) for feature in features}
    return next(name for n in count(1) if (name := f"clase_{n}" if n > 1 else "clase") not in taken)


def encode_labels(
    y: Any, *, declared: bool = False
) -> tuple[NDArray[Any], tuple[ast.Value, ...], NDArray[np.int32]]:
    """The distinct labels, each as a value of the language, and each row's position in them (-1 for none).

    Spellings of one word are one label, as in any column, unless they are `declared` or categories.
    """
    ordered, places, dtype = _distinct_labels(y)
    distinct = [label for label in ordered if not _is_missing(label)]
    if any(isinstance(label, Real) and (not math.isfinite(label) or label % 1) for label in distinct):
        raise RuleError(
            msg("Unknown label type: the target is continuous, and this learner tells classes"),
            hint=msg("use a regressor such as M5 or AutoRulesRegressor, or give the labels as text"),
        )
    commonest: dict[Any, str] = {}
    if not (declared or _is_categorical(y)):
        _, merged = unify_spellings([label if isinstance(label, str) else "" for label in ordered], places)
        commonest = {spelling: group[0] for group in merged for spelling in group}
        if merged:
            message = msg(
                "the labels {merged} are one class, but sklearn.metrics tells them apart; give it "
                "model.as_classes(y), or use score or ruleengine.evaluate",
                merged=join_messages(msg(" and "), map(repr, merged[0])),
            )
            warnings.warn(translated(message), DataConversionWarning, stacklevel=4)
    usual = [commonest.get(label, label) for label in distinct]
    values = _as_values(usual)
    # Labels that differ only in outer spaces are one value of the language.
    first: dict[ast.Value, Any] = {}
    for value, label in zip(values, usual, strict=True):
        first.setdefault(value, label)
    position = {value: code for code, value in enumerate(first)}
    code_of = {label: position[value] for label, value in zip(distinct, values, strict=True)}
    kept = np.fromiter(first.values(), object, len(first))
    if dtype.kind != "O":
        kept = kept.astype(dtype)
    elif all(isinstance(label, Real | np.bool_) for label in kept):
        kept = np.array(kept.tolist())
    return kept, tuple(first), np.array([code_of.get(label, -1) for label in ordered], np.int32)[places]


def _is_categorical(y: Any) -> bool:
    return hasattr(getattr(y, "dtype", None), "categories")


def _distinct_labels(y: Any) -> tuple[list[Any], NDArray[np.int32], np.dtype[Any]]:
    """The labels that occur, as declared or else as they appear; each row's place in them; and their type."""
    if isinstance(y, pl.Series) and isinstance(y.dtype, pl.String | pl.Enum):
        ((places, spellings),) = factorize([y])
        uses = np.bincount(places + 1, minlength=len(spellings) + 1)[1:]
        occurring = [spelling if used else None for spelling, used in zip(spellings, uses, strict=True)]
        return (
            [*occurring, None],
            places,
            np.dtype(str if isinstance(y.dtype, pl.String) and uses.sum() == len(y) else object),
        )
    cells = _one_column(y)
    labels = cells.tolist()
    present = dict.fromkeys(labels)
    declared = getattr(getattr(y, "dtype", None), "categories", None)
    ordered = dict.fromkeys([*(() if declared is None else filter(present.__contains__, declared)), *present])
    place_of = {label: place for place, label in enumerate(ordered)}
    return list(ordered), np.fromiter(map(place_of.__getitem__, labels), np.int32, len(labels)), cells.dtype


def sorted_labels(labels: NDArray[Any]) -> NDArray[np.intp]:
    """The order of `classes_`: ascending, or by their text if labels of mixed types do not compare."""
    try:
        return np.argsort(labels)
    except TypeError:
        return np.argsort(labels.astype(str))


def encode_numbers(y: Any) -> NDArray[np.float64]:
    cells = _one_column(y)
    try:
        if cells.dtype == object:
            return np.array([math.nan if _is_missing(cell) else float(cell) for cell in cells])
        return cells.astype(np.float64)
    except (TypeError, ValueError):
        raise RuleError(
            msg("the target is not a number"), hint=msg("use a classifier, such as AutoRules")
        ) from None


def encode_weights(sample_weight: Any, rows: int) -> NDArray[np.float64] | None:
    if sample_weight is None:
        return None
    try:
        weights = np.asarray(sample_weight, np.float64)
    except (TypeError, ValueError):
        raise RuleError(msg("sample_weight must hold numbers")) from None
    if weights.shape not in ((), (rows,)):
        raise RuleError(
            msg("sample_weight has shape {shape}, but there are {rows} rows", shape=weights.shape, rows=rows)
        )
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise RuleError(msg("sample_weight must hold finite numbers, 0 or more"))
    return np.broadcast_to(weights, rows).copy()


def _one_column(y: Any) -> NDArray[Any]:
    if y is None:
        raise RuleError(msg("learning requires y to be passed, but the target y is None"))
    cells = np.asarray(y)
    # NumPy makes text of a list that mixes kinds, and floats of whole numbers that have gaps.
    if isinstance(y, list | tuple) and cells.dtype.kind in "Uf":
        cells = np.array(y, object)
    elif cells.dtype.kind == "f" and hasattr(y, "to_list") and np.isnan(cells).any():
        cells = np.array(y.to_list(), object)
    if cells.dtype.kind == "M":
        cells = cells.astype("datetime64[us]")
    if cells.dtype.kind == "c":
        raise RuleError(msg("Complex data not supported"))
    if cells.ndim == 2 and cells.shape[1] == 1:
        if not hasattr(y, "columns"):
            message = msg("A column-vector y was passed when a 1d array was expected")
            warnings.warn(translated(message), DataConversionWarning, stacklevel=4)
        return cells[:, 0]
    if cells.ndim != 1:
        raise RuleError(
            msg(
                "y should be a 1d array, with one target for each row; its shape is {shape}",
                shape=cells.shape,
            )
        )
    return cells


def _is_missing(label: Any) -> bool:
    if isinstance(label, str):
        return not label.strip()
    # NaN and NaT differ from themselves, and pandas' NA will not say.
    return label is None or str(label == label) != "True"


def _as_values(labels: list[Any]) -> list[ast.Value]:
    if all(isinstance(label, bool | np.bool_) for label in labels):
        return [ast.Boolean(bool(label)) for label in labels]
    if all(isinstance(label, Real) and abs(float(label)) < 2**53 for label in labels):
        return [ast.Number(float(label)) for label in labels]
    days = [
        label.date() if isinstance(label, datetime) and label.time() == time() else label for label in labels
    ]
    if all(type(day) is date for day in days):
        return [ast.Date(day) for day in days]
    return [ast.Text(trim(str(label))) for label in labels]
