"""The arguments that name a ruleset and one record: facts, a row of a file, or a logged decision."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

from ruleengine.cli import options
from ruleengine.engine.engine import Engine
from ruleengine.language.diagnostics import RuleError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("rules", metavar="RULES", help="the rule file")
    parser.add_argument(
        "data", metavar="DATA", nargs="*", help="a data file, a decision log, or facts such as edad=22"
    )
    parser.add_argument(
        "--row", type=int, metavar="N", help="the row of DATA, from 1; needed if it has several"
    )
    parser.add_argument(
        "--any-ruleset", action="store_true", help="take a logged decision that other rules made"
    )
    options.add_reading_options(parser)


def facts(engine: Engine, arguments: Namespace) -> dict[str, Any]:
    reading = options.reading_options(arguments)
    arguments.data = options.with_items_as_facts(arguments.data, engine.plan)
    if options.are_facts(arguments.data):
        if arguments.row is not None:
            raise RuleError("--row goes with a data file")
        return options.parse_facts(arguments.data, reading, engine.column_kinds, engine.rules.language)
    from ruleengine.batch.decision_log import is_decision_log, logged_facts

    (path,) = arguments.data
    if is_decision_log(path):
        return logged_facts(path, arguments.row, None if arguments.any_ruleset else engine.rules)
    from ruleengine.data.read import read_frame, read_row

    if arguments.row is not None:
        return read_row(path, arguments.row, reading, engine.column_kinds)
    frame = read_frame(path, reading, engine.column_kinds).frame
    if frame.height != 1:
        raise RuleError(f"{path} has {frame.height} rows", hint="choose one with --row N")
    return frame.row(0, named=True)
