"""Each version of the rules that decided anything, kept beside the log under its hash."""

from __future__ import annotations

import hashlib
import os
import re
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from ruleengine.atomic import replacing, sync
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.lexer import MAX_CHARACTERS
from ruleengine.language.messages import msg
from ruleengine.language.parser import parse_ruleset

# One for all the logs of a folder, so that a log finds its rules after it is renamed or rotated.
FOLDER = "rule-versions"
_NOT_A_DOT = "\N{ONE DOT LEADER}"


def _printed(rules: ast.RuleSet) -> bytes:
    return str(rules).encode(errors="backslashreplace")


def _hash(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()[:16]


@ast.once_per_ruleset
def fingerprint(rules: ast.RuleSet) -> str:
    """The same for the same rules and tables, whatever their layout, comments and files."""
    return _hash(_printed(rules))


def has_fingerprint(rules: ast.RuleSet, logged: str) -> bool:
    """Logs of 0.2.0 have the hash of a text in which a name with a dot was quoted."""
    if logged == fingerprint(rules):
        return True
    quoted = ast.RuleSet(_without_paths(rules.rules), _without_paths(rules.declarations), rules.language)
    return logged == _hash(_printed(quoted).replace(_NOT_A_DOT.encode(), b"."))


def _without_paths(node: Any) -> Any:
    if isinstance(node, ast.Attribute):
        return replace(node, name=node.name.replace(".", _NOT_A_DOT))
    if isinstance(node, ast.Node):
        return replace(
            node, **{f.name: _without_paths(getattr(node, f.name)) for f in fields(node) if f.init}
        )
    return tuple(map(_without_paths, node)) if type(node) is tuple else node


def refuse_too_large(rules: ast.RuleSet) -> None:
    if len(_printed(rules)) > MAX_CHARACTERS:
        raise RuleError(
            msg(
                "with their tables, these rules take more than {max_characters:,} bytes, so the log "
                "cannot keep them",
                max_characters=MAX_CHARACTERS,
            ),
            hint=msg("drop the columns that no rule reads"),
        )


def version_path(log: str | os.PathLike[str], ruleset: str) -> Path:
    return Path(os.path.realpath(log)).with_name(FOLDER) / f"{ruleset}.rules"


def keep_version(log: str | os.PathLike[str], rules: ast.RuleSet) -> None:
    """Saves this version of the rules beside the log, and returns once it is on the disk."""
    path = version_path(log, fingerprint(rules))
    if path.exists():
        return
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with replacing(path) as scratch, open(scratch, "wb") as file:
        file.write(_printed(rules))
        file.flush()
        sync(file.fileno())
    sync_folder(path.parent)
    sync_folder(path.parent.parent)


def kept_version(log: str | os.PathLike[str], ruleset: str) -> ast.RuleSet | None:
    path = version_path(log, ruleset) if re.fullmatch("[0-9a-f]{16}", ruleset) else None
    if path is None or not path.is_file():
        return None
    text = path.read_bytes()
    if _hash(text) != ruleset:
        raise RuleError(
            msg("this copy of the rules was changed after it was kept"),
            place=str(path),
            hint=msg("restore it from a backup"),
        )
    return parse_ruleset(text.decode(), str(path))


def sync_folder(folder: Path) -> None:
    """A new file outlives a power cut only once its folder is written too. Windows has no call for that."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync(descriptor)
        finally:
            os.close(descriptor)
