import numpy as np
import polars as pl
import pytest
from scipy.stats import fisher_exact

from ruleengine import parse
from ruleengine.policy import check_data

RULES = """
ATRIBUTO zona: (norte, sur)
ATRIBUTO color: (rojo, azul, ...)
ATRIBUTO clase: (mala, buena, ...)
SI x > 0.8 Y zona es sur ENTONCES clase es mala CON confianza = 0.9, soporte = 0.09, cobertura = 90
SI color es rojo ENTONCES clase es mala CON confianza = 0.5, soporte = 0.1, cobertura = 100
POR DEFECTO clase es buena CON confianza = 1, soporte = 0.72, cobertura = 720
"""


def table(rows, shift=0.0, right=0.9, seed=0):
    chance = np.random.default_rng(seed)
    x, south, red = chance.random(rows) + shift, chance.random(rows) < 0.5, chance.random(rows) < 0.2
    bad = np.where((x > 0.8) & south, chance.random(rows) < right, red & (chance.random(rows) < 0.455))
    words = {"zona": (south, "sur", "norte"), "color": (red, "rojo", "azul"), "Clase": (bad, "Mala", "buena")}
    return pl.DataFrame({"x": x, **{name: np.where(*each) for name, each in words.items()}})


def moved(rules, frame, **options):
    return {(each.rule, each.figure) for each in check_data(rules, frame, **options).moved}


def test_rows_like_the_training_ones_raise_few_alarms():
    assert sum(bool(moved(parse(RULES), table(1000, seed=seed))) for seed in range(20)) <= 1


def test_coverage_needs_no_labels_and_confidence_does():
    rules, worse = parse(RULES), table(2000, right=0.6)
    assert moved(rules, table(2000, shift=0.2).drop("Clase")) == {("R1", "coverage"), ("R3", "coverage")}
    assert moved(rules, worse.drop("Clase")) == set()
    assert moved(rules, worse.rename({"Clase": "real"}), target="real") == {("R1", "confidence")}
    (found,) = check_data(rules, worse).moved
    labels = worse.filter(pl.col("x") > 0.8, zona="sur")["Clase"]
    right = (labels == "Mala").sum()
    assert (found.learned, found.now, found.rows) == (0.9, right / len(labels), len(labels))
    assert found.chance == pytest.approx(
        2 * fisher_exact([[90, 10], [right, len(labels) - right]], "greater")[1]
    )


def test_new_values_and_gaps_are_reported_and_stop_nothing(cli, tmp_path):
    (tmp_path / "a.rules").write_text(RULES)
    extra = "0.1,este,azul,buena\n0.1,Sur,verde,regular\n0.1,sur,verde,buena\n,sur,azul,buena\n"
    (tmp_path / "d.csv").write_text(table(300).write_csv() + extra)
    found = check_data(parse(RULES), tmp_path / "d.csv")
    assert {(each.attribute, each.value): each.rows for each in found.new_values} == {
        ("zona", "este"): 1,
        ("color", "verde"): 2,
        ("clase", "regular"): 1,
        ("x", None): 1,
    }
    status, out, err = cli("check", tmp_path / "a.rules", "--data", tmp_path / "d.csv")
    assert (status, "undecided for clase: row 304" in out, "their new values: 1" in err) == (1, True, True)


@pytest.mark.parametrize(
    "command", ["learn --algorithm ripper", "learn --algorithm c45", "mine --min-support 0.1"]
)
def test_rules_have_not_moved_on_their_own_rows(cli, tmp_path, command):
    data, rules = tmp_path / "d.csv", tmp_path / "a.rules"
    table(400).select(pl.col("x") > 0.8, "zona", "color", "Clase").write_csv(data)
    verb, *options = command.split()
    assert cli(verb, data, *options, "-o", rules)[0] == 0
    assert "more than chance: 0" in cli("check", rules, "--data", data)[2]
    table(400, shift=0.5, right=0.3).select(pl.col("x") > 0.8, "zona", "color", "Clase").write_csv(data)
    assert "Moved by more than chance" in cli("check", rules, "--data", data)[1]
