"""The gettext catalogue: each message's Spanish and, as its comment, its code. It is read on first use."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from string import Formatter
from typing import Any, NamedTuple

CATALOGUE = Path(__file__).with_name("locale") / "es.po"


class Entry(NamedTuple):
    code: str
    spanish: str


@cache
def entries() -> dict[str, Entry]:
    """By English template."""
    from babel.messages.pofile import read_po

    with CATALOGUE.open("rb") as file:
        catalogue = read_po(file, abort_invalid=True)
    return {
        str(message.id): Entry(
            "".join(message.user_comments[:1]), "" if message.fuzzy else str(message.string)
        )
        for message in catalogue
        if message.id
    }


class _SpanishFormatter(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        # In Spanish 1,500 is one and a half, and in rules so is 1.500.
        text = format(value, format_spec)
        return text.replace(",", " ") if "," in format_spec else text


def in_spanish(template: str, values: Mapping[str, Any]) -> str:
    entry = entries().get(template)
    return _SpanishFormatter().vformat((entry and entry.spanish) or template, (), values)


def code_of_template(template: str) -> str | None:
    entry = entries().get(template)
    return (entry and entry.code) or None
