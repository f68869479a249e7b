"""Fuzzes the decision-table parser: only a RuleError may come out, and what is imported must load again.

python -m tests.fuzz.decision_tables -max_total_time=600
"""

import atheris

with atheris.instrument_imports(include=["ruleengine.importers"]):
    from tests.fuzz.importing import fuzz

from tests.importers.test_layouts import CAMUNDA, DROOLS, OPENRULES

TABLES = [
    'edad,zona,riesgo\n< 25,"norte, sur",alto\n18..24,-,medio\n[25..65),not(este),bajo\n-,-,nulo\n',
    "Tarifa\nSI;;ENTONCES;\nalta;importe;prima;notas\n>= 31/01/2024;1.200,50 €;base * 1.2;a\nresto;;15%;\n",
    "RULE;PRIORITY;IF a;IF;THEN b;THEN;WITH;BECAUSE\nr;2;>= 1 AND < 2;c OR d > 1;= [a];e AND f;lift = 2;why\n"
    ";;;DEFAULT;1;;;\nSTRATEGY unique\nOPTIONAL *\n",
    "C+;n;t;p\n1;65+;contiene x;1\n2;entre 1 y 2;no es desconocido;2,5\n3;más de 3;<> “a” o b;-1\n",
    'P;n;t;a;b\n;>= 0;"x", "y";2, 1;\n1;in [1..2);contains(?, "x");1;null\n2;not(null);? != "y";2;date("2024-01-01")\n',
    "a,x,x,y\nb,<1,>=1,-\nr,1,2,3\nC,1,2,3\n\nd,,t,\n,,x,y\ns,<1,1,2\n,>=1,3,4\n",
]

if __name__ == "__main__":
    fuzz([*TABLES, CAMUNDA, DROOLS, OPENRULES], "fuzz.csv")
