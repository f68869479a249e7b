"""A ruleset with every question of meaning settled, for the engine, the checker and the exporters."""
