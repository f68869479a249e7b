"""Kinds of values, how text matches, and how numbers and dates are spelled and stored."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from datetime import date, datetime, time
from enum import StrEnum
from typing import Any, Literal

from ruleengine.language.accents import MAX_ACCENTS_IN_A_ROW, without_accents
from ruleengine.language.arithmetic import FLOATS, rounded
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.instants import held_instant, held_time, instant_of
from ruleengine.language.messages import msg

Language = Literal["es", "en"]


class Kind(StrEnum):
    NUMBER = "number"
    INTEGER = "integer"
    TEXT = "text"
    BOOLEAN = "boolean"
    DATE = "date"
    TIME = "time"
    DATETIME = "datetime"


# Keys are folded.
BOOLEAN_SPELLINGS = {
    **dict.fromkeys(("si", "s", "yes", "y", "verdadero", "v", "true", "t", "1", "1.0"), True),
    **dict.fromkeys(("no", "n", "falso", "false", "f", "0", "0.0"), False),
}
# What programs and spreadsheets write for a boolean, and so is one even where no rule says so.
TRUTH_WORDS = {"true": True, "verdadero": True, "false": False, "falso": False}
YES_NO_WORDS = {"si": True, "yes": True, "no": False}

_SIGNS = re.compile(rf"[^\x00-\u02ff\w]{{{MAX_ACCENTS_IN_A_ROW},}}")
_EPOCH = date(1970, 1, 1).toordinal()


def refuse_piled_accents(text: str, place: str | None = None) -> None:
    """Putting a run of accents in Unicode's order takes time by the square of its length."""
    if len(text) <= MAX_ACCENTS_IN_A_ROW or text.isascii():
        return
    for run in _SIGNS.findall(text):
        if sum(map(bool, map(unicodedata.combining, run))) > MAX_ACCENTS_IN_A_ROW:
            raise RuleError(
                msg(
                    "a text has more than the limit of {max_accents_in_a_row} accents in a row",
                    max_accents_in_a_row=MAX_ACCENTS_IN_A_ROW,
                ),
                place=place,
            )


def trim(text: str) -> str:
    """Text without outer spaces and in one Unicode form; case and accents stay."""
    if len(text) > MAX_ACCENTS_IN_A_ROW:
        refuse_piled_accents(text)
    return unicodedata.normalize("NFC", text.strip())


def fold(text: str) -> str:
    """The key by which names and text match: no case, accents or outer spaces. `ñ` is a letter."""
    if text.isascii():
        return text.strip().lower()
    refuse_piled_accents(text)
    return trim(without_accents(text))


def to_days(day: date) -> float:
    """Dates are stored as days since 1970-01-01, as Arrow stores them."""
    return float(day.toordinal() - _EPOCH)


def from_days(days: float) -> date:
    return date.fromordinal(int(days) + _EPOCH)


def held_as_number(value: float | date | time) -> float:
    if isinstance(value, (datetime, time)):
        return held_instant(value) if isinstance(value, datetime) else held_time(value)
    return to_days(value) if isinstance(value, date) else value + 0.0


def plain_number(number: float) -> int | float:
    """A whole number as an `int`, so that 433.0 shows as 433."""
    return int(number) if number % 1 == 0 and abs(number) <= 2**53 else number


@dataclass(frozen=True)
class Tagged:
    """A date, time or boolean among values of mixed kinds, where it would otherwise equal some number."""

    kind: Kind
    held: float | bool


def shown(kind: Kind | None, held: Any) -> Any:
    """A value as callers see it, from the form in which a run holds it."""
    if isinstance(held, float):
        if kind in (Kind.DATETIME, Kind.TIME):
            return instant_of(held) if kind is Kind.DATETIME else instant_of(held).time()
        return from_days(held) if kind is Kind.DATE else plain_number(held)
    if isinstance(held, Tagged):
        return shown(held.kind, held.held)
    return [shown(kind, element) for element in held] if isinstance(held, tuple) else held


def written(value: Any, language: Language, decimals: int | None = None) -> str:
    """A value that callers see, as built text spells it."""
    spanish = language == "es"
    if isinstance(value, bool):
        return ("sí" if spanish else "yes") if value else "no"
    if isinstance(value, (int, float)):
        if decimals is not None and abs(value) < 1e15:
            value = rounded(FLOATS, float(value), float(decimals))
        text = str(value) if decimals is None else f"{value:.{decimals}f}"
        return text.replace(".", ",") if spanish else text
    if isinstance(value, datetime):
        return f"{written(value.date(), language)} {written(value.time(), language)}"
    if isinstance(value, date):
        return f"{value.day:02}/{value.month:02}/{value.year:04}" if spanish else value.isoformat()
    if isinstance(value, list):
        return ", ".join(written(each, language, decimals) for each in value)
    return value if isinstance(value, str) else value.isoformat("seconds" if value.second else "minutes")
