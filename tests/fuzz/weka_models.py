"""Fuzzes the reader of Weka's models: only a RuleError may come out, and what is imported must load again.

python -m tests.fuzz.weka_models -max_total_time=600
"""

import atheris

with atheris.instrument_imports(include=["ruleengine.importers"]):
    from tests.fuzz.importing import fuzz

from tests.importers.test_weka import EXPLORER, J48, JRIP, ONE_R, PART, PRISM

if __name__ == "__main__":
    fuzz([JRIP, PART, J48, EXPLORER, PRISM, ONE_R, "Id3\n\na = x\n|  b = y: null\n|  b = z: p\n"], "fuzz.txt")
