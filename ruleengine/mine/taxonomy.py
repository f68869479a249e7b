"""Items under their ancestors, as the miners need them."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np

from ruleengine.mine.arrays import Flags, Longs
from ruleengine.mine.lattice import Admission, Level


@dataclass(frozen=True)
class Taxonomy:
    """`parents` has every node, parents first. `ancestors` is keyed by the codes of the baskets' items."""

    parents: Mapping[Hashable, tuple[Hashable, ...]]
    ancestors: Mapping[int, tuple[int, ...]]

    def ancestor_ranks(self, codes: Longs) -> list[list[int]]:
        """For each ranked code, the ranks of its ancestors."""
        rank_of = {code: rank for rank, code in enumerate(codes.tolist())}
        return [
            [rank_of[above] for above in self.ancestors.get(code, ()) if above in rank_of] for code in rank_of
        ]

    def admission(self, codes: Longs) -> Admission:
        """A test that rejects the sets that hold both an item and its ancestor."""
        pairs = [(rank, above) for rank, aboves in enumerate(self.ancestor_ranks(codes)) for above in aboves]
        kin = np.array([max(pair) * len(codes) + min(pair) for pair in pairs], np.int64)

        def admits(levels: list[Level], level: Level) -> Flags:
            admitted, sets = np.ones(len(level), np.bool_), level.parent
            for before in reversed(levels[1:]):
                admitted &= ~np.isin(before.rank[sets].astype(np.int64) * len(codes) + level.rank, kin)
                sets = before.parent[sets]
            return admitted

        return admits
