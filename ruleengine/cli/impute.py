"""`ruleengine impute`: fill in missing cells."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ruleengine.cli import neighbor_options, options, output, targets
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg


def add_arguments(parser: ArgumentParser) -> None:
    neighbor_options.add_table_options(parser)
    parser.add_argument(
        "--no-target",
        action="store_true",
        help="the table has no target, so measure and fill the last column too",
    )
    neighbor_options.add_metric_option(parser, "heom")
    neighbor_options.add_neighbors_option(parser, "how many rows give a cell its value (default: 5)")
    options.add_output_options(parser)


def run(arguments: Namespace) -> int:
    import numpy as np

    from ruleengine.data.encode import build_table
    from ruleengine.distance import Distance
    from ruleengine.neighbors.filling import written_with
    from ruleengine.neighbors.imputation import impute

    output.refuse_overwriting([arguments.output], [arguments.data])
    distance, count = (
        Distance(arguments.metric or "heom"),
        5 if arguments.neighbors is None else arguments.neighbors,
    )
    if count < 1:
        raise RuleError(msg("the number of neighbours must be 1 or more, not {count}", count=count))
    if distance.recipe.needs_classes:
        raise RuleError(
            msg("{metric} needs classes, and imputation never looks at them", metric=distance.metric),
            hint=msg("use heom"),
        )
    if arguments.no_target and arguments.target:
        raise RuleError(msg("--target and --no-target disagree"), hint=msg("give one of them"))
    loaded = options.load_data(arguments)
    target = "" if arguments.no_target else options.target_column(arguments, loaded.frame.columns)
    table = build_table(targets.without_ignored(loaded.frame, arguments, target).drop(target, strict=False))
    neighbor_options.note_columns(table)
    whole = impute(distance.space_for(table, None), table, table, count)
    loaded = loaded.for_format(output.chosen_format(arguments))
    output.write_table(written_with(loaded, table, whole), arguments, loaded.verbatim, loaded.dialect)
    before, after = (np.array([column.missing.sum() for column in part.columns]) for part in (table, whole))
    output.note(
        msg(
            "cells filled: {cells}; columns changed: {columns}",
            cells=(before - after).sum(),
            columns=(before > after).sum(),
        )
    )
    if left := [name for name, gaps in zip(table.names, after, strict=True) if gaps]:
        output.note(msg("left as they were, being empty or identifiers: {left}", left=", ".join(left)))
    if target and loaded.frame[target].null_count():
        output.note(
            msg("{target} is the target, so its gaps stay; --no-target fills them too", target=target)
        )
    return 0
