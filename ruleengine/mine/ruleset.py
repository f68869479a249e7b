"""Mined rules as a ruleset, with the rules that derive intervals and ancestors."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache

import numpy as np

from ruleengine import measures
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import join_messages, msg
from ruleengine.language.parser import collector_paused
from ruleengine.language.values import Kind, Language, fold, trim
from ruleengine.mine.arrays import Ints
from ruleengine.mine.columns import rank_tuples
from ruleengine.mine.mining import Mined
from ruleengine.mine.rule_filter import rule_counts
from ruleengine.mine.rule_search import ANTECEDENT, CONSEQUENT
from ruleengine.mine.table_items import Field, TableItems

# What follows from the given facts comes before what is only likely.
DERIVING_PRIORITY = 1
_FIGURES = ("confidence", "support", "lift", "coverage")
_TRUE = ast.Boolean(True)


class RulesetWriter:
    def __init__(self, mined: Mined) -> None:
        self._mined = mined
        self._table = mined.source.items if isinstance(mined.source.items, TableItems) else None
        self.conclusion = cache(self._conclusion)

    @collector_paused()
    def ruleset(self, rules: Ints, language: Language | None) -> ast.RuleSet:
        frame = self.frame(rules)
        language = language or (self._table.language if self._table else "es")
        return ast.RuleSet((*frame.rules, *self.rules(rules)), frame.declarations, language)

    def rules(self, rules: Ints) -> Iterator[ast.Rule]:
        tests, rounded = cache(self.test), cache(_rounded)
        condition = cache(lambda ranks: ast.all_of(*map(tests, ranks)))
        conclusions = cache(lambda ranks: tuple(map(self.conclusion, ranks)))
        counts = rule_counts(self._mined, rules)
        figures = [map(rounded, measures.measure(name, *counts).tolist()) for name in _FIGURES]
        sides = [rank_tuples(self._mined, rules[:, side]) for side in (ANTECEDENT, CONSEQUENT)]
        for left, right, *values in zip(*sides, *figures, strict=True):
            yield ast.Rule(
                condition(left), conclusions(right), figures=tuple(zip(_FIGURES, values, strict=True))
            )

    def test(self, rank: int) -> ast.Condition:
        conclusion = self.conclusion(rank)
        return (
            ast.Compare(conclusion.attribute, "is", conclusion.value) if self._table else conclusion.attribute
        )

    def ranks_in(self, sets: Ints) -> list[int]:
        lattice = self._mined.lattice
        used = np.zeros(len(self._mined.codes), np.bool_)
        for size, group in lattice.by_size(np.flatnonzero(np.bincount(sets))):
            used[lattice.members(group, size)] = True
        return np.flatnonzero(used).tolist()

    def frame(self, rules: Ints) -> ast.RuleSet:
        """The declarations and the deriving rules that some mined rules need."""
        read, concluded = (self.ranks_in(rules[:, side]) for side in (ANTECEDENT, CONSEQUENT))
        ranks = sorted({*read, *concluded})
        strategy = ast.StrategyDeclaration(ast.Strategy.CONFIDENCE)
        if self._table is None:
            deriving = self._ancestry(ranks)
            names = [self.conclusion(rank).attribute.name for rank in ranks]
            names += [rule.condition.name for rule in deriving if isinstance(rule.condition, ast.Attribute)]
            return ast.RuleSet(deriving, (ast.BasketDeclaration(), strategy, *self._names_kept_apart(names)))
        positions: dict[int, tuple[Field, set[int]]] = {}
        for code in sorted(self._mined.codes[ranks].tolist()):
            field, position = self._table.cell(code)
            positions.setdefault(id(field), (field, set()))[1].add(position)
        fields = [field for field, _ in positions.values()]
        reads, concludes = (
            {self.conclusion(rank).attribute.name for rank in side} for side in (read, concluded)
        )
        observed = tuple(
            ast.Attribute(field.attribute) for field in fields if field.attribute in reads & concludes
        )
        declarations: tuple[ast.Declaration, ...] = (
            strategy,
            ast.RoleDeclaration(ast.Role.OPTIONAL),
            *([ast.RoleDeclaration(ast.Role.OBSERVED, observed)] if observed else []),
            *(_declaration(field, named) for field, named in positions.values()),
        )
        return ast.RuleSet(tuple(rule for field in fields for rule in _intervals(field)), declarations)

    def _conclusion(self, rank: int) -> ast.Conclusion:
        code = int(self._mined.codes[rank])
        if self._table is None:
            return _flag_conclusion(self._mined.source.items[code])
        field, position = self._table.cell(code)
        return ast.Conclusion(ast.Attribute(field.attribute), field.value(position))

    def _ancestry(self, ranks: Sequence[int]) -> tuple[ast.Rule, ...]:
        """A rule for each step of the taxonomy that leads up to an item in use."""
        taxonomy = self._mined.source.taxonomy
        needed = {self._mined.items[rank] for rank in ranks}
        steps = []
        for child, parents in taxonomy.parents.items() if taxonomy else ():
            for parent in parents:
                if parent in needed:
                    needed.add(child)
                    steps.append(
                        (_flag_conclusion(parent).attribute.name, _flag_conclusion(child).attribute.name)
                    )
        return tuple(
            ast.Rule(ast.Attribute(child), (_flag_conclusion(parent),), priority=DERIVING_PRIORITY)
            for parent, child in sorted(steps)
        )

    def _names_kept_apart(self, names: Collection[str]) -> Iterator[ast.AttributeDeclaration]:
        """Items that differ only in case or accents are one attribute unless each is declared."""
        alike = defaultdict(list)
        for item in self._mined.source.items:
            alike[fold(str(item))].append(item)
        for key in sorted(set(map(fold, names))):
            if len(alike[key]) > 1:
                spellings = sorted({trim(str(item)) for item in alike[key]})
                if len(spellings) < len(alike[key]):
                    raise RuleError(
                        msg(
                            "rules cannot tell the items {alike} apart",
                            alike=join_messages(msg(" and "), map(repr, alike[key])),
                        ),
                        hint=msg("spell them alike if they are one item, or rename one"),
                    )
                yield from (ast.AttributeDeclaration(ast.Attribute(name), Kind.BOOLEAN) for name in spellings)


def _rounded(figure: float) -> float:
    """A lift gets four decimals. With three, as in 1.250, it could be read as thousands."""
    return round(figure, 4) if 1 <= figure < 10 else measures.rounded(figure)


def _flag_conclusion(item: object) -> ast.Conclusion:
    return ast.Conclusion(ast.Attribute(trim(str(item))), _TRUE, "bare")


def _declaration(field: Field, named: Collection[int]) -> ast.AttributeDeclaration:
    attribute = ast.Attribute(field.attribute)
    if isinstance(field.values[0], bool):
        return ast.AttributeDeclaration(attribute, Kind.BOOLEAN)
    # A value that differs from a named one only in case must be listed to stay apart from it.
    keys = {fold(str(field.values[position])) for position in named}
    listed = (
        field.values
        if field.cuts
        else sorted(str(value) for value in field.values if fold(str(value)) in keys)
    )
    return ast.AttributeDeclaration(
        attribute, values=tuple(ast.Text(str(value)) for value in listed), open=not field.cuts
    )


def _intervals(field: Field) -> Iterator[ast.Rule]:
    for position in range(len(field.values) if field.cuts else 0):
        conclusion = ast.Conclusion(ast.Attribute(field.attribute), field.value(position))
        yield ast.Rule(field.interval(position), (conclusion,), priority=DERIVING_PRIORITY)
