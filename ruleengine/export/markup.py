"""XML as text, for the targets that write it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ruleengine.export.faults import Inexpressible
from ruleengine.language.literals import quote
from ruleengine.language.messages import msg

# Lines of text, in which a list holds those that are indented one level more.
Lines = Sequence["str | Lines"]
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


def escaped(text: str) -> str:
    """Text for an attribute's value or an element's content."""
    try:
        return _SPECIAL.sub(lambda found: _ENTITIES[found[0]], text)
    except KeyError as error:
        raise Inexpressible(
            msg("holds the character {character}", character=quote(error.args[0])), error.args[0]
        ) from None


def content(text: str) -> str:
    """As `escaped`, for an element's content that holds no control characters. Quotes stay readable."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def element(opening: str, lines: Lines) -> Lines:
    return [f"<{opening}>", lines, f"</{opening.partition(' ')[0]}>"]


def indented(lines: Lines, margin: str = "\n") -> Iterator[str]:
    """Each line after its margin. Lines can be megabytes long, so none is copied here."""
    for line in lines:
        if isinstance(line, str):
            yield margin
            yield line
        else:
            yield from indented(line, margin + "  ")


def document(lines: Lines) -> str:
    return "".join(['<?xml version="1.0" encoding="UTF-8"?>', *indented(lines), "\n"])
