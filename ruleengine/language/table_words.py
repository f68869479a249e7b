"""The words and signs that mean something in a decision table's cells. All are folded."""

from __future__ import annotations

from ruleengine.language.ast import Comparator


def _each(words: str) -> tuple[str, ...]:
    return tuple(words.split(", "))


DASHES = ("", "-", "--", "–", "—", "−")
ANYTHING = (*DASHES, *_each("*, any, anything, cualquiera, cualquier, indiferente"))
OTHERWISE = _each("por defecto, default, otherwise, else, si no, resto, otro caso, en otro caso")
ALWAYS = _each("siempre, always")
UNKNOWN = _each("desconocido, unknown")
BOOLEANS = {"verdadero": True, "true": True, "falso": False, "false": False}
CONTAINS = _each("contiene, contains")

_BEFORE: dict[Comparator, str] = {
    "<": "<, menos de, menor que, menor de, less than, under, below, antes de, antes del, before",
    "<=": "<=, =<, ≤, hasta, como maximo, up to, at most",
    ">": ">, mas de, mayor que, mayor de, more than, greater than, over, above, despues de, despues del, after",
    ">=": ">=, =>, ≥, desde, a partir de, al menos, from, at least",
    "=": "=, ==",
    "!=": "!=, <>, ≠",
    "is": "es, is",
    "is not": "no es, is not, distinto de, excepto, salvo, except, other than",
}
_AFTER: dict[Comparator, str] = {
    ">=": "+, o mas, en adelante, or more, and over, or over, and above",
    "<=": "o menos, or less, or fewer, and under, or under, and below",
}
BEFORE_A_VALUE = {word: operator for operator, words in _BEFORE.items() for word in _each(words)}
AFTER_A_VALUE = {word: operator for operator, words in _AFTER.items() for word in _each(words)}

_WHOLE_CELLS = {*ANYTHING, *OTHERWISE, *ALWAYS, *UNKNOWN, *BOOLEANS}
_OPENINGS = tuple(f"{word} " for word in (*BEFORE_A_VALUE, *CONTAINS))


def is_plain(folded: str) -> bool:
    """Whether a cell that holds just these words reads as that text."""
    words = folded.split(" ")
    return (
        all(word.isalnum() for word in words)
        and words[0][0].isalpha()
        and folded not in _WHOLE_CELLS
        and not folded.startswith(_OPENINGS)
        and (len(words) == 1 or not any(word in ("o", "u", "or") or word[0].isdigit() for word in words))
    )
