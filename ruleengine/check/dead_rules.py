"""Rules and tests that do nothing: impossible, shadowed or redundant."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import islice

from ruleengine.check.clauses import Clause, clause_of
from ruleengine.check.editor import Editor
from ruleengine.check.limits import Undecided
from ruleengine.check.outcome import Outcome
from ruleengine.check.overlaps import NeedsSolverError, Overlaps
from ruleengine.check.probabilities import ProbabilityGuard
from ruleengine.check.prover import Prover
from ruleengine.check.reports import MOST_LISTED, Finding, finding, listed, typed
from ruleengine.check.shape import same_shape
from ruleengine.check.space import Facts
from ruleengine.check.symbolic.logic import HIDDEN, TRUE, Node, box, is_box
from ruleengine.check.symbolic.variables import bits_in
from ruleengine.language.ast import Condition, Strategy
from ruleengine.language.messages import join_messages, msg
from ruleengine.language.printer import print_condition
from ruleengine.plan.model import Branch, Cycle, Step


class DeadRules:
    def __init__(self, prover: Prover) -> None:
        self._prover, self._values, self._runs = prover, prover.values, prover.runs
        self._editor, self._guard = Editor(prover), ProbabilityGuard(prover)
        self._removable: list[int] = []
        self._needless: list[tuple[int, Condition, Clause]] = []
        self._shape_stays = False
        self._overlaps = cache(self._index)

    def _index(self, step: Step) -> tuple[tuple[Branch, ...], Overlaps]:
        branches = step.ordinary + step.defaults
        return branches, Overlaps(self._runs.symbolic[branch].holds for branch in branches)

    def _holds(self, rule: int) -> Node:
        return self._values.any(
            *(self._runs.symbolic[branch].holds for branch in self._runs.branches_of[rule])
        )

    def _votes(self, rule: int) -> bool:
        runs = self._runs
        return any(
            runs.step_of[b].strategy is Strategy.VOTE and not b.source.default for b in runs.branches_of[rule]
        )

    def impossible(self, rule: int) -> Iterator[Finding]:
        branches = self._runs.branches_of[rule]
        if not self.can_hold(rule):
            hint = msg("its tests contradict each other, a declaration, or what other rules conclude")
            message = msg("the condition of rule {rule} can never hold", rule=branches[0].name)
            yield finding(
                "impossible", message + self._last_bit(self._holds(rule), rule), branches, hint=hint
            )

    def _last_bit(self, formula: Node, rule: int) -> str:
        prover, branches = self._prover, self._runs.branches_of[rule]
        facts = prover.finder.last_bit_example(formula, lambda facts: _has_held(prover.run(facts), branches))
        return (
            ""
            if facts is None
            else msg(", but for the last bit of a number, as in {facts}", facts=typed(facts))
        )

    def shadowed(self, rule: int) -> Iterator[Finding]:
        runs, branches = self._runs, self._runs.branches_of[rule]
        # A vote counts even if another rule for the same value is the one that fires.
        if self._votes(rule) or self.can_fire(rule):
            return
        winners, example, whole = self._winners(branches[0])
        names = listed([*(winner.name for winner in winners), *["another"] * (not whole)], "or")
        message = msg("rule {rule} never fires", rule=branches[0].name) + msg(
            ": wherever it holds, {names} wins", names=names
        ) * bool(winners)
        message += self._last_bit(runs.rule_fired(rule), rule)
        hint = (
            msg("remove it")
            if branches[0].source.default or not winners
            else msg("put it first, give it a priority, or remove it")
        )
        name = self._prover.plan.slots[branches[0].slot].name
        yield finding("shadowed", message, [branches[0], *winners], example, hint, name)

    def _winners(self, branch: Branch) -> tuple[list[Branch], Facts | None, bool]:
        """The rules that fire instead of this one, an example, and whether that list is complete."""
        prover, values, runs = self._prover, self._values, self._runs
        step, symbolic = runs.step_of[branch], runs.symbolic[branch]
        listing = step.strategy is Strategy.ALL and not branch.source.default

        def winner(outcome: Outcome) -> Branch | None:
            rivals = (other for other in outcome.fired if other.slot == branch.slot)
            same = (
                other
                for other in rivals
                if not listing or outcome.value_of(other) == outcome.value_of(branch)
            )
            return next(same, None) if outcome.holds(branch) or isinstance(step, Cycle) else None

        with suppress(NeedsSolverError, Undecided):
            if rules := prover.decision_list(step):
                every = list(islice(rules.winners(branch), MOST_LISTED))
                example = prover.firing_example(every[0], symbolic.holds, winner) if every else None
                named = sorted(every[: MOST_LISTED - 1], key=lambda other: other.position)
                return named, example, len(every) < MOST_LISTED
        winners: list[Branch] = []
        examples: list[Facts] = []
        rest = values.all(symbolic.holds, runs.cells[branch.slot].concluded)
        whole = False
        with suppress(Undecided):
            while not whole and len(winners) < MOST_LISTED - 1:
                example = prover.example(rest, winner)
                if example is not None and (found := winner(prover.run(example))):
                    examples.append(example)
                    winners.append(found)
                    rest = values.unless(rest, runs.fired[found])
                whole = prover.finder.is_impossible(rest) if example is not None else True
        return sorted(winners, key=lambda other: other.position), next(iter(examples), None), whole

    def note_needless_tests(self, rule: int) -> None:
        """Notes the tests whose loss leaves the rule holding, and in doubt, just where it was."""
        branch = self._runs.branches_of[rule][0]
        matches = any(each.over for each in self._runs.branches_of[rule])
        clause = None if matches else clause_of(branch, self._runs.step_of[branch])
        while clause and (
            needless := next((s for s in clause.shortenings() if self._is_same(rule, s[1])), None)
        ):
            test, clause = needless
            self._needless.append((rule, test, clause))

    def needless_tests(self) -> Iterator[Finding]:
        """Findings for the noted tests, except those that set an attribute's kind or a value's spelling."""
        prover = self._prover
        shortest = {rule: clause for rule, _, clause in self._needless}
        shape_stays = not shortest or same_shape(prover.plan, self._editor.rules(shortest))
        for rule, test, clause in self._needless:
            if (
                shape_stays
                or same_shape(prover.plan, self._editor.rules({rule: clause}))
                or not self._matters_at_all(rule, clause)
            ):
                branch, text = (
                    self._runs.branches_of[rule][0],
                    print_condition(test, prover.plan.rules.language),
                )
                message = msg("the test {text} adds nothing to rule {branch}", text=text, branch=branch.name)
                found = finding("redundant", message, [branch], hint=msg("remove it"))
                yield replace(found, places=(test.place,) if test.place else found.places)

    @property
    def with_needless_tests(self) -> list[int]:
        return [rule for rule, _, _ in self._needless]

    def _is_same(self, rule: int, shorter: Clause) -> bool:
        runs = self._runs
        branches = runs.branches_of[rule]
        steps = [runs.step_of[branch] for branch in branches]
        branch, step = branches[0], steps[0]
        whole = clause_of(branch, step)
        assert whole
        for reader in runs.views(branch):
            old = runs.symbolic[branch] if reader == runs.view else reader.verdict(whole.planned)
            new = reader.verdict(shorter.planned)
            for first, second in dict.fromkeys(((old.holds, new.holds), (old.may_hold, new.may_hold))):
                plainly = first is not second and is_box(first) and is_box(second)
                if plainly or self._may_differ(first, second):
                    return False
        ranks_count = (
            runs.counts_depth
            or bool(runs.plan.lists)
            or any(step.strategy is Strategy.SPECIFICITY for step in steps)
        )
        circular = any(isinstance(s, Cycle) or b in s.updates for b, s in zip(branches, steps, strict=True))
        if ranks_count and self._moves_probabilities(rule, shorter):
            return False
        return not ((ranks_count or circular) and self._matters_at_all(rule, shorter))

    def _moves_probabilities(self, rule: int, clause: Clause | None) -> Step | Cycle | None:
        guard = self._guard
        return guard.moved_by(self._editor.as_formulas({rule: clause})) if guard.is_needed else None

    def _may_differ(self, first: Node, second: Node) -> bool:
        """Where the answer rests on a hidden unknown, it is yes, so that the test is not called needless."""
        differ, finder = self._values.differ(first, second), self._prover.finder
        if differ.traits & HIDDEN:
            return finder.sampled(differ) or not finder.is_impossible(differ)
        return finder.possible(differ)

    def _matters_at_all(self, rule: int, clause: Clause | None) -> bool:
        return Editor(self._prover, thorough=True).matters({rule: clause})

    def note_if_removable(self, rule: int) -> None:
        if not self._editor.matters({rule: None}):
            self._removable.append(rule)

    def doubtful(self) -> list[int]:
        """The rules whose removal does not change their own steps. `can_go` confirms each."""
        without = self._editor.rules(dict.fromkeys(self._removable))
        self._shape_stays = not self._removable or same_shape(self._prover.plan, without)
        return self._removable

    def can_go(self, rule: int) -> bool:
        """Whether one of the `doubtful` rules can be removed with no effect on any result."""
        self._prover.clock.tick()
        keeps_shape = self._shape_stays or same_shape(self._prover.plan, self._editor.rules({rule: None}))
        return keeps_shape or not self._matters_at_all(rule, None)

    def can_hold(self, rule: int) -> bool:
        branches = self._runs.branches_of[rule]
        return self._prover.possible(self._holds(rule), lambda outcome: _has_held(outcome, branches))

    def can_fire(self, rule: int) -> bool:
        branches = self._runs.branches_of[rule]
        lists = [rules for b in branches if (rules := self._prover.decision_list(self._runs.step_of[b]))]
        with suppress(NeedsSolverError):
            if len(lists) == len(branches):
                return any(rules.where_fires(b) is not None for rules, b in zip(lists, branches, strict=True))
        return self._prover.possible(
            self._runs.rule_fired(rule), lambda outcome: _has_fired(outcome, branches)
        )

    def redundant(self, rule: int) -> Iterator[Finding]:
        prover, branches = self._prover, self._runs.branches_of[rule]
        if not self.can_go(rule):
            return
        example, substitutes = None, []
        with suppress(Undecided):
            if not self._votes(rule):
                shows = partial(_has_fired, branches=branches)
                found = (prover.firing_example(branch, TRUE, shows) for branch in branches)
                example = next((facts for facts in found if facts is not None), None)
        if example is not None:
            substitutes = self._substitutes(prover.run(example), branches[0])
        message = msg("rule {rule} changes no result", rule=branches[0].name)
        message += join_messages(
            "", (msg(": without it, {rule} gives the same", rule=heir.name) for heir in substitutes)
        )
        hint = msg("remove it and check again, as another redundant rule may then be needed")
        if moved := self._moves_probabilities(rule, None):
            name = moved.attributes[0].name
            message = msg(
                "rule {rule} changes no conclusion, but may change the probabilities of {name}",
                rule=branches[0].name,
                name=name,
            )
            hint = msg("remove it only if nothing uses them")
        yield finding("redundant", message, [branches[0], *substitutes], example, hint)

    def _substitutes(self, outcome: Outcome, branch: Branch) -> list[Branch]:
        step = self._runs.step_of[branch]
        if isinstance(step, Cycle) or step.strategy is Strategy.SUM or branch in step.updates:
            return []
        (branches, overlaps), own = self._overlaps(step), self._runs.symbolic[branch]
        meeting = (branches[at] for at in bits_in(overlaps.meeting(box(own.holds))))
        near = (b for b in meeting if b is not branch and self._runs.symbolic[b].value is own.value)
        return list(islice(filter(outcome.holds, near), 1))


def _has_fired(outcome: Outcome, branches: list[Branch]) -> bool:
    return any(branch in outcome.fired for branch in branches)


def _has_held(outcome: Outcome, branches: list[Branch]) -> bool:
    return _has_fired(outcome, branches) or any(map(outcome.holds, branches))
