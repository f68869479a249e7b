"""Rulesets from decision tables, DMN, PMML and Weka's printed models."""

from ruleengine.importers.files import import_rules

__all__ = ["import_rules"]
