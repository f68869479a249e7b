"""Fuzzes FEEL in a DMN model: only a RuleError may come out, and what is imported must load again.

python -m tests.fuzz.feel -max_total_time=600
"""

import random

import atheris

with atheris.instrument_imports(include=["ruleengine.importers"]):
    import ruleengine.importers.dmn.reading  # noqa: F401
    from tests.fuzz.importing import fuzz

from tests.importers.dmn_models import model
from tests.importers.test_dmn_peer import written

if __name__ == "__main__":
    samples = [written(random.Random(seed), "NBTDL"[seed % 5], 2) for seed in range(100)]
    fuzz(samples, "fuzz.dmn", lambda feel: model({"result": " " + feel.decode(errors="ignore")}).encode())
