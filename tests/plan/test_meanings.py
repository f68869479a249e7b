"""Rules at the edges of the language, each with the value that it must give or the reason that it is refused."""

import datetime

import pytest

from ruleengine import Engine, RuleError, parse

TABLE = "TABLA t:\n| a |\n| {} |\n| {} |\nESTRATEGIA todas\nSIEMPRE z = t.a\n"
DEEP = "FUNCION f(x) = " + "abs(" * 55 + "x" + ")" * 55 + "\n"
WIDE = "FUNCION f(x) = " + "x + " * 1000 + "1\n"
VEHICLES = 'JERARQUIA moto: (vespa, custom)\nSI si_falta(v, "coche") {} moto ENTONCES z'


@pytest.mark.parametrize(
    ("text", "facts", "expected"),
    [
        ("SI si_falta(a, falso) es sí ENTONCES z", {"a": True}, True),
        ("SI si_falta(a, falso) es no ENTONCES z", {}, True),
        ("SI si_falta(a, falso) no es sí ENTONCES z", {"a": True}, False),
        ("CADA i EN l SI alguno(i.a) es sí ENTONCES z", {"l": [{"a": True}]}, True),
        (VEHICLES.format("es"), {"v": "Vespa"}, True),
        (VEHICLES.format("es"), {}, False),
        (VEHICLES.format("no es"), {"v": "custom"}, False),
        (VEHICLES.format("no es"), {"v": "bici"}, True),
        ("SIEMPRE z = 9999-12-31T23:59-12:00", {}, datetime.datetime(9999, 12, 31, 23, 59, 59)),
        ("SIEMPRE z = 0001-01-01T00:00+14:00", {}, datetime.datetime.min),
        ('SIEMPRE z = longitud(texto("{a:9}"))', {"a": 1e300}, 311),
        (TABLE.format("–5", "20"), {}, [-5, 20]),
        (TABLE.format("28001", "7") + "ATRIBUTO t.a: texto", {}, ["28001", "7"]),
        (TABLE.format("rojo", "azul") + "ATRIBUTO t.a: (rojo, azul)", {}, ["rojo", "azul"]),
    ],
)
def test_it_gives(text, facts, expected):
    assert Engine(parse(text)).run(facts).conclusions.get("z", False) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("FUNCION f(a) = probabilidad(a es x)", "a function gets only values"),
        ("CADA i EN l FUNCION f(i) = posicion(i) SIEMPRE b = f(3)", "a function gets only values"),
        pytest.param(DEEP + "SIEMPRE z = " + "f(" * 55 + "a" + ")" * 55, "levels deep", id="calls in calls"),
        pytest.param(DEEP + "FUNCION g(x) = f(f(x))", "levels deep", id="a deep function"),
        pytest.param(
            WIDE + "FUNCION g(x) = " + "f(x) + " * 900 + "1", "20,000 operations", id="a wide function"
        ),
        ("SIEMPRE z = 2024-01-01T00:00+05:77", "is not a time of day"),
        ('SI a."{" b > 1 ENTONCES c', "takes quotes"),
        ('SI x EN a."{b}" c ENTONCES c', "a list goes in parentheses"),
        (TABLE.format("sí", "no") + "ATRIBUTO t.a: texto", "put it in quotes"),
        (TABLE.format("1.50", "2") + "ATRIBUTO t.a: texto", "put it in quotes"),
        (TABLE.format("1", "1.5") + "ATRIBUTO t.a: entero", "1.5 breaks the declaration of t.a"),
        (TABLE.format("1", "12") + "ATRIBUTO t.a: numero ENTRE 0 Y 9", "12 breaks the declaration of t.a"),
        (TABLE.format("rojo", "asul") + "ATRIBUTO t.a: (rojo, azul)", "asul breaks the declaration of t.a"),
        (TABLE.format("−1.250", "2"), "can be read in two ways"),
        (TABLE.format("20", "10 €") + "SIEMPRE s = suma(t.a)", "the cell 10 € makes its whole column text"),
    ],
)
def test_it_is_refused(text, words):
    with pytest.raises(RuleError) as refusal:
        parse(text)
    assert words in str(refusal.value)


def test_the_largest_numbers_are_explained():
    assert "a es 1" in str(Engine(parse("SI b > 1 ENTONCES a = [b]")).run({"b": 1e308}).why())
