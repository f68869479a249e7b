from pathlib import Path

import pytest

from ruleengine import parse
from ruleengine.data.source import Upload
from ruleengine.policy.gate import is_cut_short, objections

SEGURO = (Path(__file__).parents[2] / "rulesets" / "seguro.rules").read_bytes()
GOOD = "SI edad < 27 ENTONCES riesgo es alto\nSI partes > 2 ENTONCES riesgo es alto\nPOR DEFECTO riesgo es bajo\n"
CASES = [Upload("p.test.csv", b"edad,partes,riesgo\n40,0,bajo\n")]


def test_failing_cases_and_new_typos_are_objections():
    assert objections(parse(GOOD), CASES, parse(GOOD)) == []
    (failure,) = objections(parse(GOOD.replace("27", "270")), CASES, parse(GOOD))
    assert "riesgo: expected bajo, got alto" in failure.message
    slipped = GOOD + "SI partes > 9 ENTONCES riesgo es atlo\n"
    (typo,) = objections(parse(slipped), CASES, parse(GOOD))
    assert (typo.place.line, "did you mean alto?" in typo.hint) == (4, True)
    assert objections(parse(f"SI edad > 90 ENTONCES riesgo es alto\n{slipped}"), CASES, parse(slipped)) == []


def test_cases_that_cannot_be_read_are_an_objection():
    assert objections(parse(GOOD), [Upload("p.test.yaml", b"- given: {")])


def test_a_file_cut_anywhere_is_known():
    assert all(is_cut_short(SEGURO, SEGURO[:end]) for end in range(1, len(SEGURO.rstrip())))
    edited = SEGURO.replace(b"edad < 25", b"edad < 27")
    assert is_cut_short(SEGURO, edited[: len(edited) // 2])


@pytest.mark.parametrize(
    "edit",
    [
        GOOD.replace("SI partes > 2 ENTONCES riesgo es alto\n", ""),
        GOOD.replace("bajo", "bien"),
        GOOD.replace("27", "9"),
        GOOD.replace("POR DEFECTO riesgo es bajo", "# Ya no hay valor por defecto"),
        GOOD.rstrip(),
    ],
)
def test_an_ordinary_edit_is_not_taken_for_a_cut(edit):
    assert not is_cut_short(f"{GOOD}# Fin\n".encode(), edit.encode())
