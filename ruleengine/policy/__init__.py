"""Changing a policy safely: what an edit costs, whether it may go live, and answering for its decisions."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ruleengine.policy.comparing import impact
    from ruleengine.policy.gate import objections
    from ruleengine.policy.history import find_decisions
    from ruleengine.policy.interview import ask
    from ruleengine.policy.testing import run_cases
    from ruleengine.policy.usage import check_data

# Each is loaded when it is asked for, so that explaining one decision waits for no solver or data frame library.
_MODULES = {
    "ask": "interview",
    "check_data": "usage",
    "impact": "comparing",
    "find_decisions": "history",
    "objections": "gate",
    "run_cases": "testing",
}
__all__ = ["ask", "check_data", "find_decisions", "impact", "objections", "run_cases"]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
