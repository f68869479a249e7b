"""The core's nodes as Python expressions. A missing number is NaN, and any other missing value is None."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, assert_never

from ruleengine.core import nodes
from ruleengine.core.make import among_mixed
from ruleengine.core.nodes import Condition, Definition, Node, Value
from ruleengine.engine.record import runtime
from ruleengine.engine.record.formulas import Formulas
from ruleengine.engine.record.module import Module, bare
from ruleengine.engine.record.variety import FEW, only_input, result_for, variety
from ruleengine.language.arithmetic import FINISHED_TOLERANCE
from ruleengine.language.functions import FINISH
from ruleengine.language.values import Kind
from ruleengine.plan.nearness import nearest_place

_SIGNS = {"=": "=="}
# Python takes 200 levels of parentheses, and a node adds up to three.
_DEEPEST = 30
_WIDTH, _LONG = 100, 600
Leaf = nodes.Read | nodes.Holds | nodes.Variable | nodes.Final | nodes.Element | nodes.Position


def null_source(node: nodes.Typed) -> str:
    return "nan" if node.numeric else "None"


def _is_tidied(node: Value) -> bool:
    is_short_sum = isinstance(node, nodes.Sum) and len(node.operands) <= 8
    return is_short_sum or (isinstance(node, nodes.Apply) and node.function is FINISH)


def _seldom_holds(test: Condition) -> bool:
    """Equality with a constant mostly fails, so trying it first spares the other tests and is easy to predict."""
    if not isinstance(test, nodes.Among) or test.negated:
        return False
    return isinstance(test.subject, nodes.Read) and test.subject.kind is not Kind.BOOLEAN


class Expressions(ABC):
    """Every source that it gives binds as tightly as a name does."""

    def __init__(self, module: Module, formulas: Formulas, varieties: dict[Definition, float]) -> None:
        self.module, self.formulas, self.varieties = module, formulas, varieties
        self._nesting = 0
        # Long conditions met so far. One that comes again gets a function, as writing it out each time could take for ever.
        self.long_conditions: dict[Condition, str] = {}

    @abstractmethod
    def leaf(self, node: Leaf) -> str: ...

    @abstractmethod
    def outlined(self, node: Node) -> str:
        """A call of a new function, for a node that takes statements or is nested too deeply."""

    def of(self, node: Node) -> str:
        return self.condition(node) if isinstance(node, Condition) else self.value(node)

    def _twice(self, node: Value) -> tuple[str, str]:
        """Sources for the first use of a value and for later ones."""
        source = self.value(node)
        if isinstance(node, Leaf | nodes.Constant):
            return source, source
        name = self.module.name("value")
        return f"({name} := {bare(source)})", name

    def or_none(self, node: Value) -> str:
        """The value with None for null, even if it is a number."""
        source = self.value(node)
        return (
            f"{self.module.ref(runtime.none_for_nan, 'none_for_nan')}({source})"
            if node.numeric and node.nullable
            else source
        )

    def condition(self, node: Condition) -> str:
        if node in self.long_conditions:
            self.long_conditions[node] = self.long_conditions[node] or self.outlined(node)
            return self.long_conditions[node]
        self._nesting += 1
        source = self._condition(node) if self._nesting < _DEEPEST else self.outlined(node)
        self._nesting -= 1
        if len(source) > _LONG:
            self.long_conditions[node] = ""
        return source

    def value(self, node: Value) -> str:
        self._nesting += 1
        is_near = self._nesting < _DEEPEST or isinstance(node, Leaf | nodes.Constant)
        source = self._value(node) if is_near else self.outlined(node)
        self._nesting -= 1
        return source

    def _joined(self, node: nodes.All | nodes.AnyOf) -> str:
        word = "and" if isinstance(node, nodes.All) else "or"
        is_reordered = self.module.is_tuned and word == "and"
        parts = [
            self.condition(part) if isinstance(part, nodes.All | nodes.AnyOf) else bare(self.condition(part))
            for part in (sorted(node.parts, key=_seldom_holds, reverse=True) if is_reordered else node.parts)
        ]
        if self.module.is_tuned or sum(map(len, parts)) < _WIDTH:
            return f"({f' {word} '.join(parts)})"
        return "(" + ("\n" + f"\n{word} ".join(parts)).replace("\n", "\n    ") + "\n)"

    def simple_has(self, node: nodes.Has) -> bool:
        test = node.test
        is_lookup = isinstance(test, nodes.Among) and test.subject is node.element and not test.negated
        return is_lookup or test is nodes.TRUE

    def _has(self, node: nodes.Has) -> str:
        items = f"({self.value(node.items)} or ())" if node.items.nullable else self.value(node.items)
        if isinstance(node.test, nodes.Among):
            return f"(not {self.module.ref(frozenset(node.test.values), 'values')}.isdisjoint({bare(items)}))"
        return f"({items} != ())"

    def _condition(self, node: Condition) -> str:
        match node:
            case nodes.All() | nodes.AnyOf():
                return self._joined(node)
            case nodes.Compare():
                return f"({self._roughly(node, self._compare(node))})"
            case nodes.Among():
                return f"({self._among(node)})"
            case nodes.Missing():
                return self._missing(node.value, True)
            case nodes.Not(condition=nodes.Missing(value=value)):
                return self._missing(value, False)
            case nodes.Not():
                return f"(not {self.condition(node.condition)})"
            case nodes.Holds():
                return self.leaf(node)
            case nodes.Truth():
                return repr(node.value)
            case nodes.Has():
                return self._has(node) if self.simple_has(node) else self.outlined(node)
            case nodes.Exists():
                return self.outlined(node)
            case _:
                assert_never(node)

    def _missing(self, node: Value, missing: bool) -> str:
        if not node.numeric:
            return f"({self.value(node)} {'is' if missing else 'is not'} None)"
        first, again = self._twice(node)
        return f"({first} {'!=' if missing else '=='} {again})"

    def _roughly(self, node: nodes.Compare, exact: str) -> str:
        """Tidying moves a number so little that it matters only where the two sides are very close."""
        sides = node.left, node.right
        margin = 2 * FINISHED_TOLERANCE * (node.left.size + node.right.size)
        if not (
            self.module.is_tuned
            and node.relation[0] in "<>"
            and margin < 1e-3
            and any(map(_is_tidied, sides))
        ):
            return exact
        left, right = map(self._untidied, sides if node.relation[0] == ">" else sides[::-1])
        gap = self.module.name("gap")
        return f"({gap} := {left} - {right}) > {margin!r} or {gap} >= {-margin!r} and {exact}"

    def _untidied(self, node: Value) -> str:
        if not (isinstance(node, nodes.Formula) and _is_tidied(node)):
            return self.value(node)
        signs = node.subtracted if isinstance(node, nodes.Sum) else (False,)
        terms = (
            f"{'-' if minus else '+'} {self.value(term)}"
            for minus, term in zip(signs, node.operands, strict=True)
        )
        return f"({' '.join(terms).removeprefix('+ ')})"

    def _compare(self, node: nodes.Compare) -> str:
        left, right, sign = (
            self.value(node.left),
            self.value(node.right),
            _SIGNS.get(node.relation, node.relation),
        )
        nullable = node.left.nullable, node.right.nullable
        if node.left.is_list:
            return f"None not in ({left}, {right}) and set({left}) {sign} set({right})"
        if node.left.numeric:
            return (
                f"abs({left} - {right}) > 0" if sign == "!=" and any(nullable) else f"{left} {sign} {right}"
            )
        if sign not in ("==", "!="):
            return (
                f"None not in ({left}, {right}) and {left} {sign} {right}"
                if any(nullable)
                else f"{left} {sign} {right}"
            )
        if sign == "==":
            return f"{'None is not ' * all(nullable)}{left} == {right}"
        return f"{'None is not ' * nullable[0]}{left} != {right}{' is not None' * nullable[1]}"

    def _among(self, node: nodes.Among) -> str:
        subject, (only, *others) = node.subject, node.values
        if subject.kind is Kind.BOOLEAN and not others:
            return f"{self.value(subject)} is {only != node.negated}"
        if others:
            test = f"{'not in' if node.negated else 'in'} {self.module.ref(frozenset(node.values), 'values')}"
        else:
            test = f"{'!=' if node.negated else '=='} {self.module.constant(only, subject.kind)}"
        if not (node.negated and subject.nullable):
            return f"{self.value(subject)} {test}"
        first, again = self._twice(subject)
        return f"{first} == {again} {test}" if subject.numeric else f"{first} is not None and {again} {test}"

    def _value(self, node: Value) -> str:
        match node:
            case nodes.Read() | nodes.Variable() | nodes.Final() | nodes.Element() | nodes.Position():
                return self.leaf(node)
            case nodes.Constant():
                return (
                    null_source(node) if node.value is None else self.module.constant(node.value, node.kind)
                )
            case nodes.Sum() | nodes.Product() | nodes.Apply():
                return self._formula(node)
            case nodes.Choose():
                condition = bare(self.condition(node.condition))
                return f"({self.value(node.chosen)} if {condition} else {self.value(node.otherwise)})"
            case nodes.Pick():
                return self.pick(node, *self._twice(node.place), node.place.nullable)
            case nodes.First() | nodes.Pool():
                return self.outlined(node)
            case nodes.Spelled():
                return self._respelled(runtime.spelled, node.vocabulary, node.text)
            case nodes.Folded():
                return self._respelled(
                    runtime.folded,
                    tuple(words for words in node.vocabularies if any(map(words.tells_apart, words))),
                    node.text,
                )
            case nodes.Mixed():
                ref = self.module.ref
                return f"{ref(among_mixed)}({self.or_none(node.value)}, {ref(node.value.kind)})"
            case nodes.Written():
                ref, parts = self.module.ref, "".join(f"{self.value(part)}, " for part, _ in node.parts)
                forms = tuple((part.kind, digits) for part, digits in node.parts)
                return f"{ref(runtime.joined)}(({parts}), {ref(forms, 'forms')}, {ref(node.language)})"
            case nodes.Length():
                return self._if_present(node, node.items, lambda items: f"float(len({items}))")
            case nodes.Appended():
                return self._if_present(
                    node, node.items, lambda items: f"(*{items}, {self.value(node.value)})"
                )
            case nodes.Nearest():
                values = ", ".join(map(self.or_none, node.values))
                ref = self.module.ref
                return f"{ref(nearest_place, 'nearest_place')}({ref(node.nearness, 'nearness')}, [{values}])"
            case nodes.Input():
                raise AssertionError("an input is read where its definition stands")
            case _:
                assert_never(node)

    def _formula(self, node: nodes.Sum | nodes.Product | nodes.Apply) -> str:
        is_costly = self.module.is_tuned and not isinstance(node, nodes.Product)
        if is_costly and variety(node, self.varieties) <= FEW and (read := only_input(node)):
            return f"{self.module.ref(runtime.Memo(partial(result_for, node)))}[{self.value(read)}]"
        return self.formulas.call(node, [*map(self.value, node.operands)])

    def _respelled(self, change: Callable[[Any, Any], Any], words: Any, text: Value) -> str:
        ref = self.module.ref
        if not self.module.is_tuned:
            return f"{ref(change)}({ref(words)}, {self.value(text)})"
        known: dict[Any, Any] = {}
        first, again = self._twice(text)
        return f"({ref(known)}.get({first}) or {ref(runtime.remembering(partial(change, words), known))}({again}))"

    def _if_present(self, node: Value, operand: Value, source: Callable[[str], str]) -> str:
        if not operand.nullable:
            return f"({source(self.value(operand))})"
        first, again = self._twice(operand)
        return f"({null_source(node)} if {first} is None else {source(again)})"

    def pick(self, node: nodes.Pick, first: str, again: str, nullable: bool) -> str:
        """`first` and `again` are the place."""
        if len(node.values) > 2 and all(isinstance(value, nodes.Constant) for value in node.values):
            constants = {at: each.value for at, each in enumerate(node.values) if each.value is not None}  # type: ignore[union-attr]
            return f"{self.module.ref(constants, 'by place')}.get({bare(first)}{', nan' * node.numeric})"
        if nullable:
            return f"({null_source(node)} if {first} != {again} else {self._halves(node.values, 0, again, again)})"
        return self._halves(node.values, 0, first, again)

    def _halves(self, values: Sequence[Value], start: int, first: str, again: str) -> str:
        if len(set(values)) == 1:
            return self.value(values[0])
        half = len(values) // 2
        low, high = (
            self._halves(values[:half], start, again, again),
            self._halves(values[half:], start + half, again, again),
        )
        return f"({low} if {first} < {start + half} else {high})"
