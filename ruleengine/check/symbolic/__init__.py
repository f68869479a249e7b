"""The core's nodes as formulas for the solver, which stand for every input at once."""
