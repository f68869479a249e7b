"""Text to a `RuleSet`. Only syntax is checked here; names and kinds are the plan's business."""

from __future__ import annotations

import gc
import os
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path

from ruleengine.language import ast, automaton, literals
from ruleengine.language.builder import Builder, Include, Statement
from ruleengine.language.decoding import decode
from ruleengine.language.diagnostics import Diagnostic, Place, RuleError, Source, lowered, reason_of
from ruleengine.language.lexer import MAX_CHARACTERS, Tokens, too_large
from ruleengine.language.limits import MAX_FAULTS, TOO_DEEP
from ruleengine.language.messages import msg
from ruleengine.language.values import Language
from ruleengine.structs import dataclass

MAX_INCLUDE_DEPTH = 16

TableReader = Callable[[Path], tuple[ast.Column, ...]]


@dataclass(frozen=True)
class ParsedFile:
    """One file as it is written: the statements that could be read, and the faults of the others."""

    tokens: Tokens
    statements: list[Statement]
    language: Language
    faults: list[Diagnostic]
    references: list[ast.FunctionCall | ast.Conclusion]


def parse_ruleset(
    text: str,
    name: str = "<text>",
    folder: str | os.PathLike[str] | None = None,
    *,
    unsaved: Mapping[Path, str] | None = None,
    files_read: list[Path] | None = None,
    read_table: TableReader | None = None,
) -> ast.RuleSet:
    """`INCLUIR` and `TABLA … DESDE` look in `folder`, and are refused without one.

    `unsaved` gives the text to use for some files, by their resolved paths. `files_read` gets the resolved
    path of every included file and table, even if that file is missing or parsing fails. Data files are no
    business of this package, so a table in one needs `read_table`.
    """
    file = parse_file(text, name)
    includes = Includes(unsaved or {}, [] if files_read is None else files_read, read_table)
    rules = includes.ruleset(file, None if folder is None else Path(folder))
    if includes.faults:
        raise RuleError(*includes.faults[:MAX_FAULTS])
    return rules


def ruleset_of(statements: Iterable[ast.Rule | ast.Declaration], language: Language) -> ast.RuleSet:
    statements = list(statements)
    return ast.RuleSet(
        tuple(each for each in statements if isinstance(each, ast.Rule)),
        tuple(each for each in statements if not isinstance(each, ast.Rule)),
        language,
    )


def parse_file(text: str, name: str) -> ParsedFile:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    with collector_paused():
        tokens = Tokens(Source(name, text))
        builder = Builder(tokens)
        position: int | None = 0
        while position is not None and len(builder.faults) < MAX_FAULTS:
            position = _parse_from(position, builder)
    language: Language = "en" if builder.is_english else "es"
    if language == "es":
        for place in builder.like_thousands[:MAX_FAULTS]:
            fault = literals.thousands_error(place.source.text[place.start : place.end]).diagnostics[0]
            builder.fault(fault.message, place, fault.hint)
    faults = sorted(
        builder.faults, key=lambda fault: fault.place.start if isinstance(fault.place, Place) else 0
    )
    faults = [_with_likely_cause(fault, tokens) for fault in faults[:MAX_FAULTS]]
    return ParsedFile(tokens, builder.statements, language, faults, builder.references)


def _with_likely_cause(fault: Diagnostic, tokens: Tokens) -> Diagnostic:
    """A mistake soon after a doubtful `no` may come from an attribute of that name."""
    token = bisect_left(tokens.starts, fault.place.start) if isinstance(fault.place, Place) else 0
    no = next((at for at in range(token, token - 16, -1) if at in tokens.doubtful_negations), None)
    if no is None:
        return fault
    remark = msg('this is read as a negation; if it is an attribute, write "{word}"', word=tokens.texts[no])
    return replace(fault, related=(*fault.related, (remark, tokens.place(no))))


def _parse_from(position: int, builder: Builder) -> int | None:
    """Parse up to the end, or note a mistake and say where the next statement starts."""
    builder.opening, builder.nesting = position, 0
    try:
        automaton.run(builder.tokens, position, builder)
    except automaton.TooDeep as stop:
        builder.fault(TOO_DEEP[0], builder.tokens.place(stop.position), TOO_DEEP[1])
    except automaton.Stuck as stop:
        from ruleengine.language.mistakes import diagnose

        fault, resume = diagnose(builder.tokens, builder.opening, stop.position, builder.is_english)
        builder.faults.append(fault)
        return resume
    return None


