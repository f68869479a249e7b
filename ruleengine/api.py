"""Rulesets from text and from files, with every fault in them found at once."""

from __future__ import annotations

from os import PathLike

from ruleengine.data.rule_tables import read_table
from ruleengine.language.ast import RuleSet
from ruleengine.language.files import read_ruleset
from ruleengine.language.parser import parse_ruleset
from ruleengine.plan.build import plan_as_written


def parse(text: str) -> RuleSet:
    """Reads a ruleset from text. The text may not include files; `load` allows that.

    Args:
        text: Rules with Spanish or English keywords.

    Example:
        >>> from ruleengine import parse
        >>> len(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low"))
        2
    """
    return plan_as_written(parse_ruleset(text)).rules


def load(path: str | PathLike[str]) -> RuleSet:
    """Reads a ruleset from a file, with the files that it includes.

    Args:
        path: A `.rules`, `.json` or `.yaml` file.

    Example:
        >>> from ruleengine import load
        >>> load("rulesets/jugar.rules").names[:2]
        ('bochorno', 'temporal')
    """
    return plan_as_written(read_ruleset(path, read_table=read_table)).rules
