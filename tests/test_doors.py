"""A value reads the same through every door, and no row's cell changes another row's decision."""

import csv
import io
import json
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.testclient import TestClient

from ruleengine import Engine, RuleError, parse
from ruleengine.batch.file import RunOptions, decide_file
from ruleengine.cli.options import parse_facts
from ruleengine.data.cells import cell_text
from ruleengine.data.number_columns import read_numbers
from ruleengine.data.numbers import number_digits
from ruleengine.data.options import ReadOptions
from ruleengine.data.read import open_reader, row_of
from ruleengine.data.source import Upload
from ruleengine.serve.app import create_app

RULES = {
    "number": "SIEMPRE r = a * 1 + b * 0",
    "indicator": "SI a > 0.5 AND b <= 1 ENTONCES r es alto POR DEFECTO r es bajo",
    "date": "ATRIBUTO a: fecha SIEMPRE r = a + 1",
    "text": 'SI a EN ("08001", "100", NA) ENTONCES r = [a] POR DEFECTO r es otro',
    "boolean": "SI a ENTONCES r es dentro POR DEFECTO r es fuera",
    "open equality": "IF a = [b] THEN r is same DEFAULT r is other",
    "open order": "IF a < b THEN r is less DEFAULT r is more",
    "open copy": "ALWAYS r = [a]",
}
ENGINES = {name: Engine(parse(text)) for name, text in RULES.items()}
# None of these needs a file's decimal mark or order of dates.
TEXTS = [
    *(
        "100",
        "100.00",
        "100.0",
        " 7 ",
        "-0.5",
        "−3",
        "2,5",
        "1e3",
        "3,95%",
        "15 %",
        "1.250,50 €",
        "$1,250.50",
    ),
    *("0", "1", "08001", "8001", "9007199254740993", "+34600123456", "inf", "1e999", "45322", "1.1.45"),
    *("2024-01-31", "31/01/2024", "2024-01-31T10:30:00", "31 de enero de 2024", "2024-02-30"),
    *("true", "FALSO", "sí", "N", "pending", "Ávila", "AVILA", "NA", "N/A", "..", "?", "-", "#DIV/0!", ""),
]
REAL = [None, 100, 0, 1, 8001, 1.125, 2.5, -0.5]
text_rows = st.lists(st.tuples(*[st.sampled_from(TEXTS)] * 2), min_size=1, max_size=5)
mixed_rows = st.lists(
    st.tuples(*[st.sampled_from(TEXTS) | st.sampled_from(REAL)] * 2), min_size=1, max_size=5
)


def outcome(decide):
    try:
        return cell_text(decide().conclusions.get("r"))
    except RuleError:
        return "refused"


def outcomes(table):
    pairs = zip(list(table["r"]), list(table["_error"]), strict=True)
    return ["refused" if isinstance(error, str) else "" if pd.isna(r) else cell_text(r) for r, error in pairs]


def records(rows):
    return [{"k": f"k{number}", "a": a, "b": b} for number, (a, b) in enumerate(rows)]


