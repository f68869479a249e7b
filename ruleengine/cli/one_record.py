"""The arguments that name a ruleset and one record: facts, a row of a file, or a logged decision."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any, NamedTuple

from ruleengine.api import load
from ruleengine.cli import options
from ruleengine.cli.output import note
from ruleengine.engine.engine import Engine
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

if TYPE_CHECKING:
    from ruleengine.policy.history import LoggedDecision

_LINES_LISTED = 10


class Chosen(NamedTuple):
    """The rules, the facts if the arguments name any, and the decision if it comes from a log."""

    engine: Engine
    facts: dict[str, Any] | None
    logged: LoggedDecision | None = None


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "rules", metavar="RULES", help="the rule file, or a decision log with its rules beside it"
    )
    parser.add_argument(
        "data", metavar="DATA", nargs="*", help="a data file, a decision log, or facts such as edad=22"
    )
    parser.add_argument(
        "--row", type=int, metavar="N", help="the row of DATA, from 1; needed if it has several"
    )
    parser.add_argument(
        "--where",
        metavar="FIELD=VALUE",
        action="append",
        help="find the logged decision with this value; repeatable",
    )
    parser.add_argument(
        "--any-ruleset", action="store_true", help="take a logged decision that other rules made"
    )
    options.add_layout_options(parser)
    options.add_reading_options(parser)


def chosen(arguments: Namespace) -> Chosen:
    words = [arguments.rules, *arguments.data]
    log = words[-1] if len(words) <= 2 and _is_log(words[-1]) else None
    if log is None:
        if arguments.where:
            raise RuleError(
                msg("--where finds a decision in the service's log"), hint=msg("for a data file, use --row N")
            )
        engine = Engine(load(arguments.rules))
        names_facts = arguments.data or arguments.list or arguments.row is not None
        return Chosen(engine, _facts(engine, arguments) if names_facts else None)
    rules = load(arguments.rules) if arguments.data else None
    decision = _logged(log, arguments)
    if rules is not None and arguments.any_ruleset:
        return Chosen(Engine(rules), decision.facts)
    rules = decision.rules(rules)
    decision.replay(rules)
    note(
        msg(
            "{place}: decided at {time} by ruleset {ruleset}",
            place=decision.place,
            time=decision.time,
            ruleset=decision.ruleset,
        )
    )
    if decision.via == "page":
        note(msg("this decision was made on the page"))
    return Chosen(Engine(rules), decision.facts, decision)


def _is_log(word: str) -> bool:
    if word.endswith(".rules") or options.are_facts([word]):
        return False
    from ruleengine.batch.decision_log import is_decision_log

    return is_decision_log(word)


def _logged(log: str, arguments: Namespace) -> LoggedDecision:
    from ruleengine.policy.history import decision_at, find_decisions

    if not arguments.where:
        return decision_at(log, arguments.row)
    if arguments.row is not None:
        raise RuleError(msg("choose the decision with --where or with --row, not both"))
    found = find_decisions(log, options.fact_texts(arguments.where))
    if not found:
        raise RuleError(
            msg("no decision has {where}", where=" ".join(arguments.where)),
            place=log,
            hint=msg("the log holds the facts that rules read, and the fields named with serve --key"),
        )
    if len(found) > 1:
        lines = ", ".join(str(each.line) for each in found[-_LINES_LISTED:])
        note(
            msg(
                "{count:,} decisions match, and this is the last; --row chooses among lines such as {lines}",
                count=len(found),
                lines=lines,
            )
        )
    return found[-1]


def _facts(engine: Engine, arguments: Namespace) -> dict[str, Any]:
    reading = options.reading_options(arguments)
    arguments.data = options.with_items_as_facts(arguments.data, engine.plan)
    if options.are_facts(arguments.data) and not arguments.list:
        if arguments.row is not None:
            raise RuleError(msg("--row goes with a data file"))
        return options.parse_facts(arguments.data, reading, engine.column_kinds, engine.rules.language)
    from ruleengine.batch.one_case import read_case

    origin, layout = options.file_and_layout(arguments.data, arguments, engine)
    return read_case(engine.plan, origin, arguments.row, reading, layout)
