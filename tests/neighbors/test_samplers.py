from itertools import combinations

import numpy as np
import polars as pl
import pytest
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import EditedNearestNeighbours

import ruleengine
from ruleengine.neighbors import CNN, ENN, IB2, KNN, RENN, RNN, SNN, AllKNN, Drop
from ruleengine.neighbors.selective import set_cover
from tests.distance.tables import mixed, ranked


def vote(near, y):
    labels = y[near].tolist()
    return max(labels, key=labels.count, default=None)


def slow_condensing(d, y, kept, passes):
    for _ in range(passes):
        for row in range(len(y)):
            if row not in kept and is_wrong(d, y, kept, row):
                kept.append(row)
    return sorted(kept)


def is_wrong(d, y, kept, row):
    return not kept or (y[kept][d[row, kept] == d[row, kept].min()] != y[row]).any()


def slow_drop(d, y, variant):
    kept, order = np.ones(len(y), bool), np.argsort(d, kind="stable")

    def visit(rows, forced=False):
        before = kept.sum()
        for candidate in rows:
            lists = {
                r: order[r][kept[order[r]] & (order[r] != r)][:4]
                for r in range(len(y))
                if kept[r] or variant > 1
            }
            gain = sum(
                int(vote(near[:3], y) == y[r]) - int(vote(near[near != candidate][:3], y) == y[r])
                for r, near in lists.items()
                if candidate in near
            )
            kept[candidate] = not forced and gain > 0
        return kept.sum() < before

    def by_other_class(sign):
        return sorted(np.flatnonzero(kept), key=lambda r: sign * d[r, kept & (y != y[r])].min(initial=np.inf))

    if variant in (3, 4):
        visit([r for r in range(len(y)) if vote(order[r][order[r] != r][:3], y) != y[r]], variant == 3)
    if variant == 5:
        visit(by_other_class(1))
    while visit(range(len(y)) if variant == 1 else by_other_class(-1)) and variant == 5:
        pass
    return np.flatnonzero(kept).tolist()


@pytest.mark.parametrize("variant", range(1, 6))
def test_drop_equals_the_plain_algorithm(variant):
    X, y = mixed(110, seed=variant, missing=0.03, grid=variant % 2)
    sampler = Drop(variant=variant, restore=False).fit(X, y)
    assert sampler.sample_indices_.tolist() == slow_drop(ranked(sampler.distance_, X), y, variant)


@pytest.mark.parametrize("grid", [False, True])
def test_condensing_equals_the_plain_algorithms(grid):
    X, y = mixed(700, numbers=4, grid=grid)
    cnn = CNN(restore=False).fit(X, y)
    d = ranked(cnn.distance_, X)
    assert cnn.sample_indices_.tolist() == slow_condensing(d, y, [*np.unique(y, return_index=True)[1]], 7)
    assert IB2(restore=False).fit(X, y).sample_indices_.tolist() == slow_condensing(d, y, [], 1)


def test_rnn_equals_the_plain_algorithm():
    X, y = mixed(90)
    cnn = CNN(restore=False).fit(X, y)
    d, kept = ranked(cnn.distance_, X), cnn.sample_indices_.tolist()
    for candidate in list(kept):
        rest = [row for row in kept if row != candidate]
        kept = kept if any(is_wrong(d, y, rest, row) for row in range(90)) else rest
    assert RNN(restore=False).fit(X, y).sample_indices_.tolist() == kept != cnn.sample_indices_.tolist()


@pytest.mark.parametrize("kind", [CNN, RNN, SNN])
@pytest.mark.parametrize("shape", [{"rows": 400}, {"rows": 4500, "classes": 2, "numbers": 4}], ids=str)
def test_the_kept_rows_classify_every_training_row(kind, shape):
    X, y = mixed(**shape)
    sampler = kind()
    X_kept, y_kept = sampler.fit_resample(X, y)
    assert len(y_kept) < 0.7 * len(y)
    for metric in (sampler.distance_, "hvdm"):
        assert (KNN(n_neighbors=1, metric=metric).fit(X_kept, y_kept).predict(X) == y).all()


def test_set_cover_finds_the_least_where_greed_does_not():
    serves = np.zeros((6, 3), bool)
    serves[[0, 1, 3, 4], 0] = serves[:3, 1] = serves[3:, 2] = True
    least = next(c for n in (1, 2, 3) for c in combinations(range(3), n) if serves[:, c].any(axis=1).all())
    assert sorted(set_cover(serves)) == list(least)


