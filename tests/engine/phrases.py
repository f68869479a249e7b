"""Hypothesis strategies for the text of expressions, tests and conditions. They shrink towards the first choice.

The first letter of a name, or of a path's last part, tells its kind: `n` number, `t` text, `b` boolean, `d` date,
`i` instant, `h` time of day, `l` list, `m` mixed and `o` left open.
"""

from dataclasses import dataclass
from functools import cache

from hypothesis import strategies as st

from ruleengine.language.functions import FUNCTIONS

WORDS = ["rojo", "verde", "azul"]
NUMBERS = [0, 1, 2, -1, 0.5, 3]
FRACTIONS = [0.1, 0.2, 0.3, 0.7, 2.6755, 100.1, -0.35, 100]
DATES = ["2024-01-31", "2024-02-29", "2023-02-28", "2023-12-31", "2025-02-28"]
INSTANTS = ["2024-01-31T18:00", "2024-01-31T09:20", "2024-02-29T00:00", "1969-12-31T23:30"]
TIMES = ["18:00", "09:20", "00:00", "23:30"]
RELATIONS = ["<", "<=", ">", ">=", "=", "!="]
LETTERS = {"number": "n", "text": "t", "boolean": "b", "date": "d", "datetime": "i", "time": "h"}
# What rules may call without the feature "functions".
COMMON_FUNCTIONS = ("min", "max", "abs", "floor", "contains")
INEXACT_FUNCTIONS = ("sqrt", "ln", "exp", "hours", "minutes")
# Most numbers would make no sense for these parameters.
ARGUMENTS = {"digits": [2, 0, 1, -1], "year": [2024, 2023], "month": [2, 12, 13], "day": [1, 31, 0]}


def kind_of(name):
    return name.rpartition(".")[2][0]


@dataclass(frozen=True)
class Scope:
    """What a phrase may use."""

    features: frozenset
    inputs: tuple
    concluded: tuple = ()

    def names(self, kinds):
        """Concluded names count several times, so that rules chain."""
        return [name for name in (*self.inputs, *self.concluded * 3) if kind_of(name) in kinds]

    def compound_values(self, kind):
        """Strategies for further expressions of a kind. Rules about items have some."""
        return []

    def compound_tests(self):
        return []


@cache
def _places(count):
    return st.integers(0, count - 1)


def pick(draw, options):
    return options[draw(_places(len(options)))] if len(options) > 1 else options[0]


def one_in(draw, count):
    return draw(_places(count)) == count - 1


def constants(scope, kind):
    numbers = NUMBERS + FRACTIONS * ("inexact" in scope.features)
    return {"n": numbers, "t": WORDS, "l": WORDS, "d": DATES, "i": INSTANTS, "h": TIMES}[kind]


def two_in_order(draw, scope, kind):
    first = pick(draw, constants(scope, kind))
    return sorted([first, pick(draw, [other for other in constants(scope, kind) if other != first])])


@cache
def _signatures(features, letters, gives):
    """Each row of the registry that gives this kind from the kinds at hand, with its parameters' kinds."""
    found = []
    for row in [*FUNCTIONS.values(), *(row.overload for row in FUNCTIONS.values() if row.overload)]:
        allowed = "functions" in features or row.name in COMMON_FUNCTIONS
        if not row.define or not allowed or (row.name in INEXACT_FUNCTIONS and "inexact" not in features):
            continue
        takes = [[LETTERS[kind] for kind in kinds] for kinds in row.takes.values()]
        for shared in max(takes, key=len):
            kinds = [shared if len(options) > 1 else options[0] for options in takes]
            if (LETTERS[row.gives] if row.gives else shared) == gives and set(kinds) <= letters:
                found.append((row, kinds))
    return found


def calls_giving(scope, kind):
    return _signatures(scope.features, frozenset(map(kind_of, scope.inputs)), kind)


@st.composite
def calls(draw, scope, signatures, depth):
    row, kinds = pick(draw, signatures)
    arguments = [
        str(pick(draw, ARGUMENTS[name]))
        if name in ARGUMENTS and not (name == "month" and one_in(draw, 3))
        else draw(expressions(scope, letter, depth - 1 if place == 0 else 0))
        for place, (name, letter) in enumerate(zip(row.takes, kinds, strict=True))
    ]
    if row.optional and one_in(draw, 3):
        arguments.pop()
    return f"{row.spanish}({', '.join(arguments)})"


