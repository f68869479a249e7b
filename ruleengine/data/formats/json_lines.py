"""Reads JSON Lines. Only the whole file tells every key and its type, so its rows wait, parsed, in a spool."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import polars as pl

from ruleengine.data.column_types import cast_to, common_type
from ruleengine.data.document import FOR_JSON_WRITER, FOR_RULES, Chunk, Document, kept_if_small
from ruleengine.data.formats.json import DECODER, check_size, chunk_of, column_of, fault_of
from ruleengine.data.formats.json_form import Form
from ruleengine.data.formats.json_regular import as_written, read_regular
from ruleengine.data.formats.json_writer import encoded, json_texts, json_values
from ruleengine.data.names import check_names
from ruleengine.data.originals import ABSENT, objects
from ruleengine.data.shapes import in_type
from ruleengine.data.source import Source
from ruleengine.data.spool import Spool
from ruleengine.language.diagnostics import RuleError, place_in
from ruleengine.language.messages import msg
from ruleengine.language.parser import collector_paused
from ruleengine.threads import map_ahead

_LINES = msg('write one {{"key": value}} on each line')


class _Block(NamedTuple):
    """Some lines that wait in the spool. Those that Python parsed have their originals there too."""

    number: int
    lines: int
    rows: int
    form: Form
    is_regular: bool
    # Of the columns as `column_of` gives them, which holds what is nested as text.
    types: dict[str, pl.DataType]


def read_json_lines(source: Source, for_rules: bool) -> Document:
    """`for_rules` gives objects and lists their Polars types, where one fits the whole file."""
    spool, form, blocks = Spool(), Form(), list[_Block]()
    types: dict[str, pl.DataType] = {}
    for block in map_ahead(partial(_spooled, spool, source.name), source.blocks()):
        # Most blocks have the form of the one before, and need no copy of it.
        same = blocks and (blocks[-1].form, blocks[-1].types) == (block.form, block.types)
        blocks.append(block._replace(form=blocks[-1].form, types=blocks[-1].types) if same else block)
        form.merge(block.form)
        for name, dtype in block.types.items():
            types[name] = common_type(types.get(name, dtype), dtype)
        check_size(len(types), 1, source.name)
    check_names(list(types), source.name)
    table = _Table(spool, blocks, form, types, for_rules)
    if not types:
        for _, chunk in table.stored():
            for row, reason in chunk.faults.items():
                raise RuleError(
                    reason, place=place_in(source.name, "line", chunk.positions[row]), hint=_LINES
                )
        raise RuleError(msg("there is no table in it"), place=source.name, hint=_LINES)
    return Document(source.name, "line", table.schema, kept_if_small(table.chunks))


def _spooled(spool: Spool, name: str, text: bytes) -> _Block:
    """Its positions count the block's own lines, from 0."""
    if regular := read_regular(text, partial(check_size, name=name)):
        cells, form, positions, lines = regular
        types = {key: _type_as_text(dtype) for key, dtype in cells.schema.items()}
        return _Block(spool.add(Chunk(cells, positions)), lines, cells.height, form, True, types)
    with collector_paused():
        texts = text.splitlines()
        positions = [at for at, line in enumerate(texts) if line.strip() and not line.startswith(b"```")]
        records, faults, form = [], {}, Form()
        for row, position in enumerate(positions):
            line = texts[position].decode()
            try:
                records.append(DECODER.decode(line))
            except (ValueError, RecursionError) as error:
                faults[row] = msg("{message}: {text}", message=fault_of(error), text=line[:200])
                records.append({})
        chunk = chunk_of(records, positions, faults, name)
        form.add(records)
        return _Block(spool.add(chunk), len(texts), len(records), form, False, dict(chunk.cells.schema))


def _type_as_text(dtype: pl.DataType) -> pl.DataType:
    return pl.List(pl.String) if dtype == pl.List else pl.String() if dtype == pl.Struct else dtype


