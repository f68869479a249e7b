"""The rules being served, which follow their files."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ruleengine.batch.decision_log import fingerprint
from ruleengine.data.rule_tables import read_table
from ruleengine.engine.engine import Engine
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.files import read_ruleset

POLL_SECONDS = 0.05
# An editor's save is several writes, so the files must rest this many polls before they are read.
RESTING_POLLS = 4

log = logging.getLogger("ruleengine.serve")
Stamps = dict[Path, tuple[int, ...] | None]


@dataclass(frozen=True)
class Served:
    """A request takes one of these and uses nothing else, so it never sees half of an edit."""

    engine: Engine
    hash: str
    # The rules as their author wrote them, unless that is not one text of our language.
    text: str


class LiveRules:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.error: str | None = None
        self._files: list[Path] = []
        self._nonempty: set[Path] = set()
        self.current = self._load()
        # Unknown, since a file may have been saved while it was being read.
        self._loaded: Stamps = {}

    @contextmanager
    def watching(self) -> Iterator[None]:
        stop = threading.Event()
        watcher = threading.Thread(target=self._watch, args=(stop,), daemon=True)
        watcher.start()
        try:
            yield
        finally:
            stop.set()
            watcher.join()

    def _watch(self, stop: threading.Event) -> None:
        seen, rested = self._stamps(), 0
        while not stop.wait(POLL_SECONDS):
            stamps = self._stamps()
            seen, rested = stamps, rested + 1 if stamps == seen else 0
            if rested >= RESTING_POLLS and stamps != self._loaded:
                self._reload(stamps)

    def _reload(self, stamps: Stamps) -> None:
        try:
            outcome: Served | Exception = self._load()
            if (
                isinstance(outcome, Served)
                and self.current.engine.rules.rules
                and not outcome.engine.rules.rules
            ):
                outcome = RuleError("it has no rules", place=str(self.path))
        except Exception as error:  # Whatever an edit does, the watcher must outlive it.
            outcome = error
        if self._stamps() != stamps:
            return  # A file changed meanwhile, or is newly included and has yet to rest.
        self._loaded = stamps
        if isinstance(outcome, Exception):
            self.error = str(outcome)
            log.error("keeping ruleset %s, since the edit is broken:\n%s", self.current.hash, outcome)
            return
        if self.error or outcome.hash != self.current.hash:
            log.info("serving ruleset %s (%d rules)", outcome.hash, len(outcome.engine.rules))
        self.current, self.error = outcome, None

    def _load(self) -> Served:
        files: list[Path] = []
        self._files = files
        rules = read_ruleset(self.path, files_read=files, read_table=read_table)
        engine = Engine(rules)
        for included in files[1:]:
            if included in self._nonempty and not included.stat().st_size:
                raise RuleError(
                    "it is empty", place=str(included), hint="leave a comment in it if that is meant"
                )
        self._nonempty = {file for file in files if file.stat().st_size}
        # Builds the index now, so that no request waits for it.
        with suppress(RuleError):
            engine.run({})
        place = rules.rules[0].place if rules.rules else None
        written = place and len(files) == 1 and self.path.suffix == ".rules"
        return Served(engine, fingerprint(rules), place.source.text if place and written else str(rules))

    def _stamps(self) -> Stamps:
        return {file: _stamp(file) for file in (self.path, *self._files)}


def _stamp(file: Path) -> tuple[int, ...] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
