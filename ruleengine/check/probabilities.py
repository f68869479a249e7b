"""The probabilities of classes are results too, and an edit can move them while every conclusion stays."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import zip_longest

from ruleengine.check import figures
from ruleengine.check.limits import Undecided
from ruleengine.check.lists import name_at
from ruleengine.check.outcome import Outcome
from ruleengine.check.overlaps import Overlaps
from ruleengine.check.prover import Prover
from ruleengine.check.reports import Change, spoken
from ruleengine.check.run_formulas import SymbolicBranch
from ruleengine.check.runs import Runs
from ruleengine.check.search.finder import Finder
from ruleengine.check.space import Facts
from ruleengine.check.symbolic.items import rows
from ruleengine.check.symbolic.logic import FALSE, TRUE, Node, box
from ruleengine.check.symbolic.terms import Term
from ruleengine.check.symbolic.variables import bits_in
from ruleengine.check.votes import EditedVote
from ruleengine.core.probabilities import certainty
from ruleengine.language.ast import Rule, Strategy
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, shown
from ruleengine.plan.classes import classes_of, probability_name, stated_probabilities
from ruleengine.plan.model import Branch, Constant, Cycle, Plan, Scalar, Step
from ruleengine.plan.strategies import STRATEGIES


def _is_weighted(branch: Branch) -> bool:
    return not branch.source.default and not {"weight", "confidence"}.isdisjoint(dict(branch.source.figures))


def has_probabilities(plan: Plan, step: Step | Cycle) -> bool:
    """Whether they can be anything but 1 for the step's value and 0 for the others."""
    if isinstance(step, Cycle) or (count := len(classes_of(step))) < 2:
        return False
    votes = step.strategy is Strategy.VOTE and any(map(_is_weighted, step.ordinary))
    unsure = any(certainty(branch.source, count) != 1 for branch in step.branches)
    return votes or unsure or bool(stated_probabilities(plan, step))


def probability_changes(
    sides: Sequence[Runs], finder: Finder, accepted: Node, run: Callable[[Facts], Sequence[Outcome]]
) -> Iterator[Change]:
    """One for each attribute whose probabilities differ on some input that both sides accept."""
    for steps, differ in probability_differences(sides):
        name, change = name_at(steps[1].attribute), partial(_change, steps, run)
        try:
            if (facts := finder.example(finder.space.values.all(accepted, differ), change)) is not None:
                yield from filter(None, [change(facts)])
        except Undecided as doubt:
            message = msg("the probabilities of {name} may change: {reason}", name=name, reason=doubt.reason)
            yield Change("undecided", message, name)


def _change(steps: Sequence[Step], run: Callable[[Facts], Sequence[Outcome]], facts: Facts) -> Change | None:
    sides, attribute = list(zip(run(facts), steps, strict=True)), steps[1].attribute
    old, new = (outcome.probabilities(step.attribute, classes_of(step)) for outcome, step in sides)
    for key in () if any(outcome.error for outcome, _ in sides) else {**old, **new}:
        if (old.get(key) or 0.0) != (new.get(key) or 0.0):
            before, after = (spoken(shown(Kind.NUMBER, own.get(key, 0.0))) for own in (old, new))
            message = msg(
                "{name} {old} → {new}", name=probability_name(attribute, key[0]), old=before, new=after
            )
            old_rules, new_rules = (
                tuple({b.name: None for b in outcome.fired if b.slot == step.attribute.slot})
                for outcome, step in sides
            )
            was, now = (outcome.conclusions for outcome, _ in sides)
            return Change("changed", message, name_at(attribute), facts, was, now, old_rules, new_rules)
    return None


def probability_differences(sides: Sequence[Runs]) -> Iterator[tuple[list[Step], Node]]:
    """For each attribute that has probabilities: its step on each side, and when they differ."""
    old, new = (
        {name_at(s.attribute): s for s in runs.plan.steps if isinstance(s, Step) and classes_of(s)}
        for runs in sides
    )
    for steps in ([old[name], new[name]] for name in new if name in old):
        if any(has_probabilities(runs.plan, step) for runs, step in zip(sides, steps, strict=True)):
            yield steps, _difference(sides, steps)


def _difference(sides: Sequence[Runs], steps: Sequence[Step]) -> Node:
    values = sides[0].values
    if (may_differ := _where_votes_differ(sides, steps)) is FALSE:
        return FALSE
    found = []
    for old, new in zip_longest(*map(_probabilities, sides, steps)):
        if old is None or new is None:
            return TRUE
        for each in {**old, **new}:
            first, second = (
                own.get(each) or Term(next(iter(own.values())).known, values.number(0.0))
                for own in (old, new)
            )
            both = values.all(first.known, second.known)
            found.append(values.differ(first.known, second.known))
            found.append(values.unless(both, values.same(first.value, second.value)))
    return values.all(may_differ, values.any(*found))


def _probabilities(runs: Runs, step: Step) -> Iterator[dict[Scalar, Term]]:
    """For the case, or for each item that may have the attribute."""
    by_class = runs.core.probabilities(step.attribute)
    for row in rows(runs.mapper, runs.core.chain_of(step.attribute)):
        terms = {each: row.mapper.term(probability) for each, probability in by_class.items()}
        yield {each: Term(runs.values.all(row.exists, t.known), t.value) for each, t in terms.items()}


