import io
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import polars as pl
import pytest
from scipy.io import arff

from ruleengine import RuleError
from ruleengine.data import source
from ruleengine.data.formats import parquet
from ruleengine.data.options import Dialect
from ruleengine.data.originals import Formatted
from ruleengine.data.read import open_reader, read_frame
from ruleengine.data.workbook import write_workbook
from ruleengine.language.values import Kind
from tests.data.files import columns, frame_bytes, read, workbook, write_frame

ARFF = "@relation r\n@attribute n numeric\n@attribute c {rojo,azul}\n@attribute s string\n@data\n"
FRAME = pl.DataFrame(
    {
        "talla (cm)": [0.1234567890123456, 433.0, None],
        "n": [1, None, -3],
        "*": ["a, 'b' \"c\"\n\\ñ%", "no", None],
        "cp": ["08001", "28004", "010"],
        "alta": [date(2024, 1, 31), None, date(1999, 2, 3)],
    }
)
FORMATS = ["csv", "tsv", "xlsx", "parquet", "arff", "json", "jsonl", "yaml"]


@pytest.mark.parametrize("packing", ["", ".gz"])
@pytest.mark.parametrize("format", FORMATS)
def test_what_is_written_reads_back(format, packing, tmp_path):
    path = tmp_path / f"t[1].{format}{packing}"
    write_frame(FRAME, path)
    loaded = read_frame(path).frame
    assert (loaded.columns, loaded.rows()) == (FRAME.columns, FRAME.rows())


@pytest.mark.parametrize("format", FORMATS)
def test_a_file_with_no_name_is_known_by_its_start(format):
    assert read(frame_bytes(FRAME, format), "standard input").frame.rows() == FRAME.rows()


@pytest.mark.parametrize("format", ["xlsx", "parquet", "json", "arff"])
def test_a_file_cut_short_is_refused(format):
    with pytest.raises(RuleError):
        read(frame_bytes(FRAME, format)[:-14], f"t.{format}")


def test_arff_rows_may_be_sparse_and_quoted():
    rows = read(
        ARFF + "{2 'a, b'}\n1 , 'azul', '?' % note\n?,?,?\n2,rojo,\"it\\'s\"\n", "t.arff"
    ).frame.rows()
    assert rows == [(0, "rojo", "a, b"), (1, "azul", "?"), (None, None, None), (2, "rojo", "it's")]


def test_arff_dates_follow_their_format():
    text = '@relation r\n@attribute d date "dd/MM/yyyy"\n@data\n03/04/2024\n'
    assert columns(text, "t.arff") == {"d": [date(2024, 4, 3)]}


