"""Reads from the core's run what became of every rule."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ruleengine.core.cycles import SettledCycle
from ruleengine.core.evaluation import Evaluation
from ruleengine.core.reader import Contender
from ruleengine.core.steps import SettledStep
from ruleengine.engine.explain import events
from ruleengine.engine.explain.events import Event, State, Weighed
from ruleengine.engine.explain.evidence import Evidence
from ruleengine.engine.record.run import Run, seen
from ruleengine.language.arithmetic import FLOATS, add
from ruleengine.language.values import shown
from ruleengine.plan.model import Attribute, Constant, slots_in, tests_in
from ruleengine.plan.nearness import Nearness, RangeScale, deltas, distances
from ruleengine.plan.strategies import STRATEGIES

Fields = dict[str, Any]


class Tracer:
    def __init__(self, run: Run) -> None:
        self._run, self._core, self._case = run, run.core, run.case

    def replay(self) -> Iterator[Event]:
        for attribute in self._core.plan.givable():
            if (value := self._case.value(self._core.given[attribute.slot])) is not None:
                yield events.Given(attribute.name, shown(attribute.kind, value))
        for settled in self._core.steps:
            if isinstance(settled, SettledCycle):
                weighed = self._cycle(settled)
            else:
                assert isinstance(settled, SettledStep)
                weighed = [*self._choice(settled), *self._updates(settled)]
            ends = {
                each.name: self._settled(each, settled.step.strategy.value)
                for each in settled.step.attributes
            }
            for event in weighed:
                if isinstance(event, events.Fired) and ends[event.attribute].outcome == "undecided":
                    fields = {name: value for name, value in vars(event).items() if name != "before"}
                    event = events.Lost(**fields, reason="undecided")
                yield event
            yield from ends.values()

    def _is_given(self, slot: int) -> bool:
        return self._case.value(self._core.given[slot]) is not None

    def _settled(self, attribute: Attribute, strategy: str) -> events.Settled:
        cell = self._core.cells[attribute.slot]
        if self._case.holds(cell.undecided):
            reason = self._run.reason(attribute, self._case)
            return events.Settled(attribute.name, None, "undecided", strategy, reason.inputs, reason.rules)
        value = seen(self._case, cell.value)
        if self._case.value(self._core.conclusions[attribute.slot]) is not None:
            return events.Settled(attribute.name, value, "concluded", strategy)
        return events.Settled(
            attribute.name, value, "given" if self._is_given(attribute.slot) else "none", strategy
        )

    def _describe(self, contender: Contender, view: Evaluation, update: bool = False) -> tuple[State, Fields]:
        branch, evidence = contender.branch, Evidence(contender.reader, view)
        state, tests = evidence.weigh(branch.condition)
        value, rule = seen(view, contender.value), branch.source
        if value is None and state == "holds":
            tests = [evidence.unworkable(branch)]
        computed = not isinstance(branch.value, Constant)
        return state, {
            "attribute": self._core.plan.slots[branch.slot].name,
            "value": value,
            "rule": branch.name,
            "role": "update" if update else "default" if rule.default else "rule",
            "tests": tuple(tests),
            "formula": evidence.written(branch.value, branch.conclusion.value) if computed else None,
            "seen": evidence.seen(branch.value),
            "because": rule.because,
            "confidence": dict(rule.figures).get("confidence"),
            "distance": None,
        }

    def _choice(self, settled: SettledStep) -> Iterator[Weighed]:
        case, choice = self._case, settled.choice
        contenders = [*settled.contenders, *map(settled.contest.reader.contender, settled.step.defaults[1:])]
        described = [self._describe(each, case) for each in contenders]
        resolved = case.value(settled.resolved) is not None
        fired = [at for at in range(len(settled.contenders)) if resolved and case.holds(settled.fires(at))]
        if choice.nearness and fired:
            self._measure(choice.nearness, contenders[fired[0]], fired[0], described)
        for place, (state, fields) in enumerate(described):
            if place in fired:
                yield events.Fired(**fields)
            elif state == "fails":
                yield events.Failed(**fields)
            elif state == "in doubt" or fields["value"] is None:
                blocks = place < len(settled.contenders) and case.holds(settled.blocks(place))
                yield events.InDoubt(**fields, blocks=blocks)
            elif not fired:
                yield events.Lost(
                    **fields, reason="given" if self._is_given(contenders[place].branch.slot) else "undecided"
                )
            else:
                agreeing = (at for at in fired if described[at][1]["value"] == fields["value"])
                winner = next(agreeing, fired[0])
                own, best = [
                    self._measures(settled, contenders[at], at, described[at][1]) for at in (place, winner)
                ]
                yield _lost(fields, described[winner][1], own, best, several_fire=choice.winner is None)

    def _measures(
        self, settled: SettledStep, contender: Contender, place: int, fields: Fields
    ) -> dict[str, Any]:
        """What ranks a rule, in the order that it counts."""
        branch, merit = contender.branch, settled.choice.merit
        measures: dict[str, Any] = {"default": branch.source.default, "priority": branch.priority}
        if branch.source.default:
            return measures
        traits = STRATEGIES[settled.step.strategy]
        measures |= zip(traits.merit_names, traits.merit(branch), strict=True)
        return measures | (
            {merit[0]: self._case.value(merit[1](place))} if merit else {"distance": fields["distance"]}
        )

    def _measure(
        self, nearness: Nearness, winner: Contender, place: int, described: list[tuple[State, Fields]]
    ) -> None:
        """Under `cercania` every rule competes, matched or not."""
        evidence = Evidence(winner.reader, self._case)
        values = {
            scale.slot: self._case.value(winner.reader.cells[scale.slot].value) for scale in nearness.scales
        }
        for at, distance in enumerate(distances(nearness, list(values.values()))):
            described[at] = "holds", described[at][1] | {"distance": distance}
        scales, tests = {scale.slot: scale for scale in nearness.scales}, []
        for test in tests_in(winner.branch.condition):
            scale = scales[slots_in(test)[0]]
            told, value = evidence.test(test, evidence.state(test)), values[scale.slot]
            gap = deltas(scale, value).get(place) if told.state == "fails" else None
            if gap is not None and isinstance(scale, RangeScale):
                low, high = scale.bounds[place]
                gap = abs(add(FLOATS, [value, low if value < low else high], [False, True]))
            tests.append(replace(told, gap=gap))
        described[place][1]["tests"] = tuple(tests)

    def _updates(self, settled: SettledStep) -> Iterator[Weighed]:
        for update, before, _ in settled.updates:
            state, fields = self._describe(update, self._case, update=True)
            if state == "fails":
                yield events.Failed(**fields)
            elif state == "in doubt" or fields["value"] is None:
                yield events.InDoubt(**fields, blocks=True)
            else:
                yield events.Fired(**fields, before=seen(self._case, before.value))

    def _cycle(self, settled: SettledCycle) -> list[Weighed]:
        """A rule that acted is told as it stood in its round, and any other as it stands at the end."""
        *rounds, end = self._case.rounds(settled.loop)
        weighed: list[Weighed] = []
        first_for: dict[int, str] = {}
        acted = {int(each.value(settled.turn)): each for each in rounds}
        for place, view in acted.items():
            contender = settled.contenders[place]
            fields = self._describe(contender, view)[1]
            if view.holds(settled.fires):
                first_for.setdefault(contender.branch.slot, contender.branch.name)
            weighed.append(
                events.Fired(**fields) if view.holds(settled.fires) else events.InDoubt(**fields, blocks=True)
            )
        for place, contender in enumerate(settled.contenders):
            if place in acted:
                continue
            slot, (state, fields) = contender.branch.slot, self._describe(contender, end)
            undecided = self._case.holds(settled.cells[slot].undecided)
            if state == "fails":
                weighed.append(events.Failed(**fields))
            elif state == "in doubt" or fields["value"] is None:
                waits_outside = undecided and self._case.value(settled.stopper[slot]) is None
                weighed.append(events.InDoubt(**fields, blocks=waits_outside))
            else:
                reason = "undecided" if undecided else "settled" if slot in first_for else "given"
                weighed.append(events.Lost(**fields, reason=reason, winner=first_for.get(slot)))
        return weighed


def _lost(
    fields: Fields, winner: Fields, own: dict[str, Any], best: dict[str, Any], several_fire: bool
) -> events.Lost:
    for reason in ("default",) if several_fire and not own["default"] else own:
        if own[reason] != best[reason]:
            scores = (
                None
                if reason in ("default", "maximum", "minimum", "recency")
                else (own[reason], best[reason])
            )
            return events.Lost(**fields, reason=reason, winner=winner["rule"], scores=scores)
    same = fields["value"] == winner["value"]
    return events.Lost(**fields, reason="same value" if same else "order", winner=winner["rule"])
