"""Decisions as JSON Lines: written by the service, and read back to explain one."""

from __future__ import annotations

import errno
import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from ruleengine.data.cells import json_text
from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import RuleError

_START = b'{"time":"'
_KEYS = {"time", "ruleset", "facts", "conclusions"}


def fingerprint(rules: RuleSet) -> str:
    """The same for the same rules, whatever their layout, comments and files."""
    return hashlib.sha256(str(rules).encode(errors="backslashreplace")).hexdigest()[:16]


def log_lines(decisions: Iterable[tuple[Mapping[str, Any], Mapping[str, Any]]]) -> bytes:
    """A line for each record's facts and the answer that it got."""
    time = datetime.now(UTC).isoformat(timespec="milliseconds")
    lines = (json_text({"time": time, "facts": facts, **answer}) + "\n" for facts, answer in decisions)
    return "".join(lines).encode(errors="backslashreplace")


class DecisionLog:
    """Opens the file for each write, so that it can be rotated. Only its owner may read a new one."""

    def __init__(self, path: str) -> None:
        self._path = path
        self.append(b"")

    def append(self, lines: bytes) -> None:
        descriptor = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            size = os.fstat(descriptor).st_size
            if os.write(descriptor, lines) < len(lines):
                os.ftruncate(descriptor, size)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), self._path)
        finally:
            os.close(descriptor)


def is_decision_log(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(len(_START)) == _START and _entry(_START + file.readline()) is not None


def logged_facts(path: str, row: int | None, rules: RuleSet | None) -> dict[str, Any]:
    """The facts of the decision on this line, from 1. With `rules`, it must have been made by them."""
    with open(path, "rb") as file:
        lines = list(islice(file, 2) if row is None else islice(file, max(row - 1, 0), max(row, 0)))
    if len(lines) != 1:
        raise RuleError(
            f"there is no decision {row}" if row is not None else "it holds several decisions",
            place=path,
            hint="choose a line with --row N, from 1",
        )
    entry, place = _entry(lines[0]), f"{path}, line {row or 1}"
    if entry is None:
        raise RuleError("this line is not a logged decision", place=place)
    if rules is not None and entry["ruleset"] != fingerprint(rules):
        raise RuleError(
            f"this decision was made by ruleset {entry['ruleset']}, and these rules are {fingerprint(rules)}",
            place=place,
            hint="give the rules as they were then, or add --any-ruleset to decide the same facts with these",
        )
    return dict(entry["facts"])


def _entry(line: bytes) -> dict[str, Any] | None:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return (
        entry
        if isinstance(entry, dict) and entry.keys() >= _KEYS and isinstance(entry["facts"], dict)
        else None
    )
