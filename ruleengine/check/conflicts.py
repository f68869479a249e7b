"""Rules that disagree: with only file order to decide, or so that one of them wins only in part."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import islice

from ruleengine.check.figures import is_learned
from ruleengine.check.lookups import settled_by_rows
from ruleengine.check.outcome import Outcome
from ruleengine.check.overlaps import Overlaps
from ruleengine.check.prover import Prover
from ruleengine.check.reports import Finding, finding, spoken
from ruleengine.check.run_formulas import Contest, SymbolicBranch
from ruleengine.check.space import Facts
from ruleengine.check.symbolic.logic import FALSE, Node, box, is_box
from ruleengine.check.symbolic.variables import cells_in
from ruleengine.core.settled import MatchesDisagree
from ruleengine.language import ast
from ruleengine.language.keywords import spell
from ruleengine.language.messages import msg
from ruleengine.plan.model import Branch, Cycle, Step
from ruleengine.plan.strategies import STRATEGIES

MOST_RIVALS_PER_RULE = 5
_MOST_FAILED_GUESSES = 30


class _Turn:
    """A contest, indexed to tell whom each contender may lose to by file order."""

    def __init__(self, contest: Contest, step: Step | Cycle) -> None:
        self.contest, self._circular = contest, isinstance(step, Cycle)
        # Unequal weights are meant to decide, though some of their sums are bound to come out level.
        self.weighted = step.strategy is ast.Strategy.VOTE and (
            len(
                {
                    symbolic.branch.weight
                    for symbolic in contest.contenders
                    if not symbolic.branch.source.default
                }
            )
            > 1
        )
        self._overlaps = Overlaps(symbolic.holds for symbolic in contest.contenders)
        self._alike: dict[object, int] = defaultdict(int)
        for at, symbolic in enumerate(contest.contenders):
            self._alike[self._rank(symbolic)] |= 1 << at
            self._alike[symbolic.value] |= 1 << at

    def _rank(self, symbolic: SymbolicBranch) -> object:
        if not self.weighted:
            return symbolic.rank
        # Two learned weights are equal only by chance.
        return symbolic if is_learned(symbolic.branch.source) else (symbolic.rank, symbolic.branch.weight)

    def rivals(self, at: int) -> list[int]:
        symbolic = self.contest.contenders[at]
        if symbolic.branch.source.default and not self._circular:
            return []
        earlier_peers = self._alike[self._rank(symbolic)] & ((1 << at) - 1) & ~self._alike[symbolic.value]
        return cells_in(earlier_peers and earlier_peers & self._overlaps.meeting(box(symbolic.holds)))


class Conflicts:
    def __init__(self, prover: Prover) -> None:
        self._prover, self._values, self._runs = prover, prover.values, prover.runs

    @cached_property
    def _turns(self) -> dict[Branch, list[tuple[_Turn, int]]]:
        turns = defaultdict(list)
        for step in self._runs.settled:
            for contest in self._runs.contests(step) if not self._order_is_meant(step) else ():
                turn = _Turn(contest, step)
                for at, symbolic in enumerate(turn.contest.contenders):
                    turns[symbolic.branch].append((turn, at))
        return turns

    @cached_property
    def _ordered_on_purpose(self) -> set[object]:
        plan = self._prover.plan
        chosen = (each for each in plan.rules.declarations if isinstance(each, ast.StrategyDeclaration))
        in_order = [choice.attributes for choice in chosen if choice.strategy is ast.Strategy.ORDER]
        return {plan.find(node.name) for nodes in in_order for node in nodes} | {
            "all" for nodes in in_order if not nodes
        }

    def _order_is_meant(self, step: Step | Cycle) -> bool:
        meant = self._ordered_on_purpose
        return step.strategy is ast.Strategy.ORDER and ("all" in meant or meant.issuperset(step.attributes))

    def errors(self, rule: int) -> Iterator[Finding]:
        return self._conflicts(rule, unique=True)

    @cached_property
    def _settled_by_rows(self) -> set[tuple[int, int]]:
        return settled_by_rows(self._prover.plan)

    def matches(self, rule: int) -> Iterator[Finding]:
        """Reports where two matches of this rule give different values."""
        prover = self._prover
        for branch in (branch for branch in self._runs.branches_of[rule] if branch.over):
            if (rule, branch.slot) in self._settled_by_rows:
                continue
            faults = self._runs.lowered[self._runs.step_of[branch]].faults
            own = (each for each in faults if isinstance(each, MatchesDisagree) and each.branch is branch)
            formula = self._values.any(*(self._runs.mapper.formula(each.condition) for each in own))
            example = prover.finder.example(formula, partial(self._stops_at, branch))
            if example is not None:
                name = prover.plan.slots[branch.slot].name
                message = msg(
                    "two matches of rule {branch} can disagree on {name}, which stops the run with an error",
                    branch=branch.name,
                    name=name,
                )
                yield finding(
                    "conflict",
                    message,
                    [branch],
                    example,
                    msg("add a test that only one of them passes"),
                    name,
                )
                return

    def _stops_at(self, branch: Branch, facts: Facts) -> bool:
        return branch.name in (self._prover.run(facts).error or "")

    def conflicts(self, rule: int) -> Iterator[Finding]:
        return self._conflicts(rule, unique=False)

    def _conflicts(self, rule: int, *, unique: bool) -> Iterator[Finding]:
        met: set[int] = {rule}
        for branch in self._runs.branches_of[rule]:
            if (self._runs.step_of[branch].strategy is ast.Strategy.UNIQUE) is not unique:
                continue
            for turn, at in self._turns.get(branch, ()):
                loser, contest = turn.contest.contenders[at], turn.contest
                rivals = [
                    rival for rival in turn.rivals(at) if contest.contenders[rival].branch.rule not in met
                ]
                for rival, example in self._examples(rivals, turn, loser, unique):
                    winner = contest.contenders[rival].branch
                    if winner.rule not in met:
                        met.add(winner.rule)
                        yield self._conflict(winner, branch, example, unique)
                    if len(met) > MOST_RIVALS_PER_RULE:
                        return

    def _clash(self, turn: _Turn, loser: SymbolicBranch, rival: int) -> Node:
        values, contest = self._values, turn.contest
        pair = loser, contest.contenders[rival]
        allies = (
            self._runs.symbolic[symbolic.branch].holds
            for symbolic in (contest.contenders if turn.weighted else ())
            if symbolic not in pair
            and symbolic.rank == loser.rank
            and symbolic.value in (pair[0].value, pair[1].value)
        )
        excused = values.any(values.same(loser.value, pair[1].value), *allies)
        return values.all(
            contest.wins[rival], loser.holds, loser.workable, contest.level(*pair), values.no(excused)
        )

    def _examples(
        self, rivals: Sequence[int], turn: _Turn, loser: SymbolicBranch, unique: bool
    ) -> Iterator[tuple[int, Facts]]:
        """The rivals that can beat the loser: first those that a guess shows, then the rest by halves."""
        finder, values, contest = self._prover.finder, self._values, turn.contest
        unseen: list[int] = []
        step = self._runs.step_of[loser.branch]
        conditions = (loser.holds, *(contest.contenders[rival].holds for rival in rivals))
        if self._prover.decision_list(step) and all(map(is_box, conditions)):
            for rival in rivals:
                first = contest.contenders[rival].branch
                # The loser holds all through the box, and rivals are those that give another constant.
                shows = partial(Outcome.has_fired, branch=first)
                if (example := self._prover.firing_example(first, loser.holds, shows)) is not None:
                    yield rival, example
            return
        # A guess is confirmed by its run alone, which shows a conflict only in such a step.
        plain = isinstance(step, Step) and STRATEGIES[step.strategy].first_wins and not step.attribute.owner
        for rival in rivals:
            winner = contest.contenders[rival]
            both = values.all(loser.holds, winner.holds)
            guessing = plain and len(unseen) < _MOST_FAILED_GUESSES
            example = (
                finder.guess(both, partial(self._shows, winner.branch, loser.branch)) if guessing else None
            )
            if example is not None:
                yield rival, example
            elif both is not FALSE:
                unseen.append(rival)
        groups = [unseen] if unseen else []
        while groups:
            group = groups.pop()
            formula = values.any(*(self._clash(turn, loser, rival) for rival in group))
            if len(group) > 1:
                groups += (
                    ()
                    if finder.is_impossible(formula)
                    else (group[len(group) // 2 :], group[: len(group) // 2])
                )
                continue
            confirm = partial(self._shows, contest.contenders[group[0]].branch, loser.branch)
            example = finder.example(formula if unique else values.unless(formula, self._runs.fails), confirm)
            if example is not None:
                yield group[0], example

    def _shows(self, winner: Branch, loser: Branch, facts: Facts) -> bool:
        outcome, step = self._prover.run(facts), self._runs.step_of[loser]
        if step.strategy is ast.Strategy.UNIQUE:
            return "both hold and disagree" in (outcome.error or "")
        if winner not in outcome.fired:
            return False
        lost = outcome.value_of(loser) if outcome.holds(loser) else None
        return isinstance(step, Cycle) or (lost is not None and repr(lost) != repr(outcome.value_of(winner)))

    def _conflict(self, winner: Branch, loser: Branch, example: Facts, unique: bool) -> Finding:
        name, language = self._prover.plan.slots[loser.slot].name, self._prover.plan.rules.language
        message = msg(
            "rules {loser} and {winner} can both hold and disagree on {name}",
            loser=loser.name,
            winner=winner.name,
            name=name,
        )
        hint = msg("give one a higher priority, or make them exclude each other")
        if unique:
            message += msg(", which stops the run with an error")
        else:
            message += msg("; {winner} wins only because it comes first", winner=winner.name)
        if self._runs.step_of[loser].strategy is ast.Strategy.VOTE:
            hint = msg(
                "give one more {weight}, or make them exclude each other", weight=spell("WEIGHT", language)
            )
        elif self._runs.step_of[loser].strategy is ast.Strategy.ORDER:
            hint += msg(
                "; if the order is meant, declare {strategy} {order}",
                strategy=spell("STRATEGY", language),
                order=spell("ORDER", language),
            )
        return finding("conflict", message, [loser, winner], example, hint, name)

    def splits(self, rule: int) -> Iterator[Finding]:
        branches = self._runs.branches_of[rule]
        return islice(
            (split for branch in branches for split in self._split(branch, branches)), len(branches) > 1
        )

    def _split(self, lost: Branch, branches: Sequence[Branch]) -> Iterator[Finding]:
        prover, values, runs = self._prover, self._values, self._runs
        others = [branch for branch in branches if branch.slot != lost.slot]
        step, symbolic = runs.step_of[lost], runs.symbolic[lost]
        pooled = step.strategy in (ast.Strategy.SUM, ast.Strategy.ALL)
        if pooled or not others or (isinstance(step, Step) and lost in step.updates):
            return
        rivals = [b for b in step.branches if b.slot == lost.slot and b.rule != lost.rule]
        rivals = [b for b in rivals if isinstance(step, Cycle) or b not in step.updates]
        loses = (
            values.unless(runs.fired[b], values.same(runs.symbolic[b].value, symbolic.value)) for b in rivals
        )
        wins = values.any(*(runs.fired[branch] for branch in others))

        def winner(outcome: Outcome) -> Branch | None:
            beaten = (
                b for b in outcome.fired if b in rivals and outcome.value_of(b) != outcome.value_of(lost)
            )
            return next(beaten, None) if any(branch in outcome.fired for branch in others) else None

        example = prover.example(values.all(wins, symbolic.workable, values.any(*loses)), winner)
        if example is not None and (rival := winner(outcome := prover.run(example))):
            won = next(prover.plan.slots[branch.slot].name for branch in others if branch in outcome.fired)
            name = prover.plan.slots[lost.slot].name
            message = msg(
                "rule {lost} can decide {won} and yet lose {name} to {rival}",
                lost=lost.name,
                won=won,
                name=name,
                rival=rival.name,
            )
            message += msg(", which gives {value}", value=spoken(outcome.value_of(rival)))
            hint = msg(
                "each conclusion wins or loses on its own, so let {rival} conclude {won} too",
                rival=rival.name,
                won=won,
            )
            yield finding("split", message, [lost, rival], example, hint, name)
