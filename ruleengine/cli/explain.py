"""`ruleengine explain`: why one record got its decision, why not another, and what would change it."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from datetime import datetime
from pathlib import Path
from typing import Any

import ruleengine
from ruleengine.cli import one_record, options
from ruleengine.cli.output import refuse_overwriting, write_text
from ruleengine.data.numbers import number_digits
from ruleengine.data.records import printable
from ruleengine.engine.conversion import apparent_kind
from ruleengine.engine.explain.changes import explain_changes
from ruleengine.engine.explain.explanation import Explanation
from ruleengine.engine.explain.report import report
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind
from ruleengine.plan.model import Plan


def add_arguments(parser: ArgumentParser) -> None:
    one_record.add_arguments(parser)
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
    parser.add_argument("--html", metavar="FILE", help="write the explanation as one page that prints well")
    options.add_language_option(parser)
    options.add_output_file_option(parser, "write to FILE")


def run(arguments: Namespace) -> int:
    if sum(map(bool, (arguments.why, arguments.why_not, arguments.how_to, arguments.trace))) > 1:
        raise RuleError(
            msg("ask one question at a time"), hint=msg("choose --why, --why-not, --how-to or --trace")
        )
    if arguments.fixed and not arguments.how_to:
        raise RuleError(msg("--fixed goes with --how-to"))
    if arguments.html and arguments.trace:
        raise RuleError(msg("a trace is JSON, so it does not go with --html"))
    inputs = [arguments.rules, *arguments.data, *options.list_files(arguments).values()]
    refuse_overwriting([arguments.output, arguments.html], inputs)
    engine, given, logged = one_record.chosen(arguments)
    facts = given or {}
    result = engine.run(facts)
    if arguments.trace:
        write_text(result.trace.to_json() + "\n", arguments.output, "JSON")
        return 0
    answer, extension = _answer(engine, result, facts, arguments), Path(arguments.output or "").suffix.lower()
    pages = [path for path in (arguments.html, extension == ".html" and arguments.output) if path]
    if pages:
        from ruleengine.batch.rule_versions import fingerprint

        day = datetime.fromisoformat(logged.time).date() if logged else None
        case = ", ".join(arguments.where or ()) or None
        version = logged.ruleset if logged else fingerprint(engine.rules)
        letter = report(engine.rules, result, answer, version, day, case)
        for page in pages:
            write_text(letter, page, "HTML")
    if extension == ".html":
        return 0
    if arguments.format == "json" or extension == ".json":
        write_text(answer.to_json() + "\n", arguments.output, "JSON")
    elif arguments.output or not arguments.html:
        write_text("".join(f"{printable(line)}\n" for line in str(answer).split("\n")), arguments.output)
    return 0


def _answer(
    engine: ruleengine.Engine, result: ruleengine.Result, facts: dict[str, Any], arguments: Namespace
) -> Explanation:
    if arguments.why_not:
        return result.why_not(*_goal(arguments.why_not, engine.plan), lang=arguments.lang)
    if not arguments.how_to:
        return result.why(arguments.why, arguments.lang)
    from ruleengine.check import how_to

    goals = (_goal(words, engine.plan) for words in arguments.how_to)
    goal = {name: _wanted(engine.plan, name, value, arguments) for name, value in goals}
    fixed = [
        name
        for names in arguments.fixed
        for name in ([names] if engine.plan.find(names) else names.split(","))
    ]
    changes = how_to(engine.rules, facts, goal, fixed=fixed)
    return explain_changes(engine.plan, result.facts, goal, changes, arguments.lang)


def _wanted(plan: Plan, name: str, text: Any, arguments: Namespace) -> Any:
    from ruleengine.check.expectations import as_typed

    attribute, value = plan.find(name), as_typed(plan, name, text, options.reading_options(arguments))
    is_number = attribute and attribute.kind is Kind.NUMBER and apparent_kind(value) is Kind.NUMBER
    return float(number_digits(value) or value) if is_number and isinstance(value, str) else value


def _goal(words: str, plan: Plan) -> tuple[str, Any]:
    name, equals, value = words.partition("=")
    if plan.find(name) is None and any(sign in name for sign in "<>≤≥≠!"):
        raise RuleError(
            msg("{words} is a comparison, and the question takes NAME=VALUE", words=words),
            hint=msg("add a rule such as IF total < 500 THEN cheap, and ask about cheap"),
        )
    return name.strip(), value if equals else True
