"""Stands in for `language/messages.py` in an exported module, which has no catalogue and speaks to Python."""

from __future__ import annotations

from collections.abc import Callable, Iterable


def msg(template: str, /, **values: object) -> str:
    return template.format_map(values)


def join_messages(separator: str, parts: Iterable[str]) -> str:
    return separator.join(parts)


def changed(text: str, change: Callable[[str], str]) -> str:
    return change(text)


def by_door(*, python: str, command: str, page: str | None = None) -> str:
    return python


def code_of(text: object) -> None:
    return None