@pytest.mark.parametrize("name", ["iris", "vowel", "credit-a"])
def test_arff_agrees_with_scipy(name, public_data):
    path = public_data / "tables" / f"{name}.arff"
    plain = [
        tuple(
            None if cell != cell or cell == b"?" else cell.decode() if isinstance(cell, bytes) else cell
            for cell in row
        )
        for row in arff.loadarff(path)[0].tolist()
    ]
    assert read_frame(path).frame.rows() == plain


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.arff", ARFF + "1,rojo,a\n2,rojjo,b\n", 'line 7: "rojjo" in column c .* did you mean rojo'),
        ("t.arff", ARFF + "x,rojo,a\n", 'line 6: "x" in column n is not a number'),
        ("t.arff", ARFF + "1,rojo\n", "2 values, and there are 3"),
        ("t.arff", ARFF + "{3 1}\n", "from 0 to 2"),
        ("t.arff", ARFF + "1,rojo,a,{5}\n", "weights"),
        ("t.arff", "@attribute a relational\n", "line 1: a has the type relational"),
        ("t.json", '[{"a": 1},\n{"a": 2,}]', "line 2: this is not valid JSON"),
        ("t.json", '[{"a": 1, "a": 2}]', "key a twice"),
        ("t.json", '[{"a": 1}, 5]', "record 2: this is not a record"),
        ("t.json", '[{"a": "\\ud800"}]', "Unicode|half"),
        ("t.json", '{"a":' * 60 + "1" + "}" * 60, "limit of 50"),
        ("t.json", "[" * 100_000, "limit of 50"),
        ("t.jsonl", '{"a": 1}\n\n{"a": \n', "line 3: this is not valid JSON"),
        ("t.jsonl", '{"a": 1}\n{"a": 1, "a": 2}\n', "line 2: a record has the key a twice"),
        ("t.yaml", "- a: 1\n b: [\n", "line 2: this is not valid YAML"),
        ("t.yaml", "[" * 60 + "]" * 60, "limit of 50"),
        ("t.yaml", "[" * 100_000, "nest"),
        ("t.yaml", "- a: 1\n\tb: 2\n", "indented with a tab"),
        ("t.yaml", "```yaml\n- a: 1\n```", "remove the lines"),
        ("t.yaml", "- a: 1\n- a:\u00a01\n  b: 2\n", "non-breaking"),
        ("t.yaml", "a: &x [*x]", "names nothing"),
        (
            "t.yaml",
            "k0: &k0 [x]\n" + "".join(f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}]\n" for n in range(40)),
            "aliases",
        ),
        ("t.xlsx", "a,b\n1,2\n", "name it .csv"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_names_its_place(name, text, message):
    with pytest.raises(RuleError, match=message):
        read(text, name)


@pytest.mark.parametrize(
    "text",
    [
        '[{"a": 1, "b": "x"}, {"a": "2"}]',
        '{"rows": [{"a": 1, "b": "x"}, {"a": 2, "b": null}], "count": 2}',
        '{"a": [1, 2], "b": ["x", null]}',
        '{"a": {"0": 1, "1": 2}, "b": {"0": "x", "1": null}}',
        '{"columns": ["a", "b"], "data": [[1, "x"], [2, null]]}',
        '{"a": 1, "b": "x"}\n{"a": 2, "b": NaN}\n',
    ],
)
def test_json_tables_come_in_several_shapes(text):
    assert columns(text, "t.json") == {"a": [1, 2], "b": ["x", None]}


@pytest.mark.parametrize("block", [1, 40, 2**20])
def test_json_lines_do_not_depend_on_blocks(block, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", block)
    text = '{"a":1,"b":1,"d":true}\n{"a":1e-30,"b":"x"}\n{"c":["p"],"b":2.0,"d":3}\n{"c":"q"}\n'
    assert columns(text, "t.jsonl") == {
        "a": [1, 1e-30, None, None],
        "b": ["1", "x", "2", None],
        "d": ["true", None, "3", None],
        "c": [None, None, ["p"], ["q"]],
    }


def test_yaml_text_stays_as_typed():
    kinds = dict.fromkeys(["grupo", "jugar", "cp"], Kind.TEXT)
    assert read("{grupo: Y, jugar: no, cp: 010}", "t.yaml", kinds).frame.rows() == [("Y", "no", "010")]
    text = "- &base {a: 1, b: 'null'}\n- {<<: *base, b: null}\n- {a: 3, b: x}\n"
    assert columns(text, "t.yaml") == {"a": [1, 1, 3], "b": ["null", None, "x"]}


def test_a_sheet_column_may_be_blank_for_long():
    rows = [["a", "b"], *[[1, None]] * 2000, [1, 7]]
    assert columns(workbook(s=rows), "t.xlsx")["b"] == [None] * 2000 + [7]


def test_a_sheet_keeps_its_numbers_exact_among_text():
    rows = [
        [],
        [None, "Título"],
        [],
        [None, "a", "b"],
        [None, 1e-12, 1.125],
        [None, "?", "2,5"],
        [None, 3, "1.000,5"],
    ]
    loaded = read(workbook(s=rows), "t.xlsx", decimal=",")
    assert loaded.frame.to_dict(as_series=False) == {"a": [1e-12, None, 3], "b": [1.125, 2.5, 1000.5]}
    assert loaded.place(1) == "t.xlsx, sheet row 6"


def test_a_format_that_pads_with_zeros_keeps_them():
    book = openpyxl.Workbook()
    book.active.title = "Vacía"
    sheet = book.create_sheet("Datos")
    rows = [
        ["cp", "zip", "mes", "n"],
        [8001, 21341234, 3, 1.5],
        [28004, 902101234, 11, 20],
        [None, "?", 1, 3],
    ]
    for row, cells in enumerate(rows, 3):
        for column, (cell, format) in enumerate(
            zip(cells, ["00000", r"00000\-0000", "00", "00"], strict=True), 3
        ):
            sheet.cell(row, column, cell).number_format = "0.0" if cell == 3 and column == 6 else format
    book.save(file := io.BytesIO())
    assert columns(file.getvalue(), "t.xlsx") == {
        "cp": ["08001", "28004", None],
        "zip": ["02134-1234", "90210-1234", None],
        "mes": ["03", "11", "01"],
        "n": [1.5, 20, 3],
    }
    as_number = columns(file.getvalue(), "t.xlsx", lambda names: {"mes": Kind.INTEGER})
    assert as_number["mes"] == [3, 11, 1]


@pytest.mark.parametrize(
    ("texts", "meant"), [(["3.200", 900], [3200, 900]), (["1.125", "2.375"], [1125, 2375])]
)
def test_thousands_points_in_a_sheets_text_are_not_taken_for_decimals(texts, meant):
    book = workbook(s=[["text", "real"], [texts[0], 1.125], [texts[1], 2.375]])
    with pytest.raises(RuleError, match=r"row 2: .* in column text could be"):
        read(book, "t.xlsx")
    assert columns(book, "t.xlsx", decimal=",") == {"text": meant, "real": [1.125, 2.375]}


def test_numbers_where_rules_read_dates():
    with pytest.raises(RuleError, match=r"sheet row 2: .*45322.* day number of a spreadsheet"):
        read(workbook(s=[["alta"], [45322], [45323]]), "t.xlsx", {"alta": Kind.DATE})
    compact = columns('[{"alta": 20240131}]', "t.json", {"alta": Kind.DATE}, date_format="%Y%m%d")
    assert compact == {"alta": [date(2024, 1, 31)]}


def test_a_row_with_one_unit_is_refused():
    rows = [["id", "n", "price"], [None, "-", "$"], *[[name, 1, 2] for name in "abcd"]]
    with pytest.raises(RuleError, match="row 2: this row looks like units"):
        read(workbook(s=rows), "t.xlsx")


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        ('{"a": 1.5}', {"a": 1.5}),
        ('{"b": 2}', {"a": None, "b": 2}),
        ('{"a": 1, "b": null}', {"a": 1, "b": None}),
    ],
)
def test_json_lines_may_bring_a_key_or_a_type_late(last, expected):
    assert read('{"a": 1}\n' * 1000 + last, "t.jsonl").frame.row(-1, named=True) == expected


