"""The rules being served, which follow their files."""

from __future__ import annotations

import logging
import os
import pickle
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from ruleengine.batch.rule_versions import fingerprint, refuse_too_large
from ruleengine.data.options import FORMAT_OF_EXTENSION, extension
from ruleengine.data.rule_tables import read_table
from ruleengine.engine.engine import Engine
from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import Diagnostic, RuleError
from ruleengine.language.files import read_ruleset
from ruleengine.language.messages import language_read, msg, setting, translated
from ruleengine.policy.gate import is_cut_short, objections
from ruleengine.policy.testing import case_file_names, case_files

POLL_SECONDS = 0.05
# An editor's save is several writes, so the files must rest this many polls before they are read.
RESTING_POLLS = 4

logger = logging.getLogger("ruleengine.serve")
Stamps = dict[Path, tuple[int, ...] | None]


@dataclass(frozen=True)
class Served:
    """One version of the rules. A request uses a single one throughout, so it never sees half of an edit."""

    engine: Engine
    hash: str
    # The rule file's own text. Rules from JSON, YAML or several files are printed as one text.
    text: str
    # The rule file's name, without its folder or extension. Empty while no rules are in service.
    name: str = ""

    def __reduce__(self) -> tuple[Any, ...]:
        """Workers get the same version again and again, so it is pickled once, and planned once in each."""
        return _unpickled, (self._pickled,)

    @cached_property
    def _pickled(self) -> bytes:
        return pickle.dumps((self.engine, self.hash, self.text, self.name))


@lru_cache(maxsize=1)
def _unpickled(pickled: bytes) -> Served:
    return Served(*pickle.loads(pickled))


class NoRules:
    """Stands in for the rules in service, while the page is used to learn or write the first ones."""

    faults: Sequence[Diagnostic] = ()

    def __init__(self) -> None:
        rules = RuleSet(())
        self.current = Served(Engine(rules), fingerprint(rules), "")

    def watching(self) -> AbstractContextManager[None]:
        return nullcontext()

    def case_files(self) -> list[Path]:
        return []


class LiveRules:
    """With `gate`, an edit must pass its test cases. With `logged`, it must be small enough to store for the log."""

    def __init__(self, path: str | os.PathLike[str], *, gate: bool = True, logged: bool = False) -> None:
        self.path, self._gate, self._logged = Path(path), gate, logged
        # Why the last edit is not in service.
        self.faults: Sequence[Diagnostic] = ()
        self._files: list[Path] = []
        self._language = language_read()
        # The bytes of the rule files in service are kept, to tell whether a later save was cut short.
        self.current, self._contents = self._load()
        self._ever_served = {self.current.hash}
        if gate and (found := objections(self.current.engine, self.case_files())):
            hint = msg(
                "correct the rules or the cases, or add {no_gate} to serve the rules as they are",
                no_gate=setting("--no-gate", "gate=False"),
            )
            raise RuleError(*found[:-1], replace(found[-1], hint=hint))
        # Starts empty, which forces one reload: a file may have been saved while it was being read.
        self._loaded: Stamps = {}

    def case_files(self) -> list[Path]:
        return case_files(self.path)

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
        served, contents = self.current, self._contents
        try:
            served, contents = self._load()
            faults = self._objections(served, contents)
        except RuleError as error:
            faults = error.diagnostics
        except Exception as error:  # Whatever an edit does, the watcher must outlive it.
            faults = [Diagnostic(str(error))]
        if self._stamps() != stamps:
            return  # A file changed meanwhile, or is newly included and has yet to rest.
        self._loaded = stamps
        if faults:
            self.faults = faults
            message = msg(
                "keeping ruleset {ruleset}, since the edit is broken:\n{faults}",
                ruleset=self.current.hash,
                faults=RuleError(*faults),
            )
            logger.error(translated(message, self._language, "command"))
            return
        if self.faults or served.hash != self.current.hash:
            message = msg(
                "serving ruleset {ruleset} ({count} rules)",
                ruleset=served.hash,
                count=len(served.engine.rules),
            )
            logger.info(translated(message, self._language))
        self.current, self._contents, self.faults = served, contents, ()
        self._ever_served.add(served.hash)

    def _objections(self, edit: Served, contents: dict[Path, bytes]) -> Sequence[Diagnostic]:
        if edit.hash == self.current.hash:
            return ()
        if self.current.engine.rules.rules and not edit.engine.rules.rules:
            return [Diagnostic(msg("it has no rules"), str(self.path))]
        pairs = [
            (file, self._contents[file], text) for file, text in contents.items() if self._contents.get(file)
        ]
        if emptied := [file for file, _, new in pairs if not new]:
            return [
                Diagnostic(msg("it is empty"), str(emptied[0]), msg("leave a comment in it if that is meant"))
            ]
        if not self._gate:
            return ()
        cut = [
            Diagnostic(
                msg("it has lost its end, as a half-written file has"),
                str(file),
                msg("if that is meant, end the file with a new comment"),
            )
            for file, old, new in pairs
            # Rules that were served before are complete, so an undo is not taken for a cut-off save.
            if edit.hash not in self._ever_served and is_cut_short(old, new)
        ]
        return [*cut, *objections(edit.engine, self.case_files(), self.current.engine)]

    def _load(self) -> tuple[Served, dict[Path, bytes]]:
        files: list[Path] = []
        self._files = files
        rules = read_ruleset(self.path, files_read=files, read_table=read_table)
        engine = Engine(rules)
        if self._logged:
            refuse_too_large(rules)
        contents = {file: file.read_bytes() for file in files if extension(file) not in FORMAT_OF_EXTENSION}
        # Builds the index now, so that no request waits for it.
        with suppress(RuleError):
            engine.run({})
        place = rules.rules[0].place if rules.rules else None
        written = place and len(files) == 1 and self.path.suffix == ".rules"
        text = place.source.text if place and written else str(rules)
        return Served(engine, fingerprint(rules), text, self.path.stem), contents

    def _stamps(self) -> Stamps:
        return {file: _stamp(file) for file in (self.path, *self._files, *case_file_names(self.path))}


def _stamp(file: Path) -> tuple[int, ...] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
