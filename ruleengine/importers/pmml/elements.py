"""Reading the attributes of PMML's elements."""

from __future__ import annotations

import math
from xml.etree.ElementTree import Element

from ruleengine.language.diagnostics import RuleError


def unsupported(what: str) -> RuleError:
    return RuleError(f"{what} cannot be written as rules", hint="export the model again without it")


def required(element: Element, name: str) -> str:
    value = element.get(name)
    if value is None:
        raise RuleError(f"a {element.tag} has no {name}")
    return value


def number(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise RuleError(f"{text!r:.80} is not a finite number")
    return value
