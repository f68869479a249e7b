"""The ROC curves, the calibration and the confusion matrix of what `evaluate` or `cross_validate` scored."""

from __future__ import annotations

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from ruleengine.data.cells import cell_text
from ruleengine.evaluate import ClassScores, NumberScores
from ruleengine.evaluate.scores import Codes, Floats
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg, setting
from ruleengine.plot.look import FAINT, INK, MUTED, PALETTE, SHADES, colour, label, new_axes, picture

__all__ = ["plot_calibration", "plot_confusion", "plot_roc"]

_MOST_CLASSES_WITH_COUNTS = 30
_MOST_CLASSES_NAMED = 60
_MOST_CLASSES_CALIBRATED = 5


def _of_classes(scores: ClassScores | NumberScores) -> ClassScores:
    if isinstance(scores, NumberScores):
        raise RuleError(
            msg("this picture needs classes, and {target} is a quantity", target=scores.target),
            hint=msg(
                "if its numbers name classes, give {task_setting}",
                task_setting=setting("--task classes", "numeric=False"),
            ),
        )
    return scores


@picture
def plot_roc(scores: ClassScores | NumberScores) -> Figure:
    """Draws the ROC curve of each class against the rest. Of many classes, only the largest are named.

    Args:
        scores: Scores for classes, from `evaluate` or `cross_validate`.

    Example:
        >>> import polars as pl
        >>> from ruleengine import load
        >>> from ruleengine.evaluate import evaluate
        >>> from ruleengine.plot.scores import plot_roc
        >>> figure = plot_roc(evaluate(load("rulesets/jugar.rules"), pl.read_csv("rulesets/jugar.csv")))
    """
    scores = _of_classes(scores)
    drawn = np.flatnonzero(~np.isnan(scores.roc_areas))
    if not len(drawn):
        raise RuleError(
            msg("a ROC curve needs rows of two classes, and {target} has only one", target=scores.target)
        )
    named = sorted(drawn[np.argsort(-scores.class_rows[drawn], kind="stable")][: len(PALETTE)].tolist())
    figure, axes = new_axes(f"ROC curves of {label(scores.target)}", 8.6, 5.4)
    figure.set_layout_engine("compressed")
    axes.plot((0, 1), (0, 1), color=MUTED, linestyle=(0, (4, 4)), linewidth=0.9)
    lines, names = [], []
    for rank, position in enumerate(named):
        false, true = scores.roc_curve(position)
        lines += axes.plot(false, true, color=colour(rank), linewidth=2, zorder=3, clip_on=False)
        names.append(f"{scores.roc_areas[position]:.3f}  {label(cell_text(scores.classes[position]), 32)}")
    if others := [position for position in drawn.tolist() if position not in named]:
        grey = [
            axes.plot(*scores.roc_curve(position), color="#c5ccd3", linewidth=1)[0] for position in others
        ]
        lines.append(grey[0])
        names.append(f"{len(others)} more")
    axes.set(
        xlim=(0, 1), ylim=(0, 1), aspect="equal", xlabel="False positive rate", ylabel="True positive rate"
    )
    axes.grid(True)
    title = f"Area under the curve\n{scores.roc_area:.3f} overall, {scores.rows:,} rows"
    axes.legend(lines, names, title=title, loc="upper left", bbox_to_anchor=(1.03, 1), alignment="left")
    return figure


