"""A cell of any type as a number or a date, as `engine.conversion` reads it.

A database's own casts depend on its settings, and take text such as `today`. So text is cast only once it has a
known form, and any other stops the query.
"""

from __future__ import annotations

from functools import cache

from ruleengine.data.numbers import CODE, MISSING_WORDS, number_pattern
from ruleengine.export.sql.databases import SQLite
from ruleengine.export.sql.query import Query, case
from ruleengine.export.sql.source import Source
from ruleengine.language.values import TRUTH_WORDS, Kind
from ruleengine.plan.model import Attribute

_NO_DATA = "|".join(("", "", "?", *MISSING_WORDS, ""))
_CLOCK = "([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?"
_ISO_DATE = "^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ]" + _CLOCK + "(Z|[+-][0-9:]{2,5})?)?$"
_SIGNS = "^[+-]?([€$£] *)?", " *%? *[€$£]?$"


class Casts:
    def __init__(self, query: Query, source: Source) -> None:
        groups = (group for group in source.plan.open_groups if Kind.TEXT in group.kinds)
        # Numbers that the engine would take for text if they were codes.
        self._may_be_codes = {slot for group in groups for slot in group.slots}
        self._query, self._dialect, self._text = query, query.dialect, cache(self._trimmed)

    def _trimmed(self, cell: str) -> str:
        """The cell's text, unless it is a plain number. Inside a list, it cannot have a column."""
        text = f"TRIM({self._dialect('as_text', cell)})"
        if cell == "item":
            return text
        return self._query.add(
            f"{cell} as text",
            f"CASE WHEN NOT {self._dialect('is_double', cell)} THEN {text} END",
            deferred=True,
        )

    def is_no_data(self, lowered: str) -> str:
        words = self._query.constant("words for no data", _NO_DATA)
        return self._dialect("contains", words, f"'|' || REPLACE({lowered}, '|', '') || '|'")

    def read(self, attribute: Attribute, cell: str, numbers: bool, dates: bool) -> str:
        """Null if the cell is empty. Dates are days."""
        dialect, text = self._dialect, self._text(cell)
        # A cast that the column's type does not allow is an error even where no row reaches it.
        castable = dialect("as_text", cell) if attribute.indicator or (numbers and dates) else cell
        arms = [
            *(self._number_arms(attribute, cell, castable) if numbers else ()),
            *(self._date_arms(cell, castable) if dates else ()),
        ]
        arms.append(f"WHEN {cell} IS NULL OR {self.is_no_data(dialect('lower', text))} THEN NULL")
        wanted = " or ".join(["a number such as 1234.5"] * numbers + ["a date such as 2024-01-31"] * dates)
        message = f"{dialect.text(f'{attribute.name} must be {wanted}, but is ')} || {text}"
        if numbers and attribute.slot in self._may_be_codes:
            advice = dialect.text(f"declare the kind of {attribute.name}, which may be a code: ")
            arms.insert(1, f"WHEN {self._is_code(text)} THEN {dialect('stop', f'{advice} || {text}')}")
        return case(arms, dialect("stop", message))

    def read_clock(self, attribute: Attribute, cell: str) -> str:
        """A time or an instant, in seconds."""
        dialect, text = self._dialect, f"TRIM({self._dialect('iso_text', cell)})"
        if attribute.kind is Kind.TIME:
            clock, days, example = f"CASE WHEN {text} LIKE '_:%' THEN '0' ELSE '' END || {text}", "0", "22:30"
        else:
            clock = f"COALESCE(NULLIF(SUBSTR({text}, 12), ''), '00:00')"
            example = "2024-01-31T18:00, with no offset"
            is_date = f"{text} LIKE '____-__-__%' AND SUBSTR({text}, 11, 1) IN ('', ' ', 'T')"
            days = f"CASE WHEN {is_date} THEN {dialect('read_date', f'SUBSTR({text}, 1, 10)')} END"
        clock = clock if cell == "item" else self._query.add(f"{attribute.name} clock", clock, deferred=True)
        if isinstance(dialect, SQLite):
            is_clock = f"{clock} GLOB '??:??*' AND {clock} NOT GLOB '*[^0-9:.]*'"
            is_clock += f" AND {clock} < '24' AND TIME({clock}) IS NOT NULL"
        else:
            is_clock = dialect("matches", clock, dialect.text(f"^{_CLOCK}$"))
        hours, minutes, seconds = (
            dialect("as_number", f"'0' || SUBSTR({clock}, {span})") for span in ("1, 2", "4, 2", "7")
        )
        arms = [
            f"WHEN {cell} IS NULL OR {self.is_no_data(dialect('lower', text))} THEN NULL",
            f"WHEN {is_clock} AND {days} IS NOT NULL THEN 86400 * {days} + 3600 * {hours} + 60 * {minutes} + {seconds}",
        ]
        return case(
            arms,
            dialect(
                "stop", f"{dialect.text(f'{attribute.name} must be such as {example}, but is ')} || {text}"
            ),
        )

    def with_clock(self, days: str, cell: str, twin: str | None) -> str:
        """For a cell of open kind: an instant as days and their fraction. Beside a plain date it is a date."""
        dialect = self._dialect

        def figure(text: str, span: str) -> str:
            return dialect("as_number", f"'0' || SUBSTR({text}, {span})")

        def has_clock(each: str) -> str:
            text = dialect("iso_text", each)
            return f"{text} LIKE '____-__-_____:__%' AND {text} || ':00' NOT LIKE '___________00:00:00%'"

        text = self._query.add(
            f"{cell} instant",
            f"CASE WHEN {has_clock(cell)} THEN REPLACE({dialect('iso_text', cell)}, 'Z', '') END",
        )
        # An offset is +01:00, or from a database +01.
        is_short = " OR ".join(f"SUBSTR({text}, 17) LIKE '%{each}__'" for each in "+-")
        zone = f"CASE WHEN {is_short} THEN {text} || ':00' ELSE {text} END"
        sign = f"CASE SUBSTR({zone}, LENGTH({zone}) - 5, 1) WHEN '+' THEN 1 WHEN '-' THEN -1 ELSE 0 END"
        sign, zone = self._query.add(f"{cell} sign", sign), self._query.add(f"{cell} zoned", zone)
        offset = (
            f"3600 * {figure(zone, f'LENGTH({zone}) - 4, 2')} + 60 * {figure(zone, f'LENGTH({zone}) - 1, 2')}"
        )
        seconds = f"3600 * {figure(zone, '12, 2')} + 60 * {figure(zone, '15, 2')}"
        rest = figure(zone, f"18, LENGTH({zone}) - 17 - 6 * ABS({sign})")
        seconds += f" + CASE WHEN SUBSTR({zone}, 17, 1) = ':' THEN {rest} ELSE 0 END"
        seconds += f" - CASE WHEN {sign} <> 0 THEN {sign} * ({offset}) ELSE 0 END"
        both = f"{zone} IS NOT NULL" + (f" AND {has_clock(twin)}" if twin else "")
        return f"CASE WHEN {both} THEN ({days} * 86400 + {seconds}) / 86400 ELSE {days} END"

    def is_inexact(self, cell: str, number: str) -> str:
        """Whether the number is infinite, or the cell has a whole number that a float cannot hold."""
        dialect, size, text = self._dialect, f"ABS({number})", f"TRIM({self._dialect('as_text', cell)})"
        return (
            f"CASE WHEN {size} < {2**53} THEN FALSE WHEN {size} = {dialect('infinity')} THEN TRUE"
            f" WHEN {dialect('lower', text)} LIKE '%e%' OR {text} LIKE '%.%' THEN FALSE WHEN {size} > 9e18 THEN TRUE"
            f" ELSE {dialect('as_text', dialect('as_whole', number))} <> {text} END"
        )

    def _is_code(self, text: str) -> str:
        if not isinstance(self._dialect, SQLite):
            return self._dialect("matches", text, self._dialect.text(CODE))
        digits = f"LTRIM({text}, '+-')"
        return f"({text} GLOB '0?*' OR {text} GLOB '+?????????*' OR LENGTH({digits}) > 15) AND {digits} NOT GLOB '*[^0-9]*'"

    def number_or_null(self, attribute: Attribute, cell: str) -> str:
        """For a cell whose kind follows its value: null unless it is a number, and no code."""
        dialect = self._dialect
        code = self._is_code(f"TRIM({dialect('as_text', cell)})")
        return case([f"WHEN {code} THEN NULL", *self._number_arms(attribute, cell, dialect("as_text", cell))])

    def _number_arms(self, attribute: Attribute, cell: str, castable: str) -> list[str]:
        dialect, text = self._dialect, self._text(cell)

        def arm(test: str, digits: str, may_be_nan: bool = False) -> str:
            return f"WHEN {test} THEN {dialect('read_number' if may_be_nan else 'as_number', digits)}"

        marks = ",." if attribute.language == "es" else ","
        if isinstance(dialect, SQLite):
            digits = f"REPLACE(REPLACE({text}, ',', '.'), '%', 'e-2')"
            whole = f"TRIM({text}, '+-%')"
            starts = ("[1-9]" + "[0-9]" * more for more in range(3))
            two_ways = " OR ".join(f"{whole} GLOB '{start}[{marks}][0-9][0-9][0-9]'" for start in starts)
            # Beside a real, text that is a number becomes one.
            plain = f"{digits} = CAST({digits} AS REAL) AND {text} NOT GLOB '*%?*' AND NOT ({two_ways})"
            arms = [arm(dialect("is_double", cell), cell), arm(plain, digits)]
        else:
            # A short float or a decimal goes by its digits, so a 32-bit 0.1 is 0.1.
            numeric = f"SUBSTR({dialect('type', cell)}, 1, 4) IN ('floa', 'real', 'deci', 'nume')"
            plain = dialect("matches", text, "'^-?[0-9]+([.][0-9]{1,2})?$'")
            arms = [arm(dialect("is_double", cell), castable, True), arm(f"{numeric} OR {plain}", text, True)]
            two_ways = self._query.constant(
                "text that could be two numbers", f"[1-9][0-9]{{0,2}}[{marks}][0-9]{{3}}".join(_SIGNS)
            )
            for mark, name in ((".", "point"), (",", "comma")):
                pattern = self._query.constant(
                    f"a number with a decimal {name}", number_pattern(mark)[len("^[+-]?") : -1].join(_SIGNS)
                )
                digits = dialect("without", text, f"'[^-0-9{mark}eE%]'")
                test = f"{dialect('matches', text, pattern)} AND NOT {dialect('matches', text, two_ways)}"
                arms.append(arm(test, f"REPLACE(REPLACE({digits}, ',', '.'), '%', 'e-2')"))
        for truth in (True, False) if attribute.indicator else ():
            words = ", ".join(dialect.text(word) for word, means in TRUTH_WORDS.items() if means is truth)
            arms.append(f"WHEN {dialect('lower', text)} IN ({words}) THEN {int(truth)}")
        return arms

    def _date_arms(self, cell: str, castable: str) -> list[str]:
        dialect, text = self._dialect, self._text(cell)

        def arm(test: str, iso: str) -> str:
            # Some databases give null for the 30th of February, which then falls to the last arm.
            days = dialect("read_date", iso)
            return f"WHEN CASE WHEN {test} THEN {days} IS NOT NULL END THEN {days}"

        first, second, year = (f"SUBSTR({text}, {span})" for span in ("1, 2", "4, 2", "7, 4"))
        if isinstance(dialect, SQLite):
            arms = [arm(f"{text} GLOB '????-??-??*' AND DATE({text}) IS NOT NULL", f"SUBSTR({text}, 1, 10)")]
            slashed = f"{text} GLOB '??/??/????'"
        else:
            typed = f"SUBSTR({dialect('type', cell)}, 1, 4) IN ('date', 'time')"
            arms = [
                f"WHEN {typed} THEN {dialect('read_date', castable)}",
                arm(dialect("matches", text, dialect.text(_ISO_DATE)), f"SUBSTR({text}, 1, 10)"),
            ]
            slashed = dialect("matches", text, "'^[0-9]{2}/[0-9]{2}/[0-9]{4}$'")
        smaller, larger = (dialect(which, f"{first}, {second}") for which in ("smaller", "larger"))
        one_way = f"{slashed} AND ({larger} > '12' OR {first} = {second})"
        return [*arms, arm(one_way, f"{year} || '-' || {smaller} || '-' || {larger}")]
