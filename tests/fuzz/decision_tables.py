"""Fuzzes the decision-table parser: only a RuleError may come out, and what is imported must load again and run.

python -m tests.fuzz.decision_tables -max_total_time=600
"""

from functools import partial

import atheris

with atheris.instrument_imports(include=["ruleengine.importers"]):
    from tests.fuzz.importing import changed, fuzz

from ruleengine.language import table_words
from tests.importers.test_layouts import CAMUNDA, DROOLS, OPENRULES

TABLES = [
    'edad,zona,riesgo\n< 25,"norte, sur",alto\n18..24,-,medio\n[25..65),not(este),bajo\n-,-,nulo\n',
    "Tarifa\nSI;;ENTONCES;\nalta;importe;prima;notas\n>= 31/01/2024;1.200,50 €;base * 1.2;a\nresto;;15%;\n",
    "RULE;PRIORITY;IF a;IF;THEN b;THEN;WITH;BECAUSE\nr;2;>= 1 AND < 2;c OR d > 1;= [a];e AND f;lift = 2;why\n"
    ";;;DEFAULT;1;;;\nSTRATEGY unique\nOPTIONAL *\n",
    "C+;n;t;p\n1;65+;contiene x;1\n2;entre 1 y 2;no es desconocido;2,5\n3;más de 3;<> “a” o b;-1\n",
    'P;n;t;a;b\n;>= 0;"x", "y";2, 1;\n1;in [1..2);contains(?, "x");1;null\n2;not(null);? != "y";2;date("2024-01-01")\n',
    "a,x,x,y\nb,<1,>=1,-\nr,1,2,3\nC,1,2,3\n\nd,,t,\n,,x,y\ns,<1,1,2\n,>=1,3,4\n",
    "size \\ zone;norte;sur\n< 5;1;2\n>= 5;3;-\n",
    "F;IF hora;IF a;THEN b;THEN c\n1;22:00-06:00;empieza por A;null;1\n2;< 8:00;-;a + 1;\n3;-;-;2;= b * 2\n",
    "C#;IF a;THEN n\n1;> 1;x\n2;> 2;y\n3;otherwise;z\n\nO;IF n;THEN m\n;;p, q\n1;1;q\n2;>= 1;p\n",
    "RULE;IF;THEN\n;l.p > f(1);NEW w(k = l.p)\n\nEACH l IN ls\nEACH w IN ws\nFUNCTION f(x) = x * 2\n",
]
WORDS = [
    *table_words.ANYTHING,
    *table_words.OTHERWISE,
    *(f"{word} 3" for word in table_words.BEFORE_A_VALUE),
    *(f"3 {word}" for word in table_words.AFTER_A_VALUE),
    *[
        "U",
        "A",
        "F",
        "P",
        "C",
        "R",
        "O",
        "C+",
        "C<",
        "C>",
        "C#",
        "IF",
        "THEN",
        "SI",
        "ENTONCES",
        "RULE",
        "WITH",
        "Priority",
        "Notes",
        "Input",
        "Output",
        "string",
        "number",
        "date",
    ],
    *[
        "RuleTable",
        "CONDITION",
        "ACTION",
        "PRIORITY",
        "$param",
        "$1",
        "Condition",
        "Conclusion",
        "Is",
        "Within",
        "+=",
        "DecisionTableMultiHit",
    ],
    *[
        "a",
        "b",
        "n",
        "x",
        "null",
        "true",
        "0",
        "-1",
        "1,5",
        "1.250",
        "15%",
        "1e400",
        "08001",
        "2B",
        "45322",
        "09:00",
        "2024-01-31",
        "01/02/2024",
        '"x"',
        "“x”",
        '""',
        "?",
    ],
    *(
        "1..5",
        "[1..5)",
        "]1..5[",
        "1-5",
        "de 1 a 5",
        "08:00-14:00",
        "x, y",
        "x o y",
        "not(x)",
        "not(1, null)",
        "no es x",
    ),
    *(
        "> 1 y < 5",
        "not(> 1 y < 5)",
        "< 1, > 5",
        "? > 1 and ? < 5",
        "in [1, 2]",
        '>= date("2026-07-01")',
        "> a * 2",
    ),
    *(
        "contiene x",
        "no contiene x",
        "ends with x",
        'contains(?, "x")',
        "desconocido",
        "= a + 1",
        "= [b]",
        "abs(a)",
    ),
    *(
        "ESTRATEGIA suma",
        "OPTIONAL *",
        "ATTRIBUTE a: number",
        "Hit policy: First",
        "a > 1 OR NOT b",
        "todos(l.p > 1)",
    ),
    *';,\n\t"()[]',
]

if __name__ == "__main__":
    mutated = partial(changed, words=WORDS, separators=["[;\t\n]", "[,\n]", "\n"])
    fuzz([*TABLES, CAMUNDA, DROOLS, OPENRULES], "fuzz.csv", mutated)
