"""The faults that only a run can find, worded once for records and tables."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ruleengine.language.diagnostics import Diagnostic, RuleError
from ruleengine.language.messages import join_messages, msg
from ruleengine.plan.model import Attribute, Branch, Plan


@dataclass(frozen=True, slots=True)
class BadFact(Diagnostic):
    """A fault in what was given for one attribute."""

    attribute: str = ""


def bad_fact(attribute: Attribute, message: str, hint: str | None = None) -> BadFact:
    return BadFact(message, hint=hint, attribute=attribute.name)


def required(attribute: Attribute) -> BadFact:
    return bad_fact(attribute, msg("{attribute} is required, but it is not given", attribute=attribute.name))


def not_an_object(path: str, inside: Attribute) -> RuleError:
    hint = msg("the rules read {attribute}, so give an object with that field", attribute=inside.name)
    return RuleError(bad_fact(inside, msg("{name} is a single value, not an object", name=path), hint))


def not_an_item(path: str, items: Attribute, inside: Attribute) -> RuleError:
    hint = msg("give each item as an object with keys such as {own_name}", own_name=inside.own_name)
    return RuleError(bad_fact(items, msg("{name} is a single value, not an object", name=path), hint))


def not_a_list(path: str, items: Attribute, given: object) -> RuleError:
    message = msg(
        "{attribute} must be a list of items, not {name}", attribute=path, name=type(given).__name__
    )
    return RuleError(bad_fact(items, message, msg("put a single item in a list of its own")))


class RowError(RuleError):
    """A fault in one row of a table.

    Args:
        row: The row's position, from 0. The message counts from 1.
        reason: What is wrong with it.
        hint: What to do about it.

    Example:
        >>> from ruleengine import RowError
        >>> print(RowError(0, "age is negative"))
        row 1: age is negative
    """

    def __init__(self, row: int, reason: str, hint: str | None = None) -> None:
        super().__init__(reason, place=msg("row {row}", row=row + 1), hint=hint)
        self.row, self.reason, self.hint = row, reason, hint

    def __reduce__(self) -> tuple[Any, ...]:
        return RowError, (self.row, self.reason, self.hint)


def disagreement(attribute: Attribute | str, first: Branch, second: Branch) -> RuleError:
    message = msg(
        "rules {first} and {second} both hold and disagree on {attribute}",
        first=first.name,
        second=second.name,
        attribute=getattr(attribute, "name", attribute),
    )
    related = (
        ((msg("rule {second} is here", second=second.name), second.source.place),)
        if second.source.place
        else ()
    )
    hint = msg("give one a higher priority, or make their conditions exclude each other")
    return RuleError(Diagnostic(message, first.source.place, hint, related))


def contradiction(
    plan: Plan, attribute: Attribute, given: object, concluded: object, path: str | None = None
) -> RuleError:
    roles = ("OBSERVADO", "CALCULADO") if plan.rules.language == "es" else ("OBSERVED", "CALCULATED")
    observed, calculated = (f"{role} {attribute.name}" for role in roles)
    message = msg(
        "{path} is given as {given}, but the rules conclude {concluded}",
        path=path or attribute.name,
        given=given,
        concluded=concluded,
    )
    hint = msg(
        "declare {observed} to let a given value stand, or {calculated} to ignore it",
        observed=observed,
        calculated=calculated,
    )
    return RuleError(bad_fact(attribute, message, hint))


def matches_disagree(path: str, branch: Branch, offers: Mapping[str, str]) -> RuleError:
    """`offers` has each value, with the first items that give it."""
    both = join_messages(
        msg(" and "),
        [msg("{value} for {items}", value=value, items=items) for value, items in list(offers.items())[:2]],
    )
    hint = msg(
        "narrow the rule to one match, or give the attribute a strategy that takes several, such as "
        "maximo or todas"
    )
    return RuleError(
        msg(
            "the matches of rule {branch} disagree on {path}: {both}",
            branch=branch.name,
            path=path,
            both=both,
        ),
        place=branch.source.place,
        hint=hint,
    )
