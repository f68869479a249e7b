"""The figures on a learned rule, counted on the training rows."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

import polars as pl

from ruleengine.core.probabilities import DECIDED
from ruleengine.engine.engine import Engine
from ruleengine.language import ast
from ruleengine.language.values import fold
from ruleengine.learn.declarations import values_named
from ruleengine.learn.gaps import is_optional
from ruleengine.learn.problem import Figures, Problem
from ruleengine.learn.row_sets import RowSets
from ruleengine.measures import rounded

# A rule's position, the rows that meet its condition, and the rows that it decides.
Match = tuple[int, int, int]

_COUNTED = {"confidence", "support", "coverage", *DECIDED["es"], *DECIDED["en"]}


@lru_cache(maxsize=1024)
def class_figures(matched: float, right: float, total: float) -> Figures:
    """Confidence, support and coverage of a rule that matches `matched` of `total` rows."""
    if not matched:
        return (("support", 0.0), ("coverage", 0.0))
    return (
        ("confidence", rounded(right / matched)),
        ("support", rounded(right / total)),
        ("coverage", rounded(right)),
    )


def number_figures(matched: float, total: float) -> Figures:
    return (("support", rounded(matched / total)), ("coverage", rounded(matched)))


def counted(rules: ast.RuleSet, problem: Problem) -> ast.RuleSet:
    """A learner's rules with their figures. Planning them for the engine can take longer than learning them,
    so it is done only where some row may be undecided, or where rules conclude more than the target.
    """
    read = values_named(rules.rules)
    columns = (column for column in problem.table.columns if column.name in read)
    has_doubts = any(column.missing.any() and not is_optional(column) for column in columns)
    # Votes are counted where they hold, whoever wins.
    only_votes = strategy_of(rules, problem.target) is ast.Strategy.VOTE and not rules.rules[-1].default
    if (has_doubts and not only_votes) or not conclusion_of(rules.rules[0], problem.target):
        return recounted(rules, problem)
    if any("coverage" in dict(rule.figures) for rule in rules.rules):
        return rules
    rows = RowSets(problem)
    return _with_figures(rules, problem, rows, _first_matches(rules, rows))


def recounted(rules: ast.RuleSet, problem: Problem, left_alone: Container[int] = ()) -> ast.RuleSet:
    """Any rules, with the figures of those that conclude the target counted from a run of the engine."""
    # Which rules hold does not depend on distances, and finding the nearest is slow.
    declarations = tuple(entry for entry in rules.declarations if not _is_about_distance(entry))
    engine = Engine(replace(rules, declarations=declarations))
    read = engine.column_kinds(problem.table.names)
    columns = [column for column in problem.table.columns if column.name in read] or problem.table.columns[:1]
    run = engine.inspect_table(pl.DataFrame([column.to_polars() for column in columns]), probabilities=False)
    rows, winners = RowSets(problem), run.winner(problem.target)
    matches = (
        (at, rows.packed(run.held(at)), rows.packed(winners == at))
        for at, rule in enumerate(rules.rules)
        if at not in left_alone and conclusion_of(rule, problem.target)
    )
    return _with_figures(rules, problem, rows, matches)


def conclusion_of(rule: ast.Rule, attribute: str) -> ast.Conclusion | None:
    for conclusion in rule.conclusions:
        if not isinstance(conclusion, ast.Conclusion):
            continue
        if conclusion.attribute.name == attribute or fold(conclusion.attribute.name) == fold(attribute):
            return conclusion
    return None


def concluded_classes(rules: ast.RuleSet, problem: Problem) -> list[int]:
    """The position of the class that each rule gives the target, or -1."""
    known: dict[object, int | None] = {value: label for label, value in enumerate(problem.classes)}
    classes = []
    for rule in rules.rules:
        value = getattr(conclusion_of(rule, problem.target), "value", None)
        if value not in known:
            known[value] = problem.class_named(value.value) if isinstance(value, ast.Value) else None
        classes.append(-1 if (label := known[value]) is None else label)
    return classes


def strategy_of(rules: ast.RuleSet, attribute: str) -> ast.Strategy:
    chosen = {
        name: entry.strategy
        for entry in rules.declarations
        if isinstance(entry, ast.StrategyDeclaration)
        for name in [fold(named.name) for named in entry.attributes] or [""]
    }
    return chosen.get(fold(attribute), chosen.get("", ast.Strategy.ORDER))


def _first_matches(rules: ast.RuleSet, rows: RowSets) -> Iterator[Match]:
    left = rows.everything
    for at, rule in sorted(enumerate(rules.rules), key=lambda entry: entry[1].default):
        matched = rows.meeting(rule.condition)
        yield at, matched, matched & left
        left &= ~matched


def _with_figures(
    rules: ast.RuleSet, problem: Problem, rows: RowSets, matches: Iterable[Match]
) -> ast.RuleSet:
    """A default is counted on the rows that it decides. Under first match, an impure rule that decides
    fewer rows than it matches also says how many it decides, and how many of those rightly.
    """
    first_match = strategy_of(rules, problem.target) is ast.Strategy.ORDER
    total = rows.weight(rows.everything)
    classes = concluded_classes(rules, problem)
    of_class = lru_cache(maxsize=256)(lambda code: rows.packed(problem.y == code))
    renewed = list(rules.rules)
    for at, held, decided in matches:
        rule = renewed[at]
        matched = decided if rule.default else held
        if rule.default and not matched:
            figures: Figures = ()
        elif problem.numeric:
            figures = number_figures(rows.weight(matched), total)
        else:
            members = of_class(classes[at])
            right = matched & members
            weight = rows.weight(matched)
            figures = class_figures(weight, weight if right == matched else rows.weight(right), total)
            if first_match and decided != matched != right:
                counts = (rounded(rows.weight(decided)), rounded(rows.weight(decided & members)))
                figures += tuple(zip(DECIDED[rules.language], counts, strict=True))
        own = tuple(figure for figure in rule.figures if figure[0] not in _COUNTED)
        renewed[at] = replace(rule, figures=own + figures)
    return replace(rules, rules=tuple(renewed))


def _is_about_distance(declaration: ast.Declaration) -> bool:
    if isinstance(declaration, ast.StrategyDeclaration):
        return declaration.strategy is ast.Strategy.NEAREST
    return isinstance(declaration, ast.RangeDistance | ast.TableDistance)
