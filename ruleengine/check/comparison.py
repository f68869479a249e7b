"""Compares two plans that have no lists, one attribute at a time.

The new rules are settled on the old rules' conclusions. So a step that was not edited gives the very same
formulas, and a change is reported at the attribute where it starts.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from ruleengine import progress
from ruleengine.check.changes import value_changes
from ruleengine.check.item_comparison import wording
from ruleengine.check.limits import Clock, Undecided
from ruleengine.check.outcome import Outcome
from ruleengine.check.probabilities import probability_changes
from ruleengine.check.prover import overridable
from ruleengine.check.reports import Change, listed, spoken
from ruleengine.check.run_formulas import Cell
from ruleengine.check.runs import Runs
from ruleengine.check.search.finder import Finder
from ruleengine.check.space import Facts, Space
from ruleengine.check.symbolic.logic import FALSE, TRUE, Node
from ruleengine.check.symbolic.values import Values
from ruleengine.check.votes import Actor, EditedVote
from ruleengine.engine.record.program import Program
from ruleengine.language.ast import Strategy
from ruleengine.language.keywords import spell
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind
from ruleengine.plan.model import Attribute, Branch, Cycle, Given, Plan, Step

MOST_CHANGES_PER_RULE, MOST_CHANGES_PER_ATTRIBUTE = 10, 100
OLD, NEW = 0, 1


def _role(attribute: Attribute) -> tuple[Any, ...]:
    """How rules read an attribute. Where two are read alike, equal conclusions give later rules equal values."""
    return attribute.given is Given.STANDS, attribute.empty, attribute.kind, attribute.is_list


class Comparison:
    """`refusing` are the sides whose errors count as changes."""

    def __init__(
        self, old: Plan, new: Plan, clock: Clock, most: int, refusing: Sequence[int], *, overrides: bool
    ) -> None:
        self.most, self._refusing, self.overrides = most, refusing, overrides
        # Why the last question that was left open stayed so.
        self.doubt: Undecided | None = None
        self._plans = old, new
        values = self.values = Values(clock)
        space = Space(values, self._plans, overrides=overrides)
        first = Runs(space, old)
        self.concluded = [{attribute.name: attribute for attribute in plan.concluded} for plan in self._plans]
        by_depth = any(step.strategy is Strategy.RECENCY for step in new.steps)
        self._assumed = {
            one.slot: first.core.cells[twin.slot]
            for name, one in self.concluded[NEW].items()
            if (twin := self.concluded[OLD].get(name)) and _role(twin) == _role(one) and not by_depth
            if twin.given is one.given or (not space.offer(twin) and not space.offer(one))
        }
        second = Runs(space, new, self._assumed)
        self.space, self.runs = space, (first, second)
        may_fail = second.fails is not second.refused
        self._fails = first.fails, (Runs(space, new) if may_fail else second).fails
        self.accepted = values.no(values.any(*self._fails))
        self.twins: list[dict[Any, list[Branch]]] = [defaultdict(list), defaultdict(list)]
        for twins, runs in zip(self.twins, self.runs, strict=True):
            for branch in runs.step_of:
                twins[wording(branch)].append(branch)
        conditions = [[symbolic.holds for symbolic in runs.symbolic.values()] for runs in self.runs]
        edited = {*conditions[OLD]} ^ {*conditions[NEW]}
        every = [*conditions[OLD], *conditions[NEW]]
        self.finder = Finder(
            space, first.aims | second.aims, [condition for condition in every if condition in edited]
        )

    @cached_property
    def _programs(self) -> list[Program]:
        return [Program(plan) for plan in self._plans]

    def vote_on(self, name: str) -> EditedVote | None:
        """None unless both sides settle the attribute by a vote, with no updates."""
        steps = [votes[name] for votes in self._votes if name in votes]
        alike = len(steps) == 2 and steps[NEW].attribute.slot in self._assumed
        return EditedVote(self.runs, steps) if alike else None

    @cached_property
    def _votes(self) -> list[dict[str, Step]]:
        return [
            {
                s.attribute.name: s
                for s in plan.steps
                if isinstance(s, Step) and s.strategy is Strategy.VOTE and not s.updates
            }
            for plan in self._plans
        ]

    def outcomes(self, facts: Facts) -> list[Outcome]:
        return [Outcome(program, facts) for program in self._programs]

    def changes(self) -> Iterator[Change]:
        values, runs = self.values, self.runs[NEW]
        dropped = [name for name in self.concluded[OLD] if name not in self.concluded[NEW]]
        # For each slot: when both sides agree on it, and on every conclusion that it is worked out from.
        agreed: dict[int, Node] = {}
        with progress.task(msg("Comparing"), len(self.concluded[NEW]) + len(dropped)) as advance:
            for step, settled in runs.settled.items():
                reads = dict.fromkeys(slot for branch in step.branches for slot in branch.needs)
                try:
                    upstream = values.all(*(agreed.get(slot, TRUE) for slot in reads))
                except Undecided:
                    upstream = TRUE
                for attribute in step.attributes:
                    question = _Question(self, attribute.name, settled.cells[attribute.slot], upstream)
                    yield from question.changes()
                    agreed[attribute.slot] = question.agreed if attribute.slot in self._assumed else upstream
                    if agreed[attribute.slot] is not upstream:
                        agreed[attribute.slot] = values.all(
                            agreed[attribute.slot], *self._same_snapshots(step)
                        )
                    advance(1)
            for name in dropped:
                yield from _Question(self, name, None, TRUE).changes()
                advance(1)
        try:
            yield from self._refusals()
        except Undecided as open_question:
            self.doubt = open_question
            yield Change(
                "undecided",
                msg("the rulesets may refuse different inputs: {reason}", reason=open_question.reason),
            )

    def probability_changes(self) -> Iterator[Change]:
        return probability_changes(self.runs, self.finder, self.accepted, self.outcomes)

    def _same_snapshots(self, step: Step | Cycle) -> Iterator[Node]:
        """The values that other conclusions see from before an update."""
        old, new = (runs.cells for runs in self.runs)
        for branch in step.branches:
            for twin in self.twins[OLD].get(wording(branch), ())[:1] if branch.snapshot else ():
                if branch.snapshot is not None and twin.snapshot is not None:
                    yield self.values.same(old[twin.snapshot].value, new[branch.snapshot].value)

    def _refusals(self) -> Iterator[Change]:
        values = self.values
        for side in self._refusing if self._fails[OLD] is not self._fails[NEW] else ():
            plan, alone = self._plans[side], values.unless(self._fails[side], self._fails[1 - side])
            causes = [
                (one.name, offer.refused) for one in plan.attributes if (offer := self.space.offer(one))
            ]
            causes = [(attribute, refused) for attribute, refused in causes if refused is not FALSE]

            def confirm(facts: Facts, side: int = side) -> bool:
                outcomes = self.outcomes(facts)
                return bool(outcomes[side].error) and not outcomes[1 - side].error

            for attribute, cause in (*causes, (None, TRUE)):
                others = values.any(*(refused for _, refused in causes if refused is not cause))
                facts = self.finder.example(values.unless(values.all(alone, cause), others), confirm)
                if facts is not None:
                    yield self._refusal(side, attribute, facts)
        yield from self._refused_booleans() if self._refusing else ()

    def _refusal(self, side: int, attribute: str | None, facts: Facts) -> Change:
        old, new = outcomes = self.outcomes(facts)
        message = msg(
            "only the {side} rules stop with an error: {error}",
            side=(msg("old"), msg("new"))[side],
            error=outcomes[side].error,
        )
        return Change("refused", message, attribute, facts, old.conclusions, new.conclusions)

    def _refused_booleans(self) -> Iterator[Change]:
        """A number takes a boolean only while it is compared with nothing beyond 0 and 1."""
        for was in (attribute for attribute in self._plans[OLD].inputs if attribute.indicator):
            now = self._plans[NEW].find(was.name)
            if now and now.kind is Kind.NUMBER and not now.indicator and self.space.offer(now):

                def confirm(facts: Facts, name: str = was.name) -> bool:
                    old, new = self.outcomes(facts | {name: True})
                    return bool(new.error) and not old.error

                if (facts := self.finder.guess(TRUE, confirm)) is not None:
                    yield self._refusal(NEW, was.name, facts | {was.name: True})

    def remark(self, facts: Facts) -> str:
        given = dict.fromkeys(name for plan in self._plans for name in overridable(plan) if name in facts)
        if not (self.overrides and given):
            return ""
        calculated = spell("CALCULATED", self._plans[NEW].rules.language)
        return msg(
            ", where a value is given for {given} (which {calculated} would ignore)",
            given=listed(given),
            calculated=calculated,
        )


class _Question:
    """The changes that start at one attribute."""

    def __init__(self, comparison: Comparison, name: str, new: Cell | None, upstream: Node) -> None:
        self._within, self._name, self._upstream = comparison, name, upstream
        self._values = values = comparison.values
        self._attributes = [concluded.get(name) for concluded in comparison.concluded]
        never = Cell(FALSE, values.number(0.0))
        old = self._attributes[OLD]
        self._cells = comparison.runs[OLD].cells[old.slot] if old else never, new or never
        self._found: list[Change] = []
        self._named: Counter[Actor] = Counter()
        self._seen: list[Node] = []
        self._crowded: list[Node] = []
        self.agreed = upstream

    @cached_property
    def _vote(self) -> EditedVote | None:
        return self._within.vote_on(self._name)

    def changes(self) -> Iterator[Change]:
        old, new = self._cells
        if old == new:
            return
        try:
            self._search()
        except Undecided as open_question:
            self._within.doubt = open_question
            old_rules, new_rules = (
                tuple(dict.fromkeys(b.name for b in self._edited(side))) for side in (OLD, NEW)
            )
            message = msg(
                "{name} may change{in_other_ways}: {reason}",
                name=self._name,
                in_other_ways=msg(" in other ways") * bool(self._found),
                reason=open_question.reason,
            )
            self._found.append(
                Change("undecided", message, self._name, old_rules=old_rules, new_rules=new_rules)
            )
        yield from self._found

    def _search(self) -> None:
        values, (old, new), finder = self._values, self._cells, self._within.finder
        where = values.all(self._upstream, self._within.accepted, self._vote.at_stake if self._vote else TRUE)
        changed = values.any(*value_changes(values, old, new))
        stalled = values.differ(old.undecided, new.undecided)
        if self._within.overrides and len({a and a.given is Given.CHECKED for a in self._attributes}) > 1:
            # A value given for an attribute that only one side reads is not a result, so being undecided does not count.
            stalled = FALSE
        self.agreed = values.unless(self._upstream, values.any(changed, stalled))
        settled = values.any(self._within.space.complete, values.no(values.any(old.undecided, new.undecided)))
        self._collect(values.all(where, changed, settled))
        # Most edits also change which inputs a record waits for, so report that only if nothing else changes.
        for rest in (changed, stalled):
            if not self._found:
                self._collect(values.all(where, rest))
        if not self._found and (
            facts := finder.last_bit_example(values.all(where, values.any(changed, stalled)), self._differs)
        ):
            outcomes = self._within.outcomes(facts)
            self._found.append(self._describe(facts, outcomes, self._responsible(outcomes)))
        if not self._found:
            self.agreed = self._upstream
        elif len(self._found) >= MOST_CHANGES_PER_ATTRIBUTE or self._crowded:
            unseen = values.unless(values.all(where, changed, settled), values.any(*self._seen))
            if finder.possible(unseen, self._differs):
                self._found[-1] = replace(self._found[-1], more=True)

    def _collect(self, formula: Node) -> None:
        values = self._values
        while len(self._found) < self._within.most:
            facts = self._within.finder.example(formula, self._differs)
            if facts is None:
                return
            outcomes = self._within.outcomes(facts)
            actors = self._responsible(outcomes)
            self._found.append(self._describe(facts, outcomes, actors))
            self._named.update(actors)
            self._seen.append(self._kind(outcomes, actors))
            crowded = [
                self._acts(actor)
                for actor in actors
                if self._named[actor] == MOST_CHANGES_PER_RULE and not self._vote
            ]
            self._crowded += crowded
            formula = values.unless(formula, values.any(self._seen[-1], *crowded))

    def _state(self, outcomes: Sequence[Outcome]) -> list[tuple[Any, bool]]:
        return [
            (outcome.conclusions.get(self._name), bool(attribute and outcome.is_undecided(attribute)))
            for outcome, attribute in zip(outcomes, self._attributes, strict=True)
        ]

    def _differs(self, facts: Facts) -> bool:
        outcomes = self._within.outcomes(facts)
        old, new = self._state(outcomes)
        return repr(old) != repr(new) and not any(outcome.error for outcome in outcomes)

    def _branches(self, side: int) -> list[Branch]:
        attribute = self._attributes[side]
        return [
            branch
            for branch in self._within.runs[side].step_of
            if attribute and branch.slot == attribute.slot
        ]

    def _edited(self, side: int) -> list[Branch]:
        own = self._branches(side)
        return [branch for branch in own if not self._within.twins[1 - side].get(wording(branch))] or own

    def _fired(self, outcomes: Sequence[Outcome], side: int) -> list[Branch]:
        attribute = self._attributes[side]
        return [branch for branch in outcomes[side].fired if attribute and branch.slot == attribute.slot]

    def _responsible(self, outcomes: Sequence[Outcome]) -> list[Actor]:
        """The rules that fire on one side, and not in the same words on the other."""
        if self._vote:
            return self._vote.responsible(outcomes)
        fired = [self._fired(outcomes, side) for side in (OLD, NEW)]
        words = [set(map(wording, branches)) for branches in fired]
        return [(side, b) for side in (OLD, NEW) for b in fired[side] if wording(b) not in words[1 - side]]

    def _acts(self, actor: Actor) -> Node:
        side, branch = actor
        runs, twins = self._within.runs, self._within.twins[1 - side].get(wording(branch), ())
        return self._values.unless(
            runs[side].fired[branch], self._values.any(*map(runs[1 - side].fired.__getitem__, twins))
        )

    def _kind(self, outcomes: Sequence[Outcome], actors: Sequence[Actor]) -> Node:
        """The inputs whose change is of the same kind as this one."""
        values = self._values
        states = []
        for cell, (value, undecided) in zip(self._cells, self._state(outcomes), strict=True):
            states.append(cell.undecided if undecided else values.no(cell.undecided))
            if not (undecided or cell.items):
                states.append(values.no(cell.concluded) if value is None else cell.concluded)
        if self._vote:
            votes = self._vote.acts
            unnamed = values.any(*(acts for actor, acts in votes.items() if actor not in self._named))
            cast = values.any(*votes.values())
            return values.unless(cast, unnamed) if actors else values.unless(values.all(*states), cast)
        acting = actors or [(side, branch) for side in (OLD, NEW) for branch in self._branches(side)]
        acts = [self._acts(actor) for actor in acting]
        return values.all(*states, *(acts if actors else map(values.no, acts)))

    def _describe(self, facts: Facts, outcomes: Sequence[Outcome], actors: Sequence[Actor]) -> Change:
        old, new = (
            msg("undecided") if undecided else spoken(value) for value, undecided in self._state(outcomes)
        )
        actors = actors or [(side, branch) for side in (OLD, NEW) for branch in self._fired(outcomes, side)]
        old_rules, new_rules = (
            tuple(dict.fromkeys(b.name for own, b in actors if own == side)) for side in (OLD, NEW)
        )
        before, after = (outcome.conclusions for outcome in outcomes)
        message = msg(
            "{name} {old} → {new}{remark}",
            name=self._name,
            old=old,
            new=new,
            remark=self._within.remark(facts),
        )
        return Change("changed", message, self._name, facts, before, after, old_rules, new_rules)
