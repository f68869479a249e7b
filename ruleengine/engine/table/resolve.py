"""Each strategy's choice among the rules that hold or are in doubt, over arrays of rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ruleengine.engine.faults import disagreement
from ruleengine.engine.table.bits import (
    Array,
    Bits,
    first_line,
    groups,
    pack,
    pack_rows,
    pairs,
    union,
    unpack,
)
from ruleengine.engine.table.chunk import Chunk, Codebook, present
from ruleengine.engine.table.circuit import Verdicts
from ruleengine.engine.table.formulas import ARRAYS, Conclusions
from ruleengine.language.ast import Strategy
from ruleengine.plan.model import Branch
from ruleengine.plan.operators import tidy


@dataclass
class Choice:
    """Each row's value, the branches that fire in `rows` (None: one per row), and those that block, if any."""

    values: Array
    chosen: Array
    rows: Array | None = None
    blockers: Bits | None = None


def first(verdicts: Verdicts, conclusions: Conclusions, chunk: Chunk, book: Codebook | None) -> Choice:
    winners = first_line(verdicts.holds, chunk.rows)
    ahead = None
    if verdicts.possible is not verdicts.holds:
        ahead, taken = verdicts.possible.copy(), np.zeros_like(chunk.everything)
        for line, holds in zip(ahead, verdicts.holds, strict=True):
            taken |= holds
            line &= ~taken
    return against(winners, ahead, conclusions, chunk, book)


def against(
    winners: Array, rivals: Bits | None, conclusions: Conclusions, chunk: Chunk, book: Codebook | None
) -> Choice:
    """Rivals block where they would conclude something else, and so does a winner with no value."""
    values = conclusions.of(winners, None, chunk, book)
    if rivals is not None:
        _drop_agreeing(rivals, values, conclusions, chunk, book)
    if conclusions.computed.any():
        failed = np.flatnonzero(~present(values) & (winners < len(conclusions.branches)))
        rivals = _with_pairs(rivals, winners[failed], failed, conclusions, chunk)
    return Choice(values, winners, None, rivals)


def _drop_agreeing(
    rivals: Bits, values: Array, conclusions: Conclusions, chunk: Chunk, book: Codebook | None
) -> None:
    live = np.flatnonzero(rivals.any(axis=1))
    computed = conclusions.computed[live]
    constants, which = np.unique(conclusions.constants[live[~computed]], return_inverse=True)
    for place, among in groups(which):
        rivals[live[~computed][among]] &= pack(values != constants[place])
    for place in live[computed].tolist():
        rows = np.flatnonzero(unpack(rivals[place], chunk.rows))
        own = conclusions.of(np.full(len(rows), place), rows, chunk, book)
        rivals[place] = pack_rows(rows[(own != values[rows]) | ~present(own)], chunk.rows)


def _with_pairs(
    lines: Bits | None, chosen: Array, rows: Array, conclusions: Conclusions, chunk: Chunk
) -> Bits | None:
    if len(rows) and lines is None:
        lines = np.zeros((len(conclusions.branches), len(chunk.everything)), np.uint64)
    for place, among in groups(chosen) if lines is not None else ():
        assert lines is not None
        lines[place] |= pack_rows(rows[among], chunk.rows)
    return lines


def refuse_ties(
    holds: Bits, choice: Choice, decided: Array, conclusions: Conclusions, chunk: Chunk, book: Codebook | None
) -> None:
    branches = conclusions.branches
    priorities = np.array(
        [np.nan if branch.source.default else branch.priority for branch in branches] + [np.nan]
    )
    places, rows = pairs(holds & pack(decided), chunk.rows)
    tied = priorities[places] == priorities[choice.chosen[rows]]
    places, rows = places[tied], rows[tied]
    values = conclusions.of(places, rows, chunk, book)
    differ = present(values) & (values != choice.values[rows])
    clashing, earliest = np.unique(rows[differ], return_index=True)
    rival = dict(zip(clashing.tolist(), places[differ][earliest].tolist(), strict=True))
    attribute = chunk.plan.slots[branches[0].slot]
    chunk.faults.append(
        (clashing, lambda row: disagreement(attribute, branches[choice.chosen[row]], branches[rival[row]]))
    )


def _recency_ranks(branches: Sequence[Branch], chunk: Chunk) -> Callable[[int, bool], Array]:
    """A function that gives a branch's rank in each row, or the best that it may yet have; higher is better."""
    tiers = sorted({(not branch.source.default, branch.priority) for branch in branches})
    depths = 1 + max(
        (chunk.plan.slots[slot].deepest for branch in branches for slot in branch.reads), default=0
    )

    def rank(place: int, utmost: bool) -> Array:
        branch = branches[place]
        tier = tiers.index((not branch.source.default, branch.priority))
        depth = np.asarray(0) if branch.source.default else chunk.depth(branch, utmost)
        return (tier * depths + depth.astype(np.int64)) * len(branches) + (len(branches) - 1 - place)

    return rank


