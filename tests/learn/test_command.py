import subprocess
import sys

import pytest

import ruleengine
from ruleengine.evaluate import cross_validate
from tests.learn.tables import JUGAR, loans


@pytest.fixture
def customers(tmp_path):
    lines = ["id;cliente;edad;zona;motivo;peso;baja"]
    for n in range(40):
        leaves = n % 5 < 2
        zone = ("Norte", "norte ", "Sur")[n % 3]
        rest = "precio;9;sí" if leaves else ";1;no"
        lines.append(f"{100 + n};C{n};{20 + n % 7};{zone};{rest}")
    path = tmp_path / "clientes.csv"
    path.write_text("\n".join([*lines, "140;C40;30;Sur;;1;"]), encoding="utf-8")
    return path


def test_learned_rules_are_saved_and_run(cli, tmp_path):
    saved = tmp_path / "jugar.rules"
    status, out, err = cli("learn", JUGAR, "--target", "jugar", "--algorithm", "prism", "-o", saved)
    assert (status, out) == (0, "")
    assert "on 14 held-out rows: accuracy" in err and "(always sí: 64.3%)" in err
    assert cli("learn", JUGAR, "--algorithm", "PRISM")[1] == saved.read_text(encoding="utf-8")
    facts = {"ambiente": "Soleado", "humedad": "alta"}
    assert ruleengine.Engine(ruleengine.load(saved)).run(facts).conclusions == {"jugar": "no"}


def test_steps_are_those_of_the_textbook(cli):
    lines = [
        " ".join(line.split())
        for line in cli("learn", JUGAR, "--algorithm", "prism", "--steps")[2].splitlines()
    ]
    chosen = [line for line in lines if line.startswith("*")]
    assert chosen[:2] == ["* 3/5 = 0.60 3 ambiente es soleado", "* 3/3 = 1.00 3 humedad es alta"]
    assert "2/2 = 1.00 2 temperatura es alta" in lines


@pytest.mark.parametrize("algorithm", ["auto", "oner", "irep", "ripper"])
def test_showing_the_working_changes_no_rule(cli, customers, algorithm):
    quiet, told = (cli("learn", customers, "--algorithm", algorithm, *more) for more in ([], ["--steps"]))
    assert told[:2] == quiet[:2]
    assert told[2].count("motivo") > quiet[2].count("motivo")


def test_notes_name_the_columns_to_distrust(cli, customers):
    _, out, err = cli("learn", customers)
    assert "motivo" in out
    notes = [
        "id looks like an identifier",
        "cliente looks like an identifier",
        "motivo alone gives baja away",
    ]
    assert [note for note in [*notes, "for want of a target: 1", "norte"] if note not in err] == []
    assert "edad" not in err
    _, out, err = cli("learn", customers, "--ignore", "id, cliente", "--ignore", "MOTIVO")
    assert "motivo" not in out + err
    assert "identifier" not in err


def test_options_reach_the_learner(cli, customers):
    assert "DEFAULT baja is no" in cli("learn", customers, "--algorithm", "zeror", "--lang", "en")[1]
    assert "baja es sí" in cli("learn", customers, "--algorithm", "zeror", "--weight", "peso")[1]
    assert "baja es sí" in cli("learn", customers, "--algorithm", "zeror", "--class-weight", "si=3")[1]
    assert "3 rules" in cli("learn", JUGAR, "--algorithm", "prism", "--set", "max-rules=3")[2]


