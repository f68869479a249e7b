"""Labelled rows on the plane of two numeric attributes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from ruleengine.data.table import Column, Table
from ruleengine.distance.statistics import extent, identifiers
from ruleengine.distance.terms import Floats, Integers
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, from_days
from ruleengine.neighbors.examples import Examples
from ruleengine.neighbors.relevance import mutual_information
from ruleengine.plot.look import colour, label, new_axes

_MOST_CLASSES_NAMED = 26
_MOST_VECTOR_POINTS = 3000


@dataclass(frozen=True)
class Plane:
    examples: Examples
    across: Column
    up: Column

    @property
    def shown(self) -> Integers:
        """The rows that have both attributes."""
        return np.flatnonzero(~self.across.missing & ~self.up.missing)

    @property
    def limits(self) -> tuple[tuple[float, float], tuple[float, float]]:
        return _padded(self.across), _padded(self.up)

    def flat(self) -> Examples:
        """The shown rows, with no other attribute."""
        return self.examples.with_table(Table((self.across, self.up), self.examples.table.rows)).take(
            self.shown
        )

    def grid(self, cells: int) -> Table:
        """The centres of a grid's cells, line by line from the bottom."""
        steps = (np.arange(cells) + 0.5) / cells
        across, up = np.meshgrid(*(low + (high - low) * steps for low, high in self.limits))
        return Table(
            (replace(self.across, values=across.ravel()), replace(self.up, values=up.ravel())), cells**2
        )

    def axes(self, title: str, extra: Sequence[tuple[Line2D, str]] = ()) -> tuple[Figure, Axes]:
        figure, axes = new_axes(title, 8, 5.5)
        axes.set(
            xlabel=label(self.across.name),
            ylabel=label(self.up.name),
            xlim=self.limits[0],
            ylim=self.limits[1],
        )
        for axis, column in ((axes.xaxis, self.across), (axes.yaxis, self.up)):
            if column.kind is Kind.DATE:
                axis.set_major_formatter(FuncFormatter(lambda days, _: from_days(days).isoformat()))
        names = self.examples.class_names[:_MOST_CLASSES_NAMED]
        entries = [*((marker(colour(code)), label(name, 24)) for code, name in enumerate(names)), *extra]
        title = label(self.examples.problem.target, 24)
        figure.legend(
            *zip(*entries, strict=True), title=title, loc="outside right upper", ncols=1 + len(entries) // 20
        )
        return figure, axes

    def scatter(self, axes: Axes, rows: Integers, *, faint: bool = False) -> None:
        shades = self.shades()[self.examples.labels[rows]].tolist()
        size = float(np.clip(8000 / max(1, len(self.shown)), 6, 36))
        style: dict[str, Any] = {"edgecolors": "white", "linewidths": 0.5, "s": size, "zorder": 3}
        if faint:
            style = {"marker": "x", "alpha": 0.45, "linewidths": 0.9, "s": size * 0.6, "zorder": 2}
        points: tuple[Floats, Floats] = self.across.values[rows], self.up.values[rows]
        axes.scatter(*points, c=shades or None, rasterized=len(rows) > _MOST_VECTOR_POINTS, **style)

    def shades(self) -> Any:
        return np.array([colour(code) for code in range(len(self.examples.class_names))])


def marker(shade: str, shape: str = "o") -> Line2D:
    return Line2D([], [], color=shade, marker=shape, linestyle="")


def plane_of(examples: Examples, x: str | None = None, y: str | None = None) -> Plane:
    """An axis that is not named gets the numeric attribute that says most about the class."""
    table = examples.table
    named = [None if name is None else table.column(name) for name in (x, y)]
    for column in filter(None, named):
        if column.nominal:
            raise RuleError(
                msg("{column} is not a number or a date, so it cannot be an axis", column=column.name)
            )
    if named[0] is not None and named[0] is named[1]:
        raise RuleError(msg("both axes are {x}", x=x), hint=msg("choose two attributes"))
    taken = identifiers(table) | {column.name for column in named if column}
    spare = [c for c in table.columns if not c.nominal and not c.missing.all() and c.name not in taken]
    wanted = sum(column is None for column in named)
    if len(spare) < wanted:
        raise RuleError(msg("this picture needs two attributes that are numbers or dates"))
    scores = mutual_information(Table(tuple(spare), table.rows), examples.classes) if wanted else np.zeros(0)
    best = (spare[place] for place in sorted(np.argsort(-scores, kind="stable")[:wanted]))
    across, up = (column or next(best) for column in named)
    plane = Plane(examples, across, up)
    if not len(plane.shown):
        raise RuleError(msg("no row has both {across} and {up}", across=across.name, up=up.name))
    return plane


def _padded(column: Column) -> tuple[float, float]:
    low, high = extent(column)
    margin = (high - low) * 0.06 or max(1.0, abs(low) * 0.06)
    return low - margin, high + margin
