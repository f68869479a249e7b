"""Works out nodes for one case, plainly and on demand. It is the definition that other back ends follow."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, assert_never

from ruleengine.core import nodes
from ruleengine.core.graph import Rounds
from ruleengine.core.make import UNDEFINED, among_mixed
from ruleengine.core.nodes import Condition, Definition, Loop, Node, Value, Variable
from ruleengine.language.arithmetic import FLOATS, add
from ruleengine.language.values import shown, written
from ruleengine.plan.nearness import distances
from ruleengine.plan.operators import RELATIONS
from ruleengine.plan.vocabulary import matching_key

_NOT_YET = object()


class Evaluation:
    """Null is None. `given` has the converted inputs by slot, and `known` whatever is already worked out."""

    def __init__(self, given: Mapping[int, Any], known: dict[Any, Any] | None = None) -> None:
        self._given = given
        self._known: dict[Definition | Variable | nodes.Element | Loop, Any] = known or {}

    def run(self, scheduled: Iterable[Definition | Rounds]) -> None:
        """Works out definitions in their order, so that asking for a late one needs no deep recursion."""
        for each in scheduled:
            if isinstance(each, Definition):
                self._defined(each)

    def of(self, node: Node) -> Any:
        return self.holds(node) if isinstance(node, Condition) else self.value(node)

    def _defined(self, definition: Definition) -> Any:
        value = self._known.get(definition, _NOT_YET)
        if value is _NOT_YET:
            value = self._known[definition] = self.of(definition.body)
        return value

    def holds(self, node: Condition) -> bool:
        match node:
            case nodes.All():
                return all(map(self.holds, node.parts))
            case nodes.Compare():
                left = self.value(node.left)
                right = None if left is None else self.value(node.right)
                if node.left.is_list and right is not None:
                    left, right = set(left), set(right)
                return right is not None and RELATIONS[node.relation](left, right)
            case nodes.Among():
                subject = self.value(node.subject)
                return subject is not None and (subject in node.members) != node.negated
            case nodes.AnyOf():
                return any(map(self.holds, node.parts))
            case nodes.Missing():
                return self.value(node.value) is None
            case nodes.Holds():
                return bool(self._defined(node.definition))
            case nodes.Not():
                return not self.holds(node.condition)
            case nodes.Truth():
                return node.value
            case nodes.Has():
                return any(
                    self.holds_with(node.test, node.element, each) for each in self.value(node.items) or ()
                )
            case _:
                assert_never(node)

    def holds_with(self, test: Condition, element: nodes.Element, value: Any) -> bool:
        self._known[element] = value
        return self.holds(test)

    def value(self, node: Value) -> Any:
        match node:
            case nodes.Read():
                return self._defined(node.definition)
            case nodes.Constant():
                return node.value
            case nodes.Sum() | nodes.Product() | nodes.Apply():
                return work_out(node, [*map(self.value, node.operands)])
            case nodes.Choose():
                return self.value(node.chosen if self.holds(node.condition) else node.otherwise)
            case nodes.Input():
                return self._given.get(node.attribute.slot)
            case nodes.First():
                return next((float(at) for at, each in enumerate(node.conditions) if self.holds(each)), None)
            case nodes.Pick():
                place = self.value(node.place)
                return None if place is None else self.value(node.values[int(place)])
            case nodes.Pool():
                return pooled(node, (self.value(arm.value) for arm in node.arms if self.holds(arm.condition)))
            case (
                nodes.Spelled()
                | nodes.Folded()
                | nodes.Mixed()
                | nodes.Written()
                | nodes.Length()
                | nodes.Appended()
            ):
                return work_out(node, [self.value(operand) for operand in strict_operands(node)])
            case nodes.Nearest():
                totals = distances(node.nearness, [*map(self.value, node.values)])
                return float(totals.index(min(totals)))
            case nodes.Element() | nodes.Variable():
                return self._known[node]
            case nodes.Final():
                return self.rounds(node.variable.loop)[-1].value(node.variable)
            case _:
                assert_never(node)

    def rounds(self, loop: Loop) -> list[_Round]:
        """The state before each round of a loop, and after the last."""
        if loop not in self._known:
            rounds = self._known[loop] = [_Round(self, loop, [])]
            while rounds[-1].holds(loop.again):
                rounds.append(_Round(self, loop, rounds.copy()))
        found: list[_Round] = self._known[loop]
        return found


class _Round(Evaluation):
    def __init__(self, outer: Evaluation, loop: Loop, earlier: list[_Round]) -> None:
        super().__init__({})
        self._outer, self._loop, self._earlier = outer, loop, earlier

    def _defined(self, definition: Definition) -> Any:
        return (
            super()._defined(definition)
            if definition.loop is self._loop
            else self._outer._defined(definition)
        )

    def value(self, node: Value) -> Any:
        if type(node) is Variable and node not in self._known:
            # From the latest round that knows it, without recursion, as there may be many rounds.
            rounds = [*self._earlier, self]
            start = next((at for at in reversed(range(len(rounds))) if node in rounds[at]._known), 0)
            if node not in rounds[0]._known:
                rounds[0]._known[node] = self._outer.value(node.start)
            for before, after in zip(rounds[start:], rounds[start + 1 :], strict=False):
                after._known[node] = before.value(node.following)
        return super().value(node)


Strict = (
    nodes.Formula | nodes.Spelled | nodes.Folded | nodes.Mixed | nodes.Written | nodes.Length | nodes.Appended
)


def strict_operands(node: Strict) -> tuple[Value, ...]:
    match node:
        case nodes.Formula():
            return node.operands
        case nodes.Spelled() | nodes.Folded():
            return (node.text,)
        case nodes.Mixed():
            return (node.value,)
        case nodes.Written():
            return tuple(value for value, _ in node.parts)
        case nodes.Length():
            return (node.items,)
        case nodes.Appended():
            return node.items, node.value
        case _:
            assert_never(node)


def work_out(node: Strict, operands: list[Any]) -> Any:
    """The value of a node that is null if any operand is."""
    if None in operands:
        return None
    match node:
        case nodes.Formula():
            try:
                return node.work_out(FLOATS, operands)
            except UNDEFINED:
                return None
        case nodes.Spelled():
            return node.vocabulary.spell(operands[0])
        case nodes.Folded():
            return matching_key(operands[0], node.vocabularies)
        case nodes.Mixed():
            return among_mixed(operands[0], node.value.kind)
        case nodes.Written():
            parts = zip(operands, node.parts, strict=True)
            return "".join(
                written(shown(part.kind, held), node.language, digits) for held, (part, digits) in parts
            )
        case nodes.Length():
            return float(len(operands[0]))
        case nodes.Appended():
            return (*operands[0], operands[1])
        case _:
            assert_never(node)


def pooled(node: nodes.Pool, counted: Iterator[Any]) -> Any:
    if node.pooling == "first":
        return next(counted, node.empty.value)
    values = list(counted)
    if not values or None in values:
        return None if values else node.empty.value
    if node.pooling == "distinct":
        return tuple(dict.fromkeys(values))
    if node.pooling != "total":
        return (min if node.pooling == "least" else max)(values)
    try:
        return add(FLOATS, values, [False] * len(values))
    except UNDEFINED:
        return None
