"""A text template as simpler nodes, so that a target only has to join texts and spell a plain number."""

from __future__ import annotations

from ruleengine.core import make, nodes
from ruleengine.core.nodes import Value
from ruleengine.export.faults import Inexpressible
from ruleengine.language.functions import FINISH, FUNCTIONS, Function
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, written

# A target gives these their meaning. The first spells a number with a point, and the second with a comma.
DIGITS, DIGITS_WITH_COMMA, JOINED = (
    Function(name, "", "", {}, Kind.TEXT, None) for name in ("digits", "digits_with_comma", "joined")
)


def spelled_out(node: nodes.Written) -> Value:
    return _joined(*(_spelled(node, value, decimals) for value, decimals in node.parts))


def _spelled(node: nodes.Written, value: Value, decimals: int | None) -> Value:
    spanish = node.language == "es"
    if value.is_list or value.kind is None:
        raise Inexpressible(msg("writes a list, or values of mixed kinds, into a text"), node)
    if value.kind is Kind.TEXT:
        return value
    if value.kind is Kind.BOOLEAN:
        yes, no = (_text(written(each, node.language)) for each in (True, False))
        return make.only_if(make.present(value), make.choose(make.among(value, (True,)), yes, no))
    if value.kind is Kind.DATE:
        year, month, day = (
            _padded(_call(part, value), width) for part, width in (("year", 4), ("month", 2), ("day", 2))
        )
        return _joined(day, "/", month, "/", year) if spanish else _joined(year, "-", month, "-", day)
    if value.kind is Kind.DATETIME:
        day, clock = (
            make.apply(function, value)
            for function in (FUNCTIONS["date"].overload or FINISH, FUNCTIONS["time"])
        )
        return _joined(_spelled(node, day, None), " ", _spelled(node, clock, None))
    if value.kind is Kind.TIME:
        hour, minute, second = (
            _call(
                "remainder",
                _call("floor", make.apply(FINISH, make.multiply((value, make.number(unit)), (False, True)))),
                60,
            )
            for unit in (3600, 60, 1)
        )
        seconds = make.choose(make.among(second, (0.0,)), _text(""), _joined(":", _padded(second, 2)))
        return _joined(_padded(hour, 2), ":", _padded(minute, 2), seconds)
    if not decimals:
        return _made(
            DIGITS_WITH_COMMA if spanish else DIGITS, value if decimals is None else _call("round", value, 0)
        )
    rounded = _call("round", value, decimals)
    scaled = _call("round", make.multiply((_call("abs", rounded), make.number(10**decimals)), (False, False)))
    sign = make.choose(make.compare(rounded, "<", make.number(0)), _text("-"), _text(""))
    whole = _made(DIGITS, _call("floor", _call("abs", rounded)))
    return _joined(
        sign, whole, "," if spanish else ".", _padded(_call("remainder", scaled, 10**decimals), decimals)
    )


def _padded(whole: Value, width: int) -> Value:
    """With leading zeros: a 1 goes before it, and is cut off."""
    return _call(
        "extract", _made(DIGITS, make.add((whole, make.number(10**width)), (False, False))), 2, width
    )


def _call(name: str, first: Value, *numbers: float) -> Value:
    return make.apply(FUNCTIONS[name], first, *map(make.number, numbers))


def _text(text: str) -> Value:
    return make.constant(text, Kind.TEXT)


def _joined(*parts: Value | str) -> Value:
    return _made(JOINED, *(_text(each) if isinstance(each, str) else each for each in parts))


def _made(function: Function, *operands: Value) -> Value:
    return nodes.Apply(operands, function, kind=Kind.TEXT, nullable=any(each.nullable for each in operands))
