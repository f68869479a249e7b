"""`ruleengine plot reduction DATA`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from matplotlib.figure import Figure

from ruleengine.cli import neighbor_options
from ruleengine.distance import Distance
from ruleengine.neighbors.reduction import make_reducer
from ruleengine.plot.neighbors import plot_reduction
from ruleengine.plot.plane import plane_of


def add_arguments(parser: ArgumentParser) -> None:
    neighbor_options.add_plane_options(parser)
    parser.add_argument("--algorithm", metavar="NAME", default="drop3", help=neighbor_options.REDUCTIONS)
    neighbor_options.add_metric_option(parser, "hvdm")
    neighbor_options.add_neighbors_option(parser, "how many neighbours vote in ENN and DROP (default: 3)")


def draw(arguments: Namespace) -> Figure:
    reducer = make_reducer(arguments.algorithm, Distance(arguments.metric or "hvdm"), arguments.neighbors)
    _, examples = neighbor_options.load_examples(arguments)
    plane = plane_of(examples, arguments.x, arguments.y)
    return plot_reduction(plane, reducer.reduce(examples), reducer.algorithm)
