"""The leaves of scikit-learn's two kinds of tree, with tests that part the rows exactly as it does."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ruleengine.language import ast
from ruleengine.learn.trees.paths import Choice, Path, Span, Test, Writer, conditions_of, extended

# A leaf's conditions, and its place among the tree's nodes.
Leaf = tuple[list[ast.Condition], int]
# An input, and each child with its test.
_Fork = tuple[int, Sequence[tuple[int, Test]]]


def tree_leaves(nodes: Any, write: Writer, takes_gaps: bool) -> Iterator[Leaf]:
    """The leaves of an estimator's `tree_`."""
    lefts, rights, inputs = (
        nodes.children_left.tolist(),
        nodes.children_right.tolist(),
        nodes.feature.tolist(),
    )
    cuts, gaps_left = _cuts_after_rounding(nodes.threshold), nodes.missing_go_to_left.astype(bool).tolist()

    def fork(node: int) -> _Fork | None:
        if lefts[node] < 0:
            return None
        below = Span(high=cuts[node], unknown=takes_gaps and gaps_left[node])
        above = Span(low=cuts[node], unknown=takes_gaps and not gaps_left[node])
        return inputs[node], ((lefts[node], below), (rights[node], above))

    return _leaves(fork, write)


def histogram_leaves(
    tree: Any, write: Writer, inputs: Sequence[int], values: Sequence[int]
) -> Iterator[Leaf]:
    """The leaves of a tree of histogram boosting. Its features are these `inputs`, with so many `values`."""

    def fork(place: int) -> _Fork | None:
        node = tree.nodes[place]
        if node["is_leaf"]:
            return None
        column, gaps_left = inputs[node["feature_idx"]], bool(node["missing_go_to_left"])
        tests: tuple[Test, Test]
        if node["is_categorical"]:
            # A value that it has not seen goes where a gap goes.
            bits = tree.raw_left_cat_bitsets[node["bitset_idx"]].tolist()
            others = frozenset(n for n in range(values[column]) if bits[n // 32] >> n % 32 & 1 != gaps_left)
            tests = Choice(others, gaps_left, gaps_left), Choice(others, not gaps_left, not gaps_left)
        else:
            cut = _cut_as_read(float(node["num_threshold"]))
            tests = Span(high=cut, unknown=gaps_left), Span(low=cut, unknown=not gaps_left)
        return column, tuple(zip((int(node["left"]), int(node["right"])), tests, strict=True))

    return _leaves(fork, write)


def _leaves(fork: Callable[[int], _Fork | None], write: Writer) -> Iterator[Leaf]:
    waiting: list[tuple[int, Path]] = [(0, {})]
    while waiting:
        node, path = waiting.pop()
        if (found := fork(node)) is None:
            yield conditions_of(path), node
            continue
        column, children = found
        waiting += [
            (child, extended(path, column, test, write))
            for child, test in reversed(children)
            if not _is_past_infinity(test, path.get(column))
        ]


def _is_past_infinity(test: Test, earlier: tuple[Test, ast.Condition] | None) -> bool:
    """Older scikit-learn grows branches for the numbers above infinity, which no input reaches."""
    left = earlier[0] & test if earlier else test  # type: ignore[operator]
    return isinstance(left, Span) and left.low == math.inf and not left.unknown


def _cuts_after_rounding(thresholds: Any) -> list[float]:
    """The largest inputs that pass each threshold once the tree has rounded them to float32."""
    nearest = thresholds.astype(np.float32)
    passing = np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-math.inf)), nearest)
    middle = (passing.astype(np.float64) + np.nextafter(passing, np.float32(math.inf))) / 2
    cuts: list[float] = np.where(
        middle.astype(np.float32) == passing, middle, np.nextafter(middle, -math.inf)
    ).tolist()
    return cuts


def _cut_as_read(threshold: float) -> float:
    """A threshold that is a float32 must let that value pass, though the engine reads it as a short decimal."""
    with np.errstate(over="ignore"):
        single = np.float32(threshold)
    return max(threshold, float(str(single))) if float(single) == threshold else threshold
