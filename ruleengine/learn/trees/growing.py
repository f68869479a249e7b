"""Grows a classification tree: its large nodes one by one, and the subtrees under them side by side."""

from __future__ import annotations

import numpy as np

from ruleengine import progress
from ruleengine.jit import kernel
from ruleengine.language.messages import msg
from ruleengine.learn import steps
from ruleengine.learn.trees.dividing import branch_rows, divide
from ruleengine.learn.trees.shown_steps import SplitReport
from ruleengine.learn.trees.split_kernels import (
    Codes,
    Floats,
    Inputs,
    Integers,
    choose_attribute,
    doubled,
    majority,
    score_attributes,
    worth_splitting,
)
from ruleengine.learn.trees.splitter import Splitter, Subset
from ruleengine.learn.trees.tree import FIRST, HEAVIEST, Tree
from ruleengine.threads import map_threads


def grow(splitter: Splitter, deepest: int | None, report: SplitReport) -> Tree:
    root = splitter.everything()
    grow_levels = _grow_levels.light(splitter.row_steps, score_attributes=splitter.score)

    def subtree(inputs: Inputs, subset: Subset, levels: int, scored: bool) -> Tree:
        fields, counts, rows, weights = grow_levels(inputs, *subset, levels, scored)
        tests, spans, (codes, parents) = fields[:, :5].copy(), fields[:, 5:7].copy(), fields[:, 7:].T.copy()
        return Tree(tests, codes, parents, counts.sum(axis=1), counts, spans, rows, weights)

    def whole_subtree(job: tuple[int, Subset, int]) -> tuple[int, Tree]:
        node, subset, levels = job
        part = subtree(splitter.inputs._replace(scores=splitter.inputs.scores.copy()), subset, levels, False)
        advance(part.totals[0])
        return node, part

    parts: list[tuple[int, Tree]] = []
    waiting, small, nodes = [(0, root, min(deepest or 2**62, 2**62))], [], 1
    with progress.task(msg("Growing the tree"), float(root.counts.sum())) as advance:
        while waiting:
            node, subset, levels = waiting.pop()
            if not (steps.wanted() or splitter.is_large(subset)):
                small.append((node, subset, levels))
                continue
            part = subtree(splitter.inputs, subset, min(levels, 1), splitter.score_if_large(subset))
            if children := part.children(0):
                report.tell_split(node, part, nodes)
                # The heaviest branch goes last, so that few large sets of rows wait at any time.
                for child in sorted(children, key=part.totals.__getitem__, reverse=True):
                    own = slice(*part.spans[child])
                    branch = Subset(part.rows[own].copy(), part.weights[own].copy(), part.counts[child])
                    waiting.append((nodes + child - 1, branch, levels - 1))
                nodes += len(children)
                part = part._replace(rows=np.empty(0, np.uint32), weights=np.empty(0))
            else:
                advance(part.totals[0])
            parts.append((node, part))
        parts += map_threads(whole_subtree, small)
    return parts[0][1] if len(parts) == 1 else _grafted(parts)


def _grafted(parts: list[tuple[int, Tree]]) -> Tree:
    """One tree, from subtrees that each take the place of a node of an earlier one."""
    nodes = rows = 0
    for top, part in parts:
        part.tests[:, [FIRST, HEAVIEST]] += nodes
        part.parents[:] = np.where(part.parents, part.parents + nodes, top)
        part.spans[:] += rows
        nodes, rows = nodes + len(part.tests) - 1, rows + len(part.rows)
    *by_node, by_row, weights = zip(*(part for _, part in parts), strict=True)
    joined = (np.concatenate([arrays[0][:1], *(array[1:] for array in arrays)]) for arrays in by_node)
    tree = Tree._make([*joined, np.concatenate(by_row), np.concatenate(weights)])
    for top, part in parts:
        tree.tests[top], tree.spans[top] = part.tests[0], part.spans[0]
    return tree


@kernel
def _grow_levels(
    inputs: Inputs, rows: Codes, weights: Floats, counts: Floats, levels: int, scored: bool
) -> tuple[Integers, Floats, Codes, Floats]:
    """Each node's test, span, code and parent; each node's classes; and the leaves' rows and weights.

    With `scored`, the inputs hold the root's scores already.
    """
    # Each node's code, parent and classes; then its test and its span.
    found, settled = [(0, 0, counts)], [(0, 0, 0, 0, 0, 0, 0)]
    leaf_rows, leaf_weights = np.empty(len(rows), np.uint32), np.empty(len(rows))
    filled = 0
    waiting = [(0, levels, rows, weights)]
    while len(waiting) > 0:
        node, left, rows, weights = waiting.pop()
        attribute, counts = -1, found[node][2]
        if left > 0 and worth_splitting(counts, inputs.least):
            if node > 0 or not scored:
                score_attributes(inputs, rows, weights, counts)
            attribute = choose_attribute(inputs)
        if attribute < 0:
            while filled + len(rows) > len(leaf_rows):
                leaf_rows, leaf_weights = doubled(leaf_rows), doubled(leaf_weights)
            settled[node] = (0, 0, 0, 0, 0, filled, filled + len(rows))
            for position in range(len(rows)):
                leaf_rows[filled], leaf_weights[filled] = rows[position], weights[position]
                filled += 1
            continue
        split = divide(inputs, attribute, rows, weights, len(counts))
        first, branches, heaviest = len(found), len(split.codes), majority(split.totals)
        settled[node] = (attribute, split.cut, first, branches, first + heaviest, 0, 0)
        for branch in range(branches):
            found.append((split.codes[branch], node, split.counts[branch]))
            settled.append(settled[0])
            # The heaviest branch waits longest.
            turn = (heaviest + branch) % branches
            rows, weights = branch_rows(inputs, split, turn)
            waiting.append((first + turn, left - 1, rows, weights))
    fields, all_counts = np.empty((len(found), 9), np.int64), np.empty((len(found), len(counts)))
    for node in range(len(found)):
        fields[node, 7], fields[node, 8], counts = found[node]
        for field in range(7):
            fields[node, field] = settled[node][field]
        for label in range(len(counts)):
            all_counts[node, label] = counts[label]
    return fields, all_counts, leaf_rows[:filled], leaf_weights[:filled]
