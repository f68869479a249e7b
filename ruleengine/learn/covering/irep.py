"""IREP: each rule grows on two thirds of the rows in play, and is pruned on the rest."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ruleengine import progress
from ruleengine.language import ast
from ruleengine.language.messages import msg
from ruleengine.learn import steps
from ruleengine.learn.covering import kernels
from ruleengine.learn.covering.kernels import Floats, Rows
from ruleengine.learn.covering.loop import Limits, cover, decision_list, grow, mass_of
from ruleengine.learn.covering.space import Body, Space, Tally
from ruleengine.learn.problem import Problem
from ruleengine.progress import Advance


@dataclass(frozen=True)
class Settings:
    limits: Limits
    least_coverage: float
    random: np.random.Generator
    optimizations: int = 0


class IrepParts:
    heuristic = kernels.FOIL_GAIN

    def __init__(self, space: Space, outcome: int, weights: Floats, settings: Settings) -> None:
        self.space, self.outcome, self.settings = space, outcome, settings
        self.limits = settings.limits
        self.least = (1e-12, float(settings.least_coverage))
        self.mass = mass_of(space, outcome, weights)
        self.offers = space.offers(kernels.VALUES, kernels.CUTS)
        self._split_rows = kernels.split_rows.sized(space.steps)
        self._held_out: Tally = (0.0, 0.0)

    def learn(self, rows: Rows, share: float, advance: Advance) -> list[Body]:
        """The class's rules; `share` is its part of the classes still to be learned."""
        return cover(self, rows, self.limits.rules, advance)

    def set_aside(self, rows: Rows, matched: Rows) -> Rows:
        return np.delete(rows, rows.searchsorted(matched))

    def propose(self, rows: Rows) -> tuple[Body, Rows]:
        growing, pruning = self.split(rows)
        grown, _ = grow(self, growing)
        tallies = self.prefix_tallies(grown, pruning)
        length = self.best_length(tallies)
        right, wrong = self._held_out = tallies[length]
        if steps.wanted():
            counts = f" ({steps.fraction(right, right + wrong)} of those)"
            rule = self.space.rule(grown[:length], self.outcome) if length else "no rule"
            steps.tell(("",), (f"  pruned on {len(pruning)} other rows: ", rule, counts if length else ""))
        return grown[:length], self.space.matching(grown[:length], rows)

    def accepts(self, body: Body, matched: Rows) -> bool:
        accepted = bool(body) and self.pays(body, self.space.tally(matched, self.mass))
        steps.tell(("  kept" if accepted else "  that ends the search",))
        return accepted

    def pays(self, body: Body, tally: Tally) -> bool:
        return tally[0] > tally[1] and self._held_out[0] >= self._held_out[1]

    def best_length(self, tallies: list[Tally]) -> int:
        """The most accurate prefix that has a test; of equals, the shortest."""
        return max(
            range(1, len(tallies)), key=lambda length: tallies[length][0] - tallies[length][1], default=0
        )

    def split(self, rows: Rows) -> tuple[Rows, Rows]:
        """A growing set and a pruning set."""
        growing, pruning = (
            np.empty(len(rows) - len(rows) // 3, np.uint32),
            np.empty(len(rows) // 3, np.uint32),
        )
        self._split_rows(rows, self.mass, self.settings.random.random(len(rows)), growing, pruning)
        return growing, pruning

    def prefix_tallies(self, body: Body, rows: Rows) -> list[Tally]:
        """What each prefix of a rule matches, from the empty one."""
        tallies = [self.space.tally(rows, self.mass)]
        for test in body:
            rows = self.space.passing(test, rows)
            tallies.append(self.space.tally(rows, self.mass))
        return tallies


def rarest_first(
    problem: Problem, parts_for: Callable[[Space, int, Floats, Settings], IrepParts], settings: Settings
) -> list[ast.Rule]:
    """Each class but the commonest, against the rows that the rules of rarer classes leave."""
    space = Space(problem, effort=(1 + 2 * settings.optimizations) * 4 * len(problem.classes))
    # Pruning and stopping reason about counts of rows, whatever unit the weights come in.
    weights = problem.weights / problem.weights.mean()
    totals = problem.class_weights()
    order = [outcome for outcome in np.argsort(totals, kind="stable").tolist() if totals[outcome]]
    left = np.ones(problem.table.rows, bool)
    ordered: list[tuple[Body, int]] = []
    with progress.task(msg("Learning rules"), len(order) - 1) as advance:
        for position, outcome in enumerate(order[:-1]):
            steps.tell(("",), ("Rules for ", problem.conclusion(outcome)))
            rows = space.everything[left]
            parts = parts_for(space, outcome, weights, settings)
            for body in parts.learn(rows, totals[outcome] / totals[order[position:]].sum(), advance):
                ordered.append((body, outcome))
                left[space.matching(body, rows)] = False
    unmatched = np.bincount(problem.y[left], weights[left], len(totals))
    return decision_list(space, ordered, max(reversed(order), key=unmatched.__getitem__), settings.limits)
