"""The words of the language, as the grammar and the registry of functions list them."""

from __future__ import annotations

from typing import NamedTuple

from ruleengine_grammar import tables

from ruleengine.language.functions import FUNCTIONS, Function
from ruleengine.language.values import Language, fold

SPELLINGS = tables()["keywords"]
GROUPS = tables()["groups"]
# Where a name can stand as well as one of these, and gets as far, it is a name.
_YIELDING = {"NEW", "BETWEEN", "IN", "COMPARISON", "INFIX"}


class Phrase(NamedTuple):
    """Folded words, their terminal, and the name of their comparison or function."""

    words: tuple[str, ...]
    terminal: str
    meaning: str


def spell(keyword: str, language: Language) -> str:
    """A keyword of the grammar (`THEN`, `MEAN`) as a file in that language writes it."""
    if keyword == "DEFAULT" and language == "es":
        return f"{SPELLINGS['BY'][0]} {SPELLINGS['DEFAULT_ES'][0]}"
    return SPELLINGS[keyword][:2][0 if language == "es" else -1]


def spell_function(name: str, language: Language) -> str:
    return FUNCTIONS[name].spanish if language == "es" else FUNCTIONS[name].english


def members(group: str) -> dict[str, str]:
    """Each folded spelling in a group (`AGGREGATE`, `KIND`), with its name in the syntax tree."""
    return {
        fold(spelling): keyword.removesuffix("_KIND").removesuffix("_ITEM").lower()
        for keyword in GROUPS[group]
        for spelling in SPELLINGS[keyword]
    }


def _functions(infix: bool) -> dict[str, Function]:
    # Of rows that share a spelling, the first is the one that is written.
    return {
        fold(spelling): function
        for function in reversed(FUNCTIONS.values())
        if function.infix == infix
        for spelling in (function.spanish, function.english, *function.aliases)
    }


# By their folded spellings.
CALLED = _functions(infix=False)
AGGREGATES = members("AGGREGATE")
TEMPLATE_NAMES = set(map(fold, SPELLINGS["TEXT_KIND"]))


def callable_names(language: Language) -> list[str]:
    """All that can be written before `(`, but for a ruleset's own functions."""
    names = [spell_function(name, language) for name, function in FUNCTIONS.items() if not function.infix]
    names += [spell(keyword, language) for keyword in (*GROUPS["AGGREGATE"], "TEXT_KIND")]
    return list(dict.fromkeys(names))


def infix_names(language: Language) -> list[str]:
    return [spell_function(name, language) for name, function in FUNCTIONS.items() if function.infix]


def _phrases() -> dict[str, list[Phrase]]:
    phrases = [
        Phrase(tuple(text.split()), "COMPARISON", name) for text, name in members("COMPARISON").items()
    ]
    phrases += [
        Phrase(tuple(text.split()), "INFIX", row.name) for text, row in _functions(infix=True).items()
    ]
    by_first_word: dict[str, list[Phrase]] = {}
    for phrase in sorted(phrases, key=lambda each: -len(each.words)):
        by_first_word.setdefault(phrase.words[0], []).append(phrase)
    return by_first_word


# By their first word, the longest first.
PHRASES = _phrases()


def _readings() -> dict[str, tuple[str, ...]]:
    grouped = {keyword for group in GROUPS.values() for keyword in group}
    terminals = {keyword: [keyword] for keyword in SPELLINGS if keyword not in grouped} | GROUPS
    found: dict[str, list[str]] = {word: [each.terminal for each in own] for word, own in PHRASES.items()}
    for terminal, keywords in terminals.items():
        if terminal not in ("COMPARISON", "AGGREGATE"):
            for word in (fold(spelling) for keyword in keywords for spelling in SPELLINGS[keyword]):
                found.setdefault(word, []).append(terminal)
    return {
        word: tuple(sorted(dict.fromkeys([*own, "WORD"]), key=_YIELDING.__contains__))
        for word, own in found.items()
    }


# The terminals that each folded keyword can be, the likeliest first.
READINGS = _readings()
# Before `(`, these words are keywords, so no function can have their name.
BEFORE_PARENTHESES = {
    word
    for word, terminals in READINGS.items()
    if not {"IF", "NO", "AND", "OR", "IS", "IN", "BETWEEN", "INFIX"}.isdisjoint(terminals)
}
# In files of format version 1 these are always names.
KEYWORDS_OF_VERSION_2 = {"e", "u", "esta", "cada", "each", *PHRASES} - {"contiene", "contains"}
RESERVED_FOR_CALLS = {*CALLED, *AGGREGATES, *TEMPLATE_NAMES, *BEFORE_PARENTHESES}
SPANISH = {fold(spellings[0]) for spellings in SPELLINGS.values() if len(set(spellings[:2])) == 2} | {
    fold(SPELLINGS["BY"][0])
}
