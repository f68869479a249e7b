"""Every function of the language, each as one row. Syntax, back ends, editors and the manual read these rows."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

from ruleengine.language import arithmetic
from ruleengine.language.arithmetic import SECONDS_IN_A_DAY, Numbers, calendar, first_of_month, truncated
from ruleengine.language.instants import milliseconds, moment, offset_mark, on_own_clock
from ruleengine.language.values import Kind
from ruleengine.structs import dataclass

Kinds = tuple[Kind, ...]
NUMBER, TEXT, DATE, INSTANT = (Kind.NUMBER,), (Kind.TEXT,), (Kind.DATE,), (Kind.DATETIME,)
CLOCK = (Kind.DATETIME, Kind.TIME)
ORDERED = (Kind.NUMBER, Kind.DATE, *CLOCK)
ANY_KIND = (Kind.NUMBER, Kind.DATE, Kind.TEXT, Kind.BOOLEAN, *CLOCK)


@dataclass(frozen=True, eq=False)
class Function:
    """Dates are days since 1970; `instants.py` says how instants and times are held."""

    name: str
    spanish: str
    english: str
    # Each parameter's name and the kinds that it takes. Parameters that take several must agree with each other.
    takes: Mapping[str, Kinds]
    # None stands for the kind that the parameters agreed on.
    gives: Kind | None
    # Takes the primitives, then the arguments. None if the planner gives the function its meaning.
    define: Callable[..., Any] | None
    doc: str = ""
    aliases: tuple[str, ...] = ()
    optional: int = 0
    # The last parameter may be repeated.
    repeats: bool = False
    # It is defined for all arguments, and no larger than twice the largest of them, or ten million.
    safe: bool = False
    # Its result is rounded to 15 digits where it ends an expression.
    inexact: bool = False
    # Only for a test that is written between two texts, which it gets folded: how an explanation words it in
    # Spanish and in English, and then how it words its negation.
    wording: tuple[str, str, str, str] | None = None
    takes_test: bool = False
    # The same name with another number of arguments.
    overload: Function | None = None

    @property
    def infix(self) -> bool:
        return self.wording is not None

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(self.takes)

    @property
    def text_arguments(self) -> tuple[int, ...]:
        """The places where quoted text is a value, and not an attribute."""
        return tuple(place for place, kinds in enumerate(self.takes.values()) if place and Kind.TEXT in kinds)

    def accepts(self, count: int) -> bool:
        return count >= len(self.takes) - self.optional and (self.repeats or count <= len(self.takes))

    def kinds_at(self, place: int) -> Kinds:
        return tuple(self.takes.values())[min(place, len(self.takes) - 1)]

    def apply(self, numbers: Numbers, *arguments: Any) -> Any:
        assert self.define
        return self.define(numbers, *arguments)


def _years(numbers: Numbers, start: Any, end: Any) -> Any:
    first, last = calendar(numbers, start), calendar(numbers, end)
    span = (last[0] - first[0]) * 10_000 + (last[1] - first[1]) * 100 + last[2] - first[2]
    return truncated(numbers, span / 10_000)


def _day_of_month(numbers: Numbers, year: Any, month: Any, day: Any) -> Any:
    """That day, or the month's last if it has fewer."""
    last = first_of_month(numbers, year, month + 1) - 1
    return numbers.smaller(first_of_month(numbers, year, month) + day - 1, last)


def _add_months(numbers: Numbers, start: Any, months: Any) -> Any:
    year, month, day = calendar(numbers, start)
    return arithmetic.as_date(numbers, _day_of_month(numbers, year, month + truncated(numbers, months), day))


def _months(numbers: Numbers, start: Any, end: Any) -> Any:
    early, late = numbers.smaller(start, end), numbers.larger(start, end)
    first, last = calendar(numbers, early), calendar(numbers, late)
    begun = 12 * (last[0] - first[0]) + last[1] - first[1]
    completed = numbers.choose(late < _day_of_month(numbers, last[0], last[1], first[2]), begun - 1, begun)
    return numbers.choose(end < start, 0.0 - completed, completed)


