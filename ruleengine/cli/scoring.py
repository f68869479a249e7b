"""What `evaluate` and the plots of its scores share: a ruleset, a labelled table, and their options."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from ruleengine.api import load
from ruleengine.cli import options, output
from ruleengine.cli.targets import add_task_option, is_numeric
from ruleengine.engine.engine import Engine
from ruleengine.engine.faults import RowError
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.values import Kind

if TYPE_CHECKING:
    from ruleengine.evaluate import ClassScores, NumberScores


def add_scoring_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--target",
        metavar="COLUMN",
        help="the column of labels (default: the last; with rules, the last that they conclude)",
    )
    parser.add_argument(
        "--conclusion", metavar="NAME", help="the attribute to score, if it is not named like the labels"
    )
    parser.add_argument(
        "--allow-missing", action="store_true", help="take an input with no column as not given"
    )
    add_task_option(parser)
    options.add_reading_options(parser)


def score_rules(arguments: Namespace) -> ClassScores | NumberScores:
    """Scores `arguments.rules` on `arguments.data`."""
    from ruleengine.evaluate import evaluate
    from ruleengine.evaluate.labels import hidden_columns, labelled_attribute

    output.refuse_overwriting([arguments.output], [arguments.rules, arguments.data])
    engine = Engine(load(arguments.rules))

    def kinds(names: list[str]) -> dict[str, Kind | None]:
        column, attribute = labelled_attribute(engine.plan, names, arguments.target, arguments.conclusion)
        hidden = hidden_columns(engine.plan, names, attribute, column)
        label_kind = attribute.kind if attribute.numeric else Kind.TEXT
        wanted = engine.column_kinds(name for name in names if name not in hidden)
        wanted[column] = label_kind
        return wanted

    loaded = options.load_data(arguments, kinds)
    try:
        scores = evaluate(
            engine.rules,
            loaded.frame,
            arguments.target,
            conclusion=arguments.conclusion,
            numeric=is_numeric(arguments),
            allow_missing=arguments.allow_missing,
        )
    except RowError as error:
        raise RuleError(error.reason, place=loaded.place(error.row), hint=error.hint) from None
    output.note(*scores.notes)
    return scores


def add_plot_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("rules", metavar="RULES", help="the rule file")
    parser.add_argument("data", metavar="DATA", help="a table with labels")
    add_scoring_options(parser)
