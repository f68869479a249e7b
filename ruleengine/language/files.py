"""Reads a ruleset from a file: text, JSON or YAML, by the extension."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import RuleError, did_you_mean, lowered, reason_of
from ruleengine.language.messages import msg
from ruleengine.language.parser import TableReader, parse_ruleset, read_text
from ruleengine.language.saving import STORED_FORMS, refuse_data


def read_ruleset(
    path: str | os.PathLike[str],
    *,
    unsaved: Mapping[Path, str] | None = None,
    files_read: list[Path] | None = None,
    read_table: TableReader | None = None,
) -> RuleSet:
    """The options are as in `parse_ruleset`, and cover this file too."""
    path = Path(path)
    real = Path(os.path.realpath(path))
    if files_read is not None:
        files_read.append(real)
    refuse_data(path, msg("the rules come first, then the data"))
    text = unsaved[real] if unsaved and real in unsaved else read_rule_text(path)
    form = STORED_FORMS.get(path.suffix.lower())
    if form is None:
        return parse_ruleset(
            text, str(path), path.parent, unsaved=unsaved, files_read=files_read, read_table=read_table
        )
    from ruleengine.language import stored

    return stored.from_json(text, str(path)) if form == "json" else stored.from_yaml(text, str(path))


def read_rule_text(path: Path) -> str:
    try:
        return read_text(path)
    except OSError as error:
        hint = None
        if isinstance(error, FileNotFoundError):
            hint = did_you_mean(path.name, sorted(each.name for each in path.parent.glob("*.rules")))
        reason = lowered(reason_of(error))
        raise RuleError(reason, place=str(path), hint=hint) from None
