"""A regression tree in the manner of M5, grown, pruned, smoothed and written as rules."""

from __future__ import annotations

import heapq
import math
from dataclasses import dataclass, field
from itertools import count

import numpy as np
from numpy.typing import NDArray

from ruleengine import progress
from ruleengine.language import ast
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind
from ruleengine.learn import steps
from ruleengine.learn.formulas import (
    Formula,
    Sample,
    check_magnitudes,
    fit_formula,
    least_squares,
    penalised,
    shortened,
)
from ruleengine.learn.gaps import is_optional
from ruleengine.learn.problem import Problem
from ruleengine.learn.trees.paths import Path, conditions_of, extended, writer
from ruleengine.learn.trees.regression_splits import Division, divisions
from ruleengine.learn.trees.shown_steps import where
from ruleengine.learn.trees.split_kernels import Integers

# A node with less than this share of the weight stays a leaf, which keeps the rules few enough to read.
_FINEST = 1 / 500
# A split that gains too little may still lead to one that gains enough.
_PATIENCE = 2
# At most, the parent's formula counts as this many rows at a leaf.
_SMOOTHING = 15.0


@dataclass(eq=False)
class _Node:
    """`decided` marks the rows that the rules will decide: those with no gap in a needed input tested on the way."""

    rows: Integers
    decided: NDArray[np.bool_]
    depth: int
    formula: Formula
    loss: float
    parameters: float
    idle_splits: int = 0
    division: Division | None = None
    children: list[_Node] = field(default_factory=list)


def model_tree_rules(
    problem: Problem, least: float, most_terms: int, most_rules: int | None, deepest: int | None
) -> list[ast.Rule]:
    has_room = most_rules != 1 or not any(map(is_optional, problem.table.columns))
    tree = _ModelTree(problem, least, most_terms * has_room, deepest)
    tree.grow(most_rules or math.inf)
    tree.prune()
    return tree.rules()


