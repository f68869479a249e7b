"""C4.5 on complete rows, written plainly and recursively from its description."""

import math
from collections import Counter
from itertools import pairwise
from statistics import NormalDist

Z = NormalDist().inv_cdf(0.75)


def entropy(sizes):
    return -sum(size / sum(sizes) * math.log2(size / sum(sizes)) for size in sizes if size)


def gain(rows, parts):
    def of(some):
        return entropy(list(Counter(row[-1] for row in some).values()))

    return of(rows) - sum(len(part) / len(rows) * of(part) for part in parts)


def errors(rows):
    return len(rows) - max(Counter(row[-1] for row in rows).values(), default=0)


def estimate(rows):
    n, e = len(rows), errors(rows)
    if not e:
        return n * (1 - 0.25 ** (1 / n)) if n else 0
    f = (e + 0.5) / n
    return n * (f + Z**2 / (2 * n) + Z * math.sqrt(f * (1 - f) / n + Z**2 / (4 * n * n))) / (1 + Z**2 / n)


def divide(rows, tests):
    return [[row for row in rows if test(row)] for test in tests]


def candidate(rows, table, column):
    """The gain and the tests of an attribute's split, if it has a valid one."""
    everywhere = list(dict.fromkeys(row[column] for row in table))
    if not isinstance(everywhere[0], float):
        tests = [lambda row, value=value: row[column] == value for value in everywhere]
        parts = divide(rows, tests)
        return (gain(rows, parts), tests) if sum(len(part) >= 2 for part in parts) >= 2 else None
    least = min(25, max(2, 0.1 * len(rows) / len({row[-1] for row in table})))
    values, found = sorted({row[column] for row in rows}), []
    for low, high in pairwise(values):
        cut = max(value for value in everywhere if value <= (low + high) / 2)
        tests = [lambda row, cut=cut: row[column] <= cut, lambda row, cut=cut: row[column] > cut]
        parts = divide(rows, tests)
        if min(map(len, parts)) >= least:
            found.append((round(gain(rows, parts), 9), tests))
    if not found:
        return None
    best, tests = max(found, key=lambda entry: entry[0])
    best -= math.log2(len(found)) / len(rows)
    return (best, tests) if best > 1e-6 else None


def grow(rows, table):
    """A leaf is None, and a fork is its tests and its subtrees."""
    if len(rows) < 4 or not errors(rows):
        return None
    splits = list(filter(None, (candidate(rows, table, column) for column in range(len(rows[0]) - 1))))
    good = [split for split in splits if split[0] >= sum(other[0] for other in splits) / len(splits) - 1e-3]
    ratios = [round(merit / entropy([*map(len, divide(rows, tests))]), 7) for merit, tests in good]
    if max(ratios, default=0) <= 1e-6:
        return None
    tests = good[ratios.index(max(ratios))][1]
    subtrees = [grow(part, table) for part in divide(rows, tests)]
    tree = (tests, subtrees)
    return tree if sum(map(errors, leaves(tree, rows))) < errors(rows) else None


def leaves(tree, rows):
    if tree is None:
        return [rows]
    return [
        leaf
        for subtree, part in zip(tree[1], divide(rows, tree[0]), strict=True)
        for leaf in leaves(subtree, part)
    ]


def prune(tree, rows):
    if tree is None:
        return None
    parts = divide(rows, tree[0])
    tree = (tree[0], [prune(subtree, part) for subtree, part in zip(tree[1], parts, strict=True)])
    largest = tree[1][max(range(len(parts)), key=lambda branch: (len(parts[branch]), branch))]
    as_tree, raised = (sum(map(estimate, leaves(option, rows))) for option in (tree, largest))
    if estimate(rows) <= min(as_tree, raised) + 0.1:
        return None
    return prune(largest, rows) if raised <= as_tree + 0.1 else tree
