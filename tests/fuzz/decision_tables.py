"""Fuzzes the decision-table parser: only a RuleError may come out, and what is imported must load again.

python tests/fuzz/decision_tables.py -max_total_time=600
"""

import sys
import tempfile
from pathlib import Path

import atheris

import ruleengine.data.formats.delimited
import ruleengine.data.read
from ruleengine.data.source import Upload

with atheris.instrument_imports(include=["ruleengine.importers"]):
    import ruleengine.importers.table
    from ruleengine.importers import import_rules

TABLES = [
    'edad,zona,riesgo\n< 25,"norte, sur",alto\n18..24,-,medio\n[25..65),not(este),bajo\n-,-,nulo\n',
    "Tarifa\nSI;;ENTONCES;\nalta;importe;prima;notas\n>= 31/01/2024;1.200,50 €;base * 1.2;a\nresto;;15%;\n",
    "RULE;PRIORITY;IF a;IF;THEN b;THEN;WITH;BECAUSE\nr;2;>= 1 AND < 2;c OR d > 1;= [a];e AND f;lift = 2;why\n"
    ";;;DEFAULT;1;;;\nSTRATEGY unique\nOPTIONAL *\n",
    "C+;n;t;p\n1;65+;contiene x;1\n2;entre 1 y 2;no es desconocido;2,5\n3;más de 3;<> “a” o b;-1\n",
]


def read(data):
    try:
        rules = import_rules(Upload("fuzz.csv", data))
    except ruleengine.RuleError:
        return
    assert ruleengine.parse(str(rules)) == rules


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        for number, table in enumerate(TABLES):
            Path(corpus, str(number)).write_text(table, encoding="utf-8")
        atheris.Setup([*sys.argv, corpus], read)
        atheris.Fuzz()
