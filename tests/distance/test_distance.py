from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ruleengine import RuleError
from ruleengine.distance import Distance
from tests.distance.tables import METRICS, mixed, slow_distance

APPLES = pl.read_csv(Path(__file__).parents[2] / "rulesets" / "manzanas.csv")
ROWS = st.tuples(st.integers(-500, 500).map(lambda n: n / 7), st.integers(0, 3), st.sampled_from("abc"))
LEARNED = [(0.0, 0, "a"), (1.0, 1, "a"), (5.0, 2, "b"), (9.0, 3, "b"), (2.0, 1, "c")], list("ppqpq")


def test_the_apples_vdm_table():
    table = Distance().fit(APPLES.drop("manzana"), APPLES["manzana"]).vdm_table("Color")
    pairs = [("rojo", "verde"), ("rojo", "naranja"), ("naranja", "verde")]
    assert [table[pair] for pair in pairs] == pytest.approx([2 / 9, 8 / 9, 2])
    assert "0.8889" in repr(table)


@pytest.mark.parametrize("metric", [metric for metric in METRICS if metric != "vdm"])
def test_pairwise_follows_the_definition(metric):
    X, y = mixed(30, missing=0.15)
    new = [*X.rows()[:5], (40.0, None, "unseen", None)]
    expected = [[slow_distance(metric, X, y, left, right) for right in X.rows()[:8]] for left in new]
    np.testing.assert_allclose(Distance(metric, missing="far").fit(X, y).pairwise(new, X[:8]), expected)


@pytest.mark.parametrize("metric", ["hvdm", "heom", "euclidean", "manhattan", "overlap"])
@pytest.mark.parametrize("cells", [[1.0, 4.0, 4.0, 9.5, 2.0], list("abbca")])
def test_a_gap_adds_half_the_mean_term_between_training_values(metric, cells):
    X = pl.DataFrame({"a": [*cells, None]})
    distance = Distance(metric).fit(X, list("ppqqqp"))
    terms = np.asarray(distance.pairwise(X)) ** (1 if metric in ("manhattan", "overlap") else 2)
    assert terms[-1] == pytest.approx(terms[:-1, :-1].mean() / 2)


def test_weights_multiply_the_terms():
    rows = {"a": [0, 3], "b": [0, 4]}
    assert Distance("euclidean").fit(rows).pairwise(rows)[0, 1] == 5
    assert Distance("euclidean", weights={"a": 4}).fit(rows).pairwise(rows)[0, 1] == pytest.approx(52**0.5)


def test_two_unseen_values_differ():
    distances = Distance("overlap").fit([["a"], ["b"]]).pairwise([["x"], ["y"], ["x"]])
    assert distances[0].tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("distance", "separates"),
    [
        *((Distance(name), True) for name in ("euclidean", "manhattan", "chebyshev", "overlap", "heom")),
        (Distance("euclidean", weights=[2, 0.5, 1]), True),
        (Distance("euclidean", weights=[2, 0, 1]), False),
        (Distance("hvdm"), False),
        (Distance("vdm", q=1), False),
    ],
    ids=str,
)
@settings(max_examples=20)
@given(rows=st.lists(ROWS, min_size=3, max_size=5))
def test_the_axioms_hold_on_complete_rows(distance, separates, rows):
    d = np.asarray(distance.fit(*LEARNED).pairwise(rows))
    assert (d >= 0).all() and (d == d.T).all() and not d.diagonal().any()
    assert (d[:, None, :] <= d[:, :, None] + d[None, :, :] + 1e-9).all()
    if separates:
        assert (d == 0).tolist() == [[left == right for right in rows] for left in rows]


@pytest.mark.parametrize(
    "distance", [Distance("hvdm"), Distance("vdm", q=1), Distance("heom", weights=[0, 1])], ids=str
)
def test_a_pseudo_metric_puts_different_rows_at_zero(distance):
    rows = [["a", "x"], ["b", "x"], ["a", "y"], ["b", "y"]]
    assert distance.fit(rows, list("ppqq")).pairwise(rows)[0, 1] == 0


@pytest.mark.parametrize("metric", ["vdm", "svdm"])
def test_unrooted_squares_break_the_triangle(metric):
    colours = [["naranja"], ["rojo"], ["verde"]]
    d = Distance(metric).fit(APPLES[["color"]], APPLES["manzana"]).pairwise(colours)
    assert d[0, 2] > d[0, 1] + d[1, 2]


@pytest.mark.parametrize("metric", ["heom", "hvdm", "euclidean", "manhattan", "chebyshev"])
def test_a_missing_value_breaks_identity_and_the_triangle(metric):
    d = Distance(metric).fit([[0.0], [1.0]]).pairwise([[-9.0], [None], [9.0]])
    assert d[1, 1] > 0 and d[0, 2] > d[0, 1] + d[1, 2]


@pytest.mark.parametrize("metric", ["hvdm", "heom", "euclidean"])
def test_identifiers_put_no_distance_between_rows(metric):
    X = {"name": [f"p{row}" for row in range(40)], "cliente": range(40), "x": [0] * 40}
    assert not np.asarray(Distance(metric).fit(X, ["a", "b"] * 20).pairwise(X)).any()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Distance("euclidian"), "did you mean euclidean"),
        (lambda: Distance().fit([["a"], ["b"]]), "needs y"),
        (lambda: Distance().pairwise([[1]]), "not fitted"),
        (lambda: Distance(weights=[1, 2]).fit([[1]]), "1 attributes, but 2 weights"),
        (lambda: Distance("euclidean").fit([[0], [1e200]]), "spans too much"),
        (lambda: Distance(weights=[-1]).fit([[1]]), "0 or more"),
        (lambda: Distance().fit([[1], [2]]).pairwise(np.zeros((30_000, 1))), "past the limit"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(RuleError, match=message):
        mistake()
