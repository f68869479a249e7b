import re
from collections import Counter
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ruleengine import RuleError
from ruleengine.data.encode import build_table
from ruleengine.learn import AutoRules, Irep, OneR, Prism, Ripper
from ruleengine.learn.covering import kernels, space
from ruleengine.learn.covering.description import Description
from ruleengine.learn.problem import pose_table
from tests.learn.tables import bare, conditions_of, jugar, public

ROWS = st.lists(
    st.tuples(
        st.sampled_from(["x", "y", "z", None]), st.sampled_from([0.5, 1, 2, 7, None]), st.sampled_from("abc")
    ),
    max_size=25,
).map(lambda rows: pd.DataFrame([("x", 1, "a"), *rows], columns=["t", "n", "y"]))


def planted(rows, noise, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.random((rows, 4)), columns=list("abcd")).assign(
        e=random.choice(list("pqr"), rows)
    )
    truth = np.select([(X.a > 0.37) & (X.b < 0.4), (X.e == "p") & (X.c > 0.5)], ["uno", "dos"], "resto")
    return X, np.where(random.random(rows) < noise, random.choice(["uno", "dos", "resto"], rows), truth)


def test_prism_on_the_textbook_table():
    X, y = jugar()
    model = Prism().fit(X, y)
    assert "SI ambiente es soleado AND humedad es alta ENTONCES jugar es no" in bare(model)
    assert [rule.default for rule in model.rules_.rules] == [False] * 6 + [True]
    assert model.score(X, y) == 1


@pytest.mark.parametrize("table", ["weather.nominal", "contact-lenses"])
def test_prism_finds_the_rules_that_weka_finds(public_data, table):
    printed = (public_data / "weka" / "models" / f"{table}.Prism.txt").read_text()
    wekas = {
        (frozenset(re.findall(r"(\S+) = (\S+)", tests.lower())), outcome)
        for tests, outcome in re.findall(r"If (.*?) then (\S+)", printed, re.DOTALL)
    }
    ours = {
        (
            frozenset((test.left.name, str(test.right.value).lower()) for test in conditions_of(rule)),
            rule.conclusions[0].value.value,
        )
        for rule in Prism().fit(*public(public_data, table)).rules_.rules[:-1]
    }
    # Weka also adds a test that excludes no row.
    idle = {("tear-prod-rate", "normal")}
    assert ours == {(tests - idle if len(tests) == 4 else tests, outcome) for tests, outcome in wekas}


@settings(max_examples=40)
@given(ROWS)
def test_prism_gets_right_every_row_that_no_twin_contradicts(frame):
    predicted = Prism().fit(frame[["t", "n"]], frame["y"]).predict(frame[["t", "n"]])
    labels = frame.groupby(["t", "n"], dropna=False)["y"].transform("nunique")
    assert (predicted == frame["y"])[(labels == 1) & frame.notna().all(axis=1)].all()


def test_prism_ends_on_a_clash():
    assert Prism().fit([["x"]] * 3, ["b", "a", "a"]).predict([["x"]]).tolist() == ["a"]
    model = Prism().fit([["x"]] * 3 + [["y"]] * 4, list("aabbbbb"))
    assert model.predict([["x"], ["y"]]).tolist() == ["a", "b"]


@settings(max_examples=40)
@given(ROWS, st.sampled_from([kernels.PRECISION, kernels.FOIL_GAIN]))
def test_the_best_test_is_the_best_by_brute_force(frame, heuristic):
    mass = np.where(frame["y"] == "a", 1.0, -1.0) * (1 + np.arange(len(frame)) % 3)
    masks = [frame[name].isna() for name in "tn"] + [
        frame[name].notna() for name in "tn" if frame[name].isna().any()
    ]
    masks += [(frame.t == value) for value in "xyz"]
    masks += [
        mask for cut in sorted(frame.n.dropna().unique())[:-1] for mask in (frame.n <= cut, frame.n > cut)
    ]
    base = np.log((mass.clip(0).sum() + 1) / (abs(mass).sum() + 1)) if heuristic == kernels.FOIL_GAIN else 0
    tallies = [
        (mass[mask].clip(0).sum(), -mass[mask].clip(None, 0).sum()) for mask in masks if not mask.all()
    ]
    scores = [kernels.merit(heuristic, *tally, base) for tally in tallies if tally[0]]

    searched = space.Space(pose_table(build_table(frame)), effort=0)
    gaps = kernels.MISSING | kernels.KNOWN
    offers = searched.offers(kernels.VALUES | gaps, kernels.CUTS | gaps)
    _, _, best = searched.descend(searched.everything, mass, offers, heuristic, (0.0, 0.0), 0, False)
    if max(scores, default=0) > 1e-9:
        assert best.score == pytest.approx(max(scores))
        assert searched.tally(searched.passing(best.test, searched.everything), mass) == (
            best.positive,
            best.negative,
        )
    else:
        assert best is None or best.score <= 1e-9


