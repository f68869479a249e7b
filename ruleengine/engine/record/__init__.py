"""Runs a plan on one record. It needs only the standard library."""
