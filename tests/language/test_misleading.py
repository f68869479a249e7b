import pytest

import ruleengine
from ruleengine import Engine, RuleError
from ruleengine.cli.main import main
from ruleengine.language.formatter import format_text
from ruleengine.language.misleading.search import misreadings
from ruleengine.lsp.project import Analysis

RANKED = "ESTRATEGIA confianza\nSI a ENTONCES dx es gripe CON confianza = {}\nSI b ENTONCES dx es alergia{}"
BOTH = {"a": True, "b": True}

# Rules, a spelling that the hint offers, facts, and what version 0.2.0 concluded from them.
MISLEADING = [
    ("SI c es Castilla y León ENTONCES t = 9", '"Castilla y León"', {"c": "Castilla", "León": 1}, {"t": 9}),
    ("SIEMPRE c es Castilla Y León", "Castilla AND León", {}, {"c": "Castilla", "León": True}),
    ("if c is Bosnia and Herzegovina then t", '"Bosnia and Herzegovina"', {"c": "x"}, {}),
    ("SI c es Blanco o Negro ENTONCES t", "Blanco OR Negro", {"c": "x", "Negro": 1}, {"t": True}),
    ("SI s es caza y pesca ENTONCES t", '"caza y pesca"', {"s": "caza y pesca"}, {}),
    ("SIEMPRE p = redondear(x, 0.01)", "redondear(x, 2)", {"x": 12.53}, {"p": 13}),
    ("SIEMPRE p = redondear(x, 0.05)", "redondear(x / 0.05) * 0.05", {"x": 12.53}, {"p": 13}),
    ("SIEMPRE p = redondear(x, -0.5)", "or -1 for", {"x": 12.53}, {"p": 10}),
    ("SIEMPRE p = redondear(x, 100)", "redondear(x, -2)", {"x": 12.53}, {"p": 12.53}),
    ("TERMINO alta: t >= 38\nSI tension es alta ENTONCES h", '"alta"', {"tension": "alta"}, {"h": True}),
    ("TERMINO alta: t >= 38\nSI p EN (baja, alta) ENTONCES h", "TERMINO alta: p", {"p": 190}, {}),
    (RANKED.format(0.9, " CON confiansa = 0.1"), "write confianza", BOTH, {"dx": "alergia"}),
    (RANKED.format(0.9, " CON FC = 0.1"), "confianza = 1", BOTH, {"dx": "alergia"}),
    (RANKED.format(80, ""), "write 0.8", BOTH, {"dx": "gripe"}),
    (RANKED.format(80, " CON confiansa = 90"), "write 0.8", BOTH, {"dx": "gripe"}),
    (RANKED.format(80, ' CON confianza = 900 PORQUE "x"'), "write 0.8", BOTH, {"dx": "alergia"}),
    (RANKED.format(0.6, " (P=3/4=0.57)"), "(P=3/4) or (P=0.57)", BOTH, {"dx": "gripe"}),
    (
        "ESTRATEGIA voto SI a ENTONCES d es x CON pesso = 5 SI b ENTONCES d es z CON peso = 2",
        "write peso",
        BOTH,
        {"d": "z"},
    ),
    ("SI fumador es cierto ENTONCES r", "write verdadero", {"fumador": "cierto"}, {"r": True}),
    ("SI fumadora no es falsa ENTONCES r", "write falso", {"fumadora": "no"}, {"r": True}),
    ("OPCIONAL m\nSI m es nulo ENTONCES r", "m es desconocido", {}, {}),
    ("OPTIONAL m\nIF m = null THEN r", "m is unknown", {"m": "NULL"}, {"r": True}),
    ("OPCIONAL m\nSI NO m != vacío ENTONCES r", '"vacío"', {}, {}),
    ('OPCIONAL m\nSI m es "" ENTONCES r', "m es desconocido", {"m": "x"}, {}),
    ('OPCIONAL m\nSI m EN ("", a, " ") ENTONCES r', "m es desconocido", {"m": "a"}, {"r": True}),
    ("SI a ENTONCES t es x\nSI NO ENTONCES t es z", "POR DEFECTO", {"a": False, "NO": True}, {"t": "z"}),
    ("IF else THEN t", "DEFAULT", {"else": True}, {"t": True}),
    ('SIEMPRE m = "Son " + n + " €"', 'texto("Son {n} €")', {"Son": 1, "n": 2, "€": 3}, {"m": 6}),
    (
        'SI cp ENTRE "08000" Y "08999" ENTONCES b',
        "write 8000",
        {"cp": 2, "08000": 1, "08999": 3},
        {"b": True},
    ),
    ('SI f > "31/01/2024" ENTONCES b', "write 2024-01-31", {"f": 2, "31/01/2024": 1}, {"b": True}),
    ('SI nota <= "B" ENTONCES t', "after EN", {"nota": 1, "B": 1}, {"t": True}),
    ("SIEMPRE tramo = 16_30", '"16_30"', {}, {"tramo": 1630}),
    ("SI t EN (1_3, 4_6) ENTONCES b", "13 for the number", {"t": 46}, {"b": True}),
    ("SIEMPRE tramo = 18-25", '"18-25"', {}, {"tramo": -7}),
]


