"""The options that say what to mine, which `mine` and the plots of association rules share."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from ruleengine.cli.options import add_language_option, add_reading_options, reading_options
from ruleengine.cli.output import note
from ruleengine.cli.targets import add_ignore_option, ignored_columns
from ruleengine.data.options import extension
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

if TYPE_CHECKING:
    from ruleengine.language.ast import RuleSet
    from ruleengine.mine import AssociationRules, Baskets, FrequentItemsets

_TOP_IF_UNSAID = 20
_FOR_ITEMSETS = ("min_support", "min_count", "top", "max_length", "include", "exclude", "algorithm", "limit")
_FOR_RULES = (
    *("min_confidence", "min_lift", "min_leverage", "min_conviction", "by", "max_consequent"),
    *("antecedent_has", "antecedent_lacks", "consequent_has", "consequent_lacks"),
    *("drop_redundant", "drop_unproductive", "min_interest"),
)


def add_mining_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group(f"what to find (with no minimum, the top {_TOP_IF_UNSAID})").add_argument
    add("--min-support", type=_number, metavar="SHARE", help="the least share of baskets: 0.05, 5%% or 1/20")
    add("--min-count", "--min-coverage", type=int, metavar="N", help="the least number of baskets")
    add("--min-confidence", type=_number, metavar="SHARE", help="default: 0.8, or none with --top")
    for measure in ("lift", "leverage", "conviction"):
        add(f"--min-{measure}", type=_number, metavar="X", help=f"the least {measure}")
    add("--top", type=int, metavar="K", help="the K best; it needs no minimum support")
    add("--by", metavar="MEASURE", help="sort by confidence (default), support, lift, leverage or conviction")
    add("--max-length", type=int, metavar="N", help="the most items in an itemset or a rule")
    add("--max-consequent", type=int, metavar="N", help="the most items in a consequent")
    add("--drop-redundant", action="store_true", default=None, help="drop rules that another one implies")
    add(
        "--drop-unproductive",
        action="store_true",
        default=None,
        help="drop rules no surer than a shorter one",
    )
    add("--algorithm", metavar="NAME", help="auto (default), apriori, eclat, fpgrowth or td-fpgrowth")
    add("--limit", type=int, metavar="N", help="stop past N itemsets or rules (default: 10000000)")

    add = parser.add_argument_group(
        "items (repeat for several; in a table, COLUMN or COLUMN=VALUE)"
    ).add_argument
    add("--include", action="append", metavar="ITEM", help="an item that must appear")
    add("--exclude", action="append", metavar="ITEM", help="an item that must not appear")
    for side in ("antecedent", "consequent"):
        add(f"--{side}-has", action="append", metavar="ITEM", help=f"an item that must be in the {side}")
        add(
            f"--{side}-lacks", action="append", metavar="ITEM", help=f"an item that must not be in the {side}"
        )

    add = parser.add_argument_group("baskets").add_argument
    add(
        "--layout",
        default="auto",
        metavar="NAME",
        help="baskets, long, one-hot or table (default: worked out)",
    )
    add(
        "--order-column",
        action="append",
        metavar="COLUMN",
        help="in a long table, the column that names the basket; repeat it, or use commas, for several",
    )
    add("--item-column", metavar="COLUMN", help="in a long table, the column that names the item")
    add("--bins", type=int, default=4, metavar="N", help="intervals for each numeric column (default: 4)")
    add("--taxonomy", metavar="FILE", help="JERARQUIA lines in a .rules file, or a table of item and parent")
    add(
        "--min-interest",
        type=_number,
        metavar="X",
        help="how far a rule must beat its parent's (default: 1.1)",
    )
    add_ignore_option(parser)
    add_language_option(parser)
    add_reading_options(parser)


def load_baskets(arguments: Namespace) -> Baskets:
    from ruleengine.mine import read_baskets

    return read_baskets(
        arguments.data,
        arguments.layout,
        order_column=arguments.order_column,
        item_column=arguments.item_column,
        bins=arguments.bins,
        taxonomy=arguments.taxonomy,
        language=arguments.lang or "es",
        options=reading_options(arguments),
    )


def mine_itemsets(baskets: Baskets, arguments: Namespace, kind: str) -> FrequentItemsets:
    from ruleengine.mine import frequent_itemsets

    _refuse(arguments, _FOR_RULES, msg("is for rules, not itemsets"))
    options = _given(arguments, _FOR_ITEMSETS) | _ignoring(baskets, arguments)
    if not _has_threshold(options):
        options["top"] = _TOP_IF_UNSAID
    return frequent_itemsets(baskets, kind=kind, **options)


def mine_rules(baskets: Baskets, arguments: Namespace) -> AssociationRules:
    from ruleengine.mine import association_rules

    options = _given(arguments, (*_FOR_ITEMSETS, *_FOR_RULES)) | _ignoring(baskets, arguments)
    if not _has_threshold(options):
        options = {"top": _TOP_IF_UNSAID, "by": "leverage", **options}
    return association_rules(baskets, **options)


def add_plot_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="baskets to mine, or a .rules file of mined rules")
    add_mining_options(parser)


def rules_to_plot(arguments: Namespace) -> AssociationRules | RuleSet:
    if extension(arguments.data) == ".rules":
        from ruleengine import load

        _refuse(
            arguments,
            (*_FOR_ITEMSETS, *_FOR_RULES, "taxonomy", "ignore"),
            msg("is for baskets, and these are rules"),
        )
        return load(arguments.data)
    found = mine_rules(load_baskets(arguments), arguments)
    note(found.summary)
    return found


def _given(arguments: Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in names if getattr(arguments, name) is not None}


def _ignoring(baskets: Baskets, arguments: Namespace) -> dict[str, Any]:
    from ruleengine.mine.table_items import TableItems

    if not arguments.ignore:
        return {}
    if not isinstance(baskets.items, TableItems):
        raise RuleError(
            msg("--ignore is for a table's columns, and this is read as {form}", form=baskets.form),
            hint=msg("leave an item out with --exclude"),
        )
    return {"exclude": [*(arguments.exclude or ()), *ignored_columns(baskets.items.names, arguments)]}


def _has_threshold(options: dict[str, Any]) -> bool:
    return bool(options.keys() & {"min_support", "min_count", "top"})


def _refuse(arguments: Namespace, names: tuple[str, ...], reason: str) -> None:
    for name in _given(arguments, names):
        raise RuleError(
            msg("--{name} {reason}", name=name.replace("_", "-"), reason=reason), hint=msg("leave it out")
        )


def _number(text: str) -> Fraction:
    try:
        figure = text.strip().removesuffix("%").replace(",", ".")
        number = Fraction(figure if "/" in figure else str(float(figure)))
    except (ValueError, ZeroDivisionError):
        raise ArgumentTypeError(f"{text} is not a number such as 0.05, 5% or 1/20") from None
    return number / 100 if text.strip().endswith("%") else number
