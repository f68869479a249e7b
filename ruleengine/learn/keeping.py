"""An author's rules, which stay and win while a learner learns the rest around them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from os import PathLike

import numpy as np

from ruleengine.api import load
from ruleengine.engine.engine import Engine
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.learn.declarations import for_attribute
from ruleengine.learn.figures import concluded_classes, recounted, strategy_of
from ruleengine.learn.problem import Problem
from ruleengine.plan.model import Step

# Under these the order of rules is fixed by the file alone, so learned rules can be put after it.
_RANKED = (ast.Strategy.ORDER, ast.Strategy.UNIQUE, ast.Strategy.SPECIFICITY, ast.Strategy.CONFIDENCE)


class Kept:
    """`rest` marks the training rows that the author's rules leave to others.

    `caught` is the weight of each class that they get right.
    """

    def __init__(self, rules: ast.RuleSet | str | PathLike[str], problem: Problem) -> None:
        if not isinstance(rules, ast.RuleSet | str | PathLike):
            raise RuleError(
                msg("keep takes a ruleset or the path of one, not {name}", name=type(rules).__name__)
            )
        self._rules = rules if isinstance(rules, ast.RuleSet) else load(rules)
        self._problem, engine = problem, Engine(self._rules)
        self._plan, target = engine.plan, engine.plan.find(problem.target)
        step = next((step for step in self._plan.steps if target in step.attributes), None)
        if step is None:
            concluded = ", ".join(attribute.name for attribute in self._plan.concluded[:12])
            raise RuleError(
                msg("no rule to keep concludes {target}", target=problem.target),
                hint=msg("they conclude {concluded}", concluded=concluded or msg("nothing")),
            )
        if not isinstance(step, Step) or step.strategy not in _RANKED or step.updates or step.attribute.read:
            raise RuleError(
                msg(
                    "the rules to keep must each decide {target} alone, and none may read it",
                    target=problem.target,
                ),
                hint=msg("write them as a list in which the first that holds wins"),
            )
        self._step = step
        run = engine.inspect_table(problem.table.to_polars(), held=False, probabilities=False)
        winners = run.winner(problem.target)
        decided = np.isin(winners, [branch.rule for branch in step.ordinary])
        self.rest = ~decided & ~run.undecided(problem.target)
        if not self.rest.any():
            raise RuleError(msg("the rules to keep leave no row to learn from"))
        classes = np.append(concluded_classes(self._rules, problem), -1)
        for branch in step.ordinary if problem.classes else ():
            if classes[branch.rule] < 0:
                raise problem.no_such_class(getattr(branch.conclusion.value, "value", "that is worked out"))
        right = decided & (classes[winners] == problem.y)
        found = np.bincount(classes[winners[right]], problem.weights[right], len(problem.classes))
        self.caught = found.astype(np.float64)

    def before(self, learned: ast.RuleSet) -> ast.RuleSet:
        """The author's rules, less their default for the target, and then the learned ones."""
        strategy = strategy_of(learned, self._problem.target)
        own = tuple(self._ranked(by_order=strategy is ast.Strategy.ORDER))
        if self._problem.numeric:
            # `refit` tells the author's rules from learned ones by their having no coverage.
            own = tuple(
                replace(rule, figures=tuple(f for f in rule.figures if f[0] != "coverage")) for rule in own
            )
        declarations = sorted(self._declarations(learned), key=lambda entry: entry.place is not None)
        joined = ast.RuleSet((*own, *learned.rules), tuple(declarations), learned.language)
        return recounted(joined, self._problem, left_alone=range(len(own)))

    def _ranked(self, by_order: bool) -> Iterator[ast.Rule]:
        """Where file order does not make them win, in their own order, priorities do."""
        ordinary = self._step.ordinary
        priorities = {branch.rule: branch.priority for branch in ordinary}
        in_order = self._step.strategy in _RANKED[:2] and min(priorities.values(), default=0) >= 0
        if not (by_order and in_order):
            runs = groupby(
                reversed(ordinary),
                lambda branch: branch.value,
            )
            priorities = {branch.rule: rank for rank, (_, run) in enumerate(runs, 1) for branch in run}
        conclusions = {branch.rule: branch.conclusion for branch in self._step.branches}
        for at, rule in enumerate(self._rules.rules):
            others = tuple(each for each in rule.conclusions if each is not conclusions.get(at))
            if at not in conclusions or priorities.get(at) == rule.priority:
                yield rule
                continue
            # A rule's other conclusions keep the rank that they had.
            if not rule.default:
                yield replace(rule, conclusions=(conclusions[at],), priority=priorities[at])
            if others:
                yield replace(rule, conclusions=others, name=rule.name if rule.default else None)

    def _declarations(self, learned: ast.RuleSet) -> Iterator[ast.Declaration]:
        """Each side's declarations hold only for its own attributes. Where both declare one, the author's win."""
        plan, target = self._plan, self._step.attribute
        declared = set()
        for entry in self._rules.declarations:
            if isinstance(entry, ast.StrategyDeclaration):
                concluded = (
                    step for step in plan.steps if step is not self._step and step.strategy is entry.strategy
                )
                named = [plan.find(each.name) for each in entry.attributes]
                own = [each for step in concluded for each in step.attributes if each in named or not named]
                yield from [
                    replace(entry, attributes=tuple(ast.Attribute(each.name) for each in own))
                ] * bool(own)
            elif isinstance(entry, ast.RoleDeclaration) and not entry.attributes:
                own = [each for each in plan.attributes if entry.role in each.roles and each is not target]
                yield from [
                    replace(entry, attributes=tuple(ast.Attribute(each.name) for each in own))
                ] * bool(own)
            elif not isinstance(entry, ast.AttributeDeclaration):
                yield entry
            elif plan.find(entry.attribute.name) is not target:
                declared.add(plan.find(entry.attribute.name))
                yield entry
        for entry in for_attribute(learned.declarations, self._problem.target):
            if isinstance(entry, ast.RoleDeclaration) and entry.role is ast.Role.OPTIONAL:
                # A missing value that one of the author's rules needs must leave the row undecided.
                unread = tuple(each for each in entry.attributes if not plan.find(each.name))
                yield from [replace(entry, attributes=unread)] * bool(unread)
            elif not isinstance(entry, ast.AttributeDeclaration) or not (
                known := plan.find(entry.attribute.name)
            ):
                yield entry
            elif known not in declared:
                listed = {value.value for value in entry.values}
                lacks_some = any(word not in listed for word in known.vocabulary)
                yield replace(entry, open=entry.open or (bool(listed) and lacks_some))
