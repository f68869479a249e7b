"""What every verb does with a file that is missing, empty, misplaced or also named as the output."""

import json
import shutil
from pathlib import Path

import pytest

RULESETS = Path(__file__).parents[2] / "rulesets"
COMMANDS = [
    "run jugar.rules jugar.csv",
    "explain jugar.rules jugar.csv --row 1",
    "learn jugar.csv --algorithm oner",
    "evaluate jugar.rules jugar.csv",
    "mine cestas.csv --taxonomy alimentos.rules",
    "recommend jugar.rules cielo=soleado",
    "reduce jugar.csv",
    "impute jugar.csv",
    "check jugar.rules --data jugar.csv",
    "diff jugar.rules loan.rules",
    "test jugar.rules jugar.test.yaml",
    "export jugar.rules --to sql --data jugar.csv",
    "import jugar.csv",
    "plot tree jugar.rules",
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RULESETS, tmp_path / "work"))


def files_of(command):
    return [word for word in command.split() if Path(word).is_file()]


@pytest.mark.parametrize("command", COMMANDS)
def test_no_input_is_overwritten(cli, command):
    for name in files_of(command):
        status, _, err = cli(*command.split(), "-o", f"./{name}")
        assert status == 2
        assert name in err
        assert Path(name).read_bytes() == (RULESETS / name).read_bytes()


@pytest.mark.parametrize("command", COMMANDS)
def test_a_missing_file_a_folder_and_an_empty_file_are_named(cli, command):
    for name in files_of(command):
        Path(f"folder-{name}").mkdir()
        Path(f"empty-{name}").touch()
        # An empty rule file is an empty ruleset.
        for bad in (f"missing-{name}", f"folder-{name}", *[f"empty-{name}"] * (not name.endswith(".rules"))):
            status, out, err = cli(*command.replace(name, bad).split())
            assert (status, out) == (2, "")
            assert err.startswith(f"error: {bad}: ")


@pytest.mark.parametrize("command", [command for command in COMMANDS if ".csv" in command])
def test_rules_are_not_read_as_data(cli, command):
    words = ["loan.rules" if word.endswith(".csv") else word for word in command.split()]
    status, _, err = cli(*words)
    assert status == 2
    assert "loan.rules: a .rules file holds rules, not data" in err


def test_included_rules_are_not_overwritten(cli):
    Path("all.rules").write_text('INCLUIR "jugar.rules"\n')
    status, _, err = cli("check", "all.rules", "-o", "jugar.rules")
    assert status == 2
    assert "already uses jugar.rules" in err


def test_another_name_of_an_input_is_not_overwritten(cli):
    Path("other.csv").hardlink_to("jugar.csv")
    assert "already uses other.csv" in cli("impute", "jugar.csv", "-o", "other.csv")[2]


@pytest.mark.parametrize("command", ["impute d.csv", "reduce d.csv --algorithm enn --folds 0"])
def test_a_copy_of_a_csv_file_in_json_has_numbers(cli, command):
    Path("d.csv").write_text("cp;peso;clase\n" + "08001;2,5;a\n" * 5 + "08001;;a\n")
    records = json.loads(cli(*command.split(), "--format", "json")[1])
    assert records[0] == {"cp": "08001", "peso": 2.5, "clase": "a"}
