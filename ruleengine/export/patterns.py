"""What several exports look for in the core: its outputs, and patterns of nodes that a target can write better."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ruleengine.core import make, nodes
from ruleengine.core.lowering import Core, Reported
from ruleengine.language.values import shown
from ruleengine.plan.classes import classes_of, probability_name
from ruleengine.plan.model import Attribute


class Output(NamedTuple):
    attribute: Attribute | None
    value: nodes.Value
    frame: nodes.Frame | None = None

    def needs(self, core: Core) -> list[nodes.Node]:
        frames = self.frame.chain if self.frame else ()
        pending = (core.cells[each.items.attribute.slot].pending for each in frames)
        return [self.value, nodes.Exists(frames, nodes.TRUE), *pending]


def as_written(node: nodes.Value, nested: bool = False) -> str:
    """A formula much as a rule would have it, without the rounding that the engine adds."""
    if isinstance(node, nodes.Apply):
        # What the planner adds has no name in the language.
        if len(node.operands) == 1 and node.function.name in ("finish", "as_date"):
            return as_written(node.operands[0], nested)
        return f"{node.function.name}({', '.join(map(as_written, node.operands))})"
    if isinstance(node, nodes.Sum | nodes.Product):
        signs, inverted = ("+-", node.subtracted) if isinstance(node, nodes.Sum) else ("*/", node.divided)
        parts = zip(inverted, node.operands, strict=True)
        text = " ".join(f"{signs[flag]} {as_written(each, signs == '*/')}" for flag, each in parts).lstrip(
            "+* "
        )
        return f"({text})" if nested else text
    if isinstance(node, nodes.Read):
        return node.definition.name
    return str(shown(node.kind, node.value)) if isinstance(node, nodes.Constant) else "…"


def first_match(node: nodes.Node) -> nodes.First | None:
    """The rules among which a value is chosen, if it is that of the first one that holds."""
    if not isinstance(node, nodes.Pick):
        return None
    place = node.place.definition.body if isinstance(node.place, nodes.Read) else node.place
    return place if isinstance(place, nodes.First) else None


def failure(pool: nodes.Pool) -> nodes.Condition:
    """When a value that counts is null, which makes the pool null."""
    arms = (arm for arm in pool.arms if arm.value.nullable)
    return make.any_of(*(make.all_of(arm.condition, make.missing(arm.value)) for arm in arms))


def reported(entries: Sequence[Reported], frame: nodes.Frame | None = None) -> Iterator[Output]:
    """Each conclusion. One about items is given as a list, with a value for each item of its frame."""
    for entry in entries:
        if entry.attribute.items and entry.attribute.items.is_plain:
            own = entry.fields[0]
            named = own._replace(attribute=replace(own.attribute, name=entry.attribute.name))
            yield from reported([named], entry.frame)
        elif entry.frame:
            yield from reported(entry.fields, entry.frame)
        elif entry.value:
            yield Output(entry.attribute, entry.value, frame)


def probabilities_in(core: Core) -> dict[str, Output]:
    """By name, the probability of each class of every attribute that has classes and that no rule reads."""
    plan = core.plan
    targets = [step.attributes[0] for step in plan.steps if classes_of(step) and not step.attributes[0].owner]
    targets = [each for each in targets if not each.read] or targets or list(plan.concluded[-1:])
    return {
        probability_name(attribute, each): Output(None, probability)
        for attribute in targets
        for each, probability in core.probabilities(attribute).items()
    }


def unless_null(node: nodes.AnyOf) -> nodes.Compare | nodes.Among | None:
    """If the node is "this test holds, or its subject is null", that test."""
    match node.parts:
        case (
            nodes.Compare(subject, _, nodes.Constant()) | nodes.Among(subject) as test,
            nodes.Missing(value),
        ):
            return test if value is subject else None
    return None
