"""One value in a decision table: a number, a date, a boolean or text."""

from __future__ import annotations

import re
from datetime import time
from decimal import Decimal

from ruleengine.data.dates import ORDERS, dates_by_order, order_hint
from ruleengine.data.numbers import CODE, CURRENCY, OTHER_MARK, grouping_pattern, number_pattern, two_readings
from ruleengine.data.options import ReadOptions
from ruleengine.importers.tables.sheet import QUOTED, StoredNumber
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.literals import read_name, read_number
from ruleengine.language.messages import join_messages, msg, setting
from ruleengine.language.table_words import BOOLEANS
from ruleengine.language.values import fold

_ALL_QUOTED = re.compile(rf"{QUOTED}|'[^']*+'|‘[^’]*+’")
_NUMBERS = {mark: re.compile(number_pattern(mark)) for mark in ".,"}
_ERROR = re.compile(r"#(?:n/[ad]|[¡¿]?(?:div/0|value|valor|ref|num|name|nombre|null|nulo)[!?])")
# Any but midnight, which a date would drop.
_TIME_OF_DAY = re.compile(r"(?i)[ T](?!0?0:00(?::00(?:\.0+)?)?Z?$)[0-9]{1,2}:[0-9]{2}")
_CLOCK = re.compile(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9]))?")
_SIGNS = str.maketrans("−–", "--")
_LONGEST = 400


def stored_number(cell: str) -> ast.Number | None:
    """The number in a workbook's numeric cell, which shows no decimal mark to learn from."""
    return _number(cell) if isinstance(cell, StoredNumber) else None


def unquoted(text: str) -> str:
    return read_name(text) if _ALL_QUOTED.fullmatch(text) else text


class Literals:
    """Reads values by the table's own conventions.

    A first reading learns them from the cells that can be read in only one way. If it met others,
    `is_ambiguous` is set, and after `settle` those are read by what was learned, or are errors.
    """

    def __init__(self, options: ReadOptions) -> None:
        self._decimal, self._date_format = options.decimal, options.date_format
        self._marks: set[str] = set()
        self._orders = set(ORDERS)
        self._coded: set[str] = set()
        self._numbered: set[str] = set()
        self._timed: set[str] = set()
        self._settled = self.is_ambiguous = False

    def settle(self) -> None:
        self._settled = True
        if self._decimal is None and len(self._marks) == 1:
            self._decimal = min(self._marks)

    @property
    def may_change(self) -> bool:
        """Whether some values so far are guesses that a second reading will replace."""
        return self.is_ambiguous and not self._settled

    def _ambiguity(self, message: str, hint: str) -> None:
        if self._settled:
            raise RuleError(message, hint=hint)
        self.is_ambiguous = True

    def take_as_text(self, attribute: str) -> None:
        self._coded.add(attribute)

    def bound(self, attribute: str, text: str) -> ast.Number | ast.Date | ast.Time | None:
        """The end of a range or of a comparison. A time of day there makes the column's single times be times too."""
        if not (clock := _CLOCK.fullmatch(text)):
            return self.ordered(text)
        self._timed.add(attribute)
        return ast.Time(time(int(clock[1]), int(clock[2]), int(clock[3] or 0)))

    def as_code(self, attribute: str, value: ast.Value) -> ast.Value:
        """Beside `08001` or `2B`, a whole number is a code too. Beside `08:00-14:00`, `15:00` is a time."""
        if isinstance(value, ast.Text) and _CLOCK.fullmatch(value.value):
            self.is_ambiguous = True
            return (attribute in self._timed and self.bound(attribute, value.value)) or value
        whole = isinstance(value, ast.Number) and value.value % 1 == 0
        if whole:
            self._numbered.add(attribute)
        elif isinstance(value, ast.Text) and re.fullmatch("[0-9]+[A-Za-z]?", value.value):
            self._coded.add(attribute)
        if attribute not in self._coded or attribute not in self._numbered:
            return value
        self.is_ambiguous = True
        return ast.Text(f"{value.value:.0f}") if whole else value

    def is_one_value(self, cell: str) -> bool:
        """Whether the commas of a cell such as `1,5` are part of a value, where they could make a list."""
        if re.fullmatch(r"[0-9]+,[0-9]+", cell) and not _NUMBERS["."].match(cell):
            if self._decimal is None:
                hint = msg(
                    "give {comma} for one number, or write {cell} for two",
                    cell=cell.replace(",", ", "),
                    comma=setting("--decimal ,"),
                )
                self._ambiguity(msg("{cell} could be one number or two", cell=cell), hint)
            return self._decimal == ","
        return "," in cell and self.ordered(cell) is not None

    def value(self, text: str) -> ast.Value:
        if _ALL_QUOTED.fullmatch(text):
            return ast.Text(read_name(text), quoted=True)
        folded = fold(text)
        if folded in BOOLEANS:
            return ast.Boolean(BOOLEANS[folded])
        if _ERROR.fullmatch(folded):
            raise RuleError(msg("{text} is a spreadsheet's error", text=text), hint=msg("correct the cell"))
        return (not re.match(CODE, text) and self.ordered(text)) or ast.Text(text)

    def ordered(self, text: str) -> ast.Number | ast.Date | None:
        if len(text) > _LONGEST or not re.search("[0-9]", text):
            return None
        return self._number(text) or self._date(text)

    def _number(self, text: str) -> ast.Number | None:
        digits = re.sub(CURRENCY, r"\1", text.translate(_SIGNS).removesuffix("%").rstrip())
        readings = {
            mark: re.sub(grouping_pattern(mark), "", digits).replace(",", ".")
            for mark, pattern in _NUMBERS.items()
            # A number with an exponent has no thousands marks.
            if pattern.match(digits) and not ("e" in digits.lower() and OTHER_MARK[mark] in digits)
        }
        if not readings:
            return None
        if len(readings) == 1:
            self._marks.update(readings)
        elif self._decimal is None and readings["."] != readings[","]:
            self._ambiguity(
                msg("{text} could be {digits}", text=text, digits=two_readings(digits)),
                msg("give {point} or {comma}", point=setting("--decimal ."), comma=setting("--decimal ,")),
            )
        plain = readings.get(self._decimal or ".") or min(readings.values())
        number = _number(plain)
        return ast.Number(float(Decimal(repr(number.value)) / 100)) if text.endswith("%") else number

    def _date(self, text: str) -> ast.Date | None:
        if _TIME_OF_DAY.search(text):
            return None
        readings = dates_by_order(text, self._date_format)
        if not readings:
            return None
        if not self._settled:
            self._orders &= readings.keys()
        # The table's other dates rule some orders out.
        readings = {order: day for order, day in readings.items() if order in self._orders} or readings
        if len(days := sorted(set(readings.values()))) > 1:
            self._ambiguity(
                msg("{text} could be {days}", text=text, days=join_messages(msg(" or "), map(str, days))),
                order_hint(readings),
            )
        elif len(readings) < len(ORDERS):
            # A later date may be in another order, and this one must then be read again.
            self.is_ambiguous = True
        return ast.Date(days[0])


def _number(plain: str) -> ast.Number:
    size = read_number(re.sub(r"\.(?![0-9])", "", plain.lstrip("+-")))
    return ast.Number(0.0 - size if plain[0] == "-" else size)
