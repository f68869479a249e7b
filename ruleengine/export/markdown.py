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
    escaped = lru_cache(maxsize=None)(lambda text: _MARKUP.sub(r"\\\g<0>", text))
    rows = (table.header, ["---"] * len(table.header), *table.rows)
    text = "".join(f"| {' | '.join(map(escaped, row))} |\n" for row in rows)
    if table.declarations:
        text += "\n" + "".join(f"- {escaped(line)}\n" for line in table.declarations)
    return text
