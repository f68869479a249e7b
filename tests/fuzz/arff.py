"""Fuzzes the ARFF reader: only a RuleError may come out.

python tests/fuzz/arff.py -max_total_time=600
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["ruleengine.data"]):
    import ruleengine.data.formats.arff  # noqa: F401
    from ruleengine.data.read import read_frame
    from ruleengine.data.source import Upload
    from ruleengine.language.diagnostics import RuleError

HEADER = (
    "% note\n@relation r\n@attribute n numeric\n@attribute 'c d' {rojo,'a b',\"?\"}\n@attribute s string\n"
    "@attribute d date \"dd/MM/yyyy'T'HH:mm\"\n@attribute e date\n@data\n"
)
ROWS = [
    "1.5,rojo,'it\\'s \\u00e9',03/04/2024T10:00,2024-01-31T00:00:00\n?,?,?,?,? % none\n",
    "{0 2, 2 'a, b'}\n{}\n{1 'a b'}, {1}\n",
    "",
]


def read(data):
    with suppress(RuleError):
        read_frame(Upload("fuzz.arff", data))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        for number, rows in enumerate(ROWS):
            Path(corpus, str(number)).write_text(HEADER + rows)
        atheris.Setup([*sys.argv, corpus], read)
        atheris.Fuzz()
