"""Distances between rows, and exact searches for the nearest."""

from ruleengine.distance.distance import Distance

__all__ = ["Distance"]
