"""Write, learn, run and explain rules."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ruleengine.api import load, parse
    from ruleengine.engine.engine import Engine
    from ruleengine.engine.explain.explanation import Explanation
    from ruleengine.engine.explain.trace import Trace
    from ruleengine.engine.faults import RowError
    from ruleengine.engine.result import Result
    from ruleengine.engine.table.inspection import Inspection
    from ruleengine.language.ast import RuleSet
    from ruleengine.language.diagnostics import RuleError
    from ruleengine.language.messages import translated

__version__ = "0.3.0"
__all__ = [
    "Engine",
    "Explanation",
    "Inspection",
    "Result",
    "RowError",
    "RuleError",
    "RuleSet",
    "Trace",
    "__version__",
    "load",
    "parse",
    "translated",
]
# Each name is imported when it is first used, so the command line starts with nothing loaded.
_MODULES = {
    "load": "api",
    "parse": "api",
    "Engine": "engine.engine",
    "Explanation": "engine.explain.explanation",
    "Trace": "engine.explain.trace",
    "Inspection": "engine.table.inspection",
    "RowError": "engine.faults",
    "Result": "engine.result",
    "RuleSet": "language.ast",
    "RuleError": "language.diagnostics",
    "translated": "language.messages",
}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:  # A type checker would take any misspelt name for one that this gives.

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'ruleengine' has no attribute {name!r}")
        globals()[name] = found = getattr(import_module(f"ruleengine.{_MODULES[name]}"), name)
        return found
