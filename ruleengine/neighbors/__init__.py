"""Nearest neighbours: prediction, imputation and the reduction of a table, as scikit-learn estimators."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ruleengine.distance import Distance
    from ruleengine.neighbors.imputer import KNNImputer
    from ruleengine.neighbors.knn import KNN, KNNRegressor
    from ruleengine.neighbors.samplers import CNN, ENN, IB2, RENN, RNN, SNN, AllKNN, Drop

__all__ = [
    "CNN",
    "ENN",
    "IB2",
    "KNN",
    "RENN",
    "RNN",
    "SNN",
    "AllKNN",
    "Distance",
    "Drop",
    "KNNImputer",
    "KNNRegressor",
]
_MODULES = {"KNN": "knn", "KNNRegressor": "knn", "Distance": "knn", "KNNImputer": "imputer"}


def __getattr__(name: str) -> Any:
    """Estimators load on first use, so that the command line works without scikit-learn."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'samplers')}"), name)


def __dir__() -> list[str]:
    return __all__
