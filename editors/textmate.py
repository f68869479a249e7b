"""Writes VS Code's highlighting patterns from the grammar: `python editors/textmate.py`.

Patterns cannot tell a name from a keyword that is spelled alike; the server's semantic tokens then do.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from pathlib import Path

from ruleengine.language.keywords import AGGREGATES, CALLED, PHRASES, READINGS, TEMPLATE_NAMES
from ruleengine.language.lexer import NAME, PATTERNS

TARGET = Path(__file__).parent / "vscode" / "rules.tmLanguage.json"
_ACCENTED = {"a": "[aá]", "e": "[eé]", "i": "[ií]", "o": "[oó]", "u": "[uúü]"}


def _words(*terminals: str) -> str:
    return _any_of(word for word, readings in READINGS.items() if not set(terminals).isdisjoint(readings))


def _any_of(folded: Iterable[str]) -> str:
    words = sorted(set(folded), key=lambda word: (-len(word), word))
    choices = re.sub("[aeiou]", lambda vowel: _ACCENTED[vowel[0]], "|".join(words))
    return rf"(?i)\b(?:{choices})\b"


def textmate_grammar() -> str:
    constants = ("TRUE", "FALSE", "UNKNOWN")
    # These are common as names, and are keywords in few places.
    contextual = {
        "WORD",
        "P",
        "KIND",
        "FIGURE",
        "STRATEGY_NAME",
        "INFINITY",
        "COMPARISON",
        "INFIX",
        "NEW",
        *constants,
    }
    keywords = {terminal for readings in READINGS.values() for terminal in readings} - contextual
    scopes = {
        "comment.line.number-sign": PATTERNS["COMMENT"],
        "markup.raw": PATTERNS["ROW"],
        "variable.other.property": f"{NAME}(?:\\.{NAME})+",
        "string.quoted": PATTERNS["STRING"],
        "variable.other": PATTERNS["BRACKETED"],
        "support.function": _any_of([*CALLED, *AGGREGATES, *TEMPLATE_NAMES]) + r"(?=\s*\()",
        "keyword.operator.word": _any_of(r"\s+".join(each.words) for own in PHRASES.values() for each in own),
        "keyword.other": _words("NEW") + r"(?=\s+\w+\s*\()",
        "constant.language": _words(*constants),
        "keyword.control": _words(*keywords),
        "variable.other.readwrite": PATTERNS["WORD"],
        "constant.numeric": "|".join(PATTERNS[name] for name in ("INSTANT", "TIME", "DATE", "NUMBER")),
        "keyword.operator": "|".join(
            PATTERNS[name]
            for name in ("DIFFERS", "ORDERING", "EQUALS", "PLUS", "MINUS", "STAR", "SLASH", "CARET")
        ),
    }
    patterns = [{"name": f"{scope}.rules", "match": pattern} for scope, pattern in scopes.items()]
    return (
        json.dumps({"scopeName": "source.rules", "patterns": patterns}, indent=2, ensure_ascii=False) + "\n"
    )


if __name__ == "__main__":
    TARGET.write_text(textmate_grammar(), encoding="utf-8")
