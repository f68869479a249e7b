import math
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given, settings

import ruleengine
from ruleengine.data.encode import build_table
from ruleengine.data.read import read_frame
from ruleengine.language import ast
from ruleengine.learn import C45, C45Rules, Id3, Part, steps
from ruleengine.learn.problem import pose_table
from ruleengine.learn.trees import partial, rule_subsets, splitter
from ruleengine.learn.trees.pruning import deviations, pessimistic_errors
from tests.trees import reference
from tests.trees.tables import RULESETS, held, random_table, seeds, strange_rows

LEARNERS = [Id3, C45, C45Rules, Part]
WEKA_MODELS = [
    *(
        (table, name)
        for table in ("car", "contact-lenses", "iris", "weather.nominal", "weather.numeric")
        for name in ("J48", "PART")
    ),
    *((table, "Id3") for table in ("contact-lenses", "weather.nominal")),
]


def load(public_data, table):
    frame = read_frame(public_data / "tables" / f"{table}.arff").frame
    return frame[:, :-1], frame[:, -1]


def weka_rules(text):
    """Each leaf or rule of a printed model, as its tests and its class."""
    rules, path = [], []
    for line in text.splitlines():
        found = re.fullmatch(r"([| ]*)(?:(\S+) (<=|>|=) ([^\s:]+))?( AND)?(?:: (\S+).*)?", line)
        if line and found:
            path = [
                *(path if "PART" in text else path[: found[1].count("|")]),
                *([found.group(2, 3, 4)] if found[2] else []),
            ]
            if found[6]:
                rules.append((path, found[6]))
                path = [] if "PART" in text else path
    return rules


def groups(winners):
    return sorted(np.flatnonzero(winners == rule).tolist() for rule in np.unique(winners))


@pytest.mark.parametrize(("table", "name"), WEKA_MODELS)
def test_splits_the_training_rows_as_weka_does(public_data, table, name):
    inputs, labels = load(public_data, table)
    theirs = weka_rules((public_data / "weka" / "models" / f"{table}.{name}.txt").read_text())

    def passes(row, column, operator, value):
        return (
            str(row[column]) == value
            if operator == "="
            else (row[column] <= float(value)) == (operator == "<=")
        )

    winners = [
        next(n for n, (tests, _) in enumerate(theirs) if all(passes(row, *test) for test in tests))
        for row in inputs.to_dicts()
    ]
    model = {"J48": C45, "PART": Part, "Id3": Id3}[name]().fit(inputs, labels)
    assert len(model.rules_) == len(theirs)
    assert groups(held(model.rules_, inputs).argmax(axis=0)) == groups(np.array(winners))
    assert model.predict(inputs).tolist() == [theirs[winner][1] for winner in winners]


@pytest.mark.parametrize(
    ("table", "leaves", "rules"),
    [("anneal", 35, 17), ("audiology", 32, 21), ("credit-a", 30, 23), ("vehicle", 98, 29)],
)
def test_has_as_many_rules_as_weka_on_larger_tables(public_data, table, leaves, rules):
    inputs, labels = load(public_data, table)
    assert [len(learner().fit(inputs, labels).rules_) for learner in (C45, Part)] == [leaves, rules]


def test_part_has_wekas_rules_once_it_counts_the_classes_that_no_row_has(public_data):
    inputs, labels = load(public_data, "heart-c")
    problem = pose_table(build_table(inputs.with_columns(labels)))
    declared = replace(problem, classes=tuple(map(ast.Text, labels.dtype.categories)))
    assert (len(problem.classes), len(declared.classes)) == (2, 5)
    assert len(Part().learn(declared)) == 19


@settings(max_examples=12)
@given(seeds)
def test_c45_is_the_tree_that_a_plain_program_grows_and_prunes(seed):
    inputs, labels = random_table(seed, rows=90, gaps=0)
    table = [(*row, label) for row, label in zip(inputs.rows(), labels, strict=True)]
    grown = reference.grow(table, table)
    for prune, tree in ((False, grown), (True, reference.prune(grown, table))):
        matched = held(C45(prune=prune).fit(inputs, labels).rules_, inputs)
        assert [[table[row] for row in np.flatnonzero(rows)] for rows in matched] == reference.leaves(
            tree, table
        )


@pytest.mark.parametrize("learner", [Id3, C45])
@settings(max_examples=15)
@given(seed=seeds)
def test_exactly_one_leaf_matches_any_row(learner, seed):
    rules = learner().fit(*random_table(seed)).rules_
    assert (held(rules, strange_rows(seed + 1)).sum(axis=0) == 1).all()


@pytest.mark.parametrize("learner", LEARNERS)
@settings(max_examples=8)
@given(seed=seeds)
def test_figures_equal_a_recount(learner, seed):
    inputs, labels = random_table(seed)
    rules = ruleengine.parse(str(learner().fit(inputs, labels).rules_))
    for rule, rows in zip(rules.rules, held(rules, inputs), strict=True):
        if not rule.default:
            assert (
                dict(rule.figures)["coverage"]
                == (labels.filter(rows) == rule.conclusions[0].value.value).sum()
            )


