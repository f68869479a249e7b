"""Matches the keys of a record, or the columns of a table, with the attributes of a plan."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, TypeVar

from ruleengine.engine.faults import bad_fact, required
from ruleengine.language.diagnostics import Diagnostic, RuleError, did_you_mean
from ruleengine.language.messages import join_messages, msg, setting
from ruleengine.language.values import fold
from ruleengine.plan.kinds import sure_spellings
from ruleengine.plan.model import Attribute, ItemList, Plan

Key = TypeVar("Key", bound=Hashable)
SHORTEST_NAME_WITH_SLIPS = 4


def match_keys(
    plan: Plan, keys: Sequence[Key], every_column: bool = False, owner: ItemList | None = None
) -> dict[Key, Attribute]:
    """The attribute that each useful key of a case, or of an item of `owner`, gives.

    With `every_column`, no input may be left without one.
    """
    matched: dict[Key, Attribute] = {}
    key_of: dict[int, Key] = {}
    unused: list[str] = []
    faults: list[Diagnostic] = []
    for key in keys:
        names = plan.names.matches(f"{owner.names[0].name}.{key}" if owner else str(key))
        attribute = plan.by_name[names[0]] if names else None
        if attribute is None or attribute.owner is not owner:
            unused.append(str(key))
        elif len(names) > 1:
            faults.append(
                Diagnostic(
                    msg("{key} could be {names}", key=key, names=join_messages(msg(" or "), names)),
                    hint=msg("spell it as it is declared"),
                )
            )
        elif not attribute.is_givable:
            continue
        elif attribute.slot in key_of and not plan.basket:
            both = f'"{key_of[attribute.slot]}" and "{key}"'
            faults.append(
                bad_fact(
                    attribute,
                    msg("{both} both give {attribute}", both=both, attribute=attribute.name),
                    hint=msg("rename or drop one of them"),
                )
            )
        else:
            matched[key], key_of[attribute.slot] = attribute, key
    if plan.basket and every_column and plan.attributes and not matched:
        hint = msg(
            "give a column for each item, or use {option}",
            option=setting("--allow-missing", "allow_missing=True"),
        )
        faults.append(Diagnostic(msg("no column of the table is an item of these rules"), hint=hint))
    if not plan.basket:
        if plan.lone_words and not owner:
            faults += _ambiguous_words(plan, unused)
        absent = [a for a in plan.inputs if a.owner is owner and a.slot not in key_of]
        faults += _absent_inputs(plan, absent, unused, every_column)
    if faults:
        raise RuleError(*faults)
    return matched


def objects_in(plan: Plan, owner: ItemList | None) -> dict[str, Attribute]:
    """The folded path of each nested object that rules read in a case or an item, with an attribute inside it."""
    paths = [(each.own_name.split("."), each) for each in plan.givable(owner) if each.key or not owner]
    return {fold(".".join(parts[:end])): each for parts, each in paths[::-1] for end in range(1, len(parts))}


def must_be_object(name: str, attributes: Sequence[Attribute], keys: Iterable[Any]) -> bool:
    """For the path of an object. A plain value may share it if that is an attribute too, or beside flat keys inside it."""
    path = fold(name)
    is_attribute = any(fold(each.own_name) == path for each in attributes)
    return not is_attribute and not any(fold(str(key)).startswith(f"{path}.") for key in keys)


def _ambiguous_words(plan: Plan, unused: list[str]) -> list[Diagnostic]:
    words = (plan.lone_words[key] for key in map(fold, unused) if key in plan.lone_words)
    return [
        Diagnostic(
            msg("{word} could be a value or the input of that name", word=word.value),
            word.place,
            sure_spellings(plan.rules, word),
        )
        for word in words
    ]


def _absent_inputs(
    plan: Plan, absent: list[Attribute], unused: list[str], every_column: bool
) -> list[Diagnostic]:
    faults: list[Diagnostic] = []
    without_column = []
    folded = {fold(key): key for key in unused}
    for attribute in absent:
        name = fold(attribute.own_name)
        slips = [folded[key] for key in folded if is_slip(name, key)]
        if slips:
            hint = msg(
                "correct the name, or add an empty {attribute} if it is truly missing",
                attribute=attribute.name,
            )
            faults.append(
                bad_fact(
                    attribute,
                    msg(
                        "{attribute} is not given, but {key} is, which no rule uses",
                        attribute=attribute.name,
                        key=slips[0],
                    ),
                    hint,
                )
            )
        elif attribute.required:
            faults.append(required(attribute))
        elif every_column and attribute.needs_column:
            without_column.append(attribute.name)
    if every_column and without_column:
        allow = msg(
            "to run with those inputs missing, use {option}",
            option=setting("--allow-missing", "allow_missing=True"),
        )
        guess = did_you_mean(without_column[0], unused) if len(without_column) == 1 else None
        message = msg("the table has no column for {inputs}", inputs=", ".join(without_column))
        faults.append(
            Diagnostic(message, hint=msg("{guess} Or, {allow}", guess=guess, allow=allow) if guess else allow)
        )
    return faults


def is_slip(name: str, key: str) -> bool:
    """One letter added, dropped or changed, or two neighbours swapped."""
    if len(name) < SHORTEST_NAME_WITH_SLIPS or abs(len(name) - len(key)) > 1:
        return False
    shared = next(
        (at for at, (ours, theirs) in enumerate(zip(name, key, strict=False)) if ours != theirs), None
    )
    first, second = (text[min(len(name), len(key)) if shared is None else shared :] for text in (name, key))
    swapped = first[:2] == second[1::-1] and first[2:] == second[2:]
    close = swapped or first[1:] in (second, second[1:]) or first == second[1:]
    return close and re.sub(r"\d", "", name) != re.sub(r"\d", "", key)
