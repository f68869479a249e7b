"""Walks the core: what is under a node, and the order in which to work out definitions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from ruleengine.core import nodes
from ruleengine.core.nodes import Definition, Loop, NewItems, Node, Variable

# By type, since a `match` would try the types one by one, and large graphs are walked often.
_OPERANDS: dict[type, Callable[[Any], tuple[Any, ...]]] = {
    **dict.fromkeys(
        (
            nodes.Constant, nodes.Read, nodes.Holds, nodes.Truth, nodes.Input, nodes.Element, nodes.Variable,
            nodes.Final, nodes.Position,
        ),
        lambda node: (),
    ),
    **dict.fromkeys((nodes.All, nodes.AnyOf), attrgetter("parts")),
    **dict.fromkeys((nodes.Not, nodes.Exists), lambda node: (node.condition,)),
    **dict.fromkeys((nodes.Missing, nodes.Mixed), lambda node: (node.value,)),
    **dict.fromkeys((nodes.Sum, nodes.Product, nodes.Apply), attrgetter("operands")),
    **dict.fromkeys((nodes.Spelled, nodes.Folded), lambda node: (node.text,)),
    nodes.Compare: attrgetter("left", "right"),
    nodes.Among: lambda node: (node.subject,),
    nodes.Written: lambda node: tuple(value for value, _ in node.parts),
    nodes.Choose: attrgetter("condition", "chosen", "otherwise"),
    nodes.First: attrgetter("conditions"),
    nodes.Pick: lambda node: (node.place, *node.values),
    nodes.Pool: lambda node: tuple(part for arm in node.arms for part in (arm.condition, arm.value)),
    nodes.Length: lambda node: (node.items,),
    nodes.Appended: attrgetter("items", "value"),
    nodes.Has: attrgetter("items", "test"),
    nodes.Nearest: attrgetter("values"),
}  # fmt: skip
_READERS = {nodes.Read, nodes.Holds, nodes.Final, Variable, nodes.Exists, nodes.Pool}


def operands(node: Node | nodes.Formula) -> tuple[Any, ...]:
    """The nodes right under this one. It does not look into definitions or variables."""
    return _OPERANDS[type(node)](node)


def walk(*roots: Node) -> Iterator[Node]:
    """These nodes and all under them, each once, as far as the definitions that they read."""
    seen: set[Node] = set()
    waiting = list(reversed(roots))
    while waiting:
        node = waiting.pop()
        if node not in seen:
            seen.add(node)
            yield node
            waiting += _OPERANDS[type(node)](node)[::-1]


@dataclass(eq=False)
class Rounds:
    """A loop, with those of its variables and definitions that are needed."""

    loop: Loop
    variables: list[Variable] = field(default_factory=list)
    definitions: list[Definition] = field(default_factory=list)


def frames_in(*roots: Node) -> Iterator[nodes.Frame]:
    """The frames that these nodes go through."""
    for node in walk(*roots):
        if isinstance(node, nodes.Exists):
            yield from node.over
        elif isinstance(node, nodes.Pool):
            yield from (frame for arm in node.arms for frame in arm.over)


Need = Definition | Variable | NewItems
Scheduled = Definition | Rounds | NewItems


def needs(*roots: Node) -> list[Need]:
    found: dict[Need, None] = {}
    for node in walk(*roots):
        if type(node) not in _READERS:
            continue
        if isinstance(node, (nodes.Read, nodes.Holds)):
            found[node.definition] = None
        elif isinstance(node, (nodes.Final, Variable)):
            found[node if isinstance(node, Variable) else node.variable] = None
        elif isinstance(node, nodes.Exists):
            found.update(_made(node.over))
        elif isinstance(node, nodes.Pool):
            found.update(_made(frame for arm in node.arms for frame in arm.over))
    return list(found)


def _made(frames: Iterable[nodes.Frame]) -> dict[Need, None]:
    return {frame.items: None for frame in frames if isinstance(frame.items, NewItems)}


def bodies(step: Definition | NewItems) -> list[Node]:
    if isinstance(step, Definition):
        return [step.body]
    return [
        part
        for made in step.creations
        for part in (nodes.Exists(made.over, made.condition), *made.values.values())
    ]


def _reads(vertex: Need | Loop) -> list[Need]:
    if isinstance(vertex, Variable):
        return needs(vertex.start, vertex.following)
    if isinstance(vertex, Loop):
        return needs(vertex.again)
    frame = vertex.frame if isinstance(vertex, Definition) else vertex.frame.holder
    return [*_made(frame.chain if frame else ()), *needs(*bodies(vertex))]


def schedule(outputs: Iterable[Node]) -> list[Scheduled]:
    """All that these nodes need, each after what it reads, and as late as the order of the outputs allows."""
    return list(schedule_of(needs(*outputs)))


def schedule_of(roots: list[Need]) -> dict[Scheduled, list[Need]]:
    """As `schedule`, with what each step reads."""
    reads: dict[Need | Loop, list[Need]] = {}
    rounds: dict[Loop, Rounds] = {}
    waiting: list[Need | Loop] = list(roots)
    for vertex in waiting:
        if vertex not in reads:
            reads[vertex] = _reads(vertex)
            waiting += reads[vertex]
            if isinstance(vertex, Variable):
                rounds.setdefault(vertex.loop, Rounds(vertex.loop)).variables.append(vertex)
                waiting.append(vertex.loop)
    for loop, own in rounds.items():
        reads[loop] += (need for variable in own.variables for need in reads[variable])

    ordered: dict[Scheduled, list[Need]] = {}
    in_loops: dict[Loop, list[Need]] = {}
    entered: set[Need | Loop] = set()
    path: list[tuple[Definition | NewItems | Loop | None, Iterator[Need]]] = [(None, iter(roots))]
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
            if isinstance(done, Definition) and done.loop:
                rounds[done.loop].definitions.append(done)
                in_loops.setdefault(done.loop, []).extend(reads[done])
            elif isinstance(done, Loop):
                ordered[rounds[done]] = reads[done] + in_loops.get(done, [])
            elif done:
                ordered[done] = reads[done]
    return ordered
