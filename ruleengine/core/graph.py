"""Walks the core: what is under a node, and the order in which to work out definitions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import assert_never

from ruleengine.core import nodes
from ruleengine.core.nodes import Definition, Loop, Node, Variable


def operands(node: Node) -> tuple[Node, ...]:
    """The nodes right under this one. It does not look into definitions or variables."""
    match node:
        case nodes.Compare():
            return node.left, node.right
        case nodes.Among():
            return (node.subject,)
        case nodes.All() | nodes.AnyOf():
            return node.parts
        case (
            nodes.Constant() | nodes.Read() | nodes.Holds() | nodes.Truth() | nodes.Input() | nodes.Element()
        ):
            return ()
        case nodes.Variable() | nodes.Final() | nodes.Position():
            return ()
        case nodes.Not() | nodes.Exists():
            return (node.condition,)
        case nodes.Missing() | nodes.Mixed():
            return (node.value,)
        case nodes.Sum() | nodes.Product() | nodes.Apply():
            return node.operands
        case nodes.Spelled() | nodes.Folded():
            return (node.text,)
        case nodes.Written():
            return tuple(value for value, _ in node.parts)
        case nodes.Choose():
            return node.condition, node.chosen, node.otherwise
        case nodes.First():
            return node.conditions
        case nodes.Pick():
            return node.place, *node.values
        case nodes.Pool():
            return tuple(part for arm in node.arms for part in (arm.condition, arm.value))
        case nodes.Length():
            return (node.items,)
        case nodes.Appended():
            return node.items, node.value
        case nodes.Has():
            return node.items, node.test
        case nodes.Nearest():
            return node.values
        case _:
            assert_never(node)


def walk(*roots: Node) -> Iterator[Node]:
    """These nodes and all under them, each once, as far as the definitions that they read."""
    seen: set[Node] = set()
    waiting = list(reversed(roots))
    while waiting:
        node = waiting.pop()
        if node not in seen:
            seen.add(node)
            yield node
            waiting += reversed(operands(node))


@dataclass(eq=False)
class Rounds:
    """A loop, with those of its variables and definitions that are needed."""

    loop: Loop
    variables: list[Variable] = field(default_factory=list)
    definitions: list[Definition] = field(default_factory=list)


_Vertex = Definition | Variable | Loop


def needs(*roots: Node) -> list[Definition | Variable]:
    found = (
        node.variable
        if isinstance(node, nodes.Final)
        else node
        if isinstance(node, Variable)
        else node.definition
        for node in walk(*roots)
        if isinstance(node, (nodes.Read, nodes.Holds, nodes.Final, Variable))
    )
    return list(dict.fromkeys(found))


def schedule(outputs: Iterable[Node]) -> list[Definition | Rounds]:
    """All that these nodes need, each after what it reads, and as late as the order of the outputs allows."""
    roots = [need for output in outputs for need in needs(output)]
    reads: dict[_Vertex, list[Definition | Variable]] = {}
    rounds: dict[Loop, Rounds] = {}
    waiting: list[_Vertex] = list(roots)
    for vertex in waiting:
        if vertex in reads:
            continue
        if isinstance(vertex, Variable):
            reads[vertex] = needs(vertex.start, vertex.following)
            rounds.setdefault(vertex.loop, Rounds(vertex.loop)).variables.append(vertex)
            waiting.append(vertex.loop)
        else:
            reads[vertex] = needs(vertex.again if isinstance(vertex, Loop) else vertex.body)
        waiting += reads[vertex]
    for loop, own in rounds.items():
        reads[loop] += (need for variable in own.variables for need in reads[variable])

    ordered: list[Definition | Rounds] = []
    entered: set[_Vertex] = set()
    path: list[tuple[Definition | Loop | None, Iterator[Definition | Variable]]] = [(None, iter(roots))]
    while path:
        done, onward = path[-1]
        for need in onward:
            step = need.loop if isinstance(need, Variable) else need
            if step not in entered:
                entered.add(step)
                path.append((step, iter(reads[step])))
                break
        else:
            path.pop()
            if isinstance(done, Loop):
                ordered.append(rounds[done])
            elif done:
                (rounds[done.loop].definitions if done.loop else ordered).append(done)
    return ordered
