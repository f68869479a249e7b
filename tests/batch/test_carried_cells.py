"""Worked cases of what a result keeps of its input. `test_passthrough` tries every pair of formats."""

import gc
import gzip
import io
import json
import os
import re
import signal
import subprocess
import sys
import time as clock
import zipfile
from datetime import UTC, date, datetime, time, timedelta, timezone
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from ruleengine.batch.decided_table import DecidedTable
from ruleengine.data import source
from ruleengine.data.formats.parquet import READS_FAR_DAYS
from tests.data.files import read, workbook

RULES = "IF age < 25 THEN risk is high\nDEFAULT risk is low"


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(name, content, *words, rules=RULES):
        Path("r.rules").write_text(rules, encoding="utf-8")
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return cli("run", "r.rules", name, *words)

    return call


@pytest.fixture
def records(run):
    def call(name, content, **options):
        status, out, err = run(name, content, "--format", "json", **options)
        assert status == 0, err
        return json.loads(out)

    return call


def sheet_of(rows, title="Turnos", merges=(), epoch=None):
    """A cell may be a value and its number format."""
    book = openpyxl.Workbook()
    sheet, book.epoch = book.active, epoch or book.epoch
    sheet.title = title
    for row, cells in enumerate(rows, 1):
        for column, cell in enumerate(cells, 1):
            value, format = cell if isinstance(cell, tuple) else (cell, None)
            own = sheet.cell(row, column, value)
            own.number_format = format or own.number_format
    for merge in merges:
        sheet.merge_cells(merge)
    book.save(file := io.BytesIO())
    return file.getvalue()


def parquet_of(table, **options):
    pq.write_table(table, file := io.BytesIO(), **options)
    return file.getvalue()


def test_text_becomes_a_number_only_if_the_number_spells_it_back(run):
    text = "age,phone,version,lot,long,n,x,y\n22,+346,1.10,12E3,-12345678901234567,7,2,2.0\n40,+347,1.1,15E2,1,-8,2.5,2.5\n"
    assert run("d.csv", text, "--format", "jsonl")[1].splitlines() == [
        '{"age":22,"phone":"+346","version":"1.10","lot":"12E3","long":"-12345678901234567","n":7,"x":2,"y":2.0,"risk":"high"}',
        '{"age":40,"phone":"+347","version":"1.1","lot":"15E2","long":"1","n":-8,"x":2.5,"y":2.5,"risk":"low"}',
    ]


@pytest.mark.parametrize(
    "fields",
    [
        ['"a":{"b":[1,"x",null]}', '"a":[]'],
        ['"a":9007199254740993', '"a":0.5'],
        ['"a":0.12345678901234567890', '"a":0.5'],
        ['"a":1', '"a":2.5'],
        ['"a":1', '"a":2.0'],
        ['"a":1,"b":1.0', '"a":2.5,"b":2.5'],
        ['"a":1', '"a":"1"'],
        ['"a":true', '"a":1'],
        ['"a":1', '"b":"x"'],
        ['"a":null', '"b":"x"', '"a":1'],
    ],
)
@pytest.mark.parametrize("repeats", [1, 2500], ids=["at once", "after many records"])
def test_json_lines_keep_their_fields(run, fields, repeats):
    fields = [fields[0]] * repeats + fields[1:]
    out = run("d.jsonl", "".join(f'{{"age":22,{each}}}\n' for each in fields), "--format", "jsonl")[1]
    assert out.splitlines() == [f'{{"age":22,{each},"risk":"high"}}' for each in fields]


def test_nested_json_becomes_nested_parquet(run):
    given = [
        {"age": 22, "lines": [{"sku": "a", "n": 1}], "to": {"zip": "08001"}},
        {"age": 40, "lines": [], "to": None},
    ]
    run("d.json", json.dumps(given), "-o", "out.parquet")
    assert pq.read_table("out.parquet").drop("risk").to_pylist() == given


def test_yaml_scalars_stay_as_they_were_typed(run):
    text = "- age: 22\n  a: no\n  b: 010\n  c: '08001'\n  d: 1.10\n  e: 2024-01-31\n"
    run("d.yaml", text, "-o", "out.yaml")
    assert Path("out.yaml").read_text() == text + "  risk: high\n"


@pytest.mark.parametrize("count", [0, 1, 2])
@pytest.mark.parametrize("key", ["items", "data"])
@pytest.mark.parametrize(("name", "dump"), [("d.json", json.dumps), ("d.yaml", yaml.safe_dump)])
def test_an_object_with_an_input_is_one_record(records, name, dump, key, count):
    order = {"order": "A-1", "age": 22, key: [{"age": 50}] * count}
    assert records(name, dump(order)) == [order | {"risk": "high"}]


