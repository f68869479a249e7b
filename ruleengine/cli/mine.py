"""`ruleengine mine DATA`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ruleengine.cli.mining import add_mining_options, load_baskets, mine_itemsets, mine_rules
from ruleengine.cli.options import add_output_options
from ruleengine.cli.output import chosen_format, note, refuse_overwriting, write_table, write_text
from ruleengine.data.options import extension
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="baskets or a table; - for standard input")
    add_output_options(parser)
    parser.add_argument(
        "--ruleset", action="store_true", help="write the rules in the rule language, as -o X.rules does"
    )
    parser.add_argument("--itemsets", action="store_true", help="list the frequent itemsets instead of rules")
    parser.add_argument("--kind", metavar="KIND", help="list the itemsets that are: all, closed or maximal")
    parser.add_argument("--steps", action="store_true", help="show Apriori's tables, level by level")
    add_mining_options(parser)


def run(arguments: Namespace) -> int:
    import polars as pl

    from ruleengine.mine.steps import apriori_steps

    refuse_overwriting([arguments.output], [arguments.data, arguments.taxonomy])
    path = None if arguments.output == "-" else arguments.output
    as_ruleset = arguments.ruleset or extension(path or "") == ".rules"
    as_itemsets = arguments.itemsets or arguments.kind is not None
    if as_ruleset and (as_itemsets or arguments.format):
        raise RuleError(
            msg("a ruleset takes neither itemsets nor --format"),
            hint=msg("write them to a table, such as -o out.csv"),
        )
    format = None if as_ruleset else chosen_format(arguments)
    baskets = load_baskets(arguments)
    rules = None if as_itemsets else mine_rules(baskets, arguments)
    found = mine_itemsets(baskets, arguments, arguments.kind or "all") if rules is None else rules
    if arguments.steps:
        note(apriori_steps(baskets, found.min_count, arguments.max_length))
    if rules is not None and as_ruleset:
        ruleset = rules.to_ruleset(arguments.lang)
        ruleset.save(path) if path else write_text(str(ruleset))
    else:
        frame = found.to_polars().drop("antecedent support", "consequent support", strict=False)
        frame = (
            frame.with_columns(pl.col(pl.List(pl.Int64)).cast(pl.List(pl.String)))
            if format in ("csv", "table")
            else frame
        )
        write_table(
            frame.with_columns(pl.col(pl.Float64).round_sig_figs(4)) if format == "table" else frame,
            arguments,
        )
    note(found.summary)
    if not len(found):
        note(msg("to find some, lower the minimums, or leave them out for the top few"))
    return 0
