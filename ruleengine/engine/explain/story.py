"""The parts from which the narrator builds an explanation."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ruleengine.engine.explain.events import Event


@dataclass(frozen=True)
class Sentence:
    depth: int
    text: str
    event: Event | None = None


@dataclass(frozen=True)
class Aside:
    """An attribute or an aggregate to explain at this point, unless that has been done."""

    depth: int
    attribute: str


Story = Iterator[Sentence | Aside]
