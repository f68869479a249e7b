"""The error for what a target cannot express."""

from __future__ import annotations

from ruleengine.language.diagnostics import RuleError
from ruleengine.plan.model import Branch


class ExportError(RuleError):
    """Valid rules that the chosen target cannot express."""


def inexpressible(target: str, branch: Branch, doing: str, instead: str = "python") -> ExportError:
    """Reads "rule R3 <doing>, which <target> cannot express"; `instead` names the targets that can."""
    return ExportError(
        f"rule {branch.name} {doing}, which {target} cannot express",
        place=branch.source.place,
        hint=f"export to {instead} instead",
    )
