"""Splits itemsets into antecedent and consequent, keeping the splits that are confident enough."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from ruleengine import progress
from ruleengine.jit import kernel
from ruleengine.language.messages import msg
from ruleengine.mine.arrays import Flags, Ints, Longs, offsets_of, thread_parts
from ruleengine.mine.lattice import Lattice
from ruleengine.threads import map_threads, thread_count

# A rule is a row of set numbers, and a bit for each position of its itemset's path that is concluded.
BOTH, ANTECEDENT, CONSEQUENT, CONCLUDED = range(4)

# Bounds the splits that one job may try, and so its time and its memory.
_SPLITS_PER_JOB = 1 << 21


class RuleSearch:
    def __init__(self, lattice: Lattice, min_confidence: Fraction, max_consequent: int | None = None) -> None:
        self.lattice, self._min_confidence = lattice, min_confidence
        self._max_consequent = min(max_consequent or len(lattice.levels), len(lattice.levels))
        levels = [np.zeros((1, 0), np.int32), *lattice.subsets()]
        # Set `s` of size `k`, without position `j`, is the set `links[rows[k] + s * k + j]`.
        self.rows = offsets_of(np.array([level.size for level in levels]))[:-1]
        self.rows -= lattice.starts[:-1] * np.arange(len(levels))
        for size in range(1, len(levels)):
            levels[size] += int(lattice.starts[size - 1])
        self.links = np.concatenate([level.ravel() for level in levels])

    def batches(self, sets: Longs, most: int) -> Iterator[tuple[int, Ints]]:
        """In order, the number of rules of some sets, and the rules: at most `most` of them from each job."""
        sets = sets[sets >= self.lattice.starts[min(2, len(self.lattice.levels))]]
        if not len(sets):
            return
        counts, sizes = self.lattice.counts, self.lattice.sizes[sets].astype(np.int64)
        ceilings = self._largest_antecedents(counts[sets])
        splits = offsets_of(np.minimum(2.0**sizes, (sizes + 1.0) ** self._max_consequent).astype(np.int64))
        ends = np.unique(
            np.searchsorted(splits, [*range(0, splits[-1], _SPLITS_PER_JOB), splits[-1]])
        ).tolist()
        jobs = list(map(slice, ends, ends[1:]))
        split = _split.sized(10.0 * splits[-1])

        def work(job: slice) -> tuple[int, Ints]:
            rules = np.empty((min(most, splits[job.stop] - splits[job.start]), 4), np.int32)
            found = split(
                sets[job],
                sizes[job],
                ceilings[job],
                counts,
                self.links,
                self.rows,
                self._max_consequent,
                rules,
            )
            return int(found), rules[:found]

        together = 2 * thread_count()
        with progress.task(msg("Making rules"), len(jobs)) as advance:
            for first in range(0, len(jobs), together):
                yield from map_threads(work, jobs[first : first + together])
                advance(len(jobs[first : first + together]))

    def productive(self, rules: Ints) -> Flags:
        """Whether each rule is more confident than with any smaller antecedent, the empty one included."""
        found = np.empty(len(rules), np.bool_)
        test = _productive.sized(30 * len(rules))
        tables = self.lattice.sizes, self.lattice.counts, self.links, self.rows
        map_threads(
            lambda part: test(rules[part], *tables, found[part]), thread_parts(len(rules), 30 * len(rules))
        )
        return found

    def shortenable(self, allowed: Flags) -> Flags:
        """Whether each set has an allowed subset, one item smaller, of the same count."""
        found = np.zeros(len(self.lattice), np.bool_)
        for sets, subsets in self._equal_subsets():
            found[sets[allowed[subsets]]] = True
        return found

    def extendable(self, barred: Flags) -> Flags:
        """Whether each set has a superset of the same count, larger by one item that is not barred."""
        found, held = np.zeros(len(self.lattice), np.bool_), self.lattice.tally(barred)
        for sets, subsets in self._equal_subsets():
            found[subsets[held[sets] == held[subsets]]] = True
        return found

    def _equal_subsets(self) -> Iterator[tuple[Longs, Ints]]:
        counts = self.lattice.counts
        for size in range(1, len(self.lattice.levels)):
            span = self.lattice.span(size)
            links = self.links[self.rows[size] + span.start * size : self.rows[size] + span.stop * size]
            for subsets in links.reshape(-1, size).T:
                same = np.flatnonzero(counts[subsets] == counts[span])
                yield same + span.start, subsets[same]

    def _largest_antecedents(self, both: Longs) -> Longs:
        """The largest count of an antecedent that reaches the confidence, in whole numbers."""
        baskets, least = int(self.lattice.counts[0]), self._min_confidence
        if not least:
            return np.full(len(both), baskets)
        exact = both if baskets * least.denominator < 2**63 else both.astype(object)
        ceilings: Longs = np.minimum(exact * least.denominator // least.numerator, baskets).astype(np.int64)
        return ceilings


def count_rules(lattice: Lattice, sets: Longs, min_confidence: Fraction) -> int:
    return sum(found for found, _ in RuleSearch(lattice, min_confidence).batches(sets, 0))


@kernel
def _split(
    sets: Longs,
    sizes: Longs,
    ceilings: Longs,
    counts: Longs,
    links: Ints,
    rows: Longs,
    max_consequent: int,
    out: Ints,
) -> int:
    """Moves items to the consequent one by one. Confidence never rises by that, so failures prune."""
    antecedents, positions = np.empty(64, np.int64), np.empty(64, np.int64)
    found = 0
    for index in range(len(sets)):
        both, size, ceiling = sets[index], sizes[index], ceilings[index]
        deepest = min(max_consequent, size - 1)
        antecedent, position, moved, concluded = both, size - 1, 0, 0
        while position >= 0 or moved:
            if position < 0:
                moved -= 1
                antecedent, position = antecedents[moved], positions[moved]
                concluded ^= 1 << position
            else:
                smaller = links[rows[size - moved] + antecedent * (size - moved) + position]
                if counts[smaller] <= ceiling:
                    if found < len(out):
                        chosen = concluded | 1 << position
                        consequent, left = both, size
                        for other in range(size - 1, -1, -1):
                            if not chosen >> other & 1:
                                consequent = links[rows[left] + consequent * left + other]
                                left -= 1
                        out[found, BOTH], out[found, ANTECEDENT] = both, smaller
                        out[found, CONSEQUENT], out[found, CONCLUDED] = consequent, chosen
                    found += 1
                    if moved + 1 < deepest:
                        antecedents[moved], positions[moved] = antecedent, position
                        antecedent, concluded = smaller, concluded | 1 << position
                        moved += 1
            position -= 1
    return found


@kernel
def _productive(rules: Ints, sizes: Ints, counts: Longs, links: Ints, rows: Longs, out: Flags) -> None:
    """Tries every smaller antecedent, the nearest first, until one is as confident."""
    stack = np.empty((2048, 5), np.int64)
    for row in range(len(rules)):
        hits, tries = counts[rules[row, BOTH]], counts[rules[row, ANTECEDENT]]
        concluded = np.int64(rules[row, CONCLUDED])
        stack[0, 0], stack[0, 1] = rules[row, BOTH], rules[row, ANTECEDENT]
        stack[0, 2] = stack[0, 4] = sizes[rules[row, BOTH]]
        stack[0, 3] = sizes[rules[row, ANTECEDENT]]
        waiting, best = 1, True
        while waiting and best:
            waiting -= 1
            both, antecedent = stack[waiting, 0], stack[waiting, 1]
            size, conditions, end = stack[waiting, 2], stack[waiting, 3], stack[waiting, 4]
            condition = 0
            for position in range(end):
                if not concluded >> position & 1:
                    less_both = links[rows[size] + both * size + position]
                    less = links[rows[conditions] + antecedent * conditions + condition]
                    best = best and hits * counts[less] > counts[less_both] * tries
                    stack[waiting, 0], stack[waiting, 1] = less_both, less
                    stack[waiting, 2], stack[waiting, 3], stack[waiting, 4] = (
                        size - 1,
                        conditions - 1,
                        position,
                    )
                    waiting += 1
                    condition += 1
        out[row] = best
