"""The grammar of the rule language, and the LALR tables that Lark makes of it.

Making the tables takes longer than most commands do, so they are stored beside the grammar.
"""

from __future__ import annotations

import json
import os
import zlib
from functools import cache
from typing import TypedDict

FOLDER = os.path.dirname(__file__)
STORED_TABLES = os.path.join(FOLDER, "tables.json")


class Tables(TypedDict):
    checksum: int
    # A terminal's spellings, a terminal's member terminals, and a terminal's regular expression.
    keywords: dict[str, list[str]]
    groups: dict[str, list[str]]
    patterns: dict[str, str]
    # What each production makes, how many symbols it takes, and its alias.
    productions: list[tuple[str, int, str | None]]
    # By symbol: the state to go to, or the complement of the production to reduce. State 0 is the first.
    states: list[dict[str, int]]


def grammar_text() -> str:
    with open(os.path.join(FOLDER, "rules.lark"), encoding="utf-8") as file:
        return file.read()


def checksum(grammar: str) -> int:
    return zlib.crc32(grammar.encode())


@cache
def tables() -> Tables:
    """The tables of the grammar as it stands: the stored ones, unless it has been edited since."""
    grammar = grammar_text()
    with open(STORED_TABLES, encoding="utf-8") as file:
        stored: Tables = json.load(file)
    if stored["checksum"] == checksum(grammar):
        return stored
    from ruleengine_grammar.analysis import make_tables

    return make_tables(grammar)
