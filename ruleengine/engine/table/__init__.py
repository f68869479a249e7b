"""Runs a plan on whole tables, in arrays."""
