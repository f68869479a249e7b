"""Maps each node of the core to a formula or a term, for every input at once."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, assert_never

from ruleengine.check.symbolic.choices import Choices
from ruleengine.check.symbolic.formulas import calculated, is_arithmetic, of_texts
from ruleengine.check.symbolic.items import Inputs, Item, Row, counted, exists
from ruleengine.check.symbolic.logic import FALSE, TRUE, Node, bottom_up
from ruleengine.check.symbolic.terms import Ladder, Term, additions, identity, same_members
from ruleengine.check.symbolic.values import SUMMED, Values
from ruleengine.core import nodes
from ruleengine.core.graph import needs, operands
from ruleengine.core.nodes import Condition, Definition, Frame, Loop, Value, Variable
from ruleengine.language.values import Kind, Tagged
from ruleengine.plan.model import Attribute

_MOST_NESTED_DEFINITIONS = 20


class Mapper:
    """Remembers each node that it maps. A `scope` reads that memory, and adds only to its own."""

    def __init__(self, values: Values, inputs: Inputs, outer: Mapper | None = None) -> None:
        self.values, self.inputs, self._outer = values, inputs, outer
        # The mapper for the definitions of the case and, for each frame, the mapper of its current item.
        self.case: Mapper = self
        self.on: dict[Frame, Mapper] = outer.on if outer else {}
        self.item: Item = (
            outer.item if outer else Item(None, (), partial(inputs.term, path=()), partial(values.number, 0))
        )
        self.views: dict[Frame, list[Row]] = {}
        self.lists: dict[tuple[nodes.Items, int], list[tuple[Node, Mapper]]] = {}
        self.choices: Choices = outer.choices if outer else Choices(values)
        # Loops with too many rounds to spell out. What they leave is unknown.
        self.too_large: set[Loop] = outer.too_large if outer else set()
        self._done: dict[Any, Any] = {}
        self._rounds: dict[Loop, list[Mapper]] = {}
        # In a round of a loop: that loop, and the value of each variable.
        self._loop: Loop | None = None
        self._state: Callable[[Variable], Term] | None = None
        self._nesting = 0

    def scope(self) -> Mapper:
        return Mapper(self.values, self.inputs, self)

    def _within(self) -> Mapper:
        inner = self.scope()
        inner.case = self.case
        return inner

    def on_item(self, frame: Frame, home: Mapper) -> Mapper:
        view = self._within()
        view.on = {**self.on, frame: home}
        return view

    def inside(self, item: Item) -> Mapper:
        """The mapper for the definitions of one item."""
        assert item.source
        home = self._within()
        home.on, home.item = {**self.on, item.source.frame: home}, item
        return home

    def _recalled(self, key: object) -> Any:
        found = self._done.get(key)
        if found is None and self._outer:
            return self._outer._recalled(key)
        return found

    def formula(self, node: Condition) -> Node:
        found: Node | None = self._recalled(node)
        if found is None:
            found = self._done[node] = self._formula(node)
        return found

    def term(self, node: Value) -> Term:
        found: Term | None = self._recalled(node)
        if found is None:
            found = self._done[node] = self._term(node)
        return found

    def _formula(self, node: Condition) -> Node:
        values = self.values
        match node:
            case nodes.All():
                return values.all(*map(self.formula, node.parts))
            case nodes.AnyOf():
                return values.any(*map(self.formula, node.parts))
            case nodes.Among():
                return self._among(node)
            case nodes.Compare():
                return self._compare(node)
            case nodes.Not():
                return values.no(self.formula(node.condition))
            case nodes.Missing():
                return values.no(self.term(node.value).known)
            case nodes.Holds():
                return (self.on[node.at] if node.at else self.case)._defined(node.definition)  # type: ignore[no-any-return]
            case nodes.Truth():
                return TRUE if node.value else FALSE
            case nodes.Exists():
                return exists(self, node)
            case nodes.Has():
                listed = self.term(node.items)
                passing = (values.all(held, self._with(node, value)) for held, value in listed.items)
                return values.all(listed.known, values.any(*passing))
            case _:
                assert_never(node)

    def _term(self, node: Value) -> Term:
        values, choices = self.values, self.choices
        match node:
            case nodes.Constant():
                return self.constant(node.kind, node.value)
            case nodes.Read():
                return (self.on[node.at] if node.at else self.case)._defined(node.definition)  # type: ignore[no-any-return]
            case nodes.Choose():
                if isinstance(node.condition, nodes.Missing) and node.condition.value is node.otherwise:
                    return choices.or_else(self.term(node.otherwise), self.term(node.chosen))
                return choices.choose(
                    self.formula(node.condition), self.term(node.chosen), self.term(node.otherwise)
                )
            case nodes.First():
                return Ladder(values, [*enumerate(map(self.formula, node.conditions))]).term()
            case nodes.Pick():
                return choices.pick(self.term(node.place), [*map(self.term, node.values)])
            case nodes.Pool():
                arms = [
                    each
                    for arm in node.arms
                    for each in (
                        counted(self, arm, node.pooling)
                        if arm.over
                        else [(self.formula(arm.condition), self.term(arm.value))]
                    )
                ]
                return choices.pool(node.pooling, arms, self.term(node.empty))
            case nodes.Sum() | nodes.Product():
                return calculated(values, node, self.term)
            case nodes.Apply():
                return (
                    calculated(values, node, self.term)
                    if is_arithmetic(node)
                    else self._texts(node, node.function)
                )
            case nodes.Spelled():
                return self._texts(node, ("spelled", *node.vocabulary))
            case nodes.Folded():
                return self._texts(
                    node, ("folded", *(w for own in node.vocabularies for w in own if own.tells_apart(w)))
                )
            case nodes.Written():
                return self._texts(node, (node.language, *(digits for _, digits in node.parts)))
            case nodes.Mixed():
                return self.term(node.value)
            case nodes.Input():
                return self.item.given(node.attribute)
            case nodes.Length():
                listed = self.term(node.items)
                if any(
                    value.operation == "unknown" for _, value in listed.items
                ):  # It may stand for several.
                    return Term(listed.known, values.unknown(Kind.NUMBER, listed.items))
                return Term(
                    listed.known, values.tally((adds, 1.0) for adds in additions(values, listed.items))
                )
            case nodes.Appended():
                listed, last = self.term(node.items), self.term(node.value)
                return Term(
                    values.all(listed.known, last.known), listed.value, (*listed.items, (TRUE, last.value))
                )
            case nodes.Nearest():
                return self._nearest(node)
            case nodes.Variable():
                return self._variable(node)
            case nodes.Final():
                return self._final(node.variable)
            case nodes.Position():
                return Term(TRUE, self.on[node.at].item.position())
            case nodes.Element():
                raise AssertionError("an element is bound before its test is mapped")
            case _:
                assert_never(node)

    def constant(self, kind: Kind | None, held: Any) -> Term:
        if held is None or held == ():
            return Term(FALSE if held is None else TRUE, self.values.blank(kind))
        if isinstance(held, Tagged):
            kind, held = held.kind, held.held
        return Term(
            TRUE, self.values.constant(kind or (Kind.TEXT if isinstance(held, str) else Kind.NUMBER), held)
        )

    def _among(self, node: nodes.Among) -> Node:
        values, subject, kind = self.values, self.term(node.subject), node.subject.kind
        if kind is None or subject.ladder or subject.rivals:
            found = values.any(
                *(self.choices.compare(subject, "=", self.constant(kind, v)) for v in node.values)
            )
        else:
            found = values.among(subject.value, kind, node.values)
        return values.unless(subject.known, found) if node.negated else values.all(subject.known, found)

    def _compare(self, node: nodes.Compare) -> Node:
        values, (left, right) = self.values, map(self._as_compared, (node.left, node.right))
        if not node.left.is_list:
            return self.choices.compare(left, node.relation, right)
        alike = same_members(values, left.items, right.items)
        return values.all(left.known, right.known, alike if node.relation == "=" else values.no(alike))

    def _as_compared(self, node: Value) -> Term:
        """Two sums of quotients that are equal in exact arithmetic may differ in their last digits."""
        term = self.term(node)
        summed = isinstance(node, nodes.Formula) and term.value.shape & SUMMED
        return Term(term.known, self.values.as_held(term.value)) if summed else term

    def _with(self, node: nodes.Has, value: Node) -> Node:
        inner = self._within()
        inner._done[node.element] = Term(TRUE, value)
        return inner.formula(node.test)

    def _texts(
        self, node: nodes.Apply | nodes.Spelled | nodes.Folded | nodes.Written, name: Hashable
    ) -> Term:
        return of_texts(self.values, node, name, [*map(self.term, operands(node))])

    def _nearest(self, node: nodes.Nearest) -> Term:
        """Distances are not worked out: any rule may be the nearest, but the same one for the same question."""
        values, nearness = self.values, node.nearness
        scales = (repr({**vars(scale), "slot": None}) for scale in nearness.scales)
        key = values.hidden((*scales, *(identity(self.term(value)) for value in node.values)))
        picks = [*(values.hidden((key, at)) for at in range(len(nearness.branches) - 1)), TRUE]
        return Ladder(values, [*enumerate(picks)]).term()

    def _defined(self, definition: Definition) -> Any:
        if (found := self._recalled(definition)) is not None:
            return found
        # A definition that reads no variable of this loop has the same value outside it.
        if self._outer and self._loop and definition.loop is not self._loop:
            return self._outer.case._defined(definition)
        deep = self._nesting > _MOST_NESTED_DEFINITIONS
        self._nesting += 1
        try:
            for each in bottom_up(definition, self._done, self._unmapped) if deep else (definition,):
                body = each.body
                self._done[each] = self.formula(body) if isinstance(body, Condition) else self.term(body)
        finally:
            self._nesting -= 1
        return self._done[definition]

    def _unmapped(self, definition: Definition) -> list[Definition]:
        own = (need for need in needs(definition.body) if isinstance(need, Definition))
        return [
            need
            for need in own
            if (need.loop, need.frame) == (definition.loop, definition.frame) and self._recalled(need) is None
        ]

    def _round(self, loop: Loop, state: Callable[[Variable], Term]) -> Mapper:
        inner = self.scope()
        inner._loop, inner._state = loop, state
        return inner

    def _variable(self, variable: Variable) -> Term:
        if self._state:
            return self._state(variable)
        assert self._outer
        return self._outer.term(variable)

    def rounds(self, loop: Loop) -> list[Mapper]:
        """A mapper for the state before each round, and one for the state after the last."""

        def state(number: int, variable: Variable) -> Term:
            start = next((at for at in range(number, 0, -1) if variable in rounds[at]._done), 0)
            term = rounds[start].term(variable) if start else self.term(variable.start)
            for at in range(start, number):
                rounds[at]._done[variable] = term
                term = rounds[at].term(variable.following)
            return term

        if loop not in self._rounds:
            self._rounds[loop] = [self._round(loop, partial(state, at)) for at in range(loop.rounds + 1)]
        rounds = self._rounds[loop]
        return rounds

    def _final(self, variable: Variable) -> Term:
        loop = variable.loop
        if loop not in self.too_large:
            return self.rounds(loop)[-1].term(variable)
        # Loops that take the same step from any state end alike.
        met = [variable]

        def state(each: Variable) -> Term:
            met.append(each)
            return self.unknown(each, (each.name, identity(self.term(each.start))))

        if loop not in self._rounds:
            self._rounds[loop] = [self._round(loop, state)]
            met.clear()
            self._rounds[loop][0].formula(loop.again)
            steps = [(each.name, identity(self._rounds[loop][0].term(each.following))) for each in met]
            self._done[loop] = self.values.hidden((loop.rounds, *steps))
        step = self._rounds[loop][0].term(variable.following)
        return self.unknown(variable, (self._done[loop], variable.name, identity(step)))

    def unknown(self, like: Variable | Attribute, key: Hashable) -> Term:
        values = self.values
        value = values.unknown(like.kind or Kind.TEXT, key)
        items = ((values.hidden((key, "filled")), value),) if like.is_list else ()
        return Term(
            TRUE if isinstance(like, Variable) and not like.nullable else values.hidden((key, "known")),
            value,
            items,
        )