def delimited(rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(
        [("k", "a", "b"), *(row.values() for row in records(rows))]
    )
    return text.getvalue().encode()


def workbook(rows):
    from xlsxwriter import Workbook

    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for number, cells in enumerate([("k", "a", "b"), *(row.values() for row in records(rows))]):
            sheet.write_row(number, 0, cells)
    return file.getvalue()


def parquet(rows):
    file = io.BytesIO()
    pl.DataFrame(records(rows)).write_parquet(file)
    return file.getvalue()


def assert_file_agrees(engine, file, expected):
    with decide_file(engine, file, ReadOptions(), RunOptions(set_aside=True)) as decided:
        found = {row["k"]: row["r"] for part in decided.results("csv") for row in part.iter_rows(named=True)}
    keys = [f"k{number}" for number in range(len(expected))]
    assert [cell_text(found.get(key, "refused")) for key in keys] == expected, file.name
    # As `explain --row` reads it.
    assert (
        outcome(lambda: engine.run(row_of(open_reader(file, kinds=engine.column_kinds), 1))) == expected[0]
    ), file.name


@pytest.mark.parametrize("name", RULES)
@settings(max_examples=12)
@given(rows=text_rows)
def test_text_reads_as_it_does_in_a_lone_record(name, rows):
    engine, facts = ENGINES[name], records(rows)
    expected = [outcome(lambda: engine.run(each)) for each in facts]  # noqa: B023
    typed = [
        parse_facts([f"a={a}", f"b={b}"], None, engine.column_kinds, engine.rules.language) for a, b in rows
    ]
    assert [outcome(lambda: engine.run(each)) for each in typed] == expected  # noqa: B023
    assert outcomes(engine.run_table(pl.DataFrame(facts), on_error="mark")) == expected
    assert outcomes(engine.run_table(pd.DataFrame(facts), on_error="mark")) == expected
    assert outcomes(engine.run_table(pa.Table.from_pylist(facts), on_error="mark").to_pydict()) == expected
    files = {"d.csv": delimited(rows, ","), "d.tsv": delimited(rows, "\t"), "d.parquet": parquet(rows)}
    for file_name, data in files.items():
        assert_file_agrees(engine, Upload(file_name, data), expected)


@pytest.mark.parametrize("name", RULES)
@settings(max_examples=12)
@given(rows=mixed_rows)
def test_cells_of_mixed_types_read_as_they_do_in_a_lone_record(name, rows):
    engine, facts = ENGINES[name], records(rows)
    expected = [outcome(lambda: engine.run(each)) for each in facts]  # noqa: B023
    assert outcomes(engine.run_table(facts, on_error="mark")) == expected
    assert outcomes(engine.run_table(pd.DataFrame(facts, dtype=object), on_error="mark")) == expected
    lines = [json.dumps(each) for each in facts]
    files = {
        "d.json": json.dumps(facts).encode(),
        "d.jsonl": "\n".join(lines).encode(),
        "d.yaml": "".join(f"- {line}\n" for line in lines).encode(),
        "d.xlsx": workbook(rows),
    }
    for file_name, data in files.items():
        assert_file_agrees(engine, Upload(file_name, data), expected)


@pytest.mark.parametrize("name", ["number", "date", "open copy"])
def test_the_service_reads_as_a_lone_record_does(name, tmp_path):
    (tmp_path / "r.rules").write_text(RULES[name], "utf-8")
    client = TestClient(create_app(tmp_path / "r.rules", hosts=None))
    for value in [*TEXTS, *REAL, "1.500", "1,500", "01/02/2024"]:
        facts = {"a": value, "b": 1}
        answer = client.post("/run", json=facts).json()
        found = cell_text(answer["conclusions"].get("r")) if "conclusions" in answer else "refused"
        assert found == outcome(lambda: ENGINES[name].run(facts)), value  # noqa: B023


@settings(max_examples=150)
@given(st.lists(st.text("0123456789.,-+e% €$'−１", max_size=9) | st.sampled_from(TEXTS), max_size=20))
def test_a_column_of_numbers_reads_as_its_cells_do(texts):
    texts = [text for text in texts if text != "inf"]
    for mark in ".,":
        digits = [number_digits(text, mark) for text in texts]
        column = read_numbers(pl.Series(texts, dtype=pl.String), mark.__str__)
        assert column.to_list() == [each and float(each) for each in digits]


@pytest.mark.parametrize(
    ("rules", "given", "expected"),
    [
        ("SIEMPRE r = a * 100", "3,95%", 3.95),
        ("SIEMPRE r = a * 1", "1.250,50 €", 1250.5),
        ("ALWAYS r = a * 1", "1.500", 1.5),
        ("SIEMPRE r = a * 1", "..", None),
        ("SIEMPRE r = año(a)", "15/03/45", 1945),
        ("IF a <= 0.1 THEN r", np.float32(0.1), True),
        ('SI a es "28004" ENTONCES r', "28004.0", True),
        ('SI a es "?" ENTONCES r', "?", True),
        ("STRATEGY all FOR a IF a is vip THEN r", ["new", "vip"], True),
        ("STRATEGY all FOR a IF a is vip THEN r", ["novip"], None),
    ],
)
def test_worked_values(rules, given, expected):
    engine = Engine(parse(rules))
    assert engine.run({"a": given}).conclusions.get("r") == expected
    assert engine.run_table({"a": [given]})["r"][0] == expected


def test_a_column_of_short_floats_holds_the_decimals_that_they_stand_for():
    engine, column = Engine(parse("ALWAYS r = a * 1")), np.array([0.1, 16.3, 3], np.float32)
    for frame in (pl.DataFrame({"a": column}), pd.DataFrame({"a": column}), pa.table({"a": column})):
        assert np.array(engine.run_table(frame)["r"]).tolist() == [0.1, 16.3, 3]


@pytest.mark.parametrize(
    ("rules", "given", "words"),
    [
        ("SI a > 1000 ENTONCES r", "1.500", "could be 1.5 or 1500"),
        ('SI a es "08001" ENTONCES r', "8001", 'did you mean "08001"'),
        ('SI a es "08001" ENTONCES r', 8001, 'did you mean "08001"'),
        ('IF a CONTAINS "vip" THEN r', ["vip"], "STRATEGY all FOR a"),
    ],
)
def test_a_refusal_is_the_same_through_every_door(rules, given, words, cli, tmp_path):
    (tmp_path / "r.rules").write_text(rules, "utf-8")
    (tmp_path / "d.json").write_text(json.dumps([{"a": given}]))
    for verb in ("run", "explain"):
        assert words in cli(verb, tmp_path / "r.rules", tmp_path / "d.json")[2]
        assert isinstance(given, list) or words in cli(verb, tmp_path / "r.rules", f"a={given}")[2]
    engine = Engine(parse(rules))
    with pytest.raises(RuleError, match=words):
        engine.run({"a": given})
    assert words in engine.run_table({"a": [given]}, on_error="mark")["_error"][0]


def test_a_stray_list_or_fraction_changes_no_other_row():
    rows = [(9007199254740993, 1), (1.5, ["x"])]
    engine = Engine(parse('IF a is "9007199254740993" AND b > 0 THEN r is found'))
    assert_file_agrees(engine, Upload("d.json", json.dumps(records(rows)).encode()), ["found", "refused"])


def test_rows_of_several_kinds_keep_their_order_and_their_types():
    engine = Engine(parse("IF a = [b] THEN same ALWAYS r = [a]"))
    frame = pd.DataFrame({"a": ["1.0", "x", date(2024, 1, 31), 2], "b": [1, "y", "31/01/2024", 3]})
    assert engine.run_table(frame)["r"].tolist() == [1, "x", date(2024, 1, 31), 2]
    assert engine.run_table(frame, details=True)["_fired"].map(len).tolist() == [2, 1, 2, 1]
    inspection = engine.inspect_table(frame)
    assert inspection.fired(0).tolist() == inspection.held(0).tolist() == [True, False, True, False]
    assert inspection.values("r").to_list() == ["1", "x", "2024-01-31", "2"]
