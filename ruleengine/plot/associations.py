"""Pictures of association rules: all of them by their measures, and the first few as a graph."""

from __future__ import annotations

from itertools import islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import LinearSegmentedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from numpy.typing import NDArray

from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import counted, msg
from ruleengine.language.printer import print_conclusion, print_condition
from ruleengine.mine import AssociationRules
from ruleengine.mine.recommendation import conjuncts
from ruleengine.mine.thresholds import exact, whole
from ruleengine.plot.look import FAINT, MUTED, SHADES, colour, label, new_axes, picture, tint

__all__ = ["plot_association_graph", "plot_associations"]

Floats = NDArray[np.float64]

MOST_RULES_IN_A_GRAPH = 100
_FIGURES = ("support", "confidence", "lift")
_LIFT = LinearSegmentedColormap.from_list("lift", SHADES(np.linspace(0.2, 1, 32)))
_PLAIN = FuncFormatter(lambda value, _: f"{value:g}")
# Rules nearer than one part in this many of both axes hide each other, so only the top one is drawn.
_GRID = 300


@picture
def plot_associations(rules: AssociationRules | ast.RuleSet) -> Figure:
    """Draws each rule as a point by support and confidence, darker for a higher lift.

    Args:
        rules: A mining result, or its ruleset.

    Example:
        >>> from ruleengine.mine import association_rules
        >>> from ruleengine.plot.associations import plot_associations
        >>> figure = plot_associations(association_rules([["bread", "milk"], ["bread", "milk"], ["bread"]], 0.5))
    """
    support, confidence, lift = _figures(rules)
    figure, axes = new_axes(counted(len(support), "association rule", "association rules"))
    wide = support.max() > 20 * support.min() > 0
    spots = [
        np.rint(_scaled(values) * _GRID) for values in (np.log(support) if wide else support, confidence)
    ]
    by_lift = np.argsort(-lift, kind="stable")
    _, highest = np.unique((spots[0] * (_GRID + 1) + spots[1])[by_lift], return_index=True)
    drawn = by_lift[np.sort(highest)[::-1]]
    size = 45 if len(drawn) < 200 else 18 if len(drawn) < 3000 else 6
    points = _points(axes, support[drawn], confidence[drawn], lift[drawn], size)
    points.set_rasterized(len(drawn) > 3000)
    if wide:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter(_PLAIN)
        axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set(xlabel="support", ylabel="confidence")
    axes.grid()
    return figure


@picture
def plot_association_graph(rules: AssociationRules | ast.RuleSet, shown: int = 20) -> Figure:
    """Draws rules as dots, with lines from their antecedents and arrows to their consequents.

    Args:
        rules: A mining result, or its ruleset.
        shown: How many of the first rules to draw.

    Example:
        >>> from ruleengine.mine import association_rules
        >>> from ruleengine.plot.associations import plot_association_graph
        >>> figure = plot_association_graph(association_rules([["bread", "milk"], ["bread", "milk"], ["bread"]], 0.5))
    """
    exact(msg("number of rules shown"), shown, 1, MOST_RULES_IN_A_GRAPH)
    shown = whole(msg("number of rules shown"), shown)
    if isinstance(rules, AssociationRules):
        rules = rules.head(shown).to_ruleset()
    support, confidence, lift = (values[:shown] for values in _figures(rules))
    sides = [_sides(rule, rules) for rule in islice(filter(_is_mined, rules.rules), shown)]
    antecedents = list(dict.fromkeys(name for left, _ in sides for name in left))
    consequents = list(dict.fromkeys(name for _, right in sides for name in right))
    order, left_at, right_at = _untangled(sides, antecedents, consequents)
    tallest = max(len(sides), len(antecedents), len(consequents))
    title = f"{counted(len(sides), 'rule', 'rules')}: if all on the left, then all on the right"
    figure, axes = new_axes(title, 9, max(3.5, 1.2 + 0.3 * tallest))
    for at, x, side in ((left_at, -1, "right"), (right_at, 1, "left")):
        box = {
            "boxstyle": "round,pad=0.3",
            "facecolor": tint(colour(1 if x > 0 else 0), 0.15),
            "edgecolor": FAINT,
        }
        for name, y in at.items():
            axes.text(x * 1.03, y, label(name, 32), ha=side, va="center", fontsize=9, bbox=box)
    for (left, right), y in zip(sides, order, strict=True):
        for name in left:
            axes.plot([-1, 0], [left_at[name], y], color=MUTED, linewidth=0.7, alpha=0.7, zorder=1)
        for name in right:
            arrow = FancyArrowPatch(
                (0, y), (1, right_at[name]), arrowstyle="-|>", mutation_scale=9, shrinkA=0
            )
            arrow.set(color=MUTED, linewidth=0.7, alpha=0.7, zorder=1)
            axes.add_patch(arrow)
    _points(axes, np.zeros(len(order)), order, lift, 30 + 220 * support / max(support.max(), 1e-12), pad=0.03)
    for y, sure in zip(order, confidence, strict=True):
        halo = {"boxstyle": "round,pad=0.1", "facecolor": "white", "edgecolor": "none", "alpha": 0.8}
        axes.annotate(
            f"{sure:.0%}", (0, y), (11, 0), textcoords="offset points", va="center", fontsize=8, bbox=halo
        )
    axes.set(xlim=(-1, 1), ylim=(1, 0), xticks=[], yticks=[], xlabel="dot size: support; figure: confidence")
    axes.spines[:].set_visible(False)
    return figure


