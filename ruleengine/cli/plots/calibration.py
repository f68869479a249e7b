"""`ruleengine plot calibration RULES DATA`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from matplotlib.figure import Figure

from ruleengine.cli.scoring import add_plot_arguments, score_rules
from ruleengine.plot.scores import plot_calibration


def add_arguments(parser: ArgumentParser) -> None:
    add_plot_arguments(parser)


def draw(arguments: Namespace) -> Figure:
    return plot_calibration(score_rules(arguments))
