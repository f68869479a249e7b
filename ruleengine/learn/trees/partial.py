"""PART: each rule is the heaviest leaf of a tree that is grown only as far as it needs."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from ruleengine import progress
from ruleengine.jit import kernel
from ruleengine.language import ast
from ruleengine.language.messages import msg
from ruleengine.learn import steps
from ruleengine.learn.gaps import is_optional
from ruleengine.learn.problem import Problem
from ruleengine.learn.trees.dividing import Split, branch_rows, divide
from ruleengine.learn.trees.paths import Path, conditions_of, extended, writer
from ruleengine.learn.trees.pruning import SLACK, deviations, leaf_estimate
from ruleengine.learn.trees.recurring import Memory, memory_for, score_recurring
from ruleengine.learn.trees.split_kernels import (
    TOLERANCE,
    Codes,
    Floats,
    Inputs,
    Integers,
    choose_attribute,
    majority,
    score_attributes,
    weight_and_errors,
    worth_splitting,
)
from ruleengine.learn.trees.splitter import Splitter, Subset

# A tree for each rule takes time that grows faster than the rows. Once the trees have held this many cells, a small
# branch of the tree is covered whole before the next tree is grown.
_MOST_CELLS = 500_000_000
_SMALL_SHARE = 0.1
_MANY_ROWS = 500
# A row that passes a test by a gap might have failed it, so it keeps some weight for later rules.
_GAP_SHARE = 0.7
# After so many rules in one scope, their mean size tells whether to remember its nodes.
_RULES_TO_JUDGE = 16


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
    steps: tuple[Step, ...]


class _Recall:
    """Starts a memory of nodes once a scope's rules prove to be small, and anew when half its rows are gone."""

    def __init__(self, splitter: Splitter) -> None:
        self._splitter = splitter
        self._scope: tuple[Step, ...] = ()
        self._memory: Memory | None = None
        # The rules since the memory was last judged, and the rows whose weight they changed.
        self._rules = self.touched = 0

    def memory(self, scope: tuple[Step, ...], left: Subset) -> Memory | None:
        if scope is not self._scope:
            self._scope, self._memory, self._rules, self.touched = scope, None, 0, 0
        if self._rules == _RULES_TO_JUDGE:
            if self._memory is None or 2 * len(left.rows) < self._memory.columns.order.shape[1]:
                rows_per_rule = self.touched / self._rules
                self._memory = memory_for(self._splitter.inputs, left.rows, len(left.counts), rows_per_rule)
            self._rules = self.touched = 0
        self._rules += 1
        return self._memory


def part_rules(
    splitter: Splitter, problem: Problem, confidence: float, most_rules: int | None, deepest: int | None
) -> list[ast.Rule]:
    write = writer(problem.conditions)
    everything = splitter.everything()
    # The rows that are left, within each branch that is being covered on its own.
    scopes: list[tuple[tuple[Step, ...], Subset]] = [((), everything)]
    rules: list[ast.Rule] = []
    best_leaf = _best_leaf.light(
        splitter.row_steps,
        score_attributes=splitter.score,
        score_recurring=lambda *arguments: score_recurring.compiled(*arguments),
    )
    portion_of = _portion.light(splitter.row_steps / 6)
    limit, recall = (confidence, deviations(confidence)), _Recall(splitter)
    cells_scored = 0
    optional = list(map(is_optional, problem.table.columns))
    one_row = float(everything.weights.mean())
    with progress.task(msg("Learning rules"), float(everything.counts.sum())) as advance:
        while scopes:
            prefix, left = scopes.pop()
            depth = 0 if len(rules) + 1 == most_rules else min(deepest or 2**62, 2**62) - len(prefix)
            memory = recall.memory(prefix, left)
            scored = memory is None and splitter.score_if_large(left)
            counts, upwards, rows_scored = best_leaf(splitter.inputs, memory, *left, depth, scored, *limit)
            leaf = Leaf(float(counts.sum()), counts, tuple(map(Step._make, reversed(upwards))))
            cells_scored += rows_scored * len(problem.table.columns)
            hurried = cells_scored > _MOST_CELLS and most_rules is None
            branch = _small_branch(leaf, left, one_row) if hurried else ()
            if not branch and any(optional[step.attribute] for step in leaf.steps):
                leaf = _with_gaps_settled(leaf, left, splitter, optional)
            if leaf.steps:
                tests = np.array([step[:3] for step in branch or leaf.steps], np.int64)
                shares = np.array([step.share for step in branch or leaf.steps])
                if not branch and leaf.total < one_row:
                    # Small fractions of heavy rows could make rules without end, so such a leaf takes its rows whole.
                    shares = np.ceil(shares)
                portion = partial(portion_of, splitter.inputs.codes, splitter.labels, tests, shares, *left)
                rest, touched = portion(False)
                scopes.append((prefix, Subset(*rest)))
                recall.touched += touched
            if branch:
                scopes.append((prefix + branch, Subset(*portion(True)[0])))
                continue
            path: Path = {}
            for place, step in enumerate(prefix + leaf.steps):
                takes_gaps = place >= len(prefix) and optional[step.attribute] and bool(step.share)
                path = extended(path, step.attribute, splitter.test(*step[:3], takes_gaps), write)
            rules.append(problem.rule(conditions_of(path), majority(leaf.counts.tolist())))
            if steps.wanted():
                right = steps.fraction(leaf.counts.max(), leaf.total)
                steps.tell(
                    (f"Best leaf of {steps.count(left.counts.sum())} rows: ", rules[-1], f" ({right})")
                )
            advance(leaf.total)
    return rules


