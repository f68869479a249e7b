"""Learners that turn a table into a `RuleSet`, as scikit-learn estimators."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ruleengine.learn.cba_estimator import Cba
    from ruleengine.learn.distillation import distil
    from ruleengine.learn.estimators import (
        AutoRules,
        AutoRulesRegressor,
        Irep,
        OneR,
        OneRRegressor,
        Prism,
        Ripper,
        Scorecard,
        ZeroR,
        ZeroRRegressor,
    )
    from ruleengine.learn.refitting import refit
    from ruleengine.learn.review import LeakageWarning
    from ruleengine.learn.rise.estimator import Rise
    from ruleengine.learn.trees import C45, M5, C45Rules, Id3, Part, from_tree

__all__ = [
    "C45",
    "M5",
    "AutoRules",
    "AutoRulesRegressor",
    "C45Rules",
    "Cba",
    "Id3",
    "Irep",
    "LeakageWarning",
    "OneR",
    "OneRRegressor",
    "Part",
    "Prism",
    "Ripper",
    "Rise",
    "Scorecard",
    "ZeroR",
    "ZeroRRegressor",
    "distil",
    "from_tree",
    "refit",
]
_MODULES = {
    **dict.fromkeys(__all__, "estimators"),
    **dict.fromkeys(("C45", "M5", "C45Rules", "Id3", "Part", "from_tree"), "trees"),
    "Cba": "cba_estimator",
    "distil": "distillation",
    "LeakageWarning": "review",
    "refit": "refitting",
    "Rise": "rise.estimator",
}


def __getattr__(name: str) -> Any:
    """Estimators load on first use, so that the command line can learn without scikit-learn."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
