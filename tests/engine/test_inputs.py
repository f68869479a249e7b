import enum
import unicodedata
from collections import namedtuple
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pydantic
import pytest

import ruleengine
from ruleengine import Engine, RuleError
from ruleengine.export import export
from tests.engine.paths import decide, refusal


def decomposed(text):
    return unicodedata.normalize("NFD", text)


@pytest.mark.parametrize("nothing", [None, float("nan"), pd.NA, pd.NaT, np.float32("nan"), "", "  "])
def test_no_test_holds_on_what_is_not_given(nothing):
    assert decide("SI color no es rojo ENTONCES p", {"color": nothing}) == {}
    assert decide("SI n != 1 ENTONCES p", {"n": nothing}) == {}
    assert decide("SI a = [b] ENTONCES p", {"a": nothing, "b": nothing}) == {}
    assert decide("SI a es desconocido ENTONCES p", {"a": nothing}) == {"p": True}


@pytest.mark.parametrize(
    ("text", "facts", "expected"),
    [
        ("SI notable Y origen es si ENTONCES p", {"notable": True, "origen": "Sí"}, {"p": True}),
        ("SI vehículo es camión ENTONCES p", {decomposed("vehículo"): decomposed("camión")}, {"p": True}),
        ("SI a es año ENTONCES p", {"a": "ano"}, {}),
        ("SI NO vetado ENTONCES pasa SI deuda > 9 ENTONCES vetado", {"deuda": 10}, {"vetado": True}),
        ("SI saldo > 0 ENTONCES saldo = saldo * 2", {"saldo": 5}, {"saldo": 10}),
        ("SI x * 3 <= 3.3 ENTONCES p", {"x": 1.1}, {"p": True}),
        ("SI dosis > 0 ENTONCES p", {"dosis": 1e-30}, {"p": True}),
        ("SI x = 2.5 ENTONCES p", {"x": " 2,5 "}, {"p": True}),
        ("SI x = 2.5 ENTONCES p", {"x": Decimal("2.50")}, {"p": True}),
        ("SI x = 2 ENTONCES p", {"x": np.int8(2)}, {"p": True}),
        ('SI cp es "28004" ENTONCES p', {"cp": 28004.0}, {"p": True}),
        ("SI dummy > 0.5 ENTONCES p", {"dummy": True}, {"p": True}),
        ("SI d = 2024-01-31 ENTONCES p", {"d": datetime(2024, 1, 31, 23, 59)}, {"p": True}),
        ("SI d = 2024-01-31 ENTONCES p", {"d": np.datetime64("2024-01-31T10:00")}, {"p": True}),
        ("SI d = 2024-01-31 ENTONCES p", {"d": "2024-01-31T10:00:00"}, {"p": True}),
        ("ATRIBUTO b: booleano SI b es sí ENTONCES p", {"b": "TRUE"}, {"p": True}),
        ('ATRIBUTO k: (2, 4, "5more") SI k es 4 ENTONCES p', {"k": 4}, {"p": True}),
        ('SI nota CONTIENE " de " ENTONCES p', {"nota": "desde hoy"}, {}),
        ("ATRIBUTO X: numero ATRIBUTO x: numero SI X > x ENTONCES p", {"x": 1, "X": 2}, {"p": True}),
        ("SI dato1 > 0 ENTONCES p", {"dato2": 1}, {}),
        ("SI a > 0 ENTONCES jugar es no", {"a": 1, "No": 7}, {"jugar": "no"}),
    ],
)
def test_values_as_people_give_them(text, facts, expected):
    assert decide(text, facts) == expected


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({"hoy": date(2024, 1, 9), "tope": "2024-01-10"}, {"vale": True, "fin": date(2024, 2, 8)}),
        ({"hoy": 9, "tope": "10"}, {"vale": True, "fin": 39}),
        ({"hoy": 11, "tope": None}, {"fin": 41}),
    ],
)
def test_given_values_decide_an_open_kind(facts, expected):
    assert decide("SI hoy <= tope ENTONCES vale SIEMPRE fin = hoy + 30", facts) == expected


def test_codes_of_an_open_kind_stay_text():
    assert decide("SI a = [b] ENTONCES p SIEMPRE c = [a]", {"a": "08001", "b": "8001"}) == {"c": "08001"}
    assert decide("SI a = [b] ENTONCES p", {"a": 2**60, "b": 2**60 + 1}) == {}


@pytest.mark.parametrize(
    ("text", "facts", "words"),
    [
        ("SI edad > 2 ENTONCES p", {"edad": True}, "not a number"),
        ("SI edad > 2 ENTONCES p", {"edad": "1,250"}, "1.25 or 1250"),
        ("SI edad > 2 ENTONCES p", {"edad": float("inf")}, "finite"),
        ("SI edad > 2 ENTONCES p", {"edad": "veinte"}, "not a number"),
        ("SI edad > 2 ENTONCES p", {"edad": 2**53 + 1}, "too many digits"),
        ("SI edad > 2 ENTONCES p", {"Edad": 1, "EDAD": 2}, '"Edad" and "EDAD"'),
        ("SI edad > 2 ENTONCES p", {"edades": 1, "edadd": 1}, "edadd"),
        ("ATRIBUTO n: entero SI n > 2 ENTONCES p", {"n": 2.5}, "whole"),
        ("ATRIBUTO n: (1, 2) SI n > 1 ENTONCES p", {"n": 3}, "declared values"),
        ("ATRIBUTO g: (AA, aa) SI g es AA ENTONCES p", {"g": "Aa"}, "declared values"),
        ("OBLIGATORIO n SI n > 2 ENTONCES p", {"n": None}, "required"),
        ("SI d > 2024-01-31 ENTONCES p", {"d": "01/02/2024"}, "2024-02-01 or 2024-01-02"),
        ("SI d > 2024-01-31 ENTONCES p", {"d": "2024-02-30"}, "not a date"),
        ("SI b ENTONCES p", {"b": 2}, "neither yes nor no"),
        ("SI hoy <= tope ENTONCES p", {"hoy": date(2024, 1, 1), "tope": 3}, "not a date"),
    ],
)
def test_bad_values_are_named(text, facts, words):
    assert words in refusal(text, facts)


