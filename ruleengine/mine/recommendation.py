"""The next items for a basket, from mined rules or from a ruleset.

Only rules that hold on the basket itself count: one suggestion never leads to another.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ruleengine.engine.engine import Engine
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.parser import collector_paused
from ruleengine.language.printer import print_conclusion, print_rule
from ruleengine.language.values import Language
from ruleengine.mine.arrays import Flags, Ints, offsets_of
from ruleengine.mine.baskets import Item
from ruleengine.mine.columns import rank_tuples
from ruleengine.mine.mining import Mined
from ruleengine.mine.rule_filter import rule_measure
from ruleengine.mine.rule_search import ANTECEDENT, CONSEQUENT
from ruleengine.mine.ruleset import RulesetWriter
from ruleengine.mine.thresholds import whole


@dataclass(frozen=True)
class Recommendation:
    """An item, and the most confident rule that suggests it. A figure that the rule lacks is None.

    Attributes:
        item: The item to suggest.
        confidence: The rule's confidence.
        support: The rule's support.
        lift: The rule's lift.
        rule: The rule itself.

    Example:
        >>> from ruleengine import parse
        >>> from ruleengine.mine import recommend
        >>> [suggestion] = recommend(parse("CESTA SI leche ENTONCES pan CON confianza = 0.9"), ["leche"])
        >>> suggestion.because()
        'SI leche ENTONCES pan'
    """

    item: Item
    confidence: float | None
    support: float | None
    lift: float | None
    rule: ast.Rule

    def because(self, language: Language = "es") -> str:
        """The rule as text, without its figures.

        Args:
            language: The language of the keywords, "es" or "en".

        Example:
            >>> from ruleengine import parse
            >>> from ruleengine.mine import recommend
            >>> recommend(parse("BASKET IF milk THEN bread"), ["milk"])[0].because("en")
            'IF milk THEN bread'
        """
        return print_rule(replace(self.rule, figures=()), language)

    def __repr__(self) -> str:
        return f"Recommendation({self.item!r}, confidence={self.confidence}, rule={self.because()!r})"


def recommend(rules: ast.RuleSet, basket: Any, top: int = 5) -> list[Recommendation]:
    """The best items that are not in a basket, or values for the cells that a table's row lacks.

    Args:
        rules: Association rules as a ruleset, mined or edited.
        basket: A list of items, or a row's facts.
        top: The most recommendations to give.

    Example:
        >>> from ruleengine import parse
        >>> from ruleengine.mine import recommend
        >>> recommend(parse("CESTA SI leche ENTONCES pan CON confianza = 0.9"), ["leche"])[0].item
        'pan'
    """
    if not isinstance(rules, ast.RuleSet):
        raise RuleError(
            msg("recommend needs a RuleSet, not {name}", name=type(rules).__name__),
            hint=msg("get one from ruleengine.load"),
        )
    return recommender_of(rules)(basket, top)


@ast.once_per_ruleset
def recommender_of(rules: ast.RuleSet) -> RulesetRecommender:
    return RulesetRecommender(rules)


def is_deriving(rule: ast.Rule) -> bool:
    """Whether a rule states a fact, such as an interval or an ancestor, and suggests nothing."""
    return rule.priority > 0 and "confidence" not in dict(rule.figures)


def is_for_baskets(rules: ast.RuleSet) -> bool:
    return any(isinstance(declaration, ast.BasketDeclaration) for declaration in rules.declarations)


def conjuncts(rule: ast.Rule) -> Sequence[ast.Condition]:
    condition = rule.condition
    return () if condition is None else condition.operands if isinstance(condition, ast.And) else (condition,)


class _Probe:
    """Runs the deriving rules on a basket, and tells which of the given tests then hold."""

    def __init__(self, frame: ast.RuleSet, tests: Sequence[ast.Condition]) -> None:
        self._position = {f"\0{position}": position for position in range(len(tests))}
        flags = (ast.Conclusion(ast.Attribute(name), ast.Boolean(True), "bare") for name in self._position)
        probes = (ast.Rule(test, (flag,)) for test, flag in zip(tests, flags, strict=True))
        kept = tuple(entry for entry in frame.declarations if not isinstance(entry, ast.StrategyDeclaration))
        self._engine = Engine(ast.RuleSet((*frame.rules, *probes), kept))

    def __call__(self, basket: Any) -> Flags:
        if isinstance(basket, str):
            basket = [basket]
        held = np.zeros(len(self._position), np.bool_)
        raised = self._engine.run(basket).conclusions
        held[[self._position[name] for name in raised if name in self._position]] = True
        return held


def _presence_test(conclusion: ast.Conclusion, for_baskets: bool) -> ast.Condition:
    is_item = for_baskets and isinstance(conclusion.value, ast.Boolean)
    return conclusion.attribute if is_item else ast.Unknown(conclusion.attribute, negated=True)


def _best(
    offers: Iterable[tuple[int, Item]], rule_at: Callable[[int], ast.Rule], top: int
) -> list[Recommendation]:
    """`offers` gives a rule's position and an item, from the best rule down."""
    top = whole(msg("number of recommendations"), top)
    found: dict[Item, Recommendation] = {}
    for position, item in offers:
        if item not in found:
            figures: Mapping[str, float] = dict((rule := rule_at(position)).figures)
            found[item] = Recommendation(
                item, figures.get("confidence"), figures.get("support"), figures.get("lift"), rule
            )
            if len(found) == top:
                break
    return list(found.values())


