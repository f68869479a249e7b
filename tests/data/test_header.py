"""What is around and above a table's rows: headers of several kinds, sections and totals."""

import pytest

from ruleengine import Engine, RuleError, load
from ruleengine.data.encode import build_table
from tests.data.files import columns, read

STATIONS = "station,age,claims\nRepsol,22,0\nCepsa,40,1\nBP,33,0\n"


@pytest.mark.parametrize(
    ("text", "is_data"),
    [
        (STATIONS + "Total,30,1\n", True),
        (STATIONS + "Total,,1\n", True),
        (STATIONS + "Total,95,7\n", True),
        ("station,town,n\nBP,Vigo,2\nCepsa,Lugo,3\nTotal,Jaén,5\n", True),
        (STATIONS + "Total,95,1\n", False),
        (STATIONS + "Total,95,\n", False),
        (STATIONS + "Total,95,0.33\n", False),
        ("a;b;c\nx;1.000,5;1\ny;2,5;2\nTotal;1.003;-\n", False),
    ],
)
def test_a_last_row_is_left_out_only_if_all_of_it_is_totals(text, is_data):
    loaded = read(text)
    assert (loaded.frame[-1, 0] == "Total") is is_data
    assert ("kept as data" if is_data else "row of totals") in loaded.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "norte,tienda,4500\nnorte,web,3100\nsur,tienda,2200\n",
        "ana,4500\nluis,3100\neva,2200\n",
        "5.1,3.5,1.4\n4.9,3.0,1.4\n4.7,3.2,1.3\n",
        "1,1,0\n0,1,1\n1,0,0\n",
        "sol,calor,no\nsol,frío,sí\nlluvia,calor,no\n",
    ],
)
def test_a_first_row_of_data_is_no_header(text):
    loaded = read(text)
    assert loaded.frame.height == 3 and loaded.frame.columns[:2] == ["x0", "x1"]
    assert "no header" in loaded.notes[0]


@pytest.mark.parametrize("names", ["zona,2023,2022", "zona,10,20", "zona,18-25,26-35", "zona,edad,2023"])
def test_figures_may_name_columns(names):
    assert list(columns(f"{names}\nnorte,5,1\nsur,7,2\n")) == names.split(",")


def test_a_column_may_be_ticked_with_its_own_name():
    assert list(columns("pan,leche\npan,\npan,leche\n")) == ["pan", "leche"]


def test_the_heading_of_a_section_is_a_row_with_missing_cells():
    text = ",2022,2021,\nNORTE,\n  robos,120.0,110.0,\nSUR\n  robos,90.0,95.0,\n  hurtos,1,2,\n"
    assert columns(text)["2022"] == [None, 120, None, 90, 1]
    with pytest.raises(RuleError, match="line 7: the row has 1 of"):
        read(text + "hurtos;3;4\n")


def test_other_marks_for_no_data():
    text = "a,b,c\n999,s/d,31/01/2024\n2,x,s/d\n999.0,y,s/d\n"
    assert read(text, missing=("999", "s/d")).frame.null_count().row(0) == (2, 1, 2)


ROWS = [("a", 1.5, "n1"), ("b", 2.5, "n2"), ("a", 1.7, "n3"), ("b", 2.9, "n4")] * 3
HEADERS = {
    "d.tab": ("clase\tpeso\tnota\nd\tc\ts\nclass\t\tmeta\n", "\t"),
    "d.csv": ("clase,peso,nota\na b,continuous,string\nclass,,ignore\n", ","),
    "d.dat": (
        "@relation r\n@attribute clase{a,b}\n@attribute peso real[1.0, 3.0]\n@attribute nota {n1,n2,n3,n4}\n"
        "@inputs peso\n@outputs clase\n@data\na,<null>,n1\n",
        ", ",
    ),
}


@pytest.mark.parametrize("name", HEADERS)
def test_orange_and_keel_say_what_to_learn(name, cli, tmp_path):
    header, separator = HEADERS[name]
    (tmp_path / name).write_text(header + "".join(separator.join(map(str, row)) + "\n" for row in ROWS))
    status, out, _ = cli("learn", tmp_path / name, "--algorithm", "c45")
    assert status == 0 and "SI peso <" in out and "ENTONCES clase es" in out and "nota" not in out


def test_letters_like_the_types_of_orange_are_data():
    assert columns("a,b\nc,d\ns,t\n") == {"a": ["c", "s"], "b": ["d", "t"]}


@pytest.mark.parametrize("twins", [("1.1", "1.10"), ("papa", "papá"), ("Lima", "lima")])
def test_a_spelling_as_common_as_its_twin_is_another_class(twins, cli, tmp_path):
    data, rules = tmp_path / "d.csv", tmp_path / "r.rules"
    data.write_text("x,y\n" + "".join(f"{x},{twins[x >= 6]}\n" for x in range(12)), "utf-8")
    status, _, notes = cli("learn", data, "--task", "classes", "--algorithm", "prism", "-o", rules)
    assert status == 0 and ("stay apart" in notes) == twins[0].isalpha()
    assert tuple(Engine(load(rules)).run({"x": x}).conclusions["y"] for x in (0, 11)) == twins


@pytest.mark.parametrize(
    "cells", [["papá"] * 9 + ["papa"] * 3, ["Vigo", "VIGO", "Vigo "] * 5, ["sí", "si"] * 5]
)
def test_a_rare_spelling_and_capitals_are_slips(cells):
    assert build_table({"a": [*cells, "?"]}).columns[0].categories == (cells[0],)


def test_a_stray_word_does_not_make_classes_of_quantities(cli, tmp_path):
    data = tmp_path / "d.csv"
    data.write_text("x,y\n" + "".join(f"{x}.5,{'ab'[x > 5]}\n" for x in range(12)) + "s/d,a\n")
    status, _, err = cli("learn", data, "--algorithm", "oner")
    assert status == 2 and 'line 14: "s/d" in column x is not a number' in err
    assert "SI x <" in cli("learn", data, "--algorithm", "oner", "--missing", "s/d")[1]
