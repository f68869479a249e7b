"""Text to tokens, by the grammar's patterns. A token is a position in four parallel lists."""

from __future__ import annotations

import re
from array import array
from itertools import accumulate

from ruleengine_grammar import tables

from ruleengine.language.diagnostics import Place, RuleError, Source
from ruleengine.language.keywords import READINGS
from ruleengine.language.values import fold, refuse_piled_accents

MAX_CHARACTERS = 32_000_000
MAX_TOKENS = 5_000_000

END = "$END"
STRAY = "$STRAY"
# The kind of a word that may be a keyword is this mark and its folded spelling.
KEYWORD_MARK = "?"

PATTERNS = tables()["patterns"]
COMMENT = re.compile(PATTERNS["COMMENT"])
QUOTES = "\"“”„«'‘’"
_TOKENS = {name: pattern for name, pattern in PATTERNS.items() if name not in ("SPACE", "COMMENT")}
# An unclosed quote takes its line with it, so that no line is searched twice for a closing one.
_SPLIT = re.compile(
    f"((?:{PATTERNS['SPACE']}|{PATTERNS['COMMENT']})*+)({'|'.join(_TOKENS.values())}|[{QUOTES}\\[].*|.|\\Z)"
)
_CLASSIFY = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _TOKENS.items()))


class _Kinds(dict[str, str]):
    def __missing__(self, text: str) -> str:
        match = _CLASSIFY.fullmatch(text)
        kind = (match and match.lastgroup) or (STRAY if text else END)
        if kind == "WORD" and (word := fold(text)) in READINGS:
            kind = KEYWORD_MARK + word
        self[text] = kind
        return kind


class Tokens:
    """The tokens of a source; the last is `END`."""

    def __init__(self, source: Source) -> None:
        if len(source.text) > MAX_CHARACTERS:
            raise too_large(source.name)
        refuse_piled_accents(source.text, source.name)
        # Each match gives three pieces: nothing, the space before a token, and the token.
        pieces = _SPLIT.split(source.text, MAX_TOKENS)
        if pieces[-2]:
            raise too_large(source.name)
        offsets = array("q", accumulate(map(len, pieces)))
        self.source = source
        self.texts: list[str] = pieces[2::3]
        self.starts = offsets[1::3]
        self.ends = offsets[2::3]
        self.kinds = list(map(_Kinds().__getitem__, self.texts))

    def place(self, token: int) -> Place:
        return Place(self.source, self.starts[token], self.ends[token])

    def space_before(self, token: int) -> str:
        """The white space and comments between a token and the one before."""
        return self.source.text[self.ends[token - 1] if token else 0 : self.starts[token]]

    def opens_line(self, token: int) -> bool:
        return token == 0 or "\n" in self.space_before(token)


def too_large(name: str) -> RuleError:
    return RuleError(
        f"a rule file may hold at most {MAX_CHARACTERS:,} characters and {MAX_TOKENS:,} words and signs",
        place=name,
        hint="check that this is the rule file, and not the data",
    )
