"""Proofs about rulesets, each with an example that the engine has confirmed."""

from ruleengine.check.advice import how_to
from ruleengine.check.advice_search import Advice
from ruleengine.check.checker import check
from ruleengine.check.differ import diff
from ruleengine.check.limits import Undecided
from ruleengine.check.monotonicity import monotone
from ruleengine.check.reports import Change, Finding
from ruleengine.check.simplifier import simplify

__all__ = ["Advice", "Change", "Finding", "Undecided", "check", "diff", "how_to", "monotone", "simplify"]
