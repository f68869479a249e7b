"""Fuzzes the reader of Weka's models: only a RuleError may come out, and what is imported must load again and run.

python -m tests.fuzz.weka_models -max_total_time=600
"""

from functools import partial

import atheris

with atheris.instrument_imports(include=["ruleengine.importers"]):
    from tests.fuzz.importing import changed, fuzz

from tests.importers.test_weka import EXPLORER, J48, JRIP, ONE_R, PART, PRISM

ID3 = "Id3\n\na = x\n|  b = y: null\n|  b = z: p\n"
WORDS = [
    *(
        "JRIP rules:",
        "PART decision list",
        "J48 pruned tree",
        "Prism rules",
        "Id3",
        "REPTree",
        "=== Classifier model",
    ),
    *(
        "Number of Rules : 2",
        "Number of Leaves  : 3",
        "(5/7 instances correct)",
        "If",
        "and",
        "then",
        "AND",
        "true",
    ),
    *(
        "=>",
        "->",
        "<=",
        ">=",
        "!=",
        "<",
        ">",
        "=",
        ":",
        "|   ",
        "\t",
        "\n",
        "(",
        ")",
        "?",
        "not ?",
        "null",
        "class",
    ),
    *(
        "(3.0/1.0)",
        "(0.0)",
        "(1.0/9.0)",
        "0",
        "-0",
        "-1.5",
        "1.0E-7",
        "1E400",
        "9" * 20,
        "TRUE",
        "False",
        "yes",
        "no",
    ),
    *(
        "a",
        "A",
        "á",
        "a.b",
        "a b",
        "y",
        "SI",
        "'(-inf-2.5]'",
        '"',
        "\\",
        "18-25",
        "08001",
        "desconocido",
        "́",
        " ",
    ),
]

if __name__ == "__main__":
    mutated = partial(changed, words=WORDS, separators=["[ :=]", "\n"])
    fuzz([JRIP, PART, J48, EXPLORER, PRISM, ONE_R, ID3], "fuzz.txt", mutated)
