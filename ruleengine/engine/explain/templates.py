"""Reuses the narrator's sentences for later cases in which the rules go the same way.

What is said of an attribute falls into parts: the choice among its rules, and each update. A part's wording depends
on its *shape*, which is the outcome of each test and every value but numbers and dates. The first case of a shape is
narrated with a marker in place of each number and date, which gives a template. Later cases only fill it in, from
values that generated code reads off their results.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple

from ruleengine.core import make, nodes
from ruleengine.core.evaluation import Evaluation
from ruleengine.core.lowering import Core
from ruleengine.core.nodes import Definition, Node, Value
from ruleengine.core.reader import Contender
from ruleengine.core.steps import SettledStep
from ruleengine.engine.explain.events import Weighed
from ruleengine.engine.explain.narrator import Narrator
from ruleengine.engine.explain.story import Aside, Sentence, Story
from ruleengine.engine.explain.summary import Factor, Ranking, has_outcome
from ruleengine.engine.explain.tracer import Tracer
from ruleengine.engine.explain.wording import ROUNDED, Wording, are_close
from ruleengine.engine.record.compiling import compile_values
from ruleengine.engine.record.run import Run
from ruleengine.language.ast import Strategy
from ruleengine.language.values import Kind, shown
from ruleengine.plan import model
from ruleengine.plan.walks import slots_in, tests_in

# Among more rules than this, two cases seldom have the same shape.
MOST_RULES = 64
# The templates are dropped once they and their shapes reach this size.
MOST_CHARACTERS = 2_000_000
# These strategies are told through figures of their own, which no shape holds.
_NOT_BY_SHAPE = (Strategy.VOTE, Strategy.NEAREST, Strategy.RECENCY)
# It is random, so that no text of the rules or of a case passes for a marker. Like a number, it starts with a digit.
_TOKEN = f"0{os.urandom(8).hex()}"
_MARKER = re.compile(f"{_TOKEN}(.+?){_TOKEN}")


class TooCloseError(Exception):
    """A number lies so near a limit that it must be shown in full, which no template does."""


class _Part(NamedTuple):
    """`rule` is that of an update, which is told only if the value at `applies` is true."""

    shape: Callable[[Sequence[Any]], Any]
    rule: str | None = None
    applies: int = 0


class _Template(NamedTuple):
    """Texts are format strings. In the template of a choice, the updates go between `story` and `ending`."""

    story: list[Sentence | Aside]
    ending: list[Sentence | Aside]
    factors: list[Factor]
    outcome: str


class Templates:
    """Those of one core. `values` takes what a result keeps, and gives all that shapes and blanks are made of."""

    def __init__(self, core: Core, kept: Sequence[Definition]) -> None:
        self.core = core
        self.places: dict[Node, int] = {}
        # By place: each value that is left blank, and the values and constants that tests compare it with.
        self.blanks: dict[int, Value] = {}
        self.limits: dict[int, list[int]] = {}
        # By attribute: the place of the condition on which no template suits it, and its parts.
        self.parts: dict[str, tuple[int, list[_Part]]] = {}
        self.known: dict[Any, Any] = {}
        self._size = 0
        for settled in core.steps:
            if isinstance(settled, SettledStep) and _has_shapes(settled):
                self._add(settled)
        self.outcomes = self._getter(has_outcome(core, each) for each in core.plan.concluded)
        self.values = compile_values(core, kept, list(self.places))

    def _place(self, node: Node) -> int:
        return self.places.setdefault(node, len(self.places))

    def _getter(self, read: Iterable[Node]) -> Callable[[Sequence[Any]], Any]:
        """It leaves out what is the same in every case."""
        varying = (node for node in read if not isinstance(node, (nodes.Constant, nodes.Truth)))
        return itemgetter(*dict.fromkeys(map(self._place, varying)) or [self._place(nodes.TRUE)])

    def _shown(self, value: Value) -> Node:
        """What a shape holds of a value: all of it or, if it is left blank, only whether there is one."""
        if isinstance(value, nodes.Constant) or value.is_list or value.kind not in (Kind.NUMBER, Kind.DATE):
            return value
        self.blanks[self._place(value)] = value
        return make.missing(value)

    def _add(self, settled: SettledStep) -> None:
        slot, core = settled.step.attribute.slot, self.core
        cell, lacks_conclusion = core.cells[slot], make.missing(core.conclusions[slot])
        choice = [*map(self._shown, (cell.value, settled.resolved)), make.missing(core.given[slot])]
        choice += lacks_conclusion, settled.updated, settled.choice.winner or nodes.TRUE
        for each in settled.contenders:
            choice += self._read_by(each)
            if each.value.numeric:
                choice += (make.same(each.value, other) for other in (settled.resolved, cell.value))
            if settled.resolved.is_list:
                choice.append(each.value)
        parts = [_Part(self._getter(choice))]
        for update, before, _ in settled.updates:
            shape = self._getter([*self._read_by(update), self._shown(before.value)])
            parts.append(_Part(shape, update.branch.name, self._place(update.may_hold)))
        stands = make.all_of(lacks_conclusion, make.present(core.given[slot]))
        self.parts[settled.step.attribute.name] = self._place(make.any_of(cell.undecided, stands)), parts

    def _read_by(self, contender: Contender) -> Iterator[Node]:
        """All that `Evidence` asks of a case about one rule."""
        branch, reader = contender.branch, contender.reader
        yield self._shown(contender.value)
        if branch.because:
            yield reader.value(branch.because)
        for slot in (*slots_in(branch.condition), *slots_in(branch.value)):
            cell = reader.cells[slot]
            yield from (self._shown(cell.value), cell.absent, cell.undecided)
            if cell.certain and cell.undecided is not nodes.FALSE:
                yield make.only_if(cell.undecided, cell.certain)
        for test in tests_in(branch.condition):
            yield from reader.verdict(test)
            if isinstance(test, model.Compare):
                left, right = reader.sides(test)
                yield from map(self._shown, (left, right))
                self._note_limits(left, [right])
                self._note_limits(right, [left])
            elif isinstance(test, model.Member) and (value := reader.cells[test.slot].value).numeric:
                self._note_limits(value, [make.constant(each, value.kind) for each in test.written])
                yield make.among(value, test.written)

    def _note_limits(self, value: Value, limits: list[Value]) -> None:
        if value.kind is Kind.NUMBER and not isinstance(value, nodes.Constant):
            self.limits.setdefault(self._place(value), []).extend(map(self._place, limits))

    def keep(self, key: Any, found: Any) -> None:
        size = len(repr((key, found)))
        if self._size + size > MOST_CHARACTERS:
            self.known, self._size = {}, 0
        if size <= MOST_CHARACTERS:
            self.known[key] = found
            self._size += size


def _has_shapes(settled: SettledStep) -> bool:
    """Whether the step's wording depends on nothing but what `Templates` notes of it."""
    step, slots = settled.step, settled.contest.reader.plan.slots
    if step.strategy in _NOT_BY_SHAPE or len(step.defaults) > 1 or len(settled.contenders) > MOST_RULES:
        return False
    if len({branch.name for branch in step.branches}) < len(step.branches):
        return False
    for each in (*settled.contenders, *(update for update, *_ in settled.updates)):
        if any(slots[slot].stands_for for slot in each.branch.reads):
            return False
        for test in tests_in(each.branch.condition):
            if isinstance(test, model.Compare):
                pairs = zip((test.left, test.right), each.reader.sides(test), strict=True)
                values = [value for written, value in pairs if not isinstance(written, model.Constant)]
            else:
                values = [each.reader.cells[test.slot].value]
            # A constant that is worked out may be rounded or shown in full, as the other side lies.
            if any(isinstance(value, nodes.Constant) and _is_long_fraction(value.value) for value in values):
                return False
    return True


