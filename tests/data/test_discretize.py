import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.datasets import load_iris

from ruleengine.data.discretize import entropy_cuts, equal_frequency_cuts, interval_codes, shortest_cut


def entropy(rows):
    return -sum(n / len(rows) * math.log2(n / len(rows)) for n in Counter(c for _, c in rows).values())


def plain_cuts(rows):
    """The first value to the right of each of Fayyad and Irani's cuts."""
    n, best = len(rows), None
    for i in range(1, n):
        gain = entropy(rows) - (i * entropy(rows[:i]) + (n - i) * entropy(rows[i:])) / n
        if rows[i - 1][0] < rows[i][0] and (best is None or gain > best[0] + 1e-12):
            best = gain, rows[:i], rows[i:]
    if best is None:
        return []
    gain, left, right = best
    k, k1, k2 = (len({c for _, c in part}) for part in (rows, left, right))
    cost = math.log2((n - 1) * (3**k - 2)) - k * entropy(rows) + k1 * entropy(left) + k2 * entropy(right)
    return [*plain_cuts(left), right[0][0], *plain_cuts(right)] if gain > max(cost / n, 1e-12) else []


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 3), st.integers(1, 9)), min_size=1, max_size=12))
def test_entropy_cuts_follow_the_definition_and_weights_count_as_rows(groups):
    values, classes, weights = np.array(groups).T
    cuts = entropy_cuts(values.astype(float), classes, weights.astype(float))
    expected = plain_cuts(sorted((v, c) for v, c, w in groups for _ in range(w)))
    assert [values[values >= cut].min() for cut in cuts] == expected


def test_iris_petals_are_split_as_published():
    X, y = load_iris(return_X_y=True)
    assert entropy_cuts(X[:, 2], y).tolist() == [2, 4.8]
    assert entropy_cuts(X[:, 3], y).tolist() == [1, 1.8]


@pytest.mark.parametrize(
    ("low", "high", "cut"), [(24, 25, 25), (1.9, 3, 2), (-3, 4, 0), (93, 117, 100), (-2.57, -2.41, -2.5)]
)
def test_shortest_cut(low, high, cut):
    assert shortest_cut(low, high) == cut


@given(st.floats(allow_nan=False), st.floats(allow_nan=False, allow_infinity=False))
def test_a_cut_separates_any_two_floats(low, high):
    assume(low < high)
    assert low < shortest_cut(low, high) <= high
    assert low < shortest_cut(low, math.nextafter(low, high)) <= high


def test_equal_frequency():
    assert equal_frequency_cuts(np.arange(100.0), 4).tolist() == [25, 50, 75]
    assert equal_frequency_cuts(np.array([0.0] * 90 + list(range(1, 11))), 3).tolist() == [1, 6]
    assert interval_codes(np.array([24, 25, np.nan]), np.array([25.0])).tolist() == [0, 1, -1]


@given(st.lists(st.integers(0, 12), max_size=40), st.integers(1, 6), st.integers(1, 5))
def test_no_interval_is_too_small(values, intervals, min_rows):
    values = np.array(values, dtype=float)
    cuts = equal_frequency_cuts(values, intervals, min_rows)
    assert len(cuts) < intervals
    if len(cuts):
        assert np.bincount(interval_codes(values, cuts), minlength=len(cuts) + 1).min() >= min_rows
    if min_rows == 1 and len(values):
        assert len(cuts) == min(intervals, len(set(values))) - 1
