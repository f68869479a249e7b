"""Runs a ruleset's test cases, from YAML files and from tables, and reports on them."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent
from typing import Any
from xml.etree import ElementTree

from ruleengine.check.cases import Case, read_cases
from ruleengine.check.judge import Judge, Verdict
from ruleengine.data.options import FORMAT_OF_EXTENSION, ReadOptions, extension
from ruleengine.data.records import printable
from ruleengine.data.source import Origin, Upload
from ruleengine.engine.engine import Engine
from ruleengine.language.ast import RuleSet
from ruleengine.language.messages import code_of, msg, translated
from ruleengine.language.values import Language
from ruleengine.policy.case_tables import read_case_table

_ENDINGS = (".test.yaml", ".test.yml", ".test.csv", ".test.xlsx")
_DEFAULTS = ReadOptions()


def case_file_names(rules: str | os.PathLike[str]) -> list[Path]:
    """Where the cases of `seguro.rules` may be: `seguro.test.yaml` first, then its like."""
    return [Path(rules).with_suffix(ending) for ending in _ENDINGS]


def case_files(rules: str | os.PathLike[str]) -> list[Path]:
    return [path for path in case_file_names(rules) if path.exists()]


@dataclass(frozen=True)
class CaseReport:
    """Each file's name with its verdicts, and the rules that no case fired."""

    verdicts: dict[str, list[Verdict]]
    never_fired: list[str]

    @property
    def failures(self) -> list[tuple[str, Verdict]]:
        return [(file, verdict) for file, own in self.verdicts.items() for verdict in own if verdict.faults]

    @property
    def passed(self) -> int:
        return sum(not verdict.faults for own in self.verdicts.values() for verdict in own)

    def to_dict(self) -> dict[str, Any]:
        failed = [
            {
                "file": file,
                "case": each.case.name,
                "faults": list(map(translated, each.faults)),
                "codes": list(map(code_of, each.faults)),
                "explanation": each.explanation,
            }
            for file, each in self.failures
        ]
        return {"passed": self.passed, "failed": failed, "never_fired": self.never_fired}

    def __str__(self) -> str:
        return "".join(
            translated(printable(f"{file}: " + msg("failed") + ": " + verdict.case.name))
            + f"\n{indent(_details(verdict), '  ')}\n\n"
            for file, verdict in self.failures
        )

    def to_junit(self) -> str:
        """A suite for each file, in the XML that CI servers read."""

        def counts(verdicts: list[Verdict]) -> dict[str, str]:
            failures = sum(bool(verdict.faults) for verdict in verdicts)
            return {"tests": str(len(verdicts)), "failures": str(failures), "errors": "0"}

        root = ElementTree.Element("testsuites", counts([v for own in self.verdicts.values() for v in own]))
        for file, verdicts in self.verdicts.items():
            name = _for_xml(file)
            suite = ElementTree.SubElement(
                root, "testsuite", {"name": name, **counts(verdicts), "skipped": "0"}
            )
            for verdict in verdicts:
                case = ElementTree.SubElement(
                    suite, "testcase", name=_for_xml(verdict.case.name), classname=name
                )
                if verdict.faults:
                    failure = ElementTree.SubElement(
                        case, "failure", message=_for_xml("; ".join(map(translated, verdict.faults)))
                    )
                    failure.text = "\n".join(map(_for_xml, _details(verdict).split("\n")))
        ElementTree.indent(root)
        return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _details(verdict: Verdict) -> str:
    return "\n".join(
        map(printable, [*map(translated, verdict.faults), *indent(verdict.explanation, "  ").splitlines()])
    )


def _for_xml(text: str) -> str:
    """XML has no way to write control characters, lone surrogates or the last two code points."""
    plain = printable(text).encode(errors="backslashreplace").decode()
    return plain.replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")


def run_cases(
    rules: RuleSet | Engine,
    files: Origin | Iterable[Origin],
    *,
    reading: ReadOptions = _DEFAULTS,
    lang: Language | None = None,
) -> CaseReport:
    """Runs test cases, and reports which pass.

    Args:
        rules: A ruleset or an engine.
        files: One or more files. YAML or JSON holds a list of cases, and any other data file a table of them.
        reading: How to read a file.
        lang: "es" or "en"; by default, the language of the rules' keywords.

    Example:
        >>> from ruleengine import load
        >>> from ruleengine.policy import run_cases
        >>> len(run_cases(load("rulesets/jugar.rules"), "rulesets/jugar.test.yaml").failures)
        0
    """
    engine = rules if isinstance(rules, Engine) else Engine(rules)
    judge, verdicts = Judge(engine, lang), {}
    for file in [files] if isinstance(files, str | os.PathLike | Upload) else files:
        name = file.name if isinstance(file, Upload) else os.fspath(file)
        verdicts[name] = judge.verdicts(_cases(engine, file, name, reading), reading)
    fired = {name for own in verdicts.values() for verdict in own for name in verdict.fired}
    return CaseReport(verdicts, [name for name in engine.rules.names if name not in fired])


def _cases(engine: Engine, file: Origin, name: str, reading: ReadOptions) -> list[Case]:
    if FORMAT_OF_EXTENSION.get(extension(name), "yaml") in ("yaml", "json"):
        return read_cases(file, name)
    return read_case_table(engine, file, reading)
