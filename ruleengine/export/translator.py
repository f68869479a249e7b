"""What every export does with the core: it names each definition once, and goes through lists of items.

A definition about items is a list with a value for each, and a frame is an index into such lists. So a case
stays one row, or one run of a model.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from ruleengine.core import make, nodes
from ruleengine.core.graph import needs, operands, schedule_of
from ruleengine.core.lowering import Core
from ruleengine.core.nodes import FALSE, TRUE, Arm, Condition, Definition, Frame, Node, Value

_COSTLY = (nodes.Formula, nodes.Spelled, nodes.Written, nodes.Has, nodes.Pool, nodes.Exists)


def _free_in(node: Node) -> set[Frame | nodes.Element]:
    """The frames and elements that a node reads, but does not itself go through."""
    if isinstance(node, nodes.Read | nodes.Holds | nodes.Position):
        return {node.at} if node.at else set()
    if isinstance(node, nodes.Pool | nodes.Exists):
        arms = node.arms if isinstance(node, nodes.Pool) else [Arm(node.condition, make.number(1), node.over)]
        found: set[Frame | nodes.Element] = set()
        for condition, value, over, _ in arms:
            found |= {
                *_free_in(condition),
                *_free_in(value),
                *(each.holder for each in over if each.holder),
            } - set(over)
        return found
    if isinstance(node, nodes.Element):
        return {node}
    return {each for part in operands(node) for each in _free_in(part)} - {getattr(node, "element", None)}


class Translator(ABC):
    def __init__(self, core: Core) -> None:
        self.core = core
        self._written: dict[Node, str] = {}
        self._variables: dict[Frame, str] = {}
        # The name of each definition, and of each field of the items that rules make.
        self.stored: dict[Definition | Node | int, str] = {}
        # For each list of items, a list of values of the same length. For each text such as `a[i]`, its list and frame.
        self.spans: dict[nodes.Items, str] = {}
        self.indexed: dict[str, tuple[str, Frame]] = {}
        # The definition that is being written, and its frame. Inside a pass over a list, nothing can be given a name.
        self.about, self.inline = "", False
        self.home: Frame | None = None

    def define_all(self, outputs: Sequence[Node]) -> None:
        self.scheduled = schedule_of(needs(*outputs))
        for each in self.scheduled:
            if isinstance(each, nodes.NewItems):
                self._make(each)
            elif isinstance(each, Definition) and not (
                each.frame and isinstance(each.frame.items, nodes.TableRows)
            ):
                self.about = each.name
                with self.scope(each.frame):
                    self.stored[each] = self.whole(self.defined(each.name, each.body))

    def _make(self, items: nodes.NewItems) -> None:
        self.about, fields = items.attribute.name, self.core.plan.givable(items.attribute.items)
        blanks = {items.attribute.slot: make.number(1)} | {
            each.slot: make.constant(None, each.kind) for each in fields
        }
        with self.scope(items.frame.holder):
            for slot, blank in blanks.items():
                arms = [
                    Arm(each.condition, each.values.get(slot, blank), each.over) for each in items.creations
                ]
                self.stored[slot] = self.whole(self.counted(arms or [Arm(FALSE, blank)], self.element))
        self.spans[items] = self.stored[items.attribute.slot]

    @contextmanager
    def scope(self, home: Frame | None, inline: bool = False) -> Iterator[None]:
        outer = self.home, self.inline, self._written
        if inline or (home, inline) != outer[:2]:
            self.home, self.inline, self._written = home, inline, {}
        try:
            yield
        finally:
            self.home, self.inline, self._written = outer

    def condition(self, node: Condition) -> str:
        text = self._written.get(node)
        if text is None:
            text = self._written[node] = (self.inline and self._beforehand(node)) or self._condition(node)
        return text

    def value(self, node: Value) -> str:
        text = self._written.get(node)
        if text is None:
            text = self._written[node] = (self.inline and self._beforehand(node)) or self._value(node)
        return text

    def _beforehand(self, node: Node) -> str | None:
        """Within a pass over lists, a costly part that reads at most one item is worked out once, before the pass."""
        if not isinstance(node, _COSTLY):
            return None
        free = _free_in(node)
        frames = [each for each in free if isinstance(each, Frame)]
        frame = max(frames, key=lambda each: len(each.chain), default=None)
        if not free <= set(frame.chain if frame else ()) or (
            frame and isinstance(frame.items, nodes.TableRows)
        ):
            return None
        if node not in self.stored:
            with self.scope(frame):
                self.stored[node] = self.whole(self.defined(f"{self.about} part", node))
        return self.item(self.stored[node], frame)

    def element(self, node: Value) -> str:
        """The value as a list takes it."""
        return self.value(node)

    def variable(self, frame: Frame) -> str:
        return self._variables.setdefault(frame, f"_i{len(self._variables) + 1}")

    def item(self, values: str, frame: Frame | None) -> str:
        """From a list with a value for each item, that of the item which the frame is on."""
        text = values
        for each in frame.chain if frame else ():
            text = self.index(text, self.variable(each))
        if frame:
            self.indexed[text] = values, frame
        return text

    def whole(self, text: str) -> str:
        """The reverse of `item`, for a name that was given in this scope."""
        return self.indexed[text][0] if self.home else text

    def each(self, text: str, frame: Frame | None) -> str:
        for outer in reversed(frame.chain if frame else ()):
            text = self.gathered([outer], None, text)
        return text

    def reported(self, text: str, frame: Frame | None) -> str:
        """As `each`, but null in place of a list that is not given, or that rules have not decided."""
        for outer in reversed(frame.chain if frame else ()):
            text = self.gathered([outer], None, text)
            pending = self.core.cells[outer.items.attribute.slot].pending
            if pending is not FALSE:
                with self.scope(outer.holder, inline=True):
                    text = self.unless(self.condition(pending), text)
        return text

    def hoist(self, text: str, store: Callable[[str], str]) -> str:
        """A name to use here in place of the text. `store` gives a name to a text about the whole case."""
        if self.inline:
            return f"({text})"
        if self.home is None:
            return store(text)
        if text in self.indexed and self.indexed[text][1] is self.home:
            return text
        return self.item(store(self.each(text, self.home)), self.home)

    def read(self, definition: Definition, at: Frame | None) -> str:
        if at is None or definition.frame is None or not isinstance(at.items, nodes.TableRows):
            return self.item(self.stored[definition], at)
        body, own = definition.body, self.variable(definition.frame)
        if isinstance(body, nodes.Input):
            return self.cell(at, at.items, body)
        # Nothing is stored about a table's rows.
        self._variables[definition.frame] = self.variable(at)
        with self.scope(self.home, inline=True):
            text = self.condition(body) if isinstance(body, Condition) else self.value(body)
        self._variables[definition.frame] = own
        return f"({text})"

    def matches(self, arm: Arm, spell: Callable[[Value], str]) -> str:
        with self.scope(self.home, inline=True):
            return self.gathered(
                arm.over, None if arm.condition is TRUE else self.condition(arm.condition), spell(arm.value)
            )

    def counted(self, arms: Sequence[Arm], spell: Callable[[Value], str]) -> str:
        """The list of all the values that count, in order."""
        return self.joined([self.matches(arm, spell) for arm in arms])

    @abstractmethod
    def _condition(self, node: Condition) -> str: ...

    @abstractmethod
    def _value(self, node: Value) -> str: ...

    @abstractmethod
    def defined(self, name: str, body: Node) -> str:
        """Gives the node a name in this scope."""

    @abstractmethod
    def unless(self, condition: str, value: str) -> str:
        """Null where the condition holds."""

    @abstractmethod
    def index(self, values: str, variable: str) -> str: ...

    @abstractmethod
    def cell(self, frame: Frame, table: nodes.TableRows, column: nodes.Input) -> str: ...

    @abstractmethod
    def gathered(self, over: Sequence[Frame], condition: str | None, value: str) -> str:
        """The list of a value in each row of nested frames where the condition holds. No frames make one row."""

    @abstractmethod
    def joined(self, lists: Sequence[str]) -> str:
        """One list of the values of them all, with a name if it can have one."""
