"""One module per suite, with either or both of two functions that yield `Figures`.

`run()` has the comparisons that docs/performance.md stores. `sweeps()` has longer runs, which are only printed.
"""
