"""A rule for each leaf of a classification tree."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ruleengine.language import ast
from ruleengine.language.values import Kind
from ruleengine.learn.figures import class_figures
from ruleengine.learn.problem import Problem
from ruleengine.learn.trees.paths import Choice, Path, conditions_of, extended, writer
from ruleengine.learn.trees.routing import Router
from ruleengine.learn.trees.split_kernels import TOLERANCE
from ruleengine.learn.trees.splitter import Splitter
from ruleengine.learn.trees.tree import ATTRIBUTE, CUT, HEAVIEST, Tree


def leaf_rules(tree: Tree, splitter: Splitter, problem: Problem, counted: bool) -> list[ast.Rule]:
    """Rules of which exactly one matches any row: missing and unseen values take the heaviest branch.

    `counted` adds their figures, in one pass over the rows where a recount would take one for each rule.
    """
    write = writer(problem.conditions)
    tests, codes, totals = tree.tests.tolist(), tree.codes.tolist(), tree.totals.tolist()
    outcomes = np.argmax(tree.counts >= tree.counts.max(axis=1, keepdims=True) - TOLERANCE, axis=1).tolist()
    rules, leaves = [], []
    waiting: list[tuple[int, int, Path]] = [(0, 0, {})]
    while waiting:
        node, parent, path = waiting.pop()
        children = tree.children(node)
        if not children:
            outcomes[node] = outcomes[node if totals[node] else parent]
            rules.append(problem.rule(conditions_of(path), outcomes[node]))
            leaves.append(node)
        attribute, cut, heaviest = tests[node][ATTRIBUTE], tests[node][CUT], tests[node][HEAVIEST]
        for child in reversed(children):
            test = splitter.test(attribute, cut, codes[child], unknown=child == heaviest)
            if child == heaviest and problem.table.columns[attribute].kind is Kind.TEXT:
                others = frozenset(codes[sibling] - 1 for sibling in children if sibling != child)
                test = Choice(others, negated=True, unknown=True)
            waiting.append((child, node, extended(path, attribute, test, write)))
    if not counted:
        return rules
    every_row = np.arange(len(splitter.labels), dtype=np.uint32)
    reached, rows, weights = Router(tree, splitter, math.inf).arrivals(0, every_row, problem.weights)
    is_right = problem.y[rows] == np.array(outcomes)[reached]
    matched, right = (
        np.bincount(reached, part, len(tests))[leaves].tolist() for part in (weights, weights * is_right)
    )
    total = float(weights.sum())
    return [
        replace(rule, figures=class_figures(met, correct, total))
        for rule, met, correct in zip(rules, matched, right, strict=True)
    ]
