"""FEEL's dates, times and durations that are written out."""

from __future__ import annotations

import re
from datetime import date, datetime, time

from ruleengine.importers.dmn.values import Duration, Formula, refusal
from ruleengine.language import ast
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind

_DATE, _TIME = r"[0-9]{4}-[0-9]{2}-[0-9]{2}", r"[0-9]{2}:[0-9]{2}:[0-9]{2}"
_DURATION = re.compile(r"(-?)P(?:([0-9]{1,7})D|(?=.)(?:([0-9]{1,4})Y)?(?:([0-9]{1,6})M)?)")


def temporal(written: str) -> Formula:
    """Zones are refused, since FEEL does not compare a time that has one with a time that has none."""
    try:
        if re.fullmatch(_DATE, written):
            return Formula(ast.Date(date.fromisoformat(written)), Kind.DATE)
        if re.fullmatch(_TIME, written):
            return Formula(ast.Time(time.fromisoformat(written)), Kind.TIME)
        if re.fullmatch(f"{_DATE}T{_TIME}", written):
            return Formula(ast.Instant(datetime.fromisoformat(written)), Kind.DATETIME)
    except ValueError:
        pass
    if found := _DURATION.fullmatch(written):
        sign, days, years, months = found.groups()
        amount = int(days) if days else 12 * int(years or 0) + int(months or 0)
        return Formula(
            ast.Number(float(-amount if sign else amount)), Duration.DAYS if days else Duration.MONTHS
        )
    raise refusal(msg("the date, time or duration {written:.60}", written=written))
