"""What we tell users: English text that remembers how it was made, so that it can be translated later.

Write `msg("there is no column {name}", name=name)`, and put its Spanish in `locale/es.po`. Messages nest, and
survive `+`, `join_messages` and pickling; an f-string or `str.join` leaves only their English.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal, SupportsIndex

Door = Literal["python", "command", "page"]
LANGUAGES = ("en", "es")

_reader: ContextVar[tuple[str, Door]] = ContextVar("reader", default=("en", "python"))


class Message(str):
    """As a `str`, it is the English that a Python program reads."""

    template: str
    values: dict[str, Any]

    def __str__(self) -> str:
        return self

    def __add__(self, other: str) -> str:
        return join_messages("", (self, other)) if isinstance(other, str) else NotImplemented

    def __radd__(self, other: str) -> str:
        return join_messages("", (other, self)) if isinstance(other, str) else NotImplemented

    def __mul__(self, times: SupportsIndex) -> str:
        return join_messages("", [self] * times)

    def _worded(self, language: str, door: Door) -> str:
        values = {name: _worded(value, language, door) for name, value in self.values.items()}
        if language == "en":
            return self.template.format_map(values)
        from ruleengine.language.catalogue import in_spanish

        return in_spanish(self.template, values)

    def _code(self) -> str | None:
        from ruleengine.language.catalogue import code_of_template

        return code_of_template(self.template) or _code_of_longest(self.values.values())


class _Joined(Message):
    parts: list[str]

    def _worded(self, language: str, door: Door) -> str:
        return "".join(_worded(part, language, door) for part in self.parts)

    def _code(self) -> str | None:
        return next(filter(None, map(code_of, self.parts)), None)


class _ByDoor(Message):
    wordings: dict[Door, str]

    def _worded(self, language: str, door: Door) -> str:
        return str(_worded(self.wordings[door], language, door))

    def _code(self) -> str | None:
        return code_of(self.wordings["python"])


class _Changed(Message):
    original: str
    change: Callable[[str], str]

    def _worded(self, language: str, door: Door) -> str:
        return self.change(_worded(self.original, language, door))

    def _code(self) -> str | None:
        return code_of(self.original)


def _worded(value: Any, language: str, door: Door) -> Any:
    return value._worded(language, door) if isinstance(value, Message) else value


def _code_of_longest(values: Iterable[object]) -> str | None:
    """A template with no words, such as `{name}: {reason}`, takes the code of the longest message in it."""
    return code_of(max((value for value in values if isinstance(value, Message)), key=len, default=None))


def msg(template: str, /, **values: object) -> str:
    """`template` is a literal, in the syntax of `str.format`."""
    # Only text and numbers are kept, so that a message pins no table in memory and always pickles.
    kept = {
        name: value if isinstance(value, str) or _is_number(value) else format(value)
        for name, value in values.items()
    }
    message = Message(template.format_map(kept))
    message.template, message.values = template, kept
    return message


def _is_number(value: object) -> bool:
    return hasattr(value, "__float__") and not hasattr(value, "__len__")


def join_messages(separator: str, parts: Iterable[str]) -> str:
    """`separator.join(parts)`, where any of them may be a message."""
    pieces = [piece for part in parts for piece in (separator, part)][1:]
    if not any(isinstance(piece, Message) for piece in pieces):
        return "".join(pieces)
    message = _Joined("".join(pieces))
    message.parts = [each for piece in pieces for each in getattr(piece, "parts", (piece,)) if each]
    return message


def counted(count: int, one: str, several: str) -> str:
    return msg("{count:,} {noun}", count=count, noun=one if count == 1 else several)


def changed(text: str, change: Callable[[str], str]) -> str:
    """`change(text)`, in whichever language it is read. `change` must be one that pickles."""
    if not isinstance(text, Message):
        return change(text)
    message = _Changed(change(text[:]))
    message.original, message.change = text, change
    return message


def by_door(*, python: str, command: str, page: str | None = None) -> str:
    """Advice that differs between Python, the command line and the page. `page` is `command` unless given."""
    message = _ByDoor(python)
    message.wordings = {"python": python, "command": command, "page": page or command}
    return message


# The labels of the page's controls, by the option that each stands for.
_CONTROLS = {
    "sheet": msg("Sheet"),
    "separator": msg("Separator"),
    "decimal": msg("Decimal mark"),
    "date-format": msg("Date format"),
    "encoding": msg("Encoding"),
    "missing": msg("Marks for no data"),
    "allow-missing": msg("Go on without absent columns"),
}


def setting(option: str, argument: str | None = None) -> str:
    """An option such as `--time-limit` or `--decimal ,`, which in Python is `time_limit=` or `decimal=","`."""
    name, _, value = option[2:].partition(" ")
    usual = name.replace("-", "_") + (f'="{value}"' if value else "=")
    control = _CONTROLS.get(name)
    page = control and msg("“{control}”", control=control + f": {value}" * bool(value))
    return by_door(python=argument or usual, command=option, page=page)


def code_of(text: object) -> str | None:
    """The code of a message, such as `RE0412`. It is kept in the catalogue, and outlives any wording."""
    return text._code() if isinstance(text, Message) else None


def translated(text: object, lang: str | None = None, door: Door | None = None) -> str:
    """A message, error or finding as plain text in Spanish or English.

    Args:
        text: The message, or an object such as a `RuleError` that prints as one.
        lang: "es" or "en". By default, that of the running command or request, else English.
        door: Where it will be read: "python", "command" or "page". Options are named as they are written there.

    Example:
        >>> from ruleengine import RowError, translated
        >>> translated(RowError(0, "…"), "es")
        'fila 1: …'
    """
    language, own_door = _reader.get()
    return str(_worded(str(text), language_among([lang], language) if lang else language, door or own_door))


def translated_within(content: Any, lang: str | None = None, door: Door | None = None) -> Any:
    """Dictionaries and lists, with each message in them translated."""
    if isinstance(content, dict):
        return {name: translated_within(value, lang, door) for name, value in content.items()}
    if isinstance(content, list | tuple):
        return [translated_within(value, lang, door) for value in content]
    return translated(content, lang, door) if isinstance(content, Message) else content


@contextmanager
def read_in(language: str, door: Door) -> Iterator[None]:
    """Says who reads what is translated meanwhile, in this thread or task."""
    token = _reader.set((language, door))
    try:
        yield
    finally:
        _reader.reset(token)


def language_read() -> str:
    return _reader.get()[0]


def language_among(locales: Iterable[str | None], default: str = "en") -> str:
    """The first language that we have among names such as `es_MX.UTF-8`, `en-GB` or `Spanish_Spain`."""
    for name in filter(None, locales):
        language = name.strip().lower().replace("-", "_").replace(".", "_").partition("_")[0]
        language = {"spanish": "es", "c": "en", "posix": "en"}.get(language, language)
        if language in LANGUAGES:
            return language
    return default


def language_of_locale() -> str:
    """The variables are those that gettext reads, in its order. Windows sets none of them."""
    for variable in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
        if names := os.environ.get(variable):
            return language_among(names.split(":"))
    import locale

    return language_among([locale.setlocale(locale.LC_CTYPE)])