def test_a_decimal_comma_does_not_split_a_yaml_value():
    with pytest.raises(RuleError, match="line 2: 2,5 has a comma between digits"):
        read("- {peso: 1}\n- {peso: 2,5, n: 1}", "t.yaml")
    assert columns("- {a: 2, 5: 1,b: 3}", "t.yaml") == {"a": [2], "5": [1], "b": [3]}
    assert columns("- peso: 2,5", "t.yaml") == {"peso": [2.5]}


def test_several_sheets_need_a_choice():
    book = workbook(Enero=[["a", "b"], [1, 2]], Vacía=[], Notas=[["hola"]], Año=[["a", "b"], [3, 4]])
    with pytest.raises(RuleError, match=r"Enero, Año\nhint: .*sheet="):
        read(book, "t.xlsx")
    assert columns(book, "t.xlsx", sheet="año")["a"] == columns(book, "t.xlsx", sheet="4")["a"] == [3]
    with pytest.raises(RuleError, match="no table"):
        read(book, "t.xlsx", sheet="Vacía")


def test_a_stray_cell_far_away_is_refused_before_it_fills_memory():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["CZ600000"] = "a", "stray"
    book.save(file := io.BytesIO())
    with pytest.raises(RuleError, match="stray cell"):
        read(file.getvalue(), "t.xlsx")


def test_text_in_a_workbook_is_text():
    texts = ["=1+1", "{=A1}", "http://example.com", "007", "<r><t>x</t></r>"]
    book = openpyxl.load_workbook(io.BytesIO(frame_bytes(pl.DataFrame({"=h": texts}), "xlsx")))
    cells = [(cell.value, cell.data_type, cell.hyperlink) for cell in book.active["A"]]
    assert cells == [(text, "s", None) for text in ["=h", *texts]]


