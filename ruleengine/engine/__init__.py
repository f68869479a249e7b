"""Runs a plan on one record or on a table, and explains what it did."""
