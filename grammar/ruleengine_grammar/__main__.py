"""Stores the tables of the grammar."""

import json
from pathlib import Path

from ruleengine_grammar import STORED_TABLES, grammar_text
from ruleengine_grammar.analysis import make_tables

Path(STORED_TABLES).write_text(
    json.dumps(make_tables(grammar_text()), separators=(",", ":")) + "\n", encoding="utf-8", newline="\n"
)
