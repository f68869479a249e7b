"""Rulesets from text and from files, with every fault in them found at once."""

from __future__ import annotations

from os import PathLike

from ruleengine.data.rule_tables import read_table
from ruleengine.language.ast import RuleSet
from ruleengine.language.files import read_ruleset
from ruleengine.language.parser import parse_ruleset
from ruleengine.plan.build import plan_as_written


def parse(text: str) -> RuleSet:
    """The ruleset that a text spells. It may not include files; `load` allows that."""
    return plan_as_written(parse_ruleset(text)).rules


def load(path: str | PathLike[str]) -> RuleSet:
    """The ruleset in a `.rules`, `.json` or `.yaml` file."""
    return plan_as_written(read_ruleset(path, read_table=read_table)).rules
