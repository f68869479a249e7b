"""Pictures of nearest-neighbour models, reductions and RISE's rules."""

from __future__ import annotations

from collections import defaultdict
from datetime import date

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ruleengine.data.cells import cell_text
from ruleengine.data.table import Column
from ruleengine.distance import Distance
from ruleengine.distance.terms import Integers
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import fold, to_days
from ruleengine.neighbors.model import Choices, Model, fit_model
from ruleengine.neighbors.reduction import Reduction
from ruleengine.plot.look import INK, MUTED, colour, label, new_axes, picture, tint
from ruleengine.plot.plane import Plane, marker

_GRID = 700
_MIRRORED: dict[str, ast.Comparator] = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


@picture
def plot_voronoi(plane: Plane, distance: Distance) -> Figure:
    """The cell of each row, measured on the plane's two attributes alone."""
    model = fit_model(plane.flat(), Choices([distance], [1]))
    owners = model.index.nearest(model.space.points(plane.grid(_GRID)), 1).rows[:, 0]
    figure, axes = plane.axes(f"Voronoi cells by {distance.metric}")
    _paint(axes, plane, model.examples.labels[owners], owners)
    return figure


@picture
def plot_regions(plane: Plane, choices: Choices) -> Figure:
    """What k-NN, fitted on the plane's two attributes alone, predicts at each point."""
    model = fit_model(plane.flat(), choices)
    winners = model.winners(plane.grid(_GRID))
    figure, axes = plane.axes(f"Decision regions of {model.count}-NN by {model.distance.metric}")
    _paint(axes, plane, winners, winners)
    return figure


def _paint(axes: Axes, plane: Plane, classes: Integers, regions: Integers) -> None:
    pixels = to_rgba_array([tint(shade, 0.25) for shade in plane.shades()])[classes.reshape(_GRID, _GRID)]
    cells = regions.reshape(_GRID, _GRID)
    borders = (np.diff(cells, axis=0, prepend=cells[:1]) != 0) | (
        np.diff(cells, axis=1, prepend=cells[:, :1]) != 0
    )
    pixels[borders] = to_rgba(MUTED)
    axes.imshow(pixels, origin="lower", extent=(*plane.limits[0], *plane.limits[1]), aspect="auto")
    plane.scatter(axes, plane.shown)


@picture
def plot_reduction(plane: Plane, reduction: Reduction, algorithm: str) -> Figure:
    """The rows that a reduction, made on all attributes, kept and dropped."""
    title = f"{algorithm.upper()} keeps {len(reduction.kept)} of {plane.examples.table.rows} rows"
    figure, axes = plane.axes(title, [(marker(INK), "kept"), (marker(MUTED, "x"), "dropped")])
    kept = np.isin(plane.shown, reduction.kept)
    plane.scatter(axes, plane.shown[~kept], faint=True)
    plane.scatter(axes, plane.shown[kept])
    return figure


@picture
def plot_boxes(plane: Plane, rules: ast.RuleSet) -> Figure:
    """Each rule's bounds on the plane's attributes. Its other tests are not drawn."""
    target = fold(plane.examples.problem.target)
    codes = {fold(str(name)): code for code, name in enumerate(plane.examples.class_names)}
    corners, shades = [], []
    for rule in rules.rules:
        for conclusion in rule.conclusions:
            code = codes.get(fold(cell_text(getattr(conclusion.value, "value", None))))
            if rule.condition is not None and fold(conclusion.attribute.name) == target and code is not None:
                left, right = _bounds(rule.condition, plane.across, plane.limits[0])
                bottom, top = _bounds(rule.condition, plane.up, plane.limits[1])
                corners.append([(left, bottom), (right, bottom), (right, top), (left, top)])
                shades.append(colour(code))
    if not corners:
        raise RuleError(
            msg(
                "no rule with a condition concludes a class of {target}", target=plane.examples.problem.target
            )
        )
    figure, axes = plane.axes(f"{len(corners)} rule{'s' * (len(corners) != 1)} as boxes")
    fill = float(np.clip(2 / len(corners), 0.02, 0.18))
    faces, edges = to_rgba_array(shades, fill), to_rgba_array(shades, 0.8)
    axes.add_collection(
        PolyCollection(corners, facecolors=faces, edgecolors=edges, linewidths=0.8), autolim=False
    )
    plane.scatter(axes, plane.shown)
    return figure


def _bounds(condition: ast.Condition, column: Column, limits: tuple[float, float]) -> tuple[float, float]:
    """The least interval within the limits that holds every known value that meets the condition."""
    low, high = _interval(condition, fold(column.name))
    low = min(max(low, limits[0]), limits[1])
    return low, max(low, min(high, limits[1]))


def _interval(condition: ast.Condition, name: str) -> tuple[float, float]:
    match condition:
        case ast.And(operands) | ast.Or(operands):
            lows, highs = zip(*(_interval(operand, name) for operand in operands), strict=True)
            return (max(lows), min(highs)) if isinstance(condition, ast.And) else (min(lows), max(highs))
        case ast.Unknown(ast.Attribute() as subject, False) if fold(subject.name) == name:
            # Learners write `x > 1 OR x es desconocido`, and an unknown value has no place on the plane.
            return np.inf, -np.inf
        case ast.Between(subject, low, high):
            return _interval(
                ast.And((ast.Compare(subject, ">=", low), ast.Compare(subject, "<=", high))), name
            )
        case ast.Compare(ast.Number() | ast.Date() as value, operator, ast.Attribute() as subject):
            return _interval(ast.Compare(subject, _MIRRORED.get(operator, operator), value), name)
        case ast.Compare(ast.Attribute(tested), operator, ast.Number(value=end) | ast.Date(value=end)):
            if fold(tested) == name:
                place = to_days(end) if isinstance(end, date) else end
                return (
                    place if operator in (">", ">=", "=", "is") else -np.inf,
                    place if operator in ("<", "<=", "=", "is") else np.inf,
                )
    return -np.inf, np.inf


@picture
def plot_k(model: Model) -> Figure:
    """Leave-one-out accuracy, or mean absolute error, for each number of neighbours that was tried."""
    if not model.trials:
        raise RuleError(
            msg("there is nothing to validate"),
            hint=msg("give at least two rows, and a largest k of 2 or more"),
        )
    numeric = model.examples.problem.numeric
    curves = defaultdict(list)
    for trial in model.trials:
        curves[trial.metric, trial.weights].append(
            (trial.n_neighbors, trial.error if numeric else 1 - trial.error)
        )
    figure, axes = new_axes(f"{label(model.examples.problem.target)}: k = {model.count} does best")
    lines = [axes.plot(*zip(*curve, strict=True), marker="o", markersize=4)[0] for curve in curves.values()]
    axes.axvline(model.count, color=MUTED, linestyle=":", linewidth=1)
    axes.set(
        xlabel="neighbours (k)", ylabel=f"leave-one-out {'mean absolute error' if numeric else 'accuracy'}"
    )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if not numeric:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y")
    axes.legend(lines, [f"{metric}, {weights} votes" for metric, weights in curves])
    return figure
