"""What an edit does to a vote. Changes are traced to the edited voters, and not to the rule that fires."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import accumulate

from ruleengine.check.outcome import Outcome
from ruleengine.check.run_formulas import SymbolicBranch
from ruleengine.check.runs import Runs
from ruleengine.check.symbolic.logic import FALSE, TRUE, Node
from ruleengine.plan.model import Branch, Step

# A branch of one side: 0 for the old rules, and 1 for the new.
Actor = tuple[int, Branch]


class EditedVote:
    """`acts` tells when each edited rule casts a vote that the other side lacks.

    The result can change only where `at_stake` holds, which would take the solver long to find from the tallies.
    """

    def __init__(self, runs: Sequence[Runs], steps: Sequence[Step]) -> None:
        values = runs[0].values
        old, new = sides = [
            [own.symbolic[b] for b in step.branches] for own, step in zip(runs, steps, strict=True)
        ]
        self._twins: dict[Branch, SymbolicBranch] = {}
        self._pair(old, new, lambda symbolic: (_ballot(symbolic), symbolic.holds, symbolic.may_hold))
        edited = [(side, e) for side, own in enumerate(sides) for e in own if e.branch not in self._twins]
        self._pair(old, new, _ballot)
        self.acts: dict[Actor, Node] = {}
        for side, symbolic in edited:
            twin = self._twins.get(symbolic.branch)
            heard = values.all(symbolic.holds, runs[side].is_unopposed(symbolic.branch))
            self.acts[side, symbolic.branch] = values.unless(heard, twin.holds if twin else FALSE)
        doubts = (values.unless(symbolic.may_hold, symbolic.holds) for _, symbolic in edited)
        tie = self._tie_among(runs[0], steps[0], self._overtaken(old, new))
        self.votes_differ = values.any(*self.acts.values(), *doubts)
        self.at_stake = values.any(self.votes_differ, tie)

    def _overtaken(self, old: Sequence[SymbolicBranch], new: Sequence[SymbolicBranch]) -> set[Branch]:
        """The old rules that have changed places with another."""
        place = {symbolic.branch: at for at, symbolic in enumerate(new)}
        kept = [symbolic.branch for symbolic in old if symbolic.branch in self._twins]
        places = [place[self._twins[branch].branch] for branch in kept]
        latest, earliest = accumulate(places, max), reversed(list(accumulate(reversed(places), min)))
        return {branch for branch, late, early in zip(kept, latest, earliest, strict=True) if late != early}

    @staticmethod
    def _tie_among(runs: Runs, step: Step, branches: set[Branch]) -> Node:
        if any(branch.source.default for branch in branches):
            return TRUE
        values = runs.values
        leading: dict[Node, Node] = defaultdict(lambda: FALSE)
        for contest in runs.contests(step):
            for symbolic in (symbolic for symbolic in contest.contenders if symbolic.branch in branches):
                leading[symbolic.value] = values.any(
                    leading[symbolic.value], values.all(symbolic.holds, contest.leads(symbolic))
                )
        # Rules in doubt may bring about a tie.
        contenders = (runs.symbolic[branch] for branch in step.ordinary if branches)
        doubts = (values.unless(symbolic.may_hold, symbolic.holds) for symbolic in contenders)
        return values.any(values.no(values.at_most(1, leading.values())), *doubts)

    def _pair(
        self,
        old: Iterable[SymbolicBranch],
        new: Iterable[SymbolicBranch],
        key: Callable[[SymbolicBranch], Hashable],
    ) -> None:
        single: dict[Hashable, list[SymbolicBranch]] = defaultdict(list)
        for symbolic in old:
            if symbolic.branch not in self._twins:
                single[key(symbolic)].append(symbolic)
        for symbolic in new:
            if symbolic.branch not in self._twins and (alike := single[key(symbolic)]):
                twin = self._twins[symbolic.branch] = alike.pop(0)
                self._twins[twin.branch] = symbolic

    def responsible(self, outcomes: Sequence[Outcome]) -> list[Actor]:
        def acts(side: int, branch: Branch) -> bool:
            own, twin = outcomes[side], self._twins.get(branch)
            heard = branch in own.fired if branch.source.default else own.holds(branch)
            return heard and not (twin and outcomes[1 - side].holds(twin.branch))

        return [actor for actor in self.acts if acts(*actor)]


def _ballot(symbolic: SymbolicBranch) -> Hashable:
    return symbolic.value, symbolic.workable, symbolic.rank, symbolic.branch.weight
