"""How a target spells formulas. A formula is text, and a null formula is None."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence

from ruleengine.language.values import Kind
from ruleengine.plan.model import Scalar


class Syntax(ABC):
    """Only `missing`, `choose` and calls of the model's own functions are ever given a null."""

    target: str
    true: str
    false: str

    def __init__(self) -> None:
        self.taken: set[str] = set()
        # Each function's parameters, body and kind, after those that it calls.
        self.functions: dict[str, tuple[Sequence[str], str, Kind]] = {}
        # Each definition's formula and kind, after those that it reads.
        self.definitions: dict[str, tuple[str, Kind]] = {}

    def fresh(self, name: str) -> str:
        """A name that nothing else has."""
        found, number = name, len(self.taken)
        while found in self.taken:
            found, number = f"{name}_{number}", number + 1
        self.taken.add(found)
        return found

    def define(self, purpose: str, formula: str, kind: Kind = Kind.BOOLEAN) -> str:
        """A short formula that stands for this one."""
        if formula in (self.true, self.false) or self.is_short(formula):
            return formula
        name = self.fresh(f"_{purpose}")
        self.definitions[name] = formula, kind
        return self.field(name)

    def number(self, value: float) -> str:
        return self.constant(float(value), Kind.NUMBER)

    def nothing(self, kind: Kind) -> str:
        """A formula that is always null."""
        samples: dict[Kind, Scalar] = {Kind.TEXT: "x", Kind.BOOLEAN: False}
        return self.branch(self.false, self.constant(samples.get(kind, 0.0), kind), None)

    def all(self, *parts: str) -> str:
        return self._joined("and", parts, self.true, self.false)

    def any(self, *parts: str) -> str:
        return self._joined("or", parts, self.false, self.true)

    def _joined(self, word: str, parts: Iterable[str], neutral: str, decisive: str) -> str:
        kept = dict.fromkeys(parts)
        kept.pop(neutral, None)
        if decisive in kept:
            return decisive
        return self.join(word, list(kept)) if len(kept) > 1 else next(iter(kept), neutral)

    def negation(self, formula: str) -> str:
        if formula in (self.true, self.false):
            return self.false if formula == self.true else self.true
        return self.builtin("not", formula)

    def choose(self, condition: str, chosen: str | None, otherwise: str | None) -> str:
        sure = (
            chosen
            if condition == self.true or chosen == otherwise
            else otherwise
            if condition == self.false
            else None
        )
        return sure or self.branch(condition, chosen, otherwise)

    @abstractmethod
    def is_short(self, formula: str) -> bool: ...

    @abstractmethod
    def field(self, name: str) -> str: ...

    @abstractmethod
    def constant(self, value: Scalar, kind: Kind) -> str: ...

    @abstractmethod
    def join(self, word: str, parts: Sequence[str]) -> str: ...

    @abstractmethod
    def branch(self, condition: str, chosen: str | None, otherwise: str | None) -> str:
        """Works out only the branch that it takes."""

    @abstractmethod
    def missing(self, formula: str) -> str: ...

    @abstractmethod
    def infix(self, left: str, sign: str, right: str) -> str:
        """A relation, or one of + - * / ^."""

    @abstractmethod
    def builtin(self, name: str, *arguments: str) -> str:
        """`not`, `abs`, `sqrt`, `rint` (to the nearest, or the even), `days` since 1970, `date` of a year,
        month and day, and `min`, `max` and `sum` of two or more numbers.
        """

    @abstractmethod
    def call(self, name: str, arguments: Sequence[str]) -> str: ...

    @abstractmethod
    def among(self, formula: str, constants: Sequence[str]) -> str: ...

    @abstractmethod
    def trimmed(self, text: str) -> str:
        """Text without its outer spaces; null if it is null or blank."""

    @abstractmethod
    def folded(self, text: str, words: str, any_word: bool) -> str:
        """Trimmed text, folded far enough to match `words`, or with `any_word` any other text."""

    @abstractmethod
    def looked_up(self, key: str, words: Mapping[str, str], otherwise: str) -> str: ...

    @abstractmethod
    def contains(self, formula: str, text: str) -> str: ...

    @abstractmethod
    def collect(self, items: Sequence[tuple[str, Scalar]], kind: Kind) -> str:
        """The list of the values whose conditions hold."""
