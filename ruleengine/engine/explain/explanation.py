"""An explanation, as text, JSON and HTML."""

from __future__ import annotations

import json
from collections.abc import Sequence
from html import escape
from typing import Any

from ruleengine.engine.explain.events import Event
from ruleengine.engine.explain.narrator import Sentence
from ruleengine.language.values import Language

DEEPEST_INDENT = 12


class Explanation:
    """A tree of sentences, flattened: each line has its depth. `events` are those that it tells."""

    def __init__(self, sentences: Sequence[Sentence], language: Language) -> None:
        self._sentences = sentences
        self.language = language
        self.lines = [
            (
                sentence.depth,
                sentence.text if sentence.text.endswith((".", "!", "?", "…", ":")) else f"{sentence.text}.",
            )
            for sentence in sentences
        ]

    @property
    def events(self) -> list[Event]:
        return [sentence.event for sentence in self._sentences if sentence.event]

    def __str__(self) -> str:
        return "\n".join("  " * min(depth, DEEPEST_INDENT) + text for depth, text in self.lines)

    __repr__ = __str__

    def to_dict(self) -> dict[str, Any]:
        lines = [
            {"depth": depth, "text": text, **(sentence.event.to_dict() if sentence.event else {})}
            for (depth, text), sentence in zip(self.lines, self._sentences, strict=True)
        ]
        return {"language": self.language, "text": str(self), "lines": lines}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), ensure_ascii=False, indent=2)

    def _repr_html_(self) -> str:
        lines = "".join(
            f'<p style="margin:0.2em 0 0.2em {1.5 * min(depth, DEEPEST_INDENT)}em">{escape(text)}</p>'
            for depth, text in self.lines
        )
        return f'<div class="tex2jax_ignore mathjax_ignore" lang="{self.language}">{lines}</div>'
