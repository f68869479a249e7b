"""Rulesets as one SQL query."""

from ruleengine.export.sql.statement import to_sql

__all__ = ["to_sql"]
