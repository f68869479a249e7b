"""Rulesets from decision tables, PMML and Weka's printed models."""

from ruleengine.importers.files import import_rules

__all__ = ["import_rules"]
