"""What can be typed at a point: the grammar says which kinds of word, and the ruleset which words."""

from __future__ import annotations

from bisect import bisect_left
from typing import NamedTuple

from lsprotocol.types import CompletionItemKind as ItemKind

from ruleengine.language import ast, automaton
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.keywords import GROUPS, READINGS, callable_names, infix_names, spell
from ruleengine.language.lexer import END, PATTERNS, Tokens
from ruleengine.language.literals import is_quoted, read_name, read_path
from ruleengine.language.parser import ParsedFile
from ruleengine.language.printer import print_attribute, print_bracketed, print_name, print_value
from ruleengine.language.values import Language, fold
from ruleengine.lsp.symbols import Symbol, Symbols

_NAMES = ("WORD", "STRING", "BRACKETED", "PATH")
_UNOFFERED = {
    *PATTERNS,
    END,
    "BY",
    "NOT",
    "P",
    "PATH",
    "LABEL",
    "NOTE",
    "BRACE",
    "MORE",
    "STANDS",
    "COMPARISON",
}
_LOOK_BACK = 5_000


class Choice(NamedTuple):
    text: str
    kind: ItemKind


def complete(file: ParsedFile, symbols: Symbols, offset: int) -> tuple[int, int, list[Choice]]:
    """The span of the word being typed, and what may take its place, the likeliest first."""
    tokens = file.tokens
    stop = bisect_left(tokens.ends, offset)
    start = end = offset
    if tokens.starts[stop] < offset and tokens.kinds[stop] == "STOP" and not tokens.space_before(stop):
        # The point of a path that is being typed.
        stop -= 1
        start = tokens.starts[stop]
    elif tokens.starts[stop] < offset:
        text = tokens.texts[stop]
        if tokens.kinds[stop] in ("NUMBER", "DATE", "TIME", "INSTANT", "ROW"):
            return offset, offset, []
        if text[0].isalpha() or text[0] in "_[" or is_quoted(text):
            start = tokens.starts[stop]
            end = tokens.ends[stop] if tokens.kinds[stop] in ("STRING", "BRACKETED") else offset
        else:
            stop += 1
    elif "#" in tokens.source.text[tokens.ends[stop - 1] if stop else 0 : offset].rpartition("\n")[2]:
        return offset, offset, []
    read, expected = _context(tokens, stop)
    choices = _keywords(expected, file.language)
    if read and "NEW" in READINGS.get(fold(tokens.texts[stop - 1]), ()) and "WITH" in expected:
        choices = [Choice(print_name(name), ItemKind.Variable) for name in symbols.items] + choices
    if "WORD" in expected:
        choices = _names(tokens, stop, read, expected, symbols, start) + choices
    if "DATE" in expected and "PATH" in expected:
        own = [each.name for each in symbols.functions.values()]
        choices += [Choice(name, ItemKind.Function) for name in (*own, *callable_names(file.language))]
    return start, end, choices


def _context(tokens: Tokens, stop: int) -> tuple[list[str], set[str]]:
    """The statement so far, from the nearest line that starts one, and what may come next."""
    for first in range(stop - 1, max(stop - _LOOK_BACK, -1), -1):
        if tokens.kinds[first] != "WORD" and tokens.opens_line(first):
            read, expected = automaton.trace(tokens, first, stop)
            if len(read) == stop - first:
                return read, expected
            if len(read) > 1:
                break
    return automaton.trace(tokens, stop, stop)


def _keywords(expected: set[str], language: Language) -> list[Choice]:
    choices = []
    for terminal in sorted(expected - _UNOFFERED):
        words = (
            infix_names(language)
            if terminal == "INFIX"
            else [spell(keyword, language) for keyword in GROUPS.get(terminal, [terminal])]
        )
        choices += [Choice(word, ItemKind.Keyword) for word in words]
    return list(dict.fromkeys(choices))


def _names(
    tokens: Tokens, stop: int, read: list[str], expected: set[str], symbols: Symbols, start: int
) -> list[Choice]:
    source = tokens.source
    typed = symbols.at(source, tokens.ends[stop] if tokens.kinds[stop] == "PATH" else start + 1)
    # The word being typed is in the ruleset too, and is no suggestion unless it is used elsewhere.
    new = (
        typed.symbol if typed and typed.place.start >= start and len(symbols.of(typed.symbol)) == 1 else None
    )
    attributes = [
        spelling for name in symbols.names if Symbol(name) != new for spelling in symbols.spellings(name)
    ]
    subject = _subject(tokens, stop, read)
    if subject is None:
        if "BRACKETED" not in expected:
            return []
        return [Choice(print_attribute(name), ItemKind.Variable) for name in attributes]
    choices = [
        Choice(print_value(ast.Text(word)), ItemKind.EnumMember)
        for word in symbols.words_for(subject)
        if new is None or word != new.word
    ]
    if read[-1] in ("EQUALS", "DIFFERS") or source.text[start : start + 1] == "[":
        choices += [Choice(print_bracketed(name), ItemKind.Variable) for name in attributes]
    return choices


def _subject(tokens: Tokens, stop: int, read: list[str]) -> str | None:
    """The attribute whose value comes next, after `a es`, `a =` or `a EN (b,`."""
    at = len(read) - 1
    if read[at] in ("OPEN", "COMMA") and "OPEN" in read:
        at -= read[::-1].index("OPEN") + 1
        if read[at] != "IN" or "CLOSE" in read[at:]:
            return None
    elif read[at] not in ("IS", "NOT", "EQUALS", "DIFFERS"):
        return None
    while read[at] in ("IS", "NOT", "NO", "IN", "EQUALS", "DIFFERS"):
        at -= 1
    try:
        reader = read_path if read[at] == "PATH" else read_name
        return reader(tokens.texts[stop - len(read) + at]) if read[at] in _NAMES else None
    except RuleError:
        return None
