"""Fuzzes rules and declarations: `python -m tests.fuzz.rules -max_total_time=600`."""

import re

from tests.fuzz.language import ROOT, fuzz

# isort: split
from ruleengine.language.keywords import AGGREGATES, CALLED, PHRASES, SPELLINGS
from ruleengine.language.parser import parse_file

FILES = [*ROOT.glob("rulesets/*.rules"), *ROOT.glob("tests/language/fixtures/*.rules")]
TOKENS = [
    *(spelling for spellings in SPELLINGS.values() for spelling in spellings),
    *(" ".join(phrase.words) for phrases in PHRASES.values() for phrase in phrases),
    *CALLED,
    *AGGREGATES,
    *"""a b c [a] "a" '' si no i i.a j.a i."b" t.a f(a) posicion(i) cuenta(i) si_falta(a,0) probabilidad(a=b)
    0 1 -1 2.5 1e308 1e-320 15% 1.250 007 2024-01-31 9999-12-31 22:30 2024-01-31T18:00 2024-01-31T18:00Z
    ( ) , : < <= = != + - * / ^ ... . # | { } (P=0.5)""".split(),  # noqa: SIM905
    *(
        'texto("{a:2} {{")',
        "\n",
        "\nR1:",
        "NUEVO i(a = 1)",
        "NUEVO j(a)",
        "DONDE i.a > 0",
        "ENTONCES a = a + 1",
    ),
    *("\nCADA i EN l\n", "\nCADA j EN l\n", "\nFUNCION f(a) = a\n", "\nTABLA t:\n| a | b |\n| 1 | x |\n"),
]
EXTRA = [
    'JERARQUIA m: (v, w)\nSI a es m Y si_falta(b, "x") no es m ENTONCES c = texto("{a}")\n',
    "FUNCION f(a, b) = si_falta(a, b) * 2\nFUNCION g(a) = f(a, 1) + a\nSIEMPRE c = g(b)\n",
    "ESTRATEGIA voto\nSI a > 1 ENTONCES b es x CON peso = 2\nPOR DEFECTO b es z\nSIEMPRE c = probabilidad(b es x)\n",
    "CADA i EN l\nCADA j EN i.m\nTERMINO alto: i.a > 3\nSI i.a es alto ENTONCES i.b = suma(j.c DONDE j.d)\n",
    "SI a ENTONCES b\nSI b ENTONCES a\nSI c > 1 ENTONCES c = c + 1 AND d es x\n",
    "SIEMPRE b = horas(a, 2024-01-31T18:00) + dias(fecha(a), c) + longitud(extraer(d, 1, 2))\n",
]


def seeds():
    """The manual's examples whole, and the sample files a few statements at a time, with their lists."""
    yield from EXTRA
    for page in sorted(ROOT.glob("docs/*.md")):
        yield from re.findall(r"```rules.*\n((?:.*\n)*?)```", page.read_text("utf-8"))
    for path in sorted(FILES):
        text = path.read_text("utf-8")
        statements = [
            text[each.place.start : each.place.end] + "\n" for each in parse_file(text, "").statements
        ]
        lists = [each for each in statements if each.startswith(("CADA", "EACH"))]
        yield from ("".join(lists + statements[at : at + 3]) for at in range(0, len(statements), 2))


if __name__ == "__main__":
    fuzz(list(seeds()), TOKENS)
