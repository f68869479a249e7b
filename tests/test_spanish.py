"""Each door speaks its reader's language, and a message keeps its code."""

import json
import pickle
import subprocess
import sys

import polars as pl
import pytest

import ruleengine
from ruleengine import RuleError, translated
from ruleengine.check import check
from ruleengine.language import catalogue
from ruleengine.language.messages import code_of, join_messages, language_of_locale, msg, setting

MISSPELT = "ATRIBUTO cielo: (soleado, nublado)\nSI cielo es soleao ENTONCES salir\n"
IMPOSSIBLE = "SI edad > 5 AND edad < 2 ENTONCES riesgo es alto\nPOR DEFECTO riesgo es bajo\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def saved(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return name

    return saved


def error_in(text):
    with pytest.raises(RuleError) as caught:
        ruleengine.parse(text)
    return caught.value


def test_python_is_english_until_asked(monkeypatch):
    monkeypatch.setenv("LANGUAGE", "es")
    error = error_in(MISSPELT)
    assert "soleao is not a value of cielo" in str(error)
    for each in (error, pickle.loads(pickle.dumps(error))):
        spanish = translated(each, "es")
        assert "soleao no es un valor de cielo" in spanish
        assert spanish.endswith("sugerencia: ¿quería decir soleado?")
        assert each.code == each.diagnostics[0].code == "RE0938"


def test_keywords_in_a_hint_follow_the_rules_and_not_the_reader():
    assert "ponga THEN delante" in translated(error_in("IF a > 1 b = 2"), "es")
    assert "put ENTONCES before" in translated(error_in("SI a > 1 b = 2"), "en")


def test_a_code_follows_its_entry_through_a_rewording(monkeypatch):
    entry = catalogue.entries()["there is no column {name}"]
    monkeypatch.setitem(catalogue.entries(), "{name} is no column", entry)
    assert code_of(msg("{name} is no column", name="a")) == entry.code


def test_users_text_is_never_translated_or_formatted():
    message = join_messages("; ", [msg("there is no column {name}", name="rule {0}"), "rule"])
    assert translated("«" + message + "»", "es") == "«no existe la columna rule {0}; rule»"


def test_thousands_cannot_be_taken_for_decimals():
    assert translated(msg("{count:,} more", count=1500), "es") == "1 500 más"


@pytest.mark.parametrize(
    ("door", "remedy"),
    [("python", 'decimal=","'), ("command", "--decimal ,"), ("page", "«Signo decimal: ,»")],
)
def test_a_remedy_is_named_as_each_door_has_it(door, remedy):
    assert translated(setting("--decimal ,"), "es", door) == remedy


@pytest.mark.parametrize(
    ("variables", "language"),
    [
        ({"LANG": "es_ES.UTF-8"}, "es"),
        ({"LANG": "es_MX.UTF-8", "LC_ALL": "C"}, "en"),
        ({"LANG": "en_GB.UTF-8", "LC_MESSAGES": "es_AR"}, "es"),
        ({"LANGUAGE": "ca:es:en"}, "es"),
        ({"LANG": "et_EE.UTF-8"}, "en"),
    ],
)
def test_the_locale(monkeypatch, variables, language):
    for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.setenv(name, variables.get(name, ""))
    assert language_of_locale() == language


def test_lang_chooses_and_else_the_locale(cli, write, monkeypatch):
    rules = write("a.rules", MISSPELT)
    assert "no es un valor" in cli("check", rules, "--lang=es")[2]
    assert "is not a value" in cli("check", rules)[2]
    monkeypatch.setenv("LANGUAGE", "es")
    assert "no es un valor" in cli("check", rules)[2]
    assert "is not a value" in cli("check", rules, "--lang", "en")[2]


def test_every_command_takes_lang(cli):
    from ruleengine.cli.main import VERBS

    for verb in VERBS:
        status, _, errors = cli(*([verb, "roc"] if verb == "plot" else [verb]), "--lang", "es", "--nada")
        assert status == 2 and "sugerencia: consulte ruleengine" in errors and "--lang" not in errors, verb


def test_findings(cli, write):
    rules = write("a.rules", IMPOSSIBLE)
    _, shown, notes = cli("check", rules, "--lang", "es")
    assert "imposible: la condición de la regla R1 no puede cumplirse nunca" in shown
    assert notes == "a.rules: 2 reglas, 1 hallazgo (1 imposible)\n"
    (spanish,), (english,) = (
        json.loads(cli("check", rules, "--format", "json", "--lang", each)[1]) for each in ("es", "en")
    )
    assert spanish["code"] == english["code"] == check(ruleengine.parse(IMPOSSIBLE))[0].code is not None
    assert spanish["kind"] == "impossible" and spanish["message"].startswith("la condición")


def test_bad_rows(cli, write):
    rules, data = write("a.rules", "SI edad < 25 ENTONCES joven"), write("d.csv", "edad,n\n22,a\nveinte,b\n")
    errors = cli("run", rules, data, "--lang", "es")[2]
    assert 'd.csv, línea 3: "veinte", en la columna edad, no es un número' in errors and "--rejects" in errors
    notes = cli("run", rules, data, "--rejects", "r.csv", "--lang", "es")[2]
    assert notes.startswith("2 filas: 1 con decisión, 1 aparte")
    assert pl.read_csv("r.csv")["_error"][0].endswith("no es un número")


def test_a_spanish_run_with_nothing_to_say_reads_no_catalogue(write):
    words = ["run", write("a.rules", "SI edad < 25 ENTONCES joven"), "edad=3", "--lang", "es"]
    program = (
        f"import sys, ruleengine.cli.main as m; assert not m.main({words}); assert 'babel' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