def _date(numbers: Numbers, year: Any, month: Any, day: Any) -> Any:
    whole = (year <= numbers.floor(year)) & (month <= numbers.floor(month)) & (day <= numbers.floor(day))
    days = _day_of_month(numbers, year, month, day)
    in_range = (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    return arithmetic.as_date(numbers, arithmetic.defined_if(numbers, whole & in_range, days))


def _remainder(numbers: Numbers, value: Any, divisor: Any) -> Any:
    times = numbers.floor(arithmetic.finish(numbers, numbers.divide(value, divisor)))
    return arithmetic.add(numbers, (value, times * divisor), (False, True))


def _ends_with(numbers: Numbers, text: Any, end: Any) -> Any:
    skipped = numbers.larger(numbers.length(text) - numbers.length(end), 0.0)
    return numbers.same_text(numbers.substring(text, skipped, numbers.length(end)), end)


def _extract(numbers: Numbers, text: Any, start: Any, count: Any) -> Any:
    skipped = arithmetic.defined_if(numbers, (start >= 1) & (count >= 0), numbers.floor(start) - 1)
    size = numbers.length(text)
    return numbers.substring(
        text, numbers.smaller(skipped, size), numbers.smaller(numbers.floor(count), size)
    )


def _elapsed(seconds_in_unit: float) -> Callable[..., Any]:
    return lambda numbers, start, end: (
        (milliseconds(numbers, end) - milliseconds(numbers, start)) / (1000 * seconds_in_unit)
    )


def _time_of_day(numbers: Numbers, instant: Any) -> Any:
    own = milliseconds(numbers, on_own_clock(numbers, instant))
    return (own - 1000 * SECONDS_IN_A_DAY * numbers.floor(own / (1000 * SECONDS_IN_A_DAY))) / 1000


_X, _D, _SPAN = {"x": NUMBER}, {"d": DATE}, {"from": DATE, "to": DATE}
_TEXTS, _MANY = {"a": TEXT, "t": TEXT}, {"x": ORDERED, "y": ORDERED}
_DATE_OF_INSTANT = Function(
    "date_of", "fecha", "date", {"instant": INSTANT}, Kind.DATE,
    lambda numbers, instant: numbers.floor(on_own_clock(numbers, instant) / SECONDS_IN_A_DAY),
    "the day of an instant", safe=True,
)  # fmt: skip

# fmt: off
_ROWS = [
    Function("min", "min", "min", _MANY, None, lambda numbers, *values: reduce(numbers.smaller, values),
             "the least", repeats=True, safe=True),
    Function("max", "max", "max", _MANY, None, lambda numbers, *values: reduce(numbers.larger, values),
             "the greatest", repeats=True, safe=True),
    Function("abs", "abs", "abs", _X, Kind.NUMBER, lambda numbers, x: abs(x), "the absolute value", safe=True),
    Function("round", "redondear", "round", {"x": NUMBER, "digits": NUMBER}, Kind.NUMBER, arithmetic.rounded,
             "`x` rounded to that many decimals, or none; halves go away from zero", optional=1),
    Function("floor", "suelo", "floor", _X, Kind.NUMBER, lambda numbers, x: numbers.floor(x) + 0.0,
             "the whole number at or below", safe=True),
    Function("ceil", "techo", "ceil", _X, Kind.NUMBER, lambda numbers, x: 0.0 - numbers.floor(-x),
             "the whole number at or above", ("ceiling",), safe=True),
    Function("truncate", "truncar", "truncate", _X, Kind.NUMBER, truncated,
             "the number without its fraction", ("trunc",), safe=True),
    Function("remainder", "resto", "remainder", {"x": NUMBER, "divisor": NUMBER}, Kind.NUMBER, _remainder,
             "what is left after dividing, with the divisor's sign", ("mod",)),
    Function("sqrt", "raiz", "sqrt", _X, Kind.NUMBER, lambda numbers, x: numbers.sqrt(x),
             "the square root", inexact=True),
    Function("exp", "exp", "exp", _X, Kind.NUMBER, lambda numbers, x: numbers.exp(x),
             "e to that power", inexact=True),
    Function("ln", "ln", "ln", _X, Kind.NUMBER, lambda numbers, x: numbers.ln(x),
             "the natural logarithm", inexact=True),
    Function("year", "año", "year", _D, Kind.NUMBER, lambda numbers, d: calendar(numbers, d)[0],
             "the year of a date", ("anio",), safe=True),
    Function("month", "mes", "month", _D, Kind.NUMBER, lambda numbers, d: calendar(numbers, d)[1],
             "its month, from 1 to 12", safe=True),
    Function("day", "dia", "day", _D, Kind.NUMBER, lambda numbers, d: calendar(numbers, d)[2],
             "its day of the month", safe=True),
    Function("weekday", "dia_semana", "weekday", _D, Kind.NUMBER,
             lambda numbers, d: d + 4 - 7 * numbers.floor((d + 3) / 7),
             "its day of the week; Monday is 1", safe=True),
    Function("days", "dias", "days", _SPAN, Kind.NUMBER, lambda numbers, start, end: end - start,
             "the days between two dates", safe=True),
    Function("months", "meses", "months", _SPAN, Kind.NUMBER, _months,
             "the completed months between them", safe=True),
    Function("years", "años", "years", _SPAN, Kind.NUMBER, _years,
             "the completed years between them", ("anios",), safe=True),
    Function("add_months", "sumar_meses", "add_months", {"d": DATE, "n": NUMBER}, Kind.DATE, _add_months,
             "the same day `n` months later, or that month's last"),
    Function("date", "fecha", "date", {"year": NUMBER, "month": NUMBER, "day": NUMBER}, Kind.DATE, _date,
             "that date, or the month's last if it has fewer days", overload=_DATE_OF_INSTANT),
    Function("time", "hora", "time", {"instant": INSTANT}, Kind.TIME, _time_of_day,
             "the time of day of an instant", safe=True),
    Function("hours", "horas", "hours", {"from": CLOCK, "to": CLOCK}, Kind.NUMBER, _elapsed(3600.0),
             "the hours between two instants or two times, with their fraction", safe=True, inexact=True),
    Function("minutes", "minutos", "minutes", {"from": CLOCK, "to": CLOCK}, Kind.NUMBER, _elapsed(60.0),
             "the same in minutes", safe=True, inexact=True),
    Function("length", "longitud", "length", {"t": TEXT}, Kind.NUMBER, lambda numbers, t: numbers.length(t),
             "the number of characters", safe=True),
    Function("extract", "extraer", "extract", {"t": TEXT, "from": NUMBER, "count": NUMBER}, Kind.TEXT, _extract,
             "`count` characters of a text; the first character is number 1"),
    Function("number", "numero", "number", {"t": TEXT}, Kind.NUMBER, lambda numbers, t: numbers.number_in(t),
             "the number that a text spells"),
    Function("contains", "CONTIENE", "CONTAINS", _TEXTS, Kind.BOOLEAN, lambda numbers, a, t: numbers.contains(a, t),
             "whether the text has that part", safe=True,
             wording=("con {}", "containing {}", "sin {}", "without {}")),
    Function("starts_with", "EMPIEZA POR", "STARTS WITH", _TEXTS, Kind.BOOLEAN,
             lambda numbers, a, t: numbers.same_text(numbers.substring(a, 0.0, numbers.length(t)), t),
             "whether the text starts with that", safe=True,
             wording=("empezado por {}", "starting with {}", "no empezado por {}", "not starting with {}")),
    Function("ends_with", "TERMINA EN", "ENDS WITH", _TEXTS, Kind.BOOLEAN, _ends_with,
             "whether the text ends with that", safe=True,
             wording=("terminado en {}", "ending with {}", "no terminado en {}", "not ending with {}")),
    Function("if_missing", "si_falta", "if_missing", {"a": ANY_KIND, "otherwise": ANY_KIND}, None, None,
             "`otherwise` where the attribute or aggregate `a` is unknown"),
    Function("position", "posicion", "position", {"item": ANY_KIND}, Kind.NUMBER, None,
             "an item's place in its list, from 1"),
    Function("probability", "probabilidad", "probability", {"test": ANY_KIND}, Kind.NUMBER, None,
             "the probability that a concluded attribute has a value", takes_test=True),
]
# fmt: on
FUNCTIONS = {function.name: function for function in _ROWS}

# What operators and rounding become in a plan. No rule can name these.
FINISH = Function("finish", "", "", _X, Kind.NUMBER, arithmetic.finish, safe=True)
AS_DATE = Function("as_date", "", "", _X, Kind.DATE, arithmetic.as_date)
NEGATE = replace(FINISH, name="negate", define=lambda numbers, x: 0.0 - x)
POWER = Function(
    "power", "", "", {"base": NUMBER, "exponent": NUMBER}, Kind.NUMBER,
    lambda numbers, base, exponent: numbers.power(numbers.finite(base), numbers.finite(exponent)),
)  # fmt: skip
MOMENT = Function("moment", "", "", {"instant": INSTANT}, Kind.DATETIME, moment, safe=True)
OFFSET_MARK = replace(MOMENT, name="offset_mark", gives=Kind.NUMBER, define=offset_mark)
EXPONENTIAL = FUNCTIONS["exp"]


def function_for(name: str, count: int) -> Function:
    """The row of a call with this many arguments."""
    function = FUNCTIONS[name]
    return function.overload if function.overload and function.overload.accepts(count) else function
