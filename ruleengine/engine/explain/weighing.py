"""What became of each rule of one step, for the case or for one item."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from ruleengine.core.cycles import SettledCycle
from ruleengine.core.evaluation import Evaluation
from ruleengine.core.lowering import Core
from ruleengine.core.reader import Contender
from ruleengine.core.steps import SettledStep
from ruleengine.engine.explain import events
from ruleengine.engine.explain.events import State, Weighed
from ruleengine.engine.explain.evidence import Evidence, Names, match_of
from ruleengine.language.arithmetic import FLOATS, add
from ruleengine.language.printer import print_condition
from ruleengine.plan import model
from ruleengine.plan.binding import items_read
from ruleengine.plan.model import Constant, NewItem
from ruleengine.plan.nearness import Nearness, RangeScale, deltas, distances
from ruleengine.plan.strategies import STRATEGIES
from ruleengine.plan.walks import slots_in, tests_in

Fields = dict[str, Any]
MOST_MATCHES_IN_DOUBT = 3


class Described(NamedTuple):
    """A contender, or one of its matches, with the fields of its event."""

    place: int
    state: State
    fields: Fields
    view: Evaluation


class Weigher:
    """If `brief`, it leaves out the updates that fail, and the rules that fail where another holds."""

    def __init__(self, core: Core, view: Evaluation, names: Names, brief: bool) -> None:
        self._core, self._view, self._names, self._brief = core, view, names, brief

    def step(self, settled: SettledStep) -> list[Weighed]:
        weighed = [*self._choice(settled), *self._updates(settled)]
        return self._unless_undecided(weighed, settled.step.attribute.slot)

    def _unless_undecided(self, weighed: list[Weighed], slot: int) -> list[Weighed]:
        """A rule counts as fired only for an attribute that ends with a value."""
        if not self._view.holds(self._core.cells[slot].undecided):
            return weighed
        name = self._name(slot)
        return [
            events.Lost(
                **{field: value for field, value in vars(event).items() if field != "before"},
                reason="undecided",
            )
            if isinstance(event, events.Fired) and event.attribute == name
            else event
            for event in weighed
        ]

    def _name(self, slot: int) -> str:
        return self._names.of(self._core.reader.about(self._core.plan.slots[slot].item), self._view, slot)

    def _is_given(self, slot: int) -> bool:
        return self._view.value(self._core.given[slot]) is not None

    def _fields(self, contender: Contender) -> Fields:
        branch, rule = contender.branch, contender.branch.source
        return {
            "attribute": self._name(branch.slot),
            "value": None,
            "rule": branch.name,
            "role": "default" if rule.default else "rule",
            "tests": (),
            "formula": None,
            "seen": {},
            "because": rule.because if isinstance(rule.because, str) else None,
            "confidence": dict(rule.figures).get("confidence"),
            "distance": None,
            "weight": None,
            "items": (),
            "rows": (),
        }

    def _describe(self, place: int, contender: Contender, view: Evaluation) -> Described:
        branch, reader, fields = contender.branch, contender.reader, self._fields(contender)
        evidence = Evidence(reader, view, self._names)
        state, tests = evidence.weigh(branch.condition)
        value = view.seen(contender.value)
        if value is None and state == "holds":
            tests = [evidence.unworkable(branch)]
        elif isinstance(branch.value, NewItem):
            parts = zip(branch.value.slots, branch.value.parts, strict=True)
            value = {reader.plan.slots[slot].key: view.seen(reader.value(part)) for slot, part in parts}
            value = value.get("", value)  # A plain value has no key.
        fields |= {"value": value, "tests": tuple(tests), "seen": evidence.seen(branch.value)}
        if not isinstance(branch.value, Constant) and (
            fields["seen"] or not isinstance(branch.value, NewItem)
        ):
            fields["formula"] = evidence.written(branch.value, branch.conclusion.value)
        if branch.because and state == "holds":
            fields["because"] = view.value(reader.value(branch.because))
        if contender.over:
            fields["items"], rows = match_of(view, contender.over)
            fields["rows"] = rows if state == "holds" else ()
        return Described(place, state, fields, view)

    def _matches(self, place: int, contender: Contender) -> list[Described]:
        """One for each match that holds, or the first if they share a rank; a few of those in doubt; or a failure."""
        if not contender.branch.over:
            return [self._describe(place, contender, self._view)]
        real, *unknown = contender.parts or [contender]
        found: list[Described] = []
        for part in real, *unknown:
            if part.way and part.way.pending:
                found += (
                    self._pending(place, part, row)
                    for row in islice(self._view.rows(part.over, part.may_hold), 1)
                )
                continue
            holding = self._view.rows(part.over, part.holds)
            if contender.parts:
                unworkable = self._view.rows(part.over, part.unworkable)
                holding = islice((row for rows in (unworkable, holding) for row in rows), 1)
            found += (self._describe(place, part, row) for row in holding)
            doubtful = [
                self._describe(place, part, row)
                for row in islice(self._view.rows(part.over, part.in_doubt), MOST_MATCHES_IN_DOUBT)
            ]
            found += {each.fields["items"]: each for each in reversed(doubtful)}.values()
        return found or ([] if real.way and real.way.pending else [self._unmatched(place, real)])

    def _pending(self, place: int, part: Contender, row: Evaluation) -> Described:
        assert part.way
        lists = [(self._names.of(reader, row, slot), reader.cells[slot]) for reader, slot in part.way.pending]
        tests = tuple(
            events.Test(
                name,
                None,
                "known",
                None,
                "in doubt",
                {name: None},
                None,
                "undecided" if row.holds(cell.undecided) else "missing",
            )
            for name, cell in lists
        )
        return Described(place, "in doubt", self._fields(part) | {"tests": tests}, row)

    def _unmatched(self, place: int, real: Contender) -> Described:
        """Tests that name no match are told as usual. If those pass, it is the items that failed."""
        branch, fields, slots = real.branch, self._fields(real), self._core.plan.slots
        evidence = Evidence(self._core.reader.about(branch.item), self._view, self._names)
        outer = [
            slot
            for slot in slots_in(branch.condition)
            if set(items_read(slots, slot)).isdisjoint(branch.over)
        ]
        parts = branch.condition.parts if isinstance(branch.condition, model.All) else (branch.condition,)
        state, tests = evidence.weigh(
            model.All(tuple(part for part in parts if set(slots_in(part)) <= set(outer)))
        )
        if isinstance(branch.value, Constant):
            fields["value"] = self._view.seen(real.value)
        if state == "fails":
            return Described(place, state, fields | {"tests": tuple(tests)}, self._view)
        written, language = branch.source.condition, self._core.plan.rules.language
        lists = tuple(dict.fromkeys(item.items.attribute.own_name for item in branch.over))
        fields["seen"] = {evidence.name(slot): evidence.value(slot) for slot in outer}
        fields["unmatched"] = lists, print_condition(written, language) if written else ""
        return Described(place, "fails", fields, self._view)

    def _choice(self, settled: SettledStep) -> Iterator[Weighed]:
        view, choice, count = self._view, settled.choice, len(settled.contenders)
        contenders = [*settled.contenders, *map(settled.contest.reader.contender, settled.step.defaults[1:])]
        weighed = list(enumerate(contenders))
        if self._brief and not choice.nearness and view.value(settled.resolved) is not None:
            candidates = [
                (place, each) for place, each in weighed if each.branch.over or view.holds(each.may_hold)
            ]
            if any(
                not (each.branch.over or each.branch.source.default) and view.holds(each.holds)
                for _, each in candidates
            ):
                weighed = candidates
        described = [each for place, contender in weighed for each in self._matches(place, contender)]
        waiting = {contenders[each.place].branch for each in described if each.state == "in doubt"}
        described = [
            each
            for each in described
            if each.state != "fails" or contenders[each.place].branch not in waiting
        ]
        fired = self._fired(settled, described) if view.value(settled.resolved) is not None else []
        if choice.nearness and fired:
            self._measure(choice.nearness, contenders[fired[0].place], fired[0], described)
        winners = {id(each.fields) for each in fired}
        for each in described:
            place, state, fields, _ = each
            if choice.totals:
                fields["weight"] = contenders[place].branch.weight
            if id(fields) in winners:
                yield events.Fired(**fields)
            elif state == "fails":
                yield events.Failed(**fields)
            elif state == "in doubt" or fields["value"] is None:
                yield events.InDoubt(**fields, blocks=place < count and view.holds(settled.blocks(place)))
            elif not fired:
                yield events.Lost(
                    **fields, reason="given" if self._is_given(settled.step.attribute.slot) else "undecided"
                )
            else:
                winner = next(
                    (other for other in fired if other.fields["value"] == fields["value"]), fired[0]
                )
                own, best = (self._measures(settled, contenders[one.place], one) for one in (each, winner))
                lost = _lost(fields, winner.fields, own, best, several_fire=choice.winner is None)
                yield (
                    events.Voted(**fields)
                    if choice.totals and lost.reason == "same value" and not own["default"]
                    else lost
                )

    def _fired(self, settled: SettledStep, described: list[Described]) -> list[Described]:
        view, choice = self._view, settled.choice
        if choice.winner:
            own = [each for each in described if each.place == view.value(choice.winner)]
            wanted = view.seen(settled.resolved)
            return [
                next(
                    (each for each in own if each.state == "holds" and each.fields["value"] == wanted), own[0]
                )
            ]
        holding = [
            each for each in described if each.state == "holds" and each.place < len(settled.contenders)
        ]
        places = {place for place in {each.place for each in holding} if view.holds(settled.fires(place))}
        holding = [each for each in holding if each.place in places]
        if not settled.resolved.is_list:
            return holding
        adders: dict[object, Described] = {}
        for each in holding:
            adders.setdefault(each.view.value(settled.contenders[each.place].value), each)
        return list(adders.values())

    def _measures(self, settled: SettledStep, contender: Contender, described: Described) -> dict[str, Any]:
        """The figures that rank a rule, the most decisive first."""
        branch, merit = contender.branch, settled.choice.merit
        measures: dict[str, Any] = {"default": branch.source.default, "priority": branch.priority}
        if branch.source.default:
            return measures
        traits = STRATEGIES[settled.step.strategy]
        measures |= zip(traits.merit_names, traits.merit(branch), strict=True)
        if merit:
            return measures | {merit[0]: described.view.value(merit[1](described.place))}
        return measures | {"distance": described.fields["distance"]}

    def _measure(
        self, nearness: Nearness, winner: Contender, told: Described, described: list[Described]
    ) -> None:
        """Under `cercania` every rule competes, matched or not."""
        evidence = Evidence(winner.reader, self._view, self._names)
        values = {
            scale.slot: self._view.value(winner.reader.cells[scale.slot].value) for scale in nearness.scales
        }
        for at, distance in enumerate(distances(nearness, list(values.values()))):
            described[at].fields["distance"] = distance
            described[at] = described[at]._replace(state="holds")
        scales, tests = {scale.slot: scale for scale in nearness.scales}, []
        for test in tests_in(winner.branch.condition):
            scale = scales[slots_in(test)[0]]
            found, value = evidence.test(test, evidence.state(test)), values[scale.slot]
            gap = deltas(scale, value).get(told.place) if found.state == "fails" else None
            if gap is not None and isinstance(scale, RangeScale):
                low, high = scale.bounds[told.place]
                gap = abs(add(FLOATS, [value, low if value < low else high], [False, True]))
            tests.append(replace(found, gap=gap))
        told.fields["tests"] = tuple(tests)

    def _updates(self, settled: SettledStep) -> Iterator[Weighed]:
        for update, before, _ in settled.updates:
            if self._brief and not self._view.holds(update.may_hold):
                continue
            _, state, fields, _ = self._describe(0, update, self._view)
            fields["role"] = "update"
            if state == "fails":
                yield events.Failed(**fields)
            elif state == "in doubt" or fields["value"] is None:
                yield events.InDoubt(**fields, blocks=True)
            else:
                yield events.Fired(**fields, before=self._view.seen(before.value))

    def cycle(self, settled: SettledCycle) -> list[Weighed]:
        """Describes a rule that fired as it was in its round, and any other as it is at the end."""
        *rounds, end = self._view.rounds(settled.loop)
        weighed: list[Weighed] = []
        first_for: dict[int, str] = {}
        acted = {int(each.value(settled.turn)): each for each in rounds}
        for place, view in acted.items():
            contender = settled.contenders[place]
            fields = self._describe(place, contender, view).fields
            if view.holds(settled.fires):
                first_for.setdefault(contender.branch.slot, contender.branch.name)
            weighed.append(
                events.Fired(**fields) if view.holds(settled.fires) else events.InDoubt(**fields, blocks=True)
            )
        for place, contender in enumerate(settled.contenders):
            if place in acted:
                continue
            slot, (_, state, fields, _) = contender.branch.slot, self._describe(place, contender, end)
            undecided = self._view.holds(settled.cells[slot].undecided)
            if state == "fails":
                weighed.append(events.Failed(**fields))
            elif state == "in doubt" or fields["value"] is None:
                waits_outside = undecided and self._view.value(settled.stopper[slot]) is None
                weighed.append(events.InDoubt(**fields, blocks=waits_outside))
            else:
                reason = "undecided" if undecided else "settled" if slot in first_for else "given"
                weighed.append(events.Lost(**fields, reason=reason, winner=first_for.get(slot)))
        for slot in settled.cells:
            weighed = self._unless_undecided(weighed, slot)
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
