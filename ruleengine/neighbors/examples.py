"""Labelled rows, as every nearest-neighbour method takes them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ruleengine.data.cells import cell_text
from ruleengine.data.table import Table
from ruleengine.distance.statistics import BAND_NAMES, bands
from ruleengine.distance.terms import Floats, Integers
from ruleengine.learn.problem import Problem, pose_table


@dataclass(frozen=True)
class Examples:
    """`rows` are positions in the caller's table, which may also hold rows with no target."""

    problem: Problem
    rows: Integers

    @property
    def table(self) -> Table:
        return self.problem.table

    @cached_property
    def labels(self) -> Integers:
        """Each row's class; all 0 for a numeric target."""
        return (
            np.zeros(self.table.rows, np.int64) if self.problem.numeric else self.problem.y.astype(np.int64)
        )

    @cached_property
    def amounts(self) -> Floats:
        """Each row's number; all 0 for classes."""
        return np.array(self.problem.y, np.float64) if self.problem.numeric else np.zeros(self.table.rows)

    @cached_property
    def classes(self) -> Integers:
        """The classes that VDM and attribute weights go by, which are bands of a numeric target."""
        return bands(self.amounts) if self.problem.numeric else self.labels

    @property
    def class_names(self) -> tuple[object, ...]:
        return (
            BAND_NAMES
            if self.problem.numeric
            else tuple(cell_text(label.value) for label in self.problem.classes)
        )

    def take(self, positions: Integers) -> Examples:
        return Examples(self.problem.take(positions), self.rows[positions])

    def with_table(self, table: Table) -> Examples:
        return replace(self, problem=replace(self.problem, table=table))


def examples_of(table: Table, target: str, numeric: bool | None = False) -> Examples:
    """A table that holds its own target."""
    return Examples(pose_table(table, target, numeric), np.flatnonzero(~table.column(target).missing))
