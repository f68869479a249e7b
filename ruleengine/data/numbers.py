"""Numbers as people write them. The patterns suit both Python's `re` and Polars."""

from __future__ import annotations

OTHER_MARK = {".": ",", ",": "."}
# Besides an empty cell and `?`, these mean "missing" among numbers, dates and booleans. They are lower-case.
MISSING_WORDS = (
    *("na", "n/a", "n/d", "nan", "null", "none", "-", "–", "—"),
    *("#n/a", "#n/d", "#div/0!", "#¡div/0!", "#value!", "#¡valor!", "#ref!", "#¡ref!", "#num!", "#¡num!"),
)
CURRENCY = r"^([+-]?)[€$£]\s*|\s*[€$£]$"
# A leading zero or more digits than a float holds marks a code, such as a postcode or a card number.
CODE = r"^0[0-9]+$|^[0-9]{16,}$"
# One mark before three digits: thousands under one convention, decimals under the other.
TWO_WAYS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"

_SPACERS = " \u00a0\u202f'’"


def number_pattern(decimal: str) -> str:
    """The numbers that can be written with this decimal mark."""
    grouped = rf"[1-9][0-9]{{0,2}}(?:{grouping_pattern(decimal)}[0-9]{{3}})+"
    return rf"^[+-]?(?:(?:{grouped}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?$"


def grouping_pattern(decimal: str) -> str:
    return f"[{OTHER_MARK[decimal]}{_SPACERS}]"


def two_readings(text: str) -> str:
    """Both numbers that a cell like `1.250` may be."""
    return f"{float(text.replace(',', '.')):g} or {int(text.replace(',', '').replace('.', ''))}"
