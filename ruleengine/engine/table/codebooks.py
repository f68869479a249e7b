"""Values in arrays: numbers as floats with NaN for null, and all others as codes with 0 for null."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np
import polars as pl

from ruleengine.core.nodes import Typed
from ruleengine.engine.table.bits import Array
from ruleengine.engine.table.distinct import KnownTexts
from ruleengine.language.values import Kind
from ruleengine.plan.model import Attribute


class Codebook:
    """Numbers the values of one kind, after those of a `base` that it leaves alone. Threads may share it."""

    def __init__(self, labels: Iterable[Any] = (), base: Codebook | None = None) -> None:
        self.labels: list[Any] = [] if base else list(dict.fromkeys([None, *labels]))
        self.codes = dict(zip(self.labels, range(len(self.labels)), strict=True))
        self._base_labels, self._base_codes = (base.labels, base.codes) if base else ([], {})
        self._lock = Lock()

    def code(self, label: Any) -> int:
        code = self._base_codes.get(label)
        if code is None and label not in self.codes:
            with self._lock:
                if label not in self.codes:
                    self.labels.append(label)
                    self.codes[label] = len(self._base_labels) + len(self.labels) - 1
        return self.codes[label] if code is None else code

    def labels_of(self, codes: Iterable[int]) -> list[Any]:
        base, own, count = self._base_labels, self.labels, len(self._base_labels)
        return [base[code] if code < count else own[code - count] for code in codes]


class Books:
    """A codebook for each kind. Each run's extend those of the rules, so the rules' codes never change."""

    def __init__(self, words: Iterable[str] = (), base: Books | None = None) -> None:
        self._books: dict[tuple[Kind | None, bool], Codebook] = {
            (kind, False): Codebook(labels, base._books[kind, False] if base else None)
            for kind, labels in ((Kind.TEXT, words), (Kind.BOOLEAN, [False, True]))
        }
        self._base = base
        # For each function of text, its result for each of these books' words; -1 until a run has needed it.
        self._mapped: dict[Hashable, Array] = {}
        # The same for one run, by code.
        self._numbers: dict[Hashable, dict[int, int]] = {}

    @cached_property
    def _words(self) -> KnownTexts:
        return KnownTexts(self._books[Kind.TEXT, False].labels)

    def fixed_codes(self, typed: Typed | Attribute) -> int:
        """The codes below this are the same in every run."""
        own = self._base and self._base._books.get((typed.kind, typed.is_list))
        return len(own.labels) if own and typed.kind in (Kind.TEXT, Kind.BOOLEAN) and not typed.is_list else 0

    def word_codes(self, texts: pl.Series) -> Array:
        """The code of each text that is one of the rules' own, and 0 for any other."""
        assert self._base
        return self._base._words.places(texts)

    def mapped(
        self, key: Hashable, codes: Array, number: Callable[[Any], int], fixed_codes: float = math.inf
    ) -> Array:
        """A whole number for each text, worked out once for this run.

        Those for the rules' own texts are kept for all runs, if they are below `fixed_codes`.
        """
        assert self._base
        count = len(self._base._books[Kind.TEXT, False].labels)
        if (known := self._base._mapped.get(key)) is None:
            known = self._base._mapped[key] = np.full(count + 1, -1, np.int32)
        numbers: Array = known.take(codes, mode="clip")
        if numbers.min(initial=0) < 0:
            rest = np.flatnonzero(numbers < 0)
            own, which = distinct(codes[rest])
            book = self._books[Kind.TEXT, False]
            memo = self._numbers.setdefault(key, {})
            fresh = [code for code in own.tolist() if code not in memo]
            memo.update(zip(fresh, map(number, book.labels_of(fresh)), strict=True))
            found = np.fromiter(map(memo.__getitem__, own.tolist()), np.int32, len(own))
            numbers[rest], is_kept = found.take(which), (own < count) & (found < fixed_codes)
            known[own[is_kept]] = found[is_kept]
        return numbers

    def of(self, typed: Typed | Attribute) -> Codebook:
        key = (typed.kind, typed.is_list)
        return self._books.get(key) or self._books.setdefault(key, Codebook())

    def array(self, typed: Typed | Attribute, values: Iterable[Any]) -> Array:
        if typed.numeric:
            return np.array(list(values), float)
        codes = [*map(self.of(typed).code, values)]
        return np.array(codes, np.min_scalar_type(max(codes, default=0)))

    def nulls(self, typed: Typed | Attribute, count: int) -> Array:
        return self.array(typed, [None]).repeat(count)

    def values(self, typed: Typed | Attribute, array: Array) -> list[Any]:
        if typed.numeric:
            return [value if value == value else None for value in array.tolist()]
        return self.of(typed).labels_of(array.tolist())

    def by_distinct(
        self, function: Callable[[list[Any]], Any], operands: Sequence[tuple[Typed, Array]]
    ) -> tuple[list[Any], Array]:
        """The function of each distinct row of operands, and which of those each row is."""
        columns, which = self.distinct_rows(operands)
        return [function(list(row)) for row in zip(*columns, strict=True)], which

    def distinct_rows(self, operands: Sequence[tuple[Typed, Array]]) -> tuple[list[list[Any]], Array]:
        """Each operand's values in the distinct rows, and which of those each row is."""
        own, which = distinct(operands[0][1])
        columns = [own]
        for _, array in operands[1:]:
            own, places = distinct(array)
            pairs, which = distinct(which * len(own) + places)
            columns = [*(column[pairs // len(own)] for column in columns), own[pairs % len(own)]]
        return [
            self.values(typed, column) for (typed, _), column in zip(operands, columns, strict=True)
        ], which


def distinct(array: Array) -> tuple[Array, Array]:
    """The distinct values in order, and each row's place among them."""
    if array.dtype.kind == "f" or not len(array) or (highest := int(array.max())) > 8 * len(array):
        return np.unique(array, return_inverse=True)
    codes, seen = array.astype(np.intp, copy=False), np.zeros(highest + 1, bool)
    seen[codes] = True
    return np.flatnonzero(seen), (np.cumsum(seen) - 1).take(codes)


def present(values: Array) -> Array:
    flags: Array = values == values if values.dtype.kind == "f" else values != 0
    return flags


def put(target: Array, rows: Array | slice, values: Array) -> Array:
    """Changes the target, or a wider copy if the codes do not fit."""
    target = target.astype(np.promote_types(target.dtype, values.dtype), copy=False)
    target[rows] = values
    return target
