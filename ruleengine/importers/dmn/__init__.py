"""DMN models. Their FEEL is worked out on formulas in place of data, and the results become rules."""