@contextmanager
def collector_paused() -> Iterator[None]:
    """A tree has no cycles, and searching it for some as it grows would take most of the time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def read_text(path: str | os.PathLike[str]) -> str:
    with open(path, "rb") as file:
        data = file.read(MAX_CHARACTERS + 1)
    if len(data) > MAX_CHARACTERS:
        raise too_large(os.fspath(path))
    return decode(data, os.fspath(path))


class Includes:
    """Puts included statements and the rows of tables in their place, and gathers the faults of them all."""

    def __init__(
        self, unsaved: Mapping[Path, str], files_read: list[Path], read_table: TableReader | None = None
    ) -> None:
        self._read_table = read_table
        self.faults: list[Diagnostic] = []
        self.files: list[ParsedFile] = []
        self._unsaved = unsaved
        self._files_read = files_read
        self._included: set[Path] = set()
        self._open: list[Path] = []

    def ruleset(self, file: ParsedFile, folder: Path | None) -> ast.RuleSet:
        if folder is not None:
            self._open = [Path(os.path.realpath(folder / Path(file.tokens.source.name).name))]
        rules = ruleset_of(self._flatten(file, folder), file.language)
        references = [node for each in self.files for node in each.references]
        if not self.faults and (references or ast.FunctionDeclaration in map(type, rules.declarations)):
            from ruleengine.language.references import faults_of_references

            self.faults += islice(faults_of_references(rules, references), MAX_FAULTS)
        return rules

    def _flatten(self, file: ParsedFile, folder: Path | None) -> list[ast.Rule | ast.Declaration]:
        self.files.append(file)
        self.faults += file.faults
        statements: list[ast.Rule | ast.Declaration] = []
        for statement in file.statements:
            try:
                if isinstance(statement, Include):
                    statements += self._include(statement, folder) if len(self.faults) < MAX_FAULTS else []
                elif isinstance(statement, ast.TableDeclaration) and statement.file is not None:
                    statements.append(self._filled(statement, statement.file, folder))
                else:
                    statements.append(statement)
            except RuleError as error:
                self.faults += error.diagnostics
        return statements

    def _filled(self, table: ast.TableDeclaration, name: str, folder: Path | None) -> ast.TableDeclaration:
        path = _path(name, folder, table.place)
        self._files_read.append(Path(os.path.realpath(path)))
        if self._read_table is None:
            raise RuleError(
                msg("a table cannot be read from its file here"),
                place=table.place,
                hint=msg("use ruleengine.load"),
            )
        with _reading(path, msg("read"), table.place):
            if path.stat().st_size > MAX_CHARACTERS:
                raise RuleError(
                    msg(
                        "a table's file may hold at most {max_characters:,} bytes",
                        max_characters=MAX_CHARACTERS,
                    ),
                    place=table.place,
                )
            return replace(table, columns=self._read_table(path))

    def _include(self, include: Include, folder: Path | None) -> list[ast.Rule | ast.Declaration]:
        place = include.place
        path = _path(include.path, folder, place)
        real = Path(os.path.realpath(path))
        if real in self._open:
            cycle = " → ".join(each.name for each in [*self._open[self._open.index(real) :], real])
            raise RuleError(
                msg("a file includes itself: {cycle}", cycle=cycle), place=place, hint=msg("remove this line")
            )
        if real in self._included:
            return []
        if len(self._open) > MAX_INCLUDE_DEPTH:
            raise RuleError(
                msg(
                    "includes are nested more than {max_include_depth} deep",
                    max_include_depth=MAX_INCLUDE_DEPTH,
                ),
                place=place,
                hint=msg("include the files side by side, from the first one"),
            )
        self._included.add(real)
        self._files_read.append(real)
        file = parse_file(self._text(include, path, real), str(path))
        self._open.append(real)
        statements = self._flatten(file, path.parent)
        self._open.pop()
        return statements

    def _text(self, include: Include, path: Path, real: Path) -> str:
        if real in self._unsaved:
            return self._unsaved[real]
        with _reading(path, msg("include"), include.place):
            return read_text(path)


def _path(name: str, folder: Path | None, place: Place | None) -> Path:
    if folder is None:
        raise RuleError(
            msg("only a file can include another, or read a table"),
            place=place,
            hint=msg("save these rules, and load the file"),
        )
    if not name.isprintable():
        raise RuleError(msg("this is not a file's name"), place=place, hint=msg("write / between folders"))
    return folder / name


@contextmanager
def _reading(path: Path, verb: str, place: Place | None) -> Iterator[None]:
    try:
        if path.exists() and not path.is_file():
            raise RuleError(msg("cannot {verb} {path}: it is not a file", verb=verb, path=path), place=place)
        yield
    except OSError as error:
        raise RuleError(
            msg(
                "cannot {verb} {path}: {strerror}",
                verb=verb,
                path=path,
                strerror=lowered(reason_of(error)),
            ),
            place=place,
            hint=msg("the path starts from the folder of the file that names it"),
        ) from None
