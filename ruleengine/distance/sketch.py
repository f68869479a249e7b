"""Float32 coordinates whose plain distance never exceeds the true one, so a search can skip most rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ruleengine.distance.terms import (
    GAP,
    LARGEST,
    OVERLAP,
    WIDEST_GAP,
    Floats,
    Integers,
    Terms,
)

Singles = NDArray[np.float32]

# Values beyond this many share an axis, which only loosens the bound.
_MOST_OVERLAP_AXES = 24
# Squares of coordinates stay finite. Clipping, too, only loosens the bound.
_FARTHEST = 1e15
_SAMPLE = 255


@dataclass(frozen=True)
class _Lookup:
    """A nominal attribute's coordinates: a row for each of `values`, then NaN for any other entry."""

    attribute: int
    values: Floats
    rows: Singles

    def place(self, entries: Floats) -> Singles:
        positions = np.searchsorted(self.values, entries).clip(max=len(self.values) - 1)
        return self.rows.take(np.where(self.values[positions] == entries, positions, -1), axis=0)


class Sketch:
    """Maps points to coordinates. `owners` gives each axis's attribute, and `costs` its missing term."""

    def __init__(self, terms: Terms, points: Floats) -> None:
        used = (terms.weights > 0) & ~np.isnan(points).all(axis=0)
        gaps = np.isin(terms.kinds, (GAP, WIDEST_GAP))
        stretch = terms.root(terms.weights)
        self._numeric = np.flatnonzero(used & gaps)
        self._factors = (terms.scales * stretch)[self._numeric]
        self._centres = _middles(points[:: len(points) // _SAMPLE + 1, self._numeric])
        self._lookups = [
            _lookup(terms, attribute, points[:, attribute], stretch[attribute])
            for attribute in map(int, np.flatnonzero(used & ~gaps))
        ]
        widths = [lookup.rows.shape[1] for lookup in self._lookups]
        nominal = np.repeat(np.array([lookup.attribute for lookup in self._lookups], np.int64), widths)
        self.owners: Integers = np.concatenate([self._numeric, nominal])
        leads = np.diff(self.owners, prepend=-1) != 0
        self.costs: Singles = np.where(leads, terms.missing[self.owners], 0).clip(max=_FARTHEST).astype("f4")

    def place(self, points: Floats) -> Singles:
        coordinates = np.empty((len(points), len(self.owners)), np.float32)
        start = len(self._numeric)
        numbers = (points if start == points.shape[1] else points[:, self._numeric]) - self._centres
        numbers *= self._factors
        np.clip(numbers, -_FARTHEST, _FARTHEST, out=coordinates[:, :start], casting="same_kind")
        for lookup in self._lookups:
            stop = start + lookup.rows.shape[1]
            coordinates[:, start:stop] = lookup.place(points[:, lookup.attribute])
            start = stop
        return coordinates

    @property
    def slack(self) -> float:
        """More than the relative error of a float32 sum over the axes."""
        return (len(self.owners) + 16) * 2.0**-22

    def factors(self, coordinates: Singles, has_gaps: NDArray[np.bool_], stored: bool) -> Singles:
        """Rows whose products, query by stored, bound squared distances from below.

        With missing coordinates read as 0, the usual |q|² + |s|² - 2 q·s needs two more columns for each
        attribute that is `has_gaps` (by axis), which swap its term for the cost of a missing value.
        """
        filled = np.nan_to_num(coordinates) if has_gaps.any() else coordinates
        norms = np.einsum("ij,ij->i", filled, filled)[:, None] * np.float32(1 - 4 * self.slack)
        ones = np.ones_like(norms)
        columns = [filled, norms, ones] if stored else [-2 * filled, ones, norms]
        if has_gaps.any():
            leads = np.flatnonzero(np.diff(self.owners[has_gaps], prepend=-1))
            costs = self.costs[has_gaps][leads] * np.float32(1 - 4 * self.slack)
            absent = np.isnan(coordinates[:, np.flatnonzero(has_gaps)[leads]]).astype(np.float32)
            swaps = costs - np.add.reduceat(np.square(filled[:, has_gaps]), leads, axis=1)
            columns += [absent, swaps - absent * costs] if stored else [swaps, absent]
        return np.concatenate(columns, axis=1)


def _middles(sample: Floats) -> Floats:
    """Each column's median, near which float32 is finest."""
    known = (~np.isnan(sample)).sum(axis=0)
    middles: Floats = np.sort(sample, axis=0)[known // 2, np.arange(sample.shape[1])]
    return np.nan_to_num(middles)


def _lookup(terms: Terms, attribute: int, entries: Floats, stretch: float) -> _Lookup:
    values = np.unique(entries[~np.isnan(entries)])
    if terms.kinds[attribute] == OVERLAP:
        axes = min(len(values), _MOST_OVERLAP_AXES)
        rows = np.eye(axes)[np.arange(len(values)) % axes]
        rows = (
            rows[:, :1] if axes == 2 else rows * (1.0 if terms.power == LARGEST else 0.5 ** (1 / terms.power))
        )
    else:
        # Shares are known for values that no stored row has, so a query may bring any row of them.
        first, last = _own_rows(terms.shares, int(values[0]))
        values = np.arange(first, last, dtype=np.float64)
        rows = _flattened(terms.shares[first:last]) if terms.power == 2 else terms.shares[first:last]
    # A value that no stored row has differs from them all, as a missing one does.
    rows = np.vstack([rows * stretch, np.full(rows.shape[1], np.nan)])
    return _Lookup(attribute, values, rows.astype(np.float32))


def _own_rows(shares: Floats, inside: int) -> tuple[int, int]:
    """The rows of one attribute: its values, each summing to 1, and the row of zeros for an unseen one."""
    ends = np.flatnonzero(~shares.any(axis=1))
    position = np.searchsorted(ends, inside)
    return (ends[position - 1] + 1 if position else 0), ends[position] + 1


def _flattened(rows: Floats) -> Floats:
    """Shares on as few axes as they span. The unseen value earns an axis only among many values."""
    spanning = rows if len(rows) > _MOST_OVERLAP_AXES else rows[:-1]
    centre = spanning.mean(axis=0)
    if len(spanning) > 2 * spanning.shape[1] > 2 * _MOST_OVERLAP_AXES:
        # So many values span every class, and a decomposition would be slow.
        return rows
    _, sizes, axes = np.linalg.svd(spanning - centre, full_matrices=False)
    flat: Floats = (rows - centre) @ axes[: max(1, (sizes > 1e-9).sum())].T
    return flat
