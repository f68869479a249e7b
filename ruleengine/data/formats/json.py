"""Reads JSON, and makes a table of the records that JSON Lines and YAML hold too."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from ruleengine.data.cells import cell_text
from ruleengine.data.document import (
    MAX_CELLS,
    MAX_COLUMNS,
    Chunk,
    Document,
    of_one_chunk,
)
from ruleengine.data.frames import to_series, without_columns
from ruleengine.data.names import check_names
from ruleengine.data.nested import in_lists, null_where
from ruleengine.data.originals import ABSENT, Absent, exact_json, exact_number
from ruleengine.data.source import Source
from ruleengine.language.diagnostics import RuleError, place_in
from ruleengine.language.messages import msg
from ruleengine.language.nesting import nests_deeper
from ruleengine.language.parser import collector_paused
from ruleengine.language.values import fold

MAX_NESTING = 50

# Gives those of some names that rules read.
Inputs = Callable[[list[str]], Collection[str]]

_EXACT_TYPES = {int: pl.Int64, float: pl.Float64, str: pl.String, bool: pl.Boolean}
_TOO_DEEP = msg("lists and records nest deeper than the limit of {max_nesting}", max_nesting=MAX_NESTING)
_SHAPE = msg('give a list of records, such as [{{"edad": 22}}, {{"edad": 40}}]')


def read_json(source: Source, inputs: Inputs) -> Document:
    text = source.text()
    with collector_paused():
        try:
            data = DECODER.decode(text)
        except json.JSONDecodeError as error:
            hint = msg("JSON has double quotes, no comments, and no comma before }} or ]")
            place = place_in(source.name, "line", error.lineno)
            raise RuleError(fault_of(error), place=place, hint=hint) from None
        except (ValueError, RecursionError) as error:
            raise RuleError(fault_of(error), place=source.name) from None
        return document_of(data, source.name, inputs)


def document_of(data: Any, name: str, inputs: Inputs) -> Document:
    """A list of records, alone or under one key; a mapping of columns; or one record."""
    notes = []
    if isinstance(data, dict):
        tables = [key for key, value in data.items() if _are_records(value)]
        is_split = all(isinstance(data.get(key), list) for key in ("columns", "data"))
        if len(tables) == 1 and _is_wrapper(data, chain.from_iterable(data[tables[0]]), inputs):
            notes = _left_out(data, tables, name)
            data = data[tables[0]]
        elif is_split and _is_wrapper(data, map(cell_text, data["columns"]), inputs):
            notes = _left_out(data, ["data", "columns"], name)
            data = [data["columns"], *data["data"]]
        elif (
            len(data) > 1
            and not tables
            and all(isinstance(value, list) for value in data.values())
            and len(set(map(len, data.values()))) == 1
        ):
            data = [list(data), *map(list, zip(*data.values(), strict=True))]
        elif data and all(
            isinstance(value, dict) and value and all(map(str.isdecimal, value)) for value in data.values()
        ):
            rows = {key: None for column in data.values() for key in column}
            check_size(len(data), len(rows), name)
            data = [{name: column.get(row) for name, column in data.items()} for row in rows]
        else:
            data = [data]
    if not isinstance(data, list) or not data:
        raise RuleError(msg("there is no table in it"), place=name, hint=_SHAPE)
    if all(isinstance(row, list) and len(row) == len(data[0]) for row in data) and len(data) > 1:
        header = list(map(cell_text, data[0]))
        check_names(header, name)
        data = [dict(zip(header, row, strict=True)) for row in data[1:]]
    chunk = chunk_of(data, range(1, len(data) + 1), {}, name)
    if not chunk.cells.width:
        raise RuleError(msg("there is no table in it"), place=name, hint=_SHAPE)
    return replace(of_one_chunk(name, "record", chunk), notes=notes)


def _is_wrapper(data: dict[str, Any], columns: Iterable[str], inputs: Inputs) -> bool:
    """Whether rules read none of its own keys. They are asked with the table's, as they may require those."""
    own = set(map(fold, data))
    inner = [column for column in dict.fromkeys(columns) if fold(column) not in own]
    return data.keys().isdisjoint(inputs([*data, *inner]))


