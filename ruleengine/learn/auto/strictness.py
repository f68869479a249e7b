"""How dear a test should be, told by cross-validation: noise calls for few rules, and detail for many."""

from __future__ import annotations

import math

import numpy as np

from ruleengine.data.folds import stratified_folds
from ruleengine.learn import steps
from ruleengine.learn.auto.election import Election
from ruleengine.learn.auto.votes import Vote
from ruleengine.learn.covering.kernels import Floats
from ruleengine.learn.covering.loop import Limits
from ruleengine.learn.covering.space import Space
from ruleengine.progress import Advance

# Each round goes on from the votes of the one before.
STRICTNESS_BY_ROUND: tuple[float, ...] = (10.0, 3.5, 1.0)
FOLDS = 5
FEWEST_VALIDATED_ROWS = 40
ENOUGH_HELD_OUT_ROWS = 2000


def elect(space: Space, limits: Limits, seed: int, advance: Advance) -> list[Vote]:
    rows = space.problem.table.rows
    rounds = STRICTNESS_BY_ROUND
    if rows >= FEWEST_VALIDATED_ROWS:
        with steps.hushed():
            rounds = rounds[: _best_round(space, limits, seed, advance) + 1]
    election = Election(space, limits, np.zeros(rows, bool), advance)
    for strictness in rounds:
        election.hold_round(strictness)
    return election.close()


def _best_round(space: Space, limits: Limits, seed: int, advance: Advance) -> int:
    folds = stratified_folds(space.problem.y, FOLDS, seed)
    used = min(FOLDS, math.ceil(FOLDS * ENOUGH_HELD_OUT_ROWS / len(folds)))
    trials = [Election(space, limits, folds == fold, advance) for fold in range(used)]
    losses: list[Floats] = []
    for strictness in STRICTNESS_BY_ROUND:
        for trial in trials:
            trial.hold_round(strictness)
        losses.append(np.concatenate([trial.held_out_losses() for trial in trials]))
        if _is_surely_worse(losses[-1], min(losses, key=np.sum)):
            break
    return int(np.argmin([loss.sum() for loss in losses]))


def _is_surely_worse(losses: Floats, others: Floats) -> bool:
    """Whether the gap is over its standard error."""
    gaps = losses - others
    return bool(gaps.sum() > gaps.std() * math.sqrt(len(gaps)))
