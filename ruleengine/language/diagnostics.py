"""Faults in a user's rules, data or options, each with its place and a hint."""

from __future__ import annotations

import errno
from collections.abc import Iterable
from dataclasses import dataclass, field
from unicodedata import combining, east_asian_width

from ruleengine.language.accents import MAX_ACCENTS_IN_A_ROW, without_accents
from ruleengine.language.messages import changed, code_of, join_messages, msg

_EXCERPT = 120
_UNITS = {unit: unit for unit in (msg("line"), msg("row"), msg("sheet row"), msg("column"), msg("record"))}


@dataclass(frozen=True, slots=True)
class Source:
    """A text that places point into; `name` is its path, if it has one."""

    name: str
    text: str = field(default="", repr=False)


# Never changed, but a frozen one takes three times as long to make, and a parser makes one for each node.
@dataclass(slots=True, unsafe_hash=True)
class Place:
    """The characters from `start` up to `end` of a source."""

    source: Source
    start: int
    end: int

    @property
    def file(self) -> str:
        return self.source.name

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"

    def excerpt(self) -> str:
        """The line, or the part of a long one around the place, with a mark under the place."""
        text, number = self.source.text, self.line
        first = self.start - self.column + 1
        last = text.find("\n", self.start)
        last = len(text) if last < 0 else last
        left = max(first, min(self.start - _EXCERPT // 2, last - _EXCERPT))
        right = min(last, left + _EXCERPT)
        before = "…" * (left > first) + _printable(text[left : self.start])
        rest = _printable(text[self.start : right].rstrip())
        mark = "^" * max(1, _width(rest[: self.end - self.start]))
        line = (before + rest).rstrip() + "…" * (right < last)
        return f" {number} | {line}\n {' ' * len(str(number))} | {' ' * _width(before)}{mark}"


def _printable(text: str) -> str:
    """Text that cannot move a terminal's cursor or turn its direction."""
    return "".join(each if each.isprintable() else " " if each.isspace() else "\ufffd" for each in text)


def _width(text: str) -> int:
    return sum(0 if combining(each) else 2 if east_asian_width(each) in "WF" else 1 for each in text)


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """One fault. Its place is in a rule file, or is words such as `datos.csv, row 7`."""

    message: str
    place: Place | str | None = None
    hint: str | None = None
    related: tuple[tuple[str, Place], ...] = ()

    @property
    def code(self) -> str | None:
        return code_of(self.message)

    def __str__(self) -> str:
        lines = [str(self.place) + ": " + self.message if self.place else self.message]
        if isinstance(self.place, Place):
            lines.append(self.place.excerpt())
        for remark, place in self.related:
            lines += [f"{place}: " + remark, place.excerpt()]
        if self.hint:
            lines.append(msg("hint: {hint}", hint=self.hint))
        return join_messages("\n", lines)


class RuleError(ValueError):
    """Bad rules, data or options. Each of its `diagnostics` has a `message`, a `place` and a `hint`.

    Args:
        *faults: A message, or one or more diagnostics.
        place: Where the fault is, for a message.
        hint: What to do about it.

    Example:
        >>> from ruleengine import RuleError
        >>> error = RuleError("age is negative", hint="give it in years")
        >>> error.diagnostics[0].hint
        'give it in years'
    """

    def __init__(
        self, *faults: Diagnostic | str, place: Place | str | None = None, hint: str | None = None
    ) -> None:
        self.diagnostics = tuple(
            Diagnostic(fault, place, hint) if isinstance(fault, str) else fault for fault in faults
        )
        super().__init__(*self.diagnostics)

    @property
    def code(self) -> str | None:
        """That of the first fault."""
        return self.diagnostics[0].code if self.diagnostics else None

    def __str__(self) -> str:
        return join_messages("\n\n", map(str, self.diagnostics))


def numbered(unit: str, position: object) -> str:
    """Such as `row 7`."""
    return _UNITS.get(unit, unit) + f" {position}"


def place_in(name: str, unit: str, position: object) -> str:
    """Such as `datos.csv, row 7`."""
    return name + ", " + numbered(unit, position)


def on_one_line(message: str) -> str:
    """For a message that quotes a file's own text."""
    return changed(message, _spaced)


def _spaced(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text)


def lowered(message: str) -> str:
    """With a small first letter."""
    return changed(message, _lowered)


def _lowered(text: str) -> str:
    return text[:1].lower() + text[1:]


def reason_of(error: OSError) -> str:
    """What the system says, which Python always has in English."""
    common = {
        errno.ENOENT: msg("No such file or directory"),
        errno.EACCES: msg("Permission denied"),
        errno.EISDIR: msg("Is a directory"),
        errno.ENOTDIR: msg("Not a directory"),
        errno.ENOSPC: msg("No space left on device"),
        errno.EROFS: msg("Read-only file system"),
        errno.EADDRINUSE: msg("Address already in use"),
    }
    return common.get(error.errno or 0) or error.strerror or str(error)


def did_you_mean(word: str, choices: Iterable[str]) -> str | None:
    """A hint that names the choice closest to `word`, or else a few that have it among their words."""
    from difflib import get_close_matches

    def fold(text: str) -> str:
        return without_accents(text[:MAX_ACCENTS_IN_A_ROW]).strip()

    spellings = {fold(choice): choice for choice in choices}
    close = get_close_matches(fold(word), spellings, n=1, cutoff=0.7)
    part = f" {fold(word)} "
    close = close or [spelling for spelling in spellings if part in f" {spelling} "][:3]
    names = join_messages(msg(" or "), (spellings[one] for one in close))
    return msg("did you mean {names}?", names=names) if close else None
