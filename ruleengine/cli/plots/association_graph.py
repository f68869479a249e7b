"""`ruleengine plot association-graph DATA`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from matplotlib.figure import Figure

from ruleengine.cli.mining import add_plot_arguments, rules_to_plot
from ruleengine.plot.associations import plot_association_graph


def add_arguments(parser: ArgumentParser) -> None:
    add_plot_arguments(parser)
    parser.add_argument(
        "--shown", type=int, default=20, metavar="N", help="draw the first N rules (default: 20)"
    )


def draw(arguments: Namespace) -> Figure:
    return plot_association_graph(rules_to_plot(arguments), arguments.shown)
