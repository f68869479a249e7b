"""CBA: mines the rules that conclude a class, and keeps those that the training rows need."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from functools import cache, reduce

import numpy as np

from ruleengine.data.discretize import entropy_cuts, interval_codes
from ruleengine.language import ast
from ruleengine.learn.learner import Learner, option, with_options
from ruleengine.learn.problem import Problem
from ruleengine.learn.row_sets import RowSets
from ruleengine.mine.arrays import offsets_of
from ruleengine.mine.baskets import Baskets
from ruleengine.mine.class_rules import ClassRule, class_rules
from ruleengine.mine.table_items import cell_codes


@with_options
class CbaLearner(Learner):
    min_support: float | None = option(
        None, "the least share of all rows that a rule gets right; by default, 1% of its class", low=0, high=1
    )
    min_confidence: float = option(0.5, "the least share of its rows that a rule gets right", low=0, high=1)
    max_length: int | None = option(None, "the most attributes that a rule tests", low=1)
    max_candidates: int | None = option(
        None, "the most rules of two or more tests that are tried; by default, more for more classes", low=0
    )

    def _induce(self, problem: Problem) -> list[ast.Rule]:
        columns = problem.table.columns
        cuts = [
            None if column.nominal else entropy_cuts(column.values, problem.y, problem.weights)
            for column in columns
        ]
        sizes = [
            len(column.categories) if cut is None else len(cut) + 1
            for column, cut in zip(columns, cuts, strict=True)
        ]
        cells = [
            column.values
            if cut is None
            else interval_codes(column.values, cut)
            if len(cut)
            else np.full(len(problem.y), -1)
            for column, cut in zip(columns, cuts, strict=True)
        ]
        starts = offsets_of(np.array(sizes, np.int64)).tolist()
        column_of = np.repeat(np.arange(len(columns)), sizes)

        @cache
        def test(code: int) -> ast.Condition:
            column = int(column_of[code])
            position, cut = code - starts[column], cuts[column]
            if cut is None:
                return problem.conditions.equals(column, position)
            above = [problem.conditions.compare(column, ">=", cut[position - 1])] if position else []
            below = [problem.conditions.compare(column, "<", cut[position])] if position < len(cut) else []
            return ast.all_of(*above, *below)

        baskets = Baskets(range(starts[-1]), *cell_codes(cells, starts, len(problem.y)))
        found = class_rules(
            baskets,
            column_of,
            problem.y,
            problem.weights,
            self.min_support,
            self.min_confidence,
            self.max_length,
            self.max_candidates,
        )
        return _cover(problem, sorted(found, key=_precedence), test)


def _precedence(rule: ClassRule) -> tuple[object, ...]:
    return -rule.confidence, -rule.weight, len(rule.codes), rule.codes, rule.label


def _cover(
    problem: Problem, ranked: Iterable[ClassRule], test: Callable[[int], ast.Condition]
) -> list[ast.Rule]:
    """Keeps each rule that gets a remaining row right, and cuts the list where it first errs least."""
    rows = RowSets(problem)
    of_item = cache(lambda code: rows.meeting(test(code)))
    of_class = [rows.packed(problem.y == label) for label in range(len(problem.classes))]
    majority = int(np.argmax(problem.class_weights()))
    kept: list[ClassRule] = []
    left, errors = rows.everything, 0.0
    least_errors, length, default = np.inf, 0, majority
    for rule in ranked:
        matched = reduce(operator.and_, map(of_item, rule.codes), left)
        if not matched & of_class[rule.label]:
            continue
        kept.append(rule)
        left ^= matched
        errors += rows.weight(matched & ~of_class[rule.label])
        remaining = [rows.weight(left & members) for members in of_class]
        total = errors + sum(remaining) - max(remaining)
        if total < least_errors:
            least_errors, length, default = total, len(kept), int(np.argmax(remaining)) if left else majority
        if not left or errors >= least_errors:
            break
    return [
        *(problem.rule(map(test, rule.codes), rule.label) for rule in kept[:length]),
        problem.rule((), default),
    ]
