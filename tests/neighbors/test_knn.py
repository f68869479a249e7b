import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import mutual_info_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.utils.estimator_checks import check_estimator

from ruleengine import RuleError
from ruleengine.data.encode import build_table
from ruleengine.neighbors import ENN, KNN, Drop, KNNImputer, KNNRegressor
from ruleengine.neighbors.relevance import mutual_information, relieff
from tests.distance.tables import mixed, ranked

EXEMPT = {"check_dtype_object": "a cell that holds a dict is read as text, not refused"}


@pytest.mark.parametrize("estimator", [KNN(), KNNRegressor(), KNNImputer(), ENN(), Drop()], ids=str)
def test_scikit_learn_conventions(estimator):
    check_estimator(estimator, expected_failed_checks=EXEMPT, on_skip=None)


@pytest.mark.parametrize(
    ("options", "X", "y", "row", "expected"),
    [
        ({"n_neighbors": 1}, [[0], [2]], "ab", [1], "a"),
        ({"n_neighbors": 1}, [[0], [2]], "ba", [1], "b"),
        ({"n_neighbors": 1}, [[0, 5], [9, 5]], "ab", [8, 5], "b"),
        ({"n_neighbors": 3, "weights": "distance"}, [[0], [1], [2]], "abb", [0], "a"),
        ({"n_neighbors": 1}, [[0], [2], [2]], "abb", [1], "b"),
        ({}, [[0]], "a", [7], "a"),
    ],
)
def test_small_cases(options, X, y, row, expected):
    model = KNN(**options).fit(X, list(y))
    assert model.predict([row])[0] == expected == model.classes_[model.predict_proba([row]).argmax()]


def test_plain_euclidean_agrees_with_scikit_learn():
    X, y = mixed(600, texts=0, numbers=4)
    X, amounts = X.to_numpy(), np.arange(600.0) ** 0.5
    ours, theirs = (
        KNN(n_neighbors=5, metric="euclidean").fit(X[99:], y[99:]),
        KNeighborsClassifier().fit(X[99:], y[99:]),
    )
    np.testing.assert_allclose(ours.predict_proba(X[:99]), theirs.predict_proba(X[:99]), atol=1e-8)
    np.testing.assert_allclose(ours.kneighbors(X[:99]), theirs.kneighbors(X[:99]))
    np.testing.assert_allclose(
        KNNRegressor(n_neighbors=5, metric="euclidean").fit(X[99:], amounts[99:]).predict(X[:99]),
        KNeighborsRegressor().fit(X[99:], amounts[99:]).predict(X[:99]),
    )


def test_k_is_the_smallest_with_least_leave_one_out_error():
    X, _ = mixed(120, numbers=1, texts=1, grid=True)
    y = X["n0"].to_numpy() + np.random.default_rng(0).normal(size=120)
    model = KNNRegressor(max_neighbors=8).fit(X, y)
    d = ranked(model.distance_, X) + np.diag(np.full(120, np.inf))
    voters = [d <= np.sort(d)[:, [k]] for k in range(8)]
    errors = [abs(near @ y / near.sum(axis=1) - y).mean() for near in voters]
    assert [trial.error for trial in model.trials_] == pytest.approx(errors)
    assert model.n_neighbors_ == np.argmin(errors) + 1


@pytest.mark.parametrize("way", ["mutual_information", "relieff", "cv"])
def test_weights_and_selection_find_the_attribute_that_matters(way):
    X = np.random.default_rng(0).normal(size=(300, 8))
    model = KNN(attribute_weights=way, n_attributes=1, metric="cv").fit(X[:200], X[:200, 5] > 0)
    assert [name for name, weight in model.attribute_weights_.items() if weight] == ["x5"]
    assert model.score(X[200:], X[200:, 5] > 0) > 0.95


def test_mutual_information_agrees_with_scikit_learn():
    X, y = mixed(200, numbers=0, missing=0.1)
    expected = [mutual_info_score(column.fill_null("?"), y) / np.log(2) for column in X.get_columns()]
    assert mutual_information(build_table(X), np.unique(y, return_inverse=True)[1]) == pytest.approx(expected)


def test_relieff_follows_the_definition():
    X, y = mixed(90, numbers=4, texts=0)
    points, y = X.to_numpy(), np.unique(y, return_inverse=True)[1]
    diffs = abs(points[:, None] - points) / np.ptp(points, axis=0)
    priors, expected = np.bincount(y) / 90, np.zeros(4)
    for row, label in np.ndindex(90, 3):
        near = [other for other in np.argsort(diffs[row].sum(axis=1)) if other != row and y[other] == label][
            :10
        ]
        expected += diffs[row, near].mean(axis=0) * (
            -1 if label == y[row] else priors[label] / (1 - priors[y[row]])
        )
    assert relieff(build_table(X), y) == pytest.approx((expected / 90).clip(0))


def test_an_explanation_lists_every_voter_and_its_terms():
    X = pd.DataFrame({"a": [9, 0, 2, 2], "b": list("xxyy")}, index=[7, 3, 3, 1])
    shown = KNN(n_neighbors=2, metric="euclidean").fit(X, [None, "p", "q", "q"]).explain({"b": "x", "a": 0})
    assert shown.prediction == "q"
    assert [(near.row, near.terms) for near in shown.neighbours] == [
        (1, {"a": 0, "b": 0}),
        (2, {"a": 4, "b": 1}),
        (3, {"a": 4, "b": 1}),
    ]
    assert "2.236" in str(shown)


@pytest.mark.parametrize("options", [{"n_neighbors": 0}, {"metric": "cosine"}, {"attribute_weights": "gain"}])
def test_bad_options_are_refused(options):
    with pytest.raises(RuleError):
        KNN(**options).fit([[0], [1]], ["a", "b"])


@pytest.mark.parametrize("missing", [0.2, 0.8])
def test_imputation_equals_brute_force(missing):
    X, _ = mixed(150, missing=missing)
    imputer = KNNImputer()
    filled, order = imputer.fit_transform(X), np.argsort(ranked(imputer.distance_, X), kind="stable")
    for name in X.columns:
        cells = X[name].to_list()
        for row, cell in enumerate(cells):
            near = [cells[other] for other in order[row] if cells[other] is not None][:5]
            typical = (
                max(near, key=near.count) if X[name].dtype == pl.String else pytest.approx(np.mean(near))
            )
            assert filled[row, name] == (typical if cell is None else cell)


def test_a_pandas_frame_keeps_its_index_and_types():
    X = pd.DataFrame(
        {
            "n": pd.array([1, None, 3], "Int64"),
            "f": [0.5, 1.5, None],
            "c": pd.Categorical([None, "x", "x"]),
            "s": ["u", None, "u"],
            "d": pd.to_datetime(["2024-01-01", None, "2024-01-03"]),
        },
        index=[7, 3, 3],
    )
    filled = KNNImputer().fit_transform(X)
    assert filled.dtypes.equals(X.dtypes) and filled.index.equals(X.index)
    assert filled.iloc[1].tolist() == [2, 1.5, "x", "u", pd.Timestamp("2024-01-02")]
    assert filled.iloc[2]["f"] == 1 and filled.iloc[0]["c"] == "x"
