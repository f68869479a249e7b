"""Every strategy, as a row of a table."""

from __future__ import annotations

from collections.abc import Callable

from ruleengine.language.ast import Strategy
from ruleengine.language.functions import ORDERED
from ruleengine.language.values import Kind
from ruleengine.plan.model import Branch
from ruleengine.structs import dataclass


@dataclass(frozen=True)
class Traits:
    # Ranks rules of equal priority, if that can be done before a run. Higher is better; file order breaks ties.
    merit: Callable[[Branch], tuple[float, ...]] = lambda branch: ()
    merit_names: tuple[str, ...] = ()
    # Nothing ranked after a rule that holds can matter.
    first_wins: bool = False
    # Every rule that holds counts, so any doubt leaves the attribute undecided.
    pools: bool = False
    # Each match of a rule counts as a rule of its own. Otherwise they share its rank, and must agree.
    takes_matches: bool = False
    in_cycles: bool = True
    kinds: tuple[Kind, ...] | None = None


STRATEGIES = {
    Strategy.ORDER: Traits(first_wins=True),
    Strategy.SPECIFICITY: Traits(
        merit=lambda branch: (branch.specificity,), merit_names=("specificity",), first_wins=True
    ),
    Strategy.RECENCY: Traits(),
    Strategy.CONFIDENCE: Traits(
        merit=lambda branch: (branch.figure("confidence", 1), branch.figure("support", 0)),
        merit_names=("confidence", "support"),
        first_wins=True,
    ),
    Strategy.UNIQUE: Traits(),
    Strategy.NEAREST: Traits(in_cycles=False),
    Strategy.VOTE: Traits(pools=True, in_cycles=False),
    Strategy.MAXIMUM: Traits(pools=True, takes_matches=True, in_cycles=False, kinds=ORDERED),
    Strategy.MINIMUM: Traits(pools=True, takes_matches=True, in_cycles=False, kinds=ORDERED),
    Strategy.SUM: Traits(pools=True, takes_matches=True, in_cycles=False, kinds=(Kind.NUMBER,)),
    Strategy.ALL: Traits(pools=True, takes_matches=True),
}


def ranked(branches: list[Branch], strategy: Strategy) -> tuple[Branch, ...]:
    merit = STRATEGIES[strategy].merit
    return tuple(
        sorted(branches, key=lambda branch: (branch.priority, merit(branch), -branch.position), reverse=True)
    )
