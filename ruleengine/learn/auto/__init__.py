"""AutoRules: a few rules that vote."""