def _left_out(wrapper: dict[str, Any], used: list[str], name: str) -> list[str]:
    beside = ", ".join(key for key in wrapper if key not in used)
    return (
        [
            msg(
                "{name}: the records are those under {used}; left out: {beside}",
                name=name,
                used=used[0],
                beside=beside,
            )
        ]
        if beside
        else []
    )


def fault_of(error: ValueError | RecursionError) -> str:
    """What the `DECODER` found wrong."""
    if isinstance(error, json.JSONDecodeError):
        reason = error.msg.lower().removesuffix(" at")
        return msg("this is not valid JSON ({reason} at column {column})", reason=reason, column=error.colno)
    if isinstance(error, RecursionError):
        return _TOO_DEEP
    # Python's own message about a long integer goes on to advise the programmer.
    reason = error.args[0]
    return reason.partition(";")[0] if type(reason) is str else reason


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(msg("a record has the key {key} twice", key=key))
    return record


DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, parse_float=exact_number, strict=False)


def too_deep(place: str) -> RuleError:
    return RuleError(_TOO_DEEP, place=place)


def _are_records(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, dict) for row in value)


def check_size(columns: int, rows: int, name: str) -> None:
    if columns > MAX_COLUMNS or columns * rows > MAX_CELLS:
        raise RuleError(
            msg(
                "the table is past the limit of {max_columns:,} columns or {max_cells:,} cells",
                max_columns=MAX_COLUMNS,
                max_cells=MAX_CELLS,
            ),
            place=name,
        )


def chunk_of(records: list[Any], positions: Sequence[int], faults: dict[int, str], name: str) -> Chunk:
    keys: dict[str, Any] = {}
    for row, record in enumerate(records):
        if isinstance(record, dict):
            keys.update(record)
        else:
            faults[row] = msg('this is not a record such as {{"edad": 22}}')
            records[row] = {}
    check_size(len(keys), len(records), name)
    check_names(list(keys), name)
    columns, originals = [], {}
    for key in keys:
        cells = [record.get(key, ABSENT) for record in records]
        types = set(map(type, cells)) - {type(None)}
        values = [record.get(key) for record in records] if Absent in types else cells
        if types & {list, dict} and nests_deeper(values, MAX_NESTING):
            raise too_deep(name)
        try:
            key.encode()
            columns.append(column_of(key, values))
        except UnicodeError:
            raise RuleError(msg("a \\u escape stands for half of a character"), place=name) from None
        if len(types) > 1 or any(_EXACT_TYPES.get(each) != columns[-1].dtype for each in types):
            originals[key] = cells
    frame = pl.DataFrame(columns) if columns else without_columns(len(records))
    return Chunk(frame, positions, faults, lambda _: originals)


def column_of(key: str, cells: list[Any]) -> pl.Series:
    """Mixed types become text, and so do objects, alone or in a list."""
    types = set(map(type, cells)) - {type(None)}
    if types == {dict}:
        return pl.Series(key, [None if cell is None else exact_json(cell) for cell in cells], pl.String)
    if types == {list} and set(map(type, chain.from_iterable(filter(None, cells)))) == {dict}:
        lengths = np.array([len(cell or ()) for cell in cells], np.intp)
        items = pl.Series(list(map(exact_json, chain.from_iterable(filter(None, cells)))), dtype=pl.String)
        return null_where(in_lists(items, lengths), pl.Series([cell is None for cell in cells])).alias(key)
    if str in types and len(types) > 1 and list not in types:
        cells = [None if cell is None or cell != cell else cell_text(cell) for cell in cells]
    return to_series(cells, key)
