import random
from collections import Counter
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

from ruleengine.mine import read_baskets
from ruleengine.mine.itemsets import select
from ruleengine.spark import son


@pytest.mark.parametrize("seed", range(20))
def test_uneven_parts_give_the_counts_of_brute_force(seed):
    chance = random.Random(seed)
    parts = [
        [chance.sample(range(start, start + 6), chance.randint(0, 6)) for _ in range(chance.randint(0, 12))]
        for start in range(chance.randint(1, 4))
    ]
    baskets, least = [basket for part in parts for basket in part], chance.randint(1, 8)
    encoded = [read_baskets(part) for part in parts]
    support = Fraction(least, max(1, len(baskets)))
    found, uncertain = son.candidates([son.mine_part(part, support, None, 10**6) for part in encoded])
    sets = son.members(found, uncertain)
    counts = sum(son.count_part(part, found.items, sets) for part in encoded) if sets else np.zeros(0)
    subsets = (
        frozenset(each) for basket in baskets for size in range(1, 7) for each in combinations(basket, size)
    )
    mined = son.frequent(found, uncertain, counts, len(baskets), least)
    assert dict(select(mined, "all", None, [])) == {
        s: count for s, count in Counter(subsets).items() if count >= least
    }
