"""The rule files that an editor has open, each analysed as part of the ruleset that includes it."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path

from ruleengine.data.rule_tables import read_table
from ruleengine.language.ast import Column
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.files import read_rule_text
from ruleengine.language.limits import MAX_FAULTS
from ruleengine.language.misleading.search import misreadings
from ruleengine.language.parser import Includes, ParsedFile, collector_paused, parse_file
from ruleengine.lsp.symbols import Symbols
from ruleengine.plan.build import make_plan
from ruleengine.plan.model import Plan

# Opening a file must not wait for a search of a huge workspace. What edits files searches all of it.
_FOLDERS_ON_OPENING = 2_000


def key_of(name: str | Path) -> Path:
    """A file's resolved path; for a text that was never saved, its URI, which is not absolute."""
    return Path(os.path.realpath(name)) if os.path.isabs(name) else Path(name)


def _read_table(path: Path) -> tuple[Column, ...]:
    """A table is read once, and not at every keystroke."""
    status = path.stat()
    return _table_as_of(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=16)
def _table_as_of(path: Path, *_: int) -> tuple[Column, ...]:
    return read_table(path)


class Analysis:
    """A file with all that it includes, as far as its mistakes allow."""

    def __init__(self, root: Path, unsaved: dict[Path, str]) -> None:
        self.paths = [root]
        self.plan: Plan | None = None
        includes = Includes(unsaved, self.paths, _read_table)
        with collector_paused():
            try:
                file = parse_file(unsaved[root] if root in unsaved else read_rule_text(root), str(root))
            except RuleError as error:
                file = parse_file("", str(root))
                includes.faults += error.diagnostics
            self.rules = includes.ruleset(file, root.parent if root.is_absolute() else None)
            self.files = {key_of(each.tokens.source.name): each for each in includes.files}
            self.faults = includes.faults
            self.is_whole = not self.faults
            if self.is_whole:
                try:
                    self.plan = make_plan(self.rules)
                    self.faults += [each.diagnostic for each in misreadings(self.rules)[:MAX_FAULTS]]
                except RuleError as error:
                    self.faults += error.diagnostics

    @cached_property
    def symbols(self) -> Symbols:
        with collector_paused():
            return Symbols(self.rules, [file.tokens for file in self.files.values()])


class Project:
    def __init__(self) -> None:
        self.folders: list[Path] = []
        self.texts: dict[Path, str] = {}
        self._roots: dict[Path, Path] = {}
        self._analyses: dict[Path, Analysis] = {}

    def open(self, path: Path, text: str) -> None:
        self.edit(path, text)
        self.find_root(path)

    def edit(self, path: Path, text: str) -> None:
        self.texts[path] = text
        self.forget(path)

    def close(self, path: Path) -> None:
        self.texts.pop(path, None)
        self._roots.pop(path, None)
        self.forget(path)

    def forget(self, path: Path) -> None:
        self._analyses = {root: each for root, each in self._analyses.items() if path not in each.paths}

    def forget_all(self) -> None:
        """Files that are not open may have changed, and not every editor says so."""
        self._analyses = {}

    def find_root(self, path: Path) -> None:
        """A file that is included is judged with its includer, which may declare what it uses."""
        self._roots[path] = path
        wholes = [each for each in self.includers(path, _FOLDERS_ON_OPENING) if path in each.paths]
        if wholes:
            self._roots[path] = max(wholes, key=lambda each: len(each.paths)).paths[0]

    def root(self, path: Path) -> Path:
        return self._roots.get(path, path)

    def analysis(self, path: Path) -> Analysis:
        analysis = self._analyse(self.root(path))
        return analysis if path in analysis.files else self._analyse(path)

    def file(self, path: Path) -> ParsedFile:
        return self.analysis(path).files[path]

    def open_analyses(self) -> list[Analysis]:
        analyses = list(dict.fromkeys(map(self.analysis, self.texts)))
        self._analyses = {each.paths[0]: each for each in analyses}
        return analyses

    def includers(self, near: Path, most_folders: int | None = None) -> list[Analysis]:
        """The files that include others, in this file's folder, in those above it, and in its workspace."""
        if not near.is_absolute():
            return []
        folders = [folder for folder in self.folders if near.is_relative_to(folder)]
        paths = [path for folder in near.parents for path in sorted(folder.glob("*.rules"))]
        paths += _rule_files(folders[0], most_folders) if folders else []
        found = []
        for path in dict.fromkeys([*map(key_of, paths), *self.texts]):
            if path not in self.texts and not path.is_file():
                continue
            with suppress(RuleError):
                text = self.texts[path] if path in self.texts else read_rule_text(path)
                if "inclu" in text.lower():
                    found.append(self._analyse(path))
        return found

    def _analyse(self, root: Path) -> Analysis:
        if root not in self._analyses:
            self._analyses[root] = Analysis(root, self.texts)
        return self._analyses[root]


def _rule_files(folder: Path, most_folders: int | None) -> list[Path]:
    paths = []
    for parent, children, names in islice(os.walk(folder), most_folders):
        children[:] = sorted(name for name in children if name[0] != "." and name != "node_modules")
        paths += [Path(parent, name) for name in sorted(names) if name.endswith(".rules")]
    return paths
