"""Tells whether an edit to a few rules changes any result, by settling again only the steps that they are in.

That is a proof so long as the edit leaves the plan's shape alone, which `same_shape` tells.
"""

from __future__ import annotations

from collections import ChainMap, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial
from itertools import islice
from operator import attrgetter
from typing import Any

from ruleengine.check.changes import value_changes
from ruleengine.check.clauses import Clause, condition_for
from ruleengine.check.decision_lists import decision_list
from ruleengine.check.differ import always_agree
from ruleengine.check.implications import Implications
from ruleengine.check.limits import Undecided
from ruleengine.check.open_kinds import kinds_in
from ruleengine.check.outcome import Outcome
from ruleengine.check.overlaps import Box, NeedsSolverError
from ruleengine.check.prover import Prover
from ruleengine.check.run_formulas import Result, SymbolicBranch
from ruleengine.check.search.finder import Confirm
from ruleengine.check.shape import plan_if_valid
from ruleengine.check.step_rules import StepRules, SureStepRules, edited_region, on_a_sample
from ruleengine.check.symbolic.logic import FALSE, HIDDEN, TRUE, Node, is_box
from ruleengine.check.symbolic.variables import cells_in
from ruleengine.engine.record.program import Program
from ruleengine.language import ast
from ruleengine.plan.build import plan_of
from ruleengine.plan.model import AnyOf, Branch, Condition, Cycle, Probability, Step
from ruleengine.plan.strategies import STRATEGIES
from ruleengine.plan.walks import slots_in

# For some rules, by position: another clause, or None to take the rule away.
RuleEdits = Mapping[int, Clause | None]

# For some branches: another condition, or None to take the branch away.
Edits = Mapping[Branch, Condition | None]

# With more rivals than this, or under a vote, it is cheaper to keep the whole step, whose formulas exist already.
_MOST_RIVALS = 64
_MOST_SAMPLES_TRIED = 2
_FEW_RULES, _FEW_UPDATES, _FEW_IN_A_CYCLE = 3, 16, 12


