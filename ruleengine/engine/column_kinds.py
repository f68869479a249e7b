"""What a file's reader must know of the rules: which columns they read, and as what."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from ruleengine.data.options import RuleKinds
from ruleengine.engine.conversion import as_read
from ruleengine.engine.keys import match_keys, objects_in
from ruleengine.language.values import Kind, fold
from ruleengine.plan.model import Attribute, ItemList, Plan


def column_kinds(
    plan: Plan,
    names: Sequence[str],
    owner: ItemList | None = None,
    elsewhere: Sequence[str] = (),
    every_column: bool = False,
) -> RuleKinds:
    """For a table of cases, or of the items of `owner`. What is named `elsewhere` needs no column."""
    read = objects_in(plan, owner)
    objects = [name for name in names if fold(str(name)) in read] if read else []
    taken = {fold(str(name)) for name in (*names, *elsewhere)} if objects else set()
    starts = tuple(f"{fold(name)}." for name in objects)
    own = (each.own_name for each in (plan.givable(owner) if objects else ()))
    inside = [name for name in own if fold(name).startswith(starts) and fold(name) not in taken]
    matched = match_keys(plan, [*names, *elsewhere, *inside], every_column, owner)
    for name in (*elsewhere, *inside):
        matched.pop(name, None)
    kinds = RuleKinds(
        {name: _kind(attribute) for name, attribute in matched.items()},
        {name: partial(as_read, attribute) for name, attribute in matched.items()},
    )
    if nested := [*objects, *(name for name, attribute in matched.items() if attribute.items)]:
        kinds.update(dict.fromkeys(nested))
        kinds.nested = {name: dict(_paths(plan, owner, "")) for name in nested}
    return kinds


def _kind(attribute: Attribute) -> Kind | None:
    return None if attribute.open_kind else Kind.TEXT if attribute.is_list else attribute.kind


def _paths(plan: Plan, owner: ItemList | None, outer: str) -> Iterator[tuple[str, Kind | None]]:
    for attribute in plan.givable(owner):
        path = outer + fold(attribute.own_name) if attribute.key or not owner else outer[:-1]
        yield from (
            _paths(plan, attribute.items, f"{path}.") if attribute.items else [(path, _kind(attribute))]
        )
