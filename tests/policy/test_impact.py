import json
import random
from collections import Counter
from pathlib import Path

import openpyxl
import polars as pl
import pytest

from ruleengine import Engine, parse
from ruleengine.batch.decision_log import log_lines
from ruleengine.policy import impact

OLD = """
ATRIBUTO edad: entero ENTRE 18 Y 110
TERMINO joven: edad < 25
REGLA novel: SI edad es joven ENTONCES riesgo es alto
REGLA partes: SI partes > 2 ENTONCES riesgo es alto
REGLA resto: POR DEFECTO riesgo es bajo
REGLA base: SIEMPRE prima = 200 + valor * 0.01
REGLA recargo: SI riesgo es alto ENTONCES prima = prima * 1.5
REGLA rural: SI zona es rural ENTONCES prima = prima - 20
"""
EDITS = {
    "TERMINO joven": ("edad < 25", "edad < 30"),
    "partes": ("partes > 2", "partes > 3"),
    "rural": ("prima - 20", "prima - 25.1"),
}
CSV = "póliza;edad;partes;valor;zona\n007;27;0;1.000,50;urbana\n=P2;40;0;1000;rural\n<b>;40;0;1000;urbana\n"


def edited(*names):
    text = OLD
    for name in names:
        text = text.replace(*EDITS[name])
    return text


@pytest.fixture(scope="module")
def records():
    chance = random.Random(0)
    return [
        {
            "id": f"P{number}",
            "edad": chance.choice([None, *range(18, 40)]),
            "partes": chance.randrange(5),
            "valor": chance.randrange(1000, 50000),
            "zona": chance.choice(["rural", "urbana"]),
        }
        for number in range(400)
    ]


@pytest.fixture
def diff(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.rules").write_text(OLD, "utf-8")
    Path("b.rules").write_text(edited(*EDITS), "utf-8")
    Path("d.csv").write_text(CSV, "cp1252")
    return lambda *words: cli("diff", "a.rules", "b.rules", "--data", *words)


def section(found, kind, attribute):
    return next(each.table for each in found.sections if (each.kind, each.attribute) == (kind, attribute))


@pytest.mark.parametrize("cells", [5_000_000, 1000])
def test_the_figures_are_those_of_deciding_each_record(records, cells, monkeypatch):
    monkeypatch.setattr("ruleengine.data.document.CELLS_PER_CHUNK", cells)
    old, new = Engine(parse(OLD)), Engine(parse(edited(*EDITS)))
    found = impact(old, new, pl.DataFrame(records), key="id", by="zona")
    pairs = [(each, old.run(each).conclusions, new.run(each).conclusions) for each in records]
    assert found.cases()["id"].to_list() == [each["id"] for each, a, b in pairs if a != b]
    moves = [(b["prima"] - a["prima"], each) for each, a, b in pairs if "prima" in a and "prima" in b]
    figures = section(found, "change", "prima").row(0, named=True)
    assert (figures["up"], figures["down"]) == (sum(m > 0 for m, _ in moves), sum(m < 0 for m, _ in moves))
    assert figures["lost"] == sum("prima" in a and "prima" not in b for _, a, b in pairs) > 0
    assert figures["total"] == pytest.approx(sum(move for move, _ in moves), abs=0.01)
    assert figures["new sum"] == pytest.approx(sum(b.get("prima", 0) for _, _, b in pairs))
    by_zone = dict(section(found, "groups", "prima").select("group", "total").iter_rows())
    assert by_zone["rural"] == pytest.approx(
        sum(move for move, each in moves if each["zona"] == "rural"), abs=0.01
    )
    largest = sorted(moves, key=lambda move: -abs(move[0]))[:10]
    assert section(found, "movers", "prima")["key"].to_list() == [each["id"] for _, each in largest]
    classes = Counter((a.get("riesgo", "(undecided)"), b.get("riesgo", "(undecided)")) for _, a, b in pairs)
    for row in section(found, "crossed", "riesgo").iter_rows(named=True):
        before = row.pop("old")
        assert row == {title: classes[before, title[2:]] for title in row}


def test_an_edit_is_a_cause_where_making_it_and_undoing_it_change_the_result(records):
    old, new = Engine(parse(OLD)), Engine(parse(edited(*EDITS)))
    alone = {name: Engine(parse(edited(name))) for name in EDITS}
    undone = {name: Engine(parse(edited(*EDITS.keys() - {name}))) for name in EDITS}
    by_id = {each["id"]: each for each in records if each["edad"]}
    cases = impact(parse(OLD), new, pl.DataFrame(list(by_id.values())), key="id").cases()
    assert cases["cause"].n_unique() >= 5
    for key, cause in cases.select("id", "cause").iter_rows():
        before, after = (each.run(by_id[key]).conclusions for each in (old, new))
        needed = {name for name in EDITS if undone[name].run(by_id[key]).conclusions != after}
        assert set(cause.split("; ")) == {
            name for name in needed if alone[name].run(by_id[key]).conclusions != before
        }


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (
            "SI x > 9 ENTONCES c es a SI x > 5 ENTONCES c es b",
            "SI x > 9 ENTONCES c es a SI x > 4 ENTONCES c es b",
            "R2",
        ),
        ("SI x > 1 ENTONCES c es b", "SI x > 4 ENTONCES c es a Y d SI x > 1 ENTONCES c es b", "R1 (added)"),
        ("SI x > 4 ENTONCES c es a SI x > 1 ENTONCES c es b", "SI x > 1 ENTONCES c es b", "R1 (removed)"),
        (
            "SI x > 4 ENTONCES c es a SI x > 1 ENTONCES c es b",
            "SI x > 1 ENTONCES c es b SI x > 4 ENTONCES c es a",
            "R1; R2",
        ),
        (
            "ESTRATEGIA suma SIEMPRE p = 1 SI x > 6 ENTONCES p = 2",
            "ESTRATEGIA suma SIEMPRE p = 1 SI x > 3 ENTONCES p = 2",
            "R2",
        ),
        (
            "ESTRATEGIA voto SIEMPRE c es a CON peso = 3 SI x > 1 ENTONCES c es b SI x > 2 ENTONCES c es b",
            "ESTRATEGIA voto SIEMPRE c es a CON peso = 3 SI x > 1 ENTONCES c es b SI x > 2 ENTONCES c es b CON peso = 5",
            "R3",
        ),
        (
            "SI x > 1 ENTONCES c es b",
            "ATRIBUTO x: entero ENTRE 0 Y 3 SI x > 1 ENTONCES c es b",
            "(now refused)",
        ),
    ],
)
def test_the_cause_of_each_kind_of_edit(old, new, cause):
    assert impact(parse(old), parse(new), {"x": [0, 5]}).cases().select("_row", "cause").rows() == [
        (2, cause)
    ]