@pytest.mark.parametrize(("text", "spelling", "facts", "concluded"), MISLEADING)
def test_it_opens_is_refused_and_upgrades_to_what_it_meant(text, spelling, facts, concluded, tmp_path):
    path = tmp_path / "a.rules"
    path.write_text(text, encoding="utf-8")
    rules = ruleengine.load(path)
    with pytest.raises(RuleError) as refusal:
        Engine(rules)
    assert spelling in str(refusal.value)

    analysis = Analysis(path, {})
    assert (analysis.rules, analysis.is_whole) == (rules, True)
    assert spelling in "".join(map(str, analysis.faults))

    assert len(misreadings(ruleengine.parse(format_text(text)))) == len(misreadings(rules))

    assert main(["fmt", "--upgrade", str(path)]) == 0
    assert Engine(ruleengine.load(path)).run(facts).conclusions == concluded
    assert main(["fmt", "--upgrade", "--check", str(path)]) == 0


@pytest.mark.parametrize(
    "text",
    [
        "SI c es Castilla AND León ENTONCES t",
        "SI color es rojo Y urgente ENTONCES t",
        "si color es rojo y urgente entonces t",
        "SI tipo es mayor o igual ENTONCES t",
        "SI a ENTONCES riesgo es alto y revisar SI revisar ENTONCES t",
        "SI c es Lugo y Edad > 3 ENTONCES t",
        "SIEMPRE p = redondear(x, 2) + redondear(x, -3) + redondear(x, 10)",
        "TERMINO alta: t > 38 TERMINO alta: p > 140 SI p es alta ENTONCES h",
        "TERMINO alta: t > 38 SI t es alta ENTONCES prioridad es alta SI prioridad es alta ENTONCES h",
        "ATRIBUTO voto: (nulo, válido) SI voto es nulo ENTONCES h",
        'SI voto es "nulo" O m != "" O n no es nulo ENTONCES h',
        "SI voto es nulo ENTONCES h CON soporte = 0.1, cobertura = 3",
        "SI a ENTONCES h CON certeza = 80, precio = 3, confianza = -0.4",
        "SI a ENTONCES h (P=2/3=0.66) SI b ENTONCES k (P=2/3=0.67)",
        'SI "1" > 0.5 Y a > "precio base" ENTONCES y = 1 * "08000" + "precio base" + 1_000.000_1',
        "CESTA SI no ENTONCES sino",
        "SIEMPRE x = 1/3 Y z = 18 - 25 Y w = x-1",
    ],
)
def test_plain_rules_are_let_through(text):
    assert misreadings(ruleengine.parse(text)) == []


def test_a_stored_ruleset_is_refused_too(tmp_path):
    ruleengine.parse("SI fumador es cierto ENTONCES r").save(tmp_path / "a.json")
    with pytest.raises(RuleError, match="verdadero"):
        Engine(ruleengine.load(tmp_path / "a.json"))


def test_an_upgrade_reads_a_file_with_its_includer_and_changes_only_those_named(tmp_path, capsys):
    (tmp_path / "parts").mkdir()
    whole, part = tmp_path / "a.rules", tmp_path / "parts" / "b.rules"
    whole.write_bytes(b'TERMINO alta: t > 38\r\nINCLUIR "parts/b.rules"\r\n')
    part.write_bytes(b"SI p es alta ENTONCES h  # nota\r\n")
    assert main(["fmt", "--upgrade", str(whole)]) == 2
    assert "also changes" in capsys.readouterr().err
    assert main(["fmt", "--upgrade", str(part)]) == 0
    assert part.read_bytes() == b'SI p es "alta" ENTONCES h  # nota\r\n'


def test_a_rule_that_must_keep_its_spelling_is_not_left_in_a_translated_file():
    text = "SI NO ENTONCES ayuda es denegada\nSI edad >= 65 ENTONCES ayuda es concedida\n"
    assert format_text(text, language="es") == text
    with pytest.raises(RuleError, match="<text>:1:"):
        format_text(text, language="en")
