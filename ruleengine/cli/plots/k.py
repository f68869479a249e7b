"""`ruleengine plot k DATA`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from matplotlib.figure import Figure

from ruleengine.cli import neighbor_options
from ruleengine.neighbors.model import choices_for, fit_model
from ruleengine.plot.neighbors import plot_k


def add_arguments(parser: ArgumentParser) -> None:
    neighbor_options.add_table_options(parser)
    neighbor_options.add_metric_option(parser, "hvdm; cv draws four")
    neighbor_options.add_weights_option(parser)
    parser.add_argument(
        "--max-neighbors", type=int, default=25, metavar="N", help="the largest k (default: 25)"
    )


def draw(arguments: Namespace) -> Figure:
    _, examples = neighbor_options.load_examples(arguments, quantities=True)
    most = min(arguments.max_neighbors, examples.table.rows)
    return plot_k(
        fit_model(
            examples, choices_for("cv", arguments.metric or "hvdm", arguments.weights, max_neighbors=most)
        )
    )