class MinedRecommender:
    """Works on the arrays, and writes out only the rules that it cites."""

    def __init__(self, mined: Mined, rules: Ints) -> None:
        self._mined, self._writer = mined, RulesetWriter(mined)
        self._rules = rules[np.argsort(-rule_measure("confidence", mined, rules), kind="stable")]
        frame = self._writer.frame(rules)
        self._read, self._concluded = (
            self._writer.ranks_in(rules[:, side]) for side in (ANTECEDENT, CONSEQUENT)
        )
        present = (
            _presence_test(self._writer.conclusion(rank), is_for_baskets(frame)) for rank in self._concluded
        )
        self._probe = _Probe(frame, [*map(self._writer.test, self._read), *present])

    def __call__(self, basket: Any, top: int) -> list[Recommendation]:
        mined, held = self._mined, self._probe(basket)
        absent, wanted = np.ones((2, len(mined.codes)), np.bool_)
        absent[self._read], wanted[self._concluded] = ~held[: len(self._read)], ~held[len(self._read) :]
        rows = np.flatnonzero((mined.lattice.tally(absent) == 0)[self._rules[:, ANTECEDENT]])
        offers = (
            (row, mined.items[rank])
            for row, ranks in zip(
                rows.tolist(), rank_tuples(mined, self._rules[rows, CONSEQUENT]), strict=True
            )
            for rank in ranks
            if wanted[rank]
        )
        return _best(offers, lambda row: next(self._writer.rules(self._rules[row : row + 1])), top)


class RulesetRecommender:
    """Its `engine` holds only the rules that first bring in a test or conclusion, which is enough to check a basket."""

    @collector_paused()
    def __init__(self, rules: ast.RuleSet) -> None:
        self._language, self._for_baskets = rules.language, is_for_baskets(rules)
        self._rules = [rule for rule in rules.rules if not is_deriving(rule)]
        precedence = [
            (rule.default, -rule.priority, -dict(rule.figures).get("confidence", 1)) for rule in self._rules
        ]
        self._best_first = np.array(sorted(range(len(precedence)), key=precedence.__getitem__), np.int64)
        tests: dict[ast.Condition, int] = {}
        self._presence_tests: dict[ast.Conclusion, int] = {}
        needs, starts, novel = [], [0], []
        for rule in self._rules:
            known = len(tests), len(self._presence_tests)
            needs += [tests.setdefault(test, len(tests)) for test in conjuncts(rule)]
            starts.append(len(needs))
            for conclusion in rule.conclusions:
                if conclusion not in self._presence_tests:
                    self._presence_tests[conclusion] = tests.setdefault(
                        _presence_test(conclusion, self._for_baskets), len(tests)
                    )
            if known != (len(tests), len(self._presence_tests)):
                novel.append(rule)
        self._needs, self._starts = np.array(needs, np.int64), np.array(starts)
        deriving = tuple(filter(is_deriving, rules.rules))
        self.engine = Engine(ast.RuleSet((*deriving, *novel), rules.declarations, rules.language))
        self._probe = _Probe(ast.RuleSet(deriving, rules.declarations), list(tests))

    def __call__(self, basket: Any, top: int) -> list[Recommendation]:
        held = self._probe(basket)
        unmet = np.diff(offsets_of(~held[self._needs])[self._starts])
        offers = (
            (row, self._item(conclusion))
            for row in self._best_first[unmet[self._best_first] == 0].tolist()
            for conclusion in self._rules[row].conclusions
            if not held[self._presence_tests[conclusion]]
            and (conclusion.value == ast.Boolean(True) or not self._for_baskets)
        )
        return _best(offers, self._rules.__getitem__, top)

    def _item(self, conclusion: ast.Conclusion) -> str:
        if self._for_baskets:
            return self.engine.plan.names.spell(conclusion.attribute.name)
        return print_conclusion(conclusion, self._language)
