"""Bands of one number in a scorecard that do not meet, or that overlap. A sum hides both."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ruleengine.check.figures import is_learned
from ruleengine.check.prover import Prover
from ruleengine.check.reports import Finding, finding
from ruleengine.check.symbolic.variables import Edge, decimals, shifted
from ruleengine.language.messages import msg
from ruleengine.plan import model, walks
from ruleengine.plan.model import Branch, Compare, Condition, Step
from ruleengine.plan.operators import OPPOSITE


class _Band(NamedTuple):
    """It runs from the edge `low` to the edge `high`, which `tests` set."""

    low: Edge
    high: Edge
    branch: Branch
    tests: dict[Edge, Compare]

    def beyond(self, edge: Edge) -> Compare:
        test = self.tests[edge]
        return Compare(test.left, OPPOSITE[test.relation], test.right, test.kind, test.written)


def band_faults(prover: Prover, step: Step) -> Iterator[Finding]:
    """A wide gap is a band of no points, and a band within another adds to it on purpose."""
    for (slot, shared), bands in _scales(step).items():
        name, reach = prover.plan.slots[slot].name, None
        for band in sorted(bands, key=lambda band: (band.low, -band.high[0], not band.high[1])):
            if reach and band.high <= reach.high:
                continue
            if reach and band.low != reach.high:
                yield from _fault(prover, step, name, shared, reach, band)
            reach = band


def _fault(
    prover: Prover, step: Step, name: str, shared: frozenset[Condition], lower: _Band, upper: _Band
) -> Iterator[Finding]:
    end, start, pair = lower.high[0], upper.low[0], [upper.branch, lower.branch]
    view = prover.runs.views(lower.branch)[0]
    total, rules = (
        step.attribute.name,
        msg("rules {first} and {second}", first=lower.branch.name, second=upper.branch.name),
    )
    if upper.low < lower.high:
        if end != start and math.isinf(lower.low[0]) and math.isinf(upper.high[0]):
            return
        example = prover.example(
            view.verdict(model.All(tuple(branch.condition for branch in pair))).holds, bool
        )
        if example is not None:
            message = msg(
                "some values of {name} are in the bands of both {rules}, which both add to {total}",
                name=name,
                rules=rules,
                total=total,
            )
            yield finding(
                "conflict", message, pair, example, msg("end one band where the other starts"), total
            )
    elif is_sliver(end, start) and not _straddle_zero(*pair):
        between = model.All((*shared, lower.beyond(lower.high), upper.beyond(upper.low)))
        if (example := prover.example(view.verdict(between).holds, bool)) is not None:
            message = msg(
                "some values of {name} fall between the bands of {rules}, and add nothing to {total}",
                name=name,
                rules=rules,
                total=total,
            )
            hint = msg("start one band where the other ends")
            if start != end and not (start % 1 or end % 1):
                whole = "entero" if prover.plan.rules.language == "es" else "integer"
                hint += msg(", or declare {name} as {whole}", name=name, whole=whole)
            yield finding("gap", message, pair, example, hint, total)


def is_sliver(end: float, start: float) -> bool:
    """Whether the gap from `end` to `start` is at most one unit of their last decimal."""
    return start <= shifted(end, 1, max(decimals(end), decimals(start)))


def _straddle_zero(*branches: Branch) -> bool:
    """Whether one band adds points and the other takes them away, so that a gap of 0 points is expected."""
    points = (float(b.value.value) if isinstance(b.value, model.Constant) else 0.0 for b in branches)
    return math.prod(points) < 0


def _scales(step: Step) -> dict[tuple[int, frozenset[Condition]], list[_Band]]:
    """The rules that differ only in their thresholds on one slot, by that slot and their other tests."""
    scales = defaultdict(list)
    for branch in (branch for branch in step.ordinary if not (is_learned(branch.source) or branch.over)):
        parts = set(conjuncts(branch.condition))
        by_slot: dict[int, dict[Compare, Edge]] = defaultdict(dict)
        for part in parts:
            if isinstance(part, Compare) and part.relation[0] in "<>" and (bound := walks.threshold(part)):
                by_slot[bound[0]][part] = bound[1], part.relation in ("<=", ">")
        for slot, edges in sorted(by_slot.items()):
            low = max((edge for t, edge in edges.items() if t.relation[0] == ">"), default=(-math.inf, False))
            high = min((edge for t, edge in edges.items() if t.relation[0] == "<"), default=(math.inf, False))
            if low < high:
                band = _Band(low, high, branch, {edge: test for test, edge in edges.items()})
                scales[slot, frozenset(parts - edges.keys())].append(band)
    return scales


def conjuncts(condition: Condition) -> list[Condition]:
    if isinstance(condition, model.All):
        return [each for part in condition.parts for each in conjuncts(part)]
    return [condition]
