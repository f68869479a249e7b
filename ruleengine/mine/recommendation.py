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
    """An item, and the most confident rule that suggests it. A figure that the rule lacks is None."""

    item: Item
    confidence: float | None
    support: float | None
    lift: float | None
    rule: ast.Rule

    def because(self, language: Language = "es") -> str:
        """The rule as text, without its figures."""
        return print_rule(replace(self.rule, figures=()), language)

    def __repr__(self) -> str:
        return f"Recommendation({self.item!r}, confidence={self.confidence}, rule={self.because()!r})"


def recommend(rules: ast.RuleSet, basket: Any, top: int = 5) -> list[Recommendation]:
    """The best `top` items that are not in a basket, or values for the cells that a table's row lacks."""
    if not isinstance(rules, ast.RuleSet):
        raise RuleError(
            f"recommend needs a RuleSet, not {type(rules).__name__}", hint="get one from ruleengine.load"
        )
    if "recommender" not in rules.derived:
        rules.derived["recommender"] = _RulesetRecommender(rules)
    found: list[Recommendation] = rules.derived["recommender"](basket, top)
    return found


def is_deriving(rule: ast.Rule) -> bool:
    """Whether a rule states a fact, such as an interval or an ancestor, and suggests nothing."""
    return rule.priority > 0 and "confidence" not in dict(rule.figures)


def is_for_baskets(rules: ast.RuleSet) -> bool:
    return any(isinstance(declaration, ast.BasketDeclaration) for declaration in rules.declarations)


def conjuncts(rule: ast.Rule) -> Sequence[ast.Condition]:
    condition = rule.condition
    return () if condition is None else condition.operands if isinstance(condition, ast.And) else (condition,)


class _Probe:
    """Has the engine say which of some tests hold on a basket, once the deriving rules have run."""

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
        held[
            [self._position[name] for name in self._engine.run(basket).conclusions if name in self._position]
        ] = True
        return held


def _is_there(conclusion: ast.Conclusion, for_baskets: bool) -> ast.Condition:
    return conclusion.attribute if for_baskets else ast.Unknown(conclusion.attribute, negated=True)


def _best(
    offers: Iterable[tuple[int, Item]], rule_at: Callable[[int], ast.Rule], top: int
) -> list[Recommendation]:
    """`offers` gives a rule's position and an item, from the best rule down."""
    top = whole("number of recommendations", top)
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
        there = (_is_there(self._writer.conclusion(rank), is_for_baskets(frame)) for rank in self._concluded)
        self._probe = _Probe(frame, [*map(self._writer.test, self._read), *there])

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


class _RulesetRecommender:
    def __init__(self, rules: ast.RuleSet) -> None:
        self._language, self._for_baskets = rules.language, is_for_baskets(rules)
        self._names = Engine(rules).plan.names
        suggesting = (rule for rule in rules.rules if not is_deriving(rule))
        self._rules = sorted(
            suggesting,
            key=lambda rule: (rule.default, -rule.priority, -dict(rule.figures).get("confidence", 1)),
        )
        tests: dict[ast.Condition, int] = {}
        needs = [tests.setdefault(test, len(tests)) for rule in self._rules for test in conjuncts(rule)]
        self._needs = np.array(needs, np.int64)
        self._starts = offsets_of(np.array([len(conjuncts(rule)) for rule in self._rules], np.int64))
        conclusions = dict.fromkeys(conclusion for rule in self._rules for conclusion in rule.conclusions)
        self._there = {
            conclusion: tests.setdefault(_is_there(conclusion, self._for_baskets), len(tests))
            for conclusion in conclusions
            if conclusion.value == ast.Boolean(True) or not self._for_baskets
        }
        self._probe = _Probe(
            ast.RuleSet(tuple(filter(is_deriving, rules.rules)), rules.declarations), list(tests)
        )

    def __call__(self, basket: Any, top: int) -> list[Recommendation]:
        held = self._probe(basket)
        unmet = np.diff(offsets_of(~held[self._needs])[self._starts])
        offers = (
            (row, self._item(conclusion))
            for row in np.flatnonzero(unmet == 0).tolist()
            for conclusion in self._rules[row].conclusions
            if conclusion in self._there and not held[self._there[conclusion]]
        )
        return _best(offers, self._rules.__getitem__, top)

    def _item(self, conclusion: ast.Conclusion) -> str:
        if self._for_baskets:
            return self._names.spell(conclusion.attribute.name)
        return print_conclusion(conclusion, self._language)
