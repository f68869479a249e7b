"""What the rules tell apart in each input: its thresholds, its named values, and the texts that stand for all."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, permutations
from typing import Any

from ruleengine.check.limits import Clock
from ruleengine.check.lists import (
    all_expressions,
    all_tests,
    branches_in,
    name_at,
    real_slot,
)
from ruleengine.check.symbolic.items import MOST_ROWS, Path
from ruleengine.check.symbolic.variables import (
    Edge,
    Flag,
    Quantity,
    Variable,
)
from ruleengine.check.texts import (
    Fragment,
    Word,
    neighbours,
    new_words,
    representatives,
    respellings,
)
from ruleengine.language.values import Kind, Language, fold
from ruleengine.plan import model, walks
from ruleengine.plan.model import Attribute, Given, Plan


@dataclass(eq=False)
class Input:
    """One key of the facts, with its attribute in each plan that uses it."""

    name: str
    users: dict[Plan, Attribute] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    # Each set of values that a test, a conclusion or a declaration names.
    sets: list[Iterable[Any]] = field(default_factory=list)
    texts: list[str | Word] = field(default_factory=list)
    fragments: dict[Fragment, None] = field(default_factory=dict)
    respelled: Collection[str | Word] = ()
    # The others whose text its own meets, by comparison or by copying; or none.
    linked: list[Input] = field(default_factory=list, repr=False)
    copied: bool = False
    # A function reads it, and may tell any two texts apart.
    examined: bool = False
    # Its text is compared by order, as codes are with a table's ranges.
    ordered: bool = False
    # What it gives a value to, and in which item. Its `users` are named by that path.
    place: tuple[Attribute, Path] | None = None
    variable: Variable = field(init=False)
    # For an instant that may have an offset: its mark.
    offset: Quantity | None = None
    # For a list: whether it holds each value.
    members: dict[Any, Flag] = field(default_factory=dict)

    @property
    def named(self) -> list[Any]:
        return list(dict.fromkeys(value for values in self.sets for value in values))

    @property
    def is_override(self) -> bool:
        """Whether it gives a value for an attribute that rules conclude and read."""
        return any(each.given is Given.CHECKED for each in self.users.values())

    @property
    def expected(self) -> bool:
        """Whether a complete record has it; observed attributes that rules conclude may be left out."""
        return any(each.required or each.needs_column for each in self.users.values())


def paired(plans: Sequence[Plan], by_attribute: dict[Attribute, Input]) -> list[Input]:
    """One for each name in the plans. It fills `by_attribute`."""
    named: list[Input] = []
    for plan in plans:
        for attribute in plan.attributes:
            twins = (_twin(attribute, other) for other in plans if other is not plan)
            known = (by_attribute.get(twin) for twin in twins if twin)
            each = next((one for one in known if one and plan not in one.users), None)
            if each is None:
                named.append(each := Input(attribute.name))
            by_attribute[attribute] = each
            used = attribute.read or attribute.kind or attribute.required
            columns = attribute.owner and attribute.owner.columns
            if columns and attribute.slot in columns:
                each.sets += ([cell] for cell in dict.fromkeys(columns[attribute.slot][:MOST_ROWS]))
            is_given = not attribute.owner or attribute.owner.is_given
            if (
                used
                and is_given
                and attribute.given is not Given.IGNORED
                and not (attribute.items and attribute.items.made)
            ):
                each.users[plan] = attribute
            each.sets += (attribute.listed, attribute.vocabulary)
    return named


def survey(plan: Plan, by_attribute: Mapping[Attribute, Input], clock: Clock) -> None:
    def at(slot: int) -> Input:
        real = real_slot(plan, slot)
        return Input("") if real is None else by_attribute[plan.slots[real]]

    def copy(target: int, value: model.Expression) -> None:
        if isinstance(value, model.Constant):
            at(target).sets.append([value.value])
        elif isinstance(value, model.NewItem):
            for slot, part in zip(value.slots, value.parts, strict=True):
                copy(slot, part)
        elif isinstance(value, (model.Read, model.IfMissing)):
            read = [slot for slot in walks.slots_in(value) if plan.slots[slot].kind is Kind.TEXT]
            for each in _link(map(at, (target, *read) if read else ())):
                each.copied = True

    for branch in branches_in(plan):
        clock.tick()
        copy(branch.slot, branch.value)
    for expression in all_expressions(plan):
        for slot in (
            walks.slots_in(expression) if isinstance(expression, (model.Apply, model.Written)) else ()
        ):
            at(slot).examined = True
        if isinstance(expression, model.IfMissing) and isinstance(expression.fallback, model.Constant):
            at(expression.slot).sets.append([expression.fallback.value])
    for test in all_tests(plan):
        if isinstance(test, model.Member):
            at(test.slot).sets.append(test.values)
        elif isinstance(test, model.Contains):
            at(test.slot).fragments[test.function, test.text] = None
        elif isinstance(test, model.Compare) and test.kind is Kind.TEXT:
            for each in _link(map(at, walks.slots_in(test))):
                each.ordered |= test.relation[0] in "<>"
                each.sets += (
                    [side.value] for side in (test.left, test.right) if isinstance(side, model.Constant)
                )
        elif isinstance(test, model.Compare) and (bound := walks.threshold(test)):
            at(bound[0]).edges.append((bound[1], test.relation in ("<=", ">")))
        elif isinstance(test, model.Compare):
            # The cells of a table's column are thresholds too.
            for own, other in permutations((test.left, test.right)):
                columns = (
                    slot for slot in walks.slots_in(other) if (o := plan.slots[slot].owner) and o.columns
                )
                if isinstance(own, model.Read) and isinstance(other, (model.Read, model.IfMissing)):
                    at(own.slot).sets += [at(slot).named for slot in columns]


def find_texts(group: list[Input], inputs: Collection[Input], language: Language) -> None:
    """Texts that meet may all be alike, all differ, or differ only in how they are typed."""
    given = [e for e in group if e in inputs and any(u.kind is Kind.TEXT for u in e.users.values())]
    if not given:
        return
    sets = list({id(values): values for each in group for values in each.sets}.values())
    fragments = {fragment: None for each in group for fragment in each.fragments}
    named = representatives(
        sets, fragments, math.inf if any(e.examined or e.ordered for e in group) else len(given)
    )
    every = (value for values in sets for value in values)
    texts: list[str | Word] = [
        *named,
        *new_words(len(given), every, fragments, language),
    ]
    if any(each.ordered for each in group):
        # An unnamed text has no known place in the order, so it stays only if a function may need it.
        words = [word for word in texts if isinstance(word, Word)]
        unnamed = words if any(each.examined for each in group) else []
        texts = [*named, *neighbours(named), *(word.stem for word in words), *unnamed]
    copies = sum(each.copied for each in given)
    unlike = any(len({tuple(u.vocabulary) for u in each.users.values()}) > 1 for each in given)
    respelled = dict.fromkeys(respellings(texts, copies) if copies else respellings(named, unlike))
    texts += respelled
    for each in given:
        # A code without its zeros is an error once the rules name that code.
        each.respelled = respelled
        old, *new = (user.vocabulary for user in each.users.values())
        codes = (code for words in new for code in words if code.isdecimal() and not old.matches(code))
        each.texts = [
            *texts,
            *islice((code.lstrip("0") for code in codes if code.strip("0") and code[0] == "0"), 1),
        ]


def _link(inputs: Iterable[Input]) -> list[Input]:
    own = list(inputs)
    group = list(dict.fromkeys(other for each in own for other in (each, *each.linked)))
    for each in group:
        each.linked = group
    return own


def _twin(attribute: Attribute, other: Plan) -> Attribute | None:
    if not attribute.owner:
        return other.find(attribute.name)
    name = fold(name_at(attribute))
    return next((each for each in other.attributes if each.owner and fold(name_at(each)) == name), None)
