"""PART: each rule is the heaviest leaf of a tree that is grown only as far as it needs."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ruleengine import progress
from ruleengine.jit import kernel
from ruleengine.language import ast
from ruleengine.learn.problem import Problem
from ruleengine.learn.trees.leaves import branch_test
from ruleengine.learn.trees.paths import Path, conditions_of, extended, writer
from ruleengine.learn.trees.pruning import SLACK, deviations, pessimistic_errors
from ruleengine.learn.trees.split_kernels import TOLERANCE, Codes, Floats, Integers
from ruleengine.learn.trees.splitter import Split, Splitter, Subset
from ruleengine.learn.trees.tree import majority


class Step(NamedTuple):
    """A branch on the way to a leaf, and its share of the rows that lack the value."""

    attribute: int
    cut: int
    code: int
    share: float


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
        branches = sorted(self.expanded)
        index = branches[majority([self.expanded[branch].total for branch in branches])]
        split, leaf = self.split, self.expanded[index]
        step = Step(split.attribute, split.cut, split.codes[index], split.shares[index])
        return Leaf(leaf.total, leaf.counts, (step, *leaf.steps))


def part_rules(
    splitter: Splitter, problem: Problem, confidence: float, most_rules: int | None, deepest: int | None
) -> list[ast.Rule]:
    write = writer(problem.conditions)
    left = splitter.everything()
    rules: list[ast.Rule] = []
    with progress.task("Learning rules", float(left.counts.sum())) as advance:
        while True:
            is_last = len(rules) + 1 == most_rules
            leaf = _best_leaf(splitter, left, confidence, 0 if is_last else deepest)
            path: Path = {}
            for attribute, cut, code, _ in leaf.steps:
                path = extended(path, attribute, branch_test(splitter, attribute, cut, code), write)
            rules.append(problem.rule(conditions_of(path), majority(leaf.counts.tolist())))
            advance(leaf.total)
            if not leaf.steps:
                return rules
            tests = np.array([step[:3] for step in leaf.steps], np.int64)
            shares = np.array([step.share for step in leaf.steps])
            unmatched = _unmatched.sized(splitter.steps)(
                splitter.codes, tests, shares, left.rows, left.weights
            )
            left = splitter.subset(*unmatched)


def _best_leaf(splitter: Splitter, subset: Subset, confidence: float, deepest: int | None) -> Leaf:
    limit = (confidence, deviations(confidence))
    total = float(subset.counts.sum())
    errors = total - float(subset.counts.max())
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
    bits = (split.counts * np.log2(split.counts + 1e-300)).sum(axis=1).tolist()
    entropy = {
        index: round(np.log2(split.totals[index]).item() - bits[index] / split.totals[index], 6)
        for index in heavy
    }
    return sorted(heavy, key=entropy.__getitem__)[::-1]


def _is_better_as_leaf(fork: _Fork, limit: tuple[float, float]) -> bool:
    branches = zip(fork.split.totals, fork.split.errors, strict=True)
    as_tree = sum(pessimistic_errors(total, errors, *limit) for total, errors in branches)
    return pessimistic_errors(fork.as_leaf.total, fork.errors, *limit) <= as_tree + SLACK


@kernel
def _unmatched(
    codes: Codes, tests: Integers, shares: Floats, rows: Codes, weights: Floats
) -> tuple[Codes, Floats]:
    """What a rule leaves of each row. A row that lacks a tested value is matched in part."""
    left_rows, left_weights = np.empty(len(rows), np.uint32), np.empty(len(rows))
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
        if matched < 1.0 - TOLERANCE:
            left_rows[filled], left_weights[filled] = rows[position], weights[position] * (1.0 - matched)
            filled += 1
    return left_rows[:filled], left_weights[:filled]
