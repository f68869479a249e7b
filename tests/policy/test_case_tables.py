from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pytest

RULESETS = Path(__file__).parents[2] / "rulesets"
POLICY = """
ATRIBUTO edad: entero ENTRE 18 Y 110
ESTRATEGIA todas PARA avisos
SI edad < 25 ENTONCES riesgo es alto Y prima = valor * 1.5 Y avisos es joven Y avisos es novel Y revisar
POR DEFECTO riesgo es bajo
"""


@pytest.fixture
def run(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("p.rules").write_text(POLICY, "utf-8")

    def call(table, *words):
        Path("p.test.csv").write_text(table, "cp1252")
        return cli("test", "p.rules", *words)

    return call


def test_a_table_as_spanish_excel_saves_it(run):
    status, _, err = run(
        "caso;Edad;valor;Riesgo;prima;avisos;revisar;_error\n"
        'límite;24;1.000,50 €;Alto;1.500,75;"novel; joven";sí;\n'
        "miles;20;1.000;alto;1.500;*;*;\n"
        "mayor;25;10;bajo;;;no;\n"
        "niño;7;10;;;;;between 18 and 110\n"
        "letras;siete;10;;;;;not a number\n"
    )
    assert (status, "5 passed" in err) == (0, True)


def test_failures_name_their_row_and_reach_junit(run):
    table = "caso,edad,valor,riesgo,prima\na<b\x01,22,10,bajo,15\nb,30,1,bajo,\nc,22,2,alto,\n"
    status, out, _ = run(table, "--junit", "report.xml")
    assert status == 1
    assert "failed: c (line 4)\n  prima: expected nothing, got 3" in out
    (suite,) = ElementTree.parse("report.xml").getroot()
    assert (suite.get("tests"), suite.get("failures")) == ("3", "2")
    assert [len(case) for case in suite] == [1, 0, 1]
    assert suite[0][0].get("message") == "riesgo: expected bajo, got alto"
    assert run(table, "--format", "junit")[1] == Path("report.xml").read_text("utf-8")


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("edad,valor,riesgo,primas\n22,1,alto,9\n", "did you mean prima?"),
        ("edda,valor,riesgo\n22,1,alto\n", "edda"),
        ("edad,valor\n22,1\n", "no column holds expected values"),
        ("edad,valor,riesgo\n22,1,*\n", "expects nothing"),
        ("edad,valor,riesgo\n", "no test case"),
    ],
)
def test_a_table_that_would_test_less_than_it_seems_to_is_refused(run, table, words):
    status, _, err = run(table)
    assert (status, words in err) == (2, True)


def test_an_observed_attribute_is_given_and_expected_apart(run):
    Path("p.rules").write_text("SI vip ENTONCES precio = precio * 0.9")
    assert run("vip,precio,precio_esperado\nsí,100,90\n")[0] == 0
    assert run("vip,precio_given,precio\nsí,100,91\n")[0] == 1


@pytest.mark.parametrize("name", ["seguro", "loan"])
def test_a_result_of_run_is_a_table_of_cases(cli, tmp_path, name):
    rules, book = RULESETS / f"{name}.rules", tmp_path / "cases.xlsx"
    cli("run", rules, RULESETS / f"{name}.csv", "--details", "-o", book)
    assert cli("test", rules, book)[0] == 0
    workbook = openpyxl.load_workbook(book)
    workbook.active.cell(2, workbook.active.max_column - 2).value = 12345
    workbook.save(book)
    assert ", 1 failed" in cli("test", rules, book)[2]


def test_a_case_can_expect_something_of_each_item(run, cli):
    Path("p.rules").write_text(
        "CADA línea EN líneas SIEMPRE línea.importe = línea.n * 1.5 SI línea.n > 5 ENTONCES línea.grande",
        "utf-8",
    )
    expectations = [
        "[{importe: 3, grande: no}, {Importe: 9.0, grande: sí}]",
        "[{}, {importe: 8}]",
        "[{importe: 3}]",
        "[{importes: 3}, {}]",
    ]
    cases = "".join(
        f"- {{given: {{líneas: [{{n: 2}}, {{n: 6}}]}}, expected: {{líneas: {each}}}}}\n"
        for each in expectations
    )
    Path("p.test.yaml").write_text(cases, "utf-8")
    _, out, err = cli("test", "p.rules")
    assert "1 passed, 3 failed" in err
    for words in (
        "líneas[2].importe: expected 8, got 9",
        "the number of items is 2",
        "did you mean importe?",
    ):
        assert words in out
