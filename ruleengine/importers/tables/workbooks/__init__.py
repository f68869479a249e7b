"""Workbooks, with what a decision table says beyond its values: merged cells and double lines."""
