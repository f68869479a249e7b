"""Which of the core's steps a function has to write, and in what order."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import groupby

from ruleengine.core import nodes
from ruleengine.core.graph import Rounds, Scheduled, bodies, frames_in, needs, schedule
from ruleengine.core.nodes import Definition, Frame, NewItems, Node


def frame_of(step: Scheduled) -> Frame | None:
    if isinstance(step, NewItems):
        return step.frame.holder
    return step.frame if isinstance(step, Definition) else None


def nodes_of(step: Scheduled) -> list[Node]:
    """All that the step works out."""
    if not isinstance(step, Rounds):
        return bodies(step)
    changes = (part for variable in step.variables for part in (variable.start, variable.following))
    return [step.loop.again, *changes, *(definition.body for definition in step.definitions)]


def steps_for(outputs: Sequence[Node], known: Collection[object]) -> list[Scheduled]:
    """Without those that are known already, or that only the known ones need."""
    wanted: set[object] = {*needs(*outputs)}
    steps = []
    for step in reversed(schedule(outputs)):
        if (
            not wanted.isdisjoint(step.variables if isinstance(step, Rounds) else (step,))
            and step not in known
        ):
            steps.append(step)
            frame = frame_of(step)
            wanted.update(needs(*nodes_of(step)), (each.items for each in (frame.chain if frame else ())))
    steps.reverse()
    return steps


def in_few_loops(steps: list[Scheduled]) -> list[list[Scheduled]]:
    """The steps in order, in groups that one loop over a list's items can serve."""
    if not any(map(frame_of, steps)):
        return [steps] if steps else []
    levels: dict[object, int] = {}
    turns: dict[nodes.Items, int] = {}
    for step in steps:
        if isinstance(step, Rounds):
            levels |= dict.fromkeys([step, *step.variables], max(levels.values(), default=0) + 1)
            continue
        frame, own = frame_of(step), bodies(step)
        crossed = {each.items for each in frames_in(*own)}
        level = max((levels.get(each.items, -1) + 1 for each in (frame.chain if frame else ())), default=0)
        for need in needs(*own):
            # What goes through a list waits until a loop over all its items has ended.
            at = need.frame if isinstance(need, Definition) else None
            waits = need in crossed or bool(at and at.items in crossed)
            level = max(level, levels[need] + waits if need in levels else 0)
        levels[step] = level
        if frame:
            turns.setdefault(frame.items, len(turns))

    def place(step: Scheduled) -> tuple[int, ...]:
        frame = frame_of(step)
        return levels[step], len(frame.chain) if frame else 0, turns[frame.items] if frame else 0

    return [list(together) for _, together in groupby(sorted(steps, key=place), place)]


def picks_in_place(steps: Sequence[Scheduled]) -> dict[Definition, Definition]:
    """For each pick that is the first to read a first match, that match: one `if` statement does both."""
    written: set[object] = set()
    read: set[object] = set()
    found: dict[Definition, Definition] = {}
    for step in (inner for each in steps for inner in (*getattr(each, "definitions", ()), each)):
        if isinstance(step, Definition) and isinstance(step.body, nodes.Pick):
            first = step.body.place.definition if isinstance(step.body.place, nodes.Read) else None
            read.update(needs(*step.body.values))
            if first in written and first not in read and first and isinstance(first.body, nodes.First):
                found |= {step: first} if (first.frame, first.loop) == (step.frame, step.loop) else {}
        written.add(step)
        read.update(needs(*nodes_of(step)))
    return found
