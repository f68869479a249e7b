"""Columns of objects and of lists of items: as rules read them, taken apart, and put together."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ruleengine.data.cells import from_json_text
from ruleengine.data.facts import read_fact
from ruleengine.data.options import ReadOptions
from ruleengine.data.originals import ABSENT, objects, python_cells
from ruleengine.language.values import Kind, fold, plain_number

Numbers = NDArray[np.intp]


def nested_values(
    cells: pl.Series,
    originals: Sequence[Any] | pl.Series | None,
    kinds: Mapping[str, Kind | None],
    options: ReadOptions,
) -> pl.Series:
    """`kinds` are those of the folded paths inside. A format that has only text holds a list or an object as JSON."""
    respells = options.decimal or options.date_format or options.missing
    if not isinstance(originals, list) and cells.dtype != pl.String and not respells:
        return cells
    given = originals if isinstance(originals, list) else python_cells(cells)
    values = [None if cell is ABSENT else from_json_text(cell) for cell in given]
    if respells:
        values = [_respelled(value, fold(cells.name), kinds, options) for value in values]
    return objects(cells.name, values)


def _respelled(value: Any, path: str, kinds: Mapping[str, Kind | None], options: ReadOptions) -> Any:
    if isinstance(value, list):
        return [_respelled(item, path, kinds, options) for item in value]
    if isinstance(value, dict):
        return {key: _respelled(each, f"{path}.{fold(key)}", kinds, options) for key, each in value.items()}
    if path not in kinds or value is None:
        return value
    if isinstance(value, str):
        return read_fact(value.strip(), kinds[path], options)
    return None if str(value).removesuffix(".0") in options.missing else value


def holds_items(dtype: Any) -> bool:
    return isinstance(dtype, pl.List) and dtype.inner == pl.Struct


def lengths_of(lists: pl.Series) -> Numbers:
    return lists.list.len().fill_null(0).to_numpy().astype(np.intp)


def items_of(lists: pl.Series) -> pl.Series:
    """Those of every list, end to end."""
    filled = lists.filter(lists.list.len() > 0)
    return filled.explode() if len(filled) else pl.Series(lists.name, dtype=lists.dtype.inner)  # type: ignore[attr-defined]


def items_beside(lists: pl.Series, lengths: Numbers) -> pl.DataFrame:
    """A row for each item that lists of these lengths have, which is null where a list is."""
    present = pl.Series(np.repeat(lengths_of(lists) > 0, lengths))
    rows = (present.cum_sum().cast(pl.Int64) - 1).set(~present, None)
    return items_of(lists).gather(rows).struct.unnest()


def in_lists(items: pl.DataFrame | pl.Series, lengths: Numbers) -> pl.Series:
    """The items cut into lists of these lengths."""
    frame = items if isinstance(items, pl.DataFrame) else items.to_frame()
    if pl.Object in frame.dtypes:
        return objects(
            "", _cut(items.to_list() if isinstance(items, pl.Series) else frame.to_dicts(), lengths)
        )
    cells = items.to_struct() if isinstance(items, pl.DataFrame) else items
    holders = pl.Series(np.repeat(np.arange(len(lengths)), lengths)).set_sorted()
    grouped = pl.DataFrame({"holder": holders, "cells": cells}).group_by("holder", maintain_order=True)
    lists = grouped.agg("cells")["cells"]
    if lengths.all():
        return lists
    with_empty = pl.concat([lists, pl.Series("cells", [[]]).cast(lists.dtype)])
    return with_empty.gather(np.where(lengths > 0, np.cumsum(lengths > 0) - 1, len(lists)))


def with_items(lists: pl.Series, items: pl.Series) -> pl.Series:
    """The same lists, with these in place of their `items_of`."""
    return null_where(in_lists(items, lengths_of(lists)), lists.is_null()).alias(lists.name)


def with_fields(structs: pl.Series, fields: pl.DataFrame) -> pl.Series:
    return null_where(fields.to_struct(structs.name), structs.is_null())


def null_where(cells: pl.Series, mask: pl.Series) -> pl.Series:
    """As `cells.set(mask, None)`, which takes no nested type."""
    return cells.gather(pl.int_range(len(cells), eager=True).set(mask, None)) if mask.any() else cells


def python_values(cells: pl.Series, plain: bool) -> list[Any]:
    """As `to_list`, a level at a time, which is faster. With `plain`, 2.0 is 2."""
    if cells.dtype == pl.List:
        lists = _cut(python_values(items_of(cells), plain), lengths_of(cells))
        return [None if is_null else own for own, is_null in zip(lists, cells.is_null(), strict=True)]
    if cells.dtype == pl.Struct:
        fields = cells.struct.unnest()
        rows = zip(*(python_values(field, plain) for field in fields), strict=True)
        names = fields.columns
        return [dict(zip(names, row, strict=True)) for row in rows]
    values = cells.to_list()
    return (
        [None if each is None else plain_number(each) for each in values]
        if plain and cells.dtype.is_float()
        else values
    )


def _cut(items: list[Any], lengths: Numbers) -> list[list[Any]]:
    return [items[start:end] for start, end in pairwise([0, *np.cumsum(lengths).tolist()])]
