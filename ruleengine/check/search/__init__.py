"""Finds an input that meets a formula, or proves that there is none."""
