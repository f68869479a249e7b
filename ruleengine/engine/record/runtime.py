"""What generated code calls. There a missing number is NaN, and any other missing value is None."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import date
from functools import lru_cache
from math import fsum, isnan, nan
from typing import Any

from ruleengine.core.joins import MOST_MATCHES, RowIndex, Shape, too_many_matches
from ruleengine.language.values import Kind, Language, shown, written
from ruleengine.plan.vocabulary import Vocabulary, matching_key

# Enough for every date of birth.
MOST_REMEMBERED = 50_000


class UnusualError(Exception):
    """The record breaks an assumption of the generated function, or is an error, so a slower way must take it."""


@lru_cache(maxsize=1 << 16)
def civil(days: float) -> tuple[float, float, float]:
    day = date.fromordinal(int(days) + 719_163)
    return float(day.year), float(day.month), float(day.day)


def exact_sum(values: list[float]) -> float:
    try:
        return fsum(values)
    except (ValueError, OverflowError):
        return nan


def extreme(choose: Callable[[list[float]], float], values: list[float]) -> float:
    return nan if any(map(isnan, values)) else choose(values)


def distinct(values: list[Any]) -> tuple[Any, ...] | None:
    if any(value is None or value != value for value in values):
        return None
    return tuple(dict.fromkeys(values))


def none_for_nan(value: Any) -> Any:
    return value if value == value else None


def spelled(vocabulary: Vocabulary, text: Any) -> Any:
    return vocabulary.spell(text) if isinstance(text, str) else text


def folded(vocabularies: Sequence[Vocabulary], text: Any) -> Any:
    return matching_key(text, vocabularies) if isinstance(text, str) else text


def joined(
    parts: Sequence[Any], forms: Sequence[tuple[Kind | None, int | None]], language: Language
) -> str | None:
    """`forms` has each part's kind and decimals. In the Python export, a value of open kind brings its own."""
    if any(part is None or part != part for part in parts):
        return None
    return "".join(
        written(shown(getattr(part, "kind", kind), part), language, digits)
        for part, (kind, digits) in zip(parts, forms, strict=True)
    )


def remembering(function: Callable[[Any], Any], known: dict[Any, Any]) -> Callable[[Any], Any]:
    """Also notes results in `known`. True equals 1, so only texts and dates are safe keys."""

    def remembered(given: Any) -> Any:
        result = function(given)
        if given is None or type(given) is date or (type(given) is str and len(given) < 40):
            if len(known) >= MOST_REMEMBERED:
                known.clear()
            known[given] = result
        return result

    return remembered


class Memo(dict[Any, Any]):
    """Caches a function whose argument takes few values."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def __missing__(self, key: Any) -> Any:
        result = self._function(key)
        if key == key and len(self) < MOST_REMEMBERED:
            self[key] = result
        return result


class Matches:
    """One case's indexes of its own lists, and its count of the matches tried."""

    def __init__(self) -> None:
        self._indexes: dict[tuple[object, ...], RowIndex[Any]] = {}
        self._tried = 0

    def index(self, shape: Shape, items: list[Any], links: Callable[[Any], Any]) -> RowIndex[Any]:
        key = shape, id(items), links
        if key not in self._indexes:
            self._indexes[key] = RowIndex(shape, items, map(links, items))
        return self._indexes[key]

    def counted(self, items: Sequence[Any]) -> Sequence[Any]:
        self._tried += len(items)
        if self._tried > MOST_MATCHES:
            raise too_many_matches()
        return items
