"""Running counts of how one attribute changes, in memory that does not grow with the rows."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import polars as pl

from ruleengine.batch.columns import ROW

MOST_MOVERS = 10
# Built texts may differ in every row. Past this many pairs of values, only the commonest are kept.
MOST_PAIRS = 10_000
NOTHING, UNDECIDED = "(nothing)", "(undecided)"
_DIGITS = 15


def difference(old: pl.Series, new: pl.Series) -> pl.Series:
    """Rounded from the larger term, as the engine rounds a sum. That of dates is in days."""
    before, after = (each.to_physical().cast(pl.Float64).to_numpy() for each in (old, new))
    with np.errstate(all="ignore"):
        scale = 10.0 ** (_DIGITS - 1 - np.floor(np.log10(np.maximum(abs(before), abs(after)))))
        tidy = np.round((after - before) * scale) / scale
    return pl.Series("change", np.where(np.isfinite(tidy), tidy, after - before), nan_to_null=True)


def tidy_total(total: float, size: float) -> float:
    """A long sum has noise in the last digits of the `size` of its terms. A large one keeps two decimals."""
    if not 0 < size < math.inf:
        return total
    return round(total, 2 if abs(total) >= 1000 else _DIGITS - 3 - math.floor(math.log10(size))) + 0.0


class Sums:
    """Adds up the columns of small frames by their keys. The column `first` keeps its least value."""

    def __init__(self, *keys: str) -> None:
        self._keys = keys
        self.frame = pl.DataFrame()

    def add(self, rows: pl.DataFrame, /, **sums: pl.Expr) -> None:
        own = rows.group_by(self._keys).agg(**sums)
        if self.frame.width:
            merged = (pl.col(name).min() if name == "first" else pl.col(name).sum() for name in sums)
            own = pl.concat([self.frame, own]).group_by(self._keys).agg(merged)
        self.frame = own

    def commonest(self) -> pl.DataFrame:
        return self.frame.sort("rows", *self._keys, descending=[True, *[False] * len(self._keys)])


class Tally:
    """Frames have `old`, `new`, `group` and `_row`. Those of changed rows add `cause`, `key` and, for amounts, `change`."""

    def __init__(self, dtype: pl.DataType | None) -> None:
        """`dtype` is that of numbers or dates, and None for a class."""
        self.dtype, self.is_amount, self.adds_up = dtype, dtype is not None, dtype == pl.Float64
        self.changed = 0
        self.by_cause, self.by_group, self.pairs = Sums("cause"), Sums("group"), Sums("group", "old", "new")
        self.kept = Sums("old")
        self.movers = pl.DataFrame()
        self.totals: dict[str, Any] = {"old": 0.0, "new": 0.0, "size": 0.0}

    def add_all(self, old: pl.Series, new: pl.Series, same: pl.Series) -> None:
        if self.adds_up:
            for name, values in (("old", old), ("new", new), ("size", new.abs()), ("size", old.abs())):
                self.totals[name] += values.sum()
        elif not self.is_amount and self.kept.frame.height <= MOST_PAIRS:
            self.kept.add(old.filter(same).to_frame("old"), rows=pl.len().cast(pl.Int64))

    def add_changed(self, rows: pl.DataFrame) -> None:
        self.changed += rows.height
        sums = {"rows": pl.len().cast(pl.Int64)}
        if self.is_amount:
            change = pl.col("change")
            counted = {"up": change > 0, "down": change < 0}
            counted |= {"gained": pl.col("old").is_null() & pl.col("new").is_not_null()}
            counted |= {"lost": pl.col("new").is_null() & pl.col("old").is_not_null()}
            sums |= {name: flags.sum().cast(pl.Int64) for name, flags in counted.items()}
            sums |= {"total": change.sum(), "size": change.abs().sum()}
            largest = {"by": [change.abs(), ROW], "reverse": [False, True]}
            movers = rows.drop_nulls("change").top_k(MOST_MOVERS, **largest)  # type: ignore[arg-type]
            movers = pl.concat([self.movers, movers]) if self.movers.width else movers
            self.movers = movers.sort(change.abs(), ROW, descending=[True, False]).head(MOST_MOVERS)
        else:
            self.pairs.add(rows, **sums, first=pl.col(ROW).min())
            self.pairs.frame = self.pairs.commonest().head(MOST_PAIRS)
        self.by_cause.add(rows, **sums)
        self.by_group.add(rows, **sums)
