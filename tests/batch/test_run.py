import errno
import io
import json
import os
import re
import signal
import subprocess
import sys
import tracemalloc
from datetime import date
from pathlib import Path

import openpyxl
import polars as pl
import pytest

from ruleengine.batch.decided_table import DecidedTable
from ruleengine.data import document, source
from ruleengine.data.read import read_frame
from tests.data.files import workbook, write_frame

RULES = """
ATRIBUTO edad: entero ENTRE 18 Y 110
SI edad < 25 ENTONCES riesgo es alto
POR DEFECTO riesgo es bajo
SIEMPRE prima = importe / 2
"""
DATA = "cp,edad,importe,riesgo\n08001, 22 ,866.00,=x\n28004,40,3,bajo\n"
COMMAND = [sys.executable, "-m", "ruleengine", "run", "r.rules"]


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*words, rules=RULES, data=DATA):
        Path("r.rules").write_text(rules, encoding="utf-8")
        Path("d.csv").write_text(data, encoding="utf-8")
        return cli("run", "r.rules", *words)

    return call


@pytest.fixture(params=[2**20, 1], ids=["one chunk", "a chunk per row"])
def any_chunks(request, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", request.param)
    monkeypatch.setattr(document, "CELLS_PER_CHUNK", request.param)


def test_inputs_stay_as_written_beside_their_conclusions(run, any_chunks):
    assert run("d.csv") == (
        0,
        "cp,edad,importe,riesgo_given,riesgo,prima\n"
        "08001, 22 ,866.00,=x,alto,433\n28004,40,3,bajo,bajo,1.5\n",
        "2 rows: 2 decided\n",
    )


def test_a_late_undecided_row_gives_every_row_a_missing_column(run, any_chunks):
    _, out, err = run("d.csv", data="edad,importe\n22,2\n30,4\n?,6\n")
    assert out == "edad,importe,riesgo,prima,_missing\n22,2,alto,1,\n30,4,bajo,2,\n?,6,,3,edad\n"
    assert "1 undecided" in err


@pytest.mark.parametrize(
    "options", [[], ["--details"], ["--format", "json"], ["--details", "--format", "jsonl"]]
)
@pytest.mark.parametrize("age", ["22", ""])
def test_facts_give_what_a_file_of_one_row_gives(run, options, age):
    from_file = run("d.csv", *options, data=f"edad,importe,riesgo,cp\n{age},866,=x,08001\n")[1]
    assert run(f"edad={age}", "importe=866", "riesgo==x", "cp=08001", *options)[1] == from_file


def test_facts_are_read_as_cells_are(run):
    rules = "SI alta < 2024-01-15 ENTONCES doble = importe * 2"
    assert run("alta=02/01/2024", "importe=1.250,5", "--date-format", "dd/mm/yyyy", rules=rules)[1].endswith(
        ",2501\n"
    )
    assert "--date-format" in run("alta=02/01/2024", "importe=1", rules=rules)[2]
    assert "20.2 or 20200" in run("alta=2024-01-01", "importe=20.200", rules=rules)[2]
    assert "--decimal" in run("alta=2024-01-01", "importe=1,250", rules=rules)[2]


def test_facts_load_no_heavy_library(run):
    run("d.csv")
    program = "from ruleengine.cli.main import main; import sys; main(sys.argv[1:]); print(*sys.modules)"
    shown = subprocess.check_output([sys.executable, "-c", program, "run", "r.rules", "edad=22", "importe=2"])
    assert b"22,2,alto,1" in shown
    assert not {b"polars", b"numpy", b"numba", b"pydantic"} & set(shown.split())


def test_a_cell_at_the_end_settles_those_before_it(run, any_chunks):
    rules = "SI alta < 2024-01-15 ENTONCES doble = importe * 2"
    out = run("d.csv", rules=rules, data="alta;importe\n02/01/2024;1.250\n13/01/2024;2,5\n")[1]
    assert out == 'alta,importe,doble\n02/01/2024,1.250,2500\n13/01/2024,"2,5",5\n'


def test_an_open_kind_is_settled_row_by_row(run, any_chunks):
    rules = "SI a = [b] ENTONCES igual es si\nPOR DEFECTO igual es no"
    assert run("d.csv", rules=rules, data="a,b\n1.0,1\n2,2\n")[1] == "a,b,igual\n1.0,1,si\n2,2,si\n"
    assert run("d.csv", rules=rules, data="a,b\n1.0,1\nx,2\n")[1] == "a,b,igual\n1.0,1,si\nx,2,no\n"
    dates = "a,b\n31/01/2024,01/02/2024\npronto,01/02/2024\n"
    assert (
        'line 3: a is "pronto", which is not a date'
        in run("d.csv", rules="SI a < b ENTONCES ok", data=dates)[2]
    )


def test_a_csv_result_keeps_the_style_of_its_input(run):
    run("d.csv", "-o", "out.csv", data="\ufeffedad;importe\n22;1.000,5\n")
    assert Path("out.csv").read_text("utf-8") == "\ufeffedad;importe;riesgo;prima\n22;1.000,5;alto;500,25\n"


def test_only_added_text_is_escaped(run):
    rules = 'SI edad > 1 ENTONCES "+nota" es "=2+2" AND saldo = 0 - edad'
    assert run("d.csv", rules=rules, data="edad,=h\n3,=1\n")[1] == "edad,=h,'+nota,saldo\n3,=1,'=2+2,-3\n"
    run("d.csv", "-o", "out.xlsx", rules=rules, data="edad,=h\n3,=1\n")
    cells = openpyxl.load_workbook("out.xlsx").active[2]
    assert [(cell.value, cell.data_type) for cell in cells] == [
        (3, "n"),
        ("=1", "s"),
        ("=2+2", "s"),
        (-3, "n"),
    ]


def test_an_observed_column_is_filled_in_place(run, any_chunks):
    rules = "OBSERVADO tipo\nSI n > 1 ENTONCES tipo es grande\nSI saldo > 0 ENTONCES saldo = saldo * 2"
    data = "Tipo,n,saldo\nPEQUEÑO ,5,1\n,5,-2\n"
    out = run("d.csv", rules=rules, data=data)[1]
    assert out == "Tipo,n,saldo_given,saldo\nPEQUEÑO ,5,1,2\ngrande,5,-2,-2\n"
    rows = json.loads(run("d.csv", "--format", "json", rules=rules, data=data)[1])
    assert [row["Tipo"].strip() for row in rows] == ["PEQUEÑO", "grande"]


def test_a_given_value_is_not_shown_as_final_while_its_update_is_in_doubt(run):
    rules = "SI n > 1 ENTONCES saldo = saldo * 2"
    out = run("d.csv", rules=rules, data="n,saldo\n0,3\n,3\n")[1]
    assert out == "n,saldo_given,saldo,_missing\n0,3,3,\n,3,,n\n"
    assert run("n=0", "saldo=3", rules=rules)[1] == "n,saldo_given,saldo\n0,3,3\n"
    assert run("n=", "saldo=3", rules=rules)[1] == "n,saldo_given,saldo,_missing\n,3,,n\n"


@pytest.mark.parametrize("format", ["parquet", "jsonl", "json", "yaml", "arff", "xlsx", "tsv.gz"])
def test_every_format_goes_in_and_out(run, format, any_chunks):
    write_frame(pl.DataFrame({"edad": [22, 40, 30], "importe": [866.0, 3, None]}), f"in.{format}")
    assert run(f"in.{format}", "-o", f"out.{format}")[0] == 0
    rows = read_frame(f"out.{format}").frame.select("edad", "riesgo", "prima").rows()
    assert rows == [(22, "alto", 433), (40, "bajo", 1.5), (30, "bajo", None)]


def test_standard_input(run, monkeypatch, any_chunks):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(DATA.encode("utf-16"))))
    assert run("-") == run("d.csv")


