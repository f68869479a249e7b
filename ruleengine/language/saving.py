"""Writes a ruleset to a file: text, JSON or YAML, by the extension."""

from __future__ import annotations

import os
from pathlib import Path

from ruleengine.language.diagnostics import RuleError
from ruleengine.language.file_names import refuse_misnamed
from ruleengine.language.lexer import MAX_CHARACTERS
from ruleengine.language.messages import msg
from ruleengine.language.nodes import Statements

STORED_FORMS = {".json": "json", ".yaml": "yaml", ".yml": "yaml"}
_DATA_EXTENSIONS = {".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet", ".arff", ".jsonl", ".gz"}


def save_ruleset(rules: Statements, path: str | os.PathLike[str]) -> None:
    from ruleengine.atomic import replacing

    refuse_data(Path(path), msg("save rules as .rules, .json or .yaml"))
    refuse_misnamed(path, "rules", [".rules", *STORED_FORMS])
    form = STORED_FORMS.get(Path(path).suffix.lower())
    if form is None:
        from ruleengine.language.printer import print_ruleset

        text = print_ruleset(rules)
    else:
        from ruleengine.language import stored_writer

        text = stored_writer.to_json(rules) if form == "json" else stored_writer.to_yaml(rules)
    if len(text) > MAX_CHARACTERS // 4 and len(text.encode()) > MAX_CHARACTERS:
        raise RuleError(
            msg(
                "these rules take more than {max_characters:,} bytes as one file, which could not be loaded",
                max_characters=MAX_CHARACTERS,
            ),
            place=str(path),
            hint=msg("keep the rule file, with its tables in files of their own"),
        )
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def refuse_data(path: Path, hint: str) -> None:
    if path.suffix.lower() in _DATA_EXTENSIONS:
        raise RuleError(
            msg("a {suffix} file holds data, not rules", suffix=path.suffix), place=str(path), hint=hint
        )
