"""How a target spells formulas, and the named formulas and functions of one model."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import ClassVar, NamedTuple

from ruleengine.language.arithmetic import MissingPrimitiveError
from ruleengine.language.values import Kind

_FIELD = re.compile(r'\w+|<FieldRef field="[^"]*"/>')


class Named(NamedTuple):
    """A field that is worked out, or with `parameters` a function."""

    formula: str
    kind: Kind
    is_list: bool = False
    parameters: Mapping[str, Kind] | None = None


class Syntax(ABC):
    """Only `if`, `missing`, `guarded`, `unless null` and the model's own functions are ever given a null."""

    true: ClassVar[str]
    false: ClassVar[str]
    null: ClassVar[str]
    # Whether `=` and `among` take a null too, and are then false.
    null_equals_nothing: ClassVar[bool] = False
    # A template takes its arguments by place, all of them at `{all}`, or all but the first at `{rest}`.
    templates: ClassVar[Mapping[str, str]]
    separators: ClassVar[Mapping[str, str]]

    def __init__(self) -> None:
        self.taken: set[str] = set()
        # Each comes after those that it reads.
        self.named: dict[str, Named] = {}
        self._writer, self.names_in = cache(self._make_writer), cache(self._find_names)
        self.number, self.text = cache(self._number), cache(self._text)

    def __call__(self, operation: str, *arguments: str) -> str:
        return self._writer(operation)(*arguments)

    def _make_writer(self, operation: str) -> Callable[..., str]:
        template = self.templates.get(operation)
        if template is None:
            raise MissingPrimitiveError
        join = self.separators.get(operation, self.separators[""]).join
        if "{rest}" in template:
            return lambda first, *rest: template.format(first, rest=join(rest))
        if "{all}" in template:
            before, after = template.split("{all}")
            return lambda *arguments: f"{before}{join(arguments)}{after}"
        return template.format

    def fresh(self, name: str) -> str:
        found, number = name, len(self.taken)
        while found in self.taken:
            found, number = f"{name}_{number}", number + 1
        self.taken.add(found)
        return found

    def define(self, about: str, formula: str, kind: Kind, is_list: bool = False) -> str:
        """A field that stands for the formula."""
        if _FIELD.fullmatch(formula):
            return formula
        name = self.fresh(self.name_for(about))
        self.named[name] = Named(formula, kind, is_list)
        return self.field(name)

    def needed(self, formulas: Iterable[str]) -> dict[str, Named]:
        """All that these formulas read, directly or through others."""
        names, found = self._find_names(" ".join(formulas)), []
        for name in reversed(self.named):
            if name in names:
                found.append(name)
                names |= self.names_in(self.named[name].formula)
        return {name: self.named[name] for name in reversed(found)}

    def _number(self, value: float) -> str:
        return self.constant(float(value), Kind.NUMBER)

    def _text(self, value: str) -> str:
        return self.constant(value, Kind.TEXT)

    def join(self, word: str, parts: Sequence[str]) -> str:
        """With `and`, `or`, `min`, `max` or `sum`."""
        return self(word, *parts) if len(parts) > 1 else parts[0] if parts else self.false

    @abstractmethod
    def name_for(self, about: str) -> str: ...

    @abstractmethod
    def _find_names(self, formula: str) -> set[str]:
        """Every name that the formula reads, and perhaps other words."""

    @abstractmethod
    def field(self, name: str) -> str: ...

    @abstractmethod
    def constant(self, value: object, kind: Kind | None) -> str: ...

    @abstractmethod
    def call(self, name: str, arguments: Sequence[str]) -> str: ...

    @abstractmethod
    def folded(self, text: str, words: str, any_word: bool) -> str:
        """Trimmed text, folded far enough to match `words`, or with `any_word` any other text."""

    @abstractmethod
    def looked_up(self, key: str, words: Mapping[str, str], otherwise: str) -> str: ...

    @abstractmethod
    def collected(self, items: Sequence[tuple[str, str]]) -> str:
        """The list of those values whose conditions hold, each once."""
