"""One function as it is being written: its lines, and the locals that hold the core's definitions and items."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

from ruleengine.core import nodes
from ruleengine.core.nodes import TRUE, Condition, Definition, Frame, Items, Node
from ruleengine.engine.record.expressions import Expressions, Leaf
from ruleengine.engine.record.formulas import Formulas
from ruleengine.engine.record.module import Lines, Module, bare
from ruleengine.plan.model import Branch

POSITION = "position"


class Shared:
    """What all the functions of one module share. An item is a list, with what is kept of it at `offsets`."""

    def __init__(self, module: Module) -> None:
        self.module, self.formulas = module, Formulas(module)
        self.offsets: dict[Items, dict[object, int]] = {}
        self.table_rows: dict[nodes.TableRows, list[tuple[Any, ...]]] = {}
        self.varieties: dict[Definition, float] = {}
        self.counts_matches = False


class Writer(Expressions):
    """`names` has the local for each variable or frame, and for each definition or list with its frame."""

    def __init__(self, shared: Shared, outer: Writer | None = None) -> None:
        super().__init__(shared.module, shared.formulas, shared.varieties)
        self.shared, self.lines = shared, Lines()
        self.names: dict[object, str] = {}
        self._outer = outer
        self._parameters: dict[str, None] = {}
        # The name of the definition being written, and how many loops over items enclose it.
        self.about: str = outer.about if outer else ""
        self.depth: int = outer.depth if outer else 0

    @abstractmethod
    def assign(self, target: str, node: Node) -> None: ...

    @contextmanager
    def scope(self) -> Iterator[None]:
        """What is named inside it is forgotten after it."""
        before = self.names.copy(), self.long_conditions.copy()
        yield
        self.names, self.long_conditions = before

    def find(self, key: object) -> str | None:
        if key in self.names or not self._outer:
            return self.names.get(key)
        if name := self._outer.find(key):
            self._parameters[name.partition("[")[0]] = None
        return name

    def held(self, key: object, at: Frame | None) -> str:
        """What is kept under a key for the case, or for the item that a frame is on."""
        if name := self.find((key, at)):
            return name
        item = self.find(at)
        assert at and item
        if isinstance(at.items, nodes.TableRows) and isinstance(key, Definition):
            assert isinstance(key.body, nodes.Input)
            key = key.body.attribute.slot
        return f"{item}[{self.shared.offsets[at.items][key]}]"

    def leaf(self, node: Leaf) -> str:
        if name := self.find(node):
            return name
        if isinstance(node, nodes.Final):
            return self.leaf(node.variable)
        assert isinstance(node, (nodes.Read, nodes.Holds, nodes.Position))
        return self.held(POSITION if isinstance(node, nodes.Position) else node.definition, node.at)

    def call_of(self, about: str, write: Callable[[Self], None]) -> str:
        """A call of a new function, which is passed the locals that it reads."""
        inner, name = type(self)(self.shared, self), self.module.global_name(f"{about} for {self.about}")
        write(inner)
        self.module.functions.append(inner.lines.function(name, list(inner._parameters)))
        return f"{name}({', '.join(inner._parameters)})"

    def outlined(self, node: Node) -> str:
        def write(inner: Writer) -> None:
            inner.assign("found", node)
            inner.lines.add("return found")

        return self.call_of(type(node).__name__.lower(), write)

    def remark(self, branch: Branch | None) -> str:
        return self.module.remark(branch.name) if branch else ""

    @contextmanager
    def when(self, condition: Condition, branch: Branch | None = None) -> Iterator[None]:
        if condition is TRUE:
            yield
            return
        with self.lines.block(f"if {bare(self.condition(condition))}", self.remark(branch)):
            yield
