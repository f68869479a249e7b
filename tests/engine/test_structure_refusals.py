"""Rules about items that read naturally but would do something else are refused, with a hint that works."""

import pytest

import ruleengine
from ruleengine import Engine, RuleError

LINES = "CADA línea EN líneas\nCADA oferta EN ofertas\n"
PAYMENTS = "CADA pago EN pagos\nCADA otro EN pagos\n"
DRIVERS = "CADA conductor EN conductores\nCADA parte EN conductor.partes\n"
ZONES = "TABLA zona:\n| cp | hasta | portes |\n| 1 | 5 | 3 |\n| 2 | | 4 |\n"
COUNTRIES = "TABLA zona:\n| país | portes |\n| ES | 3 |\n"
CASE = {
    "líneas": [{"precio": 100, "producto": 1}, {"precio": 20, "producto": 2}],
    "ofertas": [{"producto": 2}],
    "pagos": [{"importe": 5, "día": 2}, {"importe": 5, "día": 1}],
    "conductores": [{"edad": 20, "partes": []}, {"edad": 40, "partes": [{"leve": True}, {"leve": False}]}],
    "cp": 7,
    "kilos": 9,
    "país": "PT",
    "base": 100,
}

# The rules, a part of the hint, the rules as the hint would have them, and what those make `r` for CASE.
REFUSALS = {
    "an update with matches": (
        LINES + "SIEMPRE r = 1\nSI línea.precio > 0 ENTONCES r = r + línea.precio",
        "aggregate such as suma",
        LINES + "SIEMPRE r = 1\nSIEMPRE r = r + suma(línea.precio DONDE línea.precio > 0)",
        121,
    ),
    "a cycle through items": (
        LINES + "SIEMPRE r = suma(línea.neto)\nSI r > 0 ENTONCES línea.neto = línea.precio / 2",
        "a new attribute",
        LINES
        + "SIEMPRE r = suma(línea.neto) Y bruto = suma(línea.precio)\nSI bruto > 0 ENTONCES línea.neto = línea.precio / 2",
        60,
    ),
    "an aggregate with no item": (
        LINES + "SIEMPRE r = suma(precio)",
        "name an item",
        LINES + "SIEMPRE r = suma(línea.precio)",
        120,
    ),
    "an aggregate of an aggregate": (
        DRIVERS + "SIEMPRE r = max(cuenta(parte))",
        "SIEMPRE conductor.n = cuenta(parte)",
        DRIVERS + "SIEMPRE conductor.n = cuenta(parte)\nSIEMPRE r = max(conductor.n)",
        2,
    ),
    "an aggregate of two unrelated items": (
        LINES + "SIEMPRE r = cuenta(línea DONDE línea.producto = oferta.producto)",
        "an attribute of línea with an aggregate over oferta",
        LINES
        + "SIEMPRE línea.n = cuenta(línea.producto = oferta.producto)\nSIEMPRE r = cuenta(línea DONDE línea.n > 0)",
        1,
    ),
    "a first argument without the item ranged over": (
        PAYMENTS + "SIEMPRE pago.a = suma(pago.importe DONDE otro.día <= pago.día)",
        "name otro in the first argument",
        PAYMENTS + "SIEMPRE pago.a = suma(otro.importe DONDE otro.día <= pago.día)\nSIEMPRE r = suma(pago.a)",
        15,
    ),
    "one attribute on both sides": (
        "CADA pago EN pagos\nSIEMPRE pago.n = cuenta(pago DONDE pago.importe = pago.importe)",
        "CADA otro EN pagos",
        PAYMENTS
        + "SIEMPRE pago.n = cuenta(otro DONDE otro.importe = pago.importe)\nSIEMPRE r = suma(pago.n)",
        4,
    ),
    "two conclusions that bind an aggregate differently": (
        DRIVERS + "SI cuenta(parte) > 1 ENTONCES conductor.malo Y r",
        "a rule of its own",
        DRIVERS + "SI cuenta(parte) > 1 ENTONCES conductor.malo\nSI cuenta(parte) > 1 ENTONCES r",
        True,
    ),
    "a branch without the matched item": (
        DRIVERS + "ESTRATEGIA suma PARA r\nSI conductor.edad < 25 O parte.leve ENTONCES r = 50",
        "alguno(",
        DRIVERS + "ESTRATEGIA suma PARA r\nSI conductor.edad < 25 O alguno(parte.leve) ENTONCES r = 50",
        100,
    ),
    "a branch without the item of an aggregate": (
        DRIVERS + "SIEMPRE r = cuenta(parte DONDE conductor.edad < 25 O parte.leve)",
        "alguno(",
        DRIVERS + "SIEMPRE r = cuenta(conductor DONDE conductor.edad < 25 O alguno(parte.leve))",
        2,
    ),
    "a test of todos without its item": (
        DRIVERS + "SI todos(conductor.edad > 25 Y parte.leve) ENTONCES conductor.bueno",
        "out of todos",
        DRIVERS
        + "SI conductor.edad > 25 Y todos(parte.leve) ENTONCES conductor.bueno\nSIEMPRE r = cuenta(conductor.bueno)",
        0,
    ),
    "a table linked only by a difference": (
        ZONES + "SI cp != zona.cp ENTONCES r",
        "ninguno(cp = zona.cp)",
        ZONES + "SI ninguno(cp = zona.cp) ENTONCES r",
        True,
    ),
    "a column with empty cells": (
        ZONES + "SI kilos <= zona.hasta ENTONCES r = zona.portes",
        "(zona.hasta es desconocido OR …)",
        ZONES + "SI (zona.hasta es desconocido O kilos <= zona.hasta) ENTONCES r = zona.portes",
        4,
    ),
    "a column with empty cells, by its other mend": (
        ZONES + "SI kilos <= zona.hasta ENTONCES r = zona.portes",
        "si_falta(zona.hasta, …)",
        ZONES + "SI kilos <= si_falta(zona.hasta, kilos) ENTONCES r = zona.portes",
        4,
    ),
    "a key with empty cells, and a fallback for something else": (
        COUNTRIES
        + "| | 4 |\nSI país = zona.país ENTONCES r = zona.portes\nSI zona.país es desconocido ENTONCES s = zona.portes",
        "add a rule that tests zona.país es desconocido",
        COUNTRIES
        + "| | 4 |\nSI país = zona.país ENTONCES r = zona.portes\nSI zona.país es desconocido ENTONCES r = zona.portes",
        4,
    ),
    "a star in a cell": (
        COUNTRIES + "| * | 4 |\nSI país = zona.país ENTONCES r = zona.portes",
        "leave it empty, and write a second rule",
        COUNTRIES
        + "| | 4 |\nSI país = zona.país ENTONCES r = zona.portes\nSI zona.país es desconocido ENTONCES r = zona.portes",
        4,
    ),
    "a table as a value": (
        ZONES + "SI zona = 2 ENTONCES r = zona.portes",
        "zona.cp",
        ZONES + "SI zona.cp = 2 ENTONCES r = zona.portes",
        4,
    ),
    "a column that the table lacks": (
        ZONES + "SI zona.cp = 1 ENTONCES r = zona.porte",
        "portes",
        ZONES + "SI zona.cp = 1 ENTONCES r = zona.portes",
        3,
    ),
    "a percentage added": ("SIEMPRE r = base + 21%", "base * (1 + 21%)", "SIEMPRE r = base * (1 + 21%)", 121),
    "some or every": (
        LINES + "SI línea.precio < 50 ENTONCES r",
        "alguno(línea.precio < 50)",
        LINES + "SI alguno(línea.precio < 50) ENTONCES r",
        True,
    ),
}


@pytest.mark.parametrize(("text", "hint", "mended", "expected"), REFUSALS.values(), ids=REFUSALS)
def test_following_the_hint_gives_what_was_meant(text, hint, mended, expected):
    with pytest.raises(RuleError) as refusal:
        ruleengine.parse(text)
    assert hint in refusal.value.diagnostics[0].hint
    assert Engine(ruleengine.parse(mended)).run(CASE).conclusions["r"] == expected


def test_a_rule_that_matches_too_many_items_is_refused_at_once():
    names = [f"i{place}" for place in range(25)]
    declared = " ".join(f"EACH {name} IN items" for name in names)
    tests = " AND ".join(f"{name}.x = i0.x" for name in names[1:])
    with pytest.raises(ruleengine.RuleError, match="matches 25 items at once, and the limit is 6"):
        ruleengine.Engine(ruleengine.parse(f"{declared} IF {tests} THEN found"))
