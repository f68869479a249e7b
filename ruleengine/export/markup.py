"""XML as text, for the targets that write it."""

from __future__ import annotations

import re

from ruleengine.export.faults import ExportError
from ruleengine.language.ast import RuleSet
from ruleengine.language.literals import quote

PROLOGUE = '<?xml version="1.0" encoding="UTF-8"?>\n'
_SPECIAL = re.compile('[&<>"\t\n\r\x00-\x1f\ufffe\uffff]')
_ENTITIES = {
    "&": "&amp;",
    "<": "&lt;",
    ">": "&gt;",
    '"': "&quot;",
    "\t": "&#9;",
    "\n": "&#10;",
    "\r": "&#13;",
}


class Unwritable(Exception):
    """Text holds a character that XML cannot."""

    def error(self, rules: RuleSet, target: str) -> ExportError:
        character = quote(self.args[0])
        spelled = repr(self.args[0])[1:-1]
        culprits = (
            (name, rule) for name, rule in zip(rules.names, rules.rules, strict=True) if spelled in repr(rule)
        )
        name, rule = next(culprits, (None, None))
        return ExportError(
            f"{f'rule {name}' if rule else 'a declaration'} holds the character {character}, which {target} cannot express",
            place=rule.place if rule else None,
            hint="export to python instead",
        )


def escaped(text: str) -> str:
    """Text for an attribute's value or an element's content."""
    try:
        return _SPECIAL.sub(lambda found: _ENTITIES[found[0]], text)
    except KeyError as error:
        raise Unwritable(*error.args) from None


def content(text: str) -> str:
    """As `escaped`, for an element's content that holds no control characters. Quotes stay readable."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def element(opening: str, lines: list[str]) -> list[str]:
    return [f"<{opening}>", *indented(lines), f"</{opening.partition(' ')[0]}>"]
