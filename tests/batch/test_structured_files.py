"""Cases with lists, in every layout of files, against the same cases decided one at a time."""

import csv
import json
import shutil
from pathlib import Path

import openpyxl
import polars as pl
import pytest
import yaml

from ruleengine import Engine, load
from ruleengine.data import document

RULESETS = Path(__file__).parents[2] / "rulesets"
ORDERS = json.loads((RULESETS / "pedido.json").read_text())
HEADS = [
    {"pedido": o["pedido"], "cliente.tipo": o["cliente"]["tipo"], "cliente.cp": o["cliente"]["cp"]}
    for o in ORDERS
]
# The rows of one order do not stand together.
LINES = [{"pedido": o["pedido"], **o["líneas"][at]} for at in (0, 1) for o in reversed(ORDERS)]
LONG = [next(head for head in HEADS if head["pedido"] == line["pedido"]) | line for line in LINES]
TWO_TABLES = ("p.csv", "--list", "líneas=l.csv", "--key", "pedido")


@pytest.fixture(autouse=True, params=[5_000_000, 60], ids=["whole", "in chunks"])
def folder(request, tmp_path, monkeypatch):
    monkeypatch.setattr(document, "CELLS_PER_CHUNK", request.param)
    monkeypatch.chdir(tmp_path)
    for name in ("pedido.rules", "pedido.json", "productos.csv"):
        shutil.copy(RULESETS / name, name)
    for name, rows in (("p.csv", HEADS), ("l.csv", LINES), ("v.csv", LONG)):
        save(name, rows)


