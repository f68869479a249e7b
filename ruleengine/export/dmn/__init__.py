"""DMN 1.3."""

from ruleengine.export.dmn.document import to_dmn

__all__ = ["to_dmn"]
