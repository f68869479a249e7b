"""Pictures of rules, models and data. Each function returns a matplotlib `Figure`."""
