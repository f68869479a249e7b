"""k-NN's vote, in which every row tied with the kth counts."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ruleengine.distance.search import TIED_AMOUNT, TIED_LABELS, TIED_ROWS, Found
from ruleengine.distance.terms import Floats, Integers
from ruleengine.jit import kernel


class Tally(NamedTuple):
    """By query: each class's votes, the class that wins, and the mean of the amounts."""

    votes: Floats
    winners: Integers
    means: Floats


def distance_weights(distances: Floats, attributes: int) -> Floats:
    weights: Floats = 1 / (distances / np.sqrt(max(1, attributes)) + 0.001)
    return weights


def tally(
    found: Found,
    count: int,
    labels: Integers,
    amounts: Floats,
    strengths: Floats,
    selves: Integers | None = None,
) -> Tally:
    """`strengths` weigh the listed rows. `selves` has each query's own stored row, which has no vote."""
    queries, classes = len(found.rows), found.tied.shape[1] - TIED_LABELS
    counted = Tally(np.zeros((queries, classes)), np.empty(queries, np.int64), np.empty(queries))
    selves = np.full(queries, -1) if selves is None else selves
    _count.sized(queries * (count + classes) * 5)(found, count, labels, amounts, strengths, selves, counted)
    return counted


@kernel
def _count(
    found: Found,
    count: int,
    labels: Integers,
    amounts: Floats,
    strengths: Floats,
    selves: Integers,
    counted: Tally,
) -> None:
    rows, totals, tied = found
    votes, winners, means = counted
    width = rows.shape[1]
    for query in range(len(rows)):
        own, voters, rank = selves[query], 0, 0
        radius = amount = weight = 0.0
        while rank < width and (voters < count or totals[query, rank] == radius):
            row, strength = rows[query, rank], strengths[query, rank]
            if row == own:
                own = -1
            else:
                votes[query, labels[row]] += strength
                amount += strength * amounts[row]
                weight += strength
                voters, radius = voters + 1, totals[query, rank]
            rank += 1
        if totals[query, width - 1] == radius and tied[query, TIED_ROWS]:
            strength = strengths[query, width - 1]
            # No row is nearer to a row than itself, so one that is not listed is among the tied.
            for label in range(votes.shape[1]):
                others = tied[query, TIED_LABELS + label] - (own >= 0 and labels[own] == label)
                votes[query, label] += strength * others
                weight += strength * others
            amount += strength * (tied[query, TIED_AMOUNT] - (amounts[own] if own >= 0 else 0.0))
        means[query] = amount / weight
        winner = 0
        for label in range(votes.shape[1]):
            if votes[query, label] > votes[query, winner]:
                winner = label
        most = votes[query, winner] * (1.0 - 1e-12)
        for place in range(rank - 1, -1, -1):
            row = rows[query, place]
            if row != selves[query] and votes[query, labels[row]] >= most:
                winner = labels[row]
        winners[query] = winner