def test_a_quantity_is_estimated(cli, tmp_path):
    path = tmp_path / "pisos.csv"
    path.write_text("metros,precio\n" + "".join(f"{n},{12.5 + 0.8 * n:.1f}\n" for n in range(30, 90)))
    _, out, err = cli("learn", path)
    assert "0.8 * metros" in out
    assert "held-out rows: MAE" in err
    assert "--task classes" in cli("learn", path, "--algorithm", "ripper")[2]
    assert "accuracy" in cli("learn", path, "--algorithm", "ripper", "--task", "classes")[2]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--target", "jugr"], "did you mean jugar?"),
        (["--algorithm", "riper"], "did you mean ripper?"),
        (["--algorithm", "m5"], "jugar is not a number"),
        (["--algorithm", "oner", "--max-rules", "3"], "oner has no option max_rules"),
        (["--algorithm", "ripper", "--set", "optimizations=many"], "must be a whole number"),
        (["--set", "optimizations"], "NAME=VALUE"),
        (["--ignore", "jugar"], "is the target"),
        (["--ignore", "ambiente,temperatura,humedad,viento"], "no attribute"),
        (["--weight", "ambiente"], "must be numbers"),
        (["--class-weight", "sí=-1"], "0 or more"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(cli, tmp_path, words, message):
    status, out, err = cli("learn", JUGAR, "-o", tmp_path / "out.rules", *words)
    assert (status, out, list(tmp_path.iterdir())) == (2, "", [])
    assert message in err


def test_a_small_table_needs_neither_a_compiler_nor_scikit_learn():
    program = f"""
import sys
from ruleengine.cli.main import main
for algorithm in ("prism", "auto", "ripper", "oner"):
    assert main(["learn", {str(JUGAR)!r}, "--algorithm", algorithm]) == 0
assert not {{"numba", "sklearn", "scipy", "pandas"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)


def test_a_few_whole_numbers_are_classes_to_a_classifier(cli, tmp_path):
    path = tmp_path / "notas.csv"
    path.write_text("letra,nota\na,10\nb,2\nc,1\n")
    assert "SI letra es a ENTONCES nota = 10" in cli("learn", path, "--algorithm", "prism")[1]


@pytest.mark.parametrize(
    ("name", "step", "tested"),
    [("Nº cliente", 1, False), ("CustomerID", 97, False), ("Nº habitantes", 97, True), ("edad", 1, True)],
)
@pytest.mark.parametrize("algorithm", ["oner", "prism"])
def test_no_rule_rests_on_a_serial_number(cli, tmp_path, name, step, tested, algorithm):
    rows = (f"{20 + n * step},{'ab'[n % 2]},{'sí' if n < 15 else 'no'}" for n in range(30))
    path = tmp_path / "clientes.csv"
    path.write_text("\n".join([f"{name},zona,baja", *rows]), encoding="utf-8")
    status, out, err = cli("learn", path, "--algorithm", algorithm)
    assert (status, name in out, "so no rule tests it" in err) == (0, tested, not tested)


@pytest.mark.parametrize(
    ("name", "step", "is_tested"),
    [
        ("Cliente", 1, False),
        ("patient", 40, False),
        ("num_pedido", 40, False),
        ("factura", 1, False),
        ("factura", 40, True),
        ("edad", 1, True),
    ],
)
def test_numbers_that_name_rows_are_not_tested(cli, tmp_path, name, step, is_tested):
    rows = (f"{n * step},{'xy'[n % 2]},{'ab'[n < 15]}" for n in range(30))
    (tmp_path / "t.csv").write_text("\n".join([f"{name},letra,clase", *rows]))
    assert (name in cli("learn", tmp_path / "t.csv", "--algorithm", "oner")[1]) == is_tested


def test_a_last_column_of_weights_is_not_the_target(cli, tmp_path):
    table = tmp_path / "t.csv"
    table.write_text("a,y,w\nx,p,1\nx,p,1\nz,q,5\n")
    for words in ((), ("--ignore", "w")):
        assert "POR DEFECTO y es q" in cli("learn", table, "--algorithm", "zeror", "--weight", "w", *words)[1]
    assert "both the target and the weight" in cli("learn", table, "--target", "w", "--weight", "W")[2]


def test_an_option_past_any_float_is_refused(cli):
    status, _, err = cli("learn", JUGAR, "--max-rules", "9" * 400)
    assert status == 2 and "max_rules must be" in err


def test_the_score_is_held_out_and_names_the_class_that_is_missed(cli, tmp_path):
    X, y, _ = loans(400)
    X.with_columns(y).write_csv(tmp_path / "loans.csv")
    report = cli("learn", tmp_path / "loans.csv", "--algorithm", "prism", "-o", tmp_path / "p.rules")[2]
    scores = cross_validate("prism", X, y, folds=5).scores
    missed = scores.classes.index("yes")
    assert scores.accuracy < 0.97
    assert f"accuracy {round(100 * scores.accuracy, 1):g}% (always no: " in report
    assert f"({scores.confusion[missed, missed]} of {(y == 'yes').sum()})" in report.splitlines()[-2]
