"""Has Lark analyse the grammar, and puts the result in plain lists whose order never varies."""

from __future__ import annotations

import re
from typing import Any

from lark import Lark
from lark.parsers.lalr_analysis import Shift

from ruleengine_grammar import Tables, checksum

_TERMINAL = re.compile(r"^([A-Z_]+): (.+)$", re.MULTILINE)


def make_tables(grammar: str) -> Tables:
    lark: Any = Lark(grammar, parser="lalr", lexer="basic", debug=True)
    table = lark.parser.parser.parser.parse_table
    production_numbers = {rule: number for number, rule in enumerate(lark.rules)}
    found = [table.start_states["start"]]
    state_numbers = {found[0]: 0}
    states = []
    for state in found:
        row = {}
        for symbol, (action, target) in sorted(table.states[state].items()):
            if action is Shift and target not in state_numbers:
                state_numbers[target] = len(found)
                found.append(target)
            row[str(symbol)] = state_numbers[target] if action is Shift else ~production_numbers[target]
        states.append(row)

    # Lark sorts a terminal's alternatives by length, and here their order has a meaning.
    terminals = _TERMINAL.findall(grammar)
    return Tables(
        checksum=checksum(grammar),
        keywords={name: re.findall(r'"([\w ]+)"i', body) for name, body in terminals if body[0] == '"'},
        groups={name: body.split(" | ") for name, body in terminals if body[0].isupper()},
        patterns={name: body[1:-1] for name, body in terminals if body[0] == "/"},
        productions=[
            (str(rule.origin.name), len(rule.expansion), rule.alias and str(rule.alias))
            for rule in lark.rules
        ],
        states=states,
    )
