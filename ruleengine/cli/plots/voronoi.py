"""`ruleengine plot voronoi DATA`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from matplotlib.figure import Figure

from ruleengine.cli import neighbor_options
from ruleengine.distance import Distance
from ruleengine.plot.neighbors import plot_voronoi
from ruleengine.plot.plane import plane_of


def add_arguments(parser: ArgumentParser) -> None:
    neighbor_options.add_plane_options(parser)
    neighbor_options.add_metric_option(parser, "hvdm")


def draw(arguments: Namespace) -> Figure:
    distance = Distance(arguments.metric or "hvdm")
    _, examples = neighbor_options.load_examples(arguments)
    return plot_voronoi(plane_of(examples, arguments.x, arguments.y), distance)
