"""Baskets as arrays of item codes, whatever form they came in."""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import count, islice
from operator import iadd, itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ruleengine.language.diagnostics import RuleError
from ruleengine.mine.arrays import Ints, Longs, offsets_of

if TYPE_CHECKING:
    from ruleengine.mine.taxonomy import Taxonomy

Item = Hashable

# Items and baskets together are numbered in 32 bits.
_MOST_CELLS = 2**31 - 1
_BASKETS_PER_BATCH = 512
_COLLECTIONS = {list, tuple, set, frozenset}


@dataclass(frozen=True)
class Baskets:
    """Basket `i` holds `items[code]` for each code in `codes[offsets[i]:offsets[i + 1]]`; codes may repeat."""

    items: Sequence[Item]
    codes: Ints
    offsets: Longs
    form: str = "baskets (lists of items)"
    notes: tuple[str, ...] = ()
    taxonomy: Taxonomy | None = None

    def __post_init__(self) -> None:
        if len(self.codes) + len(self.offsets) > _MOST_CELLS:
            raise RuleError(f"the baskets hold over {_MOST_CELLS:,} items in all", hint="mine a sample")

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def recoded(self, items: Sequence[Item], new_codes: NDArray[Any]) -> Baskets:
        """The same baskets with each code replaced by its new one, or left out where that is -1."""
        codes = new_codes.astype(np.int32)[self.codes]
        kept = codes >= 0
        offsets = self.offsets - np.searchsorted(np.flatnonzero(~kept), self.offsets)
        return replace(self, items=items, codes=codes[kept], offsets=offsets)

    def holding(self, wanted: NDArray[Any]) -> NDArray[np.bool_]:
        """Whether each basket holds any of the wanted codes."""
        marked = np.zeros(len(self.items), np.bool_)
        marked[wanted] = True
        return np.diff(np.searchsorted(np.flatnonzero(marked[self.codes]), self.offsets)) > 0

    def take(self, chosen: NDArray[np.bool_]) -> Baskets:
        sizes = np.diff(self.offsets)
        return replace(self, codes=self.codes[np.repeat(chosen, sizes)], offsets=offsets_of(sizes[chosen]))


def from_pairs(items: Sequence[Item], basket: NDArray[Any], code: NDArray[Any], baskets: int) -> Baskets:
    """Baskets from parallel arrays of basket numbers and item codes, in any order."""
    order = np.argsort(basket, kind="stable")
    return Baskets(items, code[order].astype(np.int32), offsets_of(np.bincount(basket, minlength=baskets)))


def from_lists(baskets: Iterable[Any]) -> Baskets:
    """Items stay as given. None, NaN and blank text are no items."""
    code_of: dict[Item, int] = defaultdict(count().__next__)
    codes, sizes = bytearray(), bytearray()
    remaining = iter(baskets)
    # Every step over a batch runs inside the interpreter's own loops.
    while batch := list(islice(remaining, _BASKETS_PER_BATCH)):
        if not _COLLECTIONS.issuperset(map(type, batch)):
            batch = [_as_list(basket) for basket in batch]
        cells: list[Item] = reduce(iadd, batch, [])
        try:
            found = itemgetter(*cells)(code_of) if len(cells) > 1 else [code_of[cell] for cell in cells]
        except TypeError as error:
            hint = "an item is a name or a number, and a basket is a flat list of items"
            raise RuleError(f"a basket holds something that cannot be an item ({error})", hint=hint) from None
        codes += struct.Struct(f"{len(cells)}i").pack(*found)
        sizes += struct.Struct(f"{len(batch)}i").pack(*map(len, batch))
    items = list(code_of)
    encoded = Baskets(items, np.frombuffer(codes, np.int32), offsets_of(np.frombuffer(sizes, np.int32)))
    if set(map(type, items)) <= {int} or not any(map(_is_blank, items)):
        return encoded
    real = ~np.array(list(map(_is_blank, items)))
    kept = [items[code] for code in np.flatnonzero(real)]
    return encoded.recoded(kept, np.where(real, np.cumsum(real) - 1, -1))


def _as_list(basket: Any) -> list[Item]:
    if _is_blank(basket):
        return []
    if isinstance(basket, str | bytes) or not isinstance(basket, Iterable):
        raise RuleError(
            f"a basket must be a list of items, not {basket!r}", hint='as in [["pan", "leche"], ["pan"]]'
        )
    return list(basket.tolist() if isinstance(basket, np.ndarray) else basket)


def _is_blank(item: object) -> bool:
    if isinstance(item, str):
        return not item.strip()
    if isinstance(item, float | np.floating):
        return bool(item != item)
    return item is None or type(item).__name__ in ("NAType", "NaTType")
