"""The trace of a run, and the explanations that are views of it."""
