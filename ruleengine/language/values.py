"""Kinds of values, how text matches, and how numbers and dates are spelled and stored."""

from __future__ import annotations

import re
import unicodedata
from datetime import date
from enum import StrEnum
from typing import Literal

Language = Literal["es", "en"]


class Kind(StrEnum):
    NUMBER = "number"
    INTEGER = "integer"
    TEXT = "text"
    BOOLEAN = "boolean"
    DATE = "date"


# Keys are folded.
BOOLEAN_SPELLINGS = {
    **dict.fromkeys(("si", "s", "yes", "y", "verdadero", "v", "true", "t", "1", "1.0"), True),
    **dict.fromkeys(("no", "n", "falso", "false", "f", "0", "0.0"), False),
}
YES_NO_WORDS = {"si": True, "yes": True, "no": False}

_EPOCH = date(1970, 1, 1).toordinal()
_ACCENTS = re.compile("(?<!n)\u0303|[\u0300-\u0302\u0304-\u036f]")


def trim(text: str) -> str:
    """Text without outer spaces and in one Unicode form; case and accents stay."""
    return unicodedata.normalize("NFC", text.strip())


def fold(text: str) -> str:
    """The key by which names and text match: no case, accents or outer spaces. `ñ` is a letter."""
    if text.isascii():
        return text.strip().lower()
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return trim(_ACCENTS.sub("", decomposed))


def to_days(day: date) -> float:
    """Dates are stored as days since 1970-01-01, as Arrow stores them."""
    return float(day.toordinal() - _EPOCH)


def from_days(days: float) -> date:
    return date.fromordinal(int(days) + _EPOCH)


def plain_number(number: float) -> int | float:
    """A whole number as an `int`, so that 433.0 shows as 433."""
    return int(number) if number % 1 == 0 and abs(number) <= 2**53 else number