def test_an_object_with_no_input_beside_its_list_is_a_wrapper(run):
    rules = f"ATTRIBUTE age: integer REQUIRED\n{RULES}"
    _, out, err = run("d.json", '{"page": 1, "rows": [{"age": 50}]}', rules=rules)
    assert (out, "left out: page" in err) == ("age,risk\n50,low\n", True)


@pytest.mark.parametrize("epoch", [None, CALENDAR_MAC_1904])
def test_a_sheet_keeps_each_cell_and_its_name(run, records, epoch):
    rows = [
        ["age", "start", "worked", "zip", "mixed", "when", "rate"],
        [
            (22, "0.00"),
            time(10, 30),
            timedelta(hours=30),
            "28004",
            (1.125, '#,##0.00 "€"'),
            (date(2024, 1, 31), "d-mmm"),
            "#N/A",
        ],
        [40, (time(6), "h:mm AM/PM"), timedelta(hours=2), (8001, "00000"), "pending", "soon", (0.15, "0%")],
    ]
    content = sheet_of(rows, epoch=epoch)
    run("d.xlsx", content, "-o", "out.xlsx")

    def cells(file):
        sheet = openpyxl.load_workbook(file, data_only=True)["Turnos"]
        return [[(cell.value, cell.data_type, cell.number_format) for cell in row[:7]] for row in sheet]

    assert cells("out.xlsx") == cells("d.xlsx")
    assert [list(record.values())[1:7] for record in records("d.xlsx", content)] == [
        ["10:30:00", "30:00:00", "28004", 1.125, "2024-01-31", "#N/A"],
        ["06:00:00", "2:00:00", "08001", "pending", "soon", 0.15],
    ]


def test_a_sheet_need_not_state_where_its_cells_are(records):
    given = zipfile.ZipFile(io.BytesIO(sheet_of([["age", "start"], [22, time(10, 30)]])))
    with zipfile.ZipFile(file := io.BytesIO(), "w") as bare:
        for name in given.namelist():
            bare.writestr(name, re.sub(rb' r="\w+"', b"", given.read(name)))
    assert records("d.xlsx", file.getvalue()) == [{"age": 22, "start": "10:30:00", "risk": "high"}]


@pytest.mark.parametrize(
    "write", [sheet_of, lambda rows: workbook(s=rows)], ids=["nothing stored", "0 stored"]
)
def test_a_formula_that_was_never_calculated_is_refused(run, write):
    status, _, err = run("d.xlsx", write([["n", "age"], [1, 30], [2, "=400*2"]]))
    assert (status, "the formula in cell B3 has no stored value" in err) == (2, True)


def test_a_merged_cell_counts_for_each_of_its_rows(records):
    rows = [
        ["Title"],
        ["age", "zone", "n"],
        [],
        [22, "north", 1],
        [None, None, 2],
        [40, None, 3],
        [50, None, 4],
    ]
    content = sheet_of(rows, merges=["A1:C1", "A2:A3", "B2:B3", "C2:C3", "A4:A5", "B4:B6"])
    assert [tuple(record.values()) for record in records("d.xlsx", content)] == [
        (22, "north", 1, "high"),
        (22, "north", 2, "high"),
        (40, "north", 3, "low"),
        (50, None, 4, "low"),
    ]


@pytest.mark.skipif(READS_FAR_DAYS, reason="needs Polars 1")
@pytest.mark.parametrize("nested", [lambda day: day, lambda day: [{"day": day}]])
@pytest.mark.parametrize(("year", "status"), [(9999, 2), (1, 2), (2024, 0)])
def test_far_days_that_polars_would_misread_are_refused(run, nested, year, status):
    table = pa.table({"n": [1], "end": [nested(datetime(year, 12, 31))]})
    content = parquet_of(table, use_deprecated_int96_timestamps=True, store_schema=False)
    outcome = run("d.parquet", content, "-o", "out.parquet", rules="IF n > 0 THEN open")
    assert (outcome[0], "upgrade to Polars 2" in outcome[2]) == (status, bool(status))


@pytest.mark.skipif(not READS_FAR_DAYS, reason="needs Polars 2")
def test_timestamps_of_96_bits_keep_far_days_and_fractions(run):
    moments = [datetime(9999, 12, 31), datetime(2024, 1, 31, 10, 30, 0, 123456), None]
    table = pa.table({"end": moments, "ends": [[each] for each in moments]})
    content = parquet_of(table, use_deprecated_int96_timestamps=True, store_schema=False)
    run(
        "d.parquet", content, "-o", "out.parquet", rules="IF end > 2300-01-01 THEN open\nDEFAULT open = false"
    )
    assert pq.read_table("out.parquet").select([0, 1, 2]).to_pydict() == table.to_pydict() | {
        "open": [True, False, None]
    }


