"""A plan run on every input at once, as formulas."""
