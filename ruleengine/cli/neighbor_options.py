"""What the commands that measure between rows share."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Collection
from typing import TYPE_CHECKING

from ruleengine.cli import options, output, targets
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import fold

if TYPE_CHECKING:
    from ruleengine.data.read import Loaded
    from ruleengine.data.table import Column, Table
    from ruleengine.neighbors.examples import Examples


def add_table_options(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a table, or - for standard input")
    options.add_target_option(parser)
    targets.add_ignore_option(parser)
    options.add_reading_options(parser)


def add_metric_option(parser: ArgumentParser, default: str) -> None:
    names = "hvdm, heom, euclidean, manhattan, chebyshev, overlap, vdm or svdm"
    parser.add_argument("--metric", metavar="NAME", help=f"{names} (default: {default})")


def add_neighbors_option(parser: ArgumentParser, help: str) -> None:
    parser.add_argument("-k", "--neighbors", type=int, metavar="N", help=help)


def add_reduction_options(parser: ArgumentParser, default_metric: str) -> None:
    names = "cnn, ib2, rnn, snn, enn, renn, allknn, or drop1 to drop5 (default: drop3)"
    parser.add_argument("--algorithm", metavar="NAME", default="drop3", help=names)
    add_metric_option(parser, default_metric)
    add_neighbors_option(parser, "how many neighbours vote in ENN and DROP (default: 3)")
    parser.add_argument(
        "--no-restore",
        dest="restore",
        action="store_false",
        help="keep only the algorithm's rows, even if k-NN does badly on those alone",
    )


def load_examples(
    arguments: Namespace, *, quantities: bool = False, concluded: Collection[str] = ()
) -> tuple[Loaded, Examples]:
    """Unless it is named, the target is the last column that is `concluded`, or else the last of all."""
    from ruleengine.data.encode import build_table
    from ruleengine.learn.problem import is_quantity
    from ruleengine.neighbors.examples import examples_of

    loaded = options.load_data(arguments)
    names, keys = loaded.frame.columns, set(map(fold, concluded))
    likely = [name for name in names if fold(name) in keys and arguments.target is None]
    target = options.target_column(arguments, likely or names)
    table = build_table(targets.without_ignored(loaded.frame, arguments, target))
    numeric = quantities and is_quantity(table.column(target))
    if not numeric:
        _require_classes(table.column(target))
    note_columns(table.without(target))
    return loaded, examples_of(table, target, numeric)


def _require_classes(target: Column) -> None:
    from ruleengine.data.identifiers import holds_distinct_whole_numbers, is_identifier

    hint = msg("choose one with --target")
    if is_identifier(target) or holds_distinct_whole_numbers(target):
        raise RuleError(
            msg(
                "the values of the target {target} do not repeat, and this needs classes", target=target.name
            ),
            hint=hint,
        )
    if not target.nominal and (target.values[~target.missing] % 1).any():
        raise RuleError(
            msg("the target {target} is a quantity, and this needs classes", target=target.name), hint=hint
        )


def note_columns(inputs: Table) -> None:
    from ruleengine.distance.statistics import identifiers

    output.note(*inputs.notes)
    for name in filter(identifiers(inputs).__contains__, inputs.names):
        output.note(msg("{name} looks like an identifier, so the distance leaves it out", name=name))


def add_plane_options(parser: ArgumentParser) -> None:
    add_table_options(parser)
    for flag, axis in (("--x", "horizontal"), ("--y", "vertical")):
        parser.add_argument(
            flag, metavar="COLUMN", help=f"the {axis} attribute (default: the most telling number)"
        )


def add_weights_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--weights", choices=("uniform", "distance", "cv"), default="uniform", help="the weight of a vote"
    )
