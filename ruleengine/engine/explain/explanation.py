"""An explanation, as text, JSON and HTML."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from html import escape
from typing import Any

from ruleengine.engine.explain.events import Event
from ruleengine.engine.explain.story import Sentence
from ruleengine.engine.explain.summary import Summary
from ruleengine.language.values import Language

DEEPEST_INDENT = 12
_ENDINGS = (".", "!", "?", "…", ":")
MOST_LINES_WITHOUT_SUMMARY = 8


class Explanation:
    """What `Result.why` and `Result.why_not` give: a tree of sentences. `str` gives its text.

    Attributes:
        lines: Each sentence, with its depth in the tree.
        summary: For a whole decision, its outcomes and main reasons. A long text opens with these.
        language: "es" or "en".

    Example:
        >>> from ruleengine import Engine, parse
        >>> engine = Engine(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low"))
        >>> print(engine.run({"age": 22}).why("risk"))
        By rule R1, risk is high because age is 22 (less than 25).
    """

    def __init__(
        self,
        sentences: Sequence[Sentence],
        language: Language,
        summary: Summary | None = None,
        with_events: Callable[[], Sequence[Sentence]] | None = None,
    ) -> None:
        """If the sentences lack their events, `with_events` gives them again with those.

        :meta private:
        """
        self._told, self._with_events = sentences, with_events
        self.language, self.summary = language, summary
        self.lines = [
            (depth, text if text.endswith(_ENDINGS) else f"{text}.") for depth, text, _ in sentences
        ]

    @property
    def _sentences(self) -> Sequence[Sentence]:
        if with_events := self._with_events:
            self._told, self._with_events = with_events(), None
        return self._told

    @property
    def events(self) -> list[Event]:
        return [sentence.event for sentence in self._sentences if sentence.event]

    def __reduce__(self) -> tuple[Any, ...]:
        return Explanation, (self._sentences, self.language, self.summary)

    def _all_lines(self) -> list[tuple[int, str]]:
        if self.summary is None or len(self.lines) <= MOST_LINES_WITHOUT_SUMMARY:
            return self.lines
        main, *others = (f"{name}: {value}" for name, value in self.summary.outcomes)
        opening = [(0, main), *((1, f"- {reason}") for reason in self.summary.reasons)]
        return [*opening, *((0, other) for other in others), (0, ""), *self.lines]

    def __str__(self) -> str:
        return "\n".join(
            [
                "  " * (depth if depth < DEEPEST_INDENT else DEEPEST_INDENT) + text
                for depth, text in self._all_lines()
            ]
        )

    __repr__ = __str__

    def to_dict(self) -> dict[str, Any]:
        """The text, the summary if there is one, and each line with the fields of its event.

        Example:
            >>> from ruleengine import Engine, parse
            >>> engine = Engine(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low"))
            >>> line = engine.run({"age": 22}).why("risk").to_dict()["lines"][0]
            >>> line["event"], line["rule"]
            ('fired', 'R1')
        """
        lines = [
            {"depth": depth, "text": text, **(sentence.event.to_dict() if sentence.event else {})}
            for (depth, text), sentence in zip(self.lines, self._sentences, strict=True)
        ]
        summary = {"summary": asdict(self.summary)} if self.summary else {}
        return {"language": self.language, "text": str(self), **summary, "lines": lines}

    def to_json(self) -> str:
        """`to_dict()` as JSON text.

        Example:
            >>> from ruleengine import Engine, parse
            >>> engine = Engine(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low"))
            >>> print(engine.run({"age": 22}).why().to_json())
            {
              "language": "en",
            ...
        """
        return json.dumps(self.to_dict(), ensure_ascii=False, indent=2)

    def _repr_html_(self) -> str:
        lines = "".join(
            f'<p style="margin:0.2em 0 0.2em {1.5 * min(depth, DEEPEST_INDENT)}em">{escape(text)}</p>'
            for depth, text in self._all_lines()
        )
        return f'<div class="tex2jax_ignore mathjax_ignore" lang="{self.language}">{lines}</div>'
