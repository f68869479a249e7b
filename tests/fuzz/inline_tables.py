"""Fuzzes the rows of a `TABLA`: `python -m tests.fuzz.inline_tables -max_total_time=600`."""

import zlib

from tests.fuzz.language import fuzz

# isort: split
from ruleengine.language.literals import quote
from ruleengine.language.parser import parse_file

SEEDS = [
    "| desde | hasta | tipo |\n| 0 | 12450 | 19% |\n| 12450 | | 24% |\n",
    '| a | b |\n|---|:-:|\n| "x | y" | 08001 |\n| «z» | 28001 |\n| - | "" |\n',
    "| a | b | c |\n| 2024-01-31 | 22:30 | sí |\n| ? | 7:05:30 | falso |\n",
    "| a | b |\n| 2024-01-31T18:00Z | 2024-01-31 |\n| 2024-01-31T18:00:15+01:00 | 2024-02-01 9:00 |\n",
    "| a | b |\n| 12,5 | 1_000 | # a note\n| −3 | 1e+20 |\n| .5 | 0.7 % |\n",
    '| "precio base" | país |\n| 1.2500 | España |\n| -0 | "a\\"b\\u00f1" |\n',
    "| a |\n",
    "| a | b |\n| | 1 |\n",
]
TOKENS = [
    *"""| || |---| - – ? * "*" " ' “ ” \\ \\n # : % , . a A á b x sí no true FALSO desconocido "1" "sí" "a|b"
    0 1 -1 −2 007 0.5 1,5 1.250 1,250 1.250,5 15% 1_000 1e+308 1e-320 1e5 1234567890123456 0.1234567890123456789
    2024-01-31 31/01/2024 2024-02-30 0001-01-01 9999-12-31 0:00 22:30 24:00 22:30:15.123456
    2024-01-31T18:00 2024-01-31T18:00Z 9999-12-31T23:59-12:00 0001-01-01T00:00+14:00 2024-01-31T18:00+05:07""".split(),  # noqa: SIM905
    *("\n", "\t", "\u00a0", "\u200b", "\u2028", "e\u0301", "\n| 1 | x |", "\n| | |"),
]
USES = [
    "ATRIBUTO {first}: entero ENTRE 0 Y 20000\nATRIBUTO {last}: (x, 1, ...)\nSIEMPRE z = {first}\nESTRATEGIA maximo",
    "SI x = {first} ENTONCES z = {last}",
    "SI {first} es desconocido OR x >= {first} ENTONCES z = {last}\nESTRATEGIA todas",
    "SIEMPRE z = max({first}) AND n = cuenta(t DONDE {last} no es desconocido)",
    "SI {last} no es desconocido ENTONCES NUEVO i(a = {first}, b = {last})\nCADA i EN l",
    'ATRIBUTO {first}: texto\nSI si_falta({first}, "a") = [x] ENTONCES z = {last}',
]


def texts_of(rows):
    """The table, in either language, with a rule that reads it."""
    number = zlib.crc32(rows.encode())
    table = f"{'TABLA' if number % 2 else 'TABLE'} t:\n{rows}\n"
    columns = next((getattr(each, "columns", ()) for each in parse_file(table, "").statements), ())
    if not columns:
        return [table]
    first, last = (f"t.{quote(each.name)}" for each in (columns[0], columns[-1]))
    return [table, table + USES[number % len(USES)].format(first=first, last=last)]


if __name__ == "__main__":
    fuzz(SEEDS, TOKENS, texts_of, longest=300)