def test_coarse_bins_still_give_exact_cuts():
    X = np.random.default_rng(0).permutation(5 * space.MOST_BINS)[:, None]
    assert bare(Prism().fit(X, X[:, 0] > 3002))[0].startswith("SI x0 <= 3002 ")
    assert AutoRules().fit(X, X[:, 0] > 3002).score(X, X[:, 0] > 3002) == 1
    y = np.random.default_rng(1).random(len(X)) < 0.01
    assert Prism().fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("estimator", [Irep, Ripper, AutoRules])
def test_planted_rules_are_found_through_noise(estimator):
    model = estimator().fit(*planted(1500, noise=0.15))
    assert model.score(*planted(2000, noise=0, seed=1)) > 0.96
    assert len(model.rules_) <= 12


@pytest.mark.parametrize("estimator", [Prism, Irep, Ripper, AutoRules])
def test_limits_hold(estimator):
    X, y = planted(400, noise=0.1)
    assert max(len(conditions_of(rule)) for rule in estimator(max_conditions=1).fit(X, y).rules_.rules) == 1
    assert [len(estimator(max_rules=most).fit(X, y).rules_) for most in (1, 2)] == [1, 2]
    with pytest.raises(RuleError, match="max_rules must be a whole number, 1 or more, not 0"):
        estimator(max_rules=0).fit(X, y)


@pytest.mark.parametrize("estimator", [OneR, Prism, Ripper, AutoRules])
def test_neither_column_order_nor_the_unit_of_weights_matters(estimator):
    X, y = planted(300, noise=0)
    predicted = estimator().fit(X, y).predict(X)
    assert (estimator().fit(X.iloc[:, ::-1], y).predict(X) == predicted).all()
    assert (estimator().fit(X, y, sample_weight=np.full(300, 2**-10)).predict(X) == predicted).all()


@pytest.mark.parametrize("estimator", [Ripper, AutoRules])
def test_class_weights_bring_out_a_rare_class(estimator):
    X = np.repeat([["a"], ["b"]], [300, 100], axis=0)
    y = ["común"] * 370 + ["raro"] * 30
    assert Counter(estimator().fit(X, y).predict(X)) == {"común": 400}
    assert Counter(estimator(class_weight="balanced").fit(X, y).predict(X)) == {"común": 300, "raro": 100}


def test_thresholds_are_short_and_dates_stay_dates():
    assert (
        bare(Prism().fit([[1.93], [1.97], [3.14], [3.2]], list("aabb")))[0]
        == "SI x0 <= 3 ENTONCES clase es a"
    )
    days = pd.DataFrame({"alta": [date(2024, 1, 1) + timedelta(2 * n) for n in range(4)]})
    assert bare(Prism().fit(days, list("aabb")))[0] == "SI alta <= 2024-01-04 ENTONCES clase es a"
    close = [[1.0000000000000002], [1.0000000000000004]]
    assert Prism().fit(close, ["a", "b"]).predict(close).tolist() == ["a", "b"]


def test_description_length_by_hand():
    description = Description(possible_tests=8, share=0.5, positive=4, negative=4)
    assert description.rule_bits(2) == pytest.approx(0.5 * (1 + 2 * 2 + 6 * np.log2(4 / 3)))
    assert description.data_bits(4, 0) == pytest.approx(np.log2(9))
    assert description.data_bits(0, 0) == pytest.approx(np.log2(9) + 4 * 2 + 4 * np.log2(4 / 3))


@pytest.mark.parametrize(
    ("table", "accuracy", "rules"), [("kr-vs-kp", 0.9919, 16), ("hypothyroid", 0.9934, 5)]
)
def test_ripper_does_about_as_well_as_jrip(public_data, table, accuracy, rules):
    X, y = public(public_data, table)
    held_out = (
        pd.Series([*(public_data / "tables" / "folds" / f"{table}.txt").read_text().strip()])
        .lt("3")
        .to_list()
    )
    training = [not held for held in held_out]
    model = Ripper().fit(X.filter(training), y.filter(training))
    assert model.score(X.filter(held_out), y.filter(held_out)) > accuracy - 0.01
    assert rules * 0.6 <= len(model.rules_) <= rules * 1.4
