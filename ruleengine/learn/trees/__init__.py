"""Learners built on decision trees, and conversions between trees and rules."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ruleengine.learn.trees.estimators import C45, M5, C45Rules, Id3, Part
    from ruleengine.learn.trees.from_rules import to_tree
    from ruleengine.learn.trees.from_sklearn import from_tree

__all__ = ["C45", "M5", "C45Rules", "Id3", "Part", "from_tree", "to_tree"]
_MODULES = {"from_tree": "from_sklearn", "to_tree": "from_rules"}


def __getattr__(name: str) -> Any:
    """These load on first use, so that the command line can learn without scikit-learn."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'estimators')}"), name)
