"""Reports a learner's intermediate steps, for callers that ask for them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from ruleengine.language import ast
from ruleengine.language.values import Language

Piece = str | ast.Node
Line = tuple[Piece, ...]

_listener: ContextVar[Callable[[Line], None] | None] = ContextVar("listener", default=None)


def wanted() -> bool:
    return _listener.get() is not None


def tell(*lines: Line) -> None:
    """Each line mixes words with conditions, conclusions and rules. Lines are built only if `wanted`."""
    if listener := _listener.get():
        for line in lines:
            listener(line)


def told_to(write: Callable[[str], None], language: Language) -> AbstractContextManager[None]:
    return _listening(lambda line: write(_text(line, language)))


def hushed() -> AbstractContextManager[None]:
    return _listening(None)


@contextmanager
def _listening(listener: Callable[[Line], None] | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def fraction(part: float, whole: float) -> str:
    return f"{count(part)}/{count(whole)}"


def count(weight: float) -> str:
    return f"{weight:.2f}".rstrip("0").rstrip(".")


def _text(line: Line, language: Language) -> str:
    from ruleengine.language import printer

    def spelled(piece: Piece) -> str:
        if isinstance(piece, str):
            return piece
        if isinstance(piece, ast.Rule):
            return " ".join(map(str.strip, printer.print_rule(piece, language).splitlines()))
        if isinstance(piece, ast.Conclusion):
            return printer.print_conclusion(piece, language)
        return printer.print_condition(piece, language)  # type: ignore[arg-type]

    return "".join(map(spelled, line))