def test_editing_agrees_with_imbalanced_learn_and_itself():
    X, y = mixed(500, texts=0, classes=2)
    X, y = X.to_numpy(), (y == "c1").astype(int)
    peer = EditedNearestNeighbours(sampling_strategy="all", kind_sel="mode")
    peer.fit_resample(X, y)
    kept = [set(ENN(n_neighbors=k, metric="euclidean").fit(X, y).sample_indices_) for k in (1, 2, 3)]
    assert kept[2] == set(peer.sample_indices_)
    assert set(AllKNN(metric="euclidean").fit(X, y).sample_indices_) == set.intersection(*kept)


def test_renn_is_a_fixed_point():
    X, y = RENN().fit_resample(*mixed(400, missing=0.05))
    assert len(ENN().fit_resample(X, y)[1]) == len(y) < 400


def test_small_cases():
    assert ENN(n_neighbors=1).fit_resample([[0], [0], [9], [10]], list("abbb")) == ([[9], [10]], ["b", "b"])
    assert CNN().fit_resample([[0], [1], [10], [11], [20], [21]], list("aabbcc")) == (
        [[0], [10], [20]],
        list("abc"),
    )
    assert CNN().fit([[0], [1], [5]], [None, "a", "b"]).sample_indices_.tolist() == [1, 2]


@pytest.mark.parametrize("kind", [CNN, IB2, RNN, SNN, ENN, RENN, AllKNN, Drop])
def test_one_row_or_one_class_keeps_something(kind):
    assert kind().fit_resample([[1]], ["a"]) == ([[1]], ["a"])
    assert len(kind().fit([[1], [2], [2]], ["a"] * 3).sample_indices_)


def test_ib2_takes_more_rows_later():
    X, y = mixed(120)
    sampler = IB2(metric="euclidean")
    for first, last in ((0, 1), (1, 50), (50, 120)):
        sampler.partial_fit(X[first:last], y[first:last])
    assert sampler.sample_indices_.tolist() == IB2(metric="euclidean").fit(X, y).sample_indices_.tolist()


def test_knn_with_a_reduction_keeps_the_distance_of_all_rows():
    X, y = mixed(200, missing=0.05)
    sampler, model = Drop(restore=False), KNN(reduction="drop3").fit(X, y)
    X_kept, y_kept = sampler.fit_resample(X, y)
    assert model.sample_indices_.tolist() == sampler.sample_indices_.tolist()
    expected = KNN(3, metric=sampler.distance_).fit(X_kept, y_kept).predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(X), expected)


def test_a_sampler_works_in_a_pipeline():
    X, y = mixed(200, missing=0.05)
    X = X.to_pandas()
    expected = KNN(n_neighbors=3).fit(*Drop().fit_resample(X, y)).predict(X)
    assert (make_pipeline(Drop(), KNN(n_neighbors=3)).fit(X, y).predict(X) == expected).all()


@pytest.mark.parametrize(("metric", "texts"), [("svdm", 2), ("hvdm", 0), ("euclidean", 0)])
def test_kept_rows_as_rules_are_one_nearest_neighbour(metric, texts):
    (X, y), (new, _) = mixed(150, texts=texts), mixed(80, seed=1, texts=texts)
    sampler = CNN(metric=metric)
    model = KNN(n_neighbors=1, metric=sampler.fit(X, y).distance_).fit(*sampler.fit_resample(X, y))
    rules = ruleengine.parse(str(sampler.to_ruleset()))
    assert len(rules) == len(sampler.sample_indices_)
    assert ruleengine.Engine(rules).run_table(new)["clase"].to_list() == model.predict(new).tolist()


@pytest.mark.parametrize(("kind", "k"), [(Drop, 3), (IB2, 1)])
def test_kept_rows_serve_knn_without_the_whole_table(kind, k):
    random = np.random.default_rng(0)
    X = pl.DataFrame({f"t{n}": random.choice(list("abcde"), 2000) for n in range(8)})
    y = (X["t0"].is_in(["a", "b"]) | (X["t1"] == "c")).to_numpy()
    restored, plain = (
        kind(restore=choice).fit(X[:1000], y[:1000]).sample_indices_ for choice in (True, False)
    )
    scores = [KNN(k).fit(X[kept], y[kept]).score(X[1000:], y[1000:]) for kept in (restored, plain)]
    assert set(plain) < set(restored) and len(restored) < 200
    assert scores[0] > 0.96 > 0.9 > scores[1]


def test_rows_return_when_the_kept_ones_give_two_values_equal_shares():
    random = np.random.default_rng(13)
    rows = random.integers(4, 40)
    codes = random.integers(random.integers(2, 5), size=(rows, random.integers(1, 4)))
    y = codes @ random.integers(1, 4, codes.shape[1]) % random.integers(2, 4)
    X = [[f"v{code}" for code in row] for row in codes]
    assert KNN(1).fit(*SNN().fit_resample(X, y)).score(X, y) == 1
