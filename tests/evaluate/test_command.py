import json
from pathlib import Path

import pytest

RULESETS = Path(__file__).parents[2] / "rulesets"
PLAY = (RULESETS / "jugar.rules", RULESETS / "jugar.csv")


@pytest.fixture
def prices(tmp_path):
    (tmp_path / "p.rules").write_text(
        'SI cp es "08001" ENTONCES precio = 2 * metros POR DEFECTO precio = 1.5'
    )
    (tmp_path / "p.csv").write_bytes(
        "Precio;cp;Metros\r\n1.000,5;08001;500\r\n2,5;8002;1\r\n".encode("utf-16")
    )
    return tmp_path / "p.rules", tmp_path / "p.csv"


def test_the_report_is_text_json_or_a_table_of_rules(cli, tmp_path):
    assert cli("evaluate", *PLAY)[1].startswith("jugar: 14 rows, 14 right, 0 undecided")
    assert json.loads(cli("evaluate", *PLAY, "--format", "json")[1])["confusion"] == [[5, 0, 0], [0, 9, 0]]
    assert cli("evaluate", *PLAY, "-o", tmp_path / "r.csv")[0] == 0
    assert (tmp_path / "r.csv").read_text("utf-8-sig").splitlines()[1].startswith("bochorno,jugar es no,3,3,")


def test_a_spanish_spreadsheet_is_read_by_the_kinds_of_the_rules(cli, prices):
    assert json.loads(cli("evaluate", *prices, "--format", "json")[1])["mae"] == 0.75


def test_a_bad_row_is_named_by_its_line(cli, tmp_path):
    (tmp_path / "d.csv").write_text(PLAY[1].read_text("utf-8").replace("nublado", "nevado", 1), "utf-8")
    status, _, err = cli("evaluate", PLAY[0], tmp_path / "d.csv")
    assert status == 2 and "d.csv, line 4" in err


def test_learners_are_compared_side_by_side(cli):
    words = ("evaluate", PLAY[1], "--algorithm", "oner,id3", "--folds", 7, "--format", "json")
    assert [row["learner"] for row in json.loads(cli(*words)[1])] == ["oner", "id3"]
    only_wind = json.loads(cli(*words, "--ignore", "ambiente,Humedad,temperatura")[1])
    assert only_wind[1]["rules"] <= 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((PLAY[0],), "no table"),
        ((*PLAY, "--folds", 3), "--folds is for comparing"),
        ((PLAY[1], "--conclusion", "x"), "--conclusion is for scoring"),
        ((*PLAY, "--target", "jugr"), "did you mean jugar"),
    ],
)
def test_mistakes_are_named(cli, words, message):
    status, _, err = cli("evaluate", *words)
    assert status == 2 and message in err


def test_the_result_cannot_replace_the_data(cli, prices):
    before = prices[1].read_bytes()
    assert cli("evaluate", *prices, "-o", prices[1])[0] == 2
    assert prices[1].read_bytes() == before
