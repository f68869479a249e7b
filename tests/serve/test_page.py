"""The page, in a real headless Chromium."""

import base64
import shutil
from pathlib import Path

import openpyxl
import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [pytest.mark.skipif(not CHROMIUM, reason="needs Chromium"), pytest.mark.xdist_group("page")]
expect.set_options(timeout=30_000)

HOSTILE = "<img src=x onerror=alert(1)>"
POLICY = f"""
ATRIBUTO uso: (particular, profesional)
REGLA joven: SI edad < 25 ENTONCES riesgo es alto
REGLA taxi: SI uso es profesional ENTONCES riesgo es medio
REGLA resto: POR DEFECTO riesgo es bajo
REGLA "{HOSTILE}": SI ingresos > 20000 ENTONCES "<b>nota</b>" es "{HOSTILE}"
"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "policy.rules"
    path.write_text(POLICY, encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def address(serve, policy):
    return str(serve(policy).base_url)


@pytest.fixture
def page(browser, address):
    page, faults, requested = browser.new_page(), [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: requested.append(request.url))
    page.goto(address)
    expect(page.locator("#decision")).to_contain_text("sin decidir")
    yield page
    page.close()
    assert faults == []
    assert [url for url in requested if not url.removeprefix("blob:").startswith(address)] == []


def field(page, name):
    return page.locator(f'#facts [name="{name}"]')


def test_the_decision_follows_the_typing(page):
    expect(page.locator(".waiting button")).to_have_text(["edad", "uso", "ingresos"])
    field(page, "edad").fill("22")
    expect(page.locator(".waiting button")).to_have_text(["ingresos"])
    field(page, "uso").select_option("profesional")
    expect(page.locator("#why")).to_contain_text("La regla «taxi» daría medio")
    expect(page.locator("#text .fired")).to_contain_text("joven")
    expect(page.locator("#text .lost").first).to_contain_text("taxi")
    field(page, "edad").fill("veinte")
    expect(field(page, "edad")).to_have_attribute("aria-invalid", "true")


def test_names_and_values_stay_text_and_numbers_survive_a_change_of_language(page):
    field(page, "ingresos").fill("20.200")
    expect(page.locator("#decision")).to_contain_text(f"<b>nota</b>{HOSTILE}")
    page.select_option("#language", "en")
    expect(page.locator("#why")).to_contain_text("ingresos is 20200 (more than 20000)")
    assert page.locator("img, b").count() == 0


def test_why_not_and_what_would_change_it_by_keyboard(page):
    field(page, "edad").fill("22")
    field(page, "uso").select_option("particular")
    expect(page.locator("#why")).to_contain_text("riesgo es alto")
    page.focus("#why-tab")
    for key in ("ArrowRight", "Tab", "Tab", *"bajo", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#answer")).to_contain_text("solo vale por defecto")
    page.press("#how-to", "Enter")
    expect(page.locator("#answer")).to_contain_text("Cambiar edad de 22 a 25")
    page.press("#apply", "Enter")
    expect(page.locator("#decision")).to_contain_text("bajo")


def test_a_dropped_file_is_decided_and_any_row_explained(page, tmp_path):
    workbook = openpyxl.Workbook()
    for row in [("Edad", "uso", "ingresos"), *((age, "particular", 3.125) for age in range(120, 0, -1))]:
        workbook.active.append(row)
    workbook.save(tmp_path / "casos.xlsx")
    drop = """content => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([Uint8Array.from(atob(content), c => c.charCodeAt(0))], "casos.xlsx"));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
    }"""
    page.evaluate(drop, base64.b64encode((tmp_path / "casos.xlsx").read_bytes()).decode())
    expect(page.locator("#rows")).to_contain_text("120 filas, 0 sin decidir")
    with page.expect_download() as download:
        page.click("#csv")
    assert Path(download.value.path()).read_text(encoding="utf-8-sig").count("alto") == 24
    page.fill("#go-to", "100")
    page.press("#go-to", "Enter")
    page.get_by_label("Explicar la fila 101").click()
    expect(page.locator("#why")).to_contain_text("edad es 20 (menos de 25)")
    expect(field(page, "ingresos")).to_have_value("3,125")


def test_the_scratch_editor_leaves_the_file_alone(page, policy):
    field(page, "edad").fill("28")
    page.click("#editor-tab")
    page.fill("#scratch", "SI edad < 30 ENTONCE riesgo es alto")
    expect(page.locator("#diagnostics")).to_contain_text("did you mean ENTONCES")
    page.fill("#scratch", "SI edad < 30 ENTONCES riesgo es alto")
    expect(page.locator("#decision")).to_contain_text("alto")
    expect(page.locator("#notice")).to_contain_text("borrador")
    page.click("#discard")
    expect(page.locator("#decision")).to_contain_text("sin decidir")
    assert policy.read_text(encoding="utf-8") == POLICY


def test_a_phone_needs_no_sideways_scrolling(page):
    page.set_viewport_size({"width": 360, "height": 740})
    for tab in page.get_by_role("tab").all():
        tab.click()
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_saved_explanation_is_one_page_of_text(browser, cli, policy, tmp_path):
    assert (
        cli("explain", policy, "edad=22", "ingresos=30000", "secreto=zzz", "--html", tmp_path / "why.html")[0]
        == 0
    )
    page = browser.new_page()
    page.goto((tmp_path / "why.html").as_uri())
    text = page.inner_text("body")
    assert "edad es 22" in text and HOSTILE in text and "zzz" not in text
    assert page.locator("img, b, script, link").count() == 0
    page.close()


def test_it_says_why_an_edit_has_not_gone_live(browser, serve, tmp_path):
    rules = tmp_path / "p.rules"
    rules.write_text("SI edad < 27 ENTONCES riesgo es alto\nPOR DEFECTO riesgo es bajo\n")
    (tmp_path / "p.test.csv").write_text("caso,edad,riesgo\nadulto,40,bajo\n")
    page = browser.new_page()
    page.goto(str(serve(rules).base_url))
    expect(page.locator("#text")).to_contain_text("27")
    rules.write_text(rules.read_text().replace("27", "270"))
    expect(page.locator("#notice")).to_contain_text("riesgo: expected bajo, got alto")
    page.close()
