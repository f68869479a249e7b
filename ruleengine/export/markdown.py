"""A decision table in Markdown."""

from __future__ import annotations

import re
from functools import lru_cache

from ruleengine.export.table import decision_table
from ruleengine.language.ast import RuleSet

# Signs that start markup, a link or an entity. A lone `<` or `*` between spaces is plain already.
_MARKUP = re.compile(r"[\\`|\[\]&~$@]|<(?!=? )|(?<! )\*|\*(?! )|(?<![^\W_])_|_(?![^\W_])|:(?=/)|(?<=www)\.")


def to_markdown(rules: RuleSet) -> str:
    table = decision_table(rules)
    escaped = lru_cache(maxsize=None)(_escaped)
    rows = (table.header, ["---"] * len(table.header), *table.rows)
    text = "".join(f"| {' | '.join(map(escaped, row))} |\n" for row in rows)
    if table.declarations:
        text += "\n" + "".join(_declaration(*each.splitlines()) for each in table.declarations)
    return text


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def _declaration(opening: str, *rest: str) -> str:
    """A table's rows keep their columns, in an indented block of code."""
    block = "".join(f"      {line}\n" for line in rest)
    return f"- {_escaped(opening)}\n" + (f"\n{block}\n" if rest else "")
