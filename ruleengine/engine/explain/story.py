"""The parts from which the narrator builds an explanation."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ruleengine.engine.explain.events import Event


class Sentence(NamedTuple):
    depth: int
    text: str
    event: Event | None = None


class Aside(NamedTuple):
    """An attribute or an aggregate to explain at this point, unless that has been done."""

    depth: int
    attribute: str


Story = Iterator[Sentence | Aside]
