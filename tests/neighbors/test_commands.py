from pathlib import Path

import pytest

import ruleengine
from tests.distance.tables import mixed

APPLES = Path(__file__).parents[2] / "rulesets" / "manzanas.csv"


def test_reduce_writes_the_kept_rows_as_they_were(cli, tmp_path):
    lines = ["cp;x;clase", "08001;0,50;a", "08001;1,0;A ", "08001;10,50;bb", "08001;11;bb", "08001;3;"]
    (tmp_path / "in.csv").write_text("\n".join(lines).replace("A ", "a") + "\n")
    status, _, err = cli("reduce", tmp_path / "in.csv", "--algorithm", "cnn", "-o", tmp_path / "out.csv")
    assert (status, (tmp_path / "out.csv").read_text().splitlines()) == (0, [lines[0], lines[1], lines[3]])
    assert (
        "2 of 4 rows (50.0%)" in err and "100.0% before, 100.0% after" in err and "want of a target: 1" in err
    )


def test_reduce_writes_rules_that_classify_the_table(cli, tmp_path):
    assert cli("reduce", APPLES, "--algorithm", "snn", "-o", tmp_path / "kept.rules")[0] == 0
    engine = ruleengine.Engine(ruleengine.load(tmp_path / "kept.rules"))
    for color, weight, label in (line.split(",") for line in APPLES.read_text("utf-8").splitlines()[1:]):
        assert engine.run({"color": color, "peso": weight}).conclusions == {"manzana": label}


def test_impute_changes_no_known_cell(cli, tmp_path):
    before = ["a;b;d;t", "1,50;Sí;13/01/2024;p", "?;Sí;;", "3,5;;15/01/2024;q", "2,5;No;14/01/2024;q"]
    (tmp_path / "in.csv").write_text("\n".join(before) + "\n", "utf-8")
    assert cli("impute", tmp_path / "in.csv", "-o", tmp_path / "out.csv")[0] == 0
    after = [*before[:2], "2,5;Sí;14/01/2024;", "3,5;Sí;15/01/2024;q", before[4]]
    assert (tmp_path / "out.csv").read_text("utf-8-sig").splitlines() == after


def test_evaluate_compares_knn_with_rule_learners(cli):
    status, out, _ = cli("evaluate", APPLES, "--algorithm", "knn,rise,oner", "--folds", 3)
    assert status == 0 and all(name in out for name in ("knn", "rise", "oner"))


@pytest.mark.parametrize("kind", ["voronoi", "regions", "reduction", "boxes", "k"])
def test_pictures_are_drawn(cli, tmp_path, kind):
    X, y = mixed(60, missing=0.05)
    X.with_columns(y=y).write_csv(tmp_path / "in.csv")
    assert cli("plot", kind, tmp_path / "in.csv", "-o", tmp_path / "out.svg")[0] == 0
    assert ("leave-one-out" if kind == "k" else "n1") in (tmp_path / "out.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["reduce", "--algorithm", "drop9"], "there is no reduction"),
        (["reduce", "-k", "0"], "1 or more"),
        (["reduce", "--folds", "1"], "at least 2 folds"),
        (["impute", "--metric", "hvdm"], "needs classes"),
    ],
)
def test_mistakes_are_named(cli, words, message):
    status, out, err = cli(words[0], APPLES, *words[1:])
    assert (status, out) == (2, "") and message in err
