"""Rulesets from decision tables and from PMML."""

from ruleengine.importers.files import import_rules

__all__ = ["import_rules"]
