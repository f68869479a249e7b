"""Baskets from whatever form a user has them in."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from os import PathLike
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ruleengine.data.frames import column_names, to_polars
from ruleengine.data.options import ReadOptions
from ruleengine.data.source import Upload
from ruleengine.forks import fork_safe
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import Language
from ruleengine.mine.ancestors import with_ancestors
from ruleengine.mine.baskets import Baskets, Item, from_integers, from_lists
from ruleengine.mine.files import file_baskets
from ruleengine.mine.layouts import (
    LAYOUTS,
    LEAST_SHARE_OF_ZEROS,
    ROWS_SAMPLED,
    frame_baskets,
    packed_baskets,
    two_layouts,
)
from ruleengine.mine.orders import LayoutOptions
from ruleengine.mine.thresholds import one_of, whole


def read_baskets(
    data: Any,
    layout: str = "auto",
    *,
    order_column: str | Sequence[str] | None = None,
    item_column: str | None = None,
    item_names: Sequence[Item] | None = None,
    bins: int = 4,
    taxonomy: Any = None,
    language: Language = "es",
    options: ReadOptions | None = None,
) -> Baskets:
    """Reads baskets, to be mined once or many times.

    Args:
        data: Lists of items, a file's path, a data frame, an array or a sparse matrix.
        layout: "auto", "baskets", "long" (a row for each order and item), "one-hot" or "table".
        order_column: In a long table, the column or columns that name an order.
        item_column: In a long table, the column of items.
        item_names: The names of a matrix's columns.
        bins: How many intervals a table's numbers are cut into.
        taxonomy: The items' ancestors: a file, a ruleset, a frame, pairs or a dictionary.
        language: The language of the keywords, "es" or "en".
        options: How to read a file.

    Example:
        >>> from ruleengine.mine import read_baskets
        >>> len(read_baskets("rulesets/cestas.csv").items)
        11
    """
    one_of(msg("layout"), layout, LAYOUTS)
    one_of(msg("language"), language, ("es", "en"))
    layout = "long" if layout == "auto" and (order_column or item_column) else layout
    orders = (order_column,) if isinstance(order_column, str) else tuple(order_column or ())
    given = LayoutOptions(layout, orders, item_column, whole(msg("number of bins"), bins, 2), language)
    if isinstance(data, Baskets):
        baskets = data
    elif isinstance(data, str | PathLike | Upload):
        baskets = file_baskets(data, given, options or ReadOptions())
    elif isinstance(data, Iterator) and layout in ("auto", "baskets"):
        baskets = from_lists(data)
    else:
        baskets = _from_python(data, given, item_names)
    return baskets if taxonomy is None else with_ancestors(baskets, taxonomy)


@fork_safe
def _from_python(data: Any, given: LayoutOptions, names: Sequence[Item] | None) -> Baskets:
    pandas = sys.modules.get("pandas")
    as_lists = given.layout in ("auto", "baskets")
    if pandas and isinstance(data, pandas.DataFrame):
        if as_lists and data.shape[1] == 1 and data.dtypes.iloc[0] == "object":
            return _from_python(data.iloc[:, 0], given, names)
        names = data.columns.tolist() if names is None else names
        sparse = (isinstance(kind, pandas.SparseDtype) and kind.fill_value == 0 for kind in data.dtypes)
        if len(names) and given.layout != "table" and all(sparse):
            data = data.sparse.to_coo()
    if hasattr(data, "tocsr"):
        return _from_sparse(data, names)
    if hasattr(data, "to_pylist") and column_names(data) is None:
        data = pl.Series(data)
    if isinstance(data, pl.Series) and data.dtype != pl.Object:
        return packed_baskets(data)
    if isinstance(data, Mapping) and (given.layout == "baskets" or _has_basket_for_each_key(data, given)):
        data = list(data.values())
    if isinstance(data, np.ndarray) and as_lists and names is None and _is_item_numbers(data, given):
        return from_integers(data.flatten(), np.arange(len(data) + 1) * data.shape[1])
    if getattr(data, "ndim", 0) == 1 and column_names(data) is None:
        data = data.tolist()
    if isinstance(data, list | tuple) and data and isinstance(data[0], str) and as_lists:
        return _from_lines(data)
    if isinstance(data, Iterable) and not hasattr(data, "shape") and column_names(data) is None:
        if as_lists and not _is_one_hot(data, given):
            return from_lists(data)
        data = list(data)
    frame = to_polars(data)
    if names is None and column_names(data) is None:
        names = range(frame.width)
    return frame_baskets(frame, given, _checked(names, frame.width))


def _from_lines(lines: Sequence[Any]) -> Baskets:
    if not all(isinstance(line, str) or line is None or line != line for line in lines):
        raise RuleError(
            msg("some baskets are text and some are not"),
            hint=msg('give lists, as in [["pan", "leche"], ["pan"]]'),
        )
    return packed_baskets(
        pl.Series([line if isinstance(line, str) else None for line in lines], dtype=pl.String)
    )


def _from_sparse(matrix: Any, names: Sequence[Item] | None) -> Baskets:
    rows = matrix.tocsr()
    if not rows.has_canonical_format or not (rows.data > 0).all():
        rows = rows.copy()
        rows.sum_duplicates()
        rows.data = rows.data > 0
        rows.eliminate_zeros()
    items = _checked(names, rows.shape[1]) or range(rows.shape[1])
    codes, offsets = np.array(rows.indices, np.int32), np.array(rows.indptr, np.int64)
    return Baskets(items, codes, offsets, msg("one-hot (a sparse matrix)"))


def _is_one_hot(rows: Iterable[Any], given: LayoutOptions) -> bool:
    """Whether the cells are booleans, which mark items and are never items themselves."""
    first = rows[0] if isinstance(rows, list | tuple) and rows else None
    is_row = isinstance(first, list | tuple | np.ndarray) and len(first) > 0
    return given.layout == "auto" and is_row and all(isinstance(cell, bool | np.bool_) for cell in first)  # type: ignore[union-attr]


def _is_item_numbers(array: NDArray[Any], given: LayoutOptions) -> bool:
    """A matrix of whole numbers is read as its lists would be, unless it is ticks or quantities."""
    if array.ndim != 2 or array.dtype.kind not in "iu" or not array.size:
        return False
    return given.layout == "baskets" or bool(array.max() > 1 and not _has_quantities(array))


def _has_quantities(array: NDArray[Any]) -> bool:
    """Item 0 would be in a basket once at most."""
    zeros = (array[:ROWS_SAMPLED] == 0).sum(axis=1)
    return bool(zeros.max() > 1 and zeros.mean() >= LEAST_SHARE_OF_ZEROS * array.shape[1])


def _has_basket_for_each_key(data: Mapping[Any, Any], given: LayoutOptions) -> bool:
    """Otherwise the mapping holds a table's columns."""
    if given.layout != "auto" or not all(isinstance(value, list | tuple | Set) for value in data.values()):
        return False
    if len(set(map(len, data.values()))) > 1 or any(isinstance(value, Set) for value in data.values()):
        return True
    if not all(isinstance(key, str) for key in data):
        return True
    if len(data) > 1 and len({re.sub("[0-9]", "", key) for key in data}) == 1:
        raise two_layouts("baskets", "table", msg("the keys may name baskets or columns"))
    return False


def _checked(names: Sequence[Item] | None, columns: int) -> list[Item] | None:
    if names is None:
        return None
    items = names.tolist() if hasattr(names, "tolist") else list(names)
    if len(set(items)) != columns or len(items) != columns:
        raise RuleError(
            msg(
                "{count} different item names are given for {columns} columns",
                count=len(set(items)),
                columns=columns,
            )
        )
    return items
