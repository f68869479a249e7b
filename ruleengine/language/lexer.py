"""Text to tokens, by the grammar's patterns. A token is a position in four parallel lists."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate

from ruleengine_grammar import tables

from ruleengine.language.diagnostics import Place, RuleError, Source
from ruleengine.language.keywords import PHRASES, READINGS, Phrase
from ruleengine.language.messages import msg
from ruleengine.language.values import fold, refuse_piled_accents

MAX_CHARACTERS = 32_000_000
MAX_TOKENS = 5_000_000

END = "$END"
STRAY = "$STRAY"
# A token's kind is its terminal. If it can be several, the kind is this mark and its folded spelling, as in `?si`.
KEYWORD_MARK = "?"

PATTERNS = tables()["patterns"]
COMMENT = re.compile(PATTERNS["COMMENT"])
QUOTES = "\"“”„«'‘’"
NAME = f"(?:{PATTERNS['WORD']}|{PATTERNS['STRING']})"
_TOKENS = {name: pattern for name, pattern in PATTERNS.items() if name not in ("SPACE", "COMMENT")}
_NOT_NAMES = "|".join(pattern for name, pattern in _TOKENS.items() if name not in ("WORD", "STRING"))
# An unclosed quote takes its line with it, so that no line is searched twice for a closing one.
# The first choice of each group is the commonest case of a later one, and is there for speed.
_SPLIT = re.compile(
    f"( (?=[0-9<=>A-Za-z])|(?:{PATTERNS['SPACE']}|{PATTERNS['COMMENT']})*+)"
    f"([A-Za-z]\\w*+(?= )|[<=>](?= )|{NAME}(?:\\.{NAME})*+|{_NOT_NAMES}|[{QUOTES}\\[].*|.|\\Z)"
)
# Shortest first, since a long pattern takes long to compile. No token matches two.
_ANY_TOKEN = sorted((_TOKENS | {"PATH": f"{NAME}(?:\\.{NAME})++"}).items(), key=lambda each: len(each[1]))
_NOTE = KEYWORD_MARK + "("
_RULE_OPENERS = {"IF", "ALWAYS", "BY", "DEFAULT"}


class _Readings(dict[str, tuple[str, ...]]):
    def __missing__(self, kind: str) -> tuple[str, ...]:
        if kind[-1] == ":":
            self[kind] = (*self[kind[1:-1]], "LABEL")
        else:
            self[kind] = READINGS[kind[1:]] if kind[0] == KEYWORD_MARK else (kind,)
        return self[kind]


# The terminals that a token of some kind can be, the likeliest first.
readings = _Readings({_NOTE: ("NOTE", "OPEN")}).__getitem__


class _Kinds(dict[str, str]):
    def __missing__(self, text: str) -> str:
        kind = _terminal_of(text)
        if kind == "WORD" and (word := fold(text)) in READINGS:
            kind = KEYWORD_MARK + word
        self[text] = kind
        return kind


def _terminal_of(token: str) -> str:
    """Words and plain numbers come first, so that most files never need the other patterns compiled."""
    if not token:
        return END
    if token[0].isalpha():
        return "PATH" if "." in token else "WORD"
    if token.isascii() and token.replace(".", "", 1).isdigit():
        return "NUMBER"
    return next((terminal for terminal, pattern in _ANY_TOKEN if re.fullmatch(pattern, token)), STRAY)


class Tokens:
    """The tokens of a source; the last is `END`. With a `part`, they are those of that text, found at `offset`."""

    def __init__(self, source: Source, part: str | None = None, offset: int = 0) -> None:
        text = source.text if part is None else part
        if len(text) > MAX_CHARACTERS:
            raise too_large(source.name)
        refuse_piled_accents(text, source.name)
        # Each match gives three pieces: nothing, the space before a token, and the token.
        pieces = _SPLIT.split(text, MAX_TOKENS)
        if pieces[-2]:
            raise too_large(source.name)
        del pieces[::3]
        offsets = list(accumulate(map(len, pieces), initial=offset))
        self.source = source
        self.texts: list[str] = pieces[1::2]
        self.starts = offsets[1::2]
        self.ends = offsets[2::2]
        # Each `no` that was read as a negation, where a name would have fitted as well.
        self.doubtful_negations: set[int] = set()
        kinds = _Kinds()
        self.kinds = list(map(kinds.__getitem__, self.texts))
        if KEYWORD_MARK + "p" in kinds.values():
            self._mark_notes()
        if ":" in kinds:
            self._mark_labels()

    def _positions(self, kind: str) -> Iterator[int]:
        position = 0
        with suppress(ValueError):
            while True:
                position = self.kinds.index(kind, position + 1)
                yield position

    def _mark_notes(self) -> None:
        for p in self._positions(KEYWORD_MARK + "p"):
            if self.kinds[p - 1] == "OPEN" and self.kinds[p + 1 : p + 3] == ["EQUALS", "NUMBER"]:
                self.kinds[p - 1] = _NOTE

    def _mark_labels(self) -> None:
        for colon in self._positions("COLON"):
            name = colon - 1
            if (
                (self.opens_line(name) or self.kinds[name - 1] == "STOP")
                and not {"WORD", "NUMBER", "STRING"}.isdisjoint(readings(self.kinds[name]))
                and not _RULE_OPENERS.isdisjoint(readings(self.kinds[colon + 1]))
            ):
                self.kinds[name] = f"{KEYWORD_MARK}{self.kinds[name]}:"

    def phrase_at(self, token: int) -> Phrase | None:
        """The longest phrase whose words start at this token."""
        for phrase in PHRASES.get(fold(self.texts[token]), ()):
            if tuple(map(fold, self.texts[token : token + len(phrase.words)])) == phrase.words:
                return phrase
        return None

    def place(self, token: int) -> Place:
        return Place(self.source, self.starts[token], self.ends[token])

    def space_before(self, token: int) -> str:
        """The white space and comments between a token and the one before."""
        return self.source.text[self.ends[token - 1] if token else 0 : self.starts[token]]

    def opens_line(self, token: int) -> bool:
        return token == 0 or "\n" in self.space_before(token)


def too_large(name: str) -> RuleError:
    return RuleError(
        msg(
            "a rule file may hold at most {max_characters:,} characters and {max_tokens:,} words and signs",
            max_characters=MAX_CHARACTERS,
            max_tokens=MAX_TOKENS,
        ),
        place=name,
        hint=msg("check that this is the rule file, and not the data"),
    )
