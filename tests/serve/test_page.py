"""The page, in a real headless Chromium and Firefox. Each test is one piece of an analyst's work."""

import json
import random
from pathlib import Path

import openpyxl
import pytest

import ruleengine
from tests.serve import browsers
from tests.serve.browsers import eventually

pytestmark = pytest.mark.xdist_group("page")

RULESETS = Path(__file__).parents[2] / "rulesets"
HOSTILE = "<img src=x onerror=alert(1)>"
POLICY = f"""ATRIBUTO edad: entero ENTRE 16 Y 110
ATRIBUTO uso: (particular, profesional)
REGLA joven: SI edad < 25 ENTONCES riesgo es alto
REGLA taxi: SI uso es profesional ENTONCES riesgo es medio
POR DEFECTO riesgo es bajo
REGLA "{HOSTILE}": SI valor > 20000 ENTONCES "<b>nota</b>" es "{HOSTILE}"
REGLA base: SIEMPRE prima = valor / 20
"""
TOKEN = "contraseña€"


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    if not getattr(browsers, request.param.upper()):
        pytest.skip(f"needs {request.param}")
    with getattr(browsers, request.param)(tmp_path_factory.mktemp(request.param)) as tab:
        yield tab


@pytest.fixture
def tab(browser):
    browser.resize(1280, 900)
    yield browser
    loaded = browser.run("() => performance.getEntriesByType('resource').map(each => each.name)")
    origin = browser.run("() => location.origin")
    faults, injected = browser.run("() => faults"), browser.texts("img, b")
    browser.run("() => (localStorage.clear(), sessionStorage.clear())")
    browser.open("about:blank")
    assert (faults, injected, [url for url in loaded if not url.startswith(origin)]) == ([], [], [])


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "policy.rules"
    path.write_text(POLICY, encoding="utf-8")
    path.with_suffix(".test.csv").write_text("caso,edad,uso,valor,riesgo\nadulto,28,particular,1,bajo\n")
    return path


@pytest.fixture(scope="module")
def address(serve, policy):
    return str(serve(policy).base_url)


@pytest.fixture(scope="module")
def orders(serve):
    return str(serve(RULESETS / "pedido.rules", "--token", TOKEN).base_url)


@pytest.fixture(scope="module")
def no_rules(serve):
    return str(serve().base_url)


def field(path):
    return f'#facts [name="{path}"]'


def error(path):
    return f'#facts [data-path="{path}"] > .error'


