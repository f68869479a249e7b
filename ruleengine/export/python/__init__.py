"""Rulesets as a Python module that needs only the standard library."""

from ruleengine.export.python.document import to_python

__all__ = ["to_python"]
