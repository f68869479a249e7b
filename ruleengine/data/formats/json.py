"""Reads JSON and JSON Lines, and the shapes of records that YAML shares with them."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import polars as pl

from ruleengine.data.cells import cell_text
from ruleengine.data.column_types import cast_to, common_type
from ruleengine.data.document import (
    MAX_CELLS,
    MAX_COLUMNS,
    Chunk,
    Document,
    Originals,
    kept_if_small,
    of_one_chunk,
)
from ruleengine.data.formats.json_flat import flat_records
from ruleengine.data.frames import to_series, without_columns
from ruleengine.data.names import check_names
from ruleengine.data.originals import ABSENT, exact_number
from ruleengine.data.source import Source
from ruleengine.data.spool import Spool
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.nesting import nests_deeper
from ruleengine.language.values import fold
from ruleengine.threads import one_ahead

MAX_NESTING = 50

# Gives those of some names that rules read.
Inputs = Callable[[list[str]], Collection[str]]

_EXACT_TYPES = {int: pl.Int64, float: pl.Float64, str: pl.String, bool: pl.Boolean}
_LINES = msg('write one {{"key": value}} on each line')
_SHAPE = msg('give a list of records, such as [{{"edad": 22}}, {{"edad": 40}}]')


def read_json(source: Source, inputs: Inputs) -> Document:
    return document_of(_parse(source.text(), source.name, 1), source.name, inputs)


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
            _check_size(len(data), len(rows), name)
            data = [{name: column.get(row) for name, column in data.items()} for row in rows]
        else:
            data = [data]
    if not isinstance(data, list) or not data:
        raise RuleError(msg("there is no table in it"), place=name, hint=_SHAPE)
    if all(isinstance(row, list) and len(row) == len(data[0]) for row in data) and len(data) > 1:
        header = list(map(cell_text, data[0]))
        check_names(header, name)
        data = [dict(zip(header, row, strict=True)) for row in data[1:]]
    chunk = _chunk_of(data, range(1, len(data) + 1), {}, name)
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


def read_json_lines(source: Source) -> Document:
    """Only the whole file tells every key and its type, so its rows wait, parsed, in a spool."""
    parsed = Spool()
    types: dict[str, pl.DataType] = {}
    # The keys that have originals in some chunk, or would lose something when chunks are given one type.
    inexact: set[str] = set()
    rows = 0
    for chunk in one_ahead(_line_chunks(source)):
        if not chunk.positions:
            continue
        parsed.add(chunk)
        inexact.update(chunk.originals(""), types.keys() ^ chunk.cells.schema.keys() if rows else ())
        rows += len(chunk.positions)
        for name, dtype in chunk.cells.schema.items():
            if len({types.get(name, dtype), dtype} - {pl.Null()}) > 1:
                inexact.add(name)
            types[name] = common_type(types.get(name, dtype), dtype)
        _check_size(len(types), 1, source.name)
    check_names(list(types), source.name)
    if not types:
        for chunk in parsed:
            for row, reason in chunk.faults.items():
                raise RuleError(
                    reason,
                    place=msg(
                        "{source}, line {positions}", source=source.name, positions=chunk.positions[row]
                    ),
                    hint=_LINES,
                )
        raise RuleError(msg("there is no table in it"), place=source.name, hint=_LINES)

    def originals(chunk: Chunk, format: str) -> dict[str, list[Any] | pl.Series]:
        own = dict(chunk.originals(format))
        for name in inexact - own.keys():
            own[name] = (
                chunk.cells[name].to_list() if name in chunk.cells else [ABSENT] * len(chunk.positions)
            )
        return own

    def chunks() -> Iterator[Chunk]:
        for chunk in (part for stored in parsed for part in stored.parts(len(types))):
            absent = pl.repeat(None, len(chunk.positions), eager=True)
            columns = [
                cast_to(chunk.cells.get_column(name, default=absent), dtype).alias(name)
                for name, dtype in types.items()
            ]
            yield Chunk(pl.DataFrame(columns), chunk.positions, chunk.faults, partial(originals, chunk))

    return Document(source.name, "line", pl.Schema(types), kept_if_small(chunks))


def _line_chunks(source: Source) -> Iterator[Chunk]:
    line = 1
    for block in source.blocks():
        if flat := flat_records(block, lambda columns, rows: _check_size(columns, rows, source.name)):
            cells, originals = flat
            yield Chunk(cells, range(line, line + cells.height), {}, _always(originals))
            line += cells.height
            continue
        records, positions, faults = [], [], {}
        for number, text in enumerate(block.splitlines(), line):
            line = number + 1
            if not text.strip() or text.startswith(b"```"):
                continue
            positions.append(number)
            try:
                records.append(_parse(text.decode(), source.name, number))
            except RuleError as error:
                faults[len(records)] = msg(
                    "{message}: {decode}", message=error.diagnostics[0].message, decode=text.decode()[:200]
                )
                records.append({})
        yield _chunk_of(records, positions, faults, source.name)


def _always(originals: dict[str, list[Any]]) -> Originals:
    return lambda _: originals


def _parse(text: str, name: str, first_line: int) -> Any:
    place = msg("{name}, line {first_line}", name=name, first_line=first_line)
    try:
        data = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise RuleError(
            msg(
                "this is not valid JSON ({msg} at column {colno})",
                msg=error.msg.lower().removesuffix(" at"),
                colno=error.colno,
            ),
            place=msg("{name}, line {first_line}", name=name, first_line=first_line + error.lineno - 1),
            hint=msg("JSON has double quotes, no comments, and no comma before }} or ]"),
        ) from None
    except RecursionError:
        raise too_deep(place) from None
    except ValueError as error:
        raise RuleError(str(error).partition(";")[0], place=name) from None
    return data


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(
            msg(
                "a record has the key {record} twice",
                record=next(key for key in record if keys.count(key) > 1),
            )
        )
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, parse_float=exact_number, strict=False)


def too_deep(place: str) -> RuleError:
    return RuleError(
        msg("lists and records nest deeper than the limit of {max_nesting}", max_nesting=MAX_NESTING),
        place=place,
    )


def _are_records(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, dict) for row in value)


def _check_size(columns: int, rows: int, name: str) -> None:
    if columns > MAX_COLUMNS or columns * rows > MAX_CELLS:
        raise RuleError(
            msg(
                "the table is past the limit of {max_columns:,} columns or {max_cells:,} cells",
                max_columns=MAX_COLUMNS,
                max_cells=MAX_CELLS,
            ),
            place=name,
        )


def _chunk_of(records: list[Any], positions: Sequence[int], faults: dict[int, str], name: str) -> Chunk:
    keys: dict[str, Any] = {}
    for row, record in enumerate(records):
        if isinstance(record, dict):
            keys.update(record)
        else:
            faults[row] = msg('this is not a record such as {{"edad": 22}}')
            records[row] = {}
    _check_size(len(keys), len(records), name)
    check_names(list(keys), name)
    try:
        columns = [_column(key, [record.get(key) for record in records], name) for key in keys]
    except UnicodeError:
        raise RuleError(msg("a \\u escape stands for half of a character"), place=name) from None
    originals = {}
    for series in columns:
        cells = [record.get(series.name, ABSENT) for record in records]
        types = set(map(type, cells)) - {type(None)}
        if len(types) > 1 or any(_EXACT_TYPES.get(each) != series.dtype for each in types):
            originals[series.name] = cells
    frame = pl.DataFrame(columns) if columns else without_columns(len(records))
    return Chunk(frame, positions, faults, _always(originals))


def _column(key: str, cells: list[Any], name: str) -> pl.Series:
    key.encode()
    types = set(map(type, cells)) - {type(None)}
    if types & {list, dict} and nests_deeper(cells, MAX_NESTING):
        raise too_deep(name)
    if str in types and len(types) > 1 and list not in types:
        cells = [None if cell is None or cell != cell else cell_text(cell) for cell in cells]
    return to_series(cells, key)