def _with_gaps_settled(leaf: Leaf, left: Subset, splitter: Splitter, optional: list[bool]) -> Leaf:
    """The leaf as its rule will run: a gap in an optional attribute passes its tests, or fails them.

    It passes if the rule is then right about more of those rows than later rules are likely to be.
    """
    rows, weights, codes = left.rows, left.weights, splitter.inputs.codes
    for step in leaf.steps:
        cells = codes[step.attribute].take(rows)
        passing = (cells == 0) | ((cells > step.cut) == (step.code == 2) if step.cut else cells == step.code)
        rows, weights = rows[passing], weights[passing]
    labels, outcome = splitter.labels.take(rows), majority(leaf.counts.tolist())
    later = (leaf.counts[outcome] / leaf.total + left.counts.max() / left.counts.sum()) / 2
    worth = weights * ((labels == outcome) - later)
    gaps = {
        step.attribute: codes[step.attribute].take(rows) == 0
        for step in leaf.steps
        if optional[step.attribute]
    }
    covered = np.ones(len(rows), bool)
    while harmful := [
        (harm, attribute)
        for attribute, gap in gaps.items()
        if (harm := -worth[covered & gap].sum()) > 0
        and weights[covered & ~gap].sum() >= splitter.inputs.least
    ]:
        covered &= ~gaps[max(harmful)[1]]
    settled = tuple(
        step._replace(share=_GAP_SHARE * gaps[step.attribute][covered].any())
        if step.attribute in gaps
        else step
        for step in leaf.steps
    )
    counts = np.bincount(labels[covered], weights[covered], len(leaf.counts)).astype(float)
    return Leaf(float(counts.sum()), counts, settled)


def _small_branch(leaf: Leaf, left: Subset, one_row: float) -> tuple[Step, ...]:
    """The steps to the first node above the leaf that holds a small share of many rows, if there is one."""
    if len(left.rows) >= _MANY_ROWS:
        small = _SMALL_SHARE * float(left.counts.sum())
        for depth, step in enumerate(leaf.steps[:-1], 1):
            if one_row <= step.total <= small:
                return leaf.steps[:depth]
    return ()


