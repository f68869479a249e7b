"""`ruleengine explain`: why one record got its decision, why not another, and what would change it."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

import ruleengine
from ruleengine.cli import options
from ruleengine.cli.output import refuse_overwriting, write_text
from ruleengine.data.records import printable
from ruleengine.engine.explain.changes import explain_changes
from ruleengine.engine.explain.explanation import Explanation
from ruleengine.language.diagnostics import RuleError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("rules", metavar="RULES", help="a .rules, .json or .yaml file")
    parser.add_argument("data", metavar="DATA", nargs="*", help="a data file, or facts such as edad=22")
    parser.add_argument(
        "--row", type=int, metavar="N", help="the row of DATA, from 1; needed if it has several"
    )
    parser.add_argument("--why", metavar="NAME", help="explain this attribute (default: the whole decision)")
    parser.add_argument("--why-not", metavar="NAME=VALUE", help="say what stopped each rule that gives this")
    parser.add_argument(
        "--how-to", metavar="NAME=VALUE", action="append", help="find the fewest changes that give this"
    )
    parser.add_argument(
        "--fixed", metavar="NAME", action="append", default=[], help="an input that may not change"
    )
    parser.add_argument("--trace", action="store_true", help="print every event of the run, as JSON")
    parser.add_argument("--format", choices=("text", "json"), default="text", help="sentences, or JSON")
    options.add_language_option(parser)
    options.add_output_file_option(parser, "write to FILE")
    options.add_reading_options(parser)


def run(arguments: Namespace) -> int:
    if sum(map(bool, (arguments.why, arguments.why_not, arguments.how_to, arguments.trace))) > 1:
        raise RuleError("ask one question at a time", hint="choose --why, --why-not, --how-to or --trace")
    if arguments.fixed and not arguments.how_to:
        raise RuleError("--fixed goes with --how-to")
    refuse_overwriting([arguments.output], [arguments.rules, *arguments.data])
    engine = ruleengine.Engine(ruleengine.load(arguments.rules))
    facts = _facts(engine, arguments)
    result = engine.run(facts)
    if arguments.trace:
        text = result.trace.to_json()
    else:
        answer = _answer(engine, result, facts, arguments)
        as_json = arguments.format == "json" or (arguments.output or "").endswith(".json")
        text = answer.to_json() if as_json else "\n".join(map(printable, str(answer).split("\n")))
    write_text(text + "\n", arguments.output)
    return 0


def _facts(engine: ruleengine.Engine, arguments: Namespace) -> dict[str, Any]:
    reading = options.reading_options(arguments)
    if options.are_facts(arguments.data):
        if arguments.row is not None:
            raise RuleError("--row goes with a data file")
        return options.parse_facts(arguments.data, reading, engine.column_kinds)
    from ruleengine.data.read import read_frame, read_row

    if arguments.row is not None:
        return read_row(arguments.data[0], arguments.row, reading, engine.column_kinds)
    frame = read_frame(arguments.data[0], reading, engine.column_kinds).frame
    if frame.height != 1:
        raise RuleError(f"{arguments.data[0]} has {frame.height} rows", hint="choose one with --row N")
    return frame.row(0, named=True)


def _answer(
    engine: ruleengine.Engine, result: ruleengine.Result, facts: dict[str, Any], arguments: Namespace
) -> Explanation:
    if arguments.why_not:
        return result.why_not(*_goal(arguments.why_not), lang=arguments.lang)
    if not arguments.how_to:
        return result.why(arguments.why, arguments.lang)
    from ruleengine.check import how_to

    goal = dict(map(_goal, arguments.how_to))
    fixed = [
        name
        for names in arguments.fixed
        for name in ([names] if engine.plan.find(names) else names.split(","))
    ]
    changes = how_to(engine.rules, facts, goal, fixed=fixed)
    return explain_changes(engine.plan, result.facts, goal, changes, arguments.lang)


def _goal(words: str) -> tuple[str, Any]:
    name, equals, value = words.partition("=")
    return name.strip(), value if equals else True
