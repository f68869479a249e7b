"""A rule for each leaf of a classification tree."""

from __future__ import annotations

import numpy as np

from ruleengine.language import ast
from ruleengine.language.values import Kind
from ruleengine.learn.problem import Problem
from ruleengine.learn.trees.paths import Choice, Path, Span, Test, conditions_of, extended, writer
from ruleengine.learn.trees.split_kernels import TOLERANCE
from ruleengine.learn.trees.splitter import Splitter
from ruleengine.learn.trees.tree import ATTRIBUTE, CUT, HEAVIEST, Tree


def branch_test(splitter: Splitter, attribute: int, cut: int, code: int, unknown: bool = False) -> Test:
    if not cut:
        return Choice(frozenset((code - 1,)), unknown=unknown)
    threshold = splitter.cell(attribute, cut)
    return Span(high=threshold, unknown=unknown) if code == 1 else Span(low=threshold, unknown=unknown)


def leaf_rules(tree: Tree, splitter: Splitter, problem: Problem) -> list[ast.Rule]:
    """Rules of which exactly one matches any row: missing and unseen values take the heaviest branch."""
    write = writer(problem.conditions)
    tests, codes, totals = tree.tests.tolist(), tree.codes.tolist(), tree.totals.tolist()
    majorities = np.argmax(tree.counts >= tree.counts.max(axis=1, keepdims=True) - TOLERANCE, axis=1).tolist()
    rules = []
    waiting: list[tuple[int, int, Path]] = [(0, 0, {})]
    while waiting:
        node, parent, path = waiting.pop()
        children = tree.children(node)
        if not children:
            rules.append(problem.rule(conditions_of(path), majorities[node if totals[node] else parent]))
        attribute, cut, heaviest = tests[node][ATTRIBUTE], tests[node][CUT], tests[node][HEAVIEST]
        for child in reversed(children):
            test = branch_test(splitter, attribute, cut, codes[child], unknown=child == heaviest)
            if child == heaviest and problem.table.columns[attribute].kind is Kind.TEXT:
                others = frozenset(codes[sibling] - 1 for sibling in children if sibling != child)
                test = Choice(others, negated=True, unknown=True)
            waiting.append((child, node, extended(path, attribute, test, write)))
    return rules
