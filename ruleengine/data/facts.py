"""A value typed on the command line, read as a cell of a file is."""

from __future__ import annotations

import re

from ruleengine.data import numbers
from ruleengine.data.dates import DAY_FIRST, MONTH_FIRST, date_readings
from ruleengine.data.options import ReadOptions
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.values import Kind, Language


def read_fact(
    name: str, text: str, kind: Kind | None, options: ReadOptions, language: Language = "en"
) -> object:
    """What the engine would not read as meant is converted here; the rest stays text."""
    if text in ("", "?") or (kind not in (Kind.TEXT, None) and text.lower() in numbers.MISSING_WORDS):
        return None
    if kind in (Kind.DATE, None):
        day_first, month_first = date_readings(text, options.date_format)
        if day_first and month_first and day_first != month_first:
            raise RuleError(
                f"{name}={text} could be {day_first} or {month_first}",
                hint=f"write it in one of those ways, or add --date-format {DAY_FIRST} or {MONTH_FIRST}",
            )
        if day_first or month_first:
            return day_first or month_first
    if kind not in (Kind.NUMBER, Kind.INTEGER, None):
        return text
    bare = re.sub(numbers.CURRENCY, r"\1", text)
    # Spanish rule files refuse 20.200 too.
    if ("," in bare or language == "es") and not options.decimal and re.match(numbers.TWO_WAYS, bare):
        raise RuleError(
            f"{name}={text} could be {numbers.two_readings(bare)}",
            hint="write it in one of those ways, or add --decimal , or --decimal .",
        )
    preferred = options.decimal or "."
    for decimal in (preferred, numbers.OTHER_MARK[preferred]):
        if re.match(numbers.number_pattern(decimal), bare):
            return re.sub(numbers.grouping_pattern(decimal), "", bare).replace(",", ".")
    return text
