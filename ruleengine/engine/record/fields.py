"""Takes from a record, or from an item, the values that the rules can use."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from functools import lru_cache
from itertools import zip_longest
from operator import itemgetter
from typing import Any, NamedTuple

from ruleengine.core.evaluation import Given
from ruleengine.engine.conversion import as_mapping, convert, is_plain_value, native
from ruleengine.engine.faults import not_a_list, not_an_item, not_an_object
from ruleengine.engine.keys import match_keys, must_be_object, objects_in
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, fold
from ruleengine.plan.model import Attribute, ItemList, Plan

MOST_LAYOUTS = 512
_NO_KEY = object()

Facts = dict[Any, Any]
# Unconverted values in the order of `Plan.givable`, perhaps without those that are only checked.
# That of a list is a list of such tuples.
Raw = tuple[Any, ...]


def as_facts(given: Any, basket: bool) -> Facts:
    """As `as_mapping`; for baskets it also takes a list of items."""
    if (facts := as_mapping(given)) is not None:
        return facts
    if basket and isinstance(given, Iterable) and not isinstance(given, (str, bytes)):
        return dict.fromkeys(map(str, given), True)
    forms = (
        msg("a list of items, or a mapping") if basket else msg("a mapping, a dataclass or a pydantic model")
    )
    raise RuleError(
        msg("facts must be {forms}, not {name}", forms=forms, name=type(given).__name__),
        hint=msg("a table goes to run_table"),
    )


def _changed(attribute: Attribute, field: str, value: Any) -> Attribute:
    other = copy(attribute)
    setattr(other, field, value)
    return other


def _convert_at(path: str, attribute: Attribute, value: Any) -> Any:
    """For an attribute of the item at this path."""
    try:
        return convert(attribute, value)
    except RuleError:
        return convert(
            _changed(attribute, "name", f"{path}{attribute.key}" if attribute.key else path[:-1]), value
        )


class Layout(NamedTuple):
    """For records with one set of keys. For another record of that size, `fetch` raises `KeyError`."""

    size: int
    fetch: Callable[[Facts], Raw]
    matched: dict[Any, Attribute]
    # The key of each raw value, if those are all that the record has.
    keys: tuple[Any, ...] = ()


class Fields:
    """Those of the case, or of the items of one list. Keys are matched once for each set of them."""

    def __init__(self, plan: Plan, owner: ItemList | None = None) -> None:
        self._plan, self._owner = plan, owner
        self.attributes = plan.givable(owner)
        self.lists = {at: Fields(plan, each.items) for at, each in enumerate(self.attributes) if each.items}
        self._objects = objects = objects_in(plan, owner)
        self._is_object = lru_cache(4096)(lambda key: fold(str(key)) in objects) if objects else None
        self.is_flat = not self.lists and not objects
        self._plain_value = next((each for each in self.attributes if owner and not each.key), None)
        self._layouts = lru_cache(MOST_LAYOUTS)(self._lay_out)
        self._latest = Layout(-1, lambda facts: (), {})

    def flattened(self, facts: Facts, path: str = "") -> Facts:
        """With a key for each path into those nested objects that the rules read. `path` is that of the item."""
        if not self._is_object:
            return facts
        flat: Facts = {}
        for name in self._flatten(facts, "", flat):
            if is_plain_value(flat[name]) and must_be_object(str(name), self.attributes, flat):
                raise not_an_object(f"{path}{name}", self._objects[fold(str(name))])
        return flat

    def _flatten(self, facts: Facts, prefix: str, flat: Facts) -> list[Any]:
        """Fills `flat`, and gives the paths at which it expected an object and found none."""
        lacking = []
        for key, value in facts.items():
            name = f"{prefix}{key}" if prefix else key
            if self._is_object and self._is_object(name):
                if (inner := value if type(value) is dict else as_mapping(value)) is not None:
                    lacking += self._flatten(inner, f"{name}.", flat)
                    continue
                lacking.append(name)
            if name in flat:
                raise RuleError(
                    msg("{path} is given twice: as a key, and inside an object", path=name),
                    hint=msg("drop one of them"),
                )
            flat[name] = value
        return lacking

    def layout(self, flat: Facts) -> Layout:
        return self._layouts(tuple(flat))

    def _lay_out(self, keys: tuple[Any, ...]) -> Layout:
        matched = match_keys(self._plan, keys, owner=self._owner)
        key_of = {attribute.slot: key for key, attribute in matched.items()}
        checks = any(attribute.is_checked for attribute in matched.values())
        wanted = [key_of.get(a.slot, _NO_KEY) for a in self.attributes if checks or not a.is_checked]
        if self._plan.basket and len(key_of) < len(matched):
            return Layout(-1, lambda facts: self._any_spelling(matched, facts), matched)
        if wanted and _NO_KEY not in wanted:
            others, count = [key for key in keys if key not in matched], len(wanted)
            if count > 1 and not others:
                return Layout(len(keys), itemgetter(*wanted), matched, tuple(wanted))
            every = itemgetter(*wanted, *(others or wanted))
            return Layout(len(keys), lambda facts: every(facts)[:count], matched)
        listed = list(keys)

        def fetch(facts: Facts) -> Raw:
            if [*facts] != listed:
                raise KeyError
            return tuple(map(facts.get, wanted))

        return Layout(len(keys), fetch, matched)

    def _any_spelling(self, matched: dict[Any, Attribute], facts: Facts) -> Raw:
        """A basket has an item if it has it under any of its spellings."""
        present = {attribute.slot for key, attribute in matched.items() if convert(attribute, facts[key])}
        return tuple(attribute.slot in present for attribute in self.attributes)

    def shortcut(self, facts: Facts) -> Layout:
        """The quickest way to take records like this one, which has just been taken."""
        if self._is_object:
            return Layout(len(facts), self.take, {})
        layout = self.layout(facts)
        if not self.lists:
            return layout
        fetch, lists = layout.fetch, [(place, each._take_items) for place, each in self.lists.items()]

        def with_items(facts: Facts) -> Any:
            raw = [*fetch(facts)]
            for place, take in lists:
                raw[place] = take(raw[place], "")
            return tuple(raw)

        return Layout(layout.size, with_items, {})

    def take(self, facts: Facts, path: str = "") -> Raw:
        """`path` is that of the item, with its final dot."""
        flat = self.flattened(facts, path) if self._is_object else facts
        size, fetch, _, _ = self._latest
        try:
            if len(flat) != size:
                raise KeyError
            raw = fetch(flat)
        except KeyError:
            try:
                self._latest = layout = self.layout(flat)
            except RuleError as error:
                faults = (
                    dataclasses.replace(each, place=path[:-1] or each.place) for each in error.diagnostics
                )
                raise RuleError(*faults) from None
            raw = layout.fetch(flat)
        if not self.lists:
            return raw
        values = list(raw)
        for place, fields in self.lists.items():
            values[place] = fields._take_items(values[place], path)
        return tuple(values)

    def _take_items(self, given: Any, path: str) -> list[Raw] | None:
        size, fetch, _, _ = self._latest
        if type(given) is list and self.is_flat:
            try:
                found = [fetch(item) for item in given if type(item) is dict and len(item) == size]
                if len(found) == len(given):
                    return found
            except KeyError:
                pass
        assert self._owner
        attribute = self._owner.attribute
        name = f"{path}{attribute.own_name}"
        items = given if isinstance(given, (list, tuple)) else native(given)
        if items is None:
            return convert(_changed(attribute, "name", name), None)  # type: ignore[return-value]
        if not isinstance(items, (list, tuple)):
            raise not_a_list(name, attribute, given)
        return [self._take_item(item, f"{name}[{place}]") for place, item in enumerate(items, 1)]

    def _take_item(self, item: Any, name: str) -> Raw:
        facts = item if type(item) is dict else as_mapping(item)
        if facts is not None and not self._plain_value:
            return self.take(facts, f"{name}.")
        if (
            self._plain_value
            or native(item) is None
            or not any(each.needs_column for each in self.attributes)
        ):
            return tuple(item if each is self._plain_value else None for each in self.attributes)
        assert self._owner
        raise not_an_item(name, self._owner.attribute, self.attributes[0])

    def converted(self, raw: Raw, path: str = "", kinds: Mapping[int, Kind] | None = None) -> Given:
        """Raises for a value that the rules cannot take, and names it by its path. `kinds` overrule the plan's."""
        given: dict[int, Any] = {}
        for place, (attribute, value) in enumerate(zip_longest(self.attributes, raw)):
            if kinds and attribute.slot in kinds:
                attribute = _changed(attribute, "kind", kinds[attribute.slot])
            if place in self.lists:
                inner, name = self.lists[place], f"{path}{attribute.own_name}"
                items = enumerate(value or (), 1)
                given[attribute.slot] = value and [
                    inner.converted(item, f"{name}[{at}].", kinds) for at, item in items
                ]
            elif path:
                given[attribute.slot] = _convert_at(path, attribute, value)
            else:
                given[attribute.slot] = convert(attribute, value)
        return given

    def values(self, raws: Sequence[Raw]) -> Iterable[tuple[Attribute, Any]]:
        """Each attribute with each of its values, however deep."""
        for raw in raws:
            for place, pair in enumerate(zip(self.attributes, raw, strict=False)):
                yield pair
                if place in self.lists:
                    yield from self.lists[place].values(pair[1] or ())