def _where_votes_differ(sides: Sequence[Runs], steps: Sequence[Step]) -> Node:
    """The solver cannot work out exponentials, but equal votes give equal probabilities."""
    traits = set()
    for runs, step in zip(sides, steps, strict=True):
        only_votes = step.strategy is Strategy.VOTE and all(map(_is_weighted, step.ordinary))
        if not only_votes or step.updates or runs.plan.lists or stated_probabilities(runs.plan, step):
            return TRUE
        classes = frozenset(classes_of(step))
        traits.add((classes, *(certainty(default.source, len(classes)) for default in step.defaults[:1])))
    return EditedVote(sides, steps).votes_differ if len(traits) == 1 else TRUE


class ProbabilityGuard:
    """Tells whether an edit that keeps every conclusion may move a probability. In doubt, it says that it may."""

    def __init__(self, prover: Prover) -> None:
        self._prover, self._runs, plan = prover, prover.runs, prover.plan
        steps = [step for step in plan.steps if isinstance(step, Step) and has_probabilities(plan, step)]
        self._steps: dict[Step | Cycle, _Ranking] = {step: _Ranking(prover, step) for step in steps}
        self.is_needed = bool(steps)
        # Under `recencia`, an edit to any rule can change which of two rules for one class wins.
        self._by_depth = next((step for step in steps if step.strategy is Strategy.RECENCY), None)

    def reads_counts(self, rule: int) -> bool:
        """Whether a probability comes from the figures that count the rule's rows."""
        own = ((self._steps.get(self._runs.step_of[b]), b.source) for b in self._runs.branches_of[rule])
        return any(ranking and ranking.reads_counts(source) for ranking, source in own)

    def moved_by(self, edits: Mapping[Branch, SymbolicBranch | None]) -> Step | Cycle | None:
        """A step whose probabilities may move. None in place of a branch takes it away."""
        for step, ranking in self._steps.items():
            own = {branch: new for branch, new in edits.items() if self._runs.step_of[branch] is step}
            if ranking.loses_a_class(own) or any(map(ranking.may_move, own, own.values())):
                return step
        if self._by_depth and not all(_is_unseen(self._prover, *edit) for edit in edits.items()):
            return self._by_depth
        return None

    def accept(self, edits: Mapping[Branch, SymbolicBranch | None]) -> None:
        for step, ranking in self._steps.items():
            for branch in (branch for branch in edits if self._runs.step_of[branch] is step):
                ranking.put(branch, edits[branch])


def _is_unseen(prover: Prover, branch: Branch, new: SymbolicBranch | None) -> bool:
    """Whether the edit takes away a rule that is never even in doubt."""
    return new is None and prover.finder.is_impossible(prover.runs.symbolic[branch].may_hold)


class _Ranking:
    """The rules of one step that has probabilities, after the edits accepted so far."""

    def __init__(self, prover: Prover, step: Step) -> None:
        self._prover, self._step, self._class_count = prover, step, len(classes_of(step))
        self._branches = step.ordinary + step.defaults
        self._places = {branch: place for place, branch in enumerate(self._branches)}
        self._holds = [prover.runs.symbolic[branch].holds for branch in self._branches]
        self._overlaps = Overlaps(self._holds)
        self._rules_for = Counter(branch.value for branch in step.branches)
        self._is_stated = bool(stated_probabilities(prover.plan, step))

    def put(self, branch: Branch, new: SymbolicBranch | None) -> None:
        self._rules_for[branch.value] -= new is None
        if (place := self._places.get(branch)) is not None:
            self._holds[place] = new.holds if new else FALSE
            self._overlaps.put(place, self._holds[place])

    def reads_counts(self, rule: Rule) -> bool:
        with_them, without = (
            certainty(r, self._class_count) for r in (rule, figures.without(rule, figures.COUNTED))
        )
        return with_them != without and not self._is_stated

    def loses_a_class(self, edits: Mapping[Branch, SymbolicBranch | None]) -> bool:
        """Classes share what is left of the winner's probability, so their number counts."""
        attribute = self._step.attribute
        lost = Counter(branch.value for branch, new in edits.items() if new is None)
        gone = (each for each in lost if lost[each] == self._rules_for[each] and isinstance(each, Constant))
        return any(not isinstance(each.value, bool) and each.value not in attribute.listed for each in gone)

    def _certainty(self, branch: Branch) -> object:
        """Counts are true only of the rows that their own rule decides, so no other rule is like that one."""
        counted = figures.is_learned(branch.source) or not figures.OF_FIRST_MATCHES.isdisjoint(
            dict(branch.source.figures)
        )
        return branch if counted else certainty(branch.source, self._class_count)

    def may_move(self, branch: Branch, new: SymbolicBranch | None) -> bool:
        prover, values, strategy = self._prover, self._prover.values, self._step.strategy
        if self._is_stated:
            return False
        ranks_change = strategy is Strategy.RECENCY or (strategy is Strategy.SPECIFICITY and new is not None)
        if ranks_change or prover.plan.lists or branch not in self._places:
            return not _is_unseen(prover, branch, new)
        place, holds = self._places[branch], new.holds if new else FALSE
        moves = values.differ(self._holds[place], holds)
        if strategy is Strategy.VOTE and not branch.source.default:
            doubt = values.differ(prover.runs.symbolic[branch].may_hold, new.may_hold if new else FALSE)
            return not prover.finder.is_impossible(values.any(moves, doubt))
        if branch.source.default or not STRATEGIES[strategy].pools:
            near = list(bits_in(self._overlaps.meeting(box(moves))))
            earlier = (self._holds[at] for at in near if at < place)
            unlike = (at for at in near if self._certainty(self._branches[at]) != self._certainty(branch))
            later = (self._holds[at] for at in unlike if at > place)
            moves = values.all(moves, values.no(values.any(*earlier)), values.any(*later))
        return not prover.finder.is_impossible(moves)
