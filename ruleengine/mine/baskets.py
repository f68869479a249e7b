"""Baskets as arrays of item codes, whatever form they came in."""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain, count, islice
from operator import iadd, itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleengine.jit import kernel
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.mine.arrays import Ints, Longs, offsets_of
from ruleengine.mine.taxonomy import Taxonomy

Item = Hashable

# Items and baskets together are numbered in 32 bits.
_MOST_CELLS = 2**31 - 1
_BASKETS_PER_BATCH = 512
_COLLECTIONS = {list, tuple, set, frozenset}


@dataclass(frozen=True)
class Baskets:
    """What `read_baskets` gives: baskets as numbers, ready to be mined.

    Attributes:
        items: Every distinct item.
        codes: The items of all baskets end to end, as positions in `items`. A basket may repeat one.
        offsets: Basket `i` is `codes[offsets[i]:offsets[i + 1]]`.
        form: The layout that was read, in words.
        notes: Remarks on how the data was read.
        taxonomy: The items' ancestors, if they were given.

    Example:
        >>> from ruleengine.mine import read_baskets
        >>> len(read_baskets([["bread", "milk"], ["bread", "milk"], ["bread"]]))
        3
    """

    items: Sequence[Item]
    codes: Ints
    offsets: Longs
    form: str = msg("baskets (lists of items)")
    notes: tuple[str, ...] = ()
    taxonomy: Taxonomy | None = None

    def __post_init__(self) -> None:
        if len(self.codes) + len(self.offsets) > _MOST_CELLS:
            raise RuleError(
                msg("the baskets hold over {most_cells:,} items in all", most_cells=_MOST_CELLS),
                hint=msg("mine a sample"),
            )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def recoded(self, items: Sequence[Item], new_codes: NDArray[Any]) -> Baskets:
        """The same baskets with each code replaced by its new one, or left out where that is -1.

        :meta private:
        """
        codes = new_codes.astype(np.int32)[self.codes]
        if new_codes.min(initial=0) >= 0:
            return replace(self, items=items, codes=codes)
        kept = codes >= 0
        offsets = self.offsets - np.searchsorted(np.flatnonzero(~kept), self.offsets)
        return replace(self, items=items, codes=codes[kept], offsets=offsets)

    def holding(self, wanted: NDArray[Any]) -> NDArray[np.bool_]:
        """Whether each basket holds any of the wanted codes.

        :meta private:
        """
        marked = np.zeros(len(self.items), np.bool_)
        marked[wanted] = True
        return np.diff(np.searchsorted(np.flatnonzero(marked[self.codes]), self.offsets)) > 0

    def from_row(self, first: int) -> Baskets:
        """Without the baskets before that one, and without the items that only they hold.

        :meta private:
        """
        if not first:
            return self
        rest = replace(
            self, codes=self.codes[self.offsets[first] :], offsets=self.offsets[first:] - self.offsets[first]
        )
        return rest.keeping(np.bincount(rest.codes, minlength=len(self.items)) > 0)

    def keeping(self, items: NDArray[np.bool_]) -> Baskets:
        """The same baskets with only the marked items.

        :meta private:
        """
        kept = [self.items[code] for code in np.flatnonzero(items).tolist()]
        return self.recoded(kept, np.where(items, np.cumsum(items) - 1, -1))

    def take(self, chosen: NDArray[np.bool_]) -> Baskets:
        """Only the marked baskets.

        :meta private:
        """
        sizes = np.diff(self.offsets)
        return replace(self, codes=self.codes[np.repeat(chosen, sizes)], offsets=offsets_of(sizes[chosen]))


def from_integers(numbers: NDArray[Any], offsets: Longs) -> Baskets:
    """Small whole numbers need no hashing or sorting: each is its own place in a table of codes.

    `numbers` is overwritten if it can be.
    """
    if not len(numbers) or numbers.min() < 0 or numbers.max() > min(4 * len(numbers) + 1000, _MOST_CELLS):
        items, codes = np.unique(numbers, return_inverse=True)
        return Baskets(items.tolist(), codes.astype(np.int32), offsets)
    numbered: Ints = np.require(numbers, np.int32, ["C", "W"])
    code_of = np.full(int(numbered.max()) + 1, -1, np.int32)
    _renumber.sized(20 * len(numbered))(numbered, code_of)
    items = np.flatnonzero(code_of >= 0)
    return Baskets(items[np.argsort(code_of[items])].tolist(), numbered, offsets)


def from_lists(baskets: Iterable[Any]) -> Baskets:
    """Items stay as given. None, NaN and blank text are no items."""
    if isinstance(baskets, list | tuple) and _starts_with_integer(baskets):
        with suppress(struct.error, TypeError):
            return from_integers(*_flattened(baskets, lambda cells: cells))
    code_of: dict[Item, int] = defaultdict(count().__next__)

    def look_up(cells: list[Item]) -> Sequence[int]:
        try:
            return itemgetter(*cells)(code_of) if len(cells) > 1 else [code_of[cell] for cell in cells]
        except TypeError as error:
            hint = msg("an item is a name or a number, and a basket is a flat list of items")
            raise RuleError(
                msg("a basket holds something that cannot be an item ({error})", error=error), hint=hint
            ) from None

    codes, offsets = _flattened(baskets, look_up)
    return without_blanks(Baskets(list(code_of), codes, offsets))


def without_blanks(baskets: Baskets) -> Baskets:
    items = baskets.items
    if set(map(type, items)) <= {int} or not any(map(_is_blank, items)):
        return baskets
    return baskets.keeping(~np.array(list(map(_is_blank, items))))


def _starts_with_integer(baskets: Sequence[Any]) -> bool:
    first = baskets[:_BASKETS_PER_BATCH]
    return _COLLECTIONS.issuperset(map(type, first)) and type(next(chain(*first), None)) is int


@kernel
def _renumber(codes: Ints, code_of: Ints) -> None:
    distinct = 0
    for cell in range(len(codes)):
        item = np.uint32(codes[cell])
        if code_of[item] < 0:
            code_of[item] = distinct
            distinct += 1
        codes[cell] = code_of[item]


def _flattened(baskets: Iterable[Any], encode: Callable[[list[Any]], Sequence[int]]) -> tuple[Ints, Longs]:
    """Codes and offsets. Every step over a batch runs inside the interpreter's own loops."""
    codes, sizes = bytearray(), bytearray()
    remaining = iter(baskets)
    while batch := list(islice(remaining, _BASKETS_PER_BATCH)):
        if not _COLLECTIONS.issuperset(map(type, batch)):
            batch = [_as_list(basket) for basket in batch]
        cells: list[Item] = reduce(iadd, batch, [])
        codes += struct.Struct(f"{len(cells)}i").pack(*encode(cells))
        sizes += struct.Struct(f"{len(batch)}i").pack(*map(len, batch))
    return np.frombuffer(codes, np.int32), offsets_of(np.frombuffer(sizes, np.int32))


def _as_list(basket: Any) -> list[Item]:
    if _is_blank(basket):
        return []
    if isinstance(basket, str | bytes) or not isinstance(basket, Iterable):
        raise RuleError(
            msg("a basket must be a list of items, not {basket}", basket=repr(basket)),
            hint=msg('as in [["pan", "leche"], ["pan"]]'),
        )
    return list(basket.tolist() if isinstance(basket, np.ndarray) else basket)


def _is_blank(item: object) -> bool:
    if isinstance(item, str):
        return not item.strip()
    if isinstance(item, float | np.floating):
        return bool(item != item)
    return item is None or type(item).__name__ in ("NAType", "NaTType")
