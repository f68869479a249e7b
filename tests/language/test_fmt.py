import io
from dataclasses import replace

import pytest

from ruleengine.language import formatter
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.files import read_ruleset
from ruleengine.language.formatter import format_text, rewrite_text

MESSY = """

# Seguro
incluir 'comun.rules'   # compartido



atributo uso : (particular, # el normal
   profesional)
Regla 1: si “edad”≥25 y base>1_000.50 entonces prima=3.1250 (P=3/4=0.75) con soporte=0.5
# Jóvenes
si edad<25 # pocos años
   # y además
   y uso es particular entonces riesgo es alto
por defecto riesgo es bajo
# fin"""
TIDY = """\
# Seguro
INCLUIR "comun.rules"  # compartido

ATRIBUTO uso: (particular,  # el normal
  profesional)
REGLA 1: SI edad >= 25 AND base > 1_000.50 ENTONCES prima = 3.1250 (P=3/4=0.75) CON soporte = 0.5

# Jóvenes
SI edad < 25  # pocos años
  # y además
  AND uso es particular
ENTONCES riesgo es alto

POR DEFECTO riesgo es bajo
# fin
"""


def test_one_layout():
    assert format_text(MESSY) == format_text(TIDY) == TIDY
    assert (format_text(" \n"), format_text("\n# a  ")) == ("", "# a\n")


def test_keywords_turn_into_english_and_back():
    english = format_text(TIDY, language="en")
    assert "IF edad < 25  # pocos años\n  # y además\n  AND uso is particular\nTHEN riesgo is alto" in english
    assert format_text(english, language="es") == TIDY
    assert format_text("DEFAULT a = 3.125", language="es") == "POR DEFECTO a = 3.1250\n"


def test_a_layout_that_would_change_the_rules_is_refused(monkeypatch):
    monkeypatch.setattr(formatter._Formatter, "number", lambda self, number: "7")
    with pytest.raises(RuleError, match="left as it is"):
        format_text("SIEMPRE a = 1")


def test_check_reports_and_fmt_rewrites(cli, tmp_path):
    path = tmp_path / "a.rules"
    path.write_bytes(MESSY.replace("≥", ">=").replace("\n", "\r\n").encode("cp1252"))
    before = path.read_bytes()
    assert cli("fmt", "--check", tmp_path) == (1, "", f"would change {path}\n")
    assert path.read_bytes() == before
    assert cli("fmt", path) == (0, "", f"changed {path}\n")
    assert path.read_bytes() == TIDY.replace("\n", "\r\n").encode()
    assert cli("fmt", "--check", path) == (0, "", "")


def test_one_broken_file_leaves_all_as_they_are(cli, tmp_path):
    (tmp_path / "a.rules").write_text("si a entonces b")
    (tmp_path / "b.rules").write_text("si a entonces")
    status, _, error = cli("fmt", tmp_path)
    assert (status, "b.rules:1:14" in error) == (2, True)
    assert (tmp_path / "a.rules").read_text() == "si a entonces b"


def test_standard_input(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"si a entonces b")))
    assert cli("fmt", "-", "--lang", "en") == (0, "IF a THEN b\n", "")


def test_rewriting_keeps_comments_and_never_reaches_into_an_include(tmp_path):
    path = tmp_path / "a.rules"
    path.write_text(text := 'INCLUIR "b.rules"\nSI a ENTONCES b # one\nSI c AND d ENTONCES e # two\n')
    (tmp_path / "b.rules").write_text("SIEMPRE z")
    rules = read_ruleset(path)
    included, _, last = rules.rules
    shorter = replace(rules, rules=(included, replace(last, condition=last.condition.operands[1])))
    assert rewrite_text(text, path, shorter) == 'INCLUIR "b.rules"\n# one\nSI d ENTONCES e  # two\n'
    with pytest.raises(RuleError, match="included file"):
        rewrite_text(text, path, replace(rules, rules=rules.rules[1:]))


def test_simplify_drops_what_changes_no_result(cli, tmp_path):
    path = tmp_path / "a.rules"
    path.write_text("SI a > 5 AND a > 1 ENTONCES b es c # grande\nSI a > 9 AND a < 2 ENTONCES b es d\n")
    assert cli("fmt", "--simplify", path)[0] == 0
    assert path.read_text() == "SI a > 5 ENTONCES b es c  # grande\n"


def test_simplify_leaves_a_file_whose_includer_gives_it_another_meaning(cli, tmp_path):
    (tmp_path / "main.rules").write_text('ESTRATEGIA suma\nINCLUIR "part.rules"\n')
    part = tmp_path / "part.rules"
    part.write_text(text := "SI a > 1 ENTONCES b = 1\nSI a > 2 ENTONCES b = 2\n")
    status, _, error = cli("fmt", "--simplify", part)
    assert (status, "main.rules includes this file" in error, part.read_text()) == (2, True, text)
