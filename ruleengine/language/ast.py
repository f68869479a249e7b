"""The syntax tree: `RuleSet`, and under this one name all of its nodes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from os import PathLike
from typing import Any, TypeVar

from ruleengine.language.nodes import *  # noqa: F403
from ruleengine.language.nodes import Declaration as Declaration
from ruleengine.language.nodes import Rule as Rule
from ruleengine.language.values import Language

_SHOWN_IN_NOTEBOOKS = 200

Derived = TypeVar("Derived")


@dataclass(frozen=True, repr=False)
class RuleSet:
    """Declarations and rules in file order, with those of included files in their place. `str` gives its text.

    Args:
        rules: The rules.
        declarations: The attributes, strategies, tables and other declarations.
        language: The language of the keywords, "es" or "en".

    Example:
        >>> from ruleengine import parse
        >>> rules = parse("IF age < 25 THEN risk IS high DEFAULT risk IS low")
        >>> len(rules), parse(str(rules)) == rules
        (2, True)
    """

    rules: tuple[Rule, ...] = ()
    declarations: tuple[Declaration, ...] = ()
    language: Language = field(default="es", compare=False)
    # What each function marked `once_per_ruleset` gave.
    _kept: dict[object, Any] = field(default_factory=dict, init=False, compare=False, repr=False)

    def __len__(self) -> int:
        return len(self.rules)

    def __reduce__(self) -> tuple[Any, ...]:
        return RuleSet, (self.rules, self.declarations, self.language)

    @property
    def names(self) -> tuple[str, ...]:
        """Each rule's name; an unnamed one is `R1`, `R2`, … by its place."""
        return tuple(f"R{n}" if rule.name is None else rule.name for n, rule in enumerate(self.rules, 1))

    def __str__(self) -> str:
        from ruleengine.language.printer import print_ruleset

        return print_ruleset(self)

    def __repr__(self) -> str:
        counts = (len(self.rules), "rule"), (len(self.declarations), "declaration")
        return f"<RuleSet: {', '.join(f'{count} {noun}' + 's' * (count != 1) for count, noun in counts)}>"

    def _repr_html_(self) -> str:
        from ruleengine.language.highlight import rules_html

        shown = RuleSet(
            self.rules[:_SHOWN_IN_NOTEBOOKS], self.declarations[:_SHOWN_IN_NOTEBOOKS], self.language
        )
        return rules_html(str(shown), "" if shown == self else f"The start of {self!r}; print it to see all.")

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the ruleset to a file, whole or not at all.

        Args:
            path: Its extension picks the format: `.rules`, `.json` or `.yaml`.

        Example:
            >>> from ruleengine import load, parse
            >>> parse("IF age < 25 THEN young").save("young.json")
            >>> len(load("young.json"))
            1
        """
        from ruleengine.language.saving import save_ruleset

        save_ruleset(self, path)


def once_per_ruleset(derive: Callable[[RuleSet], Derived]) -> Callable[[RuleSet], Derived]:
    """Keeps a function's result for as long as the ruleset lives. Only that function can reach it."""

    @wraps(derive)
    def kept(rules: RuleSet) -> Derived:
        if derive not in rules._kept:
            rules._kept[derive] = derive(rules)
        result: Derived = rules._kept[derive]
        return result

    return kept
