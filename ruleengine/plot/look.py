"""The look that all pictures share, and how they are saved."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import wraps
from os import PathLike
from pathlib import Path
from typing import Any, ParamSpec

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LinearSegmentedColormap, hsv_to_rgb, to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from ruleengine.atomic import replacing
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

__all__ = ["save_figure"]

Parameters = ParamSpec("Parameters")

INK = "#1f2933"
MUTED = "#6b7785"
FAINT = "#e1e5ea"
# Okabe and Ito's colours, which colour-blind readers tell apart, then three more.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7"),
    *("#56b4e9", "#b8a800", "#6a4c93", "#8c564b", "#5f6b76"),
)
SHADES = LinearSegmentedColormap.from_list("shades", ["#f5f9fc", "#7db8dc", PALETTE[0], "#06355a"])

_FORMATS = {".png": {}, ".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
_LONGEST_SIDE_IN_PIXELS = 8000
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "font.size": 10,
    "text.color": INK,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 12,
    "axes.titleweight": "bold",
    "axes.titlepad": 12,
    "grid.color": FAINT,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "svg.hashsalt": "ruleengine",
}


def picture(draw: Callable[Parameters, Figure]) -> Callable[Parameters, Figure]:
    """Runs a drawing function in the shared look, in which `$` in a label is only a dollar sign."""

    @wraps(draw)
    def styled(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Figure:
        with matplotlib.rc_context(_STYLE):
            figure = draw(*args, **kwargs)
            # Tick labels are made on demand, and must be made while the look is in force.
            for axes in figure.axes:
                axes.get_xticklabels()
                axes.get_yticklabels()
            return figure

    return styled


def new_figure(width: float = 7.0, height: float = 5.0) -> Figure:
    """An empty figure, sized in inches, that pyplot knows nothing of."""
    figure = Figure(figsize=(width, height), layout="constrained", facecolor="white")
    FigureCanvasAgg(figure)
    return figure


def new_axes(title: str, width: float = 7.0, height: float = 5.0) -> tuple[Figure, Axes]:
    figure = new_figure(width, height)
    axes = figure.add_subplot()
    axes.set_title(title)
    return figure, axes


def colour(index: int) -> str:
    """The colour of the class or series at `index`."""
    if index < len(PALETTE):
        return PALETTE[index]
    return to_hex(tuple(hsv_to_rgb((index * 0.381966 % 1, 0.6, 0.8 - 0.2 * (index % 2)))))


def tint(shade: str, strength: float = 0.2) -> str:
    """A colour mixed with white, to go behind text or points."""
    red, green, blue = (1 - strength * (1 - part) for part in to_rgb(shade))
    return to_hex((red, green, blue))


def label(value: object, width: int = 40) -> str:
    """A user's name or value as one line of at most `width` characters."""
    text = re.sub(r"[\s\x00-\x1f]+", " ", str(value))
    return text if len(text) <= width else text[: width - 1] + "…"


def check_picture_path(path: str | PathLike[str]) -> None:
    if Path(path).suffix.lower() not in _FORMATS:
        raise RuleError(
            msg("cannot write a picture to {path}", path=path), hint=msg("end the name in .png, .svg or .pdf")
        )


def save_figure(figure: Figure, path: str | PathLike[str]) -> None:
    """Writes a figure, whole or not at all. The same picture always gives the same bytes.

    Args:
        figure: A matplotlib figure.
        path: Its extension picks the format: `.png`, `.svg` or `.pdf`.

    Example:
        >>> from ruleengine.plot.look import save_figure
        >>> from matplotlib.figure import Figure
        >>> save_figure(Figure(), "blank.svg")
    """
    check_picture_path(path)
    extension = Path(path).suffix.lower()
    dots = min(150, _LONGEST_SIDE_IN_PIXELS / max(figure.get_size_inches()))
    with matplotlib.rc_context(_STYLE), replacing(path) as scratch:
        figure.savefig(
            scratch,
            format=extension[1:],
            dpi=dots,
            metadata=_FORMATS[extension],
            bbox_inches="tight",
            pad_inches=0.15,
        )
