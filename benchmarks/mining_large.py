"""Mines made-up baskets of ten items, held as Python lists, and prints the seconds and the sets found."""

from __future__ import annotations

import gc
import sys
import time

import numpy as np

from ruleengine.mine import frequent_itemsets

ITEMS = 5000


def baskets(count: int) -> list[list[int]]:
    """Three items from one of 200 bundles, and seven more; low numbers are the commoner."""
    random = np.random.default_rng(0)
    items = np.array(list(range(ITEMS)), object)
    bundles = random.integers(ITEMS, size=(200, 3))
    made: list[list[int]] = []
    for start in range(0, count, 100_000):
        size = min(100_000, count - start)
        loose = (ITEMS * random.random((size, 7)) ** 3).astype(int)
        made += items[np.hstack([bundles[random.integers(200, size=size)], loose])].tolist()
    return made


if __name__ == "__main__":
    frequent_itemsets(baskets(50_000), 0.0005).to_polars()
    gc.disable()
    data = baskets(int(sys.argv[1]))
    gc.freeze()
    gc.enable()
    started = time.perf_counter()
    found = frequent_itemsets(data, 0.0005).to_polars()
    print(time.perf_counter() - started, len(found))
