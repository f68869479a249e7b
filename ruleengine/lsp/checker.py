"""The checker's process: takes a ruleset's texts by path, the main one first, and prints its findings."""

from __future__ import annotations

import json
import sys
from pathlib import Path

from ruleengine.check import check
from ruleengine.data.rule_tables import read_table
from ruleengine.language.messages import msg, translated_within
from ruleengine.language.parser import parse_ruleset


def main() -> None:
    texts = {Path(path): text for path, text in json.load(sys.stdin).items()}
    root, language = next(iter(texts)), sys.argv[1]
    findings = []
    for finding in check(
        parse_ruleset(texts[root], str(root), root.parent, unsaved=texts, read_table=read_table)
    ):
        message = finding.message
        if finding.example:
            facts = ", ".join(f"{name}={value}" for name, value in finding.example.items())
            message += msg("\nfor example: {facts}", facts=facts)
        spans = [(place.file, place.start, place.end) for place in finding.places]
        findings.append(
            (
                finding.kind,
                finding.code,
                *translated_within([message, finding.hint], language, "command"),
                spans,
            )
        )
    json.dump(findings, sys.stdout)


if __name__ == "__main__":
    main()
