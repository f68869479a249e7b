"""What the fuzzers of imports share."""

import sys
import tempfile
from pathlib import Path

import atheris

import ruleengine.importers.tables.reading
from ruleengine.data.source import Upload
from ruleengine.importers import import_rules


def fuzz(samples, name, wrapped=bytes):
    def read(data):
        try:
            rules = import_rules(Upload(name, wrapped(data)))
        except ruleengine.RuleError:
            return
        assert ruleengine.parse(str(rules)) == rules

    with tempfile.TemporaryDirectory() as corpus:
        for number, sample in enumerate(samples):
            Path(corpus, str(number)).write_text(sample, encoding="utf-8")
        atheris.Setup([*sys.argv, corpus], read)
        atheris.Fuzz()
