import numpy as np
import pytest

from ruleengine.data.encode import build_table, encode_like
from ruleengine.distance import Distance
from ruleengine.distance.index import Index
from ruleengine.distance.search import TIED_LABELS
from ruleengine.distance.terms import pair_totals
from tests.distance.tables import METRICS, mixed

SHAPES = {
    "low": {"numbers": 2, "texts": 1},
    "high": {"numbers": 20, "texts": 6},
    "holed": {"numbers": 10, "texts": 4, "missing": 0.3},
    "tied": {"numbers": 2, "texts": 1, "grid": True},
    "many values": {"numbers": 6, "texts": 2, "values": 1500},
}


def check_search(distance, X, y, new, count):
    space = distance.fit(X, y).space
    points, queries = space.points(build_table(X)), space.points(encode_like(space.schema, new))
    labels = np.unique(y, return_inverse=True)[1]
    found = Index(space.terms, points, labels).nearest(queries, count)
    totals = pair_totals(space.terms, queries, points)
    totals = totals * 131073.0 - (totals * 131073.0 - totals)
    order = np.argsort(totals, axis=1, kind="stable")
    np.testing.assert_array_equal(found.rows, order[:, :count])
    beyond = totals == found.totals[:, -1:]
    np.put_along_axis(beyond, found.rows, False, axis=1)
    np.testing.assert_array_equal(found.tied[:, TIED_LABELS:], beyond @ np.eye(labels.max() + 1)[labels])


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("shape", SHAPES)
def test_search_equals_brute_force(metric, shape):
    new, _ = mixed(150, seed=1, **{"missing": 0.02, **SHAPES[shape]})
    check_search(Distance(metric), *mixed(1003, **SHAPES[shape]), new, 4)


@pytest.mark.parametrize(("offset", "size"), [(0, 1), (1e9, 1e-3), (0, 1e-25), (0, 1e25)])
@pytest.mark.parametrize("width", [2, 20])
def test_float32_bounds_lose_no_neighbour(offset, size, width):
    random = np.random.default_rng(0)
    X = random.normal(size=(4600, width)) * size + offset * random.integers(2, size=(4600, 1))
    check_search(Distance("euclidean"), X[100:], np.arange(4500) % 2, X[:100], 3)
