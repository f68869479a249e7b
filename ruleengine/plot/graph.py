"""The graph of a ruleset: each attribute with its rules, and what those read."""

from __future__ import annotations

import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, Patch, PathPatch
from matplotlib.path import Path

from ruleengine.engine.engine import Engine
from ruleengine.engine.explain.events import Fired, Weighed
from ruleengine.engine.explain.wording import Wording
from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import msg, setting
from ruleengine.language.values import Language
from ruleengine.plan.binding import real_slots
from ruleengine.plan.model import Attribute, Branch, Plan
from ruleengine.plot.layers import Box, lay_out
from ruleengine.plot.look import FAINT, INK, MUTED, PALETTE, label, new_figure, picture, tint

__all__ = ["plot_graph"]

MOST_ATTRIBUTES = 150
MOST_RULES_LISTED = 14
# Sizes are in lines of text.
WIDTH, PITCH, HEAD, INCHES_PER_LINE = 10.0, 14.5, 1.4, 0.22
_SHADES = {"fired": PALETTE[2], "lost": PALETTE[1], "in doubt": PALETTE[7]}


@dataclass
class _Card:
    attribute: Attribute
    box: Box
    listed: list[Branch]
    unlisted: list[Branch]


@picture
def plot_graph(
    rules: RuleSet, facts: Any = None, *, only: str | None = None, lang: Language | None = None
) -> Figure:
    """Draws which attributes and rules depend on which.

    Args:
        rules: The ruleset.
        facts: A case, whose path through the rules is marked.
        only: An attribute to draw alone, with all that it depends on.
        lang: "es" or "en"; by default, the language of the rules' keywords.

    Example:
        >>> from ruleengine import parse
        >>> from ruleengine.plot.graph import plot_graph
        >>> figure = plot_graph(parse("IF age < 25 THEN young"), {"age": 22})
    """
    engine, words = Engine(rules), Wording(lang or rules.language)
    result = None if facts is None else engine.run(facts)
    events = {
        (_general(engine.plan, e.attribute), e.rule): e
        for e in sorted(
            (e for e in (result.trace if result else ()) if isinstance(e, Weighed)),
            key=lambda e: isinstance(e, Fired),
        )
    }
    cards = _cards(engine.plan, only, events)
    edges = [
        (read, slot)
        for slot, card in cards.items()
        for branch in card.listed + card.unlisted
        for read in _read_by(engine.plan, branch)
    ]
    lanes = lay_out({slot: card.box for slot, card in cards.items()}, list(dict.fromkeys(edges)))
    boxes = [*(card.box for card in cards.values()), *lanes.values()]
    left, right = -2.0, max(box.column for box in boxes) * PITCH + WIDTH + 2
    top, bottom = (
        min(box.top for box in boxes) - 1,
        max(box.top + box.height for box in boxes) + (3 if result else 1),
    )
    figure = new_figure((right - left) * INCHES_PER_LINE, (bottom - top) * INCHES_PER_LINE)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(left, right), ylim=(bottom, top))
    figure.set_layout_engine("none")
    axes.set_axis_off()
    values = result.facts | dict.fromkeys(result.undecided, words.say("awaits")) if result else {}
    values = {
        name: value
        for name, value in values.items()
        if not ((found := engine.plan.find(name)) and found.items)
    }
    for card in cards.values():
        _draw_card(axes, card, values, events, words)
        _draw_edges(axes, engine.plan, card, cards, lanes, events, decided=result is not None)
    if result:
        handles = [Patch(facecolor=tint(shade, 0.3), edgecolor=shade) for shade in _SHADES.values()]
        axes.legend(handles, [words.say(f"{kind} label") for kind in _SHADES], loc="lower center", ncols=3)
    return figure


def _read_by(plan: Plan, branch: Branch) -> list[int]:
    """The attributes behind aggregates and items. A given list or a table shows only if no attribute of its items does."""
    slots = real_slots(plan.slots, branch.reads)
    holders = {owner.attribute.slot for slot in slots if (owner := plan.slots[slot].owner) and not owner.made}
    own = (plan.slots[slot] for slot in slots if slot not in holders)
    return list(dict.fromkeys(each.slot if each.snapshot_of is None else each.snapshot_of for each in own))


def _general(plan: Plan, path: str) -> str:
    """`línea.precio` for `líneas[2].precio`."""
    name, *inner = re.split(r"\[\d+\]", path)
    for rest in inner:
        found = plan.find(name)
        if not (found and found.items):
            return path
        name = found.items.names[0].name + rest
    return name