@pytest.mark.parametrize("learner", LEARNERS)
def test_threads_change_nothing(learner, monkeypatch):
    table = random_table(0, rows=300)
    alone = learner().fit(*table).rules_
    monkeypatch.setattr(splitter, "_CELLS_WORTH_THREADS", 400)
    monkeypatch.setenv("RULEENGINE_THREADS", "7")
    assert learner().fit(*table).rules_ == alone


@settings(max_examples=10)
@given(seeds)
def test_column_order_changes_nothing_where_nothing_ties(seed):
    inputs, labels = random_table(seed, rows=200, gaps=0)
    weights = np.random.default_rng(seed).uniform(1, 1.5, 200)
    first, second = (
        C45(min_leaf=10).fit(frame, labels, weights).rules_ for frame in (inputs, inputs[:, ::-1])
    )
    assert first.rules == second.rules


@pytest.mark.parametrize("learner", LEARNERS)
def test_whole_weights_are_repeated_rows_and_shares_are_no_lighter(learner):
    inputs, labels = random_table(3, rows=80, gaps=0)
    weights = np.random.default_rng(0).integers(1, 4, 80)
    repeated = np.repeat(np.arange(80), weights)
    assert (
        learner().fit(inputs, labels, weights).rules_
        == learner().fit(inputs[repeated], labels[repeated]).rules_
    )
    plain, shares = learner().fit(inputs, labels), learner().fit(inputs, labels, np.full(80, 1 / 128))
    assert (plain.predict(inputs) == shares.predict(inputs)).all()


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_heavy_class_wins_its_doubtful_rows(learner):
    inputs, labels = pl.DataFrame({"x": [0] * 10 + [1] * 10}), ["a"] * 17 + ["b"] * 3
    assert learner().fit(inputs, labels).predict(inputs[-1:]).tolist() == ["a"]
    assert learner(class_weight={"b": 10}).fit(inputs, labels).predict(inputs[[0, -1]]).tolist() == ["a", "b"]


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("most", [1, 2, 3, 5])
def test_limits_hold(learner, most):
    table = random_table(1, rows=200)
    assert 0.5 * most <= len(learner(max_rules=most).fit(*table).rules_) <= most
    for rule in learner(max_conditions=most).fit(*table).rules_.rules:
        nodes = [] if rule.condition is None else ast.walk(rule.condition)
        assert sum(isinstance(node, ast.Compare | ast.OneOf) for node in nodes) <= most


def test_a_limit_on_rules_keeps_the_best_subtree():
    inputs = pl.DataFrame({"x": range(100)})
    labels = ["a"] * 40 + ["b"] * 3 + ["a"] * 17 + ["b"] * 25 + ["c"] * 15
    assert [
        (Id3(max_rules=most).fit(inputs, labels).predict(inputs) != labels).sum() for most in (1, 2, 3, 4, 5)
    ] == [43, 18, 3, 3, 0]


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(
    "values", [(0.000002, 0.000004), (1.0000000000000002, 1.0000000000000004), (-1e308, 1e308)]
)
def test_close_and_extreme_numbers_stay_apart(learner, values):
    inputs, labels = pl.DataFrame({"x": np.repeat(values, 10)}), ["a"] * 10 + ["b"] * 10
    reloaded = ruleengine.parse(str(learner().fit(inputs, labels).rules_))
    assert ruleengine.Engine(reloaded).run_table(inputs)["clase"].to_list() == labels


@pytest.mark.parametrize("learner", LEARNERS)
def test_each_leaf_keeps_its_class_and_a_lone_leaf_is_a_default(learner):
    inputs, labels = pl.DataFrame({"x": range(30)}), ["z"] * 10 + ["a"] * 10 + ["m"] * 10
    assert learner().fit(inputs, labels).predict(inputs).tolist() == labels
    (rule,) = learner().fit(inputs, ["bajo"] * 30).rules_.rules
    assert rule.default and rule.conclusions[0].value == ast.Text("bajo")


