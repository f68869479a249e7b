"""Itemsets and rules straight from their definitions, and baskets to try them on."""

from collections import Counter
from fractions import Fraction
from itertools import combinations

from hypothesis import strategies as st

ALGORITHMS = ("apriori", "eclat", "fpgrowth", "td-fpgrowth")
small_baskets = st.lists(st.lists(st.sampled_from("abcdefg"), max_size=7), max_size=10)


def subsets(items):
    return [frozenset(some) for size in range(len(items) + 1) for some in combinations(items, size)]


def all_counts(baskets):
    return Counter(subset for basket in baskets for subset in subsets(set(basket)))


def itemsets(baskets, min_count, kind="all"):
    frequent = {items: count for items, count in all_counts(baskets).items() if items and count >= min_count}
    absorbed = {
        items - {item}
        for items, count in frequent.items()
        for item in items
        if kind == "maximal" or (kind == "closed" and frequent.get(items - {item}) == count)
    }
    return {items: count for items, count in frequent.items() if items not in absorbed}


def rules(baskets, min_count, min_confidence):
    """Each rule as (antecedent, consequent), with its exact measures."""
    counts, n, found = all_counts(baskets), len(baskets), {}
    for items, b in itemsets(baskets, min_count).items():
        for left in subsets(items)[1:-1]:
            a, c = counts[left], counts[items - left]
            confidence = Fraction(b, a)
            if confidence >= min_confidence:
                never_fails = float("inf") if c < n else None
                found[left, items - left] = {
                    "support": Fraction(b, n),
                    "confidence": confidence,
                    "lift": confidence / Fraction(c, n),
                    "leverage": Fraction(b, n) - Fraction(a, n) * Fraction(c, n),
                    "conviction": (1 - Fraction(c, n)) / (1 - confidence) if b < a else never_fails,
                    "coverage": b,
                }
    return found


def pairs(found):
    return {(rule.antecedent, rule.consequent) for rule in found}