@pytest.mark.skipif(not READS_FAR_DAYS, reason="Polars 1 cannot tell them from an overflow")
@pytest.mark.parametrize("int96", [False, True])
def test_nanoseconds_are_kept(records, int96):
    table = pa.table({"age": [22], "at": pa.array([1_000_000_001], pa.timestamp("ns"))})
    content = parquet_of(table, use_deprecated_int96_timestamps=int96, store_schema=False)
    assert records("d.parquet", content)[0]["at"] == "1970-01-01 00:00:01.000000001"


@pytest.mark.parametrize("format", ["parquet", "csv", "json", "yaml", "xlsx", "arff"])
@pytest.mark.parametrize("minutes", [330, -210, 60])
def test_a_zone_may_be_an_offset(run, format, minutes):
    zone = timezone(timedelta(minutes=minutes))
    moments = [datetime(2024, 1, 31, 23, 30, tzinfo=zone), datetime(2024, 2, 1, 0, 30, tzinfo=zone)]
    table = pa.table({"at": moments, "log": [[{"at": each}] for each in moments]})
    rules = "IF at > 2024-01-31 THEN late is february\nDEFAULT late is january"
    assert run("d.parquet", parquet_of(table), "-o", f"out.{format}", rules=rules)[0] == 0
    if format == "parquet":
        assert pq.read_table("out.parquet").to_pydict() == table.to_pydict() | {
            "late": ["january", "february"]
        }
    else:
        file = Path(f"out.{format}")
        text = str(list(openpyxl.load_workbook(file).active.values)) if format == "xlsx" else file.read_text()
        assert text.count(str(moments[0])) >= 2


INERT = [
    ["age", "=2+2", "kind"],
    [22, "=1+1", "a"],
    [None, "@SUM(A1)", "b"],
    [23, "=1+1", "a"],
    [41, "@SUM(A1)", "b"],
]


@pytest.mark.parametrize(
    "words",
    [
        ["run", "r.rules", "d.json"],
        ["run", "observed.rules", "d.json"],
        ["impute", "d.json"],
        ["reduce", "d.json", "--folds", "0", "--algorithm", "cnn"],
    ],
)
def test_inert_text_never_becomes_a_formula(run, cli, words):
    run("d.json", json.dumps(INERT))
    Path("observed.rules").write_text('OBSERVED "=2+2"\nIF age > 1 THEN "=2+2" is x')
    status, out, err = cli(*words)
    assert status == 0, err
    assert ",'=2+2," in out and ",'=1+1," in out
    assert not re.search("(^|,)[=@]", out, re.MULTILINE)


def test_rejects_keep_their_cells_and_stay_inert(run):
    given = [{"age": "old", "note": "=1+1", "to": {"zip": 1}}]
    run("d.json", json.dumps(given), "--rejects", "bad.csv")
    assert Path("bad.csv").read_text().splitlines()[1].startswith("old,'=1+1,")
    run("d.json", json.dumps(given), "--rejects", "bad.json")
    assert json.loads(Path("bad.json").read_text())[0].items() >= given[0].items()


def test_impute_keeps_a_sheets_formats(run, cli):
    run("d.xlsx", sheet_of([["n", "price", "kind"], *[[1, (2.5, "0.00"), "7"]] * 3, [1, None, "7"]]))
    assert cli("impute", "d.xlsx", "-o", "out.xlsx")[0] == 0
    last = openpyxl.load_workbook("out.xlsx")["Turnos"][5]
    assert [(cell.value, cell.number_format) for cell in last] == [
        (1, "General"),
        (2.5, "0.00"),
        ("7", "General"),
    ]


def test_a_column_that_is_blank_throughout_is_named(run):
    assert (
        "column age: rules read it, and it is blank in every row" in run("d.csv", "age,n,m\n,1,\n?,2,\n")[2]
    )
    assert "blank" not in run("d.csv", "age,n,m\n,1,\n3,2,\n")[2]


@pytest.mark.parametrize(
    "command",
    [
        "diff r.rules r.rules --data d.csv -o out.pdf",
        "diff r.rules r.rules -o out.csv",
        "check r.rules -o out.html",
        "check r.rules --format json -o out.yaml",
        "explain r.rules age=3 -o out.pdf",
        "explain r.rules age=3 --html out.xlsx",
        "explain r.rules age=3 --trace -o out.html",
        "run r.rules d.csv --format csv -o out.xls",
        "test r.rules --generate -o out.json",
        "export r.rules --to sql -o out.csv",
        "learn d.csv --algorithm prism -o out.pmml",
        "serve r.rules --log out.csv",
    ],
)
def test_a_name_that_promises_another_format_is_refused(run, cli, command):
    run("d.csv", "age,kind\n22,a\n40,b\n23,a\n41,b\n")
    status, _, err = cli(*command.split())
    assert (status, "cannot be written as a" in err, sorted(os.listdir())) == (2, True, ["d.csv", "r.rules"])


