"""Reading the attributes of PMML's elements."""

from __future__ import annotations

import math
from xml.etree.ElementTree import Element

from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg


def unsupported(what: str) -> RuleError:
    return RuleError(
        msg("{what} cannot be written as rules", what=what), hint=msg("export the model again without it")
    )


def required(element: Element, name: str) -> str:
    value = element.get(name)
    if value is None:
        raise RuleError(msg("a {tag} has no {name}", tag=element.tag, name=name))
    return value


def number(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise RuleError(msg("{text:.80} is not a finite number", text=repr(text)))
    return value
