"""`ruleengine plot RULES`: the graph of attributes and rules."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from ruleengine.cli import one_record, options

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def add_arguments(parser: ArgumentParser) -> None:
    one_record.add_arguments(parser)
    parser.add_argument("--only", metavar="NAME", help="draw this attribute and what it rests on")
    options.add_language_option(parser)


def draw(arguments: Namespace) -> Figure:
    from ruleengine.plot.graph import plot_graph

    engine, facts, _ = one_record.chosen(arguments)
    return plot_graph(engine.rules, facts, only=arguments.only, lang=arguments.lang)