@picture
def plot_calibration(scores: ClassScores | NumberScores) -> Figure:
    """Draws how often a class occurs against the probability that it was given: the rarer of two, or the largest.

    Args:
        scores: Scores for classes, from `evaluate` or `cross_validate`.

    Example:
        >>> import polars as pl
        >>> from ruleengine import load
        >>> from ruleengine.evaluate import evaluate
        >>> from ruleengine.plot.scores import plot_calibration
        >>> figure = plot_calibration(evaluate(load("rulesets/jugar.rules"), pl.read_csv("rulesets/jugar.csv")))
    """
    scores = _of_classes(scores)
    largest = np.argsort(-scores.class_rows, kind="stable")[: np.count_nonzero(scores.class_rows)].tolist()
    drawn = largest[1:] if len(largest) == 2 else sorted(largest[:_MOST_CLASSES_CALIBRATED])
    figure, axes = new_axes(f"Calibration of {label(scores.target)}", 8.6, 5.4)
    figure.set_layout_engine("compressed")
    lines = axes.plot((0, 1), (0, 1), color=MUTED, linestyle=(0, (4, 4)), linewidth=0.9)
    names = ["as often as predicted"]
    for rank, position in enumerate(drawn):
        probabilities, shares, rows = scores.calibration(position)
        axes.vlines(
            probabilities, *_wilson_interval(shares, rows), color=colour(rank), alpha=0.35, linewidth=1.5
        )
        lines += axes.plot(
            probabilities, shares, "o-", color=colour(rank), markersize=4.5, zorder=3, clip_on=False
        )
        names.append(
            f"{label(cell_text(scores.classes[position]), 32)} ({scores.class_rows[position]:,} rows)"
        )
    axes.set(xlim=(0, 1), ylim=(0, 1), aspect="equal")
    axes.set(xlabel="Predicted probability", ylabel="Observed share, with its 95% interval")
    axes.grid(True)
    title = f"Log loss {scores.log_loss:.3f}, {scores.rows:,} rows"
    axes.legend(lines, names, title=title, loc="upper left", bbox_to_anchor=(1.03, 1), alignment="left")
    return figure


def _wilson_interval(shares: Floats, rows: Codes) -> tuple[Floats, Floats]:
    pull = 1.96**2 / rows
    reach = np.sqrt(pull * shares * (1 - shares) + pull**2 / 4)
    return (shares + pull / 2 - reach) / (1 + pull), (shares + pull / 2 + reach) / (1 + pull)


@picture
def plot_confusion(scores: ClassScores | NumberScores) -> Figure:
    """Draws the confusion matrix, shaded by share of the true class. Undecided rows have a column of their own.

    Args:
        scores: Scores for classes, from `evaluate` or `cross_validate`.

    Example:
        >>> import polars as pl
        >>> from ruleengine import load
        >>> from ruleengine.evaluate import evaluate
        >>> from ruleengine.plot.scores import plot_confusion
        >>> figure = plot_confusion(evaluate(load("rulesets/jugar.rules"), pl.read_csv("rulesets/jugar.csv")))
    """
    scores = _of_classes(scores)
    size = len(scores.classes)
    counts = scores.confusion if scores.undecided else scores.confusion[:, :-1]
    shares = counts / scores.class_rows.clip(1)[:, None]
    names = [label(cell_text(name), 32) for name in scores.classes]
    side = min(12.0, max(3.2, 0.42 * size))
    margin = 0.08 * max(map(len, names))
    slanted = max(map(len, [*names, "undecided" * bool(scores.undecided)])) * 0.085 > side / size
    title = f"Confusion matrix of {label(scores.target, 24)}"
    figure, axes = new_axes(
        title, side * counts.shape[1] / size + margin + 2, side + 1.4 + margin * 0.7 * slanted
    )
    figure.set_layout_engine("compressed")
    image = axes.imshow(shares, cmap=SHADES, vmin=0, vmax=1, interpolation="nearest")
    if size <= _MOST_CLASSES_WITH_COUNTS:
        font = min(13.0, 72 * side / size / (0.7 * len(f"{counts.max():,}") + 0.8))
        for (actual, given), count in np.ndenumerate(counts):
            axes.add_patch(
                Rectangle((given - 0.5, actual - 0.5), 1, 1, fill=False, edgecolor="white", linewidth=1.5)
            )
            if count or size <= 8:
                ink = "white" if shares[actual, given] > 0.5 else INK if count else MUTED
                axes.text(
                    given,
                    actual,
                    f"{count:,}",
                    ha="center",
                    va="center",
                    color=ink,
                    fontsize=font,
                    in_layout=False,
                )
    if size <= _MOST_CLASSES_NAMED:
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
        axes.set_xticks(range(counts.shape[1]), [*names, "undecided"][: counts.shape[1]], **slant)  # type: ignore[arg-type]
        axes.set_yticks(range(size), names)
    else:
        axes.set(xticks=[], yticks=[])
    axes.set_xlabel(
        f"Predicted\n{scores.correct:,} of {scores.rows:,} rows right ({scores.accuracy:.1%})",
        linespacing=1.8,
    )
    axes.set_ylabel("Actual")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    bar = figure.colorbar(image, ax=axes, shrink=0.7, format="{x:.0%}", label="Share of the actual class")
    bar.ax.spines[:].set_color(FAINT)
    return figure