def _points(axes: Axes, x: Floats, y: Floats, lift: Floats, size: Any, pad: float = 0.02) -> PathCollection:
    wide = lift.max() > 20 * lift.min() > 0
    norm = (LogNorm if wide else Normalize)(lift.min(), lift.max())
    points = axes.scatter(x, y, size, lift, cmap=_LIFT, norm=norm, linewidths=0, zorder=2)
    bar = axes.figure.colorbar(points, ax=axes, label="lift", format=_PLAIN, pad=pad, shrink=0.8, aspect=30)
    bar.outline.set_visible(False)
    return points


def _figures(rules: AssociationRules | ast.RuleSet) -> list[Floats]:
    if isinstance(rules, AssociationRules):
        figures = [rules.measure(name) for name in _FIGURES]
    else:
        mined = [dict(rule.figures) for rule in rules.rules if _is_mined(rule)]
        figures = [np.array([figures[name] for figures in mined], np.float64) for name in _FIGURES]
    if not len(figures[0]):
        raise RuleError(
            msg("there is no rule with a support, a confidence and a lift to draw"),
            hint=msg("mine with a lower minimum support or confidence"),
        )
    return figures


def _is_mined(rule: ast.Rule) -> bool:
    figures = dict(rule.figures)
    return all(np.isfinite(figures.get(name, np.nan)) for name in _FIGURES)


def _sides(rule: ast.Rule, rules: ast.RuleSet) -> tuple[list[str], list[str]]:
    left = [
        test.name if isinstance(test, ast.Attribute) else print_condition(test, rules.language)
        for test in conjuncts(rule)
    ]
    right = [
        made.attribute.name
        if (made.operator, made.value) == ("bare", ast.Boolean(True))
        else print_conclusion(made, rules.language)
        for made in rule.conclusions
    ]
    return left, right


def _untangled(
    sides: list[tuple[list[str], list[str]]], antecedents: list[str], consequents: list[str]
) -> tuple[Floats, dict[str, float], dict[str, float]]:
    """Heights from 0 to 1 for rules and both columns of items: each moves to the mean of its neighbours."""
    left = np.array([[name in names for name in antecedents] for names, _ in sides], np.float64)
    right = np.array([[name in names for name in consequents] for _, names in sides], np.float64)

    def spread(weights: Floats, heights: Floats) -> Floats:
        means = weights @ heights / np.maximum(weights.sum(axis=1), 1)
        return (np.argsort(np.argsort(means, kind="stable")) + 0.5) / max(len(means), 1)

    order = spread(right, np.arange(len(consequents), dtype=np.float64))
    for _ in range(12):
        order = spread(
            np.hstack([left, right]), np.concatenate([spread(left.T, order), spread(right.T, order)])
        )
    left_at, right_at = spread(left.T, order).tolist(), spread(right.T, order).tolist()
    return order, dict(zip(antecedents, left_at, strict=True)), dict(zip(consequents, right_at, strict=True))


def _scaled(values: Floats) -> Floats:
    scaled: Floats = (values - values.min()) / (np.ptp(values) or 1)
    return scaled