@st.composite
def expressions(draw, scope, kind="n", depth=2):
    """Text is never a constant here, because a lone word would be taken for a name."""
    forms = ["name", "name", "constant" if kind != "t" else "name"]
    if depth:
        forms += {"n": ["sum", "sum", "product", "quotient"], "d": ["shift"]}.get(kind, [])
        forms += ["call"] * (min(len(calls_giving(scope, kind)), 2 + 2 * ("functions" in scope.features)))
        forms += ["power"] * (kind == "n" and "inexact" in scope.features)
        forms += ["fallback"] * ({"functions", "unknown"} <= scope.features)
        forms += ["compound"] * 3 * bool(scope.compound_values(kind))
    form = pick(draw, forms)
    if form == "name":
        return pick(draw, scope.names(kind))
    if form == "constant":
        return str(pick(draw, constants(scope, kind)))
    if form == "call":
        return draw(calls(scope, calls_giving(scope, kind), depth))
    if form == "compound":
        return draw(pick(draw, scope.compound_values(kind)))
    first = draw(expressions(scope, kind, depth - 1))
    if form == "fallback":
        return f"si_falta({pick(draw, scope.names(kind))}, {first})"
    if form == "power":
        return f"(({first}) ^ {pick(draw, [2, 0.5, -1])})"
    if form == "quotient":
        divisors = ["n_divisor", "3", "7"] if "inexact" in scope.features else ["n_divisor"]
        return f"({first} / {pick(draw, divisors)})"
    second = draw(expressions(scope, "n", 0))
    return f"({first} {'*' if form == 'product' else pick(draw, '+-')} {second})"


def as_value(expression):
    """A lone name needs brackets where a word would be a value."""
    return f"[{expression}]" if expression.isidentifier() else expression


@st.composite
def tests(draw, scope, name=None):
    name = name or pick(draw, scope.names("ntbldiho"))
    kind = kind_of(name)
    if "unknown" in scope.features and one_in(draw, 10):
        return f"{name} {pick(draw, ['es', 'no es'])} desconocido"
    if kind == "b":
        return name
    if kind == "o":
        return f"o_x {pick(draw, ['=', '!='])} [o_y]"
    form = pick(draw, ["constant", "constant", "set", "range", "expression"])
    if kind in "tl":
        if form == "set":
            return f"{name} {pick(draw, ['EN', 'NO EN'])} ({', '.join(two_in_order(draw, scope, kind))})"
        if form == "constant" or kind == "l":
            return f"{name} {pick(draw, ['es', 'es', 'no es'])} {pick(draw, WORDS)}"
        if form == "range":
            row, _ = pick(draw, calls_giving(scope, "b"))
            parts = ['"r"', '"O"', '"ver"', '"úl"', f"[{pick(draw, scope.names('t'))}]"]
            return f"{name} {row.spanish} {pick(draw, parts if 'functions' in scope.features else parts[:4])}"
        return f"{name} {pick(draw, ['=', '!='])} {as_value(draw(expressions(scope, kind, 1)))}"
    if form == "constant":
        return f"{name} {pick(draw, RELATIONS)} {pick(draw, constants(scope, kind))}"
    if form == "expression":
        return f"{name} {pick(draw, RELATIONS)} {as_value(draw(expressions(scope, kind)))}"
    low, high = two_in_order(draw, scope, kind)
    return f"{name} EN ({low}, {high})" if form == "set" else f"{name} ENTRE {low} Y {high}"


@st.composite
def conditions(draw, scope, depth=2):
    form = pick(draw, ["test", "test", "test", " AND ", " OR "] if depth else ["test"])
    if form != "test":
        condition = f"({form.join(draw(st.lists(conditions(scope, depth - 1), min_size=2, max_size=3)))})"
    elif scope.compound_tests() and one_in(draw, 4):
        condition = draw(pick(draw, scope.compound_tests()))
    else:
        condition = draw(tests(scope))
    return f"NO {condition}" if one_in(draw, 6) else condition


@st.composite
def conclusions(draw, scope, target):
    kind = pick(draw, "ntb") if kind_of(target) == "m" else kind_of(target)
    if kind == "b":
        return f"NO {target}" if one_in(draw, 5) and "basket" not in scope.features else target
    if one_in(draw, 6 if kind in "tl" else 2):
        return f"{target} = {as_value(draw(expressions(scope, 't' if kind == 'l' else kind)))}"
    return f"{target} {'es' if kind in 'tl' else '='} {pick(draw, constants(scope, kind))}"
