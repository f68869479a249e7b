"""A problem encoded for the split finder that ID3, C4.5 and PART share."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ruleengine.data.identifiers import is_identifier
from ruleengine.data.table import Column
from ruleengine.learn.problem import Problem
from ruleengine.learn.trees.paths import Choice, Span, Test
from ruleengine.learn.trees.split_kernels import (
    GAIN,
    RATIO,
    TOLERANCE,
    Codes,
    Floats,
    Inputs,
    score_attributes,
)
from ruleengine.threads import map_threads, thread_count

_CELLS_WORTH_THREADS = 400_000
# Interpreted steps of growing a tree: scoring reads every cell, and the other kernels only one column at a time.
_STEPS_PER_CELL, _STEPS_PER_ROW = 60, 80


class Subset(NamedTuple):
    """The rows at a node, the weight that each has there, and the weight of each class."""

    rows: Codes
    weights: Floats
    counts: Floats


class Splitter:
    """Scores splits as C4.5 does, or as ID3 does if `least` is 0.

    `least` is the weight that two branches must reach, and `widest` the most branches allowed.
    `trees` is roughly how many trees' work lies ahead, which decides whether to compile.
    """

    def __init__(self, problem: Problem, least: float, widest: int | None = None, trees: int = 1) -> None:
        columns, rows = problem.table.columns, problem.table.rows
        self.labels = problem.y.astype(np.uint32)
        self.class_count = len(problem.classes)
        self._weights = problem.weights_as_rows()
        total = float(self._weights.sum())
        self.steps = rows * len(columns) * _STEPS_PER_CELL * trees
        self.row_steps = rows * _STEPS_PER_ROW * trees
        self.score = score_attributes.sized(self.steps)
        # Fine enough to be exact on small tables; on large ones, a row is cut into a few pieces at most.
        grain = min(0.25, rows * len(columns) / 4e6) * total / rows

        codes = np.zeros((len(columns), rows), np.uint32)
        numeric = np.array([not column.nominal for column in columns])
        levels = [self._encode(column, line, widest) for column, line in zip(columns, codes, strict=True)]
        sizes = np.array([len(own) for own in levels], np.int64)
        averaged = numeric | (sizes < 0.3 * total - TOLERANCE)
        if not averaged[sizes > 1].any():
            averaged[:] = True
        whole = np.arange(min(int(total), 4 * rows) + 1.0)
        self.inputs = Inputs(
            codes=codes,
            sizes=sizes,
            numeric=numeric,
            scores=np.zeros((len(columns), 4)),
            averaged=averaged,
            levels=np.concatenate(levels),
            offsets=sizes.cumsum() - sizes,
            labels=self.labels,
            bits=whole * np.log2(np.maximum(whole, 1)),
            least=float(least),
            grain=grain,
        )

    @staticmethod
    def _encode(column: Column, codes: Codes, widest: int | None) -> Floats:
        """Fills in `codes`, and gives the cell that each code from 1 stands for."""
        if column.nominal:
            size = len(column.categories)
            if is_identifier(column) or (widest is not None and size > widest):
                return np.empty(0)
            codes[:] = column.values + 1
            return np.arange(float(size))
        levels, ranks = column.ranked
        codes[:] = ranks + 1
        return levels

    def test(self, attribute: int, cut: int, code: int, unknown: bool = False) -> Test:
        """The test of the branch that has this code."""
        if not cut:
            return Choice(frozenset((code - 1,)), unknown=unknown)
        threshold = self.inputs.levels.item(self.inputs.offsets.item(attribute) + cut - 1)
        return Span(high=threshold, unknown=unknown) if code == 1 else Span(low=threshold, unknown=unknown)

    def everything(self) -> Subset:
        counts = np.bincount(self.labels, self._weights, self.class_count).astype(float)
        return Subset(np.arange(len(self.labels), dtype=np.uint32), self._weights, counts)

    def is_large(self, subset: Subset) -> bool:
        return len(subset.rows) * len(self.inputs.codes) >= _CELLS_WORTH_THREADS

    def score_if_large(self, subset: Subset) -> bool:
        """Scores a large node on several threads, which a kernel cannot. Says whether it did."""
        if not self.is_large(subset):
            return False
        inputs = self.inputs
        by_attribute = ("codes", "sizes", "numeric", "scores")
        pieces = zip(
            *(np.array_split(getattr(inputs, name), thread_count()) for name in by_attribute), strict=True
        )
        shares = [inputs._replace(**dict(zip(by_attribute, piece, strict=True))) for piece in pieces]
        map_threads(lambda share: self.score(share, *subset), shares)
        return True

    def merits(self) -> list[tuple[int, float, float]]:
        """Each attribute with a valid split in the last search, its gain and its gain ratio."""
        return [
            (n, row[GAIN], row[RATIO]) for n, row in enumerate(self.inputs.scores.tolist()) if row[GAIN] >= 0
        ]
