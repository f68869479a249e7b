"""`ruleengine plot confusion RULES DATA`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from matplotlib.figure import Figure

from ruleengine.cli.scoring import add_plot_arguments, score_rules
from ruleengine.plot.scores import plot_confusion


def add_arguments(parser: ArgumentParser) -> None:
    add_plot_arguments(parser)


def draw(arguments: Namespace) -> Figure:
    return plot_confusion(score_rules(arguments))
