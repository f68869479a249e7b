"""Numbers as people write them. The patterns suit both Python's `re` and Polars."""

from __future__ import annotations

import re
from functools import cache

from ruleengine.language.messages import msg
from ruleengine.language.values import Language

OTHER_MARK = {".": ",", ",": "."}
# Besides an empty cell and `?`, these mean "missing" among numbers, dates and booleans. They are lower-case.
MISSING_WORDS = (
    *("na", "n/a", "n/d", "nan", "null", "none", "-", "–", "—", "..", "...", "…"),
    *("#n/a", "#n/d", "#div/0!", "#¡div/0!", "#value!", "#¡valor!", "#ref!", "#¡ref!", "#num!", "#¡num!"),
)
CURRENCY = r"^([+-]?)[€$£]\s*|\s*[€$£]$"
# Digits that are a code: a postcode's leading zero, a telephone's prefix, or more than a float holds.
CODE = r"^0[0-9]+$|^\+[0-9]{9,}$|^-?[0-9]{16,}$"
# One mark before three digits: thousands under one convention, decimals under the other.
TWO_WAYS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
# The minus sign of typesetters, and what East Asian keyboards type.
KEYBOARD_FORMS = dict(zip("−０１２３４５６７８９．，－", "-0123456789.,-", strict=True))

_NO_DATA = frozenset(("", "?", *MISSING_WORDS))
_TO_ASCII = str.maketrans(KEYBOARD_FORMS)
_PLAIN = re.compile(r"-?[0-9]+(?:\.(?:[0-9]{1,2}|[0-9]{4,}))?")
_SPACERS = " \u00a0\u202f'’"


@cache
def number_pattern(decimal: str) -> str:
    """The numbers that can be written with this decimal mark."""
    grouped = rf"[1-9][0-9]{{0,2}}(?:{grouping_pattern(decimal)}[0-9]{{3}})+"
    return rf"^[+-]?(?:(?:{grouped}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?$"


def grouping_pattern(decimal: str) -> str:
    return f"[{OTHER_MARK[decimal]}{_SPACERS}]"


def bare_number(text: str) -> tuple[str, bool]:
    """Text without outer spaces or signs of currency and percent; and whether it was a percentage."""
    bare = re.sub(CURRENCY, r"\1", text.translate(_TO_ASCII).strip())
    return bare.removesuffix("%").rstrip(), bare.endswith("%")


def is_no_data(text: str) -> bool:
    """Whether the text stands for a missing number, date or boolean."""
    return text.strip().lower() in _NO_DATA


def is_two_ways(text: str) -> bool:
    return not _PLAIN.fullmatch(text) and bool(re.match(TWO_WAYS, bare_number(text)[0]))


def is_ambiguous(text: str, language: Language) -> bool:
    """With nothing to settle the decimal mark, `1,250` is ambiguous, and under Spanish rules so is `1.250`."""
    return is_two_ways(text) and (language == "es" or "," in bare_number(text)[0])


def number_digits(text: str, decimal: str = ".") -> str | None:
    """The number as `float` reads it, or None. `decimal` matters only for text that can be read in two ways."""
    if _PLAIN.fullmatch(text):
        return text
    bare, percent = bare_number(text)
    for mark in (decimal, OTHER_MARK[decimal]):
        if re.match(number_pattern(mark), bare):
            digits = re.sub(grouping_pattern(mark), "", bare).replace(",", ".")
            # Moving the point in the text keeps 7.1% exactly 0.071.
            return digits if not percent else None if "e" in digits.lower() else f"{digits}e-2"
    return None


def two_readings(text: str) -> str:
    """Both numbers that a cell like `1.250` may be."""
    bare = bare_number(text)[0]
    return msg(
        "{as_decimal:g} or {as_thousands}",
        as_decimal=float(bare.replace(",", ".")),
        as_thousands=int(bare.replace(",", "").replace(".", "")),
    )
