"""`ruleengine plot associations DATA`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from matplotlib.figure import Figure

from ruleengine.cli.mining import add_plot_arguments, rules_to_plot
from ruleengine.plot.associations import plot_associations


def add_arguments(parser: ArgumentParser) -> None:
    add_plot_arguments(parser)


def draw(arguments: Namespace) -> Figure:
    return plot_associations(rules_to_plot(arguments))