class _Table:
    """Gives every block the whole file's columns and types, so that nothing depends on where the blocks fall."""

    def __init__(
        self, spool: Spool, blocks: list[_Block], form: Form, types: dict[str, pl.DataType], for_rules: bool
    ) -> None:
        self._spool, self._blocks, self._fields = spool, blocks, form.fields
        exact = {
            name: dtype
            for name, inner in form.fields.items()
            if (dtype := inner.dtype) is not None
            and (not inner.is_nested or (for_rules and dtype != pl.List(pl.Null)))
        }
        self.schema = pl.Schema(types | exact)
        # The columns whose cells lack some of their values, and those that also lack how they were written.
        self._inexact = types.keys() - exact.keys()
        self._blurred = [name for name in types if name not in exact or form.fields[name].is_blurred]

    def stored(self) -> Iterator[tuple[_Block, Chunk]]:
        first = 1
        for block in self._blocks:
            if block.rows:
                chunk = self._spool.chunk(block.number)
                own = chunk.positions
                is_range = isinstance(own, range)
                lines = range(first, first + len(own)) if is_range else [first + line for line in own]
                yield block, replace(chunk, positions=lines, originals=cache(chunk.originals))
            first += block.lines

    def chunks(self) -> Iterator[Chunk]:
        for block, chunk in self.stored():
            for part in chunk.parts(len(self.schema)):
                rows = _Rows(block, part)
                cells = pl.DataFrame([self._cells(rows, name) for name in self.schema])
                yield replace(part, cells=cells, originals=cache(partial(self._originals, rows)))

    def _cells(self, rows: _Rows, name: str) -> pl.Series:
        dtype = self.schema[name]
        if name not in rows.columns:
            return pl.Series(name, dtype=dtype).clear(rows.count)
        cells = rows.columns[name]
        if not rows.forms[name].is_nested:
            return cast_to(cells, dtype)
        if name in self._inexact:
            if rows.is_regular:
                cells = column_of(name, [None if cell is ABSENT else cell for cell in rows.values(name)])
            return cast_to(cells, dtype)
        if not rows.is_regular:
            return in_type(objects(name, rows.values(name)), dtype)
        return cells if cells.dtype == dtype else json_texts(cells, verbatim=True).str.json_decode(dtype)

    def _originals(self, rows: _Rows, format: str) -> dict[str, list[Any] | pl.Series]:
        if format == FOR_JSON_WRITER:
            return {name: self._for_json_writer(rows, name) for name in self._blurred}
        names: Iterable[str]
        if format in (FOR_RULES, "parquet"):
            names = self._inexact
        elif format in ("json", "jsonl", "yaml"):
            names = self._blurred
        else:
            # Other formats have one kind of number and of gap, but hold what is nested as JSON.
            names = [name for name in self._blurred if name in self._inexact or self._fields[name].is_nested]
        return {name: rows.values(name) for name in names}

    def _for_json_writer(self, rows: _Rows, name: str) -> list[Any] | pl.Series:
        if name not in rows.columns:
            return encoded(pl.Series(name, dtype=pl.String).clear(rows.count))
        if not rows.is_regular:
            return rows.values(name)
        cells = as_written(rows.columns[name], rows.forms[name])
        # The writer keeps the point of 2.0 only in a column that has floats in its type.
        return encoded(json_texts(cells, verbatim=True)) if name in self._inexact else cells


class _Rows:
    """Some rows of a block, with only that block's columns and types."""

    def __init__(self, block: _Block, chunk: Chunk) -> None:
        self.columns, self.count = chunk.cells.to_dict(), len(chunk.positions)
        self.forms, self.is_regular = block.form.fields, block.is_regular
        self._originals = cache(partial(chunk.originals, ""))

    def values(self, name: str) -> list[Any]:
        """A column as Python's parser reads it."""
        if name not in self.columns:
            return [ABSENT] * self.count
        cells, form = self.columns[name], self.forms[name]
        if not self.is_regular:
            return list(self._originals().get(name) or cells.to_list())
        if form.is_nested or form.is_blurred:
            return json_values(json_texts(as_written(cells, form), verbatim=True))
        return cells.to_list()