def save(name, rows):
    with open(name, "w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def read(name):
    return json.loads(Path(name).read_text())


def rows_of(name):
    return list(csv.DictReader(Path(name).read_text().splitlines()))


def expected():
    engine = Engine(load("pedido.rules"))
    found = {order["pedido"]: engine.run(order).conclusions for order in ORDERS}
    totals = {key: each.get("total") for key, each in found.items()}
    amounts = [found[o["pedido"]]["líneas"][at].get("importe") for at in (0, 1) for o in reversed(ORDERS)]
    return totals, amounts


@pytest.mark.parametrize("name", ["d.json", "d.jsonl", "d.yaml", "d.parquet"])
@pytest.mark.parametrize("out", ["o.json", "o.yaml", "o.parquet"])
def test_conclusions_join_their_items_in_nested_files(cli, name, out):
    orders = [order | {"líneas": [line | {"nota": "007"} for line in order["líneas"]]} for order in ORDERS]
    texts = {
        "d.json": json.dumps(orders),
        "d.yaml": yaml.dump(orders),
        "d.jsonl": "\n".join(map(json.dumps, orders)),
    }
    Path(name).write_text(texts[name]) if name in texts else pl.DataFrame(orders).write_parquet(name)
    assert cli("run", "pedido.rules", name, "-o", out)[0] == 0
    result = pl.read_parquet(out).to_dicts() if "parquet" in out else yaml.safe_load(Path(out).read_text())
    totals, amounts = expected()
    assert {each["pedido"]: each["total"] for each in result} == totals
    assert [each["líneas"][at]["importe"] for at in (0, 1) for each in reversed(result)] == amounts
    assert [each["cliente"] for each in result] == [order["cliente"] for order in ORDERS]
    assert result[0]["líneas"][0].items() >= orders[0]["líneas"][0].items()


@pytest.mark.parametrize("name", ["o.csv", "o.xlsx"])
def test_a_flat_result_holds_lists_as_json_and_can_be_decided_again(cli, name):
    cli("run", "pedido.rules", "pedido.json", "-o", name)
    assert cli("run", "pedido.rules", name, "-o", "o.json")[0] == 0
    assert {each["pedido"]: each["total"] for each in read("o.json")} == expected()[0]


def test_two_tables_give_two_tables(cli):
    save("l.csv", [line | {"pedido": f" {line['pedido']}.0"} for line in LINES])
    assert cli("run", "pedido.rules", *TWO_TABLES, "-o", "o.json")[0] == 0
    totals, amounts = expected()
    assert {each["pedido"]: each["total"] for each in read("o.json")} == totals
    assert [each["línea.importe"] for each in read("o.líneas.json")] == amounts
    piped = json.loads(cli("run", "pedido.rules", *TWO_TABLES, "--format", "json")[1])
    assert piped[3]["líneas"][0]["importe"] == amounts[0]


def test_a_long_table_keeps_its_rows(cli):
    save("v.csv", [*LONG[:4], *(row | {"cliente.tipo": "", "cliente.cp": " "} for row in LONG[4:])])
    assert "4 cases: " in cli("run", "pedido.rules", "v.csv", "--key", "pedido", "-o", "o.json")[2]
    totals, amounts = expected()
    assert [each["total"] for each in read("o.json")] == [totals[row["pedido"]] for row in LONG]
    assert [each["línea.importe"] for each in read("o.json")] == amounts


def test_a_workbook_has_a_sheet_for_each_list(cli):
    book = openpyxl.Workbook()
    book.active.title = "Lineas"
    for sheet, rows in ((book.active, LINES), (book.create_sheet("pedidos"), HEADS)):
        for row in (rows[0].keys(), *(each.values() for each in rows)):
            sheet.append(list(row))
    book.save("d.xlsx")
    assert "--key pedido" in cli("run", "pedido.rules", "d.xlsx")[2]
    assert cli("run", "pedido.rules", "d.xlsx", "--key", "pedido", "-o", "o.xlsx")[0] == 0
    totals, amounts = expected()
    assert dict(pl.read_excel("o.xlsx", sheet_name="pedidos").select("pedido", "total").rows()) == totals
    assert pl.read_excel("o.xlsx", sheet_name="líneas")["línea.importe"].to_list() == amounts


def test_a_whole_file_is_one_case(cli):
    Path("r.rules").write_text(
        "CADA línea EN líneas\nSIEMPRE línea.parte = escala * línea.cantidad / suma(línea.cantidad)"
    )
    assert cli("run", "r.rules", "escala=72", "--list", "líneas=l.csv", "-o", "o.json")[0] == 0
    assert [each["línea.parte"] for each in read("o.json")] == [2 * line["cantidad"] for line in LINES]


def test_lists_inside_items_and_lists_of_plain_values(cli):
    Path("r.rules").write_text(
        "EACH box IN boxes\nEACH lot IN box.lots\nEACH fee IN fees\n"
        "ALWAYS lot.share = lot.kilos / box.kilos\nALWAYS box.kilos = sum(lot.kilos)\n"
        "ALWAYS total = sum(box.kilos) + sum(fee)"
    )
    Path("c.csv").write_text("id\nA\nB\nC\n")
    Path("b.csv").write_text("id,box\nB,1\nA,1\nB,2\n")
    Path("t.csv").write_text("id,box,kilos\nB,2,1\nA,1,5\nB,1,7\nB,2,3\n")
    Path("f.csv").write_text("id,fee\nC,100\nA,20\nC,100\n")
    lists = ("--list", "boxes=b.csv", "--list", "lots=t.csv", "--list", "fees=f.csv")
    keys = ("--key", "id", "--key", "lots=id", "--key", "lots=box")
    assert cli("run", "r.rules", "c.csv", *lists, *keys, "-o", "o.json")[0] == 0
    assert [each["total"] for each in read("o.json")] == [25, 11, 200]
    assert [each["box.kilos"] for each in read("o.boxes.json")] == [7, 5, 4]
    assert [each["lot.share"] for each in read("o.lots.json")] == [0.25, 1, 1, 0.75]
    case = {"boxes": [{"lots": [{"kilos": 1}, {"kilos": 3}]}, {"lots": []}], "fees": [1]}
    pl.DataFrame([case]).write_parquet("d.parquet")
    for out in ("o.parquet", "o.jsonl"):
        assert cli("run", "r.rules", "d.parquet", "-o", out)[0] == 0
        boxes = (pl.read_parquet(out).row(0, named=True) if "parquet" in out else read(out))["boxes"]
        lots = [{"kilos": 1, "share": 0.25}, {"kilos": 3, "share": 0.75}]
        assert boxes == [{"lots": lots, "kilos": 4}, {"lots": [], "kilos": 0}]


def test_given_values_inside_items_and_objects_stand_or_are_updated(cli):
    Path("r.rules").write_text(
        "EACH line IN order.lines\nIF line.sale THEN line.price = line.price / 2\n"
        "IF order.rush THEN order.fee = order.fee + 1"
    )
    lines = [{"price": 8, "sale": True}, {"price": 6, "sale": False}, {"sale": True}]
    Path("d.json").write_text(json.dumps({"order": {"rush": False, "fee": 3, "lines": lines}}))
    assert cli("run", "r.rules", "d.json", "-o", "o.json")[0] == 0
    (result,) = read("o.json")
    assert [(each.get("price_given"), each["price"]) for each in result["order"]["lines"]] == [
        (8, 4),
        (6, 6),
        (None, None),
    ]
    assert result["order.fee"] == 3


def test_reading_options_reach_inside_items(cli):
    Path("r.rules").write_text("EACH p IN pays\nALWAYS late = sum(p.amount WHERE p.day > 2024-03-01)")
    Path("d.yaml").write_text('pays:\n- {day: 02/04/2024, amount: "1.250"}\n- {day: 04/02/2024, amount: 1}')
    assert "pays[1]." in cli("run", "r.rules", "d.yaml")[2]
    options = ("--date-format", "dd/mm/yyyy", "--decimal", ",", "--format", "json")
    assert json.loads(cli("run", "r.rules", "d.yaml", *options)[1])[0]["late"] == 1250


@pytest.mark.parametrize("bad", ["tres", "0"])
@pytest.mark.parametrize(("words", "file"), [(TWO_TABLES, "l.csv"), (("v.csv", "--key", "pedido"), "v.csv")])
def test_a_bad_item_is_named_by_its_path_and_line_and_costs_its_case(cli, words, file, bad):
    for name, rows in (("l.csv", LINES), ("v.csv", LONG)):
        save(name, [row | {"cantidad": bad} if at == 6 else row for at, row in enumerate(rows)])
    status, _, said = cli("run", "pedido.rules", *words)
    assert (status, f"{file}, line 8" in said, "líneas[2].cantidad" in said) == (2, True, True)
    assert "1 set aside" in cli("run", "pedido.rules", *words, "--rejects", "bad.csv", "-o", "o.json")[2]
    assert {each["pedido"] for each in read("o.json")} == {1001, 1003, 1004}
    assert [row["pedido"] for row in rows_of("bad.csv" if file == "v.csv" else "bad.líneas.csv")] == [
        "1002"
    ] * 2
    assert cli("check", "pedido.rules", "--data", *words, "--rejects", "check.csv")[0] < 2
    assert rows_of("check.csv") == rows_of("bad.csv")


def test_a_bad_item_of_a_nested_file_costs_its_case(cli):
    bad = ORDERS[0] | {"líneas": [{"código": "ACE-5", "cantidad": "x"}]}
    Path("d.jsonl").write_text("\n".join(map(json.dumps, [ORDERS[1], bad, bad | {"líneas": 3}])))
    assert "d.jsonl, line 2: líneas[1].cantidad" in cli("run", "pedido.rules", "d.jsonl")[2]
    assert cli("run", "pedido.rules", "d.jsonl", "--rejects", "bad.json", "-o", "o.json")[0] == 0
    assert [each["líneas"] for each in read("bad.json")] == [bad["líneas"], 3]
    assert [each["pedido"] for each in read("o.json")] == [1002]


def test_rows_that_cannot_be_tied_to_one_case_are_bad_rows(cli):
    save("l.csv", [*LINES, LINES[0] | {"pedido": 9}, LINES[0] | {"pedido": ""}])
    assert "l.csv, line 10: no row of p.csv has pedido 9" in cli("run", "pedido.rules", *TWO_TABLES)[2]
    save("p.csv", [*HEADS, HEADS[0]])
    assert cli("run", "pedido.rules", *TWO_TABLES, "--rejects", "bad.csv", "-o", "o.json")[0] == 0
    assert [each["pedido"] for each in read("o.json")] == [1002, 1003, 1004]
    assert [row["pedido"] for row in rows_of("bad.líneas.csv")] == ["1001", "1001", "9", ""]
    assert "more than one row" in rows_of("bad.csv")[0]["_error"]


def test_the_rows_of_a_case_must_agree_and_need_a_key(cli):
    assert "--key" in cli("run", "pedido.rules", "v.csv")[2]
    assert "--list líneas=FILE" in cli("run", "pedido.rules", "p.csv")[2]
    save("v.csv", [*LONG, LONG[0] | {"cliente.cp": "28001"}])
    said = cli("run", "pedido.rules", "v.csv", "--key", "pedido")[2]
    assert 'line 10: cliente.cp is "07800" in line 2 and "28001"' in said


def test_a_list_is_not_overwritten(cli):
    shutil.copy("l.csv", "o.líneas.csv")
    words = ("p.csv", "--list", "líneas=o.líneas.csv", "--key", "pedido", "-o", "o.csv")
    assert "already uses o.líneas.csv" in cli("run", "pedido.rules", *words)[2]


def test_one_case_is_explained_from_any_layout(cli):
    facts = [f"{key}={json.dumps(ORDERS[1][key])}" for key in ("cliente", "líneas")]
    layouts = [
        ("pedido.json", "--row", "2"),
        (*TWO_TABLES, "--row", "2"),
        ("v.csv", "--key", "pedido", "--row", "7"),
        facts,
    ]
    (told,) = {cli("explain", "pedido.rules", *words, "--why", "total")[1] for words in layouts}
    assert str(expected()[0][1002]).replace(".", ",") in told.replace(".", ",")
    (result,) = json.loads(cli("run", "pedido.rules", *facts, "--format", "json")[1])
    assert result["líneas"][0].items() >= {"código": "VIN-6", "importe": 378}.items()


@pytest.mark.parametrize(
    "words",
    [
        ("pedido.json", "--key", "pedido"),
        TWO_TABLES,
        ("v.csv", "--key", "pedido"),
        ("o.json", "--key", "pedido"),
    ],
)
def test_an_edit_is_counted_in_any_layout(cli, words):
    cli("run", "pedido.rules", "pedido.json", "-o", "o.json")
    Path("new.rules").write_text(
        Path("pedido.rules").read_text().replace("descuento = 10%", "descuento = 15%")
    )
    assert "1 of 4" in cli("diff", "pedido.rules", "new.rules", "--data", *words, "-o", "changes.csv")[2]
    (change,) = rows_of("changes.csv")
    assert (change["pedido"], change["base_change"], "mayorista" in change["cause"]) == ("1002", "-21", True)


@pytest.mark.parametrize("name", ["o.jsonl", "o.csv", "o.parquet"])
def test_a_result_serves_as_test_cases(cli, name):
    cli("run", "pedido.rules", "pedido.json", "-o", name)
    assert "4 passed" in "".join(cli("test", "pedido.rules", name)[1:])
    Path("new.rules").write_text(
        Path("pedido.rules").read_text().replace("descuento = 10%", "descuento = 15%")
    )
    said = "".join(cli("test", "new.rules", name)[1:])
    assert ("3 passed" in said, "líneas[1].descuento" in said) == (True, True)


def test_an_interview_takes_objects_and_lists_as_facts(cli):
    facts = [f"{key}={json.dumps(ORDERS[1][key])}" for key in ("cliente", "líneas")]
    assert str(expected()[0][1002]) in cli("ask", "pedido.rules", *facts)[1]


def test_a_terminal_shows_items_as_a_table_of_their_own(cli):
    lines = [
        line.split()
        for line in cli("run", "pedido.rules", "pedido.json", "--format", "table")[1].splitlines()
    ]
    assert ["líneas"] in lines
    assert any(line[:4] == ["2[1]", "VIN-6", "10", "42"] for line in lines)
