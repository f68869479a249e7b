import csv
import gzip
import io
from datetime import date

import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from ruleengine import RuleError
from ruleengine.data import source
from ruleengine.data.read import ReadOptions, iter_rows, open_reader, read_frame, row_of
from ruleengine.data.source import Source, Upload
from ruleengine.language.decoding import decode
from ruleengine.language.values import Kind
from tests.data.files import columns, read

CLEAN = "año,importe,alta,zona\n22,1250.5,2024-01-31,Ávila\n45,300,2023-05-02,León\n31,,2022-11-15,León\n"
VALUES = {
    "año": [22, 45, 31],
    "importe": [1250.5, 300, None],
    "alta": [date(2024, 1, 31), date(2023, 5, 2), date(2022, 11, 15)],
    "zona": ["Ávila", "León", "León"],
}
ORDINARY = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spanish": CLEAN.replace(",", ";").replace("1250.5", "1.250,50 €"),
    "english thousands": CLEAN.replace("1250.5", '"$1,250.50"'),
    "spaced thousands": CLEAN.replace(",", ";").replace("1250.5", "1\u00a0250,5"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "title": "Clientes, 2024\n\n" + CLEAN,
    "padded title": "Clientes,,,\n" + CLEAN,
    "export details": "Exportado:,2024-03-01\nUsuario:,ana\n" + CLEAN,
    "group names": "datos,,otros,\n" + CLEAN,
    "totals": CLEAN + "Total,1550.5,,\n",
    "spaces": CLEAN.replace(",", " , ").replace("León", '"León"'),
    "last separator": CLEAN.replace("\n", ",\n"),
    "no last line end": CLEAN.rstrip(),
    "day first": CLEAN.replace("2024-01-31", "31/01/2024").replace("2023-05-02", "2/5/23"),
    "month first": CLEAN.replace("2024-01-31", "1/31/2024").replace("2023-05-02", "5/2/2023 0:00"),
    "month names": CLEAN.replace("2024-01-31", "31 de enero de 2024").replace("2023-05-02", "2-May-23"),
    **{
        f"missing as {word}": CLEAN.replace(",,", f",{word},") for word in ("?", "NA", "N/A", '""', "#DIV/0!")
    },
}


@pytest.fixture(params=[2**20, 7], ids=["one block", "tiny blocks"])
def any_blocks(request, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", request.param)


@pytest.mark.parametrize("variant", ORDINARY)
def test_an_ordinary_file_reads_as_the_clean_one(variant, any_blocks):
    assert columns(ORDINARY[variant]) == VALUES


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cp\n08001\n28004\n", {"cp": ["08001", "28004"]}),
        ("id\n12345678901234567\n1\n", {"id": ["12345678901234567", "1"]}),
        ("importe;n\n2.450,75;1\n", {"importe": [2450.75], "n": [1]}),
        ("a;b\n1.250;2,5\n", {"a": [1250], "b": [2.5]}),
        ("a;b\n1.250;0.5\n", {"a": [1.25], "b": [0.5]}),
        ('a,b\n"12,345",x\n17,y\n', {"a": [12345, 17], "b": ["x", "y"]}),
        ('a,b\n"12,345","2,5"\n', {"a": [12.345], "b": [2.5]}),
        ("a;b\nx;30,5\ny;..\n", {"a": ["x", "y"], "b": [30.5, None]}),
        ('a\n22\n""\n\n40\n', {"a": [22, None, 40]}),
        ("a,b\n24-02-31,x\n24-03-15,y\n", {"a": [date(1931, 2, 24), date(2015, 3, 24)], "b": ["x", "y"]}),
        ("a,b\n99-01-31,x\n24-03-15,y\n", {"a": [date(1999, 1, 31), date(2024, 3, 15)], "b": ["x", "y"]}),
        ("a;b\n1.250;x\n1.250.000;y\n", {"a": [1250, 1250000], "b": ["x", "y"]}),
        ("a,b\n1.250,x\n", {"a": [1.25], "b": ["x"]}),
        ("a\n1,5\n2,25\n", {"a": [1.5, 2.25]}),
        ("peso, kg;b\n1,5;x\n2,5;y\n", {"peso, kg": [1.5, 2.5], "b": ["x", "y"]}),
        ("a,b\n7.1%,x\n", {"a": [0.071], "b": ["x"]}),
        ("zona,n\nNA,1\nEU,2\n,3\n", {"zona": ["NA", "EU", None], "n": [1, 2, 3]}),
        ("a,b\nTRUE,sí\nfalso,no\n", {"a": [True, False], "b": ["sí", "no"]}),
        ('a,b\n5" pipe,1\n6" pipe,2\n', {"a": ['5" pipe', '6" pipe'], "b": [1, 2]}),
        ("a,b\nｔｒｕｅ,x\nfalse,y\n", {"a": [True, False], "b": ["x", "y"]}),
        ("a,b\nx^y,1\n", {"a": ["x^y"], "b": [1]}),
        (",a\n0,x\n1,y\n", {"x0": [0, 1], "a": ["x", "y"]}),
        ("a,,c\np,q,r\ns,t,u\n", {"a": ["p", "s"], "x1": ["q", "t"], "c": ["r", "u"]}),
        ("*,a$\n1,x\n", {"*": [1], "a$": ["x"]}),
        ("a,b\n\np,q\nr,s\n", {"a": ["p", "r"], "b": ["q", "s"]}),
        ("tipo,n\nbase,1\ntotal,5\n", {"tipo": ["base", "total"], "n": [1, 5]}),
        ("a,b\n", {"a": [], "b": []}),
    ],
)
def test_the_whole_column_decides(text, expected, any_blocks):
    assert columns(text) == expected


