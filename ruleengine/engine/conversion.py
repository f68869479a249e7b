"""Given values into the form that slots hold, and back into the form that callers expect.

This is the one definition of how a value is read. A file only adds its decimal mark and its order of dates.
"""

from __future__ import annotations

import dataclasses
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from typing import Any

from ruleengine.data.cells import cell_text
from ruleengine.data.dates import (
    dates_by_order,
    day_number_fault,
    is_time_alone,
    order_hint,
    possible_dates,
    time_in,
)
from ruleengine.data.numbers import CODE, is_ambiguous, is_no_data, number_digits, two_readings
from ruleengine.engine.faults import bad_fact, required
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.instants import held_instant, held_time
from ruleengine.language.messages import by_door, join_messages, msg, setting
from ruleengine.language.values import (
    BOOLEAN_SPELLINGS,
    TRUTH_WORDS,
    Kind,
    fold,
    from_days,
    shown,
    to_days,
)
from ruleengine.plan.model import Attribute, OpenGroup, Scalar
from ruleengine.plan.vocabulary import Vocabulary

Held = Scalar | tuple[Scalar, ...]

_CODE = re.compile(CODE)
_LIST_WORDS = {"es": ("ESTRATEGIA todas PARA", "es"), "en": ("STRATEGY all FOR", "is")}
_DIGIT = re.compile(r"\d")
# 1.2.10 and 10-11-12 are more often a version or a reference than a date.
_SHORT_TRIPLE = re.compile(r"\d\d?([.-])\d\d?\1\d\d")


def native(value: Any) -> Any:
    """A plain Python value for one from NumPy, pandas or an enum; None for every way of giving nothing."""
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if hasattr(value, "dtype") and hasattr(value, "tolist"):
        if value.dtype.kind == "f" and value.dtype.itemsize < 8:
            # A short float is the shortest decimal that it stands for.
            value = value.astype(str).astype(float)
        value = (value.astype("datetime64[us]") if value.dtype.kind == "M" else value).tolist()
    elif hasattr(value, "_value_"):
        value = value.value
    if isinstance(value, str):
        return value if value.strip() else None
    return None if isinstance(value, (float, Decimal)) and value != value else value


def as_mapping(given: Any) -> dict[Any, Any] | None:
    """A dictionary of its own for a mapping, a dataclass, a named tuple or a pydantic model."""
    if isinstance(given, Mapping) or hasattr(given, "keys"):
        return dict(given)
    if dataclasses.is_dataclass(given) and not isinstance(given, type):
        return {field.name: getattr(given, field.name) for field in dataclasses.fields(given)}
    if hasattr(given, "model_dump"):
        return dict(given.model_dump())
    return dict(given._asdict()) if hasattr(given, "_asdict") else None


def is_plain_value(given: Any) -> bool:
    """Whether it is neither an object nor a way of giving nothing."""
    value = native(given)
    is_nothing = value is None or (isinstance(value, str) and is_no_data(value))
    return not is_nothing and as_mapping(given) is None


def convert(attribute: Attribute, given: Any) -> Held | None:
    """The value for the attribute's slot, or None if it is not given."""
    value = native(given)
    if value is None or (isinstance(value, str) and _means_missing(attribute, value)):
        if attribute.required:
            raise RuleError(required(attribute))
        return None
    if not attribute.is_list:
        return _scalar(attribute, value)
    values = map(native, value if isinstance(value, (list, tuple)) else _listed_in(attribute, value))
    return tuple(dict.fromkeys(_scalar(attribute, element) for element in values if element is not None))


def as_read(attribute: Attribute, given: Any) -> Any:
    """The value as callers would see it."""
    return shown(attribute.kind, convert(attribute, given))


def _means_missing(attribute: Attribute, text: str) -> bool:
    """Among words only `?` does, unless the rules name it; `NA` may be a country."""
    if not is_no_data(text):
        return False
    if attribute.kind in (Kind.TEXT, None) and not attribute.yes_no:
        return text.strip() == "?" and not attribute.vocabulary.matches("?")
    return True


def _listed_in(attribute: Attribute, value: Any) -> list[Any]:
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=str)
    if isinstance(value, str) and value.startswith("["):
        import json

        with suppress(ValueError, RecursionError):
            return list(json.loads(value))
    return value.split(";") if isinstance(value, str) and not attribute.vocabulary.matches(value) else [value]


