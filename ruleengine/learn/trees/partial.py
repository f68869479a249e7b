"""PART: each rule is the heaviest leaf of a tree that is grown only as far as it needs."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from ruleengine import progress
from ruleengine.jit import kernel
from ruleengine.language import ast
from ruleengine.learn import steps
from ruleengine.learn.problem import Problem
from ruleengine.learn.trees.paths import Path, conditions_of, extended, writer
from ruleengine.learn.trees.pruning import SLACK, deviations, pessimistic_errors
from ruleengine.learn.trees.split_kernels import TOLERANCE, Codes, Floats, Integers
from ruleengine.learn.trees.splitter import Split, Splitter, Subset
from ruleengine.learn.trees.tree import majority

# A tree for each rule takes time that grows with the square of the rows. After this much work, a small
# branch of the tree is covered whole before the next tree is grown.
_MOST_CELLS = 500_000_000
_SMALL_SHARE = 0.1
_MANY_ROWS = 500


class Step(NamedTuple):
    """A branch on the way to a leaf, its share of the rows that lack the value, and its weight."""

    attribute: int
    cut: int
    code: int
    share: float
    total: float


class Leaf(NamedTuple):
    total: float
    counts: Floats
    steps: tuple[Step, ...] = ()


@dataclass
class _Fork:
    """A node that is being expanded. `order` holds its branches that wait, the next one last."""

    as_leaf: Leaf
    errors: float
    split: Split
    order: list[int]
    expanded: dict[int, Leaf] = field(default_factory=dict)

    def heaviest(self) -> Leaf:
        if len(self.expanded) == 1:
            (index,) = self.expanded
        else:
            branches = sorted(self.expanded)
            index = branches[majority([self.expanded[branch].total for branch in branches])]
        split, leaf = self.split, self.expanded[index]
        step = Step(split.attribute, split.cut, split.codes[index], split.shares[index], split.totals[index])
        return Leaf(leaf.total, leaf.counts, (step, *leaf.steps))


def part_rules(
    splitter: Splitter, problem: Problem, confidence: float, most_rules: int | None, deepest: int | None
) -> list[ast.Rule]:
    write = writer(problem.conditions)
    everything = splitter.everything()
    # The rows that are left, within each branch that is being covered on its own.
    scopes: list[tuple[tuple[Step, ...], Subset]] = [((), everything)]
    rules: list[ast.Rule] = []
    one_row = float(everything.weights.mean())
    with progress.task("Learning rules", float(everything.counts.sum())) as advance:
        while scopes:
            prefix, left = scopes.pop()
            depth = 0 if len(rules) + 1 == most_rules else None if deepest is None else deepest - len(prefix)
            leaf = _best_leaf(splitter, left, confidence, depth)
            hurried = splitter.cells_scored > _MOST_CELLS and most_rules is None
            branch = _small_branch(leaf, left, one_row) if hurried else ()
            if leaf.steps:
                tests = np.array([step[:3] for step in branch or leaf.steps], np.int64)
                shares = np.array([step.share for step in branch or leaf.steps])
                if not branch and leaf.total < one_row:
                    # Slivers of heavy rows could make rules without end, so such a leaf takes its rows whole.
                    shares = np.ceil(shares)
                divide = partial(
                    _portion.sized(splitter.steps), splitter.codes, splitter.labels, tests, shares, *left
                )
                scopes.append((prefix, Subset(*divide(False))))
            if branch:
                scopes.append((prefix + branch, Subset(*divide(True))))
                continue
            path: Path = {}
            for step in prefix + leaf.steps:
                path = extended(path, step.attribute, splitter.test(*step[:3]), write)
            rules.append(problem.rule(conditions_of(path), majority(leaf.counts.tolist())))
            if steps.wanted():
                right = steps.fraction(leaf.counts.max(), leaf.total)
                steps.tell(
                    (f"Best leaf of {steps.count(left.counts.sum())} rows: ", rules[-1], f" ({right})")
                )
            advance(leaf.total)
    return rules


def _small_branch(leaf: Leaf, left: Subset, one_row: float) -> tuple[Step, ...]:
    """The steps to the first node above the leaf that holds a small share of many rows, if there is one."""
    if len(left.rows) >= _MANY_ROWS:
        small = _SMALL_SHARE * float(left.counts.sum())
        for depth, step in enumerate(leaf.steps[:-1], 1):
            if one_row <= step.total <= small:
                return leaf.steps[:depth]
    return ()


def _best_leaf(splitter: Splitter, subset: Subset, confidence: float, deepest: int | None) -> Leaf:
    limit = (confidence, deviations(confidence))
    counts = subset.counts.tolist()
    total, errors = sum(counts), sum(counts) - max(counts)
    forks: list[_Fork] = []
    while True:
        found = Leaf(total, subset.counts)
        may_split = len(forks) != deepest and splitter.worth_splitting(total, errors)
        if split := splitter.best_split(subset) if may_split else None:
            forks.append(_Fork(found, errors, split, _by_falling_entropy(split, splitter.least)))
        else:
            # A fork ends when its branches run out, or when one of them stays a subtree.
            while forks:
                fork = forks[-1]
                fork.expanded[fork.order.pop()] = found
                if fork.order and not found.steps:
                    break
                forks.pop()
                found = (
                    fork.as_leaf if not found.steps and _is_better_as_leaf(fork, limit) else fork.heaviest()
                )
            else:
                return found
        split, index = forks[-1].split, forks[-1].order[-1]
        subset, total, errors = splitter.branch(split, index), split.totals[index], split.errors[index]


def _by_falling_entropy(split: Split, least: float) -> list[int]:
    """The branches that are heavy enough to expand."""
    heavy = [index for index, total in enumerate(split.totals) if total >= least - TOLERANCE]
    return sorted(heavy, key=lambda index: int(split.entropies[index] / TOLERANCE + 0.5))[::-1]


def _is_better_as_leaf(fork: _Fork, limit: tuple[float, float]) -> bool:
    branches = zip(fork.split.totals, fork.split.errors, strict=True)
    as_tree = sum(pessimistic_errors(total, errors, *limit) for total, errors in branches)
    return pessimistic_errors(fork.as_leaf.total, fork.errors, *limit) <= as_tree + SLACK


@kernel
def _portion(
    codes: Codes,
    labels: Codes,
    tests: Integers,
    shares: Floats,
    rows: Codes,
    weights: Floats,
    counts: Floats,
    matching: bool,
) -> tuple[Codes, Floats, Floats]:
    """What some tests match of each row, or what they leave. A row that lacks a value is matched in part."""
    kept_rows, kept_weights = np.empty(len(rows), np.uint32), np.empty(len(rows))
    kept_counts = np.zeros(len(counts))
    filled = 0
    for position in range(len(rows)):
        matched = 1.0
        for test in range(len(tests)):
            attribute, cut, wanted = tests[test, 0], tests[test, 1], tests[test, 2]
            code = codes[attribute, rows[position]]
            if code == 0:
                matched *= shares[test]
            elif (code if cut == 0 else 1 if code <= cut else 2) != wanted:
                matched = 0.0
                break
        kept = matched if matching else 1.0 - matched
        if kept > TOLERANCE:
            kept_rows[filled], kept_weights[filled] = rows[position], weights[position] * kept
            kept_counts[labels[rows[position]]] += kept_weights[filled]
            filled += 1
    return kept_rows[:filled], kept_weights[:filled], kept_counts
