"""AutoRules for a numeric target: rules whose numbers and short formulas add up."""