def _is_long_fraction(value: object) -> bool:
    return isinstance(value, float) and Wording("en").value(value).startswith(ROUNDED)


class _Number(float):
    place: int


class _Date(date):
    place: int


class _Marking(Evaluation):
    """A case whose numbers and dates remember their place among the values."""

    def __init__(self, run: Run, templates: Templates) -> None:
        super().__init__(run.given, run.case.known)
        self._templates = templates

    def seen(self, node: Value) -> Any:
        value, place = super().seen(node), self._templates.places.get(node)
        if value is None or place not in self._templates.blanks:
            return value
        marked = _Date.fromordinal(value.toordinal()) if isinstance(value, date) else _Number(value)
        marked.place = place
        return marked


class _Markers(Wording):
    def value(self, value: Any, exact: bool = False) -> str:
        is_blank = isinstance(value, (_Number, _Date))
        return f"{_TOKEN}v{value.place}{_TOKEN}" if is_blank else super().value(value, exact)

    def amount(self, value: Any) -> str:
        return f"{_TOKEN}a{value.place}{_TOKEN}" if isinstance(value, _Number) else super().amount(value)


def _format_string(text: str) -> str:
    return _MARKER.sub(r"{\1}", text.replace("{", "{{").replace("}", "}}"))


class _Blanks(dict[str, str]):
    """The text of each blank in one case: `v3` is the value at place 3, and `a3` the same as an amount."""

    def __init__(self, templates: Templates, values: Sequence[Any], words: Wording) -> None:
        self._templates, self._values, self._words = templates, values, words

    def __missing__(self, name: str) -> str:
        place = int(name[1:])
        value = shown(self._templates.blanks[place].kind, self._values[place])
        text = self[name] = self._words.value(value) if name[0] == "v" else self._words.amount(value)
        limits = self._templates.limits.get(place) if text[0] == ROUNDED else None
        if limits and are_close(value, [self._values[limit] for limit in limits]):
            raise TooCloseError
        return text