def _cards(plan: Plan, only: str | None, events: dict[tuple[str, str], Weighed]) -> dict[int, _Card]:
    branches: dict[int, list[Branch]] = {attribute.slot: [] for attribute in plan.attributes}
    columns = dict.fromkeys(branches, 0)
    for step in plan.steps:
        members = {attribute.slot for attribute in step.attributes}
        column = 1 + max(
            (columns[read] for b in step.branches for read in _read_by(plan, b) if read not in members),
            default=0,
        )
        columns.update(dict.fromkeys(members, column))
        for branch in step.branches:
            branches[branch.slot].append(branch)
    kept = [a.slot for a in plan.concluded]
    if only is not None:
        if (wanted := plan.find(only)) is None:
            raise RuleError(
                msg("the rules have no attribute {only}", only=only), hint=did_you_mean(only, plan.by_name)
            )
        kept = [wanted.slot]
    for slot in kept:
        kept += [
            read
            for read in dict.fromkeys(r for branch in branches[slot] for r in _read_by(plan, branch))
            if read not in kept
        ]
        if len(kept) > MOST_ATTRIBUTES:
            raise RuleError(
                msg("a graph shows at most {most_attributes} attributes", most_attributes=MOST_ATTRIBUTES),
                hint=msg("choose one with {only}", only=setting("--only NAME")),
            )
    if not kept:
        raise RuleError(msg("there are no rules to draw"))
    cards = {}
    for slot in sorted(kept):
        attribute, own = plan.slots[slot], branches[slot]
        if not own:  # An input stands just before its first reader.
            columns[slot] = (
                min(
                    (columns[b.slot] for other in kept for b in branches[other] if slot in _read_by(plan, b)),
                    default=1,
                )
                - 1
            )
        telling = sorted(own, key=lambda b: not isinstance(events.get((attribute.name, b.name)), Fired))
        listed = sorted(telling[:MOST_RULES_LISTED], key=own.index)
        unlisted = telling[MOST_RULES_LISTED:]
        cards[slot] = _Card(
            attribute, Box(columns[slot], HEAD + len(listed) + bool(unlisted)), listed, unlisted
        )
    return cards


def _draw_card(
    axes: Axes, card: _Card, values: dict[str, Any], events: dict[tuple[str, str], Weighed], words: Wording
) -> None:
    name, x, y = card.attribute.name, card.box.column * PITCH, card.box.top

    def fill(top: float, height: float, colour: str, edge: str = "none") -> None:
        axes.add_patch(
            FancyBboxPatch(
                (x, top), WIDTH, height, "round,pad=0,rounding_size=0.2", fc=colour, ec=edge, lw=0.8, zorder=3
            )
        )

    fill(y, card.box.height, "white" if card.listed else tint(MUTED, 0.12), tint(MUTED, 0.6))
    if card.listed:
        fill(y, HEAD, PALETTE[0])
    title = (
        f"{label(name, 16)} = {label(words.value(values[name]), max(10, 22 - len(name)))}"
        if name in values
        else label(name, 24)
    )
    axes.text(
        x + 0.4,
        y + HEAD / 2,
        title,
        va="center",
        size=9,
        weight="bold" if card.listed else "normal",
        color="white" if card.listed else INK,
        zorder=4,
    )
    for row, branch in enumerate(card.listed):
        event = events.get((name, branch.name))
        if event and (shade := _SHADES.get("fired" if event.kind == "voted" else event.kind)):
            fill(y + HEAD + row, 1, tint(shade, 0.3))
        faded = event is not None and event.kind == "failed"
        axes.text(
            x + 0.4,
            y + HEAD + row + 0.5,
            label(branch.name, 30),
            va="center",
            size=8.5,
            color=MUTED if faded else INK,
            zorder=4,
        )
    if card.unlisted:
        more = words.say("other rules", len(card.unlisted))
        axes.text(
            x + 0.4,
            y + card.box.height - 0.5,
            more,
            va="center",
            size=8.5,
            style="italic",
            color=MUTED,
            zorder=4,
        )


def _draw_edges(
    axes: Axes,
    plan: Plan,
    card: _Card,
    cards: dict[int, _Card],
    lanes: dict[tuple[Hashable, int], Box],
    events: dict[tuple[str, str], Weighed],
    decided: bool,
) -> None:
    used: dict[tuple[int, int], bool] = {}
    for row, branch in enumerate(card.listed + card.unlisted):
        event = events.get((card.attribute.name, branch.name))
        seen = (
            {*event.seen, *(name for test in event.tests for name in test.seen)}
            if isinstance(event, Fired)
            else set()
        )
        names = {_general(plan, name) for name in seen}
        hidden = [
            slot for slot in branch.reads if plan.slots[slot].stands_for and plan.slots[slot].name in seen
        ]
        names.update(plan.slots[slot].name for slot in real_slots(plan.slots, hidden))
        for read in _read_by(plan, branch):
            key = read, min(row, len(card.listed))
            used[key] = used.get(key, False) or cards[read].attribute.name in names
    for (read, row), on_path in used.items():
        if read == card.attribute.slot:
            continue
        source = cards[read].box
        points = [(source.column * PITCH + WIDTH, source.top + HEAD / 2)]
        stops = [
            (column, lanes[read, column].top, WIDTH) for column in range(source.column + 1, card.box.column)
        ]
        for column, height, length in [*stops, (card.box.column, card.box.top + HEAD + row + 0.5, 0.0)]:
            (x, y), end, bend = points[-1], column * PITCH, (PITCH - WIDTH) / 2
            points += [
                (x + bend, y),
                (end - bend, height),
                (end, height),
                (end, height),
                *[(end + length, height)] * 2,
            ]
        colour = PALETTE[2] if on_path else FAINT if decided else tint(MUTED, 0.55)
        path = Path(points, [Path.MOVETO, *[Path.CURVE4] * (len(points) - 1)])
        axes.add_patch(
            PathPatch(path, fill=False, color=colour, lw=1.6 if on_path else 0.8, zorder=2 if on_path else 1)
        )