def test_a_table_with_no_rows_keeps_its_header(run):
    assert run("d.csv", data="edad,importe\n")[:2] == (0, "edad,importe,riesgo,prima\n")


BAD_ROWS = "edad,importe\n22,2\n\n7,4\n30,mucho\n40,1,5\n50,8\n"


@pytest.mark.parametrize("to", [[], ["-o", "out.csv"]])
def test_a_bad_row_is_named_and_leaves_no_output(run, any_chunks, to, tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    status, out, err = run("d.csv", *to, data=BAD_ROWS)
    assert (status, out, Path("out.csv").read_text()) == (2, "", "earlier")
    assert "d.csv, line 4: edad is 7, which is not between 18 and 110" in err
    assert "--rejects" in err


def test_bad_rows_can_be_set_aside(run, any_chunks):
    status, out, err = run("d.csv", "--rejects", "bad.csv", data=BAD_ROWS)
    assert (status, out) == (0, "edad,importe,riesgo,prima,_row\n22,2,alto,1,1\n50,8,bajo,4,5\n")
    assert err == "5 rows: 2 decided, 3 set aside in bad.csv\n"
    bad = pl.read_csv("bad.csv")
    assert bad.drop("_error").rows() == [(7, "4", 4, 2), (30, "mucho", 5, 3), (40, "1,5", 6, 4)]
    assert bad["_error"][1] == '"mucho" in column importe is not a number'


@pytest.mark.parametrize(("name", "place"), [("d.csv", "line"), ("d.xlsx", "sheet row")])
def test_a_row_has_one_number_in_every_command(run, cli, any_chunks, name, place):
    rows = [["edad", "importe"], ["años", "euros"], [22, 2], [7, 4], [50, 8], [60, 10]]
    Path("d.xlsx").write_bytes(workbook(s=rows))
    data = "".join(f"{age},{amount}\n" for age, amount in rows)
    assert f"{name}, {place} 2: this row looks like units" in run(name, data=data)[2]
    result = pl.read_csv(run(name, "--rejects", "bad.csv", data=data)[1].encode())
    assert result.select("_row", "edad").rows() == [(1, 22), (3, 50), (4, 60)]
    bad = pl.read_csv("bad.csv")
    assert bad.select("_row", f"_{place}".replace(" ", "_")).rows() == [(None, 2), (2, 4)]
    for number, age in [(1, 22), (2, 7), (3, 50)]:
        _, out, err = cli("explain", "r.rules", name, "--row", str(number), "--why", "riesgo")
        assert re.search(rf"\b{age}\b", out + err)
    assert "from 1 to 4" in cli("explain", "r.rules", name, "--row", "5")[2]


@pytest.mark.parametrize(
    ("words", "data", "message"),
    [
        (["d.csv"], "edad,x\n22,1\n", "d.csv: the table has no column for importe"),
        (["d.csv"], "Edad,EDAD,importe\n22,23,1\n", 'd.csv: "Edad" and "EDAD"'),
        (["d.csv", "-o", "d.csv"], DATA, "already uses d.csv"),
        (["d.csv", "-o", "a.csv", "--rejects", "./a.csv"], DATA, "already uses"),
        (["d.csv", "-o", "a.docx"], DATA, "which format"),
        (["d.csv", "-o", "a.csv", "--format", "json"], DATA, "disagrees"),
        (["d.csv", "--decimal", "x"], DATA, "not a decimal mark"),
        (["d.csv", "--date-format", "pronto"], DATA, "not a date format"),
        (["d.csv", "--encoding", "rot13"], DATA, "no encoding"),
        (["d.csv", "edad=3"], DATA, "d.csv is not a fact"),
        (["edad=30", "edad=40"], DATA, "given twice"),
        ([], DATA, "edad, importe"),
    ],
)
def test_a_mistake_is_explained(run, words, data, message):
    status, out, err = run(*words, data=data)
    assert (status, out) == (2, "")
    assert message in err


def test_a_column_may_be_allowed_to_be_missing(run):
    out = run("d.csv", "--allow-missing", data="edad\n22\n")[1]
    assert out == "edad,riesgo,prima,_missing\n22,alto,,importe\n"


def test_a_terminal_table_holds_no_control_codes(run):
    out = run("d.csv", "--format", "table", data="edad,importe,n\n22,2,\x1b[2J\n")[1]
    assert out.splitlines()[2].split() == ["22", "2", "\\x1b[2J", "alto", "1"]


@pytest.mark.parametrize(
    ("stop", "status"), [(KeyboardInterrupt(), 130), (OSError(errno.ENOSPC, "No space left on device"), 2)]
)
@pytest.mark.parametrize("out", ["out.csv", "out.parquet"])
def test_a_run_that_is_stopped_leaves_earlier_files_intact(run, monkeypatch, tmp_path, stop, status, out):
    output = DecidedTable.output

    def stopping(chunks):
        yield from chunks
        raise stop

    def stopped(*arguments):
        own = output(*arguments)
        return own._replace(chunks=stopping(own.chunks))

    monkeypatch.setattr(DecidedTable, "output", stopped)
    for name in (out, "bad.csv"):
        (tmp_path / name).write_text("earlier")
    assert run("d.csv", "-o", out, "--rejects", "bad.csv")[0] == status
    assert Path(out).read_text() == Path("bad.csv").read_text() == "earlier"
    assert sorted(os.listdir()) == ["bad.csv", "d.csv", out, "r.rules"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("format", ["csv", "parquet", "xlsx", "json"])
def test_a_full_disk_is_named(run, format):
    os.symlink("/dev/full", f"full.{format}")
    status, _, err = run("d.csv", "-o", f"full.{format}", data="edad,importe\n" + "22,2\n" * 3000)
    assert status == 2
    assert (err.count("\n"), "No space left" in err) == (1, True)


def test_a_closed_pipe_ends_quietly(run):
    run("edad=22", data="edad,importe\n" + "22,2\n" * 100_000)
    with subprocess.Popen([*COMMAND, "d.csv"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 128 + signal.SIGPIPE)


def test_a_typed_result_holds_the_values_that_the_rules_read(run):
    rules = "SI cuota > 50 AND cp > 0 AND alta > 2020-01-01 AND visto > 2020-01-01 ENTONCES riesgo es alto"
    data = "cuota;cp;alta;visto\n73,33;08001;31/01/2024;2024-01-31 10:30\nN/A;28004;01/02/2024;2024-02-01\n"
    assert run("d.csv", "-o", "out.parquet", rules=rules, data=data)[0] == 0
    assert pl.read_parquet("out.parquet")[:, :4].rows() == [
        (73.33, "08001", date(2024, 1, 31), "2024-01-31 10:30"),
        (None, "28004", date(2024, 2, 1), "2024-02-01"),
    ]


@pytest.mark.parametrize("first", [[7, 8], [date(2024, 1, 31), date(2024, 2, 1)]], ids=["numbers", "dates"])
def test_a_row_of_totals_does_not_make_text_of_its_first_column(run, first):
    rows = [["clave", "edad", "importe"], [first[0], 22, 10], [first[1], 40, 30]]
    Path("plain.xlsx").write_bytes(workbook(hoja=rows))
    Path("summed.xlsx").write_bytes(workbook(hoja=[*rows, ["Total", None, 40]]))
    for name in ("plain", "summed"):
        assert run(f"{name}.xlsx", "-o", f"{name}.parquet")[0] == 0
    summed = pl.read_parquet("summed.parquet")
    assert summed["clave"].to_list() == first
    assert summed.equals(pl.read_parquet("plain.parquet"))


@pytest.mark.parametrize("bad_rows", [5, 6])
def test_bad_rows_beyond_those_shown_are_mentioned(cli, tmp_path, bad_rows):
    (tmp_path / "r.rules").write_text("SI edad < 25 ENTONCES joven")
    (tmp_path / "d.csv").write_text("edad,n\n20,1\n" + "x,2\n" * bad_rows)
    _, _, refusal = cli("run", tmp_path / "r.rules", tmp_path / "d.csv")
    assert (refusal.count("error:"), "more rows after this one" in refusal) == (5, bad_rows > 5)


def test_many_rules_on_a_narrow_file_with_gaps_take_bounded_memory(run, monkeypatch):
    monkeypatch.setenv("RULEENGINE_THREADS", "8")
    rules = "".join(f"IF a < {n} AND b >= {n} THEN r = {n}\n" for n in range(1000))
    tracemalloc.start()
    try:
        _, _, notes = run("d.csv", "-o", "out.csv", rules=rules, data="a,b\n" + "1,5\n,5\n" * 300_000)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "300,000 decided, 300,000 undecided" in notes
    assert peak < 400 * 2**20