def _refuse(attribute: Attribute, value: Any, reason: str, hint: str | None = None) -> RuleError:
    too_long = isinstance(value, int) and value.bit_length() > 200
    text = (
        f"{Decimal(value):.3e}"
        if too_long
        else f'"{value}"'
        if isinstance(value, str)
        else str(shown(None, value))
    )
    brief = text if len(text) <= 80 else f"{text[:80]}…"
    return RuleError(
        bad_fact(
            attribute,
            msg(
                "{attribute} is {value}, which {reason}", attribute=attribute.name, value=brief, reason=reason
            ),
            hint,
        )
    )


def _scalar(attribute: Attribute, value: Any) -> Scalar:
    if attribute.kind is Kind.BOOLEAN or attribute.yes_no:
        truth = _boolean(value)
        if truth is None:
            raise _refuse(
                attribute, value, msg("is neither yes nor no"), msg("write sí, no, yes, true, false, 1 or 0")
            )
        return attribute.yes_no[truth] if attribute.yes_no else truth
    held: Scalar
    if attribute.kind is Kind.NUMBER:
        held = _number(attribute, value)
    elif attribute.kind is Kind.DATE:
        held = _date(attribute, value)
    elif attribute.kind is Kind.DATETIME:
        held = _instant(attribute, value)
    elif attribute.kind is Kind.TIME:
        held = _time(attribute, value)
    else:
        held = _text(attribute, value)
    if attribute.whole and float(held) % 1:
        raise _refuse(attribute, value, msg("is not a whole number"))
    if attribute.bounds and not attribute.bounds[0] <= float(held) <= attribute.bounds[1]:
        low, high = (shown(attribute.kind, bound) for bound in attribute.bounds)
        raise _refuse(attribute, value, msg("is not between {low} and {high}", low=low, high=high))
    if attribute.closed and held not in attribute.listed:
        listed = [str(shown(attribute.kind, allowed)) for allowed in attribute.listed]
        everything = (
            msg("its values are {listed}, …", listed=", ".join(listed[:12]))
            if len(listed) > 12
            else msg("its values are {listed}", listed=", ".join(listed[:12]))
        )
        raise _refuse(
            attribute,
            value,
            msg("is not among its declared values"),
            did_you_mean(str(value), listed) or everything,
        )
    return held


def _boolean(value: Any) -> bool | None:
    if isinstance(value, str):
        return BOOLEAN_SPELLINGS.get(fold(value))
    return bool(value) if isinstance(value, (Real, Decimal)) and value in (0, 1) else None


def _number(attribute: Attribute, given: Any) -> float:
    value = given
    if isinstance(given, str):
        if is_ambiguous(given, attribute.language):
            retyped = msg("add a zero after the decimals or drop the thousands mark")
            options = {"comma": setting("--decimal ,"), "point": setting("--decimal .")}
            either = msg("{retyped}; or give {comma} or {point}", retyped=retyped, **options)
            hint = by_door(python=retyped, command=either)
            raise _refuse(attribute, given, msg("could be {readings}", readings=two_readings(given)), hint)
        if digits := number_digits(given):
            value = Decimal(digits) if digits.lstrip("+-").isdecimal() else float(digits)
        else:
            value = TRUTH_WORDS.get(fold(given))
    if not isinstance(value, (Real, Decimal)) or (isinstance(value, bool) and not attribute.indicator):
        raise _refuse(attribute, given, msg("is not a number"))
    number = float(Decimal(value) if isinstance(value, int) else value)
    if math.isinf(number):
        raise _refuse(attribute, given, msg("is not a finite number"))
    if abs(number) >= 2**53 and number != value:
        raise _refuse(
            attribute,
            given,
            msg("has too many digits to compare exactly"),
            msg("if it is a code, treat it as text"),
        )
    return number + 0.0


def _date(attribute: Attribute, value: Any) -> float:
    if isinstance(value, date):
        return to_days(value)
    text = cell_text(value).strip() if isinstance(value, (str, float)) or _is_short_int(value) else ""
    readings = dates_by_order(text)
    days = possible_dates(readings)
    if len(days) > 1:
        raise _refuse(
            attribute,
            value,
            msg("could be {days}", days=join_messages(msg(" or "), map(str, days))),
            by_door(
                python=msg("write the year first, as in {day}", day=str(days[0])),
                command=order_hint(readings),
            ),
        )
    if days:
        return to_days(days[0])
    if fault := day_number_fault(text):
        raise _refuse(attribute, value, fault)
    raise _refuse(attribute, value, msg("is not a date"), msg("write it as 2024-01-31"))


def _instant(attribute: Attribute, value: Any) -> float:
    if isinstance(value, datetime):
        return held_instant(value)
    clock = time_in(value.strip()) if isinstance(value, str) and ":" in value else time()
    if clock is None or isinstance(value, time) or (isinstance(value, str) and is_time_alone(value.strip())):
        raise _refuse(attribute, value, msg("is not an instant"), msg("write it as 2024-01-31T18:00"))
    return held_instant(datetime.combine(from_days(_date(attribute, value)), clock))


