"""Rulesets in other languages and formats."""

from ruleengine.export.faults import ExportError
from ruleengine.export.targets import export

__all__ = ["ExportError", "export"]
