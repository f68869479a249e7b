"""Frequent itemsets: the call and its result."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from ruleengine import measures
from ruleengine.forks import fork_safe
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import counted, msg
from ruleengine.mine import columns
from ruleengine.mine.arrays import Longs
from ruleengine.mine.baskets import Item
from ruleengine.mine.inputs import read_baskets
from ruleengine.mine.mining import ALGORITHMS, Mined, Miner
from ruleengine.mine.naming import ItemFinder, Names
from ruleengine.mine.rule_search import count_rules
from ruleengine.mine.thresholds import LIMIT, exact, least_count, one_of, whole

KINDS = ("all", "closed", "maximal")
NO_THRESHOLD = msg("give min_support (a share of the baskets), min_count, or top (how many results you want)")


@dataclass(frozen=True, eq=False, repr=False)
class FrequentItemsets:
    """What `frequent_itemsets` gives: (frozenset, count) pairs, by size and then from the commonest items on.

    Attributes:
        kind: "all", "closed" or "maximal".

    Example:
        >>> from ruleengine.mine import frequent_itemsets
        >>> list(frequent_itemsets([["bread", "milk"], ["bread", "milk"], ["bread"]], min_count=3))
        [(frozenset({'bread'}), 3)]
    """

    _mined: Mined
    _sets: Longs
    kind: str = "all"
    _notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self._sets)

    def __iter__(self) -> Iterator[tuple[frozenset[Item], int]]:
        return zip(
            map(frozenset, columns.item_tuples(self._mined, self._sets)),
            self._counts.data,
            strict=True,
        )

    @property
    def min_count(self) -> int:
        return self._mined.min_count

    @property
    def summary(self) -> str:
        """What was read and what was found."""
        one, several = (
            (msg("itemset"), msg("itemsets"))
            if self.kind == "all"
            else (msg("{kind} itemset", kind=self.kind), msg("{kind} itemsets", kind=self.kind))
        )
        return self._mined.summary(counted(len(self), one, several), self._notes)

    @fork_safe
    def to_polars(self) -> pl.DataFrame:
        """A row for each itemset: its `support`, its items as a list, and its `count`.

        Example:
            >>> from ruleengine.mine import frequent_itemsets
            >>> found = frequent_itemsets([["bread", "milk"], ["bread", "milk"], ["bread"]], 0.5)
            >>> found.to_polars()["itemsets"].to_list()
            [['bread'], ['milk'], ['bread', 'milk']]
        """
        return pl.DataFrame(self._columns(columns.item_lists(self._mined, self._sets)))

    def to_pandas(self) -> Any:
        """A row for each itemset: its `support`, its items as a frozenset, and its `count`.

        Example:
            >>> from ruleengine.mine import frequent_itemsets
            >>> found = frequent_itemsets([["bread", "milk"], ["bread", "milk"], ["bread"]], 0.5)
            >>> found.to_pandas()["count"].tolist()
            [3, 2, 2]
        """
        return columns.pandas_frame(self._columns(columns.frozensets(self._mined, self._sets)))

    def count_rules(self, min_confidence: float) -> int:
        """How many rules these itemsets give. The rules are not stored, so there is no limit.

        Args:
            min_confidence: The least confidence of a rule.

        Example:
            >>> from ruleengine.mine import frequent_itemsets
            >>> found = frequent_itemsets([["bread", "milk"], ["bread", "milk"], ["bread"]], 0.5)
            >>> found.count_rules(0.9)
            1
        """
        return count_rules(
            self._for_rules().lattice, self._sets, exact(msg("minimum confidence"), min_confidence, 0, 1)
        )

    @fork_safe
    def __repr__(self) -> str:
        return columns.preview(
            self.summary, replace(self, _sets=self._sets[: columns.PREVIEWED]).to_polars(), len(self)
        )

    @property
    def _counts(self) -> Longs:
        return self._mined.lattice.counts[self._sets]

    def _columns(self, itemsets: Any) -> dict[str, Any]:
        counts = self._counts
        return {
            "support": measures.support(counts, self._mined.baskets),
            "itemsets": itemsets,
            "count": counts,
        }

    def _for_rules(self) -> Mined:
        if self.kind != "all":
            raise RuleError(
                msg("rules need all the frequent itemsets, not the {kind} ones", kind=self.kind),
                hint=msg('use kind="all"'),
            )
        return self._mined


def frequent_itemsets(
    baskets: Any,
    min_support: float | None = None,
    *,
    min_count: int | None = None,
    top: int | None = None,
    kind: str = "all",
    algorithm: str = "auto",
    max_length: int | None = None,
    include: Names = (),
    exclude: Names = (),
    taxonomy: Any = None,
    layout: str = "auto",
    limit: int = LIMIT,
) -> FrequentItemsets:
    """The sets of items that occur together in enough baskets.

    Args:
        baskets: Anything that `read_baskets` takes.
        min_support: The least share of baskets that hold a set.
        min_count: The same as a number of baskets.
        top: Keeps the commonest few. It needs no minimum.
        kind: "all"; "closed", where no added item keeps the count; or "maximal", where none stays frequent.
        algorithm: "auto", "eclat", "fpgrowth", "td-fpgrowth" or "apriori". All give the same result.
        max_length: The most items in a set.
        include: Items that every set must hold.
        exclude: Items that no set may hold.
        taxonomy: The items' ancestors: a file, a ruleset, a frame, pairs or a dictionary.
        layout: As for `read_baskets`.
        limit: A search that passes this many sets stops with a `RuleError`.

    Example:
        >>> from ruleengine.mine import frequent_itemsets
        >>> found = frequent_itemsets([["bread", "milk"], ["bread", "milk"], ["bread"]], 0.5)
        >>> [(sorted(items), count) for items, count in found]
        [(['bread'], 3), (['milk'], 2), (['bread', 'milk'], 2)]
    """
    one_of(msg("kind of itemset"), kind, KINDS)
    one_of(msg("algorithm"), algorithm, ALGORITHMS)
    max_length = None if max_length is None else whole(msg("maximum length"), max_length)
    limit = whole(msg("limit"), limit)
    encoded = read_baskets(baskets, layout, taxonomy=taxonomy)
    floor = least_count(len(encoded), min_support, min_count)
    finder = ItemFinder(encoded)
    required = finder.required(include)
    miner = Miner(encoded, algorithm, required, finder.unwanted(exclude))

    def search(count: int) -> FrequentItemsets:
        # To tell whether a set is closed or maximal, its supersets with one more item are needed.
        depth = max_length if max_length is None or kind == "all" else max_length + 1
        mined = miner.mine(count, depth, limit, kind)
        return select(mined, kind, max_length, required, tuple(finder.notes))

    if top is None:
        if floor is None:
            raise RuleError(msg("there is no minimum support"), hint=NO_THRESHOLD)
        return search(floor)
    top = whole(msg("number of top itemsets"), top)
    if kind == "maximal" and floor is None:
        raise RuleError(
            msg("which itemsets are maximal depends on the minimum support"), hint=msg("give one")
        )
    for count in [floor] if floor and kind == "maximal" else miner.falling_counts(floor or 1):
        found = search(count)
        if len(found) >= top:
            break
    return replace(found, _sets=found._sets[np.argsort(-found._counts, kind="stable")[:top]])


def select(
    mined: Mined, kind: str, max_length: int | None, required: list[Longs], notes: tuple[str, ...] = ()
) -> FrequentItemsets:
    chosen = mined.holding_each(required)
    if kind != "all":
        chosen &= ~mined.lattice.extendable(same_count=kind == "closed")
    if max_length is not None:
        chosen &= mined.lattice.sizes <= max_length
    return FrequentItemsets(mined, np.flatnonzero(chosen), kind, notes)
