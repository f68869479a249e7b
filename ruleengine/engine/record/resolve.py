"""Each strategy's choice among the rules that hold or are in doubt, for one record."""

from __future__ import annotations

from collections.abc import Callable
from itertools import takewhile
from typing import Any

from ruleengine.engine.faults import disagreement
from ruleengine.engine.record.conditions import HOLDS
from ruleengine.engine.record.index import Candidates
from ruleengine.engine.record.nearest import nearest_branch
from ruleengine.engine.record.option import Option, Run
from ruleengine.language.ast import Strategy
from ruleengine.plan.model import Plan, Step
from ruleengine.plan.operators import FLOATS, add

# The value and the options that fire; or None and the options that leave it undecided, if any.
Outcome = tuple[Any, list[Option]]
Resolver = Callable[[Candidates, Run], Outcome]
Pool = Callable[[list[Option], list[Any]], Outcome]


def resolver(plan: Plan, step: Step, options: list[Option]) -> Resolver:
    """Candidates come in rank order, with the default, if there is one, last."""
    if step.strategy is Strategy.UNIQUE:
        return lambda candidates, run: _unique(plan, candidates, run)
    if step.strategy is Strategy.RECENCY:
        return lambda candidates, run: _most_recent(plan, candidates, run)
    if step.strategy is Strategy.NEAREST and step.ordinary:
        return _nearest(plan, step, options)
    if step.strategy in _POOLS:
        pool, nothing = _POOLS[step.strategy], 0.0 if step.strategy is Strategy.SUM else None
        return lambda candidates, run: _pooled(pool, nothing, candidates, run)
    return _first


def _against(winner: Option, rivals: list[Option], values: list[Any]) -> Outcome:
    value = winner.value(values)
    if value is None:
        return None, [*rivals, winner]
    blockers = [rival for rival in rivals if rival.value(values) != value]
    return (None, blockers) if blockers else (value, [winner])


def _first(candidates: Candidates, run: Run) -> Outcome:
    doubtful: list[Option] = []
    for option, state in candidates:
        if state == HOLDS:
            return _against(option, doubtful, run.values)
        doubtful.append(option)
    return None, doubtful


def _unique(plan: Plan, candidates: Candidates, run: Run) -> Outcome:
    value, options = _first(candidates, run)
    if value is not None:
        refuse_ties(plan, options[0], value, candidates, run)
    return value, options


def refuse_ties(plan: Plan, winner: Option, value: Any, later: Candidates, run: Run) -> None:
    for option, state in takewhile(lambda rival: rival[0].priority == winner.priority, later):
        tied = state == HOLDS and option.slot == winner.slot and not option.default
        if tied and option.value(run.values) not in (None, value):
            raise disagreement(plan.slots[winner.slot], winner.branch, option.branch)


def recency(option: Option, run: Run, plan: Plan | None = None) -> tuple[int, ...]:
    """An option's rank under `recencia`; with the plan, the best that it may yet have."""
    depth = 0 if option.default else run.depth(option.branch, plan.slots if plan else None)
    return not option.default, option.priority, depth, -option.branch.position


def _most_recent(plan: Plan, candidates: Candidates, run: Run) -> Outcome:
    states = dict(candidates)
    holding = [option for option, state in states.items() if state == HOLDS]
    if not holding:
        return None, list(states)
    winner = max(holding, key=lambda option: recency(option, run))
    rank = recency(winner, run)
    rivals = [option for option in states if option is not winner and recency(option, run, plan) > rank]
    return _against(winner, rivals, run.values)


def _nearest(plan: Plan, step: Step, options: list[Option]) -> Resolver:
    find = nearest_branch(plan, step)

    def resolve(candidates: Candidates, run: Run) -> Outcome:
        position, doubtful = find(run.values)
        return (
            (None, [options[at] for at in doubtful])
            if doubtful
            else _against(options[position], [], run.values)
        )

    return resolve


def _pooled(pool: Pool, nothing: float | None, candidates: Candidates, run: Run) -> Outcome:
    holding: list[Option] = []
    values: list[Any] = []
    blockers: list[Option] = []
    for option, state in candidates:
        if option.default and (holding or blockers):
            break
        value = option.value(run.values) if state == HOLDS else None
        if value is None:
            blockers.append(option)
        else:
            holding.append(option)
            values.append(value)
    if blockers:
        return None, blockers
    return pool(holding, values) if holding else (nothing, [])


def _top_priority(holding: list[Option]) -> range:
    return range(sum(option.priority == holding[0].priority for option in holding))


def tally(weights: list[float]) -> float:
    return float(add(FLOATS, weights, [False] * len(weights)))


def _vote(holding: list[Option], values: list[Any]) -> Outcome:
    voters: dict[Any, list[Option]] = {}
    for position in _top_priority(holding):
        voters.setdefault(values[position], []).append(holding[position])
    value = max(voters, key=lambda value: tally([option.branch.weight for option in voters[value]]))
    return value, voters[value][:1]


def _extreme(choose: Callable[..., int]) -> Pool:
    def pool(holding: list[Option], values: list[Any]) -> Outcome:
        position = choose(_top_priority(holding), key=values.__getitem__)
        return values[position], [holding[position]]

    return pool


def _sum(holding: list[Option], values: list[Any]) -> Outcome:
    try:
        return tally(values), holding
    except (OverflowError, ValueError):
        return None, holding


def _all(holding: list[Option], values: list[Any]) -> Outcome:
    adders: dict[Any, Option] = {}
    for option, value in zip(holding, values, strict=True):
        adders.setdefault(value, option)
    return tuple(adders), list(adders.values())


_POOLS: dict[Strategy, Pool] = {
    Strategy.VOTE: _vote,
    Strategy.MAXIMUM: _extreme(max),
    Strategy.MINIMUM: _extreme(min),
    Strategy.SUM: _sum,
    Strategy.ALL: _all,
}
