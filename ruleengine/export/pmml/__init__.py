"""PMML 4.4."""

from ruleengine.export.pmml.document import to_pmml

__all__ = ["to_pmml"]
