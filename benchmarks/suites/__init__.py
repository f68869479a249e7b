"""One module per suite; its `run()` yields `Figures`."""
