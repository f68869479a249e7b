"""Replays a run, and notes what became of every rule."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ruleengine.engine.explain import events
from ruleengine.engine.explain.events import Event, Weighed
from ruleengine.engine.explain.evidence import Evidence
from ruleengine.engine.record.conditions import FAILS, HOLDS, formula, verdict
from ruleengine.engine.record.lack import NULL, UNDECIDED, Lack, is_undecided, reason_for
from ruleengine.engine.record.nearest import deltas, distances
from ruleengine.engine.record.option import Run
from ruleengine.engine.record.program import Program
from ruleengine.engine.record.resolve import tally
from ruleengine.language.ast import Strategy
from ruleengine.language.values import Kind, shown
from ruleengine.plan.model import Attribute, Branch, Constant, Cycle, Step, slots_in, tests_in
from ruleengine.plan.nearness import RangeScale, nearness_of
from ruleengine.plan.operators import FLOATS, add

Fields = dict[str, Any]


class Tracer:
    def __init__(self, program: Program, facts: dict[Any, Any]) -> None:
        self._plan = program.plan
        self._run = Run()
        self._run.facts = facts
        self._stages = program.replay(self._run)
        self._given = program.layouts.fill(facts)
        self._matched = program.layouts.matched(facts).values()
        # The slots as the rule under study saw them.
        self._view = Evidence(self._plan, self._given.copy())

    def replay(self) -> Iterator[Event]:
        for attribute in dict.fromkeys(self._matched):
            if (value := self._view.value(attribute.slot)) is not None:
                yield events.Given(attribute.name, value)
        for step in self._plan.steps:
            weighed = self._cycle(step) if isinstance(step, Cycle) else self._step(step)
            for attribute in step.attributes:
                self._view.values[attribute.slot] = self._run.values[attribute.slot]
            undecided = {a.name for a in step.attributes if is_undecided(self._run.values[a.slot])}
            for event in weighed:
                if isinstance(event, events.Fired) and event.attribute in undecided:
                    fields = {name: value for name, value in vars(event).items() if name != "before"}
                    event = events.Lost(**fields, reason="undecided")
                yield event
            yield from (self._settled(attribute, step.strategy) for attribute in step.attributes)

    def _advance(self) -> list[Branch]:
        """Lets the next stage act, and gives the branches that it fired."""
        already = len(getattr(self._run, "fired", ()))
        next(self._stages)
        return [option.branch for option in self._run.fired[already:]]

    def _settled(self, attribute: Attribute, strategy: Strategy) -> events.Settled:
        held, value = self._run.values[attribute.slot], self._view.value(attribute.slot)
        if is_undecided(held):
            reason = reason_for(held, self._plan.slots)
            return events.Settled(
                attribute.name, None, "undecided", strategy.value, reason.inputs, reason.rules
            )
        if attribute.name in self._run.conclusions:
            return events.Settled(attribute.name, value, "concluded", strategy.value)
        return events.Settled(
            attribute.name, value, "none" if self._given[attribute.slot] is None else "given", strategy.value
        )

    def _study(self, branch: Branch, update: bool = False) -> tuple[int, Fields]:
        view, attribute, rule = self._view, self._plan.slots[branch.slot], branch.source
        state, tests = view.weigh(branch.condition)
        value = formula(branch.value)(view.values)
        if value is None and state == HOLDS:
            tests = [view.unworkable(branch)]
        computed = not isinstance(branch.value, Constant)
        return state, {
            "attribute": attribute.name,
            "value": attribute.vocabulary.spell(value)
            if isinstance(value, str)
            else shown(branch.kind, value),
            "rule": branch.name,
            "role": "update" if update else "default" if rule.default else "rule",
            "tests": tuple(tests),
            "formula": view.written(branch.value, branch.conclusion.value) if computed else None,
            "seen": view.seen(branch.value),
            "because": rule.because,
            "confidence": dict(rule.figures).get("confidence"),
            "distance": None,
        }

    def _not_held(self, branch: Branch, state: int, fields: Fields) -> Weighed | None:
        if state == FAILS:
            return events.Failed(**fields)
        if state == HOLDS and fields["value"] is not None:
            return None
        held = self._run.values[branch.slot]
        return events.InDoubt(
            **fields, blocks=is_undecided(held) and (not held.blockers or branch in held.blockers)
        )

    def _step(self, step: Step) -> list[Weighed]:
        fired = self._advance()
        studied = {branch: self._study(branch) for branch in step.ordinary + step.defaults}
        if step.strategy is Strategy.NEAREST and fired and step.ordinary:
            self._measure(step, studied, fired[0])
        weighed: list[Weighed] = []
        votes = self._votes(studied, fired[0]) if step.strategy is Strategy.VOTE and fired else {}
        winners = set(fired)
        for branch, (state, fields) in studied.items():
            if branch in winners:
                weighed.append(events.Fired(**fields))
            else:
                weighed.append(
                    self._not_held(branch, state, fields) or self._lost(step, branch, fired, studied, votes)
                )
        return weighed + self._updates(step) if step.updates else weighed

    def _measure(self, step: Step, studied: dict[Branch, tuple[int, Fields]], winner: Branch) -> None:
        """Under `cercania` every rule competes, matched or not."""
        nearness, view = nearness_of(self._plan, step), self._view
        for branch, distance in zip(nearness.branches, distances(self._plan, step, view.values), strict=True):
            studied[branch] = HOLDS, studied[branch][1] | {"distance": distance}
        place, scales = nearness.branches.index(winner), {scale.slot: scale for scale in nearness.scales}
        tests = []
        for test in tests_in(winner.condition):
            scale = scales[slots_in(test)[0]]
            described, seen = (
                view.test(test, verdict(test, self._plan.slots)(view.values)),
                view.values[scale.slot],
            )
            gap = deltas(scale, seen).get(place) if described.state == "fails" else None
            if gap is not None and isinstance(scale, RangeScale):
                low, high = scale.bounds[place]
                gap = abs(add(FLOATS, [seen, low if seen < low else high], [False, True]))
            tests.append(replace(described, gap=gap))
        studied[winner][1]["tests"] = tuple(tests)

    def _votes(self, studied: dict[Branch, tuple[int, Fields]], winner: Branch) -> dict[Any, float]:
        weights: dict[Any, list[float]] = {}
        for branch, (state, fields) in studied.items():
            if state == HOLDS and branch.priority == winner.priority and not branch.source.default:
                weights.setdefault(fields["value"], []).append(branch.weight)
        return {value: tally(own) for value, own in weights.items()}

    def _lost(
        self,
        step: Step,
        branch: Branch,
        fired: list[Branch],
        studied: dict[Branch, tuple[int, Fields]],
        votes: dict[Any, float],
    ) -> events.Lost:
        fields = studied[branch][1]
        if not fired:
            return events.Lost(**fields, reason="undecided" if self._given[branch.slot] is None else "given")
        winner = fired[0]
        if branch.source.default and not winner.source.default:
            return events.Lost(**fields, reason="default", winner=winner.name)
        if step.strategy is Strategy.ALL and not branch.source.default:
            winner = next(other for other in fired if studied[other][1]["value"] == fields["value"])
            return events.Lost(**fields, reason="same value", winner=winner.name)
        measures = self._measures(step.strategy, branch, fields, votes)
        best = self._measures(step.strategy, winner, studied[winner][1], votes)
        for reason, own in measures.items():
            if own != best[reason]:
                scores = None if reason in ("maximum", "minimum", "recency") else (own, best[reason])
                return events.Lost(**fields, reason=reason, winner=winner.name, scores=scores)
        same = fields["value"] == studied[winner][1]["value"]
        return events.Lost(**fields, reason="same value" if same else "order", winner=winner.name)

    def _measures(
        self, strategy: Strategy, branch: Branch, fields: Fields, votes: dict[Any, float]
    ) -> dict[str, Any]:
        """What ranks a branch, in the order that it counts."""
        measures: dict[str, Any] = {"priority": branch.priority}
        if branch.source.default:
            return measures
        by_strategy: dict[Strategy, dict[str, Any]] = {
            Strategy.SPECIFICITY: {"specificity": branch.specificity},
            Strategy.RECENCY: {"recency": strategy is Strategy.RECENCY and self._run.depth(branch)},
            Strategy.CONFIDENCE: {
                "confidence": branch.figure("confidence", 1),
                "support": branch.figure("support", 0),
            },
            Strategy.NEAREST: {"distance": fields["distance"]},
            Strategy.VOTE: {"vote": votes.get(fields["value"])},
            Strategy.MAXIMUM: {"maximum": fields["value"]},
            Strategy.MINIMUM: {"minimum": fields["value"]},
        }
        return measures | by_strategy.get(strategy, {})

    def _updates(self, step: Step) -> list[Weighed]:
        slot, values = step.attribute.slot, self._view.values
        values[slot] = self._run.values[slot]
        self._advance()
        weighed: list[Weighed] = []
        for update in step.updates:
            state, fields = self._study(update, update=True)
            event = self._not_held(update, state, fields) or events.Fired(
                **fields, before=self._view.value(slot)
            )
            weighed.append(event)
            if update.snapshot is not None:
                values[update.snapshot] = self._run.values[update.snapshot]
            if isinstance(event, events.InDoubt):
                values[slot] = UNDECIDED
            elif isinstance(event, events.Fired) and not is_undecided(values[slot]):
                values[slot] = self._held(update)
        return weighed

    def _held(self, branch: Branch) -> Any:
        value = formula(branch.value)(self._view.values)
        return self._plan.slots[branch.slot].vocabulary.spell(value) if branch.kind is Kind.TEXT else value

    def _cycle(self, cycle: Cycle) -> list[Weighed]:
        fired, values = self._advance(), self._view.values
        for attribute in cycle.attributes:
            final = self._run.values[attribute.slot]
            if values[attribute.slot] is None:
                blank = () if attribute.is_list else False if self._plan.basket else NULL
                values[attribute.slot] = final if isinstance(final, Lack) and is_undecided(final) else blank
        weighed: list[Weighed] = []
        first_for: dict[int, Branch] = {}
        for branch in fired:
            weighed.append(events.Fired(**self._study(branch)[1]))
            first_for.setdefault(branch.slot, branch)
            value = self._held(branch)
            values[branch.slot] = (
                (*values[branch.slot], value) if self._plan.slots[branch.slot].is_list else value
            )
        winners = set(fired)
        for branch in cycle.branches:
            if branch not in winners:
                state, fields = self._study(branch)
                winner = first_for.get(branch.slot)
                reason = (
                    "undecided"
                    if is_undecided(self._run.values[branch.slot])
                    else "settled"
                    if winner
                    else "given"
                )
                lost = events.Lost(**fields, reason=reason, winner=winner.name if winner else None)
                weighed.append(self._not_held(branch, state, fields) or lost)
        return weighed