class TemplateNarrator(Narrator):
    """Tells what it can from templates, and the rest as usual. Sentences from templates have no events."""

    def __init__(
        self, tracer: Callable[[], Tracer], words: Wording, templates: Templates, kept: Sequence[Any]
    ) -> None:
        super().__init__(tracer, words)
        self._templates, self._values = templates, templates.values(*kept)
        self._blanks = _Blanks(templates, self._values, words)
        self._found: dict[str, list[_Template] | None] = {}

    def ranking(self) -> Ranking:
        key = "ranking", self._templates.outcomes(self._values)
        if (found := self._templates.known.get(key)) is None:
            self._templates.keep(key, found := super().ranking())
        known: Ranking = found
        return known

    def _templates_for(self, name: str) -> list[_Template] | None:
        """That of the choice, and then one for each update that fired."""
        if name in self._found:
            return self._found[name]
        found, values, language = None, self._values, self._words.language
        unsuited, parts = self._templates.parts.get(name) or (0, None)
        if parts and not values[unsuited]:
            keys = [
                (name, rule, language, shape(values))
                for shape, rule, applies in parts
                if rule is None or values[applies]
            ]
            found = [*map(self._templates.known.get, keys)]
            if None in found:
                made = self._narrated(name)
                for key, known in zip(keys, found, strict=True):
                    if known is None:
                        self._templates.keep(key, made[key[1]])
                found = [made[key[1]] for key in keys]
        self._found[name] = found  # type: ignore[assignment]
        return self._found[name]

    @cached_property
    def _marking(self) -> Narrator:
        run = self._tracer().run
        tracer = Tracer(Run(run.core, run.given, _Marking(run, self._templates)), brief=True)
        return Narrator(lambda: tracer, _Markers(self._words.language))

    def _narrated(self, name: str) -> dict[str | None, _Template]:
        """Narrates the attribute with markers, and cuts that into templates: by update, and None for the choice."""
        narrator, core = self._marking, self._templates.core
        choice = _Template([], [], [], _format_string(narrator.outcome(name)))
        made: dict[str | None, _Template] = {None: choice}
        story = choice.story
        for item in narrator.story(name, 0):
            event = item.event if isinstance(item, Sentence) else None
            if isinstance(event, Weighed) and event.role == "update":
                story = made.setdefault(event.rule, _Template([], [], [], "")).story
            elif item.depth <= 1 and len(made) > 1:
                story = choice.ending
            if isinstance(item, Sentence):
                story.append(Sentence(item.depth, _format_string(item.text)))
            elif core.plan.by_name[item.attribute].slot in core.step_of:
                story.append(item)
        for factor in narrator.factors(name):
            made[factor.update].factors.append(_reworded(factor, _format_string))
        return made

    def story(self, name: str, depth: int) -> Story:
        if (found := self._templates_for(name)) is None:
            return super().story(name, depth)
        self._told.add(name)
        items = [*(item for each in found for item in each.story), *found[0].ending]
        return iter(
            [
                Aside(depth + item[0], item[1])
                if type(item) is Aside
                else Sentence(depth + item[0], item[1].format_map(self._blanks))
                for item in items
            ]
        )

    def outcome(self, name: str) -> str:
        found = self._templates_for(name)
        return super().outcome(name) if found is None else found[0].outcome.format_map(self._blanks)

    def factors(self, name: str) -> Iterator[Factor]:
        if (found := self._templates_for(name)) is None:
            return super().factors(name)
        return (
            _reworded(factor, lambda text: text.format_map(self._blanks))
            for each in found
            for factor in each.factors
        )


def _reworded(factor: Factor, change: Callable[[str], str]) -> Factor:
    return Factor(
        change(factor.text), factor.deeper, [*map(change, factor.rivals)], factor.update, factor.needs
    )
