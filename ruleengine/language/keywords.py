"""The words of the language, as the grammar lists them."""

from __future__ import annotations

from ruleengine_grammar import tables

from ruleengine.language.values import Language, fold

SPELLINGS = tables()["keywords"]
GROUPS = tables()["groups"]


def spell(keyword: str, language: Language) -> str:
    """A keyword of the grammar (`THEN`, `ROUND`) as a file in that language writes it."""
    if keyword == "DEFAULT" and language == "es":
        return f"{SPELLINGS['BY'][0]} {SPELLINGS['DEFAULT_ES'][0]}"
    return SPELLINGS[keyword][:2][0 if language == "es" else -1]


def members(group: str) -> dict[str, str]:
    """Each folded spelling in a group (`FUNCTION`, `KIND`), with its name in the syntax tree."""
    return {
        fold(spelling): keyword.removesuffix("_KIND").lower()
        for keyword in GROUPS[group]
        for spelling in SPELLINGS[keyword]
    }


def _readings() -> dict[str, tuple[str, ...]]:
    grouped = {keyword for group in GROUPS.values() for keyword in group}
    terminals = {keyword: [keyword] for keyword in SPELLINGS if keyword not in grouped} | GROUPS
    readings: dict[str, tuple[str, ...]] = {}
    for terminal, keywords in terminals.items():
        for word in dict.fromkeys(fold(spelling) for keyword in keywords for spelling in SPELLINGS[keyword]):
            readings[word] = (*readings.get(word, ()), terminal)
    return {word: (*terminals, "WORD") for word, terminals in readings.items()}


# The terminals that each folded keyword can be, the likeliest first.
READINGS = _readings()
SPANISH = {fold(spellings[0]) for spellings in SPELLINGS.values() if len(set(spellings[:2])) == 2} | {
    fold(SPELLINGS["BY"][0])
}