def test_a_given_value_that_stands_is_the_old_value():
    old, new = (parse(f"SI x > {limit} ENTONCES precio = precio * 1.1") for limit in (9, 1))
    cases = impact(old, new, {"x": [5], "precio": [100]}).cases()
    assert cases.select("precio_old", "precio_new", "precio_change").rows() == [(100, 110, 10)]


def test_every_format_holds_the_summary_and_the_cases(diff):
    for name in ("c.xlsx", "c.csv", "c.parquet", "c.html"):
        status, out, err = diff("d.csv", "--key", "poliza", "-o", name)
        assert (status, "Largest changes in prima" in out, "2 of 3 rows change" in err) == (1, True, True)
    expected = [
        ("007", 1, "bajo", "alto", 210.005, 315.0075, 105.0025, "TERMINO joven"),
        ("=P2", 2, "bajo", "bajo", 190, 184.9, -5.1, "rural"),
    ]
    book = openpyxl.load_workbook("c.xlsx")
    assert list(book["cases"].values)[1:] == pl.read_parquet("c.parquet").rows() == expected
    assert (book["summary"]["A1"].value, book["cases"]["A3"].data_type) == ("2 of 3 rows change", "s")
    assert "'=P2;2;bajo;bajo;190;184,9;-5,1;rural" in Path("c.csv").read_text("utf-8-sig")
    assert pl.read_parquet("c.summary.parquet").filter(section="change")["total"].item() == 99.9025
    assert "99,9025" in Path("c.summary.csv").read_text("utf-8-sig")
    Path("d.csv").write_text(CSV.replace("007", "<i>"), "utf-8")
    diff("d.csv", "--key", "póliza", "-o", "c.html")
    page = Path("c.html").read_text("utf-8")
    assert ("<i>" in page, page.count("&lt;i&gt;")) == (False, 2)


@pytest.mark.parametrize("name", ["c.xlsx", "c.csv", "c.parquet", "c.html", "c.json"])
@pytest.mark.parametrize("rows", [CSV, CSV.partition("\n")[0]])
def test_no_change_is_a_report_too(diff, name, rows):
    Path("b.rules").write_text(OLD, "utf-8")
    Path("d.csv").write_text(rows, "utf-8")
    assert (diff("d.csv", "-o", name)[0], Path(name).exists()) == (0, True)


def test_bad_rows_stop_it_or_are_set_aside_as_by_run(diff, cli):
    Path("d.csv").write_text(CSV + "P4;siete;0;1;rural\nP5;7;0;1;rural\nP6;26;0;1;rural\n", "utf-8")
    status, _, err = diff("d.csv")
    assert (status, "line 5" in err, "line 6" in err, "--rejects" in err) == (2, True, True, True)
    assert "3 of 4 rows change" in diff("d.csv", "--rejects", "diff.csv")[2]
    assert "4 rows, 0 left open" in cli("check", "a.rules", "--data", "d.csv", "--rejects", "check.csv")[2]
    cli("run", "a.rules", "d.csv", "--rejects", "run.csv")
    assert Path("diff.csv").read_bytes() == Path("check.csv").read_bytes() == Path("run.csv").read_bytes()


def test_a_file_that_holds_the_last_decisions_is_compared(diff, cli):
    cli("run", "a.rules", "d.csv", "-o", "decided.csv")
    report = json.loads(diff("decided.csv", "--format", "json")[1])
    assert report["changes"] == [{"attribute": "riesgo", "old": "bajo", "new": "alto", "rows": 1, "first": 1}]


def test_the_log_is_data(diff):
    answer = {"conclusions": {}, "ruleset": "0"}
    facts = [
        {"Póliza": "A", "Edad": 27, "partes": 0, "valor": 100},
        {"póliza": "B", "edad": "28", "partes": 0},
    ]
    Path("log.jsonl").write_bytes(
        log_lines([(facts[0], answer)]) + b'{"time":"20\n' + log_lines([(facts[1], answer)])
    )
    assert "2 of 2 rows change" in diff("log.jsonl", "--key", "póliza", "-o", "c.parquet")[2]
    assert pl.read_parquet("c.parquet").select("Póliza", "riesgo_new").rows() == [
        ("A", "alto"),
        ("B", "alto"),
    ]
    Path("b.rules").write_text(OLD + "SI vip ENTONCES regalo", "utf-8")
    assert "log.jsonl: the table has no column for vip" in diff("log.jsonl")[2]
