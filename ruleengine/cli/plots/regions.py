"""`ruleengine plot regions DATA`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from matplotlib.figure import Figure

from ruleengine.cli import neighbor_options
from ruleengine.neighbors.model import choices_for
from ruleengine.plot.neighbors import plot_regions
from ruleengine.plot.plane import plane_of


def add_arguments(parser: ArgumentParser) -> None:
    neighbor_options.add_plane_options(parser)
    neighbor_options.add_metric_option(parser, "hvdm")
    neighbor_options.add_neighbors_option(parser, "how many neighbours vote (default: by validation)")
    neighbor_options.add_weights_option(parser)


def draw(arguments: Namespace) -> Figure:
    count = "cv" if arguments.neighbors is None else arguments.neighbors
    choices = choices_for(count, arguments.metric or "hvdm", arguments.weights)
    _, examples = neighbor_options.load_examples(arguments)
    return plot_regions(plane_of(examples, arguments.x, arguments.y), choices)
