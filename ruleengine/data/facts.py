"""A value typed on the command line or into a form, with the reading options applied to it."""

from __future__ import annotations

import re
from datetime import datetime

from ruleengine.data import numbers
from ruleengine.data.dates import dates_by_order, possible_dates, time_in
from ruleengine.data.options import ReadOptions
from ruleengine.language.values import Kind, Language, plain_number


def read_fact(text: str, kind: Kind | None, options: ReadOptions, language: Language = "en") -> object:
    """A number or a date if the text is surely one. The engine reads the rest, or says what is wrong with it."""
    is_figure = kind not in (Kind.TEXT, None)
    if not text or text in options.missing or (is_figure and numbers.is_no_data(text)):
        return None
    if kind is Kind.DATE or (kind in (None, Kind.DATETIME) and options.date_format):
        days = possible_dates(dates_by_order(text, options.date_format))
        if len(days) == 1:
            clock = None if kind is Kind.DATE else time_in(text.strip())
            return datetime.combine(days[0], clock) if clock else days[0]
    if kind in (Kind.NUMBER, Kind.INTEGER) or (kind is None and not re.match(numbers.CODE, text)):
        digits = numbers.number_digits(text, options.decimal or ".")
        sure = options.decimal or not numbers.is_ambiguous(text, language)
        if digits and sure and abs(float(digits)) < 2**53 and (kind or numbers.is_two_ways(text)):
            return plain_number(float(digits))
    return text
