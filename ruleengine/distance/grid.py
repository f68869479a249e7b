"""Numbers with named rows and columns, which print as a table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ruleengine.data.records import table_text
from ruleengine.distance.terms import Floats

_MOST_ROWS, _MOST_COLUMNS = 30, 12


def figure(number: float) -> float:
    """A number as it is shown: four significant digits."""
    return float(f"{number:.4g}")


@dataclass(frozen=True, repr=False, eq=False)
class Grid:
    """`grid[row, column]` takes names or positions, and `numpy.asarray(grid)` gives all the numbers."""

    values: Floats
    rows: Sequence[Any]
    columns: Sequence[Any]
    corner: str = ""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.values, dtype, copy=copy)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __getitem__(self, key: Any) -> Any:
        keys = key if isinstance(key, tuple) else (key,)
        return self.values[tuple(map(_position, keys, (self.rows, self.columns)))]

    def __repr__(self) -> str:
        shown = self.values[:_MOST_ROWS, :_MOST_COLUMNS]
        text = table_text(
            [self.corner, *map(str, self.columns[:_MOST_COLUMNS])],
            [[str(name), *map(figure, line)] for name, line in zip(self.rows, shown, strict=False)],
        ).rstrip()
        return text if shown.shape == self.shape else f"{text}\n… {self.shape[0]} × {self.shape[1]} in all"


def _position(key: Any, names: Sequence[Any]) -> Any:
    if not isinstance(key, str | bool):
        return key
    if key not in names:
        raise KeyError(key)
    return names.index(key)
