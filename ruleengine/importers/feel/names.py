"""A FEEL name may hold signs and keywords (`Pre-bureau risk`), so only a model's own names tell where one ends."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

_STRING_OR_COMMENT = r'"(?:[^"\\]|\\.)*+"|`[^`]*`|//[^\n]*|/\*.*?(?:\*/|$)'
_PIECES = re.compile(rf"{_STRING_OR_COMMENT}|\s+|\w+|.", re.DOTALL)
_PLAIN = re.compile(r"[^\W\d]\w*(?:[ .]\w+)*")
_KEYWORD = re.compile(
    r"\b(?:or|and|in|not|between|if|then|else|instance|satisfies|return|contains|matches|memberOf|for|some|every)\b"
)
_MOST_PIECES_IN_A_NAME = 64


def spaced(name: str) -> str:
    return " ".join(name.split())


class Names:
    def __init__(self, names: Iterable[str]) -> None:
        self._names = {name for name in map(spaced, names) if re.match(r"[^\W\d]", name)}
        self._names -= {name for name in self._names if _KEYWORD.fullmatch(name)}
        lengths: dict[str, set[int]] = defaultdict(set)
        for pieces in map(_PIECES.findall, self._names):
            lengths[pieces[0]].add(min(len(pieces), _MOST_PIECES_IN_A_NAME))
        self._lengths = {first: sorted(each, reverse=True) for first, each in lengths.items()}

    def marked(self, text: str) -> str:
        """The text without comments, and with backticks around each name that the grammar would split."""
        pieces: list[str] = []
        for piece in _PIECES.findall(text):
            blank = piece.isspace() or piece.startswith(("//", "/*"))
            if not blank or pieces[-1:] != [" "]:
                pieces.append(" " if blank else piece)
        written, at = [], 0
        while at < len(pieces):
            lengths = self._lengths.get(pieces[at], ())
            length = next((each for each in lengths if "".join(pieces[at : at + each]) in self._names), 1)
            name = "".join(pieces[at : at + length])
            special = length > 1 and (not _PLAIN.fullmatch(name) or _KEYWORD.search(name))
            written.append(f"`{name}`" if special else name)
            at += length
        return "".join(written).strip()
