"""Makes nodes, works out their types, and folds away whatever is known before a run."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from ruleengine.core import nodes
from ruleengine.core.nodes import FALSE, TRUE, Arm, Condition, Constant, Typed, Value
from ruleengine.language.arithmetic import FLOATS
from ruleengine.language.functions import FUNCTIONS, Function
from ruleengine.language.values import Kind, Language, Tagged
from ruleengine.plan.model import Branch, Relation
from ruleengine.plan.operators import MIRRORED, RELATIONS
from ruleengine.plan.vocabulary import Vocabulary, matching_key

# Tidying multiplies by up to 1e22, so arithmetic that stays below this cannot overflow.
LARGEST_SAFE = 1e280
UNDEFINED = (ArithmeticError, ValueError)


def type_of(value: Typed, **changes: Any) -> dict[str, Any]:
    fields = {"kind": value.kind, "is_list": value.is_list, "nullable": value.nullable, "size": value.size}
    return fields | changes


def _either(values: Sequence[Value], nullable: bool) -> dict[str, Any]:
    """The type of a node that gives one of these values."""
    nullable = nullable or any(value.nullable for value in values)
    return type_of(values[0], nullable=nullable, size=max(value.size for value in values))


@lru_cache(maxsize=1 << 14, typed=True)
def constant(value: Any, kind: Kind | None, is_list: bool = False) -> Constant:
    size = abs(value) if type(value) is float else 0.0
    return Constant(value, kind=kind, is_list=is_list, nullable=value is None, size=size)


def number(value: float) -> Constant:
    return constant(value + 0.0, Kind.NUMBER)


def null(like: Typed) -> Constant:
    return constant(None, like.kind, like.is_list)


def is_null(value: Value) -> bool:
    return type(value) is Constant and value.value is None


# Conditions


def _joined(
    parts: Iterable[Condition], joint: type[nodes.All | nodes.AnyOf], neutral: Condition
) -> Condition:
    kept: dict[Condition, None] = {}
    for part in parts:
        if type(part) is joint:
            kept.update(dict.fromkeys(part.parts))
        elif type(part) is not nodes.Truth:
            kept[part] = None
        elif part is not neutral:
            return part
    return joint(tuple(kept)) if len(kept) > 1 else next(iter(kept), neutral)


def all_of(*parts: Condition) -> Condition:
    return _joined(parts, nodes.All, TRUE)


def any_of(*parts: Condition) -> Condition:
    return _joined(parts, nodes.AnyOf, FALSE)


def negation(condition: Condition) -> Condition:
    if isinstance(condition, nodes.Truth):
        return FALSE if condition.value else TRUE
    return condition.condition if isinstance(condition, nodes.Not) else nodes.Not(condition)


def unless(condition: Condition, exception: Condition) -> Condition:
    return FALSE if condition is exception else all_of(condition, negation(exception))


def truth(value: object) -> Condition:
    return TRUE if value else FALSE


def missing(value: Value) -> Condition:
    return FALSE if not value.nullable else TRUE if is_null(value) else nodes.Missing(value)


def present(value: Value) -> Condition:
    return negation(missing(value))


def compare(left: Value, relation: Relation, right: Value) -> Condition:
    if is_null(left) or is_null(right):
        return FALSE
    if not isinstance(left, Constant):
        return nodes.Compare(left, relation, right)
    if isinstance(right, Constant):
        return truth(RELATIONS[relation](left.value, right.value))
    return nodes.Compare(right, MIRRORED[relation], left)


def among(subject: Value, values: tuple[Any, ...], negated: bool = False) -> Condition:
    if isinstance(subject, Constant):
        return truth(subject.value is not None and (subject.value in values) != negated)
    return nodes.Among(subject, values, negated)


def same(first: Value, second: Value) -> Condition:
    """When both have a value, and it is the same."""
    if first is second:
        return present(first)
    for subject, other in ((first, second), (second, first)):
        if isinstance(other, Constant) and other.value is not None and not other.is_list:
            return among(subject, (other.value,))
    return compare(first, "=", second)


def differs(first: Value, second: Value) -> Condition:
    return negation(same(first, second))


def has(items: Value, element: nodes.Element, test: Condition) -> Condition:
    return FALSE if isinstance(items, Constant) or test is FALSE else nodes.Has(items, element, test)


def exists(over: Sequence[nodes.Frame], condition: Condition) -> Condition:
    return nodes.Exists(tuple(over), condition) if over and condition is not FALSE else condition


def element_of(items: Typed) -> nodes.Element:
    return nodes.Element(**type_of(items, is_list=False, nullable=False))


def not_empty(items: Value) -> Condition:
    return has(items, element_of(items), TRUE)


# Values


def choose(condition: Condition, chosen: Value, otherwise: Value) -> Value:
    if condition is TRUE or chosen is otherwise:
        return chosen
    if condition is FALSE:
        return otherwise
    return nodes.Choose(condition, chosen, otherwise, **_either((chosen, otherwise), False))


def only_if(condition: Condition, value: Value) -> Value:
    return choose(condition, value, null(value))


def or_else(value: Value, fallback: Value) -> Value:
    """The value, or the fallback where it is null."""
    if is_null(fallback):
        return value
    chosen = choose(missing(value), fallback, value)
    if chosen is not value and chosen is not fallback:
        chosen.nullable = fallback.nullable
    return chosen


def first(conditions: Sequence[Condition], branches: Sequence[Branch] = ()) -> Value:
    remaining = next((place for place, condition in enumerate(conditions) if condition is not FALSE), None)
    if remaining is None:
        return constant(None, Kind.NUMBER)
    if conditions[remaining] is TRUE:
        return number(remaining)
    nullable = TRUE not in conditions
    return nodes.First(
        tuple(conditions), tuple(branches), kind=Kind.NUMBER, nullable=nullable, size=len(conditions)
    )


def pick(place: Value, values: Sequence[Value]) -> Value:
    if isinstance(place, Constant):
        return values[int(place.value)] if isinstance(place.value, float) else null(values[0])
    return nodes.Pick(place, tuple(values), **_either(values, place.nullable))


def pool(pooling: nodes.Pooling, arms: Iterable[Arm], empty: Constant) -> Value:
    remaining = tuple(arm for arm in arms if arm.condition is not FALSE)
    if not remaining:
        return empty
    values = [arm.value for arm in remaining]
    may_be_empty = empty.nullable and not any(arm.condition is TRUE and not arm.over for arm in remaining)
    typed = _either(values, may_be_empty)
    typed["is_list"] = pooling == "distinct"
    if pooling == "total":
        typed["size"] = sum(arm.value.size * (1e10 if arm.over else 1) for arm in remaining)
        typed["nullable"] |= typed["size"] >= LARGEST_SAFE
    typed["size"] = max(typed["size"], empty.size)
    return nodes.Pool(pooling, remaining, empty, **typed)


def _least_size(value: Value) -> float:
    """A lower bound on its absolute value."""
    if isinstance(value, Constant):
        return value.size
    given = value.definition.body if isinstance(value, nodes.Read) else None
    if isinstance(given, nodes.Input) and given.attribute.bounds and not given.attribute.owner:
        low, high = given.attribute.bounds
        return max(low, -high, 0.0)
    return 0.0


def size_of(formula: nodes.Formula, sizes: Sequence[float]) -> float:
    """The most that a formula can give from operands of these sizes; infinite if it could be undefined."""
    size = math.inf
    if isinstance(formula, nodes.Sum):
        size = sum(sizes) * (1 + 1e-14)
    elif isinstance(formula, nodes.Product):
        size = 1.0
        for factor, own, divides in zip(formula.operands, sizes, formula.divided, strict=True):
            if divides:
                least = _least_size(factor)
                own = 1 / least if least else math.inf
            size *= max(own, 1.0) * (1 + 1e-14)
    elif isinstance(formula, nodes.Apply):
        digits = formula.operands[1:]
        rounds = formula.function is FUNCTIONS["round"] and all(
            isinstance(each, Constant) and each.value in range(-15, 16) for each in digits
        )
        if formula.function.safe or rounds:
            numbers = (own for operand, own in zip(formula.operands, sizes, strict=True) if operand.numeric)
            size = 2 * max(numbers, default=0.0) + 1e7
    return size if size < LARGEST_SAFE else math.inf


def _typed(formula: nodes.Sum | nodes.Product | nodes.Apply) -> Value:
    operands = formula.operands
    if any(map(is_null, operands)):
        return null(formula)
    if all(isinstance(operand, Constant) for operand in operands):
        try:
            value = formula.work_out(FLOATS, [operand.value for operand in operands])  # type: ignore[union-attr]
            return constant(FLOATS.finite(value) + 0.0 if formula.numeric else value, formula.kind)
        except UNDEFINED:
            return null(formula)
    formula.size = size_of(formula, [operand.size for operand in operands])
    safe = formula.size < math.inf or (isinstance(formula, nodes.Apply) and formula.function.safe)
    formula.nullable = not safe or any(operand.nullable for operand in operands)
    return formula


def add(terms: Sequence[Value], subtracted: Sequence[bool], finished: bool = True) -> Value:
    return _typed(nodes.Sum(tuple(terms), tuple(subtracted), finished, kind=Kind.NUMBER))


def multiply(factors: Sequence[Value], divided: Sequence[bool]) -> Value:
    return _typed(nodes.Product(tuple(factors), tuple(divided), kind=Kind.NUMBER))


def apply(function: Function, *arguments: Value) -> Value:
    return _typed(nodes.Apply(arguments, function, kind=function.gives or arguments[0].kind))


def length(items: Value) -> Value:
    if isinstance(items, Constant):
        return constant(None if items.value is None else 0.0, Kind.NUMBER)
    return nodes.Length(items, kind=Kind.NUMBER, nullable=items.nullable, size=1e10)


def spelled(text: Value, vocabulary: Vocabulary) -> Value:
    if isinstance(text, Constant):
        return constant(vocabulary.spell(text.value), Kind.TEXT) if isinstance(text.value, str) else text
    return nodes.Spelled(text, vocabulary, **type_of(text))


def folded(text: Value, vocabularies: tuple[Vocabulary, ...] = ()) -> Value:
    vocabularies = tuple(each for each in vocabularies if each.has_twins)
    if isinstance(text, Constant):
        return (
            constant(matching_key(text.value, vocabularies), Kind.TEXT)
            if isinstance(text.value, str)
            else text
        )
    return nodes.Folded(text, vocabularies, **type_of(text))


def written(parts: Sequence[tuple[Value, int | None]], language: Language) -> Value:
    if any(is_null(value) for value, _ in parts):
        return constant(None, Kind.TEXT)
    return nodes.Written(
        tuple(parts), language, kind=Kind.TEXT, nullable=any(value.nullable for value, _ in parts)
    )


def among_mixed(held: Any, kind: Kind | None) -> Any:
    return held if held is None or kind in (None, Kind.NUMBER, Kind.TEXT) else Tagged(kind, held)


def mixed(value: Value) -> Value:
    if isinstance(value, Constant):
        return constant(among_mixed(value.value, value.kind), None)
    return nodes.Mixed(value, **type_of(value, kind=None))
