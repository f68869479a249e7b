"""`ruleengine recommend RULES ITEM ...`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ruleengine import Engine, load
from ruleengine.cli.options import add_language_option, add_output_options, parse_facts
from ruleengine.cli.output import note, write_records
from ruleengine.language.diagnostics import did_you_mean

_COLUMNS = ("item", "confidence", "support", "lift", "rule")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("rules", metavar="RULES", help="mined rules, as written by: mine DATA -o X.rules")
    parser.add_argument(
        "items", nargs="+", metavar="ITEM", help="the basket; for a table's rules, facts such as edad=22"
    )
    parser.add_argument(
        "--top", type=int, default=5, metavar="K", help="how many items to suggest (default: 5)"
    )
    add_output_options(parser)
    add_language_option(parser)


def run(arguments: Namespace) -> int:
    from ruleengine.mine.recommendation import recommend

    rules = load(arguments.rules)
    engine = Engine(rules)
    basket = (
        arguments.items if engine.plan.basket else parse_facts(arguments.items, None, engine.column_kinds)
    )
    found = recommend(rules, basket, arguments.top)
    language = arguments.lang or rules.language
    rows = ((one.item, one.confidence, one.support, one.lift, one.because(language)) for one in found)
    write_records([dict(zip(_COLUMNS, row, strict=True)) for row in rows], arguments, _COLUMNS)
    for name in basket:
        if engine.plan.find(name) is None:
            note("; ".join(filter(None, [f"no rule names {name}", did_you_mean(name, engine.plan.names)])))
    if not found:
        note("no rule suggests anything more")
    return 0
