"""Orders the nodes of a dependency graph."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import TypeVar

Vertex = TypeVar("Vertex", bound=Hashable)


def components(needs: Mapping[Vertex, Iterable[Vertex]]) -> Iterator[list[Vertex]]:
    """Groups of vertices that need each other, each after all those that it needs (Tarjan's algorithm).

    Vertices that are not keys are passed over. It keeps its own stack, since chains can be long.
    """
    reached: dict[Vertex, int] = {}
    lowest: dict[Vertex, int] = {}
    unassigned: list[Vertex] = []
    for root in needs:
        path = [] if root in reached else [(root, iter(needs[root]))]
        while path:
            vertex, onward = path[-1]
            if vertex not in reached:
                reached[vertex] = lowest[vertex] = len(unassigned)
                unassigned.append(vertex)
            for needed in onward:
                if needed in needs and needed not in reached:
                    path.append((needed, iter(needs[needed])))
                    break
                lowest[vertex] = min(lowest[vertex], lowest.get(needed, lowest[vertex]))
            else:
                path.pop()
                if lowest[vertex] < reached[vertex]:
                    lowest[path[-1][0]] = min(lowest[path[-1][0]], lowest[vertex])
                    continue
                group = unassigned[reached[vertex] :]
                del unassigned[reached[vertex] :]
                for member in group:
                    del lowest[member]
                yield group