def test_facts_come_in_many_forms():
    class Use(enum.Enum):
        PRIVATE = "particular"

    class Model(pydantic.BaseModel):
        edad: int
        uso: Use

    @dataclass
    class Record:
        edad: int
        uso: str

    engine = Engine(ruleengine.parse("SI edad < 25 Y uso es particular ENTONCES p"))
    row = namedtuple("Row", "edad uso")(22, "particular")
    for facts in (Model(edad=22, uso=Use.PRIVATE), Record(*row), row, pd.Series(row._asdict())):
        assert engine.run(facts).conclusions == {"p": True}
    with pytest.raises(RuleError, match="mapping"):
        engine.run([22, "particular"])


def test_a_result_keeps_its_own_facts():
    facts = {"EDAD": "22", "nota": "x", "vacío": None, "riesgo": "bajo"}
    result = Engine(ruleengine.parse("SI edad < 25 ENTONCES riesgo es alto")).run(facts)
    facts["EDAD"] = "50"
    assert result.facts == {"edad": 22, "nota": "x", "riesgo": "alto"}


BASKET = "CESTA SI pan Y leche ENTONCES galletas SI galletas Y NO café ENTONCES leche Y Cake"


def test_a_basket_is_a_list_or_a_row_of_booleans():
    expected = {"galletas": True, "Cake": True}
    assert Engine(ruleengine.parse(BASKET)).run(["PAN", "pan", "leche", "Coke"]).conclusions == expected
    assert decide(BASKET, {"pan": 1, "PAN": 0, "leche": True, "galletas": False, "café": None}) == expected


def test_a_table_with_no_item_at_all_is_refused():
    with pytest.raises(RuleError, match="no column of the table is an item"):
        Engine(ruleengine.parse(BASKET)).run_table({"pedido": [1], "artículo": ["pan"]})


@pytest.mark.parametrize(
    ("text", "starts"), [("Álava", True), ("ALA", True), ("al", False), ("Málaga", False)]
)
def test_a_start_is_matched_without_case_or_accents(text, starts):
    engine = Engine(
        ruleengine.parse('SI t EMPIEZA POR "ala" ENTONCES a SI t NO EMPIEZA POR "ala" ENTONCES b')
    )
    assert engine.run({"t": text}).conclusions == {"a" if starts else "b": True}


@pytest.mark.parametrize("earlier", ["norte", 5, "2024-01-31", True])
@pytest.mark.parametrize("value", ["NA", "-", "?", "", None, "sur", "7", "true"])
def test_an_open_kind_does_not_depend_on_earlier_records(earlier, value):
    rules = "ALWAYS r = [a] IF [b] = [c] THEN same"
    busy, record = Engine(ruleengine.parse(rules)), {"a": value, "b": value, "c": value}
    for _ in range(30):
        busy.run(dict.fromkeys("abc", earlier))
    assert repr(busy.run(record)) == repr(Engine(ruleengine.parse(rules)).run(record))


NESTED = "CADA línea EN líneas\nSI cliente.domicilio.cp > 1 ENTONCES r = suma(línea.producto.peso)\nPOR DEFECTO r = 0"
HOME = {"domicilio": {"cp": 5}}


@pytest.mark.parametrize(
    ("facts", "path"),
    [
        ({"cliente": "Ana", "líneas": []}, "cliente"),
        ({"cliente": 7, "líneas": []}, "cliente"),
        ({"Cliente": [1], "líneas": []}, "Cliente"),
        ({"cliente": {"domicilio": "Sol, 1"}, "líneas": []}, "cliente.domicilio"),
        ({"cliente": HOME, "líneas": [{"producto": {"peso": 1}}, {"producto": "pan"}]}, "líneas[2].producto"),
    ],
)
def test_a_plain_value_cannot_stand_for_an_object(facts, path):
    assert f"{path} is a single value, not an object" in refusal(NESTED, facts)
    exported = {}
    exec(export(ruleengine.parse(NESTED), "python"), exported)
    with pytest.raises(ValueError, match="is a single value, not an object"):
        exported["decide"](facts)


def test_only_the_rows_with_a_plain_value_for_an_object_are_marked():
    engine = Engine(ruleengine.parse("SI cliente.edad < 25 ENTONCES r = 1\nPOR DEFECTO r = 0"))
    marked = engine.run_table({"cliente": [{"edad": 20}, "Ana", None, "NA"]}, on_error="mark")
    assert marked["r"].to_list() == [1, None, None, None]
    assert marked["_error"].is_not_null().to_list() == [False, True, False, False]


def test_a_plain_value_may_share_the_start_of_a_flat_name():
    assert decide("SI cliente.edad < 25 ENTONCES r = 1", {"cliente": "Ana", "cliente.edad": 20}) == {"r": 1}
    assert decide("SI cliente.edad < 25 OR cliente es Ana ENTONCES r = 1", {"cliente": "Ana"}) == {"r": 1}