def test_a_late_decimal_makes_the_column_decimal():
    assert columns("n\n" + "1\n" * 30_000 + "2.5\n")["n"][-1] == 2.5


@pytest.mark.parametrize(
    ("text", "message", "option", "value"),
    [
        ("a;b\n1.250;x\n", "line 2: 1.250 in column a could be 1.25 or 1250", {"decimal": ","}, 1250),
        ('a\n"1,250"\n', "could be 1.25 or 1250", {"decimal": ","}, 1.25),
        ("a;b\n1.250;x\n1.5;y\n1,5;z\n", "decimal=", {"decimal": "."}, 1.25),
        ("a\n01/02/2024\n", "2024-02-01 or 2024-01-02", {"date_format": "mm/dd/yyyy"}, date(2024, 1, 2)),
        ("a\n01/02/2024\n", "date_format=", {"date_format": "dd/mm/aaaa"}, date(2024, 2, 1)),
        ("a\n1.250\n950\n", "could be 1.25 or 1250", {"decimal": ","}, 1250),
        ("a;b\n1.250;2.1\n950;3.4\n", "could be 1.25 or 1250", {"decimal": ","}, 1250),
        ("a,b\n24-01-31,1\n24-02-15,2\n", "yy-mm-dd", {"date_format": "yy-mm-dd"}, date(2024, 1, 31)),
        ("a,b\n24/01/31,1\n24/02/15,2\n", "yy-mm-dd", {"date_format": "yy-mm-dd"}, date(2024, 1, 31)),
        ("a,b\n01/02/45,1\n", "date_format=", {"date_format": "dd/mm/yy"}, date(1945, 2, 1)),
        ("a,b\n01/02/2024,1.13.20\n", "date_format=", {"date_format": "dd/mm/yyyy"}, date(2024, 2, 1)),
        ("a;b,c\n1;x,y\n", "separator=", {"separator": ";"}, 1),
    ],
)
def test_an_ambiguous_file_names_its_option(text, message, option, value, any_blocks):
    with pytest.raises(RuleError, match=message):
        read(text)
    assert columns(text, **option)["a"][0] == value


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no table"),
        ("a,^b$\n1,2\n", "cannot be named"),
        ("a,a\n1,2\n", "line 1: two columns are named a"),
        ('a,b\n1,"x\ny"\n\n2,p,q\n3,z\n4,z\n', "line 5: the row has 3 cells"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3: the row has 2 of"),
        ('a,b\n1,x\n2,"y\n3,z\n', "line 3: a quote opens"),
        ("a,b\n1,x\n\ndoce,y\n", 'line 4: "doce" in column a is not a number'),
        ("a,b\n1e999,x\n", "not a number"),
        ("a,b\nkg,cm\n1,2\n3,4\n", "line 2: this row looks like units"),
        (gzip.compress(b"a,b\n1,2\n", mtime=0)[:-6], "cut short"),
    ],
)
def test_a_fault_names_its_line(text, message, any_blocks):
    with pytest.raises(RuleError, match=message):
        read(text, kinds={"a": Kind.NUMBER})


