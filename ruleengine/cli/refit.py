"""`ruleengine refit`: renew a ruleset's weights and figures from a table."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ruleengine.api import load
from ruleengine.cli import options, output, targets
from ruleengine.cli.learn import write_rules
from ruleengine.engine.engine import Engine
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("rules", metavar="RULES", help="the rule file, learned or written by hand")
    parser.add_argument("data", metavar="DATA", help="a table with labels, or - for standard input")
    parser.add_argument(
        "--target", metavar="COLUMN", help="the column of labels (default: the one that the rules conclude)"
    )
    parser.add_argument("--weight", metavar="COLUMN", help="the column that holds each row's weight")
    options.add_output_file_option(parser, "save the rules as .rules, .json or .yaml")
    targets.add_task_option(parser)
    options.add_reading_options(parser)


def run(arguments: Namespace) -> int:
    from ruleengine.learn.refitting import labelled_step, refit

    output.refuse_overwriting([arguments.output], [arguments.rules, arguments.data])
    engine = Engine(load(arguments.rules))

    def kinds(names: list[str]) -> dict[str, Kind | None]:
        column, step = labelled_step(engine.plan, names, arguments.target)
        return engine.column_kinds(names) | {column: step.attribute.kind}

    frame = options.load_data(arguments, kinds).frame
    rules = refit(
        engine.rules, frame, arguments.target, weight=arguments.weight, numeric=targets.is_numeric(arguments)
    )
    path = write_rules(rules, arguments, arguments.rules)
    changed = sum(new != old for new, old in zip(rules.rules, engine.rules.rules, strict=True))
    output.note(
        msg(
            "{changed} of {count} rules renewed on {rows:,} rows{saved}",
            changed=changed,
            count=len(rules),
            rows=frame.height,
            saved=msg(", saved to {path}", path=path) if path else "",
        )
    )
    return 0
