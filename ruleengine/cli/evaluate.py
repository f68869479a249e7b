"""`ruleengine evaluate`: score a ruleset on a table, or cross-validate learners."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ruleengine.cli import options, output
from ruleengine.cli.learners import OPTIONS, add_learner_options, learner_options
from ruleengine.cli.scoring import add_scoring_options, score_rules
from ruleengine.cli.targets import add_ignore_option, is_numeric, without_ignored
from ruleengine.data.cells import json_text, plain_value
from ruleengine.data.options import extension
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

_FOR_LEARNERS = ("algorithm", "folds", "seed", "ignore", *OPTIONS)
_FOR_RULES = ("conclusion", "allow_missing")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "rules", metavar="RULES", nargs="?", help="the rule file to score; without it, learners are compared"
    )
    parser.add_argument("data", metavar="DATA", help="a table with labels, or - for standard input")
    learners = parser.add_argument_group("comparing learners")
    learners.add_argument(
        "--algorithm",
        metavar="NAMES",
        help="such as ripper,part,knn (default: the usual ones; with their options, auto)",
    )
    learners.add_argument("--folds", type=int, metavar="N", help="the number of folds (default: 10)")
    learners.add_argument("--seed", type=int, metavar="N", help="the seed of the folds (default: 1)")
    add_learner_options(parser)
    add_ignore_option(parser)
    add_scoring_options(parser)
    options.add_output_options(parser)


def run(arguments: Namespace) -> int:
    for name in _FOR_LEARNERS if arguments.rules else _FOR_RULES:
        if getattr(arguments, name) is not None and getattr(arguments, name) is not False:
            job = (
                msg("comparing learners: give DATA alone")
                if arguments.rules
                else msg("scoring rules: give RULES and DATA")
            )
            raise RuleError(msg("--{name} is for {job}", name=name.replace("_", "-"), job=job))
    (_score_rules if arguments.rules else _compare_learners)(arguments)
    return 0


def _score_rules(arguments: Namespace) -> None:
    # The report holds several tables, so it stays text in a pipe.
    is_text = arguments.format is None and extension(output.file_path(arguments) or "") in ("", ".txt")
    format = "table" if is_text else output.chosen_format(arguments)
    scores = score_rules(arguments)
    if format in ("table", "json"):
        output.write_text(
            f"{scores if format == 'table' else json_text(scores.to_dict())}\n",
            arguments.output,
            "text" if format == "table" else "JSON",
        )
    else:
        output.write_records(
            [{name: plain_value(cell) for name, cell in rule.items()} for rule in scores.rule_records()],
            arguments,
        )


def _compare_learners(arguments: Namespace) -> None:
    from ruleengine.evaluate import compare
    from ruleengine.learn.registry import make_learner

    if extension(arguments.data) == ".rules":
        raise RuleError(
            msg("there is no table to score the rules on"), hint=msg("run: ruleengine evaluate RULES DATA")
        )
    output.refuse_overwriting([arguments.output], [arguments.data, arguments.keep])
    format = output.chosen_format(arguments)
    frame = options.load_data(arguments).frame
    target = options.target_column(arguments, frame.columns)
    chosen = {name: value for name in ("folds", "seed") if (value := getattr(arguments, name)) is not None}
    learners = arguments.algorithm
    if given := learner_options(arguments):
        names = [name.strip() for name in (learners or "auto").split(",") if name.strip()]
        learners = {name: make_learner(name, **given) for name in names}
    comparison = compare(
        learners,
        without_ignored(frame, arguments, target),
        target,
        numeric=is_numeric(arguments),
        **chosen,
    )
    output.note(*comparison.validations[0].scores.notes)
    if format == "table":
        output.write_text(f"{comparison}\n", arguments.output)
    else:
        output.write_records(comparison.to_dicts(), arguments)
