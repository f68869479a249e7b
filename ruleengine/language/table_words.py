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
LACKS = _each("no contiene, not contains, does not contain")
NULL = "null"
# As a test, each of these could be a value or mean something else, so a cell must put it in quotes.
DOUBTFUL = _each("todos, todas, all, idem, ditto, n/a, no importa, don't care")
DOUBTFUL_OPENINGS = _each(
    "not, any, all except, all but, cualquier, cualquiera, todos menos, todos excepto, todos salvo, todas menos, "
    "todas excepto, todas salvo, empieza por, empieza con, comienza por, comienza con, termina en, termina con, "
    "acaba en, starts with, begins with, ends with, like, matches, one of, none of, uno de, ninguno de, "
    "equals, equal to, igual a, between, instance of"
)

_BEFORE: dict[Comparator, str] = {
    "<": "<, menos de, menor que, menor de, less than, under, below, antes de, antes del, before",
    "<=": "<=, =<, ≤, hasta, como maximo, up to, at most, menor o igual que, menor o igual a, less than or equal to",
    ">": ">, mas de, mayor que, mayor de, more than, greater than, over, above, despues de, despues del, after",
    ">=": ">=, =>, ≥, desde, a partir de, al menos, from, at least, "
    "mayor o igual que, mayor o igual a, greater than or equal to",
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

_WHOLE_CELLS = {*ANYTHING, *OTHERWISE, *ALWAYS, *UNKNOWN, *BOOLEANS, *DOUBTFUL, NULL}
_OPENINGS = tuple(f"{word} " for word in (*BEFORE_A_VALUE, *CONTAINS, *LACKS, *DOUBTFUL_OPENINGS))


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