def most_recent_line(lines: Bits, branches: Sequence[Branch], chunk: Chunk) -> tuple[Array, Array]:
    """For each row, the line that ranks best under `recencia` (as `first_line` gives it), and that rank."""
    rank, best = _recency_ranks(branches, chunk), np.full(chunk.rows, -1)
    for place in np.flatnonzero(lines.any(axis=1)).tolist():
        best = np.maximum(best, np.where(unpack(lines[place], chunk.rows), rank(place, False), -1))
    return np.where(best < 0, len(branches), len(branches) - 1 - best % len(branches)), best


def most_recent(verdicts: Verdicts, conclusions: Conclusions, chunk: Chunk, book: Codebook | None) -> Choice:
    winners, best = most_recent_line(verdicts.holds, conclusions.branches, chunk)
    rank, rivals = _recency_ranks(conclusions.branches, chunk), verdicts.possible.copy()
    for place, line in enumerate(rivals):
        line &= pack((rank(place, True) > best) & (winners != place))
    return against(winners, rivals, conclusions, chunk, book)


def pooled(
    strategy: Strategy, verdicts: Verdicts, conclusions: Conclusions, chunk: Chunk, book: Codebook | None
) -> Choice:
    """Works on every pair of a branch and a row where it holds, in rank order."""
    branches, holds = conclusions.branches, verdicts.holds
    doubts = None if verdicts.possible is holds else verdicts.possible & ~holds
    if branches and branches[-1].source.default:
        holds = np.vstack([holds[:-1], holds[-1] & ~union(verdicts.possible[:-1])])
    places, rows = pairs(holds, chunk.rows)
    elements = Codebook(conclusions.labels) if strategy is Strategy.ALL else book
    values = conclusions.of(places, rows, chunk, elements)
    known = present(values)
    blockers = doubts
    if not known.all():
        blockers = _with_pairs(doubts, places[~known], rows[~known], conclusions, chunk)
        places, rows, values = places[known], rows[known], values[known]
    if strategy is Strategy.SUM:
        totals = _tally(rows, values, chunk.rows)
        overflows = np.isnan(totals)[rows]
        return Choice(
            totals,
            places,
            rows,
            _with_pairs(blockers, places[overflows], rows[overflows], conclusions, chunk),
        )
    outcome = np.zeros(chunk.rows, np.int32) if book else np.full(chunk.rows, np.nan)
    if strategy is Strategy.ALL:
        assert book and elements
        kept = np.sort(_by_row_and_value(rows, values)[0])
        _gather_lists(outcome, rows[kept], values[kept], book, elements)
        return Choice(outcome, places[kept], rows[kept], blockers)
    priorities = np.array([branch.priority for branch in branches] + [0])
    top = priorities[places] == priorities[first_line(holds, chunk.rows)][rows]
    places, rows, values = places[top], rows[top], values[top]
    merits = -values if strategy is Strategy.MINIMUM else values
    if strategy is Strategy.VOTE:
        firsts, ballots = _by_row_and_value(rows, values)
        weights = np.array([branch.weight for branch in branches])[places]
        merits = _tally(ballots, weights, len(firsts))[ballots]
    best = np.full(chunk.rows, -np.inf)
    np.maximum.at(best, rows, merits)
    leaders = np.flatnonzero(merits == best[rows])
    kept = leaders[np.unique(rows[leaders], return_index=True)[1]]
    outcome[rows[kept]] = values[kept]
    return Choice(outcome, places[kept], rows[kept], blockers)


def _tally(bins: Array, amounts: Array, count: int) -> Array:
    largest = np.zeros(count)
    np.maximum.at(largest, bins, np.abs(amounts))
    totals: Array = tidy(ARRAYS, np.bincount(bins, amounts, count).astype(float), largest)
    return totals


def _by_row_and_value(rows: Array, values: Array) -> tuple[Array, Array]:
    """Where each distinct pair of a row and a value first stands, and which of those pairs each one is."""
    distinct, which = np.unique(values, return_inverse=True)
    _, firsts, pair = np.unique(rows * len(distinct) + which, return_index=True, return_inverse=True)
    return firsts, pair


def _gather_lists(lists: Array, rows: Array, values: Array, book: Codebook, elements: Codebook) -> None:
    order = np.argsort(rows, kind="stable")
    rows, values = rows[order], values[order]
    for _, among in groups(np.arange(len(rows)) - np.searchsorted(rows, rows)):
        lists[rows[among]] = book.appended(lists[rows[among]], values[among], elements)