@kernel
def _best_leaf(
    inputs: Inputs,
    memory: Memory | None,
    rows: Codes,
    weights: Floats,
    counts: Floats,
    deepest: int,
    scored: bool,
    confidence: float,
    z: float,
) -> tuple[Floats, list[tuple[int, int, int, float, float]], int]:
    """The leaf's classes, the fields of the steps from it up to the root, and the rows scored on the way.

    With `scored`, the inputs hold the root's scores already.
    """
    # The nodes that are being expanded: their split, their classes, and the weight of each branch's best leaf.
    forks: list[tuple[Split, Floats, Floats]] = []
    branches: list[int] = []
    upwards: list[tuple[int, int, int, float, float]] = []
    rows_scored = 0
    while True:
        attribute = -1
        if len(forks) < deepest and worth_splitting(counts, inputs.least):
            if memory is not None and len(rows) >= memory.fewest_rows:
                score_recurring(inputs, memory, rows, weights, counts)
            elif len(forks) > 0 or not scored:
                score_attributes(inputs, rows, weights, counts)
            attribute, rows_scored = choose_attribute(inputs), rows_scored + len(rows)
        if attribute >= 0:
            split = divide(inputs, attribute, rows, weights, len(counts))
            forks.append((split, counts, np.full(len(split.codes), -1.0)))
            branch = _next_branch(split, forks[-1][2], inputs.least)
        else:
            branch = -1
        # A fork ends when its branches run out, or when one of them stays a subtree.
        while branch < 0:
            if len(forks) == 0:
                return counts, upwards, rows_scored
            split, own_counts, reached = forks[-1]
            ended = branches.pop()
            reached[ended] = weight_and_errors(counts)[0]
            branch = -1 if len(upwards) > 0 else _next_branch(split, reached, inputs.least)
            if branch >= 0:
                break
            forks.pop()
            as_tree = SLACK
            for other in range(len(reached)):
                as_tree += leaf_estimate(split.counts[other], confidence, z)
            if len(upwards) == 0 and leaf_estimate(own_counts, confidence, z) <= as_tree:
                counts = own_counts
                continue
            best = majority(reached)
            if best != ended:
                upwards.clear()
                counts = split.counts[best]
            upwards.append(
                (split.attribute, split.cut, split.codes[best], split.shares[best], split.totals[best])
            )
        branches.append(branch)
        split = forks[-1][0]
        rows, weights = branch_rows(inputs, split, branch)
        counts = split.counts[branch]


@kernel
def _next_branch(split: Split, reached: Floats, least: float) -> int:
    """The branch of least entropy that is heavy enough to expand and has not been; -1 for none."""
    chosen, lowest = -1, 2**62
    for branch in range(len(reached)):
        entropy = int(split.entropies[branch] / TOLERANCE + 0.5)
        if reached[branch] < 0 and split.totals[branch] >= least - TOLERANCE and entropy < lowest:
            chosen, lowest = branch, entropy
    return chosen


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
) -> tuple[tuple[Codes, Floats, Floats], int]:
    """What some tests match of each row, or what they leave; and the number of rows that they match at all.

    A row that lacks a value is matched in part.
    """
    # The positions that pass the tests so far. The loop that thins them has no branch to mispredict.
    passing, count = np.empty(len(rows) + 1, np.uint32), len(rows)
    for position in range(count):
        passing[position] = position
    for test in range(len(tests)):
        column, cut, wanted = codes[tests[test, 0]], tests[test, 1], tests[test, 2]
        low, high = (wanted, wanted) if cut == 0 else (1, cut) if wanted == 1 else (cut + 1, 2**32)
        tried, count = count, 0
        for place in range(tried):
            code = column[rows[passing[place]]]
            passing[np.uint32(count)] = passing[place]
            count += 1 if (code == 0) | ((low <= code) & (code <= high)) else 0
    passing[count] = len(rows)
    kept_rows, kept_weights = np.empty(len(rows), np.uint32), np.empty(len(rows))
    kept_counts = np.zeros(len(counts))
    filled = passed = touched = 0
    for position in range(len(rows)):
        matched = 0.0
        if passing[np.uint32(passed)] == position:
            matched, passed = 1.0, passed + 1
            for test in range(len(tests)):
                matched *= shares[test] if codes[tests[test, 0], rows[position]] == 0 else 1.0
            touched += 1 if matched > 0.0 else 0
        kept = matched if matching else 1.0 - matched
        if kept > TOLERANCE:
            row, weight = rows[position], weights[position] * kept
            kept_rows[np.uint32(filled)], kept_weights[np.uint32(filled)] = row, weight
            kept_counts[labels[row]] += weight
            filled += 1
    return (kept_rows[:filled], kept_weights[:filled], kept_counts), touched