def save_workbook(path, rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(path)
    return path


def test_one_case_on_a_phone(tab, address):
    tab.resize(360, 740)
    tab.open(address)
    tab.sees(".waiting", "edad", "uso", "valor")
    top = "e.getBoundingClientRect().top + scrollY"
    place = tab.on(field("valor"), top)
    tab.type(field("edad"), "2")
    tab.sees("#decision", "espera a")
    assert tab.text(error("edad")) == ""
    tab.type(field("valor"), "mucho")
    tab.press("Tab")
    tab.sees(error("edad"), "«2»", "de 16 a 110")
    tab.sees(error("valor"), "«mucho»")
    assert tab.on(field("valor"), top) == place

    tab.type(field("edad"), "22")
    tab.type(field("valor"), "20.200")
    tab.put("#facts select[name=uso]", "particular")
    tab.sees("#decision", "alto", "1010", HOSTILE)
    assert "joven" in tab.texts("#text .fired")[0]
    assert tab.texts("#text .name") == ["R3"]
    assert "edad es 22" in tab.download("#report").read_text("utf-8")

    tab.click("#why-tab")
    tab.press("ArrowRight")
    tab.put("#goal-name", "prima")
    tab.type("#goal-value", "1.000")
    tab.click("#how-to")
    tab.sees("#answer", "a 20")
    tab.click("#fixing summary")
    tab.click('#fixed [value="riesgo"]')
    assert tab.texts("#apply") == []
    tab.click("#how-to")
    tab.click("#apply")
    tab.sees("#decision", "1000")
    assert tab.on(field("valor"), "e.value") == "20000"

    tab.click("#grid-tab")
    tab.sees("#grid tr.fired", "joven", "< 25", "alto")
    tab.type(field("valor"), "30.000")
    tab.put("#language", "en")
    # The tabs move as the words above them change.
    tab.sees("#decision", "1500")
    tab.click("#why-tab")
    tab.sees("#why", "valor is 30", "more than 20")
    for view in ("case", "file", "draft", "learn"):
        tab.click(f"#{view}-view")
        assert tab.run("() => document.documentElement.scrollWidth") <= 360


def test_an_order_is_pasted_edited_and_asked_for(tab, orders):
    tab.open(orders)
    tab.put("#language", "es")
    tab.type("#token", "otra")
    tab.press("Enter")
    tab.sees("#wrong-token", "no es la clave")
    tab.put("#token", TOKEN)
    tab.click("#enter")
    tab.click("#json-tab")
    order = json.loads((RULESETS / "pedido.json").read_text("utf-8"))[0]
    tab.put("#pasted", json.dumps(order))
    tab.click("#use-json")
    tab.sees("#decision", "80,18")
    tab.click("#facts .add")
    tab.type(field("líneas[3].código"), "ARR-1")
    tab.type(field("líneas[3].cantidad"), "0")
    tab.press("Tab")
    tab.sees(error("líneas[3].cantidad"), "«0»")
    tab.type(field("líneas[3].cantidad"), "4")
    order["líneas"].append({"código": "ARR-1", "cantidad": 4})
    total = ruleengine.Engine(ruleengine.load(RULESETS / "pedido.rules")).run(order).conclusions["total"]
    tab.sees("#decision", str(total).replace(".", ","))

    tab.put(field("cliente.cp"), "")
    tab.click("#interview-tab")
    tab.sees("#question", "cliente.cp")
    tab.press(*"35001", "Enter")
    tab.sees("#interview", "No hace falta preguntar más")
    tab.sees("#decision", "Canarias")


def test_a_file_is_decided_and_a_change_tried_on_it(tab, address, policy, tmp_path):
    header = ("póliza", "valor", "uso", "Edad")
    rows = [[f"P{number}", 1000.5, "particular", 16 + number % 60] for number in range(120)]
    rows[5][3], rows[70][3] = "veinte", None
    file = save_workbook(tmp_path / "casos.xlsx", [header, *rows])
    tab.open(address)
    tab.sees(".waiting", "edad")
    tab.choose_file(file)
    tab.sees("#all-rows", "119")
    tab.click("#rejected-rows")
    tab.sees("#rows tbody", "P5", "veinte", "no es un número")
    assert "P5;1000,5;particular;veinte" in tab.download("#csv").read_text("utf-8")
    tab.click("#undecided-rows")
    tab.sees("#rows .decided", "P70", "≈50,03")

    rows[5][3] = 21
    tab.choose_file(save_workbook(file, [header, *rows]))
    tab.sees("#all-rows", "120")
    tab.run("() => { window.connected = fetch; window.fetch = () => Promise.reject(new TypeError()) }")
    tab.click("#next")
    tab.sees("#table-status", "No hay conexión")
    assert "P49" in tab.text("#rows")
    tab.run("() => { window.fetch = connected; document.querySelector('#retry').click() }")
    tab.click('[aria-label="Explicar la fila 65"]')
    tab.sees("#why", "edad es 20")
    assert tab.texts("#facts label") == ["valor", "uso", "edad"]

    tab.click("#draft-view")
    tab.put("#draft-text", POLICY.replace("20000", "60.000"))
    tab.sees("#impact", "tiene un error")
    assert tab.texts("#rows table, #csv, #decision dl") == []
    tab.put("#draft-text", POLICY + "SI valro > 90000 ENTONCES riesgo es alto")
    tab.sees("#diagnostics", "Línea 8", "valro")
    tab.click("#diagnostics .link")
    assert tab.on("#draft-text", "e.value.slice(e.selectionStart, e.selectionEnd)") == "valro"
    draft = POLICY.replace("25", "30")
    tab.put("#draft-text", draft)
    moved = sum(25 <= (row[3] or 0) < 30 for row in rows)
    tab.sees("#impact", f"{moved} de 120 filas")
    tab.sees("#cases", "0 de 1", "adulto")
    tab.click("#see-changed")
    tab.sees("#rows tbody tr", "P9", "bajo → alto", "joven")

    tab.open(address)
    tab.click("#draft-view")
    tab.click("#discard")
    tab.click("#keep")
    assert tab.download("#save-draft").read_text("utf-8") == draft
    assert policy.read_text("utf-8") == POLICY
    try:
        policy.write_text(POLICY.replace("25", "99"), "utf-8")
        tab.sees("#notice", "riesgo: se esperaba bajo, y sale alto")
        policy.write_text(POLICY.replace("25", "26"), "utf-8")
        tab.sees("#colleague ins", "edad < 26")
    finally:
        policy.write_text(POLICY, "utf-8")
    tab.click("#discard")
    tab.click("#lose")
    eventually(lambda: tab.on("#draft-text", "e.value") == POLICY)


def test_rules_are_learned_edited_and_downloaded(tab, no_rules):
    chance = random.Random(1)
    ages = [chance.choice([20, 22, 50, 60]) for _ in range(200)]
    lines = [f"{age};{'sí' if age < 30 else 'no'};{chance.choice('ab')};1/2/2024" for age in ages]
    tab.open(no_rules)
    tab.put("#language", "es")
    tab.sees("#drop", "aprender reglas")
    tab.drop("partes.csv", "\n".join(["edad;parte;zona;alta", *lines]))
    tab.sees(".troubled:has(#option-date_format)", "1/2/2024")
    tab.put("#option-date_format", "dd/mm/yyyy")
    tab.put("#target", "parte")
    tab.put("#size", "3")
    tab.click("#start-learning")
    tab.sees("#held-out", "100")
    learned = ruleengine.load(tab.download("#save-draft"))
    assert len(learned) <= 3
    assert [ruleengine.Engine(learned).run({"edad": age}).conclusions["parte"] for age in (20, 60)] == [
        "sí",
        "no",
    ]
    tab.put("#draft-text", "SI edad < 30 ENTONCES parte es no\nPOR DEFECTO parte es sí")
    tab.sees("#score .main", "▼ 100")
    assert len(tab.texts("#score svg circle")) == 2


def test_a_saved_explanation_is_one_page_of_text(browser, cli, policy, tmp_path):
    letter = tmp_path / "why.html"
    assert cli("explain", policy, "edad=22", "valor=30000", "secreto=zzz", "--html", letter)[0] == 0
    browser.open(letter.as_uri())
    text = browser.text("body")
    assert "edad es 22" in text and HOSTILE in text and "zzz" not in text
    assert browser.texts("img, b, script, link") == []
