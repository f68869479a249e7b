"""FEEL's lists: loops, filters, places, quantifiers, totals and sorting."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any

from ruleengine.importers.conditions import Test, both, either
from ruleengine.importers.dmn.choices import choose
from ruleengine.importers.dmn.logic import simplified
from ruleengine.importers.dmn.operators import Operators, call, negated
from ruleengine.importers.dmn.values import (
    Arm,
    Choice,
    Formula,
    Listed,
    Logic,
    Part,
    Record,
    Unsupported,
    Value,
    constant,
    listed,
    misplaced,
    number,
    refusal,
)
from ruleengine.importers.dmn.writer import position
from ruleengine.language import ast
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind

_POOLS = {"sum": ast.Strategy.SUM, "min": ast.Strategy.MINIMUM, "max": ast.Strategy.MAXIMUM}


class Lists:
    def __init__(self, operators: Operators) -> None:
        self._operators, self._writer, self._draft = operators, operators.writer, operators.draft
        # The items of the loops that are open. An inner loop over the same list needs another name for them.
        self._open: list[str] = []

    def of(self, value: Value) -> Listed:
        """Where FEEL wants a list, a single value is a list of one."""
        if isinstance(value, Listed):
            return value
        if isinstance(value, Unsupported) or (isinstance(value, Formula) and value.kind is None):
            raise misplaced(value, msg("a list"))
        present = self._operators.is_null(value).false
        return Listed((Part((), present, value),) * (present is not False), present)

    def each(self, elements: Listed, step: Callable[[Value], Iterable[Part]], ordered: bool = True) -> Listed:
        """The parts that `step` makes of each element."""
        made: list[Part] = []
        for part in map(self._with_free_names, elements.parts):
            self._open += part.items
            try:
                inner = [each for each in step(part.value) if each.where is not False]
            finally:
                del self._open[len(self._open) - len(part.items) :]
            # Rules would add one part for all the items, and only then the next.
            if ordered and part.items and len(inner) > 1:
                raise refusal(msg("a new list for each item of another"))
            self._draft.spend(1 + len(inner))
            made += (
                Part(part.items + items, both(part.where, where), value, part.because)
                for items, where, value, _ in inner
            )
        return Listed(tuple(part for part in made if part.where is not False), elements.present)

    def in_one_part(self, elements: Listed) -> Listed:
        """The list as new items. Inside a loop over items, a loop over several parts would lose its order."""
        if not self._open or len(elements.parts) < 2:
            return elements
        return self._writer.add_items(self._draft.helper("list"), elements)

    def mapped(self, elements: Listed, change: Callable[[Value], Value]) -> Listed:
        return self.each(elements, lambda value: [Part((), True, change(value))])

    def _with_free_names(self, part: Part) -> Part:
        for item in [each for each in part.items if each in self._open]:
            named = {node.name.partition(".")[0] for node in _attributes(part)} | set(part.items)
            if any(self._draft.items[each].parent == item for each in named if each in self._draft.items):
                raise refusal(msg("a loop within a loop over one list whose items hold lists"))
            other = self._draft.other_name(item, {*self._open, *named})
            part = _renamed(part, item, other)
        return part

    def _plain(self, elements: Listed) -> Part:
        """The list as all the items of one list, which may be a new one."""
        match elements.parts:
            case [Part(items=[_], where=True)]:
                return self._with_free_names(elements.parts[0])
        return self._writer.add_items(self._draft.helper("list"), elements).parts[0]

    def exists(self, part: Part, test: Test) -> Test:
        found = simplified(both(part.where, test))
        for item in reversed(part.items):
            if found is False:
                break
            found = self._writer.about(item, found)
            if (
                not isinstance(found, bool)
                and self._draft.items_in(found) == [item]
                and not _has_aggregate(found)
            ):
                found = ast.Aggregate(ast.Reduction.ANY, found)
            else:
                found = ast.Compare(_count(item, found), ">", ast.Number(0))
        return found

    def some(self, elements: Listed, negate: bool = False) -> Logic:
        """True if one element is, and false if all are."""
        truths = self.mapped(elements, self._operators.logic).parts
        pairs = [(part, self._operators.logic(part.value)) for part in truths]
        pairs = [(part, negated(each) if negate else each) for part, each in pairs]
        true = either(*(self.exists(part, each.true) for part, each in pairs))
        if elements.present is True and all(each.total for _, each in pairs):
            return self._operators.holds(true)
        not_false = either(*(self.exists(part, self._draft.fails(each.false)) for part, each in pairs))
        return Logic(true, both(elements.present, self._draft.fails(not_false)))

    def every(self, elements: Listed) -> Logic:
        return negated(self.some(elements, negate=True))

    def contains(self, elements: Listed, value: Value) -> Logic:
        if _is_fixed(elements):
            return self._operators.one_of(
                [self._operators.equal(value, part.value) for part in elements.parts]
            )
        return self.some(self.mapped(elements, lambda each: self._operators.equal(each, value)))

    def count(self, elements: Listed) -> Value:
        match elements.parts:
            case parts if all(part[:2] == ((), True) for part in parts):
                total: Value = number(len(parts))
            case [Part(items=[_]) as part]:
                part = self._with_free_names(part)
                total = Formula(
                    _count(part.items[0], self._writer.about(part.items[0], part.where)), Kind.NUMBER
                )
            case _:
                total = self._pooled("sum", self.mapped(elements, lambda _: number(1)).parts, "count")
        return choose(self._draft, [Arm(elements.present, total)])

    def total(self, name: str, elements: Listed) -> Value:
        """`sum`, `min` or `max`. Each is null if the list is empty or holds a null."""
        kind = Kind.NUMBER if name == "sum" else None
        parts = self.mapped(elements, lambda each: self._operators.typed(each, kind)).parts
        if not parts or not (formulas := self._operators.alike(*(part.value for part in parts))):
            return self._with_null(parts)
        if formulas[0].kind is Kind.TEXT:
            raise refusal(msg("the alphabetical order of texts"))
        if _is_fixed(elements):
            return self._total_of_all(name, formulas)
        pairs = list(zip(parts, formulas, strict=True))
        gaps = either(*(self.exists(part, self._draft.fails(each.present)) for part, each in pairs))
        (items, where, *_), first = pairs[0]
        if len(parts) == len(items) == 1 and self._draft.items_in(first.expression) == self._draft.lineage(
            items[0]
        ):
            where = self._writer.about(items[0], simplified(where))
            reduced = ast.Aggregate(
                ast.Reduction(name), first.expression, None if isinstance(where, bool) else where
            )
            total, filled = Formula(reduced, first.kind), self.exists(parts[0], True)
        else:
            total = self._pooled(name, parts, name)
            counted = name == "sum" and not any(part[:2] == ((), True) for part in parts)
            filled = not counted or self._operators.compare(self.count(Listed(parts)), ">", number(0)).true
        return choose(self._draft, [Arm(both(filled, self._draft.fails(gaps)), total)])

    def _with_null(self, parts: Sequence[Part]) -> Value:
        if parts and not any(part[:3] == ((), True, None) for part in parts):
            raise refusal(msg("null or an empty context in a list"))
        return None

    def _total_of_all(self, name: str, formulas: list[Formula]) -> Value:
        if name != "sum":
            if all(constant(each) is not None for each in formulas) or len(formulas) == 1:
                return (min if name == "min" else max)(formulas, key=constant)  # type: ignore[arg-type]
            return call(name, formulas[0].kind, *formulas)
        total: Value = formulas[0]
        for each in formulas[1:]:
            total = self._writer.short(self._operators.arithmetic(total, "+", each))
        return total

    def _pooled(self, name: str, parts: Sequence[Part], about: str) -> Formula:
        values = [Choice((Arm(part.where, part.value),)) for part in parts]
        helper = self._writer.helper(values, about, [item for part in parts for item in part.items])
        return self._writer.pool(helper, _POOLS[name], parts)

    def at(self, elements: Listed, place: Formula) -> Value:
        """Places count from 1, or from -1 at the end."""
        compare, parts = self._operators.compare, elements.parts
        if _is_fixed(elements) or not parts:
            places = ((part, at - shift) for at, part in enumerate(parts, 1) for shift in (0, len(parts) + 1))
            return choose(
                self._draft, (Arm(compare(place, "=", number(at)).true, part.value) for part, at in places)
            )
        if constant(place) in (1, -1) and not any(part.items for part in parts):
            ordered = parts if constant(place) == 1 else reversed(parts)
            return choose(self._draft, (Arm(part.where, part.value, part.because) for part in ordered))
        (item,), _, value, _ = self._plain(elements)
        own = Formula(position(item), Kind.NUMBER)
        back = Formula(
            ast.Arithmetic((position(item), _count(item, True), ast.Number(1)), ("-", "-")), Kind.NUMBER
        )
        wanted = constant(place)
        sides = [own, back] if not isinstance(wanted, float) else [own] if wanted > 0 else [back]
        return self._picked(value, either(*(compare(each, "=", place).true for each in sides)), item)

    def _picked(self, value: Value, where: Test, item: str) -> Value:
        if isinstance(value, Record):
            return Record({name: self._picked(each, where, item) for name, each in value.fields.items()})
        if isinstance(value, Formula | Choice):
            value = self._writer.of_item(value, item)
        if isinstance(value, Logic):
            picked = Part((item,), where, None)
            return Logic(self.exists(picked, value.true), self.exists(picked, value.false))
        if isinstance(value, Formula):
            return self._writer.store(Choice((Arm(where, value),)), "element", [item])
        return value and Unsupported(msg("a list inside an element that is picked by its place"))

    def single(self, elements: Listed) -> Value:
        """Where FEEL wants one value, a list of one gives its element, and any other null."""
        lone = self._operators.equal(self.count(elements), number(1)).true
        return choose(self._draft, [Arm(lone, self.at(elements, number(1)))])

    def sorted(self, elements: Listed, precedes: Callable[[Value, Value], Test]) -> Listed:
        """Each item of a copy gets its rank, with ties in their order, and is then taken at that place."""
        if not elements.parts:
            return elements
        (item,), _, value, _ = self._writer.add_items(self._draft.helper("unsorted"), elements).parts[0]
        other = self._draft.other_name(item, {item})
        rival = _renamed(value, item, other)
        tied = both(
            self._draft.fails(precedes(value, rival)), ast.Compare(position(other), "<", position(item))
        )
        ahead = _count(other, either(precedes(rival, value), tied))
        rank = Formula(ast.Arithmetic((ast.Number(1), ahead), ("+",)), Kind.NUMBER)
        self._writer.conclude(name := f"{item}.{self._draft.fresh('sort rank')}", rank)
        placed = ast.Compare(position(other), "=", ast.Attribute(name))
        return Listed((Part((other, item), placed, value),), elements.present)

    def flattened(self, elements: Listed) -> Listed:
        def step(value: Value) -> Iterable[Part]:
            if not isinstance(value, Listed):
                return listed(value).parts
            null = Part((), self._draft.fails(value.present), None)
            return (*self.flattened(value).parts, null)

        return self.each(elements, step)


def _is_fixed(elements: Listed) -> bool:
    return elements.present is True and all(part[:2] == ((), True) for part in elements.parts)


def _count(item: str, where: Test) -> ast.Expression:
    if where is False:
        return ast.Number(0)
    return ast.Aggregate(ast.Reduction.COUNT, ast.Attribute(item), None if where is True else where)


def _has_aggregate(node: ast.Node) -> bool:
    return any(isinstance(each, ast.Aggregate) for each in ast.walk(node))


def _attributes(value: Any) -> Iterator[ast.Attribute]:
    if isinstance(value, ast.Attribute):
        yield value
    elif isinstance(value, tuple | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _attributes(each)
    elif is_dataclass(value):
        yield from _attributes(tuple(getattr(value, each.name) for each in fields(value)))


def _renamed(value: Any, old: str, new: str) -> Any:
    """A value, or any part of one, about another name for the same items."""
    match value:
        case ast.Attribute(name):
            return ast.Attribute(new + name[len(old) :]) if name.partition(".")[0] == old else value
        case Part(items, where, element, because):
            renamed = tuple(new if each == old else each for each in items)
            return Part(renamed, _renamed(where, old, new), _renamed(element, old, new), because)
        case Arm():
            return Arm(*(_renamed(each, old, new) for each in value))
        case tuple():
            return tuple(_renamed(each, old, new) for each in value)
        case dict():
            return {key: _renamed(each, old, new) for key, each in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        return replace(
            value, **{each.name: _renamed(getattr(value, each.name), old, new) for each in fields(value)}
        )
    return value
