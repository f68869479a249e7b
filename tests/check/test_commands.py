"""`ruleengine check`, `diff` and `test`, as a user types them."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

RULESETS = Path(__file__).parents[2] / "rulesets"
RISK = "SI edad < 25 ENTONCES riesgo es alto\nPOR DEFECTO riesgo es bajo\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def to_file(name, text):
        Path(name).write_text(text, encoding="utf-8")
        return name

    return to_file


def test_check_gives_json_for_ci(cli, write):
    status, out, _ = cli(
        "check", write("a.rules", "SI alta > 2024-01-31 ENTONCES c es a"), "--format", "json"
    )
    (gap,) = json.loads(out)
    assert (status, gap["kind"], gap["example"]) == (1, "gap", {"alta": "2024-01-31"})
    assert gap["places"] == [{"file": "a.rules", "line": 1, "column": 1}]
    assert cli("check", write("b.rules", RISK), "--format", "json")[:2] == (0, "[]\n")


def test_an_empty_file_does_not_pass_for_a_sound_one(cli, write):
    assert cli("check", write("a.rules", ""))[0] == 2
    assert cli("check", write("b.rules", "ATRIBUTO x: entero"))[0] == 0


def test_an_example_can_be_pasted(cli, write):
    rules = write("a.rules", """SI "tipo de uso" no es "l'obra $x" ENTONCES c es a""")
    example = cli("check", rules)[1].partition("example: ")[2].splitlines()[0]
    assert shlex.split(example) == ["tipo de uso=l'obra $x"]


def test_a_long_report_is_cut_short(cli, write):
    rules = write("a.rules", "".join(f"SI x > {n + 1} Y x < {n} ENTONCES f\n" for n in range(30)))
    assert "and 20 more of kind impossible" in cli("check", rules)[1]
    assert cli("check", rules, "--all")[1].count("impossible") == 30


def test_rules_cannot_steer_the_terminal(cli, write):
    status, out, _ = cli("check", write("a.rules", 'REGLA "\\u001b[2J": SI x > 2 Y x < 1 ENTONCES f'))
    assert status == 1
    assert "\x1b" not in out


def test_check_counts_rows(cli, write):
    data = write("d.csv", "edad,id\n20,a\n30,b\n,c\n")
    status, out, _ = cli("check", write("a.rules", RISK), "--data", data, "--format", "json")
    report = json.loads(out)
    assert [(use["held"], use["fired"], use["lost"]) for use in report["rules"]] == [(1, 1, 0), (3, 1, 2)]
    assert (status, report["open"]) == (1, [{"attribute": "riesgo", "undecided": True, "rows": [3]}])


def test_check_names_a_bad_row(cli, write):
    rules = write("a.rules", "ATRIBUTO edad: entero ENTRE 18 Y 99\n" + RISK)
    status, _, err = cli("check", rules, "--data", write("d.csv", "edad\n20\n7\n"))
    assert status == 2
    assert "d.csv, line 3" in err


def test_diff_counts_rows(cli, write):
    old = write("a.rules", RISK)
    new = write("b.rules", "ATRIBUTO edad: entero ENTRE 18 Y 99\n" + RISK.replace("25", "30"))
    data = write("d.csv", "edad\n20\n26\n27\n40\n7\n")
    status, out, _ = cli("diff", old, new, "--data", data, "--format", "json")
    report = json.loads(out)
    assert (status, report["changed"]) == (1, 3)
    assert report["changes"][0] == {
        "attribute": "riesgo",
        "old": "bajo",
        "new": "alto",
        "rows": 2,
        "first": 2,
    }
    assert report["changes"][1]["attribute"] == "_error"
    assert cli("diff", old, old, "--data", data)[0] == cli("diff", old, old)[0] == 0


@pytest.mark.parametrize("cases", sorted(RULESETS.glob("*.test.yaml")), ids=lambda path: path.name)
def test_our_cases_pass_and_fire_every_rule(cli, cases):
    status, out, err = cli("test", str(cases).replace(".test.yaml", ".rules"))
    assert (status, out) == (0, "")
    assert "every rule fired" in err


@pytest.mark.parametrize("name", ["seguro", "loan", "animales"])
def test_generated_cases_pass_and_fire_every_rule(cli, write, name):
    rules = shutil.copy(RULESETS / f"{name}.rules", ".")
    assert cli("test", rules, "--generate")[0] == 0
    status, _, err = cli("test", rules)
    assert status == 0
    assert "every rule fired" in err
    assert cli("test", rules, "--generate")[0] == 2


@pytest.mark.parametrize("edit", ["edad <= 25", "edad < 24", "edad < 26"])
def test_generated_cases_catch_a_moved_threshold(cli, write, edit):
    cli("test", write("a.rules", RISK), "--generate")
    assert {24, 25} <= {case["given"]["edad"] for case in yaml.safe_load(Path("a.test.yaml").read_text())}
    assert cli("test", write("a.rules", RISK.replace("edad < 25", edit)))[0] == 1


def test_generated_text_reads_back_the_same(cli, write):
    rules = write("a.rules", 'SI t es "null" ENTONCES c es "010" SI t es "a: b" ENTONCES c es no')
    cli("test", rules, "--generate")
    assert cli("test", rules)[0] == 0


@pytest.mark.parametrize(
    ("case", "fault"),
    [
        ("expected: {riesgo: bajo}", "riesgo: expected bajo, got alto"),
        ("expected: {riesgo: null}", "expected nothing, got alto"),
        ("expected: {reisgo: alto}", "did you mean riesgo"),
        ("fired: R2", "expected R2 to fire"),
        ("not fired: [r1]", "expected R1 not to fire"),
        ("fired: [R9]", "there is no rule R9"),
        ("undecided: riesgo", "expected undecided"),
        ("error: edad", "there was none"),
    ],
)
def test_failures(cli, write, case, fault):
    write("a.test.yaml", f"- given: {{edad: 20}}\n  {case}\n")
    status, out, err = cli("test", write("a.rules", RISK))
    assert status == 1
    assert fault in out
    assert "no case fired R2" in err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no test case"),
        ("- given: {edad: 20}", "expects nothing"),
        ("- {given: {edad: 20}, expectd: {riesgo: alto}}", "did you mean expected"),
        ("- {given: 20, expected: {riesgo: alto}}", "must map"),
        ("- [", "not valid YAML"),
        ("- hola", "not a test case"),
    ],
)
def test_bad_case_files(cli, write, text, message):
    write("a.test.yaml", text)
    status, _, err = cli("test", write("a.rules", RISK))
    assert status == 2
    assert message in err


DUE = "SI alta > 2024-01-15 ENTONCES vence = alta + 1 Y cuota = base * 2\nOPCIONAL vence, cuota"


@pytest.mark.parametrize(
    ("given", "expected", "options"),
    [
        ("alta: 31/01/2024", "vence: 01/02/2024", ()),
        ("alta: 1/31/2024", "vence: 02/01/2024", ()),
        ("alta: 31 de enero de 2024", "vence: 2024-02-01", ()),
        ("alta: 01/02/2024", "vence: 2024-02-02", ("--date-format", "dd/mm/yyyy")),
        ("alta: 2024-02-01, base: '1.250,50 €'", "cuota: 2501", ()),
        ("alta: 2024-02-01, base: 1.125", "cuota: '2,25'", ()),
        ("alta: 2024-02-01, base: 20.200", "cuota: 40400", ("--decimal", ",")),
    ],
)
def test_cases_are_typed_as_data_files_are(cli, write, given, expected, options):
    write("a.test.yaml", f"- {{given: {{{given}}}, expected: {{{expected}}}}}")
    assert cli("test", write("a.rules", DUE), *options)[:2] == (0, "")


@pytest.mark.parametrize(
    ("given", "option"), [("alta: 01/02/2024", "--date-format"), ("base: 20.200", "--decimal")]
)
def test_a_case_that_reads_two_ways_fails(cli, write, given, option):
    write("a.test.yaml", f"- {{given: {{{given}}}, not_fired: R1}}")
    status, out, _ = cli("test", write("a.rules", DUE))
    assert status == 1
    assert option in out


def test_the_solvers_are_loaded_only_when_needed():
    code = "import sys, ruleengine.check; sys.exit('z3' in sys.modules or 'pycryptosat' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_gap_that_follows_from_another_points_at_its_cause(cli, write):
    out = cli("check", write("a.rules", "SI peso > 1 ENTONCES base = 5\nSIEMPRE total = base * 2"))[1]
    assert "hint: see that base gets a value" in out.partition("no conclusion for total")[2]


def test_probabilities_count_unless_they_are_ignored(cli, write):
    text = "IF x > 2 THEN z IS a WITH confidence = 0.9\nIF x > 1 THEN z IS a\nDEFAULT z IS b\n"
    old, new = write("a.rules", text), write("b.rules", text)
    assert cli("fmt", new, "--simplify")[0] == cli("diff", old, new)[0] == 0
    assert cli("fmt", new, "--simplify", "--ignore-probabilities")[0] == 0
    status, out, _ = cli("diff", old, new)
    assert (status, out.splitlines()[0]) == (1, "changed: P(z=a) 0.9 → 1")
    assert cli("diff", old, new, "--ignore-probabilities")[0] == 0
