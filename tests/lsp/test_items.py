"""Completion, hover, navigation and renaming in rules about items, tables and functions."""

import pytest

from ruleengine import RuleError
from ruleengine.lsp import navigation
from ruleengine.lsp.completion import complete
from ruleengine.lsp.describing import describe, describe_word, outline
from ruleengine.lsp.project import Project

ORDER = """\
CADA línea EN líneas
CADA otra EN líneas
CADA aviso EN avisos
TABLA tipo:
| código | iva |
| a      | 21% |
TABLA zona DESDE "zonas.csv"
FUNCION neto(precio) = precio * 0.9
SI línea.código = tipo.código Y cp = zona.cp ENTONCES línea.total = neto(línea.precio) * tipo.iva
SI otra.precio > "línea.precio" ENTONCES NUEVO aviso(nota = texto("{línea.precio:2} de {precio}"))
SIEMPRE n = redondear(cuenta(aviso DONDE aviso.nota TERMINA EN x))
"""


@pytest.fixture
def edit(tmp_path):
    (tmp_path / "zonas.csv").write_text("cp\n08001\n")

    def at(before, text=ORDER):
        project, path = Project(), tmp_path / "a.rules"
        project.edit(path, text)
        return project, path, text.index(before) + len(before)

    return at


@pytest.mark.parametrize(
    ("before", "name", "changes"),
    [
        (
            "neto(línea.pre",
            "línea.coste",
            {"línea.precio": "línea.coste", "otra.precio": "otra.coste", '"línea.coste"': "línea.coste"},
        ),
        ("neto(lín", "l", {"línea.": "l.", "CADA línea": "CADA l", '"l.precio"': "l.precio"}),
        ("tipo.iv", "tasa", {"iva": "tasa"}),
        ("= tip", "t", {"tipo": "t"}),
        ("= net", "limpio", {"neto": "limpio"}),
        ("neto(pre", "p", {"(precio) = precio": "(p) = p"}),
        ("de {pre", "precio base", {"{precio}": "{[precio base]}"}),
        ("aviso(no", "texto", {"nota": "texto"}),
    ],
)
def test_renaming(edit, before, name, changes):
    renamed = expected = ORDER
    for place, text in sorted(navigation.rename(*edit(before), name), key=lambda each: -each[0].start):
        renamed = renamed[: place.start] + text + renamed[place.end :]
    for old, new in changes.items():
        expected = expected.replace(old, new)
    assert renamed == expected


@pytest.mark.parametrize(
    ("before", "name", "words"),
    [("zona.c", "x", "zonas.csv"), ("= net", "suma", "language's own"), ("tipo.iv", "código", "in use")],
)
def test_renaming_is_refused_where_it_would_break_the_rules(edit, before, name, words):
    with pytest.raises(RuleError, match=words):
        navigation.rename(*edit(before), name)


def test_definitions(edit):
    for before, line in (("neto(lín", 1), ("tipo.iv", 5), ("zona.c", 7), ("= net", 8), ("aviso.no", 10)):
        assert [place.line for place in navigation.definitions(*edit(before))] == [line]
    assert navigation.definitions(*edit('"zonas.c'))[0].file.endswith("zonas.csv")


def test_hover_and_outline(edit):
    for before, words in (
        ("tipo.iv", "a column of number"),
        ("neto(lín", "an item of `líneas`"),
        ("= net", "precio * 0.9"),
    ):
        project, path, offset = edit(before)
        assert words in describe(
            project.analysis(path), navigation.occurrence_at(project, path, offset).symbol, "es"
        )
    for before, words in (
        ("redond", "halves"),
        ("(cuen", "cuenta(c [DONDE c])"),
        ("TERMI", "a TERMINA EN t"),
    ):
        project, path, offset = edit(before)
        assert words in describe_word(project.file(path).tokens, offset, "es")[1]
    headings = {each.name: each.detail for each in outline(project.analysis(path), project.file(path))}
    assert headings["TABLA tipo"] == "1 row of código, iva"


@pytest.mark.parametrize(
    ("typed", "replaced", "offered"),
    [
        ("SI otra.", "otra.", {"otra.total", "zona.cp", "tipo.iva"}),
        ("SI otra.to", "otra.to", {"otra.total"}),
        ("SIEMPRE m = 1 + ", "", {"neto", "suma", "sumar_meses", "texto"}),
        ("SI cp ", "", {"TERMINA EN", "CONTIENE"}),
        ("SI suma(línea.total ", "", {"DONDE"}),
        ("SIEMPRE NUEVO ", "", {"aviso"}),
    ],
)
def test_completion(edit, typed, replaced, offered):
    project, path, offset = edit(ORDER + typed, ORDER + typed)
    start, end, choices = complete(project.file(path), project.analysis(path).symbols, offset)
    assert (ORDER + typed)[start:end] == replaced
    assert offered <= {choice.text for choice in choices}
