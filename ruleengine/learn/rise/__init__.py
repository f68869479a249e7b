"""RISE, which unifies rules and instances."""
