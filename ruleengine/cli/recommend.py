"""`ruleengine recommend RULES ITEM ...`."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

from ruleengine import Engine
from ruleengine.cli import options
from ruleengine.cli.output import note, refuse_overwriting, write_records
from ruleengine.data.rule_tables import read_table
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.files import read_ruleset
from ruleengine.language.messages import msg

_COLUMNS = ("item", "confidence", "support", "lift", "rule")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("rules", metavar="RULES", help="mined rules, as written by: mine DATA -o X.rules")
    parser.add_argument(
        "items", nargs="+", metavar="ITEM", help="the basket; for a table's rules, facts such as edad=22"
    )
    parser.add_argument(
        "--top", type=int, default=5, metavar="K", help="how many items to suggest (default: 5)"
    )
    options.add_output_options(parser)
    options.add_language_option(parser)


def run(arguments: Namespace) -> int:
    from ruleengine.mine.recommendation import recommender_of

    refuse_overwriting([arguments.output], [arguments.rules])
    rules = read_ruleset(arguments.rules, read_table=read_table)
    recommender = recommender_of(rules)
    found = recommender(_basket(arguments.items, recommender.engine), arguments.top)
    language = arguments.lang or rules.language
    rows = ((one.item, one.confidence, one.support, one.lift, one.because(language)) for one in found)
    write_records([dict(zip(_COLUMNS, row, strict=True)) for row in rows], arguments, _COLUMNS)
    if not found:
        note(msg("no rule suggests anything more"))
    return 0


def _basket(words: list[str], engine: Engine) -> list[str] | dict[str, object]:
    plan = engine.plan
    for word in words:
        is_file = options.names_data_file(word) or ("." in word and os.path.isfile(word))
        if "=" not in word and is_file and plan.find(word) is None:
            raise RuleError(
                msg("recommend takes one basket, and {word} names a data file", word=word),
                hint=msg('give its items, as in pan "café molido", or facts such as edad=22'),
            )
    if plan.basket:
        return options.basket_items(words, plan)
    if not any("=" in word for word in words):
        raise RuleError(
            msg("these rules are not about baskets")
            if engine.rules.rules
            else msg("there are no rules to recommend from"),
            hint=msg("a table's rules take facts such as edad=22; those of baskets start with CESTA"),
        )
    facts = options.parse_facts(words, None, engine.column_kinds, engine.rules.language)
    options.note_unknown(facts, plan)
    return facts