def test_a_tree_deeper_than_the_recursion_limit():
    inputs, labels = pl.DataFrame({"x": np.arange(30_000) // 25}), np.arange(30_000) // 25 % 2
    model = C45().fit(inputs, labels)
    assert len(model.rules_) == 1200
    assert (model.predict(inputs) == labels).all()


@pytest.mark.parametrize("learner", [C45, C45Rules, Part])
def test_names_and_codes_that_fit_by_chance_are_not_used(learner):
    random = np.random.default_rng(0)
    x = random.normal(size=600)
    names = {"id": [f"c{n}" for n in range(600)], "town": [f"t{n}" for n in random.integers(300, size=600)]}
    model = learner().fit(pl.DataFrame({**names, "x": x}), x + 1.5 * random.normal(size=600) > 0)
    assert {
        node.name for rule in model.rules_.rules for node in ast.walk(rule) if isinstance(node, ast.Attribute)
    } == {"x", "clase"}


def test_an_attribute_of_many_values_is_used_when_it_tells():
    towns = np.arange(400) % 50
    inputs = pl.DataFrame({"town": [f"t{n}" for n in towns]})
    model = C45().fit(inputs, towns % 3)
    assert (model.predict(inputs) == towns % 3).all()
    assert model.predict(pl.DataFrame({"town": ["new", None]})).tolist() in ([0, 0], [1, 1])


@pytest.mark.parametrize("learner", LEARNERS)
def test_huge_weights_on_rows_with_gaps_make_no_endless_rules(learner):
    weights = 10 ** np.random.default_rng(0).uniform(-9, 9, 300)
    model = learner().fit(*random_table(0, rows=300, gaps=0.4), weights)
    assert 1 < len(model.rules_) < 3000


def test_hurried_part_still_decides_every_row_about_as_well(monkeypatch):
    table, (inputs, labels) = random_table(0, rows=1500), random_table(1, rows=1500)
    exact = Part().fit(*table)
    monkeypatch.setattr(partial, "_MOST_CELLS", 0)
    hurried = Part().fit(*table)
    assert hurried.rules_ != exact.rules_
    assert [rule.default for rule in hurried.rules_.rules].index(True) == len(hurried.rules_) - 1
    assert hurried.score(inputs, labels) > exact.score(inputs, labels) - 0.03


def test_c45rules_drops_the_tests_that_a_tree_must_repeat():
    bits = np.random.default_rng(0).random((400, 4)) < 0.5
    inputs, labels = pl.DataFrame(bits, list("abcd")), bits[:, :2].all(axis=1) | bits[:, 2:].all(axis=1)
    rules = C45Rules().fit(inputs, labels).rules_
    positive = [
        rule.condition for rule in rules.rules if rule.conclusions[0].value.value and not rule.default
    ]
    assert sorted(sorted(test.left.name for test in rule.operands) for rule in positive) == [
        ["a", "b"],
        ["c", "d"],
    ]
    assert ruleengine.Engine(rules).run_table(inputs)["clase"].to_list() == labels.tolist()


@settings(max_examples=15)
@given(seeds)
@example(0)
def test_the_chosen_subset_of_rules_is_the_shortest_of_all(seed):
    random = np.random.default_rng(seed)
    members = np.arange(80) < 30
    covers = random.random((6, 80)) < np.where(members, 0.4, 0.03)
    bits = random.uniform(2, 12, 6)

    def picking(among, picked, chance):
        return sum(
            -count * math.log2(share)
            for count, share in ((picked, chance), (among - picked, 1 - chance))
            if count
        )

    def length(subset):
        covered = covers[subset].any(axis=0)
        inside, outside, false_in, false_out = (
            covered.sum(),
            (~covered).sum(),
            (covered & ~members).sum(),
            (~covered & members).sum(),
        )
        half = (false_in + false_out) / 2
        chances = (
            (half / inside, false_out / outside)
            if inside > outside
            else (false_in / max(inside, 1), half / outside)
        )
        theory = bits[subset].sum() - math.log2(math.factorial(len(subset)))
        return theory / 2 + picking(inside, false_in, chances[0]) + picking(outside, false_out, chances[1])

    matches = [np.flatnonzero(rows).astype(np.uint32) for rows in covers]
    chosen = rule_subsets.shortest_subset(matches, bits, members, np.ones(80), random)
    assert length(chosen) == pytest.approx(
        min(length([n for n in range(6) if mask >> n & 1]) for mask in range(64))
    )


def test_pessimistic_errors_of_flawless_leaves():
    rates = [pessimistic_errors(n, 0, 0.25, deviations(0.25)) / n for n in (2, 3, 4)]
    assert rates == pytest.approx([0.5, 0.370, 0.293], abs=5e-4)


def test_steps_show_the_gains_of_the_textbook():
    frame, lines = read_frame(RULESETS / "jugar.csv").frame, []
    with steps.told_to(lines.append, "es"):
        Id3().fit(frame[:, :-1], frame[:, -1])
    assert lines[:6] == [
        "All rows: 14 rows, entropy 0.940",
        "  ambiente: gain 0.247",
        "  humedad: gain 0.152",
        "  viento: gain 0.048",
        "  temperatura: gain 0.029",
        "  split on ambiente",
    ]


def test_parts_rules_decide_rows_with_gaps_about_as_well_as_a_tree():
    def table(seed):
        random = np.random.default_rng(seed)
        labels = random.integers(3, size=600)
        cells = labels[:, None] + random.normal(0, 0.5, (600, 5))
        return np.where(random.random(cells.shape) < 1 / 3, np.nan, cells), labels

    (inputs, labels), training = table(1), table(0)
    part, tree = (
        np.mean(
            ruleengine.Engine(learner().fit(*training).rules_).run_table(inputs)["clase"].to_numpy() == labels
        )
        for learner in (Part, C45)
    )
    assert part > max(0.75, tree - 0.02)