class Editor:
    """If `thorough`, it compares whole plans, which is slower and right even where an edit changes their shape."""

    def __init__(self, prover: Prover, *, thorough: bool = False) -> None:
        self._prover, self._runs, self._values = prover, prover.runs, prover.values
        self._thorough = thorough or prover.runs.counts_depth or bool(prover.plan.lists)
        self.accepted: dict[int, Clause | None] = {}
        self._conditions: dict[Branch, Condition | None] = {}
        self._now = dict(prover.runs.symbolic)
        self._views: dict[Step, list[StepRules]] = {}
        self._implications = Implications.of(prover.plan)
        self._decision_list = cache(partial(decision_list, prover.runs))
        # Edits to one rule are all compared with the same step, so that is settled once.
        self._before = lru_cache(maxsize=4)(self._settled)

    def rules(self, edits: RuleEdits) -> ast.RuleSet:
        """The ruleset with the accepted edits and these."""
        rules, every = self._prover.plan.rules, {**self.accepted, **edits}
        kept = (
            replace(rule, condition=clause.written) if (clause := every.get(at)) else rule
            for at, rule in enumerate(rules.rules)
            if every.get(at, rule) is not None
        )
        return ast.RuleSet(tuple(kept), rules.declarations, rules.language)

    def accept(self, edits: RuleEdits) -> None:
        self.accepted |= edits
        self._implications = self._implications and self._implications.edited(self._by_branch(edits))
        self._before.cache_clear()
        for step, own in () if self._thorough else self._by_step(edits).items():
            self._conditions |= own
            if isinstance(step, Step):
                for branch in own.keys() - step.updates:
                    symbolic = self._edited(self._runs.symbolic[branch], own)
                    self._now[branch] = symbolic
                    for view in (*self._views.get(step, ()), self._decision_list(step)):
                        if view:
                            view.put(symbolic)

    def matters(self, edits: RuleEdits) -> bool:
        """Whether some input gets another result, or the ruleset would no longer load."""
        if self._implications and (after := self._implications.edited(changed := self._by_branch(edits))):
            return not after.agrees_with(self._implications, changed) or (
                self._thorough and plan_if_valid(self.rules(edits)) is None
            )
        prover, by_step = self._prover, self._by_step(edits)

        @cache
        def program() -> Program | None:
            plan = plan_if_valid(self.rules(edits), kinds_in(prover.plan))
            return Program(plan) if plan else None

        def confirm(facts: dict[str, Any]) -> bool:
            return not (variant := program()) or Outcome(variant, facts).result != prover.run(facts).result

        if self._thorough or self._reaches_further(edits):
            return self._shows_in_a_run(edits, confirm) or self._matters_anywhere(edits)
        stops = self._stops_anyway(by_step.keys())
        for step, own in list(by_step.items()):
            with suppress(NeedsSolverError):
                if self._changes_by_boxes(step, own, stops):
                    return True
                del by_step[step]
        if any(self._shows_on_a_sample(step, own, stops) for step, own in by_step.items()):
            return True
        long_cycle = any(isinstance(step, Cycle) and len(step.branches) > _FEW_IN_A_CYCLE for step in by_step)
        if long_cycle and self._shows_in_a_run(edits, confirm):
            return True
        questions = (question for step, own in by_step.items() for question in self._questions(step, own))
        doubt = None
        for changes in questions:
            try:
                if prover.finder.any_possible((self._values.unless(c, stops) for c in changes), confirm):
                    return True
            except Undecided as open_question:
                doubt = open_question
        if doubt:
            raise doubt
        return any(map(self._is_read_in_doubt, by_step)) and self._matters_anywhere(edits)

    def _changes_by_boxes(self, step: Step | Cycle, edits: Edits, stops: Node) -> bool:
        """Makes the edits one at a time. If just one of them changes a result, no other can undo that."""
        if not (rules := self._decision_list(step)) or not all(is_box(self._now[b].holds) for b in edits):
            raise NeedsSolverError
        *earlier, last = (self._edited(self._now[branch], edits) for branch in edits)
        found = []
        try:
            for edited in earlier:
                found.append(rules.where_changes(edited))
                rules.put(edited)
            found.append(rules.where_changes(last))
        finally:
            for edited in earlier:
                rules.put(self._now[edited.branch])
        changes = [each for each in found if each is not None]
        if len(changes) > 1 or (changes and not self._goes_on_in(changes[0], stops)):
            raise NeedsSolverError
        return bool(changes)

    def _goes_on_in(self, region: Box, stops: Node) -> bool:
        """Whether it is easy to see that some input in the region does not stop the run."""
        if stops is FALSE or stops.traits:
            return stops is FALSE
        return self._prover.finder.possible(self._values.unless(self._values.within_box(region), stops))

    def _matters_anywhere(self, edits: RuleEdits) -> bool:
        prover, plan = self._prover, plan_if_valid(self.rules(edits))
        return plan is None or not always_agree(
            plan_of(prover.plan.rules), plan, prover.clock, overrides=prover.overrides
        )

    def _is_read_in_doubt(self, step: Step | Cycle) -> bool:
        """Whether rules read a list that may be undecided. They see its sure members, which no result shows."""
        lists = (each for each in step.attributes if each.is_list and each.read)
        return isinstance(step, Step) and any(
            self._runs.cells[each.slot].undecided is not FALSE for each in lists
        )

    def _edited(self, symbolic: SymbolicBranch, edits: Edits) -> SymbolicBranch:
        view, condition = self._runs.view, edits[symbolic.branch]
        if condition is None:
            return replace(symbolic, holds=FALSE, may_hold=FALSE, broken=FALSE)
        contender = view.reader.contender(replace(symbolic.branch, condition=condition))
        return replace(view.symbolic(contender, symbolic.rank), branch=symbolic.branch)

    def _stops_anyway(self, steps: Collection[Step | Cycle]) -> Node:
        """When the run ends in an error at a step that does not depend on these steps."""
        if self._runs.fails is FALSE:
            return FALSE
        affected: set[int] = set()
        stops = []
        for step, settled in self._runs.settled.items():
            if step in steps or any(affected.intersection(branch.needs) for branch in step.branches):
                affected.update(attribute.slot for attribute in step.attributes)
            else:
                stops.append(settled.fails)
        return self._values.any(*stops)

    @cached_property
    def _probabilities_read(self) -> set[int]:
        """The slots whose probability a rule reads, which an edit can move while their value stays."""
        hidden = (attribute.stands_for for attribute in self._prover.plan.slots)
        return {each.slot for each in hidden if isinstance(each, Probability)}

    def _reaches_further(self, edits: RuleEdits) -> bool:
        """Whether an edit can matter beyond its step's result, as by changing a rank or ending an update."""
        for rule, clause in edits.items():
            branches = self._runs.branches_of[rule]
            for branch, step in ((branch, self._runs.step_of[branch]) for branch in branches):
                if (
                    branch.snapshot is not None
                    or self._runs.is_approximate(branch)
                    or branch.slot in self._probabilities_read
                ):
                    return True
                if clause and step.strategy is ast.Strategy.SPECIFICITY:
                    return True
                if clause and branch.slot in {*branch.reads} - {
                    *slots_in(clause.planned),
                    *slots_in(branch.value),
                }:
                    return True
        return False

    def _by_step(self, edits: RuleEdits) -> dict[Step | Cycle, dict[Branch, Condition | None]]:
        by_step: dict[Step | Cycle, dict[Branch, Condition | None]] = defaultdict(dict)
        for rule, clause in edits.items():
            for branch in self._runs.branches_of[rule]:
                step = self._runs.step_of[branch]
                by_step[step][branch] = condition_for(branch, step, clause) if clause else None
        return by_step

    def as_formulas(self, edits: RuleEdits) -> dict[Branch, SymbolicBranch | None]:
        """Each edited branch, or None if it is taken away. One about items stays as it was."""
        conditions = self._by_branch(edits)
        edited = {branch: None if conditions[branch] is None else self._now[branch] for branch in conditions}
        if self._prover.plan.lists:
            return edited
        return {branch: now and self._edited(now, conditions) for branch, now in edited.items()}

    def _by_branch(self, edits: RuleEdits) -> Edits:
        return {branch: new for own in self._by_step(edits).values() for branch, new in own.items()}

    def _views_of(self, step: Step) -> list[StepRules]:
        """The step's rules as seen on groups of records. Those with no rule in doubt come first, being cheaper."""
        if step not in self._views:
            runs, branches = self._runs, step.ordinary + step.defaults
            contenders = [self._now[branch] for branch in branches]
            views = self._views[step] = [StepRules(contenders)]
            if len(contenders) > _FEW_RULES and any(
                symbolic.may_hold is not symbolic.holds for symbolic in contenders
            ):
                reads = dict.fromkeys(slot for branch in branches for slot in branch.reads)
                cells = runs.core.reader.cells
                pending = self._values.any(*(runs.mapper.formula(cells[slot].pending) for slot in reads))
                views.insert(0, SureStepRules(contenders, self._values, pending))
        return self._views[step]

    def _shows_on_a_sample(self, step: Step | Cycle, edits: Edits, stops: Node) -> bool:
        """Whether a sample record shows a change. This is cheap, since few rules may hold on one record."""
        if isinstance(step, Cycle) or step.updates or step.strategy is ast.Strategy.VOTE or self._has_hidden:
            return False
        if len(edits) == 1 and (listed := self._decision_list(step)):
            edited = self._edited(self._now[next(iter(edits))], edits)
            hits = self._prover.finder.hits(self._values.no(stops))
            return any(listed.changes_on(edited, samples, batch.where) for batch, samples in hits)
        values, runs, rules = self._values, self._runs, self._views_of(step)[-1]
        changed = {branch: self._edited(rules.symbolic(branch), edits) for branch in edits}
        moves = (
            values.all(values.differ(rules.symbolic(branch).holds, symbolic.holds), runs.is_unopposed(branch))
            for branch, symbolic in changed.items()
        )
        spots = self._prover.finder.spots(values.unless(values.any(*moves), stops))
        first_wins = STRATEGIES[step.strategy].first_wins
        for met in islice(spots, _MOST_SAMPLES_TRIED):
            rivals = {
                *met(map(attrgetter("may_hold"), rules.contenders)),
                *(rules.position[b] for b in changed),
            }
            contenders: list[SymbolicBranch] = []
            for at in sorted(rivals):
                contenders.append(symbolic := on_a_sample(rules.contenders[at], met))
                if first_wins and symbolic.holds is TRUE and symbolic.branch not in changed:
                    break
            moved = {branch: on_a_sample(symbolic, met) for branch, symbolic in changed.items()}
            if any(met([change]) for change in self._changes_among(contenders, moved, step, edits)):
                return True
        return False

    def _shows_in_a_run(self, edits: RuleEdits, confirm: Confirm) -> bool:
        """Running the edited rules on a few samples is far cheaper than settling a plan or a long cycle again."""
        prover = self._prover
        if (prover.space.generic and prover.plan.lists) or self._has_hidden:
            return False
        branch, edited = next(iter(self.as_formulas(edits).items()))
        moves = (
            self._values.differ(self._now[branch].holds, edited.holds) if edited else self._runs.fired[branch]
        )
        return (
            prover.finder.sampled_example(self._values.all(moves, prover.space.ordinary), confirm) is not None
        )

    @cached_property
    def _has_hidden(self) -> bool:
        return any(map(self._runs.is_approximate, self._runs.step_of))

    def _questions(self, step: Step | Cycle, edits: Edits) -> Iterator[Iterator[Node]]:
        """Groups of formulas that together say that a result changes, the cheapest first."""
        runs = self._runs
        if isinstance(step, Cycle):
            new = runs.settled_again(replace(step, branches=self._rewritten(step.branches, edits)), {})
            yield self._differences(runs.settled[step], new, None)
            return
        views = self._views_of(step)
        if len(step.updates) > _FEW_UPDATES:
            yield self._changes_in_one_case(step, edits)
        for rules in views:
            yield self._step_changes(rules, step, step, edits)

    def _changes_in_one_case(self, step: Step, edits: Edits) -> Iterator[Node]:
        """Looks for a change where few updates apply. That finds most, without working through every update."""
        runs, values, prover = self._runs, self._values, self._prover
        case = values.all(prover.space.ordinary, runs.fired[next(iter(edits))])
        if (
            not case.traits & HIDDEN
            and prover.finder.sampled(case)
            and (point := prover.finder.point(case, lambda facts: True))
        ):
            fired = {*prover.run(prover.space.facts(point)).fired, *edits, *self._conditions}
            idle = {
                each
                for each in step.updates
                if each not in fired and each.slot not in slots_in(each.condition)
            }
            alone = values.no(values.any(*(runs.symbolic[update].may_hold for update in idle)))
            short = replace(step, updates=tuple(update for update in step.updates if update not in idle))
            yield from (
                values.all(alone, change)
                for change in self._step_changes(self._views_of(step)[-1], step, short, edits)
            )

    def _step_changes(self, rules: StepRules, step: Step, settling: Step, edits: Edits) -> Iterator[Node]:
        values = self._values
        before = [rules.symbolic(branch) for branch in edits if branch not in step.updates]
        changed = {symbolic.branch: rules.seen(self._edited(symbolic, edits)) for symbolic in before}
        region = edited_region(before, list(changed.values())) if len(before) == len(edits) else {}
        rivals = rules.overlaps.meeting(region) | sum(1 << rules.position[branch] for branch in changed)
        contenders = rules.contenders
        if rivals.bit_count() <= _MOST_RIVALS and step.strategy is not ast.Strategy.VOTE:
            contenders = [contenders[at] for at in cells_in(rivals)]
        inside = values.all(
            rules.scope(changed.values()), *(values.within(*bounds) for bounds in region.items())
        )
        for change in self._changes_among(contenders, changed, settling, edits):
            yield values.all(inside, change)

    def _changes_among(
        self,
        contenders: Sequence[SymbolicBranch],
        changed: Mapping[Branch, SymbolicBranch],
        step: Step,
        edits: Edits,
    ) -> Iterator[Node]:
        """The changes on records where no branch but these may hold."""
        single = not step.updates and step.strategy not in (ast.Strategy.SUM, ast.Strategy.ALL)
        given = {symbolic.value for symbolic in changed.values()}
        at_stake = given.pop() if single and len(given) == 1 else None
        old = self._before(step, tuple(contenders))
        new = self._settled(
            step, tuple(changed.get(symbolic.branch, symbolic) for symbolic in contenders), edits
        )
        return self._differences(old, new, at_stake)

    def _settled(
        self, step: Step, contenders: tuple[SymbolicBranch, ...], edits: Edits | None = None
    ) -> Result:
        """The step with only these of its ordinary rules and defaults."""
        ready = {
            symbolic.contender.branch: symbolic.contender
            for symbolic in contenders
            if symbolic.may_hold is not FALSE
        }
        short = replace(
            step,
            ordinary=tuple(branch for branch in ready if not branch.source.default),
            defaults=tuple(branch for branch in ready if branch.source.default),
            updates=self._rewritten(step.updates, edits or {}),
        )
        return self._runs.settled_again(short, ready)

    def _rewritten(self, branches: Sequence[Branch], edits: Edits) -> tuple[Branch, ...]:
        every = ChainMap(dict(edits), self._conditions)
        return tuple(
            replace(branch, condition=every[branch] or AnyOf(())) if branch in every else branch
            for branch in branches
        )

    def _differences(self, old: Result, new: Result, at_stake: Node | None) -> Iterator[Node]:
        """If the edited rules all give the value `at_stake`, every change of value is to it or from it."""
        values = self._values
        states = []
        for slot, first in old.cells.items():
            second = new.cells[slot]
            states.append(values.differ(first.undecided, second.undecided))
            if at_stake:
                yield values.differ(
                    *(values.all(c.concluded, values.same(c.value, at_stake)) for c in (first, second))
                )
                states.append(values.differ(first.concluded, second.concluded))
            else:
                yield from (
                    values.unless(change, old.fails) for change in value_changes(values, first, second)
                )
        yield values.any(values.differ(old.fails, new.fails), values.unless(values.any(*states), old.fails))
