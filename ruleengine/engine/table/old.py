"""Tests of single values."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ruleengine.language.values import fold
from ruleengine.plan import model
from ruleengine.plan.model import Attribute, slots_in
from ruleengine.plan.operators import RELATIONS


def predicate(
    test: model.Member | model.Contains | model.Compare, attribute: Attribute
) -> Callable[[Any], bool]:
    """A test of one attribute against constants, as a function of its value."""
    if isinstance(test, model.Compare):
        assert isinstance(test.right, model.Constant)
        relation, bound = RELATIONS[test.relation], test.right.value
        return lambda value: relation(value, bound)
    negated = test.negated
    if isinstance(test, model.Contains):
        sought = test.text
        if attribute.is_list:
            return lambda values: any(sought in fold(value) for value in values) != negated
        return lambda value: (sought in fold(value)) != negated
    members = frozenset(test.values)
    if attribute.is_list:
        return lambda values: members.isdisjoint(values) == negated
    return lambda value: (value in members) != negated


def text_key(compare: model.Compare, slots: Sequence[Attribute]) -> Callable[[str], str]:
    """What makes two attributes' texts equal: they fold alike, unless a declaration tells them apart."""
    vocabularies = [slots[slot].vocabulary for slot in slots_in(compare)]
    return lambda text: f" {text}" if any(words.tells_apart(text) for words in vocabularies) else fold(text)


def agree(given: Any, concluded: Any) -> bool:
    return set(given) == set(concluded) if isinstance(given, tuple) else bool(given == concluded)