class _ModelTree:
    def __init__(self, problem: Problem, least: float, most_terms: int, deepest: int | None) -> None:
        self._problem, self._least, self._most_terms, self._deepest = problem, least, most_terms, deepest
        columns = problem.table.columns
        check_magnitudes(problem)
        self._quantities = [
            n for n, column in enumerate(columns) if column.kind in (Kind.NUMBER, Kind.INTEGER)
        ]
        self._optional = {term for term, n in enumerate(self._quantities) if is_optional(columns[n])}
        self._undecided = [column.missing & (not is_optional(column)) for column in columns]
        self._weights = problem.weights_as_rows()
        self._total = float(self._weights.sum())
        self._root = self._node(np.arange(problem.table.rows), np.ones(problem.table.rows, bool), 0)

    def _sample(self, rows: Integers) -> Sample:
        inputs = np.empty((len(self._quantities), len(rows)))
        for line, column in zip(inputs, self._quantities, strict=True):
            self._problem.table.columns[column].values.take(rows, out=line, mode="clip")
        return Sample(inputs, self._problem.y[rows], self._weights[rows])

    def _node(self, rows: Integers, decided: NDArray[np.bool_], depth: int) -> _Node:
        # A formula may need a test of its own, for missing inputs.
        has_room = depth != self._deepest or not self._optional
        formula, loss = fit_formula(self._sample(rows), self._most_terms * has_room)
        return _Node(rows, decided, depth, formula, loss, len(formula.terms) + 1)

    def _rule_count(self, node: _Node) -> int:
        return 1 if self._optional.isdisjoint(node.formula.terms) else 2

    def grow(self, most_rules: float) -> None:
        """Splits first where most is gained, for as long as the rules fit."""
        rules, turn = self._rule_count(self._root), count()
        splits: list[tuple[float, int, _Node, Division, list[_Node]]] = []
        fresh = [self._root]
        with progress.task(msg("Growing the tree")) as advance:
            while fresh or splits:
                for node in fresh:
                    if found := self._best_split(node):
                        heapq.heappush(splits, (found[0], next(turn), node, *found[1:]))
                fresh = []
                if splits:
                    _, _, node, division, children = heapq.heappop(splits)
                    added = sum(map(self._rule_count, children)) - self._rule_count(node)
                    if rules + added <= most_rules:
                        node.division, node.children, fresh = division, children, children
                        rules += added
                advance(1)

    def _best_split(self, node: _Node) -> tuple[float, Division, list[_Node]] | None:
        """The change in penalised error, the division and its two sides."""
        if node.depth == self._deepest or node.idle_splits == _PATIENCE or len(node.rows) < 2:
            return None
        sample = self._sample(node.rows)
        if (
            sample.weights.sum() < max(2 * self._least, _FINEST * self._total)
            or node.loss <= sample.least_loss()
        ):
            return None
        residuals = sample.targets - node.formula.predict(sample.inputs) if self._most_terms else None
        columns = self._problem.table.columns
        as_leaf = penalised(node.loss, sample, node.parameters)
        options = []
        for division in divisions(columns, node.rows, sample.weights, sample.targets, residuals, self._least):
            decided = node.decided & ~self._undecided[division.attribute][node.rows]
            sides = (division.first, ~division.first)
            if not all(decided[side].any() for side in sides):
                continue
            children = [self._node(node.rows[side], decided[side], node.depth + 1) for side in sides]
            loss, parameters = _joined(division, children)
            change = penalised(loss, sample, parameters) - as_leaf
            for child in children:
                child.idle_splits = 0 if change < 0 else node.idle_splits + 1
            options.append((change, division, children))
        return min(options, key=lambda option: option[0], default=None)

    def prune(self) -> None:
        nodes = [self._root]
        for node in nodes:
            nodes += node.children
        for node in reversed(nodes):
            if node.division is not None:
                sample = self._sample(node.rows)
                loss, parameters = _joined(node.division, node.children)
                if penalised(loss, sample, parameters) < penalised(node.loss, sample, node.parameters):
                    node.loss, node.parameters = loss, parameters
                else:
                    node.division, node.children = None, []

    def rules(self) -> list[ast.Rule]:
        write = writer(self._problem.conditions)
        rules = []
        waiting: list[tuple[_Node, Formula | None, Path]] = [(self._root, None, {})]
        while waiting:
            node, parent, path = waiting.pop()
            formula = self._smoothed(node, parent)
            if node.division is None:
                rules += self._leaf_rules(formula, path, node)
                continue
            if steps.wanted():
                self._tell(node, write(node.division.attribute, node.division.tests[0]), path)
            for child, test in zip(node.children[::-1], node.division.tests[::-1], strict=True):
                waiting.append((child, formula, extended(path, node.division.attribute, test, write)))
        return rules

    def _tell(self, node: _Node, test: ast.Condition, path: Path) -> None:
        sample = self._sample(node.rows)
        losses = (sample.loss(node.formula.predict(sample.inputs)), node.loss)
        alone, split = (math.sqrt(loss / sample.weights.sum()) for loss in losses)
        steps.tell(
            (*where(path), f": {len(node.rows)} rows, RMSE {alone:.4g} as a leaf"),
            ("  split on ", test, f": RMSE {split * (split > 1e-9 * alone):.4g} as a tree"),
            ("",),
        )

    def _smoothed(self, node: _Node, parent: Formula | None) -> Formula:
        """The node's terms, fitted to targets that lean toward the parent's, less so if it gained much."""
        if parent is None:
            return node.formula
        sample = self._sample(node.rows)
        expected = parent.predict(sample.inputs)
        own, inherited = sample.loss(node.formula.predict(sample.inputs)), sample.loss(expected)
        if own <= sample.least_loss():
            return node.formula
        pull = _SMOOTHING * own / max(own, inherited)
        targets = sample.targets + (expected - sample.targets) * pull / (pull + sample.weights.sum())
        return least_squares(sample._replace(targets=targets), node.formula.terms)

    def _leaf_rules(self, formula: Formula, path: Path, node: _Node) -> list[ast.Rule]:
        """The formula's rule, after one that gives a number to the rows that lack an optional input of it."""
        problem, tests, sample = self._problem, conditions_of(path), self._sample(node.rows)
        names = [problem.table.columns[column].name for column in self._quantities]
        unsure = {
            term
            for term in self._optional
            if (column := self._quantities[term]) not in path or path[column][0].unknown
        }
        while True:
            short = shortened(formula, sample)
            lacking = sorted(unsure.intersection(short.terms))
            if not lacking or np.isnan(sample.inputs[lacking][:, node.decided]).any():
                break
            # No row here shows what such a gap means.
            formula = least_squares(sample, [term for term in formula.terms if term not in lacking])
        rules = [problem.rule(tests, short.within(names, problem.y))]
        if lacking:
            gaps = ast.any_of(*(problem.conditions.missing(self._quantities[term]) for term in lacking))
            mean = Formula((), (), short.otherwise, short.otherwise)
            # A test for a missing value makes the path's test on that attribute needless.
            implied = self._quantities[lacking[0]] if len(lacking) == 1 else None
            others = [test for column, (_, test) in path.items() if column != implied]
            rules.insert(0, problem.rule([*others, gaps], mean.within(names, problem.y)))
        return rules


def _joined(division: Division, children: list[_Node]) -> tuple[float, float]:
    return sum(child.loss for child in children), division.parameters + sum(
        child.parameters for child in children
    )
