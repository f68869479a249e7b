"""A rule for each leaf of a classification tree."""

from __future__ import annotations

import math

import numpy as np

from ruleengine.language import ast
from ruleengine.language.values import Kind
from ruleengine.learn.declarations import is_complete
from ruleengine.learn.figures import class_figures
from ruleengine.learn.problem import Problem
from ruleengine.learn.trees.paths import Choice, Path, conditions_of, extended, writer
from ruleengine.learn.trees.routing import send_down
from ruleengine.learn.trees.split_kernels import TOLERANCE, Integers
from ruleengine.learn.trees.splitter import Splitter
from ruleengine.learn.trees.tree import Tree


def leaf_rules(tree: Tree, splitter: Splitter, problem: Problem, counted: bool) -> list[ast.Rule]:
    """Rules of which exactly one matches any row: missing and unseen values take the heaviest branch.

    `counted` adds their figures, in one pass over the rows where a recount would take one for each rule.
    """
    write = writer(problem.conditions)
    tests, codes, outcomes = tree.tests.tolist(), tree.codes.tolist(), _outcomes(tree)
    tallies = _tallies(tree, splitter, problem, outcomes) if counted else None
    total = float(problem.weights.sum())
    is_open = [column.kind is Kind.TEXT and not is_complete(column) for column in problem.table.columns]
    rules = []
    waiting: list[tuple[int, Path]] = [(0, {})]
    while waiting:
        node, path = waiting.pop()
        attribute, cut, first, branches, heaviest = tests[node]
        if not branches:
            figures = class_figures(*tallies[node], total) if tallies else ()
            rules.append(problem.rule(conditions_of(path), outcomes.item(node), figures))
        for child in reversed(range(first, first + branches)):
            test = splitter.test(attribute, cut, codes[child], unknown=child == heaviest)
            if child == heaviest and is_open[attribute]:
                others = frozenset(
                    code - 1 for code in codes[first : first + branches] if code != codes[child]
                )
                test = Choice(others, negated=True, unknown=True)
            waiting.append((child, extended(path, attribute, test, write)))
    return rules


def _outcomes(tree: Tree) -> Integers:
    """Each node's heaviest class, or its parent's if no row reached it."""
    outcomes = np.argmax(tree.counts >= tree.counts.max(axis=1, keepdims=True) - TOLERANCE, axis=1)
    return np.asarray(outcomes[np.where(tree.totals > 0, np.arange(len(outcomes)), tree.parents)])


def _tallies(tree: Tree, splitter: Splitter, problem: Problem, outcomes: Integers) -> list[list[float]]:
    """For each node that is a leaf, the weight that its rule matches and the weight that it gets right."""
    every_row = np.arange(len(splitter.labels), dtype=np.uint32)
    reached, rows, weights = send_down.light(splitter.row_steps / 4)(
        tree, splitter.inputs.codes, math.inf, np.zeros(len(every_row)), 0, every_row, problem.weights
    )
    parts = (weights, weights * (problem.y[rows] == outcomes[reached]))
    tallies: list[list[float]] = np.transpose(
        [np.bincount(reached, part, len(outcomes)) for part in parts]
    ).tolist()
    return tallies