def test_a_workbook_holds_each_kind_of_cell():
    cells = {
        "text": [" a\tb\n ", "100% #1 <&>", "_x0041_\x1b\r", None],
        "number": [0.3, -1e-30, 1.0, float("nan")],
        "truth": [True, False, None, True],
        "long": [10**15, 1, 0, None],
        "day": [date(2024, 1, 31), date(1900, 1, 2), date(1900, 3, 1), date(1899, 12, 31)],
        "moment": [datetime(2024, 1, 31, 10, 30, 5), None, None, None],
        "list": [["a", "b"], [], None, ["c"]],
    }
    content = frame_bytes(pl.DataFrame(cells), "xlsx")
    sheet = openpyxl.load_workbook(io.BytesIO(content)).active
    found = {name: list(column) for name, *column in sheet.iter_cols(values_only=True)}
    assert found == cells | {
        "text": [*cells["text"][:2], found["text"][2], None],
        "number": [0.3, -1e-30, 1, None],
        "long": ["1000000000000000", 1, 0, None],
        "day": [datetime(2024, 1, 31), datetime(1900, 1, 2), datetime(1900, 3, 1), "1899-12-31"],
        "list": ["a; b", "", None, "c"],
    }
    assert [cell.data_type for cell in sheet[2][:3]] == ["s", "n", "b"]
    assert (sheet.freeze_panes, sheet["A1"].font.bold) == ("A2", True)
    # openpyxl leaves the escapes of control characters as they are.
    assert read(content, "t.xlsx").written["text"][2] == cells["text"][2]


def test_json_spells_numbers_plainly_and_leaves_text_alone():
    frame = pl.DataFrame(
        {
            "whole": [433.0, float("nan")],
            "text": ['1.0,"a', "1.0}\n"],
            "ends": ["1.0,", None],
            "exact": [Decimal("12345678901234567.50"), None],
            "vast": [float("inf"), 2.0],
            "bytes": [[b"x"], None],
        }
    )
    assert frame_bytes(frame, "json").decode().splitlines() == [
        r"""[{"whole":433,"text":"1.0,\"a","ends":"1.0,","exact":12345678901234567.50,"vast":"inf","bytes":["eA=="]},""",
        r"""{"whole":null,"text":"1.0}\n","ends":null,"exact":null,"vast":2,"bytes":null}]""",
    ]


def test_chunks_of_parquet_follow_the_length_of_its_rows(monkeypatch):
    monkeypatch.setattr(parquet, "BYTES_PER_CHUNK", 10**5)
    frame = pl.DataFrame({"note": [f"{number:0200}" for number in range(3000)]})
    reader = open_reader(source.Upload("t.parquet", frame_bytes(frame, "parquet")))
    chunks = [chunk.cells for chunk in reader.document.chunks()]
    assert max(chunk.height for chunk in chunks[1:]) <= 500
    assert pl.concat(chunks).equals(frame)


def test_csv_escapes_formulas_outside_the_verbatim_columns():
    frame = pl.DataFrame({"mine": ["=1", "-2"], "ours": ["=1", "-2"], "n": [-1.5, 433.0]})
    assert frame_bytes(frame, "csv", verbatim=["mine"]) == b"mine,ours,n\n=1,'=1,-1.5\n-2,-2,433\n"
    assert (
        frame_bytes(frame.select("n", "mine")[:1], "csv", Dialect(";", ",", True))
        == b"\xef\xbb\xbfn;mine\n-1,5;'=1\n"
    )


def test_each_cell_of_several_sheets_has_its_own_number_format():
    formats = ["0.00", 2, "0%", 14, "mm-dd-yy", "yyyy-mm-dd", '#,##0 "€"']
    rows = [["n"], *([Formatted(45322, each)] for each in formats)]
    write_workbook(file := io.BytesIO(), {"a": rows[:3], "b": [rows[0], *rows[:0:-1]], "c": []})
    book = openpyxl.load_workbook(file, read_only=True)
    shown = ["General", "0.00", "0.00", "0%", "mm-dd-yy", "mm-dd-yy", "yyyy-mm-dd", '#,##0 "€"']
    assert [row[0].number_format for row in book["a"]] == shown[:3]
    assert [row[0].number_format for row in book["b"]] == [shown[0], *shown[:0:-1]]


def test_a_text_too_long_for_a_cell_is_refused_not_cut():
    fits = "😀" * 16_383 + "x"
    assert read(frame_bytes(pl.DataFrame({"t": [fits]}), "xlsx"), "t.xlsx").frame.item() == fits
    with pytest.raises(RuleError, match="one in row 2 has more"):
        frame_bytes(pl.DataFrame({"t": [f"{fits}x"]}), "xlsx")
