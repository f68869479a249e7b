"""Assigns any node of the core, with statements for those that need them."""

from __future__ import annotations

from ruleengine.core import make, nodes
from ruleengine.core.nodes import Node
from ruleengine.engine.record.first_match import FirstMatch
from ruleengine.engine.record.module import bare
from ruleengine.engine.record.pools import write_first_of, write_pool
from ruleengine.engine.record.writer import Writer


class Statements(Writer):
    def assign(self, target: str, node: Node) -> None:
        match node:
            case nodes.First():
                FirstMatch(self, target, node).write()
            case nodes.Pool():
                write_pool(self, target, node)
            case nodes.Exists():
                write_first_of(
                    self, target, [nodes.Arm(node.condition, make.constant(True, None), node.over)], "False"
                )
            case nodes.Has() if not self.simple_has(node):
                element = self.names[node.element] = self.module.name("element")
                self.lines.add(f"{target} = False")
                with (
                    self.lines.block(f"for {element} in {self.value(node.items)} or ()"),
                    self.when(node.test),
                ):
                    self.lines.add(f"{target} = True", "break")
            case _:
                self.lines.add(f"{target} = {bare(self.of(node))}")
