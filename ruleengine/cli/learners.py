"""A learner's options, which `learn` and `evaluate` share."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

from ruleengine.api import load
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

OPTIONS = (
    "max_rules",
    "max_conditions",
    "class_weight",
    "positive",
    "cost",
    "min_recall",
    "monotone",
    "keep",
    "set",
)
_WORDS = {"true": True, "yes": True, "false": False, "no": False, "none": None}


def add_learner_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the learner's options").add_argument
    add("--max-rules", type=int, metavar="N", help="the most rules, a default included")
    add("--max-conditions", type=int, metavar="N", help="the most tests in a rule")
    add("--class-weight", metavar="WEIGHTS", help="balanced, or weights such as fraude=10,normal=1")
    add("--positive", metavar="CLASS", help="the class that counts as the risk (default: the rarest)")
    add("--cost", metavar="COST", help="the false alarms that missing a risk is worth, such as 5 or fraude=5")
    add("--min-recall", metavar="SHARE", help="the share of the risks to find, such as 0.8 or fraude=0.8")
    add(
        "--monotone",
        metavar="COLUMN=SIGN",
        action="append",
        help="more of it never lowers (+1) or never raises (-1) the risk, such as deuda=+1,ingresos=-1",
    )
    add("--keep", metavar="RULES", help="rules that stay and win; the rest is learned around them")
    add("--set", metavar="NAME=VALUE", action="append", help="any other option, such as optimizations=4")


def learner_options(arguments: Namespace) -> dict[str, Any]:
    """The options that were given, as a learner takes them."""
    weights = arguments.class_weight
    given = {
        "max_rules": arguments.max_rules,
        "max_conditions": arguments.max_conditions,
        "class_weight": weights
        if weights in (None, "balanced")
        else _settings(weights, "--class-weight", "fraude=10"),
        "positive": arguments.positive,
        "cost": _by_class(arguments.cost, "--cost", "fraude=5"),
        "min_recall": _by_class(arguments.min_recall, "--min-recall", "fraude=0.8"),
        "monotone": arguments.monotone and _settings(",".join(arguments.monotone), "--monotone", "deuda=+1"),
        "keep": arguments.keep and load(arguments.keep),
    }
    others = (_setting(entry, "--set", "optimizations=4") for entry in arguments.set or ())
    return {name: value for name, value in given.items() if value is not None} | {
        name.replace("-", "_"): value for name, value in others
    }


def _by_class(text: str | None, flag: str, example: str) -> Any:
    return _settings(text, flag, example) if text and "=" in text else text and _value(text)


def _settings(text: str, flag: str, example: str) -> dict[str, Any]:
    return dict(_setting(entry, flag, example) for entry in text.split(","))


def _setting(entry: str, flag: str, example: str) -> tuple[str, Any]:
    name, _, text = (part.strip() for part in entry.rpartition("="))
    if not name:
        raise RuleError(
            msg("{flag} takes NAME=VALUE, not {entry}", flag=flag, entry=entry),
            hint=msg("such as {flag} {example}", flag=flag, example=example),
        )
    return name, _value(text)


def _value(text: str) -> Any:
    for convert in (int, float):
        try:
            return convert(text)
        except ValueError:
            continue
    return _WORDS.get(text.lower(), text)
