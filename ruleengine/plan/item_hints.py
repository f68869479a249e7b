"""What to write instead, where a rule means the items of a list and does not name one."""

from __future__ import annotations

import re
from dataclasses import replace

from ruleengine.language import ast
from ruleengine.language.keywords import spell
from ruleengine.language.messages import msg
from ruleengine.language.printer import print_attribute, print_expression, print_name
from ruleengine.language.values import Language
from ruleengine.plan.model import ItemList


def for_aggregate(node: ast.Aggregate, lists: list[ItemList], language: Language) -> str | None:
    """For one that names no item. `lists` are those of the ruleset, but for tables."""
    first = next((each for each in ast.walk(node.argument) if isinstance(each, ast.Attribute)), None)
    if first is None:
        return None
    head, point, rest = first.name.partition(".")
    is_alone = node.argument is first and node.where is None
    if not point and len(lists) == 1 and is_alone:
        return msg("write {form}", form=_with(node, f"{lists[0].names[0].name}.{head}", language))
    if not (point or head.endswith("s")) or not ast.is_bare_value(head):
        return None
    is_plural = head.endswith("s") and len(head) > 1
    item, source = (_singular(head, language), head) if is_plural else (head, _plural(head, language))
    line = f"{spell('EACH', language)} {print_name(item)} {spell('IN', language)} {print_name(source)}"
    if not is_plural:
        return msg("add the line {line}, with the name that your data gives the list", line=line)
    form = _with(node, item + point + rest, language) if is_alone else print_attribute(item + point + rest)
    return msg("add the line {line}, and write {form}", line=line, form=form)


def _with(node: ast.Aggregate, name: str, language: Language) -> str:
    return print_expression(replace(node, argument=ast.Attribute(name)), language)


def _singular(word: str, language: Language) -> str:
    return re.sub("(?<=[aeiou][dlnr])es$|s$" if language == "es" else "s$", "", word)


def _plural(word: str, language: Language) -> str:
    return word + ("es" if language == "es" and word[-1] in "dlnr" else "s")
