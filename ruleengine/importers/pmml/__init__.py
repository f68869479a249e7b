"""PMML rule sets and trees."""
