"""The trace of one run, and the questions that it answers."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, overload

from ruleengine.core.evaluation import Evaluation
from ruleengine.engine.conversion import apparent_kind, convert
from ruleengine.engine.explain.events import Event, Given
from ruleengine.engine.explain.explanation import Explanation
from ruleengine.engine.explain.narrator import Narrator
from ruleengine.engine.explain.story import Aside, Sentence
from ruleengine.engine.explain.summary import Summary, summary
from ruleengine.engine.explain.tracer import Tracer
from ruleengine.engine.explain.wording import Wording
from ruleengine.engine.record.run import Run
from ruleengine.engine.result import Result
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import msg
from ruleengine.language.values import Language, shown
from ruleengine.plan.model import Attribute

MOST_ITEMS_TOLD = 3
_PLACE = re.compile(r"\[([0-9]{1,12})\]")


class Trace(Sequence[Event]):
    """What `Result.trace` gives: the given facts, and then for each attribute what became of its rules.

    Example:
        >>> from ruleengine import Engine, parse
        >>> engine = Engine(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low"))
        >>> [event.kind for event in engine.run({"age": 22}).trace]
        ['given', 'fired', 'lost', 'settled']
    """

    def __init__(self, result: Result) -> None:
        """Only a result makes one.

        :meta private:
        """
        self._result = result
        self._plan = result.plan

    @property
    def _run(self) -> Run:
        return self._result.run

    @cached_property
    def _tracer(self) -> Tracer:
        return Tracer(self._run)

    @cached_property
    def _brief(self) -> Tracer:
        return Tracer(self._run, brief=True)

    @cached_property
    def _events(self) -> tuple[Event, ...]:
        return tuple(self._tracer.replay())

    @overload
    def __getitem__(self, position: int) -> Event: ...
    @overload
    def __getitem__(self, position: slice) -> Sequence[Event]: ...
    def __getitem__(self, position: int | slice) -> Event | Sequence[Event]:
        return self._events[position]

    def __len__(self) -> int:
        return len(self._events)

    def __repr__(self) -> str:
        return "\n".join(map(repr, self._events))

    def to_json(self) -> str:
        """The events as a JSON list.

        Example:
            >>> from ruleengine import Engine, parse
            >>> engine = Engine(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low"))
            >>> print(engine.run({"age": 22}).trace.to_json())
            [
              {
                "event": "given",
            ...
        """
        return json.dumps([event.to_dict() for event in self._events], ensure_ascii=False, indent=2)

    def outcomes(self) -> dict[str, str]:
        """The best that became of each rule: `fired`, `voted`, `lost`, `in doubt` or `failed`.

        Example:
            >>> from ruleengine import Engine, parse
            >>> engine = Engine(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low"))
            >>> engine.run({"age": 22}).trace.outcomes()
            {'R2': 'lost', 'R1': 'fired'}
        """
        kinds = ("failed", "in doubt", "lost", "voted", "fired")
        weighed = self._tracer.weighings()
        return {
            event.rule: event.kind for event in sorted(weighed, key=lambda event: kinds.index(event.kind))
        }

    def why(self, attribute: str | None = None, lang: Language | None = None) -> Explanation:
        """The work of `Result.why`.

        :meta private:
        """
        words = Wording(lang or self._plan.rules.language)

        def in_full() -> tuple[list[Sentence], Summary | None]:
            return self._why(attribute, Narrator(lambda: self._brief, words), words)

        templates, kept = self._result.templates()
        if templates:
            from ruleengine.engine.explain.templates import TemplateNarrator, TooCloseError

            try:
                narrator = TemplateNarrator(lambda: self._brief, words, templates, kept)
                sentences, opening = self._why(attribute, narrator, words)
                return Explanation(sentences, words.language, opening, lambda: in_full()[0])
            except TooCloseError:
                pass
        sentences, opening = in_full()
        return Explanation(sentences, words.language, opening)

    def _why(
        self, attribute: str | None, narrator: Narrator, words: Wording
    ) -> tuple[list[Sentence], Summary | None]:
        story: list[Sentence | Aside] = []
        opening = None
        if attribute is None:
            names, outcomes = narrator.ranking()
            opening = summary(names[:outcomes], narrator.outcome, narrator.factors, words)
            story += [Aside(0, name) for name in names]
            if self._plan.lists:
                outputs = [each for each in self._plan.concluded if each.owner and not each.read]
                story += self._about_items(outputs, {}, words)
        else:
            target, places = self._asked_about(attribute)
            if target.items and not (target.items.made and len(places) < len(target.items.names[0].chain)):
                inside = [
                    a
                    for a in self._plan.concluded
                    if a.item and any(e.items is target.items for e in a.item.chain)
                ]
                story += self._about_items(inside[::-1], places, words)
            elif target not in self._plan.concluded:
                for view in self._views(target, places)[:MOST_ITEMS_TOLD]:
                    given = Given(
                        self._brief.name_of(target, view), view.seen(self._run.core.given[target.slot])
                    )
                    story.append(
                        Sentence(0, words.say("given", words.fact(given.attribute, given.value)), given)
                    )
            else:
                story += (
                    self._about_items([target], places, words) if target.owner else [Aside(0, target.name)]
                )
        return narrator.tell(iter(story)) or [Sentence(0, words.say("nothing"))], opening

    def _about_items(
        self, attributes: list[Attribute], places: dict[int, int], words: Wording
    ) -> list[Sentence | Aside]:
        """Each attribute for the first few items that have it, item by item."""
        views = {each: self._views(each, places) for each in attributes}
        story: list[Sentence | Aside] = [
            Aside(0, self._brief.name_of(each, own[place]))
            for place in range(MOST_ITEMS_TOLD)
            for each, own in views.items()
            if place < len(own)
        ]
        more = {
            each.owner.attribute.own_name: len(own) - MOST_ITEMS_TOLD
            for each, own in views.items()
            if each.owner
        }
        return story + [
            Sentence(0, words.say("untold items", count, name)) for name, count in more.items() if count > 0
        ]

    def _views(self, attribute: Attribute, places: dict[int, int]) -> list[Evaluation]:
        """`places` has the position that is asked for at each level of nesting."""
        chain = self._run.core.chain_of(attribute)
        wanted = [(chain[level], place) for level, place in places.items() if level < len(chain)]
        views = [
            view
            for view in self._run.case.rows(chain)
            if all(view.items[f].position == at for f, at in wanted)
        ]
        if wanted and not views:
            raise RuleError(
                msg(
                    "{name} has no item {number}",
                    name=wanted[-1][0].items.attribute.own_name,
                    number=wanted[-1][1],
                ),
                hint=msg("items count from 1"),
            )
        return views

    def why_not(self, attribute: str, value: Any = True, lang: Language | None = None) -> Explanation:
        """The work of `Result.why_not`.

        :meta private:
        """
        words, (target, places) = Wording(lang or self._plan.rules.language), self._asked_about(attribute)
        if target.slot not in self._run.core.step_of:
            raise RuleError(msg("no rule concludes {target}", target=target.name), hint=msg("it is an input"))
        single = replace(target, is_list=False, bounds=None, kind=target.kind or apparent_kind(value))
        wanted = None if target.items else shown(single.kind, convert(single, value))
        if wanted is None and not target.items:
            raise RuleError(msg("say which value of {target} to ask about", target=target.name))
        narrator, views = Narrator(lambda: self._tracer, words), self._views(target, places)
        names = [self._tracer.name_of(target, view) for view in views[:MOST_ITEMS_TOLD]]
        sentences = narrator.tell(step for name in names for step in narrator.why_not(name, wanted))
        if target.owner and len(views) > len(names):
            sentences.append(
                Sentence(
                    0, words.say("untold items", len(views) - len(names), target.owner.attribute.own_name)
                )
            )
        return Explanation(sentences or [Sentence(0, words.say("nothing"))], words.language)

    def _asked_about(self, path: str) -> tuple[Attribute, dict[int, int]]:
        """The attribute that a name or a path such as `líneas[2].importe` means, and the places in that path."""
        attribute, places = self._plan.find(path), {}
        if attribute is None and _PLACE.search(path):
            first, *rest = _PLACE.split(path)
            attribute = self._plan.find(first)
            for level, (place, key) in enumerate(zip(rest[::2], rest[1::2], strict=True)):
                places[level], items = int(place), attribute.items if attribute else None
                attribute = (
                    self._plan.find(items.names[0].name + key)
                    if items and key
                    else items.attribute
                    if items
                    else None
                )
        if attribute is None:
            raise RuleError(
                msg("the rules have no attribute {path}", path=path),
                hint=did_you_mean(path, self._plan.by_name),
            )
        return attribute, places
