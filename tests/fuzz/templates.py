"""Fuzzes the text of `texto("…")`: `python -m tests.fuzz.templates -max_total_time=600`."""

import zlib

from tests.fuzz.language import fuzz

# isort: split
from ruleengine.language.keywords import AGGREGATES, CALLED
from ruleengine.language.literals import quote

SEEDS = [
    "Cuota: {cuota:2} €",
    "{{a}} {[precio base] * (1 + 21%):0} }}",
    '{si_falta(a, "no {hay}")} y {"b c"}',
    "{suma(i.a DONDE i.b > 0 AND NO i.c):1} de {cuenta(i)}",
    "{fecha(2024, 1, 31) + a} a las {22:30}, {2024-01-31T18:00Z}",
    "{f(a) ^ -2:9}\\n{verdadero}\\u00f1\\\\{i.'d e'}",
    "{extraer(a, 1, longitud(b))}{posicion(i)}{alguno(i.a es x)}",
    "{a # b}",
    "{lista}: {probabilidad(clase es x):3}",
]
TOKENS = [
    *CALLED,
    *AGGREGATES,
    *"""{ } {{ }} {} {a} {a:2} :0 :9 :10 :.2f : " ' “ ” « » \\ \\" \\n \\u007b [ ] [a] ["a}"] ["a:2"]
    ( ) , # . + - * / ^ < = %
    a b f i i.a lista clase no y es texto DONDE AND 0 1 2.5 1.250 1e308 15% 10:05 2024-01-31 2024-01-31T18:00""".split(),  # noqa: SIM905
    *("\n", "\t", "\u00a0", "e\u0301", 'texto("{a}")'),
]
AROUND = """
CADA i EN l
FUNCION f(a) = a + 1
ESTRATEGIA todas PARA lista, z
SI c > 0 ENTONCES lista es x AND clase es x
"""
USES = [
    "SIEMPRE z = {}",
    "SI c > 0 ENTONCES w PORQUE {}",
    "FUNCION g(a, b) = {}\nSIEMPRE z = g(c, 1)",
    "SI {} = [d] ENTONCES w",
]


def texts_of(text):
    """As it is between quotes, and with every escape that it needs."""
    use = USES[zlib.crc32(text.encode()) % len(USES)] + AROUND
    return [use.format(f"texto({quoted})") for quoted in dict.fromkeys([f'"{text}"', quote(text)])]


if __name__ == "__main__":
    fuzz(SEEDS, TOKENS, texts_of, longest=160)
