"""`ruleengine learn`: learn rules from a table."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from ruleengine.cli import options, output, targets
from ruleengine.cli.learners import add_learner_options, learner_options
from ruleengine.data.cells import cell_text
from ruleengine.data.names import find_column
from ruleengine.language import ast
from ruleengine.language.files import read_rule_text
from ruleengine.language.formatter import rewrite_text
from ruleengine.language.messages import msg
from ruleengine.language.saving import STORED_FORMS
from ruleengine.language.values import shown
from ruleengine.learn import registry, steps


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a table with labels, or - for standard input")
    options.add_target_option(parser)
    parser.add_argument(
        "--algorithm",
        metavar="NAME",
        default="auto",
        help=f"{', '.join(registry.ALGORITHMS)} (default: auto)",
    )
    options.add_output_file_option(parser, "save the rules as .rules, .json or .yaml")
    parser.add_argument("--steps", action="store_true", help="show each step, on standard error")
    targets.add_ignore_option(parser)
    parser.add_argument("--weight", metavar="COLUMN", help="the column that holds each row's weight")
    targets.add_task_option(parser)
    options.add_language_option(parser)
    parser.add_argument("--seed", type=int, metavar="N", help="the seed of every shuffle (default: 1)")
    add_learner_options(parser)
    options.add_reading_options(parser)


def run(arguments: Namespace) -> int:
    from ruleengine.data.encode import build_table
    from ruleengine.evaluate.held_out import held_out_report
    from ruleengine.learn.problem import pose_table
    from ruleengine.learn.review import column_notes

    output.refuse_overwriting([arguments.output], [arguments.data, arguments.keep])
    given = learner_options(arguments)
    language = arguments.lang or getattr(given.get("keep"), "language", None)
    usual = {"language": language, "random_state": arguments.seed}
    given = {name: value for name, value in usual.items() if value is not None} | given
    learner = registry.make_learner(arguments.algorithm, **given)
    frame = options.load_data(arguments).frame
    weight = None if arguments.weight is None else find_column(frame.columns, arguments.weight)
    # The weights are never the last column that is taken for the target.
    target = options.target_column(arguments, sorted(frame.columns, key=lambda name: name != weight))
    kept = targets.without_ignored(frame, arguments, target)
    table = build_table(kept if weight is None else kept.with_columns(frame[weight]))
    numeric = learner.takes_as_number(table.column(target), targets.is_numeric(arguments))
    problem = pose_table(table, target, numeric, weight)
    output.note(*table.notes, *column_notes(problem))
    if unused := table.rows - problem.table.rows:
        output.note(
            msg("rows left out for want of a target or a weight: {unused}", unused=unused)
            if arguments.weight
            else msg("rows left out for want of a target: {unused}", unused=unused)
        )
    with steps.told_to(output.note, learner.language) if arguments.steps else nullcontext():
        rules = learner.learn(problem)
        steps.tell(("",))
    path = write_rules(rules, arguments, arguments.keep)
    saved = msg(", saved to {path}", path=path) if path else ""
    output.note(
        msg("{count} rules for {target}{saved}", count=len(rules), target=target, saved=saved)
        if len(rules) != 1
        else msg("{count} rule for {target}{saved}", count=len(rules), target=target, saved=saved)
    )
    steered = any(isinstance(given.get(name), int | float) for name in ("cost", "min_recall"))
    if problem.classes and "positive" not in given and (steered or "monotone" in given):
        risk = cell_text(shown(None, problem.classes[problem.risk()].value))
        output.note(
            msg("the risk is {target} = {risk}; --positive names another class", target=target, risk=risk)
        )
    output.note(*held_out_report(learner, problem))
    return 0


def write_rules(rules: ast.RuleSet, arguments: Namespace, source: str | None) -> str | None:
    """Saves or prints the rules, with the comments of the file that some came from. Gives the path, if any."""
    path = output.file_path(arguments)
    stored = any(Path(name).suffix.lower() in STORED_FORMS for name in (path, source) if name)
    places = {statement.place.file for statement in (*rules.declarations, *rules.rules) if statement.place}
    if source and not stored and places == {str(Path(source))}:
        # New declarations go on top, where they do not come between a comment and its rule.
        new = ast.RuleSet((), tuple(entry for entry in rules.declarations if not entry.place), rules.language)
        own = replace(rules, declarations=tuple(entry for entry in rules.declarations if entry.place))
        text = rewrite_text(read_rule_text(Path(source)), Path(source), own, rules.language)
        output.write_text(f"{new}\n{text}".lstrip("\n"), path, "rules")
    elif path:
        rules.save(path)
    else:
        output.write_text(str(rules))
    return path
