"""Write, learn, run and explain rules."""

from ruleengine.api import load, parse
from ruleengine.engine.engine import Engine
from ruleengine.engine.faults import RowError
from ruleengine.engine.result import Result
from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import translated

__version__ = "0.3.0"
__all__ = [
    "Engine",
    "Result",
    "RowError",
    "RuleError",
    "RuleSet",
    "__version__",
    "load",
    "parse",
    "translated",
]
