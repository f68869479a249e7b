"""Decisions as JSON Lines: written by the service, and read back to be explained or decided anew."""

from __future__ import annotations

import gzip
import json
import os
import stat
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from io import BufferedIOBase
from pathlib import Path
from typing import Any

from ruleengine.atomic import sync
from ruleengine.batch.rule_versions import keep_version, sync_folder
from ruleengine.data.cells import json_text
from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

Entry = dict[str, Any]
_START = b'{"time":"'
_KEYS = {"time", "ruleset", "facts", "conclusions"}


def log_lines(decisions: Iterable[tuple[Mapping[str, Any], Mapping[str, Any]]]) -> bytes:
    """A line for each record's facts and the answer that it got."""
    time = datetime.now(UTC).isoformat(timespec="milliseconds")
    lines = (json_text({"time": time, "facts": facts, **answer}) + "\n" for facts, answer in decisions)
    return "".join(lines).encode(errors="backslashreplace")


class DecisionLog:
    """Opens the file for each write, so that it can be rotated. Only its owner may read a new one."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = path
        self.append(b"")

    def append(self, lines: bytes, versions: Iterable[RuleSet] = ()) -> None:
        """When this returns, the lines are on the disk, and so are the versions of the rules that they name."""
        with open(
            self._path, "ab+", buffering=0, opener=lambda path, flags: os.open(path, flags, 0o600)
        ) as file:
            status = os.fstat(file.fileno())
            on_disk = stat.S_ISREG(status.st_mode)
            for rules in versions if on_disk else ():
                keep_version(self._path, rules)
            if on_disk and status.st_size:
                file.seek(-1, os.SEEK_END)
                if file.read(1) != b"\n":  # A crash cut the last line short, and it must not spoil the next.
                    lines = b"\n" + lines
            while lines:
                lines = lines[file.write(lines) :]
            if on_disk:
                sync(file.fileno())
                if not status.st_size:
                    sync_folder(Path(os.path.realpath(self._path)).parent)


@contextmanager
def opened_log(path: str | os.PathLike[str]) -> Iterator[BufferedIOBase]:
    """A rotated log may have been packed."""
    try:
        with (gzip.open if os.fspath(path).lower().endswith(".gz") else open)(path, "rb") as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise RuleError(msg("the gzip file is damaged or cut short"), place=os.fspath(path)) from None


def is_decision_log(path: str | os.PathLike[str]) -> bool:
    if not os.path.isfile(path):
        return False
    with opened_log(path) as file:
        start = file.read(len(_START))
        if not start or not _START.startswith(start.partition(b"\n")[0] or b"?"):
            return False
        file.seek(0)
        # A crash may have cut the first line short.
        return any(entry_in(file.readline()) for _ in range(2))


def entry_in(line: bytes) -> Entry | None:
    """None for a line that is no decision, as one that a crash cut short before it was answered."""
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        return None
    is_decision = isinstance(entry, dict) and entry.keys() >= _KEYS
    return (
        entry
        if is_decision and all(isinstance(entry[key], dict) for key in ("facts", "conclusions"))
        else None
    )