def test_rules_decide_kinds_and_other_columns_stay_as_written():
    loaded = read("a;b;c\n007; 08;1.250\n", kinds={"a": Kind.NUMBER, "b": Kind.TEXT})
    assert loaded.frame.row(0) == (7, "08", "1.250")
    assert loaded.written.row(0) == ("007", " 08", "1.250")


def test_a_stray_word_among_numbers_is_pointed_out():
    assert read("a\n1\n2\nunos 3\n").notes == (
        'column a: read as text, as "unos 3" in line 4 is not a number',
    )


cells = st.text(alphabet='ab,"\n\r é', max_size=4).map(lambda text: f"k{text}")


@settings(max_examples=60)
@given(st.lists(st.tuples(cells, cells, st.just("") | cells), max_size=6), st.integers(1, 60))
def test_cells_come_back_as_the_csv_module_wrote_them(rows, block):
    text = io.StringIO()
    csv.writer(text).writerows([("p", "q", "r"), *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "BLOCK_BYTES", block)
        written = read(text.getvalue(), separator=",").written
    assert written.fill_null("").rows() == rows


@settings(max_examples=150)
@given(
    st.lists(
        st.sampled_from(['a,"x\ny"\n', '"\r\n""",b\r\n', "a,\n", "\n", '" \n",\n', "c\n", 'd",e\n', "f,g"])
    ),
    st.sampled_from([1, 9, 25, 2**20]),
)
def test_rows_of_several_lines_keep_their_places(pieces, block):
    file = Upload("t.csv", "".join(["p,q\n1,2\n", *pieces]).encode())
    options = ReadOptions(separator=",")
    try:
        expected = [(line, [*cells, ""][:2]) for line, cells in iter_rows(Source(file), options)][1:]
    except RuleError:
        reject()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "BLOCK_BYTES", block)
        chunks = list(open_reader(file, options).document.chunks())
    assert [line for chunk in chunks for line in chunk.positions] == [line for line, _ in expected]
    assert [cell or "" for chunk in chunks for cell in chunk.cells["p"]] == [
        cells[0] for _, cells in expected
    ]


@settings(max_examples=200)
@given(st.text(st.characters(codec="cp1252")) | st.text("aÃ€≥“ \x01😀"), st.sampled_from(["utf-8", "utf-16"]))
def test_unicode_is_never_taken_for_another_encoding(text, encoding):
    assert decode(text.encode(encoding), "t") == text


def test_the_first_accent_may_come_late(any_blocks):
    assert columns(("a\n" + "x\n" * 20 + "año\n").encode("cp1252"))["a"][-1] == "año"


def test_one_row_is_read_as_among_the_others(any_blocks):
    file = Upload("t.csv", b"a;b\n1.250;x\n2,5;y\n")
    assert row_of(open_reader(file), 1) == {"a": 1250, "b": "x"}
    with pytest.raises(RuleError, match="from 1 to 2"):
        row_of(open_reader(file), 3)


def test_raw_rows_may_be_ragged():
    def rows(name, data):
        return list(iter_rows(Source(Upload(name, data))))

    assert rows("t.csv", b'pan,"a,b"\n\nleche\n') == [(1, ["pan", "a,b"]), (3, ["leche"])]
    assert rows("t.dat", b"1 2 \n3\n") == [(1, ["1", "2"]), (2, ["3"])]


def test_limits(monkeypatch):
    monkeypatch.setattr(source, "ALWAYS_UNPACKED_BYTES", 1000)
    with pytest.raises(RuleError, match="500 times its size"):
        read(gzip.compress(b"\n" * 10**6))
    monkeypatch.setattr(source, "BLOCK_BYTES", 100)
    monkeypatch.setattr(source, "MAX_LINE_BYTES", 100)
    with pytest.raises(RuleError, match="a line is longer"):
        read("a" * 1000)


def test_a_file_that_is_not_there(tmp_path):
    with pytest.raises(RuleError, match="no such file"):
        read_frame(tmp_path / "nada.csv")