def test_a_report_may_be_packed(run, cli):
    run("d.csv", "age\n22\n")
    cli("explain", "r.rules", "age=3", "-o", "why.txt.gz")
    assert gzip.decompress(Path("why.txt.gz").read_bytes()).decode() == cli("explain", "r.rules", "age=3")[1]


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_a_terminated_run_leaves_no_file(run, tmp_path):
    run("d.csv", "age\n22\n")
    # Its file of rejects is open while it waits for the rows.
    command = [
        sys.executable,
        "-m",
        "ruleengine",
        "run",
        "r.rules",
        "-",
        "-o",
        "out.csv",
        "--rejects",
        "bad.csv",
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        while len(os.listdir()) == 2 and process.poll() is None:
            clock.sleep(0.02)
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert sorted(os.listdir()) == ["d.csv", "r.rules"]


@pytest.mark.parametrize("last", [{}, {"late": ": x", "añ\\": None}])
def test_long_records_keep_the_order_of_their_keys(run, last):
    record = {"age": 22} | {f"k{number}": number for number in range(60)}
    given = [*[record] * 100, record | last]
    out = run("d.jsonl", "\n".join(map(json.dumps, given)), "--format", "jsonl")[1]
    assert list(json.loads(out.splitlines()[-1])) == [*given[-1], "risk"]


def test_impute_fills_a_column_whose_zone_is_an_offset(run, cli):
    moment = datetime(2024, 1, 31, 23, 30, tzinfo=timezone(timedelta(minutes=330)))
    run("d.parquet", parquet_of(pa.table({"age": [1, 2], "at": [moment, None], "kind": ["a", "b"]})))
    assert cli("impute", "d.parquet", "-o", "out.parquet")[0] == 0
    assert pq.read_table("out.parquet")["at"].to_pylist() == [moment, moment]


def test_moments_at_two_offsets_compare_as_they_do_in_a_record(records):
    india, newfoundland = timezone(timedelta(hours=5.5)), timezone(timedelta(hours=-3.5))
    table = pa.table(
        {"a": [datetime(2024, 1, 1, 20, tzinfo=india)], "b": [datetime(2024, 1, 1, 12, tzinfo=newfoundland)]}
    )
    rules = "IF a < b THEN first\nIF time(a) > 19:00 THEN late"
    (result,) = records("d.parquet", parquet_of(table), rules=rules)
    assert (result["first"], result["late"]) == (True, True)


def test_reading_parquet_leaves_the_environment_as_it_was():
    gc.collect()
    before = dict(os.environ)
    plain = read(parquet_of(pa.table({"at": [datetime(2024, 1, 1, tzinfo=UTC)]})), "d.parquet")
    assert os.environ == before
    moment = datetime(2024, 1, 1, 20, tzinfo=timezone(timedelta(hours=5.5)))
    frame = read(parquet_of(pa.table({"at": [moment], "log": [[moment]]})), "d.parquet").frame
    gc.collect()
    assert os.environ == before
    frame.write_ipc(io.BytesIO())
    assert (frame.row(0), plain.frame.height) == ((moment.replace(tzinfo=None), [moment]), 1)


@pytest.mark.parametrize("block", [1, 30, 2**20])
@pytest.mark.parametrize("out", ["out.csv", "out.tsv"])
@pytest.mark.parametrize(
    "text",
    [
        "age,risk,note\n22,x, a \n,,=1\nold,y,b\n40,z,\n",
        'Title\n\n"age";"a\nb"\r\n22;1,50\r\n41;2\r\n30;1\r\nTotal;4,50',
        "age\tnote\n22\ta,b\n40\t\n",
        "age\n22\n40",
    ],
)
def test_plain_lines_are_copied_as_their_cells_would_be_written(run, monkeypatch, text, out, block):
    monkeypatch.setattr(source, "BLOCK_BYTES", block)
    rules = 'IF age < 25 THEN risk is "a,\\"b\\";\\tc" AND fee = 1.5\nDEFAULT risk is "=low"'
    words, copied = ("-o", out, "--details", "--rejects", "bad.csv"), []
    lines = DecidedTable._beside_lines
    monkeypatch.setattr(DecidedTable, "_beside_lines", lambda *given: copied.append(given) or lines(*given))
    assert run("d.csv", text, *words, rules=rules)[0] == 0
    assert bool(copied) == (("\t" in text) == (out == "out.tsv"))
    result = Path(out).read_bytes()
    # One quoted cell makes the lines other than plain.
    run("d.csv", text.replace("22", '"22"'), *words, rules=rules)
    assert (result, len(copied) < 2) == (Path(out).read_bytes(), True)
