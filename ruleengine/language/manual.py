"""How each function is written and what it gives, for the editor and for the manual.

`python -m ruleengine.language.manual docs/language.md` rewrites the manual's table.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from ruleengine.language.functions import FUNCTIONS, Function
from ruleengine.language.keywords import spell, spell_function
from ruleengine.language.nodes import Aggregate, Attribute, Reduction
from ruleengine.language.printer import print_expression
from ruleengine.language.values import Language

_HEADER = "| Spanish | English | Gives |\n|---|---|---|\n"
_AGGREGATES = {
    Reduction.SUM: ("e", "the sum over a list's items"),
    Reduction.COUNT: ("c", "how many items there are, or how many meet the condition"),
    Reduction.MIN: ("e", "the least over a list's items"),
    Reduction.MAX: ("e", "the greatest over a list's items"),
    Reduction.MEAN: ("e", "the mean over a list's items"),
    Reduction.ANY: ("c", "whether some item meets the condition"),
    Reduction.NONE: ("c", "whether no item meets the condition"),
    Reduction.ALL: ("c", "whether every item meets the condition"),
}


def function_rows(function: Function, language: Language) -> Iterator[tuple[str, str]]:
    name = spell_function(function.name, language)
    for row in filter(None, (function, function.overload)):
        needed = len(row.parameters) - row.optional
        optional = "".join(f"[, {each}]" for each in row.parameters[needed:]) + ", …" * row.repeats
        called = f"{name}({', '.join(row.parameters[:needed])}{optional})"
        yield f" {name} ".join(row.parameters) if row.infix else called, row.doc


def aggregate_row(reduction: Reduction, language: Language) -> tuple[str, str]:
    argument, doc = _AGGREGATES[reduction]
    form = print_expression(Aggregate(reduction, Attribute(argument)), language)
    return f"{form[:-1]} [{spell('WHERE', language)} c])", doc


def with_function_table(page: str) -> str:
    rows = "".join(
        f"| `{spanish}` | `{spell_function(function.name, 'en')}` | {doc} |\n"
        for function in FUNCTIONS.values()
        for spanish, doc in function_rows(function, "es")
    )
    return re.sub(re.escape(_HEADER) + r"(?:\|.*\n)*", lambda _: _HEADER + rows, page)


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(with_function_table(path.read_text(encoding="utf-8")), encoding="utf-8")
