"""What the page asks of the service about files, drafts, goals and learning."""

import gzip
import io
import random

import openpyxl
import pytest

from ruleengine.serve.cache import Cache

POLICY = """ATRIBUTO alta: fecha
ATRIBUTO uso: (particular, profesional)
SIEMPRE edad = año - nacimiento
SI edad < 25 Y uso es particular ENTONCES riesgo es alto
POR DEFECTO riesgo es bajo
SI alta > 2000-01-01 ENTONCES prima = valor / 20
"""
HEADER = ["id", "año", "nacimiento", "uso", "alta", "valor"]


@pytest.fixture(scope="module")
def client(serve, tmp_path_factory):
    rules = tmp_path_factory.mktemp("workbench") / "policy.rules"
    rules.write_text(POLICY, "utf-8")
    return serve(rules)


def asked(client, topic, upload, **more):
    response = client.post(f"/page/{topic}", json=upload | more)
    assert response.is_success, response.text
    return response


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def test_all_of_a_files_problems_come_at_once_with_their_options(client):
    upload = client.upload("a.csv", "año;nacimiento;alta;valor\n2020;2000;1/2/2024;1.250\n".encode())
    faults = client.post("/page/table", json=upload).json()["detail"]
    assert {each["control"] for each in faults} == {"decimal", "date_format", "allow_missing"}
    reading = {"decimal": ",", "date_format": "dd/mm/yyyy", "allow_missing": "on"}
    facts = asked(client, "row", upload, reading=reading).json()["facts"]
    assert facts == {"año": 2020, "nacimiento": 2000, "alta": "2024-02-01", "valor": 1250}


def test_orders_with_a_row_for_each_line_are_decided_once_their_key_is_chosen(client):
    draft = {"draft": "CADA línea EN líneas\nSIEMPRE total = suma(línea.precio * 2)"}
    upload = client.upload("a.csv", b"pedido,precio\nA,1\nB,10\nA,2\n") | draft
    (fault,) = client.post("/page/table", json=upload).json()["detail"]
    assert (fault["control"], fault["choices"]) == ("key", ["pedido", "precio"])
    upload["reading"] = {"key": "pedido"}
    rows = asked(client, "table", upload).json()["rows"]
    assert [row["cells"] for row in rows] == [["A", "1", "6"], ["B", "10", "20"], ["A", "2", "6"]]
    assert asked(client, "row", upload, number=3).json()["facts"] == {
        "líneas": [{"precio": 1}, {"precio": 2}]
    }


@pytest.mark.parametrize(
    ("lang", "line"),
    [("es", "A;2020;2000;particular;2024-02-01;10,5;"), ("en", "A,2020,2000,particular,2024-02-01,10.5,")],
)
def test_a_sheet_is_chosen_and_its_csv_suits_the_language(client, lang, line):
    rows = [HEADER, ["A", 2020, 2000, "particular", "2024-02-01", 10.5]]
    upload = client.upload("a.xlsx", workbook(enero=rows, febrero=rows))
    assert client.post("/page/table", json=upload).json()["detail"][0]["choices"] == ["enero", "febrero"]
    text = asked(client, "download", upload, reading={"sheet": "febrero"}, lang=lang).content.decode()
    assert text.startswith("\ufeffid") and line in text and f"0{line[-3]}525" in text


def test_last_times_decisions_are_compared_and_bad_rows_keep_their_numbers(client):
    lines = [
        ";".join([*HEADER, "riesgo", "prima"]),
        "A;2020;2000;particular;2024-02-01;10,5;Alto;0,525",
        "B;2020;x;particular;2024-02-01;20;alto;1",
        "C;2020;1950;particular;2024-02-01;20;alto;1",
        "D;2020;1950;particular;2024-02-01;20;bajo;",
        "E;2020;;particular;2024-02-01;20;;1",
    ]
    upload = client.upload("a.csv", "\n".join(lines).encode())
    page = asked(client, "table", upload, rows="changed").json()
    assert page["counts"] == {"all": 4, "changed": 2, "undecided": 1, "rejected": 1}
    assert [(row["number"], row["before"]) for row in page["rows"]] == [
        (3, {"riesgo": "alto"}),
        (4, {"prima": ""}),
    ]
    assert "riesgo" not in asked(client, "row", upload, number=3).json()["facts"]
    (rejected,) = asked(client, "table", upload, rows="rejected").json()["rows"]
    assert (rejected["number"], rejected["place"], rejected["key"]) == (2, 3, "B")

    draft = {"draft": POLICY.replace("< 25", "< 18"), "rows": "changed"}
    page = asked(client, "table", upload, **draft).json()
    assert [(row["number"], row["before"]) for row in page["rows"]] == [(1, {"riesgo": "alto"})]
    assert "A;1;alto;bajo" in asked(client, "download", upload, **draft).text


