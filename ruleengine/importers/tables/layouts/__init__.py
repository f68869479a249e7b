"""The layouts of decision tables. Each reader gives None for a sheet in another layout."""
