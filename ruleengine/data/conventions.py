"""A file's decimal mark and order of dates. In nothing else does one row affect how another is read."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from datetime import date
from functools import cached_property

from ruleengine.data.dates import ORDERS, Readings, possible_dates
from ruleengine.data.document import Document
from ruleengine.data.numbers import two_readings
from ruleengine.data.survey import Survey
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg, setting
from ruleengine.language.values import Kind


class Conventions:
    """Settles a column's decimal mark and date order from its own cells, and else from the rest of the file."""

    def __init__(self, document: Document, survey: Callable[[], dict[str, Survey]]) -> None:
        self._document, self._survey = document, survey

    @cached_property
    def surveys(self) -> dict[str, Survey]:
        """One pass over the whole file, made only when some cell needs it."""
        return self._survey()

    def decimal(self, name: str, for_engine: bool) -> str | None:
        """The mark for a column with cells like `1.250`. None leaves them to the engine, as in a lone record."""
        document, survey = self._document, self.surveys[name]
        assert survey.two_ways is not None
        position, text = survey.two_ways
        marks = survey.marks or marks_among(self.surveys.values())
        if document.point_expected and not survey.marks:
            if document.only_text:
                # Commas separate the cells, so only a decimal comma elsewhere puts the point in doubt.
                marks = marks if marks and "," in text else marks | {"."}
            elif not marks and for_engine:
                return None
            elif not marks and "." in text:
                marks = {"."}
        if len(marks) == 1:
            return min(marks)
        raise RuleError(
            msg(
                "{text} in column {name} could be {numbers}", text=text, name=name, numbers=two_readings(text)
            ),
            place=document.place(position),
            hint=msg(
                "say which is the decimal mark: {point} or {comma}",
                point=setting("--decimal ."),
                comma=setting("--decimal ,"),
            ),
        )

    def dates(self, name: str, readings: Readings) -> list[date]:
        """What a cell of this column may be, in the light of the others."""
        possible = possible_dates(readings)
        if len(possible) > 1:
            possible = possible_dates(readings, self.surveys[name].orders)
        if len(possible) > 1:
            possible = possible_dates(readings, self.surveys[name].orders & self._orders)
        return possible

    @cached_property
    def _orders(self) -> set[str]:
        dated = (survey for survey in self.surveys.values() if survey.kind is Kind.DATE or survey.is_open)
        return set(ORDERS).intersection(*(survey.orders for survey in dated if not survey.may_be_labels))


def marks_among(surveys: Iterable[Survey]) -> set[str]:
    """What the columns of numbers prove about the decimal mark."""
    numeric = (survey for survey in surveys if survey.kind in (Kind.NUMBER, Kind.INTEGER) or survey.is_open)
    return {mark for survey in numeric if not survey.may_be_labels for mark in survey.marks}