def test_a_file_that_is_not_held_is_asked_for_again(client):
    assert client.post("/page/table", json={"upload": "0" * 64}).status_code == 410


def test_the_cache_drops_what_was_used_longest_ago():
    cache = Cache(megabytes=2)
    cache.put("a", 1, 10), cache.put("b", 2, 10), cache.get("a"), cache.put("c", 3, 10)
    assert [cache.get(key) for key in "abc"] == [1, None, 3]


def test_a_derived_fact_can_be_held_fixed(client):
    case = {"facts": {"año": 2020, "nacimiento": 2000, "uso": "particular"}, "goal": {"riesgo": "bajo"}}
    assert "uso" not in asked(client, "how-to", case, fixed=["uso"]).json()["changes"]
    assert asked(client, "how-to", case, fixed=["edad"]).json()["changes"] == {"uso": "profesional"}
    assert asked(client, "how-to", case, fixed=["edad", "uso"]).json()["changes"] is None


def test_a_derived_fact_of_items_can_be_held_fixed(client):
    question = {
        "draft": "CADA hijo EN hijos\nSIEMPRE hijo.edad = 2020 - hijo.año\n"
        "SI alguno(hijo.edad < 3) ENTONCES ayuda es alta\nPOR DEFECTO ayuda es baja",
        "facts": {"hijos": [{}]},
        "typed": {"hijos": [{"año": "2.010"}]},
        "lang": "es",
        "goal": {"ayuda": "alta"},
    }
    assert list(asked(client, "how-to", question).json()["changes"]) == ["hijos[1].año"]
    assert asked(client, "how-to", question, fixed=["hijo.edad"]).json()["changes"] is None


def test_numbers_are_learned_and_scored_on_rows_that_were_not_seen(client):
    chance = random.Random(1)
    rows = [
        (x := chance.randrange(100), 1000 * (x > 50) + round(chance.uniform(0, 10), 1)) for _ in range(200)
    ]
    upload = client.upload("a.csv", "\n".join(["x,y", "7,", *(f"{x},{y}" for x, y in rows)]).encode())
    upload["target"] = "y"
    text = asked(client, "learn", upload, most_rules=3).json()["text"]
    score = asked(client, "score", upload, draft=text).json()
    assert (score["rows"], score["seen_rows"]) == (50, 150)
    assert score["score"] < score["baseline"] / 4
    zero = asked(client, "score", upload, draft="SIEMPRE y = 0").json()
    assert 50 * zero["score"] + 150 * zero["seen"] == pytest.approx(sum(y for _, y in rows))


def test_with_no_rules_nothing_is_decided(serve):
    assert serve().post("/run", json={"edad": 22}).status_code == 409


@pytest.mark.parametrize("topic", ["table", "columns"])
def test_a_small_file_that_unpacks_to_too_many_rows_is_refused(client, topic):
    rows = "".join(f"{number % 997},1\n" for number in range(1_000_001))
    upload = client.upload("a.csv.gz", gzip.compress(f"a,b\n{rows}".encode(), 1))
    refusal = client.post(f"/page/{topic}?lang=en", json=upload | {"draft": "SIEMPRE c = a + b"})
    assert refusal.json()["detail"][0]["message"] == "the table is too large for the page"


def test_orders_with_their_lines_on_another_sheet_are_decided_shown_and_downloaded(client):
    lines = [["pedido", "precio"], ["A", 1], ["B", 10], ["A", 2], ["Z", 7]]
    upload = client.upload(
        "a.xlsx", workbook(pedidos=[["pedido", "portes"], ["A", 5], ["B", 0]], líneas=lines)
    )
    upload["draft"] = "CADA línea EN líneas\nSIEMPRE línea.doble = línea.precio * 2\n"
    upload["draft"] += "SIEMPRE total = suma(línea.doble) + portes"
    (fault,) = client.post("/page/table", json=upload).json()["detail"]
    assert fault["control"] == "key" and "pedido" in fault["choices"]
    upload["reading"] = {"key": "pedido"}
    listing = asked(client, "table", upload).json()
    assert [row["cells"][-1] for row in listing["rows"]] == ["11", "20"]
    assert listing["orphans"] == 1
    facts = asked(client, "row", upload, number=1).json()["facts"]
    assert facts == {"portes": 5, "líneas": [{"precio": 1}, {"precio": 2}]}
    book = openpyxl.load_workbook(io.BytesIO(asked(client, "download", upload, format="xlsx").content))
    assert list(book["pedidos"].values)[1:] == [
        ("A", 5, '[{"doble":2},{"doble":4}]', 11),
        ("B", 0, '[{"doble":20}]', 20),
    ]
