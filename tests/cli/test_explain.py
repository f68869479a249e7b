import json
from pathlib import Path

import pytest

RULESETS = Path(__file__).parents[2] / "rulesets"
PLAY = RULESETS / "jugar.rules", RULESETS / "jugar.csv"


def test_a_row_of_a_file(cli):
    status, out, _ = cli("explain", *PLAY, "--row", 6, "--lang", "en")
    assert status == 0
    assert out.startswith("By rule “temporal”, jugar is no because ambiente is lluvioso and viento is true.")


def test_facts_and_why_not_as_json(cli):
    _, out, _ = cli("explain", PLAY[0], "ambiente=nublado", "--why-not", "jugar=no", "--format", "json")
    assert [line["rule"] for line in json.loads(out)["lines"] if line.get("event") == "failed"] == [
        "bochorno",
        "temporal",
    ]


def test_how_to_leaves_fixed_inputs_alone(cli):
    _, out, _ = cli("explain", *PLAY, "--row", 1, "--how-to", "jugar=sí", "--fixed", "ambiente")
    assert out == "Para obtener jugar = sí basta con:\n  Cambiar humedad de alta a normal.\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((), "--row"),
        (("--row", 15), "1 to 14"),
        (("--row", 1, "--why", "jugr"), "did you mean jugar"),
        (("--row", 1, "--why-not", "ambiente=soleado"), "it is an input"),
        (("--row", 1, "--why", "jugar", "--trace"), "one question"),
        (("--row", 1, "--how-to", "jugar<=3"), "jugar<=3 is a comparison"),
        (("--row", 1, "--why-not", "jugar>3"), "jugar>3 is a comparison"),
    ],
)
def test_a_bad_question_gets_a_clear_error(cli, words, message):
    status, out, err = cli("explain", *PLAY, *words)
    assert (status, out) == (2, "")
    assert message in err


@pytest.mark.parametrize(
    ("goal", "told"),
    [
        (["COMISION=0.15"], "comisión = 0,15"),
        (["comisión=0,150", "--decimal", ","], "comisión = 0,15"),
        (["vence=01/02/2024", "--date-format", "dd/mm/yyyy"], "vence = 2024-02-01"),
    ],
)
def test_a_goal_is_read_as_facts_are_and_told_in_the_rules_words(cli, tmp_path, goal, told):
    rules = tmp_path / "r.rules"
    rules.write_text("SI ventas > 9 ENTONCES comisión = 0.15 Y vence = 2024-02-01", encoding="utf-8")
    _, out, _ = cli("explain", rules, "ventas=1", "--how-to", *goal)
    assert out == f"Para obtener {told} basta con:\n  Cambiar ventas de 1 a 10.\n"


def test_a_file_and_a_record_get_the_same_reasons(cli, tmp_path):
    rules, data = tmp_path / "a.rules", tmp_path / "a.csv"
    rules.write_text(
        'IF age < 18 THEN refuse BECAUSE "Under age" IF debt > 5 AND age < 70 THEN refer ALWAYS fee = 1',
        "utf-8",
    )
    data.write_text("age,debt\n17,9\n40,9\n40,0\n", "utf-8")
    expected = [["Under age", "debt > 5 AND age < 70"], ["debt > 5 AND age < 70"], []]
    lines = cli("run", rules, data, "--reasons", "--format", "jsonl")[1].splitlines()
    assert [json.loads(line)["_reasons"] for line in lines] == expected
    one = cli("run", rules, "age=17", "debt=9", "--reasons", "--format", "jsonl")[1]
    assert json.loads(one)["_reasons"] == expected[0]