def _time(attribute: Attribute, value: Any) -> float:
    clock = time_in(value.strip()) if isinstance(value, str) and is_time_alone(value.strip()) else value
    if not isinstance(clock, time) or clock.tzinfo:
        hint = msg("write it as 22:30; of an instant, rules take the time with hora (time)")
        raise _refuse(attribute, value, msg("is not a time of day"), hint)
    return held_time(clock)


def _is_short_int(value: Any) -> bool:
    return isinstance(value, int) and abs(value) <= 2**53


def _text(attribute: Attribute, value: Any) -> str:
    if isinstance(value, bool):
        meanings = (word for word in attribute.vocabulary if BOOLEAN_SPELLINGS.get(fold(word)) is value)
        return next(meanings, str(value).lower())
    if not isinstance(value, (str, Real, Decimal, date, time)):
        opening, verb = _LIST_WORDS[attribute.language]
        hint = msg(
            "to test a list, declare {declaration}, and write {name} {verb} VALUE",
            declaration=f"{opening} {attribute.name}",
            name=attribute.name,
            verb=verb,
        )
        is_list = isinstance(value, (list, tuple, set, frozenset)) and not attribute.is_list
        raise _refuse(attribute, value, msg("is not a single value"), hint if is_list else None)
    vocabulary, text = attribute.vocabulary, cell_text(value)
    digits = text.strip().removesuffix(".0")
    if digits.isdecimal():
        if len(digits) < attribute.code_width:
            raise _lost_zero(attribute, value, digits.zfill(attribute.code_width))
        if text not in vocabulary.exact and not vocabulary.matches(text):
            if vocabulary.matches(digits):
                return digits
            if digits in padded_codes(vocabulary):
                raise _lost_zero(attribute, value, padded_codes(vocabulary)[digits])
    return vocabulary.spell(text)


def _lost_zero(attribute: Attribute, value: Any, code: str) -> RuleError:
    hint = msg('did you mean "{code}"? Keep codes as text', code=code)
    return _refuse(attribute, value, msg("looks like a code that has lost a leading zero"), hint)


@lru_cache(maxsize=1024)
def padded_codes(vocabulary: Vocabulary) -> dict[str, str]:
    """The codes with leading zeros that the rules name, by what is left of each once it is taken for a number."""
    return {word.lstrip("0") or "0": word for word in vocabulary if word.isdecimal() and word[0] == "0"}


def apparent_kind(given: Any) -> Kind | None:
    """What a value looks like, for an attribute whose kind the rules leave open."""
    value = native(given)
    if isinstance(value, str):
        text = value.strip()
        if is_no_data(text):
            return None
        if not _DIGIT.search(text):
            return Kind.BOOLEAN if fold(text) in TRUTH_WORDS else Kind.TEXT
        if number_digits(text):
            return Kind.TEXT if _CODE.match(text) else Kind.NUMBER
        clock = time_in(text) if ":" in text else None
        if not dates_by_order(text) or _SHORT_TRIPLE.fullmatch(text):
            return Kind.TIME if clock and is_time_alone(text) else Kind.TEXT
        return Kind.DATETIME if clock and held_time(clock) else Kind.DATE
    if isinstance(value, (datetime, time)):
        return (
            Kind.TIME if isinstance(value, time) else Kind.DATETIME if held_time(value.time()) else Kind.DATE
        )
    if isinstance(value, bool):
        return Kind.BOOLEAN
    if isinstance(value, int) and abs(value) > 2**53:
        return Kind.TEXT
    return None if value is None else Kind.DATE if isinstance(value, date) else Kind.NUMBER


def kind_for(group: OpenGroup, apparent: set[Kind | None]) -> Kind:
    """The kind that suits all the values that one record gives for a group. If none does, converting them says why."""
    seen = apparent - {None}
    if Kind.DATETIME in seen:
        by_day = Kind.DATETIME not in group.kinds or (
            group.is_pair and Kind.DATE in seen and Kind.DATE in group.kinds
        )
        seen = seen - {Kind.DATE, Kind.DATETIME} | {Kind.DATE if by_day else Kind.DATETIME}
    if Kind.TIME in seen and Kind.TEXT in group.kinds:
        seen = seen - {Kind.TIME} | {Kind.TEXT}
    if Kind.TEXT in group.kinds and len(seen) > 1:
        return Kind.BOOLEAN if Kind.BOOLEAN in seen else Kind.TEXT
    return next((kind for kind in reversed(group.kinds) if kind in seen), group.kinds[0])
