"""C4.5rules: a tree's paths, each cut down to the tests that matter, then the rules worth their length."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleengine import progress
from ruleengine.jit import kernel
from ruleengine.language import ast
from ruleengine.language.messages import msg
from ruleengine.learn import steps
from ruleengine.learn.problem import Problem
from ruleengine.learn.trees.paths import Path, conditions_of, extended, writer
from ruleengine.learn.trees.pruning import deviations, pessimistic_errors
from ruleengine.learn.trees.rule_subsets import shortest_subset
from ruleengine.learn.trees.shown_steps import entropy
from ruleengine.learn.trees.split_kernels import TOLERANCE, Codes, Floats, majority
from ruleengine.learn.trees.splitter import Splitter
from ruleengine.learn.trees.tree import ATTRIBUTE, CUT, Tree

# Each leaf costs a pass over the table, and the rules of light leaves are seldom kept.
MOST_LEAVES = 2000

# An attribute, a cut and a branch's code, as in the tree.
Branch = tuple[int, int, int]
Bits = NDArray[np.uint64]


class Candidate(NamedTuple):
    """A rule, its pessimistic error rate, and the rows that it matches."""

    branches: tuple[Branch, ...]
    label: int
    rate: float
    rows: Codes


def simplified_rules(
    tree: Tree, splitter: Splitter, problem: Problem, confidence: float, most_rules: int | None, seed: int
) -> list[ast.Rule]:
    everything = splitter.everything()
    weights, counts = everything.weights, everything.counts
    candidates = _candidates(tree, splitter, confidence)
    test_bits = _test_bits(splitter)
    random = np.random.default_rng(seed)
    groups = []
    for label in range(splitter.class_count):
        useless = 1 - (counts[label] + 1) / (counts.sum() + 2)
        own = [rule for rule in candidates if rule.label == label and rule.rate < useless]
        if own:
            bits = np.array([_rule_bits(rule, test_bits) for rule in own])
            kept = shortest_subset(
                [rule.rows for rule in own], bits, splitter.labels == label, weights, random
            )
            groups.append(sorted((own[index] for index in kept), key=lambda rule: rule.rate))
    ordered = _in_order([group for group in groups if group], splitter.labels, weights)
    steps.tell((f"Rules: {len(candidates)} after dropping tests, {len(ordered)} worth their length",))
    if most_rules is not None:
        ordered = _most_useful(ordered, most_rules - 1, splitter.labels, weights)

    write = writer(problem.conditions)
    rules = []
    unmatched = weights.copy()
    for rule in ordered:
        path: Path = {}
        for branch in rule.branches:
            path = extended(path, branch[0], splitter.test(*branch), write)
        rules.append(problem.rule(conditions_of(path), rule.label))
        unmatched[rule.rows] = 0.0
    left = np.bincount(splitter.labels, unmatched, splitter.class_count)
    default = majority(np.where(left >= left.max() - TOLERANCE, counts, -1.0).tolist())
    return [*rules, problem.rule((), default)]


def _candidates(tree: Tree, splitter: Splitter, confidence: float) -> list[Candidate]:
    weights = splitter.everything().weights
    passing = _passing_rows(splitter)
    generalise = _generalise.sized(splitter.steps)
    leaves = _paths(tree)
    found: dict[tuple[frozenset[Branch], int], Candidate] = {}
    with progress.task(msg("Simplifying rules"), len(leaves)) as advance:
        for leaf, branches in leaves:
            label = majority(tree.counts[leaf].tolist())
            masks = np.array([passing(branch) for branch in branches])
            kept, rate, rows = generalise(
                masks, splitter.labels, label, weights, confidence, deviations(confidence)
            )
            branches = tuple(branch for branch, keep in zip(branches, kept, strict=True) if keep)
            if branches:
                found.setdefault((frozenset(branches), label), Candidate(branches, label, rate, rows.copy()))
            advance(1)
    return list(found.values())


def _paths(tree: Tree) -> list[tuple[int, tuple[Branch, ...]]]:
    """The heaviest leaves below the root, from left to right, each with its branches."""
    nodes, parents = tree.nodes(), tree.parents.tolist()
    leaves = [node for node in nodes[1:] if not tree.children(node) and tree.totals[node] >= 1 - TOLERANCE]
    paths = []
    for leaf in sorted(leaves, key=lambda leaf: -tree.totals[leaf])[:MOST_LEAVES]:
        node, branches = leaf, []
        while node:
            code, node = tree.codes.item(node), parents[node]
            branches.append((tree.tests.item(node, ATTRIBUTE), tree.tests.item(node, CUT), code))
        paths.append((leaf, tuple(reversed(branches))))
    return sorted(paths, key=lambda path: path[1])


def _passing_rows(splitter: Splitter) -> Callable[[Branch], Bits]:
    padding = np.zeros(-len(splitter.labels) % 64, bool)

    @lru_cache(maxsize=512)
    def passing(branch: Branch) -> Bits:
        attribute, cut, code = branch
        codes = splitter.inputs.codes[attribute]
        passes = codes == code if not cut else codes > cut if code == 2 else (codes <= cut) & (codes > 0)
        return np.packbits(np.concatenate((passes, padding)), bitorder="little").view("<u8")

    return passing


@kernel
def _generalise(
    masks: Bits, labels: Codes, label: int, weights: Floats, confidence: float, z: float
) -> tuple[NDArray[np.bool_], float, Codes]:
    """Drops tests while the rule is no worse for it. Gives the tests kept, its error rate and its rows."""
    tests = len(masks)
    kept = np.ones(tests, np.bool_)
    matched = np.empty(len(labels), np.uint32)
    # Whole and wrong weight: of the rows that only each test keeps out, and last of the rows matched.
    tally = np.empty((tests + 1, 2))
    one, rate, filled = np.uint64(1), 1.0, 0
    for _ in range(tests):
        tally[:] = 0.0
        filled = 0
        for word in range(masks.shape[1]):
            none_failed = near = ~np.uint64(0)
            for test in range(tests):
                if kept[test]:
                    near = none_failed | (near & masks[test, word])
                    none_failed &= masks[test, word]
            for test in range(tests + 1 if near else 0):
                if test < tests and not kept[test]:
                    continue
                rows = none_failed if test == tests else near & ~masks[test, word]
                while rows:
                    rest = rows & (rows - one)
                    row = word * 64 + math.frexp(float(rows ^ rest))[1] - 1
                    rows = rest
                    if row < len(labels):
                        tally[test, 0] += weights[row]
                        tally[test, 1] += weights[row] if labels[row] != label else 0.0
                        if test == tests:
                            matched[filled] = row
                            filled += 1
        total, errors = tally[tests, 0], tally[tests, 1]
        rate = pessimistic_errors(total, errors, confidence, z) / total if total else 1.0
        weakest, lowest, no_worse = 0, math.inf, False
        for test in range(tests):
            if kept[test]:
                wider, wrong = total + tally[test, 0], errors + tally[test, 1]
                without = pessimistic_errors(wider, wrong, confidence, z) / wider if wider else 1.0
                no_worse |= without <= rate + 1e-12 or wrong * total <= errors * wider + 1e-12
                if without <= lowest + 1e-12:
                    weakest, lowest = test, without
        if not no_worse:
            break
        kept[weakest] = False
    return kept, rate, matched[:filled]


def _test_bits(splitter: Splitter) -> Floats:
    """The bits that a test on each attribute costs."""
    weights = splitter.everything().weights
    bits = np.zeros(len(splitter.inputs.codes))
    for attribute, codes in enumerate(splitter.inputs.codes):
        if codes.any():
            shares = np.bincount(codes, weights)[1:].astype(float)
            bits[attribute] = (
                1 + math.log2(len(shares)) / 2 if splitter.inputs.numeric[attribute] else entropy(shares)
            )
    return bits + entropy(bits)


def _rule_bits(rule: Candidate, test_bits: Floats) -> float:
    tests = len(rule.branches)
    ordering = math.lgamma(tests + 1) / math.log(2)
    return float(sum(test_bits[branch[0]] for branch in rule.branches)) + math.log2(tests) - ordering


def _in_order(groups: list[list[Candidate]], labels: Codes, weights: Floats) -> list[Candidate]:
    """Next comes the class whose rules take the least weight of other classes from the rows left."""
    matched = [np.unique(np.concatenate([rule.rows for rule in group])) for group in groups]
    wrong = [rows[labels[rows] != group[0].label] for rows, group in zip(matched, groups, strict=True)]
    unmatched = weights.copy()
    waiting, ordered = list(range(len(groups))), []
    while waiting:
        chosen = waiting.pop(majority([-float(unmatched[wrong[index]].sum()) for index in waiting]))
        ordered += groups[chosen]
        unmatched[matched[chosen]] = 0.0
    return ordered


def _most_useful(rules: list[Candidate], most: int, labels: Codes, weights: Floats) -> list[Candidate]:
    """The `most` rules that, taken one by one, get the most new rows right; they keep their order."""
    if len(rules) <= most:
        return rules
    unmatched = weights.copy()
    signs = [np.where(labels[rule.rows] == rule.label, 1, -1).astype(np.int8) for rule in rules]
    waiting, kept = list(range(len(rules))), []
    for _ in range(most):
        kept.append(waiting.pop(majority([float(unmatched[rules[n].rows] @ signs[n]) for n in waiting])))
        unmatched[rules[kept[-1]].rows] = 0.0
    return [rules[index] for index in sorted(kept)]
